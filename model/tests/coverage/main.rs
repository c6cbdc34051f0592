//! The coverage ledger: every requirement is a rule, or is excused with a reason.

mod ledger;
mod page;

use libtest_mimic::{Arguments, Failed, Trial};
use mcproof_model::{Need, Side, reference::faults};
use std::{collections::BTreeSet, path::Path};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn main() {
    let inventory = Path::new(ROOT).join("../shared/spec/requirements.tsv");
    let is_absent = !inventory.is_file();
    let trials = vec![
        Trial::test("every_rule_in_the_ledger_has_a_fault", rules_have_faults),
        Trial::test("the_pages_are_current", || Side::ALL.into_iter().try_for_each(page_is_current)),
        Trial::test("the_rows_are_those_of_the_inventory", move || {
            Side::ALL.into_iter().try_for_each(|side| agrees_with(&inventory, side))
        })
        .with_ignored_flag(is_absent),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// The reference server verifies no JWT. The faults for that, and the client's, are in the tests of the harness.
fn rules_have_faults() -> Result<(), Failed> {
    let mut rows = ledger::rows(Side::Server)?;
    rows.retain(|row| row.rule().is_some_and(|rule| rule.need != Need::MockIssuer));
    rows.retain(|row| row.rule().is_some_and(|rule| faults().all(|fault| fault.rule() != rule)));

    let ids: Vec<_> = rows.iter().map(|row| row.id).collect();
    if ids.is_empty() { Ok(()) } else { Err(format!("no fault breaks {}", ids.join(", ")).into()) }
}

fn page_is_current(side: Side) -> Result<(), Failed> {
    let name = if side == Side::Server { "docs/coverage.md" } else { "docs/client-coverage.md" };
    let path = Path::new(ROOT).join(name);
    let page = page::render(side, &ledger::rows(side)?);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page)?;
    }

    if std::fs::read_to_string(path).is_ok_and(|written| written == page) {
        return Ok(());
    }
    Err(format!("{name} is out of date: run `UPDATE_DOCS=1 cargo test --workspace --test coverage`").into())
}

fn agrees_with(inventory: &Path, side: Side) -> Result<(), Failed> {
    let source = std::fs::read_to_string(inventory)?;
    let binding = ledger::records(&source).skip(1).filter_map(|record| match record[..] {
        [id, level, actor, _, _, _, seen, ..] if [side.name(), "both"].contains(&actor) => Some([id, level, seen]),
        _ => None,
    });
    let ours: BTreeSet<_> = ledger::rows(side)?.iter().map(|row| [row.id, row.level, row.seen]).collect();
    let theirs: BTreeSet<_> = binding.collect();

    let different: Vec<_> = ours.symmetric_difference(&theirs).collect();
    if different.is_empty() { Ok(()) } else { Err(format!("in only one of the two: {different:?}").into()) }
}
