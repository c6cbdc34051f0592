//! Work that the server has put off until a later time.

use super::{Output, cards::Work, request::Request, state::Write};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Job {
    Send(Output),
    ContinueSlowCall {
        request: Request,
        steps_done: u8,
    },
    /// Does the next step of the task with this id.
    ContinueTask(String),
    Cards(Request, Work),
    Commit(Write),
    WriteInBackground,
}

/// Jobs with the times at which they are due, soonest first. Jobs that are due together keep their order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Timers(Vec<(Duration, Job)>);

impl Timers {
    pub fn add(&mut self, due: Duration, job: Job) {
        let place = self.0.partition_point(|(other, _)| *other <= due);
        self.0.insert(place, (due, job));
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.0.first().map(|(due, _)| *due)
    }

    pub fn pop_due(&mut self, now: Duration) -> Option<Job> {
        if self.next_deadline()? > now {
            return None;
        }
        let (_, job) = self.0.remove(0);
        Some(job)
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.0.iter().map(|(_, job)| job)
    }

    pub fn retain(&mut self, mut is_kept: impl FnMut(&Job) -> bool) {
        self.0.retain(|(_, job)| is_kept(job));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
