//! Turns what an interpreter has caught into findings in a report, each with its reproducer on disk.

use super::{
    Author, Budget, Interpreter,
    shrink::{Replayer, Shrunk, confirm, shrink},
};
use crate::{Error, client::Client, files, monitor::Caught};
use mcproof_model::{Digest, Finding, Level, rules::app};
use mcproof_reports::{self as report, Report};
use mcproof_scenarios::{Scenario, Step, Verb};
use std::{collections::BTreeMap, path::PathBuf};

/// How often one cause is shrunk in search of a reproducer that shows it.
const MAX_SIGHTINGS: usize = 3;

/// The reproducers that have been shrunk, by the index of their finding in [`Interpreter::caught`].
#[derive(Default)]
pub struct Findings {
    shrunk: BTreeMap<usize, Shrunk>,
}

/// A finding that is in the run's scope and has not been shrunk.
pub struct Unshrunk {
    index: usize,
    pub rule: &'static str,
    pub level: Level,
    /// It may depend on earlier steps, so that only a fresh server can say which of them its reproducer needs.
    pub is_uncertain: bool,
    /// It stands only if a fresh server shows it again.
    pub needs_confirmation: bool,
    pub was_fork: bool,
}

impl Findings {
    /// The most serious come first.
    pub fn unshrunk(&self, interpreter: &Interpreter) -> Vec<Unshrunk> {
        let scope = &interpreter.client.config().scope;

        let mut unshrunk = Vec::new();
        for (index, (caught, lead)) in interpreter.caught().iter().zip(&interpreter.leads.findings).enumerate() {
            let (rule, level) = (caught.finding.rule.id, caught.finding.level);
            if !self.shrunk.contains_key(&index) && scope.judges(rule) {
                unshrunk.push(Unshrunk {
                    index,
                    rule,
                    level,
                    is_uncertain: lead.is_uncertain,
                    needs_confirmation: needs_confirmation(&caught.finding),
                    was_fork: caught.was_fork,
                });
            }
        }
        unshrunk.sort_by_key(|finding| finding.level);
        unshrunk
    }

    /// Shrinks one finding on fresh servers. The interpreter's own are stopped first, since two might clash.
    pub async fn shrink(&mut self, interpreter: &mut Interpreter, finding: &Unshrunk, budget: Budget) {
        interpreter.shut_down().await;

        let caught = &interpreter.caught()[finding.index];
        let mut replayer = Replayer::new(interpreter, caught, budget);
        let shrunk = shrink(&mut replayer, &interpreter.leads.findings[finding.index]).await;

        // What led to the finding may have left the history. If the model may report it again, it need not have then.
        let sightings = interpreter.caught().iter().filter(|other| other.finding.has_same_cause(&caught.finding));
        let was_tried_in_vain = shrunk.caught.is_none() && shrunk.confirmed.is_some();
        if was_tried_in_vain && sightings.count() < MAX_SIGHTINGS {
            let ledger_index = caught.index;
            interpreter.client.monitor_mut().reopen(ledger_index);
        }

        interpreter.client.monitor_mut().add_requests(replayer.requests());
        self.shrunk.insert(finding.index, shrunk);
        // The candidates may hold thousands of steps.
        interpreter.leads.findings[finding.index].candidates = Vec::new();
    }

    /// Tries a finding of a fork on the user's own command, and leaves its steps as they are.
    pub async fn confirm(&mut self, interpreter: &mut Interpreter, finding: &Unshrunk, budget: Budget) {
        interpreter.shut_down().await;

        let mut replayer = Replayer::new(interpreter, &interpreter.caught()[finding.index], budget);
        let shrunk = confirm(&mut replayer, &interpreter.leads.findings[finding.index]).await;
        interpreter.client.monitor_mut().add_requests(replayer.requests());
        self.shrunk.insert(finding.index, shrunk);
    }

    /// Makes advice of each finding that only the hook brings about, and of each about the server's own code that
    /// mcproof has provoked and could not provoke again.
    pub(super) fn demote_unconfirmed(&self, interpreter: &mut Interpreter) {
        if interpreter.author == Author::User {
            return;
        }

        for (index, _) in self.shrunk.iter().filter(|(_, shrunk)| shrunk.needs_hook) {
            let index = interpreter.caught()[*index].index;
            interpreter.client.monitor_mut().demote(index, "It showed only with mcproof's hook in the server.");
        }

        let shown: Vec<_> = self
            .shrunk
            .iter()
            .filter(|(_, shrunk)| shrunk.caught.is_some())
            .map(|(index, _)| interpreter.caught()[*index].finding.clone())
            .collect();

        for (index, caught) in interpreter.caught().to_vec().iter().enumerate() {
            let finding = &caught.finding;
            if !needs_confirmation(finding) || shown.iter().any(|other| other.has_same_cause(finding)) {
                continue;
            }

            // These two speak for themselves, so only a try that has failed counts against them.
            let was_tried = self.shrunk.get(&index).is_some_and(|shrunk| shrunk.confirmed.is_some());
            if was_tried {
                interpreter.client.monitor_mut().demote(caught.index, "A fresh server did not show it again.");
            } else if ![&app::exceptions::NO_EXCEPTION, &app::property::PROPERTY].contains(&finding.rule) {
                interpreter.client.monitor_mut().demote(caught.index, "It could not be tried on a fresh server.");
            }
        }
    }

    /// Saves the reproducers, and adds the findings to the report.
    pub(super) fn report(mut self, interpreter: &Interpreter, report: &mut Report) {
        let client = &interpreter.client;
        let is_judged = |finding: &Finding| client.config().scope.judges(finding.rule.id);

        for index in self.best_sightings(interpreter.caught()) {
            let caught = &interpreter.caught()[index];
            if !is_judged(&caught.finding) {
                continue;
            }

            let shrunk = self.shrunk.remove(&index);
            let shrunk = shrunk.unwrap_or_else(|| Shrunk::untried(&interpreter.leads.findings[index].candidates[0]));
            report_finding(client, caught, shrunk, report);
        }

        // Design advice cites no events, so there is nothing to reproduce.
        let advice = client.model().ledger().findings().iter().filter(|finding| finding.evidence.is_empty());
        report.findings.extend(advice.filter(|finding| is_judged(finding)).map(report::Finding::from));
    }

    /// For each cause, the index of the first sighting that a fresh server has shown again, or else of the first.
    fn best_sightings(&self, caught: &[Caught]) -> Vec<usize> {
        let is_shown = |index: usize| self.shrunk.get(&index).is_some_and(|shrunk| shrunk.caught.is_some());

        let mut by_cause = BTreeMap::new();
        for (index, sighting @ Caught { finding, .. }) in caught.iter().enumerate() {
            let cause = sighting.stack().unwrap_or_else(|| finding.facet.clone());
            let best = by_cause.entry((finding.rule.id, finding.level, cause)).or_insert(index);
            if is_shown(index) && !is_shown(*best) {
                *best = index;
            }
        }

        let mut indices: Vec<_> = by_cause.into_values().collect();
        indices.sort_unstable();
        indices
    }
}

fn needs_confirmation(finding: &Finding) -> bool {
    app::RULES.contains(&finding.rule) && finding.level != Level::Advice
}

fn report_finding(client: &Client, caught: &Caught, shrunk: Shrunk, report: &mut Report) {
    let config = client.config();
    // The ledger's own copy has what was added after the first sighting.
    let mut finding = &client.model().ledger().findings()[caught.index];
    let shown = shrunk.caught.as_ref().unwrap_or(caught);
    let message = if finding.level == caught.finding.level { &shown.finding.message } else { &finding.message };

    // A crash that came late was first blamed on a bystander.
    if shown.stack().is_some() {
        finding = &shown.finding;
    }

    let depends_on_timing = |step: &Step| matches!(step.verb(), Verb::Repeat | Verb::Together);
    let is_race = shrunk.steps.iter().any(|step| step.any(&depends_on_timing))
        || shrunk.confirmed.is_some_and(|confirmed| confirmed.shown < confirmed.tries);

    let mut reproducer = None;
    match save_reproducer(client, finding, &shown.finding.message, shrunk.steps) {
        Ok(path) => reproducer = Some(path.to_string_lossy().into_owned()),
        Err(why) => report.notes.push(format!("A reproducer was not saved: {why}.")),
    }

    // A command line cannot reach a server inside this process.
    let mut replay_command = None;
    if let Some(path) = &reproducer
        && config.service.is_none()
    {
        match config.invocation.replay_command(path) {
            Ok(command) => replay_command = Some(command),
            Err(why) => report.notes.push(format!("The options for `replay` were not saved: {why}.")),
        }
    }

    report.findings.push(report::Finding {
        message: message.clone(),
        trigger: shown.finding.trigger.to_string(),
        exchange: shown.exchange.clone(),
        own_code_ran: caught.own_code_ran,
        code: shown.finding.code.clone(),
        stderr: shown.stderr.clone(),
        repeat: replay_command,
        reproducer,
        confirmed: if config.can_start_afresh() { shrunk.confirmed } else { None },
        unfinished: shrunk.is_unfinished,
        race: is_race,
        scenario: caught.scenario.clone(),
        ..finding.into()
    });
}

fn save_reproducer(client: &Client, finding: &Finding, name: &str, mut steps: Vec<Step>) -> Result<PathBuf, Error> {
    let secrets = &client.config().secrets;
    steps.iter_mut().for_each(|step| secrets.mask_step(step));

    let mut scenario =
        Scenario { name: secrets.mask(name), revision: Some(client.revision()), steps, ..Scenario::default() };
    if finding.rule == &app::property::PROPERTY {
        (scenario.name, scenario.for_all) = (secrets.mask(&finding.facet), Some(Default::default()));
    }
    let comment = format!("{}\n{}", finding.rule.id, finding.rule.link(finding.revision));
    // The text is masked once more, since the name of a member can be a secret too.
    let text = secrets.mask_data(&mcproof_scenarios::write(&scenario, &comment));

    let path = reproducer_path(client, finding);
    files::write(&path, &text)?;
    Ok(path)
}

/// The same cause gets the same name in every run, and nothing of the server's choosing is in it.
fn reproducer_path(client: &Client, finding: &Finding) -> PathBuf {
    let cause = Digest::of((&finding.facet, finding.level, finding.revision, client.transport(), client.server_name()));
    let name = format!("{}-{}-{:06x}.yaml", finding.rule.id.replace('/', "-"), client.revision(), cause.0 & 0xff_ffff);
    client.config().out.join("reproducers").join(name)
}
