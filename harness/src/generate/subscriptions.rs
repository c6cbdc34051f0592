//! The recipes that open and end subscriptions.

use super::{choice::Decide, memory::Memory, recipes::Context};
use mcproof_model::{Capability, Filter, waits::AFTER_UNSUBSCRIBING};
use mcproof_scenarios::Step;
use serde_json::{Value, json};

/// At this many, the recipe ends a subscription instead of opening one.
const MAX_GENERATED_SUBSCRIPTIONS: usize = 3;
/// The most resources that are subscribed to before a pause, and the most tools that are called after it.
const MAX_AROUND_PAUSE: usize = 12;

pub fn subscribe(context: &mut Context) -> Option<Vec<Step>> {
    let may_pause = context.memory.serial() > context.memory.pauses.next_wait_after_unsubscribing;
    if may_pause && let Some(steps) = change_after_unsubscribing(context) {
        return Some(steps);
    }
    if context.memory.subscriptions.len() >= MAX_GENERATED_SUBSCRIPTIONS {
        return unsubscribe(context);
    }

    let mut filter = json!({});
    for (key, _) in Filter::LISTS {
        if !context.bytes.one_in(3) {
            filter[key] = true.into();
        }
    }

    let resources = &context.view.inventory.resources;
    let uri_count = if context.mix.focus.is_some() { 1 } else { 2 };
    filter[Filter::URIS] = (0..uri_count).filter_map(|_| context.bytes.pick(resources).cloned()).collect();

    Some(vec![open(filter, context.memory)])
}

pub fn unsubscribe(context: &mut Context) -> Option<Vec<Step>> {
    let subscriptions = &mut context.memory.subscriptions;
    let index = context.bytes.choose_index(subscriptions.len()).ok()?;
    Some(vec![Step::unsubscribe(subscriptions.remove(index))])
}

pub fn end_all(memory: &mut Memory) -> Vec<Step> {
    memory.subscriptions.drain(..).map(Step::unsubscribe).collect()
}

fn open(filter: Value, memory: &mut Memory) -> Step {
    let name = memory.unique_name("subscription");
    memory.subscriptions.push(name.clone());
    Step::subscribe(filter).named(name)
}

/// Subscribes to each resource in turn and unsubscribes, waits until no notification can still be on its way, and then
/// calls the tools that write. Any notification after that is one too many.
fn change_after_unsubscribing(context: &mut Context) -> Option<Vec<Step>> {
    let Context { bytes, view, memory, .. } = context;
    let inventory = view.inventory;
    if !view.server_advertises(Capability::Subscribe) && !view.server_advertises(Capability::ToolsListChanged) {
        return None;
    }

    let writers = inventory.tools.iter().filter(|tool| !tool.is_read_only && !inventory.is_slow(&tool.name));
    let calls: Vec<_> = writers
        .take(MAX_AROUND_PAUSE)
        .filter_map(|tool| Some(Step::call(tool.subject()).with_arguments(inventory.likely_arguments(tool)?)))
        .collect();
    if calls.is_empty() {
        return None;
    }

    let mut uris: Vec<_> = inventory.sample_resources(MAX_AROUND_PAUSE).collect();
    let first = bytes.below(uris.len());
    uris.rotate_left(first);

    let mut steps = end_all(memory);
    // The first comes round again, so that each subscription is followed by another.
    for uri in uris.iter().chain(uris.first()) {
        steps.push(open(json!({Filter::URIS: [uri]}), memory));
        steps.extend(end_all(memory));
    }
    steps.push(Step::wait(AFTER_UNSUBSCRIBING));
    steps.extend(calls);

    memory.pauses.next_wait_after_unsubscribing = memory.serial() * 3;
    Some(steps)
}
