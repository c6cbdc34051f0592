//! Each rule that claims a clause has the id and the levels of its row in `requirements.tsv`.

use libtest_mimic::Failed;
use mcproof_model::{
    Level,
    Revision::{self, *},
    Side, Span, rules,
};
use std::collections::BTreeMap;

/// Rules that are mcproof's own, by the beginning of their ids.
const OWN: [&str; 6] = ["fixture/", "limits/", "robustness/", "invariant/", "design/", "session/bound-to-caller"];

/// Where a rule's level is not that of its row, and why.
const INTENDED: &[(&str, Span, &str)] = &[
    ("jsonrpc/request-id-type", Span::MODERN, "A stateless server sends no requests, which is a rule of its own."),
    (
        "http/endpoint-post",
        Span(V2025_03_26, V2025_11_25),
        "The row for these revisions also demands GET, which has a rule of its own.",
    ),
    ("http/stream-includes-response", Span::MODERN, "With no resumption, a stream that ends early loses its response."),
    ("progress/token-unique", Span::MODERN, "A stateless server sends no requests, which is a rule of its own."),
    ("logging/internal-error-code", Span::MODERN, "There is no request about logging that could fail."),
    (
        "jsonschema/prefer-2020-12",
        Span::since(V2025_11_25),
        "Other dialects are expressly allowed, so this is only advice.",
    ),
    ("sse/authenticated", Span(V2025_03_26, V2025_11_25), OLD_TRANSPORT),
    ("sse/local-binds-loopback", Span(V2025_03_26, V2025_11_25), OLD_TRANSPORT),
    ("sse/two-endpoints", Span(V2025_03_26, V2025_11_25), OLD_TRANSPORT),
    ("sse/endpoint-event", Span(V2025_03_26, V2025_11_25), OLD_TRANSPORT),
    ("sse/message-events", Span(V2025_03_26, V2025_11_25), OLD_TRANSPORT),
    ("sse/origin-validated", Span(V2025_03_26, V2025_11_25), OLD_TRANSPORT),
];
/// The same for the client's rules.
const INTENDED_OF_CLIENT: &[(&str, Span, &str)] = &[
    ("jsonrpc/request-answered", Span::MODERN, NO_RESPONSES),
    ("jsonrpc/response-id-matches", Span::MODERN, NO_RESPONSES),
    ("jsonrpc/one-response-per-request", Span::MODERN, NO_RESPONSES),
    ("jsonrpc/result-xor-error", Span::MODERN, NO_RESPONSES),
    ("jsonrpc/error-code-and-message", Span::MODERN, NO_RESPONSES),
    ("elicitation/client-supports-a-mode", Span::MODERN, "A stateless client that cannot elicit just does not retry."),
    ("sse/client-posts-to-endpoint", Span(V2025_03_26, V2025_11_25), OLD_TRANSPORT),
];
const NO_RESPONSES: &str = "A stateless client sends no responses, which is a rule of its own.";
const OLD_TRANSPORT: &str = "HTTP+SSE keeps the rules of 2024-11-05, whichever revision is spoken over it.";

/// The strictest level of each id in each revision, with twins under the plain id.
fn required() -> Result<BTreeMap<(String, Revision), Level>, Failed> {
    let mut levels = BTreeMap::new();
    for row in std::fs::read_to_string(crate::spec("requirements.tsv"))?.lines().skip(1) {
        let [id, level, _, revisions, ..] = row.split('\t').collect::<Vec<_>>()[..] else { continue };
        let id = id.trim_end_matches("-legacy").trim_end_matches("-advisory");
        let level: Level = level.to_lowercase().parse()?;
        let (first, last) = revisions.split_once("..").ok_or("a range has two dots")?;
        let span = Span(first.parse()?, Revision::of(last).unwrap_or(Revision::NEWEST));
        for revision in Revision::ALL.into_iter().filter(|revision| span.has(*revision)) {
            let strictest = levels.entry((id.to_owned(), revision)).or_insert(level);
            *strictest = level.min(*strictest);
        }
    }
    Ok(levels)
}

pub fn compare() -> Result<(), Failed> {
    let (required, mut wrong) = (required()?, Vec::new());
    for rule in rules::all().filter(|rule| !OWN.iter().any(|own| rule.id.starts_with(own))) {
        // The table leaves out extensions.
        let is_extension = |revision: Revision| revision.is_modern() && rule.id.starts_with("tasks/");
        if required.keys().all(|(id, _)| id != rule.id) && !is_extension(rule.levels[0].1.0) {
            wrong.push(format!("{} has no row", rule.id));
            continue;
        }
        for revision in Revision::ALL.into_iter().filter(|revision| !is_extension(*revision)) {
            // Advice is what a rule gives in a revision that has no clause for it.
            let ours = rule.level(revision).filter(|level| *level != Level::Advice);
            let theirs = required.get(&(rule.id.to_owned(), revision)).copied();
            let intended = if rule.side == Side::Client { INTENDED_OF_CLIENT } else { INTENDED };
            let is_intended = intended.iter().any(|(id, span, _)| *id == rule.id && span.has(revision));
            if (ours != theirs) != is_intended {
                wrong.push(format!("{} in {revision}: {ours:?} here, {theirs:?} there", rule.id));
            }
        }
    }
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n").into()) }
}
