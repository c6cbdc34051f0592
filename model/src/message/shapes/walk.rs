//! Compares a value with a shape and says exactly where they part.

use super::{Note, Shape};
use crate::{Revision, Rule, wire};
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
    /// What was expected, and what was found.
    Wrong(String, String),
    /// A variant that only other revisions have.
    OtherRevision(String),
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub pointer: String,
    pub flaw: Flaw,
    pub rule: Option<&'static Rule>,
}

impl Problem {
    pub fn describe(&self) -> String {
        let field = self.pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~");
        match &self.flaw {
            Flaw::Missing => format!("`{field}` is missing"),
            Flaw::Wrong(expected, found) => format!("`{field}` is {found}, not {expected}"),
            Flaw::OtherRevision(variant) => format!("`{field}` is {variant:?}, which only a later revision has"),
        }
    }
}

pub trait Visitor {
    fn problem(&mut self, problem: Problem);

    fn note(&mut self, _note: Note, _value: &Value, _path: &Path) {}

    /// A field that a rule of its own demands is in order.
    fn satisfied(&mut self, _rule: &'static Rule) {}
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

pub fn walk(shape: &Shape, value: &Value, revision: Revision, path: &Path, visitor: &mut dyn Visitor) {
    Walk { revision, visitor, rule: None }.visit(shape, value, path);
}

struct Walk<'a> {
    revision: Revision,
    visitor: &'a mut dyn Visitor,
    rule: Option<&'static Rule>,
}

impl Walk<'_> {
    fn report(&mut self, path: &Path, flaw: Flaw) {
        self.visitor.problem(Problem { pointer: path.pointer(), flaw, rule: self.rule });
    }

    fn visit(&mut self, shape: &Shape, value: &Value, path: &Path) {
        if !admits(shape, value) {
            return self.report(path, Flaw::Wrong(expectation(shape), wire::brief(value)));
        }
        let revision = self.revision;
        match shape {
            Shape::List(item) => {
                for (index, value) in wire::items(value).iter().enumerate() {
                    self.visit(item, value, &Path::Index(path, index));
                }
            }
            Shape::Map(item) => {
                wire::members(value).for_each(|(key, value)| self.visit(item, value, &Path::Key(path, key)))
            }
            Shape::Object(fields) => {
                for field in fields.iter().filter(|field| field.span.has(revision)) {
                    let (path, outer) = (Path::Key(path, field.name), self.rule);
                    self.rule = field.rule;
                    match value.get(field.name) {
                        Some(value) => {
                            self.visit(field.shape, value, &path);
                            field.rule.into_iter().for_each(|rule| self.visitor.satisfied(rule));
                        }
                        None if field.is_required => self.report(&path, Flaw::Missing),
                        None => {}
                    }
                    self.rule = outer;
                }
            }
            Shape::All(parts) => parts.iter().for_each(|part| self.visit(part, value, path)),
            Shape::During(span, inner) if span.has(revision) => self.visit(inner, value, path),
            Shape::Either(options) => {
                let fits = options.iter().find(|option| problems(option, value, revision).is_empty());
                let chosen = fits.or_else(|| options.iter().find(|option| admits(option, value)));
                chosen.into_iter().for_each(|option| self.visit(option, value, path));
            }
            Shape::Tagged(key, variants) => {
                let tag_path = Path::Key(path, key);
                match (value.get(key), variants.iter().find(|(tag, ..)| value[key] == *tag)) {
                    (_, Some((_, span, variant))) if span.has(revision) => self.visit(variant, value, path),
                    (_, Some((tag, ..))) => self.report(&tag_path, Flaw::OtherRevision((*tag).into())),
                    (Some(tag), None) => {
                        let known = variants.iter().filter(|(_, span, _)| span.has(revision)).map(|(tag, ..)| *tag);
                        self.report(&tag_path, Flaw::Wrong(choice(known), wire::brief(tag)));
                    }
                    (None, None) => self.report(&tag_path, Flaw::Missing),
                }
            }
            Shape::Noted(note, inner) => {
                self.visit(inner, value, path);
                self.visitor.note(*note, value, path);
            }
            _ => {}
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
