//! A step of a scenario: an [`Operation`], which says what it does, and the [`Options`] that many steps share.
//!
//! ```
//! use mcproof_scenarios::{Operation, Step};
//! use serde_json::json;
//!
//! let step = Step::call("echo").with_arguments(json!({"text": "${tmp}"})).named("first");
//! assert!(matches!(&step.operation, Operation::Call { tool, .. } if tool.as_str() == "echo"));
//! assert_eq!(step.options.name.as_deref(), Some("first"));
//! ```
//!
//! Any text in a step may hold `${variables}`, so text from elsewhere has to pass [`crate::variables::escape`] first.

mod build;
mod fields;
mod operation;
mod values;

pub use operation::{Answering, Operation};
pub use values::{Field, Items, Listing, Text, Time};

use crate::{Auth, Key, Requirement, Verb};
use mcproof_model::LogLevel;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Step {
    pub operation: Operation,
    pub options: Box<Options>,
    /// Where the step stands in its file. Zero for a step that was not read from one.
    pub line: u32,
    /// The order in which the options were given, which is the order in which they are written back.
    order: Vec<Key>,
}

/// The options that are not tied to one verb. The parser checks that a step has only those that its verb takes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The connection to use in place of the current one.
    pub on: Option<String>,
    /// The step is left out unless all of these hold.
    pub when: Vec<Requirement>,
    /// `as` in a file: names the request and leaves it in flight.
    pub name: Option<String>,

    /// The JSON-RPC id.
    pub id: Option<Value>,
    /// Members for `_meta`.
    pub meta: Option<Value>,
    /// A progress token, or `true` for a new one.
    pub progress: Option<Value>,
    pub log_level: Field<LogLevel>,
    /// `true` or a map of terms, to run the request as a task.
    pub task: Option<Value>,
    /// The name of the call whose task this request is about.
    pub of: Option<String>,

    /// HTTP headers to set. A null leaves one out.
    pub headers: Option<Value>,
    /// Whether header names are sent as `Mcp-Method` and not as `mcp-method`.
    pub capitalize: Field<bool>,
    /// What to send in place of the caller's token.
    pub auth: Field<Auth>,
    /// The connection whose HTTP session id is sent.
    pub session: Option<String>,

    /// What the result has to hold.
    pub expect: Option<Value>,
    /// What the error has to hold: a code, a map, or `true` for any.
    pub expect_error: Option<Value>,
    /// Names of variables, each with the JSON pointer to its value in the response.
    pub save: Option<Value>,
}

impl Options {
    /// Whether the step checks its response, or saves a part of it.
    pub fn reads_response(&self) -> bool {
        self.expect.is_some() || self.expect_error.is_some() || self.save.is_some()
    }

    pub fn asks_for_task(&self) -> bool {
        self.task.as_ref().is_some_and(|task| *task != false)
    }
}

impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        self.operation == other.operation && self.options == other.options
    }
}

impl From<Operation> for Step {
    fn from(operation: Operation) -> Self {
        Self { operation, options: Box::default(), line: 0, order: Vec::new() }
    }
}

impl Step {
    pub fn verb(&self) -> Verb {
        self.operation.verb()
    }

    /// The steps inside `each`, `repeat`, `together` or `batch`. Other steps have none.
    pub fn steps(&self) -> &[Step] {
        match &self.operation {
            Operation::Each { steps, .. }
            | Operation::Repeat { steps, .. }
            | Operation::Together { steps }
            | Operation::Batch { steps } => steps,
            _ => &[],
        }
    }

    pub fn steps_mut(&mut self) -> &mut [Step] {
        self.operation.block_mut().map_or(&mut [], Vec::as_mut_slice)
    }

    /// Whether it, or a step inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&Step) -> bool) -> bool {
        test(self) || self.steps().iter().any(|step| step.any(test))
    }

    fn note_given(&mut self, key: Key) {
        self.order.retain(|earlier| *earlier != key);
        self.order.push(key);
    }
}
