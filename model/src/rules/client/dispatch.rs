//! Which of the client's rules each event is put to.

use super::{
    authorization, caching, cancellation, completion,
    conduct::{Clients, Conduct, Shared},
    debts::Occasion,
    ending, headers, lifecycle, messages, pagination,
    request::{Request, awaited},
    resources, responses, resumption, roots, round_trips, sessions, sign_in, stdio, streams, tasks, timeouts, tools,
    versioning,
};
use crate::{
    Call, Digest, EventKind, Frame, HttpRequest, Message, Method, Notice, Trigger, Via,
    protocol::{Provocation, Response, TransitionKind},
    rules::Judge,
    wire,
};
use serde_json::Value;

/// Judges an event by the state before it, which is what the client went by.
pub(crate) fn on_event(judge: &mut Judge, clients: &mut Clients, event: &EventKind) {
    let (conduct, shared) = clients.of(judge.id);
    judge.provocation = provocation(Trigger::Connection, "");

    match event {
        EventKind::Sent(frame, http) => on_sent(judge, conduct, shared, frame, http.as_deref()),
        EventKind::Received(frame, via) => on_received(judge, conduct, shared, frame, via.as_ref()),
        EventKind::Head(stream, status, headers) => {
            if *status >= 300 {
                for (id, _) in awaited(judge, *stream) {
                    conduct.turned_away.insert(Digest::of(id));
                }
            }
            authorization::on_head(conduct, *stream, *status);
            sessions::on_head(judge, conduct, shared, *stream, *status, headers);
            resumption::on_head(judge, conduct, *stream);
        }
        EventKind::StreamEnded(stream, how) => {
            sessions::on_end(judge, conduct, *stream, how);
            resumption::on_end(judge, conduct, *stream, how);
        }
        EventKind::Closing => {
            stdio::on_closing(judge, conduct);
            versioning::on_closing(judge, conduct, shared);
            sessions::on_closing(judge, conduct, shared);
            tools::on_closing(judge, conduct);
            on_leaving(judge, conduct, shared);
        }
        EventKind::Noticed(Notice::Visit(visit)) => {
            judge.provocation = provocation(Trigger::SignIn, "");
            tools::on_visit(judge, visit);
            sign_in::on_visit(judge, shared, visit);
        }
        EventKind::Noticed(Notice::ClientEnded { ending, had_cause }) => {
            ending::on_end(judge, ending, *had_cause);
            tools::on_end(judge, shared);

            judge.provocation = provocation(Trigger::SignIn, "");
            sign_in::on_end(judge, shared);
        }
        EventKind::Exited(_) => stdio::on_exit(judge, conduct),
        EventKind::Stopped => stdio::on_signal(judge, conduct),
        _ => {}
    }
}

/// Takes in what the event did to the state.
pub(crate) fn on_transition(judge: &mut Judge, clients: &mut Clients, transition: &TransitionKind) {
    if let TransitionKind::Handshake(change) = transition {
        let (conduct, shared) = clients.of(judge.id);
        lifecycle::on_change(judge, conduct, shared, *change);
    }
}

/// A finding against the client is about the message at hand, so it cites no earlier one as its cause.
fn provocation(trigger: Trigger, subject: &str) -> Provocation {
    Provocation { trigger, mark: None, subject: subject.into() }
}

/// A client that ends its session and then closes the connection leaves twice, but its job ends only once.
fn on_leaving(judge: &mut Judge, conduct: &mut Conduct, shared: &Shared) {
    if shared.is_played && !conduct.has_left {
        timeouts::on_end_of_job(judge, conduct);
        conduct.debts.collect(judge, Occasion::EndOfJob);
    } else {
        conduct.debts.collect(judge, Occasion::End);
    }
    conduct.has_left = true;
}

fn on_sent(judge: &mut Judge, conduct: &mut Conduct, shared: &mut Shared, frame: &Frame, http: Option<&HttpRequest>) {
    if http.is_some_and(|http| http.verb == http::Method::DELETE) {
        on_leaving(judge, conduct, shared);
    } else {
        conduct.debts.collect(judge, Occasion::Message);
    }

    let all = wire::messages(frame.value());
    let first_method = all.first().and_then(|message| message["method"].as_str()).map(Method::of);
    judge.provocation = provocation(first_method.map_or(Trigger::Message, Trigger::Method), "");

    let is_message = messages::on_frame(judge, frame);
    match http {
        Some(http) => {
            authorization::on_request(judge, conduct, http);
            sessions::on_request(judge, conduct, shared, http, first_method == Some(Method::Initialize));
            streams::on_request(judge, http, frame, is_message);
            resumption::on_http_request(judge, conduct, http);
        }
        None => stdio::on_line(judge, frame, is_message),
    }
    if is_message != Some(true) {
        return;
    }

    for json in all {
        let message = Message::decode(json);
        on_envelope(judge, conduct, json, &message);

        match message.by_its_method() {
            Message::Request { id: Some(id), call } => {
                let request = Request::new(id, call);
                on_request(judge, conduct, shared, &request, wire::items(frame.value()));
                if let Some(http) = http {
                    headers::on_request(judge, conduct, &request, json, &http.headers);
                }
            }
            Message::Request { id: None, call } | Message::Notification(call) => {
                versioning::check_mismatch(judge, shared, call.method);
                cancellation::on_notification(judge, conduct, call);
                roots::on_notification(judge, conduct, call.method);
            }
            Message::Response { id, .. } | Message::Malformed { id } => {
                responses::on_client_response(judge, conduct, id, json)
            }
        }
    }
}

fn on_envelope(judge: &mut Judge, conduct: &mut Conduct, json: &Value, message: &Message) {
    let (Message::Request { call, .. } | Message::Notification(call)) = message else {
        return messages::on_envelope(judge, json, None);
    };
    messages::on_envelope(judge, json, Some(call.method));

    let is_sound = match Message::decode_strictly(json) {
        Message::Request { .. } => !call.method.is_notification(),
        Message::Notification(_) => call.method.is_notification(),
        Message::Response { .. } | Message::Malformed { .. } => false,
    };
    if !is_sound {
        lifecycle::on_flawed_message(conduct, call.method);
    }
}

/// `batch` is empty unless the request is a member of one.
fn on_request(judge: &mut Judge, conduct: &mut Conduct, shared: &mut Shared, request: &Request, batch: &[Value]) {
    judge.provocation = provocation(request.method.into(), request.subject);
    messages::on_request(judge, conduct, request);

    if judge.is_modern() {
        stdio::on_request(judge, conduct, shared, request);
        round_trips::on_request(judge, conduct, request);
        caching::on_request(judge, conduct, request);
    } else {
        lifecycle::on_request(judge, conduct, request, batch);
        resources::on_request(judge, conduct, request);
        tasks::on_request(judge, conduct, request);
    }

    versioning::on_request(judge, conduct, shared, request);
    resumption::on_request(judge, conduct, request);
    tools::on_request(judge, conduct, shared, request);
    pagination::on_request(judge, conduct, shared, request);
    completion::on_request(judge, conduct, request);
    conduct.requests += 1;
}

/// Notes what the client has been told, by which its next messages are judged.
fn on_received(judge: &mut Judge, conduct: &mut Conduct, shared: &mut Shared, frame: &Frame, via: Option<&Via>) {
    if let Some(via) = via {
        resumption::on_event(conduct, via);
    }

    for json in wire::messages(frame.value()) {
        match Message::decode(json).by_its_method() {
            Message::Request { id: Some(id), call } => {
                judge.provocation = provocation(call.method.into(), "");
                responses::on_server_request(judge, conduct, id, call);
            }
            Message::Request { id: None, call } | Message::Notification(call) => on_notification(judge, conduct, call),
            Message::Response { id, outcome } => {
                // An HTTP refusal may name no request.
                let id = id.or_else(|| Some(awaited(judge, via?.stream).next()?.0.clone()));
                if let Some(id) = &id
                    && let Some(request) = judge.connection.pending_request(id)
                {
                    on_response(judge, conduct, shared, &Response { id, request, outcome, status: None });
                }
            }
            Message::Malformed { .. } => {}
        }
    }
}

fn on_notification(judge: &mut Judge, conduct: &mut Conduct, notification: Call) {
    responses::on_notification(conduct, notification);
    tools::on_notification(judge, conduct, notification.method);
    caching::on_notification(judge, conduct, notification.method);
}

fn on_response(judge: &mut Judge, conduct: &mut Conduct, shared: &mut Shared, response: &Response) {
    if judge.is_modern() {
        versioning::on_response(judge, conduct, shared, response);
        round_trips::on_response(judge, conduct, response);
        headers::on_response(judge, conduct, response);
        caching::on_response(judge, conduct, response);
    } else {
        tasks::on_response(judge, conduct, response);
    }

    sessions::on_response(conduct, response);
    resumption::on_response(judge, conduct, response);
    tools::on_response(judge, conduct, shared, response);
    pagination::on_response(judge, conduct, shared, response);
}
