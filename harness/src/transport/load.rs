//! Bounds the load on a server: how many requests may wait for the head of their response at one time.

use std::{sync::Mutex, time::Duration};
use tokio::sync::{Semaphore, SemaphorePermit};

const ON_THIS_MACHINE: usize = 32;
/// A server on another machine may be someone's production. Its bound begins at the least, and grows to the most for
/// as long as its latency holds.
const LEAST_ELSEWHERE: usize = 4;
const MOST_ELSEWHERE: usize = 16;
/// The latency holds up to twice the lowest, and this much more for the work of a handler.
const MARGIN: Duration = Duration::from_millis(50);

#[derive(Debug)]
pub struct Load {
    slots: Semaphore,
    least: usize,
    most: usize,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    bound: usize,
    lowest_latency: Duration,
}

/// One request's share of the load.
pub struct Slot<'a> {
    load: &'a Load,
    permit: SemaphorePermit<'a>,
}

impl Load {
    pub fn on_this_machine() -> Self {
        Self::between(ON_THIS_MACHINE, ON_THIS_MACHINE)
    }

    pub fn elsewhere() -> Self {
        Self::between(LEAST_ELSEWHERE, MOST_ELSEWHERE)
    }

    fn between(least: usize, most: usize) -> Self {
        let state = State { bound: least, lowest_latency: Duration::MAX };
        Self { slots: Semaphore::new(least), least, most, state: state.into() }
    }

    pub async fn slot(&self) -> Slot<'_> {
        Slot { load: self, permit: self.slots.acquire().await.expect("the semaphore is never closed") }
    }
}

impl Slot<'_> {
    /// Gives the slot back, and moves the bound by one. There is no latency if the server has asked for a pause.
    pub fn release(self, latency: Option<Duration>) {
        let Self { load, permit } = self;
        let mut state = load.state.lock().expect("nothing panics with the lock");
        state.lowest_latency = state.lowest_latency.min(latency.unwrap_or(Duration::MAX));

        let holds = latency.is_some_and(|latency| latency <= state.lowest_latency * 2 + MARGIN);
        if holds && state.bound < load.most {
            state.bound += 1;
            load.slots.add_permits(1);
        } else if !holds && state.bound > load.least {
            state.bound -= 1;
            permit.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn bound_after(load: &Load, responses: usize, milliseconds: Option<u64>) -> usize {
        for _ in 0..responses {
            load.slot().await.release(milliseconds.map(Duration::from_millis));
        }
        load.slots.available_permits()
    }

    #[tokio::test]
    async fn the_bound_grows_only_while_the_latency_holds() {
        let load = Load::elsewhere();
        assert_eq!(bound_after(&load, 0, None).await, 4);
        assert_eq!(bound_after(&load, 3, Some(100)).await, 7);
        assert_eq!(bound_after(&load, 99, Some(250)).await, 16);
        assert_eq!(bound_after(&load, 2, Some(251)).await, 14);
        assert_eq!(bound_after(&load, 99, None).await, 4);
    }
}
