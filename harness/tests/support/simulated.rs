//! Runs mcproof's commands against the reference server in memory, on a paused clock.
//!
//! Whenever both sides are waiting, the clock jumps to the next timer. So waits take no real time, and the load of the
//! machine cannot change a verdict.

use clap::Parser;
use mcproof::{
    Error,
    cli::Target,
    commands::{self, FuzzPlan, Watch},
    config::Config,
    serve,
};
use mcproof_reports::Report;
use std::path::PathBuf;
use tokio::task::LocalSet;

// The program's own allocator. With the system's, these tests take much longer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// For `--url` and `serve --http`. Nothing listens on it or connects to it.
pub const PORT: &str = "8000";

pub fn url(path: &str) -> String {
    format!("http://127.0.0.1:{PORT}{path}")
}

/// The part of mcproof's command line that can be simulated.
#[derive(Parser)]
enum Command {
    Check {
        #[command(flatten)]
        target: Target,
    },
    Replay {
        file: PathBuf,
        #[command(flatten)]
        target: Target,
    },
    Fuzz {
        #[arg(long)]
        seed: u64,
        #[arg(long)]
        steps: u64,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Parser)]
enum ServerCommand {
    Serve(serve::Args),
}

/// Runs a command line such as `check --call all -- mcproof serve --fault NAME`.
///
/// It is an error where the program would exit with status 2.
pub fn run(words: &[&str]) -> Result<Report, String> {
    let watch = Watch::default();
    let report = on_paused_clock(async {
        match parse(words) {
            Command::Check { target } => commands::check(config(&target)?, &watch, &|_| true).await,
            Command::Replay { file, target } => {
                let source = std::fs::read_to_string(&file).map_err(|error| Error::Input(error.to_string()))?;
                let scenario = mcproof_scenarios::parse(&source).map_err(|error| Error::Input(error.message))?;
                commands::replay(config(&target)?, &[(file.display().to_string(), scenario)], None, &watch).await
            }
            Command::Fuzz { seed, steps, target } => {
                let plan =
                    FuzzPlan { seed, time: None, steps: Some(steps), jobs: 1, properties: Vec::new(), is_guided: true };
                commands::fuzz(config(&target)?, &plan, &watch).await
            }
        }
    });
    let report = report.map_err(|error| error.to_string())?;

    if report.is_unfinished() && !report.fails() {
        return Err(format!("the run is unfinished: {:?}", report.notes));
    }
    Ok(report)
}

/// Runs a `check` of exactly these built-in scenarios. Unlike `--only`, it does not add those that they build on.
pub fn check_scenarios(words: &[&str], paths: &[&str]) -> Result<Report, String> {
    let Command::Check { target } = parse(words) else { panic!("{words:?} is not a `check`") };
    let config = config(&target).map_err(|error| error.to_string())?;
    on_paused_clock(commands::check(config, &Watch::default(), &|built_in| paths.contains(&built_in.path)))
        .map_err(|error| error.to_string())
}

fn parse(words: &[&str]) -> Command {
    Command::try_parse_from([&["mcproof"], words].concat()).unwrap_or_else(|error| panic!("{error}"))
}

fn config(target: &Target) -> Result<Config, Error> {
    let config = target.config()?;
    let ServerCommand::Serve(args) =
        ServerCommand::try_parse_from(&config.command).map_err(|error| Error::Usage(error.to_string()))?;

    // With no invocation, no file of options for the Repeat command is saved in the user's home folder.
    Ok(Config { simulation: Some(serve::simulated(args)), invocation: Default::default(), ..config })
}

fn on_paused_clock<T>(work: impl Future<Output = T>) -> T {
    fastrand::seed(1);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    LocalSet::new().block_on(&runtime, work)
}
