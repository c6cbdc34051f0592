//! JSON-RPC: each request gets one response, with its id. [`super::jsonrpc::RULES`] lists these rules.

use super::{batches, jsonrpc, notifications};
use crate::{
    Method, Oddity, Outcome,
    finding::breach,
    protocol::{Match, PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    wire::{RequestId, brief},
};
use serde_json::Value;

pub static ONE_RESPONSE: Rule = Rule {
    id: "jsonrpc/one-response-per-request",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "A request is answered once.",
    fix: "Let one place send the response, and have cancellation and error paths check whether it has.",
};

pub static ID_MATCHES: Rule = Rule {
    id: "jsonrpc/response-id-matches",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "A response has exactly the id of its request. \"7\" and 7 differ, and a client that sent one waits for \
              ever if given the other.",
    fix: "Keep the id as the JSON value that it came as, and key requests in flight by value and type.",
};

pub(crate) fn on_match(judge: &mut Judge, message: &Value, how: &Match) {
    match how {
        Match::ById => {
            judge.pass(&ONE_RESPONSE);
            judge.pass(&ID_MATCHES);
        }
        Match::OnOtherStream { id, carrier, requests } => {
            judge.pass(&ONE_RESPONSE);
            let found = breach(format!("The POST of request {carrier} got the response to request {id}."));
            judge.fail(&ID_MATCHES, found.at("/id").citing(requests.iter().flatten().copied()));
        }
        Match::Second { id, first } => {
            let found = breach(format!("The request with the id {id} was answered twice."));
            judge.fail(&ONE_RESPONSE, found.at("/id").citing([*first]));
        }
        Match::Unreadable { oddity, is_beside_stray_response } => {
            on_unreadable_id(judge, &message["id"], *oddity, *is_beside_stray_response);
        }
        Match::Notification { refuses_batch: true } => batches::on_notifications_refused(judge, message),
        Match::Notification { refuses_batch: false } => notifications::on_answered(judge, message),
        Match::WrongId { meant } => on_wrong_id(judge, message, meant.as_ref()),
    }
}

/// `meant` is the request that the response is for, if there is one.
pub(super) fn on_wrong_id(judge: &mut Judge, message: &Value, meant: Option<&RequestId>) {
    let found = match message.get("id") {
        Some(id) => format!("the id {}", brief(id)),
        None => "no id".into(),
    };

    let text = match meant {
        Some(id) => format!("The request with the id {id} was answered with {found}."),
        None => format!("A response has {found}, and no request is waiting for it."),
    };
    judge.fail(&ID_MATCHES, breach(text).at("/id"));
}

pub static UNREADABLE_ID_NULL: Rule = Rule {
    id: "jsonrpc/unreadable-id-is-null",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2024_11_05, V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::ServerThat("answers a message whose id cannot be read"),
    summary: "An error for a message whose id cannot be read has no made-up id, which could be that of another \
              request.",
    fix: "Send `id: null`.",
};

pub static UNREADABLE_ID_OMITTED: Rule = Rule {
    id: "jsonrpc/unreadable-id-omitted",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#error-responses"),
    need: Need::ServerThat("answers a message whose id cannot be read"),
    summary: "An error for a message whose id cannot be read has no made-up id, which could be that of another \
              request.",
    fix: "Leave `id` out.",
};

fn on_unreadable_id(judge: &mut Judge, id: &Value, oddity: Oddity, is_beside_stray_response: bool) {
    // To repeat an id of the wrong type, or that of a stray response, is not to make one up.
    if !id.is_null() && (RequestId::of(id).is_none() || is_beside_stray_response) {
        return;
    }

    for rule in [&UNREADABLE_ID_NULL, &UNREADABLE_ID_OMITTED] {
        judge.check(rule, id.is_null(), || {
            breach(format!("The error for {} has the id {}.", oddity.describe(), brief(id))).at("/id")
        });
    }
}

pub static REQUEST_ANSWERED: Rule = Rule {
    id: "jsonrpc/request-answered",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#responses"),
    need: Need::Suite,
    summary: "Every request gets a response, unless it is cancelled. The ids 0 and \"\" are as good as any.",
    fix: "Test whether `id` is present, not whether it is truthy, and answer failures with an error. If the work is \
          just slow, raise --timeout.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if !matches!(response.outcome, Outcome::Refused) {
        judge.pass(&REQUEST_ANSWERED);
    } else if is_owed_a_response(response.request) && !response.is_turned_away() {
        judge.fail(&REQUEST_ANSWERED, response.instead_of("a JSON-RPC response"));
    }
}

/// Whether an HTTP error status alone will not do. A well-formed request gets a JSON-RPC response whatever it names,
/// though what belongs to another caller may be refused as access is.
fn is_owed_a_response(request: &PendingRequest) -> bool {
    let is_foreign = matches!(request.oddity, Some(Oddity::ForeignTask | Oddity::ForeignState));

    // Each of these has a rule of its own.
    let quirks = request.quirks;
    let has_unusual_headers = quirks.is_capitalized || quirks.session || quirks.last_event_id;

    request.is_awaited() && !request.is_malformed() && !is_foreign && !has_unusual_headers
}

pub(crate) fn on_timeout(judge: &mut Judge, id: &RequestId, request: &PendingRequest) {
    let seconds = (judge.now - request.at).as_secs_f32();
    let silence = format!("{} (id {id}) got no response in {seconds:.1} s", request.describe());

    if may_take_long(request) || !judge.process.has_overtaken(request.order) {
        return judge.doubt(&REQUEST_ANSWERED, format!("{silence}. It may just be slow: raise --timeout."));
    }

    // An id that a test for truth takes for none is the likelier cause, unless the method is known to be one.
    let unknown_method = &jsonrpc::UNKNOWN_METHOD_IS_ERROR;
    let is_falsy = *id == RequestId::Number(0) || *id == RequestId::Text("".into());
    let blames_method =
        request.oddity == Some(Oddity::UnknownMethod) && (!is_falsy || judge.has_failed(unknown_method));

    let rule = if blames_method { unknown_method } else { &REQUEST_ANSWERED };
    judge.fail(rule, breach(format!("The server answers other requests, but {silence}.")));
}

/// A tool may take as long as it likes, and so may a resource or prompt that is fetched from elsewhere.
fn may_take_long(request: &PendingRequest) -> bool {
    match request.method {
        Method::CallTool => request.oddity != Some(Oddity::UnknownTool),
        Method::GetPrompt | Method::ReadResource | Method::TaskResult => request.oddity.is_none(),
        _ => false,
    }
}
