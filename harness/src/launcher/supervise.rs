//! Watches a server's process: reports its exit, or stops it in stages when asked to.

use super::{
    Group,
    process::{Patience, Stopped},
};
use crate::{
    inside::Channel,
    signals::SIGTERM,
    transport::{Inbound, Outbox},
};
use mcproof_model::ProcessId;
use std::{io, process::ExitStatus, rc::Rc, time::Duration};
use tokio::{sync::oneshot, task::JoinHandle, time::timeout};

/// How long a process's output has to end after the process has.
const END_OF_OUTPUT: Duration = Duration::from_millis(500);

/// A supervisor's two lines to the owner of the process.
pub struct Supervision {
    pub id: ProcessId,
    pub stop_request: oneshot::Receiver<Patience>,
    pub outbox: Outbox,
}

impl Supervision {
    /// Waits until the owner asks for the server to be stopped, or drops it.
    pub async fn stop_requested(&mut self) -> Patience {
        (&mut self.stop_request).await.unwrap_or(Patience::FULL)
    }

    /// Tells the owner that the server has ended by itself, and whether it has left a process behind.
    pub async fn report_exit(self, how: String, has_orphans: bool) -> Stopped {
        let report = async {
            if has_orphans {
                self.outbox.send(Inbound::Orphaned(self.id)).await.ok();
            }
            self.outbox.send(Inbound::Exited(self.id, how)).await.ok();
        };

        // An owner that is stopping the server may no longer empty the outbox.
        tokio::select! {
            () = report => {}
            _ = self.stop_request => {}
        }
        Stopped::BY_ITSELF
    }
}

pub async fn supervise(
    mut group: Group,
    stdout_reader: JoinHandle<()>,
    mut stderr_reader: JoinHandle<()>,
    hook: Option<Rc<Channel>>,
    mut supervision: Supervision,
) -> Stopped {
    // Only a server on HTTP still has its stdin here. Waiting for a child closes that, and some servers then exit.
    let stdin = group.take_stdin();

    let status = tokio::select! {
        status = group.wait() => status,
        mut patience = supervision.stop_requested() => {
            // To a server on HTTP, the end of its stdin need not mean anything.
            if stdin.is_some() {
                patience.after_end_of_input = Duration::ZERO;
            }
            drop(stdin);

            let stopped = stop_in_stages(&mut group, &mut stderr_reader, hook.as_deref(), patience).await;
            stdout_reader.abort();
            stderr_reader.abort();
            return stopped;
        }
    };

    // The stderr ends only when the last process that inherited it does.
    let has_orphans = timeout(END_OF_OUTPUT, &mut stderr_reader).await.is_err();
    if has_orphans && group.signal(SIGTERM) {
        timeout(Patience::BRIEF, &mut stderr_reader).await.ok();
    }
    drop(group);
    stderr_reader.abort();

    finish_reading([stdout_reader]).await;
    supervision.report_exit(describe_exit(status), has_orphans).await
}

/// Waits, sends SIGTERM, waits, and kills, as the specification describes.
async fn stop_in_stages(
    group: &mut Group,
    stderr_reader: &mut JoinHandle<()>,
    hook: Option<&Channel>,
    patience: Patience,
) -> Stopped {
    let by_itself = timeout(patience.after_end_of_input, group.wait()).await.is_ok();

    // A signal leaves a hook no time to write its coverage.
    if !by_itself && let Some(hook) = hook {
        hook.ask().await;
    }

    let mut by_force = false;
    if group.signal(SIGTERM) {
        // A wrapper such as `sh` or `npx` dies at once, so the wait is also for the stderr that its children share.
        let all_gone = async { tokio::join!(group.wait(), stderr_reader) };
        by_force = timeout(patience.after_sigterm, all_gone).await.is_err();
    }

    group.kill().await.ok();
    Stopped { by_itself, by_force }
}

/// Lets the readers take in what was written before the end.
pub async fn finish_reading(readers: impl IntoIterator<Item = JoinHandle<()>>) {
    for mut reader in readers {
        timeout(END_OF_OUTPUT, &mut reader).await.ok();
        reader.abort();
    }
}

/// How a process ended, in words that follow "the server".
pub fn describe_exit(status: io::Result<ExitStatus>) -> String {
    match status {
        Ok(status) => status.code().map_or_else(|| format!("was killed ({status})"), describe_exit_code),
        Err(error) => format!("was lost ({error})"),
    }
}

pub fn describe_exit_code(code: i32) -> String {
    format!("exited with status {code}")
}

/// Whether these words say that a process exited with success. A trace holds only the words.
pub fn is_clean_exit(how: &str) -> bool {
    how == describe_exit_code(0)
}
