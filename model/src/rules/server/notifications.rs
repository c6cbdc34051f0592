//! Nothing answers a notification. Some kinds of notification have a rule of their own for that.

use super::{cancellation, jsonrpc::NOTIFICATION_NOT_ANSWERED, roots};
use crate::{Level, Method, Oddity, Rule, Trigger, finding::breach, judge::Judge};
use serde_json::Value;

/// The rules for particular notifications, by their triggers.
fn particular_rules() -> [(Trigger, &'static Rule); 3] {
    [
        (Method::Cancelled.into(), &cancellation::RACES_TOLERATED),
        (Oddity::InvalidCancellation.into(), &cancellation::INVALID_IGNORED),
        (Method::RootsChanged.into(), &roots::HANDLES_CHANGES),
    ]
}

/// The rule that asks for no reaction to a notification with this trigger.
pub(crate) fn rule_for(trigger: Trigger) -> Option<&'static Rule> {
    particular_rules().into_iter().find(|(name, _)| *name == trigger).map(|(_, rule)| rule)
}

pub(crate) fn on_unanswered(judge: &mut Judge, trigger: Trigger) {
    judge.pass(&NOTIFICATION_NOT_ANSWERED);
    if let Some(rule) = rule_for(trigger) {
        judge.pass(rule);
    }
}

/// The response is meant for the notification that is the judge's provocation.
pub(crate) fn on_answered(judge: &mut Judge, response: &Value) {
    let trigger = judge.provocation.trigger;

    // To JSON-RPC that is a notification, and to MCP a malformed request, which may be refused.
    if trigger == Oddity::MissingId.into() {
        if response.get("error").is_none() {
            let found = breach("The server answered a request without an id with a result.");
            judge.fail(&NOTIFICATION_NOT_ANSWERED, found.at("/id").at_most(Level::Should));
        }
        return;
    }

    // A server that answers one kind of notification commonly answers others, and one change mends them all.
    let wider: &[&'static Rule] = match rule_for(trigger) {
        Some(rule) if rule == &cancellation::INVALID_IGNORED => {
            &[&NOTIFICATION_NOT_ANSWERED, &cancellation::RACES_TOLERATED]
        }
        Some(_) => &[&NOTIFICATION_NOT_ANSWERED],
        None => &[],
    };
    let own = rule_for(trigger).unwrap_or(&NOTIFICATION_NOT_ANSWERED);
    let reporter = wider.iter().copied().find(|rule| judge.has_failed(rule)).unwrap_or(own);
    if reporter == own {
        judge.fail(own, breach("The server sent a response to a notification.").at("/id"));
    }

    for broken in [own, &NOTIFICATION_NOT_ANSWERED].into_iter().filter(|rule| *rule != reporter) {
        judge.doubt(broken, format!("The server answered a notification, which `{}` reports.", reporter.id));
    }
}
