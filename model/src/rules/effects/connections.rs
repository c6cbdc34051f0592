//! What a stateless server shows does not depend on the connection, and depends on the caller only if it says so.
//!
//! Data may change at any time, so one difference proves nothing. Two connections have to disagree in the same
//! way three times running, taking turns.

use super::sightings::{Interval, Look};
use crate::{
    Caller, ConnectionId, Digest, ListKind, Mark, ProcessId,
    finding::breach,
    protocol::{self, Subject},
    rule::prelude::*,
    rules::Judge,
};
use std::collections::{BTreeMap, BTreeSet};

const TURNS: usize = 6;

/// How many of those turns a finding shows.
const SHOWN_TURNS: usize = 4;

const MAX_SUBJECTS: usize = 512;

pub static RULES: &[&Rule] = &[
    &TOOLS_SAME,
    &RESOURCES_SAME,
    &PROMPTS_SAME,
    &TOOLS_UNAFFECTED,
    &RESOURCES_UNAFFECTED,
    &PROMPTS_UNAFFECTED,
    &NO_CONTEXT,
    &PUBLIC_IS_SHARED,
    &SCOPE_IS_NOT_ACCESS,
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    /// The latest looks at each subject, by the client capabilities under which they were made.
    samples: BTreeMap<(Subject, Digest), Vec<Sample>>,
    has_other_caller: bool,
    has_differed: bool,
    /// The lists that have been shown to differ between connections that were told the same.
    differ_anyway: BTreeSet<ListKind>,
}

impl ServerMemory {
    /// Whether two connections have shown different things where they should not.
    pub fn has_differed(&self) -> bool {
        self.has_differed
    }
}

/// A look at a subject, as far as it matters when connections are compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Sample {
    connection: ConnectionId,
    process: ProcessId,
    caller: Caller,
    /// `None` for a refusal.
    digest: Option<Digest>,
    is_public: bool,
    /// Whether any tool had been called, in any process.
    is_touched: bool,
    /// How many tool calls its process had had.
    calls: u32,
    /// The first request on its connection with other client capabilities than the usual ones.
    other_context: Option<Mark>,
    /// The latest tool call on its connection.
    call: Option<Mark>,
    marks: [Mark; 2],
}

/// `digest` is `None` if the request was refused.
pub(super) fn on_look(judge: &mut Judge, look: &Look, digest: Option<Digest>) {
    let (link, requests) = (&judge.connection.link, &judge.connection.requests);
    let is_modern = judge.is_modern();
    let memory = &mut judge.memory.server.connections;
    memory.has_other_caller |= link.caller == Caller::Other;

    let is_compared = match look.subject {
        Subject::List(_) => true,
        Subject::Resource(_) => memory.has_other_caller,
        Subject::Output(..) => false,
    };
    // Observed clients may be any number of callers.
    if !is_modern || !is_compared || link.is_observed() {
        return;
    }

    let key = (look.subject.clone(), look.context);
    if memory.samples.len() >= MAX_SUBJECTS && !memory.samples.contains_key(&key) {
        return;
    }

    let mut samples = memory.samples.remove(&key).unwrap_or_default();
    samples.pop_if(|last| last.connection == judge.id);
    samples.drain(..samples.len().saturating_sub(TURNS - 1));
    samples.push(Sample {
        connection: judge.id,
        process: link.process,
        caller: link.caller,
        digest,
        is_public: look.result.is_some_and(protocol::is_public),
        is_touched: judge.server.is_touched,
        calls: judge.process.activity.calls,
        other_context: requests.first_in_other_context(),
        call: requests.latest_call(),
        marks: [look.request, judge.mark],
    });

    compare(judge, &look.subject, &samples);
    judge.memory.server.connections.samples.insert(key, samples);
}

pub static TOOLS_SAME: Rule = Rule {
    id: "tools/list-same-on-all-connections",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#capabilities"),
    need: Need::Offer(Capability::Tools),
    summary: "Callers with the same credentials see the same tools on any connection.",
    fix: "Build the list from shared state and the request's credentials alone.",
};

pub static RESOURCES_SAME: Rule = Rule {
    id: "resources/list-same-on-all-connections",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#capabilities"),
    need: Need::Offer(Capability::Resources),
    summary: "Callers with the same credentials see the same resources on any connection.",
    fix: "Build the list from shared state and the request's credentials alone.",
};

pub static PROMPTS_SAME: Rule = Rule {
    id: "prompts/list-same-on-all-connections",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#capabilities"),
    need: Need::Offer(Capability::Prompts),
    summary: "Callers with the same credentials see the same prompts on any connection.",
    fix: "Build the list from shared state and the request's credentials alone.",
};

/// The rule that a list is the same on all connections.
fn sameness_rule(kind: ListKind) -> &'static Rule {
    match kind {
        ListKind::Tools => &TOOLS_SAME,
        ListKind::Prompts => &PROMPTS_SAME,
        ListKind::Resources | ListKind::Templates => &RESOURCES_SAME,
    }
}

pub static TOOLS_UNAFFECTED: Rule = Rule {
    id: "tools/list-free-of-side-effects",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#capabilities"),
    need: Need::Call,
    summary: "A call does not change the tools that its own connection sees, as one that unlocks others would.",
    fix: "List every tool always, and pass state as an argument.",
};

pub static RESOURCES_UNAFFECTED: Rule = Rule {
    id: "resources/list-free-of-side-effects",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("server/resources#capabilities"),
    need: Need::Call,
    summary: "A call does not change the resources that its own connection alone sees.",
    fix: "Keep resources in shared state, by caller if need be.",
};

pub static PROMPTS_UNAFFECTED: Rule = Rule {
    id: "prompts/list-free-of-side-effects",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("server/prompts#capabilities"),
    need: Need::Call,
    summary: "A call does not change the prompts that its own connection alone sees.",
    fix: "Keep prompts in shared state, by caller if need be.",
};

/// The rule that a call does not change a list for its own connection alone.
fn side_effect_rule(kind: ListKind) -> &'static Rule {
    match kind {
        ListKind::Tools => &TOOLS_UNAFFECTED,
        ListKind::Prompts => &PROMPTS_UNAFFECTED,
        ListKind::Resources | ListKind::Templates => &RESOURCES_UNAFFECTED,
    }
}

fn latest_marks(samples: &[Sample]) -> impl Iterator<Item = Mark> {
    samples.iter().rev().take(SHOWN_TURNS).flat_map(|sample| sample.marks)
}

/// Compares the two latest samples, which are of two connections.
fn compare(judge: &mut Judge, subject: &Subject, samples: &[Sample]) {
    let [.., one, other] = samples else { return };

    // Processes that have been written to may each hold their own data.
    if one.process != other.process && other.is_touched || one.calls != other.calls {
        return;
    }
    check_access(judge, subject, samples);

    let Some((rule, why)) = rule_for_difference(judge, subject, one, other) else { return };
    let list_of_one_caller = match subject {
        Subject::List(kind) if one.caller == other.caller => Some(*kind),
        _ => None,
    };

    if one.digest == other.digest {
        if let Some(kind) = list_of_one_caller {
            judge.pass(sameness_rule(kind));
        }
        return judge.pass(rule);
    }
    judge.memory.server.connections.has_differed = true;

    let gist = |sample: &Sample| (sample.connection, sample.digest, sample.calls);
    let is_repeated = samples.len() == TURNS && samples.windows(3).all(|turns| gist(&turns[0]) == gist(&turns[2]));
    if !is_repeated {
        return;
    }

    let other_context = one.other_context.or(other.other_context);
    let found = breach(format!("What the server shows as {subject} {why}.")).about(subject.key());
    judge.fail(rule, found.citing(latest_marks(samples)).citing(other_context).citing(one.call.or(other.call)));

    if other_context.is_none() {
        judge.memory.server.connections.differ_anyway.extend(list_of_one_caller);
    }
}

pub static NO_CONTEXT: Rule = Rule {
    id: "stateless/no-connection-context",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#statelessness"),
    need: Need::Suite,
    summary: "A request needs no earlier one: there is no `initialize`, and the client's capabilities come from the \
              request at hand. One connection may carry many clients.",
    fix: "Read `_meta` on each request, and store nothing from it. Ask for `initialize` only in older revisions.",
};

pub static PUBLIC_IS_SHARED: Rule = Rule {
    id: "cache/public-not-user-specific",
    side: Side::Server,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("server/utilities/caching#security-considerations"),
    need: Need::OtherCaller("a result that is marked `public`"),
    summary: "A result that differs by caller is not marked `public`. A shared cache would give one user's data to \
              another.",
    fix: "Mark it `cacheScope: private`.",
};

/// The rule that it would break if the two samples differed, with the words for that.
fn rule_for_difference(
    judge: &Judge,
    subject: &Subject,
    one: &Sample,
    other: &Sample,
) -> Option<(&'static Rule, &'static str)> {
    if one.caller != other.caller {
        let is_public = one.is_public || other.is_public;
        return is_public.then_some((&PUBLIC_IS_SHARED, "differs between two callers, and is marked `public`"));
    }
    let Subject::List(kind) = subject else { return None };

    if one.other_context.is_some() || other.other_context.is_some() {
        if judge.memory.server.connections.differ_anyway.contains(kind) {
            return None;
        }
        Some((&NO_CONTEXT, "depends on the capabilities that earlier requests declared"))
    } else if one.call.is_some() || other.call.is_some() {
        Some((side_effect_rule(*kind), "differs on the connection that called a tool"))
    } else {
        Some((sameness_rule(*kind), "differs between two connections"))
    }
}

pub static SCOPE_IS_NOT_ACCESS: Rule = Rule {
    id: "cache/scope-is-not-access-control",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("server/utilities/caching#security-considerations"),
    need: Need::OtherCaller("a resource that only one of the two may read"),
    summary: "Access is checked on every read. A caller who is refused a resource does not get it once someone else \
              has read it.",
    fix: "Check access before looking in the server's own cache, or key that cache by caller.",
};

/// A caller that was refused something private must not get it once its owner has read it, as from a shared cache.
fn check_access(judge: &mut Judge, subject: &Subject, samples: &[Sample]) {
    let [.., refused, owner, intruder] = samples else { return };

    let is_private = refused.digest.is_none() && owner.digest.is_some() && !owner.is_public;
    let asks_again = refused.caller == intruder.caller && owner.caller != intruder.caller;
    if is_private && asks_again && refused.calls == intruder.calls {
        judge.check(&SCOPE_IS_NOT_ACCESS, intruder.digest != owner.digest, || {
            breach(format!("A caller was refused {subject}, and then given it once another caller had read it."))
                .citing(latest_marks(samples))
        });
    }
}

/// With one process for each connection, a change for all and a change for one look the same.
pub(super) fn on_interval(judge: &mut Judge, interval: &Interval) {
    let Some(call) = judge.connection.requests.latest_call() else { return };
    let is_tools_on_stdio =
        *interval.subject == Subject::List(ListKind::Tools) && judge.transport() == Transport::Stdio;

    if is_tools_on_stdio && judge.process.activity.last_call_at >= interval.before.at {
        judge.check(&TOOLS_UNAFFECTED, !interval.has_changed, || {
            let text = "A tool call changed the list of tools. \
                        That is legal only if every other connection sees the same change.";
            breach(text).citing(interval.marks()).citing([call]).at_most(Level::Advice)
        });
    }
}
