//! What goes beyond [`crate::limits`]. That may be legal, but it cannot be judged, and hosts have limits too.

use super::{jsonrpc, round_trips};
use crate::{
    Frame, Method, Unreadable,
    finding::{Breach, breach},
    limits::{self, ALLOWANCE, BURST},
    repeats::{self, Repeat},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&NOT_EXCEEDED, &PROGRESS_RATE, &LOG_RATE];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    notifications: Rate,
    requests: Rate,
}

impl Memory {
    /// Whether the server has sent more requests than any client can be expected to answer.
    pub fn is_flooded(&self) -> bool {
        self.requests.has_burst
    }
}

/// The server's notifications, or its requests, against what it is allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Rate {
    /// The seconds and the client's messages that have been credited.
    earned: u32,
    excess: u32,
    has_burst: bool,
}

impl Rate {
    /// Counts a message, when so much has been earned in all. Says whether it is the first to go over the limit.
    fn add(&mut self, earned: u32) -> bool {
        let credit = earned.wrapping_sub(self.earned).saturating_mul(ALLOWANCE);
        self.earned = earned;
        self.excess = (self.excess + 1).saturating_sub(credit);

        let is_first_over = self.excess > BURST && !self.has_burst;
        self.has_burst |= is_first_over;
        is_first_over
    }
}

pub static NOT_EXCEEDED: Rule = Rule {
    id: "limits/not-exceeded",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "Messages, lists, schemas and logs are such that any client can take them in, and no process is left \
              behind. What is beyond mcproof's limits is not judged.",
    fix: "Send less at once: page a list, link to a large result, and flatten a schema. Write each key once, and end \
          your children when you exit.",
};

/// Reports that the server has gone beyond the limit of this name.
pub(super) fn exceed(judge: &mut Judge, limit: &str, found: Breach) {
    judge.fail(&NOT_EXCEEDED, found.facet(limit));
}

pub(crate) fn on_frame(judge: &mut Judge, frame: &Frame) {
    match &frame.json {
        Err(Unreadable::TooLarge) => {
            on_unparsed(judge, &format!("A message is longer than {} MiB.", Frame::LIMIT >> 20))
        }
        Err(Unreadable::Exotic(..)) => on_unparsed(
            judge,
            "A message has too many values, nests too deep, or holds a number or an escape that parsers refuse.",
        ),
        Err(_) => {}
        Ok(message) => {
            check_keys(judge, frame);
            check_rate(judge, message);
        }
    }
}

fn on_unparsed(judge: &mut Judge, why: &str) {
    judge.doubt(&jsonrpc::MESSAGE_VALID, why);
    exceed(judge, "message", breach(why));
}

fn check_keys(judge: &mut Judge, frame: &Frame) {
    if judge.process.sent() >= limits::SEARCHED_MESSAGES || frame.bytes.len() > limits::BULKY {
        return;
    }

    // The keys of `inputRequests` have a rule of their own.
    if let Some(Repeat { object, key }) = repeats::find(frame, |object| object != round_trips::REQUESTS) {
        let text = format!(
            "An object has the key {:?} twice. The last value is judged, but some parsers take the first or refuse it.",
            wire::clip(&key, 60)
        );
        exceed(judge, "keys", breach(text).at(object + &wire::pointer_step(&key)));
    }
}

pub static PROGRESS_RATE: Rule = Rule {
    id: "progress/rate-limited",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#implementation-notes"),
    need: Need::Tool("reports progress"),
    summary: "Progress does not flood the client: there is no burst of 20,000 notifications.",
    fix: "Report at intervals of time, not for each item.",
};

pub static LOG_RATE: Rule = Rule {
    id: "logging/rate-limited",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#implementation-considerations"),
    need: Need::Tool("logs"),
    summary: "Log messages do not flood the client: there is no burst of 20,000 of them.",
    fix: "Drop or merge messages beyond a rate.",
};

fn check_rate(judge: &mut Judge, message: &Value) {
    let Some(name) = message.get("method") else { return };
    let method = Method::of(wire::text(name));
    let own_rule = match method {
        Method::Progress => Some(&PROGRESS_RATE),
        Method::Log => Some(&LOG_RATE),
        _ => None,
    };

    let memory = &mut judge.memory.connection.limits;
    let rate = if message.get("id").is_some() { &mut memory.requests } else { &mut memory.notifications };

    if rate.add(judge.process.sent() + judge.now.as_secs() as u32) {
        let text = format!("The server sent `{}` in a burst of more than {BURST} messages.", method.name());
        judge.fail(own_rule.unwrap_or(&NOT_EXCEEDED), breach(text).facet("rate").about(""));
    } else if let Some(rule) = own_rule {
        judge.pass(rule);
    }
}

pub(crate) fn on_logged(judge: &mut Judge, bytes: u64) {
    if bytes > limits::STDERR + u64::from(judge.process.sent()) * limits::STDERR_ALLOWANCE {
        exceed(judge, "stderr", breach(format!("The server wrote {} MiB to stderr.", bytes >> 20)).about(""));
    }
}

/// Only an orderly exit counts. What a crash leaves behind is part of that finding.
pub(crate) fn on_orphan(judge: &mut Judge) {
    if let Some(closing) = judge.connection.closing {
        let text = "The server exited, and left a process running that it had started.";
        exceed(judge, "process", breach(text).citing([closing]).about(""));
    }
}

pub(crate) fn on_closing(judge: &mut Judge) {
    if judge.process.has_answered() {
        judge.pass(&NOT_EXCEEDED);
    }
}
