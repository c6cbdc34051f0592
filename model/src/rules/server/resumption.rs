//! The ids of events, and what a stream replays when a client resumes it by one.

use crate::{
    Digest, StreamId,
    finding::breach,
    judge::Judge,
    rule::prelude::*,
    state::{Purpose, Stream},
    wire::RequestId,
};
use serde_json::Value;

const MAX_EVENT_IDS: usize = 2048;

pub static RULES: &[&Rule] = &[&EVENT_IDS_UNIQUE, &REPLAY_SAME_STREAM];

pub static EVENT_IDS_UNIQUE: Rule = Rule {
    id: "http/event-ids-unique",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#resumability-and-redelivery"),
    need: Need::Sight("gives its events ids"),
    summary: "An event id is unique in its session, since it is all that a resuming client sends.",
    fix: "Put the stream's id in the event's id.",
};

pub static REPLAY_SAME_STREAM: Rule = Rule {
    id: "http/replay-same-stream-only",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#resumability-and-redelivery"),
    need: Need::Sight("resumes streams"),
    summary: "A resumed stream replays nothing that belonged to another.",
    fix: "Filter the event store by the stream that `Last-Event-ID` names.",
};

/// Says whether the event is a new one, and not a replay.
pub(crate) fn on_event_id(judge: &mut Judge, stream: &Stream, id: StreamId, event_id: &str) -> bool {
    let (event_ids, digest) = (&mut judge.connection.streams.event_ids, Digest::of(event_id.as_bytes()));
    if event_ids.len() >= MAX_EVENT_IDS {
        event_ids.retain(|_, (origin, _)| origin.0 + MAX_EVENT_IDS as u64 / 8 > id.0);
        event_ids.pop_first();
    }
    let earlier = event_ids.get(&digest).copied();
    let origin = if let Purpose::Resume(origin) = stream.purpose { origin } else { id };
    event_ids.entry(digest).or_insert((origin, judge.mark));
    let cited = earlier.map(|(_, mark)| mark);
    if origin != id {
        let is_own = earlier.is_none_or(|(first, _)| first == origin);
        judge.check(&REPLAY_SAME_STREAM, is_own, || {
            breach(format!("A resumed stream replayed the event {event_id:?} of another stream.")).citing(cited)
        });
        return earlier.is_none();
    }
    judge.check(&EVENT_IDS_UNIQUE, earlier.is_none(), || {
        breach(format!("The event id {event_id:?} was used twice.")).citing(cited).about("")
    });
    true
}

/// A response belongs to the stream of its request, even if it is replayed under a new event id, or none.
pub(crate) fn on_client_response(judge: &mut Judge, resumed: StreamId, response: &Value) {
    let Some(id) = RequestId::of(&response["id"]) else { return };
    let Some(finished) = judge.connection.finished.get(&id).filter(|_| judge.connection.pending_request(&id).is_none())
    else {
        return;
    };
    let (own, answer) = (finished.stream, finished.answer);

    if answer.is_some() && own != Some(resumed) {
        let text = format!("A resumed stream replayed the response to request {id}, which had a stream of its own.");
        judge.fail(&REPLAY_SAME_STREAM, breach(text).at("/id").citing(answer));
    }
}
