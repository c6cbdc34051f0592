//! Reads a refusal for what the tool wants: one of some values, a form, an extension, a relative name, another member.

use super::texts::{TOKEN, has_signs};
use crate::values::{
    Filling, Slot,
    safety::{HOST, SCRATCH, is_safe_suggestion},
};
use mcproof_model::{naming::words, things::id_as_text};
use serde_json::Value;

/// A list of values follows one of these.
const LIST_OPENINGS: [&str; 8] =
    ["one of", "must be", "should be", "expected", "allowed", "valid", "available", "choose"];
const MAX_SUGGESTED: usize = 3;

/// One change to a call.
pub type Remedy = Filling;

/// The likeliest come first. A bare file name is tried only for a server that has been given the scratch folder.
pub fn remedies(
    slots: &[Slot],
    filling: &Filling,
    sent: &Value,
    refusal: &str,
    allows_bare_names: bool,
) -> Vec<Remedy> {
    let refusal = mcproof_model::rules::app::runtime_errors::unwrapped(refusal);
    let lowercase = refusal.to_lowercase();
    let is_mentioned = |slot: &Slot| {
        let value = sent.pointer(&slot.pointer).map(id_as_text).unwrap_or_default().replace(SCRATCH, "");
        let spaced = words(slot.name()).collect::<Vec<_>>().join(" ");
        value.len() > 3 && refusal.contains(&value)
            || lowercase.contains(&slot.name().to_lowercase())
            || lowercase.contains(&spaced)
    };

    let mut suspects: Vec<_> = slots.iter().filter(|slot| is_mentioned(slot)).collect();
    if suspects.is_empty() {
        suspects = slots.iter().filter(|slot| sent.pointer(&slot.pointer).is_some() || slot.is_closed).collect();
    }

    let mut remedies = Vec::new();
    let plain: Filling =
        filling.iter().filter(|(_, value)| has_signs(value)).map(|(at, _)| (at.clone(), TOKEN.into())).collect();
    if !plain.is_empty() {
        remedies.push(plain);
    }

    let options: Vec<_> = suspects.iter().map(|slot| values_for(slot, refusal, allows_bare_names)).collect();
    for rank in 0..options.iter().map(Vec::len).max().unwrap_or(0) {
        for (slot, values) in suspects.iter().zip(&options) {
            let value = values.get(rank).filter(|value| sent.pointer(&slot.pointer) != Some(value));
            remedies.extend(value.map(|value| Filling::from([(slot.pointer.clone(), value.clone())])));
        }
    }
    remedies
}

fn values_for(slot: &Slot, refusal: &str, allows_bare_names: bool) -> Vec<Value> {
    let lowercase = refusal.to_lowercase();
    let mut values = Vec::new();

    if slot.roles.is_surely_path() {
        let extension = extension_in(refusal);
        values.extend(extension.map(|extension| format!("{SCRATCH}/{TOKEN}.{extension}").into()));

        // The name is new, so it can overwrite nothing wherever the server puts it.
        let is_missing = ["no such", "not found", "not exist"].iter().any(|words| lowercase.contains(words));
        if allows_bare_names && !is_missing {
            values.push(format!("{TOKEN}.{}", extension.unwrap_or("txt")).into());
        }
    } else if !slot.is_closed {
        let mut suggested = if slot.is_text { forms_in(&lowercase) } else { numbers_in(refusal) };
        if slot.is_text {
            suggested.extend(listed_in(refusal));
        }
        values.extend(suggested.into_iter().filter(|value| is_safe_suggestion(value, slot.roles)));
        values.extend(
            extension_in(refusal)
                .filter(|_| slot.takes_any_word())
                .map(|extension| format!("{TOKEN}.{extension}").into()),
        );
    }

    values.extend(slot.values.iter().take(if slot.is_closed { MAX_SUGGESTED } else { 1 }).cloned());
    values
}

/// `md`, from "must end in .md".
fn extension_in(refusal: &str) -> Option<&str> {
    let words = refusal.split([' ', '\'', '"', '`', '(', ')', ',', '*']);
    let mut extensions = words.filter_map(|word| word.trim_end_matches('.').strip_prefix('.'));
    extensions
        .find(|extension| (2..=5).contains(&extension.len()) && extension.chars().all(|c| c.is_ascii_alphanumeric()))
}

/// Values in the forms that the refusal names.
fn forms_in(refusal: &str) -> Vec<Value> {
    let address = format!("{TOKEN}@{HOST}");
    let forms = [
        (&["yyyy-mm-dd", "date", "iso"][..], "2099-02-28"),
        (&["iso", "timestamp", "datetime"], "2099-02-28T12:00:00Z"),
        (&["hh:mm"], "12:30"),
        (&["email", "e-mail"], &address),
        (&["uuid"], "3f2b8c1e-5d4a-4b6c-9e7f-0a1b2c3d4e5f"),
        (&["isbn"], "9780306406157"),
        (&["digit", "numeric", "a number", "integer"], "12"),
    ];

    let is_named =
        |name: &&str| refusal.match_indices(name).any(|(at, _)| !refusal[..at].ends_with(char::is_alphabetic));
    forms.into_iter().filter(|(names, _)| names.iter().any(is_named)).map(|(_, value)| value.into()).collect()
}

/// The words of a list such as "must be one of: low, high", and any others in quotation marks.
fn listed_in(refusal: &str) -> Vec<Value> {
    let lowercase = refusal.to_ascii_lowercase();
    let start = LIST_OPENINGS.iter().filter_map(|opening| Some(lowercase.rfind(opening)? + opening.len())).max();
    let list = start.map_or("", |start| &refusal[start..]);
    let list = list.split_once(':').map_or(list, |(_, after)| after);

    let listed = list.split([',', '|', '/']).flat_map(|part| part.split(" or "));
    let quoted = ['\'', '"', '`'].into_iter().flat_map(|quote| refusal.split(quote).skip(1).step_by(2));
    let values = listed.chain(quoted).map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));

    let is_value = |word: &&str| !word.is_empty() && !word.contains([' ', '\n']) && !word.contains("mcproof");
    values.filter(is_value).take(MAX_SUGGESTED).map(Value::from).collect()
}

fn numbers_in(refusal: &str) -> Vec<Value> {
    let numbers = refusal.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u32>().ok());
    numbers.take(MAX_SUGGESTED).map(Value::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use mcproof_model::wire;

    #[test]
    fn a_refusal_gives_its_values_and_its_extension() {
        let listed = |refusal| listed_in(refusal).iter().map(|value| wire::text(value).to_owned()).collect::<Vec<_>>();

        assert_eq!(listed("Invalid level 'mcproof'. Valid levels: low, high."), ["low", "high"]);
        assert_eq!(listed("unit must be kg or lb"), ["kg", "lb"]);
        assert_eq!(extension_in("The name has to end in '.md'."), Some("md"));
        assert_eq!(extension_in("No such note."), None);
    }
}
