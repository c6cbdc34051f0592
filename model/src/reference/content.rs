//! Reading resources, getting prompts, and completing their arguments.

use super::{
    fixtures::{BINARY, TEMPLATE, variable},
    scripts::Script,
    server::{Call, Turn},
    tweak::Switch,
    world::{CLOCK, COUNTER, Entry, FILES, GREETING, LOGO, NOTE, PNG, PROFILE, Presence, RANDOM, SQUARES, VAULT},
};
use crate::{ListKind, Oddity, Revision, wire};
use serde_json::{Value, json};

const GREETING_TEXT: &str = "Grüße, 世界 🌍";
/// The header of a WAV file with no samples.
const WAV: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEARKwAAIhYAQACABAAZGF0YQAAAAA=";

pub(super) fn text(text: impl Into<String>) -> Value {
    wire::object([("type", "text".into()), ("text", text.into().into())])
}

pub(super) fn image() -> Value {
    json!({"type": "image", "data": PNG, "mimeType": "image/png"})
}

pub(super) fn audio(revision: Revision) -> Value {
    match revision {
        Revision::V2024_11_05 => text("(silence)"),
        _ => json!({"type": "audio", "data": WAV, "mimeType": "audio/wav"}),
    }
}

pub(super) fn embedded() -> Value {
    json!({"type": "resource", "resource": {"uri": GREETING, "mimeType": "text/plain", "text": GREETING_TEXT}})
}

pub(super) fn link(revision: Revision) -> Value {
    if revision < Revision::V2025_06_18 {
        text(LOGO)
    } else {
        json!({"type": "resource_link", "uri": LOGO, "name": "logo"})
    }
}

pub(super) fn prompt(content: Value) -> Value {
    json!({"messages": [{"role": "user", "content": content}]})
}

fn squared(uri: &str) -> Option<u32> {
    uri.strip_prefix(SQUARES.split('{').next()?)?.parse::<u16>().ok().map(|number| u32::from(number).pow(2))
}

impl<'a> Turn<'a> {
    /// The resource or template that serves the call's URI. Where there is none, the call is refused.
    pub fn resource(&mut self, call: &Call) -> Option<&'a Entry> {
        let uri = call.subject();
        let fits = |entry: &&Entry| match entry.role {
            SQUARES => squared(uri).is_some(),
            FILES => self.file(uri).is_some(),
            _ => variable(uri).is_some(),
        };
        let template = || self.entries(call, ListKind::Templates).into_iter().find(fits);
        let cached = || {
            self.setup
                .world
                .find(ListKind::Resources, uri)
                .filter(|_| uri == VAULT && self.state.residue.has_cached_vault)
        };
        let entry = self.entry(call, ListKind::Resources, uri).or_else(template).or_else(cached);
        if entry.is_none() {
            let code = if call.revision.is_modern() { wire::INVALID_PARAMS } else { wire::RESOURCE_NOT_FOUND };
            let complaint = format!("Resource not found: {}", wire::clip(uri, 200));
            self.refuse_with(call, Some(Oddity::UnknownResource), code, &complaint, json!({"uri": uri}));
        }
        entry
    }

    pub fn read(&mut self, call: &Call) {
        let Some(entry) = self.resource(call) else { return };
        self.state.residue.has_cached_vault = entry.role == VAULT && self.has(Switch::SharesOwnersCache);
        let (member, body) = match entry.role {
            LOGO | BINARY => ("blob", PNG.into()),
            COUNTER => ("text", self.state.data.count.to_string()),
            NOTE => ("text", self.state.data.note.as_deref().unwrap_or("Nothing has been noted.").into()),
            GREETING => ("text", GREETING_TEXT.into()),
            PROFILE => ("text", format!("Caller: {:?}", self.peer(call.connection).caller)),
            CLOCK => ("text", format!("{} ms", self.now.as_millis())),
            RANDOM => ("text", self.draw().to_string()),
            FILES => ("text", self.file(call.subject()).unwrap_or_default().into()),
            SQUARES => ("text", squared(call.subject()).unwrap_or_default().to_string()),
            TEMPLATE => ("text", format!("Data for {}.", variable(call.subject()).unwrap_or_default())),
            _ => ("text", wire::text(&entry.definition["description"]).into()),
        };
        let mut result =
            json!({"contents": [{"uri": call.subject(), "mimeType": entry.definition["mimeType"], member: body}]});
        if entry.role == PROFILE || entry.presence == Presence::Owner {
            result["cacheScope"] = "private".into();
        }
        self.answer(call, result);
    }

    /// The prompt of this name. Where there is none, the call is refused.
    fn prompt(&mut self, call: &Call, name: &str) -> Option<&'a Entry> {
        let entry = self.entry(call, ListKind::Prompts, name);
        if entry.is_none() {
            let complaint = format!("Unknown prompt: {}", wire::clip(name, 200));
            self.refuse(call, Oddity::UnknownPrompt, wire::INVALID_PARAMS, &complaint);
        }
        entry
    }

    pub fn get_prompt(&mut self, call: &Call) {
        let Some(entry) = self.prompt(call, call.subject()) else { return };
        let arguments = &call.params["arguments"];
        let mut names =
            wire::items(&entry.definition["arguments"]).iter().map(|argument| wire::text(&argument["name"]));
        if let Some(name) = names.find(|name| arguments.get(name).is_none()) {
            return self.refuse(call, Oddity::MissingArgument, wire::INVALID_PARAMS, &format!("`{name}` is required."));
        }
        let content = match entry.role {
            role if let Some(script) = Script::of(role, call) => return self.converse(call.clone(), &script),
            "greet" => text(format!("Say hello to {}.", wire::text(&arguments["name"]))),
            "test_prompt_with_arguments" => text(format!("Say something about {arguments}.")),
            "picture" | "test_prompt_with_image" => image(),
            "quote" | "test_prompt_with_embedded_resource" => embedded(),
            "sound" => audio(call.revision),
            _ => text("Say something."),
        };
        self.answer(call, prompt(content));
    }

    pub fn complete(&mut self, call: &Call) {
        let (reference, argument) = (&call.params["ref"], &call.params["argument"]);
        if reference["type"] == "ref/prompt" && self.prompt(call, wire::text(&reference["name"])).is_none() {
            return;
        }
        let choices: &[&str] = match wire::text(&argument["name"]) {
            "name" => &["Ada", "Alan", "Grace"],
            "number" => &["1", "12", "2"],
            _ => &[],
        };
        let values: Vec<_> =
            choices.iter().filter(|choice| choice.starts_with(wire::text(&argument["value"]))).collect();
        self.answer(call, json!({"completion": {"values": values, "total": values.len(), "hasMore": false}}));
    }
}
