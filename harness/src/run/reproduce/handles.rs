//! Values that the server made up, such as ids. A fresh server makes up others, so a step that uses one has to take it
//! from the step that got it.

use super::Piece;
use crate::run::{Inventory, history::Record};
use mcproof_model::{
    things::{field_of, leaves},
    wire,
};
use mcproof_scenarios::{Operation, Place, Step, Verb, variables};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Handle {
    /// Where in the arguments it is. `None` for a segment of a resource's URI.
    pointer: Option<String>,
    value: Value,
    /// The position of the step that got it, and where in that step's result it was.
    pub source: usize,
    place: Place,
    /// It is the id of a thing that the source has made, so the step means nothing without the source.
    pub is_id: bool,
}

pub fn handles_in(record: &Record, inventory: &Inventory) -> Vec<Handle> {
    let operation = &record.step.operation;
    let sources = || inventory.id_sources.before(record.position, record.process);

    if let Operation::Read { uri, .. } = operation {
        let source =
            sources().find(|source| uri.as_str().split(['/', ':']).skip(1).any(|segment| segment == source.id.text));
        let handle = source.map(|source| Handle {
            pointer: None,
            value: source.id.text.as_str().into(),
            source: source.position,
            place: source.place(false),
            is_id: true,
        });
        return handle.into_iter().collect();
    }

    let handle = |(pointer, value): (String, &Value)| {
        let id = sources().find(|source| source.is_in(operation.subject(), field_of(&pointer), value));
        let (source, place) = match id {
            Some(source) => (source.position, source.place(value.is_number())),
            None => {
                let (source, at) = inventory.pool.source(value).filter(|(source, _)| *source < record.position)?;
                (*source, Place { pointer: at.clone(), pattern: None, conversion: None })
            }
        };
        Some(Handle { pointer: Some(pointer), value: value.clone(), source, place, is_id: id.is_some() })
    };
    operation.arguments().map(leaves).unwrap_or_default().into_iter().filter_map(handle).collect()
}

/// Has each source that is among the pieces save its value, and the steps that use it name the variable.
pub fn link(pieces: &mut [Piece]) {
    for index in 0..pieces.len() {
        for handle in std::mem::take(&mut pieces[index].handles) {
            // A call that is left in flight has no response to save from, and one that waits for it is not in a race.
            let can_save = |piece: &Piece| {
                piece.step.verb() == Verb::Call && piece.step.options.name.is_none() && !piece.is_racing
            };
            let Some(source) = pieces.iter().position(|piece| piece.position == handle.source && can_save(piece))
            else {
                continue;
            };

            let place = handle.place.spelling();
            let variable = variable_saved_from(&pieces[source].step, &place).unwrap_or_else(|| unused_name(pieces));
            if use_variable(&mut pieces[index].step, &handle, &variable) {
                pieces[source].step = pieces[source].step.clone().saving(&variable, place);
            }
        }
    }
}

/// False if the step has been simplified so that it no longer has the value.
fn use_variable(step: &mut Step, handle: &Handle, variable: &str) -> bool {
    let reference = format!("${{{variable}}}");

    match (&mut step.operation, &handle.pointer) {
        (Operation::Read { uri, .. }, None) => {
            let Some((before, after)) = uri.as_str().rsplit_once(wire::text(&handle.value)) else { return false };
            *uri = format!("{before}{reference}{after}").into();
        }
        (
            Operation::Call { arguments: Some(given), .. } | Operation::Prompt { arguments: Some(given), .. },
            Some(at),
        ) => {
            let Some(value) = given.pointer_mut(at).filter(|value| **value == handle.value) else { return false };
            *value = reference.into();
        }
        _ => return false,
    }
    true
}

pub fn saved_by(step: &Step) -> impl Iterator<Item = (&String, &Value)> {
    step.options.save.iter().flat_map(wire::members)
}

/// The names of the variables that a step uses.
pub fn used_by(step: &Step) -> Vec<String> {
    let mut names = Vec::new();
    variables::each_text_in(&mut step.clone(), &mut |text| {
        names.extend(variables::names(wire::text(text)).map(String::from))
    });
    names
}

fn variable_saved_from(step: &Step, place: &Value) -> Option<String> {
    saved_by(step).find(|(_, saved)| *saved == place).map(|(variable, _)| variable.clone())
}

fn unused_name(pieces: &[Piece]) -> String {
    let taken: std::collections::BTreeSet<_> =
        pieces.iter().flat_map(|piece| saved_by(&piece.step)).map(|(name, _)| name).collect();
    (1..).map(|number| format!("handle{number}")).find(|name| !taken.contains(name)).expect("there is no end of names")
}
