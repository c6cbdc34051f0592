//! `x-mcp-header`, with which a tool has an argument mirrored in an HTTP header.

use super::exposure::HEADER_NOT_SENSITIVE;
use crate::{
    credentials,
    finding::{Breach, breach},
    mirror,
    rule::prelude::*,
    rules::Judge,
    schema::{Subschema, Types, subschemas},
    wire,
};
use serde_json::Value;
use std::collections::BTreeSet;

const PRIMITIVE: Types = Types::STRING.or(Types::INTEGER).or(Types::BOOLEAN);
const NOT_PRIMITIVE: Types = Types::FRACTION.or(Types::ARRAY).or(Types::OBJECT);

pub static RULES: &[&Rule] =
    &[&HEADER_TOKEN, &HEADER_UNIQUE, &HEADER_PRIMITIVE, &HEADER_REACHABLE, &HEADER_INTEGER_SAFE];

pub static HEADER_TOKEN: Rule = Rule {
    id: "tools/header-name-is-token",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#x-mcp-header"),
    need: Need::ServerThat("uses `x-mcp-header`"),
    summary: "An `x-mcp-header` value is a valid HTTP header name. Clients drop the tool otherwise.",
    fix: "Use letters, digits and hyphens.",
};

pub static HEADER_UNIQUE: Rule = Rule {
    id: "tools/header-name-unique",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#x-mcp-header"),
    need: Need::ServerThat("uses `x-mcp-header`"),
    summary: "The `x-mcp-header` values of one tool differ by more than letter case.",
    fix: "Give each parameter a header of its own.",
};

pub static HEADER_REACHABLE: Rule = Rule {
    id: "tools/header-statically-reachable",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#x-mcp-header"),
    need: Need::ServerThat("uses `x-mcp-header`"),
    summary: "`x-mcp-header` stands only where a chain of `properties` leads from the root.",
    fix: "Move it out of `items`, unions and `$defs`.",
};

/// Judges the marks in a tool's input schema. `place` points at the tool.
pub(crate) fn on_listed(judge: &mut Judge, tool: &str, input_schema: &Value, place: &dyn Fn() -> String) {
    let mut seen = BTreeSet::new();

    for Subschema { pointer, schema } in subschemas(input_schema) {
        let Some(header) = schema.get(mirror::ANNOTATION) else { continue };
        let found = |complaint: &str| {
            breach(format!("In {tool:?}, the x-mcp-header {} {complaint}.", wire::brief(header)))
                .at(format!("{}/inputSchema{pointer}", place()))
                .about(tool)
        };

        let name = wire::text(header).to_ascii_lowercase();
        if judge.check(&HEADER_TOKEN, name.parse::<http::HeaderName>().is_ok(), || found("is not a header name")) {
            judge.check(&HEADER_UNIQUE, seen.insert(name), || found("is used twice"));
        }

        if judge.check(&HEADER_REACHABLE, is_plain_property(&pointer), || found("is not on a plain property")) {
            let is_secret = pointer.rsplit('/').next().is_some_and(|name| credentials::holds_secret(name, schema));
            judge.check(&HEADER_NOT_SENSITIVE, !is_secret, || found("marks a secret"));
            on_marked_value(judge, schema, Types::of(schema, input_schema), &found);
        }
    }
}

/// The pointer of a plain property reads `/properties/NAME`, once or several times.
fn is_plain_property(pointer: &str) -> bool {
    !pointer.is_empty() && pointer.split('/').skip(1).step_by(2).all(|step| step == "properties")
}

/// An argument that is null has no header, so null may stand beside the others.
fn is_primitive(types: Types) -> bool {
    types.overlaps(PRIMITIVE) && !types.overlaps(NOT_PRIMITIVE)
}

/// Whether a mark in the schema is such that a client has to drop the tool.
pub(crate) fn has_invalid_mark(input_schema: &Value) -> bool {
    let mut seen = BTreeSet::new();

    subschemas(input_schema).into_iter().any(|Subschema { pointer, schema }| {
        let Some(header) = schema.get(mirror::ANNOTATION) else { return false };
        let name = wire::text(header).to_ascii_lowercase();
        let types = Types::of(schema, input_schema);

        let is_well_named = name.parse::<http::HeaderName>().is_ok() && seen.insert(name);
        !is_well_named || !is_plain_property(&pointer) || (types != Types::ANY && !is_primitive(types))
    })
}

pub static HEADER_PRIMITIVE: Rule = Rule {
    id: "tools/header-on-primitive",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#x-mcp-header"),
    need: Need::ServerThat("uses `x-mcp-header`"),
    summary: "`x-mcp-header` marks only strings, integers and booleans.",
    fix: "Remove it from numbers, arrays and objects.",
};

pub static HEADER_INTEGER_SAFE: Rule = Rule {
    id: "headers/param-integer-safe",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/transports/streamable-http#schema-extension"),
    need: Need::ServerThat("uses `x-mcp-header`"),
    summary: "An integer that `x-mcp-header` marks stays within 2^53 - 1 of zero, so its schema calls for none beyond \
              that.",
    fix: "Make the argument a string.",
};

fn on_marked_value(judge: &mut Judge, schema: &Value, types: Types, found: &dyn Fn(&str) -> Breach) {
    if types == Types::ANY {
        judge.doubt(&HEADER_PRIMITIVE, found("marks a value whose type is not given").message);
        return;
    }

    let is_primitive = is_primitive(types);
    judge.check(&HEADER_PRIMITIVE, is_primitive, || found("marks a value that is not a string, integer or boolean"));

    if is_primitive && types.overlaps(Types::INTEGER) {
        judge.check(&HEADER_INTEGER_SAFE, has_safe_integers(schema), || {
            found("marks an integer that has to be, or is by default, beyond 2^53")
        });
    }
}

fn has_safe_integers(schema: &Value) -> bool {
    let limit = wire::SAFE_INTEGER as f64;
    let mut named = [&schema["const"], &schema["default"]].into_iter().chain(wire::items(&schema["enum"]));

    named.all(|value| value.as_f64().is_none_or(|number| number.abs() <= limit))
        && schema["minimum"].as_f64().is_none_or(|least| least <= limit)
        && schema["maximum"].as_f64().is_none_or(|most| most >= -limit)
}
