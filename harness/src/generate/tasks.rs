//! The life of one task: its call, a few requests about it in any order, and its end.

use super::{pick, rarely};
use crate::run::Runner;
use arbitrary::Unstructured;
use mcproof_model::{ABSENT, Capability, Method, task};
use mcproof_scenarios::{Key, Step, Verb};
use serde_json::json;

/// With `may_wait` the task may be followed to its end, which takes as long as its work does.
pub fn life(bytes: &mut Unstructured, runner: &Runner, name: &str, may_wait: bool) -> Option<Vec<Step>> {
    let (inventory, is_modern) = (&runner.inventory, runner.client.revision().is_modern());
    let tool = *pick(
        bytes,
        &runner.task_tools().filter(|tool| !is_modern || !inventory.is_slow(&tool.name)).collect::<Vec<_>>(),
    )?;
    let arguments = tool.arguments().valid(bytes, &inventory.pool).or_else(|| inventory.likely_arguments(tool))?;
    let terms = pick(bytes, &[json!(true), json!({"ttl": 60_000}), json!({"ttl": 1})])?.clone();
    let call = Step::new(Verb::Call, tool.subject()).with(Key::Arguments, arguments).with(Key::Task, terms);
    let about = |method: Method| Step::new(Verb::Request, method.name()).with(Key::Of, name);
    let (poll, cancel) = (about(Method::GetTask), Step::new(Verb::Cancel, name));
    let mut choices = vec![poll.clone(), poll.clone(), cancel.clone()];
    choices.push(match is_modern {
        true => about(Method::UpdateTask).with(Key::Params, json!({"inputResponses": {ABSENT: {"action": "decline"}}})),
        false => poll.clone().with(Key::Meta, json!({task::RELATED: {"taskId": "${absent}"}})),
    });
    if !is_modern && runner.offers.is_some_and(|offers| offers.has(Capability::TasksList)) {
        choices.push(Step::new(Verb::List, "tasks"));
    }
    let mut steps = vec![call.with(Key::Progress, rarely(bytes, 2)).with(Key::As, name)];
    let end = if may_wait { Step::new(Verb::Await, name) } else { cancel };
    for last in [end, poll] {
        steps.extend((0..bytes.choose_index(3).ok()?).filter_map(|_| pick(bytes, &choices).cloned()));
        steps.push(last);
    }
    Some(steps)
}
