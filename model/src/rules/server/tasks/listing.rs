//! `tasks/list` shows the caller's own tasks, and no others. [`super::access::RULES`] lists these rules.

use super::{Notes, status, with_task};
use crate::{
    Access, Digest, Oddity,
    protocol::{PendingRequest, Response, Task},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    under_way: Option<TaskListing>,
}

/// A `tasks/list` that has pages to go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct TaskListing {
    /// The order of the request for the first page.
    began: u32,
    next: Option<Digest>,
    /// The known tasks that it has shown.
    shown: BTreeSet<Digest>,
}

pub static INVALID_CURSOR_CODE: Rule = Rule {
    id: "tasks/invalid-cursor-code",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#protocol-errors"),
    need: Need::Offer(Capability::TasksList),
    summary: "A cursor for `tasks/list` that the server never issued draws error -32602.",
    fix: "Refuse any cursor that you cannot decode. A server that never pages refuses them all.",
};

pub(super) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if response.is(Oddity::InvalidCursor) {
        return judge.expect_code(&INVALID_CURSOR_CODE, response, wire::INVALID_PARAMS);
    }

    let (Some(result), None) = (response.result(), request.oddity) else { return };
    let Some(states) = result["tasks"].as_array() else { return };
    status::check_redundant_meta(judge, request, result);

    let mut shown = Vec::new();
    for (index, state) in states.iter().enumerate() {
        let (id, root) = (wire::text(&state["taskId"]), format!("/result/tasks/{index}"));
        with_task(judge, id, |judge, task, notes| {
            shown.push(Digest::of(id));
            on_shown(judge, task, &root);
            status::on_state(judge, task, notes, state, Some(request.order), &root);
        });
    }

    let memory = &mut judge.memory.connection.task_listing;
    let listing = match request.cursor {
        None => Some(TaskListing { began: request.order, next: None, shown: BTreeSet::new() }),
        cursor => memory.under_way.take_if(|listing| listing.next == cursor),
    };
    let Some(mut listing) = listing else { return };

    listing.shown.extend(shown);
    listing.next = result["nextCursor"].as_str().map(Digest::of);
    if listing.next.is_some() {
        memory.under_way = Some(listing);
    } else {
        on_last_page(judge, &listing);
    }
}

pub static LIST_OWN_ONLY: Rule = Rule {
    id: "tasks/list-own-only",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/utilities/tasks#task-isolation-and-access-control"),
    need: Need::OtherCaller("--call with a tool that runs as a task, on a server that lists them"),
    summary: "`tasks/list` shows no task of another caller.",
    fix: "Filter the list by the caller.",
};

pub static NO_LIST_WITHOUT_IDENTITY: Rule = Rule {
    id: "tasks/no-list-without-identity",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/utilities/tasks#task-isolation-and-access-control"),
    need: Need::Task(", on a server that lists tasks and asks for no credentials"),
    summary: "A server that cannot tell its clients apart offers no `tasks/list`, which would give each the ids of \
              all the others.",
    fix: "Filter the list by session, or drop `tasks.list`.",
};

/// For a task of another connection: the rule that keeps it out of the list, and whose it is.
fn rule_against_showing(judge: &Judge, task: &Task) -> Option<(&'static Rule, &'static str)> {
    let link = &judge.connection.link;

    if task.caller != link.caller {
        Some((&LIST_OWN_ONLY, "another caller"))
    } else if matches!(link.access, Access::Local | Access::Remote) {
        Some((&NO_LIST_WITHOUT_IDENTITY, "another client"))
    } else {
        None
    }
}

pub static GETTABLE_IS_LISTED: Rule = Rule {
    id: "tasks/gettable-is-listed",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/utilities/tasks#task-listing"),
    need: Need::Task(", on a server that lists tasks"),
    summary: "Every task that can be polled is in `tasks/list`, on one page or another.",
    fix: "List finished tasks too, and give `nextCursor` whenever a page is cut short.",
};

fn on_shown(judge: &mut Judge, task: &Task, place: &str) {
    if task.connection == judge.id {
        judge.pass(&GETTABLE_IS_LISTED);
    } else if let Some((rule, whose)) = rule_against_showing(judge, task) {
        judge.fail(rule, task.breach(format!("`tasks/list` shows the task of {whose}.")).at(place));
    }
}

fn on_last_page(judge: &mut Judge, listing: &TaskListing) {
    for (id, task) in &judge.process.tasks {
        if task.created.order < listing.began && !listing.shown.contains(&Digest::of(id.as_str())) {
            with_task(judge, id, on_left_out);
        }
    }
}

fn on_left_out(judge: &mut Judge, task: &Task, notes: &mut Notes) {
    if task.connection == judge.id {
        // It may have been deleted. Only a later poll can tell.
        notes.unlisted = Some(judge.moment());
    } else if let Some((rule, _)) = rule_against_showing(judge, task)
        && task.is_retained(judge.now)
    {
        judge.pass(rule);
    }
}

/// A poll has found the task.
pub(super) fn on_found(judge: &mut Judge, task: &Task, notes: &mut Notes, poll: &PendingRequest) {
    if task.connection == judge.id
        && let Some(listing) = notes.unlisted.take_if(|listing| listing.order < poll.order)
    {
        let found = task.breach("A task can be polled, but `tasks/list` ended without it.");
        judge.fail(&GETTABLE_IS_LISTED, found.citing([listing.mark]));
    }
}
