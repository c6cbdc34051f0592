//! `mcproof record`: stands between a real client and a server, and writes down what they say.

mod http;
mod stdio;

use crate::{
    Error,
    launcher::{Placeholders, Scratch},
    secrets::{Censor, Secrets},
    signals::Signals,
    trace::{About, Source, TraceFile},
    transport::free_port,
};
use mcproof_model::Transport;
use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    process::{ExitCode, ExitStatus},
    sync::Arc,
    time::Duration,
};

/// How long a server has to exit after a signal. Hosts kill the recorder after two seconds, which would orphan it.
const EXIT_AFTER_SIGNAL: Duration = Duration::from_millis(1500);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The trace to add to
    #[arg(long, value_name = "FILE")]
    trace: PathBuf,
    /// The server's HTTP endpoint. With a command too, mcproof starts the server and stops it
    #[arg(long)]
    url: Option<String>,
    /// Where the client is to connect: a port on 127.0.0.1, or an address and port [default: a free port]
    #[arg(long, value_name = "[ADDRESS:]PORT", requires = "url", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE", requires = "url")]
    ca_cert: Option<PathBuf>,
    /// Also mask the JSON members, and the environment variable, of this name. Repeatable
    #[arg(long, value_name = "NAME")]
    mask: Vec<String>,
    /// The command that starts the server. {tmp} is a new folder, and {port} a free port
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "url")]
    command: Vec<String>,
}

fn parse_address(text: &str) -> Result<SocketAddr, Error> {
    let on_loopback = text.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| Error::Usage("give a port, or an address and port such as [::1]:8080".into()))
}

pub async fn run(args: Args) -> Result<ExitCode, Error> {
    let mut censor = Censor::new(None);
    let target = censor.target(&args.command, args.url.as_deref());
    let mut secrets = Secrets::of_environment();
    secrets.add_hidden(censor);
    for name in &args.mask {
        secrets.add(&std::env::var(name).unwrap_or_default(), Some(name));
    }
    let file = TraceFile::append(&args.trace, secrets.clone(), &args.mask)?;

    let uses = |placeholder| args.command.iter().chain(&args.url).any(|word| word.contains(placeholder));
    let scratch = if uses(Placeholders::TMP) { Some(Scratch::new()?) } else { None };
    let port = if uses(Placeholders::PORT) { Some(free_port()?) } else { None };
    let placeholders = Placeholders { scratch: scratch.as_ref(), port };
    let command: Vec<_> = args.command.iter().map(|word| placeholders.expand(word)).collect();

    let signals = Signals::listen()?;
    let begin = |transport| Arc::new(file.begin(About::new(Source::Observed, transport, target)));
    let outcome = match &args.url {
        Some(url) => http::record(&args, &placeholders.expand(url), &command, begin(Transport::Http), signals).await,
        None => stdio::record(&command, begin(Transport::Stdio), signals).await,
    };
    outcome.map_err(|error| error.masked(&secrets))
}

fn pipe() -> Result<(io::PipeReader, io::PipeWriter), Error> {
    io::pipe().map_err(|cause| Error::System { action: "make a pipe", cause })
}

/// The status with which a shell would report the server's end.
fn exit_code(status: &io::Result<ExitStatus>) -> ExitCode {
    let Ok(status) = status else { return ExitCode::FAILURE };

    let code = status.code();
    #[cfg(unix)]
    let code = code.or_else(|| Some(128 + std::os::unix::process::ExitStatusExt::signal(status)?));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
