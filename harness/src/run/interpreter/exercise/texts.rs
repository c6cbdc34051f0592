//! Patterns for [marked text](mcproof_model::things::marked). Each use of a pattern gets a new token.
//!
//! The signs stay harmless if a shell or a database does interpret them. They redirect nothing and match no file, and
//! every word is a token or a sign, which names no command, path or table.

use mcproof_model::things::marked::CLOSING;
use serde_json::Value;

/// Stands for the token in a pattern.
pub const TOKEN: &str = "<token>";

const SIGNS: [&str; 4] = [
    r#"é 世界 😀 $$ $& %s {} ' " \ ( [ & +"#,
    "Ж é,  \n世界 \\n %20 {0} $1 ' ) ] # = :",
    r#"" \\ ’ — 😀 % ^ ? ! @ / ."#,
    "é ' $$",
];
/// Longer than the columns that are usual in a database.
const LONG_TEXT_REPEATS: usize = 150;

pub fn with_signs(choice: usize) -> Value {
    enclosing(SIGNS[choice % SIGNS.len()])
}

/// For a slot in which the others do not fit.
pub fn with_few_signs() -> Value {
    with_signs(SIGNS.len() - 1)
}

pub fn long() -> Value {
    enclosing("世 é ".repeat(LONG_TEXT_REPEATS).trim_end())
}

fn enclosing(signs: &str) -> Value {
    format!("{TOKEN} {signs} {TOKEN}{CLOSING}").into()
}

pub fn has_signs(pattern: &Value) -> bool {
    pattern.as_str().is_some_and(|text| text.matches(TOKEN).count() > 1)
}

/// The pattern with a token in it. Any other value stays as it is.
pub fn instantiate(pattern: &Value, new_token: impl FnOnce() -> String) -> Value {
    match pattern.as_str() {
        Some(text) if text.contains(TOKEN) => text.replace(TOKEN, &new_token()).into(),
        _ => pattern.clone(),
    }
}
