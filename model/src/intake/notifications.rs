//! Keeps the client's notifications for as long as a response without an id could be meant for one of them.

use crate::{
    Trigger,
    judge::Judge,
    rules::server::{batches, notifications},
};
use serde_json::Value;

/// More than any scenario sends before it waits for a response.
const MAX_KEPT: usize = 512;

pub(super) fn sent(judge: &mut Judge) {
    let kept = &mut judge.connection.notified;
    if kept.len() >= MAX_KEPT {
        kept.pop_front();
    }
    kept.push_back((judge.provocation.clone(), judge.process.sent));
}

/// Says whether a notification is left that the response can be meant for.
pub(super) fn answered(judge: &mut Judge, response: &Value) -> bool {
    let Some((provocation, _)) = judge.connection.notified.pop_back() else { return false };
    judge.provocation = provocation;

    let refuses_batch = judge.provocation.trigger == Trigger::Batch && batches::refuses_notifications(judge, response);
    if !refuses_batch {
        judge.connection.answered_notifications.insert(judge.provocation.trigger);
        notifications::on_answered(judge, response);
    }
    true
}

/// Forgets those that later requests have overtaken.
pub(super) fn retire(judge: &mut Judge) {
    let mut unanswered = Vec::new();
    judge.connection.notified.retain(|(provocation, order)| {
        // Once the server is known to answer this kind, such an answer may come in any order.
        let is_kept = !judge.process.has_survived(*order)
            || judge.connection.answered_notifications.contains(&provocation.trigger);
        if !is_kept {
            unanswered.push(provocation.trigger);
        }
        is_kept
    });

    for trigger in unanswered {
        notifications::on_unanswered(judge, trigger);
    }
}
