//! The life of one task: its call, a few requests about it in any order, and its end.

use super::{pick, rarely};
use crate::run::Runner;
use arbitrary::Unstructured;
use mcproof_model::{ABSENT, Capability, Method, task};
use mcproof_scenarios::{Listing, Step};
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
    let call = Step::call(tool.subject()).with_arguments(arguments).with_task(terms);
    let about = |method: Method, params| Step::request(method.name(), params).of(name);
    let (poll, cancel) = (about(Method::GetTask, None), Step::cancel(name));
    let mut choices = vec![poll.clone(), poll.clone(), cancel.clone()];
    choices.push(match is_modern {
        true => about(Method::UpdateTask, Some(json!({"inputResponses": {ABSENT: {"action": "decline"}}}))),
        false => poll.clone().with_meta(json!({task::RELATED: {"taskId": "${absent}"}})),
    });
    if !is_modern && runner.offers.is_some_and(|offers| offers.has(Capability::TasksList)) {
        choices.push(Step::list(Listing::Tasks));
    }
    let mut steps = vec![call.with_progress(rarely(bytes, 2)).named(name)];
    let end = if may_wait { Step::awaiting(name) } else { cancel };
    for last in [end, poll] {
        steps.extend((0..bytes.choose_index(3).ok()?).filter_map(|_| pick(bytes, &choices).cloned()));
        steps.push(last);
    }
    Some(steps)
}
