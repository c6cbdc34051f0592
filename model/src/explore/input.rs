//! The actions among which faults in round trips, sampling, elicitation and roots are sought.

use super::{client::initialize_params, step::*};
use crate::{
    ABSENT, Caller, ConnectionId, Method, Revision,
    reference::{Options, Server},
    wire,
};
use serde_json::{Value, json};

pub(super) const NAMES: &[&str] = &["mrtr/", "capability/", "sampling/", "elicitation/", "roots/"];

/// Each is a whole conversation, from its opening on.
pub(super) fn actions(revision: Revision) -> Vec<Vec<Step>> {
    let everything =
        json!({"roots": {"listChanged": true}, "sampling": {"tools": {}}, "elicitation": {"form": {}, "url": {}}});
    if revision.is_modern() {
        return round_trips(&everything);
    }
    let send = |message| Step::from(Act::Send(message));
    let ask = |id: &str, method: Method, params| send(wire::request(id.into(), method.name(), params));
    let notify = |method: Method| send(wire::notification(method.name(), Value::Null));
    let opening = |capabilities| {
        let params = initialize_params(revision.date(), capabilities);
        vec![ask("i", Method::Initialize, params), notify(Method::Initialized), ask("l", Method::ListTools, json!({}))]
    };
    let call = |id, name: &str| ask(id, Method::CallTool, json!({"name": name}));
    let answer = |id: i64, result| send(wire::result(id.into(), result));
    let pages =
        (1..5).map(|page| ask(&format!("p{page}"), Method::ListTools, json!({"cursor": format!("page-{page}")})));
    let decline = || json!({"action": "decline"});
    let plays = [
        vec![call("a", "summarize")],
        vec![call("a", "ask_name")],
        vec![call("a", "fail"), notify(Method::RootsChanged)],
        vec![call("a", "list_roots"), answer(1, json!({"roots": []}))],
        vec![call("a", "sign_in"), answer(1, json!({"action": "accept"}))],
        vec![call("a", "sign_in"), answer(1, decline()), call("b", "sign_in"), answer(2, decline())],
        vec![
            answer(1, json!({"roots": []})),
            notify(Method::RootsChanged),
            wait(2000),
            ask("a", Method::Ping, json!({})),
        ],
    ];
    let openings = [everything, json!({"sampling": {}, "elicitation": {}})].map(opening);
    let whole =
        |opening: &Vec<Step>, play: &Vec<Step>| [opening.clone(), pages.clone().collect(), play.clone()].concat();
    openings.iter().flat_map(|opening| plays.iter().map(|play| whole(opening, play))).collect()
}

fn round_trips(capabilities: &Value) -> Vec<Vec<Step>> {
    let params = |name: &str, mut retry: Value| {
        retry["name"] = name.into();
        retry["_meta"] = wire::request_meta(Revision::V2026_07_28, capabilities.clone());
        retry
    };
    let ask = |name, retry| request(Method::CallTool, params(name, retry));
    // The server is deterministic, so the state that it will give can be had from another like it.
    let state = |name| {
        let mut server = Server::new(&Options::default());
        server.open(ConnectionId(0), Caller::First);
        let call = wire::request(1.into(), Method::CallTool.name(), params(name, json!({})));
        server.receive_message(ConnectionId(0), &call, Default::default()).remove(0).message["result"]["requestState"]
            .take()
    };
    let retry =
        |responses: Value, state: Value| ask("ask_name", json!({"inputResponses": responses, "requestState": state}));
    let named = |name: Value| json!({"name": {"action": "accept", "content": {"name": name}}});
    let (fresh, own) = (ask("ask_name", json!({})), state("ask_name"));
    let sampled =
        json!({"summary": {"role": "assistant", "model": "m", "content": {"type": "text", "text": [ABSENT]}}});
    let mut extra = named("a".into());
    extra[ABSENT] = json!({});
    let only_urls = wire::request_meta(Revision::V2026_07_28, json!({"elicitation": {"url": {}}}));
    let plays = [
        vec![fresh.clone()],
        vec![retry(json!({}), own.clone())],
        vec![retry(json!({"name": 7}), own.clone())],
        vec![retry(extra, own.clone())],
        vec![retry(named(json!([ABSENT])), own.clone())],
        vec![retry(json!({"name": {"action": "decline"}}), own.clone())],
        vec![
            retry(named("a".into()), ABSENT.into()),
            ask("summarize", json!({})),
            retry(named("a".into()), state("summarize")),
        ],
        vec![
            ask("summarize", json!({})),
            ask("summarize", json!({"inputResponses": sampled, "requestState": state("summarize")})),
        ],
        vec![ask("list_roots", json!({})), call("list_roots")],
        vec![request(Method::CallTool, json!({"name": "ask_name", "_meta": only_urls}))],
    ];
    let control =
        [Act::Greet.into(), list(crate::ListKind::Tools), fresh.clone(), retry(named("a".into()), own), fresh];
    plays.into_iter().map(|play| [control.to_vec(), play].concat()).collect()
}
