//! A plan is a JSON Schema reduced to the choices that make up a value for it.
//!
//! A plan also checks arguments just before they are sent. By then they may have been shrunk, mixed with others or read
//! from a file, and a server that does not validate them uses its defaults for whatever is missing.

use super::{Pool, ownership::Ownership, roles::Roles, safety::wrong_types};
use mcproof_model::things::id_as_text;
use serde_json::Value;

#[derive(Debug)]
pub enum Plan {
    /// One of a list of values.
    Choice(Choice),
    Object(Vec<Property>),
    Array {
        /// The plans of the first items, where the schema describes a tuple.
        leading: Vec<Plan>,
        /// The plan of every item after those.
        item: Box<Plan>,
        /// How many such items there may be. The most ordinary length comes first.
        lengths: Vec<usize>,
    },
    /// Any one of these plans.
    Union(Vec<Plan>),
}

/// The values that one parameter may get.
#[derive(Debug, Default)]
pub struct Choice {
    /// Values that are valid and safe. The most ordinary one comes first.
    pub values: Vec<Value>,
    pub roles: Roles,
    /// The name under which the [`Pool`] may have more values. `None` if the parameter takes only those above.
    pub pool_key: Option<String>,
    /// Whether the parameter takes text. Otherwise it takes numbers, or only the values above.
    pub is_text: bool,
    /// Set if the parameter may name only things that this run has created.
    pub ownership: Option<Ownership>,
    /// See [`Plan::must_be_given`].
    pub must_be_given: bool,
}

#[derive(Debug)]
pub struct Property {
    pub name: String,
    pub plan: Plan,
    /// Whether the schema requires it.
    pub is_required: bool,
    /// Whether safety requires it. See [`Plan::must_be_given`].
    pub must_be_given: bool,
}

impl Plan {
    pub fn one_of(values: Vec<Value>) -> Self {
        Self::Choice(Choice { values, ..Choice::default() })
    }

    /// The roles of the strings or numbers that this plan makes.
    pub fn roles(&self) -> Option<Roles> {
        match self {
            Self::Choice(choice) => Some(choice.roles),
            Self::Array { item, .. } => item.roles(),
            Self::Union(branches) => branches.first()?.roles(),
            Self::Object(_) => None,
        }
    }

    /// Whether a call has to give this parameter, because its default could be a path or all of the user's data.
    pub fn must_be_given(&self) -> bool {
        match self {
            Self::Choice(choice) => choice.must_be_given,
            Self::Object(properties) => properties.iter().any(|property| property.must_be_given),
            // A server may take an empty list of paths for the default. An empty list of objects is harmless.
            Self::Array { item, .. } => !matches!(**item, Self::Object(_)) && item.must_be_given(),
            Self::Union(branches) => branches.iter().any(Self::must_be_given),
        }
    }

    /// Whether the value gives every parameter that must be given, and names none of the user's data.
    pub fn admits(&self, value: &Value, pool: &Pool) -> bool {
        match (self, value) {
            (Self::Choice(choice), _) => choice.admits(value, pool),
            (Self::Union(branches), _) => {
                // The branch for `null` admits any id, but it is not the branch that the server would apply to one.
                let mut applicable = branches.iter().filter(|branch| branch.may_apply_to(value));
                branches.iter().all(|branch| branch.admits(value, pool))
                    || applicable.any(|branch| branch.admits(value, pool))
            }
            (Self::Object(properties), Value::Object(members)) => {
                properties.iter().all(|property| property.admits(members.get(&property.name), pool))
            }
            (Self::Object(_), _) => !self.must_be_given(),
            (Self::Array { leading, item, .. }, Value::Array(items)) => {
                if items.is_empty() {
                    return !self.must_be_given();
                }
                let plans = leading.iter().chain(std::iter::repeat(&**item));
                plans.zip(items).all(|(plan, item)| plan.admits(item, pool))
            }
            // A lenient server takes a single value for a list of one.
            (Self::Array { item, .. }, _) => item.admits(value, pool),
        }
    }

    /// False only for a fixed list of values that lacks this one.
    fn may_apply_to(&self, value: &Value) -> bool {
        match self {
            Self::Choice(Choice { pool_key: None, values, .. }) => values.contains(value),
            _ => true,
        }
    }
}

impl Property {
    /// `member` is `None` if the call leaves the parameter out.
    pub fn admits(&self, member: Option<&Value>, pool: &Pool) -> bool {
        match member {
            Some(member) => self.plan.admits(member, pool),
            None => !self.must_be_given,
        }
    }
}

impl Choice {
    fn admits(&self, value: &Value, pool: &Pool) -> bool {
        if self.ownership.is_none() && !self.must_be_given {
            return true;
        }

        let is_own_wrong_type = !value.is_string() && wrong_types().contains(value);
        if is_own_wrong_type || self.values.contains(value) {
            return true;
        }

        match &self.ownership {
            Some(ownership) => {
                let is_same = |id: &Value| id == value || id_as_text(id) == id_as_text(value);
                ownership.allows_made_up(value) || pool.created.ids(ownership).any(is_same)
            }
            // The parameter is a path, and an empty one would stand for the default.
            None => value.as_str().or(value[0].as_str()).is_some_and(|path| !path.is_empty()),
        }
    }
}
