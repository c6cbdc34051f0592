//! A request that has worked does not come to fail for good.

use super::{blaming, patience};
use crate::{
    Digest, Mark,
    complaints::mentions,
    rule::prelude::*,
    rules::Judge,
    things::{Exchange, Standing, marked::Token},
    waits::CATCHING_UP,
    wire,
};
use std::{collections::BTreeMap, time::Duration};

const MAX_REQUESTS: usize = 256;
/// It has to fail this often in a row.
const FAILURES: u32 = 3;

/// Words for a limit that the server means to have, or for a cause outside it.
const EXCUSES: &[&str] = &[
    "room",
    "plan",
    "slow down",
    "wait",
    "quota",
    "rate",
    "limit",
    "too many requests",
    "try again",
    "retry",
    "at most",
    "maximum",
    "full",
    "credit",
    "budget",
    "first",
    "log in",
    "logged",
    "sign in",
    "session",
    "expired",
    "not connected",
    "unavailable",
    "upstream",
    "network",
    "empty",
    "permission",
];
/// Words for a resource that was taken and never given back. With these, a write counts too.
const JAMS: [&str; 9] = [
    "locked",
    "deadlock",
    "pool",
    "too many open files",
    "closed database",
    "transaction",
    "corrupt",
    "malformed",
    "in progress",
];

pub static KEEPS_WORKING: Rule = Rule {
    id: "app/keeps-working",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#error-handling"),
    need: Need::Tool("reads, and one that writes"),
    summary: "A request that has worked does not come to fail for good because of other requests. Only a restart \
              would help, and a store that is corrupt outlives that too.",
    fix: "Find what the earlier steps of the reproducer leave behind: a half-written file, a lock that is held, or a \
          value that cannot be read back.",
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    /// The requests that have worked, by what they ask.
    requests: BTreeMap<Digest, Record>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Record {
    success: [Mark; 2],
    /// How many writes there had been by then.
    writes: u32,
    /// The failures since then, and the time of the first.
    failures: Vec<Mark>,
    failing_since: Duration,
}

pub(super) fn on_call(judge: &mut Judge, exchange: &Exchange) {
    // A request about a thing may rightly fail once that thing has changed.
    let has_values = wire::members(&exchange.arguments).any(|(name, _)| !exchange.tool.paging.has(name));
    let asks_for_everything = exchange.tool.reads() && !has_values;
    if !asks_for_everything && (exchange.given.is_empty() || !exchange.about.is_empty()) {
        return;
    }

    if exchange.answer.is_served() {
        return on_success(judge, exchange);
    }

    let original = original_failure(judge, exchange);
    if is_unexcused(exchange, asks_for_everything || original.is_some()) {
        on_failure(judge, exchange, original);
    }
}

fn on_success(judge: &mut Judge, exchange: &Exchange) {
    let writes = judge.process.activity.writes();
    let requests = &mut judge.memory.process.keeps_working.requests;
    if requests.len() >= MAX_REQUESTS && !requests.contains_key(&exchange.shape) {
        return;
    }

    let record = Record { success: exchange.marks(), writes, failures: Vec::new(), failing_since: Duration::ZERO };
    if requests.insert(exchange.shape, record).is_some_and(|earlier| earlier.writes < writes) {
        judge.pass(&KEEPS_WORKING);
    }
}

/// Another request that has drawn the very same failure, if that shows that the failure is not about this one: it was
/// a call of another tool, or the failure has its marked text.
fn original_failure<'a>(judge: &Judge<'a>, exchange: &Exchange) -> Option<&'a Exchange> {
    let is_own =
        |token: &Token| exchange.quoted.contains(token) || exchange.given.iter().any(|given| given.token == *token);
    let has_foreign_text = !exchange.answer.tokens.iter().all(is_own);

    judge.story()?.all().find(|other| {
        let is_other = other.tool.name != exchange.tool.name || has_foreign_text && other.shape != exchange.shape;
        is_other && other.answer.text == exchange.answer.text
    })
}

/// `is_blameless`: nothing in the request can be the cause.
fn is_unexcused(exchange: &Exchange, is_blameless: bool) -> bool {
    let answer = &exchange.answer;
    let text = answer.text.replace(&exchange.tool.name, "");
    if !answer.is_error {
        return false;
    }

    // A list may say that there is nothing to list.
    let is_empty_list = exchange.tool.reads() && answer.standing == Standing::Absent;
    mentions(&text, JAMS) || is_blameless && !is_empty_list && !mentions(&text, EXCUSES)
}

fn on_failure(judge: &mut Judge, exchange: &Exchange, original: Option<&Exchange>) {
    let (now, writes) = (judge.now, judge.process.activity.writes());
    let Some(record) = judge.memory.process.keeps_working.requests.get_mut(&exchange.shape) else { return };
    if record.failures.is_empty() {
        record.failing_since = now;
    }

    let decisive_at = record.failing_since + CATCHING_UP;
    let has_failed_enough = record.failures.len() >= 2 * (FAILURES as usize - 1);
    if !has_failed_enough {
        record.failures.extend(exchange.marks());
    }

    let Record { success, failures, writes: writes_before, .. } = record.clone();
    if !has_failed_enough || exchange.sent.at < decisive_at {
        return patience::ask_again(judge, &KEEPS_WORKING, exchange, decisive_at);
    }

    let cause = if writes > writes_before { "other requests" } else { "it had been called" };
    let message = format!(
        "{:?} worked at first. After {cause} it failed {FAILURES} times running, over {} s: {}",
        exchange.tool.name,
        CATCHING_UP.as_secs(),
        wire::clip(&exchange.answer.text, 200)
    );
    judge.fail(&KEEPS_WORKING, blaming(judge, exchange, message, original).citing(success).citing(failures));
}
