//! Legal servers that a host refuses or alters.

use super::{Fault, vocabulary::*};
use serde_json::{Value, json};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "host/tool-name",
        description: "Has a dot in the name of a tool.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListTools), Edit(|message, params| add_tools(message, params, &["a.b"])))],
    },
    Fault {
        name: "host/schema-root",
        description: "Has `anyOf` at the root of an input schema.",
        conditions: &[],
        tweaks: &[Redefine("add", Set("/inputSchema/anyOf", r#"[{"required": ["a"]}, {"required": ["b"]}]"#))],
    },
    Fault {
        name: "host/schema-keywords",
        description: "Has a parameter that is a tuple of draft-07.",
        conditions: &[],
        tweaks: &[
            Redefine("echo", Set("/inputSchema/$schema", r#""http://json-schema.org/draft-07/schema#""#)),
            Redefine("echo", Set("/inputSchema/properties/at", r#"{"type": "array", "items": [{"type": "number"}]}"#)),
        ],
    },
    Fault {
        name: "host/schema-types",
        description: "Has an array without `items`.",
        conditions: &[],
        tweaks: &[Redefine("echo", Set("/inputSchema/properties/tags", r#"{"type": "array"}"#))],
    },
    Fault {
        name: "host/schema-types:boolean",
        description: "Has `true` for the schema of a parameter.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Redefine("echo", Set("/inputSchema/properties/anything", "true"))],
    },
    Fault {
        name: "host/tool-definition",
        description: "Gives a tool an empty description.",
        conditions: &[],
        tweaks: &[Redefine("echo", Set("/description", r#""""#))],
    },
    Fault {
        name: "host/tool-list",
        description: "Lists two tools whose names differ only in a special character.",
        conditions: &[],
        tweaks: &[Patch(
            ResponseTo(Method::ListTools),
            Edit(|message, params| add_tools(message, params, &["a.b", "a_b"])),
        )],
    },
    Fault {
        name: "host/opening",
        description: "Has instructions of 5,000 characters.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(
            ResponseTo(Method::Initialize),
            Edit(|message, _| replace(message, "/result/instructions", "word ".repeat(1000))),
        )],
    },
    Fault {
        name: "host/tool-result",
        description: "Returns only `structuredContent` from `add`.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("add"), Edit(|message, _| replace(message, "/result/content", json!([]))))],
    },
];

/// They go on the first page.
fn add_tools(message: &mut Value, params: &Value, names: &[&str]) {
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object", "properties": {}}});
    if let Some(Value::Array(tools)) = message.pointer_mut("/result/tools")
        && params.get("cursor").is_none()
    {
        tools.extend(names.iter().map(tool));
    }
}
