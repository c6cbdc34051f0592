//! The definitions of what the server offers by default. `docs/reference-server.md` describes each.

use super::{
    CLOCK, COUNTER, EXTRA, Entry, FILES, GREETING, Hint, INTERFACE, LOGO, NOTE, PROFILE, Presence, RANDOM, SKILL,
    SQUARES, VAULT, object_schema,
};
use crate::{ListKind, reference::content::PNG};
use serde_json::json;

const EXTRA_DESCRIPTION: &str = "Comes and goes with the extras.";

pub(super) fn entries() -> Vec<Entry> {
    let extra_tool = Entry::tool("extra", EXTRA_DESCRIPTION, Hint::ReadOnly).present(Presence::WithExtras);
    [plain_tools(), task_tools(), vec![extra_tool], resources(), prompts()].into_iter().flatten().collect()
}

fn plain_tools() -> Vec<Entry> {
    use Hint::{Idempotent, ReadOnly, Writes};

    let integer_output = |member: &str| object_schema(json!({member: {"type": "integer"}}), &[member]);
    let term = json!({"type": "integer", "minimum": -1_000_000, "maximum": 1_000_000, "description": "A term."});
    let text = json!({"text": {"type": "string"}});
    let icon = json!({"src": format!("data:image/png;base64,{PNG}"), "mimeType": "image/png", "sizes": ["1x1"]});
    let route = json!({
        "region": {"type": "string", "description": "The destination.", "x-mcp-header": "Region"},
        "priority": {
            "type": "integer",
            "minimum": 0,
            "maximum": 9,
            "description": "9 goes first.",
            "x-mcp-header": "Priority",
        },
        "parcel": object_schema(json!({"label": {"type": "string"}}), &["label"]),
    });

    vec![
        Entry::tool("add", "Adds two integers.", ReadOnly)
            .with_input(json!({"a": term, "b": term}), &["a", "b"])
            .with("outputSchema", integer_output("sum")),
        Entry::tool("add_extras", "Adds a tool, a resource and a prompt.", Idempotent),
        Entry::tool("ask_name", "Asks the user for a name, in a form.", ReadOnly),
        Entry::tool("echo", "Returns its text.", ReadOnly)
            .with_input(text.clone(), &["text"])
            .with("icons", json!([icon])),
        Entry::tool("fail", "Fails, unless it is told to recover.", ReadOnly)
            .with_input(json!({"recover": {"type": "boolean"}}), &[]),
        Entry::tool("increment", "Adds one to the counter.", Writes).with("outputSchema", integer_output("count")),
        Entry::tool("list_roots", "Asks the client for its roots, and counts them.", ReadOnly),
        Entry::tool("media", "Returns each kind of content that the revision has.", ReadOnly),
        Entry::tool("remove_extras", "Removes what add_extras adds.", Idempotent),
        Entry::tool("report", "Reports progress, and logs at three levels.", ReadOnly),
        Entry::tool("route", "Says where a parcel would go. Two arguments travel in headers.", ReadOnly)
            .with_input(route, &["region"]),
        Entry::tool("set_note", "Replaces the text of the note.", Idempotent).with_input(text, &["text"]),
        Entry::tool("sign_in", "Sends the user to a URL.", ReadOnly),
        Entry::tool("slow", "Takes 300 ms, and can be cancelled.", ReadOnly)
            .with_input(json!({"label": {"type": "string", "description": "Tells one call from another."}}), &[]),
        Entry::tool("summarize", "Asks the client's model for a summary, with a tool if the client allows.", ReadOnly),
    ]
}

fn task_tools() -> Vec<Entry> {
    let tool = |name, description, task_support: &str| {
        Entry::tool(name, description, Hint::ReadOnly).with("execution", json!({"taskSupport": task_support}))
    };
    let task_only = |name, description| tool(name, description, "required").present(Presence::WithTasks);
    let job_input = json!({
        "type": "object",
        "properties": {
            "owner": {"type": "string", "description": "Who asks."},
            "team": {"type": "string", "description": "The owner's team."},
        },
        "dependentRequired": {"owner": ["team"]},
    });

    vec![
        tool("job", "Does three short steps, as a task if it is asked to.", "optional").with("inputSchema", job_input),
        task_only("asking_job", "Runs as a task, and asks the user two questions."),
        task_only("broken_job", "Starts a task that breaks with a JSON-RPC error."),
        task_only("failing_job", "Works in the background, and comes to `isError`."),
    ]
}

fn resources() -> Vec<Entry> {
    let text = |kind, uri, description| Entry::new(kind, uri, description).with("mimeType", "text/plain".into());
    let resource = |uri, description| text(ListKind::Resources, uri, description);
    let template = |uri, description| text(ListKind::Templates, uri, description);

    vec![
        resource(COUNTER, "The number of calls of increment."),
        resource(GREETING, "Text outside ASCII.").with("annotations", json!({"lastModified": "2026-01-02T03:04:05Z"})),
        resource(LOGO, "A binary resource.").with("mimeType", "image/png".into()),
        resource(NOTE, "What set_note last wrote."),
        resource(PROFILE, "Differs by caller."),
        resource(VAULT, "For the first caller alone.").present(Presence::ForFirstCaller),
        resource(EXTRA, EXTRA_DESCRIPTION).present(Presence::WithExtras),
        resource(CLOCK, "The time.").present(Presence::Never),
        resource(RANDOM, "Another number at each read.").present(Presence::Never),
        resource(SKILL, "How to greet.").with("mimeType", "text/markdown".into()).present(Presence::Never),
        resource(INTERFACE, "What echo shows.")
            .with("mimeType", "text/html;profile=mcp-app".into())
            .present(Presence::Never),
        template(FILES, "A file in a folder that holds only readme.txt.").with("name", "notes".into()),
        template(SQUARES, "The square of a number."),
    ]
}

fn prompts() -> Vec<Entry> {
    let prompt = |name, description| Entry::new(ListKind::Prompts, name, description);

    vec![
        prompt("greet", "Greets someone by name.").with("arguments", json!([{"name": "name", "required": true}])),
        prompt("picture", "Holds an image."),
        prompt("plain", "Holds text."),
        prompt("quote", "Embeds a resource."),
        prompt("sound", "Holds audio, where the revision has it."),
        prompt("extra_prompt", EXTRA_DESCRIPTION).present(Presence::WithExtras),
    ]
}
