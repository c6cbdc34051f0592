//! Design advice: each case that draws it stands beside the near misses that must not.

mod calls;
mod listings;
mod prose;
mod words;

use crate::run::{FIRST, Run};
use mcproof_model::{ListKind, Revision, Rule, Transport, Verdict, wire};
use serde_json::{Value, json};

fn listing(kind: ListKind, items: impl IntoIterator<Item = Value>) -> Run {
    let mut run = Run::new();
    list(&mut run, kind, items);
    run
}

fn list(run: &mut Run, kind: ListKind, items: impl IntoIterator<Item = Value>) {
    run.fetch(FIRST, kind.method(), &json!({}), wire::object([(kind.member(), items.into_iter().collect())]));
}

fn tool(name: &str, description: &str, properties: Value) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties}})
}

/// Ends the run, and returns the subjects of the rule's advice.
fn advised(run: &mut Run, rule: &Rule) -> Vec<String> {
    run.model.conclude();
    let findings = run.model.ledger().findings().iter().filter(|finding| finding.rule == rule);
    findings.flat_map(|finding| finding.subjects.iter().cloned()).collect()
}

fn draws(rule: &Rule, kind: ListKind, items: impl IntoIterator<Item = Value>) -> bool {
    !advised(&mut listing(kind, items), rule).is_empty()
}

fn verdict(run: &mut Run, rule: &'static Rule) -> Verdict {
    run.model.conclude();
    run.model.ledger().verdict(rule, Revision::NEWEST, Transport::Stdio, None).0
}
