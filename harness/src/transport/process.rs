//! A server's process with its children, none of which outlives mcproof.

use super::{Inbound, Outbox};
use crate::config::Config;
use mcproof_model::ProcessId;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use std::{cell::RefCell, collections::VecDeque, io, process::Stdio, rc::Rc, time::Duration};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{ChildStdin, ChildStdout},
    sync::oneshot,
    task::{JoinHandle, spawn_local},
    time::timeout,
};

const STDERR_BYTES: usize = 4096;
const STDERR_LINES: usize = 12;
/// How long a process has between SIGTERM and SIGKILL, and its output has to end after it.
const GRACE: Duration = Duration::from_millis(500);

/// A folder that is new at each start of the server, and is removed after it.
#[derive(Debug)]
pub struct Scratch {
    _folder: tempfile::TempDir,
    pub path: String,
}

impl Scratch {
    pub fn new() -> Result<Self, String> {
        let failed = |error| format!("could not make a scratch folder: {error}");
        let folder = tempfile::Builder::new().prefix("mcproof-").tempdir().map_err(failed)?;
        Ok(Self { path: folder.path().to_string_lossy().into(), _folder: folder })
    }

    /// Puts in the files that generated paths name. Not before they are needed: a server may want the folder empty.
    pub fn seed(&self) -> io::Result<()> {
        let root = std::path::Path::new(&self.path);
        std::fs::create_dir_all(root.join("folder"))?;
        std::fs::write(root.join("note.txt"), "hello\n")?;
        std::fs::write(root.join("folder/data.json"), "{\"hello\": 1}\n")
    }

    pub fn expand(&self, text: &str, port: u16) -> String {
        text.replace("{tmp}", &self.path).replace("{port}", &port.to_string())
    }
}

pub fn free_port() -> Result<u16, String> {
    let address = std::net::TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
    address.map(|address| address.port()).map_err(|error| format!("could not find a free port: {error}"))
}

/// Kills the whole group when dropped, which the wrapper's own drop does not.
struct Guard(Box<dyn ChildWrapper>);

impl Drop for Guard {
    fn drop(&mut self) {
        _ = self.0.start_kill();
    }
}

pub struct Process {
    stderr: Rc<RefCell<VecDeque<u8>>>,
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
        attach: Option<&mut dyn FnMut(ChildStdin, ChildStdout) -> JoinHandle<()>>,
    ) -> Result<Self, String> {
        let program = expand(&config.command[0]);
        let mut command = CommandWrap::with_new(&program, |command| {
            command.args(config.command[1..].iter().map(|word| expand(word)));
            command.envs(config.env.iter().map(|(name, value)| (name, expand(value))));
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        });
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut child = Guard(command.spawn().map_err(|error| explain(&program, &error))?);
        let (Some(stdout), Some(errors)) = (child.0.stdout().take(), child.0.stderr().take()) else {
            return Err("the server's pipes were not opened".into());
        };
        let stderr = Rc::new(RefCell::new(VecDeque::new()));
        let output = match attach.and_then(|attach| Some((attach, child.0.stdin().take()?))) {
            Some((attach, stdin)) => attach(stdin, stdout),
            None => spawn_local(keep_tail(stdout, stderr.clone())),
        };
        let readers = [output, spawn_local(keep_tail(errors, stderr.clone()))];
        let (stop, stopped) = oneshot::channel();
        Ok(Self { stderr, stop: Some(stop), supervisor: spawn_local(supervise(id, child, readers, stopped, outbox)) })
    }

    pub fn stderr(&self) -> String {
        let bytes: Vec<u8> = self.stderr.borrow().iter().copied().collect();
        let text = String::from_utf8_lossy(&bytes);
        // The first line of a full buffer is a fragment, and may be one of a secret.
        let lines: Vec<_> = text.trim_end().lines().skip(usize::from(bytes.len() >= STDERR_BYTES)).collect();
        lines[lines.len().saturating_sub(STDERR_LINES)..].join("\n")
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
    mut child: Guard,
    readers: [JoinHandle<()>; 2],
    stop: oneshot::Receiver<()>,
    outbox: Outbox,
) {
    // Waiting for a child closes its stdin, and some HTTP servers exit on that.
    let _stdin = child.0.stdin().take();
    let status = tokio::select! {
        status = child.0.inner_mut().wait() => status,
        _ = stop => {
            #[cfg(unix)]
            if child.0.signal(15).is_ok() {
                _ = timeout(GRACE, child.0.inner_mut().wait()).await;
            }
            _ = child.0.start_kill();
            _ = child.0.inner_mut().wait().await;
            return readers.iter().for_each(JoinHandle::abort);
        }
    };
    drop(child);
    for mut reader in readers {
        _ = timeout(GRACE, &mut reader).await;
        reader.abort();
    }
    let how = match status {
        Ok(status) => {
            status.code().map_or_else(|| format!("was killed ({status})"), |code| format!("exited with status {code}"))
        }
        Err(error) => format!("was lost ({error})"),
    };
    _ = outbox.send(Inbound::Exited(id, how)).await;
}

/// A server blocks if its stderr is not drained.
async fn keep_tail(mut stream: impl AsyncRead + Unpin, tail: Rc<RefCell<VecDeque<u8>>>) {
    let mut buffer = vec![0; 16 << 10];
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        let mut tail = tail.borrow_mut();
        tail.extend(&buffer[count.saturating_sub(STDERR_BYTES)..count]);
        let excess = tail.len().saturating_sub(STDERR_BYTES);
        tail.drain(..excess);
    }
}
