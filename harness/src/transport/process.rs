//! A server's process: starting it, watching it, and stopping it in order.

use super::{Group, Inbound, Outbox, Tail};
use crate::{config::Config, signals::SIGTERM};
use mcproof_model::ProcessId;
use std::{
    cell::RefCell,
    io,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    process::{ChildStderr, ChildStdout},
    sync::oneshot,
    task::{JoinHandle, spawn_local},
    time::timeout,
};

/// How long a process's output has to end after the process has.
pub(super) const GRACE: Duration = Duration::from_millis(500);

thread_local! {
    /// The supervisors of processes that were dropped, which are still stopping them.
    static STOPPING: RefCell<Vec<JoinHandle<Stopped>>> = const { RefCell::new(Vec::new()) };
}

/// Waits until the processes that were dropped are gone, so that what they held is free.
pub async fn dropped_processes() {
    while let Some(supervisor) = STOPPING.with_borrow_mut(Vec::pop) {
        _ = supervisor.await;
    }
}

pub(super) type Attach<'a> =
    &'a mut dyn FnMut(Box<dyn AsyncWrite + Unpin>, Box<dyn AsyncRead + Unpin>) -> JoinHandle<()>;

/// How long a server has at each stage of being stopped.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub after_end_of_input: Duration,
    pub after_sigterm: Duration,
}

impl Patience {
    pub const FULL: Self = Self { after_end_of_input: Duration::from_secs(3), after_sigterm: Duration::from_secs(3) };
    /// For a stage that the server has been seen to ignore.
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

/// One that is dropped is still stopped in order: see [`dropped_processes`].
pub struct Process {
    pub stderr: Tail,
    stop: Option<oneshot::Sender<Patience>>,
    supervisor: Option<JoinHandle<Stopped>>,
}

impl Process {
    /// Starts the server. `attach` takes its pipes and returns the task that reads its output; with none, that
    /// output counts as stderr.
    pub fn start(
        config: &Config,
        id: ProcessId,
        expand: &dyn Fn(&str) -> String,
        outbox: Outbox,
        mut attach: Option<Attach>,
    ) -> Result<Self, String> {
        let (stderr, (stop, stopped)) = (Tail::default(), oneshot::channel());
        if let Some(simulation) = &config.simulation {
            let supervisor = simulation.start(id, attach, stopped, outbox);
            return Ok(Self { stderr, stop: Some(stop), supervisor: Some(supervisor) });
        }
        if let Some((service, attach)) = config.service.as_ref().zip(attach.as_mut()) {
            let (running, input, output) = service.start();
            let supervisor = running.supervise(id, attach(Box::new(input), Box::new(output)), stopped, outbox);
            return Ok(Self { stderr, stop: Some(stop), supervisor: Some(spawn_local(supervisor)) });
        }
        let (mut group, stdout, errors) = spawn(config, &config.command, expand)?;
        let output = match attach.and_then(|attach| Some((attach, group.child.stdin().take()?))) {
            Some((attach, stdin)) => attach(Box::new(stdin), Box::new(stdout)),
            None => stderr.drain(stdout),
        };
        let readers = [output, stderr.drain(errors)];
        let supervisor = spawn_local(supervise(id, group, readers, stopped, outbox));
        Ok(Self { stderr, stop: Some(stop), supervisor: Some(supervisor) })
    }

    /// Returns once the process is gone. On stdio, the caller has closed its stdin.
    pub async fn stop(&mut self, patience: Patience) -> Stopped {
        let is_running = self.stop.take().is_some_and(|stop| stop.send(patience).is_ok());
        let Some(supervisor) = self.supervisor.as_mut().filter(|_| is_running) else { return Stopped::BY_ITSELF };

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

/// Runs the user's reset command, if there is one, to its end.
pub async fn reset(config: &Config, expand: &dyn Fn(&str) -> String) -> Result<(), String> {
    if config.reset.is_empty() {
        return Ok(());
    }
    let (mut group, stdout, errors) = spawn(config, &config.reset, expand).map_err(|why| format!("--reset: {why}"))?;
    let output = Tail::default();
    let readers = [output.drain(stdout), output.drain(errors)];
    let how = match timeout(config.startup_timeout, group.wait()).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(status) => describe(status),
        Err(_) => "did not end within --startup-timeout".into(),
    };
    drop(group);
    finish(readers).await;
    Err(format!("the reset command {how}\n{}", output.last_lines()).trim_end().into())
}

fn spawn(
    config: &Config,
    words: &[String],
    expand: &dyn Fn(&str) -> String,
) -> Result<(Group, ChildStdout, ChildStderr), String> {
    let program = expand(&words[0]);
    let cwd = config.cwd.as_ref().map(|cwd| PathBuf::from(expand(&cwd.to_string_lossy())));
    if let Some(cwd) = cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
        return Err(format!("there is no folder {} to start `{program}` in", cwd.display()));
    }
    let mut group = Group::start(&program, cwd.as_deref(), |command| {
        command.args(words[1..].iter().map(|word| expand(word)));
        config.unset.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(config.env.iter().map(|(name, value)| (name, expand(value))));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    })?;
    match (group.child.stdout().take(), group.child.stderr().take()) {
        (Some(stdout), Some(errors)) => Ok((group, stdout, errors)),
        _ => Err(format!("the pipes of `{program}` were not opened")),
    }
}

async fn supervise(
    id: ProcessId,
    mut group: Group,
    readers: [JoinHandle<()>; 2],
    mut stop: oneshot::Receiver<Patience>,
    outbox: Outbox,
) -> Stopped {
    // Waiting for a child closes its stdin, and some HTTP servers exit on that.
    let stdin = group.child.stdin().take();
    let [output, mut errors] = readers;

    let status = tokio::select! {
        status = group.wait() => status,
        patience = &mut stop => {
            let mut patience = patience.unwrap_or(Patience::FULL);
            // To a server on HTTP, the end of its stdin need not mean anything.
            if stdin.is_some() {
                patience.after_end_of_input = Duration::ZERO;
            }
            drop(stdin);

            let stopped = stop_in_stages(&mut group, &mut errors, patience).await;
            [output, errors].iter().for_each(JoinHandle::abort);
            return stopped;
        }
    };

    let has_orphans = timeout(GRACE, &mut errors).await.is_err();
    if has_orphans && group.signal(SIGTERM) {
        _ = timeout(Patience::BRIEF, &mut errors).await;
    }
    drop(group);
    errors.abort();
    finish([output]).await;

    let report = async {
        if has_orphans {
            _ = outbox.send(Inbound::Orphaned(id)).await;
        }
        _ = outbox.send(Inbound::Exited(id, describe(status))).await;
    };
    // An owner that is stopping the process no longer empties the outbox.
    tokio::select! {
        () = report => {}
        _ = stop => {}
    }
    Stopped::BY_ITSELF
}

/// Waits, sends SIGTERM, waits, and kills, as the specification describes.
async fn stop_in_stages(group: &mut Group, errors: &mut JoinHandle<()>, patience: Patience) -> Stopped {
    let by_itself = timeout(patience.after_end_of_input, group.wait()).await.is_ok();

    let mut by_force = false;
    if group.signal(SIGTERM) {
        // A wrapper such as `sh` or `npx` dies at once. Their stderr ends when the last process that has it does.
        let all_gone = async { tokio::join!(group.wait(), errors) };
        by_force = timeout(patience.after_sigterm, all_gone).await.is_err();
    }

    _ = group.kill().await;
    Stopped { by_itself, by_force }
}

/// Lets the readers take in what was written before the end.
pub(super) async fn finish(readers: impl IntoIterator<Item = JoinHandle<()>>) {
    for mut reader in readers {
        _ = timeout(GRACE, &mut reader).await;
        reader.abort();
    }
}

pub fn describe(status: io::Result<ExitStatus>) -> String {
    match status {
        Ok(status) => {
            status.code().map_or_else(|| format!("was killed ({status})"), |code| format!("exited with status {code}"))
        }
        Err(error) => format!("was lost ({error})"),
    }
}
