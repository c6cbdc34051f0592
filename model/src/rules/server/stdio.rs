//! The stdio transport.

use crate::{
    Frame, Method, Trigger, Unreadable, finding::breach, protocol::Provocation, rule::prelude::*, rules::Judge, wire,
};

pub static RULES: &[&Rule] = &[&ONLY_MCP, &ONE_PER_LINE, &UTF8, &EXIT_ON_EOF];

pub static ONLY_MCP: Rule = Rule {
    id: "stdio/stdout-only-mcp",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: &[Transport::Stdio],
    clause: Clause::ByEra { modern: "basic/transports/stdio#receiving-messages", legacy: "basic/transports#stdio" },
    need: Need::Suite,
    summary: "stdout carries MCP messages and nothing else. Clients parse every line, and many disconnect at one they \
              cannot read.",
    fix: "Write logs and banners to stderr. Look for print() or console.log(), in dependencies too.",
};

pub static ONE_PER_LINE: Rule = Rule {
    id: "stdio/one-message-per-line",
    side: Side::Server,
    levels: &[(Level::Must, Span::ALL)],
    transports: &[Transport::Stdio],
    clause: Clause::ByEra { modern: "basic/transports/stdio#sending-messages", legacy: "basic/transports#stdio" },
    need: Need::Suite,
    summary: "Each message is one line of its own, since the newline is how a client finds its end.",
    fix: "Serialize without indentation, and end each message with one newline.",
};

/// `is_message`: the line is meant as JSON-RPC.
pub(crate) fn on_line(judge: &mut Judge, frame: &Frame, is_message: bool) {
    if !is_message {
        return on_other_text(judge, frame);
    }

    judge.pass(&ONLY_MCP);
    judge.check(&ONE_PER_LINE, !frame.is_misframed, || breach("A message was not on one line of its own."));
    on_encoding(judge, frame);
}

fn on_other_text(judge: &mut Judge, frame: &Frame) {
    let line = wire::clip(String::from_utf8_lossy(&frame.bytes).trim_end(), 80);
    let mut text = format!("The server wrote {line:?} to stdout, which is not an MCP message.");

    // Text may wait in a buffer until the server exits, so the message before it is not its cause.
    if judge.connection.is_closing() {
        blame_closing(judge);
        text += " It came out at exit, and may have waited in a buffer since start-up.";
    }
    judge.fail(&ONLY_MCP, breach(text).about(""));
}

pub static UTF8: Rule = Rule {
    id: "transport/utf8",
    side: Side::Server,
    levels: &[(Level::Advice, Span::only(V2024_11_05)), (Level::Must, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra { modern: "basic/transports/index#messages", legacy: "basic/transports" },
    need: Need::ServerThat("sends text outside ASCII"),
    summary: "Messages are encoded as UTF-8.",
    fix: "Set the output's encoding to UTF-8 instead of taking the system's, and send binary data as base64.",
};

pub(super) fn on_encoding(judge: &mut Judge, frame: &Frame) {
    if frame.json == Err(Unreadable::NotUtf8) {
        judge.fail(&UTF8, breach("A message holds bytes that are not UTF-8."));
    } else if !frame.bytes.is_ascii() {
        judge.pass(&UTF8);
    }
}

pub static EXIT_ON_EOF: Rule = Rule {
    id: "stdio/exit-on-eof",
    side: Side::Server,
    levels: &[(Level::Advice, Span::LEGACY), (Level::Should, Span::MODERN)],
    transports: &[Transport::Stdio],
    clause: Clause::At("basic/transports/stdio#shutdown"),
    need: Need::Suite,
    summary: "The server exits soon after its stdin closes. That is how a host stops it; otherwise processes pile up.",
    fix: "At the end of input, stop timers and background work, then exit.",
};

pub(crate) fn on_lingering(judge: &mut Judge) {
    // The client hung up on a request, and the server may be sitting out its time-out for the answer.
    if judge.connection.is_asking() {
        return;
    }
    blame_closing(judge);

    // A server may finish the work that it has before it exits.
    let requests = &judge.connection.requests;
    if requests.in_flight().any(|request| request.method == Method::CallTool) || requests.has_abandoned_call() {
        judge.doubt(&EXIT_ON_EOF, "It outlived its stdin, but a tool call may still have been running.");
    } else {
        judge.fail(&EXIT_ON_EOF, breach("The server was still running some seconds after its stdin was closed."));
    }
}

fn blame_closing(judge: &mut Judge) {
    let mark = judge.connection.closing;
    judge.provocation = Provocation { trigger: Trigger::EndOfInput, mark, ..Provocation::default() };
}
