//! Compares a value with a shape and says exactly where they differ.

use super::{Field, Note, Requirement, Shape, Variant};
use crate::{Revision, wire};
use serde_json::Value;

/// The way from a message's root to a value, kept on the stack until a problem needs it as text.
#[derive(Clone, Copy)]
pub enum Path<'a> {
    Root(&'a str),
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    pub fn pointer(&self) -> String {
        match self {
            Self::Root(pointer) => (*pointer).to_owned(),
            Self::Key(parent, key) => parent.pointer() + &wire::pointer_step(key),
            Self::Index(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }

    pub fn child(&self, key: &str) -> String {
        Path::Key(self, key).pointer()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    Missing,
    Wrong {
        expected: String,
        found: String,
    },
    /// A variant that only other revisions have.
    OtherRevision(String),
}

/// One place at which a value lacks its shape.
#[derive(Clone, Debug)]
pub struct Problem {
    pub pointer: String,
    pub flaw: Flaw,
    /// The clause that demands the field, if one does.
    pub requirement: Option<Requirement>,
}

impl Problem {
    pub fn describe(&self) -> String {
        let field = self.pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~");
        match &self.flaw {
            Flaw::Missing => format!("`{field}` is missing"),
            Flaw::Wrong { expected, found } => format!("`{field}` is {found}, not {expected}"),
            Flaw::OtherRevision(variant) => format!("`{field}` is {variant:?}, which only a later revision has"),
        }
    }
}

pub trait Visitor {
    fn problem(&mut self, problem: Problem);

    /// Called for each value of a [`Shape::Noted`].
    fn note(&mut self, _note: Note, _value: &Value, _path: &Path) {}

    /// Called for each field that is present and that a requirement demands.
    fn satisfied(&mut self, _requirement: Requirement) {}
}

impl Visitor for Vec<Problem> {
    fn problem(&mut self, problem: Problem) {
        self.push(problem);
    }
}

pub fn problems(shape: &Shape, value: &Value, revision: Revision) -> Vec<Problem> {
    let mut found = Vec::new();
    walk(shape, value, revision, &Path::Root(""), &mut found);
    found
}

/// Shows the visitor every problem and every noted part of `value`, which lies at `path` in its message.
pub fn walk(shape: &Shape, value: &Value, revision: Revision, path: &Path, visitor: &mut dyn Visitor) {
    Walk { revision, visitor, requirement: None }.visit(shape, value, path);
}

struct Walk<'a> {
    revision: Revision,
    visitor: &'a mut dyn Visitor,
    /// What demands the innermost field that is being visited.
    requirement: Option<Requirement>,
}

impl Walk<'_> {
    fn report(&mut self, path: &Path, flaw: Flaw) {
        self.visitor.problem(Problem { pointer: path.pointer(), flaw, requirement: self.requirement });
    }

    fn visit(&mut self, shape: &Shape, value: &Value, path: &Path) {
        if !admits(shape, value) {
            self.report(path, Flaw::Wrong { expected: expectation(shape), found: wire::brief(value) });
            return;
        }

        match shape {
            Shape::List(item) => {
                for (index, value) in wire::items(value).iter().enumerate() {
                    self.visit(item, value, &Path::Index(path, index));
                }
            }
            Shape::Map(item) => {
                for (key, value) in wire::members(value) {
                    self.visit(item, value, &Path::Key(path, key));
                }
            }
            Shape::Object(fields) => {
                for field in *fields {
                    self.visit_field(field, value, path);
                }
            }
            Shape::All(parts) => {
                for part in *parts {
                    self.visit(part, value, path);
                }
            }
            Shape::During(span, inner) if span.has(self.revision) => self.visit(inner, value, path),
            Shape::Either(options) => self.visit_either(options, value, path),
            Shape::Tagged(key, variants) => self.visit_tagged(key, variants, value, path),
            Shape::Noted(note, inner) => {
                self.visit(inner, value, path);
                self.visitor.note(*note, value, path);
            }
            _ => {}
        }
    }

    fn visit_field(&mut self, field: &Field, object: &Value, path: &Path) {
        if !field.span.has(self.revision) {
            return;
        }

        let path = Path::Key(path, field.name);
        let outer_requirement = std::mem::replace(&mut self.requirement, field.requirement);
        if let Some(value) = object.get(field.name) {
            self.visit(field.shape, value, &path);
            if let Some(requirement) = field.requirement {
                self.visitor.satisfied(requirement);
            }
        } else if field.is_required {
            self.report(&path, Flaw::Missing);
        }
        self.requirement = outer_requirement;
    }

    fn visit_either(&mut self, options: &[&Shape], value: &Value, path: &Path) {
        let fitting = options.iter().find(|option| problems(option, value, self.revision).is_empty());
        let chosen = fitting.or_else(|| options.iter().find(|option| admits(option, value)));
        if let Some(option) = chosen {
            self.visit(option, value, path);
        }
    }

    fn visit_tagged(&mut self, key: &str, variants: &[Variant], object: &Value, path: &Path) {
        let tag_path = Path::Key(path, key);
        let Some(tag) = object.get(key) else {
            self.report(&tag_path, Flaw::Missing);
            return;
        };

        match variants.iter().find(|variant| tag == variant.tag) {
            Some(variant) if variant.span.has(self.revision) => self.visit(variant.shape, object, path),
            Some(variant) => self.report(&tag_path, Flaw::OtherRevision(variant.tag.into())),
            None => {
                let known = variants.iter().filter(|variant| variant.span.has(self.revision));
                let expected = choice(known.map(|variant| variant.tag));
                self.report(&tag_path, Flaw::Wrong { expected, found: wire::brief(tag) });
            }
        }
    }
}

/// Whether the value itself fits, whatever is inside it.
fn admits(shape: &Shape, value: &Value) -> bool {
    match shape {
        Shape::Any => true,
        Shape::Null => value.is_null(),
        Shape::Bool => value.is_boolean(),
        Shape::Integer => wire::integer(value).is_some(),
        Shape::Number => value.is_number(),
        Shape::Fraction => value.as_f64().is_some_and(|number| (0.0..=1.0).contains(&number)),
        Shape::Text => value.is_string(),
        Shape::Id => value.is_string() || wire::integer(value).is_some(),
        Shape::OneOf(words) => words.iter().any(|word| value == word),
        Shape::List(_) => value.is_array(),
        Shape::Map(_) | Shape::Object(_) | Shape::All(_) | Shape::During(..) | Shape::Tagged(..) => value.is_object(),
        Shape::Either(options) => options.iter().any(|option| admits(option, value)),
        Shape::Noted(_, inner) => admits(inner, value),
    }
}

fn expectation(shape: &Shape) -> String {
    match shape {
        Shape::Any => "a value".into(),
        Shape::Null => "null".into(),
        Shape::Bool => "a boolean".into(),
        Shape::Integer => "an integer".into(),
        Shape::Number => "a number".into(),
        Shape::Fraction => "a number from 0 to 1".into(),
        Shape::Text => "a string".into(),
        Shape::Id => "a string or an integer".into(),
        Shape::OneOf(words) => choice(words.iter().copied()),
        Shape::List(_) => "an array".into(),
        Shape::Map(_) | Shape::Object(_) | Shape::All(_) | Shape::During(..) | Shape::Tagged(..) => "an object".into(),
        Shape::Either(options) => expectation(options[0]),
        Shape::Noted(_, inner) => expectation(inner),
    }
}

fn choice<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!("{word:?}")).collect::<Vec<_>>().join(" or ")
}
