//! Whether a client has listed again since the server announced that a list changed.

use super::{
    conduct::TIME_IN_TRANSIT,
    debts::{Debts, Due},
};
use crate::{Digest, Mark, Rule, finding::Breach, rules::Judge};
use std::time::Duration;

/// Where the client stands with the change notifications of one list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum ListChange {
    #[default]
    None,
    Announced {
        at: Duration,
        mark: Mark,
        /// A later response has come, so the client has been able to read as far as the notification.
        is_read: bool,
    },
    Relisted,
}

impl ListChange {
    pub fn is_announced(self) -> bool {
        matches!(self, Self::Announced { .. })
    }

    pub fn announce(&mut self, judge: &Judge) {
        if !self.is_announced() {
            *self = Self::Announced { at: judge.now, mark: judge.mark, is_read: false };
        }
    }

    pub fn on_response(&mut self) {
        if let Self::Announced { is_read, .. } = self {
            *is_read = true;
        }
    }

    pub fn relist(&mut self) {
        if self.is_announced() {
            *self = Self::Relisted;
        }
    }

    /// Judges a request that relies on the list. A client may take a moment to act on the notification.
    pub fn check_use(self, judge: &mut Judge, debts: &mut Debts, rule: &'static Rule, stale: fn() -> Breach) {
        match self {
            Self::Announced { at, mark, is_read } => {
                if at + TIME_IN_TRANSIT < judge.now {
                    judge.fail(rule, stale().citing([mark]));
                } else if is_read {
                    let due = Due::AfterOrAtEnd(TIME_IN_TRANSIT);
                    debts.owe(judge, rule, Digest::default(), due, stale().citing([mark]));
                }
            }
            Self::Relisted => judge.pass(rule),
            Self::None => {}
        }
    }
}
