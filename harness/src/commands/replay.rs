//! `mcproof replay`: scenario files and reproducers, each on a fresh connection.

use super::{Watch, begin, finish};
use crate::{
    config::{Config, Revisions},
    run::{Author, Dialects, Findings, Halt, Runner},
};
use mcproof_model::Revision;
use mcproof_reports::{Outcome, Report, ScenarioResult};
use mcproof_scenarios::{Scenario, Verb};
use std::{collections::BTreeSet, rc::Rc};
use tokio::time::Instant;

pub async fn replay(config: Config, scenarios: &[(String, Scenario)], watch: &Watch) -> Result<Report, String> {
    let (config, began) = (Rc::new(config), Instant::now());
    if config.scope.shard.is_some() {
        return Err("--shard is for `check` and `fuzz`; give each `replay` its own files instead".into());
    }
    let mut report = begin("replay", &config);
    report.jobs[0].scenarios_left_out =
        config.scope.left_out(&Vec::from_iter(scenarios.iter().map(|(file, _)| file.as_str())))?;
    let scenarios: Vec<_> = scenarios.iter().filter(|(file, _)| config.scope.runs(file)).collect();
    play_all(&config, &scenarios, watch, &mut report).await?;
    Ok(finish(report, &config, watch, began))
}

pub(super) async fn play_all(
    config: &Rc<Config>,
    scenarios: &[&(String, Scenario)],
    watch: &Watch,
    report: &mut Report,
) -> Result<(), String> {
    // A scenario's own revision holds unless the user names one.
    let pin = |scenario: &Scenario| scenario.revision.filter(|_| config.revisions == Revisions::Newest);
    let pins: BTreeSet<Option<Revision>> = scenarios.iter().map(|(_, scenario)| pin(scenario)).collect();
    for pinned in pins {
        let mut dialects = Dialects::new(config.clone(), pinned.map_or(config.revisions, Revisions::Only));
        while let Some(mut runner) = watch.guard(dialects.next()).await.transpose()?.flatten() {
            runner.author = Author::User;
            let mut trouble = None;
            for (index, (file, scenario)) in
                scenarios.iter().filter(|(_, scenario)| pin(scenario) == pinned).enumerate()
            {
                watch.say(format!("{}: {}", runner.client.revision(), mcproof_reports::text::inert(&scenario.name)));
                match watch.guard(play(&mut runner, file, scenario, index == 0)).await {
                    Some(Ok(result)) => report.scenarios.push(result),
                    Some(Err(why)) => trouble = Some(why),
                    None => break,
                }
                for caught in runner.client.monitor_mut().caught_mut() {
                    caught.scenario.get_or_insert_with(|| file.clone());
                }
            }
            watch.guard(runner.investigate()).await;
            watch.guard(runner.close_all()).await;
            runner.conclude(Findings::default(), report).await;
            trouble.map_or(Ok(()), Err)?;
        }
        dialects.conclude(report);
    }
    Ok(())
}

pub(super) async fn play(
    runner: &mut Runner,
    file: &str,
    scenario: &Scenario,
    is_first: bool,
) -> Result<ScenarioResult, String> {
    if !is_first || scenario.steps[0].verb() == Verb::Connect {
        runner.start_afresh().await;
    }
    let (outcome, detail) = match runner.run(scenario).await {
        Ok(()) => (Outcome::Passed, None),
        Err(Halt::Skipped(requirement)) => (Outcome::Skipped, Some(format!("{file}: it requires `{requirement}`"))),
        Err(Halt::Failed(line, why)) => (Outcome::Failed, Some(format!("{file}:{line}: {why}"))),
        // The crash is a finding, which decides whether the run fails.
        Err(Halt::Lost(line)) => (
            Outcome::Skipped,
            Some(format!("{file}:{line}: the server was lost, so the steps after this one were not run")),
        ),
        Err(Halt::Trouble(why)) => return Err(why),
    };
    let log = std::mem::take(&mut runner.log);
    Ok(ScenarioResult {
        name: scenario.name.clone(),
        file: file.into(),
        revision: runner.client.revision(),
        outcome,
        detail,
        log,
        known: None,
        mismatch: runner.mismatch.take(),
    })
}
