//! Turns the subject of a finding into a pattern that will also match in the next run.

use crate::text::fits;

/// The name of every scratch folder begins with this.
const SCRATCH_PREFIX: &str = "mcproof-";

// From these lengths, a part of a URI is assumed to differ between runs.
const SHORTEST_NUMBER: usize = 5;
const SHORTEST_HEXADECIMAL: usize = 8;
const SHORTEST_TOKEN: usize = 20;

/// Tools and prompts keep their names. But a URI may be different in each run, if it is made from a template or
/// contains a scratch folder, a port, a time or a random id. Those parts become `*`.
pub fn pattern_for(subject: &str, templates: &[String]) -> String {
    let is_uri = subject.contains(':');
    if !is_uri {
        return subject.into();
    }

    let patterns = templates.iter().map(|template| from_template(template));
    let closest = patterns.filter(|pattern| fits(pattern, subject)).max_by_key(String::len);

    let parts = closest.as_deref().unwrap_or(subject).split_inclusive(is_separator).map(|part| {
        let word = part.trim_end_matches(is_separator);
        if differs_between_runs(word) { part.replacen(word, "*", 1) } else { part.into() }
    });
    parts.collect()
}

fn is_separator(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '-'
}

/// `note://{id}/text` gives `note://*/text`.
fn from_template(template: &str) -> String {
    let literals = template.split('{').map(|part| part.split_once('}').map_or(part, |(_, literal)| literal));
    literals.collect::<Vec<_>>().join("*")
}

fn differs_between_runs(word: &str) -> bool {
    let is_number = |part: &str| part.len() >= SHORTEST_NUMBER && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_hex = |part: &str| part.len() >= SHORTEST_HEXADECIMAL && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_token = |part: &str| part.len() >= SHORTEST_TOKEN && part.contains(|c: char| c.is_ascii_digit());

    word.starts_with(SCRATCH_PREFIX) || word.split('-').any(|part| is_number(part) || is_hex(part) || is_token(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_between_runs_becomes_a_star() {
        let templates = ["note://{id}".into(), "note://{id}/lines{?from}".into()];
        for (subject, pattern) in [
            ("get_12345678", "get_12345678"),
            ("docs://v2/2024/read-me.md", "docs://v2/2024/read-me.md"),
            ("note://a b", "note://*"),
            ("note://a/lines?from=1", "note://*/lines*"),
            ("file:///tmp/mcproof-aBcDeF/note.txt", "file:///tmp/*/note.txt"),
            ("http://127.0.0.1:41234/a", "http://127.0.0.1:*/a"),
            ("job://0f8fad5b-d9cb-469f-a165-70867728950e/log", "job://*/log"),
        ] {
            assert_eq!(pattern_for(subject, &templates), pattern);
            assert!(fits(pattern, subject));
        }
    }
}
