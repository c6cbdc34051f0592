//! The recipe for the life of one task: its call, a few requests about it in any order, and its end.

use super::{choice::Decide, memory::Memory, recipes::Context, view::View};
use mcproof_model::{ABSENT, Method, protocol::action::Action, task};
use mcproof_scenarios::{Listing, Step};
use serde_json::json;

/// The most requests about the task before its end, and again after it.
const MAX_REQUESTS_IN_A_ROW: usize = 2;

pub fn life(context: &mut Context) -> Option<Vec<Step>> {
    let Context { bytes, view, memory, .. } = context;
    let inventory = view.inventory;

    // A stateless server decides by itself whether to start a task, so a slow tool might just be slow.
    let mut tools = view.lookups.task_tools();
    if view.revision.is_modern() {
        tools.retain(|tool| !inventory.is_slow(&tool.name));
    }
    let tool = bytes.pick(&tools)?;

    let arguments = tool.arguments().valid(bytes, &inventory.pool).or_else(|| inventory.likely_arguments(tool))?;
    let terms = bytes.pick(&[json!(true), json!({"ttl": 60_000}), json!({"ttl": 1})])?.clone();
    let waits = may_wait(memory);
    let name = memory.unique_name("task");
    let call = Step::call(tool.subject()).with_arguments(arguments).with_task(terms).with_progress(bytes.one_in(2));

    let requests = requests_about(&name, view);
    let end = if waits { Step::awaiting(&name) } else { Step::cancel(&name) };

    let mut steps = vec![call.named(&name)];
    for milestone in [end, poll(&name)] {
        for _ in 0..bytes.below(MAX_REQUESTS_IN_A_ROW + 1) {
            steps.extend(bytes.pick(&requests).cloned());
        }
        steps.push(milestone);
    }
    Some(steps)
}

/// Whether it is time to follow a task to its end again, which takes as long as its work does.
fn may_wait(memory: &mut Memory) -> bool {
    let serial = memory.serial();
    if serial < memory.pauses.next_wait_for_task {
        return false;
    }
    memory.pauses.next_wait_for_task = serial + serial / 4;
    true
}

fn poll(name: &str) -> Step {
    Step::request(Method::GetTask.name(), None).of(name)
}

/// The requests to choose from. Polling is there twice, to be twice as likely.
fn requests_about(name: &str, view: &View) -> Vec<Step> {
    let with_absent_name = if view.revision.is_modern() {
        let params = json!({"inputResponses": {ABSENT: {"action": "decline"}}});
        Step::request(Method::UpdateTask.name(), Some(params)).of(name)
    } else {
        poll(name).with_meta(json!({task::RELATED: {"taskId": "${absent}"}}))
    };

    let mut requests = vec![poll(name), poll(name), Step::cancel(name), with_absent_name];
    if view.allows(Action::ListTasks) {
        requests.push(Step::list(Listing::Tasks));
    }
    requests
}
