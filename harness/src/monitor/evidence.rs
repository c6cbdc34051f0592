//! Turns the events that a finding cites into a timeline that a person can read.

use super::abridge::{MAX_TEXT, abridge_frame};
use crate::secrets::Secrets;
use http::HeaderMap;
use mcproof_model::{
    ClientEnding, Credentials, End, Event, EventKind, Evidence, Finding, Frame, HttpRequest, HttpTarget, Notice,
    Snapshot, Usage, Visit, mirror, wire,
};
use mcproof_reports::{Direction, Exchange};
use serde_json::Value;

/// The most events that a timeline shows.
const MAX_EVENTS: usize = 10;
/// These headers are always shown, as are those that begin with `mcp-`.
const SHOWN_HEADERS: &[&str] = &["origin", "last-event-id", "www-authenticate"];
/// A session id is as good as a token while its session lasts, so only its beginning is shown.
const SHOWN_OF_SESSION_ID: usize = 8;

/// The part of a finding's evidence that its timeline shows: the latest events.
pub fn shown(finding: &Finding) -> &[Evidence] {
    &finding.evidence[finding.evidence.len().saturating_sub(MAX_EVENTS)..]
}

/// The state of a connection after an event. It is `None` if the connection was closed.
pub type StateAfter = Option<Snapshot>;

/// The timeline of a finding. `look_up` gives the [`excerpt`] of a cited event, and the state after it if that is
/// still known. An event that it cannot give is left out.
pub fn timeline(
    finding: &Finding,
    look_up: impl Fn(&Evidence) -> Option<(Exchange, Option<StateAfter>)>,
) -> Vec<Exchange> {
    let with_state = |(excerpt, state): (Exchange, Option<StateAfter>)| {
        let state = match state {
            Some(Some(open)) => open.facts(),
            Some(None) => vec!["closed".into()],
            None => Vec::new(),
        };
        Exchange { state, ..excerpt }
    };

    shown(finding).iter().filter_map(look_up).map(with_state).collect()
}

/// One event, cut down to what matters around `place`, which is a JSON pointer or the name of a header.
pub fn excerpt(event: &Event, place: Option<String>, secrets: &Secrets) -> Option<Exchange> {
    let focus = place.as_deref().unwrap_or_default();
    let (direction, head, text) = match &event.kind {
        EventKind::Sent(frame, http) => {
            let head = http.as_ref().map(|http| head(request_line(http), &http.headers, focus));
            (Direction::Sent, head.unwrap_or_default(), abridge_frame(frame, focus, secrets))
        }
        EventKind::Head(_, status, headers) => {
            (Direction::Received, head(format!("HTTP {status}"), headers, focus), String::new())
        }
        EventKind::Received(frame, via) => {
            let event_id = via.as_ref().and_then(|via| via.id.as_ref());
            let head = event_id.map(|id| vec![format!("id: {}", wire::clip(id, MAX_TEXT))]);
            (Direction::Received, head.unwrap_or_default(), abridge_frame(frame, focus, secrets))
        }
        EventKind::Noticed(Notice::Visit(visit)) => return Some(visit_excerpt(event, visit, place, secrets)),
        other => (Direction::Remark, Vec::new(), remark(other)?),
    };

    Some(Exchange {
        direction,
        at: milliseconds(event),
        connection: event.connection.0,
        head,
        text,
        place,
        state: Vec::new(),
    })
}

/// A visit is a request and its response in one. Its params stand last, since that is where `place` points.
fn visit_excerpt(event: &Event, visit: &Visit, place: Option<String>, secrets: &Secrets) -> Exchange {
    let shown = |value: &Value, focus: &str| match wire::members(value).next() {
        Some(_) => abridge_frame(&Frame::of(value.clone()), focus, secrets),
        None => String::new(),
    };

    let answer = format!("answered with {} {}", visit.status, shown(&visit.response, ""));
    let mut head = vec![format!("{} {}", visit.verb, wire::clip(&visit.url, 2 * MAX_TEXT)), answer.trim_end().into()];
    head.extend(visit.bearer.iter().map(|digest| format!("authorization: Bearer with the digest {digest}")));

    Exchange {
        direction: Direction::Sent,
        at: milliseconds(event),
        connection: event.connection.0,
        head,
        text: shown(&visit.params, place.as_deref().unwrap_or_default()),
        place,
        state: Vec::new(),
    }
}

fn milliseconds(event: &Event) -> f64 {
    event.at.as_micros() as f64 / 1000.0
}

/// The words for an event that is not a message.
fn remark(kind: &EventKind) -> Option<String> {
    Some(match kind {
        EventKind::StreamEnded(_, End::Dropped) => "the client closed the stream".into(),
        EventKind::StreamEnded(_, End::Complete) => "the server ended the HTTP response".into(),
        EventKind::StreamEnded(_, End::Broken(why)) => format!("the HTTP response broke off: {why}"),
        EventKind::GaveUp(_) => "no response came".into(),
        EventKind::Listening(address) => format!("the server listens on {address}"),
        EventKind::Closing => "the client closed stdin".into(),
        EventKind::Exited(how) => format!("the server {how}"),
        EventKind::Logged(bytes) => format!("the server had written {bytes} bytes to stderr"),
        EventKind::Orphaned => "a process that the server had started was still running".into(),
        EventKind::Noticed(Notice::Exception(exception)) => format!("in the server: {}", exception.text),
        EventKind::Noticed(Notice::Usage(Usage { processes, descriptors, memory })) => {
            format!("processes: {processes}, open files and sockets: {descriptors}, memory: {} MiB", memory >> 20)
        }
        EventKind::Noticed(Notice::FileLost { path }) => format!("{path} no longer has its text"),
        EventKind::Noticed(Notice::Property { failure, .. }) => failure.clone()?,
        EventKind::Noticed(Notice::ClientEnded { ending, .. }) => match ending {
            ClientEnding::Succeeded => "the client exited with status 0".into(),
            ClientEnding::Failed(how) => format!("the client {how}"),
            ClientEnding::Stalled => "the client was silent, and mcproof stopped it".into(),
        },
        EventKind::Noticed(Notice::Visit(_)) => return None,
        EventKind::Lingered => "the server was still running".into(),
        EventKind::Closed => "no response had come when the connection closed".into(),
        EventKind::Stopped => "the client sent SIGTERM".into(),
        EventKind::Opened(_) | EventKind::Sent(..) | EventKind::Head(..) | EventKind::Received(..) => return None,
    })
}

fn request_line(request: &HttpRequest) -> String {
    let target = match &request.target {
        HttpTarget::Endpoint | HttpTarget::Messages(_) => "",
        HttpTarget::NamedMetadata(path) | HttpTarget::WellKnownMetadata { path, .. } => path,
    };
    let credentials = match request.credentials {
        Credentials::Own => "",
        Credentials::Absent => "(no token)",
        Credentials::InQuery => "(with `access_token` in the query)",
        Credentials::Malformed => "(a malformed Authorization header)",
        Credentials::Invalid => "(a made-up token)",
        Credentials::Expired => "(an expired token)",
        Credentials::Unsigned => "(an unsigned token)",
        Credentials::OtherAudience => "(a token for another audience)",
    };

    let mut parts = vec![request.verb.as_str(), target, credentials];
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

/// The first line of an HTTP message, and the headers that matter.
fn head(first_line: String, headers: &HeaderMap, focus: &str) -> Vec<String> {
    let mut lines = vec![first_line];
    for (name, value) in headers {
        if name.as_str() == focus || name.as_str().starts_with("mcp-") || SHOWN_HEADERS.contains(&name.as_str()) {
            let limit = if name == mirror::SESSION { SHOWN_OF_SESSION_ID } else { MAX_TEXT };
            lines.push(format!("{name}: {}", wire::clip(&String::from_utf8_lossy(value.as_bytes()), limit)));
        }
    }
    lines
}
