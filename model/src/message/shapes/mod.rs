//! The shape of every message, written once with the revisions in which each part exists.
//!
//! Unknown members are legal everywhere, so a field outside its revisions is simply not looked at.

mod answers;
mod client_features;
mod content;
mod messages;
mod tasks;
mod walk;

pub use answers::answer;
pub(crate) use content::TOOL_RESULT;
pub use messages::{created_task, input_required, params, result};
pub use walk::{Flaw, Path, Problem, Visitor, problems, walk};

use crate::{Revision, Span};

/// What a JSON value has to look like.
#[derive(Debug)]
pub enum Shape {
    Any,
    Null,
    Bool,
    Integer,
    Number,
    /// A number from 0 to 1.
    Fraction,
    Text,
    /// A string or an integer.
    Id,
    OneOf(&'static [&'static str]),
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static [Field]),
    /// All of these at once.
    All(&'static [&'static Shape]),
    /// Any object, which in these revisions has to have this shape.
    During(Span, &'static Shape),
    /// One of these. Where none fits, the problems are those of the first that has the right JSON type.
    Either(&'static [&'static Shape]),
    /// An object whose member of this name says which variant it is.
    Tagged(&'static str, &'static [Variant]),
    /// A shape whose values a [`Visitor`] is shown, so that rules can look at more than their form.
    Noted(Note, &'static Shape),
}

/// Parts that rules look at wherever they occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    Meta,
    Icon,
    Timestamp,
    Media,
    Contents,
    Embedded,
    Uri,
    Template,
    Extensions,
}

/// A clause of the specification that demands a field in words, beyond what the schema asks.
///
/// A problem with such a field is reported under that clause, not as a message that is invalid in general.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    /// The result of `initialize` has a version, capabilities and the server's name.
    InitializeResult,
    /// Every stateless result has a `resultType`.
    ResultType,
    /// A result that may be cached has `ttlMs` and `cacheScope`.
    CacheHints,
    /// A cancellation names its request.
    CancelledRequestId,
    /// A progress token is a string or an integer.
    ProgressToken,
    /// The result that ends a subscription has the subscription's id.
    ClosedSubscriptionId,
    /// A task says when it was created and last updated.
    TaskTimestamps,
    /// A task says how long it is kept.
    TaskLifetime,
}

/// A member of an object, with the revisions that have it.
#[derive(Debug)]
pub struct Field {
    name: &'static str,
    shape: &'static Shape,
    is_required: bool,
    span: Span,
    requirement: Option<Requirement>,
}

const fn required(name: &'static str, shape: &'static Shape) -> Field {
    Field { name, shape, is_required: true, span: Span::ALL, requirement: None }
}

const fn optional(name: &'static str, shape: &'static Shape) -> Field {
    Field { is_required: false, ..required(name, shape) }
}

impl Field {
    const fn during(self, span: Span) -> Self {
        Self { span, ..self }
    }

    const fn since(self, first: Revision) -> Self {
        self.during(Span::since(first))
    }

    const fn demanded_by(self, requirement: Requirement) -> Self {
        Self { requirement: Some(requirement), ..self }
    }
}

/// One alternative of a [`Shape::Tagged`], with the revisions that have it.
#[derive(Debug)]
pub struct Variant {
    tag: &'static str,
    shape: &'static Shape,
    span: Span,
}

const fn variant(tag: &'static str, shape: &'static Shape) -> Variant {
    Variant { tag, shape, span: Span::ALL }
}

impl Variant {
    const fn since(self, first: Revision) -> Self {
        Self { span: Span::since(first), ..self }
    }
}

static OBJECT: Shape = Shape::Object(&[]);
static TEXTS: Shape = Shape::List(&Shape::Text);
static TASK: Shape = Shape::Object(&[optional("ttl", &Shape::Integer)]);
static META: Shape = Shape::Noted(Note::Meta, &OBJECT);
