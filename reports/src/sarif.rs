//! Writes SARIF 2.1.0. A result is located in the server's code where that is known, or else in a trace or a scenario.
//!
//! Failures that the baseline lists are left out, because GitHub opens an alert for a result even if it is suppressed.

use crate::{
    Checkout, Report, ScenarioResult, Stale,
    baseline::SCENARIO_RULE,
    claim::Claim,
    groups::{self, Group, MAX_SUBJECTS_SHOWN, STALE_HINT, Severity, with_severity},
    json,
    terminal::describe,
    text::{count, inert, inert_lines, slashed, some_of},
};
use mcproof_model::{Rule, Side};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// Stands in for a rule's id in the result for a stale entry.
const STALE_RULE: &str = "baseline/no-stale-entry";

pub fn render(report: &Report, checkout: &Checkout) -> String {
    let groups = groups::grouped(report);
    let mut rules = BTreeMap::new();
    let mut results = Vec::new();

    for group in groups.iter().filter(|group| group.severity != Severity::Known) {
        let id = rule_id(group);
        rules.insert(id.clone(), rule_descriptor(&id, group.finding.declaration()));
        results.push(finding_result(report, group, checkout));
    }

    for scenario in report.scenarios.iter().filter(|scenario| scenario.fails()) {
        rules.insert(SCENARIO_RULE.into(), brief_descriptor(SCENARIO_RULE, "What a scenario file expects holds."));
        results.push(scenario_result(scenario, checkout));
    }

    for (file, stale) in report.stale() {
        rules.insert(STALE_RULE.into(), brief_descriptor(STALE_RULE, "The baseline lists only what still fails."));
        results.push(stale_result(file, stale, checkout));
    }

    let rules: Vec<_> = rules.into_values().collect();
    let notifications = notifications(report, &groups);
    json::pretty(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "mcproof", "version": inert(&report.version), "rules": rules}},
            "invocations": [{
                "executionSuccessful": !report.is_unfinished(),
                "toolExecutionNotifications": notifications,
            }],
            "results": results,
            "properties": {"server": report.server(), "target": inert(&report.target)},
        }],
    }))
}

fn notifications(report: &Report, groups: &[Group]) -> Vec<Value> {
    let notification = |level: &str, text: &str| json!({"level": level, "message": message(text)});

    let caveats = Claim::of(report).caveats;
    let mut notifications: Vec<_> = caveats.iter().map(|caveat| notification("warning", &caveat.sentence)).collect();
    notifications.extend(report.notes.iter().map(|note| notification("note", note)));

    let known_scenarios = report.failed_scenarios().filter(|scenario| !scenario.fails()).count();
    let known = with_severity(groups, Severity::Known).len() + known_scenarios;
    if known > 0 {
        let text = format!("Left out, since the baseline lists them: {}.", count(known, "known failure"));
        notifications.push(notification("note", &text));
    }
    notifications
}

/// A client's rule gets a prefix, because the server may have a rule with the same id.
fn rule_id(group: &Group) -> String {
    let side = if group.finding.side == Side::Client { "client:" } else { "" };
    format!("{side}{}", inert(&group.finding.rule))
}

fn rule_descriptor(id: &str, rule: Option<&Rule>) -> Value {
    let Some(rule) = rule else { return json!({"id": id}) };

    let first_sentence = rule.summary.split_inclusive(". ").next().unwrap_or_default().trim_end();
    let text = |text: &str| json!({"text": escape_braces(text)});
    json!({
        "id": id,
        "shortDescription": text(first_sentence),
        "fullDescription": text(rule.summary),
        "help": text(rule.fix),
        "helpUri": rule.link(rule.newest_revision()),
    })
}

/// The descriptor for results that do not come from a rule of the model.
fn brief_descriptor(id: &str, summary: &str) -> Value {
    json!({"id": id, "shortDescription": {"text": summary}})
}

/// In SARIF's text, braces mark placeholders.
fn escape_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// SARIF makes a link of `[text](url)` even in plain text, so that form is broken up.
fn message(text: &str) -> Value {
    json!({"text": escape_braces(&inert_lines(text)).replace("](", "] (")})
}

fn location(file: &str, line: usize, checkout: &Checkout) -> Value {
    let path = slashed(&checkout.name(file));
    let encode = |path| utf8_percent_encode(path, ESCAPED_IN_PATH).to_string();

    let uri = match path.split_at_checked("C:".len()) {
        Some((drive, rest)) if drive.ends_with(':') => format!("file:///{drive}{}", encode(rest)),
        _ if path.starts_with('/') => format!("file://{}", encode(&path)),
        _ => encode(path.trim_start_matches("./")),
    };
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}})
}

/// Code scanning uses the fingerprint to recognise the same result in a later run.
fn result(rule: &str, level: &str, text: &str, location: Value, fingerprint: &str) -> Value {
    json!({
        "ruleId": rule,
        "level": level,
        "message": message(text),
        "locations": [location],
        "partialFingerprints": {"mcproofCause/v1": inert(fingerprint)},
    })
}

fn finding_result(report: &Report, group: &Group, checkout: &Checkout) -> Value {
    let finding = group.finding;
    let id = rule_id(group);
    let level = match group.severity {
        Severity::Fails | Severity::Known => "error",
        Severity::Lesser => "warning",
        Severity::Advice => "note",
    };

    // Code scanning refuses a result without a file, so the target serves as a last resort.
    let fallback = finding.reproducer.as_ref().unwrap_or(&report.target);
    let (file, line) = finding.source().unwrap_or((fallback, 1));
    let fingerprint = format!("{id} {} {} {}", finding.level, group.revisions(), finding.cause);

    let mut result = result(&id, level, &finding_text(group), location(file, line, checkout), fingerprint.trim_end());
    result["properties"] = json!({"side": finding.side, "level": finding.level, "trigger": inert(&finding.trigger), "origin": finding.origin});
    if group.severity != Severity::Advice {
        result["properties"]["evidence"] = describe(group).into();
    }
    result
}

fn finding_text(group: &Group) -> String {
    let mut text = format!("{} ({})", group.lines().join("\n"), group.subtitle());

    for (label, subjects) in group.subject_lists() {
        text += &format!("\n{label}: {}", some_of(subjects, MAX_SUBJECTS_SHOWN));
    }
    // Any other fix is the rule's, and is in its descriptor.
    if let Some(fix) = group.finding.fix().filter(|_| group.finding.sdk.is_some() || group.finding.edit.is_some()) {
        text += &format!("\nFix: {fix}");
    }
    if let Some(command) = &group.finding.repeat
        && group.severity != Severity::Advice
    {
        text += &format!("\nRepeat: {command}");
    }
    text
}

fn scenario_result(scenario: &ScenarioResult, checkout: &Checkout) -> Value {
    let text = format!("{} ({})\n{}", scenario.name, scenario.revision, scenario.detail_text());
    let fingerprint = format!("{} {}", scenario.file, scenario.revision);
    result(SCENARIO_RULE, "error", &text, location(&scenario.file, scenario.line(), checkout), &fingerprint)
}

fn stale_result(file: &str, stale: &Stale, checkout: &Checkout) -> Value {
    let text = format!("Stale entry: {}. {STALE_HINT}", stale.entry);
    result(STALE_RULE, "error", &text, location(file, stale.line, checkout), &stale.entry)
}
