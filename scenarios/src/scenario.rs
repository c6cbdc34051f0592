//! A scenario, as the parser gives it and the interpreter takes it.

use crate::{Requirement, Step};
use mcproof_model::Revision;
use serde_json::{Map, Value};

/// The version of the scenario format.
pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    pub name: String,
    /// The one revision in which it is run, unless the user names another.
    pub revision: Option<Revision>,
    /// The scenario is skipped unless all of these hold.
    pub requires: Vec<Requirement>,
    /// For a property: the JSON Schema of each variable whose values are generated.
    pub for_all: Option<Map<String, Value>>,
    pub steps: Vec<Step>,
}

impl Scenario {
    /// Whether any step passes the test, including the steps inside blocks.
    pub fn any_step(&self, test: impl Fn(&Step) -> bool) -> bool {
        self.steps.iter().any(|step| step.any(&test))
    }
}
