//! The `exercise` step, which puts the server's own code to the test.
//!
//! Its calls depend on the answers to earlier ones, so they cannot be written down beforehand. They are recorded as
//! plain steps, and as ever it is the model that judges them.
//!
//! | Module | Job |
//! |---|---|
//! | `texts`, `references`, `remedies` | What to put into a call: marked text, a thing's id, what a refusal asks for |
//! | `bench`, `filling` | Send calls, and fill in their arguments |
//! | `kind` | Finds the tools for one kind of thing, and makes and looks at such things |
//! | `life`, `hints`, `races`, `pages`, `variations`, `leaks` | The sequences of calls |
//! | `guide` | Sequences that the fuzzer breeds from those that have reached new code |

pub(super) mod guide;
pub(super) mod texts;

mod bench;
mod filling;
mod hints;
mod kind;
mod leaks;
mod life;
mod pages;
mod races;
mod references;
mod remedies;
mod variations;

use super::{Halt, Interpreter};
use crate::values::Filling;
use bench::{Bench, Stop};
use mcproof_model::{ConnectionId, ListKind};
use mcproof_scenarios::{Exercise, Field};
use serde_json::Value;
use std::collections::BTreeMap;

/// What has been found out about each tool, by its name.
pub type Lessons = BTreeMap<String, Lesson>;

#[derive(Default)]
pub struct Lesson {
    /// What its refusals have asked for.
    filling: Filling,
    /// Remedies for its refusals have been tried, or it has needed none.
    is_settled: bool,
    slow_calls: u32,
    /// The kind of thing whose id it has given out.
    kind: Vec<String>,
    /// The latest arguments that it has accepted, and the latest that it has refused.
    accepted: Option<Value>,
    refused: Option<Value>,
}

impl Lesson {
    /// One slow call among quick ones may be the machine's doing, or that of its arguments.
    fn is_slow(&self) -> bool {
        self.slow_calls > u32::from(self.accepted.is_some()) * 2
    }
}

pub async fn perform(
    interpreter: &mut Interpreter,
    what: &Field<Exercise>,
    seed: &Field<u64>,
    limit: &Field<u64>,
    id: ConnectionId,
) -> Result<(), Halt> {
    let Some(what) = what.known() else { return Ok(()) };
    if what.needs_launched_server() && !interpreter.client.config().is_launched() {
        return Ok(());
    }
    interpreter.ensure_listed(id, ListKind::Tools).await;
    interpreter.ensure_listed(id, ListKind::Templates).await;

    let mut bench = Bench::new(interpreter, seed.known().copied(), limit.known().copied());
    let outcome = match what {
        Exercise::Things => life::run(&mut bench).await,
        Exercise::Arguments => variations::run(&mut bench).await,
        Exercise::Leaks => leaks::by_calls(&mut bench).await,
        Exercise::Sessions => leaks::by_sessions(&mut bench).await,
    };

    match outcome {
        Ok(()) | Err(Stop::Enough) => Ok(()),
        Err(Stop::Halted(halt)) => Err(halt),
    }
}
