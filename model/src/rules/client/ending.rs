//! How a client ends the job that it was started for.

use crate::{ClientEnding, finding::breach, rule::prelude::*, rules::Judge};

pub static RULES: &[&Rule] = &[&NO_CRASH, &NO_HANG];

pub static NO_CRASH: Rule = Rule {
    id: "robustness/no-crash",
    side: Side::Client,
    levels: &[(Level::Robustness, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Trace("`mcproof client` has started the client"),
    summary: "The client does its job with any server that follows the rules and refuses it nothing.",
    fix: "Read the client's stderr. The reproducer says what the server did.",
};

pub static NO_HANG: Rule = Rule {
    id: "robustness/no-hang",
    side: Side::Client,
    levels: &[(Level::Robustness, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Trace("`mcproof client` has started the client"),
    summary: "A client that has had all its responses goes on, or exits.",
    fix: "See whether it has missed a response, or waits for a stream that stays open.",
};

pub(super) fn on_end(judge: &mut Judge, ending: &ClientEnding, had_cause: bool) {
    match ending {
        ClientEnding::Succeeded => {
            judge.pass(&NO_CRASH);
            judge.pass(&NO_HANG);
        }
        _ if had_cause => {}
        ClientEnding::Failed(how) => {
            judge.fail(&NO_CRASH, breach(format!("The client {how}, although the server had refused it nothing.")));
        }
        ClientEnding::Stalled => {
            judge.fail(&NO_HANG, breach("The client had all its responses, and neither went on nor exited."));
        }
    }
}
