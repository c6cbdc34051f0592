//! A scenario, as the parser gives it and the interpreter takes it.

use crate::{Requirement, Step};
use mcproof_model::Revision;

/// The version of the scenario format.
pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    pub name: String,
    /// The one revision in which it is run, unless the user names another.
    pub revision: Option<Revision>,
    /// The scenario is skipped unless all of these hold.
    pub requires: Vec<Requirement>,
    pub steps: Vec<Step>,
}

impl Scenario {
    /// Whether any step passes the test, including the steps inside blocks.
    pub fn any_step(&self, test: impl Fn(&Step) -> bool) -> bool {
        self.steps.iter().any(|step| step.any(&test))
    }
}
