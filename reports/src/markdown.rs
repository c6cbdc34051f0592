//! Markdown for a job summary or a comment. Whatever is not our own words is set as code, where no markup, link or
//! mention takes effect.

use crate::{
    Report,
    claim::{Claim, Tally},
    groups::{self, Group, Weight, weighing},
    terminal::describe_untitled,
    text::{self, inert, inert_lines, some_of},
};
use mcproof_model::Verdict;

/// GitHub refuses a summary over 1 MiB, so only this many of a kind are described.
const IN_FULL: usize = 25;
const ROWS: usize = 50;
const MOST_LINES: usize = 60;

pub fn render(report: &Report) -> String {
    let (groups, claim) = (groups::grouped(report), Claim::of(report));
    let gate = match () {
        () if report.fails() => "❌ mcproof failed",
        () if report.is_unfinished() => "⚠️ mcproof did not finish",
        () => "✅ mcproof passed",
    };
    let mut blocks = vec![
        format!("## {gate}: {}", groups::outcome(report, &groups)),
        format!("Server {}: {}. Target: {}.", code(&report.server()), claim.score(), code(&report.target)),
    ];
    blocks.extend((!report.runs.is_empty()).then(|| verdicts(report)));
    let mut section = |title: &str, separator: &str, most: usize, mut items: Vec<String>| {
        let more = items.drain(most.min(items.len())..).count();
        items.extend((more > 0).then(|| format!("\nThe JSON and HTML reports have {more} more.")));
        blocks.extend((!items.is_empty()).then(|| format!("### {title}\n\n{}", items.join(separator))));
    };
    let each = |weight, show: fn(&Group) -> String| weighing(&groups, weight).iter().map(show).collect::<Vec<_>>();
    section("To fix", "\n\n", IN_FULL, each(Weight::Fails, in_full));
    let failed = report.failed_scenarios().map(|scenario| {
        let known = if scenario.fails() { "" } else { ", a known failure" };
        let detail = fenced(scenario.detail.as_deref().unwrap_or_default());
        format!("#### {} ({}{known})\n\n{detail}", code(&scenario.name), scenario.revision)
    });
    section("Failed scenarios", "\n\n", IN_FULL, failed.collect());
    let stale = report.stale().map(|(file, stale)| {
        format!("- {} at {}. {}", code(&stale.entry), code(&format!("{file}:{}", stale.line)), groups::STALE)
    });
    section("Stale entries in the baseline", "\n", ROWS, stale.collect());
    section("Known failures", "\n", ROWS, each(Weight::Known, briefly));
    section("These do not fail the run", "\n", ROWS, each(Weight::Lesser, briefly));
    let limits = claim.limits.iter().map(|limit| &limit.sentence).chain(&report.notes);
    section("Not tested, and notes", "\n", ROWS, limits.map(|sentence| format!("- {}", code(sentence))).collect());
    let advice = each(Weight::Advice, briefly);
    if !advice.is_empty() {
        let list = advice[..advice.len().min(ROWS)].join("\n");
        blocks.push(format!("<details><summary>Advice ({})</summary>\n\n{list}\n\n</details>", advice.len()));
    }
    blocks.join("\n\n") + "\n"
}

fn verdicts(report: &Report) -> String {
    let mut table = "| Run | Passed | Failed | Inconclusive | Not exercised |\n|---|--:|--:|--:|--:|".to_owned();
    for run in &report.runs {
        let tally: Tally = run.verdicts.values().copied().collect();
        let verdicts = [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive, Verdict::NotExercised];
        table += &format!("\n| {} |{}", run.title(), verdicts.map(|own| format!(" {} |", tally.number(own))).concat());
    }
    table
}

/// The rule's id, with a link to its clause.
fn title(group: &Group) -> String {
    let id = code(&group.finding.rule);
    let linked = group.finding.declaration().map(|rule| format!("[{id}]({})", rule.link(group.finding.revision)));
    format!("{} ({})", linked.unwrap_or(id), group.setting())
}

fn in_full(group: &Group) -> String {
    format!("#### {}\n\n{}", title(group), fenced(&describe_untitled(group)))
}

fn briefly(group: &Group) -> String {
    let mut line =
        format!("- {}: {}", title(group), group.lines().iter().map(|line| code(line)).collect::<Vec<_>>().join("; "));
    line.extend(group.subjects().map(|(label, subjects)| format!(" {label} {}.", code(&some_of(subjects, 6)))));
    line.extend(group.reason().map(|reason| format!(" Reason: {}", code(&reason))));
    line
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn code(text: &str) -> String {
    let text = text::head(&inert(text), 400);
    let (fence, pad) = (fence(&text, 1), if text.is_empty() || text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn fenced(text: &str) -> String {
    let lines: Vec<_> = inert_lines(text).lines().take(MOST_LINES).map(|line| text::head(line, 400)).collect();
    let (text, fence) = (lines.join("\n"), fence(text, 3));
    format!("{fence}text\n{text}\n{fence}")
}
