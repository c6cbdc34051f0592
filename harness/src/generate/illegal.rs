//! Steps that a client should not take: out of order, or with a broken envelope, bytes or headers.
//! None names anything that exists, so a server that accepts one by mistake runs nothing.

use super::{Mix, pick, rarely};
use crate::run::Runner;
use arbitrary::Unstructured;
use mcproof_model::{Capability, Method, Transport, wire};
use mcproof_scenarios::{Key, Step, Verb};
use serde_json::{Value, json};

const ABSENT: &str = "${absent}";

pub fn capabilities(bytes: &mut Unstructured) -> Value {
    let some = |bytes: &mut Unstructured, keys: [&str; 2]| -> Value {
        keys.into_iter().filter(|_| rarely(bytes, 2)).map(|key| (key, json!({}))).collect()
    };
    let all = [
        ("roots", json!({"listChanged": rarely(bytes, 2)})),
        ("sampling", some(bytes, ["tools", "context"])),
        ("elicitation", some(bytes, ["form", "url"])),
        ("experimental", json!({"com.example/x": {}})),
    ];
    all.into_iter().filter(|_| rarely(bytes, 2)).collect()
}

pub fn opening(name: &str, bytes: &mut Unstructured, runner: &Runner) -> Vec<Step> {
    let connect = Step::new(Verb::Connect, name).with(Key::Capabilities, capabilities(bytes));
    if runner.client.revision().is_modern() || !rarely(bytes, 4) {
        return vec![connect];
    }
    let early = pick(bytes, &["ping", "tools/list", "resources/list"]).map(|method| Step::new(Verb::Request, *method));
    [Some(connect.with(Key::Handshake, false)), early, Some(Step::bare(Verb::Initialize))]
        .into_iter()
        .flatten()
        .collect()
}

/// A well-formed request for something that does not exist.
pub fn absent(bytes: &mut Unstructured, runner: &Runner, mix: &Mix) -> Option<Step> {
    let name = format!("{ABSENT}{}", pick(bytes, &["", "-世界", " x", "/a/b", ".v2"])?);
    let steps = [
        (Some(Capability::Tools), Step::new(Verb::Call, &*name)),
        (Some(Capability::Prompts), Step::new(Verb::Prompt, &*name)),
        (Some(Capability::Resources), Step::new(Verb::Read, format!("{ABSENT}://nothing"))),
        (Some(Capability::Tools), Step::new(Verb::List, "tools").with(Key::Cursor, &*name)),
        (None, Step::new(Verb::Request, ABSENT)),
    ];
    let (capability, step) = pick(bytes, &steps)?;
    // Servers do die of an unknown method, and among many requests in flight nobody could say which it was.
    capability
        .map_or(!mix.is_concurrent, |capability| runner.offers.is_some_and(|offers| offers.has(capability)))
        .then(|| step.clone())
}

fn junk(bytes: &mut Unstructured) -> Option<Value> {
    pick(
        bytes,
        &[Value::Null, json!(7), json!(-1.5), json!(true), json!([]), json!([[]]), json!({}), json!({"a": null})],
    )
    .cloned()
}

pub fn step(bytes: &mut Unstructured, runner: &Runner, id: String) -> Option<Step> {
    let ping = wire::request(id.into(), runner.client.liveness_method().name(), Value::Null);
    let kinds = if runner.client.transport() == Transport::Http { 10 } else { 8 };
    Some(match bytes.choose_index(kinds).ok()? {
        0 => {
            let text = ping.to_string();
            Step::new(Verb::Raw, &text[..1 + bytes.choose_index(text.len() - 1).ok()?])
        }
        1 => Step::new(
            Verb::Raw,
            *pick(bytes, &["}{", "NaN", "\u{feff}{}", "{'a': 1}", "{\"a\": 1,}", "\u{0}", "Content-Length: 2"])?,
        ),
        2 => Step::new(Verb::Bytes, *pick(bytes, &["%FF", "%C3", "{\"a\": \"%ED%A0%80\"}", "%FE%FF%00{%00}"])?),
        3 => {
            let mut message = ping;
            message[*pick(bytes, &["jsonrpc", "method", "id"])?] = junk(bytes).filter(|junk| !junk.is_i64())?;
            Step::new(Verb::Send, message)
        }
        4 => Step::new(Verb::Send, junk(bytes)?),
        5 => {
            let offered = |method: &&Method| {
                method.is_for_server()
                    && method.span().has(runner.client.revision())
                    && method
                        .capability()
                        .is_some_and(|capability| runner.offers.is_some_and(|offers| offers.has(capability)))
            };
            let method = **pick(bytes, &Method::ALL.iter().filter(offered).collect::<Vec<_>>())?;
            let key = method.name_key().or(method.list().map(|_| "cursor")).unwrap_or("level");
            Step::new(Verb::Request, method.name()).with(Key::Params, json!({key: junk(bytes)?}))
        }
        6 => {
            let method = pick(bytes, &["notifications/cancelled", "notifications/${absent}"])?;
            Step::new(Verb::Notify, *method)
                .with(Key::Params, json!({"requestId": junk(bytes).filter(|junk| !junk.is_i64())?}))
        }
        7 if runner.client.revision().is_modern() => {
            let changes = [
                json!({wire::PROTOCOL_VERSION: "1999-01-01"}),
                json!({wire::CLIENT_CAPABILITIES: null}),
                json!({wire::CLIENT_INFO: 7}),
            ];
            Step::bare(Verb::Ping).with(Key::Meta, pick(bytes, &changes)?.clone())
        }
        7 => Step::bare(Verb::Batch).around(vec![Step::bare(Verb::Ping); 1 + bytes.choose_index(3).ok()?]),
        8 => Step::new(Verb::Http, *pick(bytes, &["PUT", "PATCH", "OPTIONS", "HEAD"])?),
        _ => {
            let own: &[&str] = if runner.client.revision().is_modern() { &["Mcp-Method"] } else { &["Mcp-Session-Id"] };
            let name = *pick(bytes, &[own, &["Accept", "Content-Type", "MCP-Protocol-Version"]].concat())?;
            Step::bare(Verb::Ping)
                .with(Key::Headers, json!({name: pick(bytes, &[Value::Null, json!(ABSENT), json!("é")])?}))
        }
    })
}
