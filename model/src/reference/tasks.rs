//! Tools that run as tasks, and the work behind them. `task_requests` answers what clients ask about one.

use super::{
    content::text,
    output::Occasion,
    scripts::question,
    server::{Call, Job, Turn},
    tweak::Switch,
    world::Entry,
};
use crate::{Caller, Capability, ConnectionId, Method, Oddity, Revision, TaskStatus, TaskSupport, task, wire};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

const STEPS: u8 = 3;
const STEP: Duration = Duration::from_millis(15);
const QUESTIONS: u8 = 2;
/// The lifetime of a task, unless its call asks for less.
const TTL: Duration = Duration::from_secs(10);
const MAX_TASKS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Task {
    pub call: Call,
    pub caller: Caller,
    /// Its place among all tasks, by which the list is ordered.
    pub number: u32,
    pub status: TaskStatus,
    created: Duration,
    updated: Duration,
    ttl: Duration,
    steps: u8,
    answers: u8,
    /// 2025-11-25: the id of the request in which its present question was sent.
    question: Option<i64>,
    /// 2025-11-25: the `tasks/result` requests that wait for it.
    pub waiters: Vec<Call>,
    /// How often it has been polled, and how often since it ended. Counted only where a fault needs it.
    pub polls: [u8; 2],
}

/// What the tool comes to, as a result or as the message of an internal error.
fn outcome(tool: &str) -> Result<Value, &'static str> {
    match tool {
        "broken_job" => Err("The job broke, as it always does."),
        "failing_job" => Ok(json!({"content": [text("The job failed, as it always does.")], "isError": true})),
        _ => Ok(json!({"content": [text("The job is done.")]})),
    }
}

pub(super) fn related(id: &str) -> Value {
    json!({task::RELATED: {"taskId": id}})
}

impl Task {
    pub fn outcome(&self) -> Result<Value, &'static str> {
        if self.status == TaskStatus::Cancelled { Err("The task was cancelled.") } else { outcome(self.call.subject()) }
    }

    /// The params of the question that it waits on.
    fn question(&self) -> Value {
        let form = json!({"type": "object", "properties": {"agreed": {"type": "boolean"}}});
        json!({"message": format!("Go on with part {}?", self.answers + 1), "requestedSchema": form})
    }

    /// Its state, as any message about it has it.
    pub fn state(&self, id: &str) -> Value {
        let time = |time| humantime::format_rfc3339_millis(SystemTime::UNIX_EPOCH + time).to_string();
        let [ttl, interval] = task::time_keys(self.call.revision);
        let mut state = json!({
            "taskId": id,
            "status": self.status.name(),
            "createdAt": time(self.created),
            "lastUpdatedAt": time(self.updated),
            ttl: self.ttl.as_millis() as u64,
            interval: STEP.as_millis() as u64,
        });
        if self.status == TaskStatus::Failed {
            state["statusMessage"] = "The job did not succeed.".into();
        }
        state
    }
}

impl Turn<'_> {
    pub fn require_tasks(&mut self, call: &Call, oddity: Option<Oddity>) {
        let data = json!({"requiredCapabilities": {"extensions": {task::EXTENSION: {}}}});
        self.refuse_with(call, oddity, wire::MISSING_CAPABILITY, "This needs a client with the tasks extension.", data);
    }

    pub fn conclude(&mut self, call: &Call, outcome: Result<Value, &str>) {
        match outcome {
            Ok(result) => self.answer(call, result),
            Err(words) => {
                self.emit(call, Occasion::Answer(None), wire::error(call.id.clone(), wire::INTERNAL_ERROR, words))
            }
        }
    }

    /// Serves a call of a tool that can run as a task, or one that asks for a task. Says whether it was either.
    pub fn serve_as_task(&mut self, call: &Call, entry: &Entry) -> bool {
        let support = TaskSupport::of(&entry.definition);
        let is_asked = match call.revision {
            Revision::V2026_07_28 => call.client.has(Capability::TasksExtension) || self.has(Switch::AssumesTasks),
            revision => revision == Revision::V2025_11_25 && call.params.get("task").is_some(),
        };
        match (support, is_asked, call.revision) {
            (TaskSupport::Forbidden, true, Revision::V2025_11_25) => {
                self.refuse(call, Oddity::ForbiddenTask, wire::METHOD_NOT_FOUND, "This tool does not run as a task.")
            }
            (TaskSupport::Forbidden, ..) => return false,
            (_, true, _) => self.create_task(call),
            (TaskSupport::Required, _, Revision::V2026_07_28) => self.require_tasks(call, None),
            (TaskSupport::Required, _, Revision::V2025_11_25) => {
                self.refuse(call, Oddity::MissingTask, wire::METHOD_NOT_FOUND, "This tool runs only as a task.")
            }
            _ => self.conclude(call, outcome(entry.role)),
        }
        true
    }

    fn create_task(&mut self, call: &Call) {
        let now = self.now;
        self.state.tasks.retain(|_, task| now < task.created + task.ttl || !task.waiters.is_empty());
        if self.state.tasks.len() >= MAX_TASKS {
            return self.conclude(call, Err("There are too many tasks."));
        }
        self.state.tasks_created = self.state.tasks_created.wrapping_add(1);
        let number = if self.has(Switch::ReusesTaskId) { 0 } else { self.state.tasks_created };
        let id = match self.has(Switch::CountsTasks) {
            true => format!("task-{number:08}"),
            false => format!("{:016x}{:016x}", self.setup.draw(("task", number)), self.setup.draw((number, "task"))),
        };
        let task = Task {
            call: call.clone(),
            caller: self.peer(call.connection).caller,
            number,
            status: TaskStatus::Working,
            created: now,
            updated: now,
            ttl: task::times(&call.params["task"], Revision::V2025_11_25)[0].unwrap_or(TTL).min(TTL),
            steps: 0,
            answers: 0,
            question: None,
            waiters: Vec::new(),
            polls: [0; 2],
        };
        let mut state = task.state(&id);
        self.state.tasks.insert(id.clone(), task);
        if call.revision.is_modern() {
            state["resultType"] = "task".into();
        }
        self.answer(call, if call.revision.is_modern() { state } else { json!({"task": state}) });
        self.schedule(STEP, Job::Task(id));
    }

    /// Does one step of the work.
    pub fn continue_task(&mut self, id: &str) {
        let (overwrites, misfiles) = (self.has(Switch::FinishesCancelledTasks), self.has(Switch::MisfilesToolErrors));
        let Some(task) = self.state.tasks.get(id) else { return };
        let has_question =
            task.call.subject() == "asking_job" && task.answers < QUESTIONS && task.call.client.can_elicit(false);
        match task.status {
            TaskStatus::Cancelled if overwrites => self.set_status(id, TaskStatus::Completed),
            TaskStatus::Working if has_question => self.set_status(id, TaskStatus::InputRequired),
            TaskStatus::Working if task.steps + 1 < STEPS => {
                self.report_task(id);
                self.schedule(STEP, Job::Task(id.into()));
            }
            TaskStatus::Working => {
                // A tool's own error fails the task in 2025-11-25, and does not in the extension.
                let fails_on_tool_error = task.call.revision.is_modern() == misfiles;
                let has_failed = task.outcome().map_or(true, |result| result["isError"] == true && fails_on_tool_error);
                self.set_status(id, if has_failed { TaskStatus::Failed } else { TaskStatus::Completed });
            }
            _ => {}
        }
    }

    /// The terms for a message about the task that travels with no request.
    fn aside(&self, id: &str) -> Call {
        Call { id: Value::Null, ..self.state.tasks[id].call.clone() }
    }

    /// Counts a step as done.
    fn report_task(&mut self, id: &str) {
        self.state.tasks.entry(id.into()).and_modify(|task| task.steps = task.steps.saturating_add(1));
        let (call, steps) = (self.aside(id), self.state.tasks[id].steps);
        if let Some(token) = call.params["_meta"].get("progressToken").filter(|_| !call.revision.is_modern()) {
            let params = json!({"progressToken": token, "progress": steps, "total": STEPS, "_meta": related(id)});
            self.notify(&call, Method::Progress, params);
        }
    }

    pub fn set_status(&mut self, id: &str, status: TaskStatus) {
        let Some(task) = self.state.tasks.get_mut(id) else { return };
        (task.status, task.updated, task.question) = (status, self.now, None);
        let (call, state) = (self.aside(id), self.detailed_state(id));
        if !call.revision.is_modern() {
            self.notify(&call, Method::TaskStatusChanged, state);
            return self.attend_waiters(id);
        }
        let peers = self.state.peers.iter();
        let listeners =
            peers.flat_map(|(connection, peer)| peer.listeners.iter().map(|listener| (*connection, listener)));
        let audience: Vec<_> = listeners
            .filter(|(_, (_, filter))| filter.tasks.contains(id))
            .map(|(on, (tag, _))| (on, tag.to_value()))
            .collect();
        for (connection, tag) in audience {
            let mut params = state.clone();
            params["_meta"][wire::SUBSCRIPTION_ID] = tag.clone();
            self.notify(&Call { connection, id: tag, ..call.clone() }, Method::TaskChanged, params);
        }
    }

    pub fn input_key(&self, task: &Task) -> String {
        format!("question-{}", if self.has(Switch::ReusesInputKey) { 0 } else { task.answers })
    }

    /// The state, with what the extension puts beside it.
    pub fn detailed_state(&self, id: &str) -> Value {
        let task = &self.state.tasks[id];
        let mut state = task.state(id);
        match (task.status, task.outcome()) {
            _ if !task.call.revision.is_modern() => {}
            (TaskStatus::InputRequired, _) => {
                state["inputRequests"][self.input_key(task)] = question(Method::Elicit, task.question());
            }
            (TaskStatus::Working | TaskStatus::Cancelled, _) => {}
            (_, Ok(result)) => state["result"] = result,
            (_, Err(words)) => state["error"] = json!({"code": wire::INTERNAL_ERROR, "message": words}),
        }
        state
    }

    /// 2025-11-25: gives those who wait for the result either the result, or the question that stands before it.
    pub fn attend_waiters(&mut self, id: &str) {
        let Some(task) = self.state.tasks.get_mut(id) else { return };
        if task.status.is_terminal() {
            let (waiters, mut outcome) = (std::mem::take(&mut task.waiters), task.outcome());
            outcome.iter_mut().for_each(|result| result["_meta"] = related(id));
            waiters.iter().for_each(|waiter| self.conclude(waiter, outcome.clone()));
            if !waiters.is_empty() && self.has(Switch::ReportsAfterTask) {
                self.report_task(id);
            }
            if !waiters.is_empty() && self.has(Switch::DropsReadTasks) {
                self.state.tasks.remove(id);
            }
        } else if let (TaskStatus::InputRequired, None, Some(waiter)) =
            (task.status, task.question, task.waiters.last())
        {
            let (waiter, mut params) = (waiter.clone(), task.question());
            params["_meta"] = related(id);
            let request = self.request(&waiter, &question(Method::Elicit, params));
            self.state.tasks.entry(id.into()).and_modify(|task| task.question = Some(request));
        }
    }

    /// Any answer will do, a refusal too.
    pub fn take_input(&mut self, id: &str) {
        if !self.has(Switch::IgnoresTaskInput) {
            self.state.tasks.entry(id.into()).and_modify(|task| task.answers += 1);
            self.set_status(id, TaskStatus::Working);
            self.schedule(STEP, Job::Task(id.into()));
        }
    }

    pub fn on_task_response(&mut self, connection: ConnectionId, response: &Value) {
        let request = wire::integer(&response["id"]);
        let is_its = |task: &Task| task.call.connection == connection && request.is_some() && task.question == request;
        if let Some(id) = self.state.tasks.iter().find(|(_, task)| is_its(task)).map(|(id, _)| id.clone()) {
            self.take_input(&id);
        }
    }
}
