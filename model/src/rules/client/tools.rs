//! Tools: a client calls what it has seen listed, in a list that is still good.

use super::{
    caching,
    conduct::{CROSSING, Conduct, Due, Request, Shared},
};
use crate::{
    Digest, ListKind, Mark, Method, Oddity, Rule, TaskSupport,
    finding::{Breach, breach},
    mirror::{self, Param},
    protocol::{PendingRequest, Response},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use compact_str::CompactString;
use std::{collections::BTreeMap, time::Duration};

const MAX_TOOLS: usize = 1 << 14;

pub static RULES: &[&Rule] = &[&LISTED_BEFORE_CALLED, &RELIST];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// Every tool that the client has been shown, even on a page of a listing that it did not finish.
    seen: BTreeMap<CompactString, Tool>,
    change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tool {
    pub headers: Vec<Param>,
    /// The cursor of its page.
    pub page: Option<Digest>,
    pub tasks: TaskSupport,
    pub mark: Mark,
}

impl Memory {
    /// The tool as listed, unless the server has announced a change since.
    pub fn current(&self, name: &str) -> Option<&Tool> {
        self.seen.get(name).filter(|_| !self.change.is_announced())
    }
}

/// Where the client stands with the change notifications of one list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Change {
    #[default]
    None,
    /// When, and whether a later response has come, so that the client has been able to read that far.
    Announced(Duration, Mark, bool),
    Relisted,
}

impl Change {
    pub fn is_announced(self) -> bool {
        matches!(self, Self::Announced(..))
    }

    pub fn announce(&mut self, judge: &Judge) {
        if !self.is_announced() {
            *self = Self::Announced(judge.now, judge.mark, false);
        }
    }

    pub fn on_reply(&mut self) {
        if let Self::Announced(.., is_read) = self {
            *is_read = true;
        }
    }

    pub fn relist(&mut self) {
        if self.is_announced() {
            *self = Self::Relisted;
        }
    }

    /// Judges a request that relies on the list. A client may take a moment to act on the notification.
    pub fn rely(self, judge: &mut Judge, conduct: &mut Conduct, rule: &'static Rule, found: impl Fn() -> Breach) {
        match self {
            Self::Announced(at, mark, _) if at + CROSSING < judge.now => judge.fail(rule, found().citing([mark])),
            Self::Announced(_, mark, true) => {
                conduct.debts.owe(judge, rule, Digest::default(), Due::AfterOrAtEnd(CROSSING), found().citing([mark]));
            }
            Self::Relisted => judge.pass(rule),
            _ => {}
        }
    }
}

fn unlisted(name: &str) -> Breach {
    breach(format!("The client called {:?}, which it has not seen listed.", wire::clip(name, 60))).at("/params/name")
}

fn stale() -> Breach {
    breach("The client called a tool without listing again after a change.")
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

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, shared: &Shared, request: &Request) {
    if request.method == Method::ListTools {
        conduct.tools.change.relist();
        conduct.debts.settle(&RELIST, Digest::default());
    }
    if request.method != Method::CallTool || !request.params["name"].is_string() {
        return;
    }
    let Some(tool) = conduct.tools.seen.get(request.subject) else {
        // A client may keep a list for longer than a connection.
        let may_be_known = shared.tools.has(Digest::of(request.subject)) || !shared.tools.is_whole();
        return match may_be_known {
            true => {
                judge.doubt(&LISTED_BEFORE_CALLED, "The client called a tool that it may have seen listed earlier.")
            }
            false => judge.fail(&LISTED_BEFORE_CALLED, unlisted(request.subject)),
        };
    };
    judge.pass(&LISTED_BEFORE_CALLED);
    if !conduct.tools.change.is_announced() {
        caching::on_use(judge, &conduct.caching, tool.page);
    }
    conduct.tools.change.rely(judge, conduct, &RELIST, stale);
}

pub(super) fn on_reply(judge: &Judge, conduct: &mut Conduct, shared: &mut Shared, response: &Response) {
    let memory = &mut conduct.tools;
    memory.change.on_reply();
    let Some(result) = response.result().filter(|_| response.request.method == Method::ListTools) else { return };
    for tool in wire::items(&result["tools"]) {
        if memory.seen.len() >= MAX_TOOLS {
            memory.seen.clear();
        }
        let headers = if judge.is_modern() { mirror::params(&tool["inputSchema"]) } else { Vec::new() };
        let kept = Tool { headers, page: response.request.cursor, tasks: TaskSupport::of(tool), mark: judge.mark };
        let name = wire::text(&tool["name"]);
        shared.tools.insert(Digest::of(name));
        memory.seen.insert(name.into(), kept);
    }
}

pub(super) fn on_notification(judge: &Judge, conduct: &mut Conduct, method: Method) {
    if method == Method::ToolsChanged {
        conduct.tools.change.announce(judge);
    }
}

/// The same two rules for mcproof's own calls. It knows at once all that the model knows, so it gets no leeway.
pub(crate) fn on_own_request(judge: &mut Judge, request: &PendingRequest) {
    if request.method != Method::CallTool || judge.connection.link.is_observed() {
        return;
    }
    if matches!(request.oddity, Some(Oddity::UnlistedTool | Oddity::UnknownTool)) {
        judge.fail(&LISTED_BEFORE_CALLED, unlisted(&request.name).facet(request.trigger()));
    } else if request.oddity.is_none_or(|oddity| !oddity.is_malformed() && oddity != Oddity::Unadvertised)
        && !judge.connection.knows(ListKind::Tools)
    {
        judge.fail(&RELIST, stale());
    }
}
