//! Turns the marks in a finding into messages that a person can read, while the journal still has them.

use super::Client;
use crate::secrets::{MASK, Secrets, is_secret_member};
use http::HeaderMap;
use mcproof_model::{
    Connection, Credentials, End, Event, EventKind, Finding, Frame, HttpTarget, Level, Side, Snapshot, wire,
};
use mcproof_reports::{Direction, Exchange};
use serde_json::Value;

const MAX_TEXT: usize = 120;
const MAX_MEMBERS: usize = 8;
pub const MAX_EXCHANGES: usize = 10;
const SHOWN_HEADERS: &[&str] = &["origin", "last-event-id", "www-authenticate"];

/// A finding as it was when it was first made.
#[derive(Clone, Debug)]
pub struct Caught {
    /// Its place in the model's ledger.
    pub index: usize,
    pub finding: Finding,
    pub exchange: Vec<Exchange>,
    pub stderr: Option<String>,
    /// The owner's positions at the messages that its steps sent, and at the finding.
    pub origins: Vec<usize>,
    pub position: usize,
    /// Its connection was being closed.
    pub was_closing: bool,
    /// The user's file that was being run.
    pub scenario: Option<String>,
}

/// The model's state after an event, in phrases.
pub fn facts(state: Option<Snapshot>) -> Vec<String> {
    state.map_or_else(|| vec!["closed".into()], |state| state.facts())
}

impl Client {
    pub(super) fn catch(&mut self) {
        let findings = self.model.ledger().findings();
        for (index, finding) in findings
            .iter()
            .enumerate()
            .skip(self.findings_seen)
            .filter(|(_, finding)| finding.rule.side == Side::Server)
        {
            let entries = || {
                finding.evidence.iter().filter_map(|evidence| Some((self.journal.get(evidence.mark)?, &evidence.place)))
            };
            let mut exchange: Vec<_> = entries()
                .filter_map(|(entry, place)| {
                    Some(Exchange {
                        state: facts(entry.state),
                        ..show(&entry.event, place.clone(), &self.config.secrets)?
                    })
                })
                .collect();
            exchange.drain(..exchange.len().saturating_sub(MAX_EXCHANGES));
            let is_loss = finding.level == Level::Robustness;
            let stderr = is_loss.then(|| self.stderr(finding.connection)).filter(|text| !text.is_empty());
            let origins = entries().map(|(entry, _)| self.journal.request_of(entry).unwrap_or(entry));
            let origins = origins.filter(|entry| entry.is_own).map(|entry| entry.position).collect();
            self.caught.push(Caught {
                index,
                finding: finding.clone(),
                exchange,
                stderr,
                origins,
                position: self.position,
                was_closing: self.state_of(finding.connection).is_none_or(Connection::is_closing),
                scenario: None,
            });
        }
        self.findings_seen = findings.len();
    }

    /// Notes what has crashed or hung the server, so that it is not sent again.
    pub fn avoid_fatal_requests(&mut self) {
        let losses = self.model.ledger().findings().iter().filter(|finding| finding.level == Level::Robustness);
        let causes = losses.flat_map(|finding| {
            let subjects = finding.subjects.iter().cloned().chain(finding.subjects.is_empty().then(String::new));
            subjects.map(|subject| (finding.trigger, subject))
        });
        self.hazards.extend(causes);
    }
}

/// With no state.
pub fn show(event: &Event, place: Option<String>, secrets: &Secrets) -> Option<Exchange> {
    let pointer = place.as_deref().unwrap_or_default();
    let remark = |text: String| (Direction::Remark, Vec::new(), text);
    let (direction, head, text) = match &event.kind {
        EventKind::Sent(frame, None) => (Direction::Sent, Vec::new(), body(frame, pointer, secrets)),
        EventKind::Sent(frame, Some(http)) => {
            let target = match &http.target {
                HttpTarget::Endpoint | HttpTarget::Messages(_) => "",
                HttpTarget::NamedMetadata(path) | HttpTarget::WellKnownMetadata { path, .. } => path,
            };
            let credentials = match http.credentials {
                Credentials::Own => "",
                Credentials::Absent => "(no token)",
                Credentials::InQuery => "(with `access_token` in the query)",
                Credentials::Malformed => "(a malformed Authorization header)",
                Credentials::Invalid => "(a made-up token)",
            };
            let line = [http.verb.as_str(), target, credentials]
                .into_iter()
                .filter(|part| !part.is_empty())
                .collect::<Vec<_>>()
                .join(" ");
            (Direction::Sent, head(line, &http.headers, pointer), body(frame, pointer, secrets))
        }
        EventKind::Head(_, status, headers) => {
            (Direction::Received, head(format!("HTTP {status}"), headers, pointer), String::new())
        }
        EventKind::Received(frame, via) => {
            let id = via.as_ref().and_then(|via| via.id.as_ref()).map(|id| format!("id: {}", wire::clip(id, MAX_TEXT)));
            (Direction::Received, id.into_iter().collect(), body(frame, pointer, secrets))
        }
        EventKind::StreamEnded(_, End::Dropped) => remark("the client closed the stream".into()),
        EventKind::StreamEnded(_, End::Complete) => remark("the server ended the HTTP response".into()),
        EventKind::StreamEnded(_, End::Broken(why)) => remark(format!("the HTTP response broke off: {why}")),
        EventKind::GaveUp(_) => remark("no response came".into()),
        EventKind::Listening(address) => remark(format!("the server listens on {address}")),
        EventKind::Closing => remark("the client closed stdin".into()),
        EventKind::Exited(how) => remark(format!("the server {how}")),
        EventKind::Logged(bytes) => remark(format!("the server had written {bytes} bytes to stderr")),
        EventKind::Orphaned => remark("a process that the server had started was still running".into()),
        EventKind::Lingered => remark("the server was still running".into()),
        EventKind::Closed => remark("no response had come when the connection closed".into()),
        EventKind::Stopped => remark("the client sent SIGTERM".into()),
        EventKind::Opened(_) => return None,
    };
    Some(Exchange {
        direction,
        at: (event.at.as_micros() as f64) / 1000.0,
        connection: event.connection.0,
        head,
        text,
        place,
        state: Vec::new(),
    })
}

fn head(line: String, headers: &HeaderMap, place: &str) -> Vec<String> {
    let matters = |name: &str| name == place || name.starts_with("mcp-") || SHOWN_HEADERS.contains(&name);
    let shown = headers.iter().filter(|(name, _)| matters(name.as_str())).map(|(name, value)| {
        // A session id is as good as a token while its session lasts.
        let limit = if name == mcproof_model::mirror::SESSION { 8 } else { MAX_TEXT };
        format!("{name}: {}", wire::clip(&String::from_utf8_lossy(value.as_bytes()), limit))
    });
    [line].into_iter().chain(shown).collect()
}

fn body(frame: &Frame, place: &str, secrets: &Secrets) -> String {
    match &Frame::read(frame.bytes.clone()).json {
        Ok(value) => abridge(value, Some(place).filter(|place| place.starts_with('/')), secrets).to_string(),
        Err(_) => wire::clip(
            &secrets.mask(&String::from_utf8_lossy(&frame.bytes[..frame.bytes.len().min(8192)])),
            2 * MAX_TEXT,
        ),
    }
}

/// Cuts what is long and not on the way to the place. Items keep their indices, so the place still points right.
fn abridge(value: &Value, place: Option<&str>, secrets: &Secrets) -> Value {
    let below = |step: String| place?.strip_prefix(&step).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let leads_on = place.is_some_and(|place| !place.is_empty());
    match value {
        Value::String(text) => wire::clip(&secrets.mask(&wire::clip(text, 8192)), MAX_TEXT).into(),
        Value::Array(items) => {
            let wanted = (0..items.len()).find(|index| leads_on && below(format!("/{index}")).is_some());
            let shown = wanted.map_or(MAX_MEMBERS / 2, |index| index + 1);
            let items = items.iter().enumerate().take(shown + 1).map(|(index, item)| match wanted {
                _ if index == shown => "…".into(),
                Some(wanted) if wanted != index => "…".into(),
                _ => abridge(item, below(format!("/{index}")), secrets),
            });
            items.collect()
        }
        Value::Object(members) => {
            let shown = members
                .iter()
                .enumerate()
                .filter(|(index, (key, _))| *index < MAX_MEMBERS || below(wire::pointer_step(key)).is_some());
            let show = |(_, (key, member)): (usize, (&String, &Value))| {
                let is_secret = (member.is_string() || member.is_number()) && is_secret_member(key);
                let member =
                    if is_secret { MASK.into() } else { abridge(member, below(wire::pointer_step(key)), secrets) };
                (secrets.mask_data(key), member)
            };
            shown.map(show).collect()
        }
        Value::Number(number) => match secrets.mask(&number.to_string()) {
            masked if masked == number.to_string() => value.clone(),
            masked => masked.into(),
        },
        _ => value.clone(),
    }
}
