//! How long the fuzzer keeps a connection before it opens one in another way. On stdio, that is a restart.

use mcproof_model::Transport;
use tokio::time::Instant;

/// The steps of the first connection, and the most of any. Each lasts twice as long as all before it: early ones try
/// more ways of opening, and later ones keep restarts a small part of the run.
const FIRST_CONNECTION_STEPS: u64 = 400;
const MAX_STDIO_CONNECTION_STEPS: u64 = 400_000;
const MAX_HTTP_CONNECTION_STEPS: u64 = 20_000;
/// In a run that is bounded by time, a connection also lasts this many times as long as it took to open.
const LIFE_PER_OPENING: u32 = 8;

pub struct Lease {
    last_step: u64,
    end: Instant,
}

impl Lease {
    /// For a connection that has just been opened, after so many steps of the run. The opening `began` then.
    pub fn new(transport: Transport, steps: u64, began: Instant) -> Self {
        let max_steps = match transport {
            Transport::Stdio => MAX_STDIO_CONNECTION_STEPS,
            Transport::Http | Transport::Sse => MAX_HTTP_CONNECTION_STEPS,
        };
        Self {
            last_step: steps + (steps * 2).clamp(FIRST_CONNECTION_STEPS, max_steps),
            end: Instant::now() + began.elapsed() * LIFE_PER_OPENING,
        }
    }

    /// A run that is repeatable goes by its steps alone.
    pub fn is_over(&self, steps: u64, is_repeatable: bool) -> bool {
        steps > self.last_step && (is_repeatable || Instant::now() >= self.end)
    }
}
