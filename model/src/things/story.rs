//! The latest calls and reads of one process, from which its things are known.

use super::{
    Answer, Exchange, Given, NewId, Purpose, Tool, field_of, id_as_text, is_distinctive, is_id_name, is_key_name,
    leaves,
    marked::{self, Token},
    nouns,
};
use crate::{
    Caller, Digest, Mark,
    protocol::{Effect, EndedRequest, Moment, PendingRequest},
    wire,
};
use foldhash::HashMap;
use serde_json::Value;
use std::{collections::VecDeque, sync::Arc};

const MAX_EXCHANGES: usize = 256;
/// Beyond this many tokens, none counts as new. A token that was forgotten could be taken for a new one.
const MAX_TOKENS: usize = 1 << 16;

#[derive(Debug, Default)]
pub struct Story {
    exchanges: VecDeque<Exchange>,
    /// The number of the next exchange.
    next: u64,
    in_flight: Vec<Asked>,
    /// Every token that has been sent, with the number of the exchange that brought it.
    origins: HashMap<Token, u64>,
}

#[derive(Debug)]
struct Asked {
    sent: Moment,
    tool: Arc<Tool>,
    arguments: Value,
    caller: Caller,
    is_alone: bool,
}

/// Taking in requests.
impl Story {
    pub(super) fn begin(&mut self, request: &PendingRequest, tool: Arc<Tool>, arguments: Value, caller: Caller) {
        let is_alone = self.in_flight.iter().all(|other| other.tool.reads());
        if !tool.reads() {
            self.in_flight.iter_mut().for_each(|other| other.is_alone = false);
        }

        let sent = Moment { order: request.order, at: request.at, mark: request.mark };
        self.in_flight.push(Asked { sent, tool, arguments, caller, is_alone });
    }

    pub(super) fn end(&mut self, ended: &EndedRequest, answered: Moment) {
        let request = &ended.request;
        let index = self.in_flight.iter().position(|asked| asked.sent.order == request.order);
        let asked = index.map(|index| self.in_flight.remove(index));

        let is_final = ended.response().is_some_and(|response| {
            response.speaks_for_its_method() && (response.complete().is_some() || response.error().is_some())
        });
        match (asked, ended.message()) {
            (Some(asked), Some(response)) if is_final => self.add(asked, Answer::of(response), answered),
            // What an unfinished write has done is not known, so nothing is known of any thing.
            _ if request.stamp.effect == Effect::Write => self.clear(),
            _ => {}
        }
    }

    pub(super) fn clear(&mut self) {
        self.exchanges.clear();
        self.in_flight.clear();
    }

    fn add(&mut self, asked: Asked, answer: Answer, answered: Moment) {
        let Asked { sent, tool, arguments, caller, is_alone } = asked;
        let Reading { given, quoted, about, shape } = self.read_arguments(&tool, &arguments);

        let has_stored = !tool.reads() && answer.is_served() && !given.is_empty();
        let new_id = if has_stored { NewId::find(&tool, &arguments, &answer) } else { None };
        let new_id = new_id.filter(|id| about.iter().all(|thing| !self.is_id_of(*thing, id, &tool)));
        let is_part_of_another = tool.purpose == Purpose::Creates && new_id.is_some();

        // Any other write may be about a thing that the story does not have.
        let has_id = || leaves(&arguments).iter().any(|(pointer, _)| is_id_name(field_of(pointer)));
        let may_create = || tool.purpose == Purpose::Creates || tool.stores() || !tool.updates() && !has_id();
        let is_creation = has_stored && (about.is_empty() && may_create() || is_part_of_another);

        let mut exchange = Exchange {
            number: self.next,
            view: Digest::of((&tool.name, &arguments, caller)),
            new_id: new_id.filter(|_| is_creation),
            shown: Vec::new(),
            tool,
            arguments,
            caller,
            sent,
            answered,
            answer,
            is_alone,
            given,
            quoted,
            about,
            is_creation,
            shape,
        };

        let tokens = exchange.answer.tokens.iter().filter(|token| exchange.shows_token(**token));
        let origins = tokens.filter_map(|token| self.origin(*token)).filter(|origin| origin.has_written());
        exchange.shown = origins.filter_map(Exchange::owner).collect();

        self.origins.extend(exchange.given.iter().map(|given| (given.token, self.next)));
        if self.exchanges.len() >= MAX_EXCHANGES {
            self.exchanges.pop_front();
        }
        self.exchanges.push_back(exchange);
        self.next += 1;
    }

    /// Whether an answer has only repeated the id of this thing.
    fn is_id_of(&self, thing: u64, id: &NewId, tool: &Tool) -> bool {
        let Some(thing) = self.get(thing) else { return false };
        let is_same_text = thing.new_id.as_ref().is_some_and(|own| own.text == id.text);
        let kind = if id.nouns.is_empty() { &tool.nouns } else { &id.nouns };

        is_same_text && (is_distinctive(&id.text) || thing.kind().any(|noun| kind.contains(noun)))
    }

    fn read_arguments(&self, tool: &Tool, arguments: &Value) -> Reading {
        let mut reading = Reading::default();
        let mut shape = Vec::new();

        for (pointer, value) in leaves(arguments) {
            let text = id_as_text(value);
            let mut form = text.clone();

            for token in marked::tokens(wire::text(value)) {
                // A write that was refused can be made again, and brings its text anew.
                let origin = self.origin(token);
                let is_retry = !tool.reads() && origin.is_some_and(|origin| origin.writes() && !origin.has_written());

                if self.origins.contains_key(&token) && !is_retry {
                    let source = origin.and_then(|origin| origin.given.iter().find(|given| given.token == token));
                    form = format!("the text at {}", source.map_or("", |given| &given.pointer));

                    reading.quoted.push(token);
                    reading.about.extend(origin.filter(|origin| origin.has_written()).and_then(Exchange::owner));
                } else if self.origins.len() < MAX_TOKENS && reading.given.iter().all(|given| given.token != token) {
                    form = "new text".into();
                    reading.given.push(Given { token, text: text.clone(), pointer: pointer.clone() });
                }
            }

            if let Some((thing, id)) = self.thing_with_id(tool, field_of(&pointer), &text) {
                form = text.replace(id, "the id");
                reading.about.push(thing);
            }
            shape.push((pointer, form));
        }

        reading.about.sort_unstable();
        reading.about.dedup();
        let name = if tool.name.contains(':') { "" } else { &tool.name };
        Reading { shape: Digest::of((name, shape)), ..reading }
    }

    /// The latest thing that this argument names by its id. A small number may be the id of several kinds of thing.
    fn thing_with_id(&self, tool: &Tool, parameter: &str, text: &str) -> Option<(u64, &str)> {
        let is_uri = parameter == "uri";
        let may_be_id = || is_uri || is_id_name(parameter) || is_key_name(parameter);

        self.things().rev().find_map(|thing| {
            let id = thing.new_id.as_ref()?.text.as_str();
            let is_there = text == id || is_uri && text.split(['/', ':']).any(|segment| segment == id);
            let names_kind = || thing.is_of_kind(if is_uri { text } else { parameter }, tool);

            let is_named =
                is_there && (is_distinctive(id) || (may_be_id() || !nouns(parameter).is_empty()) && names_kind());
            is_named.then_some((thing.number, id))
        })
    }
}

/// What the arguments of a call say.
#[derive(Default)]
struct Reading {
    given: Vec<Given>,
    quoted: Vec<Token>,
    about: Vec<u64>,
    shape: Digest,
}

/// What rules can ask.
impl Story {
    /// The oldest comes first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Exchange> + Clone {
        self.exchanges.iter()
    }

    pub fn get(&self, number: u64) -> Option<&Exchange> {
        let first = self.exchanges.front()?.number;
        self.exchanges.get(usize::try_from(number.checked_sub(first)?).ok()?)
    }

    /// The exchange that this response has ended, if it is the latest.
    pub fn ended_by(&self, request: &PendingRequest, response: Mark) -> Option<&Exchange> {
        self.exchanges.back().filter(|last| last.sent.order == request.order && last.answered.mark.is(response))
    }

    /// The exchanges that have created a thing, each of which stands for that thing.
    pub fn things(&self) -> impl DoubleEndedIterator<Item = &Exchange> + Clone {
        self.all().filter(|exchange| exchange.is_creation)
    }

    /// The exchange that brought this token.
    pub fn origin(&self, token: Token) -> Option<&Exchange> {
        self.get(*self.origins.get(&token)?)
    }

    /// The exchanges after the one and before the other.
    pub fn between<'a>(&'a self, one: &Exchange, other: &Exchange) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        (one.number + 1..other.number).filter_map(|number| self.get(number))
    }

    pub fn writes_between(&self, one: &Exchange, other: &Exchange) -> Vec<&Exchange> {
        self.between(one, other).filter(|exchange| exchange.has_written()).collect()
    }

    /// The looks before this exchange, the latest first.
    pub fn looks_before<'a>(&'a self, exchange: &Exchange) -> impl Iterator<Item = &'a Exchange> + Clone + use<'a> {
        let number = exchange.number;
        self.all().rev().filter(move |earlier| earlier.number < number && earlier.is_look())
    }

    /// The latest look before this one that asked exactly the same.
    pub fn previous_look(&self, look: &Exchange) -> Option<&Exchange> {
        self.looks_before(look).find(|earlier| earlier.view == look.view)
    }

    /// Whether nothing between the two exchanges can have changed the thing: every write has created another thing,
    /// or has changed another of its own kind.
    pub fn is_undisturbed(&self, thing: &Exchange, since: &Exchange, until: &Exchange) -> bool {
        let is_sibling = |other: &u64| {
            *other != thing.number && self.get(*other).is_some_and(|other| other.tool.name == thing.tool.name)
        };
        let is_harmless = |write: &Exchange| {
            write.is_creation && !write.is_about(thing) || !write.about.is_empty() && write.about.iter().all(is_sibling)
        };

        self.between(since, until).all(|exchange| !exchange.has_written() || is_harmless(exchange))
    }
}
