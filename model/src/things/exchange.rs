//! One call or read with its answer, and what it has to do with the things of its story.

use super::{Answer, NewId, Standing, Tool, are_akin, marked::Token, nouns};
use crate::{Caller, Digest, Mark, protocol::Moment, wire};
use serde_json::Value;
use std::sync::Arc;

/// Only so many values of one JSON document are looked at.
const MAX_LEAVES: usize = 4096;

#[derive(Debug)]
pub struct Exchange {
    /// Its place in the story, by when it was answered. A thing is known by the number of the exchange that created it.
    pub number: u64,
    pub tool: Arc<Tool>,
    pub arguments: Value,
    pub caller: Caller,
    pub sent: Moment,
    pub answered: Moment,
    pub answer: Answer,
    /// No other write was in flight at any time beside it.
    pub is_alone: bool,

    /// The marked texts that it is the first to bring.
    pub given: Vec<Given>,
    /// The tokens in its arguments that earlier exchanges brought.
    pub quoted: Vec<Token>,
    /// The things that its arguments name.
    pub about: Vec<u64>,
    /// The things whose marked text is in its answer.
    pub shown: Vec<u64>,
    pub is_creation: bool,
    pub new_id: Option<NewId>,

    /// The same for two exchanges in which one caller asks exactly the same.
    pub view: Digest,
    /// The same for two that ask the same about different things, or with different marked text.
    pub shape: Digest,
}

/// A marked text in a write.
#[derive(Debug)]
pub struct Given {
    pub token: Token,
    pub text: String,
    /// Where in the arguments it is.
    pub pointer: String,
}

impl Given {
    pub fn field(&self) -> &str {
        field_of(&self.pointer)
    }
}

/// The name of the innermost member on the way to a value.
pub fn field_of(pointer: &str) -> &str {
    pointer.rsplit('/').find(|step| step.parse::<usize>().is_err()).unwrap_or_default()
}

impl Exchange {
    /// Whether it may have changed the server's data.
    pub fn writes(&self) -> bool {
        !self.tool.reads()
    }

    /// Whether it is a write that the server has accepted, or whose answer could not be read.
    pub fn has_written(&self) -> bool {
        self.writes() && matches!(self.answer.standing, Standing::Served | Standing::Unread)
    }

    /// Whether it is a read whose answer says what the server holds: no write ran beside it, and it was not refused.
    pub fn is_look(&self) -> bool {
        self.tool.reads() && self.is_alone && matches!(self.answer.standing, Standing::Served | Standing::Absent)
    }

    /// Whether it has no optional argument, such as a filter or a format, other than the size of a page.
    pub fn is_plain(&self) -> bool {
        let is_limit = |name: &String| self.tool.paging.limit.as_ref() == Some(name);
        wire::members(&self.arguments).all(|(name, _)| self.tool.requires(name) || is_limit(name))
    }

    pub fn is_about(&self, thing: &Self) -> bool {
        self.about.contains(&thing.number)
    }

    pub fn shows(&self, thing: &Self) -> bool {
        self.shown.contains(&thing.number)
    }

    /// Whether its answer has this token, and not merely as an echo of its arguments.
    pub fn shows_token(&self, token: Token) -> bool {
        self.answer.is_served() && self.answer.has(token) && !self.quoted.contains(&token)
    }

    pub fn shows_text_of(&self, write: &Self) -> bool {
        write.given.iter().any(|given| self.shows_token(given.token))
    }

    /// The thing that its marked texts belong to.
    pub fn owner(&self) -> Option<u64> {
        if self.is_creation { Some(self.number) } else { self.about.last().copied() }
    }

    /// For a creation, the nouns for the kind of thing.
    pub fn kind(&self) -> impl Iterator<Item = &String> {
        self.tool.nouns.iter().chain(self.new_id.iter().flat_map(|id| &id.nouns))
    }

    pub fn is_named_for(&self, thing: &Self) -> bool {
        self.tool.is_named_for(&thing.kind().collect::<Vec<_>>())
    }

    pub(super) fn is_of_kind(&self, parameter: &str, tool: &Tool) -> bool {
        let own = nouns(parameter);
        let wanted = if own.is_empty() { &tool.nouns } else { &own };
        self.kind().any(|noun| wanted.iter().any(|wanted| are_akin(noun, wanted)))
    }

    /// Whether the two were in flight together.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.number != other.number
            && self.sent.order <= other.answered.order
            && other.sent.order <= self.answered.order
    }

    /// Its request and its response.
    pub fn marks(&self) -> [Mark; 2] {
        [self.sent.mark, self.answered.mark]
    }
}

/// The strings, numbers and flags in a value, each after its JSON pointer.
pub fn leaves(value: &Value) -> Vec<(String, &Value)> {
    let mut leaves = Vec::new();
    collect_leaves(value, String::new(), &mut leaves);
    leaves
}

fn collect_leaves<'a>(value: &'a Value, pointer: String, leaves: &mut Vec<(String, &'a Value)>) {
    match value {
        _ if leaves.len() >= MAX_LEAVES => {}
        Value::Null => {}
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_leaves(item, format!("{pointer}/{index}"), leaves);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                collect_leaves(member, pointer.clone() + &wire::pointer_step(name), leaves);
            }
        }
        _ => leaves.push((pointer, value)),
    }
}
