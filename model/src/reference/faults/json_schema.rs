//! Faults in the dialects of JSON Schema, and in the values of schemas.

use super::{Fault, vocabulary::*};
use serde_json::Value;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "jsonschema/prefer-2020-12",
        description: "Writes a schema in draft 7.",
        conditions: &[],
        tweaks: &[Redefine("echo", Set("/inputSchema/$schema", r#""http://json-schema.org/draft-07/schema#""#))],
    },
    Fault {
        name: "jsonschema/default-2020-12",
        description: "Skips `dependentRequired`.",
        conditions: &[],
        tweaks: &[Switch(IgnoresDependencies)],
    },
    Fault {
        name: "jsonschema/declared-dialect-honoured",
        description: "Names draft 7, and skips its `dependencies`.",
        conditions: &[],
        tweaks: &[Redefine("job", Edit(rewrite_in_draft_7)), Switch(IgnoresDependencies)],
    },
    Fault {
        name: "headers/param-integer-safe",
        description: "Gives a mirrored integer the default 2^53.",
        conditions: &[Over(Http)],
        tweaks: &[Redefine("route", Set("/inputSchema/properties/priority/default", "9007199254740992"))],
    },
];

fn rewrite_in_draft_7(tool: &mut Value, _: &Value) {
    let schema = &mut tool["inputSchema"];
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["dependencies"] = schema.as_object_mut().and_then(|members| members.remove("dependentRequired")).into();
}
