//! Change notifications: one is owed for each change, and it must not come before the change can be seen.

use super::sightings::Interval;
use crate::{
    ListKind, Mark, Method,
    finding::breach,
    protocol::{Connection, Effect, Subject},
    rule::prelude::*,
    rules::Judge,
    waits::{CHANGE_DELAY, NOTIFICATION_DELAY},
};
use std::{collections::BTreeMap, time::Duration};

pub static RULES: &[&Rule] = &[&TOOLS_SENT, &RESOURCES_SENT, &PROMPTS_SENT, &UPDATED_SENT, &RELIST];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// Only subjects with something open are in it.
    open: BTreeMap<Subject, Open>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Open {
    unannounced: Option<Unannounced>,
    unseen: Option<Unseen>,
}

/// A change that has been seen, for which a notification is owed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Unannounced {
    since: Duration,
    /// How many notifications about the subject had come by then.
    announcements: u32,
    marks: Vec<Mark>,
    /// The notification did come, but before the change.
    was_early: bool,
}

/// A notification after which its subject looked the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Unseen {
    since: Duration,
    /// The notification, and the request and response of that look.
    marks: Vec<Mark>,
}

impl Memory {
    /// The subjects that have to be looked at again, and from when that decides anything.
    pub fn due(&self, connection: &Connection) -> impl Iterator<Item = (Subject, Duration)> {
        self.open.iter().filter_map(|(subject, open)| {
            let due = match &open.unannounced {
                Some(change) if change.announcements == connection.catalog.announcements(subject) => {
                    change.since + NOTIFICATION_DELAY
                }
                _ => open.unseen.as_ref()?.since + CHANGE_DELAY,
            };
            Some((subject.clone(), due))
        })
    }
}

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

pub(crate) fn on_announced(judge: &mut Judge, subject: &Subject) {
    let Some(open) = judge.memory.connection.changes.open.get_mut(subject) else { return };

    if open.unannounced.take().is_some() {
        judge.pass(rule_for(subject));
    }
}

pub(super) fn on_interval(judge: &mut Judge, interval: &Interval) {
    let mut open = judge.memory.connection.changes.open.remove(interval.subject).unwrap_or_default();

    if interval.has_changed {
        on_changed(judge, interval, &mut open);
    } else {
        on_unchanged(judge, interval, &mut open);
    }

    if open != Open::default() {
        judge.memory.connection.changes.open.insert(interval.subject.clone(), open);
    }
}

/// Whether the client has been listening since before the first look.
fn was_listening(judge: &Judge, interval: &Interval) -> bool {
    let before = interval.before;
    let listening = judge.connection.listening_to(interval.subject);
    listening.is_some_and(|since| since.opened <= before.asked && since.order < before.stamp.order)
}

/// Whether the second look was asked for after a notification that the first was not.
fn follows_notification(interval: &Interval) -> bool {
    interval.after.stamp.announcements > interval.before.stamp.announcements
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

fn on_unchanged(judge: &mut Judge, interval: &Interval, open: &mut Open) {
    let Interval { subject, after, .. } = *interval;
    let catalog = &judge.connection.catalog;

    if let Some(change) = open.unannounced.take_if(|change| change.since + NOTIFICATION_DELAY <= after.asked)
        && change.announcements == catalog.announcements(subject)
        && was_listening(judge, interval)
    {
        let (rule, text) = if change.was_early {
            (&RELIST, format!("The server announced a change to {subject} before the change could be seen."))
        } else {
            (rule_for(subject), format!("No notification came for a change to {subject}."))
        };
        judge.fail(rule, breach(text).citing(change.marks).about(subject.key()).triggered_by(Method::CallTool.into()));
    }

    open.unseen.take_if(|unseen| unseen.since + CHANGE_DELAY <= after.asked || interval.count(Effect::Write) > 0);

    // The notification that templates share with resources is nearly always about resources.
    let has_called = judge.connection.requests.latest_call().is_some();
    if follows_notification(interval) && has_called && *subject != Subject::List(ListKind::Templates) {
        let marks = catalog.latest_announcement(subject).into_iter().chain(after.marks).collect();
        open.unseen = Some(Unseen { since: judge.now, marks });
    }
}

fn on_changed(judge: &mut Judge, interval: &Interval, open: &mut Open) {
    let Interval { subject, before, after, .. } = *interval;
    let announcements = judge.connection.catalog.announcements(subject);

    // With no write since, this is the change that was announced and did not show.
    let mut early = open.unseen.take();
    if before.stamp.writes() != judge.process.activity.writes() {
        early = None;
    }

    // The text of a clock changes too, and no notification is owed for that.
    if matches!(subject, Subject::Resource(_)) && interval.is_volatile && early.is_none() {
        open.unannounced = None;
        return;
    }

    if announcements > before.stamp.announcements {
        judge.pass(rule_for(subject));
        if follows_notification(interval) {
            judge.pass(&RELIST);
        }
        return;
    }

    let is_listening = judge.connection.listening_to(subject).is_some();
    let is_owed = was_listening(judge, interval) || early.is_some() && is_listening;
    if !is_owed {
        return;
    }

    let was_early = early.is_some() && open.unannounced.is_none();
    let mut marks = early.map_or(before.marks.to_vec(), |early| early.marks);
    marks.extend(judge.connection.requests.latest_call());
    marks.extend(after.marks);

    open.unannounced = match open.unannounced.take() {
        // What keeps changing by itself proves nothing about the notification before it.
        Some(older) if older.was_early => None,
        Some(older) if matches!(subject, Subject::List(_)) => Some(older),
        _ => Some(Unannounced { since: judge.now, announcements, marks, was_early }),
    };
}
