//! Faults in listing and calling tools.

use super::{Fault, vocabulary::*};

const MIRRORED_ITEMS: &str = r#"{"type": "array", "items": {"type": "string", "x-mcp-header": "Stop"}}"#;
const UNKNOWN_TOOL_RESULT: &str = r#"{"content": [{"type": "text", "text": "Unknown tool."}], "isError": true}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "tools/capability-declared",
        description: "Lists tools without advertising them.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(Handshake, Remove("/result/capabilities/tools"))],
    },
    Fault {
        name: "tools/list-answered",
        description: "Advertises tools, and fails to list them.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListTools), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "tools/name-unique",
        description: "Has two tools named `add_extras`.",
        conditions: &[],
        tweaks: &[Redefine("ask_name", Set("/name", r#""add_extras""#))],
    },
    Fault {
        name: "tools/name-length",
        description: "Has a tool with a name of 129 characters.",
        conditions: &[],
        tweaks: &[Redefine("fail", Edit(|tool, _| tool["name"] = "f".repeat(129).into()))],
    },
    Fault {
        name: "tools/name-characters",
        description: "Has a tool with a space in its name.",
        conditions: &[],
        tweaks: &[Redefine("fail", Set("/name", r#""fail now""#))],
    },
    Fault {
        name: "tools/list-order-stable",
        description: "Lists its tools in another order each time.",
        conditions: &[],
        tweaks: &[Switch(ReordersTools)],
    },
    Fault {
        name: "tools/input-schema-valid",
        description: "Gives an argument the type `str`.",
        conditions: &[],
        tweaks: &[Redefine("echo", Set("/inputSchema/properties/text/type", r#""str""#))],
    },
    Fault {
        name: "jsonschema/valid-in-dialect",
        description: "Gives an output the type `int`.",
        conditions: &[],
        tweaks: &[Redefine("add", Set("/outputSchema/properties/sum/type", r#""int""#))],
    },
    Fault {
        name: "tools/header-name-is-token",
        description: "Mirrors an argument in a header with a space in its name.",
        conditions: &[],
        tweaks: &[Redefine("route", Set("/inputSchema/properties/region/x-mcp-header", r#""The Region""#))],
    },
    Fault {
        name: "tools/header-name-unique",
        description: "Mirrors two arguments in one header.",
        conditions: &[],
        tweaks: &[Redefine("route", Set("/inputSchema/properties/priority/x-mcp-header", r#""REGION""#))],
    },
    Fault {
        name: "tools/header-on-primitive",
        description: "Mirrors an object in a header.",
        conditions: &[],
        tweaks: &[Redefine("route", Set("/inputSchema/properties/parcel/x-mcp-header", r#""Parcel""#))],
    },
    Fault {
        name: "tools/header-statically-reachable",
        description: "Mirrors the items of an array in a header.",
        conditions: &[],
        tweaks: &[Redefine("route", Set("/inputSchema/properties/stops", MIRRORED_ITEMS))],
    },
    Fault {
        name: "tools/structured-matches-output-schema",
        description: "Returns a string for an integer.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("add"), Set("/result/structuredContent/sum", r#""many""#))],
    },
    Fault {
        name: "tools/structured-matches-output-schema:missing",
        description: "Returns only text from a tool with an outputSchema.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("add"), Remove("/result/structuredContent"))],
    },
    Fault {
        name: "tools/structured-matches-output-schema:after-writes",
        description: "Returns a null count after a write to the note, to the extras, and to the note again.",
        conditions: &[Fuzzing],
        tweaks: &[Switch(CountBreaksAfterSequence)],
    },
    Fault {
        name: "tools/structured-also-as-text",
        description: "Returns structured content with no text.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("add"), Set("/result/content", "[]"))],
    },
    Fault {
        name: "tools/embedded-implies-resources",
        description: "Embeds a resource, and offers none.",
        conditions: &[],
        tweaks: &[Withhold(Capability::Resources)],
    },
    Fault {
        name: "tools/unknown-is-protocol-error",
        description: "Answers a call of an unknown tool with `isError`.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::UnknownTool), SucceedWith(UNKNOWN_TOOL_RESULT))],
    },
    Fault {
        name: "tools/malformed-call-protocol-error",
        description: "Answers a malformed call with `isError`.",
        conditions: &[],
        tweaks: &[Act(
            ResponseToOddUse(Oddity::InvalidParams, Method::CallTool),
            SucceedWith(r#"{"content": [], "isError": true}"#),
        )],
    },
    Fault {
        name: "tools/inputs-validated",
        description: "Runs `echo` with any arguments.",
        conditions: &[],
        tweaks: &[Act(
            ArgumentsRefusedBy("echo"),
            SucceedWith(r#"{"content": [{"type": "text", "text": "undefined"}]}"#),
        )],
    },
    Fault {
        name: "tools/invalid-arguments-execution-error",
        description: "Answers invalid arguments with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::InvalidArguments), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "tools/execution-errors-in-result",
        description: "Refuses arguments in words, without `isError`.",
        conditions: &[],
        tweaks: &[Patch(ArgumentsRefusedBy("echo"), Remove("/result/isError"))],
    },
    Fault {
        name: "invariant/listed-before-called",
        description: "Still runs a tool that has left the list.",
        conditions: &[],
        tweaks: &[Switch(RunsDepartedTools)],
    },
    Fault {
        name: "invariant/listed-before-called:listed-unknown",
        description: "Lists `echo`, and does not know it when it is called.",
        conditions: &[],
        tweaks: &[Switch(ForgetsEcho)],
    },
];
