//! Runs a parsed command, and returns its exit status.

use super::{
    COULD_NOT_TEST, Outputs, Target,
    command::{Cli, Command, Schema},
    print, print_error,
    target::{Servers, each_server},
};
use crate::{
    Error,
    commands::{self, FuzzPlan, Watch},
    config::Config,
    files, play, record, serve,
};
use clap::CommandFactory;
use mcproof_model::rules;
use mcproof_reports::{
    Report, rulebook, terminal,
    text::{inert, inert_lines},
};
use std::{path::PathBuf, process::ExitCode, time::Duration};

/// How long `fuzz` runs if it is given neither `--time` nor `--steps`.
const DEFAULT_FUZZ_TIME: Duration = Duration::from_secs(30);

pub fn run(mut command: Command, outputs: &Outputs) -> Result<ExitCode, Error> {
    let is_dry_run = command.target_mut().is_some_and(|target| target.dry_run);
    if !is_dry_run {
        outputs.withdraw_reports();
    }
    outputs.check()?;

    // Under `record` a server is doing its real work, so the processes that it leaves running are left alone.
    #[cfg(target_os = "linux")]
    let _orphans = if matches!(command, Command::Record(_)) { None } else { Some(crate::launcher::Orphans::adopt()) };

    match command {
        Command::Check { scenarios, target } => check(&target, &scenarios),
        Command::Fuzz { seed, time, steps, jobs, no_guidance, scenarios, target } => {
            let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
            let time = if time.is_none() && steps.is_none() { Some(DEFAULT_FUZZ_TIME) } else { time };
            let scenarios = files::scenarios(&scenarios)?.into_iter().map(|(_, scenario)| scenario);
            let properties = scenarios.filter(|scenario| scenario.for_all.is_some()).collect();
            fuzz(&target, &FuzzPlan { seed, time, steps, jobs: jobs.into(), properties, is_guided: !no_guidance })
        }
        Command::Replay { scenarios, target } => replay(&target, &scenarios, None),
        Command::Shrink { reproducer, time, target } => replay(&target, &[reproducer], Some(time)),
        Command::Client(args) => args.run(),
        Command::Login(args) => args.run(),
        Command::Relay { port } => commands::block_on(play::relay(port))?,
        Command::Merge(args) => args.run(),
        Command::Diff(args) => args.run(),
        Command::Record(args) => commands::block_on(record::run(args))?,
        Command::Audit(args) => args.run(),
        Command::Serve(args) => commands::block_on(serve::run(args))?,
        Command::Rules { json: true } => succeed_with(&rulebook::json()),
        Command::Rules { json: false } => succeed_with(&rulebook::table()),
        Command::Explain { rule } => explain(&rule),
        Command::Schema { of: Schema::Scenario } => succeed_with(&mcproof_scenarios::schema()),
        Command::Schema { of: Schema::Report } => succeed_with(&mcproof_reports::json::schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mcproof", &mut script);
            succeed_with(&String::from_utf8_lossy(&script))
        }
    }
}

fn succeed_with(output: &str) -> Result<ExitCode, Error> {
    print(output)?;
    Ok(ExitCode::SUCCESS)
}

fn check(target: &Target, scenario_paths: &[PathBuf]) -> Result<ExitCode, Error> {
    if let Some(servers) = each_server(target)? {
        return check_each(target, servers, scenario_paths);
    }
    if target.dry_run {
        return dry_run(target, Calls::ChosenByMcproof, scenario_paths);
    }

    check_one(target, scenario_paths).map(|(status, _)| status)
}

fn check_one(target: &Target, scenario_paths: &[PathBuf]) -> Result<(ExitCode, Report), Error> {
    let scenarios = files::scenarios(scenario_paths)?;
    test_server("check", target, async |config, watch| {
        Ok(commands::check_with(config, watch, &|_| true, &scenarios).await?.0)
    })
}

/// Checks one server after the other, and ends with a table. One that cannot be tested does not stop the rest.
fn check_each(all: &Target, servers: Servers, scenario_paths: &[PathBuf]) -> Result<ExitCode, Error> {
    let mut outcomes = Vec::new();
    for (name, target) in servers {
        let Some(target) = target else {
            all.reporting.say(&format!("== {} is switched off in the file\n\n", inert(&name)))?;
            continue;
        };

        all.reporting.say(&format!("== {}\n\n", inert(&name)))?;
        if target.dry_run {
            dry_run(&target, Calls::ChosenByMcproof, scenario_paths)?;
            continue;
        }

        let outcome = check_one(&target, scenario_paths).inspect_err(print_error);
        let is_interrupted = outcome.as_ref().is_ok_and(|(_, report)| report.interrupted);
        outcomes.push((name, outcome.map(|(_, report)| report).map_err(|why| why.to_string())));
        all.reporting.say("\n")?;
        if is_interrupted {
            break;
        }
    }

    if all.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    all.reporting.say(&terminal::servers(&outcomes))?;

    let reports = || outcomes.iter().map(|(_, outcome)| outcome.as_ref().ok());
    if reports().flatten().any(Report::fails) {
        Ok(ExitCode::FAILURE)
    } else if outcomes.is_empty() || reports().any(|report| report.is_none_or(Report::is_unfinished)) {
        Ok(COULD_NOT_TEST.into())
    } else {
        Ok(ExitCode::SUCCESS)
    }
}

fn fuzz(target: &Target, plan: &FuzzPlan) -> Result<ExitCode, Error> {
    if target.dry_run {
        return dry_run(target, Calls::ChosenByMcproof, &[]);
    }

    Ok(test_server("fuzz", target, async |config, watch| commands::fuzz(config, plan, watch).await)?.0)
}

/// With a time, it also shortens the reproducers of what it finds.
fn replay(target: &Target, scenario_paths: &[PathBuf], shrinking: Option<Duration>) -> Result<ExitCode, Error> {
    if target.dry_run {
        return dry_run(target, Calls::OnlyInScenarios, scenario_paths);
    }

    let scenarios = files::scenarios(scenario_paths)?;
    let command = async |config, watch: &Watch| commands::replay(config, &scenarios, shrinking, watch).await;
    Ok(test_server("replay", target, command)?.0)
}

/// The client and the server can each have a rule with the same id, and then both are explained.
fn explain(id: &str) -> Result<ExitCode, Error> {
    let explanations: Vec<_> = rules::all().filter(|rule| rule.id == id).map(rulebook::explain).collect();
    if explanations.is_empty() {
        return Err(Error::Usage(rulebook::unknown(id)));
    }
    succeed_with(&explanations.join("\n"))
}

/// Which calls a command would make.
#[derive(PartialEq)]
enum Calls {
    /// Those that mcproof chooses from the server's lists, and those in the user's scenarios.
    ChosenByMcproof,
    OnlyInScenarios,
}

fn dry_run(target: &Target, calls: Calls, scenario_paths: &[PathBuf]) -> Result<ExitCode, Error> {
    let config = target.config()?;
    let scenarios = files::scenarios(scenario_paths)?;
    let secrets = config.secrets.clone();

    let preview = commands::block_on(commands::preview(config, calls == Calls::ChosenByMcproof, &scenarios))?;
    let text = preview.map_err(|error| error.masked(&secrets))?;
    succeed_with(&inert_lines(&secrets.mask(&text)))
}

/// Runs `check`, `fuzz` or `replay`, and delivers its report. The report files are written even if the server could not
/// be tested.
fn test_server(
    name: &str,
    target: &Target,
    command: impl AsyncFnOnce(Config, &Watch) -> Result<Report, Error>,
) -> Result<(ExitCode, Report), Error> {
    let baseline = target.reporting.read_baseline()?;
    let config = target.traced_config()?;

    let outcome = commands::block_on(async {
        let watch = Watch::terminal();
        let mut outcome = command(config.clone(), &watch).await;
        watch.clear();

        // With Ctrl-C, a person may stop a fuzzer that has done enough. Any other signal has cut the run short.
        if let Ok(report) = &mut outcome {
            report.ended_early |= watch.is_terminated();
        }
        outcome
    })?;

    match outcome {
        Ok(mut report) => {
            let status = target.reporting.deliver(&mut report, baseline)?;
            if let Some(trace) = &config.trace {
                trace.check_whole()?;
            }
            Ok((status, report))
        }
        Err(why) => {
            target.reporting.write_after_error(&commands::untested(name, &config, &why));
            Err(why.masked(&config.secrets))
        }
    }
}
