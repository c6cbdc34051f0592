//! Joins the table of requirements with the rules and the excuses.

use mcproof_model::{Rule, Side, rules};
use std::collections::BTreeMap;

/// One reason why a requirement may have no rule.
#[derive(PartialEq)]
pub struct ExcuseKind {
    /// The word for it in `excuses.tsv`.
    pub name: &'static str,
    pub heading: &'static str,
    pub meaning: &'static str,
}

pub static EXCUSE_KINDS: [ExcuseKind; 4] = [
    ExcuseKind {
        name: "covered",
        heading: "Judged under another id",
        meaning: "Whoever breaks one of these fails a rule that is named beside it.",
    },
    ExcuseKind {
        name: "wrong",
        heading: "Not supported by the specification",
        meaning: "The specification does not ask what the row says.",
    },
    ExcuseKind {
        name: "unobservable",
        heading: "Unobservable",
        meaning: "Nothing that mcproof can safely see tells one that complies from one that does not.",
    },
    ExcuseKind {
        name: "untested",
        heading: "Observable, and not tested",
        meaning: "With more set-up these could be seen. mcproof does not judge them.",
    },
];

pub enum Status {
    Rule(&'static Rule),
    Excused { kind: &'static ExcuseKind, reason: &'static str },
}

/// One requirement.
pub struct Row {
    pub id: &'static str,
    pub level: &'static str,
    /// How a breach can be seen: `passive`, `probe`, `fixture` or `no`.
    pub seen: &'static str,
    pub status: Status,
}

impl Row {
    pub fn rule(&self) -> Option<&'static Rule> {
        match self.status {
            Status::Rule(rule) => Some(rule),
            Status::Excused { .. } => None,
        }
    }

    /// The reason, if the row has an excuse of this kind.
    pub fn excuse(&self, wanted: &ExcuseKind) -> Option<&'static str> {
        match self.status {
            Status::Excused { kind, reason } if kind == wanted => Some(reason),
            _ => None,
        }
    }
}

/// The fields of each line of a tab-separated file, without blank lines and comments.
pub fn records(source: &str) -> impl Iterator<Item = Vec<&str>> {
    source.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| line.split('\t').collect())
}

fn rule_of(side: Side, id: &str) -> Option<&'static Rule> {
    rules::of(side).find(|rule| rule.id == id)
}

/// The table of rows, and that of excuses.
fn tables(side: Side) -> (&'static str, &'static str) {
    match side {
        Side::Server => (include_str!("rows.tsv"), include_str!("excuses.tsv")),
        Side::Client => (include_str!("client-rows.tsv"), include_str!("client-excuses.tsv")),
    }
}

/// Whether the text has backticks, and a rule's id between each pair.
fn names_only_rules(side: Side, reason: &str) -> bool {
    let quoted: Vec<_> = reason.split('`').skip(1).step_by(2).collect();
    !quoted.is_empty() && quoted.iter().all(|id| rule_of(side, id).is_some())
}

fn excuses(side: Side) -> Result<BTreeMap<&'static str, Status>, String> {
    let mut excuses = BTreeMap::new();
    for record in records(tables(side).1) {
        let [ids, kind_name, reason] = record[..] else {
            return Err(format!("{record:?} is not ids, a kind and a reason"));
        };
        let Some(kind) = EXCUSE_KINDS.iter().find(|kind| kind.name == kind_name) else {
            return Err(format!("`{kind_name}` is not a kind of excuse"));
        };
        if kind.name == "covered" && !names_only_rules(side, reason) {
            return Err(format!("{ids}: the reason has to name rules, and nothing else, in backticks"));
        }

        for id in ids.split(' ') {
            if excuses.insert(id, Status::Excused { kind, reason }).is_some() {
                return Err(format!("{id} is excused twice"));
            }
        }
    }
    Ok(excuses)
}

/// Fails unless each row is either a rule or excused.
pub fn rows(side: Side) -> Result<Vec<Row>, String> {
    let mut excuses = excuses(side)?;
    let mut rows = Vec::new();
    let mut errors = Vec::new();

    for record in records(tables(side).0) {
        let [id, level, seen] = record[..] else { return Err(format!("{record:?} is not an id, a level and a class")) };
        let rule = rule_of(side, id.trim_end_matches("-legacy").trim_end_matches("-advisory"));
        match (rule.map(Status::Rule), excuses.remove(id)) {
            (Some(status), None) | (None, Some(status)) => rows.push(Row { id, level, seen, status }),
            (Some(_), Some(_)) => errors.push(format!("{id} is a rule: take it out of excuses.tsv")),
            (None, None) => errors.push(format!("{id} is neither a rule nor in excuses.tsv")),
        }
    }

    errors.extend(excuses.keys().map(|id| format!("{id} is excused, and is not in rows.tsv")));
    if errors.is_empty() { Ok(rows) } else { Err(errors.join("\n")) }
}
