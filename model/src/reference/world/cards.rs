//! The definitions of the tools for [cards](crate::reference::cards).

use super::{Entry, Hint, Presence};
use serde_json::json;

pub(super) fn entries() -> Vec<Entry> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let id = text("The id that card_create returned.");
    let (body, topic) = (text("What the card says."), text("One phrase."));
    let number = |least: u8, description: &str| json!({"type": "integer", "minimum": least, "maximum": 100, "description": description});
    let tool =
        |name, description, hint| Entry::tool(name, description, hint).with("outputSchema", json!({"type": "object"}));

    let create = json!({"text": body, "topic": topic, "urgent": {"type": "boolean", "description": "Tells the team."}});
    let page = json!({"limit": number(1, "The size of a page."), "offset": number(0, "How many to pass over.")});
    let additive = json!({"readOnlyHint": false, "destructiveHint": false, "openWorldHint": false});

    let mut tools = vec![
        tool("card_create", "Stores a new card, and returns its id.", Hint::Writes).with_input(create, &["text"]),
        tool("card_get", "Returns one card with its comments.", Hint::ReadOnly).with_input(json!({"id": id}), &["id"]),
        tool("card_list", "Lists your cards, a page at a time.", Hint::ReadOnly).with_input(page, &[]),
        tool("card_update", "Changes the fields that are given.", Hint::Idempotent)
            .with_input(json!({"id": id, "text": body, "topic": topic}), &["id"]),
        tool("card_append", "Puts a comment below a card.", Hint::Writes)
            .with_input(json!({"id": id, "comment": text("The remark.")}), &["id", "comment"])
            .with("annotations", additive),
        tool("card_delete", "Deletes a card for good.", Hint::Writes).with_input(json!({"id": id}), &["id"]),
    ];
    tools.iter_mut().for_each(|tool| tool.presence = Presence::WithCards);
    tools.push(tool("card_export", "Takes a second to count everything.", Hint::ReadOnly).present(Presence::Never));
    tools
}
