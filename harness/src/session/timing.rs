//! The clock of a live run, and how quickly the other side answers.

use mcproof_model::{Event, Mark};
use std::time::Duration;
use tokio::time::Instant;

/// Gives events their times. It can be put forward, so that a scenario need not wait for a cache to expire.
pub struct Clock {
    began: Instant,
    ahead: Duration,
}

impl Clock {
    pub fn start() -> Self {
        Self { began: Instant::now(), ahead: Duration::ZERO }
    }

    /// The time since the run began.
    pub fn now(&self) -> Duration {
        self.began.elapsed() + self.ahead
    }

    pub fn advance(&mut self, time: Duration) {
        self.ahead += time;
    }
}

/// How the other side is getting through its requests.
pub struct Pace {
    latest_progress: Instant,
    /// The mark of the latest-sent request that has been completed.
    latest_completed: u64,
    quickest_answer: Option<Duration>,
}

impl Default for Pace {
    fn default() -> Self {
        Self { latest_progress: Instant::now(), latest_completed: 0, quickest_answer: None }
    }
}

impl Pace {
    /// The time of the latest sign that the other side is working. Time-outs count from here.
    pub fn latest_progress(&self) -> Instant {
        self.latest_progress
    }

    /// A number that grows whenever a request is completed that was sent after all others completed so far.
    pub fn latest_completed(&self) -> u64 {
        self.latest_completed
    }

    /// The shortest time in which a request has been answered.
    pub fn quickest_answer(&self) -> Option<Duration> {
        self.quickest_answer
    }

    /// Keeps the coming pause from counting as silence, since it is mcproof that holds a request back.
    pub fn excuse(&mut self, pause: Duration) {
        self.latest_progress = self.latest_progress.max(Instant::now() + pause);
    }

    pub(super) fn note_progress(&mut self) {
        self.latest_progress = Instant::now();
    }

    pub(super) fn has_completed_after(&self, request: Mark) -> bool {
        self.latest_completed > request.0
    }

    pub(super) fn note_completion(&mut self, request: &Event, answered: Option<Duration>) {
        self.latest_completed = self.latest_completed.max(request.mark.0);

        if let Some(answered) = answered {
            let took = answered.saturating_sub(request.at);
            self.quickest_answer = Some(self.quickest_answer.map_or(took, |quickest| quickest.min(took)));
        }
    }
}
