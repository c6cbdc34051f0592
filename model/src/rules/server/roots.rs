//! Roots: the folders that a client lets a server work in, and which can change.

use crate::{
    Mark, Method, Oddity,
    finding::breach,
    protocol::{Moment, Response},
    rule::prelude::*,
    rules::Judge,
    waits::NOTIFICATION_DELAY,
};
use std::time::Duration;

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// The server asked for roots with no request to serve, so it keeps them.
    kept: Option<Mark>,
    /// The client has since said that they changed.
    changed: Option<Moment>,
}

impl Memory {
    /// From when the server's silence about changed roots can be judged.
    pub fn due(&self) -> Option<Duration> {
        Some(self.changed?.at + NOTIFICATION_DELAY)
    }
}

pub static RELISTS: Rule = Rule {
    id: "roots/server-relists",
    side: Side::Server,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#rootslistchangednotification"),
    need: Need::ServerThat("asks for roots when a session opens"),
    summary: "A server that keeps the client's roots asks again when they change. It goes on using folders that it \
              has lost otherwise.",
    fix: "Send `roots/list` in the handler of `notifications/roots/list_changed`.",
};

/// The server has sent `roots/list`.
pub(super) fn on_asked(judge: &mut Judge) {
    if judge.memory.connection.roots.changed.take().is_some() {
        judge.pass(&RELISTS);
    }

    // With no call so far, no call can have been the reason.
    let requests = &judge.connection.requests;
    if !requests.has_called_a_tool() && !requests.has_call_in_flight() {
        judge.memory.connection.roots.kept.get_or_insert(judge.mark);
    }
}

pub(crate) fn on_notification_sent(judge: &mut Judge, method: Method, oddity: Option<Oddity>) {
    if method != Method::RootsChanged || oddity.is_some() {
        return;
    }

    // A server that is still waiting for the list will get the new one.
    let is_declared = judge.connection.handshake.usable_by_server().has(Capability::RootsListChanged);
    if is_declared && !judge.connection.is_asking() && judge.memory.connection.roots.kept.is_some() {
        let moment = judge.moment();
        judge.memory.connection.roots.changed.get_or_insert(moment);
    }
}

/// The response to a request that was sent late enough shows that the server has had its time.
pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let memory = &mut judge.memory.connection.roots;
    if memory.due().is_none_or(|due| response.request.at < due) {
        return;
    }

    let Memory { kept, changed } = std::mem::take(memory);
    let found = breach("The server asked for roots once, and not again when they had changed.");
    judge.fail(&RELISTS, found.citing(kept).citing(changed.map(|changed| changed.mark)).about(""));
}
