//! From what a runner has caught to findings in a report, each with its reproducer on disk.

use super::{
    Budget, Runner,
    assemble::assemble,
    shrink::{Shrinker, Shrunk},
};
use crate::run::untyped::Step;
use crate::{files, monitor::Caught};
use mcproof_model::{Digest, Finding};
use mcproof_reports as report;
use mcproof_scenarios::{Scenario, Verb};
use std::{collections::BTreeMap, path::PathBuf};

/// How often one cause is shrunk in search of a reproducer that shows it.
const MAX_SIGHTINGS: usize = 3;

/// Reproducers that have been shrunk, by the index of their finding among those caught.
#[derive(Default)]
pub struct Findings(BTreeMap<usize, Shrunk>);

impl Runner {
    /// The findings that have not been shrunk and that the filter picks, given whether their leads are uncertain.
    /// The most serious come first.
    pub fn unshrunk(&self, findings: &Findings, is_picked: impl Fn(&Finding, bool) -> bool) -> Vec<usize> {
        let mut open: Vec<_> = (0..self.leads.len()).filter(|index| !findings.0.contains_key(index)).collect();
        open.retain(|index| {
            is_picked(&self.client.monitor().caught()[*index].finding, self.leads[*index].is_uncertain)
        });
        open.retain(|index| self.client.config().scope.judges(self.client.monitor().caught()[*index].finding.rule.id));
        open.sort_by_key(|index| self.client.monitor().caught()[*index].finding.level);
        open
    }

    /// Shrinks one finding on fresh servers. The runner's own are stopped first, since two might clash.
    pub async fn shrink(&mut self, findings: &mut Findings, index: usize, budget: Budget) {
        self.connections.clear();
        self.client.shut_down().await;
        let (config, finding) = (self.client.config().clone(), &self.client.monitor().caught()[index].finding.clone());
        let mut shrinker = Shrinker {
            config: &config,
            dialect: self.dialect(),
            author: self.author,
            finding,
            is_judged_at_close: self.client.monitor().caught()[index].was_closing,
            budget,
            requests: 0,
            caught: None,
            repeats: 1,
            is_hurried: false,
            is_prompt: false,
        };
        let shrunk = shrinker.shrink(&self.leads[index]).await;
        self.client.monitor_mut().add_requests(shrinker.requests);
        // What led to it may have passed out of the record, and need not have the next time.
        let sightings =
            self.client.monitor().caught().iter().filter(|other| other.finding.has_same_cause(finding)).count();
        if shrunk.caught.is_none() && shrunk.confirmed.is_some() && sightings < MAX_SIGHTINGS {
            let ledger_index = self.client.monitor().caught()[index].index;
            self.client.monitor_mut().reopen(ledger_index);
        }
        findings.0.insert(index, shrunk);
        // They may hold thousands of steps.
        self.leads[index].candidates = Vec::new();
    }

    pub(super) fn report_findings(&self, mut findings: Findings, report: &mut report::Report) {
        let is_judged = |finding: &Finding| self.client.config().scope.judges(finding.rule.id);
        for index in self.best_sightings(&findings) {
            let caught = &self.client.monitor().caught()[index];
            let unshrunk =
                || Shrunk { steps: assemble(&self.leads[index].candidates[0]), caught: None, confirmed: None };
            if is_judged(&caught.finding) {
                self.report_finding(caught, findings.0.remove(&index).unwrap_or_else(unshrunk), report);
            }
        }
        // Design advice cites no events, so there is nothing to reproduce.
        let advice = self.client.model().ledger().findings().iter().filter(|finding| finding.evidence.is_empty());
        report.findings.extend(advice.filter(|finding| is_judged(finding)).map(report::Finding::from));
    }

    /// For each cause, the sighting that a fresh server has shown again, or else the first.
    fn best_sightings(&self, findings: &Findings) -> Vec<usize> {
        let is_shown = |index: usize| findings.0.get(&index).is_some_and(|shrunk| shrunk.caught.is_some());
        let mut best = BTreeMap::new();
        for (index, Caught { finding, .. }) in self.client.monitor().caught().iter().enumerate() {
            let standing = best.entry((finding.rule.id, finding.level, &finding.facet)).or_insert(index);
            if is_shown(index) && !is_shown(*standing) {
                *standing = index;
            }
        }
        let mut indices: Vec<_> = best.into_values().collect();
        indices.sort_unstable();
        indices
    }

    fn report_finding(&self, caught: &Caught, shrunk: Shrunk, report: &mut report::Report) {
        let (Shrunk { steps, caught: again, confirmed }, config) = (shrunk, self.client.config());
        let (shown, finding) =
            (again.as_ref().unwrap_or(caught), &self.client.model().ledger().findings()[caught.index]);
        let is_timed = |step: &Step| step.verb == Verb::Repeat || step.verb == Verb::Together;
        let race = steps.iter().any(|step| step.any(&is_timed)) || confirmed.is_some_and(|own| own.shown < own.tries);
        let saved = self.save_reproducer(finding, &shown.finding.message, steps);
        report.notes.extend(saved.as_ref().err().map(|why| format!("A reproducer was not saved: {why}.")));
        let reproducer = saved.ok().map(|path| path.to_string_lossy().into_owned());

        // A command line cannot reach a server inside this process.
        let replayable = reproducer.as_ref().filter(|_| config.service.is_none());
        let repeat = replayable.map(|path| config.invocation.replay_command(path)).transpose();
        report
            .notes
            .extend(repeat.as_ref().err().map(|why| format!("The options for `replay` were not saved: {why}.")));

        report.findings.push(report::Finding {
            message: shown.finding.message.clone(),
            trigger: shown.finding.trigger.to_string(),
            exchange: shown.exchange.clone(),
            stderr: shown.stderr.clone(),
            repeat: repeat.unwrap_or_default(),
            reproducer,
            confirmed: confirmed.filter(|_| config.can_start_afresh()),
            race,
            scenario: caught.scenario.clone(),
            ..finding.into()
        });
    }

    fn save_reproducer(&self, finding: &Finding, name: &str, steps: Vec<Step>) -> Result<PathBuf, String> {
        let mut steps = super::untyped::typed(steps);
        let (secrets, revision) = (&self.client.config().secrets, Some(self.client.revision()));
        steps.iter_mut().for_each(|step| secrets.mask_step(step));
        let scenario = Scenario { name: secrets.mask(name), revision, requires: Vec::new(), steps };
        let comment = format!("{}\n{}", finding.rule.id, finding.rule.link(finding.revision));
        let path = self.reproducer_path(finding);
        // The name of a member can be a secret too.
        files::write(&path, &secrets.mask_data(&mcproof_scenarios::write(&scenario, &comment))).map(|()| path)
    }

    /// The same cause gets the same name in every run, and nothing of the server's choosing is in it.
    fn reproducer_path(&self, finding: &Finding) -> PathBuf {
        let client = &self.client;
        let cause =
            Digest::of((&finding.facet, finding.level, finding.revision, client.transport(), client.server_name()));
        let name =
            format!("{}-{}-{:06x}.yaml", finding.rule.id.replace('/', "-"), client.revision(), cause.0 & 0xff_ffff);
        client.config().out.join("reproducers").join(name)
    }
}
