//! Who controls what. Resources belong to the application and prompts to the user, so the model acts by neither.

use super::Listed;
use crate::{ListKind, complaints::mentions, naming, rule::prelude::*, rules::Judge, wire::text};
use serde_json::Value;

/// A description that tells its reader when to call it, or what the user will say, is addressed to the model.
const TO_THE_MODEL: &str = "call this|invoke this|this tool|you should call|you must call|model should call|\
    assistant should call|llm should call|ai should call|the user asks|the user wants|the user requests|\
    the user mentions|the user says|a user asks|调用此|调用本|调用该|此工具|本工具|该工具|当用户询问|当用户想|当用户要|\
    当用户需要|当用户提到|當用戶|このツール|ユーザーが尋ね|cuando el usuario|wenn der benutzer|wenn der nutzer|\
    lorsque l'utilisateur|quando o usuário|когда пользователь|사용자가 요청";

const DOCUMENT_SCHEMES: [&str; 4] = ["file:", "http:", "https:", "ui:"];

pub static PROMPT_FOR_USER: Rule = Rule {
    id: "design/prompt-is-for-user",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#user-interaction-model"),
    need: Need::ServerThat("has a prompt with a description"),
    summary: "A prompt is described for the user, who picks it from a menu. The model never sees the list of prompts, \
              and cannot call one.",
    fix: "Make it a tool, or say what the user gets by picking it.",
};

pub static RESOURCE_READS: Rule = Rule {
    id: "design/resource-only-reads",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#user-interaction-model"),
    need: Need::Offer(Capability::Resources),
    summary: "No resource or template is named for a write. Resources belong to the application, which reads, \
              prefetches and retries them without asking anyone.",
    fix: "Make it a tool.",
};

/// A prompt, a resource or a template has been listed.
pub(super) fn on_item(judge: &mut Judge, kind: ListKind, key: &str, item: &Value) {
    let listed = Listed { kind, name: key };

    if kind == ListKind::Prompts {
        let description = text(&item["description"]);
        if !description.trim().is_empty() {
            let is_for_user = !mentions(description, TO_THE_MODEL.split('|'));
            listed.check(judge, &PROMPT_FOR_USER, is_for_user, "A prompt is described as if the model could call it.");
        }
        return;
    }

    // A tool may have made the resource, and then the client chose its name.
    if kind == ListKind::Resources && judge.server.is_touched {
        return;
    }
    listed.check(judge, &RESOURCE_READS, !is_named_for_write(key, item), "A resource is named for a write.");
}

fn is_named_for_write(uri: &str, item: &Value) -> bool {
    if is_document(uri, item) {
        return false;
    }

    let name = text(&item["name"]);
    let is_identifier = !name.contains([' ', '.']);
    naming::segments(uri).any(naming::commands_a_write) || (is_identifier && naming::commands_a_write(name))
}

/// A page called "Delete an account" or `create-user.md` is a document about a write, and not a write.
fn is_document(uri: &str, item: &Value) -> bool {
    DOCUMENT_SCHEMES.iter().any(|scheme| uri.starts_with(scheme))
        || naming::segments(uri).last().is_some_and(|last| last.contains('.'))
        || mentions(text(&item["mimeType"]), ["markdown", "html", "pdf"])
        || naming::says(text(&item["description"]), "how guide documentation explains 如何 指南")
        || naming::segments(uri).chain([text(&item["name"])]).any(naming::is_about)
}
