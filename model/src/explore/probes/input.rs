//! The probe for faults in round trips, sampling, elicitation and roots. Each of its moves is a whole conversation.

use super::{PAST_ANY_GRACE, Probe, answer, request_with_id};
use crate::{
    ABSENT, Caller, ConnectionId, ListKind, Method, Revision,
    explore::step::*,
    reference::{Options, Server},
    wire,
};
use serde_json::{Value, json};
use std::time::Duration;

/// The pages in the full server's list of tools.
const TOOL_PAGES: usize = 5;

pub fn probes(revision: Revision) -> Vec<Probe> {
    let conversations = if revision.is_modern() { round_trips(revision) } else { sessions(revision) };
    let faults = &["mrtr/", "capability/", "sampling/", "elicitation/", "roots/"];
    vec![Probe::new(revision, faults, 1, conversations).unopened()]
}

fn every_capability() -> Value {
    json!({"roots": {"listChanged": true}, "sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}})
}

/// In a session, the server sends its questions as requests, with ids from 1.
fn sessions(revision: Revision) -> Vec<Vec<Step>> {
    let request = |id: &str, method, params| send(request_with_id(revision, id, method, params));
    let notify = |method: Method| send(wire::notification(method.name(), Value::Null));
    let call = |id, name: &str| request(id, Method::CallTool, json!({"name": name}));
    let no_roots = || json!({"roots": []});
    let decline = || json!({"action": "decline"});

    let exchanges = [
        vec![call("a", "summarize")],
        vec![call("a", "ask_name")],
        vec![call("a", "fail"), notify(Method::RootsChanged)],
        vec![call("a", "list_roots"), answer(1, no_roots())],
        vec![call("a", "sign_in"), answer(1, json!({"action": "accept"}))],
        vec![call("a", "sign_in"), answer(1, decline()), call("b", "sign_in"), answer(2, decline())],
        vec![
            answer(1, no_roots()),
            notify(Method::RootsChanged),
            wait(PAST_ANY_GRACE),
            request("a", Method::Ping, json!({})),
        ],
    ];

    let mut conversations = Vec::new();
    for capabilities in [every_capability(), json!({"sampling": {}, "elicitation": {}})] {
        let mut opening = vec![
            request("i", Method::Initialize, initialize_params(revision.date(), capabilities)),
            notify(Method::Initialized),
            request("l", Method::ListTools, json!({})),
        ];
        for page in 1..TOOL_PAGES {
            opening.push(request(&format!("p{page}"), Method::ListTools, json!({"cursor": format!("page-{page}")})));
        }

        conversations.extend(exchanges.iter().map(|exchange| [&opening[..], exchange].concat()));
    }
    conversations
}

/// A stateless server answers `input_required`, and the client retries with its answers.
fn round_trips(revision: Revision) -> Vec<Vec<Step>> {
    let first_try = |tool| request(Method::CallTool, call_params(revision, tool));
    let retry = |tool, responses: Value, state: Value| {
        let mut params = call_params(revision, tool);
        params["inputResponses"] = responses;
        params["requestState"] = state;
        request(Method::CallTool, params)
    };
    let name_state = request_state(revision, "ask_name");
    let summary_state = request_state(revision, "summarize");
    let retry_name = |responses| retry("ask_name", responses, name_state.clone());

    let named = |name: Value| json!({"name": {"action": "accept", "content": {"name": name}}});
    let mut with_extra_key = named("a".into());
    with_extra_key[ABSENT] = json!({});
    let wrong_summary =
        json!({"summary": {"role": "assistant", "model": "m", "content": {"type": "text", "text": [ABSENT]}}});
    let only_urls = wire::request_meta(revision, json!({"elicitation": {"url": {}}}));

    let exchanges = [
        vec![first_try("ask_name")],
        vec![retry_name(json!({}))],
        vec![retry_name(json!({"name": 7}))],
        vec![retry_name(with_extra_key)],
        vec![retry_name(named(json!([ABSENT])))],
        vec![retry_name(json!({"name": {"action": "decline"}}))],
        vec![
            retry("ask_name", named("a".into()), ABSENT.into()),
            first_try("summarize"),
            retry("ask_name", named("a".into()), summary_state.clone()),
        ],
        vec![first_try("summarize"), retry("summarize", wrong_summary, summary_state)],
        vec![first_try("list_roots"), call("list_roots")],
        vec![request(Method::CallTool, json!({"name": "ask_name", "_meta": only_urls}))],
    ];

    // An ordinary round trip comes first, so that the model has something to compare with.
    let opening = [
        open(revision),
        list(ListKind::Tools),
        first_try("ask_name"),
        retry_name(named("a".into())),
        first_try("ask_name"),
    ];
    exchanges.iter().map(|exchange| [&opening[..], exchange].concat()).collect()
}

fn call_params(revision: Revision, tool: &str) -> Value {
    json!({"name": tool, "_meta": wire::request_meta(revision, every_capability())})
}

/// The `requestState` that a call of the tool will be given. The server is deterministic, so another like it can say.
fn request_state(revision: Revision, tool: &str) -> Value {
    let mut server = Server::new(&Options::default());
    server.open(ConnectionId(0), Caller::First);

    let call = wire::request(1.into(), Method::CallTool.name(), call_params(revision, tool));
    let mut response = server.receive_message(ConnectionId(0), &call, Duration::ZERO).remove(0);
    response.message["result"]["requestState"].take()
}
