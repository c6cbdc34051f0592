//! Which rules, scenarios and share of the work a run takes on.

use mcproof_model::{Verdict, rules};
use mcproof_reports::{
    Report, Shards,
    text::{fits, nearest, slashed},
};
use mcproof_scenarios::suite;
use std::str::FromStr;

/// Says that a pattern is for scenarios, although it fits a rule too.
const SCENARIO: &str = "scenario:";
/// The suite falls into two parts where this begins. Within a part, scenarios build on what earlier ones have shown.
const SECOND_PART: &str = "server/tools";

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Scope {
    /// Judge only these rules, or run only these scenarios: an id, a group such as `cache`, or a glob. Repeatable
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Leave out these rules or scenarios. Repeatable
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Do one of N shares of the work. `mcproof merge` joins their JSON reports
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 0.
    pub index: usize,
    pub count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((number @ 1.., count @ ..=1024)) if number <= count => Ok(Self { index: number - 1, count }),
            _ => Err("write it like 2/4, counting from 1, with at most 1024 shards"),
        }
    }
}

impl Shard {
    /// Whether it runs this built-in scenario in the revision that was found `run`th. The two parts are dealt from
    /// opposite ends, since the second has next to nothing to do without `--call`.
    pub fn has(self, scenario: &str, run: usize) -> bool {
        let is_late = suite::all().skip_while(|own| own.path != SECOND_PART).any(|own| own.path == scenario);
        run % self.count == if is_late { self.count - 1 - self.index } else { self.index }
    }
}

/// A pattern names what it fits, and all that is below that.
fn names(pattern: &str, name: &str) -> bool {
    fits(pattern, name) || fits(&format!("{}/*", pattern.trim_end_matches('/')), name)
}

/// A scenario can be named without its folders, and without its ending.
fn names_scenario(pattern: &str, path: &str) -> bool {
    let (pattern, path) = (slashed(pattern.trim_start_matches(SCENARIO)), slashed(path));
    let stem = path.strip_suffix(".yaml").or(path.strip_suffix(".yml")).unwrap_or(&path);
    [format!("*/{pattern}"), pattern].iter().any(|pattern| names(pattern, &path) || fits(pattern, stem))
}

fn is_for_rules(pattern: &str) -> bool {
    rules::all().any(|rule| names(pattern, rule.id))
}

impl Scope {
    pub fn judges(&self, rule: &str) -> bool {
        self.admits(true, |pattern| names(pattern, rule))
    }

    pub fn runs(&self, scenario: &str) -> bool {
        let is_named = |path: &str| self.admits(false, |pattern| names_scenario(pattern, path));
        let is_skipped = self.skip.iter().any(|pattern| !is_for_rules(pattern) && names_scenario(pattern, scenario));
        // Without what it builds on, a scenario would test nothing.
        let is_needed = || suite::all().any(|own| is_named(own.path) && own.builds_on().contains(&scenario));
        is_named(scenario) || !is_skipped && is_needed()
    }

    fn admits(&self, is_rule: bool, is_named: impl Fn(&str) -> bool) -> bool {
        let is_relevant = |pattern: &&String| is_for_rules(pattern) == is_rule;
        let mut only = self.only.iter().filter(is_relevant).peekable();
        (only.peek().is_none() || only.any(|pattern| is_named(pattern)))
            && !self.skip.iter().filter(is_relevant).any(|pattern| is_named(pattern))
    }

    pub fn is_everything(&self) -> bool {
        self.only.is_empty() && self.skip.is_empty() && self.shard.is_none()
    }

    /// Of the scenarios that a command has, those that are not to run. A pattern that names nothing is a mistake,
    /// and so is a selection that leaves nothing.
    pub fn left_out(&self, scenarios: &[&str]) -> Result<Vec<String>, String> {
        let known = || scenarios.iter().copied().chain(suite::all().map(|built_in| built_in.path));
        for pattern in self.only.iter().chain(&self.skip) {
            // `fuzz` has no scenarios, but shares its settings with commands that have.
            let is_for_others = pattern.starts_with(SCENARIO) && scenarios.is_empty();
            if !(is_for_rules(pattern) || is_for_others || known().any(|path| names_scenario(pattern, path))) {
                let nearest = nearest(pattern, known().chain(rules::all().map(|rule| rule.id)));
                return Err(format!("`{pattern}` names no rule and no scenario; did you mean `{nearest}`?"));
            }
        }
        let left_out: Vec<_> = scenarios.iter().copied().filter(|path| !self.runs(path)).map(String::from).collect();
        if !rules::all().any(|rule| self.judges(rule.id)) || !left_out.is_empty() && left_out.len() == scenarios.len() {
            return Err("--only and --skip leave nothing to test".into());
        }
        Ok(left_out)
    }

    /// Takes back the verdicts on rules that are left out, and writes the scope into the report's job.
    pub fn confine(&self, report: &mut Report) {
        for run in &mut report.runs {
            for (id, verdict) in run.verdicts.iter_mut().filter(|(id, _)| !self.judges(id)) {
                if *verdict != Verdict::NotApplicable {
                    *verdict = Verdict::NotExercised;
                    run.reasons.insert(id.clone(), "left out by --only or --skip".into());
                }
            }
        }
        for job in &mut report.jobs {
            (job.only, job.skip) = (self.only.clone(), self.skip.clone());
            job.shards =
                self.shard.map(|own| Shards { count: own.count as u16, present: [own.index as u16 + 1].into() });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(only: &[&str], skip: &[&str]) -> Scope {
        let owned = |patterns: &[&str]| patterns.iter().map(|pattern| pattern.to_string()).collect();
        Scope { only: owned(only), skip: owned(skip), shard: None }
    }

    #[test]
    fn a_pattern_is_for_rules_if_it_fits_one() {
        let rules = scope(&["http", "progress/inc*"], &["http/unknown-method-404"]);
        assert!(rules.judges("progress/increases") && rules.runs("basic/ids") && rules.runs("http/origin"));
        assert!(!rules.judges("http/unknown-method-404") && !rules.judges("cache/hints-present"));
        let scenarios = scope(&["scenario:http", "ids", "slow"], &["http/origin"]);
        assert!(["http/headers", "basic/ids", r"tests\slow.yaml"].iter().all(|path| scenarios.runs(path)));
        assert!(!scenarios.runs("http/origin") && !scenarios.runs("basic/slow-calls"));
        assert!(
            scope(&["slow-calls"], &[]).runs("server/untried-tools")
                && !scope(&["slow-calls"], &["untried-tools"]).runs("server/untried-tools")
        );
        assert!(scenarios.judges("cache/hints-present"));
    }

    #[test]
    fn each_scenario_of_each_run_has_one_shard() {
        assert!(suite::STAGES.iter().any(|stage| stage[0].path == SECOND_PART));
        for (count, run) in (1..12).flat_map(|count| (0..5).map(move |run| (count, run))) {
            for scenario in suite::all() {
                assert_eq!((0..count).filter(|&index| Shard { index, count }.has(scenario.path, run)).count(), 1);
            }
        }
    }
}
