//! The tasks that a server runs: the core feature of 2025-11-25, and the extension of 2026-07-28.

use super::{Machine, Moment, PendingRequest, Response, TransitionKind, step::Step};
use crate::{Call, Caller, Capability, ConnectionId, Method, Oddity, Outcome, Revision, TaskStatus, task, wire};
use compact_str::CompactString;
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

/// Beyond this many, the oldest is forgotten.
const MAX_TASKS: usize = 256;

/// The input is the status that the server reports. No row leaves a terminal status, so the first one stands.
impl Machine for TaskStatus {
    type Input = Self;

    const NAME: &str = "Task";
    const TABLE: &[(Self, Self::Input, Self)] = {
        use TaskStatus::*;
        &[
            (Working, InputRequired, InputRequired),
            (Working, Completed, Completed),
            (Working, Failed, Failed),
            (Working, Cancelled, Cancelled),
            (InputRequired, Working, Working),
            (InputRequired, Completed, Completed),
            (InputRequired, Failed, Failed),
            (InputRequired, Cancelled, Cancelled),
        ]
    };
}

/// What a tool's `execution.taskSupport` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TaskSupport {
    #[default]
    Forbidden,
    Optional,
    Required,
}

impl TaskSupport {
    pub fn of(tool: &Value) -> Self {
        match tool["execution"]["taskSupport"].as_str() {
            Some("optional") => Self::Optional,
            Some("required") => Self::Required,
            _ => Self::Forbidden,
        }
    }
}

/// The tasks of one process, by their ids.
pub(crate) type Tasks = BTreeMap<CompactString, Box<Task>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Task {
    status: TaskStatus,
    /// When it first showed a terminal status.
    ended: Option<Moment>,
    pub(crate) connection: ConnectionId,
    pub(crate) caller: Caller,
    /// The call that it stands for.
    pub(crate) call: PendingRequest,
    pub(crate) created: Moment,
    /// The earliest time at which the server may delete it.
    pub(crate) expires: Duration,
    pub(crate) poll_interval: Option<Duration>,
    /// Another task has had its id, so that nothing said of it can be judged.
    pub(crate) is_ambiguous: bool,
    /// The order of the first `tasks/cancel` for it.
    pub(crate) cancel: Option<u32>,
}

impl Task {
    /// The first terminal status that it showed, and when.
    pub fn end(&self) -> Option<(TaskStatus, Moment)> {
        Some((self.status, self.ended?))
    }

    /// Whether it was known to have ended before the request of this order was sent.
    pub fn has_ended_before(&self, order: u32) -> bool {
        self.ended.is_some_and(|ended| ended.order < order)
    }

    /// Whether the server still has to know it.
    pub fn is_retained(&self, now: Duration) -> bool {
        now < self.expires && self.cancel.is_none()
    }
}

/// The task that a result announces in place of an outcome, if the request allowed for one.
pub(crate) fn announced<'a>(request: &PendingRequest, outcome: Outcome<'a>, revision: Revision) -> Option<&'a Value> {
    let was_asked_for = revision.is_modern() || request.is_task || request.oddity == Some(Oddity::StrayTask);

    match outcome {
        Outcome::Result(result) if was_asked_for => task::created(result, revision),
        _ => None,
    }
}

pub(super) fn on_request(step: &mut Step, request: &PendingRequest) {
    if request.method == Method::CancelTask
        && let Some(task) = step.process.tasks.get_mut(&request.name)
    {
        task.cancel.get_or_insert(request.order);
    }
}

pub(super) fn on_response<'e>(step: &mut Step<'_, 'e>, response: &Response, outcome: Outcome<'e>) {
    let request = response.request;

    if request.method == Method::CallTool
        && !request.is_malformed()
        && let Some(state) = announced(request, outcome, step.revision())
    {
        return create(step, request, state);
    }

    let Some(result) = response.result() else { return };
    if request.oddity.is_some() {
        return;
    }

    if request.method == Method::ListTasks {
        for state in wire::items(&result["tasks"]) {
            update(step, wire::text(&state["taskId"]), state);
        }
    } else if shows_task(step, request, result) {
        update(step, &request.name, result);
    }
}

/// Whether the result is the state of the task that the request names.
fn shows_task(step: &Step, request: &PendingRequest, result: &Value) -> bool {
    let is_offered = || step.connection.advertises(Capability::Tasks.during(step.revision()));

    match request.method {
        Method::GetTask => is_offered() && result["taskId"].as_str().is_none_or(|id| id == request.name),
        // In the extension, a cancellation is only acknowledged.
        Method::CancelTask => is_offered() && !step.is_modern(),
        _ => false,
    }
}

pub(super) fn on_notification(step: &mut Step, notification: Call) {
    let is_about_task = matches!(notification.method, Method::TaskStatusChanged | Method::TaskChanged);
    if is_about_task && notification.method.span().has(step.revision()) {
        update(step, wire::text(&notification.params["taskId"]), notification.params);
    }
}

fn create<'e>(step: &mut Step<'_, 'e>, call: &PendingRequest, state: &'e Value) {
    let Some(id) = state["taskId"].as_str() else { return };
    let earlier = step.process.tasks.remove(id);
    let evicted = make_room(&mut step.process.tasks);

    // A task that is forgotten unfinished may go on for ever.
    if [&earlier, &evicted].into_iter().flatten().any(|task| task.ended.is_none()) {
        step.connection.requests.note_abandoned_call();
    }

    let task = Task {
        status: TaskStatus::Working,
        ended: None,
        connection: step.id,
        caller: step.connection.link.caller,
        call: call.clone(),
        created: step.moment(),
        expires: Duration::MAX,
        poll_interval: None,
        is_ambiguous: earlier.is_some(),
        cancel: None,
    };
    step.process.tasks.insert(id.into(), Box::new(task));
    step.process.activity.begin_task();

    step.emit(TransitionKind::TaskCreated { id, state, earlier });
    take_in(step, id, state);
}

/// Removes the oldest task if there are too many, and one that has ended if there is one.
fn make_room(tasks: &mut Tasks) -> Option<Box<Task>> {
    if tasks.len() < MAX_TASKS {
        return None;
    }

    let (oldest, _) = tasks.iter().min_by_key(|(_, task)| (task.ended.is_none(), task.created.order))?;
    tasks.remove(&oldest.clone())
}

fn update(step: &mut Step, id: &str, state: &Value) {
    if step.process.tasks.get(id).is_some_and(|task| !task.is_ambiguous) {
        take_in(step, id, state);
    }
}

/// Takes in the state of a task as the server reports it.
fn take_in(step: &mut Step, id: &str, state: &Value) {
    let moment = step.moment();
    let ttl = task::ttl(state, step.revision());
    let poll_interval = task::poll_interval(state, step.revision());
    let Some(task) = step.process.tasks.get_mut(id) else { return };

    if let Some(ttl) = ttl {
        task.expires = task.expires.min(task.call.at.saturating_add(ttl));
    }
    task.poll_interval = poll_interval.or(task.poll_interval);

    let Some(change) = TaskStatus::of(state).and_then(|status| task.status.advance(status)) else { return };
    if change.to.is_terminal() {
        task.ended = Some(moment);
        step.process.activity.end_task();
    }
    step.emit(TransitionKind::Task(change));
}
