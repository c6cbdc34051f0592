//! A broken rule, with the events that prove it.

use crate::{
    CodeLine, ConnectionId, Level, Mark, Revision, Rule, Trigger,
    hosts::{Effect, Host},
};
use std::collections::{BTreeMap, BTreeSet};

/// An event that a finding cites.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub mark: Mark,
    /// A JSON pointer to the wrong field, or the name of the wrong header.
    pub place: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub level: Level,
    pub revision: Revision,
    pub connection: ConnectionId,
    pub message: String,
    /// The method of the message that provoked it, or the way in which that message was odd.
    pub trigger: Trigger,
    /// Tells apart failures of one rule that have different causes.
    pub facet: String,
    /// The tools, resources or prompts on which it was seen.
    pub subjects: BTreeSet<String>,
    /// Oldest first.
    pub evidence: Vec<Evidence>,
    pub code: Option<CodeLine>,
    pub hosts: BTreeMap<Host, Effect>,
    /// The change that mends it, where that is known better than the rule's fix says.
    pub edit: Option<&'static str>,
}

impl Finding {
    pub fn has_same_cause(&self, other: &Self) -> bool {
        self.rule == other.rule && self.level == other.level && self.facet == other.facet
    }
}

/// What a check says of a failure. The judge adds the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Breach {
    pub message: String,
    pub place: Option<String>,
    pub subject: Option<String>,
    pub facet: String,
    pub ceiling: Option<Level>,
    pub trigger: Option<Trigger>,
    pub cited: Vec<Mark>,
    pub is_unseen: bool,
    pub code: Option<CodeLine>,
    pub hosts: BTreeMap<Host, Effect>,
    pub edit: Option<&'static str>,
}

pub(crate) fn breach(message: impl Into<String>) -> Breach {
    Breach { message: message.into(), ..Breach::default() }
}

impl Breach {
    /// Points at the wrong field with a JSON pointer, or names the wrong header.
    pub fn at(self, place: impl Into<String>) -> Self {
        Self { place: Some(place.into()), ..self }
    }

    /// Points at the line of the server's own code that is at fault.
    pub fn in_code(self, code: Option<CodeLine>) -> Self {
        Self { code, ..self }
    }

    /// Says what each host does about it, and which change avoids that.
    pub fn in_hosts(self, hosts: BTreeMap<Host, Effect>, edit: &'static str) -> Self {
        Self { hosts, edit: Some(edit), ..self }
    }

    /// Names the tool, resource or prompt, in place of the one in the request. An empty name stands for none.
    pub fn about(self, subject: impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    /// Keeps it apart from failures of the same rule that have another cause.
    pub fn facet(self, facet: impl ToString) -> Self {
        Self { facet: facet.to_string(), ..self }
    }

    /// Reports it at no more than this level, where the specification can be read both ways.
    pub fn at_most(self, level: Level) -> Self {
        Self { ceiling: Some(level), ..self }
    }

    /// Blames this kind of message, and not the one at hand.
    pub fn triggered_by(self, trigger: Trigger) -> Self {
        Self { trigger: Some(trigger), ..self }
    }

    /// Leaves the event at hand out of the evidence, since it holds a secret.
    pub fn unseen(self) -> Self {
        Self { is_unseen: true, ..self }
    }

    /// Adds earlier events to the evidence.
    pub fn citing(mut self, marks: impl IntoIterator<Item = Mark>) -> Self {
        self.cited.extend(marks);
        self
    }
}
