//! How a new connection is opened.

use super::choice::Decide;
use crate::run::MAIN;
use arbitrary::Unstructured;
use mcproof_model::{Method, Revision};
use mcproof_scenarios::Step;
use serde_json::{Map, Value, json};

/// Now and then, a session sends a request before `initialize`.
pub fn steps(bytes: &mut Unstructured, revision: Revision) -> Vec<Step> {
    let connect = Step::connect(MAIN).with_capabilities(capabilities(bytes));
    if revision.is_modern() || !bytes.one_in(4) {
        return vec![connect];
    }

    let early = [Method::Ping, Method::ListTools, Method::ListResources];
    let early = early[bytes.below(early.len())];
    vec![connect.without_handshake(), Step::request(early.name(), None), Step::initialize()]
}

/// Some of the capabilities that a client can declare.
pub fn capabilities(bytes: &mut Unstructured) -> Value {
    let all = [
        ("roots", json!({"listChanged": bytes.one_in(2)})),
        ("sampling", about_half_of([("tools", json!({})), ("context", json!({}))], bytes)),
        ("elicitation", about_half_of([("form", json!({})), ("url", json!({}))], bytes)),
        ("experimental", json!({"com.example/x": {}})),
    ];
    about_half_of(all, bytes)
}

fn about_half_of<const N: usize>(members: [(&str, Value); N], bytes: &mut Unstructured) -> Value {
    let mut kept = Map::new();
    for (key, value) in members {
        if bytes.one_in(2) {
            kept.insert(key.into(), value);
        }
    }
    kept.into()
}
