//! The signals that ask mcproof to end.

use crate::trace::Tracer;
use mcproof_model::EventKind;

pub const SIGINT: i32 = 2;
pub const SIGTERM: i32 = 15;

/// While one exists, a request to end is handed to it. At any other time the request ends the process.
pub struct Signals(system::Listener);

impl Signals {
    pub fn listen() -> Result<Self, String> {
        system::listen().map(Self).map_err(|error| format!("could not listen for signals: {error}"))
    }

    /// A stdio client stops its server with SIGTERM, so that one is recorded. The others come from a terminal.
    pub async fn next(&mut self, of_client: Option<&Tracer>) -> i32 {
        let number = system::next(&mut self.0).await;
        match of_client {
            Some(tracer) if number == SIGTERM => tracer.observe(0, &EventKind::Stopped),
            // What the server does about it is no fault of either side.
            Some(tracer) => tracer.end(),
            None => {}
        }
        number
    }
}

/// A write past the limit on a file's size then fails like any other, and does not kill mcproof.
#[cfg(unix)]
pub fn survive_file_size_limit() {
    static WAS_REACHED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, &WAS_REACHED);
}

#[cfg(unix)]
mod system {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use std::{
        io,
        sync::LazyLock,
        thread,
        time::{Duration, Instant},
    };
    use tokio::sync::broadcast::{Receiver, Sender};

    /// A listener that has not taken a signal in this time is stuck, as in a write to a pipe that nobody reads.
    const PATIENCE: Duration = Duration::from_secs(10);
    const POLL: Duration = Duration::from_millis(10);

    pub type Listener = Receiver<i32>;

    /// Tokio's handlers would swallow every signal once the listeners are gone, so a thread hands them out.
    static LISTENERS: LazyLock<io::Result<Sender<i32>>> = LazyLock::new(|| {
        let heeded = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|signal| !is_ignored(*signal));
        let mut signals = signal_hook::iterator::Signals::new(heeded)?;
        let listeners = Sender::new(1);
        let own = listeners.clone();
        thread::Builder::new().spawn(move || {
            for signal in signals.forever() {
                if !hand_over(signal, &own) {
                    _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            }
        })?;
        Ok(listeners)
    });

    pub fn listen() -> Result<Listener, &'static io::Error> {
        LISTENERS.as_ref().map(Sender::subscribe)
    }

    pub async fn next(listener: &mut Listener) -> i32 {
        listener.recv().await.expect("the sender lives for ever, and sends a signal only once the last is taken")
    }

    /// Says whether the listeners took it.
    fn hand_over(signal: i32, listeners: &Sender<i32>) -> bool {
        let sent = Instant::now();
        if listeners.send(signal).is_err() {
            return false;
        }
        while !listeners.is_empty() && sent.elapsed() < PATIENCE {
            thread::sleep(POLL);
        }
        listeners.is_empty()
    }

    /// Whoever started mcproof may have set a signal aside, as `nohup` does.
    fn is_ignored(signal: i32) -> bool {
        // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only fills in the present one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        }
    }
}

#[cfg(windows)]
mod system {
    pub use tokio::signal::windows::{CtrlC as Listener, ctrl_c as listen};

    pub async fn next(listener: &mut Listener) -> i32 {
        listener.recv().await;
        super::SIGINT
    }
}
