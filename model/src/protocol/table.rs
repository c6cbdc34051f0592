//! What the seven state machines have in common: an enum of states, and a table of the moves between them.

use std::fmt::Debug;

/// The states of one part of the protocol. The first row of the table leaves the state in which it begins.
pub trait Machine: Copy + Debug + Eq + 'static {
    /// What can happen to it.
    type Input: Copy + Debug + Eq;

    const NAME: &str;

    /// Each row is a state, an input, and the state that follows. An input with no row changes nothing.
    const TABLE: &[(Self, Self::Input, Self)];

    /// Makes the move that the table has for this input, if it has one.
    fn advance(&mut self, input: Self::Input) -> Option<Change<Self>> {
        let &(from, _, to) = Self::TABLE.iter().find(|(from, on, _)| from == self && *on == input)?;
        *self = to;

        Some(Change { from, input, to })
    }
}

/// One row of a table, taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Change<M: Machine> {
    pub from: M,
    pub input: M::Input,
    pub to: M,
}
