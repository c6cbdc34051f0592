//! The client's end of the stdio transport.

use super::{
    conduct::{Conduct, Shared},
    request::Request,
};
use crate::{Frame, Mark, Method, finding::breach, rule::prelude::*, rules::Judge, wire};
use std::time::Duration;

/// No server can be expected to exit in less.
const LEAST_WAIT_FOR_EXIT: Duration = Duration::from_millis(50);

pub static RULES: &[&Rule] = &[&ONLY_MCP, &SHUTDOWN_ORDER, &PROBES];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    closed_stdin: Option<Closing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Closing {
    at: Duration,
    mark: Mark,
}

pub static ONLY_MCP: Rule = Rule {
    id: "stdio/stdin-only-mcp",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: &[Transport::Stdio],
    clause: Clause::ByEra { modern: "basic/transports/stdio#sending-messages", legacy: "basic/transports#stdio" },
    need: Need::Trace("the client sends a message"),
    summary: "The server's stdin carries MCP messages, one to a line, and nothing else.",
    fix: "Serialize without indentation, and write nothing between messages.",
};

pub(super) fn on_line(judge: &mut Judge, frame: &Frame, is_message: Option<bool>) {
    let Some(is_message) = is_message else { return };

    judge.check(&ONLY_MCP, is_message, || {
        let line = wire::clip(String::from_utf8_lossy(&frame.bytes).trim_end(), 80);
        breach(format!("The client wrote {line:?} to stdin, which is not an MCP message."))
    });
}

pub static PROBES: Rule = Rule {
    id: "stdio/probe-with-discover",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Stdio],
    clause: Clause::At("basic/transports/stdio#backward-compatibility"),
    need: Need::Trace("the client sends a request"),
    summary: "The client's first request is `server/discover`. A legacy server might run any other with the wrong \
              meaning.",
    fix: "Probe once for each server, and keep the answer.",
};

pub(super) fn on_request(judge: &mut Judge, conduct: &Conduct, shared: &Shared, request: &Request) {
    if conduct.requests > 0 {
        return;
    }

    // A client that has probed an earlier process may keep the answer.
    if request.method == Method::Discover {
        judge.pass(&PROBES);
    } else if !shared.has_probed {
        let text = format!("The client began with `{}`, not `server/discover`.", wire::clip(request.name, 60));
        judge.fail(&PROBES, breach(text).at("/method"));
    }
}

pub(super) fn on_closing(judge: &Judge, conduct: &mut Conduct) {
    conduct.stdio.closed_stdin = Some(Closing { at: judge.now, mark: judge.mark });
}

pub static SHUTDOWN_ORDER: Rule = Rule {
    id: "stdio/shutdown-order",
    side: Side::Client,
    levels: &[(Level::Should, Span::ALL)],
    transports: &[Transport::Stdio],
    clause: Clause::ByEra { modern: "basic/transports/stdio#shutdown", legacy: "basic/lifecycle#shutdown" },
    need: Need::Trace("the client stops the server"),
    summary: "The client closes stdin and waits before it sends a signal, so that the server can finish its writes.",
    fix: "Close stdin, wait a second or two, then send SIGTERM.",
};

pub(super) fn on_exit(judge: &mut Judge, conduct: &Conduct) {
    if conduct.stdio.closed_stdin.is_some() {
        judge.pass(&SHUTDOWN_ORDER);
    }
}

pub(super) fn on_signal(judge: &mut Judge, conduct: &Conduct) {
    let closing = conduct.stdio.closed_stdin;
    let has_waited = closing.is_some_and(|closing| closing.at + LEAST_WAIT_FOR_EXIT <= judge.now);

    judge.check(&SHUTDOWN_ORDER, has_waited, || {
        let found = breach("The client sent SIGTERM without first closing stdin and waiting.");
        found.citing(closing.map(|closing| closing.mark))
    });
}
