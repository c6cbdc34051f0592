//! JSON Schema, as tools use it. This is the only module that knows the validator. Nothing is ever fetched.

mod extent;
mod portable;
mod subschemas;
mod types;

pub use subschemas::{Subschema, subschemas};
pub use types::Types;

use crate::{Digest, Revision, limits, wire};
use extent::Extent;
use foldhash::HashMap;
use jsonschema::{Draft, PatternOptions, ValidationError, Validator, error::ValidationErrorKind as Kind};
use serde_json::Value;
use std::sync::{Arc, OnceLock};

/// The store is emptied at this many JSON values, in case a server keeps inventing schemas. A listing fills it again.
const MAX_STORED_VALUES: usize = 500_000;

/// The most characters of the validator's message that a finding quotes.
const QUOTED_MESSAGE_LENGTH: usize = 160;

/// Where a value breaks a schema, and how.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub pointer: String,
    pub message: String,
}

impl From<&ValidationError<'_>> for Mismatch {
    fn from(error: &ValidationError<'_>) -> Self {
        let message = portable::restore(&error.to_string());
        Self { pointer: error.instance_path().to_string(), message: wire::clip(&message, QUOTED_MESSAGE_LENGTH) }
    }
}

/// How well arguments fit a tool's input schema, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fit {
    Valid,
    /// The schema cannot be compiled.
    Unknown,
    /// Invalid in a way that validators commonly repair: `"5"` for `5`, an extra member, a value to clamp.
    Repairable,
    /// The arguments only lack a member that another member depends on. The keyword for that differs by dialect.
    Dialectal,
    /// A required member is missing, or a value is of a type that nothing converts.
    Invalid,
}

/// A schema as a server gave it. It is compiled when it is first needed.
#[derive(Debug)]
pub struct Schema {
    source: Value,
    revision: Revision,
    extent: Extent,
    validator: OnceLock<Option<Validator>>,
    defect: OnceLock<Option<Mismatch>>,
}

impl Schema {
    pub fn new(source: Value, revision: Revision) -> Self {
        Self { extent: Extent::of(&source), source, revision, validator: OnceLock::new(), defect: OnceLock::new() }
    }

    pub fn source(&self) -> &Value {
        &self.source
    }

    /// How the schema is beyond the limits, as the predicate of a sentence. Nothing is validated against such a schema.
    pub fn excess(&self) -> Option<&'static str> {
        self.extent.excess
    }

    /// Whether a client that writes out its references would have no end of work.
    pub fn is_multiplying(&self) -> bool {
        self.extent.is_multiplying
    }

    pub fn has_patterns(&self) -> bool {
        self.extent.patterns > 0
    }

    /// The dialects that it may be written in. Before 2025-11-25 there is no default.
    fn dialects(&self) -> Vec<Draft> {
        if self.excess().is_some() {
            return Vec::new();
        }
        if self.source["$schema"].is_string() {
            return match Draft::default().detect(&self.source) {
                Draft::Unknown => Vec::new(),
                declared => vec![declared],
            };
        }

        if self.revision >= Revision::V2025_11_25 {
            vec![Draft::Draft202012]
        } else {
            vec![Draft::Draft202012, Draft::Draft7, Draft::Draft4]
        }
    }

    pub fn has_known_dialect(&self) -> bool {
        !self.dialects().is_empty()
    }

    /// What the meta-schema of that dialect says, whichever the schema declares.
    pub fn defect_in_2020_12(&self) -> Option<Mismatch> {
        self.defect_in(Draft::Draft202012)
    }

    pub fn defect_in_draft_7(&self) -> Option<Mismatch> {
        self.defect_in(Draft::Draft7)
    }

    fn defect_in(&self, dialect: Draft) -> Option<Mismatch> {
        let meta_schema = match dialect {
            Draft::Draft4 => jsonschema::draft4::meta::validator(),
            Draft::Draft6 => jsonschema::draft6::meta::validator(),
            Draft::Draft7 => jsonschema::draft7::meta::validator(),
            Draft::Draft201909 => jsonschema::draft201909::meta::validator(),
            _ => jsonschema::draft202012::meta::validator(),
        };
        let error = meta_schema.iter_errors(&self.source).find(|error| !is_about_format(error));
        error.as_ref().map(Mismatch::from)
    }

    pub fn dangling_reference(&self) -> Option<Mismatch> {
        if !self.extent.has_references {
            return None;
        }
        let Subschema { pointer, schema } = subschemas::dangling(&self.source)?;
        let message = format!("the reference {} leads to nothing", wire::brief(&schema["$ref"]));
        Some(Mismatch { pointer: pointer + "/$ref", message })
    }

    /// What is wrong with the schema, if it is invalid in every dialect that it may be written in.
    pub fn defect(&self) -> Option<&Mismatch> {
        self.defect.get_or_init(|| self.find_defect()).as_ref()
    }

    fn find_defect(&self) -> Option<Mismatch> {
        let mut first_defect = None;
        for dialect in self.dialects() {
            let defect = self.defect_in(dialect).or_else(|| self.dangling_reference())?;
            first_defect.get_or_insert(defect);
        }
        first_defect
    }

    fn validator(&self) -> Option<&Validator> {
        self.validator.get_or_init(|| self.dialects().into_iter().find_map(|dialect| self.compile(dialect))).as_ref()
    }

    fn compile(&self, dialect: Draft) -> Option<Validator> {
        let patterns =
            PatternOptions::fancy_regex().backtrack_limit(limits::BACKTRACKING).size_limit(limits::PATTERN_BYTES);
        jsonschema::options()
            .with_pattern_options(patterns)
            .offline()
            .with_draft(dialect)
            .should_validate_formats(false)
            .build(&portable::rewrite(&self.source))
            .ok()
    }

    /// Validates a value. `None` where the schema cannot be compiled, or a pattern takes too long to match.
    pub fn check(&self, value: &Value) -> Option<Result<(), Mismatch>> {
        let validator = self.validator()?;
        if validator.is_valid(value) {
            return Some(Ok(()));
        }
        if self.extent.is_tangled {
            return Some(Err(Mismatch { pointer: String::new(), message: "it does not match".into() }));
        }
        match validator.validate(value) {
            Err(error) if is_undecided(&error) => None,
            checked => Some(checked.map_err(|error| Mismatch::from(&error))),
        }
    }

    pub fn fit(&self, arguments: &Value) -> Fit {
        let Some(validator) = self.validator() else { return Fit::Unknown };
        if validator.is_valid(arguments) {
            Fit::Valid
        } else if self.extent.is_tangled {
            Fit::Repairable
        } else if validator.iter_errors(arguments).any(|error| self.is_beyond_repair(&error)) {
            Fit::Invalid
        } else if validator.iter_errors(arguments).all(|error| self.is_dialectal(&error)) {
            Fit::Dialectal
        } else {
            Fit::Repairable
        }
    }

    /// The keywords of the schema's dialect by which one member of the arguments depends on another.
    pub fn dependency_keywords(&self) -> &'static [&'static str] {
        match self.dialects()[..] {
            [Draft::Draft201909 | Draft::Draft202012] => &["dependentRequired", "dependentSchemas"],
            [_] => &["dependencies"],
            _ => &[],
        }
    }

    fn is_dialectal(&self, error: &ValidationError<'_>) -> bool {
        let Kind::Required { property } = error.kind() else { return false };
        let keyword = error.schema_path().as_str().split('/').nth(1).unwrap_or_default();
        self.dependency_keywords().contains(&keyword)
            && self.source["properties"][wire::text(property)].get("default").is_none()
    }

    /// Whether no server could go on after the error. Only the top level counts, since a server may rightly never look
    /// at a value below it.
    fn is_beyond_repair(&self, error: &ValidationError<'_>) -> bool {
        let path = error.instance_path().as_str();
        let property = |name: &str| &self.source["properties"][name];
        match error.kind() {
            Kind::Required { property: name } if path.is_empty() && !self.is_dialectal(error) => {
                let property = property(wire::text(name));
                property.get("default").is_none() && property["type"].is_string()
            }
            Kind::Type { .. } if path.matches('/').count() == 1 => {
                let wanted_type = wire::text(&property(&path[1..])["type"]);
                let wants_scalar = matches!(wanted_type, "string" | "number" | "integer" | "boolean");
                wants_scalar && error.instance().is_object()
            }
            _ => false,
        }
    }
}

/// Whether a schema breaks nothing but a `format` of its meta-schema. Those only annotate, and a pattern that this
/// validator cannot read may be fine in ECMAScript.
fn is_about_format(error: &ValidationError<'_>) -> bool {
    match error.kind() {
        Kind::Format { .. } => true,
        Kind::PropertyNames { error } => is_about_format(error),
        Kind::AnyOf { context } => context.iter().any(|branch| branch.iter().all(is_about_format)),
        _ => false,
    }
}

/// Whether the validator gave up on a pattern, so that the value may be valid after all.
fn is_undecided(error: &ValidationError<'_>) -> bool {
    match error.kind() {
        Kind::BacktrackLimitExceeded { .. } => true,
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => context.iter().flatten().any(is_undecided),
        _ => false,
    }
}

/// The schemas that a server has listed, by digest. They stay outside the model's state.
#[derive(Debug, Default)]
pub struct Schemas {
    by_digest: HashMap<Digest, Arc<Schema>>,
    values: usize,
}

impl Schemas {
    /// Stores a schema, unless an equal one is there already, and returns it with its digest.
    pub fn keep(&mut self, source: &Value, revision: Revision) -> (Digest, Arc<Schema>) {
        if self.values > MAX_STORED_VALUES {
            *self = Self::default();
        }
        let digest = Digest::of((source, revision));
        let schema = self.by_digest.entry(digest).or_insert_with(|| {
            let schema = Schema::new(source.clone(), revision);
            self.values += schema.extent.values;
            Arc::new(schema)
        });
        (digest, schema.clone())
    }

    pub fn get(&self, digest: Digest) -> Option<&Arc<Schema>> {
        self.by_digest.get(&digest)
    }
}
