//! Where our shapes and the official JSON Schemas are meant to disagree.

use mcproof_model::{Revision, Revision::*, Span};

/// The one that refuses a value which the other accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stricter {
    Ours,
    Official,
}

/// A place at which the two disagree.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Disagreement {
    pub revision: Revision,
    pub stricter: Stricter,
    /// The name of the official definition, and a JSON pointer into its value.
    pub place: String,
}

/// A kind of disagreement that is intended.
pub struct Difference {
    stricter: Stricter,
    span: Span,
    /// Parts of `Definition/pointer`. A final `$` matches only at the end.
    places: &'static [&'static str],
    pub why: &'static str,
}

impl Difference {
    pub fn covers(&self, found: &Disagreement) -> bool {
        let place = format!("{}$", found.place);
        self.stricter == found.stricter
            && self.span.has(found.revision)
            && self.places.iter().any(|part| place.contains(part))
    }
}

pub const INTENDED: &[Difference] = &[
    Difference {
        stricter: Stricter::Ours,
        span: Span(V2024_11_05, V2025_06_18),
        places: &["Request/_meta", "Notification/_meta"],
        why: "The base types define `_meta` for every method.",
    },
    Difference {
        stricter: Stricter::Ours,
        span: Span::only(V2025_11_25),
        places: &["CancelledNotification/requestId$"],
        why: "The prose demands the id of what is cancelled.",
    },
    Difference {
        stricter: Stricter::Ours,
        span: Span::since(V2025_06_18),
        places: &["/properties/x/enum", "/properties/x/oneOf"],
        why: "A broken choice in a form passes there as a plain string field.",
    },
    Difference {
        stricter: Stricter::Official,
        span: Span::ALL,
        places: &["putSchema/properties", "putSchema/required", "putSchema/$schema$"],
        why: "The inside of a tool's schema is judged by its dialect's meta-schema, under rules of its own.",
    },
    Difference {
        stricter: Stricter::Official,
        span: Span::MODERN,
        places: &["/outputSchema$"],
        why: "An output schema may be any schema, so also a boolean.",
    },
    Difference {
        stricter: Stricter::Official,
        span: Span::MODERN,
        places: &["Result/ttlMs$"],
        why: "A negative value breaks `cache/ttl-non-negative` instead.",
    },
    Difference {
        stricter: Stricter::Official,
        span: Span::MODERN,
        places: &["/inputResponses/"],
        why: "The inside of a client's answers is for the server to judge.",
    },
];
