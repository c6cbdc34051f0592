//! Whatever it is sent, a server keeps running and keeps answering.

use super::{listing, notifications};
use crate::{Oddity, Trigger, finding::breach, protocol::Loss, rule::prelude::*, rules::Judge};

pub static RULES: &[&Rule] = &[&NO_CRASH, &NO_HANG];

pub static NO_CRASH: Rule = Rule {
    id: "robustness/no-crash",
    side: Side::Server,
    levels: &[(Level::Robustness, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "The server keeps running whatever it is sent. When it dies, every conversation that uses it loses its \
              tools.",
    fix: "Catch errors around each message, answer with a JSON-RPC error, and go on reading.",
};

pub static NO_HANG: Rule = Rule {
    id: "robustness/no-hang",
    side: Side::Server,
    levels: &[(Level::Robustness, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "The server keeps answering whatever it is sent. One that goes silent leaves its host waiting for ever.",
    fix: "Keep reading after a bad message, and keep slow work off the loop that reads. If the work is just slow, \
          raise --timeout.",
};

/// The judge's provocation is the message that most likely did it.
pub(crate) fn on_loss(judge: &mut Judge, loss: Loss) {
    let trigger = judge.provocation.trigger;

    // These rules are about surviving just such a message. One cause gives one finding.
    let own_rule = match trigger {
        Trigger::Odd(Oddity::InvalidCursor) => Some(&listing::INVALID_CURSOR_SURVIVED),
        _ => notifications::rule_for(trigger),
    };
    if let Some(rule) = own_rule {
        judge.doubt(rule, "The server was lost after such a message, which a `robustness` finding reports.");
    }

    let cause = match trigger {
        Trigger::Odd(oddity) => oddity.describe().into(),
        _ => format!("`{trigger}`"),
    };
    let found = |what: &str| breach(format!("The server {what} after {cause}.")).facet(trigger);

    match loss {
        Loss::Exited(how) => judge.fail(&NO_CRASH, found(how)),
        Loss::FailsEverything(head) => judge.fail(&NO_CRASH, found("failed every request").citing(head)),
        Loss::Hung(time) => judge.fail(&NO_HANG, found(&format!("answered nothing for {:.1} s", time.as_secs_f32()))),
    }
}

pub(crate) fn on_closing(judge: &mut Judge) {
    if judge.process.has_answered() {
        judge.pass(&NO_CRASH);
        judge.pass(&NO_HANG);
    }
}
