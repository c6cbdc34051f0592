//! What the client says when a server asks for sampling, elicitation or roots, in either era.

use super::Client;
use crate::values::{Arguments, Pool};
use mcproof_model::{ABSENT, ConnectionId, Method, wire};
use mcproof_scenarios::{Input, variables};
use serde_json::{Value, json};

/// The code with which a client says that its user refused.
const REJECTED: i64 = -1;

/// How a request's questions are answered.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    pub manner: Input,
    /// Whether a form may be accepted. One that is not may be all that stands before a deletion.
    pub may_accept: bool,
    /// What to fill a form in with, instead of ordinary values.
    pub form: Option<Value>,
}

impl Client {
    /// The response to a request of the server's own.
    pub(super) fn respond(&self, connection: ConnectionId, id: Value, request: &Value) -> Value {
        let method = Method::of(wire::text(&request["method"]));
        let is_declared = |peer: &super::OpenConnection| {
            method.capability().is_some_and(|capability| peer.capabilities.get(capability.path()).is_some())
        };
        if method == Method::Ping {
            return wire::result(id, json!({}));
        } else if !method.is_question() || !self.connection(connection).is_some_and(is_declared) {
            return wire::error(id, wire::METHOD_NOT_FOUND, "Method not found");
        }
        let call = self.state_of(connection).and_then(|view| view.sole_call());
        let flight = call.and_then(|call| self.flights.get(&(connection, call.clone())));
        match self.answer(connection, request, flight.map_or(&Answers::default(), |flight| &flight.sequel.answers)) {
            Some(result) => wire::result(id, result),
            None if method == Method::CreateMessage => wire::error(id, REJECTED, "The user rejected the request."),
            None => wire::error(id, wire::INTERNAL_ERROR, "The client could not serve the request."),
        }
    }

    /// The params of the retry that follows `input_required`. `None` where the client does not come back.
    pub(super) fn retry(
        &mut self,
        connection: ConnectionId,
        mut params: Value,
        result: &Value,
        answers: &Answers,
    ) -> Option<Value> {
        let answer = |(key, request): (&String, &Value)| match answers.manner {
            Input::Garbled => Some((key.clone(), json!(7))),
            _ => Some((key.clone(), self.answer(connection, request, answers)?)),
        };
        let asked = wire::members(&result["inputRequests"]).filter(|_| answers.manner != Input::Omit);
        let responses: Option<serde_json::Map<_, _>> = asked.map(answer).collect();
        let mut state = result.get("requestState").cloned();
        let Some(mut responses) = responses else {
            self.abandoned_state = state.or(self.abandoned_state.take());
            return None;
        };
        match (answers.manner, state.as_mut()) {
            (Input::Extra, _) => _ = responses.insert(ABSENT.into(), json!({"action": "decline"})),
            // In the middle, since a lenient decoder stops at the padding.
            (Input::AlterState, Some(Value::String(state))) => {
                state.insert_str(state.floor_char_boundary(state.len() / 2), ABSENT);
            }
            (Input::BorrowState, Some(state)) => self.abandoned_state.iter().for_each(|other| state.clone_from(other)),
            _ => {}
        }
        let members = params.as_object_mut()?;
        members.remove("requestState");
        members.extend(state.map(|state| ("requestState".into(), state)));
        members.insert("inputResponses".into(), responses.into());
        Some(params)
    }

    /// The usual answer to one of a task's `inputRequests`.
    pub(super) fn answer_input(&self, connection: ConnectionId, request: &Value) -> Option<Value> {
        self.answer(connection, request, &Answers::default())
    }

    /// The result for one question. `None` where the client fails. The only root is the scratch folder.
    fn answer(&self, connection: ConnectionId, request: &Value, answers: &Answers) -> Option<Value> {
        let (scratch, params) = (&self.connection(connection)?.scratch.path, &request["params"]);
        let sampled = |text: Value| json!({"role": "assistant", "content": {"type": "text", "text": text}, "model": "mcproof", "stopReason": "endTurn"});
        Some(match (Method::of(wire::text(&request["method"])), answers.manner) {
            (_, Input::Fail) | (Method::CreateMessage, Input::Cancel) => return None,
            (Method::ListRoots, Input::Cancel) => json!({"roots": []}),
            (Method::ListRoots, _) => {
                json!({"roots": [{"uri": url::Url::from_file_path(scratch).ok()?.as_str(), "name": "scratch"}]})
            }
            // To use a tool would be to have the server run one that the user has not allowed.
            (Method::CreateMessage, _) if params["toolChoice"]["mode"] == "required" => return None,
            (Method::CreateMessage, Input::Invalid) if answers.may_accept => sampled(json!([ABSENT])),
            (Method::CreateMessage, _) => sampled("hello".into()),
            (Method::Elicit, Input::Cancel) => json!({"action": "cancel"}),
            (Method::Elicit, manner) if manner == Input::Decline || !answers.may_accept => json!({"action": "decline"}),
            // That is only consent to open the URL, which mcproof never does.
            (Method::Elicit, _) if params["mode"] == "url" => json!({"action": "accept"}),
            (Method::Elicit, manner) => {
                let schema = &params["requestedSchema"];
                let content = answers.form.clone().or_else(|| self.fill_in(schema, scratch, manner));
                content.map_or(json!({"action": "decline"}), |content| json!({"action": "accept", "content": content}))
            }
            _ => return None,
        })
    }

    /// Values that pass the same filter as a tool's arguments.
    fn fill_in(&self, schema: &Value, scratch: &str, manner: Input) -> Option<Value> {
        let drawn = Arguments::new(schema, self.revision).ordinary(&Pool::default())?;
        let mut content = variables::resolve(&drawn, &|name| (name == "tmp").then(|| scratch.into()));
        for (name, field) in wire::members(&schema["properties"]) {
            match (wire::text(&field["type"]), manner) {
                ("string", Input::Invalid) => content[name] = json!([ABSENT]),
                (_, Input::Invalid) => content[name] = ABSENT.into(),
                ("boolean", _) if content.get(name).is_some() => content[name] = true.into(),
                _ => {}
            }
        }
        Some(content)
    }
}
