//! Which rules, scenarios and share of the work a run takes on.

use crate::Error;
use mcproof_model::{Verdict, rules};
use mcproof_reports::{
    Report, Shards,
    text::{fits, nearest, slashed},
};
use mcproof_scenarios::suite::{self, BuiltIn};
use std::str::FromStr;

/// Says that a pattern is for scenarios, although it fits a rule too.
const SCENARIO_PREFIX: &str = "scenario:";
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
        const MISTAKE: &str = "write it like 2/4, counting from 1, with at most 1024 shards";

        let (number, count) = text.split_once('/').ok_or(MISTAKE)?;
        match (number.parse(), count.parse()) {
            (Ok(number @ 1..), Ok(count @ ..=1024)) if number <= count => Ok(Self { index: number - 1, count }),
            _ => Err(MISTAKE),
        }
    }
}

impl Shard {
    /// Whether this shard runs a built-in scenario in one run. Runs are numbered from 0, as their revisions are found.
    ///
    /// The two parts of the suite are dealt out from opposite ends, since the second has next to nothing to do without
    /// `--call`.
    pub fn has(self, scenario: &str, run_number: usize) -> bool {
        let mut second_part = suite::all().map(|built_in| built_in.path).skip_while(|path| *path != SECOND_PART);
        let turn = if second_part.any(|path| path == scenario) { self.count - 1 - self.index } else { self.index };
        run_number % self.count == turn
    }
}

/// A pattern that fits a rule is for rules, and any other is for scenarios.
fn is_for_rules(pattern: &str) -> bool {
    let below = all_below(pattern);
    rules::all().any(|rule| fits(pattern, rule.id) || fits(&below, rule.id))
}

fn all_below(pattern: &str) -> String {
    format!("{}/*", pattern.trim_end_matches('/'))
}

/// A pattern names what it fits, and all that is below that.
fn names(pattern: &str, name: &str) -> bool {
    fits(pattern, name) || fits(&all_below(pattern), name)
}

/// A scenario can be named without its folders, and without its ending.
fn names_scenario(pattern: &str, path: &str) -> bool {
    let pattern = slashed(pattern.trim_start_matches(SCENARIO_PREFIX));
    let path = slashed(path);
    let stem = path.strip_suffix(".yaml").or(path.strip_suffix(".yml")).unwrap_or(&path);

    [format!("*/{pattern}"), pattern].iter().any(|pattern| names(pattern, &path) || fits(pattern, stem))
}

/// The patterns of `--only` and `--skip` that are for one kind of thing: rules, or scenarios.
struct Selection<'a> {
    only: Vec<&'a str>,
    skip: Vec<&'a str>,
    /// Whether a pattern names a thing of this kind.
    names: fn(&str, &str) -> bool,
}

impl<'a> Selection<'a> {
    fn of_rules(scope: &'a Scope) -> Self {
        Self::new(scope, is_for_rules, names)
    }

    fn of_scenarios(scope: &'a Scope) -> Self {
        Self::new(scope, |pattern| !is_for_rules(pattern), names_scenario)
    }

    fn new(scope: &'a Scope, is_of_kind: fn(&str) -> bool, names: fn(&str, &str) -> bool) -> Self {
        let of_kind = |all: &'a [String]| all.iter().map(String::as_str).filter(|one| is_of_kind(one)).collect();
        Self { only: of_kind(&scope.only), skip: of_kind(&scope.skip), names }
    }

    fn skips(&self, name: &str) -> bool {
        self.skip.iter().any(|pattern| (self.names)(pattern, name))
    }

    fn admits(&self, name: &str) -> bool {
        let is_named = self.only.is_empty() || self.only.iter().any(|pattern| (self.names)(pattern, name));
        is_named && !self.skips(name)
    }
}

impl Scope {
    pub fn judges(&self, rule: &str) -> bool {
        Selection::of_rules(self).admits(rule)
    }

    pub fn is_everything(&self) -> bool {
        self.only.is_empty() && self.skip.is_empty() && self.shard.is_none()
    }

    /// Of the scenarios that a command has, those that are not to run. A pattern that names nothing is a mistake,
    /// and so is a selection that leaves nothing.
    pub fn left_out(&self, scenarios: &[&str]) -> Result<Vec<String>, Error> {
        for pattern in self.only.iter().chain(&self.skip) {
            check_pattern(pattern, scenarios)?;
        }

        let left_out = self.unselected(scenarios);
        let selected_rules = Selection::of_rules(self);
        let leaves_no_rule = !rules::all().any(|rule| selected_rules.admits(rule.id));
        let leaves_no_scenario = !scenarios.is_empty() && left_out.len() == scenarios.len();
        if leaves_no_rule || leaves_no_scenario {
            return Err(Error::Usage("--only and --skip leave nothing to test".into()));
        }
        Ok(left_out)
    }

    fn unselected(&self, scenarios: &[&str]) -> Vec<String> {
        let selection = Selection::of_scenarios(self);
        let mut unselected = scenarios.to_vec();
        unselected.retain(|path| !selection.admits(path));

        // Without what it builds on, a scenario would test nothing. So that runs too, unless it is skipped by name.
        if unselected.iter().any(|path| !selection.skips(path)) {
            let selected = suite::all().filter(|built_in| selection.admits(built_in.path));
            let groundwork: Vec<_> = selected.flat_map(BuiltIn::builds_on).collect();
            unselected.retain(|path| selection.skips(path) || !groundwork.contains(path));
        }
        unselected.into_iter().map(String::from).collect()
    }

    /// Takes back the verdicts on rules that are left out, and writes the scope into the report's job.
    pub fn confine(&self, report: &mut Report) {
        let selected_rules = Selection::of_rules(self);
        for run in &mut report.runs {
            for (id, verdict) in &mut run.verdicts {
                if *verdict != Verdict::NotApplicable && !selected_rules.admits(id) {
                    *verdict = Verdict::NotExercised;
                    run.reasons.insert(id.clone(), "left out by --only or --skip".into());
                }
            }
        }

        for job in &mut report.jobs {
            job.only = self.only.clone();
            job.skip = self.skip.clone();
            job.shards =
                self.shard.map(|shard| Shards { count: shard.count as u16, present: [shard.index as u16 + 1].into() });
        }
    }
}

/// Says so if the pattern names no rule, none of these scenarios and no built-in one.
fn check_pattern(pattern: &str, scenarios: &[&str]) -> Result<(), Error> {
    let paths = || scenarios.iter().copied().chain(suite::all().map(|built_in| built_in.path));

    // `fuzz` has no scenarios, but shares its settings with commands that have.
    let is_for_another_command = pattern.starts_with(SCENARIO_PREFIX) && scenarios.is_empty();
    if is_for_another_command || is_for_rules(pattern) || paths().any(|path| names_scenario(pattern, path)) {
        return Ok(());
    }

    let nearest = nearest(pattern, paths().chain(rules::all().map(|rule| rule.id)));
    Err(Error::Usage(format!("`{pattern}` names no rule and no scenario; did you mean `{nearest}`?")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scope(only: &[&str], skip: &[&str]) -> Scope {
        let owned = |patterns: &[&str]| patterns.iter().map(|pattern| pattern.to_string()).collect();
        Scope { only: owned(only), skip: owned(skip), shard: None }
    }

    fn runs(scope: &Scope, path: &str) -> bool {
        scope.unselected(&[path]).is_empty()
    }

    #[test]
    fn a_pattern_is_for_rules_if_it_fits_one() {
        let rules = scope(&["http", "progress/inc*"], &["http/unknown-method-404"]);
        assert!(rules.judges("progress/increases") && runs(&rules, "basic/ids") && runs(&rules, "http/origin"));
        assert!(!rules.judges("http/unknown-method-404") && !rules.judges("cache/hints-present"));

        let scenarios = scope(&["scenario:http", "ids", "slow"], &["http/origin"]);
        assert!(["http/headers", "basic/ids", r"tests\slow.yaml"].iter().all(|path| runs(&scenarios, path)));
        assert!(!runs(&scenarios, "http/origin") && !runs(&scenarios, "basic/slow-calls"));
        assert!(scenarios.judges("cache/hints-present"));
    }

    #[test]
    fn what_a_scenario_builds_on_runs_unless_it_is_skipped() {
        assert!(runs(&scope(&["slow-calls"], &[]), "server/untried-tools"));
        assert!(!runs(&scope(&["slow-calls"], &["untried-tools"]), "server/untried-tools"));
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
