//! Rewrites the reason for each `not-exercised` verdict, so that it asks for nothing that the user has already given.

use crate::config::Config;
use mcproof_model::{Access, Need, rules};
use mcproof_reports::Report;

const CALL_A_TOOL: &str = "--call with a tool that";
const HAS_A_TOOL: &str = "a server that has a tool that";

/// What the user gave a run.
#[derive(Clone, Copy)]
struct Given {
    /// The whole built-in suite was run.
    whole_check: bool,
    /// `--call` allows some tools, or all that the server lists.
    some_tools: bool,
    every_tool: bool,
    fixtures: bool,
    token: bool,
    other_caller: bool,
    mock_issuer: bool,
}

pub fn tailor(report: &mut Report, config: &Config) {
    let whole_check = report.jobs.iter().any(|job| job.is_whole_check());
    let some_tools = !config.permit.is_empty();
    let calls_all = config.permit.values().any(|call| call == "all");

    for run in &mut report.runs {
        let left_no_tool_out = some_tools && !run.tools.is_empty() && run.tools_left_out.is_empty();
        let given = Given {
            whole_check,
            some_tools,
            every_tool: calls_all || left_no_tool_out,
            fixtures: config.permit.has_fixtures(),
            token: config.access(false) == Access::Bearer,
            other_caller: config.has_other_caller(),
            mock_issuer: config.has_mock_issuer(),
        };

        for rule in rules::of(run.side) {
            // Any other reason than the rule's standard advice says more, and stays.
            if let Some(reason) = run.reasons.get_mut(rule.id)
                && *reason == rule.need.advice()
            {
                *reason = what_is_lacking(rule.need, given);
            }
        }
    }
}

fn what_is_lacking(need: Need, given: Given) -> String {
    let advice = match need {
        Need::Suite | Need::Offer(_) if given.whole_check => "needs a server that lists something to judge".into(),
        Need::Call if given.every_tool => "needs a server that has a tool whose calls show it".into(),
        Need::Call if given.some_tools => "needs calls of other tools than those that are allowed".into(),
        Need::Fixtures if given.fixtures => "needs a server that has every fixture that it covers".into(),
        Need::Token if given.token => "needs a server that asks for the token, and sends what it is about".into(),
        Need::OtherCaller(what) if given.other_caller => format!("needs {what}"),
        Need::MockIssuer if given.mock_issuer => "needs a server that trusts the mock issuer".into(),
        _ => need.advice(),
    };

    if given.every_tool { advice.replace(CALL_A_TOOL, HAS_A_TOOL) } else { advice }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcproof_model::Side;

    #[test]
    fn no_rule_asks_for_an_option_once_all_are_given() {
        let all = Given {
            whole_check: true,
            some_tools: true,
            every_tool: true,
            fixtures: true,
            token: true,
            other_caller: true,
            mock_issuer: true,
        };
        for rule in rules::of(Side::Server) {
            let hint = what_is_lacking(rule.need, all);
            assert!(!hint.contains("--") && !hint.contains("`check`"), "{}: {hint}", rule.id);
        }
    }
}
