//! Adds one report to another, for runs that have shared out the same job.

use crate::{Finding, Fuzz, Origin, Report, Run};
use mcproof_model::{Level, Revision, Side, Transport, Verdict};
use std::collections::{HashMap, hash_map::Entry};

impl Report {
    /// Adds what the other report found. Each rule gets the worse of its two verdicts, and findings with the same cause
    /// become one.
    pub fn absorb(&mut self, other: Self) {
        self.requests += other.requests;
        self.interrupted |= other.interrupted;
        self.ended_early |= other.ended_early;
        self.notes.extend(other.notes);
        self.scenarios.extend(other.scenarios);
        self.coverage.absorb(other.coverage);

        absorb_findings(&mut self.findings, other.findings);

        for theirs in other.runs {
            match self.runs.iter_mut().find(|ours| ours.corresponds_to(&theirs)) {
                Some(ours) => absorb_run(ours, theirs),
                None => self.runs.push(theirs),
            }
        }

        if let Some(theirs) = other.fuzz {
            let ours = self.fuzz.get_or_insert_with(|| Fuzz { seed: theirs.seed, ..Fuzz::default() });
            absorb_fuzz(ours, theirs);
        }
    }
}

/// Two findings with the same identity have the same cause.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    rule: String,
    side: Side,
    revision: Revision,
    level: Level,
    transport: Option<Transport>,
    cause: String,
    /// The file name of the reproducer. It is named after the cause, which older reports record in no other way. Design
    /// advice has no reproducer, so its message is used.
    name: String,
}

impl Identity {
    fn of(finding: &Finding) -> Self {
        let file_name = finding.reproducer.as_ref().and_then(|path| path.rsplit(['/', '\\']).next());
        Self {
            rule: finding.rule.clone(),
            side: finding.side,
            revision: finding.revision,
            level: finding.level,
            transport: finding.job.as_ref().map(|job| job.transport),
            cause: finding.cause.clone(),
            name: file_name.map_or_else(|| finding.stable_message(), str::to_owned),
        }
    }
}

fn absorb_findings(ours: &mut Vec<Finding>, theirs: Vec<Finding>) {
    let mut indices: HashMap<_, usize> = ours.iter().map(Identity::of).zip(0..).collect();

    for finding in theirs {
        match indices.entry(Identity::of(&finding)) {
            Entry::Occupied(same) => absorb_finding(&mut ours[*same.get()], finding),
            Entry::Vacant(new) => {
                new.insert(ours.len());
                ours.push(finding);
            }
        }
    }
}

fn absorb_finding(ours: &mut Finding, theirs: Finding) {
    unite(&mut ours.subjects, theirs.subjects);
    ours.race |= theirs.race;
    ours.own_code_ran = ours.own_code_ran.max(theirs.own_code_ran);
    if ours.origin == Origin::Unknown {
        (ours.origin, ours.sdk) = (theirs.origin, theirs.sdk);
    }

    // The finding stays known only if both reports knew it.
    match (&mut ours.known, theirs.known) {
        (Some(known), Some(also_known)) => {
            unite(&mut known.reasons, also_known.reasons);
            unite(&mut known.new_on, also_known.new_on);
        }
        _ => ours.known = None,
    }
}

fn absorb_run(ours: &mut Run, mut theirs: Run) {
    for (rule, verdict) in theirs.verdicts {
        if ours.verdicts.get(&rule).is_some_and(|known| *known >= verdict) {
            continue;
        }

        match theirs.reasons.remove(&rule) {
            Some(reason) if verdict != Verdict::Pass => ours.reasons.insert(rule.clone(), reason),
            _ => ours.reasons.remove(&rule),
        };
        ours.verdicts.insert(rule, verdict);
    }

    for (name, calls) in theirs.tools {
        *ours.tools.entry(name).or_default() += calls;
    }
    for group in theirs.failed_calls {
        group.add_to(&mut ours.failed_calls);
    }
    for (method, answers) in theirs.answers {
        *ours.answers.entry(method).or_default() += answers;
    }

    unite(&mut ours.tools_left_out, theirs.tools_left_out);
    unite(&mut ours.reads_left_out, theirs.reads_left_out);
    unite(&mut ours.templates, theirs.templates);
    ours.read.extend(theirs.read);
    ours.wordings.extend(theirs.wordings);
    ours.sdk = ours.sdk.take().or(theirs.sdk);

    ours.context = match (theirs.context, ours.context.take()) {
        (Some(one), Some(other)) => Some(one.costlier(other)),
        (one, other) => one.or(other),
    };
    ours.server = ours.server.take().or(theirs.server);
    ours.client = ours.client.take().or(theirs.client);
}

fn absorb_fuzz(ours: &mut Fuzz, theirs: Fuzz) {
    ours.sequences += theirs.sequences;
    ours.steps += theirs.steps;

    for (trigger, reactions) in theirs.transitions {
        let counts = ours.transitions.entry(trigger).or_default();
        for (reaction, count) in reactions {
            *counts.entry(reaction).or_default() += count;
        }
    }
}

/// Makes `ours` the sorted union of the two lists.
pub(crate) fn unite<T: Ord>(ours: &mut Vec<T>, theirs: Vec<T>) {
    ours.extend(theirs);
    ours.sort();
    ours.dedup();
}
