//! The recipes that call tools.

use super::{
    choice::Decide,
    recipes::Context,
    requests::{list_step, vary},
};
use crate::run::Offer;
use foldhash::HashSet;
use mcproof_model::{ListKind, Transport, wire};
use mcproof_scenarios::{Input, Step};
use serde_json::Value;
use std::{rc::Rc, time::Duration};

/// The most calls of slow tools in one sequence, so that they cannot starve the run.
const MAX_SLOW_CALLS: u32 = 2;
/// The most resources that are read before and after a repeated call.
const READS_AROUND_REPEAT: u64 = 4;
/// The times between a request and its cancellation, in microseconds. Most servers answer within the longest.
const CANCELLATION_DELAYS: [u64; 6] = [0, 0, 50, 200, 500, 900];
/// How long two slow calls are left to run after one of them has been cancelled.
const SLOW_RACE_TIME: Duration = Duration::from_millis(400);
/// How often arguments are drawn in search of some that differ from the ordinary ones.
const DRAWS_FOR_OTHER_ARGUMENTS: usize = 4;

pub fn call(context: &mut Context) -> Option<Vec<Step>> {
    let step = call_step(context)?;
    Some(vec![vary(step, context)])
}

/// Repeats the latest call between two looks at the server, which shows whether the tool is idempotent.
pub fn call_again(context: &mut Context) -> Option<Vec<Step>> {
    let call = context.memory.last_call.clone()?;
    Some(vec![Step::survey(READS_AROUND_REPEAT), call, Step::survey(READS_AROUND_REPEAT)])
}

pub fn call_with_invalid_arguments(context: &mut Context) -> Option<Vec<Step>> {
    let tool = choose_tool(context)?;
    let arguments = context.bytes.pick(tool.invalid_arguments(context.view.inventory))?;
    Some(vec![vary(Step::call(tool.subject()).with_arguments(arguments.clone()), context)])
}

/// Calls a tool that has left the list, then lists again to show that it has not come back.
pub fn call_departed_tool(context: &mut Context) -> Option<Vec<Step>> {
    let inventory = context.view.inventory;
    let listed: HashSet<_> = inventory.tools.iter().map(Rc::as_ptr).collect();
    let departed: Vec<_> = inventory.allowed.values().filter(|tool| !listed.contains(&Rc::as_ptr(tool))).collect();

    let tool = context.bytes.pick(&departed)?;
    let call = Step::call(tool.subject()).with_arguments(inventory.likely_arguments(tool)?);
    Some(vec![call, Step::list(ListKind::Tools)])
}

/// Sends a call or a list, and cancels it at about the time that it is answered.
pub fn request_and_cancel(context: &mut Context) -> Option<Vec<Step>> {
    let may_pause = !context.mix.is_concurrent && context.memory.serial() >= context.memory.pauses.next_slow_race;
    if may_pause && let Some(steps) = slow_race(context) {
        return Some(steps);
    }

    let lists = context.view.inventory.tools.is_empty() || context.bytes.one_in(5);
    let request = if lists { list_step(context)? } else { call_step(context)? };
    let name = context.memory.unique_name("request");
    let mut steps = vec![vary(request, context).named(&name)];

    let delay = *context.bytes.pick(&CANCELLATION_DELAYS)?;
    if delay > 0 && !context.mix.is_concurrent {
        steps.push(Step::wait(Duration::from_micros(delay)));
    }
    // In the stateless era, hanging up is the cancellation.
    let may_hang_up = context.view.transport == Transport::Http && !context.view.revision.is_modern();
    steps.push(if may_hang_up && context.bytes.one_in(4) { Step::dropping(name) } else { Step::cancel(name) });
    Some(steps)
}

/// Makes two slow calls, different if they can be. One is cancelled, and the other runs to its end.
fn slow_race(context: &mut Context) -> Option<Vec<Step>> {
    let Context { bytes, view, memory, .. } = context;
    let inventory = view.inventory;
    let slow_tools: Vec<_> = inventory.tools.iter().filter(|tool| inventory.is_slow(&tool.name)).collect();
    let tool = bytes.pick(&slow_tools)?;

    let ordinary = tool.arguments().ordinary(&inventory.pool)?;
    let other = (0..DRAWS_FOR_OTHER_ARGUMENTS)
        .filter_map(|_| tool.arguments().valid(bytes, &inventory.pool))
        .chain(tool.arguments().boundaries(&inventory.pool))
        .find(|arguments| *arguments != ordinary)
        .unwrap_or_else(|| ordinary.clone());

    let names = [memory.unique_name("request"), memory.unique_name("request")];
    memory.pauses.next_slow_race = memory.serial() * 3;

    Some(vec![
        Step::call(tool.subject()).with_arguments(ordinary).named(&names[0]),
        Step::call(tool.subject()).with_arguments(other).named(&names[1]),
        Step::cancel(bytes.pick(&names)?),
        Step::wait(SLOW_RACE_TIME),
    ])
}

/// A call with valid arguments.
fn call_step(context: &mut Context) -> Option<Step> {
    let tool = choose_tool(context)?;
    let step = Step::call(tool.subject()).with_arguments(choose_arguments(tool, context)?);
    let Context { bytes, mix, view, memory } = context;

    if !mix.is_concurrent && view.model.asks_for_input(&tool.name) {
        let input = *bytes.pick(Input::ALL)?;
        let is_possible = view.revision.is_modern() || !input.is_stateless_only();
        return Some(step.with_input(if is_possible { input } else { Input::Accept }));
    }

    // The sequence does not wait for a slow tool, nor always for one that may turn out to be slow.
    let is_untried = view.inventory.latency(&tool.name).is_none();
    if view.inventory.is_slow(&tool.name) || is_untried && bytes.one_in(2) {
        return Some(step.named(memory.unique_name("request")));
    }

    if !mix.is_concurrent {
        memory.last_call = Some(step.clone());
    }
    Some(step)
}

/// `None` for a slow tool, once the sequence has had its share of those, and for one that the mix does not allow.
fn choose_tool<'a>(context: &mut Context<'a>) -> Option<&'a Offer> {
    let inventory = context.view.inventory;
    let tool = match &context.mix.focus {
        None => context.bytes.pick(&inventory.tools)?,
        Some(focus) => &inventory.tools[usize::from(*context.bytes.pick(focus)?).checked_rem(inventory.tools.len())?],
    };

    if context.mix.only_reads && !tool.is_read_only {
        return None;
    }
    if inventory.is_slow(&tool.name) {
        context.memory.slow_calls += 1;
        if context.memory.slow_calls > MAX_SLOW_CALLS {
            return None;
        }
    }
    Some(tool)
}

/// Mostly new arguments, and now and then some that are known to work.
fn choose_arguments(tool: &Offer, context: &mut Context) -> Option<Value> {
    let inventory = context.view.inventory;
    let known = choose_known_arguments(tool, context);
    let drawn = tool.arguments().valid(&mut context.bytes, &inventory.pool);

    match (known, drawn) {
        // One change to arguments that work gets further than all new ones do.
        (Some(mut known), Some(drawn)) if context.bytes.one_in(2) => {
            let members: Vec<_> = wire::members(&drawn).collect();
            if let Some(&(key, value)) = context.bytes.pick(&members) {
                known[key] = value.clone();
            }
            Some(known)
        }
        (Some(arguments), _) | (None, Some(arguments)) => Some(arguments),
        (None, None) => inventory.likely_arguments(tool),
    }
}

/// One of the user's examples half of the time. Without examples, and less often, arguments that have succeeded.
fn choose_known_arguments(tool: &Offer, context: &mut Context) -> Option<Value> {
    let examples: Vec<_> = context.memory.examples.iter().filter(|(name, _)| *name == tool.name).collect();

    match context.bytes.pick(&examples) {
        Some((_, example)) if context.bytes.one_in(2) => Some(example.clone()),
        None if context.bytes.one_in(6) => context.view.inventory.proven(&tool.name).cloned(),
        _ => None,
    }
}
