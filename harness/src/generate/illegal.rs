//! Steps that a client should not take: out of order, or with a broken envelope, bytes or headers.
//! None names anything that exists, so a server that accepts one by mistake runs nothing.

use super::{Mix, pick, rarely};
use crate::run::Runner;
use arbitrary::Unstructured;
use mcproof_model::{Capability, ListKind, Method, Transport, wire};
use mcproof_scenarios::{Operation, Step};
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
    let connect = Step::connect(name).with_capabilities(capabilities(bytes));
    if runner.client.revision().is_modern() || !rarely(bytes, 4) {
        return vec![connect];
    }
    let early = pick(bytes, &["ping", "tools/list", "resources/list"]).map(|method| Step::request(*method, None));
    [Some(connect.without_handshake()), early, Some(Step::initialize())].into_iter().flatten().collect()
}

/// A well-formed request for something that does not exist.
pub fn absent(bytes: &mut Unstructured, runner: &Runner, mix: &Mix) -> Option<Step> {
    let name = format!("{ABSENT}{}", pick(bytes, &["", "-世界", " x", "/a/b", ".v2"])?);
    let steps = [
        (Some(Capability::Tools), Step::call(&*name)),
        (Some(Capability::Prompts), Step::prompt(&*name)),
        (Some(Capability::Resources), Step::read(format!("{ABSENT}://nothing"))),
        (Some(Capability::Tools), Step::list_page(ListKind::Tools, &*name)),
        (None, Step::request(ABSENT, None)),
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
            Step::raw(&text[..1 + bytes.choose_index(text.len() - 1).ok()?])
        }
        1 => Step::raw(*pick(
            bytes,
            &["}{", "NaN", "\u{feff}{}", "{'a': 1}", "{\"a\": 1,}", "\u{0}", "Content-Length: 2"],
        )?),
        2 => Step::bytes(*pick(bytes, &["%FF", "%C3", "{\"a\": \"%ED%A0%80\"}", "%FE%FF%00{%00}"])?),
        3 => {
            let mut message = ping;
            message[*pick(bytes, &["jsonrpc", "method", "id"])?] = junk(bytes).filter(|junk| !junk.is_i64())?;
            Step::send(message)
        }
        4 => Step::send(junk(bytes)?),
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
            Step::request(method.name(), Some(json!({key: junk(bytes)?})))
        }
        6 => {
            let method = pick(bytes, &["notifications/cancelled", "notifications/${absent}"])?;
            Step::notify(*method, Some(json!({"requestId": junk(bytes).filter(|junk| !junk.is_i64())?})))
        }
        7 if runner.client.revision().is_modern() => {
            let changes = [
                json!({wire::PROTOCOL_VERSION: "1999-01-01"}),
                json!({wire::CLIENT_CAPABILITIES: null}),
                json!({wire::CLIENT_INFO: 7}),
            ];
            Step::ping().with_meta(pick(bytes, &changes)?.clone())
        }
        7 => Operation::Batch { steps: vec![Step::ping(); 1 + bytes.choose_index(3).ok()?] }.into(),
        8 => Step::http(*pick(bytes, &["PUT", "PATCH", "OPTIONS", "HEAD"])?),
        _ => {
            let own: &[&str] = if runner.client.revision().is_modern() { &["Mcp-Method"] } else { &["Mcp-Session-Id"] };
            let name = *pick(bytes, &[own, &["Accept", "Content-Type", "MCP-Protocol-Version"]].concat())?;
            Step::ping().with_headers(json!({name: pick(bytes, &[Value::Null, json!(ABSENT), json!("é")])?}))
        }
    })
}
