//! A broken rule, with the events that prove it.

use crate::{ConnectionId, Level, Mark, Revision, Rule, Trigger};
use std::collections::BTreeSet;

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
}

impl Finding {
    pub fn has_same_cause(&self, other: &Self) -> bool {
        (self.rule, self.level, &self.facet) == (other.rule, other.level, &other.facet)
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
}

pub(crate) fn breach(message: impl Into<String>) -> Breach {
    Breach { message: message.into(), ..Breach::default() }
}

impl Breach {
    pub fn at(self, place: impl Into<String>) -> Self {
        Self { place: Some(place.into()), ..self }
    }

    pub fn about(self, subject: impl ToString) -> Self {
        Self { subject: Some(subject.to_string()), ..self }
    }

    pub fn facet(self, facet: impl ToString) -> Self {
        Self { facet: facet.to_string(), ..self }
    }

    /// Reports it at no more than this level, where the specification can be read both ways.
    pub fn at_most(self, level: Level) -> Self {
        Self { ceiling: Some(level), ..self }
    }

    pub fn triggered_by(self, trigger: Trigger) -> Self {
        Self { trigger: Some(trigger), ..self }
    }

    /// Leaves the event at hand out of the evidence, since it holds a secret.
    pub fn unseen(self) -> Self {
        Self { is_unseen: true, ..self }
    }

    pub fn citing(mut self, marks: impl IntoIterator<Item = Mark>) -> Self {
        self.cited.extend(marks);
        self
    }
}
