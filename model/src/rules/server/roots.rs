//! Roots: the folders that a client lets a server work in, and which can change.

use crate::{
    Capability,
    finding::breach,
    judge::{Judge, Response},
    rule::prelude::*,
    waits::NOTIFICATION_DELAY,
};

pub static RULES: &[&Rule] = &[&HANDLES_CHANGES, &RELISTS, &SURVIVES_MISSING];

pub static HANDLES_CHANGES: Rule = Rule {
    id: "roots/server-handles-changes",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/roots#implementation-guidelines"),
    need: Need::Suite,
    summary: "The server takes `notifications/roots/list_changed` in its stride, whether or not it uses roots.",
    fix: "Handle the notification, or ignore it.",
};

pub static SURVIVES_MISSING: Rule = Rule {
    id: "roots/server-survives-missing",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/roots#security-considerations"),
    need: Need::Tool("asks for roots"),
    summary: "The server copes with a client that has no roots, or fails to list them.",
    fix: "Check for an error and for an empty list before taking the first root.",
};

pub static RELISTS: Rule = Rule {
    id: "roots/server-relists",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#rootslistchangednotification"),
    need: Need::Sight("asks for roots when a session opens"),
    summary: "A server that keeps the client's roots asks again when they change. It goes on using folders that it \
              has lost otherwise.",
    fix: "Send `roots/list` in the handler of `notifications/roots/list_changed`.",
};

pub(crate) fn on_asked(judge: &mut Judge) {
    if judge.connection.inputs.stale_roots.take().is_some() {
        judge.pass(&RELISTS);
    }
    // With no call so far, no call can have been the reason.
    if judge.connection.called.is_none()
        && judge.connection.pending_requests().all(|(_, request)| !request.method.takes_input())
    {
        judge.connection.inputs.kept_roots.get_or_insert(judge.mark);
    }
}

pub(crate) fn on_changed(judge: &mut Judge) {
    // A client that says so has invited the question, whatever it declared.
    judge.connection.client = judge.connection.client.with(Capability::Roots);
    // A server that is still waiting for the list will get the new one.
    let is_owed = judge.connection.client.has(Capability::RootsListChanged) && !judge.connection.is_asking();
    if is_owed && judge.connection.inputs.kept_roots.is_some() {
        judge.connection.inputs.stale_roots.get_or_insert((judge.now, judge.mark));
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let inputs = &mut judge.connection.inputs;
    if let Some((_, mark)) = inputs.stale_roots.take_if(|(since, _)| *since + NOTIFICATION_DELAY <= response.request.at)
    {
        let found = breach("The server asked for roots once, and not again when they had changed.");
        let asked = inputs.kept_roots.take();
        judge.fail(&RELISTS, found.citing(asked.into_iter().chain([mark])).about(""));
    }
}
