//! Declares the commands and their options. The doc comments here are the text of `--help`.

use super::{Target, audit, client, saved, sign_in, values};
use crate::{record, serve};
use clap::{Parser, Subcommand};
use std::{path::PathBuf, time::Duration};

const CHECK_EXAMPLES: &str = "Examples:
  mcproof check -- python server.py
  mcproof check --call read-only --url http://localhost:8000/mcp
  mcproof check --mcp-config .vscode/mcp.json --server notes --dry-run
  mcproof check --baseline known.toml --report html=certificate.html -- node server.js";

const CLIENT_EXAMPLES: &str = "Examples:
  mcproof client -- python client.py
  mcproof client --stdio --generate 50 -- node client.js";

const RECORD_EXAMPLES: &str = "Examples:
  mcproof record --trace trace.jsonl -- python server.py
  mcproof record --trace trace.jsonl --url https://example.com/mcp --listen 8080";

const COMPLETIONS_EXAMPLES: &str = "Examples:
  source <(mcproof completions bash)
  mcproof completions fish > mcproof.fish";

/// Tells you which rules of the Model Context Protocol a server breaks.
///
/// Exit status: 0 if nothing fails the gate, 1 if something does, 2 if the server could not be tested.
#[derive(Parser)]
#[command(name = "mcproof", version, after_help = "Example:\n  mcproof check -- python server.py")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the built-in suite against a server
    #[command(after_help = CHECK_EXAMPLES)]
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
        /// Measure the coverage of a Python or Node.js server, but do not let it guide the fuzzer
        #[arg(long)]
        no_guidance: bool,
        /// Run the properties among the scenario files in this folder between the sequences. Repeatable
        #[arg(long, value_name = "DIR")]
        scenarios: Vec<PathBuf>,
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
    /// Go on shortening a reproducer, and save the result beside the others
    #[command(after_help = "Example:\n  mcproof shrink .mcproof/reproducers/app-no-exception.yaml -- python server.py")]
    Shrink {
        #[arg(value_name = "FILE")]
        reproducer: PathBuf,
        /// Stop after this long
        #[arg(long, value_parser = values::duration, default_value = "5m")]
        time: Duration,
        #[command(flatten)]
        target: Target,
    },
    /// Play servers for a client, and judge what it does
    #[command(after_help = CLIENT_EXAMPLES)]
    Client(client::Args),
    /// Sign in to a server with your browser, for later runs
    #[command(after_help = "Example:\n  mcproof login --url https://example.com/mcp")]
    Login(sign_in::LoginArgs),
    /// What a client starts as its server under `client --stdio`
    #[command(hide = true)]
    Relay { port: u16 },
    /// Join the JSON reports of shards or of several runs, or write one in other formats
    #[command(after_help = "Example:\n  mcproof merge shard-*.json --report html=certificate.html")]
    Merge(saved::MergeArgs),
    /// Show the regressions, fixes and lost coverage between two JSON reports
    #[command(after_help = "Example:\n  mcproof diff main.json branch.json")]
    Diff(saved::DiffArgs),
    /// Stand between a real client and a server, and write what they say to a trace
    #[command(after_help = RECORD_EXAMPLES)]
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
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, clap::ValueEnum)]
pub enum Schema {
    Scenario,
    Report,
}

impl Command {
    /// The server and its options, for the commands that test one.
    pub fn target_mut(&mut self) -> Option<&mut Target> {
        match self {
            Self::Check { target, .. }
            | Self::Fuzz { target, .. }
            | Self::Replay { target, .. }
            | Self::Shrink { target, .. } => Some(target),
            _ => None,
        }
    }
}
