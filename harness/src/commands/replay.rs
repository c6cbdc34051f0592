//! `mcproof replay` and `mcproof shrink`: scenario files and reproducers, each on a fresh connection.

use super::{ScenarioFile, Watch, begin_report, finish_report, next_interpreter};
use crate::{
    Error,
    config::{Config, Revisions},
    run::{Author, Budget, Dialects, Findings, Halt, Interpreter, conclude, run_experiments, trace_origins},
};
use mcproof_model::Revision;
use mcproof_reports::{Outcome, Report, ScenarioResult, text::inert};
use mcproof_scenarios::{Scenario, Verb};
use std::{collections::BTreeMap, rc::Rc, time::Duration};
use tokio::time::Instant;

/// `shrinking` is the time that may be spent on the reproducers of what is found.
pub async fn replay(
    config: Config,
    files: &[ScenarioFile],
    shrinking: Option<Duration>,
    watch: &Watch,
) -> Result<Report, Error> {
    if config.scope.shard.is_some() {
        return Err(Error::Usage("--shard is for `check` and `fuzz`; give each `replay` its own files instead".into()));
    }
    let began = Instant::now();
    let config = Rc::new(config);
    let mut report = begin_report("replay", &config);

    let paths: Vec<_> = files.iter().map(|(path, _)| path.as_str()).collect();
    let left_out = config.scope.left_out(&paths)?;
    let files: Vec<_> = files.iter().filter(|(path, _)| !left_out.contains(path)).collect();
    report.jobs[0].scenarios_left_out = left_out;

    replay_files(&config, &files, shrinking, watch, &mut report).await?;
    Ok(finish_report(report, &config, watch, began))
}

/// Runs each file in the revision that it names, or else in each that is wanted.
pub(super) async fn replay_files(
    config: &Rc<Config>,
    files: &[&ScenarioFile],
    shrinking: Option<Duration>,
    watch: &Watch,
    report: &mut Report,
) -> Result<(), Error> {
    // A scenario's own revision holds unless the user names one.
    let mut by_revision = BTreeMap::<Option<Revision>, Vec<&ScenarioFile>>::new();
    for file @ (_, scenario) in files {
        let revision = if config.revisions == Revisions::Newest { scenario.revision } else { None };
        by_revision.entry(revision).or_default().push(file);
    }

    for (revision, files) in by_revision {
        let wanted = revision.map_or(config.revisions, Revisions::Only);
        let mut dialects = Dialects::new(config.clone(), wanted).without_forks();
        while let Some(interpreter) = next_interpreter(&mut dialects, watch).await? {
            replay_in_one_revision(interpreter, &files, shrinking, watch, report).await?;
        }
        dialects.conclude(report);
    }
    Ok(())
}

/// The run is added to the report even if the server could not be reached for some file, which is then the error.
async fn replay_in_one_revision(
    mut interpreter: Interpreter,
    files: &[&ScenarioFile],
    shrinking: Option<Duration>,
    watch: &Watch,
    report: &mut Report,
) -> Result<(), Error> {
    interpreter.author = Author::User;
    let mut outcome = Ok(());

    for (index, (path, scenario)) in files.iter().enumerate() {
        watch.say(format!("{}: {}", interpreter.client.revision(), inert(&scenario.name)));
        let work = async {
            // The first scenario can use the connection that found the revision, unless it opens one of its own.
            if index > 0 || scenario.steps[0].verb() == Verb::Connect {
                interpreter.start_afresh().await;
            }
            run_file(&mut interpreter, path, scenario).await
        };
        match watch.guard(work).await {
            Some(Ok(result)) => report.scenarios.push(result),
            Some(Err(why)) => outcome = Err(why),
            None => break,
        }

        for caught in interpreter.client.monitor_mut().caught_mut() {
            caught.scenario.get_or_insert_with(|| path.clone());
        }
    }

    watch.guard(run_experiments(&mut interpreter)).await;
    watch.guard(interpreter.close_all()).await;

    let mut findings = Findings::default();
    if let Some(time) = shrinking {
        let budget = Budget { tries: u32::MAX, deadline: Instant::now() + time };
        for finding in findings.unshrunk(&interpreter) {
            watch.say(format!("shrinking {}", finding.rule));
            watch.guard(findings.shrink(&mut interpreter, &finding, budget)).await;
        }
    }
    conclude(interpreter, findings, report).await;
    outcome
}

async fn run_file(interpreter: &mut Interpreter, path: &str, scenario: &Scenario) -> Result<ScenarioResult, Error> {
    let first_finding = interpreter.caught().len();
    let ending = interpreter.run(scenario).await;
    trace_origins(interpreter, first_finding).await;

    let mut result = ScenarioResult {
        name: scenario.name.clone(),
        file: path.into(),
        revision: interpreter.client.revision(),
        outcome: Outcome::Passed,
        detail: None,
        log: interpreter.take_cache_log(),
        known: None,
        mismatch: None,
    };

    match ending {
        Ok(()) => {}
        Err(Halt::Skipped(requirement)) => {
            result.outcome = Outcome::Skipped;
            result.detail = Some(format!("{path}: it requires `{requirement}`"));
        }
        Err(Halt::Failed { line, message, mismatch }) => {
            result.outcome = Outcome::Failed;
            result.detail = Some(format!("{path}:{line}: {message}"));
            result.mismatch = mismatch;
        }
        // The crash is a finding, which decides whether the run fails.
        Err(Halt::Lost { line }) => {
            result.outcome = Outcome::Skipped;
            result.detail =
                Some(format!("{path}:{line}: the server was lost, so the steps after this one were not run"));
        }
        Err(Halt::Unreachable(why)) => return Err(Error::Unreachable(why)),
    }
    Ok(result)
}
