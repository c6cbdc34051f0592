//! Receives the signals that ask mcproof to end, so that it can stop its servers and write its reports first.

use crate::{Error, trace::Tracer};
use mcproof_model::EventKind;
use std::io;

pub const SIGINT: i32 = 2;
pub const SIGTERM: i32 = 15;

/// Receives signals for as long as it exists. At any other time, a signal ends the process as usual.
pub struct Signals(system::Listener);

impl Signals {
    pub fn listen() -> Result<Self, Error> {
        system::listen().map(Self).map_err(|error| {
            // The error is shared by all callers, so it is copied.
            let cause = io::Error::new(error.kind(), error.to_string());
            Error::System { action: "listen for signals", cause }
        })
    }

    /// Waits for a signal, and returns its number. Give a tracer if a real client has started mcproof as its server.
    pub async fn next(&mut self, tracer: Option<&Tracer>) -> i32 {
        let number = system::next(&mut self.0).await;

        match tracer {
            // SIGTERM is how a stdio client stops its server, so it is part of the conversation.
            Some(tracer) if number == SIGTERM => tracer.observe(0, &EventKind::Stopped),
            // Any other signal comes from a terminal, and neither side is to blame for what follows.
            Some(tracer) => tracer.end(),
            None => {}
        }
        number
    }
}

/// Makes a write beyond the limit on file sizes (`ulimit -f`) an ordinary error. By default it would kill mcproof.
#[cfg(unix)]
pub fn survive_file_size_limit() {
    static WAS_REACHED: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, &WAS_REACHED).ok();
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

    /// A listener that has not taken a signal in this time is stuck, perhaps writing to a pipe that nobody reads.
    const HAND_OVER_TIMEOUT: Duration = Duration::from_secs(10);
    const HAND_OVER_POLL_INTERVAL: Duration = Duration::from_millis(10);

    pub type Listener = Receiver<i32>;

    /// A thread of our own hands out the signals, because Tokio's handlers would go on swallowing them after the last
    /// listener is gone.
    static LISTENERS: LazyLock<io::Result<Sender<i32>>> = LazyLock::new(|| {
        let handled = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|signal| !is_ignored(*signal));
        let mut signals = signal_hook::iterator::Signals::new(handled)?;

        let listeners = Sender::new(1);
        let sender = listeners.clone();
        thread::Builder::new().spawn(move || {
            for signal in signals.forever() {
                if !hand_over(signal, &sender) {
                    signal_hook::low_level::emulate_default_handler(signal).ok();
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

    /// Returns whether the listeners took the signal.
    fn hand_over(signal: i32, listeners: &Sender<i32>) -> bool {
        let sent = Instant::now();
        if listeners.send(signal).is_err() {
            return false;
        }

        while !listeners.is_empty() && sent.elapsed() < HAND_OVER_TIMEOUT {
            thread::sleep(HAND_OVER_POLL_INTERVAL);
        }
        listeners.is_empty()
    }

    /// Whoever started mcproof may have chosen to ignore a signal, as `nohup` does.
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
