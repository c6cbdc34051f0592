//! A well-formed request may still ask for what is not there, or not its to ask for.

use crate::{
    ABSENT, Capability, ListKind, Method, Oddity, Revision, TaskSupport,
    protocol::{PendingRequest, step::Step},
    schema::Fit,
    task, wire,
};
use serde_json::Value;

pub(super) fn classify(step: &Step, request: &mut PendingRequest, params: &Value) -> Option<Oddity> {
    match of_subject(step, request, params) {
        // A server may look at the use of tasks before it looks at the arguments.
        oddity @ (None | Some(Oddity::InvalidArguments)) => of_tasks(step, request, params).or(oddity),
        oddity => oddity,
    }
}

fn of_subject(step: &Step, request: &mut PendingRequest, params: &Value) -> Option<Oddity> {
    let (method, catalog) = (request.method, &step.connection.catalog);
    if is_unadvertised(step, method) {
        return Some(Oddity::Unadvertised);
    }

    let is_paged = method.list().is_some() || method == Method::ListTasks;
    if is_paged && wire::text(&params["cursor"]).contains(ABSENT) {
        return Some(Oddity::InvalidCursor);
    }
    if method.names_task() {
        return None;
    }

    let client_info = || &params["_meta"][wire::CLIENT_INFO];
    if method.list().is_some() && wire::text(&client_info()["version"]).contains(ABSENT) {
        request.name = wire::text(&client_info()["name"]).into();
        return Some(Oddity::OtherClient);
    }

    let is_absent = request.name.contains(ABSENT);
    match method {
        Method::CallTool if is_absent => Some(Oddity::UnknownTool),
        Method::CallTool => of_call(step, request, params),
        Method::Complete if is_absent && params["ref"]["type"] == "ref/prompt" => Some(Oddity::UnknownPrompt),
        Method::GetPrompt if is_absent => Some(Oddity::UnknownPrompt),
        Method::GetPrompt => {
            let required = &catalog.item(ListKind::Prompts, &request.name)?.required;
            let lacks_one = required.iter().any(|name| params["arguments"].get(name.as_str()).is_none());
            lacks_one.then_some(Oddity::MissingArgument)
        }
        _ if is_absent && catalog.item(ListKind::Resources, &request.name).is_none() => Some(Oddity::UnknownResource),
        _ => None,
    }
}

/// Whether the server has said what it offers, and the method needs something else.
fn is_unadvertised(step: &Step, method: Method) -> bool {
    match (method.capability_in(step.revision()), step.connection.offers()) {
        (Some(capability), Some(offers)) => !offers.has(capability.during(step.revision())),
        _ => false,
    }
}

/// Holds a call's arguments to the tool's input schema.
fn of_call(step: &Step, call: &mut PendingRequest, params: &Value) -> Option<Oddity> {
    let Some(tool) = step.connection.catalog.item(ListKind::Tools, &call.name) else {
        return Some(Oddity::UnlistedTool);
    };
    call.output_schema = tool.output_schema;

    let schema = step.schemas.get(tool.input_schema?)?;
    let empty = Value::Object(Default::default());
    call.fit = schema.fit(params.get("arguments").unwrap_or(&empty));

    (call.fit >= Fit::Repairable).then_some(Oddity::InvalidArguments)
}

/// What is odd about the way in which a request uses tasks, or fails to.
fn of_tasks(step: &Step, request: &PendingRequest, params: &Value) -> Option<Oddity> {
    if request.method.names_task() {
        return of_named_task(step, request, params);
    }
    if step.revision() != Revision::V2025_11_25 {
        return None;
    }

    if request.method != Method::CallTool || !step.connection.advertises(Capability::TaskCalls) {
        return params.get("task").is_some().then_some(Oddity::StrayTask);
    }

    match step.connection.catalog.item(ListKind::Tools, &request.name)?.task_support {
        TaskSupport::Forbidden if request.is_task => Some(Oddity::ForbiddenTask),
        TaskSupport::Required if !request.is_task => Some(Oddity::MissingTask),
        _ => None,
    }
}

fn of_named_task(step: &Step, request: &PendingRequest, params: &Value) -> Option<Oddity> {
    let owner = step.process.tasks.get(&request.name).map(|task| task.caller);

    if step.is_modern() && !request.client.has(Capability::TasksExtension) {
        Some(Oddity::UndeclaredTasks)
    } else if request.name.contains(ABSENT) {
        Some(Oddity::UnknownTask)
    } else if owner.is_some_and(|owner| owner != step.connection.link.caller) {
        Some(Oddity::ForeignTask)
    } else if task::related(params).is_some_and(|related| related != request.name) {
        Some(Oddity::OtherRelatedTask)
    } else if wire::members(&params["inputResponses"]).any(|(key, _)| key.contains(ABSENT)) {
        Some(Oddity::StrayInput)
    } else {
        None
    }
}
