//! The roots that a client offers.

use super::{
    answers::Answer,
    conduct::{Conduct, TIME_IN_TRANSIT},
    debts::Due,
};
use crate::{
    Capability, Digest, Mark, Method,
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief},
};
use serde_json::Value;

pub static RULES: &[&Rule] = &[&DECLARED, &URI_IS_FILE, &LIST_CHANGED_SENT, &ERROR_CODES];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    latest: Option<GivenRoots>,
    is_change_announced: bool,
}

/// An answer to `roots/list`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct GivenRoots {
    /// A digest that does not depend on their order.
    uris: Digest,
    mark: Mark,
}

pub static DECLARED: Rule = Rule {
    id: "roots/capability-declared",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/roots#capabilities"),
    need: Need::Trace("the client gives its roots"),
    summary: "A client that offers roots declares `roots`. Servers that follow the rules never ask otherwise.",
    fix: "Add `roots: {}` to the capabilities.",
};

pub static URI_IS_FILE: Rule = Rule {
    id: "roots/uri-is-file",
    side: Side::Client,
    levels: &[(Level::Must, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/roots#root"),
    need: Need::Trace("the client gives a root"),
    summary: "Every root is a `file://` URI.",
    fix: "Convert paths with a library's path-to-URL function.",
};

pub static ERROR_CODES: Rule = Rule {
    id: "roots/client-error-codes",
    side: Side::Client,
    levels: &[(Level::Should, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/roots#error-handling"),
    need: Need::Trace("the client refuses `roots/list`"),
    summary: "`roots/list` draws error -32601 from a client without roots, and -32603 when it fails.",
    fix: "Use those two codes.",
};

pub(super) fn on_answer(judge: &mut Judge, conduct: &mut Conduct, answer: &Answer) {
    let is_declared = answer.check_declared(judge, &DECLARED, Capability::Roots);
    let Ok(result) = answer.outcome else {
        let code = if is_declared { wire::INTERNAL_ERROR } else { wire::METHOD_NOT_FOUND };
        return answer.expect_code(judge, &ERROR_CODES, "`roots/list`", code);
    };

    let roots = wire::items(&result["roots"]);
    for (index, root) in roots.iter().enumerate() {
        let uri = &root["uri"];
        judge.check(&URI_IS_FILE, wire::text(uri).starts_with("file://"), || {
            answer.breach(format!("The root {} is not a `file://` URI.", brief(uri)), &format!("/roots/{index}/uri"))
        });
    }
    check_change_announced(judge, conduct, answer, roots);
}

pub static LIST_CHANGED_SENT: Rule = Rule {
    id: "roots/list-changed-sent",
    side: Side::Client,
    levels: &[(Level::Must, Span::LEGACY)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/roots#root-list-changes"),
    need: Need::Trace("the client's roots change"),
    summary: "With `listChanged` declared, a change of roots is announced. Servers keep working in the old ones \
              otherwise.",
    fix: "Send `notifications/roots/list_changed` wherever a root is added or removed.",
};

fn check_change_announced(judge: &mut Judge, conduct: &mut Conduct, answer: &Answer, roots: &[Value]) {
    let memory = &mut conduct.roots;
    let uris = roots.iter().fold(Digest::default(), |sum, root| sum.plus(Digest::of(&root["uri"])));

    let Some(earlier) = memory.latest.replace(GivenRoots { uris, mark: judge.mark }) else { return };
    if earlier.uris == uris || !answer.declared.has(Capability::RootsListChanged) {
        return;
    }

    if memory.is_change_announced {
        memory.is_change_announced = false;
        judge.pass(&LIST_CHANGED_SENT);
    } else {
        let found = answer.breach("The client's roots changed with no notification.", "/roots").citing([earlier.mark]);
        conduct.debts.owe(judge, &LIST_CHANGED_SENT, Digest::default(), Due::AfterOrAtEnd(TIME_IN_TRANSIT), found);
    }
}

pub(super) fn on_notification(judge: &mut Judge, conduct: &mut Conduct, method: Method) {
    if method != Method::RootsChanged {
        return;
    }

    conduct.roots.is_change_announced = true;
    if conduct.debts.settle(&LIST_CHANGED_SENT, Digest::default()) {
        judge.pass(&LIST_CHANGED_SENT);
    }
}
