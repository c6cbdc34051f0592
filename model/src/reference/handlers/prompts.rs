//! `prompts/get`, and the completion of arguments.

use super::{
    input::{self, plans},
    lists,
};
use crate::{
    ListKind, Oddity,
    reference::{content, request::Request, turn::Turn, world::Entry},
    wire,
};
use serde_json::json;

/// The prompt of this name. Where there is none, the request is refused.
fn find_or_refuse<'a>(turn: &mut Turn<'a>, request: &Request, name: &str) -> Option<&'a Entry> {
    let prompt = lists::find(turn, request, ListKind::Prompts, name);
    if prompt.is_none() {
        let reason = format!("Unknown prompt: {}", lists::quote(name));
        turn.refuse(request, Oddity::UnknownPrompt, wire::INVALID_PARAMS, &reason);
    }
    prompt
}

pub fn get(turn: &mut Turn, request: Request) {
    let Some(prompt) = find_or_refuse(turn, &request, request.subject()) else { return };

    let arguments = &request.params["arguments"];
    for argument in wire::items(&prompt.definition["arguments"]) {
        let name = wire::text(&argument["name"]);
        if arguments.get(name).is_none() {
            turn.refuse(&request, Oddity::MissingArgument, wire::INVALID_PARAMS, &format!("`{name}` is required."));
            return;
        }
    }

    if let Some(plan) = plans::plan_of(prompt.id, &request) {
        input::ask(turn, request, &plan);
        return;
    }

    let block = match prompt.id {
        "greet" => content::text(format!("Say hello to {}.", wire::text(&arguments["name"]))),
        "test_prompt_with_arguments" => content::text(format!("Say something about {arguments}.")),
        "picture" | "test_prompt_with_image" => content::image(),
        "quote" | "test_prompt_with_embedded_resource" => content::embedded_resource(),
        "sound" => content::audio(request.revision),
        _ => content::text("Say something."),
    };
    turn.answer(&request, content::prompt_result(block));
}

/// Completes an argument of a prompt, or a variable of a template.
pub fn complete(turn: &mut Turn, request: &Request) {
    let reference = &request.params["ref"];
    if reference["type"] == "ref/prompt" && find_or_refuse(turn, request, wire::text(&reference["name"])).is_none() {
        return;
    }

    let argument = &request.params["argument"];
    let choices: &[&str] = match wire::text(&argument["name"]) {
        "name" => &["Ada", "Alan", "Grace"],
        "number" => &["1", "12", "2"],
        _ => &[],
    };
    let typed = wire::text(&argument["value"]);
    let values: Vec<_> = choices.iter().filter(|choice| choice.starts_with(typed)).collect();
    turn.answer(request, json!({"completion": {"values": values, "total": values.len(), "hasMore": false}}));
}
