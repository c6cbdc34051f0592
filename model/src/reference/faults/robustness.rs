//! Faults that crash or hang the server, or that go beyond sensible limits.

use super::{Fault, vocabulary::*};
use serde_json::Value;

const LOG_MESSAGE: &str =
    r#"{"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "emergency", "data": 1}}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "robustness/no-crash",
        description: "Dies on a line that is not JSON.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::InvalidJson), Crash)],
    },
    Fault {
        name: "robustness/no-crash:invalid-utf8",
        description: "Dies on a line that is not UTF-8.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::InvalidUtf8), Crash)],
    },
    Fault {
        name: "robustness/no-crash:unknown-resource",
        description: "Dies when asked for a resource that does not exist.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::UnknownResource), Crash)],
    },
    Fault {
        name: "robustness/no-crash:empty-label",
        description: "Dies when `route` gets a parcel with an empty label.",
        conditions: &[Fuzzing],
        tweaks: &[Switch(CrashesOnEmptyLabel)],
    },
    Fault {
        name: "robustness/no-hang",
        description: "Stops answering after a line that is not JSON.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::InvalidJson), Hang)],
    },
    Fault {
        name: "limits/not-exceeded",
        description: "Nests a member 200 deep.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Edit(nest_deeply))],
    },
    Fault {
        name: "logging/rate-limited",
        description: "Logs in a burst when a session opens.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[
            Patch(ReactionTo(Method::Initialized), Set("", LOG_MESSAGE)),
            Act(ReactionTo(Method::Initialized), Flood),
        ],
    },
    Fault {
        name: "progress/rate-limited",
        description: "Reports the progress of `report` in tiny steps.",
        conditions: &[],
        tweaks: &[Switch(FloodsProgress)],
    },
];

fn nest_deeply(message: &mut Value, _: &Value) {
    message["result"]["nested"] = (0..200).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
}
