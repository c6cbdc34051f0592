//! The context tax: what the list of tools costs in every request to the model.

use super::{CONTEXT_BUDGET, DEFINITION_SMALL, FEW_TOOLS, Origin, Profile, pass_or_advise};
use crate::{Ledger, ListKind, Method, Verdict, rules::Judge, tokens};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

const BUDGET: u64 = 10_000;
const MAX_DEFINITION: u64 = 1000;
const MAX_TOOLS: usize = 40;
/// The costliest tools that advice on the budget names.
const NAMED: usize = 3;

/// Estimated tokens, for the costliest list of tools that a run saw.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct ContextCost {
    pub tokens: u64,
    /// Each tool's definition.
    pub tools: BTreeMap<String, u64>,
    /// The text of the largest result of each tool that was called.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub results: BTreeMap<String, u64>,
}

impl ContextCost {
    /// The costlier list of two runs, with the largest results of both.
    pub fn costlier(self, other: Self) -> Self {
        let (mut more, less) = if other.tokens > self.tokens { (other, self) } else { (self, other) };
        for (name, tokens) in less.results {
            let largest = more.results.entry(name).or_default();
            *largest = tokens.max(*largest);
        }
        more
    }
}

#[derive(Debug, Default)]
pub(crate) struct Tax {
    pub budget: Option<u64>,
    costliest: Option<Bill>,
}

#[derive(Debug)]
struct Bill {
    origin: Origin,
    tokens: u64,
    tools: Vec<Arc<Profile>>,
}

/// Returns the cost of what a host passes on to the model. Titles, icons, annotations and output schemas stay with it.
pub(super) fn on_tool(judge: &mut Judge, name: &str, tool: &Value) -> u64 {
    let passed: BTreeMap<_, _> =
        ["name", "description", "inputSchema"].into_iter().filter_map(|key| Some((key, tool.get(key)?))).collect();
    let tokens = tokens::estimate(&serde_json::to_string(&passed).expect("a Value always serializes"));
    let complaint = (tokens > MAX_DEFINITION).then(|| format!("A definition costs over {MAX_DEFINITION} tokens."));
    pass_or_advise(judge, ListKind::Tools, &DEFINITION_SMALL, name, complaint.as_deref());
    tokens
}

pub(super) fn on_listed(judge: &mut Judge, tools: Vec<Arc<Profile>>) {
    let (origin, tokens) = (Origin::of(judge, Method::ListTools), tools.iter().map(|tool| tool.tokens).sum());
    if tools.len() > MAX_TOOLS {
        let message = format!("The server lists {} tools, which is more than {MAX_TOOLS}.", tools.len());
        origin.advise(&mut judge.advisor.advice, &FEW_TOOLS, &message, [""; 0]);
    }
    judge.pass(&FEW_TOOLS);
    let costliest = &mut judge.advisor.context.costliest;
    if costliest.as_ref().is_none_or(|bill| tokens > bill.tokens) {
        *costliest = Some(Bill { origin, tokens, tools });
    }
}

impl Tax {
    pub(super) fn tools(&self) -> &[Arc<Profile>] {
        self.costliest.as_ref().map_or(&[], |bill| &bill.tools)
    }

    pub(super) fn cost(&self, results: BTreeMap<String, u64>) -> Option<ContextCost> {
        let tools = self.tools().iter().map(|tool| (tool.name.to_string(), tool.tokens)).collect();
        Some(ContextCost { tokens: self.costliest.as_ref()?.tokens, tools, results })
    }

    pub(super) fn conclude(&self, ledger: &mut Ledger) {
        let (Some(Bill { origin, tokens, tools }), budget) = (&self.costliest, self.budget.unwrap_or(BUDGET)) else {
            return;
        };
        ledger.raise(&CONTEXT_BUDGET, Verdict::Pass);
        if *tokens > budget {
            let mut tools: Vec<_> = tools.iter().collect();
            tools.sort_by_key(|tool| Reverse(tool.tokens));
            let message = format!("The list of tools costs about {tokens} tokens, and the budget is {budget}.");
            origin.advise(ledger, &CONTEXT_BUDGET, &message, tools.iter().take(NAMED).map(|tool| &tool.name));
        }
    }
}
