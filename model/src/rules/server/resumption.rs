//! The ids of events, and what a stream replays when a client resumes it by one.

use crate::{StreamId, Via, finding::breach, protocol::EventId, rule::prelude::*, rules::Judge, wire::RequestId};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&EVENT_IDS_UNIQUE, &REPLAY_SAME_STREAM];

pub static EVENT_IDS_UNIQUE: Rule = Rule {
    id: "http/event-ids-unique",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#resumability-and-redelivery"),
    need: Need::ServerThat("gives its events ids"),
    summary: "An event id is unique in its session, since it is all that a resuming client sends.",
    fix: "Put the stream's id in the event's id.",
};

pub static REPLAY_SAME_STREAM: Rule = Rule {
    id: "http/replay-same-stream-only",
    side: Side::Server,
    levels: &[(Level::Must, Span(V2025_03_26, V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports#resumability-and-redelivery"),
    need: Need::ServerThat("resumes streams"),
    summary: "A resumed stream replays nothing that belonged to another.",
    fix: "Filter the event store by the stream that `Last-Event-ID` names.",
};

pub(super) fn on_event_id(judge: &mut Judge, via: &Via, EventId { stream, earlier }: EventId) {
    let id = via.id.as_deref().unwrap_or_default();
    let cited = earlier.map(|(_, mark)| mark);

    let is_resumed = stream != via.stream;
    if is_resumed {
        judge.check(&REPLAY_SAME_STREAM, earlier.is_none_or(|(first, _)| first == stream), || {
            breach(format!("A resumed stream replayed the event {id:?} of another stream.")).citing(cited)
        });
    } else {
        judge.check(&EVENT_IDS_UNIQUE, earlier.is_none(), || {
            breach(format!("The event id {id:?} was used twice.")).citing(cited).about("")
        });
    }
}

/// A response belongs to the stream of its request, even if it is replayed under a new event id, or none.
pub(super) fn on_response(judge: &mut Judge, resumed: StreamId, response: &Value) {
    let requests = &judge.connection.requests;
    let Some(id) = RequestId::of(&response["id"]).filter(|id| !requests.is_pending(id)) else { return };
    let Some(request) = requests.finished(&id) else { return };

    if let Some(answer) = request.answer
        && !answer.is(judge.mark)
        && request.stream != Some(resumed)
    {
        let text = format!("A resumed stream replayed the response to request {id}, which had a stream of its own.");
        judge.fail(&REPLAY_SAME_STREAM, breach(text).at("/id").citing([answer]));
    }
}
