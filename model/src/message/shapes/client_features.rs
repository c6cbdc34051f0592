//! The shapes of what servers ask of clients: sampling, elicitation and roots.

use super::{
    META, OBJECT, Requirement,
    Shape::{self, *},
    TASK, TEXTS,
    content::*,
    optional, required, variant,
};
use crate::{Revision::*, Span};

static PROGRESS_META: Shape =
    All(&[&META, &Object(&[optional("progressToken", &Id).demanded_by(Requirement::ProgressToken)])]);

/// What any request of a server may carry.
pub static SERVER_REQUEST: Shape =
    Object(&[optional("_meta", &PROGRESS_META).during(Span::LEGACY), optional("_meta", &OBJECT).since(V2026_07_28)]);

static TOOL_USE: Shape =
    Object(&[required("id", &Text), required("name", &Text), required("input", &OBJECT), optional("_meta", &META)]);

static TOOL_USE_RESULT: Shape =
    All(&[&TOOL_RESULT, &Object(&[required("toolUseId", &Text), optional("_meta", &META)])]);

static SAMPLED: Shape = Tagged(
    "type",
    &[
        variant("text", &TEXT),
        variant("image", &MEDIA),
        variant("audio", &MEDIA).since(V2025_03_26),
        variant("tool_use", &TOOL_USE).since(V2025_11_25),
        variant("tool_result", &TOOL_USE_RESULT).since(V2025_11_25),
    ],
);

pub static MESSAGE: Shape = Object(&[
    required("role", &ROLE),
    required("content", &SAMPLED).during(Span(V2024_11_05, V2025_06_18)),
    required("content", &Either(&[&SAMPLED, &List(&SAMPLED)])).since(V2025_11_25),
    optional("_meta", &META).since(V2025_11_25),
]);

static PREFERENCES: Shape = Object(&[
    optional("hints", &List(&Object(&[optional("name", &Text)]))),
    optional("costPriority", &Fraction),
    optional("speedPriority", &Fraction),
    optional("intelligencePriority", &Fraction),
]);

pub static CREATE_MESSAGE: Shape = Object(&[
    required("messages", &List(&MESSAGE)),
    required("maxTokens", &Integer),
    optional("_meta", &PROGRESS_META).during(Span::LEGACY),
    optional("task", &TASK).during(Span::only(V2025_11_25)),
    optional("modelPreferences", &PREFERENCES),
    optional("systemPrompt", &Text),
    optional("includeContext", &OneOf(&["none", "thisServer", "allServers"])),
    optional("temperature", &Number),
    optional("stopSequences", &TEXTS),
    optional("metadata", &OBJECT),
    optional("tools", &List(&TOOL)).since(V2025_11_25),
    optional("toolChoice", &Object(&[optional("mode", &OneOf(&["auto", "required", "none"]))])).since(V2025_11_25),
]);

static TITLED_CHOICES: Shape = List(&Object(&[required("const", &Text), required("title", &Text)]));

static TEXT_FIELD: Shape = Object(&[
    optional("minLength", &Integer),
    optional("maxLength", &Integer),
    optional("format", &OneOf(&["email", "uri", "date", "date-time"])),
    optional("enum", &TEXTS),
    optional("enumNames", &TEXTS),
    optional("oneOf", &TITLED_CHOICES).since(V2025_11_25),
    optional("default", &Text).since(V2025_11_25),
]);

static NUMBER_FIELD: Shape = Object(&[
    optional("minimum", &Number),
    optional("maximum", &Number),
    optional("default", &Number).since(V2025_11_25),
]);

static CHOICES: Shape = Either(&[
    &Object(&[required("type", &OneOf(&["string"])), required("enum", &TEXTS)]),
    &Object(&[required("anyOf", &TITLED_CHOICES)]),
]);

static LIST_FIELD: Shape = Object(&[
    required("items", &CHOICES),
    optional("minItems", &Integer),
    optional("maxItems", &Integer),
    optional("default", &TEXTS),
]);

static FIELD: Shape = All(&[
    &Object(&[optional("title", &Text), optional("description", &Text)]),
    &Tagged(
        "type",
        &[
            variant("string", &TEXT_FIELD),
            variant("number", &NUMBER_FIELD),
            variant("integer", &NUMBER_FIELD),
            variant("boolean", &Object(&[optional("default", &Bool)])),
            variant("array", &LIST_FIELD).since(V2025_11_25),
        ],
    ),
]);

static FORM_SCHEMA: Shape = Object(&[
    required("type", &OneOf(&["object"])),
    required("properties", &Map(&FIELD)),
    optional("required", &TEXTS),
    optional("$schema", &Text).since(V2025_11_25),
]);

static FORM: Shape = Object(&[
    optional("mode", &OneOf(&["form"])).since(V2025_11_25),
    required("message", &Text),
    required("requestedSchema", &FORM_SCHEMA),
]);

static URL_FIELDS: Shape = Object(&[
    required("message", &Text),
    required("url", &Text),
    required("elicitationId", &Text).during(Span::only(V2025_11_25)),
]);

pub static ELICIT: Shape = All(&[
    &Object(&[
        optional("_meta", &PROGRESS_META).during(Span::LEGACY),
        optional("task", &TASK).during(Span::only(V2025_11_25)),
    ]),
    &Either(&[&FORM, &Tagged("mode", &[variant("url", &URL_FIELDS).since(V2025_11_25)])]),
]);

pub static INPUT_REQUEST: Shape = Tagged(
    "method",
    &[
        variant("sampling/createMessage", &Object(&[required("params", &CREATE_MESSAGE)])),
        variant("elicitation/create", &Object(&[required("params", &ELICIT)])),
        variant("roots/list", &Object(&[optional("params", &SERVER_REQUEST)])),
    ],
);
