//! What a tool or a resource has answered, whether as structured content, as JSON in text, or as prose.

use super::{
    exchange::leaves,
    marked::{self, Token},
};
use crate::{
    Digest,
    complaints::{mentions, says_absent},
    naming::says,
    timeless::without_times,
    wire,
};
use serde_json::Value;

/// A longer answer is not read.
const MAX_BYTES: usize = 256 << 10;

/// How a refusal that lacks `isError` begins, and what it says if a thing is not there.
const REFUSAL_OPENINGS: [&str; 8] = ["error", "failed", "sorry", "cannot", "could not", "unable", "invalid", "❌"];
const ABSENCES: [&str; 6] = ["not found", "no such", "not exist", "n't exist", "not find", "n't find"];
/// Prose that is longer than this is more than a refusal.
const MAX_REFUSAL: usize = 200;

/// How prose says that there are further pages.
const SEQUELS: [&str; 6] = ["more", "next", "cursor", "offset", "truncated", "…"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Served,
    /// The server says that there is no such thing.
    Absent,
    Refused,
    /// It is too large to be read.
    Unread,
}

#[derive(Debug)]
pub struct Answer {
    pub standing: Standing,
    /// It is a JSON-RPC error, or has `isError`.
    pub is_error: bool,
    pub text: String,
    /// The structured content, or else the text if that is JSON. Null for prose.
    pub json: Value,
    /// Where in the result the JSON is.
    pub(super) root: &'static str,
    pub tokens: Vec<Token>,
}

impl Answer {
    /// Reads a JSON-RPC response to a call or a read.
    pub fn of(response: &Value) -> Self {
        let result = &response["result"];
        let blocks = wire::items(result.get("contents").unwrap_or(&result["content"]));
        let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();

        let is_error = response.get("error").is_some() || result["isError"] == true;
        if texts.iter().map(|text| text.len()).sum::<usize>() > MAX_BYTES {
            let (text, json, tokens) = Default::default();
            return Self { standing: Standing::Unread, is_error, text, json, root: "", tokens };
        }

        let text = response["error"]["message"].as_str().map_or_else(|| texts.join("\n"), Into::into);
        let (json, root) = json_of(result, &texts);

        let mut tokens: Vec<_> = marked::tokens(&text).collect();
        tokens.extend(leaves(&json).into_iter().flat_map(|(_, leaf)| marked::tokens(wire::text(leaf))));
        tokens.sort_unstable();
        tokens.dedup();

        Self { standing: standing_of(&text, &json, is_error), is_error, text, json, root, tokens }
    }

    pub fn is_served(&self) -> bool {
        self.standing == Standing::Served
    }

    pub fn has(&self, token: Token) -> bool {
        self.tokens.binary_search(&token).is_ok()
    }

    /// The longest list at the top of the JSON, or just below it.
    fn list(&self) -> Option<&Vec<Value>> {
        let members = wire::members(&self.json).map(|(_, member)| member);
        std::iter::once(&self.json).chain(members).filter_map(Value::as_array).max_by_key(|items| items.len())
    }

    /// The items of a list, as text: those of the JSON, or else the lines of the prose.
    pub fn items(&self) -> Vec<String> {
        match self.list() {
            Some(items) => items.iter().map(Value::to_string).collect(),
            None if self.json.is_null() => self.text.lines().map(Into::into).collect(),
            None => Vec::new(),
        }
    }

    /// What tells each item of a list from the others. In prose, only items with marked text are told from headings.
    pub fn entries(&self) -> Vec<String> {
        let Some(items) = self.list() else {
            let firsts = self.text.lines().filter_map(|line| marked::tokens(line).next());
            let mut tokens: Vec<_> = firsts.map(|token| token.to_string()).collect();
            tokens.dedup();
            return tokens;
        };
        items.iter().map(|item| item.get("id").unwrap_or(item).to_string()).collect()
    }

    /// Whether [`Self::entries`] has every item of the list.
    pub fn has_json_list(&self) -> bool {
        self.list().is_some()
    }

    /// The members of the JSON that are not in an item of its list.
    fn envelope(&self) -> Vec<(&str, &Value)> {
        let inner = wire::members(&self.json).flat_map(|(_, member)| wire::members(member));
        wire::members(&self.json).chain(inner).map(|(name, member)| (name.as_str(), member)).collect()
    }

    /// How many items it says that there are, on all pages.
    pub fn total(&self) -> Option<u64> {
        let is_total = |name: &str| says(name, "total") && !says(name, "page pages");
        self.envelope().into_iter().find(|(name, _)| is_total(name))?.1.as_u64()
    }

    /// The cursor, offset or number that it gives for the next page.
    pub fn next_position(&self) -> Option<Value> {
        let is_position = |value: &Value| value.is_number() || value.as_str().is_some_and(|text| !text.is_empty());
        let named = |list| self.envelope().into_iter().find(|(name, value)| says(name, list) && is_position(value));
        if !self.json.is_null() {
            return named("next").or(named("cursor continuation")).map(|(_, position)| position.clone());
        }

        let (_, after) = self.text.rsplit_once("cursor")?;
        let is_in_cursor = |character: char| character.is_ascii_alphanumeric() || "-_+/".contains(character);
        let start = after.trim_start_matches(|character| !is_in_cursor(character));
        let length = start.find(|character| !is_in_cursor(character) && character != '=').unwrap_or(start.len());
        if length > 0 { Some(start[..length].into()) } else { None }
    }

    /// Whether it says that there are further pages. `None` if it does not say either way.
    pub fn has_more(&self) -> Option<bool> {
        if self.json.is_null() {
            let ends = [self.text.lines().next(), self.text.lines().last()];
            return ends.into_iter().flatten().any(|line| mentions(line, SEQUELS)).then_some(true);
        }

        let envelope = self.envelope();
        let flag = envelope.iter().find(|(name, value)| says(name, "more next truncated") && value.is_boolean());
        if let Some((_, flag)) = flag {
            return flag.as_bool();
        }
        if self.next_position().is_some() {
            return Some(true);
        }
        envelope.iter().any(|(name, _)| says(name, "next cursor")).then_some(false)
    }

    /// The same for two answers that differ only in the times that they show.
    pub fn digest(&self) -> Digest {
        Digest::of(without_times(&self.text))
    }

    /// The whole numbers in it, apart from times.
    pub fn numbers(&self) -> Vec<i64> {
        let text = without_times(&self.text);
        let words = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '-');
        words.filter_map(|word| word.parse().ok()).collect()
    }
}

fn json_of(result: &Value, texts: &[&str]) -> (Value, &'static str) {
    // An SDK wraps a plain value in `result`, and gives the same value as text.
    let is_wrapped_text = |content: &Value| wire::members(content).count() == 1 && content["result"].is_string();
    if let Some(content) = result.get("structuredContent").filter(|content| !is_wrapped_text(content)) {
        return (content.clone(), "/structuredContent");
    }

    let parse =
        |text: &&str| serde_json::from_str::<Value>(text).ok().filter(|json| json.is_object() || json.is_array());
    match texts.iter().map(parse).collect::<Option<Vec<_>>>() {
        Some(mut parts) if parts.len() == 1 => (parts.remove(0), "/content/0/text"),
        // Python gives a list as one block for each item.
        Some(parts) if !parts.is_empty() => (parts.into(), ""),
        _ => (Value::Null, ""),
    }
}

fn standing_of(text: &str, json: &Value, is_error: bool) -> Standing {
    let is_brief = json.is_null() && text.len() <= MAX_REFUSAL && !text.trim().contains('\n');
    let begins_with_no = text.starts_with("No ") || text.starts_with("There is no ");

    let lowercase = text.trim_start().chars().take(MAX_REFUSAL).collect::<String>().to_lowercase();
    let is_refusal = is_error
        || json.is_null() && REFUSAL_OPENINGS.iter().any(|opening| lowercase.starts_with(opening))
        || is_brief && (mentions(text, ABSENCES) || begins_with_no)
        || json["error"].is_string()
        || json["error"].is_object()
        || ["success", "ok", "found"].iter().any(|flag| json[flag] == false);

    if !is_refusal {
        Standing::Served
    } else if says_absent(text) || mentions(text, ABSENCES) || says(text, "no") || json["found"] == false {
        Standing::Absent
    } else {
        Standing::Refused
    }
}
