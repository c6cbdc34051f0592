//! A stateless request is served the same whoever says that they sent it, and wherever it arrives.

use crate::{
    Digest, Oddity,
    finding::breach,
    judge::{Judge, Response},
    rule::prelude::*,
    state::IssuedCursor,
    wire,
};

/// Two for each of two names, so that a list which changes by itself can be told from one that goes by the name.
const SAMPLES: usize = 4;

pub static RULES: &[&Rule] = &[&IDENTITY, &NO_AFFINITY];

pub static NO_AFFINITY: Rule = Rule {
    id: "stateless/no-connection-affinity",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#statelessness"),
    need: Need::Sight("pages a list"),
    summary: "A cursor that one connection was given works on another, and in another process. Behind a load \
              balancer, the next page goes anywhere.",
    fix: "Put the position in the cursor, and sign it with a key that all processes share, if at all.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let (request, Some(kind)) = (response.request, response.request.method.list().filter(|_| judge.modern())) else {
        return;
    };
    if response.is(Oddity::OtherClient) {
        let items = response.complete().map_or(&[][..], |result| wire::items(&result[kind.member()]));
        let shown = items.iter().map(Digest::of_json).fold(Digest::of(response.code()), Digest::plus);
        judge.connection.disguises.push((
            request.order,
            Digest::of((request.method, &request.name)),
            shown,
            [request.mark, judge.mark],
        ));
        return compare_disguises(judge);
    }
    let (connection, caller) = (judge.id, judge.connection.link.caller);
    let issued = judge.server.cursor.as_ref().filter(|issued| {
        (issued.method, Some(issued.cursor), issued.caller) == (request.method, request.cursor, caller)
            && issued.connection != connection
    });
    if let Some(marks) = issued.filter(|_| request.oddity.is_none()).map(|issued| issued.marks) {
        judge.check(&NO_AFFINITY, response.result().is_some(), || {
            breach(format!("A cursor from another connection drew {}.", response.describe())).citing(marks)
        });
    } else if let Some(cursor) = response.complete().and_then(|result| result["nextCursor"].as_str()) {
        let (method, cursor, marks) = (request.method, Digest::of(cursor), [request.mark, judge.mark]);
        judge.server.cursor = Some(IssuedCursor { method, cursor, connection, caller, marks });
    }
}

pub static IDENTITY: Rule = Rule {
    id: "meta/identity-does-not-steer",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::Offer(Capability::Tools),
    summary: "The name in `clientInfo` changes nothing that the server does. Any client can give any name.",
    fix: "Decide by the request's capabilities and credentials.",
};

fn compare_disguises(judge: &mut Judge) {
    if judge.connection.disguises.len() < SAMPLES {
        return;
    }
    let mut samples = std::mem::take(&mut judge.connection.disguises);
    samples.sort_by_key(|(order, ..)| *order);
    // Neither a change over time nor one at every other request gives the pattern A, B, B, A.
    let [a, b, again_b, again_a] = [0, 1, 2, 3].map(|index| (samples[index].1, samples[index].2));
    if a == again_a && b == again_b && a.0 != b.0 {
        judge.check(&IDENTITY, a.1 == b.1, || {
            breach("Two clients that differ only by their names are shown different lists.")
                .citing(samples.iter().flat_map(|(.., marks)| *marks))
        });
    }
}
