//! The handle to a running server, whether that is a real process or a function that stands in for one.

use super::{
    Placeholders,
    spawn::{Spawned, spawn},
    stderr,
    supervise::{self, Supervision},
    tail::Tail,
    usage,
};
use crate::{
    Error,
    config::Config,
    inside::{Channel, Launch},
    transport::Outbox,
};
use mcproof_model::{Exception, ProcessId, Usage, waits};
use std::{cell::RefCell, rc::Rc, time::Duration};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::oneshot,
    task::{JoinHandle, spawn_local},
};

thread_local! {
    /// The supervisors of processes that were dropped, which are still stopping them.
    static STOPPING: RefCell<Vec<JoinHandle<Stopped>>> = const { RefCell::new(Vec::new()) };
}

/// Waits until the processes that were dropped are gone, so that what they held is free.
pub async fn dropped_processes() {
    while let Some(supervisor) = STOPPING.with_borrow_mut(Vec::pop) {
        supervisor.await.ok();
    }
}

/// A server's stdin.
pub(super) type Input = Box<dyn AsyncWrite + Unpin>;
/// A server's stdout.
pub(super) type Output = Box<dyn AsyncRead + Unpin>;
/// Takes the pipes of a server on stdio, and returns the task that reads its output.
pub(super) type Attach<'a> = &'a mut dyn FnMut(Input, Output) -> JoinHandle<()>;

/// How long a server has at each stage of being stopped.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub after_end_of_input: Duration,
    pub after_sigterm: Duration,
}

impl Patience {
    pub const FULL: Self =
        Self { after_end_of_input: waits::EXIT_AFTER_END_OF_INPUT, after_sigterm: Duration::from_secs(3) };
    /// The time for a stage that the server has been seen to ignore.
    pub const BRIEF: Duration = Duration::from_millis(200);
}

/// How a process came to its end.
#[derive(Clone, Copy, Debug)]
pub struct Stopped {
    /// It exited before it was sent a signal.
    pub by_itself: bool,
    /// It, or one of its children, outlived SIGTERM.
    pub by_force: bool,
}

impl Stopped {
    pub(super) const BY_ITSELF: Self = Self { by_itself: true, by_force: false };
}

/// A running server. One that is dropped is still stopped in order: see [`dropped_processes`].
pub struct Process {
    stderr: Tail,
    /// `None` for a function that stands in for a process.
    group: Option<u32>,
    hook: Option<Rc<Channel>>,
    stop: Option<oneshot::Sender<Patience>>,
    /// The task that reports the server's exit, or stops the server when it is told to.
    supervisor: Option<JoinHandle<Stopped>>,
}

impl Process {
    /// Starts the server. One on HTTP has no `attach`, and its stdout then counts as stderr.
    pub(super) fn start(
        config: &Config,
        id: ProcessId,
        placeholders: Placeholders,
        launch: Launch,
        outbox: Outbox,
        attach: Option<Attach>,
    ) -> Result<Self, Error> {
        let stderr = Tail::default();
        let (stop, stop_request) = oneshot::channel();
        let supervision = Supervision { id, stop_request, outbox };

        let mut group = None;
        let mut hook = None;
        let supervisor = match (&config.simulation, &config.service, attach) {
            (Some(simulation), _, attach) => simulation.start(attach, supervision),
            (None, Some(service), Some(attach)) => service.start(attach, supervision),
            (None, _, attach) => {
                if let Some(hooks) = &config.hooks {
                    hook = hooks.open_channel(launch)?.map(Rc::new);
                }
                let spawned = spawn(config, &config.command, placeholders, hook.as_deref())?;
                group = spawned.group.id();
                watch(spawned, attach, &stderr, hook.clone(), supervision)
            }
        };
        Ok(Self { stderr, group, hook, stop: Some(stop), supervisor: Some(supervisor) })
    }

    /// The last lines of its stderr.
    pub fn stderr(&self) -> String {
        self.stderr.last_lines()
    }

    /// The channel of its hook, which only a Python or a Node.js has loaded.
    pub fn hook(&self) -> Option<&Rc<Channel>> {
        self.hook.as_ref()
    }

    /// The exceptions since this was last asked: those that its hook has seen, or else one that it has logged.
    pub fn take_exceptions(&self) -> Vec<Exception> {
        let logged = self.stderr.take_unread();
        let mut exceptions = self.hook.as_ref().map(|hook| hook.take_exceptions()).unwrap_or_default();
        if exceptions.iter().all(|exception| !exception.escaped) {
            exceptions.extend(stderr::traceback(&logged));
        }
        exceptions
    }

    pub fn usage(&self) -> Option<Usage> {
        usage::of_group(self.group?)
    }

    /// How many bytes it has written to stderr.
    pub fn stderr_bytes(&self) -> u64 {
        self.stderr.total()
    }

    /// Returns once the process is gone. On stdio, the caller has already closed its stdin.
    pub async fn stop(&mut self, patience: Patience) -> Stopped {
        let is_running = self.stop.take().is_some_and(|stop| stop.send(patience).is_ok());
        if !is_running {
            return Stopped::BY_ITSELF;
        }
        let Some(supervisor) = &mut self.supervisor else { return Stopped::BY_ITSELF };

        // The supervisor stays in place meanwhile, so that `drop` finds it if this future is dropped.
        let stopped = supervisor.await.unwrap_or(Stopped::BY_ITSELF);
        self.supervisor = None;
        stopped
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        STOPPING.with_borrow_mut(|stopping| stopping.extend(self.supervisor.take()));
    }
}

/// Starts the tasks that read a real process's output, and returns its supervisor.
fn watch(
    spawned: Spawned,
    attach: Option<Attach>,
    tail: &Tail,
    hook: Option<Rc<Channel>>,
    supervision: Supervision,
) -> JoinHandle<Stopped> {
    let Spawned { mut group, stdout, stderr } = spawned;

    let stdout_reader = if let Some(attach) = attach
        && let Some(stdin) = group.take_stdin()
    {
        attach(Box::new(stdin), Box::new(stdout))
    } else {
        tail.drain(stdout)
    };
    spawn_local(supervise::supervise(group, stdout_reader, tail.drain(stderr), hook, supervision))
}
