//! Decides whether a run has tested a known failure again. Only then does the failure's absence mean that it is fixed.

use super::entry::{Command, Entry, SCENARIO_RULE};
use crate::{
    Job, Outcome, Report, Run,
    text::{fits, slashed},
};
use mcproof_model::{Level, MAX_FINDINGS_PER_RULE, MAX_SUBJECTS, Method, Side, Verdict, rules};

pub fn was_retested(entry: &Entry, report: &Report) -> bool {
    // A fuzzer, a recording and a race can each miss a failure by chance.
    let is_left_to_chance = entry.found.race || matches!(entry.found.by, Command::Fuzz | Command::Audit);
    if is_left_to_chance || report.is_unfinished() {
        return false;
    }

    let is_comparable = |run: &&Run| {
        let is_same_transport = entry.found.over.is_none_or(|transport| transport == run.transport);
        run.side == entry.side && run.revision == entry.revision && is_same_transport
    };
    report.runs.iter().filter(is_comparable).any(|run| Retest { entry, run, report }.is_complete())
}

/// An entry, and a run of its revision and transport.
struct Retest<'a> {
    entry: &'a Entry,
    run: &'a Run,
    report: &'a Report,
}

impl Retest<'_> {
    fn is_complete(&self) -> bool {
        if self.entry.rule == SCENARIO_RULE {
            return self.has_scenario_passed(&self.entry.subject);
        }

        match &self.entry.found.scenario {
            // The scenarios for a client have the same tools in every run.
            None if self.run.side == Side::Client => {
                let is_repeated = self.report.described_jobs().iter().any(|job| self.is_repeated_by(job));
                is_repeated && self.run.verdicts.get(&self.entry.rule) == Some(&Verdict::Pass)
            }
            Some(file) => {
                let is_about_tool = self.trigger() == Method::CallTool;
                self.has_scenario_passed(file)
                    && self.was_rule_judged()
                    && (!is_about_tool || self.was_subject_tested())
            }
            None => {
                let is_repeated = self.report.described_jobs().iter().any(|job| self.is_repeated_by(job));
                is_repeated && self.was_rule_judged() && self.was_subject_tested()
            }
        }
    }

    fn has_scenario_passed(&self, file: &str) -> bool {
        let pattern = slashed(file);
        let in_revision = self.report.scenarios.iter().filter(|scenario| scenario.revision == self.entry.revision);
        let matching: Vec<_> = in_revision.filter(|scenario| fits(&pattern, &scenario.path())).collect();

        !matching.is_empty() && matching.iter().all(|scenario| scenario.outcome == Outcome::Passed)
    }

    /// Whether the job ran the whole suite, and allowed every call that was allowed when the failure was found.
    fn is_repeated_by(&self, job: &Job) -> bool {
        // A value in brackets is not from `--call`. It stands for a suite with its own scenarios, which `all` lacks.
        let allows = |call: &String| job.call.contains(call) || job.call.contains("all") && !call.starts_with('(');

        let found = &self.entry.found;
        found.by == Command::Check && job.includes(self.run) && job.is_whole_check() && found.call.iter().all(allows)
    }

    /// Whether the rule passed, or failed only in other ways of which none went unrecorded.
    fn was_rule_judged(&self) -> bool {
        if self.is_hidden_by_outage() {
            return false;
        }

        match self.run.verdicts.get(&self.entry.rule) {
            Some(Verdict::Pass) => true,
            Some(Verdict::Fail) => {
                let of_rule = self.report.findings.iter().filter(|finding| finding.rule == self.entry.rule);
                let findings: Vec<_> = of_rule.filter(|finding| finding.is_from(self.run)).collect();

                findings.len() < MAX_FINDINGS_PER_RULE
                    && findings.iter().all(|finding| finding.subjects.len() < MAX_SUBJECTS)
            }
            _ => false,
        }
    }

    /// A rule can pass on the rest of a server while the part with the failure returns nothing but errors.
    fn is_hidden_by_outage(&self) -> bool {
        if let Some(list) = self.list_in_subject()
            && is_out_of_order(self.run, list)
        {
            return true;
        }

        // A crash on a call or a read is gone once the server answers in any way, even with an error.
        let trigger = self.trigger();
        let is_crash_on_named_item = self.is_about_robustness() && trigger.name_key().is_some();
        if trigger.is_for_server() && !is_crash_on_named_item {
            is_out_of_order(self.run, trigger)
        } else {
            is_any_list_out_of_order(self.run)
        }
    }

    /// A rule can pass on one tool while another is never called.
    fn was_subject_tested(&self) -> bool {
        // A malformed message that has a subject asks for it by name too. Any other subject is tested by being listed.
        let is_asked_for_by_name = self.trigger() == Method::Other || self.trigger().name_key().is_some();
        if !is_asked_for_by_name || self.entry.subject.is_empty() || self.list_in_subject().is_some() {
            return true;
        }

        // To show that a crash is gone, a call does not have to succeed.
        let any_call_counts = self.is_about_robustness();
        let tested_tools =
            self.run.tools.iter().filter(|(_, tool)| if any_call_counts { tool.calls > 0 } else { tool.successes > 0 });
        tested_tools.map(|(name, _)| name).chain(&self.run.read).any(|name| fits(&self.entry.subject, name))
    }

    /// The method that provoked the failure. It is `Other` for a malformed message, and if the entry does not say.
    fn trigger(&self) -> Method {
        Method::of(self.entry.found.trigger.as_deref().unwrap_or_default())
    }

    /// The subject, if it is a list method such as `tools/list`.
    fn list_in_subject(&self) -> Option<Method> {
        Some(Method::of(&self.entry.subject)).filter(|method| method.list().is_some())
    }

    fn is_about_robustness(&self) -> bool {
        rules::find(&self.entry.rule).and_then(|rule| rule.level(self.entry.revision)) == Some(Level::Robustness)
    }
}

/// Whether the run could not judge requests of this method. This is never so for an older report, which has no counts.
fn is_out_of_order(run: &Run, method: Method) -> bool {
    match run.answers.get(method.name()) {
        // A single error may have cost a page of the list.
        Some(answers) if method.list().is_some() => answers.results == 0 || answers.errors > 0,
        Some(answers) => answers.results == 0 && answers.errors > 0,
        None => !run.answers.is_empty() && (method.list().is_some() || method.name_key().is_some()),
    }
}

/// Whether a list that was requested failed, so that its items went untested. The list of templates does not count,
/// because many servers have no such method.
fn is_any_list_out_of_order(run: &Run) -> bool {
    let lists = [Method::ListTools, Method::ListResources, Method::ListPrompts];
    lists.into_iter().any(|list| run.answers.contains_key(list.name()) && is_out_of_order(run, list))
}
