//! The named faults, at least one for each rule, and the legal oddities that no rule may object to.

mod conduct;
mod design;
mod features;
mod history;
mod http;
mod input;
mod legal;
mod messages;
mod partial;
mod tasks;

use super::tweak::Tweak;
use crate::{Need, Revision, Rule, Transport, rules};

/// One way to break one rule.
#[derive(Debug)]
pub struct Fault {
    /// The rule's id, with `:variant` where there are several ways.
    pub name: &'static str,
    pub description: &'static str,
    demands: &'static [Demand],
    pub(super) tweaks: &'static [Tweak],
}

/// What a fault needs in order to show, beyond what its rule implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Demand {
    In(Revision),
    Over(Transport),
    Calls,
    Tokens,
    ModernOnly,
    Fuzz,
    Fixtures,
}

/// Conditions under which a fault shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    pub revision: Revision,
    pub transport: Transport,
    /// The client may call every tool.
    pub calls: bool,
    /// The server demands a bearer token, and the client has those of two callers.
    pub tokens: bool,
    /// The server speaks no legacy revision.
    pub modern_only: bool,
    /// It takes a sequence or a value that the built-in suite does not try.
    pub fuzz: bool,
    /// Both sides run with `--suite fixture`.
    pub fixtures: bool,
}

impl Fault {
    pub fn rule(&self) -> &'static Rule {
        let id = self.name.split_once(':').map_or(self.name, |(id, _)| id);
        rules::find(id).expect("a fault is named for its rule")
    }

    pub fn stage(&self) -> Stage {
        let rule = self.rule();
        let mut stage = Stage {
            revision: rule.newest_revision(),
            transport: rule.transports.first().copied().unwrap_or(Transport::Stdio),
            calls: matches!(rule.need, Need::Call | Need::Tool(_) | Need::Task(_)),
            tokens: matches!(rule.need, Need::Token | Need::OtherCaller(_)),
            modern_only: false,
            fuzz: false,
            fixtures: rule.need == Need::Fixtures,
        };
        for demand in self.demands {
            match *demand {
                Demand::In(revision) => stage.revision = revision,
                Demand::Over(transport) => stage.transport = transport,
                Demand::Calls => stage.calls = true,
                Demand::Fixtures => stage.fixtures = true,
                Demand::Tokens => stage.tokens = true,
                Demand::ModernOnly => stage.modern_only = true,
                Demand::Fuzz => (stage.calls, stage.fuzz) = (true, true),
            }
        }
        stage
    }
}

/// Behaviour that looks suspicious and breaks no rule.
#[derive(Debug)]
pub struct Variation {
    pub name: &'static str,
    pub description: &'static str,
    pub(super) tweaks: &'static [Tweak],
}

pub fn faults() -> impl Iterator<Item = &'static Fault> {
    [
        messages::FAULTS,
        partial::FAULTS,
        features::FAULTS,
        input::FAULTS,
        tasks::FAULTS,
        conduct::FAULTS,
        history::FAULTS,
        http::FAULTS,
        design::FAULTS,
    ]
    .into_iter()
    .flatten()
}

pub fn variations() -> impl Iterator<Item = &'static Variation> {
    legal::ODDITIES.iter()
}

/// What the tables are written in.
mod vocabulary {
    pub(super) use super::Demand::*;
    pub(super) use crate::{
        Capability, Method, Oddity,
        Revision::*,
        reference::{
            changes::Write,
            output::Manner,
            tweak::{Act::*, Exchange, On, On::*, Patch::*, Switch::*, Tweak, Tweak::*},
            world::*,
        },
        wire::*,
    };
    use serde_json::Value;

    pub(super) const TEMPLATES: On = Reply(Method::ListTemplates);
    pub(super) const CHALLENGE: &str = "www-authenticate";
    pub(super) const NULL_ID_ERROR: &str =
        r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32601, "message": "Unknown method."}}"#;

    /// Whether a test for truth takes the id for none.
    pub(super) fn is_falsy(id: &Value) -> bool {
        *id == 0 || *id == ""
    }

    /// Changes a value only where there is one.
    pub(super) fn replace(message: &mut Value, pointer: &str, value: impl Into<Value>) {
        if let Some(place) = message.pointer_mut(pointer) {
            *place = value.into();
        }
    }
}

/// Declares the faults of one topic, and lists them as `FAULTS`:
///
/// ```text
/// "name" [Demand, …] "description": Tweak, …;
/// ```
macro_rules! table {
    ($($name:literal $([$($demand:expr),+])? $description:literal: $($tweak:expr),+;)*) => {
        pub(super) static FAULTS: &[super::Fault] = &[$(super::Fault {
            name: $name,
            description: $description,
            demands: &[$($($demand),+)?],
            tweaks: &[$($tweak),+],
        }),*];
    };
}

use table;
