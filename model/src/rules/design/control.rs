//! Who controls what: resources belong to the application and prompts to the user, so neither is for the model to act by.

use super::{PROMPT_FOR_USER, RESOURCE_READS, pass_or_advise};
use crate::{
    ListKind, naming,
    rules::{Judge, complaints::mentions},
    wire::text,
};
use serde_json::Value;

/// A description that tells its reader when to call it, or what the user will say, is addressed to the model.
const TO_THE_MODEL: &str = "call this|invoke this|this tool|you should call|you must call|model should call|\
    assistant should call|llm should call|ai should call|the user asks|the user wants|the user requests|\
    the user mentions|the user says|a user asks|调用此|调用本|调用该|此工具|本工具|该工具|当用户询问|当用户想|当用户要|\
    当用户需要|当用户提到|當用戶|このツール|ユーザーが尋ね|cuando el usuario|wenn der benutzer|wenn der nutzer|\
    lorsque l'utilisateur|quando o usuário|когда пользователь|사용자가 요청";

pub(super) fn on_item(judge: &mut Judge, kind: ListKind, key: &str, item: &Value) {
    let description = text(&item["description"]);
    match kind {
        ListKind::Prompts if description.trim().is_empty() => {}
        ListKind::Prompts => {
            let complaint = "A prompt is described as if the model could call it.";
            pass_or_advise(
                judge,
                kind,
                &PROMPT_FOR_USER,
                key,
                mentions(description, TO_THE_MODEL.split('|')).then_some(complaint),
            );
        }
        // A tool may have made it, and then the client chose its name.
        ListKind::Resources if judge.server.is_touched => {}
        _ => {
            let complaint = "A resource is named for a write.";
            pass_or_advise(judge, kind, &RESOURCE_READS, key, is_command(key, item).then_some(complaint));
        }
    }
}

/// A page called "Delete an account" or `create-user.md` is a document about a write.
fn is_command(uri: &str, item: &Value) -> bool {
    let name = text(&item["name"]);
    let is_document = ["file:", "http:", "https:", "ui:"].iter().any(|scheme| uri.starts_with(scheme))
        || naming::segments(uri).last().is_some_and(|last| last.contains('.'))
        || mentions(text(&item["mimeType"]), "markdown|html|pdf".split('|'))
        || naming::says(text(&item["description"]), "how guide documentation explains 如何 指南")
        || naming::segments(uri).chain([name]).any(naming::is_about);
    let is_identifier = !name.contains([' ', '.']);
    !is_document && naming::segments(uri).chain(is_identifier.then_some(name)).any(naming::commands_a_write)
}
