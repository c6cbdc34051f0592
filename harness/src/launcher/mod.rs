//! Starts and stops the server under test: its processes, ports and scratch folders, and the reset of its data.
//!
//! On stdio every connection has a process of its own. On HTTP all connections share one server, which mcproof may or
//! may not have started.

mod error;
mod group;
mod habits;
#[cfg(target_os = "linux")]
mod orphans;
mod process;
mod scratch;
mod service;
mod simulation;
mod spawn;
pub mod stderr;
mod supervise;
mod tail;
mod usage;

pub use error::{LaunchError, Loss, with_stderr};
pub use group::Group;
pub use habits::Habits;
#[cfg(target_os = "linux")]
pub use orphans::Orphans;
pub use process::{Patience, Process, dropped_processes};
pub use scratch::{Placeholders, SAMPLE_NAME, Scratch};
pub use service::{Ending, Service, Stream};
pub use simulation::Simulation;
pub use supervise::{describe_exit, is_clean_exit};
pub use tail::Tail;

use crate::{
    Error,
    config::Config,
    inside::Launch,
    transport::{DialError, Dialer, Outbox, Pipe, free_port},
};
use mcproof_model::{ConnectionId, ProcessId};
use process::{Input, Output};
use std::{collections::BTreeMap, rc::Rc, time::Duration};
use tokio::time::Instant;

/// The pause between attempts to connect to an HTTP server that is starting.
pub const STARTUP_POLL: Duration = Duration::from_millis(10);

/// Whether the user's `--reset` command is run before a server starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    Run,
    Skip,
}

/// The server of an HTTP run, which its connections share.
pub struct HttpServer {
    pub id: ProcessId,
    pub dialer: Rc<Dialer>,
    pub scratch: Rc<Scratch>,
    /// `None` for a server that was already running.
    process: Option<Process>,
    started: Instant,
}

impl HttpServer {
    /// Whether mcproof started it.
    pub fn is_ours(&self) -> bool {
        self.process.is_some()
    }

    pub fn into_process(self) -> Option<Process> {
        self.process
    }
}

pub struct Launcher {
    config: Rc<Config>,
    /// Where the tasks that watch a process send its output and the news of its end.
    outbox: Outbox,
    stdio_servers: BTreeMap<ProcessId, Process>,
    http_server: Option<HttpServer>,
    launch: Launch,
    habits: Habits,
    startup: Option<Duration>,
    latest_loss: Option<Loss>,
}

impl Launcher {
    /// `habits` and `startup` are what earlier runs have shown of the server.
    pub fn new(config: Rc<Config>, outbox: Outbox, launch: Launch, habits: Habits, startup: Option<Duration>) -> Self {
        Self {
            config,
            outbox,
            stdio_servers: BTreeMap::new(),
            http_server: None,
            launch,
            habits,
            startup,
            latest_loss: None,
        }
    }

    /// Starts a process for a stdio connection, and returns its stdin and its scratch folder.
    pub async fn start_stdio_server(
        &mut self,
        id: ProcessId,
        connection: ConnectionId,
        reset: Reset,
    ) -> Result<(Option<Pipe>, Rc<Scratch>), LaunchError> {
        let scratch = Rc::new(Scratch::new()?);
        let placeholders = Placeholders { scratch: Some(&scratch), port: self.choose_port()? };
        if reset == Reset::Run {
            spawn::run_reset_command(&self.config, placeholders).await?;
        }

        let mut pipe = None;
        let mut attach = |input: Input, output: Output| {
            let (attached, reader) = Pipe::attach(input, output, connection, self.outbox.clone());
            pipe = Some(attached);
            reader
        };
        let process =
            Process::start(&self.config, id, placeholders, self.launch, self.outbox.clone(), Some(&mut attach))?;

        self.stdio_servers.insert(id, process);
        Ok((pipe, scratch))
    }

    /// Starts the HTTP server if there is a command for it, and otherwise makes sure that it can be reached. One that
    /// was started does not listen yet: see [`Self::check_startup`].
    pub async fn start_http_server(&mut self, id: ProcessId, reset: Reset) -> Result<&HttpServer, LaunchError> {
        let scratch = Rc::new(Scratch::new()?);
        let placeholders = Placeholders { scratch: Some(&scratch), port: self.choose_port()? };
        let url = placeholders.expand(self.config.url.as_deref().unwrap_or_default());
        let dialer = Rc::new(Dialer::new(&self.config, &url)?);

        if self.config.is_launched() && placeholders.port.is_none() && dialer.dial().await.is_ok() {
            return Err(LaunchError::AddressInUse(dialer.url.clone()));
        }
        if reset == Reset::Run {
            spawn::run_reset_command(&self.config, placeholders).await?;
        }

        let started = Instant::now();
        let process = if self.config.is_launched() {
            Some(Process::start(&self.config, id, placeholders, self.launch, self.outbox.clone(), None)?)
        } else {
            dialer.dial_ahead().await.map_err(LaunchError::Unreachable)?;
            None
        };

        self.latest_loss = None;
        Ok(self.http_server.insert(HttpServer { id, dialer, scratch, process, started }))
    }

    /// Decides, after a failure to connect, whether an HTTP server that is starting is still worth waiting for.
    pub fn check_startup(&mut self, failure: DialError) -> Result<(), LaunchError> {
        if let Some(loss) = self.latest_loss.clone() {
            return Err(LaunchError::ExitedBeforeListening(loss));
        }

        // A server with which TLS fails is listening already, so waiting would not help.
        let is_hopeless = |server: &mut HttpServer| {
            server.started.elapsed() > self.config.startup_timeout || matches!(failure, DialError::Tls(_))
        };
        match self.http_server.take_if(is_hopeless) {
            Some(server) => {
                let stderr = server.process.map(|process| process.stderr()).unwrap_or_default();
                Err(LaunchError::NeverListened { failure, stderr })
            }
            None => Ok(()),
        }
    }

    /// A free port, if the command, the URL or the environment asks for one.
    fn choose_port(&self) -> Result<Option<u16>, Error> {
        let env_values = self.config.env.iter().map(|(_, value)| value);
        let mut words = self.config.command.iter().chain(&self.config.url).chain(env_values);

        if words.any(|word| word.contains(Placeholders::PORT)) { free_port().map(Some) } else { Ok(None) }
    }

    pub fn http_server(&self) -> Option<&HttpServer> {
        self.http_server.as_ref()
    }

    /// Hands over the HTTP server if it is picked, so that the next connection starts a new one.
    pub fn take_http_server_if(&mut self, is_picked: impl FnOnce(&HttpServer) -> bool) -> Option<HttpServer> {
        self.http_server.take_if(|server| is_picked(server))
    }

    /// Hands over the process of a stdio connection, to be stopped.
    pub fn take_stdio_server(&mut self, id: ProcessId) -> Option<Process> {
        self.stdio_servers.remove(&id)
    }

    /// The stdio server with this id, or else the process of the HTTP server.
    pub fn process(&self, id: Option<ProcessId>) -> Option<&Process> {
        let stdio_server = id.and_then(|id| self.stdio_servers.get(&id));
        stdio_server.or_else(|| self.http_server.as_ref()?.process.as_ref())
    }

    /// The last lines of the stderr of [that process](Self::process).
    pub fn stderr(&self, id: Option<ProcessId>) -> String {
        self.process(id).map(Process::stderr).unwrap_or_default()
    }

    /// Notes that a server has exited, or can no longer be reached.
    pub fn note_loss(&mut self, id: ProcessId, how: String) {
        self.latest_loss = Some(Loss { how, stderr: self.stderr(Some(id)) });
    }

    pub fn latest_loss(&self) -> Option<&Loss> {
        self.latest_loss.as_ref()
    }

    pub fn forget_loss(&mut self) {
        self.latest_loss = None;
    }

    /// The longest that the server has taken from the opening of a connection to its first answer.
    pub fn startup(&self) -> Option<Duration> {
        self.startup
    }

    pub fn note_startup(&mut self, took: Duration) {
        self.startup = self.startup.max(Some(took));
    }

    pub fn launch(&self) -> Launch {
        self.launch
    }

    pub fn habits(&self) -> Habits {
        self.habits
    }

    pub fn habits_mut(&mut self) -> &mut Habits {
        &mut self.habits
    }
}
