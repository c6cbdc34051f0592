//! The command `mcproof client`.

use super::{
    reporting::Reporting,
    target::{unpack_hooks, words},
    values::{self, duration, revisions},
};
use crate::{
    Error,
    commands::{self, ClientPlan, Watch},
    config::Revisions,
    files,
    invocation::{Invocation, Word},
    play::Stage,
    scope::Scope,
    secrets::{Censor, Secrets},
};
use mcproof_model::Level;
use std::{path::PathBuf, process::ExitCode, time::Duration};
use tokio::sync::Semaphore;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Play these scenario files, reproducers and folders of them, in place of the built-in scenarios
    #[arg(value_name = "FILE|DIR")]
    scenarios: Vec<PathBuf>,
    /// Give the client the path of a program to start as its server, in place of a URL
    #[arg(long)]
    stdio: bool,
    /// One revision, or `all` [default: the newest of each era that the client speaks]
    #[arg(long, value_name = "DATE|all", value_parser = revisions)]
    revision: Option<Revisions>,
    /// Play this many generated scenarios in place of the built-in ones, and shrink each that fails
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=10_000))]
    generate: Option<u64>,
    /// Generate the same scenarios as the run that had this seed
    #[arg(long, requires = "generate")]
    seed: Option<u32>,
    /// Start at most this many clients at once [default: one for each processor]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// The folder in which the client is started
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// An environment variable for the client. Repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// Start a Python client anew each time, and not as a fork of one that has imported its libraries
    #[arg(long)]
    no_instrument: bool,
    /// How long the client may be silent while the server owes it nothing
    #[arg(long, default_value = "6s", value_parser = duration)]
    timeout: Duration,
    /// How long the client may take to connect
    #[arg(long, value_name = "TIMEOUT", default_value = "30s", value_parser = duration)]
    startup_timeout: Duration,
    /// The levels at which a finding fails the run
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',', default_values_t = Level::GATE)]
    fail_on: Vec<Level>,
    /// Where reproducers are saved
    #[arg(long, value_name = "DIR", default_value = ".mcproof")]
    out: PathBuf,
    /// Take the client and its options from the private file that a report's Repeat command names
    #[arg(long, value_name = "FILE")]
    options_from: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    reporting: Reporting,
    /// The command that starts the client. It gets the server's URL as one more argument
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Args {
    pub fn run(&self) -> Result<ExitCode, Error> {
        let baseline = self.reporting.read_baseline()?;
        let mut secrets = Secrets::default();

        let mut censor = Censor::new(self.cwd.as_deref());
        let target = censor.target(&self.command, None);
        secrets.add_hidden(censor);
        let plan = self.plan(secrets)?;
        let secrets = &plan.stage.secrets;

        let mut report = commands::blank("client", plan.invocation.shown(), secrets.mask_data(&target), &self.fail_on);
        if !plan.is_built_in() {
            report.jobs[0].command = "replay".into();
        }
        if self.generate.is_some() {
            report.notes.push(format!("The scenarios were generated with --seed {}.", plan.seeds.start));
        }

        let outcome = commands::block_on(async {
            let watch = Watch::terminal();
            let outcome = commands::client(&plan, &watch, &mut report).await;
            watch.clear();
            outcome
        })?;

        if let Err(why) = &outcome {
            report.ended_early = true;
            report.notes.push(why.to_string());
        }
        secrets.mask_report(&mut report);

        match outcome {
            Ok(()) => self.reporting.deliver(&mut report, baseline),
            Err(why) => {
                self.reporting.write_after_error(&report);
                Err(why.masked(secrets))
            }
        }
    }

    fn plan(&self, mut secrets: Secrets) -> Result<ClientPlan, Error> {
        let env: Vec<_> = self.env.iter().map(|setting| values::variable(setting)).collect::<Result<_, _>>()?;
        for (name, value) in &env {
            secrets.add_setting(name, value, Some(name));
        }
        secrets.extend(Secrets::of_environment());

        let processors = || std::thread::available_parallelism().map_or(1, usize::from);
        let first_seed = u64::from(self.seed.unwrap_or_else(|| fastrand::u32(..)));

        Ok(ClientPlan {
            revisions: self.revision.unwrap_or_default(),
            files: files::client_scenarios(&self.scenarios)?,
            seeds: first_seed..first_seed + self.generate.unwrap_or(0),
            scope: self.scope.clone(),
            out: self.out.clone(),
            invocation: self.invocation(&secrets),
            stage: Stage {
                command: self.command.clone(),
                cwd: self.cwd.clone(),
                env,
                secrets,
                hooks: if self.no_instrument { None } else { unpack_hooks() },
                is_stdio: self.stdio,
                startup_timeout: self.startup_timeout,
                idle_timeout: self.timeout,
                starts: Semaphore::new(self.jobs.map_or_else(processors, usize::from)),
            },
        })
    }

    /// The words that repeat a finding.
    fn invocation(&self, secrets: &Secrets) -> Invocation {
        let mut words = Vec::new();
        if self.stdio {
            words.push(Word::public("--stdio"));
        }
        if self.no_instrument {
            words.push(Word::public("--no-instrument"));
        }
        if let Some(cwd) = self.cwd.as_ref().map(|cwd| cwd.to_string_lossy()) {
            words.extend([Word::public("--cwd"), words::masked(&cwd, &cwd, secrets)]);
        }
        for setting in &self.env {
            words.extend([Word::public("--env"), words::variable(setting)]);
        }

        words.extend(words::command(&self.command, &mut Censor::new(self.cwd.as_deref()), secrets));
        Invocation(words)
    }
}
