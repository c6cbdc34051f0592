//! The types of value that a schema admits, however it says so.

use super::subschemas::follow;
use crate::wire;
use serde_json::Value;

/// References may loop or multiply, so no more schemas than this are looked at.
const MAX_SCHEMAS_VISITED: u32 = 200;

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(1 << 1);
    pub const INTEGER: Self = Self(1 << 2);
    /// A number that is no integer.
    pub const FRACTION: Self = Self(1 << 3);
    pub const STRING: Self = Self(1 << 4);
    pub const ARRAY: Self = Self(1 << 5);
    pub const OBJECT: Self = Self(1 << 6);
    pub const ANY: Self = Self((1 << 7) - 1);
    const NONE: Self = Self(0);

    /// What `schema`, which is a part of `root`, admits. Whatever cannot be worked out rules nothing out.
    pub fn of(schema: &Value, root: &Value) -> Self {
        Search { root, visits: 0 }.admitted(schema)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    fn union(all: impl Iterator<Item = Self>) -> Self {
        all.fold(Self::NONE, Self::or)
    }

    fn named(name: &Value) -> Self {
        match wire::text(name) {
            "null" => Self::NULL,
            "boolean" => Self::BOOLEAN,
            "integer" => Self::INTEGER,
            "number" => Self::INTEGER.or(Self::FRACTION),
            "string" => Self::STRING,
            "array" => Self::ARRAY,
            "object" => Self::OBJECT,
            _ => Self::ANY,
        }
    }

    fn of_value(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(_) if wire::integer(value).is_some() => Self::INTEGER,
            Value::Number(_) => Self::FRACTION,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }
}

struct Search<'a> {
    root: &'a Value,
    visits: u32,
}

impl Search<'_> {
    fn admitted(&mut self, schema: &Value) -> Types {
        if *schema == false {
            return Types::NONE;
        }
        self.visits += 1;
        if self.visits > MAX_SCHEMAS_VISITED {
            return Types::ANY;
        }

        let mut admitted = Types::ANY;
        for (keyword, value) in wire::members(schema) {
            let items = wire::items(value).iter();
            let allowed = match keyword.as_str() {
                "type" if value.is_array() => Types::union(items.map(Types::named)),
                "type" => Types::named(value),
                "const" => Types::of_value(value),
                "enum" => Types::union(items.map(Types::of_value)),
                "anyOf" | "oneOf" => Types::union(items.map(|inner| self.admitted(inner))),
                "allOf" => items.map(|inner| self.admitted(inner)).fold(Types::ANY, Types::and),
                "$ref" => follow(self.root, wire::text(value)).map_or(Types::ANY, |target| self.admitted(target)),
                _ => Types::ANY,
            };
            admitted = admitted.and(allowed);
        }
        admitted
    }
}
