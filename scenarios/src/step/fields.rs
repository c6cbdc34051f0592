//! A step's values by their keys in a file. This serves the code that treats all values alike: reading, writing,
//! putting in variables and masking secrets.

use super::{
    Answering, Field, Operation, Options, Step, Text,
    values::{Spelling, as_text},
};
use crate::{Key, Requirement, Verb};
use mcproof_model::wire;
use serde_json::Value;

impl Step {
    /// Builds a step from values that the parser has checked against the grammar.
    pub(crate) fn from_parts(verb: Verb, subject: Value, options: Vec<(Key, Value)>, steps: Vec<Step>) -> Self {
        let mut step = Self::from(Operation::blank(verb));
        if let Some(slot) = subject_slot(&mut step.operation) {
            slot.put(subject);
        }

        for (key, value) in options {
            if let Some((_, slot)) = step.option_slots().into_iter().find(|(known, _)| *known == key) {
                slot.put(value);
            }
            step.note_given(key);
        }

        if let Some(block) = step.operation.block_mut() {
            *block = steps;
        }
        step
    }

    /// Lets `edit` see and change each value as a file spells it, in the order in which they are written. The value
    /// that follows the verb has no key. The steps inside a block are not visited.
    pub fn edit_values(&mut self, edit: &mut impl FnMut(Option<Key>, &mut Value)) {
        let mut visit = |key: Option<Key>, slot: &mut dyn Slot| {
            if let Some(mut value) = slot.take() {
                edit(key, &mut value);
                slot.put(value);
            }
        };

        if let Some(slot) = subject_slot(&mut self.operation) {
            visit(None, slot);
        }

        let order = self.order.clone();
        let mut slots = self.option_slots();
        slots.sort_by_key(|(key, _)| order.iter().position(|given| given == key));
        for (key, slot) in slots {
            visit(Some(key), slot);
        }
    }

    fn option_slots(&mut self) -> Slots<'_> {
        let mut slots = operation_slots(&mut self.operation);
        slots.extend(shared_slots(&mut self.options));
        slots
    }
}

type Slots<'a> = Vec<(Key, &'a mut dyn Slot)>;

/// The value that follows the verb.
fn subject_slot(operation: &mut Operation) -> Option<&mut dyn Slot> {
    use Operation::*;

    match operation {
        Connect { name, .. } | Cancel { name } | Unsubscribe { name } | Drop { name } | Await { name } => Some(name),
        Call { tool: text, .. }
        | Read { uri: text, .. }
        | Prompt { prompt: text, .. }
        | SetLevel { level: text }
        | Request { method: text, .. }
        | Notify { method: text, .. }
        | Raw { text }
        | Bytes { encoded: text }
        | Http { method: text, .. } => Some(text),
        Initialize { changes: json }
        | Complete { params: json }
        | Subscribe { filter: json }
        | Send { message: json } => Some(json),
        List { list, .. } => Some(list),
        Wait { time } | Advance { time } => Some(time),
        Repeat { times, .. } => Some(times),
        Each { items, .. } => Some(items),
        Exercise { what, .. } => Some(what),
        Close | Restart | Measure | Ping | Metadata | Survey { .. } | Settle | Batch { .. } | Together { .. } => None,
    }
}

fn operation_slots(operation: &mut Operation) -> Slots<'_> {
    use Operation::*;

    match operation {
        Connect { handshake, capabilities, caller, .. } => {
            vec![(Key::Capabilities, capabilities), (Key::Caller, caller), (Key::Handshake, handshake)]
        }
        List { cursor, cached, .. } => vec![(Key::Cursor, cursor), (Key::Cached, cached)],
        Call { arguments, answering: Answering { input, form }, .. }
        | Prompt { arguments, answering: Answering { input, form }, .. } => {
            vec![(Key::Arguments, arguments), (Key::Input, input), (Key::Form, form)]
        }
        Read { cached, answering: Answering { input, form }, .. } => {
            vec![(Key::Cached, cached), (Key::Input, input), (Key::Form, form)]
        }
        Request { params, .. } | Notify { params, .. } => vec![(Key::Params, params)],
        Http { resume, .. } => vec![(Key::Resume, resume)],
        Survey { limit, reverse } => vec![(Key::Limit, limit), (Key::Reverse, reverse)],
        Exercise { seed, limit, .. } => vec![(Key::Seed, seed), (Key::Limit, limit)],
        Each { limit, .. } => vec![(Key::Limit, limit)],
        _ => Vec::new(),
    }
}

fn shared_slots(options: &mut Options) -> Slots<'_> {
    vec![
        (Key::On, &mut options.on),
        (Key::When, &mut options.when),
        (Key::As, &mut options.name),
        (Key::Id, &mut options.id),
        (Key::Meta, &mut options.meta),
        (Key::Progress, &mut options.progress),
        (Key::LogLevel, &mut options.log_level),
        (Key::Task, &mut options.task),
        (Key::Of, &mut options.of),
        (Key::Headers, &mut options.headers),
        (Key::Capitalize, &mut options.capitalize),
        (Key::Auth, &mut options.auth),
        (Key::Session, &mut options.session),
        (Key::Expect, &mut options.expect),
        (Key::ExpectError, &mut options.expect_error),
        (Key::Save, &mut options.save),
    ]
}

/// A field of a step, seen as the JSON value that a file has for it.
trait Slot {
    /// Takes the value out, if one was given.
    fn take(&mut self) -> Option<Value>;
    fn put(&mut self, value: Value);
}

impl Slot for Value {
    fn take(&mut self) -> Option<Value> {
        Some(std::mem::take(self))
    }

    fn put(&mut self, value: Value) {
        *self = value;
    }
}

impl Slot for Text {
    fn take(&mut self) -> Option<Value> {
        Some(std::mem::take(&mut self.0))
    }

    fn put(&mut self, value: Value) {
        self.0 = value;
    }
}

/// The name of a connection or a request.
impl Slot for String {
    fn take(&mut self) -> Option<Value> {
        Some(std::mem::take(self).into())
    }

    fn put(&mut self, value: Value) {
        *self = as_text(&value).into_owned();
    }
}

impl<T: Slot + Default> Slot for Option<T> {
    fn take(&mut self) -> Option<Value> {
        self.as_mut()?.take()
    }

    fn put(&mut self, value: Value) {
        self.get_or_insert_default().put(value);
    }
}

impl<T: Spelling> Slot for Field<T> {
    fn take(&mut self) -> Option<Value> {
        std::mem::take(self).spelling()
    }

    fn put(&mut self, value: Value) {
        *self = Self::read(value);
    }
}

impl Slot for Vec<Requirement> {
    fn take(&mut self) -> Option<Value> {
        match std::mem::take(self).as_slice() {
            [] => None,
            [only] => Some(only.to_string().into()),
            several => Some(several.iter().map(ToString::to_string).collect()),
        }
    }

    fn put(&mut self, value: Value) {
        let words = wire::messages(&value).iter();
        *self = words.filter_map(|word| word.as_str()?.parse().ok()).collect();
    }
}
