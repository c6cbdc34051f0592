//! Writes Markdown for a job summary or a comment. All text from the server or the user is set as code, where no
//! markup, link or mention takes effect.

use crate::{
    Report, ScenarioResult, Stale,
    claim::{Claim, Tally},
    failed_calls,
    groups::{self, Group, MAX_SUBJECTS_SHOWN, STALE_HINT, Severity, with_severity},
    terminal::describe_untitled,
    text::{self, inert, inert_lines, some_of},
};

// GitHub refuses a summary of more than 1 MiB, so everything is limited.
const MAX_DESCRIPTIONS: usize = 25;
const MAX_LIST_ITEMS: usize = 50;
const MAX_BLOCK_LINES: usize = 60;
const MAX_LINE_WIDTH: usize = 400;

/// The fewest backticks that open a block of code.
const BLOCK_FENCE: usize = 3;

pub fn render(report: &Report) -> String {
    let groups = groups::grouped(report);
    let claim = Claim::of(report);
    let each = |severity, write: fn(&Group) -> String| with_severity(&groups, severity).iter().map(write).collect();

    let mut blocks = vec![
        format!("## {}: {}", headline(report), groups::totals(report, &groups)),
        format!("Server {}: {}. Target: {}.", code(&report.server()), claim.score(), code(&report.target)),
    ];
    if !report.runs.is_empty() {
        blocks.push(verdict_table(report));
    }

    let stale = report.stale().map(|(file, stale)| stale_item(file, stale));
    let remarks = claim.caveats.iter().map(|caveat| &caveat.sentence).chain(&report.notes);
    let failed = failed_calls::explanations(report);
    let sections = [
        descriptions("To fix", each(Severity::Fails, finding_description)),
        descriptions("Failed scenarios", report.failed_scenarios().map(scenario_description).collect()),
        list("Stale entries in the baseline", stale.collect()),
        list("Known failures", each(Severity::Known, finding_item)),
        list("These do not fail the run", each(Severity::Lesser, finding_item)),
        list("Calls that failed", failed.iter().map(|group| format!("- {}", code(&group.in_one_line()))).collect()),
        list("Not tested, and notes", remarks.map(|sentence| format!("- {}", code(sentence))).collect()),
        folded_advice(with_severity(&groups, Severity::Advice)),
    ];
    blocks.extend(sections.into_iter().flatten());

    blocks.join("\n\n") + "\n"
}

fn headline(report: &Report) -> &'static str {
    if report.fails() {
        "❌ mcproof failed"
    } else if report.is_unfinished() {
        "⚠️ mcproof did not finish"
    } else {
        "✅ mcproof passed"
    }
}

fn verdict_table(report: &Report) -> String {
    let mut table = "| Run | Passed | Failed | Inconclusive | Not exercised |\n|---|--:|--:|--:|--:|".to_owned();
    for run in &report.runs {
        let tally: Tally = run.verdicts.values().copied().collect();
        let cells = Tally::VERDICTS.map(|verdict| format!(" {} |", tally.number(verdict)));
        table += &format!("\n| {} |{}", run.title(), cells.concat());
    }
    table
}

fn descriptions(title: &str, items: Vec<String>) -> Option<String> {
    section(title, items, MAX_DESCRIPTIONS, "\n\n")
}

fn list(title: &str, items: Vec<String>) -> Option<String> {
    section(title, items, MAX_LIST_ITEMS, "\n")
}

/// Returns `None` if there are no items.
fn section(title: &str, mut items: Vec<String>, max_items: usize, separator: &str) -> Option<String> {
    if items.is_empty() {
        return None;
    }

    if items.len() > max_items {
        let left_out = items.len() - max_items;
        items.truncate(max_items);
        items.push(format!("\nThe JSON and HTML reports have {left_out} more."));
    }
    Some(format!("### {title}\n\n{}", items.join(separator)))
}

fn folded_advice(advice: &[Group]) -> Option<String> {
    if advice.is_empty() {
        return None;
    }

    let items: Vec<_> = advice.iter().take(MAX_LIST_ITEMS).map(finding_item).collect();
    Some(format!("<details><summary>Advice ({})</summary>\n\n{}\n\n</details>", advice.len(), items.join("\n")))
}

/// The rule's id, with a link to its clause.
fn finding_title(group: &Group) -> String {
    let id = code(&group.finding.rule);
    let link = match group.finding.declaration() {
        Some(rule) => format!("[{id}]({})", rule.link(group.finding.revision)),
        None => id,
    };
    format!("{link} ({})", group.subtitle())
}

fn finding_description(group: &Group) -> String {
    format!("#### {}\n\n{}", finding_title(group), code_block(&describe_untitled(group)))
}

fn finding_item(group: &Group) -> String {
    let messages: Vec<_> = group.lines().iter().map(|line| code(line)).collect();
    let mut item = format!("- {}: {}", finding_title(group), messages.join("; "));

    for (label, subjects) in group.subject_lists() {
        item += &format!(" {label} {}.", code(&some_of(subjects, MAX_SUBJECTS_SHOWN)));
    }
    if let Some(reason) = group.reason() {
        item += &format!(" Reason: {}", code(&reason));
    }
    item
}

fn scenario_description(scenario: &ScenarioResult) -> String {
    let known = if scenario.fails() { "" } else { ", a known failure" };
    format!("#### {} ({}{known})\n\n{}", code(&scenario.name), scenario.revision, code_block(scenario.detail_text()))
}

fn stale_item(file: &str, stale: &Stale) -> String {
    format!("- {} at {}. {STALE_HINT}", code(&stale.entry), code(&format!("{file}:{}", stale.line)))
}

/// More backticks than the text has in a row, so that the text cannot close the fence.
fn fence(text: &str, min_length: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(longest_run + 1))
}

fn code(text: &str) -> String {
    let text = text::head(&inert(text), MAX_LINE_WIDTH);
    let fence = fence(&text, 1);
    let padding = if text.is_empty() || text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn code_block(text: &str) -> String {
    let fence = fence(text, BLOCK_FENCE);
    let text = inert_lines(text);
    let lines: Vec<_> = text.lines().take(MAX_BLOCK_LINES).map(|line| text::head(line, MAX_LINE_WIDTH)).collect();
    format!("{fence}text\n{}\n{fence}", lines.join("\n"))
}
