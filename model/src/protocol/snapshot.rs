//! The gist of a connection's state at one moment, small enough to keep for every event.

use super::{Items, Phase, State};
use crate::{ConnectionId, ListKind, LogLevel, Trigger};

#[derive(Clone, Copy, Debug)]
pub struct Snapshot {
    /// `None` on a stateless connection.
    phase: Option<Phase>,
    is_closing: bool,
    is_lost: bool,
    in_flight: usize,
    /// The only request in flight.
    sole: Option<SoleRequest>,
    subscriptions: usize,
    /// For each list that has been fetched whole, its length.
    listed: [Option<usize>; 4],
    /// How many things have been announced as changed.
    announced: usize,
    log_floor: Option<LogLevel>,
}

#[derive(Clone, Copy, Debug)]
struct SoleRequest {
    trigger: Trigger,
    progress: Option<f64>,
    is_cancelled: bool,
}

impl State {
    /// `None` once the connection has closed. It walks no collection, since it is taken at every event.
    pub fn snapshot(&self, id: ConnectionId) -> Option<Snapshot> {
        let connection = self.connection(id)?;

        let in_flight = connection.requests.count();
        let sole = match connection.requests.in_flight().next() {
            Some(request) if in_flight == 1 => Some(SoleRequest {
                trigger: request.trigger(),
                progress: request.progress.map(|progress| progress.value()),
                is_cancelled: request.cancelled.is_some(),
            }),
            _ => None,
        };

        Some(Snapshot {
            phase: if connection.revision().is_modern() { None } else { Some(connection.phase()) },
            is_closing: connection.is_closing(),
            is_lost: self.is_lost(id),
            in_flight,
            sole,
            subscriptions: connection.subscriptions.count(),
            listed: ListKind::ALL.map(|kind| connection.catalog.items(kind).map(Items::len)),
            announced: connection.catalog.announced_subjects(),
            log_floor: connection.log_floor.map(|floor| floor.level),
        })
    }
}

impl Snapshot {
    /// A phrase for each fact.
    pub fn facts(&self) -> Vec<String> {
        let mut facts = vec![self.phase_in_words().to_owned()];

        if let Some(sole) = self.sole {
            facts.push(format!("in flight: {}", sole.trigger));
            if let Some(progress) = sole.progress {
                facts.push(format!("progress: {progress}"));
            }
            if sole.is_cancelled {
                facts.push("cancelled".into());
            }
        } else {
            facts.push(format!("in flight: {}", self.in_flight));
        }

        for (kind, length) in ListKind::ALL.into_iter().zip(self.listed) {
            if let Some(length) = length {
                facts.push(format!("{}: {length}", kind.name()));
            }
        }

        if self.subscriptions > 0 {
            facts.push(format!("subscriptions made: {}", self.subscriptions));
        }
        if self.announced > 0 {
            facts.push(format!("announced as changed: {}", self.announced));
        }
        if let Some(level) = self.log_floor {
            facts.push(format!("log level: {}", level.name()));
        }
        facts
    }

    fn phase_in_words(&self) -> &'static str {
        match self.phase {
            _ if self.is_lost => "server lost",
            _ if self.is_closing => "closing",
            None => "stateless",
            Some(Phase::New) => "not initialized",
            Some(Phase::Initializing) => "initializing",
            Some(Phase::Negotiated) => "negotiated",
            Some(Phase::Ready) => "session ready",
        }
    }
}
