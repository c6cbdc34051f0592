//! 2025-11-25: the progress that a task reports after its call is answered. [`super::status::RULES`] lists these rules.

use super::{input, is_result_awaited, with_task};
use crate::{
    Method, TaskStatus,
    protocol::{FinishedRequest, Notification, Progress, Task},
    rule::prelude::*,
    rules::{Judge, server::progress::check_increase},
    task,
    waits::IN_FLIGHT,
    wire::RequestId,
};
use compact_str::CompactString;

pub static KEEPS_TOKEN: Rule = Rule {
    id: "progress/task-keeps-token",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/progress#behavior-requirements"),
    need: Need::Task(" and reports progress"),
    summary: "A task reports progress under the token of the call that created it.",
    fix: "Store the token with the task, instead of using the task's id.",
};

/// Judges progress that no request in flight accounts for, and says whether it is a task's.
pub(crate) fn on_progress(judge: &mut Judge, notification: &Notification, token: &RequestId) -> bool {
    let related = task::related(notification.params);
    let Some(id) = find_task(judge, related, token) else { return false };

    with_task(judge, &id, |judge, task, notes| {
        judge.provocation = task.call.provocation();
        judge.check(&KEEPS_TOKEN, task.call.token.as_ref() == Some(token), || {
            task.breach(format!("A task reported progress under the token {token}, which is not its call's."))
                .at("/params/progressToken")
        });

        // The token says which task is meant, so nothing is lost without the key.
        judge.check(&input::RELATED_META, related.is_some(), || {
            let found = task.breach("A task's progress has no `related-task`.");
            found.facet(Method::Progress.name()).at_most(Level::Should)
        });

        // Two HTTP streams have no order between them.
        if judge.transport() != Transport::Http {
            check_increase(judge, notes.progress, notification);
            notes.progress = Progress::read(notification.params, judge.mark).or(notes.progress);
        }

        check_not_ended(judge, &id, task);
    });
    true
}

/// The id of this connection's task that the notification names, or else of its latest task with this token.
fn find_task(judge: &Judge, related: Option<&str>, token: &RequestId) -> Option<CompactString> {
    if judge.revision() != V2025_11_25 {
        return None;
    }

    let own = judge.process.tasks.iter().filter(|(_, task)| task.connection == judge.id);
    let fitting = own.filter(|(id, task)| match related {
        Some(related) => *id == related,
        None => task.call.token.as_ref() == Some(token),
    });
    let (id, task) = fitting.max_by_key(|(_, task)| task.created.order)?;

    // The token may since have been used again, by a plain request.
    let reuses_token =
        |later: &FinishedRequest| later.token.as_ref() == Some(token) && later.order > task.created.order;
    if related.is_none() && judge.connection.requests.all_finished().any(reuses_token) {
        return None;
    }
    Some(id.clone())
}

pub static PROGRESS_STOPS: Rule = Rule {
    id: "progress/task-stops-when-terminal",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/progress#behavior-requirements"),
    need: Need::Task(" and reports progress"),
    summary: "A task that has ended reports no more progress.",
    fix: "Look at the status before each report, and stop the work of a cancelled task.",
};

fn check_not_ended(judge: &mut Judge, id: &str, task: &Task) {
    let Some((status, ended)) = task.end() else { return judge.pass(&PROGRESS_STOPS) };

    // Messages may be queued until `tasks/result` asks for them, and cancelled work takes a moment to stop.
    let is_in_order = judge.transport() != Transport::Http && status != TaskStatus::Cancelled;
    let is_late = !is_result_awaited(judge, id) && (is_in_order || judge.now > ended.at + IN_FLIGHT);

    judge.check(&PROGRESS_STOPS, !is_late, || {
        task.breach("A task reported progress after it had ended.").citing([ended.mark])
    });
}
