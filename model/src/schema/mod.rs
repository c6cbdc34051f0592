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

/// A server that keeps inventing schemas empties the store at this many values. Each listing fills it again.
const MAX_STORED: usize = 500_000;

/// Where a value breaks a schema, and how.
#[derive(Clone, Debug)]
pub struct Mismatch {
    pub pointer: String,
    pub message: String,
}

impl From<&ValidationError<'_>> for Mismatch {
    fn from(error: &ValidationError<'_>) -> Self {
        let message = portable::restore(&error.to_string());
        Self { pointer: error.instance_path().to_string(), message: wire::clip(&message, 160) }
    }
}

/// How arguments stand to a tool's input schema, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fit {
    Valid,
    /// The schema cannot be compiled.
    Unknown,
    /// Invalid in a way that validators commonly repair: `"5"` for `5`, an extra member, a value to clamp.
    Repairable,
    /// It only lacks a member that another calls for, by a keyword that is not the same in all dialects.
    Dialectal,
    /// A required member is missing, or a value is of a type that nothing converts.
    Invalid,
}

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

    /// How it is beyond the limits, as the predicate of a sentence. Nothing is validated against such a schema.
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
        match self.source["$schema"].as_str() {
            _ if self.excess().is_some() => Vec::new(),
            Some(_) => {
                Some(Draft::default().detect(&self.source)).filter(|d| *d != Draft::Unknown).into_iter().collect()
            }
            None if self.revision >= Revision::V2025_11_25 => vec![Draft::Draft202012],
            None => vec![Draft::Draft202012, Draft::Draft7, Draft::Draft4],
        }
    }

    pub fn has_known_dialect(&self) -> bool {
        !self.dialects().is_empty()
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
        error.as_ref().map(Mismatch::from).or_else(|| self.dangling_reference())
    }

    fn dangling_reference(&self) -> Option<Mismatch> {
        if !self.extent.has_references {
            return None;
        }
        let Subschema { pointer, schema } = subschemas::dangling(&self.source)?;
        let message = format!("the reference {} leads to nothing", wire::brief(&schema["$ref"]));
        Some(Mismatch { pointer: pointer + "/$ref", message })
    }

    /// Why it is not a schema in any dialect that it may be written in.
    pub fn defect(&self) -> Option<&Mismatch> {
        let find = || {
            let defects: Option<Vec<_>> = self.dialects().into_iter().map(|dialect| self.defect_in(dialect)).collect();
            defects?.into_iter().next()
        };
        self.defect.get_or_init(find).as_ref()
    }

    fn validator(&self) -> Option<&Validator> {
        let build = |draft| {
            let patterns = PatternOptions::fancy_regex().backtrack_limit(limits::BACKTRACKING);
            let options = jsonschema::options().with_pattern_options(patterns.size_limit(limits::PATTERN_BYTES));
            options
                .offline()
                .with_draft(draft)
                .should_validate_formats(false)
                .build(&portable::rewrite(&self.source))
                .ok()
        };
        self.validator.get_or_init(|| self.dialects().into_iter().find_map(build)).as_ref()
    }

    /// `None` where the schema cannot be compiled, or a pattern takes too long to say.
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
        match self.validator() {
            None => Fit::Unknown,
            Some(validator) if validator.is_valid(arguments) => Fit::Valid,
            Some(_) if self.extent.is_tangled => Fit::Repairable,
            Some(validator) if validator.iter_errors(arguments).any(|error| self.is_gross(&error)) => Fit::Invalid,
            Some(validator) if validator.iter_errors(arguments).all(|error| self.is_dialectal(&error)) => {
                Fit::Dialectal
            }
            Some(_) => Fit::Repairable,
        }
    }

    /// The keywords by which one member of the arguments calls for another, in its dialect.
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

    /// Only the top level counts: below it, a server may rightly never look at a value.
    fn is_gross(&self, error: &ValidationError<'_>) -> bool {
        let path = error.instance_path().as_str();
        let property = |name: &str| &self.source["properties"][name];
        match error.kind() {
            Kind::Required { property: name } if path.is_empty() && !self.is_dialectal(error) => {
                let property = property(wire::text(name));
                property.get("default").is_none() && property["type"].is_string()
            }
            Kind::Type { .. } if path.matches('/').count() == 1 => {
                let is_scalar =
                    ["string", "number", "integer", "boolean"].iter().any(|t| property(&path[1..])["type"] == *t);
                is_scalar && error.instance().is_object()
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
    pub fn keep(&mut self, source: &Value, revision: Revision) -> (Digest, Arc<Schema>) {
        if self.values > MAX_STORED {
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
