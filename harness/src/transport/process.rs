//! A server's process with its children, none of which outlives mcproof.

use super::{Inbound, Outbox, Tail};
use crate::config::Config;
use mcproof_model::ProcessId;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use std::{
    io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
    time::Duration,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    process::{ChildStderr, ChildStdout, Command},
    sync::oneshot,
    task::{JoinHandle, spawn_local},
    time::timeout,
};

/// How long a process has between SIGTERM and SIGKILL, and its output has to end after it.
pub(super) const GRACE: Duration = Duration::from_millis(500);

/// A process with its children. Kills them all when dropped, which the wrapper's own drop does not.
pub struct Group(Box<dyn ChildWrapper>);

impl Group {
    pub fn start(program: &str, cwd: Option<&Path>, set_up: impl FnOnce(&mut Command)) -> Result<Self, String> {
        // Windows finds only .exe files by itself, and `npx` is a .cmd.
        #[cfg(windows)]
        let program = &{
            let folder = std::path::absolute(cwd.unwrap_or(".".as_ref())).unwrap_or_default();
            let found = which::which_in(program, std::env::var_os("PATH"), folder);
            found.map_or(program.into(), |path| path.display().to_string())
        };
        let mut command = CommandWrap::with_new(program, |command| {
            cwd.iter().for_each(|cwd| _ = command.current_dir(cwd));
            set_up(command);
        });
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        command.spawn().map(Self).map_err(|error| explain(program, &error))
    }

    /// Waits for the process itself.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    /// Signals them all, and kills those that are left once the process has ended or its time is up.
    #[cfg_attr(windows, allow(unused_variables, reason = "there are no signals"))]
    pub async fn stop(&mut self, signal: i32, grace: Duration) -> io::Result<ExitStatus> {
        #[cfg(unix)]
        if self.0.signal(signal).is_ok() {
            _ = timeout(grace, self.wait()).await;
        }
        _ = self.0.start_kill();
        self.wait().await
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = self.0.start_kill();
    }
}

type Attach<'a> = &'a mut dyn FnMut(Box<dyn AsyncWrite + Unpin>, Box<dyn AsyncRead + Unpin>) -> JoinHandle<()>;

pub struct Process {
    pub stderr: Tail,
    stop: Option<oneshot::Sender<()>>,
    supervisor: JoinHandle<()>,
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
        if let Some((service, attach)) = config.service.as_ref().zip(attach.as_mut()) {
            let (running, input, output) = service.start();
            let supervisor = running.supervise(id, attach(Box::new(input), Box::new(output)), stopped, outbox);
            return Ok(Self { stderr, stop: Some(stop), supervisor: spawn_local(supervisor) });
        }
        let (mut child, stdout, errors) = spawn(config, &config.command, expand)?;
        let output = match attach.and_then(|attach| Some((attach, child.0.stdin().take()?))) {
            Some((attach, stdin)) => attach(Box::new(stdin), Box::new(stdout)),
            None => stderr.drain(stdout),
        };
        let readers = [output, stderr.drain(errors)];
        Ok(Self { stderr, stop: Some(stop), supervisor: spawn_local(supervise(id, child, readers, stopped, outbox)) })
    }

    /// Asks the process to end, then ends it, and returns once it is gone.
    pub async fn stop(&mut self) {
        if self.stop.take().is_some_and(|stop| stop.send(()).is_ok()) {
            _ = (&mut self.supervisor).await;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.supervisor.abort();
    }
}

/// Runs the user's reset command, if there is one, to its end.
pub async fn reset(config: &Config, expand: &dyn Fn(&str) -> String) -> Result<(), String> {
    if config.reset.is_empty() {
        return Ok(());
    }
    let (mut child, stdout, errors) = spawn(config, &config.reset, expand).map_err(|why| format!("--reset: {why}"))?;
    let output = Tail::default();
    let readers = [output.drain(stdout), output.drain(errors)];
    let how = match timeout(config.startup_timeout, child.0.inner_mut().wait()).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(status) => describe(status),
        Err(_) => "did not end within --startup-timeout".into(),
    };
    drop(child);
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
    let mut child = Group::start(&program, cwd.as_deref(), |command| {
        command.args(words[1..].iter().map(|word| expand(word)));
        config.unset.iter().for_each(|name| _ = command.env_remove(name));
        command.envs(config.env.iter().map(|(name, value)| (name, expand(value))));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    })?;
    match (child.0.stdout().take(), child.0.stderr().take()) {
        (Some(stdout), Some(errors)) => Ok((child, stdout, errors)),
        _ => Err(format!("the pipes of `{program}` were not opened")),
    }
}

fn explain(program: &str, error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound if program.contains(' ') => {
            format!("there is no program named `{program}`; give the command after `--` without quotes around it")
        }
        io::ErrorKind::NotFound if program.contains("://") => {
            format!("`{program}` is not a program; give a URL with --url")
        }
        io::ErrorKind::NotFound => format!("the program `{program}` was not found"),
        _ => format!("the program `{program}` could not be started: {error}"),
    }
}

async fn supervise(
    id: ProcessId,
    mut child: Group,
    readers: [JoinHandle<()>; 2],
    stop: oneshot::Receiver<()>,
    outbox: Outbox,
) {
    // Waiting for a child closes its stdin, and some HTTP servers exit on that.
    let _stdin = child.0.stdin().take();
    let status = tokio::select! {
        status = child.wait() => status,
        _ = stop => {
            _ = child.stop(15, GRACE).await;
            return readers.iter().for_each(JoinHandle::abort);
        }
    };
    // Its stderr ends when the last process that has inherited it does.
    let [output, mut errors] = readers;
    let has_orphans = timeout(GRACE, &mut errors).await.is_err();
    drop(child);
    errors.abort();
    finish([output]).await;
    if has_orphans {
        _ = outbox.send(Inbound::Orphaned(id)).await;
    }
    _ = outbox.send(Inbound::Exited(id, describe(status))).await;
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
