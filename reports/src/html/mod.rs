//! The certificate: one page with no script and no outside part. The template escapes all that it is given, and
//! what is gathered here has been made inert first.

mod finding;
mod matrix;

use crate::{
    Job, Outcome, Report, ToolCalls,
    claim::{Claim, Standing, Tally},
    groups::{self, Weight},
    text::{self, count, inert, inert_lines},
};
use askama::Template;
use finding::Card;
use matrix::Matrix;
use mcproof_model::{Level, Revision, Side, Transport, Verdict};
use std::collections::{BTreeMap, BTreeSet};

/// The verdicts that make up a bar.
const SHOWN: [Verdict; 4] = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive, Verdict::NotExercised];

#[derive(Template)]
#[template(path = "certificate.html")]
struct Page<'a> {
    report: &'a Report,
    server: String,
    claim: Claim,
    lead: String,
    /// For each level, its verdicts.
    levels: Vec<(Level, Tally)>,
    facts: Vec<Fact>,
    findings: Vec<Card>,
    advice: Vec<Card>,
    untested_revisions: String,
    /// Rules by the reason why they are inconclusive, and by what would exercise them.
    doubts: Vec<(String, BTreeSet<String>)>,
    needs: Vec<(String, BTreeSet<String>)>,
    matrices: Vec<Matrix>,
    /// There are too many runs for a word in each column, on any screen.
    is_crowded: bool,
    tools: BTreeMap<&'a str, ToolCalls>,
}

struct Fact {
    name: &'static str,
    value: String,
    is_code: bool,
}

pub fn render(report: &Report) -> String {
    let (groups, claim) = (groups::grouped(report), Claim::of(report));
    let cards = groups.iter().enumerate().map(|(index, group)| Card::new(index, group));
    let (advice, findings) = cards.partition(|card| card.weight == Weight::Advice);
    let levels = [Level::Must, Level::Robustness, Level::Invariant, Level::Should].into_iter();
    let untested = Revision::ALL.into_iter().filter(|own| report.runs.iter().all(|run| run.revision != *own));
    let page = Page {
        report,
        server: report.server(),
        lead: lead(report, &claim),
        claim,
        levels: levels.map(|level| (level, Tally::of(report, level))).filter(|(_, own)| own.total() > 0).collect(),
        facts: facts(report),
        findings,
        advice,
        untested_revisions: untested.map(Revision::date).collect::<Vec<_>>().join(", "),
        doubts: by_reason(report, Verdict::Inconclusive),
        needs: by_reason(report, Verdict::NotExercised),
        matrices: Side::ALL.into_iter().filter_map(|side| Matrix::new(report, side, &groups)).collect(),
        is_crowded: report.runs.iter().filter(|run| run.side == Side::Server).count() > Revision::ALL.len(),
        tools: report.tools(),
    };
    page.render().expect("nothing in the template can fail") + "\n"
}

fn lead(report: &Report, claim: &Claim) -> String {
    let is_excused = report.findings.iter().any(|finding| Weight::of(finding, report) == Weight::Known)
        || report.scenarios.iter().any(|scenario| scenario.known.is_some());
    let excuse = if is_excused { " That includes what the project's baseline lists as known." } else { "" };
    let standing = match claim.standing {
        Standing::Failed => return format!("{}.{excuse}", claim.failures.join(", ")),
        Standing::Unfinished => "The run did not reach its end, so it certifies nothing.",
        Standing::Partial => "No requirement was broken in what was run, but that was not the whole suite.",
        Standing::Passed => "The whole suite ran, and no requirement that it exercised was broken.",
    };
    let missed = report.findings.iter().filter(|finding| finding.level == Level::Should);
    match missed.map(|finding| &finding.rule).collect::<BTreeSet<_>>().len() {
        0 => standing.into(),
        missed => format!("{standing} {} not followed.", count(missed, "recommendation")),
    }
}

fn facts(report: &Report) -> Vec<Fact> {
    fn list<'a>(items: impl Iterator<Item = &'a str>) -> String {
        Vec::from_iter(items.collect::<BTreeSet<_>>()).join(", ")
    }
    let transport = |transport| match transport {
        Transport::Stdio => "stdio",
        Transport::Http => "Streamable HTTP",
        Transport::Sse => "HTTP+SSE",
    };
    let (jobs, runs) = (report.described_jobs(), report.runs.iter());
    let fuzzing = report.fuzz.as_ref().map(|fuzz| {
        format!("seed {}, {} in {}", fuzz.seed, count(fuzz.steps, "step"), count(fuzz.sequences, "sequence"))
    });
    let read = runs.clone().flat_map(|run| &run.read).collect::<BTreeSet<_>>().len();
    let context = runs.clone().filter_map(|run| Some(run.context.as_ref()?.tokens)).max();
    let words = [
        ("Revisions", list(runs.clone().map(|run| run.revision.date()))),
        ("Transports", list(runs.clone().map(|run| transport(run.transport)))),
        ("Client", list(runs.filter_map(|run| run.client.as_deref()))),
        ("Tested", list(jobs.iter().filter_map(|job| job.date.get(..10)))),
        ("With", format!("mcproof {}", report.version)),
        ("Effort", format!("{} in {:.1} s", count(report.requests, "request"), report.seconds)),
        ("Resources and prompts", if read > 0 { format!("{read} read") } else { String::new() }),
        ("Tool list", context.map(|tokens| format!("about {tokens} tokens")).unwrap_or_default()),
        ("Fuzzing", fuzzing.unwrap_or_default()),
        ("Gate", list(report.fail_on.iter().map(|level| level.name()))),
        ("Baseline", list(report.baseline.iter().map(|baseline| baseline.file.as_str()))),
    ];
    let words = words.into_iter().map(|(name, value)| (name, value, false));
    let facts = words.chain(jobs.iter().map(|job| ("Command", command(job), true)));
    let facts = facts.filter(|(_, value, _)| !value.is_empty());
    facts.map(|(name, value, is_code)| Fact { name, value: inert(&value), is_code }).collect()
}

fn command(job: &Job) -> String {
    let words = ["mcproof".to_owned(), job.command.clone()].into_iter().chain(job.selection());
    words.chain([job.options.clone()]).collect::<Vec<_>>().join(" ")
}

/// The commonest reason first.
fn by_reason(report: &Report, verdict: Verdict) -> Vec<(String, BTreeSet<String>)> {
    let mut reasons: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for run in &report.runs {
        let side = if run.side == Side::Client { " (client)" } else { "" };
        for (id, reason) in run.reasons_for(verdict) {
            reasons.entry(text::head(&inert(reason), 600)).or_default().insert(inert(id) + side);
        }
    }
    let mut reasons: Vec<_> = reasons.into_iter().collect();
    reasons.sort_by_key(|(_, ids)| std::cmp::Reverse(ids.len()));
    reasons
}

/// A verdict in words.
fn spell(verdict: &Verdict) -> String {
    verdict.name().replace('-', " ")
}

/// A piece of one of our own sentences, and whether backticks marked it as code.
fn spans(sentence: &str) -> impl Iterator<Item = (&str, bool)> {
    sentence.split('`').zip([false, true].into_iter().cycle())
}
