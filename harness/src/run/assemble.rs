//! Joins the pieces of a reproducer into a scenario that stands on its own.

use super::{MAIN, reproduce::Piece};
use crate::run::untyped::Step;
use mcproof_model::wire;
use mcproof_scenarios::{Key, Verb};
use serde_json::json;
use std::collections::BTreeSet;

/// The steps of a scenario that does what the pieces did, whichever of their neighbours have been dropped.
pub fn assemble(pieces: &[Piece]) -> Vec<Step> {
    let mut pieces = pieces.to_vec();
    link_handles(&mut pieces);
    let has_several = pieces.iter().any(|piece| &*piece.connection != MAIN);
    let (mut requests, mut connections) = (BTreeSet::new(), BTreeSet::from([MAIN.to_owned()]));
    let mut steps: Vec<Step> = Vec::new();
    let mut open_group = None;
    for (index, piece) in pieces.iter().enumerate() {
        let mut step = piece.step.clone();
        let is_named_later = |name: &str| pieces[index + 1..].iter().any(|later| later.step.name() == name);
        if step.verb == Verb::Subscribe && step.text(Key::As).is_some_and(|name| !is_named_later(name)) {
            step.remove(Key::As);
        }
        let dangles = matches!(step.verb, Verb::Cancel | Verb::Unsubscribe | Verb::Await)
            && !requests.contains(step.name())
            && !step.name().contains('/')
            || step.text(Key::Of).is_some_and(|name| !requests.contains(name));
        let is_implied = step.verb == Verb::Connect && steps.is_empty() && step.options.is_empty() && !has_several;
        if dangles || is_implied {
            continue;
        }
        requests.extend(step.text(Key::As).map(str::to_owned));
        let mut needed = vec![piece.connection.to_string()];
        collect_connections(&step, &mut needed);
        for name in needed.into_iter().filter(|name| connections.insert(name.clone()) && step.verb != Verb::Connect) {
            steps.push(Step::new(Verb::Connect, name));
        }
        if has_several && step.verb != Verb::Connect {
            step = step.with(Key::On, &*piece.connection);
        }
        let is_grouped = piece.group.is_some()
            && [index.wrapping_sub(1), index + 1]
                .iter()
                .any(|other| pieces.get(*other).is_some_and(|other| other.group == piece.group));
        match steps.last_mut().filter(|last| is_grouped && open_group == piece.group && last.verb == Verb::Together) {
            Some(together) => together.steps.push(step),
            None if is_grouped => steps.push(Step::bare(Verb::Together).around(vec![step])),
            None => steps.push(step),
        }
        open_group = piece.group;
    }
    if steps.is_empty() {
        steps.push(Step::bare(Verb::Ping));
    }
    steps
}

fn collect_connections(step: &Step, names: &mut Vec<String>) {
    names.extend([Key::On, Key::Session].into_iter().filter_map(|key| step.text(key)).map(str::to_owned));
    step.steps.iter().for_each(|inner| collect_connections(inner, names));
}

/// A fresh server gives out other handles, so a step that uses one takes it from the step that got it.
fn link_handles(pieces: &mut [Piece]) {
    let mut count = 0;
    for index in 0..pieces.len() {
        for (value, position, pointer) in std::mem::take(&mut pieces[index].handles) {
            let Some(source) = pieces.iter_mut().find(|piece| {
                piece.position == position && piece.step.verb == Verb::Call && piece.step.get(Key::As).is_none()
            }) else {
                continue;
            };
            let mut saves = source.step.get(Key::Save).cloned().unwrap_or(json!({}));
            let known = wire::members(&saves).find(|(_, saved)| **saved == pointer).map(|(name, _)| name.clone());
            let name = known.unwrap_or_else(|| {
                count += 1;
                format!("handle{count}")
            });
            saves[&name] = pointer.into();
            source.step = source.step.clone().with(Key::Save, saves);
            super::untyped::each_text_in(&mut pieces[index].step, &mut |text| {
                if *text == value {
                    *text = format!("${{{name}}}").into();
                }
            });
        }
    }
}
