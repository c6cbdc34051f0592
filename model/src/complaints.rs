//! Reads the words in which a server says that something went wrong.

use crate::wire;
use serde_json::Value;

/// How much of a result's text is searched for words of failure.
const OPENING: usize = 120;

const ABSENCE: &str =
    "unknown|not found|no such|not exist|unrecognized|not registered|not implemented|不存在|未找到|找不到|未知";

const FAILURE: &str = "error|invalid|required|missing|failed|must be|disabled|not available|not allowed|exception|\
    cannot|please provide|\"success\":false|\"ok\":false|错误|失败|缺少|无效|必填|必须|不能|エラー|오류|fehler|erreur|\
    ошибк";

const ADMISSIONS: &str =
    "internal error|internal server error|unexpected error|unhandled exception|traceback (most recent";

const MISSING_VALUES: &str = "cannot read propert|cannot destructure|undefined is not|nonetype|keyerror|\
    has no attribute|index out of range|nullpointer|nil pointer|object reference not set|on a `none` value";

/// Whether the text holds any of these phrases, which are in lower case.
pub(crate) fn mentions(text: &str, phrases: impl IntoIterator<Item: AsRef<str>>) -> bool {
    let text = text.to_lowercase();
    phrases.into_iter().any(|phrase| text.contains(phrase.as_ref()))
}

/// Whether the complaint says that something does not exist.
pub(crate) fn says_absent(complaint: &str) -> bool {
    mentions(complaint, ABSENCE.split('|'))
}

/// Whether the complaint owns up to a failure inside the server.
pub(crate) fn admits_failure(complaint: &str) -> bool {
    mentions(complaint, ADMISSIONS.split('|'))
}

/// Whether the complaint is what a runtime says when code uses a value that is not there.
pub(crate) fn sounds_unhandled(complaint: &str) -> bool {
    mentions(complaint, MISSING_VALUES.split('|'))
}

/// The first characters of a result's text.
pub(crate) fn opening_of(result: &Value) -> impl Iterator<Item = char> {
    wire::text(&result["content"][0]["text"]).chars().take(OPENING)
}

/// Whether a result that lacks `isError` is nonetheless a report of failure.
pub(crate) fn sounds_like_failure(result: &Value) -> bool {
    let opening: String = opening_of(result).collect();
    mentions(&opening.replace("\": ", "\":"), FAILURE.split('|')) || says_absent(&opening)
}

/// A complaint without the name of what it is about, which may be `cancel_order` and says nothing of the cause.
pub(crate) fn without_name(complaint: &str, name: &str) -> String {
    if name.is_empty() {
        return complaint.into();
    }

    let is_in_word = |next: Option<char>| next.is_some_and(|next| next.is_ascii_alphanumeric() || next == '_');
    let mut rest = String::new();
    let mut copied = 0;

    for (start, _) in complaint.match_indices(name) {
        let end = start + name.len();
        if !is_in_word(complaint[..start].chars().next_back()) && !is_in_word(complaint[end..].chars().next()) {
            rest.extend([&complaint[copied..start], "…"]);
            copied = end;
        }
    }
    rest + &complaint[copied..]
}
