//! Decides what a report may show of a command or a URL. No list of secret names can be complete, so a report shows
//! only what is clearly harmless, and a mask for everything else.

use super::{
    MASK,
    appearance::{is_one_word, is_readable, is_secret_name},
    embedded::split_user_info,
};
use crate::config::quote;
use mcproof_model::{Revision, naming::is_among, reference};
use std::path::Path;

/// Words with which servers are commonly started or addressed.
const USUAL_WORDS: &str = "run serve server start exec dev tool mcp api sse stdio http streamable-http streamableHttp \
    localhost python python3 node fixture true false debug info warn warning error";
/// Each of these is followed by the name of a package, a module or an image.
const LAUNCHERS: &str = "npx bunx uvx pipx dlx run -m";
/// `-jar` is an option, but `-psunshine` is an option with a password.
const LONGEST_SHORT_OPTIONS: usize = 4;
/// A longer segment of a URL's path is hidden, even if it looks like a word.
const LONGEST_SEGMENT: usize = 10;

/// Hides parts of commands and URLs, and remembers them so that they can be masked elsewhere too.
pub struct Censor<'a> {
    /// The folder to which the paths in a command are relative.
    folder: &'a Path,
    pub(super) hidden: Vec<Hidden>,
}

pub(super) struct Hidden {
    pub text: String,
    /// It was the value of something like `--password`.
    pub has_secret_name: bool,
}

impl<'a> Censor<'a> {
    pub fn new(folder: Option<&'a Path>) -> Self {
        Self { folder: folder.unwrap_or(Path::new("")), hidden: Vec::new() }
    }

    /// The server's URL, or else its command, as a report may show it. The hidden parts of the command are remembered
    /// in both cases.
    pub fn target(&mut self, command: &[String], url: Option<&str>) -> String {
        let shown_command = quote(&self.command(command));
        url.map_or(shown_command, |url| self.url(url))
    }

    /// The words of a command as a report may show them.
    pub fn command(&mut self, words: &[String]) -> Vec<String> {
        let mut shown = Vec::new();
        let mut previous_option = "";
        // The first word names a program, and so does the word after a launcher.
        let mut expects_program = true;

        for word in words {
            shown.push(self.word(word, previous_option, expects_program));

            // A launcher's own options, and their values, come before the program.
            let file_name = word.rsplit(['/', '\\']).next().unwrap_or_default();
            let is_option_or_value = is_option(word) || previous_option.starts_with("--");
            expects_program = is_among(file_name, LAUNCHERS) || expects_program && is_option_or_value;

            previous_option = if is_option(word) { word } else { "" };
        }
        shown
    }

    /// `previous_option` is empty unless the word before this one is an option.
    fn word(&mut self, word: &str, previous_option: &str, expects_program: bool) -> String {
        if is_option(word) {
            return word.into();
        }
        if is_secret_name(previous_option) && !self.is_file(word) {
            return self.hide_secret(word);
        }
        if let Some((name, value)) = word.split_once('=')
            && (is_option(name) || is_variable(name))
        {
            return format!("{name}={}", self.value(name, value));
        }
        if let Some((option, value)) = split_short_option(word) {
            return format!("{option}{}", self.hide(value));
        }
        if expects_program && is_package(word) {
            return word.into();
        }
        self.value("", word)
    }

    fn value(&mut self, name: &str, value: &str) -> String {
        if is_secret_name(name) && !self.is_file(value) {
            self.hide_secret(value)
        } else if is_usual(value) || is_in_scratch(value) || self.folder.join(value).exists() {
            value.into()
        } else if value.contains("://") && !value.contains(char::is_whitespace) {
            self.url(value)
        } else {
            self.hide(value)
        }
    }

    /// Whether the value is the path of a file, as after `--key-file`. A bare word does not count, because a password
    /// could by chance be the name of a file.
    fn is_file(&self, value: &str) -> bool {
        value.contains(['/', '\\', '.']) && self.folder.join(value).is_file()
    }

    /// A URL as a report may show it: never with its user, its password, its fragment or a value in its query.
    pub fn url(&mut self, url: &str) -> String {
        let is_scheme = |scheme: &str| is_readable(scheme) && !scheme.contains(['/', '=', '"']);
        let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
            return self.hide(url);
        };

        let (user_info, rest) = split_user_info(rest);
        let (address, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
        let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));

        let user_info = user_info.map(|user_info| self.user_info(user_info)).unwrap_or_default();
        let host: Vec<_> = host.split('.').map(|label| self.host_label(label)).collect();
        let path: Vec<_> = path.split('/').map(|segment| self.path_segment(segment)).collect();
        let query = self.query(query);
        format!("{scheme}://{user_info}{}{}{query}", host.join("."), path.join("/"))
    }

    fn user_info(&mut self, user_info: &str) -> String {
        if let Some((_, password)) = user_info.split_once(':') {
            self.hide_secret(password);
        }
        self.hide(user_info) + "@"
    }

    fn host_label(&mut self, label: &str) -> String {
        let is_plain = label.chars().all(|c| c.is_alphanumeric() || "-_:[]{}".contains(c)) && is_readable(label);
        if is_plain { label.into() } else { self.hide(label) }
    }

    fn path_segment(&mut self, segment: &str) -> String {
        let is_version = segment.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
        let is_word = segment.len() <= LONGEST_SEGMENT && is_one_word(segment);
        if is_usual(segment) || is_in_scratch(segment) || is_version || is_word {
            return segment.into();
        }
        self.hide(segment)
    }

    /// Takes a query with its `?`, or a fragment with its `#`.
    fn query(&mut self, query: &str) -> String {
        let Some((delimiter, pairs)) = query.split_at_checked(1) else { return String::new() };

        let pairs: Vec<_> = pairs.split('&').map(|pair| self.query_pair(pair)).collect();
        format!("{delimiter}{}", pairs.join("&"))
    }

    fn query_pair(&mut self, pair: &str) -> String {
        let Some((name, value)) = pair.split_once('=').filter(|(name, _)| is_readable(name)) else {
            return self.hide(pair);
        };

        let mask = if is_secret_name(name) { self.hide_secret(value) } else { self.hide(value) };
        format!("{name}={mask}")
    }

    /// Hides a text that may be a secret.
    fn hide(&mut self, text: &str) -> String {
        self.hidden.push(Hidden { text: text.into(), has_secret_name: false });
        MASK.into()
    }

    /// Hides a text whose name says that it is a secret.
    fn hide_secret(&mut self, text: &str) -> String {
        self.hidden.push(Hidden { text: text.into(), has_secret_name: true });
        MASK.into()
    }
}

/// Whether a word is an option with no value in it: `-v`, `--long-option`, `-token`, or `--` alone.
fn is_option(word: &str) -> bool {
    let Some(name) = word.strip_prefix('-') else { return false };
    if name.len() <= LONGEST_SHORT_OPTIONS && !name.contains('=') {
        return true;
    }

    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) && is_readable(name);
    let is_long_option = name.starts_with('-');
    let is_secret_option = is_one_word(name) && is_secret_name(name) && name.len() <= "password".len();
    is_name && (is_long_option || is_secret_option)
}

/// Splits a word such as `-psunshine` into an option of one letter and its value.
fn split_short_option(word: &str) -> Option<(&str, &str)> {
    if !word.starts_with('-') || word.starts_with("--") {
        return None;
    }
    word.split_at_checked(2)
}

/// Whether a word is the name of an environment variable, as `env` and `docker run -e` take it.
fn is_variable(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_uppercase() || c == '_') && is_readable(word)
}

/// Whether a word names a program or a package: `mcp-server-time`, `@scope/notes@1.2`, `./server`.
fn is_package(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "@/\\._-:=".contains(c)) && !word.contains("://") && is_readable(word)
}

/// Whether a word is a usual one, a small number, an IP address, or a name that MCP or mcproof defines.
fn is_usual(word: &str) -> bool {
    word.is_empty()
        || is_among(word, USUAL_WORDS)
        || word.parse::<u16>().is_ok()
        || word.parse::<std::net::IpAddr>().is_ok()
        || Revision::of(word).is_some()
        || reference::faults().any(|fault| fault.name == word)
        || reference::variations().any(|variation| variation.name == word)
}

/// Whether a value is `{port}`, `{tmp}`, or a readable path in `{tmp}`. mcproof fills these in itself.
pub fn is_in_scratch(value: &str) -> bool {
    let is_path = |rest: &str| rest.is_empty() || rest.starts_with('/') && is_package(rest);
    value == "{port}" || value.strip_prefix("{tmp}").is_some_and(is_path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use pretty_assertions::assert_eq;

    fn shown(command: &str) -> String {
        let words: Vec<_> = command.split(' ').map(String::from).collect();
        Censor::new(Some(Path::new(env!("CARGO_MANIFEST_DIR")))).command(&words).join(" ")
    }

    #[test]
    fn an_ordinary_command_is_shown_whole() {
        for command in [
            "npx -y @modelcontextprotocol/server-filesystem@2026.1.14 {tmp}",
            "uv run --directory src notes-server --transport=stdio",
            "python3 -m notes.server --port {port} --host 127.0.0.1 --data {tmp}/notes.db",
            "node src/main.rs postgres://localhost:5432/notes",
            "mcproof serve --fault jsonrpc/response-id-matches --revision 2025-11-25",
        ] {
            assert_eq!(shown(command), command);
        }
    }

    #[test]
    fn what_could_be_a_secret_is_hidden_under_any_name() {
        for (command, expected) in [
            ("server sunshine", "server ***"),
            ("npx -y notes correct-horse-battery", "npx -y notes ***"),
            ("server --login sunshine -psunshine --pin 4711", "server --login *** -p*** --pin ***"),
            ("env DB=sunshine server -token stdio", "env DB=*** server -token ***"),
            ("uvx Zq7Wx9Kp2Lm4", "uvx ***"),
            ("server mongodb://app:p@ss/1@db:27017/notes", "server mongodb://***@db:27017/notes"),
            (
                "server https://x9f3k2ab.run.app/v1/Zq7Wx9/mcp?k=sun#shine",
                "server https://***.run.app/v1/***/mcp?k=***",
            ),
        ] {
            assert_eq!(shown(command), expected);
        }
    }
}
