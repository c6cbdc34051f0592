//! What the list of tools costs, in tokens, in every request to the model.

use super::{Listed, Origin, Profile};
use crate::{Ledger, Method, Verdict, rule::prelude::*, rules::Judge, tokens};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

const DEFAULT_BUDGET_TOKENS: u64 = 10_000;
const MAX_DEFINITION_TOKENS: u64 = 1000;
const MAX_TOOLS: usize = 40;
/// Advice on the budget names this many of the costliest tools.
const TOOLS_NAMED: usize = 3;

/// What a host passes on to the model. It keeps titles, icons, annotations and output schemas to itself.
const PASSED_TO_MODEL: [&str; 3] = ["name", "description", "inputSchema"];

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

/// The user's budget, and the list that will be held to it.
#[derive(Debug, Default)]
pub(crate) struct ListCosts {
    pub budget: Option<u64>,
    costliest: Option<ToolList>,
}

#[derive(Debug)]
struct ToolList {
    origin: Origin,
    tokens: u64,
    tools: Vec<Arc<Profile>>,
}

pub static DEFINITION_SMALL: Rule = Rule {
    id: "design/definition-small",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "One tool's definition costs at most 1,000 tokens.",
    fix: "Move manuals and long lists of values into a resource, and drop unused `$defs`.",
};

/// Returns what the definition costs, in tokens.
pub(super) fn on_tool(judge: &mut Judge, name: &str, tool: &Value) -> u64 {
    let passed: BTreeMap<_, _> = PASSED_TO_MODEL.into_iter().filter_map(|key| Some((key, tool.get(key)?))).collect();
    let tokens = tokens::estimate(&serde_json::to_string(&passed).expect("a Value always serializes"));

    if tokens > MAX_DEFINITION_TOKENS {
        let message = format!("A definition costs over {MAX_DEFINITION_TOKENS} tokens.");
        Listed::tool(name).advise(judge, &DEFINITION_SMALL, &message);
    } else {
        judge.pass(&DEFINITION_SMALL);
    }
    tokens
}

pub static FEW_TOOLS: Rule = Rule {
    id: "design/few-tools",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#listing-tools"),
    need: Need::Offer(Capability::Tools),
    summary: "A server lists at most 40 tools. The model has to choose among those of all the user's servers.",
    fix: "Merge tools that differ by a parameter, or let the user switch groups of them on.",
};

pub(super) fn on_listed(judge: &mut Judge, tools: Vec<Arc<Profile>>) {
    let origin = Origin::of(judge, Method::ListTools);
    if tools.len() > MAX_TOOLS {
        let message = format!("The server lists {} tools, which is more than {MAX_TOOLS}.", tools.len());
        origin.advise(&mut judge.advisor.advice, &FEW_TOOLS, &message, &[]);
    }
    judge.pass(&FEW_TOOLS);

    let tokens = tools.iter().map(|tool| tool.tokens).sum();
    let costliest = &mut judge.advisor.context.costliest;
    if costliest.as_ref().is_none_or(|list| tokens > list.tokens) {
        *costliest = Some(ToolList { origin, tokens, tools });
    }
}

pub static CONTEXT_BUDGET: Rule = Rule {
    id: "design/context-budget",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#listing-tools"),
    need: Need::Offer(Capability::Tools),
    summary: "The list of tools costs at most 10,000 tokens, which the user pays in every request to the model. \
              `--max-context-tokens` sets another budget, and fails a run that exceeds it.",
    fix: "Shorten the costliest definitions, and drop or merge tools.",
};

impl ListCosts {
    pub(super) fn conclude(&self, ledger: &mut Ledger) {
        let Some(ToolList { origin, tokens, tools }) = &self.costliest else { return };
        let budget = self.budget.unwrap_or(DEFAULT_BUDGET_TOKENS);
        ledger.raise(&CONTEXT_BUDGET, Verdict::Pass);
        if *tokens <= budget {
            return;
        }

        let mut tools: Vec<_> = tools.iter().collect();
        tools.sort_by_key(|tool| Reverse(tool.tokens));
        let costliest: Vec<_> = tools.iter().take(TOOLS_NAMED).map(|tool| tool.name.as_str()).collect();

        let message = format!("The list of tools costs about {tokens} tokens, and the budget is {budget}.");
        origin.advise(ledger, &CONTEXT_BUDGET, &message, &costliest);
    }

    /// The tools of the costliest list.
    pub(super) fn tools(&self) -> &[Arc<Profile>] {
        self.costliest.as_ref().map_or(&[], |list| &list.tools)
    }

    pub(super) fn cost(&self, results: BTreeMap<String, u64>) -> Option<ContextCost> {
        let list = self.costliest.as_ref()?;
        let tools = list.tools.iter().map(|tool| (tool.name.to_string(), tool.tokens)).collect();
        Some(ContextCost { tokens: list.tokens, tools, results })
    }
}
