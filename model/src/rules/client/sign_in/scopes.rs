//! Which scopes a client asks for, at first and when the server wants more.

use super::Told;
use crate::{Endpoint, Mark, Visit, finding::breach, rule::prelude::*, rules::Judge, wire};
use std::collections::BTreeSet;

const OFFLINE_ACCESS: &str = "offline_access";
/// The specification allows "a few" attempts.
const MAX_STEP_UPS: u32 = 5;

pub static RULES: &[&Rule] = &[&SELECTS_SCOPE, &OFFLINE_AS_OFFERED, &STEPS_UP, &KEEPS_SCOPES, &LIMITS_RETRIES];

type Scopes = BTreeSet<String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// The scopes of the latest authorization request.
    requested: Option<(Scopes, Mark)>,
    /// A 403 for lack of scope, since which the client has not asked for authorization.
    unmet: Option<Mark>,
    step_ups: u32,
}

fn scopes(text: Option<&str>) -> Scopes {
    text.unwrap_or_default().split_whitespace().map(String::from).collect()
}

pub(super) fn on_visit(judge: &mut Judge, memory: &mut Memory, told: &Told, visit: &Visit) {
    if visit.endpoint == Endpoint::Mcp && visit.response["error"] == "insufficient_scope" {
        memory.unmet = Some(judge.mark);
    }
    if visit.endpoint != Endpoint::Authorization || !visit.succeeded() {
        return;
    }

    let mut requested = scopes(visit.param("scope"));
    check_offline_access(judge, told, requested.remove(OFFLINE_ACCESS));

    if memory.unmet.take().is_some() {
        memory.step_ups += 1;
        check_step_up(judge, memory, told, &requested);
    } else if memory.requested.is_none() {
        check_selection(judge, told, &requested);
    }
    memory.requested = Some((requested, judge.mark));
}

pub static SELECTS_SCOPE: Rule = Rule {
    id: "auth/client-selects-scope",
    side: Side::Client,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/index#scope-selection-strategy",
        legacy: "basic/authorization#scope-selection-strategy",
    },
    need: Need::Trace("`mcproof client` has the client sign in"),
    summary: "The client asks for the scopes in the challenge, or else for all that the resource metadata lists, or \
              else for none.",
    fix: "Take `scope` from `WWW-Authenticate`, and fall back to `scopes_supported` of the resource metadata.",
};

fn check_selection(judge: &mut Judge, told: &Told, requested: &Scopes) {
    let (wanted, source, mark) = match told.challenge.text("scope") {
        Some(scope) => (scopes(Some(scope)), "the challenge", told.challenge.mark),
        None => {
            let supported = wire::items(&told.resource_metadata.json["scopes_supported"]);
            let supported = supported.iter().map(|scope| wire::text(scope).to_owned()).collect();
            (supported, "the resource metadata", told.resource_metadata.mark)
        }
    };

    let text = match (wanted.difference(requested).next(), requested.first()) {
        (Some(missing), _) => format!("The client did not ask for the scope {missing:?}, which {source} names."),
        (None, Some(extra)) if wanted.is_empty() => {
            format!("The client asked for the scope {:?}, although the server names none.", wire::clip(extra, 60))
        }
        _ => return judge.pass(&SELECTS_SCOPE),
    };
    judge.fail(&SELECTS_SCOPE, breach(text).at("/scope").citing(mark).facet(source));
}

pub static OFFLINE_AS_OFFERED: Rule = Rule {
    id: "auth/client-offline-access-as-offered",
    side: Side::Client,
    levels: &[(Level::Advice, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization/index#refresh-tokens"),
    need: Need::Trace("`mcproof client` has the client sign in"),
    summary: "The client adds the scope `offline_access` only where the authorization server lists it. Others may \
              refuse the request.",
    fix: "Look for it in `scopes_supported` of the authorization server's metadata.",
};

fn check_offline_access(judge: &mut Judge, told: &Told, is_requested: bool) {
    if !told.server_metadata.lists("scopes_supported", OFFLINE_ACCESS) {
        judge.check(&OFFLINE_AS_OFFERED, !is_requested, || {
            let found = breach("The client asked for `offline_access`, which the authorization server does not list.");
            found.at("/scope").citing(told.server_metadata.mark)
        });
    }
}

pub static STEPS_UP: Rule = Rule {
    id: "auth/client-steps-up",
    side: Side::Client,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/index#step-up-authorization-flow",
        legacy: "basic/authorization#step-up-authorization-flow",
    },
    need: Need::Trace("the server wants a further scope"),
    summary: "After a 403 with `insufficient_scope`, a client that acts for a user asks for the scopes in that \
              challenge.",
    fix: "Handle 403 as you do 401, but start a new authorization. A refresh cannot widen the scope.",
};

pub static KEEPS_SCOPES: Rule = Rule {
    id: "auth/client-keeps-scopes",
    side: Side::Client,
    levels: &[(Level::Should, Span::MODERN)],
    transports: &[Transport::Http],
    clause: Clause::At("basic/authorization/index#step-up-authorization-flow"),
    need: Need::Trace("the server wants a further scope"),
    summary: "A client that steps up asks for its earlier scopes too, or it loses them.",
    fix: "Ask for the union of the earlier scopes and those in the challenge.",
};

pub static LIMITS_RETRIES: Rule = Rule {
    id: "auth/client-limits-retries",
    side: Side::Client,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: &[Transport::Http],
    clause: Clause::ByEra {
        modern: "basic/authorization/index#step-up-authorization-flow",
        legacy: "basic/authorization#step-up-authorization-flow",
    },
    need: Need::Trace("the server refuses a request again after a step-up"),
    summary: "A client that is refused again after a step-up gives up after a few attempts. Each one prompts the \
              user.",
    fix: "Count the attempts for each request.",
};

fn check_step_up(judge: &mut Judge, memory: &Memory, told: &Told, requested: &Scopes) {
    let lacks = |scope: &String, why: &str| breach(format!("A step-up lacks the scope {scope:?}, {why}.")).at("/scope");

    match scopes(told.challenge.text("scope")).difference(requested).next() {
        Some(missing) => judge.fail(&STEPS_UP, lacks(missing, "which the 403 names").citing(told.challenge.mark)),
        None => judge.pass(&STEPS_UP),
    }

    if let Some((earlier, mark)) = memory.requested.as_ref().filter(|(earlier, _)| !earlier.is_empty()) {
        match earlier.difference(requested).next() {
            Some(missing) => judge.fail(&KEEPS_SCOPES, lacks(missing, "which the client had").citing([*mark])),
            None => judge.pass(&KEEPS_SCOPES),
        }
    }

    if memory.step_ups > MAX_STEP_UPS {
        let text = format!("The client asked for authorization again more than {MAX_STEP_UPS} times.");
        judge.fail(&LIMITS_RETRIES, breach(text).citing(told.challenge.mark));
    }
}

pub(super) fn on_end(judge: &mut Judge, memory: &Memory) {
    let Some(refusal) = memory.unmet else { return };

    if memory.step_ups > 0 {
        judge.pass(&LIMITS_RETRIES);
    } else if memory.requested.is_some() {
        let found = breach("The server wanted a further scope, and the client never asked for authorization again.");
        judge.fail(&STEPS_UP, found.citing([refusal]).facet("never"));
    }
}
