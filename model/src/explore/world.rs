//! What a search is run in: a server, two connections to it, and the steps that the client may choose from.

use super::step::Step;
use crate::{Caller, Revision, reference::Options};

/// Every world has this many connections, although some use only the first.
pub const CONNECTIONS: usize = 2;

#[derive(Clone, Debug)]
pub struct World {
    pub name: &'static str,
    pub revision: Revision,
    pub server: Options,
    pub client_bug: Option<ClientBug>,
    /// The most moves that the client makes after the opening.
    pub depth: u8,
    pub(super) topology: Topology,
    /// Steps that come first. All messages are delivered after each.
    pub(super) opening: Vec<Step>,
    /// What the client chooses from. Each move is one step, or in lockstep several.
    pub(super) moves: Vec<Vec<Step>>,
    pub(super) pace: Pace,
}

/// A defect in the exploring client, to provoke a server or to show that a property can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClientBug {
    /// It takes an action whether or not the model enables it.
    IgnoresEnabledActions,
    /// Its cache never learns of an update to a resource.
    MissesUpdates,
    /// Its cache takes both callers for one.
    ConfusesCallers,
}

/// Who is at each end of the two connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topology {
    /// One caller has both connections, to one process.
    OneCaller,
    /// Two callers have a connection each, to one process.
    TwoCallers,
    /// One caller has a connection to each of two processes.
    TwoProcesses,
}

impl Topology {
    pub fn caller(self, connection: usize) -> Caller {
        if self == Self::TwoCallers && connection == 1 { Caller::Other } else { Caller::First }
    }

    pub fn process(self, connection: usize) -> usize {
        if self == Self::TwoProcesses { connection } else { 0 }
    }

    pub fn processes(self) -> usize {
        if self == Self::TwoProcesses { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// The client may move between any two deliveries.
    Interleaved,
    /// All messages are delivered after each step.
    Lockstep,
}

impl World {
    /// How many moves the client chooses from.
    pub fn width(&self) -> usize {
        self.moves.len()
    }

    /// Whether the client may choose to break the rules.
    pub fn has_violations(&self) -> bool {
        self.moves.iter().flatten().any(|step| matches!(step, Step::Take { action, .. } if action.is_violation()))
    }
}

/// Makes each step a move of its own.
pub fn singly(steps: impl IntoIterator<Item = Step>) -> Vec<Vec<Step>> {
    steps.into_iter().map(|step| vec![step]).collect()
}
