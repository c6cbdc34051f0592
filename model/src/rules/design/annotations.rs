//! A tool's hints: whether it has them, and whether they can all be true.

use super::Listed;
use crate::{naming::Intent, rule::prelude::*, rules::Judge};
use serde_json::Value;

pub static ANNOTATED: Rule = Rule {
    id: "design/annotations-present",
    side: Side::Server,
    levels: &[(Level::Advice, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "A tool says whether it writes. With no annotations it counts as destructive, so hosts ask the user \
              before every call.",
    fix: "Set `readOnlyHint`, and on a tool that writes, `destructiveHint`.",
};

pub static ANNOTATIONS_AGREE: Rule = Rule {
    id: "design/annotations-consistent",
    side: Side::Server,
    levels: &[(Level::Advice, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::ServerThat("annotates a tool"),
    summary: "A tool's annotations agree with each other and with its name. Hosts decide by them whether to ask the \
              user.",
    fix: "Correct the hint, or the name.",
};

pub(super) fn on_tool(judge: &mut Judge, name: &str, intent: Option<Intent>, annotations: &Value) {
    let tool = Listed::tool(name);
    let read_only = annotations["readOnlyHint"].as_bool();
    let destructive = annotations["destructiveHint"].as_bool();

    let has_hint = read_only.is_some() || destructive.is_some();
    tool.check(judge, &ANNOTATED, has_hint, "A tool does not say whether it writes.");
    if !has_hint {
        return;
    }

    match contradiction(read_only == Some(true), destructive, intent) {
        Some(message) => tool.advise(judge, &ANNOTATIONS_AGREE, message),
        None => judge.pass(&ANNOTATIONS_AGREE),
    }
}

/// How the hints contradict each other, or the intent that the tool's name shows.
fn contradiction(is_read_only: bool, destructive: Option<bool>, intent: Option<Intent>) -> Option<&'static str> {
    if is_read_only {
        return match (destructive, intent) {
            (Some(true), _) => Some("A tool is marked both read-only and destructive."),
            (_, Some(Intent::Writes | Intent::Destroys)) => {
                Some("A tool is marked read-only, but its name says that it writes.")
            }
            _ => None,
        };
    }

    match (destructive?, intent?) {
        (true, Intent::Reads) => Some("A tool is marked destructive, but its name says that it reads."),
        (false, Intent::Destroys) => Some("A tool is marked as only adding, but its name says that it destroys."),
        _ => None,
    }
}
