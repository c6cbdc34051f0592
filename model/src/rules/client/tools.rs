//! A client calls only tools that it has seen listed, in a list that is still good.

use super::{
    caching,
    conduct::{Conduct, Shared, TIME_IN_TRANSIT},
    list_change::ListChange,
    request::Request,
};
use crate::{
    Digest, Endpoint, ListKind, Mark, Method, Oddity, TaskSupport, Visit,
    finding::{Breach, breach},
    mirror::{self, Param},
    protocol::{PendingRequest, Response},
    rule::prelude::*,
    rules::{Judge, server::mirrored::has_invalid_mark},
    schema::subschemas,
    wire,
};
use compact_str::CompactString;
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

const MAX_TOOLS: usize = 1 << 14;

pub static RULES: &[&Rule] = &[&LISTED_BEFORE_CALLED, &RELIST, &DROPS_INVALID, &NO_NETWORK_REFS];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// Every tool that the client has been shown, even on a page of a listing that it did not finish.
    seen: BTreeMap<CompactString, Tool>,
    change: ListChange,
    /// The listing that is under way or was the latest, by its number.
    listing: u32,
    /// The last page of that listing, once it has come.
    end_of_listing: Option<EndOfListing>,
    has_called: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct EndOfListing {
    at: Duration,
    mark: Mark,
    /// A later response has come, so no call can have crossed it.
    is_read: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tool {
    /// The arguments that are marked `x-mcp-header`.
    pub headers: Vec<Param>,
    /// The cursor of its page.
    pub cursor: Option<Digest>,
    pub task_support: TaskSupport,
    pub mark: Mark,
    has_invalid_mark: bool,
    /// The latest listing that had it.
    listing: u32,
}

impl Memory {
    /// The tool as listed, unless the server has announced a change since.
    pub fn current(&self, name: &str) -> Option<&Tool> {
        if self.change.is_announced() { None } else { self.seen.get(name) }
    }
}

fn unlisted(name: &str) -> Breach {
    breach(format!("The client called {:?}, which it has not seen listed.", wire::clip(name, 60))).at("/params/name")
}

fn stale() -> Breach {
    breach("The client called a tool without listing again after a change.")
}

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, shared: &Shared, request: &Request) {
    if request.method == Method::ListTools {
        conduct.tools.change.relist();
        conduct.debts.settle(&RELIST, Digest::default());
    } else if request.method == Method::CallTool && request.params["name"].is_string() {
        conduct.tools.has_called = true;
        on_call(judge, conduct, shared, request.subject);
    }
}

pub static LISTED_BEFORE_CALLED: Rule = Rule {
    id: "invariant/listed-before-called",
    side: Side::Client,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#message-flow"),
    need: Need::Trace("the client calls a tool"),
    summary: "The client calls only tools that it has seen listed. It cannot know the arguments, headers or output of \
              any other.",
    fix: "List the tools before the first call, and refuse a name that is not among them.",
};

pub static RELIST: Rule = Rule {
    id: "invariant/relist-after-change",
    side: Side::Client,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "server/utilities/caching#interaction-with-notifications",
        legacy: "server/tools#message-flow",
    },
    need: Need::Trace("the client calls a tool after the list has changed"),
    summary: "After `notifications/tools/list_changed`, the client lists again before it relies on the old list.",
    fix: "Drop the list in the handler of that notification, and fetch it before the next call.",
};

fn on_call(judge: &mut Judge, conduct: &mut Conduct, shared: &Shared, name: &str) {
    let memory = &conduct.tools;
    let Some(tool) = memory.seen.get(name) else {
        // A client may keep a list for longer than a connection.
        if shared.tools.has(Digest::of(name)) || shared.tools.may_have_forgotten() {
            judge.doubt(&LISTED_BEFORE_CALLED, "The client called a tool that it may have seen listed earlier.");
        } else {
            judge.fail(&LISTED_BEFORE_CALLED, unlisted(name));
        }
        return;
    };

    // Listings that overlap cannot be told apart, and only an unattended client is sure to make one at a time.
    if shared.is_played
        && tool.listing != memory.listing
        && let Some(end) = memory.end_of_listing
        && (end.is_read || end.at + TIME_IN_TRANSIT < judge.now)
    {
        let text = format!("The client called {:?}, which it has seen leave the list.", wire::clip(name, 60));
        return judge.fail(&LISTED_BEFORE_CALLED, breach(text).at("/params/name").citing([end.mark]).facet("left"));
    }
    judge.pass(&LISTED_BEFORE_CALLED);

    if tool.has_invalid_mark {
        let text = format!("The client called {:?}, whose `x-mcp-header` is invalid.", wire::clip(name, 60));
        judge.fail(&DROPS_INVALID, breach(text).at("/params/name").citing([tool.mark]));
    }

    if !memory.change.is_announced() {
        caching::on_tool_call(judge, &conduct.caching, tool.cursor);
    }
    memory.change.check_use(judge, &mut conduct.debts, &RELIST, stale);
}

pub static DROPS_INVALID: Rule = Rule {
    id: "headers/client-drops-invalid-tools",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#schema-extension"),
    need: Need::Trace("a listed tool has an invalid `x-mcp-header`"),
    summary: "A tool with an invalid `x-mcp-header` is left out of the list, and never called.",
    fix: "Check that each mark is a header name, is unique, and stands on a plain string, integer or boolean.",
};

pub(super) fn on_closing(judge: &mut Judge, conduct: &Conduct) {
    let memory = &conduct.tools;
    if memory.has_called && memory.seen.values().any(|tool| tool.has_invalid_mark) {
        judge.pass(&DROPS_INVALID);
    }
}

pub static NO_NETWORK_REFS: Rule = Rule {
    id: "jsonschema/no-network-refs",
    side: Side::Client,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#ref-resolution"),
    need: Need::Trace("`mcproof client` lists a schema that refers to the network"),
    summary: "A `$ref` to a network address is not fetched. A server could otherwise reach the client's own network.",
    fix: "Switch off the retrieval of references in your validator.",
};

pub(super) fn on_visit(judge: &mut Judge, visit: &Visit) {
    if visit.endpoint == Endpoint::Schema {
        let found = breach("The client fetched the target of a `$ref`.");
        judge.fail(&NO_NETWORK_REFS, found.triggered_by(Method::ListTools.into()));
    }
}

pub(super) fn on_end(judge: &mut Judge, shared: &Shared) {
    if shared.has_network_ref {
        judge.pass(&NO_NETWORK_REFS);
    }
}

fn refers_to_network(schema: &Value) -> bool {
    subschemas(schema).into_iter().any(|inner| wire::text(&inner.schema["$ref"]).starts_with("http"))
}

/// The two invariants for mcproof's own calls. It knows at once all that the model knows, so it gets no leeway.
pub(crate) fn on_own_request(judge: &mut Judge, request: &PendingRequest) {
    if request.method != Method::CallTool || judge.connection.link.is_observed() {
        return;
    }
    if matches!(request.oddity, Some(Oddity::UnlistedTool | Oddity::UnknownTool)) {
        return judge.fail(&LISTED_BEFORE_CALLED, unlisted(&request.name).facet(request.trigger()));
    }

    let relies_on_list = request.oddity.is_none_or(|oddity| !oddity.is_malformed() && oddity != Oddity::Unadvertised);
    if relies_on_list && !judge.connection.knows(ListKind::Tools) {
        judge.fail(&RELIST, stale());
    }
}

pub(super) fn on_response(judge: &Judge, conduct: &mut Conduct, shared: &mut Shared, response: &Response) {
    let memory = &mut conduct.tools;
    memory.change.on_response();
    if let Some(end) = &mut memory.end_of_listing {
        end.is_read = true;
    }

    let Some(result) = response.result() else { return };
    if response.request.method != Method::ListTools {
        return;
    }

    if shared.is_played {
        memory.listing += u32::from(response.request.cursor.is_none());
        let end = EndOfListing { at: judge.now, mark: judge.mark, is_read: false };
        memory.end_of_listing = result["nextCursor"].is_null().then_some(end);
    }

    for definition in wire::items(&result["tools"]) {
        let (name, schema) = (wire::text(&definition["name"]), &definition["inputSchema"]);
        shared.has_network_ref |= shared.is_played && refers_to_network(schema);

        let has_invalid_mark = judge.applies(&DROPS_INVALID) && has_invalid_mark(schema);
        let tool = Tool {
            headers: if judge.is_modern() && !has_invalid_mark { mirror::params(schema) } else { Vec::new() },
            has_invalid_mark,
            listing: memory.listing,
            cursor: response.request.cursor,
            task_support: TaskSupport::of(definition),
            mark: judge.mark,
        };

        if memory.seen.len() >= MAX_TOOLS {
            memory.seen.clear();
        }
        memory.seen.insert(name.into(), tool);
        shared.tools.insert(Digest::of(name));
    }
}

pub(super) fn on_notification(judge: &Judge, conduct: &mut Conduct, method: Method) {
    if method == Method::ToolsChanged {
        conduct.tools.change.announce(judge);
    }
}
