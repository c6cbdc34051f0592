//! What is remembered of observed clients. All of it is bounded.

use super::{
    authorization, caching, completion, headers, lifecycle, pagination, resources, responses, roots, round_trips,
    sessions, streams, tasks, tools,
};
use crate::{
    ConnectionId, Digest, Mark, Method, Rule, StreamId,
    finding::Breach,
    protocol::{PendingRequest, Provocation},
    rules::Judge,
    wire::{self, RequestId},
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// A message that the client sends this soon after one of the server's may have crossed it on the way.
pub const CROSSING: Duration = Duration::from_secs(1);

const MAX_DEBTS: usize = 64;
const MAX_RECENT: usize = 4096;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Clients {
    pub(super) each: BTreeMap<ConnectionId, Box<Conduct>>,
    pub(super) shared: Shared,
}

impl Clients {
    /// The memory of one connection's client, and what all connections share.
    pub(super) fn of(&mut self, id: ConnectionId) -> (&mut Conduct, &mut Shared) {
        (self.each.entry(id).or_default(), &mut self.shared)
    }

    pub fn forget(&mut self, id: ConnectionId) {
        self.each.remove(&id);
    }

    pub fn assume_probed(&mut self) {
        self.shared.has_probed = true;
    }
}

/// What outlasts a connection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Shared {
    pub has_probed: bool,
    /// The answer to `initialize`, and whether the session has been used since.
    pub session: Option<(Mark, bool)>,
    /// A session has ended with 404, and none has been opened since.
    pub has_expired: bool,
    pub cursors: Recent,
    /// The names of the tools that any connection has been shown.
    pub tools: Recent,
}

/// One client on one connection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Conduct {
    pub requests: u64,
    pub debts: Debts,
    /// Requests that were refused with an HTTP status, and may be sent again as they were.
    pub turned_away: Recent,
    /// The method that drew error -32022, the versions that it listed, and where.
    pub refused_version: Option<(Method, Vec<Value>, Mark)>,
    pub closed_stdin: Option<(Duration, Mark)>,
    pub authorization: authorization::Memory,
    pub caching: caching::Memory,
    pub completion: completion::Memory,
    pub headers: headers::Memory,
    pub lifecycle: lifecycle::Memory,
    pub pagination: pagination::Memory,
    pub resources: resources::Memory,
    pub responses: responses::Memory,
    pub roots: roots::Memory,
    pub round_trips: round_trips::Memory,
    pub sessions: sessions::Memory,
    pub streams: streams::Memory,
    pub tasks: tasks::Memory,
    pub tools: tools::Memory,
}

/// A request from the client.
pub(super) struct Request<'a> {
    pub id: RequestId,
    pub name: &'a str,
    pub method: Method,
    pub params: &'a Value,
    pub meta: &'a Value,
    /// The tool, prompt or URI that it names.
    pub subject: &'a str,
}

impl<'a> Request<'a> {
    pub fn new(id: RequestId, name: &'a str, params: &'a Value) -> Self {
        let method = Method::of(name);
        let subject = method.name_key().map_or("", |key| wire::text(&params[key]));
        Self { id, name, method, params, meta: &params["_meta"], subject }
    }

    /// Equal for a request and its repetition.
    pub fn signature(&self) -> Digest {
        Digest::of((self.method, self.subject, self.params.get("arguments").map(Digest::of_json).unwrap_or_default()))
    }
}

/// The same for a request in flight.
pub(super) fn signature(request: &PendingRequest) -> Digest {
    Digest::of((request.method, request.provocation().subject.as_str(), request.arguments))
}

/// The requests whose responses are still to come on a stream.
pub(super) fn awaited<'a>(
    judge: &'a Judge,
    stream: StreamId,
) -> impl Iterator<Item = (&'a RequestId, &'a PendingRequest)> {
    let requests = judge.connection.streams.get(stream).into_iter().flat_map(|stream| &stream.requests);
    requests
        .filter_map(|id| Some((id, judge.connection.pending_request(id)?)))
        .filter(|(_, request)| request.cancelled.is_none())
}

/// A set that forgets its older half when it is full.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Recent([BTreeSet<Digest>; 2]);

impl Recent {
    pub fn insert(&mut self, digest: Digest) {
        if self.0[0].len() >= MAX_RECENT {
            self.0[1] = std::mem::take(&mut self.0[0]);
        }
        self.0[0].insert(digest);
    }

    pub fn has(&self, digest: Digest) -> bool {
        self.0.iter().any(|half| half.contains(&digest))
    }

    pub fn is_empty(&self) -> bool {
        self.0[0].is_empty()
    }

    /// Whether what it lacks was never put in.
    pub fn is_whole(&self) -> bool {
        self.0[1].is_empty()
    }
}

/// When a debt has gone unpaid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Due {
    /// The client is still sending after this long. One that has left owes nothing.
    After(Duration),
    /// The same, or the conversation ends.
    AfterOrAtEnd(Duration),
    AtEnd,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Debt {
    rule: &'static Rule,
    key: Digest,
    due: Due,
    since: (Duration, Mark),
    provocation: Provocation,
    breach: Breach,
}

/// Failures that stand only if the client does not soon do what it owes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Debts(Vec<Debt>);

impl Debts {
    /// `key` tells apart the debts of one rule.
    pub fn owe(&mut self, judge: &Judge, rule: &'static Rule, key: Digest, due: Due, breach: Breach) {
        let is_new = self.0.iter().all(|debt| (debt.rule, debt.key) != (rule, key));
        if is_new && judge.applies(rule) && self.0.len() < MAX_DEBTS {
            self.0.push(Debt {
                rule,
                key,
                due,
                since: (judge.now, judge.mark),
                provocation: judge.provocation.clone(),
                breach,
            });
        }
    }

    /// Says whether there was such a debt.
    pub fn settle(&mut self, rule: &'static Rule, key: Digest) -> bool {
        self.0.extract_if(.., |debt| (debt.rule, debt.key) == (rule, key)).count() > 0
    }

    pub fn collect(&mut self, judge: &mut Judge, is_end: bool) {
        let (now, mark) = (judge.now, judge.mark);
        let is_due = |debt: &mut Debt| match debt.due {
            Due::After(time) => !is_end && debt.since.0 + time < now,
            Due::AfterOrAtEnd(time) => is_end || debt.since.0 + time < now,
            Due::AtEnd => is_end,
        };
        for debt in self.0.extract_if(.., is_due) {
            (judge.mark, judge.provocation) = (debt.since.1, debt.provocation);
            judge.fail(debt.rule, debt.breach);
        }
        judge.mark = mark;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recent_set_keeps_its_newer_half_and_says_when_it_may_have_forgotten() {
        let mut recent = Recent::default();
        (0..MAX_RECENT).for_each(|number| recent.insert(Digest::of(number)));
        assert!(recent.is_whole());
        (MAX_RECENT..=2 * MAX_RECENT).for_each(|number| recent.insert(Digest::of(number)));
        assert!(!recent.is_whole());
        assert_eq!([0, MAX_RECENT, 2 * MAX_RECENT].map(|number| recent.has(Digest::of(number))), [false, true, true]);
    }
}
