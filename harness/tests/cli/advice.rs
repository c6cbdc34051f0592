//! Design advice and the context budget, as a user meets them.

use crate::run::{LEGACY, assert_contains, mcproof};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

cases![advice_is_one_entry_for_each_rule, the_budget_is_a_gate, a_budget_that_cannot_be_applied_is_no_pass];

fn server(tools: usize) -> Value {
    let tool = |number| json!({"name": format!("t{number}"), "inputSchema": {"type": "object", "properties": {}}});
    json!({"tools/list": {"tools": (0..tools).map(tool).collect::<Vec<_>>()}})
}

fn advice_is_one_entry_for_each_rule() {
    let done = mcproof("check --verbose").on_mock(&server(30)).exits(0);
    assert_contains(&done.stdout, "A tool has no description: t0, t1, t10, t11, t12, t13 and 24 more\n");
    assert_eq!(done.stdout.matches("design/description-present").count(), 1);

    let report = done.report();
    let advice = report.findings.iter().find(|finding| finding.rule == "design/description-present").unwrap();
    assert_eq!((advice.subjects.len(), &advice.reproducer), (30, &None));
}

fn the_budget_is_a_gate() {
    let cost = mcproof("check").on_mock(&server(3)).exits(0).report().runs.remove(0).context.unwrap();
    assert_eq!((cost.tools.len(), cost.tools.values().sum()), (3, cost.tokens));

    let check = |budget: u64| mcproof(&format!("check --max-context-tokens {budget}")).on_mock(&server(3));
    check(cost.tokens).exits(0);

    let done = check(cost.tokens - 1).exits(1);
    assert!(done.stdout.starts_with("fail design/context-budget"), "{}", done.stdout);
    assert_contains(&done.stdout, "2 pieces: design/annotations-present, design/description-present\n");
}

fn a_budget_that_cannot_be_applied_is_no_pass() {
    let endless = json!({"tools/list": {"tools": [], "nextCursor": "again"}});
    let done = mcproof(&format!("check --revision {LEGACY} --max-context-tokens 100")).on_mock(&endless).exits(2);
    assert_contains(&done.stdout, "--max-context-tokens could not be applied");
}
