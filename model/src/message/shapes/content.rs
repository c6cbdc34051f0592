//! The shapes of what servers offer: tools, resources, prompts and content.

use super::{META, Note, OBJECT, Shape, Shape::*, TEXTS, optional, required, variant};
use crate::{Revision::*, Span};

pub static ROLE: Shape = OneOf(&["user", "assistant"]);
static URI: Shape = Noted(Note::Uri, &Text);
static WITH_META: Shape = Object(&[optional("_meta", &META).since(V2025_06_18)]);
pub static NAMED: Shape = Object(&[required("name", &Text), optional("title", &Text).since(V2025_06_18)]);

static ICON: Shape = Object(&[
    required("src", &Text),
    optional("mimeType", &Text),
    optional("sizes", &TEXTS),
    optional("theme", &OneOf(&["light", "dark"])),
]);
static WITH_ICONS: Shape = Object(&[optional("icons", &List(&Noted(Note::Icon, &ICON))).since(V2025_11_25)]);
static LISTED: Shape = All(&[&NAMED, &WITH_ICONS, &WITH_META, &Object(&[optional("description", &Text)])]);

pub static IMPLEMENTATION: Shape = All(&[
    &NAMED,
    &WITH_ICONS,
    &Object(&[
        required("version", &Text),
        optional("description", &Text).since(V2025_11_25),
        optional("websiteUrl", &Text).since(V2025_11_25),
    ]),
]);

static ANNOTATIONS: Shape = Object(&[
    optional("audience", &List(&ROLE)),
    optional("priority", &Fraction),
    optional("lastModified", &Noted(Note::Timestamp, &Text)).since(V2025_06_18),
]);
static ANNOTATED: Shape = Object(&[optional("annotations", &ANNOTATIONS)]);

pub static RESOURCE: Shape = All(&[
    &LISTED,
    &ANNOTATED,
    &Object(&[required("uri", &URI), optional("mimeType", &Text), optional("size", &Integer)]),
]);

pub static TEMPLATE: Shape = All(&[
    &LISTED,
    &ANNOTATED,
    &Object(&[required("uriTemplate", &Noted(Note::Template, &Text)), optional("mimeType", &Text)]),
]);

pub static CONTENTS: Shape = Noted(
    Note::Contents,
    &All(&[
        &WITH_META,
        &Object(&[required("uri", &URI), optional("mimeType", &Text)]),
        &Either(&[&Object(&[required("text", &Text)]), &Object(&[required("blob", &Text)])]),
    ]),
);

pub static TEXT: Shape = All(&[&ANNOTATED, &WITH_META, &Object(&[required("text", &Text)])]);
pub static MEDIA: Shape = Noted(
    Note::Media,
    &All(&[&ANNOTATED, &WITH_META, &Object(&[required("data", &Text), required("mimeType", &Text)])]),
);
static EMBEDDED: Shape =
    Noted(Note::Embedded, &All(&[&ANNOTATED, &WITH_META, &Object(&[required("resource", &CONTENTS)])]));

pub static BLOCK: Shape = Tagged(
    "type",
    &[
        variant("text", &TEXT),
        variant("image", &MEDIA),
        variant("audio", &MEDIA).since(V2025_03_26),
        variant("resource", &EMBEDDED),
        variant("resource_link", &RESOURCE).since(V2025_06_18),
    ],
);

static ARGUMENT: Shape = All(&[&NAMED, &Object(&[optional("description", &Text), optional("required", &Bool)])]);
pub static PROMPT: Shape = All(&[&LISTED, &Object(&[optional("arguments", &List(&ARGUMENT))])]);

/// The rest of a schema is for its dialect's meta-schema to judge.
static OBJECT_SCHEMA: Shape = Object(&[required("type", &OneOf(&["object"]))]);

static TOOL_ANNOTATIONS: Shape = Object(&[
    optional("title", &Text),
    optional("readOnlyHint", &Bool),
    optional("destructiveHint", &Bool),
    optional("idempotentHint", &Bool),
    optional("openWorldHint", &Bool),
]);
static EXECUTION: Shape = Object(&[optional("taskSupport", &OneOf(&["forbidden", "optional", "required"]))]);

pub static TOOL: Shape = All(&[
    &LISTED,
    &Object(&[
        required("inputSchema", &OBJECT_SCHEMA),
        optional("outputSchema", &OBJECT_SCHEMA).during(Span(V2025_06_18, V2025_11_25)),
        optional("outputSchema", &Either(&[&OBJECT, &Bool])).since(V2026_07_28),
        optional("annotations", &TOOL_ANNOTATIONS).since(V2025_03_26),
        optional("execution", &EXECUTION).during(Span::only(V2025_11_25)),
    ]),
]);

pub static TOOL_RESULT: Shape = Object(&[
    required("content", &List(&BLOCK)),
    optional("structuredContent", &OBJECT).during(Span(V2025_06_18, V2025_11_25)),
    optional("isError", &Bool),
]);
