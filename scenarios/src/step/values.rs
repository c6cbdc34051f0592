//! The types of a step's values, and how each is spelled in a file.

use crate::{Auth, Exercise, Input, Pick, variables};
use mcproof_model::{Caller, ListKind, LogLevel, waits};
use serde_json::Value;
use std::{borrow::Cow, time::Duration};

/// A typed value of a step. A file may give a `${variable}` in its place, whose value is known only later.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Field<T> {
    #[default]
    Unset,
    Known(T),
    /// A variable, or a value of another type that a variable stood for.
    Unparsed(Value),
}

impl<T> From<T> for Field<T> {
    fn from(value: T) -> Self {
        Self::Known(value)
    }
}

impl<T> Field<T> {
    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_given(&self) -> bool {
        !matches!(self, Self::Unset)
    }
}

impl<T: Spelling> Field<T> {
    pub(super) fn read(value: Value) -> Self {
        T::from_json(&value).map_or(Self::Unparsed(value), Self::Known)
    }

    /// The value as a file spells it.
    pub fn spelling(&self) -> Option<Value> {
        match self {
            Self::Unset => None,
            Self::Known(value) => Some(value.to_json()),
            Self::Unparsed(value) => Some(value.clone()),
        }
    }

    /// The value, with its variable put in if it is one.
    pub fn resolve(&self, lookup: &impl Fn(&str) -> Option<Value>) -> Option<T> {
        match self {
            Self::Unset => None,
            Self::Known(value) => Some(value.clone()),
            Self::Unparsed(value) => T::from_json(&variables::resolve(value, lookup)),
        }
    }
}

impl Field<bool> {
    pub fn is_true(&self) -> bool {
        *self == Self::Known(true)
    }

    pub fn is_false(&self) -> bool {
        *self == Self::Known(false)
    }
}

/// Text that may hold variables. It is kept as JSON, because a variable that stands alone keeps its type, so that a
/// scenario can send a number where a name belongs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text(pub(super) Value);

impl Text {
    /// Empty if a variable has put something other than text here.
    pub fn as_str(&self) -> &str {
        self.0.as_str().unwrap_or_default()
    }

    pub fn as_json(&self) -> &Value {
        &self.0
    }
}

impl<T: Into<Value>> From<T> for Text {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

/// What `list` lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Catalog(ListKind),
    Tasks,
}

impl Listing {
    pub fn word(self) -> &'static str {
        match self {
            Self::Catalog(kind) => kind.name(),
            Self::Tasks => "tasks",
        }
    }
}

impl From<ListKind> for Listing {
    fn from(kind: ListKind) -> Self {
        Self::Catalog(kind)
    }
}

/// What `each` goes through.
#[derive(Clone, Debug, PartialEq)]
pub enum Items {
    /// Things that the server lists.
    Picked(Pick),
    /// Values that the file gives.
    Given(Vec<Value>),
}

impl Items {
    /// The variable that holds one of the given values.
    pub const VARIABLE: &str = "item";

    /// The variables that each item sets.
    pub fn variables(&self) -> &'static [&'static str] {
        match self {
            Self::Picked(pick) => pick.variables(),
            Self::Given(_) => &[Self::VARIABLE],
        }
    }
}

/// A length of time, which is written back as it was spelled.
#[derive(Clone, Debug, PartialEq)]
pub struct Time {
    length: Duration,
    spelling: String,
}

impl Time {
    /// Reads a length such as `250ms`, or a name from [`waits::BY_NAME`]. A name is written back as its length, so that
    /// a reproducer keeps its meaning if the constant changes.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some((_, length)) = waits::BY_NAME.into_iter().find(|(name, _)| *name == text) {
            return Some(length.into());
        }
        Some(Self { length: humantime::parse_duration(text).ok()?, spelling: text.into() })
    }

    pub fn length(&self) -> Duration {
        self.length
    }
}

impl From<Duration> for Time {
    fn from(length: Duration) -> Self {
        let length = Duration::from_micros(length.as_micros() as u64);
        Self { length, spelling: humantime::format_duration(length).to_string() }
    }
}

/// A type that a file spells as a JSON value.
pub trait Spelling: Clone {
    fn from_json(value: &Value) -> Option<Self>;
    fn to_json(&self) -> Value;
}

impl Spelling for bool {
    fn from_json(value: &Value) -> Option<Self> {
        value.as_bool()
    }

    fn to_json(&self) -> Value {
        (*self).into()
    }
}

impl Spelling for u64 {
    fn from_json(value: &Value) -> Option<Self> {
        value.as_u64()
    }

    fn to_json(&self) -> Value {
        (*self).into()
    }
}

impl Spelling for Time {
    fn from_json(value: &Value) -> Option<Self> {
        // YAML reads `wait: 0` as a number.
        Self::parse(&as_text(value))
    }

    fn to_json(&self) -> Value {
        self.spelling.as_str().into()
    }
}

impl Spelling for Items {
    fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::Array(items) => Some(Self::Given(items.clone())),
            _ => Pick::of(value.as_str()?).map(Self::Picked),
        }
    }

    fn to_json(&self) -> Value {
        match self {
            Self::Picked(pick) => pick.word().into(),
            Self::Given(items) => items.clone().into(),
        }
    }
}

impl Spelling for Listing {
    fn from_json(value: &Value) -> Option<Self> {
        let mut all = ListKind::ALL.into_iter().map(Self::Catalog).chain([Self::Tasks]);
        all.find(|listing| *value == listing.word())
    }

    fn to_json(&self) -> Value {
        self.word().into()
    }
}

impl Spelling for Caller {
    fn from_json(value: &Value) -> Option<Self> {
        [Self::First, Self::Other].into_iter().find(|caller| caller.to_json() == *value)
    }

    fn to_json(&self) -> Value {
        match self {
            Self::First => "first".into(),
            Self::Other => "other".into(),
        }
    }
}

macro_rules! spelled_as_a_word {
    ($($type:ident: $word:ident),*) => {$(
        impl Spelling for $type {
            fn from_json(value: &Value) -> Option<Self> {
                Self::of(value.as_str()?)
            }

            fn to_json(&self) -> Value {
                self.$word().into()
            }
        }
    )*};
}

spelled_as_a_word!(Auth: word, Exercise: word, Input: word, LogLevel: name);

/// A string as it is, and any other value as JSON.
pub(super) fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}
