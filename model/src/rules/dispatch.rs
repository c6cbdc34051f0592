//! Which rules each transition is put to.
//!
//! The protocol state does not depend on the order here, but the order of the findings does. Where one check reads
//! what another has noted from the same transition, a comment says so.

use super::outages;
use crate::{
    Method, Oddity, StreamId,
    protocol::{EndedRequest, Ending, Notification, PendingRequest, Response, ServerRequest, TransitionKind},
    rules::{
        Judge, app, client, design,
        effects::{changes, sightings},
        host,
        server::{
            apps, asking, authorization, batches, caching, cancellation, completion, correlation, deliveries,
            elicitation, exposure, failures, fixtures, handshake_demanded, headers, jsonrpc, lifecycle, limits,
            listing, logging, notifications, origin, progress, prompts, refusals, resources, results, robustness,
            roots, round_trips, routing, sessions, sign_in, skills, statelessness, stdio, streams, subscriptions,
            tasks, tools, versioning,
        },
    },
    status::is_from_gateway,
    wire::{self, RequestId},
};
use http::HeaderMap;
use serde_json::Value;

pub(super) fn on_transition(judge: &mut Judge, transition: &TransitionKind) {
    match transition {
        TransitionKind::Subscription(change) => subscriptions::on_change(judge, *change),
        TransitionKind::Handshake(_)
        | TransitionKind::Request(_)
        | TransitionKind::List(..)
        | TransitionKind::Cache(_)
        | TransitionKind::Task(_)
        | TransitionKind::Stream(..) => {}

        TransitionKind::RequestSent { id, params } => on_request(judge, id, params),
        TransitionKind::BatchSent => batches::on_batch_sent(judge),
        TransitionKind::NotificationSent { method, oddity } => roots::on_notification_sent(judge, *method, *oddity),
        TransitionKind::ResponseSent { id, result } => tasks::requestor::on_client_response(judge, id, result),

        TransitionKind::Head { stream, status, headers } => on_head(judge, *stream, *status, headers),
        TransitionKind::SessionIssued(id) => sessions::on_issued(judge, id),
        TransitionKind::Delivered(delivery) => streams::on_delivery(judge, delivery),
        TransitionKind::Line { frame, is_message } => stdio::on_line(judge, frame, *is_message),
        TransitionKind::FrameReceived(frame) => limits::on_frame(judge, frame),
        TransitionKind::FrameParsed { frame, odd_batches } => {
            batches::on_frame(judge, frame.value(), *odd_batches);
            round_trips::on_frame(judge, frame);
        }
        TransitionKind::ResponseMatched { message, how } => correlation::on_match(judge, message, how),
        TransitionKind::MessageReceived(message) => jsonrpc::on_message(judge, message),
        TransitionKind::ServerRequest(request) => on_server_request(judge, request),
        TransitionKind::Notification(notification) => on_notification(judge, notification),

        TransitionKind::RequestEnded(ended) => on_request_ended(judge, ended),
        TransitionKind::NotificationOutlived(trigger) => notifications::on_outlived(judge, *trigger),
        TransitionKind::Page(page) => listing::on_page(judge, page),
        TransitionKind::StrayPage(page) => listing::on_stray_page(judge, page),
        TransitionKind::ChangeAnnounced(subject) => changes::on_announced(judge, subject),
        TransitionKind::TaskCreated { id, state, earlier } => {
            tasks::creation::on_created(judge, id, state, earlier.as_deref());
        }
        TransitionKind::StreamEnded(ended) => streams::on_end(judge, ended),

        TransitionKind::Listening(address) => exposure::on_listening(judge, *address),
        TransitionKind::Logged(bytes) => limits::on_logged(judge, *bytes),
        TransitionKind::Closing => {
            robustness::on_closing(judge);
            limits::on_closing(judge);
        }
        TransitionKind::ExitedAfterClosing => judge.pass(&stdio::EXIT_ON_EOF),
        TransitionKind::Lingered => stdio::on_lingering(judge),
        TransitionKind::Orphaned => limits::on_orphan(judge),
        TransitionKind::Noticed(notice) => app::on_notice(judge, notice),
        TransitionKind::Lost(loss) => robustness::on_loss(judge, *loss),
    }
}

fn on_request(judge: &mut Judge, id: &RequestId, params: &Value) {
    let Some(request) = judge.connection.pending_request(id) else { return };

    client::tools::on_own_request(judge, request);
    deliveries::on_request(judge, id, request);
    fixtures::on_request(judge, request);
    tasks::input::on_request(judge, request, params);
}

fn on_head(judge: &mut Judge, id: StreamId, status: u16, headers: &HeaderMap) {
    let Some(stream) = judge.connection.streams.get(id) else { return };

    // Whether the server uses OAuth bears on the checks of this very response.
    authorization::note_challenge(judge, headers);

    if !is_from_gateway(status) {
        sign_in::on_head(judge, stream, status, headers);
        authorization::on_head(judge, stream, status, headers);
        origin::on_head(judge, stream, status, headers);
        sessions::on_head(judge, stream, status, headers);
        headers::on_head(judge, stream, status);
        streams::on_head(judge, id, stream, status, headers);
    }

    tasks::access::on_head(judge, stream);
    refusals::on_head(judge, stream, status, headers);
}

fn on_server_request(judge: &mut Judge, request: &ServerRequest) {
    jsonrpc::on_server_request(judge, request);
    lifecycle::on_server_request(judge, request.method);
    results::on_server_request(judge);

    let Some(id) = &request.id else { return };
    progress::on_server_request(judge, id, request.params);
    tasks::on_server_request(judge, id, request);
    asking::on_server_request(judge, request);
}

fn on_notification(judge: &mut Judge, notification: &Notification) {
    lifecycle::on_notification(judge, notification);
    routing::on_notification(judge, notification);
    progress::on_notification(judge, notification);
    logging::on_notification(judge, notification);
    exposure::on_notification(judge, notification);
    cancellation::on_notification(judge, notification);
    subscriptions::on_notification(judge, notification);
    elicitation::on_notification(judge, notification);
    fixtures::on_notification(judge, notification);
    tasks::on_notification(judge, notification);
}

fn on_request_ended(judge: &mut Judge, ended: &EndedRequest) {
    if let Some(response) = ended.response() {
        if let Some(message) = ended.message() {
            refusals::on_body(judge, &response, message);
        }
        on_any_response(judge, &response);

        if reaches_its_method(judge, &response) {
            on_response_of_method(judge, &response);
        }
    }

    match ended.ending {
        Ending::TimedOut => on_timeout(judge, &ended.id, &ended.request),
        Ending::Silent => on_silence(judge, &ended.request),
        Ending::Answered { .. } | Ending::Excused => {}
    }

    cancellation::forget(judge, &ended.request);
}

/// The rules that hold for a response whatever became of its request.
fn on_any_response(judge: &mut Judge, response: &Response) {
    lifecycle::on_response(judge, response);
    correlation::on_response(judge, response);

    // A retry is judged by the rounds before it, so this comes before `results` takes in a new `input_required`.
    round_trips::on_response(judge, response);
    results::on_response(judge, response);

    elicitation::on_response(judge, response);
    cancellation::on_response(judge, response);
    progress::on_response(judge, response);
    outages::on_response(judge, response);
    judge.ledger.wordings.note(response);
}

/// Judges the reasons for which a request can be refused before its method is looked at, and says whether there was
/// none. One cause gives one finding, so such a refusal is not held to the rules of the method as well.
fn reaches_its_method(judge: &mut Judge, response: &Response) -> bool {
    if !response.speaks_for_its_method() || handshake_demanded::is_demanded(judge, response) {
        return false;
    }

    headers::on_response(judge, response);
    if headers::is_refused_for_capitals(judge, response) {
        return false;
    }

    tasks::on_response(judge, response);
    let is_about_client = matches!(response.code(), Some(wire::MISSING_CAPABILITY | wire::HEADER_MISMATCH));
    !is_about_client || response.request.is_malformed()
}

fn on_response_of_method(judge: &mut Judge, response: &Response) {
    jsonrpc::on_response(judge, response);
    failures::on_response(judge, response);
    exposure::on_response(judge, response);
    statelessness::on_response(judge, response);
    batches::on_response(judge, response);
    versioning::on_response(judge, response);
    listing::on_response(judge, response);
    tools::on_response(judge, response);
    resources::on_response(judge, response);
    prompts::on_response(judge, response);
    skills::on_response(judge, response);
    apps::on_response(judge, response);
    completion::on_response(judge, response);
    logging::on_response(judge, response);
    subscriptions::on_response(judge, response);

    // `resources` asks whether a resource had been read before, so this comes after it.
    sightings::on_response(judge, response);
    caching::on_response(judge, response);
    asking::on_response(judge, response);
    roots::on_response(judge, response);
    fixtures::on_response(judge, response);
    app::on_response(judge, response);
    host::on_response(judge, response);

    // `tools` asks how earlier calls have ended, so this comes after it.
    design::on_response(judge, response);
}

/// A request has ended with no response, and nobody waited out a time-out for it.
fn on_silence(judge: &mut Judge, request: &PendingRequest) {
    jsonrpc::on_silence(judge, request);
    batches::on_silence(judge, request);
    cancellation::on_silence(judge, request);
}

/// A request has timed out on a server that answers others.
fn on_timeout(judge: &mut Judge, id: &RequestId, request: &PendingRequest) {
    let is_misleading_poll = request.method == Method::GetTask && request.oddity == Some(Oddity::OtherRelatedTask);

    if request.is_listen() {
        subscriptions::on_timeout(judge, id);
    } else if is_misleading_poll && judge.process.has_overtaken(request.order) {
        tasks::access::on_unanswered(judge, request);
    } else if request.is_awaited() && !request.is_overdue(judge.now) {
        correlation::on_timeout(judge, id, request);
    } else {
        on_silence(judge, request);
    }
}
