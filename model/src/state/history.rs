//! What has been seen of each observable thing, and what the client did between two sightings.

use crate::{Caller, ConnectionId, Digest, ListKind, Mark, Method, ProcessId};
use compact_str::CompactString;
use std::{collections::BTreeMap, fmt, time::Duration};

/// Something whose value a client can see.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    List(ListKind),
    Resource(CompactString),
    /// What a read-only tool returns for certain arguments.
    Output(CompactString, Digest),
}

impl Subject {
    /// The notification that announces its changes, with the URI that it would name.
    pub fn notification(&self) -> Option<(Method, &str)> {
        match self {
            Self::List(kind) => Some((kind.notification(), "")),
            Self::Resource(uri) => Some((Method::ResourceUpdated, uri)),
            Self::Output(..) => None,
        }
    }

    pub fn key(&self) -> &str {
        match self {
            Self::List(kind) => kind.method().name(),
            Self::Resource(name) | Self::Output(name, _) => name,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(kind) => write!(f, "the list of {}", kind.name()),
            Self::Resource(uri) => write!(f, "the resource {uri:?}"),
            Self::Output(tool, _) => write!(f, "the output of the tool {tool:?}"),
        }
    }
}

/// What a request may do to the server's data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    /// A check for life, or a further page.
    #[default]
    None,
    /// A read, list, prompt or completion: nothing.
    Look,
    /// A call of a tool that says it is read-only: nothing.
    ReadOnlyCall,
    /// The same call again, of a tool that says it is idempotent: nothing more.
    RepeatedCall,
    Write,
}

/// A request that promised to change nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cause {
    pub effect: Effect,
    pub method: Method,
    pub name: CompactString,
}

/// Running counts of what has been asked of a process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Activity {
    /// Requests begun, by their effect.
    pub counts: [u32; 5],
    /// Requests in flight that have any effect, and those that write.
    pub busy: u32,
    pub writing: u32,
    pub last: Option<(Cause, Mark)>,
    /// Tool calls begun, and when the latest was.
    pub calls: u32,
    pub last_call_at: Duration,
    /// The latest write, if it was a call that succeeded with no other write beside it.
    pub last_call: Option<Digest>,
}

impl Activity {
    pub fn writes(&self) -> u32 {
        self.counts[Effect::Write as usize]
    }
}

/// The activity at the moment when a request was sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub order: u32,
    pub effect: Effect,
    /// It counts among the requests in flight.
    pub is_work: bool,
    /// With this request counted.
    pub counts: [u32; 5],
    pub is_alone: bool,
    pub is_beside_write: bool,
    pub previous: Option<(Cause, Mark)>,
    /// Notifications heard about its subject.
    pub notifications: u32,
    pub generation: u32,
}

impl Stamp {
    pub fn writes(&self) -> u32 {
        self.counts[Effect::Write as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Heard {
    pub count: u32,
    pub mark: Mark,
}

/// One look at a subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sighting {
    pub digest: Digest,
    pub asked: Duration,
    pub at: Duration,
    /// The order of the last message sent before it was answered.
    pub sent_by_then: u32,
    /// The request and the response.
    pub marks: [Mark; 2],
    pub stamp: Stamp,
    /// Whether it stayed the only request in flight until it was answered.
    pub is_isolated: bool,
    pub ttl: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub last: Sighting,
    /// The first value seen, if no write came before it.
    pub pristine: Option<Digest>,
    /// It has changed with no write to explain it.
    pub is_volatile: bool,
    /// The longest that it has been seen to hold still with nothing asked.
    pub steady_for: Duration,
    /// A notification after which it looked the same: the notification, that look, and when.
    pub unconfirmed: Option<([Mark; 3], Duration)>,
    pub debt: Option<Debt>,
}

/// A change for which a notification is owed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Debt {
    pub since: Duration,
    pub notifications: u32,
    pub marks: Vec<Mark>,
    /// The notification did come, but before the change.
    pub was_early: bool,
}

/// A sighting, as far as it matters when connections are compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sample {
    pub connection: ConnectionId,
    pub process: ProcessId,
    pub caller: Caller,
    /// `None` for a refusal.
    pub digest: Option<Digest>,
    pub is_public: bool,
    pub is_touched: bool,
    pub calls: u32,
    pub mixed: Option<Mark>,
    pub called: Option<Mark>,
    pub marks: [Mark; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Standing {
    Open,
    /// It changes with time alone.
    Innocent,
    /// No experiment can tell.
    Undecidable,
    Guilty,
}

/// The investigation of a change that no write explains.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inquiry {
    /// The requests between which it changed.
    pub between: [Mark; 2],
    /// The request that the trials so far point at.
    pub lead: Option<Cause>,
    /// It has changed between two looks with nothing else asked.
    pub changes_by_itself: bool,
    pub(crate) standing: Standing,
    /// The kinds of request that could have caused it.
    pub(crate) effects: Vec<Effect>,
    pub(crate) hits: u8,
    /// The process of the latest hit.
    pub(crate) hit_in: Option<ProcessId>,
    pub(crate) pristine: Option<Digest>,
    pub(crate) series: BTreeMap<ProcessId, Series>,
    pub(crate) tally: Tally,
}

/// The first values that a subject showed in one fresh process.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Series {
    pub values: Vec<Digest>,
    /// The age of the process at the first look, and at the first change that no wait came before.
    pub began: Duration,
    pub changed: Option<Duration>,
}

/// The numbers in a subject's text, watched for one that goes up by the same step at each look.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tally {
    /// Each number with its latest step, and the run of looks that it has kept that step.
    pub numbers: Vec<(i64, i64, u8)>,
    /// The gaps between the latest looks.
    pub gaps: Vec<Duration>,
}
