//! What the client does when one of its requests ends: it asks for the next page, retries with the input that the
//! server asked for, or completes the operation.

use super::{Answers, Client, Outgoing, answers, connection::Listing, relist};
use crate::{
    monitor::{Initiator, Origin, bytes_of, json_of},
    session::{OperationId, Response, SentRequest},
};
use mcproof_model::{Digest, Event, ListKind, Method, Subject, Transport, limits, wire};
use mcproof_scenarios::Input;
use serde_json::{Value, json};
use std::rc::Rc;

/// How often a request is retried with the input that the server asks for.
const MAX_INPUT_ROUNDS: u32 = 4;
/// The items of a list are kept up to this [weight](limits::weight), for steps to choose from.
const MAX_KEPT_WEIGHT: usize = 500_000;
/// Long texts add to a page's weight: this many bytes count as one value.
const BYTES_PER_WEIGHT: usize = 64;

/// What is to be done with the response to a request. It is handed on to the request that follows.
#[derive(Default)]
pub struct FollowUp {
    /// The response is kept for `take_reply`.
    pub keeps_reply: bool,
    /// The pages so far, if those of a list are being followed.
    pub pages: Option<Pages>,
    pub answers: Answers,
    /// The request was sent because the server said that this has changed.
    pub relisted: Option<Subject>,
    input_rounds: u32,
}

#[derive(Default)]
pub struct Pages {
    items: Vec<Value>,
    weight: usize,
    /// The cursor of the second page.
    second_page: Option<String>,
}

impl Pages {
    /// Adds as many items as there is room for, judged by the bytes of the frame that held them.
    fn add(&mut self, page: &[Value], frame: &[u8]) {
        let weight = limits::weight(frame) + frame.len() / BYTES_PER_WEIGHT;
        let room = MAX_KEPT_WEIGHT.saturating_sub(self.weight);

        self.items.extend(page.iter().take(room * page.len() / weight).cloned());
        self.weight += weight;
    }
}

pub fn on_request_ended(client: &mut Client, mut request: SentRequest<FollowUp>, response: Option<Response>) {
    if let Some(response) = &response {
        take_in(client, &mut request, response);

        // A request that was cancelled is no longer pending, and is not followed up.
        if let Some(params) = next_params(client, &mut request, &response.message()["result"])
            && client.session.is_pending(request.operation)
        {
            send_again(client, &request.event, params, request.operation, request.follow_up);
            return;
        }
    }
    complete(client, request, response);
}

/// The list that a request asks for, if any.
fn list_of(request: &Event) -> Option<ListKind> {
    Method::of(wire::text(&json_of(request)["method"])).list()
}

/// Keeps what is of later use in a response.
fn take_in(client: &mut Client, request: &mut SentRequest<FollowUp>, response: &Response) {
    if let Some(startup) = client.connections.get_mut(request.event.connection).and_then(|open| open.note_answer()) {
        client.launcher.note_startup(startup);
    }

    let result = &response.message()["result"];
    if let Some(cacheable_results) = &mut client.cacheable_results
        && result.get("ttlMs").is_some()
    {
        cacheable_results.insert(Digest::of(result), result.clone());
    }

    if let Some(pages) = &mut request.follow_up.pages
        && let Some(kind) = list_of(&request.event)
    {
        pages.add(wire::items(&result[kind.member()]), bytes_of(&response.event));
    }
}

/// The params of the request that has to follow: the next page, or a retry with the input that was asked for.
fn next_params(client: &mut Client, request: &mut SentRequest<FollowUp>, result: &Value) -> Option<Value> {
    let SentRequest { event, follow_up, .. } = request;
    let same_params = || match &json_of(event)["params"] {
        params @ Value::Object(_) => params.clone(),
        _ => json!({}),
    };

    if let Some(pages) = &mut follow_up.pages {
        let cursor = result["nextCursor"].as_str()?;
        // The model stops following a list whose cursors go in a circle or never end.
        if !client.state_of(event.connection)?.catalog().is_paging(list_of(event)?) {
            return None;
        }

        pages.second_page.get_or_insert_with(|| cursor.into());
        let mut params = same_params();
        params["cursor"] = cursor.into();
        return Some(params);
    }

    let asks_for_input = client.revision.is_modern() && result["resultType"] == "input_required";
    if !asks_for_input || follow_up.input_rounds >= MAX_INPUT_ROUNDS {
        return None;
    }
    follow_up.input_rounds += 1;
    let params = answers::retry_params(client, event.connection, same_params(), result, &follow_up.answers);

    // Only the first retry is odd, so that the request can still come to its end.
    if follow_up.answers.manner.is_stateless_only() {
        follow_up.answers.manner = Input::Accept;
    }
    params
}

/// Sends a request again with other params. It belongs to the step that asked first, however many have come since.
fn send_again(client: &mut Client, previous: &Event, params: Value, operation: OperationId, follow_up: FollowUp) {
    let method = wire::text(&json_of(previous)["method"]);
    let message = client.request(previous.connection, method, params, None, &Value::Null);
    client.session.stop_waiting(operation);

    let current_position = client.monitor.position();
    let Origin { position, initiator } = match client.monitor.journal().get(previous.mark) {
        Some(entry) => entry.origin(),
        None => Origin { position: current_position, initiator: Initiator::Automatic },
    };
    let outgoing = Outgoing { follow_up, continues: Some(operation), initiator, ..Outgoing::message(message) };

    client.monitor.set_position(position);
    client.send(previous.connection, outgoing);
    client.monitor.set_position(current_position);
}

/// Ends a request that no other follows.
fn complete(client: &mut Client, request: SentRequest<FollowUp>, response: Option<Response>) {
    let SentRequest { operation, event, trigger, is_awaited, follow_up, .. } = request;
    let message = response.as_ref().map_or(&Value::Null, Response::message);
    let whole_list = match follow_up.pages {
        Some(pages) if message["result"].is_object() => list_of(&event).map(|kind| (kind, pages)),
        _ => None,
    };

    if follow_up.keeps_reply {
        let mut reply = message.clone();
        if let Some((kind, pages)) = &whole_list {
            reply["result"][kind.member()] = pages.items.clone().into();
        }
        client.session.keep_reply(operation, reply);
    }
    if let Some((kind, pages)) = whole_list {
        keep_listing(client, &event, kind, pages);
    }
    if let Some(subject) = follow_up.relisted {
        relist::on_fetched(client, event.connection, subject);
    }

    if is_awaited {
        // On Streamable HTTP the response is all that its stream was waited for.
        client.session.count_response(operation, response.is_some() && client.transport == Transport::Http);
    }
    client.session.complete(event, trigger, response);
}

fn keep_listing(client: &mut Client, request: &Event, kind: ListKind, pages: Pages) {
    let Some(open) = client.connections.get_mut(request.connection) else { return };

    // A stateless request that declares other capabilities may be shown another list than the connection's own.
    let declared = &json_of(request)["params"]["_meta"][wire::CLIENT_CAPABILITIES];
    if !client.revision.is_modern() || declared == open.capabilities() {
        open.set_list(kind, Listing { items: Rc::new(pages.items), second_page: pages.second_page, is_fetched: true });
    }
}
