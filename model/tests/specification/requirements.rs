//! Each rule that claims a clause has the id and the levels of its row in `requirements.tsv`.

use libtest_mimic::Failed;
use mcproof_model::{
    Level,
    Revision::{self, *},
    Side, Span, rules,
};
use std::collections::BTreeMap;

/// Rules that have no row, by the beginning of their ids: those of extensions and of the client's side of OAuth, which
/// the table leaves out, and mcproof's own.
const OWN_PREFIXES: [&str; 11] = [
    "skills/",
    "apps/",
    "auth/client-",
    "app/",
    "fixture/",
    "limits/",
    "robustness/",
    "invariant/",
    "design/",
    "host/",
    "session/bound-to-caller",
];

/// A rule whose level is meant to differ from that of its row, in these revisions.
struct Exception {
    id: &'static str,
    span: Span,
    why: &'static str,
}

const SERVER_EXCEPTIONS: &[Exception] = &[
    Exception {
        id: "jsonrpc/request-id-type",
        span: Span::MODERN,
        why: "A stateless server sends no requests, which is a rule of its own.",
    },
    Exception {
        id: "http/endpoint-post",
        span: Span(V2025_03_26, V2025_11_25),
        why: "The row for these revisions also demands GET, which has a rule of its own.",
    },
    Exception {
        id: "http/stream-includes-response",
        span: Span::MODERN,
        why: "With no resumption, a stream that ends early loses its response.",
    },
    Exception {
        id: "progress/token-unique",
        span: Span::MODERN,
        why: "A stateless server sends no requests, which is a rule of its own.",
    },
    Exception {
        id: "logging/internal-error-code",
        span: Span::MODERN,
        why: "There is no request about logging that could fail.",
    },
    Exception {
        id: "jsonschema/prefer-2020-12",
        span: Span::since(V2025_11_25),
        why: "Other dialects are expressly allowed, so this is only advice.",
    },
    Exception { id: "sse/authenticated", span: Span(V2025_03_26, V2025_11_25), why: OLD_TRANSPORT },
    Exception { id: "sse/local-binds-loopback", span: Span(V2025_03_26, V2025_11_25), why: OLD_TRANSPORT },
    Exception { id: "sse/two-endpoints", span: Span(V2025_03_26, V2025_11_25), why: OLD_TRANSPORT },
    Exception { id: "sse/endpoint-event", span: Span(V2025_03_26, V2025_11_25), why: OLD_TRANSPORT },
    Exception { id: "sse/message-events", span: Span(V2025_03_26, V2025_11_25), why: OLD_TRANSPORT },
    Exception { id: "sse/origin-validated", span: Span(V2025_03_26, V2025_11_25), why: OLD_TRANSPORT },
];

const CLIENT_EXCEPTIONS: &[Exception] = &[
    Exception { id: "jsonrpc/request-answered", span: Span::MODERN, why: NO_RESPONSES },
    Exception { id: "jsonrpc/response-id-matches", span: Span::MODERN, why: NO_RESPONSES },
    Exception { id: "jsonrpc/one-response-per-request", span: Span::MODERN, why: NO_RESPONSES },
    Exception { id: "jsonrpc/result-xor-error", span: Span::MODERN, why: NO_RESPONSES },
    Exception { id: "jsonrpc/error-code-and-message", span: Span::MODERN, why: NO_RESPONSES },
    Exception {
        id: "elicitation/client-supports-a-mode",
        span: Span::MODERN,
        why: "A stateless client that cannot elicit just does not retry.",
    },
    Exception { id: "sse/client-posts-to-endpoint", span: Span(V2025_03_26, V2025_11_25), why: OLD_TRANSPORT },
];

const NO_RESPONSES: &str = "A stateless client sends no responses, which is a rule of its own.";
const OLD_TRANSPORT: &str = "HTTP+SSE keeps the rules of 2024-11-05, whichever revision is spoken over it.";

/// The strictest level of each id in each revision. Rows that end in `-legacy` or `-advisory` count for the plain id.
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
    let required = required()?;
    let mut errors = Vec::new();

    for rule in rules::all().filter(|rule| !OWN_PREFIXES.iter().any(|prefix| rule.id.starts_with(prefix))) {
        // The table leaves out extensions.
        let is_extension = |revision: Revision| revision.is_modern() && rule.id.starts_with("tasks/");
        let (_, Span(first_revision, _)) = rule.levels[0];
        let claims_clause = rule.levels.iter().any(|(level, _)| *level != Level::Advice);
        if claims_clause && required.keys().all(|(id, _)| id != rule.id) && !is_extension(first_revision) {
            errors.push(format!("{} has no row; a rule that no clause demands has the level `Advice`", rule.id));
            continue;
        }

        let exceptions = if rule.side == Side::Client { CLIENT_EXCEPTIONS } else { SERVER_EXCEPTIONS };
        for revision in Revision::ALL.into_iter().filter(|revision| !is_extension(*revision)) {
            // Advice is what a rule gives in a revision that has no clause for it.
            let ours = rule.level(revision).filter(|level| *level != Level::Advice);
            let theirs = required.get(&(rule.id.to_owned(), revision)).copied();

            match exceptions.iter().find(|exception| exception.id == rule.id && exception.span.has(revision)) {
                None if ours != theirs => {
                    errors.push(format!("{} in {revision}: {ours:?} here, {theirs:?} there", rule.id));
                }
                Some(exception) if ours == theirs => {
                    errors.push(format!("{} in {revision} agrees with its row, despite: {}", rule.id, exception.why));
                }
                _ => {}
            }
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors.join("\n").into()) }
}
