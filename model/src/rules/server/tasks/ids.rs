//! The id of a new task is unique, and cannot be guessed. [`super::creation::RULES`] lists these rules.

use crate::{
    Access,
    finding::breach,
    protocol::Task,
    rule::prelude::*,
    rules::{Judge, server::sessions},
};

pub static ID_UNIQUE: Rule = Rule {
    id: "tasks/id-unique",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25)), (Level::Should, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#tasks",
        legacy: "basic/utilities/tasks#task-id-requirements",
    },
    need: Need::Task(""),
    summary: "Each task has an id of its own.",
    fix: "Draw a UUID for each task, instead of using the request's id or the tool's name.",
};

/// `earlier` is a task that had the same id, and `root` points at the new one in its message.
pub(super) fn on_created(judge: &mut Judge, id: &str, earlier: Option<&Task>, root: &str) {
    match earlier {
        // The id of a task that may have been deleted is free again.
        Some(earlier) if earlier.is_retained(judge.now) => {
            judge.fail(&ID_UNIQUE, earlier.breach("Two tasks have the same id.").at(format!("{root}/taskId")));
        }
        Some(_) => {}
        None => check_new_id(judge, id, root),
    }
}

pub static ID_UNGUESSABLE: Rule = Rule {
    id: "tasks/id-unguessable",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "/seps/2663-tasks-extension#security-implications",
        legacy: "basic/utilities/tasks#task-isolation-and-access-control",
    },
    need: Need::Task(""),
    summary: "Task ids cannot be guessed, since whoever has one can read the result. In 2025-11-25 a server that \
              binds tasks to credentials is exempt.",
    fix: "Draw them from a secure random source.",
};

fn check_new_id(judge: &mut Judge, id: &str, root: &str) {
    let tasks = &judge.process.tasks;
    let has_others = tasks.len() > 1;
    if has_others {
        judge.pass(&ID_UNIQUE);
    }

    // In a session with credentials, a task is bound to its caller, and its id need not be a secret.
    if !judge.is_modern() && matches!(judge.connection.link.access, Access::Bearer | Access::Custom) {
        return;
    }

    let found = || breach("A task's id is short, or nearly the same as another's.").at(format!("{root}/taskId"));
    let stem = sessions::stem(id.as_bytes());

    if id.len() < sessions::MIN_ID_LENGTH {
        judge.fail(&ID_UNGUESSABLE, found());
    } else if let Some((_, similar)) =
        tasks.iter().find(|(other, _)| *other != id && sessions::stem(other.as_bytes()) == stem)
    {
        judge.fail(&ID_UNGUESSABLE, found().citing([similar.call.mark, similar.created.mark]));
    } else if has_others {
        judge.pass(&ID_UNGUESSABLE);
    }
}
