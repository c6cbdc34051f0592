//! Takes in what comes from the server: shows each event to the monitor, and then reacts to it as a client would.

use super::{Client, answers, follow_up, http, relist};
use crate::{
    launcher::Process,
    monitor::{Initiator, bytes_of, json_of},
    session::Response,
    transport::Inbound,
};
use mcproof_model::{
    ConnectionId, EventKind, Method, Notice, ProcessId, Transport, rules::app::exceptions::error_in_success, wire,
};
use serde_json::Value;
use std::rc::Rc;

pub fn handle(client: &mut Client, inbound: Inbound) {
    match inbound {
        Inbound::Events(connection, events) => {
            if client.connection(connection).is_some() {
                for kind in events {
                    observe(client, connection, kind);
                }
            }
        }
        Inbound::Exited(process, how) => on_server_lost(client, process, how),
        Inbound::Orphaned(process) => {
            if let Some(connection) = client.connections.latest_to(process) {
                client.record(connection, EventKind::Orphaned);
            }
        }
        Inbound::Unreachable(connection, why) => {
            if let Some(process) = client.connections.process_of(connection) {
                on_server_lost(client, process, format!("could no longer be reached ({why})"));
            }
        }
        Inbound::Throttled(pause) => client.session.pace_mut().excuse(pause),
    }
}

/// Shows the monitor an event that no step asked for, and reacts to it.
pub fn observe(client: &mut Client, connection: ConnectionId, kind: EventKind) {
    observe_for(Initiator::Automatic, client, connection, kind);
}

pub fn observe_for(initiator: Initiator, client: &mut Client, connection: ConnectionId, kind: EventKind) {
    if let EventKind::Received(frame, _) = &kind {
        notice_exceptions(client, connection, frame.value());
    }

    let event = Rc::new(client.event(connection, kind));
    let observation = client.record_event(&event, initiator);

    for (id, index) in observation.ended {
        if let Some(request) = client.session.end_request(connection, id) {
            let response = index.map(|index| Response { event: event.clone(), index });
            follow_up::on_request_ended(client, request, response);
        }
    }

    if client.transport != Transport::Stdio {
        http::track(client, &event);
    }

    if matches!(event.kind, EventKind::Received(..)) {
        for message in wire::messages(json_of(&event)) {
            if let Some(method) = message["method"].as_str() {
                on_request_or_notification(client, connection, Method::of(method), message, bytes_of(&event).len());
            }
        }
    }

    if client.is_relisting {
        for subject in observation.stale {
            relist::on_stale(client, connection, subject);
        }
    }
}

/// An exception is logged or reported before the server answers, so it is known by the time that a failure is taken in.
fn notice_exceptions(client: &mut Client, connection: ConnectionId, message: &Value) {
    let result = &message["result"];
    if message.get("error").is_none() && result["isError"] != true && error_in_success(result).is_none() {
        return;
    }

    for exception in client.process(connection).map(Process::take_exceptions).unwrap_or_default() {
        client.record(connection, EventKind::Noticed(Notice::Exception(exception)));
    }
}

fn on_request_or_notification(
    client: &mut Client,
    connection: ConnectionId,
    method: Method,
    message: &Value,
    frame_bytes: usize,
) {
    if message.get("id").is_some() && client.model().is_flooded(connection) {
        return;
    }
    if answers::respond(client, connection, method, message) {
        return;
    }

    // A subscription gets its response only when it ends, so a step waits for its acknowledgment instead.
    if method == Method::Acknowledged
        && let Some(state) = client.monitor.state_of(connection)
    {
        client.session.stop_waiting_for(connection, |id| state.is_acknowledged(id));
    }

    if let Some(open) = client.connections.get_mut(connection) {
        open.notifications.push(message.clone(), frame_bytes);
    }
}

/// The server's process has ended, or its address can no longer be reached.
fn on_server_lost(client: &mut Client, process: ProcessId, how: String) {
    let connection = client.connections.latest_to(process);
    let is_http_server = client.launcher.http_server().is_some_and(|server| server.id == process);
    if connection.is_none() && !is_http_server {
        return;
    }

    client.launcher.note_loss(process, how.clone());
    if let Some(connection) = connection {
        client.record(connection, EventKind::Exited(how));
    }

    for open in client.connections.iter_mut().filter(|open| open.process() == process) {
        open.has_ended = true;
    }
    client.launcher.take_http_server_if(|server| server.id == process);
}
