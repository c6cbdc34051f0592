//! Cuts steps that may show a finding again out of the history. Nothing here talks to a server.
//!
//! The history is bounded, so this is done as soon as there is a finding. Which of the candidates does show it is
//! found out later, by `shrink`.

mod assemble;
mod candidates;
mod handles;
mod own_code;
mod scene;
mod suspicion;

pub use assemble::{assemble, without_orphans};
pub use suspicion::{Suspicion, shows};

use super::{
    Inventory, MAIN,
    history::{History, Record},
};
use crate::client::Client;
use handles::Handle;
use mcproof_model::{
    ABSENT,
    things::marked::{self, Token},
};
use mcproof_scenarios::Step;
use serde_json::Value;
use std::{rc::Rc, time::Duration};

/// How long a server gets to die after a step that is suspected of crashing it.
pub const LATE_CRASH: Duration = Duration::from_millis(150);

/// The most unexplained changes that one run follows up.
const MAX_SUSPICIONS: usize = 4;

/// What has been cut out of the history so far.
#[derive(Default)]
pub struct Leads {
    /// One for each finding that has been caught, in the same order.
    pub findings: Vec<Lead>,
    /// One for each change that the model cannot explain yet.
    pub suspicions: Vec<Suspicion>,
}

impl Leads {
    /// Adds what the model has found or come to suspect since the last update.
    pub fn update(&mut self, client: &Client, history: &History, inventory: &Inventory) {
        for caught in &client.monitor().caught()[self.findings.len()..] {
            self.findings.push(candidates::lead(caught, history, inventory));
        }

        for (subject, inquiry) in client.model().open_inquiries() {
            let is_new = self.suspicions.iter().all(|known| known.subject != *subject);
            if is_new && self.suspicions.len() < MAX_SUSPICIONS {
                self.suspicions.extend(Suspicion::new(subject, inquiry, client, history, inventory));
            }
        }
    }
}

/// The sequences of steps that may show one finding again.
#[derive(Clone, Debug)]
pub struct Lead {
    /// The likeliest and shortest first.
    pub candidates: Vec<Vec<Piece>>,
    /// The finding may depend on what came before, so only a fresh server can say which candidate shows it.
    pub is_uncertain: bool,
}

/// One step of a reproducer in the making. [`assemble`] joins pieces into a scenario.
#[derive(Clone, Debug)]
pub struct Piece {
    pub step: Step,
    /// Its position in the history.
    pub position: usize,
    pub connection: Rc<str>,
    pub group: Option<u32>,
    /// The finding's evidence has a message of this step.
    pub is_cited: bool,
    /// It is a step of a property that has failed, and is neither dropped nor changed.
    pub is_fixed: bool,
    /// It is cited, and was in flight together with others.
    is_racing: bool,
    handles: Vec<Handle>,
    /// The positions of the steps without which it is dropped.
    needs: Vec<usize>,
}

impl Piece {
    fn new(record: &Record, inventory: &Inventory) -> Self {
        // A reproducer only provokes. The model says whether the finding is there.
        let mut step = record.step.clone();
        step.options.expect = None;
        step.options.expect_error = None;

        Self {
            step,
            position: record.position,
            connection: record.connection.clone(),
            group: record.group,
            is_cited: false,
            is_fixed: false,
            is_racing: false,
            handles: handles::handles_in(record, inventory),
            needs: Vec::new(),
        }
    }

    /// A wait that follows this piece.
    pub fn wait_after(&self, time: Duration) -> Self {
        let step = Step::wait(time);
        Self { step, group: None, is_racing: false, handles: Vec::new(), needs: Vec::new(), ..self.clone() }
    }

    pub fn takes_id_from(&self, other: &Self) -> bool {
        self.handles.iter().any(|handle| handle.is_id && handle.source == other.position)
    }

    fn tokens(&self) -> Vec<Token> {
        let arguments = self.step.operation.arguments().map(Value::to_string).unwrap_or_default();
        marked::tokens(&arguments).chain(marked::tokens(self.step.operation.subject())).collect()
    }

    /// The same on the main connection, with nothing else in flight.
    fn alone(self) -> Self {
        Self { connection: MAIN.into(), group: None, ..self }
    }
}

/// Whether a step's name or URI is one that mcproof made up, going by the variable or by its value.
pub fn is_made_up(name: &str) -> bool {
    name.contains("${absent}") || name.contains(ABSENT)
}
