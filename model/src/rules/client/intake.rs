//! The order in which an event is put to the client's rules.

use super::{
    Clients, authorization, caching, cancellation, completion,
    conduct::{Conduct, Request, Shared, awaited},
    headers, lifecycle, messages, pagination, resources, responses, roots, round_trips, sessions, stdio, streams,
    tasks, tools, versioning,
};
use crate::{
    Digest, EventKind, Frame, HttpRequest, Method, Trigger, Via,
    judge::{Judge, Outcome, Provocation, Response},
    wire::{self, RequestId},
};
use serde_json::Value;

pub(crate) fn on_event(judge: &mut Judge, clients: &mut Clients, kind: &EventKind) {
    let (c, shared) = (clients.each.entry(judge.id).or_default(), &mut clients.shared);
    let servers = std::mem::replace(&mut judge.provocation, provocation(Trigger::Connection, ""));
    match kind {
        EventKind::Sent(frame, http) => sent(judge, c, shared, frame, http.as_deref()),
        EventKind::Received(frame, via) => received(judge, c, shared, frame, via.as_ref()),
        EventKind::Head(stream, status, headers) => {
            let refused = awaited(judge, *stream).filter(|_| *status >= 300);
            refused.for_each(|(id, _)| c.turned_away.insert(Digest::of(id)));
            authorization::on_head(c, *stream, *status);
            sessions::on_head(judge, c, shared, *stream, *status, headers);
            streams::on_head(judge, c, *stream);
        }
        EventKind::StreamEnded(stream, how) => {
            sessions::on_end(judge, c, *stream, how);
            streams::on_end(judge, c, *stream, how);
        }
        EventKind::Closing => {
            c.closed_stdin = Some((judge.now, judge.mark));
            versioning::on_closing(judge, shared);
            sessions::on_closing(judge, c);
            c.debts.collect(judge, true);
        }
        EventKind::Exited(_) => stdio::on_exit(judge, c),
        EventKind::Stopped => stdio::on_signal(judge, c),
        _ => {}
    }
    judge.provocation = servers;
}

fn provocation(trigger: Trigger, subject: &str) -> Provocation {
    Provocation { trigger, mark: None, subject: subject.into() }
}

fn sent(judge: &mut Judge, c: &mut Conduct, shared: &mut Shared, frame: &Frame, http: Option<&HttpRequest>) {
    c.debts.collect(judge, http.is_some_and(|http| http.verb == http::Method::DELETE));
    let first = wire::messages(frame.value()).first().and_then(|message| message["method"].as_str());
    judge.provocation = provocation(first.map_or(Trigger::Message, |name| Method::of(name).into()), "");
    let is_message = messages::on_frame(judge, frame);
    match http {
        Some(http) => {
            authorization::on_request(judge, c, http);
            sessions::on_request(judge, c, shared, http, first == Some(Method::Initialize.name()));
            streams::on_request(judge, c, http, frame, is_message);
        }
        None => stdio::on_line(judge, frame, is_message),
    }
    for message in wire::messages(frame.value()).iter().filter(|_| is_message == Some(true)) {
        let name = message.get("method").map(wire::text);
        let params = &message["params"];
        messages::on_envelope(judge, message, name.map(Method::of));
        match (name, message.get("id").map(RequestId::of)) {
            (None, id) => responses::on_response(judge, c, id.flatten(), message),
            (Some(name), Some(Some(id))) if !Method::of(name).is_notification() => {
                let request = Request::new(id, name, params);
                judge.provocation = provocation(request.method.into(), request.subject);
                on_request(judge, c, shared, &request, frame.value().is_array());
                http.into_iter().for_each(|http| headers::on_request(judge, c, &request, message, &http.headers));
            }
            (Some(name), _) => {
                lifecycle::on_notification(judge, c, Method::of(name));
                cancellation::on_notification(judge, c, name, params);
                roots::on_notification(judge, c, Method::of(name));
            }
        }
    }
}

fn on_request(judge: &mut Judge, c: &mut Conduct, shared: &mut Shared, request: &Request, is_batched: bool) {
    messages::on_request(judge, c, request);
    if judge.modern() {
        stdio::on_request(judge, c, shared, request);
        round_trips::on_request(judge, c, request);
        caching::on_request(judge, c, request);
    } else {
        lifecycle::on_request(judge, c, request, is_batched);
        resources::on_request(judge, c, request);
        tasks::on_request(judge, c, request);
    }
    versioning::on_request(judge, c, shared, request);
    streams::on_repeat(judge, c, request);
    tools::on_request(judge, c, shared, request);
    pagination::on_request(judge, c, shared, request);
    completion::on_request(judge, c, request);
    c.requests += 1;
}

fn received(judge: &mut Judge, c: &mut Conduct, shared: &mut Shared, frame: &Frame, via: Option<&Via>) {
    via.into_iter().for_each(|via| streams::on_event(c, via));
    for message in wire::messages(frame.value()) {
        let id = RequestId::of(&message["id"]);
        if let Some(name) = message["method"].as_str() {
            on_call(judge, c, id, name, &message["params"]);
            continue;
        }
        // An HTTP refusal may name no request.
        let Some(id) = id.or_else(|| Some(awaited(judge, via?.stream).next()?.0.clone())) else { continue };
        let outcome = match (message.get("result"), message.get("error")) {
            (_, Some(error @ Value::Object(_))) => Outcome::Error(error),
            (Some(result), _) => Outcome::Result(result),
            _ => continue,
        };
        let Some(request) = judge.connection.pending_request(&id).cloned() else { continue };
        let response = &Response { id: &id, request: &request, outcome, status: None };
        if judge.modern() {
            versioning::on_reply(judge, c, response);
            round_trips::on_reply(judge, c, response);
            headers::on_reply(judge, c, response);
            caching::on_reply(judge, c, response);
        } else {
            lifecycle::on_reply(judge, c, shared, response);
            tasks::on_reply(judge, c, response);
        }
        streams::on_reply(judge, c, response);
        tools::on_reply(judge, c, shared, response);
        pagination::on_reply(judge, c, shared, response);
    }
}

fn on_call(judge: &mut Judge, c: &mut Conduct, id: Option<RequestId>, name: &str, params: &Value) {
    let method = Method::of(name);
    judge.provocation = provocation(method.into(), "");
    match id.filter(|_| !method.is_notification()) {
        Some(id) => responses::on_question(judge, c, id, name, params),
        None => {
            responses::on_notification(c, method, params);
            tools::on_notification(judge, c, method);
            caching::on_notification(judge, c, method);
        }
    }
}
