//! A process with its children, none of which outlives mcproof.

use crate::Error;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use std::{io, path::Path, process::ExitStatus, time::Duration};
use tokio::{
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};

/// Waits until mcproof's end of its stdin closes, which happens however mcproof ends, and then stops its own process
/// group as mcproof would have.
#[cfg(unix)]
const WATCHDOG: &str = "trap '' HUP INT TERM; read line; sleep 1; kill -TERM 0; sleep 3; kill -KILL 0";

/// A process with its children. Kills them all when dropped, which the wrapper's own drop does not.
pub struct Group {
    child: Box<dyn ChildWrapper>,
    /// The watchdog is a member of the group, so it is killed with the others unless mcproof is killed first.
    _watchdog: Option<Child>,
}

impl Group {
    pub fn start(program: &str, cwd: Option<&Path>, set_up: impl FnOnce(&mut Command)) -> Result<Self, Error> {
        // Windows finds only .exe files by itself, and `npx` is a .cmd.
        #[cfg(windows)]
        let program = &{
            let folder = std::path::absolute(cwd.unwrap_or(".".as_ref())).unwrap_or_default();
            let found = which::which_in(program, std::env::var_os("PATH"), folder);
            found.map_or(program.into(), |path| path.display().to_string())
        };

        let mut command = CommandWrap::with_new(program, |command| {
            if let Some(cwd) = cwd {
                command.current_dir(cwd);
            }
            set_up(command);
        });
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        // With this, Windows ends the job when mcproof's handle to it closes, as it does when mcproof is killed.
        command.wrap(process_wrap::tokio::KillOnDrop);

        let child = command.spawn().map_err(|error| Error::Process(explain_failure(program, &error)))?;
        Ok(Self { _watchdog: child.id().and_then(watchdog), child })
    }

    /// The id of the process, and on Unix of its group.
    pub(super) fn id(&self) -> Option<u32> {
        self.child.id()
    }

    pub(super) fn take_stdin(&mut self) -> Option<ChildStdin> {
        self.child.stdin().take()
    }

    pub(super) fn take_output(&mut self) -> Option<(ChildStdout, ChildStderr)> {
        Some((self.take_stdout()?, self.take_stderr()?))
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout().take()
    }

    pub fn take_stderr(&mut self) -> Option<ChildStderr> {
        self.child.stderr().take()
    }

    /// Waits for the process itself, and not for its children.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Signals the whole group. Returns false if none of it is left, or the system has no signals.
    #[cfg_attr(windows, allow(unused_variables, reason = "there are no signals"))]
    pub(super) fn signal(&self, signal: i32) -> bool {
        #[cfg(unix)]
        return self.child.signal(signal).is_ok();
        #[cfg(windows)]
        return false;
    }

    /// Signals the whole group, and kills what is left of it once the process has ended or its time is up.
    pub async fn stop(&mut self, signal: i32, limit: Duration) -> io::Result<ExitStatus> {
        if self.signal(signal) {
            timeout(limit, self.wait()).await.ok();
        }
        self.kill().await
    }

    pub async fn kill(&mut self) -> io::Result<ExitStatus> {
        self.child.start_kill().ok();
        self.wait().await
    }
}

#[cfg(unix)]
fn watchdog(group: u32) -> Option<Child> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", WATCHDOG]).process_group(group.try_into().ok()?).current_dir("/");
    command
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .ok()
}

#[cfg(windows)]
fn watchdog(_: u32) -> Option<Child> {
    None
}

impl Drop for Group {
    fn drop(&mut self) {
        self.child.start_kill().ok();
    }
}

fn explain_failure(program: &str, error: &io::Error) -> String {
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
