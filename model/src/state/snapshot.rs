//! The gist of a connection's state at one moment, small enough to keep for every event.

use super::{Phase, State};
use crate::{ConnectionId, ListKind, LogLevel, Trigger};

#[derive(Clone, Copy, Debug)]
pub struct Snapshot {
    /// `None` on a stateless connection.
    phase: Option<Phase>,
    is_closing: bool,
    is_lost: bool,
    in_flight: usize,
    /// The only request in flight.
    sole: Option<Flight>,
    subscriptions: usize,
    /// For each list that has been fetched whole, its length.
    listed: [Option<usize>; 4],
    /// Change notifications so far, by the number of things that they were about.
    announced: usize,
    log_floor: Option<LogLevel>,
}

#[derive(Clone, Copy, Debug)]
struct Flight {
    trigger: Trigger,
    progress: Option<f64>,
    is_cancelled: bool,
}

impl State {
    /// `None` once the connection has closed. It walks no collection, since it is taken at every event.
    pub fn snapshot(&self, id: ConnectionId) -> Option<Snapshot> {
        let open = self.connection(id)?;
        let sole = open.pending.values().next().filter(|_| open.pending.len() == 1);
        Some(Snapshot {
            phase: (!open.revision.is_modern()).then_some(open.phase),
            is_closing: open.is_closing(),
            is_lost: self.is_lost(id),
            in_flight: open.pending.len(),
            sole: sole.map(|request| Flight {
                trigger: request.trigger(),
                progress: request.progress.map(|(bits, _)| f64::from_bits(bits)),
                is_cancelled: request.cancelled.is_some(),
            }),
            subscriptions: open.subscriptions.len() + open.watched.len(),
            listed: std::array::from_fn(|kind| open.catalog.listed[kind].map(|_| open.catalog.items[kind].len())),
            announced: open.heard.len(),
            log_floor: open.log_floor.map(|(level, ..)| level),
        })
    }
}

impl Snapshot {
    /// A phrase for each fact.
    pub fn facts(&self) -> Vec<String> {
        let phase = match self.phase {
            _ if self.is_lost => "server lost",
            _ if self.is_closing => "closing",
            None => "stateless",
            Some(Phase::New) => "not initialized",
            Some(Phase::Initializing) => "initializing",
            Some(Phase::Negotiated) => "negotiated",
            Some(Phase::Ready) => "session ready",
        };
        let mut facts = vec![phase.to_owned()];
        facts.push(match self.sole {
            Some(sole) => format!("in flight: {}", sole.trigger),
            None => format!("in flight: {}", self.in_flight),
        });
        facts.extend(self.sole.and_then(|sole| sole.progress).map(|progress| format!("progress: {progress}")));
        facts.extend(self.sole.filter(|sole| sole.is_cancelled).map(|_| "cancelled".into()));
        let lists = ListKind::ALL.into_iter().zip(self.listed);
        facts.extend(lists.filter_map(|(kind, length)| Some(format!("{}: {}", kind.name(), length?))));
        let counts = [("subscriptions made", self.subscriptions), ("announced as changed", self.announced)];
        facts.extend(counts.iter().filter(|(_, count)| *count > 0).map(|(what, count)| format!("{what}: {count}")));
        facts.extend(self.log_floor.map(|level| format!("log level: {}", level.name())));
        facts
    }
}
