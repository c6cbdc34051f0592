//! What the calls of one tool have shown: how many succeeded, with which arguments, and how quickly.

use mcproof_model::waits::SLOW_REQUEST;
use mcproof_reports::ToolCalls;
use serde_json::Value;
use std::time::Duration;

/// The first results of a tool are all read for values, and after this many only one in this many is.
const READ_ONE_IN: u64 = 32;
/// A tool is slow if more than one in this many of its calls are.
const SLOW_ONE_IN: u64 = 10;

#[derive(Default)]
pub struct CallRecord {
    counts: ToolCalls,
    /// The calls that took long, or were given up on.
    slow_calls: u64,
    first_success: Option<Success>,
}

struct Success {
    arguments: Value,
    latency: Duration,
}

impl CallRecord {
    pub fn note_call(&mut self, has_succeeded: bool) {
        self.counts.calls += 1;
        if has_succeeded {
            self.counts.successes += 1;
        }
    }

    pub fn note_time(&mut self, took: Duration) {
        if took >= SLOW_REQUEST {
            self.note_slow();
        }
    }

    pub fn note_slow(&mut self) {
        self.slow_calls += 1;
    }

    pub fn note_success(&mut self, took: Duration, arguments: impl FnOnce() -> Value) {
        let Some(first) = &mut self.first_success else {
            self.first_success = Some(Success { arguments: arguments(), latency: took });
            return;
        };

        // One slow call may be the machine's doing, so a quicker one with the same arguments corrects it.
        if first.latency >= SLOW_REQUEST && took < first.latency && first.arguments == arguments() {
            first.latency = took;
        }
    }

    pub fn counts(&self) -> ToolCalls {
        self.counts
    }

    pub fn proven_arguments(&self) -> Option<&Value> {
        self.first_success.as_ref().map(|success| &success.arguments)
    }

    pub fn latency(&self) -> Option<Duration> {
        self.first_success.as_ref().map(|success| success.latency)
    }

    pub fn is_quick(&self) -> bool {
        self.latency().is_some_and(|latency| latency < SLOW_REQUEST)
    }

    pub fn is_slow(&self) -> bool {
        self.slow_calls * SLOW_ONE_IN > self.counts.calls
    }

    /// A single slow call may be the machine's doing.
    pub fn is_surely_slow(&self) -> bool {
        self.is_slow() && self.slow_calls > 1
    }

    /// Whether the latest result is to be searched for values that later calls can use.
    pub fn is_result_worth_reading(&self) -> bool {
        self.counts.successes < READ_ONE_IN || self.counts.successes.is_multiple_of(READ_ONE_IN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_call_does_not_make_a_slow_tool() {
        let mut record = CallRecord::default();
        let mut call = |argument: u8, took: Duration| {
            record.note_call(true);
            record.note_time(took);
            record.note_success(took, || argument.into());
            (record.is_quick(), record.is_surely_slow())
        };

        let (slow, quick) = (SLOW_REQUEST, SLOW_REQUEST / 2);
        let calls = [call(1, slow), call(2, quick), call(1, quick), call(1, slow)];
        assert_eq!(calls, [(false, false), (false, false), (true, false), (true, true)]);
    }
}
