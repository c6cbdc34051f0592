//! Faults in the fixtures of the official suite.

use super::{Fault, vocabulary::*};
use serde_json::{Value, json};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "fixture/tool-results",
        description: "Drops the image of a mixed result.",
        conditions: &[],
        tweaks: &[Patch(
            ResponseAbout("test_multiple_content_types"),
            Set("/result/content/1", r#"{"type": "text", "text": ""}"#),
        )],
    },
    Fault {
        name: "fixture/prompt-messages",
        description: "Leaves the arguments out of a prompt.",
        conditions: &[],
        tweaks: &[Patch(
            ResponseAbout("test_prompt_with_arguments"),
            Set("/result/messages/0/content/text", r#""Say something.""#),
        )],
    },
    Fault {
        name: "fixture/resource-contents",
        description: "Gives a resource no `mimeType`.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("test://static-text"), Remove("/result/contents/0/mimeType"))],
    },
    Fault {
        name: "fixture/notifications-sent",
        description: "Sends no progress.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::Progress), Drop)],
    },
    Fault {
        name: "fixture/changes-announced",
        description: "Changes its prompts in silence.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::PromptsChanged), Drop)],
    },
    Fault {
        name: "fixture/input-requested",
        description: "Ends after the first of two rounds.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("test_input_required_result_multi_round"), Edit(skip_round))],
    },
    Fault {
        name: "fixture/input-requested:defaults",
        description: "Drops a default from a form.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ELICITATION, Remove("/params/requestedSchema/properties/verified/default"))],
    },
];

fn skip_round(message: &mut Value, _: &Value) {
    if message["result"]["inputRequests"].get("step2").is_some() {
        message["result"] = json!({"resultType": "complete", "content": [], "_meta": message["result"]["_meta"]});
    }
}
