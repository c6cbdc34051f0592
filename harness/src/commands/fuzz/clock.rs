//! The time that one server may be fuzzed. Starting the server is not counted, up to as much time again.

use std::{cell::Cell, time::Duration};
use tokio::time::Instant;

/// How often a clock that stands still is looked at.
const TICK: Duration = Duration::from_millis(50);

pub struct Clock {
    /// `None` for a run that is bounded by its steps alone.
    time: Option<Duration>,
    began: Instant,
    /// The time for which it has stood still, and since when it does so now.
    stood: Cell<Duration>,
    standing_since: Cell<Option<Instant>>,
    /// The longest that it may stand still in all.
    allowance: Duration,
}

impl Clock {
    /// `startup` is how long the first start may take.
    pub fn start(time: Option<Duration>, startup: Duration) -> Self {
        let allowance = time.unwrap_or_default() + startup;
        Self { time, began: Instant::now(), stood: Cell::default(), standing_since: Cell::default(), allowance }
    }

    pub fn elapsed(&self) -> Duration {
        let stood = self.stood.get() + self.standing_since.get().map_or(Duration::ZERO, |since| since.elapsed());
        self.began.elapsed().saturating_sub(stood.min(self.allowance))
    }

    pub fn left(&self) -> Duration {
        self.time.map_or(Duration::MAX, |time| time.saturating_sub(self.elapsed()))
    }

    /// Stands still during the work.
    pub async fn without<T>(&self, work: impl Future<Output = T>) -> T {
        let since = Instant::now();
        self.standing_since.set(Some(since));
        let output = work.await;

        self.standing_since.set(None);
        self.stood.set(self.stood.get() + since.elapsed());
        output
    }

    /// Does the work until the time is up.
    pub async fn limit<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let time_up = async {
            while !self.left().is_zero() {
                tokio::time::sleep(self.left().max(TICK)).await;
            }
        };
        tokio::select! {
            output = work => Some(output),
            () = time_up => None,
        }
    }
}
