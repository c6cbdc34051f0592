//! Faults in reporting internal failures, and in requests or data that should have been refused.

use super::{Fault, vocabulary::*};
use serde_json::{Value, json};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "resources/internal-error-code",
        description: "Fails inside with the code 0 when the logo is read.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout(LOGO), Edit(fail_inside))],
    },
    Fault {
        name: "prompts/internal-error-code",
        description: "Fails inside with the code 0 when a prompt is got.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("plain"), Edit(fail_inside))],
    },
    Fault {
        name: "completion/internal-error-code",
        description: "Fails inside with the code 0 when it completes.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Complete), Edit(fail_inside))],
    },
    Fault {
        name: "logging/internal-error-code",
        description: "Fails inside with the code 0 when a level is set.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::SetLevel), Edit(fail_inside))],
    },
    Fault {
        name: "tasks/internal-error-code",
        description: "Fails inside with the code 0 when tasks are listed.",
        conditions: &[In(V2025_11_25), ToolCalls],
        tweaks: &[Patch(ResponseTo(Method::ListTasks), Edit(fail_inside))],
    },
    Fault {
        name: "completion/inputs-validated",
        description: "Completes a request that names no argument.",
        conditions: &[],
        tweaks: &[Act(
            ResponseToOddUse(Oddity::InvalidParams, Method::Complete),
            SucceedWith(r#"{"completion": {"values": ["Ada"]}}"#),
        )],
    },
    Fault {
        name: "resources/text-is-text",
        description: "Returns the logo's bytes as text.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout(LOGO), Edit(bytes_as_text))],
    },
];

fn fail_inside(message: &mut Value, _: &Value) {
    *message = error(message["id"].take(), 0, "Internal error.");
}

fn bytes_as_text(message: &mut Value, _: &Value) {
    message["result"]["contents"] =
        json!([{"uri": LOGO, "mimeType": "image/png", "text": "\u{fffd}PNG\r\n\u{1a}\n\0\0"}]);
}
