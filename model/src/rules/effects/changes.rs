//! Change notifications: one is owed for each change, and it must not come before the change can be seen.

use super::sightings::Interval;
use crate::{
    Effect, ListKind, Method, Rule, Subject,
    finding::breach,
    judge::{Judge, Notification},
    rule::prelude::*,
    state::{Debt, View, are_related},
    waits::{CHANGE_DELAY, NOTIFICATION_DELAY},
    wire,
};
use std::time::Duration;

pub static RULES: &[&Rule] = &[&TOOLS_SENT, &RESOURCES_SENT, &PROMPTS_SENT, &UPDATED_SENT, &RELIST];

pub static TOOLS_SENT: Rule = Rule {
    id: "tools/list-changed-sent",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#list-changed-notification"),
    need: Need::Tool("adds or removes a tool"),
    summary: "With `listChanged` advertised, a change to the list of tools is announced. Hosts keep the old list \
              otherwise.",
    fix: "Send `notifications/tools/list_changed` wherever a tool is added, changed or removed.",
};

pub static RESOURCES_SENT: Rule = Rule {
    id: "resources/list-changed-sent",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#list-changed-notification"),
    need: Need::Tool("adds or removes a resource"),
    summary: "With `listChanged` advertised, a change to the list of resources is announced.",
    fix: "Send `notifications/resources/list_changed` wherever a resource is added or removed.",
};

pub static PROMPTS_SENT: Rule = Rule {
    id: "prompts/list-changed-sent",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#list-changed-notification"),
    need: Need::Tool("adds or removes a prompt"),
    summary: "With `listChanged` advertised, a change to the list of prompts is announced.",
    fix: "Send `notifications/prompts/list_changed` wherever a prompt is added, changed or removed.",
};

pub static UPDATED_SENT: Rule = Rule {
    id: "resources/updated-sent",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#subscriptions"),
    need: Need::Tool("changes a resource"),
    summary: "A change to a resource is announced to those subscribed to it.",
    fix: "Send `notifications/resources/updated` on every path that writes it.",
};

fn rule_for(subject: &Subject) -> &'static Rule {
    match subject {
        Subject::List(ListKind::Tools) => &TOOLS_SENT,
        Subject::List(ListKind::Prompts) => &PROMPTS_SENT,
        Subject::List(_) => &RESOURCES_SENT,
        _ => &UPDATED_SENT,
    }
}

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let lists = ListKind::ALL.into_iter().filter(|kind| kind.notification() == notification.method);
    let mut subjects: Vec<_> = lists.map(Subject::List).collect();
    if notification.method == Method::ResourceUpdated {
        let uri = wire::text(&notification.params["uri"]);
        judge.process.cache.invalidate(&Subject::Resource(uri.into()));
        subjects.extend(
            judge.connection.watched_uris().filter(|watched| are_related(watched, uri)).cloned().map(Subject::Resource),
        );
        subjects.sort();
        subjects.dedup();
    }
    for subject in subjects {
        judge.process.cache.invalidate(&subject);
        if judge.connection.views.get_mut(&subject).and_then(|view| view.debt.take()).is_some() {
            judge.pass(rule_for(&subject));
        }
        let heard = judge.connection.heard.entry(subject.clone()).or_default();
        (heard.count, heard.mark) = (heard.count + 1, judge.mark);
        judge.correlation.stale.push(subject);
    }
}

pub static RELIST: Rule = Rule {
    id: "invariant/relist-after-change",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "server/utilities/caching#interaction-with-notifications",
        legacy: "server/tools#message-flow",
    },
    need: Need::Tool("changes a list or resource"),
    summary: "A change can be seen by the time it is announced. A host asks again at once, and keeps what it gets \
              until the next notification.",
    fix: "Commit the change first, then notify.",
};

pub(crate) fn on_interval(judge: &mut Judge, interval: &Interval, view: &mut View) {
    let Interval { subject, before, after, .. } = *interval;
    let notifications = judge.connection.notifications(subject);
    let is_announced = notifications > before.stamp.notifications;
    let is_relisting = after.stamp.notifications > before.stamp.notifications;
    let is_heard = judge
        .connection
        .listening_since(subject)
        .is_some_and(|(opened, order)| opened <= before.asked && order < before.stamp.order);
    if !interval.has_changed {
        if let Some(debt) = view
            .debt
            .take_if(|debt| debt.since + NOTIFICATION_DELAY <= after.asked)
            .filter(|debt| is_heard && debt.notifications == notifications)
        {
            let (rule, text) = match debt.was_early {
                true => {
                    (&RELIST, format!("The server announced a change to {subject} before the change could be seen."))
                }
                false => (rule_for(subject), format!("No notification came for a change to {subject}.")),
            };
            judge
                .fail(rule, breach(text).citing(debt.marks).about(subject.key()).triggered_by(Method::CallTool.into()));
        }
        let is_over =
            |(_, since): &mut (_, Duration)| *since + CHANGE_DELAY <= after.asked || interval.count(Effect::Write) > 0;
        view.unconfirmed.take_if(is_over);
        // The notification that templates share with resources is nearly always about resources.
        if is_relisting && judge.connection.called.is_some() && *subject != Subject::List(ListKind::Templates) {
            view.unconfirmed =
                Some(([judge.connection.heard[subject].mark, after.marks[0], after.marks[1]], judge.now));
        }
        return;
    }
    let early = view.unconfirmed.take().filter(|_| before.stamp.writes() == judge.process.activity.writes());
    // The text of a clock changes too, and no notification is owed for that.
    if matches!(subject, Subject::Resource(_)) && view.is_volatile && early.is_none() {
        view.debt = None;
    } else if is_announced {
        judge.pass(rule_for(subject));
        if is_relisting {
            judge.pass(&RELIST);
        }
    } else if is_heard || early.is_some() && judge.connection.listening_since(subject).is_some() {
        let marks = early.map_or(before.marks.to_vec(), |(marks, _)| marks.to_vec());
        let marks = marks.into_iter().chain(judge.connection.called).chain(after.marks).collect();
        // What keeps changing by itself proves nothing about the notification before it.
        let debt = Debt { since: judge.now, notifications, marks, was_early: early.is_some() && view.debt.is_none() };
        view.debt = match view.debt.take() {
            Some(old) if old.was_early => None,
            Some(old) if matches!(subject, Subject::List(_)) => Some(old),
            _ => Some(debt),
        };
    }
}
