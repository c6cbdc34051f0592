//! The time that the reference server is told.

use std::time::{Duration, SystemTime};
use tokio::time::{Instant, sleep_until};

/// The time since 1970. Unlike the system's clock, it never runs backwards.
pub struct Clock {
    started: Instant,
    time_at_start: Duration,
}

impl Clock {
    pub fn start() -> Self {
        Self { started: Instant::now(), time_at_start: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }

    pub fn now(&self) -> Duration {
        self.time_at_start + self.started.elapsed()
    }

    /// With no deadline, it waits for ever.
    pub async fn wait_for(&self, deadline: Option<Duration>) {
        match deadline {
            Some(deadline) => sleep_until(self.started + deadline.saturating_sub(self.time_at_start)).await,
            None => std::future::pending().await,
        }
    }
}
