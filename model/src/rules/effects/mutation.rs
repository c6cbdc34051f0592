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

use super::sightings::Interval;
use crate::{
    Effect, Ledger, ListKind, Mark, Method, Rule, Subject,
    finding::breach,
    judge::{Judge, without_name},
    naming,
    rule::prelude::*,
    state::{Cause, Inquiry, Series, Server, Sighting, Standing, Tally, View},
};
use std::time::Duration;

/// A control lasts at least this long, and this many times as long as the trial that it is for.
pub const CONTROL: Duration = Duration::from_millis(50);
pub const CONTROL_RATIO: u32 = 15;
pub const TRIALS: u8 = 3;
/// Looks in a series, and equal steps in a tally.
pub const SERIES: usize = 7;

const MAX_INQUIRIES: usize = 64;
const MAX_NUMBERS: usize = 32;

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

const PROMISES: [(Effect, &Rule); 3] =
    [(Effect::Look, &READS), (Effect::ReadOnlyCall, &READ_ONLY), (Effect::RepeatedCall, &IDEMPOTENT)];

pub(crate) fn on_first_sighting(judge: &mut Judge, subject: &Subject, sighting: &Sighting) {
    let Some(inquiry) = judge.server.inquiries.get_mut(subject).filter(|inquiry| inquiry.standing == Standing::Open)
    else {
        return;
    };
    if inquiry.series.len() < 2 * usize::from(TRIALS) {
        let series = Series { values: vec![sighting.digest], began: judge.process.age(sighting.asked), changed: None };
        inquiry.series.entry(judge.connection.link.process).or_insert(series);
    }
}

pub(crate) fn on_interval(judge: &mut Judge, interval: &Interval, view: &mut View, text: &str) {
    let Interval { subject, before, after, has_changed, .. } = *interval;
    if interval.is_written {
        return;
    }
    // The second look is counted, and may be the only request.
    let others = PROMISES.iter().map(|(effect, _)| interval.count(*effect)).sum::<u32>().saturating_sub(1);
    let effects = PROMISES.into_iter().filter(|(effect, _)| {
        interval.count(*effect) > u32::from(*effect == after.stamp.effect && *effect != Effect::Look)
    });
    let is_isolated = before.is_isolated && after.is_isolated;
    let gap = after.asked.saturating_sub(before.at);
    if !has_changed {
        let could_show = *subject != Subject::List(ListKind::Tools);
        effects.filter(|(effect, _)| could_show || *effect == Effect::Look).for_each(|(_, rule)| judge.pass(rule));
        if others == 0 && is_isolated {
            view.steady_for = view.steady_for.max(gap);
        }
    } else if judge.server.inquiries.len() < MAX_INQUIRIES {
        let suspects: Vec<_> = effects.map(|(effect, _)| effect).collect();
        if !suspects.is_empty() {
            judge.server.inquiries.entry(subject.clone()).or_insert_with(|| open(interval, suspects, view));
        }
    }
    let Some(mut inquiry) = judge.server.inquiries.remove(subject) else { return };
    if inquiry.standing == Standing::Open && is_isolated {
        match (others, &after.stamp.previous) {
            (0, _) => on_quiet(judge, &mut inquiry, interval, view, text),
            (1, Some((cause, _))) if has_changed && is_record_of(subject, cause, text) => {
                excuse_record(judge, &mut inquiry, subject)
            }
            (1, Some((cause, mark))) => on_trial(judge, &mut inquiry, interval, view, cause, *mark),
            _ => {}
        }
    }
    judge.server.inquiries.insert(subject.clone(), inquiry);
}

fn open(interval: &Interval, effects: Vec<Effect>, view: &View) -> Inquiry {
    Inquiry {
        between: [interval.before.marks[0], interval.after.marks[0]],
        lead: None,
        changes_by_itself: false,
        standing: Standing::Open,
        effects,
        hits: 0,
        hit_in: None,
        pristine: view.pristine,
        series: Default::default(),
        tally: Tally::default(),
    }
}

/// Whether the subject is named like a log of requests, or its text names the tool that was just called.
fn is_record_of(subject: &Subject, cause: &Cause, text: &str) -> bool {
    let is_other_tool = cause.method == Method::CallTool && cause.name != subject.key();
    let names_tool = is_other_tool && without_name(text, &cause.name) != text;
    names_tool || naming::says(subject.key(), RECORDS)
}

fn excuse_record(judge: &mut Judge, inquiry: &mut Inquiry, subject: &Subject) {
    for (_, rule) in PROMISES.into_iter().filter(|(effect, _)| inquiry.effects.contains(effect)) {
        judge.doubt(rule, format!("With no write to explain it, {subject} changed. It looks like a log of requests."));
    }
    inquiry.standing = Standing::Innocent;
}

fn on_trial(judge: &mut Judge, inquiry: &mut Inquiry, interval: &Interval, view: &View, cause: &Cause, mark: Mark) {
    let process = Some(judge.connection.link.process);
    if !interval.has_changed {
        // An effect may happen only once in a process, so a miss counts only where there has been no hit.
        if inquiry.lead.as_ref() == Some(cause) && inquiry.hit_in != process {
            (inquiry.lead, inquiry.hits) = (None, 0);
        }
        return;
    }
    if inquiry.lead.as_ref() != Some(cause) {
        (inquiry.lead, inquiry.hits) = (Some(cause.clone()), 0);
    }
    inquiry.hit_in = process;
    let window = interval.after.at - interval.before.asked;
    inquiry.hits += u8::from(!inquiry.changes_by_itself && view.steady_for >= CONTROL.max(window * CONTROL_RATIO));
    if let Some((effect, rule)) =
        PROMISES.into_iter().find(|(effect, _)| *effect == cause.effect).filter(|_| inquiry.hits >= TRIALS)
    {
        let name = if cause.name.is_empty() { cause.method.name() } else { &cause.name };
        let act = match effect {
            Effect::Look if cause.name.is_empty() => format!("`{name}`"),
            Effect::Look => format!("`{}` of {name:?}", cause.method.name()),
            Effect::ReadOnlyCall => format!("A call of the read-only tool {name:?}"),
            _ => format!("A second, identical call of the idempotent tool {name:?}"),
        };
        let text = format!(
            "{act} changed {}, in {TRIALS} trials. It held still for longer with nothing asked.",
            interval.subject
        );
        judge.fail(
            rule,
            breach(text)
                .citing(interval.marks().chain([mark]))
                .about(name)
                .facet(name)
                .triggered_by(cause.method.into()),
        );
        inquiry.standing = Standing::Guilty;
    }
}

/// Two looks with nothing but time between them.
fn on_quiet(judge: &mut Judge, inquiry: &mut Inquiry, interval: &Interval, view: &View, text: &str) {
    let Interval { subject, before, after, has_changed, .. } = *interval;
    let gap = after.asked.saturating_sub(before.at);
    inquiry.changes_by_itself |= has_changed;
    let mut is_series_over = false;
    if let Some(series) =
        inquiry.series.get_mut(&judge.connection.link.process).filter(|series| series.values.len() < SERIES)
    {
        series.values.push(after.digest);
        series.changed = series.changed.or((has_changed && gap < CONTROL).then_some(judge.process.age(after.at)));
        is_series_over = series.values.len() == SERIES;
    }
    // What a tool returns may hold a request number, which is no change to the server's data.
    let can_be_blamed = !matches!(subject, Subject::Output(..));
    let evidence = if tally(&mut inquiry.tally, text, gap) {
        "A number in it moves by the same step at each read, however long the wait"
    } else if is_series_over && repeats_in_fresh_processes(inquiry) {
        "Three fresh processes showed the same values in the same order, however long the wait"
    } else {
        let firsts = || inquiry.series.values().map(|series| series.values[0]).chain(inquiry.pristine);
        let complete: Vec<_> = inquiry.series.values().filter(|series| series.values.len() == SERIES).collect();
        let varies =
            firsts().min() != firsts().max() || complete.windows(2).any(|pair| pair[0].values != pair[1].values);
        let may_be_tally = inquiry.tally.numbers.iter().any(|(_, step, run)| *step != 0 && *run > 2);
        if is_series_over && inquiry.changes_by_itself && (varies || !can_be_blamed) && !may_be_tally {
            // What has been seen to survive a read is not changed by reads.
            inquiry.standing = if view.steady_for.is_zero() { Standing::Undecidable } else { Standing::Innocent };
        }
        return;
    };
    if can_be_blamed && naming::says(subject.key(), RECORDS) {
        return excuse_record(judge, inquiry, subject);
    }
    inquiry.standing = if can_be_blamed { Standing::Guilty } else { Standing::Undecidable };
    if can_be_blamed {
        let found = breach(format!("Reading {subject} changes it. {evidence}.")).citing(interval.marks());
        judge.fail(&READS, found.about(subject.key()).facet(subject.key()));
    }
}

/// Says whether some number has kept one step through a whole series of looks, at both short and long gaps.
fn tally(tally: &mut Tally, text: &str, gap: Duration) -> bool {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<i64>().ok());
    let earlier = std::mem::take(&mut tally.numbers);
    tally.numbers = numbers
        .take(MAX_NUMBERS)
        .enumerate()
        .map(|(index, number)| match earlier.get(index) {
            Some(&(last, step, run)) if number - last == step => (number, step, run.saturating_add(1)),
            Some(&(last, ..)) => (number, number - last, 1),
            None => (number, 0, 0),
        })
        .collect();
    tally.gaps.drain(..tally.gaps.len().saturating_sub(SERIES - 1));
    tally.gaps.push(gap);
    let (short, long) =
        (tally.gaps.iter().min().copied().unwrap_or_default(), tally.gaps.iter().max().copied().unwrap_or_default());
    long >= CONTROL.max(short * CONTROL_RATIO)
        && tally.numbers.iter().any(|(_, step, run)| *step != 0 && usize::from(*run) >= SERIES)
}

fn repeats_in_fresh_processes(inquiry: &Inquiry) -> bool {
    let all: Vec<_> = inquiry.series.values().filter(|series| series.values.len() == SERIES).collect();
    let earliest_change = all.iter().filter_map(|series| series.changed).min();
    all.len() >= usize::from(TRIALS)
        && all.windows(2).all(|pair| pair[0].values == pair[1].values)
        && earliest_change.is_some_and(|age| all.iter().any(|series| series.began > age))
}

pub(crate) fn conclude(server: &Server, ledger: &mut Ledger) {
    for (subject, inquiry) in server
        .inquiries
        .iter()
        .filter(|(_, inquiry)| matches!(inquiry.standing, Standing::Open | Standing::Undecidable))
    {
        let is_own_output = matches!(subject, Subject::Output(..)) && inquiry.changes_by_itself;
        for (_, rule) in PROMISES.into_iter().filter(|(effect, _)| !is_own_output && inquiry.effects.contains(effect)) {
            ledger.doubt(
                rule,
                format!("With no write to explain it, {subject} changed. It may be a clock or a random value."),
            );
        }
    }
}
