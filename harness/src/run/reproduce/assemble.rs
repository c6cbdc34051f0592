//! Joins the pieces of a reproducer into a scenario that stands on its own.

use super::{Piece, handles::link};
use crate::run::MAIN;
use mcproof_model::{things::marked, wire};
use mcproof_scenarios::{Operation, Step, Time, Verb, variables};
use std::collections::BTreeSet;

/// The steps of a scenario that does what the pieces did, whichever of their neighbours have been dropped.
pub fn assemble(pieces: &[Piece]) -> Vec<Step> {
    let mut pieces = without_orphans(pieces);
    link(&mut pieces);
    join_waits(&mut pieces);
    let has_other_connections = pieces.iter().any(|piece| &*piece.connection != MAIN);

    let mut steps: Vec<Step> = Vec::new();
    let mut named_requests = BTreeSet::new();
    let mut opened_connections = BTreeSet::from([MAIN.to_owned()]);
    let mut latest_group = None;

    for (index, piece) in pieces.iter().enumerate() {
        let mut step = piece.step.clone();
        // Marked text has to be new each time, since a server may keep its data from one run to the next.
        variables::each_text_in(&mut step, &mut |text| *text = marked::with_stem(wire::text(text), "${mark}").into());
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
        Operation::Cancel { name }
        | Operation::Unsubscribe { name }
        | Operation::Drop { name }
        | Operation::Await { name } => {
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

/// The pieces without those that need a step which has been dropped.
pub fn without_orphans(pieces: &[Piece]) -> Vec<Piece> {
    let mut present = BTreeSet::new();
    let mut kept = pieces.to_vec();

    kept.retain(|piece| {
        let is_whole = piece.needs.iter().all(|position| present.contains(position));
        if is_whole {
            present.insert(piece.position);
        }
        is_whole
    });
    kept
}

/// The steps between two waits may have been dropped.
fn join_waits(pieces: &mut Vec<Piece>) {
    let length = |piece: &Piece| match &piece.step.operation {
        Operation::Wait { time } if piece.group.is_none() => time.known().map(Time::length),
        _ => None,
    };

    pieces.dedup_by(|later, earlier| {
        let Some((first, second)) = length(earlier).zip(length(later)) else { return false };
        earlier.step = Step::wait(first + second);
        true
    });
}
