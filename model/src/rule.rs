//! The declaration of a rule: the one source of `rules`, `explain`, the docs and every report.

use crate::{Capability, Revision, Span, Transport};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

const SITE: &str = "https://modelcontextprotocol.io";

/// Most serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The server crashed or stopped answering.
    Robustness,
    Must,
    /// Not a clause, but hosts rely on it.
    Invariant,
    /// The server's own code is shown to be wrong.
    App,
    /// It is legal, but a known host refuses or alters it.
    Host,
    Should,
    Advice,
}

impl Level {
    pub const ALL: [Self; 7] =
        [Self::Robustness, Self::Must, Self::Invariant, Self::App, Self::Host, Self::Should, Self::Advice];
    /// The levels that fail a run unless the user says otherwise.
    pub const GATE: [Self; 4] = [Self::Must, Self::Invariant, Self::Robustness, Self::App];

    pub fn name(self) -> &'static str {
        match self {
            Self::Robustness => "robustness",
            Self::Must => "must",
            Self::Invariant => "invariant",
            Self::App => "app",
            Self::Host => "host",
            Self::Should => "should",
            Self::Advice => "advice",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The error for text that is not the name of a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownLevel;

impl fmt::Display for UnknownLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the levels are {}", Level::ALL.map(Level::name).join(", "))
    }
}

impl std::error::Error for UnknownLevel {}

impl FromStr for Level {
    type Err = UnknownLevel;

    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        let level = Self::ALL.into_iter().find(|level| level.name() == text);
        level.ok_or(UnknownLevel)
    }
}

/// Who a rule binds. A clause that binds both is two rules with one id.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    #[default]
    Server,
    Client,
}

impl Side {
    pub const ALL: [Self; 2] = [Self::Server, Self::Client];

    pub fn name(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Client => "client",
        }
    }
}

/// What it takes for a rule to meet traffic that could break it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The built-in suite, run to its end.
    Suite,
    /// The server advertises this.
    Offer(Capability),
    /// The server does not advertise everything.
    MissingCapability,
    /// Permission to call tools.
    Call,
    /// Permission to call a certain tool. The text completes "a tool that …".
    Tool(&'static str),
    /// Permission to call a tool that runs as a task, and what else that tool has to do.
    Task(&'static str),
    /// Something that only some servers do. The text completes "needs a server that …".
    ServerThat(&'static str),
    /// `--suite fixture`, and the fixtures that the rule covers.
    Fixtures,
    /// A bearer token.
    Token,
    /// A server that trusts mcproof to issue its tokens.
    MockIssuer,
    /// A second identity, and what else the server has to do.
    OtherCaller(&'static str),
    /// A property that the user has written.
    Property,
    /// A trace in which this happens.
    Trace(&'static str),
}

impl Need {
    /// What to do about it, for a user whose run left the rule unexercised.
    pub fn advice(self) -> String {
        match self {
            Self::Suite | Self::Offer(_) => "needs a full `check`, and something in the server's lists".into(),
            Self::MissingCapability => "needs a server that lacks the feature".into(),
            Self::Call => "needs tool calls: allow some with --call".into(),
            Self::Tool(which) => format!("needs --call with a tool that {which}"),
            Self::Task(more) => format!("needs --call with a tool that runs as a task{more}"),
            Self::ServerThat(what) => format!("needs a server that {what}"),
            Self::Fixtures => "needs --suite fixture, and a server with every fixture that it covers".into(),
            Self::Token => "needs a protected server and a way to sign in".into(),
            Self::MockIssuer => "needs --mock-issuer, and a server that trusts it".into(),
            Self::OtherCaller(what) => format!("needs a second identity (--other-header), and {what}"),
            Self::Property => "needs a property of yours: a scenario file with `for-all`".into(),
            Self::Trace(what) => format!("needs a trace in which {what}"),
        }
    }

    /// The capability without which the rule does not apply.
    pub fn capability(self) -> Option<Capability> {
        match self {
            Self::Offer(capability) => Some(capability),
            Self::Call | Self::Tool(_) => Some(Capability::Tools),
            Self::Task(_) => Some(Capability::Tasks),
            _ => None,
        }
    }
}

/// Where the specification states a rule: a page and an anchor, such as `server/tools#listing-tools`.
///
/// A page outside the specification, such as an extension's, begins with `/`, or is a whole URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    At(&'static str),
    /// The stateless revisions state it on another page than the revisions with sessions.
    ByEra {
        modern: &'static str,
        legacy: &'static str,
    },
}

impl Clause {
    /// The page and the anchor for the era of this revision.
    fn path(self, revision: Revision) -> String {
        let (modern, legacy) = match self {
            Self::At(path) => (path, path),
            Self::ByEra { modern, legacy } => (modern, legacy),
        };
        if revision.is_modern() { modern.into() } else { legacy.replace("/patterns/", "/utilities/") }
    }

    fn link(self, mut revision: Revision) -> String {
        let path = self.path(revision);
        if path.starts_with("https://") {
            return path;
        }
        if path.starts_with('/') {
            return format!("{SITE}{path}");
        }

        // The page on the schema came with 2025-06-18.
        if path.starts_with("schema#") {
            revision = revision.max(Revision::V2025_06_18);
        }

        let path = match (revision, path.as_str()) {
            // In this revision, an error is still a part of its response.
            (Revision::V2025_06_18, "schema#error") => "schema#jsonrpcerror",
            // The first revision has a page of its own for messages.
            (Revision::V2024_11_05, "basic/index#messages") => "basic/messages",
            (Revision::V2024_11_05, "basic/index#requests") => "basic/messages#requests",
            (Revision::V2024_11_05, "basic/index#responses") => "basic/messages#responses",
            (Revision::V2024_11_05, "basic/index#notifications") => "basic/messages#notifications",
            (_, path) => path,
        };
        format!("{SITE}/specification/{revision}/{path}")
    }
}

/// Each rule is a `static`, so two rules are equal only if they have one address.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub side: Side,
    /// The rule's level in each span of revisions, oldest first. It does not apply outside them.
    pub levels: &'static [(Level, Span)],
    /// Empty for all of them.
    pub transports: &'static [Transport],
    pub clause: Clause,
    pub need: Need,
    /// What has to hold, and why it matters.
    pub summary: &'static str,
    pub fix: &'static str,
}

impl Rule {
    pub fn level(&self, revision: Revision) -> Option<Level> {
        self.levels.iter().find(|(_, span)| span.has(revision)).map(|(level, _)| *level)
    }

    pub fn level_on(&self, revision: Revision, transport: Transport) -> Option<Level> {
        let is_on_transport = self.transports.is_empty() || self.transports.contains(&transport);
        if is_on_transport { self.level(revision) } else { None }
    }

    pub fn newest_revision(&self) -> Revision {
        self.levels.last().map_or(Revision::NEWEST, |(_, span)| span.1)
    }

    /// The address of the clause. Advice borrowed from a later revision points at that revision.
    pub fn link(&self, revision: Revision) -> String {
        let revision = match self.level(revision) {
            Some(Level::Advice) | None => self.newest_revision(),
            Some(_) if self.transports == [Transport::Sse] => Revision::V2024_11_05,
            Some(_) => revision,
        };
        self.clause.link(revision)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Rule {}

impl std::hash::Hash for Rule {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

/// For a rule that holds on stdio and over HTTP alike.
pub(crate) const ANY_TRANSPORT: &[Transport] = &[];

/// The names that the declaration of a rule uses.
pub(crate) mod prelude {
    pub(crate) use super::{ANY_TRANSPORT, Clause, Level, Need, Rule, Side};
    pub(crate) use crate::{Capability, Revision::*, Span, Transport};
}
