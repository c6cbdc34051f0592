//! Requests that promise to change nothing: reads, read-only tools, and repeats of idempotent ones.
//!
//! A change that no write explains opens an inquiry. Clocks, random values and background work cause such
//! changes too, so only three kinds of evidence close it against the server:
//!
//! - **Trials.** The subject holds still for many times as long with nothing asked, and then changes across one
//!   lone request. Three times, and never by itself.
//! - **A tally.** A number in it moves by the same step at each look, however long the wait between them.
//! - **A series.** Three fresh processes show the same changing values, although they were read at different ages.
//!
//! A log of requests changes with each of them, and that is no change to the server's data.

use super::{
    inquiry::{Inquiry, Standing},
    sightings::{Interval, Sighting},
};
use crate::{
    Ledger, ListKind, Mark, Method,
    complaints::without_name,
    finding::breach,
    naming,
    protocol::{Cause, Effect, Subject},
    rule::prelude::*,
    rules::Judge,
};
use std::{collections::BTreeMap, time::Duration};

/// A control lasts at least this long, and this many times as long as the trial that it is for.
pub const CONTROL: Duration = Duration::from_millis(50);
pub const CONTROL_RATIO: u32 = 15;

pub const TRIALS: u8 = 3;

/// Looks in a series, and equal steps in a tally.
pub const SERIES: usize = 7;

const MAX_INQUIRIES: usize = 64;

/// Words in the name of something that shows what the server has been asked.
const RECORDS: &str = "audit log logs calls metrics telemetry usage diagnostics";

pub static RULES: &[&Rule] = &[&READS, &READ_ONLY, &IDEMPOTENT];

pub static READS: Rule = Rule {
    id: "invariant/reads-do-not-mutate",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#reading-resources"),
    need: Need::Suite,
    summary: "Reading a resource, listing, or getting a prompt changes nothing. Hosts prefetch, retry and cache these \
              without asking anyone.",
    fix: "Move the side effect into a tool.",
};

pub static READ_ONLY: Rule = Rule {
    id: "invariant/read-only-hint-honest",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Tool("has `readOnlyHint`, and something that would show a change"),
    summary: "A tool with `readOnlyHint` changes nothing. Hosts run such tools without asking the user.",
    fix: "Remove the hint, or the side effect.",
};

pub static IDEMPOTENT: Rule = Rule {
    id: "invariant/idempotent-hint-honest",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Tool("has `idempotentHint`, and something that would show a change"),
    summary: "Calling a tool with `idempotentHint` again, with the same arguments, changes nothing more. Hosts retry \
              such calls.",
    fix: "Remove the hint, or make the second call do nothing.",
};

/// Each kind of request that promises to change nothing, with the rule that holds it to that.
const PROMISES: [(Effect, &Rule); 3] =
    [(Effect::Look, &READS), (Effect::ReadOnlyCall, &READ_ONLY), (Effect::RepeatedCall, &IDEMPOTENT)];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// The longest that each subject has been seen to hold still with nothing asked.
    steady_for: BTreeMap<Subject, Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    inquiries: BTreeMap<Subject, Inquiry>,
}

impl ServerMemory {
    pub fn open_inquiries(&self) -> impl Iterator<Item = (&Subject, &Inquiry)> {
        self.inquiries.iter().filter(|(_, inquiry)| inquiry.standing == Standing::Open)
    }

    /// The run is over. What is still undecided makes its rules inconclusive.
    pub fn conclude(&self, ledger: &mut Ledger) {
        for (subject, inquiry) in &self.inquiries {
            let is_undecided = matches!(inquiry.standing, Standing::Open | Standing::Undecidable);
            let is_varying_output = matches!(subject, Subject::Output(..)) && inquiry.changes_by_itself;
            if !is_undecided || is_varying_output {
                continue;
            }

            for rule in rules_in_question(inquiry) {
                let why =
                    format!("With no write to explain it, {subject} changed. It may be a clock or a random value.");
                ledger.doubt(rule, why);
            }
        }
    }
}

fn rules_in_question(inquiry: &Inquiry) -> impl Iterator<Item = &'static Rule> {
    PROMISES.into_iter().filter(|(effect, _)| inquiry.effects.contains(effect)).map(|(_, rule)| rule)
}

fn steady_for(judge: &Judge, subject: &Subject) -> Duration {
    judge.memory.connection.mutation.steady_for.get(subject).copied().unwrap_or_default()
}

pub(super) fn on_first_sighting(judge: &mut Judge, subject: &Subject, sighting: &Sighting) {
    if let Some(inquiry) = judge.memory.server.mutation.inquiries.get_mut(subject)
        && inquiry.standing == Standing::Open
    {
        inquiry.begin_series(judge.connection.link.process, sighting.digest, judge.process.age(sighting.asked));
    }
}

/// `text` is that of the second look.
pub(super) fn on_interval(judge: &mut Judge, interval: &Interval, text: &str) {
    let Interval { subject, before, after, .. } = *interval;
    // A repeated write may note that it was the latest.
    if interval.is_written
        || interval.has_changed && interval.count(Effect::RepeatedCall) > 0 && interval.has_only_aged()
    {
        return;
    }

    // The counts include the second look.
    let requests_between = PROMISES.iter().map(|(effect, _)| interval.count(*effect)).sum::<u32>().saturating_sub(1);
    let is_isolated = before.is_isolated && after.is_isolated;

    if interval.has_changed {
        open_inquiry(judge, interval);
    } else {
        on_unchanged(judge, interval, requests_between == 0 && is_isolated);
    }

    let Some(mut inquiry) = judge.memory.server.mutation.inquiries.remove(subject) else { return };
    if inquiry.standing == Standing::Open && is_isolated {
        match (requests_between, &after.stamp.previous) {
            (0, _) => on_quiet_interval(judge, &mut inquiry, interval, text),
            (1, Some((cause, _))) if interval.has_changed && is_record_of(subject, cause, text) => {
                excuse_record(judge, &mut inquiry, subject);
            }
            (1, Some((cause, mark))) => on_trial(judge, &mut inquiry, interval, cause, *mark),
            _ => {}
        }
    }
    judge.memory.server.mutation.inquiries.insert(subject.clone(), inquiry);
}

/// The promises of the requests that were made during the interval.
fn promises_tested<'a>(interval: &'a Interval) -> impl Iterator<Item = (Effect, &'static Rule)> + 'a {
    PROMISES.into_iter().filter(|(effect, _)| {
        // A read can change what it reads, but the call that shows an output is not tested by that output.
        let is_own_call = *effect == interval.after.stamp.effect && *effect != Effect::Look;
        interval.count(*effect) > u32::from(is_own_call)
    })
}

/// `is_quiet`: nothing else was asked during the interval.
fn on_unchanged(judge: &mut Judge, interval: &Interval, is_quiet: bool) {
    // That a call leaves the list of tools alone says nothing of what it does to the server's data.
    let shows_data = *interval.subject != Subject::List(ListKind::Tools);
    for (effect, rule) in promises_tested(interval) {
        let could_have_shown = match effect {
            Effect::Look => true,
            Effect::RepeatedCall => interval.shows_latest_write,
            _ => shows_data,
        };
        if could_have_shown {
            judge.pass(rule);
        }
    }

    if is_quiet && interval.gap() > steady_for(judge, interval.subject) {
        judge.memory.connection.mutation.steady_for.insert(interval.subject.clone(), interval.gap());
    }
}

fn open_inquiry(judge: &mut Judge, interval: &Interval) {
    let inquiries = &mut judge.memory.server.mutation.inquiries;
    let suspects: Vec<_> = promises_tested(interval).map(|(effect, _)| effect).collect();

    if !suspects.is_empty() && inquiries.len() < MAX_INQUIRIES {
        inquiries.entry(interval.subject.clone()).or_insert_with(|| Inquiry::open(interval, suspects));
    }
}

/// Whether the subject is named like a log of requests, or its text names the tool that was just called.
fn is_record_of(subject: &Subject, cause: &Cause, text: &str) -> bool {
    let is_other_tool = cause.method == Method::CallTool && cause.name != subject.key();
    let names_tool = is_other_tool && without_name(text, &cause.name) != text;

    names_tool || naming::says(subject.key(), RECORDS)
}

fn excuse_record(judge: &mut Judge, inquiry: &mut Inquiry, subject: &Subject) {
    for rule in rules_in_question(inquiry) {
        judge.doubt(rule, format!("With no write to explain it, {subject} changed. It looks like a log of requests."));
    }
    inquiry.standing = Standing::Innocent;
}

/// Two looks with one request between them.
fn on_trial(judge: &mut Judge, inquiry: &mut Inquiry, interval: &Interval, cause: &Cause, request: Mark) {
    let process = judge.connection.link.process;
    if !interval.has_changed {
        return inquiry.note_miss(cause, process);
    }

    let duration = interval.after.at - interval.before.asked;
    let has_control = steady_for(judge, interval.subject) >= CONTROL.max(duration * CONTROL_RATIO);
    if !inquiry.note_hit(cause, process, has_control) {
        return;
    }
    let Some((effect, rule)) = PROMISES.into_iter().find(|(effect, _)| *effect == cause.effect) else { return };

    let name = if cause.name.is_empty() { cause.method.name() } else { &cause.name };
    let act = match effect {
        Effect::Look if cause.name.is_empty() => format!("`{name}`"),
        Effect::Look => format!("`{}` of {name:?}", cause.method.name()),
        Effect::ReadOnlyCall => format!("A call of the read-only tool {name:?}"),
        _ => format!("A second, identical call of the idempotent tool {name:?}"),
    };
    let subject = interval.subject;
    let text = format!("{act} changed {subject}, in {TRIALS} trials. It held still for longer with nothing asked.");

    let found = breach(text).citing(interval.marks()).citing([request]).about(name).facet(name);
    judge.fail(rule, found.triggered_by(cause.method.into()));
    inquiry.standing = Standing::Guilty;
}

/// Two looks with nothing but time between them.
fn on_quiet_interval(judge: &mut Judge, inquiry: &mut Inquiry, interval: &Interval, text: &str) {
    let subject = interval.subject;
    inquiry.changes_by_itself |= interval.has_changed;
    inquiry.tally.add(text, interval.gap());

    let age = judge.process.age(interval.after.at);
    let is_series_over = inquiry.extend_series(judge.connection.link.process, interval, age);

    if inquiry.tally.counts_looks() {
        let proof = "A number in it moves by the same step at each read, however long the wait";
        return on_changed_by_looks(judge, inquiry, interval, proof);
    }
    if is_series_over && inquiry.repeats_in_fresh_processes() {
        let proof = "Three fresh processes showed the same values in the same order, however long the wait";
        return on_changed_by_looks(judge, inquiry, interval, proof);
    }

    let is_like_a_clock = inquiry.varies_between_processes() || matches!(subject, Subject::Output(..));
    if is_series_over && inquiry.changes_by_itself && is_like_a_clock && !inquiry.tally.may_count_looks() {
        // What has been seen to survive a read is not changed by reads.
        let has_survived_a_read = !steady_for(judge, subject).is_zero();
        inquiry.standing = if has_survived_a_read { Standing::Innocent } else { Standing::Undecidable };
    }
}

/// It is proved that looking at the subject changes it.
fn on_changed_by_looks(judge: &mut Judge, inquiry: &mut Inquiry, interval: &Interval, proof: &str) {
    let subject = interval.subject;

    if matches!(subject, Subject::Output(..)) {
        // What a tool returns may hold a request number, which is no change to the server's data.
        inquiry.standing = Standing::Undecidable;
    } else if naming::says(subject.key(), RECORDS) {
        excuse_record(judge, inquiry, subject);
    } else {
        let found = breach(format!("Reading {subject} changes it. {proof}.")).citing(interval.marks());
        judge.fail(&READS, found.about(subject.key()).facet(subject.key()));
        inquiry.standing = Standing::Guilty;
    }
}
