//! `mcproof serve`: the reference server, on stdio or on a loopback port.

mod http;
mod names;
mod stdio;

use crate::{
    permit::Suite,
    secrets::Secrets,
    signals::Signals,
    trace::{About, Source, TraceFile, Tracer},
};
use mcproof_model::{
    EventKind, Revision, Transport,
    reference::{Fault, HttpServer, Options, Server, Size, Variation},
};
use std::{
    hash::{BuildHasher, RandomState},
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
    time::{Duration, SystemTime},
};
use tokio::time::Instant;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Break a rule on purpose (repeatable)
    #[arg(long = "fault", value_name = "NAME", value_parser = names::fault)]
    faults: Vec<&'static Fault>,
    /// Behave oddly, but within the rules (repeatable)
    #[arg(long = "oddity", value_name = "NAME", value_parser = names::oddity)]
    oddities: Vec<&'static Variation>,
    /// List the faults and oddities, and exit
    #[arg(long)]
    list_faults: bool,
    /// Serve at http://127.0.0.1:PORT/mcp (and /sse) instead of on stdio; 0 picks a free port
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
    /// Speak only this revision [default: all]
    #[arg(long, value_name = "R")]
    revision: Option<Revision>,
    /// With `fixture`, offer the fixtures instead of the usual tools, prompts and resources
    #[arg(long, value_enum, default_value_t)]
    suite: Suite,
    /// Demand this bearer token; give a second one for a second caller
    #[arg(long = "token", value_name = "TOKEN", requires = "http")]
    tokens: Vec<String>,
    /// Add all traffic to this trace, for `mcproof audit` to judge the client by
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result<ExitCode, String> {
    if args.list_faults {
        return finish(std::io::stdout().write_all(names::listing().as_bytes()));
    }
    let [high, low] = [0, 1].map(|half| u128::from(RandomState::new().hash_one(half)));
    let size = if args.suite == Suite::Fixture { Size::Fixtures } else { Size::Full };
    let Args { faults, oddities, revision, .. } = args;
    let options = Options { size, revision, faults, variations: oddities, seed: high << 64 | low };
    let tracer = args.trace.as_deref().map(|path| trace(path, args.http.is_some(), &args.tokens)).transpose()?;
    let serve = async {
        match args.http {
            Some(port) => http::serve(HttpServer::new(&options, args.tokens), port, tracer.clone()).await,
            None => stdio::serve(Server::new(&options), tracer.clone()).await,
        }
    };
    let Some(tracer) = &tracer else { return serve.await };
    let mut signals = Signals::listen()?;
    let code = tokio::select! {
        code = serve => code?,
        _ = signals.next(args.http.is_none().then_some(tracer)) => {
            tracer.end();
            ExitCode::SUCCESS
        }
    };
    tracer.observe(0, &EventKind::Exited(format!("exited with status {}", u8::from(code != ExitCode::SUCCESS))));
    tracer.end();
    Ok(code)
}

fn trace(path: &Path, is_http: bool, tokens: &[String]) -> Result<Arc<Tracer>, String> {
    let mut secrets = Secrets::of_environment();
    tokens.iter().for_each(|token| secrets.add(token, None));
    let about =
        About::new(Source::Observed, if is_http { Transport::Http } else { Transport::Stdio }, "mcproof serve".into());
    Ok(TraceFile::append(path, secrets, &[])?.begin(about).into())
}

/// A reader that has gone away is an ordinary end.
fn finish(written: std::io::Result<()>) -> Result<ExitCode, String> {
    match written {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(format!("cannot write to stdout: {error}")),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn crash() -> Result<ExitCode, String> {
    eprintln!("mcproof serve: crashing, as --fault asks");
    Ok(ExitCode::FAILURE)
}

/// The time since 1970, which never runs backwards.
struct Clock {
    started: Instant,
    at_start: Duration,
}

impl Clock {
    fn start() -> Self {
        Self { started: Instant::now(), at_start: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }

    fn now(&self) -> Duration {
        self.at_start + self.started.elapsed()
    }

    /// With no deadline, it waits for ever.
    async fn wait_for(&self, deadline: Option<Duration>) {
        match deadline {
            Some(deadline) => tokio::time::sleep_until(self.started + deadline.saturating_sub(self.at_start)).await,
            None => std::future::pending().await,
        }
    }
}
