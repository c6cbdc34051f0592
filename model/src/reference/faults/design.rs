//! Legal designs that draw advice.

use super::{Fault, vocabulary::*};
use serde_json::{Value, json};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "design/resource-only-reads",
        description: "Names a resource `reset_counter`.",
        conditions: &[],
        tweaks: &[Redefine(COUNTER, Set("/name", r#""reset_counter""#))],
    },
    Fault {
        name: "design/constant-data-is-resource",
        description: "Returns the same manual from `media` each time.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("media"), Edit(return_manual))],
    },
    Fault {
        name: "design/prompt-is-for-user",
        description: "Tells the model when to call a prompt.",
        conditions: &[],
        tweaks: &[Redefine("plain", Set("/description", r#""Call this when the user asks for small talk.""#))],
    },
    Fault {
        name: "design/annotations-present",
        description: "Gives a tool no annotations.",
        conditions: &[],
        tweaks: &[Redefine("set_note", Remove("/annotations"))],
    },
    Fault {
        name: "design/annotations-consistent",
        description: "Marks `echo` both read-only and destructive.",
        conditions: &[],
        tweaks: &[Redefine("echo", Set("/annotations/destructiveHint", "true"))],
    },
    Fault {
        name: "design/annotations-consistent:name",
        description: "Marks `remove_extras` as only adding.",
        conditions: &[],
        tweaks: &[Redefine("remove_extras", Set("/annotations/destructiveHint", "false"))],
    },
    Fault {
        name: "design/description-present",
        description: "Gives a tool no description.",
        conditions: &[],
        tweaks: &[Redefine("media", Remove("/description"))],
    },
    Fault {
        name: "design/descriptions-distinct",
        description: "Describes two tools alike, in Chinese.",
        conditions: &[],
        tweaks: &[
            Redefine("media", Set("/description", r#""返回服务器的示例内容。""#)),
            Redefine("report", Set("/description", r#""获取服务器示例内容""#)),
        ],
    },
    Fault {
        name: "design/parameters-described",
        description: "Leaves a parameter undescribed.",
        conditions: &[],
        tweaks: &[Redefine("route", Remove("/inputSchema/properties/region/description"))],
    },
    Fault {
        name: "design/choices-as-enum",
        description: "Lists the regions in prose.",
        conditions: &[],
        tweaks: &[Redefine(
            "route",
            Set("/inputSchema/properties/region/description", r#""One of north, south or west.""#),
        )],
    },
    Fault {
        name: "design/json-has-output-schema",
        description: "Returns JSON from a tool with no outputSchema.",
        conditions: &[],
        tweaks: &[Redefine("add", Remove("/outputSchema"))],
    },
    Fault {
        name: "design/tool-can-succeed",
        description: "Fails every call of `route`.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("route"), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "design/context-budget",
        description: "Has a tool whose description is a book.",
        conditions: &[],
        tweaks: &[Redefine("media", Edit(|tool, _| tool["description"] = prose(12_000).into()))],
    },
    Fault {
        name: "design/definition-small",
        description: "Has a tool whose description is a manual.",
        conditions: &[],
        tweaks: &[Redefine("media", Edit(|tool, _| tool["description"] = prose(1200).into()))],
    },
    Fault {
        name: "design/few-tools",
        description: "Lists 40 more tools.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ResponseTo(Method::ListTools), Edit(add_tools))],
    },
    Fault {
        name: "design/result-small",
        description: "Returns a book from `media`.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("media"), Edit(|message, _| set_text(message, prose(12_000))))],
    },
];

fn prose(words: usize) -> String {
    "word ".repeat(words)
}

fn set_text(message: &mut Value, text: String) {
    message["result"]["content"] = json!([{"type": "text", "text": text}]);
}

fn add_tools(message: &mut Value, params: &Value) {
    if params.get("cursor").is_some() {
        return;
    }
    let Some(tools) = message["result"]["tools"].as_array_mut() else { return };
    for number in 1..=40 {
        tools.push(json!({
            "name": format!("get_shelf_{number}"),
            "description": format!("Says what is on shelf {number}."),
            "inputSchema": {"type": "object"},
            "annotations": {"readOnlyHint": true},
        }));
    }
}

fn return_manual(message: &mut Value, _: &Value) {
    set_text(message, "Call `add` to add, and `echo` to hear your own words. ".repeat(2));
}
