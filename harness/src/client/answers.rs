//! What the client says when a server asks for sampling, elicitation or roots.
//!
//! A legacy server asks with a request of its own, which gets a [response](respond). A stateless server asks with an
//! `input_required` result, and gets its answers in a [retry](retry_params) of the client's request.

use super::{Client, Outgoing, hosted_tasks};
use crate::values::{Arguments, Pool};
use mcproof_model::{
    ABSENT, ConnectionId, Method, Revision, task,
    wire::{self, RequestId},
};
use mcproof_scenarios::{Input, variables};
use serde_json::{Map, Value, json};

/// The error code with which a client says that its user refused.
const USER_REJECTED: i64 = -1;

/// How the questions that a server asks during one request are answered.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    pub manner: Input,
    /// Whether a form may be accepted. The form may be all that stands between the call and a deletion.
    pub may_accept: bool,
    /// What to fill a form in with, instead of ordinary values.
    pub form: Option<Value>,
}

/// What the client remembers from one of the server's questions to the next.
#[derive(Default)]
pub struct Responder {
    was_asked_for_roots: bool,
    /// The latest `requestState` that the client did not come back with.
    abandoned_state: Option<Value>,
    /// Whether responses to the questions of a task are held back.
    is_holding: bool,
    held: Vec<(ConnectionId, Value)>,
}

impl Responder {
    pub fn was_asked_for_roots(&self) -> bool {
        self.was_asked_for_roots
    }

    /// Sets whether responses to the questions of a task are held back until they are [taken](Self::take_held).
    pub fn set_holding(&mut self, is_holding: bool) {
        self.is_holding = is_holding;
    }

    pub fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// The responses that have been held back, each with its connection.
    pub fn take_held(&mut self) -> Vec<(ConnectionId, Value)> {
        std::mem::take(&mut self.held)
    }
}

/// Responds to a message from the server if it is a request, and says whether it was.
pub fn respond(client: &mut Client, connection: ConnectionId, method: Method, message: &Value) -> bool {
    client.responder.was_asked_for_roots |= method == Method::ListRoots;
    let Some(id) = RequestId::of(&message["id"]).map(|id| id.to_value()) else { return false };
    let Some(response) = response_to(client, connection, id, method, message) else { return false };

    if client.responder.is_holding && task::related(&message["params"]).is_some() {
        client.responder.held.push((connection, response));
    } else {
        client.send(connection, Outgoing::automatic(response));
    }
    true
}

fn response_to(
    client: &mut Client,
    connection: ConnectionId,
    id: Value,
    method: Method,
    request: &Value,
) -> Option<Value> {
    let params = &request["params"];
    if client.connection(connection).is_some_and(|open| hosted_tasks::serves(open.capabilities(), method, params)) {
        if !method.is_question() {
            return Some(client.connections.get_mut(connection)?.hosted_tasks.serve(id, method, params));
        }
        let outcome = direct_response(client, connection, id.clone(), method, request);
        return Some(client.connections.get_mut(connection)?.hosted_tasks.create(id, outcome));
    }

    // A method that only servers serve comes from a program that echoes its input, and not from a server that asks.
    let is_echo = method.is_for_server() && method != Method::Ping;
    if method.is_notification() || is_echo {
        return None;
    }
    Some(direct_response(client, connection, id, method, request))
}

/// The response to a request that is not run as a task.
fn direct_response(client: &Client, connection: ConnectionId, id: Value, method: Method, request: &Value) -> Value {
    if method == Method::Ping {
        return wire::result(id, json!({}));
    }

    let is_declared = match (method.capability(), client.connection(connection)) {
        (Some(capability), Some(open)) => open.capabilities().get(capability.path()).is_some(),
        _ => false,
    };
    if !method.is_question() || !is_declared {
        return wire::error(id, wire::METHOD_NOT_FOUND, "Method not found");
    }

    // A question does not say which call it belongs to, so a step's answers apply only if there is just one call.
    let sole_call = client.state_of(connection).and_then(|state| state.sole_call());
    let sole_call = sole_call.and_then(|call| client.session.request(connection, call));
    let usual = Answers::default();
    let answers = sole_call.map_or(&usual, |call| &call.follow_up.answers);

    match answer(client, connection, request, answers) {
        Some(result) => wire::result(id, result),
        None if method == Method::CreateMessage => wire::error(id, USER_REJECTED, "The user rejected the request."),
        None => wire::error(id, wire::INTERNAL_ERROR, "The client could not serve the request."),
    }
}

/// The params of the retry that follows an `input_required` result. `None` where the client does not come back.
pub fn retry_params(
    client: &mut Client,
    connection: ConnectionId,
    mut params: Value,
    result: &Value,
    answers: &Answers,
) -> Option<Value> {
    let mut state = result.get("requestState").cloned();
    let Some(responses) = input_responses(client, connection, &result["inputRequests"], answers) else {
        if state.is_some() {
            client.responder.abandoned_state = state;
        }
        return None;
    };

    match (answers.manner, &mut state, &client.responder.abandoned_state) {
        // The change is in the middle, since a lenient decoder stops at the padding.
        (Input::AlterState, Some(Value::String(text)), _) => {
            text.insert_str(text.floor_char_boundary(text.len() / 2), ABSENT);
        }
        (Input::BorrowState, Some(state), Some(abandoned)) => state.clone_from(abandoned),
        _ => {}
    }

    let members = params.as_object_mut()?;
    members.remove("requestState");
    if let Some(state) = state {
        members.insert("requestState".into(), state);
    }
    members.insert("inputResponses".into(), responses.into());
    Some(params)
}

/// The `inputResponses` for some `inputRequests`. `None` if the client fails at any of them.
fn input_responses(
    client: &Client,
    connection: ConnectionId,
    requests: &Value,
    answers: &Answers,
) -> Option<Map<String, Value>> {
    let mut responses = Map::new();
    for (key, request) in wire::members(requests) {
        let response = match answers.manner {
            Input::Omit => continue,
            Input::Garbled => json!(7),
            _ => answer(client, connection, request, answers)?,
        };
        responses.insert(key.clone(), response);
    }

    if answers.manner == Input::Extra {
        responses.insert(ABSENT.into(), json!({"action": "decline"}));
    }
    Some(responses)
}

/// The result for one question. `None` where the client fails or refuses.
pub fn answer(client: &Client, connection: ConnectionId, request: &Value, answers: &Answers) -> Option<Value> {
    if answers.manner == Input::Fail {
        return None;
    }

    let scratch = &client.connection(connection)?.scratch().path;
    let params = &request["params"];
    match Method::of(wire::text(&request["method"])) {
        Method::ListRoots => list_roots(scratch, answers),
        Method::CreateMessage => sample(params, answers),
        Method::Elicit => Some(elicit(params, answers, client.revision, scratch)),
        _ => None,
    }
}

/// The only root is the scratch folder.
fn list_roots(scratch: &str, answers: &Answers) -> Option<Value> {
    if answers.manner == Input::Cancel {
        return Some(json!({"roots": []}));
    }

    let uri = url::Url::from_file_path(scratch).ok()?;
    Some(json!({"roots": [{"uri": uri.as_str(), "name": "scratch"}]}))
}

fn sample(params: &Value, answers: &Answers) -> Option<Value> {
    // To use a tool would be to have the server run one that the user has not allowed.
    if answers.manner == Input::Cancel || params["toolChoice"]["mode"] == "required" {
        return None;
    }

    let text = if answers.manner == Input::Invalid && answers.may_accept { json!([ABSENT]) } else { json!("hello") };
    Some(json!({
        "role": "assistant",
        "content": {"type": "text", "text": text},
        "model": "mcproof",
        "stopReason": "endTurn",
    }))
}

fn elicit(params: &Value, answers: &Answers, revision: Revision, scratch: &str) -> Value {
    if answers.manner == Input::Cancel {
        return json!({"action": "cancel"});
    }
    if answers.manner == Input::Decline || !answers.may_accept {
        return json!({"action": "decline"});
    }
    // This is only consent to open the URL, which mcproof never does.
    if params["mode"] == "url" {
        return json!({"action": "accept"});
    }

    let schema = &params["requestedSchema"];
    match answers.form.clone().or_else(|| fill_in(schema, answers.manner, revision, scratch)) {
        Some(content) => json!({"action": "accept", "content": content}),
        None => json!({"action": "decline"}),
    }
}

/// Fills in a form with values that pass the same safety filter as a tool's arguments.
fn fill_in(schema: &Value, manner: Input, revision: Revision, scratch: &str) -> Option<Value> {
    let drawn = Arguments::new(schema, revision).ordinary(&Pool::default())?;
    let mut content = variables::resolve(&drawn, &|name| if name == "tmp" { Some(scratch.into()) } else { None });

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
