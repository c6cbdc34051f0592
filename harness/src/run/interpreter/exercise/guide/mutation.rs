//! Makes the trails that are worth trying: the first ones, those that meet a comparison, and random changes.

use super::trail::{Call, MAX_CALLS, Trail, may_be_given};
use crate::{
    run::{Offer, interpreter::exercise::bench::Bench},
    values::{Slot, safety::MARK},
};
use fastrand::Rng;
use mcproof_model::{things::is_id_name, wire};
use serde_json::Value;

/// The most trails that are tried for one comparison.
const MAX_ATTEMPTS: usize = 400;
/// A number up to this may be a length that the code compares with.
const MAX_LENGTH: i64 = 5000;
const MAX_CHANGES: usize = 3;

/// For each tool, a call with no more than it needs, and one with all that it takes.
pub fn first_trails(bench: &Bench) -> Vec<Trail> {
    let mut trails = Vec::new();
    for offer in &bench.tools {
        let optional = offer.slots().iter().filter(|slot| !slot.is_needed && !is_id_name(slot.name()));
        let given = optional.filter_map(|slot| Some((slot.pointer.clone(), slot.values.first()?.clone()))).collect();

        let mut calls = vec![Call::plain(offer), Call { given, ..Call::plain(offer) }];
        calls.dedup();
        trails.extend(calls.into_iter().map(|call| with_maker(bench, offer, call)));
    }
    trails
}

fn with_maker(bench: &Bench, offer: &Offer, call: Call) -> Trail {
    let maker = bench.shelf().needs(offer).first().map(|maker| Call::plain(maker));
    maker.into_iter().chain([call]).collect()
}

/// The trail with each constant in each slot, the likeliest first: as it is before it is changed, and in the last call
/// before the earlier ones, which may have stored what the code compares.
pub fn with_constants(bench: &Bench, trail: &Trail, constants: &[Value]) -> Vec<Trail> {
    let secrets = &bench.interpreter.client.config().secrets;
    let mut attempts = Vec::new();

    for (index, call) in trail.iter().enumerate().rev() {
        let Some(offer) = call.offer(bench) else { continue };
        for slot in offer.slots() {
            let values = constants.iter().flat_map(|constant| near(constant, slot, call).into_iter().enumerate());
            for (distance, value) in values.filter(|(_, value)| may_be_given(value, slot, secrets)) {
                attempts.push((distance > 0, index, slot.pointer.clone(), value));
            }
        }
    }

    attempts.sort_by_key(|(is_changed, ..)| *is_changed);
    attempts.truncate(MAX_ATTEMPTS);

    let mut trails = Vec::new();
    for (_, index, pointer, value) in attempts {
        let mut changed = trail.clone();
        changed[index].given.insert(pointer, value);
        if changed != *trail {
            trails.push(changed);
        }
    }
    trails
}

/// The values that may pass a comparison with the constant. It may be a bound, a length, a prefix or a suffix.
fn near(constant: &Value, slot: &Slot, call: &Call) -> Vec<Value> {
    let present = call.given.get(&slot.pointer).or(slot.values.first()).map_or(MARK, wire::text);

    match (constant, constant.as_i64()) {
        _ if slot.is_closed => vec![constant.clone()],
        (Value::String(text), _) => {
            vec![constant.clone(), [present, text].concat().into(), [text, present].concat().into()]
        }
        (_, Some(number)) if slot.is_text => {
            let lengths = [number, number.saturating_add(1)].into_iter().filter(|n| (0..=MAX_LENGTH).contains(n));
            let texts = lengths.map(|length| "x".repeat(length as usize));
            [number.to_string()].into_iter().chain(texts).map(Value::from).collect()
        }
        (_, Some(number)) => [0, 1, -1].map(|step| number.saturating_add(step).into()).into(),
        _ => [0.0, 1.0, -1.0].map(|step| (constant.as_f64().unwrap_or_default() + step).into()).into(),
    }
}

/// The trail with a few random changes. `constants` are those of all the author's code.
pub fn mutate(bench: &Bench, random: &mut Rng, mut trail: Trail, kept: &[Trail], constants: &[Value]) -> Trail {
    for _ in 0..random.usize(1..=MAX_CHANGES) {
        // The last call is the one that has reached something.
        let index = if random.bool() { trail.len() - 1 } else { random.usize(..trail.len()) };

        match random.u8(..8) {
            0 | 1 if trail.len() < MAX_CALLS => {
                let other = random.choice(kept).and_then(|other| other.last());
                if let Some(call) = other {
                    trail.insert(index + usize::from(random.bool()), call.clone());
                }
            }
            2 if trail.len() < MAX_CALLS => trail.insert(index, trail[index].clone()),
            3 if trail.len() > 2 => drop(trail.remove(index)),
            _ => change_argument(bench, random, &mut trail[index], constants),
        }
    }
    trail
}

fn change_argument(bench: &Bench, random: &mut Rng, call: &mut Call, constants: &[Value]) {
    let Some(offer) = call.offer(bench) else { return };
    let Some(slot) = random.choice(offer.slots()) else { return };

    let constant = random.choice(constants).filter(|_| !slot.is_closed && random.bool());
    let value = match constant {
        Some(constant) => random.choice(near(constant, slot, call)),
        None => random.choice(&slot.values).cloned(),
    };

    let secrets = &bench.interpreter.client.config().secrets;
    match value.filter(|value| may_be_given(value, slot, secrets)) {
        Some(value) => call.given.insert(slot.pointer.clone(), value),
        None => call.given.remove(&slot.pointer),
    };
}
