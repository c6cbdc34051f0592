//! Legal designs that draw advice.

use super::{table, vocabulary::*};
use serde_json::{Value, json};

table! {
    "design/resource-only-reads" "Names a resource `reset_counter`.": Define(COUNTER, Set("/name", r#""reset_counter""#));
    "design/constant-data-is-resource" "Returns the same manual from `media` each time.":
        Patch(About("media"), With(|message, _| say(message, "Call `add` to add, and `echo` to hear your own words. ".repeat(2))));
    "design/prompt-is-for-user" "Tells the model when to call a prompt.":
        Define("plain", Set("/description", r#""Call this when the user asks for small talk.""#));
    "design/annotations-present" "Gives a tool no annotations.": Define("set_note", Remove("/annotations"));
    "design/annotations-consistent" "Marks `echo` both read-only and destructive.": Define("echo", Set("/annotations/destructiveHint", "true"));
    "design/annotations-consistent:name" "Marks `remove_extras` as only adding.": Define("remove_extras", Set("/annotations/destructiveHint", "false"));
    "design/description-present" "Gives a tool no description.": Define("media", Remove("/description"));
    "design/descriptions-distinct" "Describes two tools alike, in Chinese.":
        Define("media", Set("/description", r#""返回服务器的示例内容。""#)), Define("report", Set("/description", r#""获取服务器示例内容""#));
    "design/parameters-described" "Leaves a parameter undescribed.": Define("route", Remove("/inputSchema/properties/region/description"));
    "design/choices-as-enum" "Lists the regions in prose.":
        Define("route", Set("/inputSchema/properties/region/description", r#""One of north, south or west.""#));
    "design/json-has-output-schema" "Returns JSON from a tool with no outputSchema.": Define("add", Remove("/outputSchema"));
    "design/tool-can-succeed" "Fails every call of `route`.": Patch(About("route"), Code(INTERNAL_ERROR));
    "design/context-budget" "Has a tool whose description is a book.": Define("media", With(|tool, _| tool["description"] = prose(12_000).into()));
    "design/definition-small" "Has a tool whose description is a manual.": Define("media", With(|tool, _| tool["description"] = prose(1200).into()));
    "design/few-tools" [In(V2025_11_25)] "Lists 40 more tools.": Patch(Reply(Method::ListTools), With(add_tools));
    "design/result-small" "Returns a book from `media`.": Patch(About("media"), With(|message, _| say(message, prose(12_000))));
}

fn prose(words: usize) -> String {
    "word ".repeat(words)
}

fn say(message: &mut Value, text: String) {
    message["result"]["content"] = json!([{"type": "text", "text": text}]);
}

fn add_tools(message: &mut Value, params: &Value) {
    let tool = |number| {
        let (name, description) = (format!("get_shelf_{number}"), format!("Says what is on shelf {number}."));
        json!({"name": name, "description": description, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}})
    };
    if let Some(tools) = message["result"]["tools"].as_array_mut().filter(|_| params.get("cursor").is_none()) {
        tools.extend((1..=40).map(tool));
    }
}
