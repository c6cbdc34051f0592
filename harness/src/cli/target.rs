//! The options that `check`, `fuzz` and `replay` share, and how they become a [`Config`].

mod servers;
pub(super) mod words;

pub use servers::{Servers, each_server};

use super::{
    print_to_stderr,
    reporting::Reporting,
    settings::ServerEntry,
    sign_in,
    values::{self, Words, duration, rate, revisions},
};
use crate::{
    Error,
    config::{Config, Revisions},
    inside::Hooks,
    permit::{Allowance, Permit, Suite},
    scope::Scope,
    secrets::{Censor, Secrets},
    sign_in::{SignIn, Web},
    trace::TraceFile,
    transport::Load,
};
use clap::Args;
use http::{HeaderMap, header::AUTHORIZATION};
use mcproof_model::Level;
use serde_json::Value;
use std::{io, path::PathBuf, sync::Arc, time::Duration};

const DEFAULT_TIMEOUT: &str = "10s";
const DEFAULT_STARTUP_TIMEOUT: &str = "30s";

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
    /// Which server of that file. Without this, `check` tests each of them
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
    #[arg(long, value_name = "WHAT", help_heading = CALLS)]
    call: Vec<Allowance>,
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
    /// Start a Python or Node.js server without the hook that sees its exceptions and its coverage
    #[arg(long, help_heading = SERVER)]
    no_instrument: bool,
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
    #[command(flatten)]
    sign_in: sign_in::SignInArgs,
    /// The levels at which a finding fails the run
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',', help_heading = RESULTS)]
    #[arg(default_values_t = Level::GATE)]
    fail_on: Vec<Level>,
    /// Fail the run if the list of tools costs a model more tokens than this
    #[arg(long, value_name = "N", help_heading = RESULTS)]
    max_context_tokens: Option<u64>,
    /// How long a request may take
    #[arg(long, default_value = DEFAULT_TIMEOUT, value_parser = duration, help_heading = SERVER)]
    timeout: Duration,
    /// How long the server may take to start
    #[arg(long, value_name = "TIMEOUT", value_parser = duration, help_heading = SERVER)]
    #[arg(default_value = DEFAULT_STARTUP_TIMEOUT)]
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
    /// The options for the command that repeats a finding, if some of the above came from `mcproof.toml`.
    #[arg(skip)]
    pub(super) to_repeat: Option<Box<Target>>,
}

impl Target {
    pub fn config(&self) -> Result<Config, Error> {
        // The order in which secrets are added decides the names by which reproducers refer to them.
        let mut secrets = Secrets::default();
        let server = self.server_entry(&mut secrets)?;
        let cwd = self.cwd.clone().or(server.cwd);
        let reset = self.reset.clone().map(|words| words.0).unwrap_or_default();

        let mut censor = Censor::new(cwd.as_deref());
        let shown_target = censor.target(&server.command, server.url.as_deref());
        censor.command(&reset);
        censor.command(self.sign_in.token_command.as_ref().map_or(&[], |words| &words.0));
        secrets.add_hidden(censor);

        let environment = self.environment(server.env, &mut secrets)?;
        let headers = self.headers(server.headers, &mut secrets)?;
        for (_, arguments) in &self.example {
            secrets.add_example(arguments);
        }
        secrets.extend(Secrets::of_environment());

        let sign_in = self.sign_in(server.url.as_deref(), &headers[0], &mut secrets)?;
        let hooks = if self.no_instrument || server.command.is_empty() { None } else { unpack_hooks() };

        Ok(Config {
            command: server.command,
            service: None,
            simulation: None,
            url: server.url,
            cwd,
            env: environment.set,
            unset: environment.unset,
            hooks,
            reset,
            headers,
            sign_in,
            is_stranger: false,
            ca_cert: self.ca_cert.clone(),
            rate: self.rate,
            remote_load: Load::elsewhere().into(),
            revisions: self.revision.unwrap_or_default(),
            permit: self.permit(),
            examples: self.example.clone(),
            timeout: self.timeout,
            startup_timeout: self.startup_timeout,
            fail_on: self.fail_on.clone(),
            hosts: self.reporting.host.clone(),
            max_context_tokens: self.max_context_tokens,
            out: self.out.clone(),
            trace: None,
            invocation: words::invocation(self.to_repeat.as_deref().unwrap_or(self), &secrets),
            options: words::invocation(self, &secrets).shown(),
            target: secrets.mask_data(&shown_target),
            secrets,
            scope: self.scope.clone(),
        })
    }

    /// Like [`config`](Self::config), but also opens the file of `--trace`.
    pub(crate) fn traced_config(&self) -> Result<Config, Error> {
        let mut config = self.config()?;
        if let Some(path) = &self.trace {
            config.trace = Some(TraceFile::replace(path, config.secrets.clone())?);
        }
        Ok(config)
    }

    /// The same options as if they had all been typed, with `--no-config`.
    pub(super) fn without_file(&self) -> Self {
        Self { config: None, no_config: true, ..self.clone() }
    }

    /// The server, from the command line or from a host's file.
    fn server_entry(&self, secrets: &mut Secrets) -> Result<ServerEntry, Error> {
        let is_named_directly = self.url.is_some() || !self.command.is_empty();

        let server = if let Some(path) = &self.mcp_config {
            if is_named_directly {
                return Err(Error::Usage("--mcp-config names the server, so leave out --url and the command".into()));
            }
            ServerEntry::read(path, self.server.as_deref(), secrets)?
        } else if self.server.is_some() {
            return Err(Error::Usage("--server needs --mcp-config FILE".into()));
        } else if is_named_directly {
            ServerEntry { command: self.command.clone(), url: self.url.clone(), ..ServerEntry::default() }
        } else {
            let ways = "`-- COMMAND`, --url URL, --mcp-config FILE, or one of them in mcproof.toml";
            return Err(Error::Usage(format!("name a server: {ways}")));
        };

        if server.url.is_none()
            && let Some(option) = self.first_http_option()
        {
            return Err(Error::Usage(format!("{option} is for a server on HTTP, which --url names")));
        }
        Ok(server)
    }

    fn first_http_option(&self) -> Option<&'static str> {
        let options = [
            ("--header", !self.header.is_empty()),
            ("--other-header", !self.other_header.is_empty()),
            ("--ca-cert", self.ca_cert.is_some()),
            ("--rate", self.rate.is_some()),
        ];
        let given = options.into_iter().filter(|(_, is_given)| *is_given).map(|(option, _)| option);
        given.chain(self.sign_in.ways()).next()
    }

    fn sign_in(
        &self,
        url: Option<&str>,
        headers: &HeaderMap,
        secrets: &mut Secrets,
    ) -> Result<Option<Arc<SignIn>>, Error> {
        let Some(url) = url else { return Ok(None) };

        let source = self.sign_in.source(url, headers.contains_key(AUTHORIZATION), secrets)?;
        let web = Web { ca_cert: self.ca_cert.clone(), timeout: self.timeout };
        Ok(source.map(|source| SignIn::new(source, web, secrets)))
    }

    /// The variables from a host's file, followed by those of `--env`.
    fn environment(
        &self,
        from_host: Vec<(String, Option<String>)>,
        secrets: &mut Secrets,
    ) -> Result<Environment, Error> {
        let mut environment = Environment::default();
        for (name, value) in from_host {
            match value {
                Some(value) => environment.set.push((name, value)),
                None => environment.unset.push(name),
            }
        }

        for setting in &self.env {
            environment.set.push(values::variable(setting)?);
        }

        for (name, value) in &environment.set {
            secrets.add_setting(name, value, Some(name));
        }
        Ok(environment)
    }

    /// The headers of the first and the second caller. `--header` overrides a header of the same name in a host's file.
    fn headers(&self, from_host: Vec<String>, secrets: &mut Secrets) -> Result<[HeaderMap; 2], Error> {
        let name_of = |line: &str| line.split(':').next().unwrap_or_default().trim().to_lowercase();
        let mut lines = from_host;
        lines.retain(|line| self.header.iter().all(|typed| name_of(typed) != name_of(line)));
        lines.extend(self.header.iter().cloned());

        let mut parse = |option: &str, lines: &[String]| -> Result<HeaderMap, Error> {
            lines.iter().map(|line| values::header(option, line, secrets)).collect()
        };
        Ok([parse("--header", &lines)?, parse("--other-header", &self.other_header)?])
    }

    fn permit(&self) -> Permit {
        let mut allowances = self.call.clone();
        if self.suite == Suite::Fixture {
            allowances.push(Allowance::Fixtures);
        }
        Permit(allowances)
    }
}

/// How the server's environment differs from mcproof's own.
#[derive(Default)]
struct Environment {
    set: Vec<(String, String)>,
    unset: Vec<String>,
}

pub(super) fn unpack_hooks() -> Option<Arc<Hooks>> {
    let say = |cause: &io::Error| {
        print_to_stderr(&format!("note: the run goes on without hooks, which could not be unpacked: {cause}\n"));
    };
    Hooks::unpack().inspect_err(say).ok()
}
