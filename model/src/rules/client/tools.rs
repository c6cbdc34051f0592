//! A client calls only tools that it has seen listed, in a list that is still good.

use super::{
    caching,
    conduct::{Conduct, Shared},
    list_change::ListChange,
    request::Request,
};
use crate::{
    Digest, ListKind, Mark, Method, Oddity, TaskSupport,
    finding::{Breach, breach},
    mirror::{self, Param},
    protocol::{PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use compact_str::CompactString;
use std::collections::BTreeMap;

const MAX_TOOLS: usize = 1 << 14;

pub static RULES: &[&Rule] = &[&LISTED_BEFORE_CALLED, &RELIST];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// Every tool that the client has been shown, even on a page of a listing that it did not finish.
    seen: BTreeMap<CompactString, Tool>,
    change: ListChange,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tool {
    /// The arguments that are marked `x-mcp-header`.
    pub headers: Vec<Param>,
    /// The cursor of its page.
    pub cursor: Option<Digest>,
    pub task_support: TaskSupport,
    pub mark: Mark,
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
    judge.pass(&LISTED_BEFORE_CALLED);

    if !memory.change.is_announced() {
        caching::on_tool_call(judge, &conduct.caching, tool.cursor);
    }
    memory.change.check_use(judge, &mut conduct.debts, &RELIST, stale);
}

/// The same two rules for mcproof's own calls. It knows at once all that the model knows, so it gets no leeway.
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

    let Some(result) = response.result() else { return };
    if response.request.method != Method::ListTools {
        return;
    }

    for definition in wire::items(&result["tools"]) {
        let name = wire::text(&definition["name"]);
        let tool = Tool {
            headers: if judge.is_modern() { mirror::params(&definition["inputSchema"]) } else { Vec::new() },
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
