//! The recipes for requests about nothing, and for messages with a broken envelope, bytes, params or headers.
//!
//! None of them names anything that exists, so a server that accepts one by mistake runs nothing.

use super::{choice::Decide, recipes::Context, requests::vary};
use arbitrary::Unstructured;
use mcproof_model::{Capability, ListKind, Method, Transport, wire};
use mcproof_scenarios::{Operation, Step};
use serde_json::{Value, json};

/// The variable that holds this run's made-up name.
const ABSENT_VARIABLE: &str = "${absent}";
const MAX_PINGS_IN_BATCH: usize = 3;

/// A well-formed request for something that does not exist.
pub fn request_absent(context: &mut Context) -> Option<Vec<Step>> {
    let name = format!("{ABSENT_VARIABLE}{}", context.bytes.pick(&["", "-世界", " x", "/a/b", ".v2"])?);
    let advertises = |capability| context.view.server_advertises(capability);

    let step = match context.bytes.below(5) {
        0 if advertises(Capability::Tools) => Step::call(name),
        1 if advertises(Capability::Prompts) => Step::prompt(name),
        2 if advertises(Capability::Resources) => Step::read(format!("{ABSENT_VARIABLE}://nothing")),
        3 if advertises(Capability::Tools) => Step::list_page(ListKind::Tools, name),
        // Servers do die of an unknown method, and among many requests in flight nobody could say which it was.
        4 if !context.mix.is_concurrent => Step::request(ABSENT_VARIABLE, None),
        _ => return None,
    };
    Some(vec![vary(step, context)])
}

type Malformation = fn(&mut Context) -> Option<Step>;

const ON_ANY_TRANSPORT: &[Malformation] = &[
    cut_short,
    not_json,
    not_utf8,
    wrong_envelope,
    not_a_message,
    wrong_params,
    wrong_notification,
    wrong_meta_or_batch,
];
const ON_HTTP: &[Malformation] = &[unused_http_method, wrong_header];

pub fn send_malformed(context: &mut Context) -> Option<Vec<Step>> {
    let on_this_transport = if context.view.transport == Transport::Http { ON_HTTP } else { &[] };
    let index = context.bytes.below(ON_ANY_TRANSPORT.len() + on_this_transport.len());

    let malformation = ON_ANY_TRANSPORT.iter().chain(on_this_transport).nth(index)?;
    Some(vec![malformation(context)?])
}

/// A value of a type that its place is unlikely to take.
fn junk(bytes: &mut Unstructured) -> Option<Value> {
    let values =
        [Value::Null, json!(7), json!(-1.5), json!(true), json!([]), json!([[]]), json!({}), json!({"a": null})];
    bytes.pick(&values).cloned()
}

/// The same without the integer, which could be the id of a real request.
fn junk_for_id(bytes: &mut Unstructured) -> Option<Value> {
    junk(bytes).filter(|junk| !junk.is_i64())
}

/// A harmless request to break.
fn ping(context: &mut Context) -> Value {
    let method = if context.view.revision.is_modern() { Method::Discover } else { Method::Ping };
    wire::request(context.memory.unique_name("odd-").into(), method.name(), Value::Null)
}

fn cut_short(context: &mut Context) -> Option<Step> {
    let text = ping(context).to_string();
    Some(Step::raw(&text[..1 + context.bytes.below(text.len() - 1)]))
}

fn not_json(context: &mut Context) -> Option<Step> {
    let texts = ["}{", "NaN", "\u{feff}{}", "{'a': 1}", "{\"a\": 1,}", "\u{0}", "Content-Length: 2"];
    Some(Step::raw(*context.bytes.pick(&texts)?))
}

fn not_utf8(context: &mut Context) -> Option<Step> {
    Some(Step::bytes(*context.bytes.pick(&["%FF", "%C3", "{\"a\": \"%ED%A0%80\"}", "%FE%FF%00{%00}"])?))
}

fn wrong_envelope(context: &mut Context) -> Option<Step> {
    let mut message = ping(context);
    let member = *context.bytes.pick(&["jsonrpc", "method", "id"])?;
    message[member] = junk_for_id(&mut context.bytes)?;
    Some(Step::send(message))
}

fn not_a_message(context: &mut Context) -> Option<Step> {
    Some(Step::send(junk(&mut context.bytes)?))
}

/// A request for an advertised feature, with junk for its main parameter.
fn wrong_params(context: &mut Context) -> Option<Step> {
    let view = context.view;
    let is_advertised = |method: &&Method| {
        method.is_for_server()
            && method.span().has(view.revision)
            && method.capability().is_some_and(|capability| view.server_advertises(capability))
    };
    let methods: Vec<_> = Method::ALL.iter().filter(is_advertised).collect();
    let method = context.bytes.pick(&methods)?;

    let key = method.name_key().unwrap_or(if method.list().is_some() { "cursor" } else { "level" });
    Some(Step::request(method.name(), Some(json!({key: junk(&mut context.bytes)?}))))
}

fn wrong_notification(context: &mut Context) -> Option<Step> {
    let method = *context.bytes.pick(&[Method::Cancelled.name(), "notifications/${absent}"])?;
    Some(Step::notify(method, Some(json!({"requestId": junk_for_id(&mut context.bytes)?}))))
}

/// A stateless request with a wrong `_meta`. A session has no such `_meta`, and sends a batch instead.
fn wrong_meta_or_batch(context: &mut Context) -> Option<Step> {
    if !context.view.revision.is_modern() {
        let pings = vec![Step::ping(); 1 + context.bytes.below(MAX_PINGS_IN_BATCH)];
        return Some(Operation::Batch { steps: pings }.into());
    }

    let changes = [
        json!({wire::PROTOCOL_VERSION: "1999-01-01"}),
        json!({wire::CLIENT_CAPABILITIES: null}),
        json!({wire::CLIENT_INFO: 7}),
    ];
    Some(Step::ping().with_meta(context.bytes.pick(&changes)?.clone()))
}

fn unused_http_method(context: &mut Context) -> Option<Step> {
    Some(Step::http(*context.bytes.pick(&["PUT", "PATCH", "OPTIONS", "HEAD"])?))
}

/// Leaves a header out, or gives it a made-up value or one outside ASCII.
fn wrong_header(context: &mut Context) -> Option<Step> {
    let of_the_era = if context.view.revision.is_modern() { "Mcp-Method" } else { "Mcp-Session-Id" };
    let name = *context.bytes.pick(&[of_the_era, "Accept", "Content-Type", "MCP-Protocol-Version"])?;
    let value = context.bytes.pick(&[Value::Null, json!(ABSENT_VARIABLE), json!("é")])?.clone();
    Some(Step::ping().with_headers(json!({name: value})))
}
