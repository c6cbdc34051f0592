//! Nothing answers a notification. Some kinds of notification have a rule of their own for that.

use super::{cancellation, jsonrpc::NOTIFICATION_NOT_ANSWERED, roots};
use crate::{Level, Method, Oddity, Rule, Trigger, finding::breach, rules::Judge};
use serde_json::Value;

/// The rule that asks for no reaction to a notification with this trigger.
pub(super) fn rule_for(trigger: Trigger) -> Option<&'static Rule> {
    match trigger {
        Trigger::Method(Method::Cancelled) => Some(&cancellation::RACES_TOLERATED),
        Trigger::Odd(Oddity::InvalidCancellation) => Some(&cancellation::INVALID_IGNORED),
        Trigger::Method(Method::RootsChanged) => Some(&roots::HANDLES_CHANGES),
        _ => None,
    }
}

pub(crate) fn on_outlived(judge: &mut Judge, trigger: Trigger) {
    judge.pass(&NOTIFICATION_NOT_ANSWERED);

    if let Some(rule) = rule_for(trigger) {
        judge.pass(rule);
    }
}

/// The response is meant for the notification that is the judge's provocation.
pub(super) fn on_answered(judge: &mut Judge, response: &Value) {
    let trigger = judge.provocation.trigger;

    // To JSON-RPC a request without an id is a notification. To MCP it is malformed, and may be refused.
    if trigger == Oddity::MissingId.into() {
        if response.get("error").is_none() {
            let found = breach("The server answered a request without an id with a result.");
            judge.fail(&NOTIFICATION_NOT_ANSWERED, found.at("/id").at_most(Level::Should));
        }
        return;
    }

    // A server that answers one kind of notification commonly answers others, and one change mends them all.
    let own = rule_for(trigger).unwrap_or(&NOTIFICATION_NOT_ANSWERED);
    let already_reported = wider_rules(own).into_iter().find(|rule| judge.has_failed(rule));
    if already_reported.is_none() {
        judge.fail(own, breach("The server sent a response to a notification.").at("/id"));
    }

    let reporter = already_reported.unwrap_or(own);
    for rule in [own, &NOTIFICATION_NOT_ANSWERED] {
        if rule != reporter {
            judge.doubt(rule, format!("The server answered a notification, which `{}` reports.", reporter.id));
        }
    }
}

/// The rules that are about more kinds of notification than this one is.
fn wider_rules(rule: &'static Rule) -> Vec<&'static Rule> {
    if rule == &NOTIFICATION_NOT_ANSWERED {
        Vec::new()
    } else if rule == &cancellation::INVALID_IGNORED {
        vec![&NOTIFICATION_NOT_ANSWERED, &cancellation::RACES_TOLERATED]
    } else {
        vec![&NOTIFICATION_NOT_ANSWERED]
    }
}
