//! What the generator remembers from step to step.

use mcproof_scenarios::Step;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Memory {
    /// The arguments that the user has given, each with the name of its tool.
    pub examples: Vec<(String, Value)>,
    /// The names of the subscriptions that are open.
    pub subscriptions: Vec<String>,
    /// The latest call of this sequence that was waited for.
    pub last_call: Option<Step>,
    /// How many calls of slow tools this sequence has chosen.
    pub slow_calls: u32,
    /// The awkward request ids that this connection has not used yet.
    pub unused_ids: Vec<Value>,
    pub pauses: Pauses,
    /// Makes names and ids unique. It grows with the steps, so it is also the clock by which pauses are spaced.
    serial: u64,
}

/// For each kind of step that needs real time to pass, the serial number from which it may be taken again.
///
/// Each comes later than the last by a growing distance, so that together they take a small part of any run.
#[derive(Default)]
pub struct Pauses {
    pub next_slow_race: u64,
    pub next_wait_after_unsubscribing: u64,
    pub next_wait_for_task: u64,
}

impl Memory {
    pub fn new(examples: Vec<(String, Value)>) -> Self {
        Self { examples, ..Self::default() }
    }

    pub fn begin_sequence(&mut self) {
        self.last_call = None;
        self.slow_calls = 0;
    }

    pub fn begin_connection(&mut self) {
        self.unused_ids =
            vec![json!(0), json!(""), json!("0"), json!(-1), json!("null"), json!(1), json!("1"), json!("01")];
    }

    pub fn serial(&self) -> u64 {
        self.serial
    }

    pub fn unique_number(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn unique_name(&mut self, prefix: &str) -> String {
        format!("{prefix}{}", self.unique_number())
    }
}
