//! Builds steps in code, as the fuzzer and the reproducers do.

use super::{Field, Listing, Operation, Step, Text, Time};
use crate::{Input, Key};
use mcproof_model::LogLevel;
use serde_json::Value;
use std::time::Duration;

/// The common operations. Any other becomes a step with `into()`.
impl Step {
    pub fn connect(name: impl Into<String>) -> Self {
        Operation::Connect { name: name.into(), handshake: Field::Unset, capabilities: None, caller: Field::Unset }
            .into()
    }

    pub fn initialize() -> Self {
        Operation::Initialize { changes: Value::Null }.into()
    }

    pub fn ping() -> Self {
        Operation::Ping.into()
    }

    pub fn list(list: impl Into<Listing>) -> Self {
        Operation::List { list: Field::Known(list.into()), cursor: None, cached: Field::Unset }.into()
    }

    pub fn list_page(list: impl Into<Listing>, cursor: impl Into<Text>) -> Self {
        Operation::List { list: Field::Known(list.into()), cursor: Some(cursor.into()), cached: Field::Unset }.into()
    }

    pub fn call(tool: impl Into<Text>) -> Self {
        Operation::Call { tool: tool.into(), arguments: None, answering: Default::default() }.into()
    }

    pub fn read(uri: impl Into<Text>) -> Self {
        Operation::Read { uri: uri.into(), cached: Field::Unset, answering: Default::default() }.into()
    }

    pub fn prompt(prompt: impl Into<Text>) -> Self {
        Operation::Prompt { prompt: prompt.into(), arguments: None, answering: Default::default() }.into()
    }

    pub fn complete(params: Value) -> Self {
        Operation::Complete { params }.into()
    }

    pub fn set_level(level: impl Into<Text>) -> Self {
        Operation::SetLevel { level: level.into() }.into()
    }

    pub fn subscribe(filter: Value) -> Self {
        Operation::Subscribe { filter }.into()
    }

    pub fn request(method: impl Into<Text>, params: Option<Value>) -> Self {
        Operation::Request { method: method.into(), params }.into()
    }

    pub fn notify(method: impl Into<Text>, params: Option<Value>) -> Self {
        Operation::Notify { method: method.into(), params }.into()
    }

    pub fn send(message: Value) -> Self {
        Operation::Send { message }.into()
    }

    pub fn raw(text: impl Into<Text>) -> Self {
        Operation::Raw { text: text.into() }.into()
    }

    pub fn bytes(encoded: impl Into<Text>) -> Self {
        Operation::Bytes { encoded: encoded.into() }.into()
    }

    pub fn http(method: impl Into<Text>) -> Self {
        Operation::Http { method: method.into(), resume: Field::Unset }.into()
    }

    pub fn cancel(name: impl Into<String>) -> Self {
        Operation::Cancel { name: name.into() }.into()
    }

    pub fn unsubscribe(name: impl Into<String>) -> Self {
        Operation::Unsubscribe { name: name.into() }.into()
    }

    pub fn dropping(name: impl Into<String>) -> Self {
        Operation::Drop { name: name.into() }.into()
    }

    pub fn repeat(times: u64, steps: Vec<Self>) -> Self {
        Operation::Repeat { times: times.into(), steps }.into()
    }

    pub fn awaiting(name: impl Into<String>) -> Self {
        Operation::Await { name: name.into() }.into()
    }

    pub fn wait(time: Duration) -> Self {
        Operation::Wait { time: Time::from(time).into() }.into()
    }

    pub fn survey(limit: u64) -> Self {
        Operation::Survey { limit: limit.into(), reverse: Field::Unset }.into()
    }
}

/// Options, which are written in the order in which they are added. An option that the operation does not have is
/// left out.
impl Step {
    pub fn with_arguments(mut self, given: Value) -> Self {
        if let Operation::Call { arguments, .. } | Operation::Prompt { arguments, .. } = &mut self.operation {
            *arguments = Some(given);
        }
        self.given(Key::Arguments)
    }

    pub fn with_input(mut self, input: Input) -> Self {
        if let Some(answering) = self.operation.answering_mut() {
            answering.input = input.into();
        }
        self.given(Key::Input)
    }

    pub fn with_form(mut self, form: impl Into<Value>) -> Self {
        if let Some(answering) = self.operation.answering_mut() {
            answering.form = Some(form.into());
        }
        self.given(Key::Form)
    }

    pub fn with_capabilities(mut self, declared: Value) -> Self {
        if let Operation::Connect { capabilities, .. } = &mut self.operation {
            *capabilities = Some(declared);
        }
        self.given(Key::Capabilities)
    }

    pub fn without_handshake(mut self) -> Self {
        if let Operation::Connect { handshake, .. } = &mut self.operation {
            *handshake = false.into();
        }
        self.given(Key::Handshake)
    }

    pub fn on(mut self, connection: impl Into<String>) -> Self {
        self.options.on = Some(connection.into());
        self.given(Key::On)
    }

    /// `as` in a file.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.options.name = Some(name.into());
        self.given(Key::As)
    }

    pub fn with_id(mut self, id: impl Into<Value>) -> Self {
        self.options.id = Some(id.into());
        self.given(Key::Id)
    }

    pub fn with_meta(mut self, meta: Value) -> Self {
        self.options.meta = Some(meta);
        self.given(Key::Meta)
    }

    pub fn with_progress(mut self, token: impl Into<Value>) -> Self {
        self.options.progress = Some(token.into());
        self.given(Key::Progress)
    }

    pub fn with_log_level(mut self, level: LogLevel) -> Self {
        self.options.log_level = level.into();
        self.given(Key::LogLevel)
    }

    pub fn with_task(mut self, terms: impl Into<Value>) -> Self {
        self.options.task = Some(terms.into());
        self.given(Key::Task)
    }

    /// Makes the request about the task of the call with this name.
    pub fn of(mut self, call: impl Into<String>) -> Self {
        self.options.of = Some(call.into());
        self.given(Key::Of)
    }

    pub fn with_headers(mut self, headers: Value) -> Self {
        self.options.headers = Some(headers);
        self.given(Key::Headers)
    }

    pub fn expecting(mut self, result: Value) -> Self {
        self.options.expect = Some(result);
        self.given(Key::Expect)
    }

    pub fn expecting_error(mut self, error: impl Into<Value>) -> Self {
        self.options.expect_error = Some(error.into());
        self.given(Key::ExpectError)
    }

    /// Adds one variable to those that the step saves.
    pub fn saving(mut self, variable: &str, place: impl Into<Value>) -> Self {
        self.options.save.get_or_insert_default()[variable] = place.into();
        self.given(Key::Save)
    }

    fn given(mut self, key: Key) -> Self {
        self.note_given(key);
        self
    }
}
