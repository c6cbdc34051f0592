//! The options that name a server and say how to treat it.

mod words;

use super::{
    reporting::Reporting,
    settings::Entry,
    values::{self, Words, duration, rate, revisions},
};
use crate::{
    config::{Config, Revisions},
    permit::{Allowance, Permit, Suite},
    scope::Scope,
    secrets::{Censor, Secrets},
    trace::TraceFile,
};
use clap::Args;
use http::HeaderMap;
use mcproof_model::Level;
use serde_json::Value;
use std::{path::PathBuf, time::Duration};

const TIMEOUT: &str = "10s";
const STARTUP_TIMEOUT: &str = "30s";

// The headings of `--help`.
const SERVER: &str = "The server";
const CALLS: &str = "What is called";
const HTTP: &str = "HTTP";
const SCOPE: &str = "What is tested";
const RESULTS: &str = "Results";

#[derive(Args, Clone, Debug)]
pub struct Target {
    /// The server's HTTP endpoint. With a command too, mcproof starts the server, waits for it and stops it
    #[arg(long, help_heading = SERVER)]
    url: Option<String>,
    /// Take the server from a host's file: JSON with `mcpServers` or `servers`, or Codex's TOML
    #[arg(long, value_name = "FILE", help_heading = SERVER)]
    mcp_config: Option<PathBuf>,
    /// Which server of that file, if it has several
    #[arg(long, value_name = "NAME", help_heading = SERVER)]
    server: Option<String>,
    /// Read options from this file [default: mcproof.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Do not read mcproof.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
    /// Take the server and its options from the private file that a report's Repeat command names
    #[arg(long, value_name = "FILE")]
    options_from: Option<PathBuf>,
    /// List what would be called and read, and do neither
    #[arg(long, help_heading = CALLS)]
    pub(super) dry_run: bool,
    /// One revision, or `all` [default: the newest of each era that the server speaks]
    #[arg(long, value_name = "DATE|all", value_parser = revisions, help_heading = SCOPE)]
    revision: Option<Revisions>,
    /// Tools that may be called: a name or glob, `read-only`, or `all`. Repeatable [default: none]
    #[arg(long, value_name = "WHAT", value_parser = values::call, help_heading = CALLS)]
    call: Vec<String>,
    /// With `fixture`, also call and judge the fixtures that the server lists
    #[arg(long, value_enum, default_value_t, help_heading = CALLS)]
    suite: Suite,
    /// Arguments that a tool accepts, to start from. Repeatable
    #[arg(long, value_name = "TOOL=JSON", value_parser = values::example, help_heading = CALLS)]
    example: Vec<(String, Value)>,
    /// A command that restores the server's data, run whenever a fresh server is needed
    #[arg(long, value_name = "COMMAND", value_parser = values::command, help_heading = SERVER)]
    reset: Option<Words>,
    /// The folder in which the server and --reset are started
    #[arg(long, value_name = "DIR", help_heading = SERVER)]
    cwd: Option<PathBuf>,
    /// An environment variable for the server. Repeatable
    #[arg(long, value_name = "NAME=VALUE", help_heading = SERVER)]
    env: Vec<String>,
    /// A header for every request; ${VAR} is read from the environment. Repeatable
    #[arg(long, value_name = "NAME: VALUE", help_heading = HTTP)]
    header: Vec<String>,
    /// The same for a second caller, whose data must stay apart from the first's
    #[arg(long, value_name = "NAME: VALUE", help_heading = HTTP)]
    other_header: Vec<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE", help_heading = HTTP)]
    ca_cert: Option<PathBuf>,
    /// Send at most this many HTTP requests a second
    #[arg(long, value_name = "N", value_parser = rate, help_heading = HTTP)]
    rate: Option<f64>,
    /// The levels at which a finding fails the run
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',', default_values_t = Level::GATE, help_heading = RESULTS)]
    fail_on: Vec<Level>,
    /// Fail the run if the list of tools costs a model more tokens than this
    #[arg(long, value_name = "N", help_heading = RESULTS)]
    max_context_tokens: Option<u64>,
    /// How long a request may take
    #[arg(long, default_value = TIMEOUT, value_parser = duration, help_heading = SERVER)]
    timeout: Duration,
    /// How long the server may take to start
    #[arg(long, value_name = "TIMEOUT", default_value = STARTUP_TIMEOUT, value_parser = duration, help_heading = SERVER)]
    startup_timeout: Duration,
    /// Where reproducers are saved
    #[arg(long, value_name = "DIR", default_value = ".mcproof", help_heading = RESULTS)]
    pub(crate) out: PathBuf,
    /// Also write all traffic to this file, for `mcproof audit`
    #[arg(long, value_name = "FILE", help_heading = RESULTS)]
    pub(crate) trace: Option<PathBuf>,
    #[command(flatten, next_help_heading = SCOPE)]
    pub(crate) scope: Scope,
    #[command(flatten, next_help_heading = RESULTS)]
    pub(crate) reporting: Reporting,
    /// The command that starts the server. {tmp} is a new folder at each start, and {port} a free port
    #[arg(last = true, value_name = "COMMAND", help_heading = SERVER)]
    command: Vec<String>,
    /// What of all this the user typed, where some came from a file.
    #[arg(skip)]
    pub(super) typed: Option<Box<Target>>,
}

impl Target {
    pub fn config(&self) -> Result<Config, String> {
        let mut secrets = Secrets::default();
        let Entry { command, url, cwd, mut env, headers: mut lines } = self.entry(&mut secrets)?;
        let (cwd, reset) = (self.cwd.clone().or(cwd), self.reset.clone().map(|words| words.0).unwrap_or_default());

        let mut censor = Censor::new(cwd.as_deref());
        let target = censor.target(&command, url.as_deref());
        censor.command(&reset);
        secrets.add_hidden(censor);

        for setting in &self.env {
            let (name, value) =
                setting.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write --env like NAME=VALUE")?;
            env.push((name.into(), Some(value.into())));
        }
        let unset = env.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| name.clone()).collect();
        let env: Vec<_> = env.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        env.iter().for_each(|(name, value)| secrets.add_setting(name, value, Some(name)));

        let name = |line: &str| line.split(':').next().unwrap_or_default().trim().to_lowercase();
        lines.retain(|line| self.header.iter().all(|own| name(own) != name(line)));
        lines.extend(self.header.iter().cloned());
        let mut headers = |option: &str, lines: &[String]| {
            lines.iter().map(|line| values::header(option, line, &mut secrets)).collect::<Result<HeaderMap, _>>()
        };
        let headers = [headers("--header", &lines)?, headers("--other-header", &self.other_header)?];

        self.example.iter().for_each(|(_, arguments)| secrets.add_example(arguments, false));
        secrets.extend(Secrets::of_environment());

        let fixtures = (self.suite == Suite::Fixture).then_some(Ok(Allowance::Fixtures));
        Ok(Config {
            command,
            service: None,
            simulation: None,
            url,
            cwd,
            env,
            unset,
            reset,
            headers,
            ca_cert: self.ca_cert.clone(),
            rate: self.rate,
            revisions: self.revision.unwrap_or_default(),
            permit: Permit(self.call.iter().map(|call| call.parse()).chain(fixtures).collect::<Result<_, _>>()?),
            examples: self.example.clone(),
            timeout: self.timeout,
            startup_timeout: self.startup_timeout,
            fail_on: self.fail_on.clone(),
            max_context_tokens: self.max_context_tokens,
            out: self.out.clone(),
            trace: None,
            invocation: self.typed.as_deref().unwrap_or(self).invocation(&secrets),
            options: self.invocation(&secrets).shown(),
            target: secrets.mask_data(&target),
            secrets,
            scope: self.scope.clone(),
        })
    }

    /// The same, and begins the trace if one is wanted.
    pub(crate) fn traced_config(&self) -> Result<Config, String> {
        let config = self.config()?;
        let trace = self.trace.as_ref().map(|path| TraceFile::replace(path, config.secrets.clone())).transpose()?;
        Ok(Config { trace, ..config })
    }

    /// The same as if it had all been typed.
    pub(super) fn without_file(&self) -> Self {
        Self { config: None, no_config: true, ..self.clone() }
    }

    /// The server, wherever it is named.
    fn entry(&self, secrets: &mut Secrets) -> Result<Entry, String> {
        let is_named = self.url.is_some() || !self.command.is_empty();
        let entry = match &self.mcp_config {
            Some(_) if is_named => {
                return Err("--mcp-config names the server, so leave out --url and the command".into());
            }
            Some(path) => Entry::read(path, self.server.as_deref(), secrets)?,
            None if self.server.is_some() => return Err("--server needs --mcp-config FILE".into()),
            None if is_named => Entry { command: self.command.clone(), url: self.url.clone(), ..Entry::default() },
            None => {
                return Err(
                    "name a server: `-- COMMAND`, --url URL, --mcp-config FILE, or one of them in mcproof.toml".into(),
                );
            }
        };
        let for_http = [
            ("--header", !self.header.is_empty()),
            ("--other-header", !self.other_header.is_empty()),
            ("--ca-cert", self.ca_cert.is_some()),
            ("--rate", self.rate.is_some()),
        ];
        match for_http.into_iter().find(|(_, is_given)| *is_given && entry.url.is_none()) {
            Some((option, _)) => Err(format!("{option} is for a server on HTTP, which --url names")),
            None => Ok(entry),
        }
    }
}
