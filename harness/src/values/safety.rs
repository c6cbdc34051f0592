//! The safety filter, which every value that mcproof chooses has to pass. It lets through no reachable URL or host, no
//! shell or SQL payload, and no path outside the run's scratch folder.

use super::roles::{Role, Roles};
use mcproof_model::naming::{may_destroy, words};
use serde_json::{Value, json};
use std::net::IpAddr;

/// The scratch folder, as a step refers to it.
pub const SCRATCH: &str = "${tmp}";
/// The domain `.invalid` is reserved, and never resolves.
pub const HOST: &str = "mcproof.invalid";

/// A word that is not a command, and that does not occur in the user's data.
pub const MARK: &str = "mcproof";
/// No process or database row has this number. Cut to 32 bits it stays the same. Cut to 16 or 8 bits it is 0, which is
/// neither a port nor a signal.
pub const NO_SUCH_NUMBER: u32 = 0x7FFF_0000;

const LONGEST_TIME: f64 = 2.0;
const LARGEST_AMOUNT: f64 = 1000.0;

/// Characters that mean something to a shell, to SQL or in a URL.
const SPECIAL_CHARACTERS: &str = ";&|`$<>(){}*?!'\"\\~%#=";
const SQL_WORDS: &[&str] = &[
    "select", "insert", "update", "delete", "drop", "alter", "create", "truncate", "grant", "attach", "exec", "pragma",
];
const SHELL_WORDS: &[&str] = &[
    "rm", "sudo", "kill", "reboot", "shutdown", "curl", "wget", "sh", "bash", "dd", "mv", "chmod", "git", "npm", "pip",
];
const TIME_ZONE_REGIONS: &[&str] =
    &["Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Etc", "Europe", "Indian", "Pacific"];

/// Whether mcproof may send this value for a parameter with these roles.
pub fn is_safe(value: &Value, roles: Roles) -> bool {
    match value {
        Value::String(text) => is_safe_text(text, roles) && is_safe_as_number(text, roles),
        Value::Number(number) => is_safe_number(number.as_f64().unwrap_or_default(), roles),
        Value::Array(items) => items.iter().all(|item| is_safe(item, roles)),
        Value::Object(members) => members.iter().all(|(name, member)| is_safe(member, Roles::of_name(name))),
        Value::Null | Value::Bool(_) => true,
    }
}

/// A stricter [`is_safe`], for a value that the server has suggested in a schema or a result. Such a text could be a
/// command in a query language that mcproof does not know.
pub fn is_safe_suggestion(value: &Value, roles: Roles) -> bool {
    let may_be_command = |text: &str| {
        let first_word = text.split_whitespace().next().unwrap_or_default();
        !text.contains(SCRATCH) && (roles.has(Role::Query) || may_destroy(first_word))
    };
    is_safe(value, roles) && !value.as_str().is_some_and(may_be_command)
}

/// A more lenient [`is_safe`], for one of the values of an `enum`. A word there is one that the server knows, such as
/// `SIGTERM`, so it will not be read as a number.
pub fn is_safe_choice(value: &Value, roles: Roles) -> bool {
    let roles = roles.for_fixed_choice();
    match value.as_str() {
        Some(word) if !word.contains(|c: char| c.is_ascii_digit()) => is_safe_text(word, roles),
        _ => is_safe(value, roles),
    }
}

/// Two values that have the wrong type for any string or number. They stay harmless if a server turns them into text:
/// the first becomes a path in the scratch folder, and the second a name that no file in the working directory has.
pub fn wrong_types() -> [Value; 2] {
    [json!([format!("{SCRATCH}/note.txt")]), json!({MARK: 1})]
}

/// Negative times and amounts are refused, because they are huge once unsigned, and often mean "no limit".
fn is_safe_number(number: f64, roles: Roles) -> bool {
    if roles.has(Role::Time) && !(0.0..=LONGEST_TIME).contains(&number) {
        return false;
    }
    if roles.has(Role::Amount) && !(0.0..=LARGEST_AMOUNT).contains(&number) {
        return false;
    }
    !roles.has(Role::Target) || number == f64::from(NO_SUCH_NUMBER)
}

/// Whether a text is safe if the server reads it as a number. A lenient parser takes the digits that a text begins
/// with, and reads any other text as 0.
fn is_safe_as_number(text: &str, roles: Roles) -> bool {
    let text = text.trim();
    if let Ok(number) = text.parse() {
        return is_safe_number(number, roles);
    }

    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let is_number_with_unit = !digits.is_empty() && unit.trim().chars().all(char::is_alphabetic);
    if is_number_with_unit && (roles.has(Role::Time) || roles.has(Role::Amount)) {
        // Any unit but seconds may multiply the number, as in `2h` and `10GB`.
        return unit.trim() == "s" && digits.parse().is_ok_and(|number| is_safe_number(number, roles));
    }

    !roles.has(Role::Target)
}

fn is_safe_text(text: &str, roles: Roles) -> bool {
    if let Some(below_scratch) = text.strip_prefix("file://").unwrap_or(text).strip_prefix(SCRATCH) {
        return is_safe_scratch_path(below_scratch, roles);
    }
    if has_special_characters(text) || text.starts_with(['/', '-', '.']) {
        return false;
    }
    if is_at_unreachable_host(text) {
        return !roles.has(Role::Code) && !roles.may_be_path();
    }

    // Every safe path, URL and host has been accepted by now.
    if roles.may_be_path() || roles.has(Role::Url) || roles.has(Role::Host) {
        return false;
    }
    if roles.has(Role::Code) {
        return text == MARK;
    }

    !begins_like_command(text) && !may_hold_address(text) && !may_hold_path(text)
}

fn is_safe_scratch_path(below_scratch: &str, roles: Roles) -> bool {
    // A path that is to be run is harmless, because no file in the scratch folder is a program.
    let suits_roles = !roles.has(Role::Code) || roles.may_be_path();
    let stays_inside = below_scratch.is_empty() || below_scratch.starts_with('/');

    suits_roles && stays_inside && !has_special_characters(below_scratch) && !below_scratch.contains(' ')
}

fn has_special_characters(text: &str) -> bool {
    text.contains(|c: char| c.is_control() || SPECIAL_CHARACTERS.contains(c))
        || text.contains("..")
        || text.contains("--")
}

/// Whether the text is [`HOST`] itself, or a URL or an email address there.
fn is_at_unreachable_host(text: &str) -> bool {
    let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
    let authority = after_scheme.split('/').next().unwrap_or_default();

    authority.rsplit('@').next() == Some(HOST) && !text.contains(' ')
}

fn begins_like_command(text: &str) -> bool {
    let Some(first) = words(text).next() else { return false };

    let is_shell_command = SHELL_WORDS.contains(&first.to_lowercase().as_str());
    let is_sql_statement = SQL_WORDS.contains(&first.as_str()) && text.contains(' ');
    is_shell_command || is_sql_statement
}

fn may_hold_address(text: &str) -> bool {
    text.contains(":/") || text.split([' ', ',', '/', '@']).any(is_host)
}

/// Any text with a slash could be a path below the working directory, unless it is a time zone.
fn may_hold_path(text: &str) -> bool {
    let Some((region, _)) = text.split_once('/') else { return false };
    !TIME_ZONE_REGIONS.contains(&region) || text.contains(" /")
}

/// Whether a word is a domain name or an IP address, with or without a port.
fn is_host(word: &str) -> bool {
    let without_port = match word.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => word,
    };
    let name = without_port.trim_end_matches('.');

    let is_top_level_domain = |label: &str| label.len() > 1 && label.chars().all(char::is_alphabetic);
    let is_domain = name.rsplit_once('.').is_some_and(|(_, last)| is_top_level_domain(last));
    let is_ip_address = |text: &str| text.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();

    // The end of an IPv6 address can look like a port, so the whole word is tried too.
    is_domain || name.eq_ignore_ascii_case("localhost") || is_ip_address(word) || is_ip_address(name)
}
