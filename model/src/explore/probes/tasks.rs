//! Probes for faults in tasks.

use super::{PAST_ANY_GRACE, Probe, answer};
use crate::{
    ABSENT, ListKind, Method, Revision,
    explore::{handles::LATEST_TASK, step::*},
    task, wire,
};
use serde_json::{Value, json};

pub fn probes(revision: Revision) -> Vec<Probe> {
    let opening = [open_declaring(revision, json!({"elicitation": {}})), list(ListKind::Tools)];

    vec![
        Probe::new(revision, &["tasks/", "cancel/tasks-"], 1, tasks_of_the_client(revision)).unopened(),
        Probe::new(revision, &["tasks/", "progress/task-"], 2, tasks_of_the_server(revision)).unopened().after(opening),
    ]
}

/// Each move starts a task, or is one course that its life can take.
fn tasks_of_the_server(revision: Revision) -> Vec<Vec<Step>> {
    let declared = json!({wire::CLIENT_CAPABILITIES: {"elicitation": {}, "extensions": {task::EXTENSION: {}}}});
    let declaring = |method, mut params: Value| {
        if revision.is_modern() {
            params["_meta"] = declared.clone();
        }
        vec![request(method, params)]
    };

    let start = |tool| declaring(Method::CallTool, json!({"name": tool, "task": {}, "_meta": {"progressToken": "p"}}));
    let on_latest = |method| declaring(method, json!({"taskId": LATEST_TASK}));
    let poll = || on_latest(Method::GetTask);
    let cancel = || on_latest(Method::CancelTask);
    // Longer than any task of the reference server takes, in steps that are each as long as one of its own.
    let work = || vec![wait(15); 4];

    let mut moves = vec![
        start("job"),
        [start("failing_job"), vec![wait(300), ping(revision), wait(300)]].concat(),
        [start("asking_job"), work()].concat(),
        [work(), poll(), poll(), cancel()].concat(),
        [cancel(), work(), poll()].concat(),
        [vec![call("failing_job")], declaring(Method::GetTask, json!({"taskId": ABSENT}))].concat(),
    ];

    if revision.is_modern() {
        let update = |key: &str| {
            let responses = json!({key: {"action": "decline"}});
            declaring(Method::UpdateTask, json!({"taskId": LATEST_TASK, "inputResponses": responses}))
        };
        moves.extend([
            [start("broken_job"), work(), poll()].concat(),
            [poll(), update(ABSENT), update("question-0"), work(), poll()].concat(),
            vec![request(Method::GetTask, json!({"taskId": ABSENT})), listen(json!({"taskIds": [ABSENT]}))],
        ]);
    } else {
        let decline = vec![answer(1, json!({"action": "decline"}))];
        let list_tasks = vec![request(Method::ListTasks, json!({}))];
        let related_to_another = vec![request(
            Method::GetTask,
            json!({"taskId": LATEST_TASK, "_meta": {task::RELATED: {"taskId": ABSENT}}}),
        )];
        let odd_lists = vec![
            request(Method::ListTools, json!({"task": {}})),
            request(Method::ListTasks, json!({"cursor": ABSENT})),
        ];
        moves.extend([
            [on_latest(Method::TaskResult), poll(), work(), decline, poll(), vec![wait(1000)], poll()].concat(),
            [work(), list_tasks, poll(), related_to_another].concat(),
            [start("fail"), odd_lists].concat(),
        ]);
    }
    moves
}

/// Whole conversations in which the server asks its client for a task. The client's answers are fixed beforehand, so
/// each has only as many as some fault draws.
fn tasks_of_the_client(revision: Revision) -> Vec<Vec<Step>> {
    let opening = |tasks: Value| {
        let params = initialize_params(revision.date(), json!({"sampling": {}, "tasks": tasks}));
        vec![request(Method::Initialize, params), list(ListKind::Tools), call("summarize")]
    };
    let with_tasks = opening(json!({"list": {}, "requests": {"sampling": {"createMessage": {}}}}));

    let working = json!({"taskId": "t", "status": "working", "pollInterval": 100});
    let answers = [
        answer(1, json!({"task": working})),
        answer(2, json!({"tasks": [], "nextCursor": "A"})),
        answer(3, json!({"tasks": []})),
        answer(4, working.clone()),
        answer(5, working),
    ];
    let silence = [wait(PAST_ANY_GRACE), request(Method::Ping, json!({}))];

    vec![opening(json!({})), [&with_tasks[..], &answers].concat(), [&with_tasks[..], &answers[..1], &silence].concat()]
}
