//! The dialects of JSON Schema: which one a tool is written in, and whether its arguments are held to that one.

use crate::{ListKind, finding::breach, protocol::Response, rule::prelude::*, rules::Judge, schema::Schema, wire};

pub static RULES: &[&Rule] = &[&PREFER_2020, &DEFAULT_2020, &DECLARED_HONOURED];

pub static PREFER_2020: Rule = Rule {
    id: "jsonschema/prefer-2020-12",
    side: Side::Server,
    levels: &[(Level::Advice, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#schema-dialect"),
    need: Need::Offer(Capability::Tools),
    summary: "Schemas are best written in JSON Schema 2020-12, the only dialect that every client has to understand. \
              Others are legal.",
    fix: "Have your schema library write 2020-12, or leave `$schema` out.",
};

pub(crate) fn on_listed(judge: &mut Judge, tool: &str, schema: &Schema, place: impl FnOnce() -> String) {
    let dialect = &schema.source()["$schema"];
    let is_2020 = dialect.as_str().is_none_or(|dialect| dialect.contains("2020-12"));

    judge.check(&PREFER_2020, is_2020, || {
        breach(format!("A schema is written in {}.", wire::brief(dialect))).at(place()).about(tool)
    });
}

pub static DEFAULT_2020: Rule = Rule {
    id: "jsonschema/default-2020-12",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#implementation-requirements"),
    need: Need::Tool("has `dependentRequired` or `dependentSchemas`"),
    summary: "A schema with no `$schema` is read as JSON Schema 2020-12. Validators for older dialects skip its \
              keywords in silence.",
    fix: "Use your validator's 2020-12 class.",
};

pub static DECLARED_HONOURED: Rule = Rule {
    id: "jsonschema/declared-dialect-honoured",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#implementation-requirements"),
    need: Need::Tool("names its dialect, and has arguments that depend on each other"),
    summary: "A schema is read in the dialect that its `$schema` names. A validator for another skips its keywords in \
              silence.",
    fix: "Choose the validator by `$schema`.",
};

/// The call broke only a keyword that is not the same in all dialects.
pub(crate) fn on_call(judge: &mut Judge, response: &Response, has_succeeded: bool) {
    let name = &response.request.name;
    let Some(tool) = judge.connection.catalog.item(ListKind::Tools, name) else { return };
    let Some(schema) = tool.input_schema.and_then(|digest| judge.schemas.get(digest)) else { return };
    if !has_succeeded && response.complaint().is_none() {
        return;
    }

    let rule = if schema.source().get("$schema").is_some() { &DECLARED_HONOURED } else { &DEFAULT_2020 };
    judge.check(rule, !has_succeeded, || {
        let text = format!("{name:?} succeeded without an argument that its inputSchema demands beside another.");
        breach(text).at("/result")
    });
}
