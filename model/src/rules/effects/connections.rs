//! What a stateless server shows does not depend on the connection, and depends on the caller only if it says so.
//!
//! Data may change at any time, so one difference proves nothing. Two connections have to disagree in the same
//! way three times running, taking turns.

use super::sightings::Interval;
use crate::{
    Caller, Digest, Level, ListKind, Mark, Rule, Subject, Transport,
    finding::breach,
    judge::{Judge, Response},
    rule::prelude::*,
    rules::server::caching,
    state::Sample,
};

const TURNS: usize = 6;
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

pub(crate) fn on_sighting(
    judge: &mut Judge,
    response: &Response,
    subject: &Subject,
    digest: Option<Digest>,
    asked: Mark,
) {
    let link = &judge.connection.link;
    judge.server.has_other_caller |= link.caller == Caller::Other;
    let is_compared =
        matches!(subject, Subject::List(_)) || matches!(subject, Subject::Resource(_)) && judge.server.has_other_caller;
    let key = (subject.clone(), response.request.context);
    // Observed clients may be any number of callers.
    let is_compared = is_compared && !link.is_observed();
    if !judge.modern()
        || !is_compared
        || judge.server.samples.len() >= MAX_SUBJECTS && !judge.server.samples.contains_key(&key)
    {
        return;
    }
    let sample = Sample {
        connection: judge.id,
        process: link.process,
        caller: link.caller,
        digest,
        is_public: response.complete().is_some_and(caching::is_public),
        is_touched: judge.server.is_touched,
        calls: judge.process.activity.calls,
        mixed: judge.connection.mixed,
        called: judge.connection.called,
        marks: [asked, judge.mark],
    };
    let mut samples = judge.server.samples.remove(&key).unwrap_or_default();
    samples.pop_if(|last| last.connection == sample.connection);
    samples.drain(..samples.len().saturating_sub(TURNS - 1));
    samples.push(sample);
    if let [.., one, other] = &samples[..] {
        compare(judge, subject, one, other, &samples);
    }
    judge.server.samples.insert(key, samples);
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

/// The rules that each list has one of: the same on all connections, and unaffected by calls.
fn rules_of(kind: ListKind) -> [&'static Rule; 2] {
    match kind {
        ListKind::Tools => [&TOOLS_SAME, &TOOLS_UNAFFECTED],
        ListKind::Prompts => [&PROMPTS_SAME, &PROMPTS_UNAFFECTED],
        _ => [&RESOURCES_SAME, &RESOURCES_UNAFFECTED],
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

fn compare(judge: &mut Judge, subject: &Subject, one: &Sample, other: &Sample, samples: &[Sample]) {
    // Processes that have been written to may each hold their own data.
    if one.process != other.process && other.is_touched || one.calls != other.calls {
        return;
    }
    let marks = || samples.iter().rev().take(4).flat_map(|sample| sample.marks);
    if let [.., refused, owner, intruder] = samples
        && refused.digest.is_none()
        && owner.digest.is_some()
        && !owner.is_public
        && refused.caller == intruder.caller
        && owner.caller != intruder.caller
        && refused.calls == intruder.calls
    {
        judge.check(&SCOPE_IS_NOT_ACCESS, intruder.digest != owner.digest, || {
            breach(format!("A caller was refused {subject}, and then given it once another caller had read it."))
                .citing(marks())
        });
    }
    let (mixed, called) = (one.mixed.or(other.mixed), one.called.or(other.called));
    let (rule, why): (&'static Rule, _) = match subject {
        _ if one.caller != other.caller && (one.is_public || other.is_public) => {
            (&PUBLIC_IS_SHARED, "differs between two callers, and is marked `public`")
        }
        _ if one.caller != other.caller => return,
        Subject::List(kind) if mixed.is_some() && judge.server.differs_anyway[*kind as usize] => return,
        Subject::List(_) if mixed.is_some() => {
            (&NO_CONTEXT, "depends on the capabilities that earlier requests declared")
        }
        Subject::List(kind) => {
            let [same, unaffected] = rules_of(*kind);
            if called.is_some() {
                (unaffected, "differs on the connection that called a tool")
            } else {
                (same, "differs between two connections")
            }
        }
        _ => return,
    };
    if one.digest == other.digest {
        if let (Subject::List(kind), true) = (subject, one.caller == other.caller) {
            judge.pass(rules_of(*kind)[0]);
        }
        return judge.pass(rule);
    }
    judge.server.lists_differ = true;
    let repeats = |pair: &[Sample]| {
        (pair[0].connection, pair[0].digest, pair[0].calls) == (pair[2].connection, pair[2].digest, pair[2].calls)
    };
    if samples.len() == TURNS && samples.windows(3).all(repeats) {
        let found =
            breach(format!("What the server shows as {subject} {why}.")).citing(marks().chain(mixed).chain(called));
        judge.fail(rule, found.about(subject.key()));
        if let (Subject::List(kind), None) = (subject, mixed) {
            judge.server.differs_anyway[*kind as usize] |= one.caller == other.caller;
        }
    }
}

/// With one process for each connection, a change for all and a change for one look the same.
pub(crate) fn on_interval(judge: &mut Judge, interval: &Interval) {
    let called = judge.connection.called.filter(|_| judge.process.activity.last_call_at >= interval.before.at);
    if *interval.subject == Subject::List(ListKind::Tools) && judge.transport() == Transport::Stdio && called.is_some()
    {
        judge.check(&TOOLS_UNAFFECTED, !interval.has_changed, || {
            let text = "A tool call changed the list of tools. That is legal only if every other connection sees the same change.";
            breach(text).citing(interval.marks().chain(called)).at_most(Level::Advice)
        });
    }
}
