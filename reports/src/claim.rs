//! What a report may claim about a server, on a certificate or a badge.
//!
//! The claim does not follow the exit status, which the user can influence. No baseline and no `--fail-on` turns a
//! broken rule into a pass, and everything that was left untested is part of the claim.

use crate::{
    Finding, Job, Report, Run, ToolCalls,
    text::{count, inert, some_of},
};
use mcproof_model::{Level, Side, Verdict, rules};
use std::collections::{BTreeMap, BTreeSet};

// How many names a caveat lists.
const MAX_SCENARIOS_NAMED: usize = 6;
const MAX_LEFT_OUT_NAMED: usize = 12;

/// The overall result.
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
        match self {
            Self::Failed => "failed",
            Self::Unfinished => "unfinished",
            Self::Partial => "partial",
            Self::Passed => "passed",
        }
    }
}

/// Something that was not tested.
pub struct Caveat {
    /// A few words for a badge. They contain no text from the server.
    pub brief: String,
    /// The full explanation, made inert.
    pub sentence: String,
}

impl Caveat {
    fn new(brief: &str, sentence: &str) -> Self {
        Self { brief: brief.into(), sentence: inert(sentence) }
    }
}

pub struct Claim {
    pub standing: Standing,
    /// For example, `2 rules broken` and `1 scenario failed`.
    pub failures: Vec<String>,
    /// The verdicts on the rules of the level `must`. A rule counts once for each run.
    pub musts: Tally,
    /// If the run is unfinished, the first caveat says so.
    pub caveats: Vec<Caveat>,
}

impl Claim {
    pub fn of(report: &Report) -> Self {
        let failures = failures(report);

        let mut gaps_in_suite: Vec<_> = report.described_jobs().iter().flat_map(restrictions).collect();
        gaps_in_suite.extend(suite_not_run(report));

        let standing = if !failures.is_empty() {
            Standing::Failed
        } else if report.is_unfinished() {
            Standing::Unfinished
        } else if !gaps_in_suite.is_empty() {
            Standing::Partial
        } else {
            Standing::Passed
        };

        let caveats = early_end(report).into_iter().chain(gaps_in_suite).chain(untested_items(report)).collect();
        Self { standing, failures, musts: Tally::of(report, Level::Must), caveats }
    }

    /// For example, `2 broken of 100 MUST checks exercised`.
    pub fn score(&self) -> String {
        let broken = self.musts.number(Verdict::Fail);
        format!("{broken} broken of {} exercised", count(broken + self.musts.number(Verdict::Pass), "MUST check"))
    }
}

/// How many verdicts there are of each kind, not counting `not-applicable`.
#[derive(Default)]
pub struct Tally(BTreeMap<Verdict, usize>);

impl Tally {
    /// The verdicts that a tally counts, in the order in which they are shown.
    pub const VERDICTS: [Verdict; 4] = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive, Verdict::NotExercised];

    /// Counts the verdicts on the server's rules of one level. If only the client was judged, it counts the client's.
    pub fn of(report: &Report, level: Level) -> Self {
        let side = report.runs.iter().map(|run| run.side).min().unwrap_or_default();

        let runs = report.runs.iter().filter(|run| run.side == side);
        let verdicts = runs.flat_map(|run| {
            let rules = rules::of(side).filter(move |rule| rule.level(run.revision) == Some(level));
            rules.filter_map(|rule| run.verdicts.get(rule.id).copied())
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
    let is_serious = |finding: &Finding| Level::GATE.contains(&finding.level) || report.is_gated(finding);
    let mut failures = Vec::new();

    for (side, verb) in [(Side::Server, "broken"), (Side::Client, "broken by the client")] {
        let findings = report.findings.iter().filter(|finding| finding.side == side && is_serious(finding));
        let rules: BTreeSet<_> = findings.map(|finding| &finding.rule).collect();
        if !rules.is_empty() {
            failures.push(format!("{} {verb}", count(rules.len(), "rule")));
        }
    }

    let files: BTreeSet<_> = report.failed_scenarios().map(|scenario| &scenario.file).collect();
    if !files.is_empty() {
        failures.push(format!("{} failed", count(files.len(), "scenario")));
    }
    failures
}

fn early_end(report: &Report) -> Option<Caveat> {
    if !report.is_unfinished() {
        None
    } else if report.interrupted {
        Some(Caveat::new("interrupted", "The run was interrupted."))
    } else if report.runs.is_empty() {
        Some(Caveat::new("not tested", "The server could not be tested."))
    } else {
        Some(Caveat::new("ended early", "The run ended early, so the rest of it was not tested."))
    }
}

/// How `--shard`, `--only` and `--skip` restricted a job.
pub fn restrictions(job: &Job) -> Vec<Caveat> {
    let mut caveats = Vec::new();

    if let Some(shards) = job.partial_shards() {
        let present: Vec<_> = shards.present.iter().map(u16::to_string).collect();
        let share = format!("shard {} of {}", present.join(", "), shards.count);
        caveats.push(Caveat::new(&share, &format!("This is {share}. `mcproof merge` joins the reports of all.")));
    }

    let mut sentences = Vec::new();
    let options = job.selection();
    if !options.is_empty() {
        sentences.push(format!("The run was limited by {}.", options.join(" ")));
    }
    let left_out = &job.scenarios_left_out;
    if !left_out.is_empty() {
        let names = some_of(left_out, MAX_SCENARIOS_NAMED);
        sentences.push(format!("{} did not run: {names}.", count(left_out.len(), "scenario")));
    }
    if !sentences.is_empty() {
        caveats.push(Caveat::new("only a selection", &sentences.join(" ")));
    }
    caveats
}

/// A caveat if some run of the server was not made by `check`.
fn suite_not_run(report: &Report) -> Option<Caveat> {
    let jobs = report.described_jobs();
    let checks: Vec<_> = jobs.iter().filter(|job| job.runs_suite()).collect();

    let is_unchecked = |run: &&Run| run.side == Side::Server && !checks.iter().any(|job| job.includes(run));
    let unchecked: Vec<_> = report.runs.iter().filter(is_unchecked).map(Run::title).collect();

    let place = if checks.is_empty() {
        String::new()
    } else if unchecked.is_empty() {
        return None;
    } else {
        format!(" in {}", unchecked.join(" or "))
    };
    Some(Caveat::new("suite not run", &format!("The built-in suite, `mcproof check`, was not run{place}.")))
}

/// The tools, resources and prompts whose results were never judged.
fn untested_items(report: &Report) -> Vec<Caveat> {
    let tools = report.tools();
    let tools_where = |condition: fn(&ToolCalls) -> bool| -> BTreeSet<&str> {
        tools.iter().filter(|(_, calls)| condition(calls)).map(|(name, _)| *name).collect()
    };

    let mut caveats = Vec::new();
    let mut add = |names: BTreeSet<&str>, noun: &str, what_happened: &str, explanation: &str| {
        if !names.is_empty() {
            let brief = format!("{} {what_happened}", count(names.len(), noun));
            let names = some_of(names, MAX_LEFT_OUT_NAMED);
            caveats.push(Caveat::new(&brief, &format!("{brief}{explanation}: {names}.")));
        }
    };

    let not_called = tools_where(|tool| tool.calls == 0);
    add(not_called, "tool", "not called", "");

    let never_succeeded = tools_where(|tool| tool.calls > 0 && tool.successes == 0);
    add(never_succeeded, "tool", "never succeeded", ", so no result was judged");

    let not_read = report.runs.iter().flat_map(|run| &run.reads_left_out).map(String::as_str).collect();
    add(not_read, "read", "left out", ", since the name suggests a write");

    caveats
}
