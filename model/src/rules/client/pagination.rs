//! Following the pages of a list.

use super::{
    conduct::{Conduct, Shared},
    debts::Due,
    recent::Recent,
    request::Request,
};
use crate::{
    Digest, Mark, Method,
    finding::{Breach, breach},
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};

pub static RULES: &[&Rule] =
    &[&FOLLOWS_PAGES, &EMPTY_CURSOR, &CURSOR_OPAQUE, &NOT_ACROSS_SESSIONS, &BAD_CURSOR_RESTARTS];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// The cursors that this connection has been given.
    given: Recent,
    /// The latest page that had a cursor.
    latest: Option<Page>,
    /// The latest page of tools that had a cursor.
    more_tools: Option<Mark>,
    /// A page of tools whose cursor is empty, and has not been sent back.
    empty_cursor: Option<Mark>,
    has_sent_cursor: bool,
    /// Another session had been given a cursor before this one was.
    follows_other_session: bool,
    refused: Option<RefusedCursor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Page {
    method: Method,
    mark: Mark,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct RefusedCursor {
    method: Method,
    cursor: Digest,
    error: Mark,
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

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, shared: &Shared, request: &Request) {
    let memory = &mut conduct.pagination;
    if request.method == Method::CallTool
        && !memory.has_sent_cursor
        && let Some(page) = memory.more_tools.take()
    {
        let found = breach("The client called a tool, and never asked for the second page of the list.");
        conduct.debts.owe(judge, &FOLLOWS_PAGES, Digest::default(), Due::AtEnd, found.citing([page]).about(""));
    }
    check_empty_cursor(judge, conduct, request);
    if request.method.list().is_none() {
        return;
    }

    let memory = &mut conduct.pagination;
    let cursor = request.params["cursor"].as_str().map(Digest::of);
    check_restart(judge, memory, request, cursor);

    if let Some(cursor) = cursor {
        memory.has_sent_cursor = true;
        conduct.debts.settle(&FOLLOWS_PAGES, Digest::default());
        check_origin(judge, memory, shared, request, cursor);
    }
}

pub static EMPTY_CURSOR: Rule = Rule {
    id: "pagination/empty-cursor-continues",
    side: Side::Client,
    levels: &[(Level::Advice, Span::LEGACY), (Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#implementation-guidelines"),
    need: Need::Trace("a page has an empty `nextCursor`"),
    summary: "An empty `nextCursor` is a cursor like any other, and not the end of the list.",
    fix: "Test whether the member is there, and not whether it is truthy.",
};

/// A client that follows no cursor at all has not mistaken this one.
fn check_empty_cursor(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    let memory = &mut conduct.pagination;

    if request.method == Method::ListTools && request.params["cursor"] == "" {
        memory.empty_cursor = None;
        conduct.debts.settle(&EMPTY_CURSOR, Digest::default());
        judge.pass(&EMPTY_CURSOR);
    } else if request.method == Method::CallTool
        && memory.has_sent_cursor
        && let Some(page) = memory.empty_cursor.take()
    {
        let found = breach("The client followed other cursors, but took an empty one for the end of the list.");
        conduct.debts.owe(judge, &EMPTY_CURSOR, Digest::default(), Due::AtEnd, found.citing([page]).about(""));
    }
}

fn wrong_cursor(request: &Request, why: &str) -> Breach {
    breach(format!("The client sent the cursor {}, {why}.", brief(&request.params["cursor"]))).at("/params/cursor")
}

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

fn check_restart(judge: &mut Judge, memory: &mut Memory, request: &Request, cursor: Option<Digest>) {
    if let Some(refused) = memory.refused.take_if(|refused| refused.method == request.method) {
        judge.check(&BAD_CURSOR_RESTARTS, cursor != Some(refused.cursor), || {
            wrong_cursor(request, "although it was refused").citing([refused.error])
        });
    }
}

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

fn check_origin(judge: &mut Judge, memory: &Memory, shared: &Shared, request: &Request, cursor: Digest) {
    if memory.given.has(cursor) {
        judge.pass(&FOLLOWS_PAGES);
        judge.pass(&CURSOR_OPAQUE);
        if memory.follows_other_session {
            judge.pass(&NOT_ACROSS_SESSIONS);
        }
        return;
    }

    let latest_page = memory.latest.filter(|page| page.method == request.method).map(|page| page.mark);
    let is_from_elsewhere = shared.cursors.has(cursor);
    // A stateless client may keep a cursor for as long as it likes.
    let may_be_kept = judge.is_modern() && (latest_page.is_none() || is_from_elsewhere);

    if may_be_kept || memory.given.may_have_forgotten() {
        judge.doubt(&CURSOR_OPAQUE, "The client sent a cursor that it may have been given earlier.");
    } else if is_from_elsewhere {
        judge.fail(&NOT_ACROSS_SESSIONS, wrong_cursor(request, "which another session was given"));
    } else {
        judge.fail(&CURSOR_OPAQUE, wrong_cursor(request, "which the server never gave").citing(latest_page));
    }
}

pub(super) fn on_response(judge: &Judge, conduct: &mut Conduct, shared: &mut Shared, response: &Response) {
    let memory = &mut conduct.pagination;
    let method = response.request.method;
    if method.list().is_none() {
        return;
    }

    if response.code() == Some(wire::INVALID_PARAMS)
        && let Some(cursor) = response.request.cursor
    {
        memory.refused = Some(RefusedCursor { method, cursor, error: judge.mark });
    }
    let Some(next) = response.result().and_then(|result| result["nextCursor"].as_str()) else { return };

    if memory.latest.is_none() && !shared.cursors.is_empty() {
        memory.follows_other_session = true;
    }
    memory.given.insert(Digest::of(next));
    shared.cursors.insert(Digest::of(next));

    memory.latest = Some(Page { method, mark: judge.mark });
    if method == Method::ListTools {
        memory.more_tools = Some(judge.mark);
        memory.empty_cursor = next.is_empty().then_some(judge.mark);
    }
}
