//! When a case may run: one at a time unless they may overlap, and none once the user has interrupted.

use crate::{
    Error,
    commands::{Watch, block_on},
};
use std::{
    fs::{self, File},
    io,
    path::Path,
    sync::{LazyLock, RwLock, mpsc},
};

/// The exit status of a process that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

/// Each running case holds a read lock, so the write lock is free only when no case is running.
static RUNNING: RwLock<()> = RwLock::new(());

/// Hears the signals for all cases.
static WATCH: LazyLock<Watch> = LazyLock::new(listen_for_signals);

/// Servers have process groups of their own, which a signal to the test does not reach. So on a signal the test process
/// ends only once the running cases have stopped their servers.
fn listen_for_signals() -> Watch {
    let watch = Watch::default();
    let (ready_sender, ready) = mpsc::channel::<()>();

    let listener = watch.clone();
    std::thread::spawn(move || {
        block_on(async {
            listener.listen();
            drop(ready_sender);
            listener.guard(std::future::pending::<()>()).await;
            exit_when_idle()
        })
    });

    // This returns when the sender is dropped: the thread is listening, or could not start.
    ready.recv().ok();
    watch
}

fn exit_when_idle() -> ! {
    let _idle = RUNNING.write();
    std::process::exit(INTERRUPTED)
}

/// Waits for the case's turn, and runs it.
pub fn take<T>(folder: &Path, may_overlap: bool, case: impl FnOnce(&Watch) -> Result<T, Error>) -> Result<T, Error> {
    let _turn = if may_overlap { None } else { Some(wait_for_turn(folder)?) };

    let running = RUNNING.read();
    let outcome = case(&WATCH);
    drop(running);

    if WATCH.is_interrupted() {
        exit_when_idle();
    }
    outcome
}

/// The turn lasts until the file is closed. The lock is on a file, since nextest gives each case a process.
fn wait_for_turn(folder: &Path) -> Result<File, Error> {
    let path = folder.join("lock");
    let lock = || -> io::Result<File> {
        fs::create_dir_all(folder)?;
        let file = File::create(&path)?;
        file.lock()?;
        Ok(file)
    };
    lock().map_err(|error| Error::file("lock", &path, error))
}
