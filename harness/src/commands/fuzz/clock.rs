//! The time that one server may be fuzzed. Starting the server is not counted, up to as much time again.

use std::{cell::Cell, time::Duration};
use tokio::time::Instant;

/// How often a paused clock is read to see whether the time is up.
const RECHECK_PERIOD: Duration = Duration::from_millis(50);

pub struct Clock {
    /// `None` for a run that is bounded by its steps alone.
    time: Option<Duration>,
    began: Instant,
    /// The length of all pauses that have ended, and the start of the one that has not.
    paused: Cell<Duration>,
    paused_since: Cell<Option<Instant>>,
    /// The most time that pauses may add in all.
    allowance: Duration,
}

impl Clock {
    /// `startup` is how long the first start may take.
    pub fn start(time: Option<Duration>, startup: Duration) -> Self {
        let allowance = time.unwrap_or_default() + startup;
        Self { time, began: Instant::now(), paused: Cell::default(), paused_since: Cell::default(), allowance }
    }

    pub fn elapsed(&self) -> Duration {
        let paused = self.paused.get() + self.paused_since.get().map_or(Duration::ZERO, |since| since.elapsed());
        self.began.elapsed().saturating_sub(paused.min(self.allowance))
    }

    pub fn left(&self) -> Duration {
        self.time.map_or(Duration::MAX, |time| time.saturating_sub(self.elapsed()))
    }

    /// Does the work without counting its time.
    pub async fn pause_during<T>(&self, work: impl Future<Output = T>) -> T {
        let since = Instant::now();
        self.paused_since.set(Some(since));
        let output = work.await;

        self.paused_since.set(None);
        self.paused.set(self.paused.get() + since.elapsed());
        output
    }

    /// Does the work until the time is up.
    pub async fn limit<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let time_up = async {
            while !self.left().is_zero() {
                tokio::time::sleep(self.left().max(RECHECK_PERIOD)).await;
            }
        };
        tokio::select! {
            output = work => Some(output),
            () = time_up => None,
        }
    }
}
