//! Following the pages of a list.

use super::conduct::{Conduct, Due, Recent, Request, Shared};
use crate::{
    Digest, Mark, Method,
    finding::breach,
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};

pub static RULES: &[&Rule] = &[&FOLLOWS_PAGES, &CURSOR_OPAQUE, &NOT_ACROSS_SESSIONS, &BAD_CURSOR_RESTARTS];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    given: Recent,
    /// The latest page that had a cursor, with the method of its list.
    latest: Option<(Method, Mark)>,
    /// The same for the list of tools.
    more_tools: Option<Mark>,
    has_followed: bool,
    /// Another session had been given a cursor before this one was.
    has_forerunner: bool,
    refused: Option<(Method, Digest, Mark)>,
}

pub static FOLLOWS_PAGES: Rule = Rule {
    id: "pagination/client-follows-pages",
    side: Side::Client,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#implementation-guidelines"),
    need: Need::Trace("a list has several pages"),
    summary: "The client follows `nextCursor`, even an empty one. One that calls tools and never asks for a second \
              page hides the rest from the model.",
    fix: "Repeat the request with the cursor until a result has none.",
};

pub static CURSOR_OPAQUE: Rule = Rule {
    id: "pagination/cursor-opaque",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#implementation-guidelines"),
    need: Need::Trace("the client sends a cursor"),
    summary: "A cursor is sent back exactly as it came.",
    fix: "Do not parse, build or re-encode cursors.",
};

pub static NOT_ACROSS_SESSIONS: Rule = Rule {
    id: "pagination/cursor-not-across-sessions",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#implementation-guidelines"),
    need: Need::Trace("the client sends a cursor after another session was given one"),
    summary: "A cursor is used only in the session that was given it.",
    fix: "Drop cursors with their session.",
};

pub static BAD_CURSOR_RESTARTS: Rule = Rule {
    id: "cache/bad-cursor-restarts",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/caching#interaction-with-pagination"),
    need: Need::Trace("the server refuses a cursor"),
    summary: "When a cursor is refused, the client drops its pages and starts the list over.",
    fix: "Ask again with no cursor.",
};

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, shared: &Shared, request: &Request) {
    let memory = &mut conduct.pagination;
    if let Some(page) = memory.more_tools.filter(|_| request.method == Method::CallTool && !memory.has_followed) {
        let found = breach("The client called a tool, and never asked for the second page of the list.");
        conduct.debts.owe(judge, &FOLLOWS_PAGES, Digest::default(), Due::AtEnd, found.citing([page]).about(""));
        memory.more_tools = None;
    }
    if request.method.list().is_none() {
        return;
    }
    let sent = &request.params["cursor"];
    let cursor = sent.as_str().map(Digest::of);
    let wrong = |why: &str| breach(format!("The client sent the cursor {}, {why}.", brief(sent))).at("/params/cursor");
    if let Some((_, refused, mark)) = memory.refused.take_if(|(method, ..)| *method == request.method) {
        judge.check(&BAD_CURSOR_RESTARTS, cursor != Some(refused), || wrong("although it was refused").citing([mark]));
    }
    let Some(cursor) = cursor else { return };
    memory.has_followed = true;
    conduct.debts.settle(&FOLLOWS_PAGES, Digest::default());
    let page = memory.latest.filter(|(method, _)| *method == request.method).map(|(_, mark)| mark);
    if memory.given.has(cursor) {
        judge.pass(&FOLLOWS_PAGES);
        judge.pass(&CURSOR_OPAQUE);
        if memory.has_forerunner {
            judge.pass(&NOT_ACROSS_SESSIONS);
        }
    } else if !memory.given.is_whole() || judge.is_modern() && (page.is_none() || shared.cursors.has(cursor)) {
        // A stateless client may keep a cursor for as long as it likes.
        judge.doubt(&CURSOR_OPAQUE, "The client sent a cursor that it may have been given earlier.");
    } else if shared.cursors.has(cursor) {
        judge.fail(&NOT_ACROSS_SESSIONS, wrong("which another session was given"));
    } else {
        judge.fail(&CURSOR_OPAQUE, wrong("which the server never gave").citing(page));
    }
}

pub(super) fn on_reply(judge: &Judge, conduct: &mut Conduct, shared: &mut Shared, response: &Response) {
    let (memory, method) = (&mut conduct.pagination, response.request.method);
    if method.list().is_none() {
        return;
    }
    if let Some(next) = response.result().and_then(|result| result["nextCursor"].as_str()).map(Digest::of) {
        memory.has_forerunner |= memory.latest.is_none() && !shared.cursors.is_empty();
        memory.given.insert(next);
        shared.cursors.insert(next);
        memory.latest = Some((method, judge.mark));
        memory.more_tools = (method == Method::ListTools).then_some(judge.mark).or(memory.more_tools);
    } else if let Some(cursor) = response.request.cursor.filter(|_| response.code() == Some(wire::INVALID_PARAMS)) {
        memory.refused = Some((method, cursor, judge.mark));
    }
}
