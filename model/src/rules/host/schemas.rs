//! What a tool's input schema says.

use super::{Excess, definitions::DEFINITION, listed};
use crate::{
    hosts::SchemaLimit::{self, *},
    rule::prelude::*,
    schema::{Mismatch, Schema, Subschema, subschemas},
    wire,
};
use serde_json::Value;

pub static SCHEMA_ROOT: Rule = Rule {
    id: "host/schema-root",
    side: Side::Server,
    levels: &[(Level::Host, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "The root of an `inputSchema` is a plain object with plainly named `properties`, as model APIs demand.",
    fix: "List every parameter under `properties`, and check their combinations in the handler.",
};

pub static SCHEMA_KEYWORDS: Rule = Rule {
    id: "host/schema-keywords",
    side: Side::Server,
    levels: &[(Level::Host, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "An `inputSchema` uses only keywords that hosts understand, whatever dialect it declares.",
    fix: "Write the schema so that it is valid in both draft-07 and 2020-12.",
};

pub static SCHEMA_TYPES: Rule = Rule {
    id: "host/schema-types",
    side: Side::Server,
    levels: &[(Level::Host, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "Each parameter has a type, and each array says what its items are. Hosts otherwise guess, or refuse.",
    fix: "Give each parameter a `type`, and each array `items`.",
};

/// Any of these gives a schema a type.
const TYPING: [&str; 9] = ["type", "$ref", "enum", "const", "anyOf", "oneOf", "allOf", "properties", "items"];
const MAX_POINTER_SHOWN: usize = 120;

pub fn describe(limit: SchemaLimit) -> String {
    match limit {
        AtRoot(keywords) => format!("{} at the root", listed(keywords, "or")),
        NoRootType => "A root without the type `object`".into(),
        NoProperties => "A root without `properties`".into(),
        ParameterName(most) => format!("A parameter's name outside `[a-zA-Z0-9_.-]{{1,{most}}}`"),
        Not202012 => "A schema that declares no dialect, and is not valid in 2020-12".into(),
        NotDraft7 => "A schema that is not valid in draft-07".into(),
        OldKeywords => "`items` as a list, or `required` as a boolean".into(),
        DanglingReference => "A `$ref` that leads to nothing".into(),
        NoItems { .. } => "An array without `items`".into(),
        BooleanSchema => "A parameter whose schema is `true` or `false`".into(),
        NoType => "A parameter without a type".into(),
        Bytes(most) => format!("A schema of over {most} bytes, which loses its descriptions"),
        Keyword(keywords) => format!("{} anywhere", listed(keywords, "or")),
        TypeList => "A list of types".into(),
        OddEnum => "An `enum` with anything but strings that are not empty".into(),
        OpenObject => "An object with optional or further members".into(),
        Format(formats) => format!("Any format but {}", listed(formats, "and")),
        Properties(most) => format!("Over {most} properties"),
        Depth(most) => format!("Over {most} levels of objects"),
        EnumValues(most) => format!("Over {most} values in enums"),
        OptionalParameters(most) => format!("Over {most} optional parameters"),
        Unions(most) => format!("Over {most} parameters with several types"),
    }
}

/// A schema, with all the schemas in it.
pub struct Reading<'a> {
    schema: &'a Schema,
    root: &'a Value,
    parts: Vec<Subschema<'a>>,
}

impl<'a> Reading<'a> {
    pub fn of(schema: &'a Schema) -> Self {
        Self { schema, root: schema.source(), parts: subschemas(schema.source()) }
    }

    pub fn excess(&self, limit: SchemaLimit) -> Option<Excess> {
        let pointer = format!("/inputSchema{}", self.place(limit)?);
        let (rule, edit, what) = remedy(limit);

        let what = format!("has {what}, at {}", wire::clip(&pointer[1..], MAX_POINTER_SHOWN));
        Some(Excess::new(rule, edit, what, pointer))
    }

    /// The pointer to the first place at which the limit is exceeded.
    fn place(&self, limit: SchemaLimit) -> Option<String> {
        let root = self.root;
        let at_root = |is_exceeded: bool| is_exceeded.then(String::new);
        let at_defect = |defect: Option<Mismatch>| defect.map(|defect| defect.pointer);

        match limit {
            AtRoot(keywords) => keyword_in(root, keywords),
            NoRootType => at_root(root["type"] != "object"),
            NoProperties => at_root(root["type"] == "object" && root.get("properties").is_none()),
            ParameterName(most) => parameter_in(root, |name, _| !is_plain_name(name, most)),
            BooleanSchema => parameter_in(root, |_, schema| schema.is_boolean()),
            Bytes(most) => at_root(root.to_string().len() > most),

            Not202012 if root.get("$schema").is_some() => None,
            Not202012 => at_defect(self.schema.defect_in_2020_12()),
            NotDraft7 => at_defect(self.schema.defect_in_draft_7()),
            DanglingReference => at_defect(self.schema.dangling_reference()),

            OldKeywords => self.anywhere(|part| {
                let is_old = [("/items", part["items"].is_array()), ("/required", part["required"].is_boolean())];
                is_old.into_iter().find(|(_, is_old)| *is_old).map(|(step, _)| step.into())
            }),
            NoItems { is_thorough } => self.array_without_items(is_thorough),
            NoType => self.anywhere(|part| {
                parameter_in(part, |_, schema| schema.is_object() && keyword_in(schema, &TYPING).is_none())
            }),
            Keyword(keywords) => self.anywhere(|part| keyword_in(part, keywords)),
            TypeList => self.anywhere(|part| part["type"].is_array().then(|| "/type".into())),
            OddEnum => self.anywhere(|part| {
                wire::items(&part["enum"]).iter().any(|value| wire::text(value).is_empty()).then(|| "/enum".into())
            }),
            OpenObject => self.anywhere(|part| {
                let is_closed = part["additionalProperties"] == false && optional_parameters(part) == 0;
                at_root(part["type"] == "object" && !is_closed)
            }),
            Format(known) => self.anywhere(|part| {
                part["format"].as_str().filter(|format| !known.contains(format)).map(|_| "/format".into())
            }),

            Properties(most) => at_root(self.total(|part| wire::members(&part["properties"]).count()) > most),
            EnumValues(most) => at_root(self.total(|part| wire::items(&part["enum"]).len()) > most),
            OptionalParameters(most) => at_root(self.total(optional_parameters) > most),
            Unions(most) => {
                at_root(self.total(|part| usize::from(part["type"].is_array() || part["anyOf"].is_array())) > most)
            }
            Depth(most) => {
                let is_deep = |part: &&Subschema| part.pointer.matches("/properties/").count() > most;
                self.parts.iter().find(is_deep).map(|part| part.pointer.clone())
            }
        }
    }

    fn anywhere(&self, place_in: impl Fn(&Value) -> Option<String>) -> Option<String> {
        self.parts.iter().find_map(|part| Some(format!("{}{}", part.pointer, place_in(part.schema)?)))
    }

    fn total(&self, count: impl Fn(&Value) -> usize) -> usize {
        self.parts.iter().map(|part| count(part.schema)).sum()
    }

    fn array_without_items(&self, is_thorough: bool) -> Option<String> {
        let is_one = |Subschema { pointer, schema }: &&Subschema| {
            let is_defined_apart = pointer.starts_with("/$defs/") || pointer.starts_with("/definitions/");
            let is_array = schema["type"] == "array" && (is_thorough || !is_defined_apart)
                || is_thorough && wire::items(&schema["type"]).contains(&"array".into());
            is_array && matches!(schema["items"], Value::Null | Value::Bool(false))
        };
        self.parts.iter().find(is_one).map(|part| part.pointer.clone())
    }
}

/// The rule, the edit, and what the schema has.
fn remedy(limit: SchemaLimit) -> (&'static Rule, &'static str, &'static str) {
    match limit {
        AtRoot(_) => (
            &SCHEMA_ROOT,
            "Remove it. List every parameter under `properties`, and check their combinations in the handler.",
            "a condition such as oneOf at the root of its schema",
        ),
        NoRootType => (&SCHEMA_ROOT, r#"Add `"type": "object"`."#, "a schema without the type `object`"),
        NoProperties => (&SCHEMA_ROOT, r#"Add `"properties": {}`."#, "a schema without `properties`"),
        ParameterName(_) => (
            &SCHEMA_ROOT,
            "Name the parameter with at most 64 letters, digits, `_`, `.` and `-`.",
            "a parameter with an unusual name",
        ),
        Not202012 | NotDraft7 | OldKeywords => (
            &SCHEMA_KEYWORDS,
            "Write it as 2020-12 does. In place of a tuple, take an object or an array with one schema for `items`.",
            "a keyword in a form that only some dialects allow",
        ),
        DanglingReference => (&SCHEMA_KEYWORDS, "Add the definition, or write it out.", "a $ref that leads to nothing"),
        Keyword(_) | TypeList | OddEnum | Format(_) => (
            &SCHEMA_KEYWORDS,
            "Say it in the description, and check it in the handler.",
            "a keyword outside the subset that an API takes",
        ),
        OpenObject => (
            &SCHEMA_KEYWORDS,
            r#"Add `"additionalProperties": false`, require every member, and let the optional ones be null."#,
            "an object with optional or further members",
        ),
        NoItems { .. } => (&SCHEMA_TYPES, "Give the array `items`.", "an array without `items`"),
        BooleanSchema => (&SCHEMA_TYPES, "Write an object with a `type` in its place.", "a boolean for a schema"),
        NoType => (&SCHEMA_TYPES, "Give the parameter a `type`, or `anyOf` several.", "a parameter without a type"),
        Bytes(_) => (
            &DEFINITION,
            "Bring the schema under 5,000 bytes: shorten its descriptions, or split the tool.",
            "a schema so large that it loses its descriptions",
        ),
        Properties(_) | Depth(_) | EnumValues(_) | OptionalParameters(_) | Unions(_) => {
            (&DEFINITION, "Split the tool into simpler ones.", "a schema with too many parts")
        }
    }
}

fn keyword_in(schema: &Value, keywords: &[&str]) -> Option<String> {
    keywords.iter().find(|keyword| schema.get(keyword).is_some()).map(|keyword| wire::pointer_step(keyword))
}

fn parameter_in(schema: &Value, is_one: impl Fn(&str, &Value) -> bool) -> Option<String> {
    let (name, _) = wire::members(&schema["properties"]).find(|(name, schema)| is_one(name, schema))?;
    Some(format!("/properties{}", wire::pointer_step(name)))
}

fn is_plain_name(name: &str, most: usize) -> bool {
    (1..=most).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn optional_parameters(schema: &Value) -> usize {
    wire::members(&schema["properties"]).count().saturating_sub(wire::items(&schema["required"]).len())
}
