//! The members of a tool beside its name and what its input schema says.

use super::{Excess, length_over};
use crate::{hosts::DefinitionLimit, rule::prelude::*, wire};
use serde_json::Value;

pub static DEFINITION: Rule = Rule {
    id: "host/tool-definition",
    side: Side::Server,
    levels: &[(Level::Host, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "Hosts can read a tool's definition, and pass all of its descriptions on to the model.",
    fix: "Keep descriptions short but not empty, keep the schema under 5,000 bytes, and leave out what is `null`.",
};

pub fn describe(limit: DefinitionLimit) -> String {
    match limit {
        DefinitionLimit::DescriptionLength(most) => format!("A description of over {most} characters"),
        DefinitionLimit::EmptyDescription => "An empty description".into(),
        DefinitionLimit::NoInputSchema => "No `inputSchema`".into(),
        DefinitionLimit::Unparsable => {
            "`null` as `description` or `required`, or an `outputSchema` that is not for an object".into()
        }
    }
}

pub fn excess(limit: DefinitionLimit, tool: &Value) -> Option<Excess> {
    let found = |edit, what: &str, pointer| Some(Excess::new(&DEFINITION, edit, what, pointer));

    match limit {
        DefinitionLimit::DescriptionLength(most) => {
            let what =
                format!("has a description of {} characters", length_over(wire::text(&tool["description"]), most)?);
            found("Shorten the description, and put what matters first.", &what, "/description")
        }
        DefinitionLimit::EmptyDescription if tool["description"] == "" => {
            found("Describe the tool.", "has an empty description", "/description")
        }
        DefinitionLimit::NoInputSchema if tool["inputSchema"].is_null() => {
            found(r#"Give it `{"type": "object", "properties": {}}`."#, "has no inputSchema", "/inputSchema")
        }
        DefinitionLimit::Unparsable => {
            let is_null = |pointer: &&str| tool.pointer(pointer).is_some_and(Value::is_null);
            if let Some(pointer) = ["/description", "/inputSchema/required"].into_iter().find(is_null) {
                return found("Leave the member out.", &format!("has null at {pointer}"), pointer);
            }

            tool.get("outputSchema").filter(|schema| schema["type"] != "object")?;
            found("Wrap the output in an object.", "has an outputSchema that is not for an object", "/outputSchema")
        }
        DefinitionLimit::EmptyDescription | DefinitionLimit::NoInputSchema => None,
    }
}
