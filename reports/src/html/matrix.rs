//! The certificate's table of all verdicts on one side, with a row for each rule and a column for each run.

use super::verdict_in_words;
use crate::{
    Report, Run,
    groups::{Group, Severity},
    text::inert,
};
use mcproof_model::{Level, Rule, Side, Verdict, rules};
use std::collections::{BTreeSet, HashMap};

pub struct Matrix {
    pub side: &'static str,
    /// The revision and transport of each run.
    pub columns: Vec<(&'static str, &'static str)>,
    pub topics: Vec<(&'static str, Vec<Row>)>,
}

pub struct Row {
    pub id: String,
    pub rule: Option<&'static Rule>,
    /// The rule's levels in the revisions that were run.
    pub levels: String,
    pub cells: Vec<Cell>,
}

pub struct Cell {
    pub verdict: Verdict,
    /// The CSS class that colours it.
    pub class: &'static str,
    pub word: String,
    pub reason: String,
    /// The index of the card that explains the verdict.
    pub finding: Option<usize>,
}

/// A group of findings, with the index of its card.
type IndexedGroup<'a> = (usize, &'a Group<'a>);

impl Matrix {
    /// Returns `None` if the side was not judged.
    pub fn new(report: &Report, side: Side, groups: &[Group]) -> Option<Self> {
        let runs: Vec<_> = report.runs.iter().filter(|run| run.side == side).collect();
        if runs.is_empty() {
            return None;
        }

        let mut groups_by_rule: HashMap<&str, Vec<IndexedGroup>> = HashMap::new();
        for (index, group) in groups.iter().enumerate() {
            groups_by_rule.entry(&group.finding.rule).or_default().push((index, group));
        }
        let row = |id: &str, rule| Row::new(id, rule, &runs, groups_by_rule.get(id).map_or(&[], Vec::as_slice));

        // Each declared rule takes its id out of this set, and the ids that remain are unknown.
        let mut ids: BTreeSet<_> = runs.iter().flat_map(|run| run.verdicts.keys().map(String::as_str)).collect();
        let mut topics = Vec::new();
        for (topic, rules) in rules::topics() {
            let mut rows = Vec::new();
            for rule in rules.iter().filter(|rule| rule.side == side) {
                if ids.remove(rule.id) {
                    rows.push(row(rule.id, Some(rule)));
                }
            }
            topics.push((*topic, rows));
        }
        topics.push(("Rules of another version of mcproof", ids.into_iter().map(|id| row(id, None)).collect()));
        topics.retain(|(_, rows)| !rows.is_empty());

        let columns = runs.iter().map(|run| (run.revision.date(), run.transport.name())).collect();
        Some(Self { side: side.name(), columns, topics })
    }
}

impl Row {
    fn new(id: &str, rule: Option<&'static Rule>, runs: &[&Run], groups: &[IndexedGroup]) -> Self {
        let levels: BTreeSet<_> = runs.iter().filter_map(|run| rule?.level(run.revision)).collect();
        let levels: Vec<_> = levels.into_iter().map(Level::name).collect();

        let cells = runs.iter().map(|run| Cell::new(run, id, groups)).collect();
        Self { id: inert(id), rule, levels: levels.join(", "), cells }
    }
}

impl Cell {
    /// `groups` are the findings of the cell's rule.
    fn new(run: &Run, id: &str, groups: &[IndexedGroup]) -> Self {
        let verdict = run.verdicts.get(id).copied().unwrap_or(Verdict::NotExercised);
        let in_run = groups.iter().find(|(_, group)| group.members.iter().any(|finding| finding.is_from(run)));

        let (class, word) = match (verdict, in_run) {
            (Verdict::Fail, Some((_, group))) => failure_label(group),
            _ => (verdict.name(), verdict_in_words(&verdict)),
        };
        let reason = run.reasons.get(id).map(|reason| inert(reason)).unwrap_or_default();
        Self { verdict, class, word, reason, finding: in_run.map(|(index, _)| *index) }
    }
}

/// The CSS class and the words for a `fail`, which depend on how serious it is.
fn failure_label(group: &Group) -> (&'static str, String) {
    match group.severity {
        Severity::Known => ("fail", "fail, known".into()),
        Severity::Advice => ("advice", "advice".into()),
        Severity::Lesser if [Level::Should, Level::Host].contains(&group.finding.level) => ("warn", "fail".into()),
        Severity::Fails | Severity::Lesser => ("fail", "fail".into()),
    }
}
