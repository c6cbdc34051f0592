//! What a report may show of a command or a URL. No list of secret names can be complete, so it shows only what is
//! plainly harmless, and a mask for all the rest.

use super::{
    MASK,
    inside::split_user,
    looks::{is_one_word, is_readable, is_secret_name},
};
use crate::config::quote;
use mcproof_model::{Revision, naming::is_among, reference};
use std::path::Path;

/// Words with which servers are commonly started or addressed.
const USUAL_WORDS: &str = "run serve server start exec dev tool mcp api sse stdio http streamable-http streamableHttp \
    localhost python python3 node fixture true false debug info warn warning error";
/// After one of these comes the name of a package, a module or an image.
const LAUNCHERS: &str = "npx bunx uvx pipx dlx run -m";
/// `-jar` is an option, and `-psunshine` is an option with a password.
const LONGEST_SHORT_OPTIONS: usize = 4;
const LONGEST_SEGMENT: usize = 10;

/// Hides parts of commands and URLs, and keeps what it has hidden.
pub struct Censor<'a> {
    /// Where the relative paths of a command begin.
    folder: &'a Path,
    pub hidden: Vec<Hidden>,
}

pub struct Hidden {
    pub text: String,
    /// It stood under a name that says that it is secret.
    pub is_named: bool,
}

impl<'a> Censor<'a> {
    pub fn new(folder: Option<&'a Path>) -> Self {
        Self { folder: folder.unwrap_or(Path::new("")), hidden: Vec::new() }
    }

    /// The server's URL, or else its command, as it may be shown. What the command hides is kept either way.
    pub fn target(&mut self, command: &[String], url: Option<&str>) -> String {
        let shown_command = quote(&self.command(command));
        url.map_or(shown_command, |url| self.url(url))
    }

    /// The words of a command as they may be shown.
    pub fn command(&mut self, words: &[String]) -> Vec<String> {
        let mut shown = Vec::new();
        let mut previous_option = "";
        let mut expects_name = true;

        for word in words {
            let (name, value) = word.split_once('=').unwrap_or((word, ""));
            let is_assignment = word.contains('=') && (is_option(name) || is_variable(name));

            shown.push(if is_option(word) {
                word.clone()
            } else if is_secret_name(previous_option) && !self.is_file(word) {
                self.hide(word, true)
            } else if is_assignment {
                format!("{name}={}", self.value(name, value))
            } else if let Some((option, value)) = glued_option(word) {
                format!("{option}{}", self.hide(value, false))
            } else if expects_name && is_package(word) {
                word.clone()
            } else {
                self.value("", word)
            });

            let program = word.rsplit(['/', '\\']).next().unwrap_or_default();
            let is_still_expected = is_option(word) || previous_option.starts_with("--");
            expects_name = is_among(program, LAUNCHERS) || expects_name && is_still_expected;
            previous_option = if is_option(word) { word } else { "" };
        }
        shown
    }

    fn value(&mut self, name: &str, value: &str) -> String {
        if is_secret_name(name) && !self.is_file(value) {
            self.hide(value, true)
        } else if is_usual(value) || is_in_scratch(value) || self.folder.join(value).exists() {
            value.into()
        } else if value.contains("://") && !value.contains(char::is_whitespace) {
            self.url(value)
        } else {
            self.hide(value, false)
        }
    }

    /// As after `--key-file`. A password could by chance be the name of a file, but hardly its path.
    fn is_file(&self, value: &str) -> bool {
        value.contains(['/', '\\', '.']) && self.folder.join(value).is_file()
    }

    /// A URL as it may be shown: never its user, its password, its fragment or a value in its query.
    pub fn url(&mut self, url: &str) -> String {
        let is_scheme = |scheme: &str| is_readable(scheme) && !scheme.contains(['/', '=', '"']);
        let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| is_scheme(scheme)) else {
            return self.hide(url, false);
        };
        let (user, rest) = split_user(rest);
        let (address, tail) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
        let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));

        if let Some((_, password)) = user.and_then(|user| user.split_once(':')) {
            self.hide(password, true);
        }
        let user = user.map(|user| self.hide(user, false) + "@").unwrap_or_default();
        let host = self.host(host);
        let path: Vec<_> = path.split('/').map(|segment| self.segment(segment)).collect();
        format!("{scheme}://{user}{host}{}{}", path.join("/"), self.query(tail))
    }

    fn host(&mut self, host: &str) -> String {
        let label = |label: &str| {
            let is_plain = label.chars().all(|c| c.is_alphanumeric() || "-_:[]{}".contains(c)) && is_readable(label);
            if is_plain { label.to_owned() } else { self.hide(label, false) }
        };
        host.split('.').map(label).collect::<Vec<_>>().join(".")
    }

    fn segment(&mut self, segment: &str) -> String {
        let is_version = segment.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
        let is_word = segment.len() <= LONGEST_SEGMENT && is_one_word(segment);
        if is_usual(segment) || is_in_scratch(segment) || is_version || is_word {
            return segment.into();
        }
        self.hide(segment, false)
    }

    /// Takes the query or the fragment with its `?` or `#`.
    fn query(&mut self, tail: &str) -> String {
        let Some((sign, pairs)) = tail.split_at_checked(1) else { return String::new() };
        let pair = |pair: &str| match pair.split_once('=') {
            Some((name, value)) if is_readable(name) => format!("{name}={}", self.hide(value, is_secret_name(name))),
            _ => self.hide(pair, false),
        };
        sign.to_owned() + &pairs.split('&').map(pair).collect::<Vec<_>>().join("&")
    }

    fn hide(&mut self, text: &str, is_named: bool) -> String {
        self.hidden.push(Hidden { text: text.into(), is_named });
        MASK.into()
    }
}

/// `--long-option`, `-v`, or `--` alone.
fn is_option(word: &str) -> bool {
    let Some(name) = word.strip_prefix('-') else { return false };
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) && is_readable(name);
    let is_secret_option = is_one_word(name) && is_secret_name(name) && name.len() <= "password".len();

    name.len() <= LONGEST_SHORT_OPTIONS && !name.contains('=') || is_name && (name.starts_with('-') || is_secret_option)
}

/// An option of one letter and its value, as in `-psunshine`.
fn glued_option(word: &str) -> Option<(&str, &str)> {
    let is_short = word.starts_with('-') && !word.starts_with("--");
    word.split_at_checked(2).filter(|_| is_short)
}

/// The name of an environment variable, as `env` and `docker run -e` take it.
fn is_variable(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_uppercase() || c == '_') && is_readable(word)
}

/// The name of a program, or of what a launcher is to run: `mcp-server-time`, `@scope/notes@1.2`, `./server`.
fn is_package(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "@/\\._-:=".contains(c)) && !word.contains("://") && is_readable(word)
}

/// A usual word, a small number, an IP address, or a name that MCP or mcproof defines.
fn is_usual(word: &str) -> bool {
    word.is_empty()
        || is_among(word, USUAL_WORDS)
        || word.parse::<u16>().is_ok()
        || word.parse::<std::net::IpAddr>().is_ok()
        || Revision::of(word).is_some()
        || reference::faults().any(|fault| fault.name == word)
        || reference::variations().any(|variation| variation.name == word)
}

/// `{port}`, `{tmp}`, or a readable path in `{tmp}`. They stand for what mcproof makes up itself.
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
