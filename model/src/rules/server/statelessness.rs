//! A stateless request is served the same whoever says that they sent it, and wherever it arrives.

use crate::{
    Caller, ConnectionId, Digest, ListKind, Mark, Method, Oddity, finding::breach, protocol::Response,
    rule::prelude::*, rules::Judge, wire,
};

pub static RULES: &[&Rule] = &[&IDENTITY, &NO_AFFINITY];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    disguises: Vec<Disguise>,
}

/// A list that was asked for under a made-up `clientInfo`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Disguise {
    order: u32,
    /// The digest of the method and the client's name.
    asker: Digest,
    shown: Digest,
    marks: [Mark; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    /// The latest that any list gave out.
    cursor: Option<IssuedCursor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct IssuedCursor {
    method: Method,
    cursor: Digest,
    connection: ConnectionId,
    caller: Caller,
    marks: [Mark; 2],
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let Some(kind) = response.request.method.list() else { return };
    if !judge.is_modern() {
        return;
    }

    if response.is(Oddity::OtherClient) {
        on_disguised(judge, response, kind);
    } else {
        on_page(judge, response);
    }
}

pub static NO_AFFINITY: Rule = Rule {
    id: "stateless/no-connection-affinity",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#statelessness"),
    need: Need::ServerThat("pages a list"),
    summary: "A cursor that one connection was given works on another, and in another process. Behind a load \
              balancer, the next page goes anywhere.",
    fix: "Put the position in the cursor, and sign it with a key that all processes share, if at all.",
};

fn on_page(judge: &mut Judge, response: &Response) {
    let (request, caller) = (response.request, judge.connection.link.caller);

    if let Some(issued) = judge.memory.server.statelessness.cursor
        && response.answers(issued.method)
        && request.cursor == Some(issued.cursor)
        && caller == issued.caller
        && judge.id != issued.connection
    {
        judge.check(&NO_AFFINITY, response.result().is_some(), || {
            breach(format!("A cursor from another connection drew {}.", response.describe())).citing(issued.marks)
        });
    } else if let Some(cursor) = response.complete().and_then(|result| result["nextCursor"].as_str()) {
        judge.memory.server.statelessness.cursor = Some(IssuedCursor {
            method: request.method,
            cursor: Digest::of(cursor),
            connection: judge.id,
            caller,
            marks: [request.mark, judge.mark],
        });
    }
}

fn on_disguised(judge: &mut Judge, response: &Response, kind: ListKind) {
    let request = response.request;
    let items = response.complete().map_or(&[][..], |result| wire::items(&result[kind.member()]));

    let disguises = &mut judge.memory.connection.statelessness.disguises;
    disguises.push(Disguise {
        order: request.order,
        asker: Digest::of((request.method, &request.name)),
        shown: items.iter().map(Digest::of_json).fold(Digest::of(response.code()), Digest::plus),
        marks: [request.mark, judge.mark],
    });
    disguises.sort_by_key(|disguise| disguise.order);

    // It takes two for each of two names to tell a list that goes by the name from one that changes by itself.
    if let Ok(four) = <[Disguise; 4]>::try_from(disguises.clone()) {
        disguises.clear();
        compare(judge, &four);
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

/// Neither a change over time nor one at every other request gives the pattern A, B, B, A.
fn compare(judge: &mut Judge, disguises: &[Disguise; 4]) {
    let [a, b, b_again, a_again] = disguises;
    let agree = |one: &Disguise, other: &Disguise| one.asker == other.asker && one.shown == other.shown;

    if agree(a, a_again) && agree(b, b_again) && a.asker != b.asker {
        judge.check(&IDENTITY, a.shown == b.shown, || {
            breach("Two clients that differ only by their names are shown different lists.")
                .citing(disguises.iter().flat_map(|disguise| disguise.marks))
        });
    }
}
