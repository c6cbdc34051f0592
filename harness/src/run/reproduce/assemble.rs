//! Joins the pieces of a reproducer into a scenario that stands on its own.

use super::{Handle, Piece};
use crate::run::MAIN;
use mcproof_model::wire;
use mcproof_scenarios::{Operation, Step, Verb, variables};
use std::collections::BTreeSet;

/// The steps of a scenario that does what the pieces did, whichever of their neighbours have been dropped.
pub fn assemble(pieces: &[Piece]) -> Vec<Step> {
    let mut pieces = pieces.to_vec();
    link_handles(&mut pieces);
    let has_other_connections = pieces.iter().any(|piece| &*piece.connection != MAIN);

    let mut steps: Vec<Step> = Vec::new();
    let mut named_requests = BTreeSet::new();
    let mut opened_connections = BTreeSet::from([MAIN.to_owned()]);
    let mut latest_group = None;

    for (index, piece) in pieces.iter().enumerate() {
        let mut step = piece.step.clone();
        drop_unused_subscription_name(&mut step, &pieces[index + 1..]);

        let is_implied = steps.is_empty() && !has_other_connections && step == Step::connect(MAIN);
        let has_lost_its_request = request_referred_to(&step).is_some_and(|name| !named_requests.contains(name));
        if is_implied || has_lost_its_request {
            continue;
        }
        named_requests.extend(step.options.name.clone());

        let is_connect = step.verb() == Verb::Connect;
        let mut needed = vec![piece.connection.to_string()];
        collect_connections(&step, &mut needed);
        for name in needed {
            if opened_connections.insert(name.clone()) && !is_connect {
                steps.push(Step::connect(name));
            }
        }
        if has_other_connections && !is_connect {
            step = step.on(&*piece.connection);
        }

        if !has_neighbour_in_group(&pieces, index) {
            steps.push(step);
        } else if latest_group == piece.group
            && let Some(Step { operation: Operation::Together { steps: together }, .. }) = steps.last_mut()
        {
            together.push(step);
        } else {
            steps.push(Operation::Together { steps: vec![step] }.into());
        }
        latest_group = piece.group;
    }

    // A scenario has to have a step.
    if steps.is_empty() {
        steps.push(Step::ping());
    }
    steps
}

fn drop_unused_subscription_name(step: &mut Step, later: &[Piece]) {
    if step.verb() == Verb::Subscribe {
        step.options.name.take_if(|name| later.iter().all(|piece| piece.step.operation.subject() != name));
    }
}

/// The name of the earlier request that the step cannot do without.
fn request_referred_to(step: &Step) -> Option<&str> {
    match &step.operation {
        Operation::Cancel { name } | Operation::Unsubscribe { name } | Operation::Await { name } => {
            let is_method = name.contains('/');
            if is_method { None } else { Some(name) }
        }
        _ => step.options.of.as_deref(),
    }
}

fn collect_connections(step: &Step, names: &mut Vec<String>) {
    names.extend(step.options.on.clone());
    names.extend(step.options.session.clone());
    for inner in step.steps() {
        collect_connections(inner, names);
    }
}

/// Whether the piece was in flight together with the one before it or the one after it.
fn has_neighbour_in_group(pieces: &[Piece], index: usize) -> bool {
    let group = pieces[index].group;
    let mut neighbours = pieces[..index].last().into_iter().chain(pieces.get(index + 1));
    group.is_some() && neighbours.any(|neighbour| neighbour.group == group)
}

/// A fresh server gives out other handles, so a step that uses one takes it from the step that got it.
fn link_handles(pieces: &mut [Piece]) {
    let mut count = 0;
    for index in 0..pieces.len() {
        for Handle { value, source, pointer } in std::mem::take(&mut pieces[index].handles) {
            // A call that is left in flight has no response to save from.
            let can_save = |step: &Step| step.verb() == Verb::Call && step.options.name.is_none();
            let Some(source) = pieces.iter_mut().find(|piece| piece.position == source && can_save(&piece.step)) else {
                continue;
            };

            let variable = variable_saved_from(&source.step, &pointer).unwrap_or_else(|| {
                count += 1;
                format!("handle{count}")
            });
            source.step = source.step.clone().saving(&variable, &pointer);

            variables::each_text_in(&mut pieces[index].step, &mut |text| {
                if *text == value {
                    *text = format!("${{{variable}}}").into();
                }
            });
        }
    }
}

fn variable_saved_from(step: &Step, pointer: &str) -> Option<String> {
    let (variable, _) = wire::members(step.options.save.as_ref()?).find(|(_, saved)| **saved == pointer)?;
    Some(variable.clone())
}
