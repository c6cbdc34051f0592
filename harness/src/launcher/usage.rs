//! Measures what a server and its children hold.

use mcproof_model::Usage;

/// The sum over a process group. `None` on a system without `/proc`.
#[cfg(target_os = "linux")]
pub fn of_group(group: u32) -> Option<Usage> {
    let mut usage = Usage::default();

    for process in procfs::process::all_processes().ok()?.flatten() {
        let Ok(stat) = process.stat() else { continue };
        // A child that has made a group of its own is still the server's.
        if [stat.pgrp, stat.ppid].map(u32::try_from).contains(&Ok(group)) {
            usage.processes += 1;
            usage.descriptors += process.fd_count().unwrap_or_default() as u64;
            usage.memory += stat.rss * procfs::page_size();
        }
    }
    Some(usage)
}

#[cfg(not(target_os = "linux"))]
pub fn of_group(_: u32) -> Option<Usage> {
    None
}
