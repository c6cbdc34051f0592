//! Conditions under which a scenario or a step is run.

use mcproof_model::{Capability, Revision, Span};
use std::{fmt, str::FromStr};

#[derive(Clone, Debug, PartialEq)]
pub enum Requirement {
    /// The server advertises this capability.
    Offers(Capability),
    /// The revision in use is one of these.
    Revisions(Span),
    Stdio,
    /// Either HTTP transport.
    Http,
    /// Streamable HTTP.
    Streamable,
    /// The server gave out an HTTP session id.
    Session,
    /// mcproof started the server, and can start it again.
    Launched,
    /// The server is on this machine.
    Local,
    /// The user gave a bearer token.
    Token,
    /// The run is with `--mock-issuer`.
    MockIssuer,
    /// The user gave the headers of a second caller.
    OtherCaller,
    /// `--call` allows a listed tool.
    Calls,
    /// The run is with `--suite fixture`.
    Fixtures,
    /// The server refuses `initialize`.
    ModernOnly,
    /// Another connection costs nothing, or lists have been seen to differ between two.
    Comparison,
    /// The server has offered a version that it has not been asked for.
    UntriedVersion,
    /// The server has asked for roots, and has not been judged on a change of them.
    UntriedRoots,
    Not(Box<Requirement>),
}

const WORDS: [(&str, Requirement); 17] = [
    ("legacy", Requirement::Revisions(Span::LEGACY)),
    ("modern", Requirement::Revisions(Span::MODERN)),
    ("stdio", Requirement::Stdio),
    ("http", Requirement::Http),
    ("streamable", Requirement::Streamable),
    ("session", Requirement::Session),
    ("launched", Requirement::Launched),
    ("local", Requirement::Local),
    ("token", Requirement::Token),
    ("mock-issuer", Requirement::MockIssuer),
    ("other-caller", Requirement::OtherCaller),
    ("calls", Requirement::Calls),
    ("fixtures", Requirement::Fixtures),
    ("modern-only", Requirement::ModernOnly),
    ("comparison", Requirement::Comparison),
    ("untried-version", Requirement::UntriedVersion),
    ("untried-roots", Requirement::UntriedRoots),
];

impl Requirement {
    pub(crate) fn words() -> impl Iterator<Item = &'static str> {
        let capabilities = Capability::ALL.iter().map(|capability| capability.path());
        WORDS.into_iter().map(|(word, _)| word).chain(capabilities).chain(Revision::ALL.map(Revision::date))
    }
}

impl FromStr for Requirement {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        if let Some(inner) = text.strip_prefix("no ")
            && !inner.starts_with("no ")
        {
            return Ok(Self::Not(Box::new(inner.parse()?)));
        }

        if let Some(span) = span_of(text) {
            return Ok(Self::Revisions(span));
        }
        if let Some((_, requirement)) = WORDS.into_iter().find(|(word, _)| *word == text) {
            return Ok(requirement);
        }
        Capability::ALL.iter().copied().find(|capability| capability.path() == text).map(Self::Offers).ok_or(())
    }
}

/// Reads `A`, `A..B`, or `A..` for all revisions from A on.
fn span_of(text: &str) -> Option<Span> {
    match text.split_once("..") {
        None => Revision::of(text).map(Span::only),
        Some((first, "")) => Revision::of(first).map(Span::since),
        Some((first, last)) => Some(Span(Revision::of(first)?, Revision::of(last)?)),
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((word, _)) = WORDS.iter().find(|(_, requirement)| requirement == self) {
            return formatter.write_str(word);
        }

        match self {
            Self::Offers(capability) => formatter.write_str(capability.path()),
            Self::Revisions(span) => span.fmt(formatter),
            Self::Not(inner) => write!(formatter, "no {inner}"),
            _ => unreachable!("every other requirement has a word"),
        }
    }
}
