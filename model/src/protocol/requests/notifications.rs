//! Keeps the client's notifications for as long as a response without an id could be meant for one of them.

use super::Match;
use crate::{
    Trigger,
    protocol::{Provocation, TransitionKind, step::Step},
    wire,
};
use serde_json::Value;
use std::collections::{BTreeSet, VecDeque};

/// More than any scenario sends before it waits for a response.
const MAX_KEPT: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::protocol) struct SentNotifications {
    /// Each with its order.
    kept: VecDeque<(Provocation, u32)>,
    /// The kinds of notification that the server has answered.
    answered: BTreeSet<Trigger>,
}

/// The step's provocation is a notification that has just been sent.
pub(in crate::protocol) fn on_notification_sent(step: &mut Step) {
    let kept = &mut step.connection.notifications.kept;
    if kept.len() >= MAX_KEPT {
        kept.pop_front();
    }
    kept.push_back((step.provocation.clone(), step.process.sent()));
}

/// Says whether a notification is left that the response can be meant for.
pub(super) fn on_response<'e>(step: &mut Step<'_, 'e>, message: &'e Value) -> bool {
    let notifications = &mut step.connection.notifications;
    let Some((provocation, _)) = notifications.kept.pop_back() else { return false };

    let refuses_batch = provocation.trigger == Trigger::Batch && is_about_whole_batch(message);
    if !refuses_batch {
        notifications.answered.insert(provocation.trigger);
    }

    step.provocation = provocation;
    step.emit(TransitionKind::ResponseMatched { message, how: Match::Notification { refuses_batch } });
    true
}

/// Whether the response is an error that cannot be about just one member of a batch.
fn is_about_whole_batch(message: &Value) -> bool {
    let code = wire::integer(&message["error"]["code"]);
    code.is_some_and(|code| code != wire::METHOD_NOT_FOUND && code != wire::INVALID_PARAMS)
}

/// Forgets the notifications after which the server has answered two requests.
pub(super) fn forget_outlived(step: &mut Step) {
    let SentNotifications { kept, answered } = &mut step.connection.notifications;
    let mut outlived = Vec::new();

    kept.retain(|(provocation, order)| {
        // Once the server is known to answer this kind, such an answer may come in any order.
        let is_kept = !step.process.has_survived(*order) || answered.contains(&provocation.trigger);
        if !is_kept {
            outlived.push(provocation.trigger);
        }
        is_kept
    });

    for trigger in outlived {
        step.emit(TransitionKind::NotificationOutlived(trigger));
    }
}
