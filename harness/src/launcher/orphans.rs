//! Ends the processes that have left a server's process group, as a daemon or a detached browser does.

use nix::{
    sys::{prctl, signal, wait},
    unistd::Pid,
};

/// Killing an orphan makes orphans of its children, so they are killed a generation at a time.
const MAX_GENERATIONS: usize = 64;

/// While it lives, an orphan among this process's descendants becomes its child. When it is dropped, they are killed.
pub struct Orphans(());

fn children() -> Vec<Pid> {
    let lists = glob::glob("/proc/self/task/*/children").into_iter().flatten().flatten();
    let ids: String = lists.filter_map(|list| std::fs::read_to_string(list).ok()).collect();
    ids.split_whitespace().filter_map(|id| id.parse().ok()).map(Pid::from_raw).collect()
}

impl Orphans {
    /// `None` where this process has children that are not its own, as after a shell's `server & exec mcproof`, or
    /// is a container's first, to which every orphan comes.
    pub fn adopt() -> Option<Self> {
        if std::process::id() == 1 || !children().is_empty() {
            return None;
        }

        prctl::set_child_subreaper(true).ok()?;
        Some(Self(()))
    }
}

impl Drop for Orphans {
    fn drop(&mut self) {
        for _ in 0..MAX_GENERATIONS {
            let mut orphans = children();
            if orphans.is_empty() {
                return;
            }

            orphans.retain(|orphan| signal::kill(*orphan, signal::SIGKILL).is_ok());
            for killed in orphans {
                wait::waitpid(killed, None).ok();
            }
        }
    }
}
