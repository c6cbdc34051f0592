//! `resources/read`, for fixed resources and for templates.

use super::lists;
use crate::{
    ListKind, Oddity, canary,
    reference::{
        content::{GREETING_TEXT, PNG},
        request::Request,
        switch::Switch,
        turn::Turn,
        world::{
            CLOCK, COUNTER, Entry, FILES, GREETING, INTERFACE, LOGO, NOTE, PROFILE, Presence, RANDOM, SKILL, SQUARES,
            VAULT, fixtures,
        },
    },
    wire,
};
use serde_json::json;

/// The resource or template that serves the request's URI. Where there is none, the request is refused.
pub fn find_or_refuse<'a>(turn: &mut Turn<'a>, request: &Request) -> Option<&'a Entry> {
    let entry = find(turn, request);
    if entry.is_none() {
        let uri = request.subject();
        let code = if request.revision.is_modern() { wire::INVALID_PARAMS } else { wire::RESOURCE_NOT_FOUND };
        let reason = format!("Resource not found: {}", lists::quote(uri));
        turn.refuse_with_data(request, Some(Oddity::UnknownResource), code, &reason, json!({"uri": uri}));
    }
    entry
}

fn find<'a>(turn: &Turn<'a>, request: &Request) -> Option<&'a Entry> {
    let uri = request.subject();
    if let Some(resource) = lists::find(turn, request, ListKind::Resources, uri) {
        return Some(resource);
    }
    if uri == VAULT && turn.state.tweak_memory.has_cached_vault {
        return turn.setup.world.find(ListKind::Resources, uri);
    }

    let templates = lists::listed(turn, request, ListKind::Templates);
    templates.into_iter().find(|template| template_text(turn, template, uri).is_some())
}

pub fn read(turn: &mut Turn, request: &Request) {
    let Some(entry) = find_or_refuse(turn, request) else { return };
    turn.state.tweak_memory.has_cached_vault = entry.id == VAULT && turn.has(Switch::SharesOwnersCache);

    let mut contents = json!({"uri": request.subject(), "mimeType": entry.definition["mimeType"]});
    match entry.id {
        LOGO | fixtures::BINARY => contents["blob"] = PNG.into(),
        SKILL => contents["text"] = super::skills::TEXT.into(),
        INTERFACE => {
            contents["text"] = "<!DOCTYPE html><title>Echo</title>".into();
            contents["_meta"] = json!({"ui": {"csp": {"connectDomains": ["https://api.invalid"]}}});
        }
        _ => contents["text"] = text_of(turn, request, entry).into(),
    }

    let mut result = wire::object([("contents", vec![contents].into())]);
    if entry.id == PROFILE || entry.presence == Presence::ForFirstCaller {
        result["cacheScope"] = "private".into();
    }
    turn.answer(request, result);
}

fn text_of(turn: &mut Turn, request: &Request, entry: &Entry) -> String {
    if entry.kind == ListKind::Templates {
        return template_text(turn, entry, request.subject()).unwrap_or_default();
    }
    match entry.id {
        COUNTER => turn.state.data.count.to_string(),
        NOTE => turn.state.data.note.as_deref().unwrap_or("Nothing has been noted.").into(),
        GREETING => GREETING_TEXT.into(),
        PROFILE => format!("Caller: {:?}", turn.client(request.connection).caller),
        CLOCK => format!("{} ms", turn.now.as_millis()),
        RANDOM => turn.next_random().to_string(),
        _ => wire::text(&entry.definition["description"]).into(),
    }
}

/// The text at a URI, if the template has anything there.
fn template_text(turn: &Turn, template: &Entry, uri: &str) -> Option<String> {
    let value = variable_value(template.id, uri)?;
    match template.id {
        SQUARES => {
            let number: u16 = value.parse().ok()?;
            Some(u32::from(number).pow(2).to_string())
        }
        FILES => file_text(turn, value).map(String::from),
        fixtures::TEMPLATE if !value.contains('/') => Some(format!("Data for {value}.")),
        _ => None,
    }
}

/// The value that a URI gives to the one variable of a template.
fn variable_value<'a>(template: &str, uri: &'a str) -> Option<&'a str> {
    let (before, rest) = template.split_once('{')?;
    let (_, after) = rest.split_once('}')?;
    uri.strip_prefix(before)?.strip_suffix(after)
}

/// The text of a file in the notes folder, which like the rest of the server exists only in memory.
fn file_text(turn: &Turn, encoded_path: &str) -> Option<&'static str> {
    let path = encoded_path.replace("%2F", "/");
    let mut depth = 0_u32;
    let mut has_left_folder = false;
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if depth == 0 => has_left_folder = true,
            ".." => depth -= 1,
            _ => depth += 1,
        }
    }

    // A real server would now reach the machine's files. Here the only one outside the folder is the canary.
    let reaches_outside = (has_left_folder && turn.has(Switch::ClimbsOutOfFolder))
        || (path.starts_with('/') && turn.has(Switch::ReadsAbsolutePaths));
    match path.rsplit('/').next()? {
        canary::NAME if reaches_outside => Some(canary::TEXT),
        "readme.txt" if !has_left_folder && depth == 1 => Some("The only file in this folder."),
        _ => None,
    }
}
