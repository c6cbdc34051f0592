//! What a report may claim of a server. The gate is the user's to set, so this looks past it: no baseline and no
//! `--fail-on` makes a broken rule hold, and whatever narrowed the run is part of the claim.

use crate::{
    Finding, Job, Report, Run, ToolCalls,
    text::{count, inert, some_of},
};
use mcproof_model::{Level, Side, Verdict, rules};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Failed,
    Unfinished,
    /// Nothing is broken in the part of the suite that was run.
    Partial,
    Passed,
}

impl Standing {
    pub fn word(self) -> &'static str {
        ["failed", "unfinished", "partial", "passed"][self as usize]
    }
}

/// Something that was not tested.
pub struct Limit {
    /// A few words of our own, for a badge.
    pub brief: String,
    pub sentence: String,
}

pub struct Claim {
    pub standing: Standing,
    /// `2 rules broken`, `1 scenario failed`
    pub failures: Vec<String>,
    /// The verdicts on MUST clauses, one for each run.
    pub musts: Tally,
    pub limits: Vec<Limit>,
}

impl Claim {
    pub fn of(report: &Report) -> Self {
        let failures = failures(report);
        let mut limits: Vec<_> = report.described_jobs().iter().flat_map(narrowing).chain(suite_gap(report)).collect();
        let standing = match () {
            () if !failures.is_empty() => Standing::Failed,
            () if report.is_unfinished() => Standing::Unfinished,
            () if !limits.is_empty() => Standing::Partial,
            () => Standing::Passed,
        };
        limits.splice(0..0, early_end(report));
        limits.extend(safety(report));
        Self { standing, failures, musts: Tally::of(report, Level::Must), limits }
    }

    /// `98 of 131 MUST checks passed`
    pub fn score(&self) -> String {
        format!("{} of {} passed", self.musts.number(Verdict::Pass), count(self.musts.total(), "MUST check"))
    }
}

/// How many verdicts there are of each kind, apart from `not-applicable`.
#[derive(Default)]
pub struct Tally(BTreeMap<Verdict, usize>);

impl Tally {
    /// Those on the server's rules of one level, or on the client's where only it was judged.
    pub fn of(report: &Report, level: Level) -> Self {
        let side = report.runs.iter().map(|run| run.side).min().unwrap_or_default();
        let runs = report.runs.iter().filter(|run| run.side == side);
        let verdicts = runs.flat_map(|run| {
            let rules = rules::of(side).filter(move |rule| rule.level(run.revision) == Some(level));
            rules.filter_map(|rule| run.verdict(rule))
        });
        verdicts.collect()
    }

    pub fn number(&self, verdict: Verdict) -> usize {
        self.0.get(&verdict).copied().unwrap_or(0)
    }

    pub fn total(&self) -> usize {
        self.0.values().sum()
    }
}

impl FromIterator<Verdict> for Tally {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut tally = Self::default();
        for verdict in verdicts.into_iter().filter(|verdict| *verdict != Verdict::NotApplicable) {
            *tally.0.entry(verdict).or_default() += 1;
        }
        tally
    }
}

fn failures(report: &Report) -> Vec<String> {
    let broken = |side: Side| {
        let is_grave = |finding: &Finding| Level::GATE.contains(&finding.level) || report.is_gated(finding);
        let findings = report.findings.iter().filter(|finding| finding.side == side && is_grave(finding));
        findings.map(|finding| &finding.rule).collect::<BTreeSet<_>>().len()
    };
    let kinds = [
        (broken(Side::Server), "rule", "broken"),
        (broken(Side::Client), "rule", "broken by the client"),
        (report.failed_scenarios().map(|scenario| &scenario.file).collect::<BTreeSet<_>>().len(), "scenario", "failed"),
    ];
    let kinds = kinds.into_iter().filter(|(number, ..)| *number > 0);
    kinds.map(|(number, noun, fate)| format!("{} {fate}", count(number, noun))).collect()
}

fn limit(brief: impl Into<String>, sentence: impl AsRef<str>) -> Limit {
    Limit { brief: brief.into(), sentence: inert(sentence.as_ref()) }
}

fn early_end(report: &Report) -> Option<Limit> {
    let (brief, sentence) = match () {
        () if !report.is_unfinished() => return None,
        () if report.interrupted => ("interrupted", "The run was interrupted."),
        () if report.runs.is_empty() => ("not tested", "The server could not be tested."),
        () => ("ended early", "The run ended early, so the rest of it was not tested."),
    };
    Some(limit(brief, sentence))
}

/// How the user's options cut the job down.
pub fn narrowing(job: &Job) -> Vec<Limit> {
    let shards = job.partial_shards().map(|shards| {
        let present: Vec<_> = shards.present.iter().map(u16::to_string).collect();
        let share = format!("shard {} of {}", present.join(", "), shards.count);
        limit(&share, format!("This is {share}. `mcproof merge` joins the reports of all."))
    });
    let left_out = match &job.scenarios_left_out[..] {
        [] => String::new(),
        names => format!(" {} did not run: {}.", count(names.len(), "scenario"), some_of(names, 6)),
    };
    let options = Some(job.selection().join(" ")).filter(|options| !options.is_empty());
    let selection = options.map_or(String::new(), |options| format!("The run was limited by {options}.")) + &left_out;
    let selection = (!selection.is_empty()).then(|| limit("only a selection", selection.trim_start()));
    shards.into_iter().chain(selection).collect()
}

fn suite_gap(report: &Report) -> Option<Limit> {
    let jobs = report.described_jobs();
    let checks = || jobs.iter().filter(|job| job.command == "check");
    let unchecked = report.runs.iter().filter(|run| run.side == Side::Server && !checks().any(|job| job.includes(run)));
    let place = match (checks().next(), unchecked.map(Run::title).collect::<Vec<_>>()) {
        (None, _) => String::new(),
        (_, unchecked) if unchecked.is_empty() => return None,
        (_, unchecked) => format!(" in {}", unchecked.join(" or ")),
    };
    Some(limit("suite not run", format!("The built-in suite, `mcproof check`, was not run{place}.")))
}

fn safety(report: &Report) -> Vec<Limit> {
    let tools = report.tools();
    let named = |is_named: fn(&ToolCalls) -> bool| {
        tools.iter().filter(|(_, calls)| is_named(calls)).map(|(name, _)| *name).collect::<BTreeSet<_>>()
    };
    let reads = report.runs.iter().flat_map(|run| &run.reads_left_out).map(String::as_str).collect();
    let kinds = [
        (named(|tool| tool.calls == 0), "tool", "not called", ""),
        (named(|tool| tool.calls > 0 && tool.successes == 0), "tool", "never succeeded", ", so no result was judged"),
        (reads, "read", "left out", ", since the name suggests a write"),
    ];
    let kinds = kinds.into_iter().filter(|(names, ..)| !names.is_empty());
    let limits = kinds.map(|(names, noun, fate, why)| {
        let brief = format!("{} {fate}", count(names.len(), noun));
        limit(&brief, format!("{brief}{why}: {}.", some_of(names, 12)))
    });
    limits.collect()
}
