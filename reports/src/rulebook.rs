//! Writes the rules as text, for `mcproof rules`, `mcproof explain` and `docs/rules.md`. It all comes from their
//! declarations in the model.

use crate::text::{self, WIDTH};
use mcproof_model::{Level, Need, Revision, Rule, rules};
use serde_json::json;
use std::collections::BTreeMap;

/// The columns for the labels in `mcproof explain`.
const LABEL_WIDTH: usize = 12;

fn meaning(level: Level) -> &'static str {
    match level {
        Level::Robustness => "The server crashed or stopped answering.",
        Level::Must => "The revision in use requires it.",
        Level::Invariant => "No clause demands it, but hosts rely on it.",
        Level::App => "The server's own code is shown to be wrong.",
        Level::Host => "It is legal, but a known host refuses or alters it.",
        Level::Should => "The revision in use recommends or implies it.",
        Level::Advice => "Design advice, or a later revision's rule on which this one is silent.",
    }
}

/// For example, `advice 2024-11-05..2025-11-25, must 2026-07-28..`
fn levels(rule: &Rule) -> String {
    rule.levels.iter().map(|(level, span)| format!("{level} {span}")).collect::<Vec<_>>().join(", ")
}

fn transports(rule: &Rule) -> String {
    match rule.transports {
        [] => "all".into(),
        some => some.iter().map(|transport| transport.name()).collect::<Vec<_>>().join(", "),
    }
}

/// What it takes to exercise the rule.
fn needs(rule: &Rule) -> String {
    match rule.need {
        Need::Suite | Need::Offer(_) => "needs only `mcproof check`".into(),
        need => need.advice(),
    }
}

fn link(rule: &Rule) -> String {
    rule.link(rule.newest_revision())
}

/// Says that there is no such rule, and suggests the most similar one.
pub fn unknown(id: &str) -> String {
    let nearest = text::nearest(id, rules::all().map(|rule| rule.id));
    format!("there is no rule `{id}`; did you mean `{nearest}`? `mcproof rules` lists them all")
}

/// One line for each rule, by topic, with its level in each revision.
pub fn table() -> String {
    let longest_id = rules::all().map(|rule| rule.id.len()).max().unwrap_or(0);
    let first_width = "  ".len() + longest_id;
    let row = |first: &str, cells: [&str; Revision::ALL.len()]| {
        let cells = cells.map(|cell| format!("  {cell:<10}")).concat();
        let line = format!("{first:<first_width$}{cells}");
        format!("{}\n", line.trim_end())
    };

    let mut out = String::new();
    for (topic, rules) in rules::topics() {
        out += &row(topic, Revision::ALL.map(Revision::date));
        for rule in *rules {
            let cells = Revision::ALL.map(|revision| rule.level(revision).map_or("-", Level::name));
            out += &row(&format!("  {}", rule.id), cells);
        }
        out += "\n";
    }
    out + &format!("{} rules. `mcproof explain RULE` says more about one.\n", rules::all().count())
}

/// An array with an object for each rule.
pub fn json() -> String {
    let describe = |topic: &str, rule: &Rule| {
        let levels = Revision::ALL.into_iter().filter_map(|revision| Some((revision.date(), rule.level(revision)?)));
        json!({
            "id": rule.id,
            "side": rule.side,
            "topic": topic,
            "levels": levels.collect::<BTreeMap<_, _>>(),
            "transports": rule.transports,
            "summary": rule.summary,
            "fix": rule.fix,
            "exercise": needs(rule),
            "link": link(rule),
        })
    };

    let all = rules::topics().flat_map(|(topic, rules)| rules.iter().map(|rule| describe(topic, rule)));
    crate::json::pretty(&all.collect::<Vec<_>>())
}

/// The text of `mcproof explain`.
pub fn explain(rule: &Rule) -> String {
    let mut out = format!("{}\n\n{}\n\n", rule.id, text::wrap(rule.summary, WIDTH).join("\n"));
    let mut field = |label: &str, value: &str| {
        let lines = text::wrap(value, WIDTH - LABEL_WIDTH);
        let line_break = format!("\n{:LABEL_WIDTH$}", "");
        out += &format!("{label:<LABEL_WIDTH$}{}\n", lines.join(&line_break));
    };

    field("Fix", rule.fix);
    for (index, (level, span)) in rule.levels.iter().enumerate() {
        let gate = if Level::GATE.contains(level) { " A finding fails the run." } else { "" };
        field(if index == 0 { "Level" } else { "" }, &format!("{level} in {span}: {}{gate}", meaning(*level)));
    }
    field("Binds", &format!("the {}", rule.side.name()));
    field("Transports", &transports(rule));
    field("Testing it", &needs(rule));
    field("Clause", &link(rule));
    out
}

/// The whole of `docs/rules.md`.
pub fn markdown() -> String {
    let mut out = format!(
        "# Rules\n\nmcproof judges by {} rules. This page is generated from their declarations in `model/src/rules/`:\n\
         `UPDATE_DOCS=1 cargo test -p mcproof-reports` rewrites it. A range such as `2025-06-18..` runs to the newest \
         revision.\n\n| Level | Meaning | Fails the run by default |\n|---|---|---|\n",
        rules::all().count()
    );
    for level in Level::ALL {
        let gate = if Level::GATE.contains(&level) { "yes" } else { "no" };
        out += &format!("| `{level}` | {} | {gate} |\n", meaning(level));
    }

    for (topic, rules) in rules::topics() {
        out += &format!("\n## {topic}\n");
        for rule in *rules {
            out += &format!(
                "\n### `{}`\n\n{}\n\n- Fix: {}\n- Level: {}\n- Transports: {}\n- Testing it {}\n- [Clause]({})\n",
                rule.id,
                rule.summary,
                rule.fix,
                levels(rule),
                transports(rule),
                needs(rule),
                link(rule),
            );
        }
    }
    out
}
