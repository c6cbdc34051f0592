//! The command line.

mod audit;
mod outputs;
mod reporting;
mod saved;
mod settings;
mod target;
mod values;

pub(crate) use outputs::Outputs;
pub use target::Target;

use crate::{
    commands::{self, FuzzPlan, Watch},
    config::Config,
    files, record, serve,
};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use mcproof_model::rules;
use mcproof_reports::{Report, rulebook, text::inert_lines};
use std::{
    ffi::OsString,
    io::{ErrorKind, Write},
    path::PathBuf,
    process::ExitCode,
    time::Duration,
};

/// The exit status when the server could not be tested.
const TROUBLE: u8 = 2;

/// Tells you which rules of the Model Context Protocol a server breaks.
///
/// Exit status: 0 if nothing fails the gate, 1 if something does, 2 if the server could not be tested.
#[derive(Parser)]
#[command(name = "mcproof", version, after_help = "Example:\n  mcproof check -- python server.py")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the built-in suite against a server
    #[command(
        after_help = "Examples:\n  mcproof check -- python server.py\n  mcproof check --call read-only --url http://localhost:8000/mcp\n  mcproof check --mcp-config .vscode/mcp.json --server notes --dry-run\n  mcproof check --baseline known.toml --report html=certificate.html -- node server.js"
    )]
    Check {
        /// Also run the scenario files in this folder. Repeatable
        #[arg(long, value_name = "DIR")]
        scenarios: Vec<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Run generated sequences against a server, and shrink each failure to a scenario
    #[command(after_help = "Example:\n  mcproof fuzz --time 1m --call 'note_*' -- node server.js")]
    Fuzz {
        /// Repeat the run that had this seed
        #[arg(long)]
        seed: Option<u64>,
        /// Stop after this long, shrinking included [default: 30s, or no limit with --steps]
        #[arg(long, value_parser = values::duration)]
        time: Option<Duration>,
        /// Stop after this many steps
        #[arg(long, value_name = "N")]
        steps: Option<u64>,
        /// Fuzz this many servers at once
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
        jobs: u16,
        #[command(flatten)]
        target: Target,
    },
    /// Run scenario files and reproducers against a server
    #[command(after_help = "Example:\n  mcproof replay tests/scenarios -- python server.py")]
    Replay {
        /// Scenario files, and folders of them
        #[arg(required = true, value_name = "FILE|DIR")]
        scenarios: Vec<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Join the JSON reports of shards or of several runs, or write one in other formats
    #[command(after_help = "Example:\n  mcproof merge shard-*.json --report html=certificate.html")]
    Merge(saved::MergeArgs),
    /// Show the regressions, fixes and lost coverage between two JSON reports
    #[command(after_help = "Example:\n  mcproof diff main.json branch.json")]
    Diff(saved::DiffArgs),
    /// Stand between a real client and a server, and write what they say to a trace
    #[command(
        after_help = "Examples:\n  mcproof record --trace trace.jsonl -- python server.py\n  mcproof record --trace trace.jsonl --url https://example.com/mcp --listen 8080"
    )]
    Record(record::Args),
    /// Judge the client and the server in traces
    #[command(after_help = "Example:\n  mcproof audit trace.jsonl")]
    Audit(audit::Args),
    /// Run the reference server, which is correct unless a fault is switched on
    #[command(after_help = "Example:\n  mcproof check -- mcproof serve --fault jsonrpc/response-id-matches")]
    Serve(serve::Args),
    /// List the rules
    #[command(after_help = "Examples:\n  mcproof rules\n  mcproof rules --json")]
    Rules {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
    },
    /// Say what a rule asks, why, and how to satisfy it
    #[command(after_help = "Example:\n  mcproof explain progress/increases")]
    Explain {
        /// The rule's id, as a report or `mcproof rules` gives it
        rule: String,
    },
    /// Print the JSON Schema of scenario files or of the JSON report
    #[command(after_help = "Example:\n  mcproof schema scenario > scenario.schema.json")]
    Schema { of: Schema },
    /// Print completions for a shell
    #[command(
        after_help = "Examples:\n  source <(mcproof completions bash)\n  mcproof completions fish > mcproof.fish"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, clap::ValueEnum)]
enum Schema {
    Scenario,
    Report,
}

pub fn main() -> ExitCode {
    #[cfg(unix)]
    crate::signals::survive_file_size_limit();

    let words: Vec<_> = std::env::args_os().collect();
    let outcome = match parse(&words) {
        Ok((command, outputs)) => run(command, &outputs),
        Err(Refusal::Usage(help)) if !help.use_stderr() => help.exit(),
        Err(refusal) => {
            Outputs::guess(&words).withdraw_reports();
            match refusal {
                Refusal::Usage(error) => error.exit(),
                Refusal::Settings(why) => Err(why),
            }
        }
    };
    outcome.unwrap_or_else(|why| {
        complain(&why);
        ExitCode::from(TROUBLE)
    })
}

fn complain(why: &str) {
    _ = writeln!(anstream::stderr(), "error: {}", inert_lines(why));
}

/// Why a command line leads to no command.
enum Refusal {
    /// A mistake in it, or a wish for help.
    Usage(clap::Error),
    /// A mistake in `mcproof.toml`.
    Settings(String),
}

/// Reads a command line together with `mcproof.toml`.
fn parse(words: &[OsString]) -> Result<(Command, Outputs), Refusal> {
    let words = &crate::invocation::with_private_options(words).map_err(Refusal::Settings)?;
    let completed = settings::complete(Cli::command(), words).map_err(Refusal::Settings)?;
    for note in completed.iter().flat_map(|completed| &completed.notes) {
        _ = writeln!(anstream::stderr(), "note: {}", inert_lines(note));
    }

    let words = completed.as_ref().map_or(words, |completed| &completed.words);
    let matches = Cli::command().try_get_matches_from(words).map_err(Refusal::Usage)?;
    let Cli { mut command } = Cli::from_arg_matches(&matches).map_err(Refusal::Usage)?;
    if let Some(completed) = &completed
        && let Command::Check { target, .. } | Command::Fuzz { target, .. } | Command::Replay { target, .. } =
            &mut command
    {
        target.typed = Some(Box::new(match completed.is_hidden_from_replay {
            true => target.without_file(),
            false => Target::from_arg_matches(&completed.typed).map_err(Refusal::Usage)?,
        }));
    }

    let outputs = matches.subcommand().map(|(name, options)| Outputs::of(name, options));
    Ok((command, outputs.unwrap_or_default()))
}

/// The target, the scenario folders and the outputs of a command line that begins with `mcproof check`.
pub(crate) fn parse_check(words: &[OsString]) -> Result<(Target, Vec<PathBuf>, Outputs), String> {
    match parse(words) {
        Ok((Command::Check { scenarios, target }, outputs)) => Ok((target, scenarios, outputs)),
        Ok(_) => unreachable!("the command is `check`"),
        Err(Refusal::Usage(error)) => Err(error.to_string()),
        Err(Refusal::Settings(why)) => Err(why),
    }
}

impl Command {
    fn is_dry_run(&self) -> bool {
        match self {
            Self::Check { target, .. } | Self::Fuzz { target, .. } | Self::Replay { target, .. } => target.dry_run,
            _ => false,
        }
    }
}

fn run(command: Command, outputs: &Outputs) -> Result<ExitCode, String> {
    if !command.is_dry_run() {
        outputs.withdraw_reports();
    }
    outputs.check()?;

    // Under `record` a server is at its real work, and what it leaves running is its own business.
    #[cfg(target_os = "linux")]
    let _orphans = (!matches!(command, Command::Record(_))).then(crate::launcher::Orphans::adopt);
    match command {
        Command::Check { scenarios, target } if target.dry_run => preview(&target, true, &scenarios),
        Command::Check { scenarios, target } => {
            let own = files::scenarios(&scenarios)?;
            test("check", &target, async |config, watch| {
                Ok(commands::check_with(config, watch, &|_| true, &own).await?.0)
            })
        }
        Command::Fuzz { target, .. } if target.dry_run => preview(&target, true, &[]),
        Command::Fuzz { seed, time, steps, jobs, target } => {
            let time = time.or(steps.is_none().then_some(Duration::from_secs(30)));
            let plan =
                FuzzPlan { seed: seed.unwrap_or_else(|| fastrand::u32(..).into()), time, steps, jobs: jobs.into() };
            test("fuzz", &target, async |config, watch| commands::fuzz(config, &plan, watch).await)
        }
        Command::Replay { scenarios, target } if target.dry_run => preview(&target, false, &scenarios),
        Command::Replay { scenarios, target } => {
            let scenarios = files::scenarios(&scenarios)?;
            test("replay", &target, async |config, watch| commands::replay(config, &scenarios, watch).await)
        }
        Command::Merge(args) => args.run(),
        Command::Diff(args) => args.run(),
        Command::Record(args) => commands::block_on(record::run(args))?,
        Command::Audit(args) => args.run(),
        Command::Serve(args) => commands::block_on(serve::run(args))?,
        Command::Schema { of: Schema::Scenario } => print(&mcproof_scenarios::schema()),
        Command::Schema { of: Schema::Report } => print(&mcproof_reports::json::schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "mcproof", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
        Command::Rules { json } => print(&if json { rulebook::json() } else { rulebook::table() }),
        Command::Explain { rule } => {
            let sides: Vec<_> = rules::all().filter(|known| known.id == rule).map(rulebook::explain).collect();
            if sides.is_empty() { Err(rulebook::unknown(&rule)) } else { print(&sides.join("\n")) }
        }
    }
}

/// A reader that has gone away is no reason to fail.
fn print(text: &str) -> Result<ExitCode, String> {
    let mut stdout = anstream::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("could not write to stdout: {error}")),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn preview(target: &Target, picks: bool, scenarios: &[PathBuf]) -> Result<ExitCode, String> {
    let (config, scenarios) = (target.config()?, files::scenarios(scenarios)?);
    let secrets = config.secrets.clone();
    let text = commands::block_on(commands::preview(config, picks, &scenarios))?;
    print(&inert_lines(&secrets.mask(&text.map_err(|why| secrets.mask(&why))?)))
}

fn test(
    name: &str,
    target: &Target,
    command: impl AsyncFnOnce(Config, &Watch) -> Result<Report, String>,
) -> Result<ExitCode, String> {
    let (baseline, config) = (target.reporting.read_baseline()?, target.traced_config()?);
    let untested = config.clone();
    let outcome = commands::block_on(async {
        let watch = Watch::terminal();
        let mut outcome = command(config, &watch).await;
        watch.clear();
        // A person may stop a fuzzer that has done enough. Any other signal has cut it short.
        if let Ok(report) = &mut outcome {
            report.ended_early |= watch.is_terminated();
        }
        outcome
    });
    match outcome? {
        Ok(report) => {
            let code = target.reporting.deliver(report, baseline)?;
            untested.trace.iter().try_for_each(|trace| trace.check_whole())?;
            Ok(code)
        }
        Err(why) => {
            _ = target.reporting.write(&commands::untested(name, &untested, &why));
            Err(untested.secrets.mask(&why))
        }
    }
}
