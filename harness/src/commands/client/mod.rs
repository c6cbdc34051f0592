//! `mcproof client`: plays servers for a client, and audits the traces.
//!
//! `opening` finds out which revisions the client speaks, and under which name it calls tools. Then each scenario is
//! played in each of those, and `findings` saves the scenario in which a rule was first broken as its reproducer.

mod findings;
mod opening;

use super::Watch;
use crate::{
    Error,
    audit::audit,
    config::Revisions,
    invocation::Invocation,
    play::{Outcome, Performance, Stage, generate},
    scope::Scope,
};
use futures_util::future::try_join_all;
use mcproof_model::{ClientEnding, Revision, Side};
use mcproof_reports::{Report, text::some_of};
use mcproof_scenarios::client::{Scenario, suite};
use opening::Opening;
use std::{collections::BTreeSet, ops::Range, path::PathBuf};
use tokio::time::Instant;

/// How many scenarios a note names.
const MAX_NAMED: usize = 6;
/// The path that a generated scenario goes by.
const GENERATED: &str = "generated";

pub struct Plan {
    pub stage: Stage,
    pub revisions: Revisions,
    /// The user's scenarios, each after its path. They take the place of the built-in ones.
    pub files: Vec<(String, Scenario)>,
    /// The seeds of the scenarios to generate. They also take the place of the built-in ones.
    pub seeds: Range<u64>,
    pub scope: Scope,
    pub out: PathBuf,
    /// The options and the client, as the user would type them again.
    pub invocation: Invocation,
}

impl Plan {
    pub fn is_built_in(&self) -> bool {
        self.files.is_empty() && self.seeds.is_empty()
    }

    fn scenarios(&self) -> Vec<(String, Scenario)> {
        if self.is_built_in() {
            return suite::all().map(|(path, scenario)| (path.into(), scenario)).collect();
        }

        let generated = self.seeds.clone().map(|seed| (format!("{GENERATED}/{seed}"), generate(seed)));
        self.files.iter().cloned().chain(generated).collect()
    }
}

/// Fills in the report.
pub async fn client(plan: &Plan, watch: &Watch, report: &mut Report) -> Result<(), Error> {
    let began = Instant::now();
    let mut scenarios = plan.scenarios();

    let paths: Vec<_> = scenarios.iter().map(|(path, _)| path.as_str()).collect();
    let left_out = plan.scope.left_out(&paths)?;
    scenarios.retain(|(path, _)| !left_out.contains(path));
    report.jobs[0].scenarios_left_out = left_out;

    watch.say("Playing servers for the client".into());
    watch.guard(play_and_judge(plan, &scenarios, report)).await.transpose()?;

    plan.scope.confine(report);
    report.interrupted = watch.is_interrupted();
    report.seconds = began.elapsed().as_secs_f64();
    Ok(())
}

async fn play_and_judge(plan: &Plan, scenarios: &[(String, Scenario)], report: &mut Report) -> Result<(), Error> {
    let openings = opening::find(plan, scenarios, &mut report.notes).await?;
    report.jobs[0].revisions = openings.iter().map(|opening| opening.revision).collect();
    report.jobs[0].transports = vec![plan.stage.transport()];

    let plays = openings.into_iter().map(|opening| play_revision(plan, scenarios, opening));
    let mut outcomes = Vec::new();
    for (played, notes) in try_join_all(plays).await? {
        outcomes.extend(played);
        report.notes.extend(notes);
    }

    let judged = judge(&outcomes)?;
    report.requests = judged.requests;
    report.ended_early = judged.ended_early;
    report.notes.extend(judged.notes);
    report.runs = judged.runs;

    for finding in judged.findings.into_iter().filter(|finding| plan.scope.judges(&finding.rule)) {
        findings::add(plan, finding, &outcomes, report).await?;
    }
    Ok(())
}

fn judge(outcomes: &[Outcome]) -> Result<Report, Error> {
    let traces: Vec<_> = outcomes.iter().map(|outcome| outcome.trace.clone()).collect();
    let mut report = Report { command: "client".into(), ..Report::default() };
    audit(&traces, &[Side::Client], None, &mut report)?;
    Ok(report)
}

/// Returns the outcomes that count, and notes on what could not be tested.
async fn play_revision(
    plan: &Plan,
    scenarios: &[(String, Scenario)],
    opening: Opening,
) -> Result<(Vec<Outcome>, Vec<String>), Error> {
    let Opening { revision, outcome: first } = opening;
    let shard = plan.scope.shard.unwrap_or_default();

    let fitting = scenarios.iter().filter(|(_, scenario)| scenario.fits(revision, plan.stage.is_stdio));
    let share = fitting.enumerate().filter(|(index, _)| index % shard.count == shard.index);
    let performances = share.map(|(_, (path, scenario))| Performance {
        path: path.clone(),
        scenario: scenario.clone(),
        revision,
        started_as: scenario.started_as.clone().unwrap_or_else(|| first.performance.started_as.clone()),
    });

    let (protected, mut open): (Vec<_>, Vec<_>) = performances.partition(|one| one.scenario.authorization.is_some());
    let has_opening = open.extract_if(.., |one| one.path == first.performance.path).count() > 0;
    let (mut outcomes, signed_in) = tokio::try_join!(play_all(plan, open), play_protected(plan, protected))?;

    let mut notes = Vec::new();
    match signed_in {
        Some(signed_in) => outcomes.extend(signed_in),
        None => notes.push(format!("In {revision} the client did not try to sign in, so that was not tested.")),
    }
    if first.progress.calls <= 1 && plan.is_built_in() {
        let calls = if first.progress.calls == 0 { "no tool" } else { "only one tool" };
        notes
            .push(format!("In {revision} the client calls {calls}. It is tested best if it calls each that it lists."));
    }

    notes.extend(set_aside_unknown(&mut outcomes, revision));
    if has_opening {
        outcomes.insert(0, first);
    }
    Ok((outcomes, notes))
}

async fn play_all(plan: &Plan, performances: Vec<Performance>) -> Result<Vec<Outcome>, Error> {
    try_join_all(performances.into_iter().map(|performance| performance.run(&plan.stage))).await
}

/// `None` for a client that does not sign in. The first of the built-in scenarios shows that.
async fn play_protected(plan: &Plan, mut performances: Vec<Performance>) -> Result<Option<Vec<Outcome>>, Error> {
    if performances.is_empty() || !plan.is_built_in() {
        return play_all(plan, performances).await.map(Some);
    }

    let first = performances.remove(0).run(&plan.stage).await?;
    if !first.progress.signs_in {
        return Ok(None);
    }

    let mut outcomes = vec![first];
    outcomes.extend(play_all(plan, performances).await?);
    Ok(Some(outcomes))
}

/// Takes out the performances to which the client never came, or came in another era. It does not know their names.
fn set_aside_unknown(outcomes: &mut Vec<Outcome>, revision: Revision) -> Option<String> {
    let is_unknown = |outcome: &mut Outcome| {
        let Outcome { performance, progress, ending, .. } = outcome;
        let was_refused = progress.revision.is_none() && *ending != ClientEnding::Succeeded;
        !progress.has_made_contact || (was_refused && !performance.scenario.may_fail)
    };

    let names: BTreeSet<_> =
        outcomes.extract_if(.., is_unknown).map(|outcome| outcome.performance.started_as).collect();
    if names.is_empty() {
        return None;
    }
    let names = some_of(names, MAX_NAMED);
    Some(format!("In {revision} the client did not connect when it was started as {names}, so that was not tested."))
}
