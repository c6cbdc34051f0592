//! Collects the secrets from what the user provides: variables, headers, commands, URLs and examples.

use super::{
    Censor, MIN_LENGTH, Reach, Secrets,
    appearance::{holds_token, is_common, is_one_word, is_readable, is_secret_name},
    embedded,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use std::path::Path;

fn is_existing_path(value: &str) -> bool {
    Path::new(value).is_absolute() && Path::new(value).exists()
}

/// The variable in mcproof's own environment that holds exactly this secret. A printed command can refer to it.
pub fn inherited_variable(secret: &str) -> Option<String> {
    if secret.len() < MIN_LENGTH {
        return None;
    }

    let holders = std::env::vars_os().filter(|(_, value)| value == secret);
    let mut names = holders.filter_map(|(name, _)| name.into_string().ok());
    let is_shell_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');

    names.find(|name| is_shell_name(name) && is_secret_variable(name, secret))
}

fn is_secret_variable(name: &str, value: &str) -> bool {
    let is_token = holds_token(value) && !value.starts_with('/') && !value.contains(char::is_whitespace);
    (is_secret_name(name) || is_token) && !is_existing_path(value)
}

pub(super) fn reach_of(secret: &str) -> Reach {
    if is_common(secret) { Reach::Prose } else { Reach::Everywhere }
}

impl Secrets {
    /// The secrets among the variables that a server inherits.
    pub fn of_environment() -> Self {
        let mut secrets = Self::default();

        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy();
            let value = value.to_string_lossy();
            if is_secret_variable(&name, &value) {
                secrets.add(&value, Some(&name));
            } else {
                secrets.add_named_inside(&value);
            }
        }
        secrets
    }

    /// Adds a value that is known to be secret, with the environment variable that holds it, if one does.
    pub fn add(&mut self, value: &str, variable: Option<&str>) {
        self.insert(value, variable, reach_of(value.trim()));
        self.add_inside(value);
    }

    /// Adds the value of `--env` or `--header`, which no report may contain, whatever its name is.
    pub fn add_setting(&mut self, name: &str, value: &str, variable: Option<&str>) {
        if is_existing_path(value) {
            self.insert(value, variable, Reach::Prose);
        } else if is_secret_name(name) || !is_readable(value) {
            self.add(value, variable);
        } else {
            self.insert(value, variable, Reach::Prose);
            self.add_named_inside(value);
        }
    }

    /// Adds what follows the scheme in an `Authorization` header.
    pub fn add_credentials(&mut self, credentials: &str) {
        self.add(credentials, None);

        let basic = STANDARD.decode(credentials).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        if let Some((_, password)) = basic.as_ref().and_then(|basic| basic.split_once(':')) {
            self.add(password, None);
        }
    }

    /// Adds the parts of commands and URLs that a censor has hidden.
    pub fn add_hidden(&mut self, censor: Censor) {
        for hidden in censor.hidden {
            let text = &hidden.text;
            if is_existing_path(text) {
                continue;
            }
            if hidden.has_secret_name || !is_readable(text) {
                self.add(text, None);
                continue;
            }

            // An error such as "cannot open server.py" would be useless if that name were masked.
            let is_name = is_one_word(text) || text.contains(['/', '\\', '.']);
            if !is_name {
                self.insert(text, None, Reach::Prose);
            }
            self.add_named_inside(text);
        }
    }

    /// Adds the members of a tool's example whose names say that they are secret, and any member that is a token.
    pub fn add_example(&mut self, arguments: &Value) {
        self.add_example_member(arguments, false);
    }

    fn add_example_member(&mut self, value: &Value, has_secret_name: bool) {
        match value {
            Value::Object(members) => {
                for (name, member) in members {
                    self.add_example_member(member, has_secret_name || super::is_secret_member(name));
                }
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_example_member(item, has_secret_name)),
            Value::Number(number) if has_secret_name => {
                self.add(&number.to_string(), None);
                self.numbers.push(number.clone());
            }
            // The text refers to a variable, whose own name decides whether its value is a secret.
            Value::String(text) if text.contains("${") => {}
            Value::String(text) if has_secret_name || holds_token(text) => self.add(text, None),
            Value::String(text) => self.add_named_inside(text),
            _ => {}
        }
    }

    /// Adds the parts of a secret that a server may echo on their own.
    fn add_inside(&mut self, text: &str) {
        self.add_named_inside(text);
        for piece in embedded::unreadable(text).filter(|piece| !is_common(piece)) {
            self.insert(piece, None, Reach::Everywhere);
        }
    }

    /// Adds what the text itself marks as secret, as in `password=hunter2`.
    fn add_named_inside(&mut self, text: &str) {
        for value in embedded::named(text).into_iter().filter(|value| !is_existing_path(value)) {
            self.insert(value, None, reach_of(value));
        }
    }
}
