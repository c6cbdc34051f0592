//! Decides from its name whether a member of a JSON message holds a secret.

/// A member holds a secret if its name ends in one of these. The list is shorter than the one for the environment,
/// because `key` is an ordinary name for an argument.
const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "secretkey",
    "apikey",
    "accesskey",
    "privatekey",
    "signingkey",
    "encryptionkey",
    "authorization",
    "credential",
    "cookie",
    "jwt",
];
/// A token with one of these in its name only marks a position: `progressToken`, `nextPageToken`.
const HARMLESS_TOKENS: &[&str] =
    &["progress", "page", "paging", "pagination", "next", "continuation", "cursor", "sync"];

/// The letters of a name in lower case, so that `api_key` and `apiKey` compare equal.
pub fn normalize_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
}

pub fn is_secret_member(name: &str) -> bool {
    let name = normalize_name(name);

    // The plural is most often a count, as in `maxTokens`.
    if name.ends_with("tokens") {
        return ["access", "refresh", "api", "auth"].iter().any(|kind| name.contains(kind));
    }
    if name.ends_with("token") && HARMLESS_TOKENS.iter().any(|word| name.contains(word)) {
        return false;
    }

    let singular = name.strip_suffix('s').unwrap_or(&name);
    SECRET_ENDINGS.iter().any(|ending| singular.ends_with(ending))
}
