//! Where our shapes and the official JSON Schemas are meant to disagree.

use mcproof_model::{Revision, Revision::*, Span};

/// The one that refuses a value which the other accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stricter {
    Ours,
    Official,
}

pub struct Difference {
    stricter: Stricter,
    span: Span,
    /// Parts of `Definition/pointer`. A final `$` matches only at the end.
    places: &'static [&'static str],
    pub why: &'static str,
}

impl Difference {
    pub fn covers(&self, revision: Revision, stricter: Stricter, place: &str) -> bool {
        let place = format!("{place}$");
        self.stricter == stricter && self.span.has(revision) && self.places.iter().any(|part| place.contains(part))
    }
}

const fn ours(span: Span, places: &'static [&'static str], why: &'static str) -> Difference {
    Difference { stricter: Stricter::Ours, span, places, why }
}

const fn official(span: Span, places: &'static [&'static str], why: &'static str) -> Difference {
    Difference { stricter: Stricter::Official, span, places, why }
}

pub const INTENDED: &[Difference] = &[
    ours(
        Span(V2024_11_05, V2025_06_18),
        &["Request/_meta", "Notification/_meta"],
        "The base types define `_meta` for every method.",
    ),
    ours(
        Span::only(V2025_11_25),
        &["CancelledNotification/requestId$"],
        "The prose demands the id of what is cancelled.",
    ),
    ours(
        Span::since(V2025_06_18),
        &["/properties/x/enum", "/properties/x/oneOf"],
        "A broken choice in a form passes there as a plain string field.",
    ),
    official(
        Span::ALL,
        &["putSchema/properties", "putSchema/required", "putSchema/$schema$"],
        "The inside of a tool's schema is judged by its dialect's meta-schema, under rules of its own.",
    ),
    official(Span::MODERN, &["/outputSchema$"], "An output schema may be any schema, so also a boolean."),
    official(Span::MODERN, &["Result/ttlMs$"], "A negative value breaks `cache/ttl-non-negative` instead."),
    official(Span::MODERN, &["/inputResponses/"], "The inside of a client's answers is for the server to judge."),
];
