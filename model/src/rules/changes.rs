//! Change notifications: one is owed for each change, and it must not come before the change can be seen.

use super::history::Interval;
use crate::{
    Effect, ListKind, Method, Rule, Subject,
    finding::breach,
    judge::{Judge, Notice},
    rule::rules,
    state::{Debt, View, are_related},
    wire,
};
use std::time::Duration;

/// How long a notification may take. The specification sets no deadline, and servers debounce.
pub const GRACE: Duration = Duration::from_millis(1500);

/// How long a client keeps looking for a change that was announced and did not show.
pub const LAG: Duration = Duration::from_millis(400);

rules! {
    TOOLS_SENT "tools/list-changed-sent" [Should(R1, R5)] "server/tools#list-changed-notification" Tool("adds or removes a tool"),
        "With `listChanged` advertised, a change to the list of tools is announced. Hosts keep the old list otherwise.",
        "Send `notifications/tools/list_changed` wherever a tool is added, changed or removed.";
    RESOURCES_SENT "resources/list-changed-sent" [Should(R1, R5)] "server/resources#list-changed-notification" Tool("adds or removes a resource"),
        "With `listChanged` advertised, a change to the list of resources is announced.",
        "Send `notifications/resources/list_changed` wherever a resource is added or removed.";
    PROMPTS_SENT "prompts/list-changed-sent" [Should(R1, R5)] "server/prompts#list-changed-notification" Tool("adds or removes a prompt"),
        "With `listChanged` advertised, a change to the list of prompts is announced.",
        "Send `notifications/prompts/list_changed` wherever a prompt is added, changed or removed.";
    UPDATED_SENT "resources/updated-sent" [Should(R1, R5)] "server/resources#subscriptions" Tool("changes a resource"),
        "A change to a resource is announced to those subscribed to it.", "Send `notifications/resources/updated` on every path that writes it.";
    RELIST "invariant/relist-after-change" [Invariant(R1, R5)] "server/utilities/caching#interaction-with-notifications|server/tools#message-flow" Tool("changes a list or resource"),
        "A change can be seen by the time it is announced. A host asks again at once, and keeps what it gets until the next notification.",
        "Commit the change first, then notify.";
}

fn rule_for(subject: &Subject) -> &'static Rule {
    match subject {
        Subject::List(ListKind::Tools) => &TOOLS_SENT,
        Subject::List(ListKind::Prompts) => &PROMPTS_SENT,
        Subject::List(_) => &RESOURCES_SENT,
        _ => &UPDATED_SENT,
    }
}

pub(crate) fn on_notice(j: &mut Judge, notice: &Notice) {
    let lists = ListKind::ALL.into_iter().filter(|kind| kind.notification() == notice.method);
    let mut subjects: Vec<_> = lists.map(Subject::List).collect();
    if notice.method == Method::ResourceUpdated {
        let uri = wire::text(&notice.params["uri"]);
        j.process.cache.invalidate(&Subject::Resource(uri.into()));
        subjects.extend(
            j.connection.watched_uris().filter(|watched| are_related(watched, uri)).cloned().map(Subject::Resource),
        );
        subjects.sort();
        subjects.dedup();
    }
    for subject in subjects {
        j.process.cache.invalidate(&subject);
        if j.connection.views.get_mut(&subject).and_then(|view| view.debt.take()).is_some() {
            j.pass(rule_for(&subject));
        }
        let heard = j.connection.heard.entry(subject.clone()).or_default();
        (heard.count, heard.mark) = (heard.count + 1, j.mark);
        j.correlation.stale.push(subject);
    }
}

pub(crate) fn on_interval(j: &mut Judge, interval: &Interval, view: &mut View) {
    let Interval { subject, before, after, .. } = *interval;
    let notices = j.connection.notices(subject);
    let is_announced = notices > before.stamp.notices;
    let is_relisting = after.stamp.notices > before.stamp.notices;
    let is_heard = j
        .connection
        .listening_since(subject)
        .is_some_and(|(opened, order)| opened <= before.asked && order < before.stamp.order);
    if !interval.has_changed {
        if let Some(debt) = view
            .debt
            .take_if(|debt| debt.since + GRACE <= after.asked)
            .filter(|debt| is_heard && debt.notices == notices)
        {
            let (rule, text) = match debt.was_early {
                true => {
                    (&RELIST, format!("The server announced a change to {subject} before the change could be seen."))
                }
                false => (rule_for(subject), format!("No notification came for a change to {subject}.")),
            };
            j.fail(rule, breach(text).citing(debt.marks).about(subject.key()).triggered_by(Method::CallTool.name()));
        }
        let is_over = |(_, since): &mut (_, Duration)| *since + LAG <= after.asked || interval.count(Effect::Write) > 0;
        view.unconfirmed.take_if(is_over);
        // The notification that templates share with resources is nearly always about resources.
        if is_relisting && j.connection.called.is_some() && *subject != Subject::List(ListKind::Templates) {
            view.unconfirmed = Some(([j.connection.heard[subject].mark, after.marks[0], after.marks[1]], j.now));
        }
        return;
    }
    let early = view.unconfirmed.take().filter(|_| before.stamp.writes() == j.process.activity.writes());
    // The text of a clock changes too, and no notification is owed for that.
    if matches!(subject, Subject::Resource(_)) && view.is_volatile && early.is_none() {
        view.debt = None;
    } else if is_announced {
        j.pass(rule_for(subject));
        if is_relisting {
            j.pass(&RELIST);
        }
    } else if is_heard || early.is_some() && j.connection.listening_since(subject).is_some() {
        let marks = early.map_or(before.marks.to_vec(), |(marks, _)| marks.to_vec());
        let marks = marks.into_iter().chain(j.connection.called).chain(after.marks).collect();
        // What keeps changing by itself proves nothing about the notification before it.
        let debt = Debt { since: j.now, notices, marks, was_early: early.is_some() && view.debt.is_none() };
        view.debt = match view.debt.take() {
            Some(old) if old.was_early => None,
            Some(old) if matches!(subject, Subject::List(_)) => Some(old),
            _ => Some(debt),
        };
    }
}
