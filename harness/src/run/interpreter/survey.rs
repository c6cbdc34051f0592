//! The `survey` step, which looks at all that can be seen without changing anything: lists, resources and read-only
//! tools.

use super::{Halt, Interpreter, blocks};
use crate::run::Inventory;
use mcproof_model::{ConnectionId, wire};
use mcproof_scenarios::{Field, Step};

/// The most resources that a survey with no limit reads.
const MAX_SURVEYED_RESOURCES: usize = 60;
const MAX_SURVEYED_TOOLS: usize = 6;

pub async fn survey(
    interpreter: &mut Interpreter,
    limit: &Field<u64>,
    is_reversed: bool,
    id: ConnectionId,
) -> Result<(), Halt> {
    let limit = limit.known().map(|limit| *limit as usize);

    let mut lists = Vec::new();
    for kind in interpreter.offered_lists(id) {
        let length = interpreter.client.connection(id).map_or(0, |open| open.list(kind).items.len());
        if interpreter.inventory.pace.is_list_due(kind, length, limit.is_none()) {
            lists.push(Step::list(kind));
        }
    }
    blocks::together(interpreter, &lists).await?;
    interpreter.inventory.refresh(&interpreter.client, id);

    let mut reads = reads_and_calls(&interpreter.inventory, limit.unwrap_or(MAX_SURVEYED_RESOURCES));
    if limit.is_some() && interpreter.inventory.pace.knows_large_results() {
        reads.retain(|step| {
            let name = interpreter.resolver(id).value(&step.operation.subject().into());
            interpreter.inventory.pace.is_due(wire::text(&name))
        });
    }
    if is_reversed {
        reads.reverse();
    }
    blocks::together(interpreter, &reads).await
}

fn reads_and_calls(inventory: &Inventory, max_resources: usize) -> Vec<Step> {
    let reads = inventory.sample_resources(max_resources).map(|uri| Step::read(uri.clone()));

    // Only tools that have already succeeded are called: until a scenario has called one, it has not asked for any.
    let tools = inventory.tools.iter().filter(|tool| tool.is_read_only && inventory.is_quick(&tool.name));
    let calls =
        tools.filter_map(|tool| Some(Step::call(tool.subject()).with_arguments(inventory.proven(&tool.name)?.clone())));

    reads.chain(calls.take(MAX_SURVEYED_TOOLS)).collect()
}
