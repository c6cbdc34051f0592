//! What a finished request has taken is given back.
//!
//! A pool or a cache grows too, up to its bound. So a leak is growth at every measurement, to beyond any usual bound,
//! that is still there after a wait.

use crate::{Mark, Usage, finding::breach, rule::prelude::*, rules::Judge, waits::CATCHING_UP};
use std::time::Duration;

/// Growth has to show between this many measurements in a row.
const RISES: usize = 4;
/// Growth that would need more measurements than this is not followed.
const MAX_RISES: u64 = 40;

/// What is measured: its name, how it is read, the growth that is beyond doubt, and the level of a finding.
type Resource = (&'static str, fn(&Usage) -> u64, u64, Level);
const RESOURCES: [Resource; 3] = [
    ("processes", |usage| usage.processes, 40, Level::App),
    ("open files and sockets", |usage| usage.descriptors, 300, Level::App),
    ("MiB of memory", |usage| usage.memory >> 20, 300, Level::Advice),
];

pub static NO_LEAK: Rule = Rule {
    id: "app/no-leak",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#calling-tools"),
    need: Need::Tool("can be called many times, on a server that mcproof starts on Linux"),
    summary: "The processes, open files and memory of a server do not grow in step with its finished requests or \
              sessions. Stored data and a bounded cache do not count, and memory alone is advice.",
    fix: "Close each file, socket and child process when its request or session ends, also when that fails.",
};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    /// The latest measurements, between which the same thing was done.
    series: Vec<Measurement>,
    subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Measurement {
    usage: Usage,
    sent: u32,
    at: Duration,
    mark: Mark,
}

/// If something has grown by more than chance would have it: how many more such rises would put a leak beyond doubt.
pub fn rises_to_decide(before: &Usage, after: &Usage) -> Option<u64> {
    let rises = RESOURCES.iter().filter_map(|(_, read, certain, _)| {
        let rise = read(after).saturating_sub(read(before));
        (rise > certain / MAX_RISES).then(|| certain.div_ceil(rise).max(RISES as u64))
    });
    rises.min()
}

pub(super) fn on_usage(judge: &mut Judge, usage: Usage) {
    let latest = Measurement { usage, sent: judge.process.sent(), at: judge.now, mark: judge.mark };
    let subject = judge.provocation.subject.to_string();
    let memory = &mut judge.memory.process.leaks;

    let Some(previous) = memory.series.last().copied() else {
        memory.series.push(latest);
        return;
    };
    if latest.sent == previous.sent {
        if latest.at >= previous.at + CATCHING_UP {
            let ProcessMemory { series, subject } = std::mem::take(memory);
            check_series(judge, &series, latest, &subject);
        }
        return;
    }

    let has_risen = rises_to_decide(&previous.usage, &usage).is_some();
    if !has_risen {
        memory.series.clear();
    }
    memory.series.push(latest);
    memory.subject = subject;
    if !has_risen {
        judge.pass(&NO_LEAK);
    }
}

/// `rested` was measured a while after the last of the series, with nothing asked.
fn check_series(judge: &mut Judge, series: &[Measurement], rested: Measurement, subject: &str) {
    let [first, .., last] = series else { return };

    for (name, read, certain, level) in RESOURCES {
        let rises_throughout = series.windows(2).all(|pair| read(&pair[1].usage) > read(&pair[0].usage));
        let (from, to) = (read(&first.usage), read(&rested.usage));
        if series.len() <= RISES || !rises_throughout || to < from + certain {
            continue;
        }

        let cause = if subject.is_empty() { "sessions".into() } else { format!("calls of {subject:?}") };
        let message = format!(
            "Finished {cause} took the server from {from} to {to} {name} over {} messages. They grew at every \
             measurement, and stayed after a wait.",
            last.sent - first.sent
        );
        let found = breach(message).about(subject).facet(name).at_most(level);
        return judge.fail(&NO_LEAK, found.citing(series.iter().map(|measurement| measurement.mark)));
    }
}
