//! Faults and oddities as the command line names them.

use mcproof_model::{
    Transport,
    reference::{self, Fault, Stage, Variation},
};

pub fn fault(name: &str) -> Result<&'static Fault, String> {
    find(name, reference::faults().map(|fault| (fault.name, fault)).collect())
}

pub fn oddity(name: &str) -> Result<&'static Variation, String> {
    find(name, reference::variations().map(|oddity| (oddity.name, oddity)).collect())
}

fn find<T: Copy>(name: &str, known: Vec<(&str, T)>) -> Result<T, String> {
    if let Some((_, found)) = known.iter().find(|(known, _)| *known == name) {
        return Ok(*found);
    }
    let likeness = |known: &str| strsim::sorensen_dice(name, known);
    let nearest = known.iter().map(|(known, _)| *known).max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    let guess = nearest.filter(|known| likeness(known) > 0.4).map(|known| format!("did you mean `{known}`? "));
    Err(format!("{}`mcproof serve --list-faults` lists the names", guess.unwrap_or_default()))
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
    conditions.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words).collect::<Vec<_>>().join(", ")
}

pub fn listing() -> String {
    let faults = reference::faults()
        .map(|fault| format!("  {}\n      {} [{}]\n", fault.name, fault.description, conditions(fault.stage())));
    let oddities = reference::variations().map(|oddity| format!("  {}\n      {}\n", oddity.name, oddity.description));
    format!(
        "Faults, each with conditions under which it shows:\n{}\nLegal oddities:\n{}",
        faults.collect::<String>(),
        oddities.collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_name_draws_the_nearest_one() {
        assert!(fault("progress/increase").unwrap_err().contains("did you mean `progress/increases`?"));
        assert!(!oddity("zzz").unwrap_err().contains("did you mean"));
    }

    #[test]
    fn each_name_finds_its_own_fault() {
        for listed in reference::faults() {
            assert!(std::ptr::eq(fault(listed.name).unwrap(), listed), "{} is used twice", listed.name);
        }
    }
}
