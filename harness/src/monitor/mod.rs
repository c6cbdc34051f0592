//! Shows events to the model, remembers the latest ones, and gathers the evidence for each finding.
//!
//! The monitor sends nothing and has no clock, and it does not care which side mcproof plays, if any. A live run
//! feeds it events as they happen, and `audit` feeds it the lines of a trace.

mod abridge;
pub mod evidence;
mod failed_calls;
mod journal;

pub use failed_calls::failed_calls;
pub use journal::{Journal, Retention};

use crate::{
    launcher::stderr,
    secrets::Secrets,
    trace::{About, Tracer},
};
use mcproof_model::{
    Connection, ConnectionId, Event, EventKind, Finding, Frame, Ledger, Level, Mark, Model, PendingRequest, Side,
    Subject,
    protocol::{Provocation, Transition, TransitionKind},
    rules::server::robustness::NO_CRASH,
    wire::{self, RequestId},
};
use mcproof_reports::Exchange;
use serde_json::Value;
use std::ops::Range;

/// The longest name of a server or client that a report shows.
const MAX_NAME_LENGTH: usize = 80;

/// Why an event happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initiator {
    /// A step of a scenario asked for it, so a reproducer needs that step.
    Step,
    /// Anything else: the other side did it, or mcproof did it by itself as any implementation would.
    Automatic,
}

/// What an event belongs to, so that evidence can be traced back to a step.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The number of the step that was being carried out. See [`Monitor::set_position`].
    pub position: usize,
    pub initiator: Initiator,
}

/// What the model made of one event.
pub struct Observation {
    /// The requests that the event began.
    pub begun: Vec<RequestId>,
    /// The requests that it ended, each with the index of its response in the frame, if it got one. Only the model
    /// can say which request a response with a wrong id, or none, belongs to.
    pub ended: Vec<(RequestId, Option<usize>)>,
    /// The lists and resources that a notification in it made stale.
    pub stale: Vec<Subject>,
    /// The indices in the ledger of the findings that it caused.
    pub findings: Range<usize>,
}

/// A finding as it was when it was first made, with its evidence.
#[derive(Clone, Debug)]
pub struct Caught {
    /// Its index in the model's ledger.
    pub index: usize,
    pub finding: Finding,
    pub exchange: Vec<Exchange>,
    /// The end of the stderr of a program that crashed or hung.
    pub stderr: Option<String>,
    /// The positions of the steps that sent the messages which it cites.
    pub origins: Vec<usize>,
    /// The position of the step during which it was made.
    pub position: usize,
    /// Its connection was being closed.
    pub was_closing: bool,
    /// Its server was a fork, and not the user's own command.
    pub was_fork: bool,
    /// Whether the author's code ran for the request that provoked it, where a hook could tell.
    pub own_code_ran: Option<bool>,
    /// The user's file that was being run.
    pub scenario: Option<String>,
}

impl Caught {
    /// For a crash, the error that the server has written, and all that follows it.
    pub fn stack(&self) -> Option<String> {
        stderr::stack(self.stderr.as_deref().filter(|_| self.finding.rule == &NO_CRASH)?)
    }
}

/// The model of one run, with the journal of its events.
pub struct Monitor {
    model: Model,
    journal: Journal,
    tracer: Option<Tracer>,
    /// The event that the model saw last.
    latest: Mark,
    position: usize,
    requests: u64,
    caught: Vec<Caught>,
}

impl Monitor {
    /// `about` says what is known before the run begins. The tracer gets a copy of every event.
    pub fn new(about: &About, retention: Retention, tracer: Option<Tracer>) -> Self {
        let mut model = Model::default();
        model.limit_context(about.max_context_tokens);
        model.name_hosts(&about.hosts);
        if let Some(speaks_legacy) = about.speaks_legacy {
            model.assume_legacy(speaks_legacy);
        }
        if about.fixtures {
            model.assume_fixtures();
        }
        if about.played.is_some() {
            model.assume_played();
        }

        Self {
            model,
            journal: Journal::new(retention),
            tracer,
            latest: Mark::default(),
            position: 0,
            requests: 0,
            caught: Vec::new(),
        }
    }

    /// Tells the model that in an earlier run the client has sent this server `server/discover`.
    pub fn assume_probed(&mut self) {
        self.model.assume_probed();
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What the model knows of a connection.
    pub fn state_of(&self, connection: ConnectionId) -> Option<&Connection> {
        self.model.state().connection(connection)
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Shows an event to the model, and writes it to the journal and the trace.
    pub fn observe(&mut self, event: &Event, initiator: Initiator) -> Observation {
        let findings_before = self.model.ledger().findings().len();
        let transitions = self.model.step(event);

        let findings = findings_before..self.model.ledger().findings().len();
        self.keep(event, initiator, transitions, findings)
    }

    /// The same for an event whose verdicts and findings go to `ledger`, and not to the run's own.
    pub fn observe_into(&mut self, event: &Event, ledger: &mut Ledger) -> Observation {
        let findings_before = ledger.findings().len();
        let transitions = self.model.step_into(event, ledger);

        self.keep(event, Initiator::Automatic, transitions, findings_before..ledger.findings().len())
    }

    fn keep(
        &mut self,
        event: &Event,
        initiator: Initiator,
        transitions: Vec<Transition>,
        findings: Range<usize>,
    ) -> Observation {
        if let Some(tracer) = &self.tracer {
            tracer.copy(event);
        }

        let origin = Origin { position: self.position, initiator };
        self.journal.push(event, origin, self.model.state().snapshot(event.connection));
        self.latest = event.mark;

        let mut observation = Observation { begun: Vec::new(), ended: Vec::new(), stale: Vec::new(), findings };
        for transition in transitions {
            match transition.kind {
                TransitionKind::RequestSent { id, .. } => observation.begun.push(id),
                TransitionKind::RequestEnded(ended) => {
                    let index =
                        ended.message().and_then(|message| wire::messages(json_of(event)).element_offset(message));
                    observation.ended.push((ended.id, index));
                }
                TransitionKind::ChangeAnnounced(subject) => observation.stale.push(subject),
                _ => {}
            }
        }

        self.requests += observation.begun.len() as u64;
        observation
    }

    /// The requests that the latest event has put in flight on this connection.
    pub fn just_sent(&self, connection: ConnectionId) -> impl Iterator<Item = &PendingRequest> {
        let pending = self.state_of(connection).into_iter().flat_map(Connection::pending_requests);
        pending.map(|(_, request)| request).filter(|request| request.mark.is(self.latest))
    }

    /// What a message would count as if it were sent. Changes nothing.
    pub fn provocation_of(&mut self, event: &Event) -> Option<Provocation> {
        self.model.provocation_of(event)
    }

    /// Keeps those of the new findings that are against `side`, while the journal still has their evidence.
    pub fn catch(
        &mut self,
        findings: Range<usize>,
        side: Side,
        secrets: &Secrets,
        stderr_of: impl Fn(ConnectionId) -> String,
    ) {
        for index in findings {
            let finding = &self.model.ledger().findings()[index];
            if finding.rule.side != side {
                continue;
            }

            let exchange = evidence::timeline(finding, |cited| {
                let entry = self.journal.get(cited.mark)?;
                let excerpt = evidence::excerpt(entry.event()?, cited.place.clone(), secrets)?;
                Some((excerpt, Some(entry.state())))
            });
            let stderr = if finding.level == Level::Robustness { stderr_of(finding.connection) } else { String::new() };

            self.caught.push(Caught {
                index,
                finding: finding.clone(),
                exchange,
                stderr: if stderr.is_empty() { None } else { Some(stderr) },
                origins: self.journal.steps_cited_by(finding),
                position: self.position,
                was_closing: self.state_of(finding.connection).is_none_or(Connection::is_closing),
                was_fork: false,
                own_code_ran: None,
                scenario: None,
            });
        }
    }

    /// The findings that have been [caught](Self::catch), the oldest first.
    pub fn caught(&self) -> &[Caught] {
        &self.caught
    }

    pub fn caught_mut(&mut self) -> &mut [Caught] {
        &mut self.caught
    }

    /// Has the next finding with the same cause as this one of the ledger recorded too, with its own evidence.
    pub fn reopen(&mut self, index: usize) {
        self.model.reopen(index);
    }

    /// Makes advice of this finding of the ledger.
    pub fn demote(&mut self, index: usize, why: &str) {
        self.model.demote(index, why);
    }

    /// Forgets all findings, and what the connection's server has stored.
    pub fn start_over(&mut self, connection: ConnectionId) {
        self.model.start_over(connection);
        self.caught.clear();
    }

    /// How many requests have been sent.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// Counts the requests of another run as this one's, such as those that shrinking sent.
    pub fn add_requests(&mut self, count: u64) {
        self.requests += count;
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// Says which step is being carried out. The monitor only stores the number with each event.
    pub fn set_position(&mut self, position: usize) {
        self.position = position;
    }

    /// The position at the time of an event, while the journal still has that event.
    pub fn position_of(&self, mark: Mark) -> Option<usize> {
        self.journal.get(mark).map(|entry| entry.origin().position)
    }

    /// Drops a connection, and judges nothing by its end.
    pub fn forget(&mut self, connection: ConnectionId) {
        self.model.forget(connection);
    }

    /// Ends the run and its trace. What is still undecided becomes inconclusive, and design advice is given.
    pub fn conclude(&mut self) {
        self.model.conclude();
        if let Some(tracer) = &self.tracer {
            tracer.end();
        }
    }

    /// Ends a run that has no tracer, and whose events were each judged into a ledger of the caller's.
    pub fn conclude_into(&mut self, ledger: &mut Ledger) {
        self.model.conclude_into(ledger);
    }
}

/// The frame of a `Sent` or `Received` event.
pub fn frame_of(event: &Event) -> Option<&Frame> {
    match &event.kind {
        EventKind::Sent(frame, _) | EventKind::Received(frame, _) => Some(frame),
        _ => None,
    }
}

/// The JSON of an event's frame, or null where there is none.
pub fn json_of(event: &Event) -> &Value {
    frame_of(event).map_or(&Value::Null, Frame::value)
}

/// The bytes of an event's frame, which are empty where there is none.
pub fn bytes_of(event: &Event) -> &[u8] {
    frame_of(event).map_or(&[], |frame| &frame.bytes)
}

/// The name and version in a `serverInfo` or `clientInfo`, as a report shows them.
pub fn implementation_name(info: &Value) -> Option<String> {
    let name = format!("{} {}", info["name"].as_str()?, wire::text(&info["version"]));
    Some(wire::clip(name.trim(), MAX_NAME_LENGTH))
}
