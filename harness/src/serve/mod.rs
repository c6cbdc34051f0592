//! `mcproof serve`: the reference server, on stdio or on a loopback port.
//!
//! The server itself is in the model and does no I/O. This module feeds it messages and the time.

mod clock;
mod http;
mod names;
mod simulated;
mod stdio;

pub use simulated::simulated;

use crate::{
    Error,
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
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

/// The number that a trace gives the one connection of a server on stdio.
const STDIO_CONNECTION: u32 = 0;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Break a rule on purpose (repeatable)
    #[arg(long = "fault", value_name = "NAME", value_parser = names::fault)]
    faults: Vec<&'static Fault>,
    /// Behave oddly, but within the rules (repeatable)
    #[arg(long = "oddity", value_name = "NAME", value_parser = names::variation)]
    variations: Vec<&'static Variation>,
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

impl Args {
    /// The server makes its session ids and handles from the seed.
    fn server_options(&self, seed: u128) -> Options {
        Options {
            size: if self.suite == Suite::Fixture { Size::Fixtures } else { Size::Full },
            revision: self.revision,
            faults: self.faults.clone(),
            variations: self.variations.clone(),
            seed,
        }
    }
}

/// How the server came to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Normal,
    /// A fault made it crash.
    Crashed,
}

impl Exit {
    fn status(self) -> u8 {
        match self {
            Self::Normal => 0,
            Self::Crashed => 1,
        }
    }
}

pub async fn run(args: Args) -> Result<ExitCode, Error> {
    if args.list_faults {
        let written = io::stdout().write_all(names::listing().as_bytes());
        return written.map_or_else(on_write_error, |()| Ok(Exit::Normal)).map(|exit| exit.status().into());
    }

    let exit = match &args.trace {
        Some(path) => serve_with_trace(&args, path).await?,
        None => serve(&args, None).await?,
    };
    if exit == Exit::Crashed {
        eprintln!("mcproof serve: crashing, as --fault asks");
    }
    Ok(exit.status().into())
}

async fn serve(args: &Args, tracer: Option<Arc<Tracer>>) -> Result<Exit, Error> {
    let options = args.server_options(random_seed());
    match args.http {
        Some(port) => http::serve_on_port(HttpServer::new(&options, args.tokens.clone()), port, tracer).await,
        None => stdio::serve_on_stdio(Server::new(&options), tracer).await.or_else(on_write_error),
    }
}

/// Also listens for signals, so that the trace gets its last line however the server is stopped.
async fn serve_with_trace(args: &Args, path: &Path) -> Result<Exit, Error> {
    let tracer = begin_trace(args, path)?;
    let mut signals = Signals::listen()?;

    // Only on stdio does a signal come from the client, and so belong in the trace.
    let signal_tracer = if args.http.is_none() { Some(tracer.as_ref()) } else { None };
    let exit = tokio::select! {
        exit = serve(args, Some(tracer.clone())) => exit?,
        _ = signals.next(signal_tracer) => {
            tracer.end();
            Exit::Normal
        }
    };

    tracer.observe(STDIO_CONNECTION, &EventKind::Exited(format!("exited with status {}", exit.status())));
    tracer.end();
    Ok(exit)
}

fn begin_trace(args: &Args, path: &Path) -> Result<Arc<Tracer>, Error> {
    let mut secrets = Secrets::of_environment();
    for token in &args.tokens {
        secrets.add(token, None);
    }

    let transport = if args.http.is_some() { Transport::Http } else { Transport::Stdio };
    let about = About::new(Source::Observed, transport, "mcproof serve".into());
    Ok(TraceFile::append(path, secrets, &[])?.begin(about).into())
}

/// The standard library takes the keys of its hashers from the operating system.
fn random_seed() -> u128 {
    let [high, low] = [0, 1].map(|half| u128::from(RandomState::new().hash_one(half)));
    high << 64 | low
}

/// A reader that has gone away is an ordinary end.
fn on_write_error(error: io::Error) -> Result<Exit, Error> {
    if error.kind() == io::ErrorKind::BrokenPipe {
        return Ok(Exit::Normal);
    }
    Err(Error::Output(format!("cannot write to stdout: {error}")))
}
