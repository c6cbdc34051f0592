//! Says why calls failed, for every format of report.

use crate::{
    FailedCalls, Report,
    text::{self, count, inert},
};
use std::cmp::Reverse;

const MAX_TEXT_WIDTH: usize = 200;

/// One group of failed calls, in words.
pub(crate) struct Explanation {
    pub has_tool_succeeded: bool,
    /// For example, `12 calls of get_note, which never succeeded: No such note.`
    pub sentence: String,
    pub example: Option<String>,
}

/// The groups of all runs. Those of tools that never succeeded come first, and then the largest.
pub(crate) fn explanations(report: &Report) -> Vec<Explanation> {
    let mut groups: Vec<FailedCalls> = Vec::new();
    for group in report.runs.iter().flat_map(|run| &run.failed_calls) {
        group.clone().add_to(&mut groups);
    }

    // An audit does not count successes.
    let tools = report.allowed_tools();
    let has_succeeded = |group: &FailedCalls| tools.get(group.tool.as_str()).is_none_or(|calls| calls.successes > 0);
    groups.sort_by_key(|group| (has_succeeded(group), Reverse(group.count)));

    let shown = |text: &str| text::head(&inert(text), MAX_TEXT_WIDTH);
    let explain = |group: &FailedCalls| {
        let never = if has_succeeded(group) { "" } else { ", which never succeeded" };
        Explanation {
            has_tool_succeeded: has_succeeded(group),
            sentence: format!(
                "{} of {}{never}: {}",
                count(group.count, "call"),
                shown(&group.tool),
                shown(&group.text)
            ),
            example: group.arguments.as_deref().map(shown),
        }
    };
    groups.iter().map(explain).collect()
}

impl Explanation {
    pub fn in_one_line(&self) -> String {
        match &self.example {
            Some(example) => format!("{} (for example with {example})", self.sentence),
            None => self.sentence.clone(),
        }
    }
}
