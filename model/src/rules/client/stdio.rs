//! The client's end of the stdio transport.

use super::conduct::{Conduct, Request, Shared};
use crate::{Frame, Method, finding::breach, rule::prelude::*, rules::Judge, wire};
use std::time::Duration;

/// No server can be expected to exit in less.
const LEAST_WAIT: Duration = Duration::from_millis(50);

pub static RULES: &[&Rule] = &[&ONLY_MCP, &SHUTDOWN_ORDER, &PROBES];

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
    let is_probe = request.method == Method::Discover;
    // What an earlier process has answered may be kept.
    if conduct.requests == 0 && (is_probe || !shared.has_probed) {
        judge.check(&PROBES, is_probe, || {
            breach(format!("The client began with `{}`, not `server/discover`.", wire::clip(request.name, 60)))
                .at("/method")
        });
    }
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
    if conduct.closed_stdin.is_some() {
        judge.pass(&SHUTDOWN_ORDER);
    }
}

pub(super) fn on_signal(judge: &mut Judge, conduct: &Conduct) {
    let has_waited = conduct.closed_stdin.is_some_and(|(at, _)| at + LEAST_WAIT <= judge.now);
    judge.check(&SHUTDOWN_ORDER, has_waited, || {
        breach("The client sent SIGTERM without first closing stdin and waiting.")
            .citing(conduct.closed_stdin.map(|(_, mark)| mark))
    });
}
