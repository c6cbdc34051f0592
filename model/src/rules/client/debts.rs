//! Failures that stand only if the client does not soon do what it owes.
//!
//! For example, a client whose roots have changed owes a notification. The rule records the finding as a debt, and
//! settles it when the notification comes. A debt that falls due first is reported.

use crate::{Digest, Mark, Rule, finding::Breach, protocol::Provocation, rules::Judge};
use std::time::Duration;

const MAX_DEBTS: usize = 64;

/// When a debt becomes a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Due {
    /// When the client is still sending after this long. Or at the end of a job, which nobody has cut short.
    After(Duration),
    /// When the client is still sending after this long, or the conversation ends.
    AfterOrAtEnd(Duration),
    /// When the conversation ends.
    AtEnd,
}

/// What has happened when debts are looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    Message,
    /// The conversation has ended, perhaps because a person cut it short.
    End,
    /// A client that nobody attends has ended the conversation.
    EndOfJob,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Debt {
    rule: &'static Rule,
    key: Digest,
    due: Due,
    /// The time of the event that gave rise to the debt, and that event.
    since: Duration,
    mark: Mark,
    provocation: Provocation,
    breach: Breach,
}

impl Debt {
    fn is_for(&self, rule: &'static Rule, key: Digest) -> bool {
        self.rule == rule && self.key == key
    }

    fn is_due(&self, now: Duration, occasion: Occasion) -> bool {
        match (self.due, occasion) {
            (Due::After(wait) | Due::AfterOrAtEnd(wait), Occasion::Message) => self.since + wait < now,
            (Due::AtEnd, Occasion::Message) | (Due::After(_), Occasion::End) => false,
            (_, Occasion::End | Occasion::EndOfJob) => true,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Debts(Vec<Debt>);

impl Debts {
    /// Records a debt, unless it is owed already. `key` tells apart the debts of one rule.
    pub fn owe(&mut self, judge: &Judge, rule: &'static Rule, key: Digest, due: Due, breach: Breach) {
        let is_owed = self.0.iter().any(|debt| debt.is_for(rule, key));
        if is_owed || !judge.applies(rule) || self.0.len() >= MAX_DEBTS {
            return;
        }

        let provocation = judge.provocation.clone();
        self.0.push(Debt { rule, key, due, since: judge.now, mark: judge.mark, provocation, breach });
    }

    /// Whether any rule has a debt with this key.
    pub fn has(&self, key: Digest) -> bool {
        self.0.iter().any(|debt| debt.key == key)
    }

    /// Drops a debt, and says whether there was one.
    pub fn settle(&mut self, rule: &'static Rule, key: Digest) -> bool {
        let before = self.0.len();
        self.0.retain(|debt| !debt.is_for(rule, key));
        self.0.len() < before
    }

    /// Reports the debts that are due, each at the event that gave rise to it.
    pub fn collect(&mut self, judge: &mut Judge, occasion: Occasion) {
        let now = judge.now;
        let event_at_hand = judge.mark;

        for debt in self.0.extract_if(.., |debt| debt.is_due(now, occasion)) {
            judge.mark = debt.mark;
            judge.provocation = debt.provocation;
            judge.fail(debt.rule, debt.breach);
        }
        judge.mark = event_at_hand;
    }
}
