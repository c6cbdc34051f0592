//! The ledger of each side as a page.

use crate::ledger::{EXCUSE_KINDS, ExcuseKind, Row};
use mcproof_model::{Side, rules};
use std::collections::BTreeMap;

const OF_SERVERS: &str = "\
# Coverage

This ledger says what a pass does and does not cover. It has a row for each requirement of the five revisions that binds
a server. Each row is a [rule](rules.md) that a fault of the [reference server](reference-server.md) breaks, or is
excused with a reason. The list of requirements, their levels and their classes are model-labelled: a language model
drew them from the specification at commit b0f60ba. A row that ends in `-legacy` or `-advisory` is an older or weaker
form of the rule without that ending. Clients have [a ledger of their own](client-coverage.md).
";

const OF_CLIENTS: &str = "\
# Coverage of clients

This is the [coverage ledger](coverage.md) for the requirements that bind a client. Each row is a [rule](rules.md) that a
faulty client trips under [`mcproof client`](clients.md), or is excused with a reason.
";

const MAKING: &str = "\
The page is generated from the tables in `model/tests/coverage/`: `UPDATE_DOCS=1 cargo test --workspace --test coverage`
rewrites it.
";

/// The requirements that one line of the table of counts is about.
struct Class {
    name: &'static str,
    has: fn(&Row) -> bool,
}

const CLASSES: [Class; 5] = [
    Class { name: "MUST, seen in traffic or by a probe", has: |row| is_always_seen(row) && row.level == "MUST" },
    Class { name: "SHOULD, seen in traffic or by a probe", has: |row| is_always_seen(row) && row.level != "MUST" },
    Class { name: "Seen only where there is the occasion", has: |row| row.seen == "fixture" },
    Class { name: "Not seen on the wire", has: |row| row.seen == "no" },
    Class { name: "All", has: |_| true },
];

fn is_always_seen(row: &Row) -> bool {
    matches!(row.seen, "passive" | "probe")
}

pub fn render(side: Side, rows: &[Row]) -> String {
    let introduction = if side == Side::Server { OF_SERVERS } else { OF_CLIENTS };
    let mut sections = vec![introduction.into(), MAKING.into(), table_of_counts(rows)];

    let used = EXCUSE_KINDS.iter().filter(|kind| rows.iter().any(|row| row.excuse(kind).is_some()));
    sections.extend(used.map(|kind| section_of_excuses(rows, kind)));
    sections.push(sections_of_rules(side, rows));
    sections.join("\n")
}

fn table_of_counts(rows: &[Row]) -> String {
    let headings = EXCUSE_KINDS.each_ref().map(|kind| kind.heading).join(" | ");
    let alignments = "--:|".repeat(EXCUSE_KINDS.len() + 2);
    let mut table = format!("| Requirements | Rows | Rules | {headings} |\n|---|{alignments}\n");

    for class in CLASSES {
        let rows: Vec<_> = rows.iter().filter(|row| (class.has)(row)).collect();
        let total = rows.len();
        let with_rule = rows.iter().filter_map(|row| row.rule()).count();
        let count_excused = |kind| rows.iter().filter_map(|row| row.excuse(kind)).count().to_string();
        let excused = EXCUSE_KINDS.each_ref().map(count_excused).join(" | ");
        table += &format!("| {} | {total} | {with_rule} ({}%) | {excused} |\n", class.name, with_rule * 100 / total);
    }
    table
}

fn section_of_excuses(rows: &[Row], kind: &ExcuseKind) -> String {
    let mut section = format!("## {}\n\n{}\n\n| Row | Level | Why |\n|---|---|---|\n", kind.heading, kind.meaning);
    for row in rows {
        if let Some(reason) = row.excuse(kind) {
            section += &format!("| `{}` | {} | {reason} |\n", row.id, row.level);
        }
    }
    section
}

/// A table of ids, grouped by the part before their slash.
fn by_area<'a>(ids: impl Iterator<Item = &'a str>) -> String {
    let mut areas: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (area, name) in ids.filter_map(|id| id.split_once('/')) {
        areas.entry(area).or_default().push(format!("`{name}`"));
    }
    let lines = areas.iter().map(|(area, names)| format!("| `{area}/` | {} |\n", names.join(", ")));
    format!("| Area | Ids |\n|---|---|\n{}", lines.collect::<String>())
}

fn sections_of_rules(side: Side, rows: &[Row]) -> String {
    let has_row = |id| rows.iter().any(|row| row.rule().is_some_and(|rule| rule.id == id));
    let others = rules::of(side).filter(|rule| !has_row(rule.id)).map(|rule| rule.id);
    format!(
        "## Rules\n\n{}\n## Rules with no row\n\nThese judge an extension or signing in, or are mcproof's own.\n\n{}",
        by_area(rows.iter().filter(|row| row.rule().is_some()).map(|row| row.id)),
        by_area(others),
    )
}
