//! Faults and variations as the command line names them. To users, a variation is an "oddity".

use crate::Error;
use mcproof_model::{
    Transport,
    reference::{self, Fault, Stage, Variation},
};

/// A known name is suggested only if it is more like the typed one than this, on a scale from 0 to 1.
const MIN_LIKENESS: f64 = 0.4;

pub fn fault(name: &str) -> Result<&'static Fault, Error> {
    let found = reference::faults().find(|fault| fault.name == name);
    found.ok_or_else(|| Error::Usage(unknown(name, reference::faults().map(|fault| fault.name))))
}

pub fn variation(name: &str) -> Result<&'static Variation, Error> {
    let found = reference::variations().find(|variation| variation.name == name);
    found.ok_or_else(|| Error::Usage(unknown(name, reference::variations().map(|variation| variation.name))))
}

/// The error for a name that is not among the known ones.
fn unknown(name: &str, known: impl Iterator<Item = &'static str>) -> String {
    const HINT: &str = "`mcproof serve --list-faults` lists the names";

    let likeness = |known: &str| strsim::sorensen_dice(name, known);
    match known.max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        Some(nearest) if likeness(nearest) > MIN_LIKENESS => format!("did you mean `{nearest}`? {HINT}"),
        _ => HINT.into(),
    }
}

/// What `--list-faults` prints.
pub fn listing() -> String {
    let mut text = String::from("Faults, each with conditions under which it shows:\n");
    for fault in reference::faults() {
        text += &format!("  {}\n      {} [{}]\n", fault.name, fault.description, conditions(fault.stage()));
    }

    text += "\nLegal oddities:\n";
    for variation in reference::variations() {
        text += &format!("  {}\n      {}\n", variation.name, variation.description);
    }
    text
}

fn conditions(stage: Stage) -> String {
    let conditions = [
        (true, stage.revision.date()),
        (stage.transport != Transport::Stdio, stage.transport.name()),
        (stage.modern_only, "only that revision"),
        (stage.fixtures, "--suite fixture"),
        (stage.tokens, "tokens"),
        (stage.calls, "--call all"),
        (stage.fuzz, "fuzz"),
    ];
    let needed: Vec<_> = conditions.into_iter().filter(|(is_needed, _)| *is_needed).map(|(_, words)| words).collect();
    needed.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_name_draws_the_nearest_one() {
        assert!(fault("progress/increase").unwrap_err().to_string().contains("did you mean `progress/increases`?"));
        assert!(!variation("zzz").unwrap_err().to_string().contains("did you mean"));
    }

    #[test]
    fn each_name_finds_its_own_fault() {
        for listed in reference::faults() {
            assert!(std::ptr::eq(fault(listed.name).unwrap(), listed), "{} is used twice", listed.name);
        }
    }
}
