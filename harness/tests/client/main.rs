//! Tests `mcproof client` as a user runs it. This program doubles as the client, which has a fault for each rule.

mod subject;

use libtest_mimic::{Arguments, Trial};
use mcproof_model::{Revision, Side, Verdict, rules};
use mcproof_reports::Report;
use mcproof_scenarios::client::{parse, suite, write};
use pretty_assertions::assert_eq;
use std::{collections::BTreeSet, fs, process::Command, process::ExitCode};
use tempfile::TempDir;

/// The cases mostly wait.
const THREADS: usize = 8;
const CORRECT: &str = "none";

/// A folder in which mcproof is run.
struct Project(TempDir);

struct Finished {
    status: Option<i32>,
    output: String,
}

impl Project {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn run(&self, words: &str, rest: &[&str]) -> Finished {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcproof"));
        command.current_dir(&self.0).env("XDG_STATE_HOME", self.0.path()).args(words.split_whitespace()).args(rest);

        let done = command.output().unwrap();
        Finished { status: done.status.code(), output: String::from_utf8([done.stdout, done.stderr].concat()).unwrap() }
    }

    fn test(&self, options: &str, fault: &str) -> (Finished, Report) {
        let program = std::env::current_exe().unwrap();
        let words = format!("client --report json=report.json {options} --");
        (self.run(&words, &[program.to_str().unwrap(), subject::ROLE, fault]), self.report("report.json"))
    }

    fn report(&self, name: &str) -> Report {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }
}

/// Each fault, after the options under which it shows.
fn faults() -> Vec<(String, &'static str)> {
    let mut faults = Vec::new();
    for paragraph in include_str!("faults.txt").split("\n\n").skip(1) {
        let words: Vec<_> = paragraph.split_whitespace().collect();
        let [revision, transport, scenario, names @ ..] = &words[..] else { panic!("{paragraph} lacks a heading") };

        let stdio = if *transport == "stdio" { "--stdio" } else { "" };
        let options = format!("--revision {revision} --only scenario:client/{scenario} {stdio}");
        faults.extend(names.iter().map(|name| (options.clone(), *name)));
    }
    faults
}

fn rule_of(fault: &str) -> &str {
    fault.split(':').next().unwrap()
}

fn a_fault_is_found(options: &str, fault: &str) {
    let (done, report) = Project::new().test(options, fault);
    assert!(report.findings.iter().any(|finding| finding.rule == rule_of(fault)), "{}", done.output);
}

fn every_rule_has_a_fault() {
    let tripped: BTreeSet<_> = faults().into_iter().map(|(_, fault)| rule_of(fault)).collect();
    assert_eq!(tripped, rules::of(Side::Client).map(|rule| rule.id).collect());
}

fn a_correct_client_draws_nothing(options: &str, least_passes: usize) {
    let (done, report) = Project::new().test(&format!("--verbose {options}"), CORRECT);
    assert_eq!((done.status, report.findings.len()), (Some(0), 0), "{}", done.output);

    let verdicts = report.runs.iter().flat_map(|run| &run.verdicts);
    let passed: BTreeSet<_> = verdicts.filter(|(_, verdict)| **verdict == Verdict::Pass).map(|(id, _)| id).collect();
    assert!(passed.len() >= least_passes, "only {} rules passed\n{}", passed.len(), done.output);
}

fn a_reproducer_shows_its_finding_again() {
    let project = Project::new();
    let (done, report) = project.test("--only scenario:client/pages", "pagination/cursor-opaque");
    assert_eq!(done.status, Some(1), "{}", done.output);

    let finding = report.findings.iter().find(|finding| finding.rule == "pagination/cursor-opaque").unwrap();
    let reproducer = finding.reproducer.as_ref().unwrap();
    assert!(finding.repeat.as_ref().unwrap().starts_with(&format!("mcproof client {reproducer} -")));
    assert_eq!(project.test(reproducer, "pagination/cursor-opaque").0.status, Some(1));
    assert_eq!(project.test(reproducer, CORRECT).0.status, Some(0));

    let (trace, _) = finding.line.as_ref().unwrap().rsplit_once(':').unwrap();
    assert!(project.run("audit --side client", &[trace]).output.contains("fail pagination/cursor-opaque"));
    assert!(project.run("replay", &[reproducer, "--", "true"]).output.contains("this scenario is for a client"));
}

fn a_generated_scenario_is_shrunk() {
    let project = Project::new();
    let (_, report) = project.test("--generate 12 --seed 1 --revision 2025-11-25", "ping/answered-empty");

    let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
    let shrunk = parse(&project.read(finding.reproducer.as_ref().unwrap())).unwrap();
    assert_eq!((shrunk.pages.len(), shrunk.steps.len(), shrunk.steps[0].actions.len()), (0, 1, 1));
}

fn a_baseline_holds_a_failure_until_it_is_mended() {
    let (project, fault) = (Project::new(), "session/client-sends-id");
    let options = "--revision 2025-03-26 --baseline known.toml";

    project.test(&format!("{options} --update-baseline"), fault);
    assert_eq!(project.test(options, fault).0.status, Some(0));

    let (done, report) = project.test(options, CORRECT);
    assert!(done.status == Some(1) && report.stale().count() > 0, "{}", done.output);
}

fn shards_add_up_to_the_whole() {
    let (project, fault) = (Project::new(), "auth/client-uses-pkce");
    let options = "--revision 2025-11-25 --skip scenario:client/timeout";
    let (_, whole) = project.test(options, fault);

    for number in 1..=2 {
        let (_, shard) = project.test(&format!("{options} --shard {number}/2"), fault);
        assert!(shard.requests < whole.requests);
        project.write(&format!("{number}.json"), &project.read("report.json"));
    }

    assert_eq!(project.run("merge 1.json 2.json --report json=merged.json", &[]).status, Some(1));
    let verdicts = |report: Report| {
        report.runs.into_iter().map(|run| (run.transport.name(), run.verdicts)).collect::<BTreeSet<_>>()
    };
    assert_eq!(verdicts(project.report("merged.json")), verdicts(whole));
}

fn no_token_reaches_an_output() {
    let project = Project::new();
    let (done, report) =
        project.test("--revision 2025-11-25 --only scenario:client/auth/openid", "auth/no-token-in-query");

    let trace = project.read(report.findings[0].line.as_ref().unwrap().rsplit_once(':').unwrap().0);
    let secret = regex::Regex::new("(access|refresh|secret|code)-[0-9a-f]{32}").unwrap();
    for text in [done.output, project.read("report.json"), trace] {
        assert_eq!(secret.find(&text).map(|found| found.as_str()), None);
    }
}

fn bad_input_is_explained() {
    let project = Project::new();
    project.write("server.yaml", "steps: [ping]");
    project.write("key.yaml", "for: client\nstep: []");
    project.write("method.yaml", "for: client\nsteps:\n  - on: tool/call");

    for (words, cause) in [
        ("client -- false", "the client exited with status 1, and never connected to the URL"),
        ("client server.yaml -- false", "this is not a scenario for a client"),
        ("client key.yaml -- false", "key.yaml:2"),
        ("client method.yaml -- false", "a client has no request `tool/call`"),
        ("client --stdio --only scenario:client/auth -- false", "none of the scenarios is for"),
    ] {
        let done = project.run(words, &[]);
        assert!(done.status == Some(2) && done.output.contains(cause), "{words}: {}", done.output);
    }
}

fn each_built_in_scenario_reads_back_as_it_is_written() {
    for (path, scenario) in suite::all() {
        assert_eq!(parse(&write(&scenario, path)).unwrap(), scenario);
    }
}

/// The numbers are those of the scenarios that the official suite requires of a client.
fn the_required_official_scenarios_are_covered() {
    let covered = |revision| {
        let scenarios = suite::all().filter(|(_, scenario)| scenario.fits(revision, false));
        scenarios.flat_map(|(_, scenario)| scenario.covers).collect::<BTreeSet<_>>()
    };
    let (legacy, modern) = (covered(Revision::V2025_11_25), covered(Revision::V2026_07_28));

    assert_eq!(legacy.union(&modern).count(), 35);
    assert!(legacy.len() >= 18 && modern.len() >= 32);
}

fn main() -> ExitCode {
    if let [_, role, fault, address] = &std::env::args().collect::<Vec<_>>()[..]
        && role == subject::ROLE
    {
        return subject::run(fault, address);
    }

    let trial = |name: &str, test: Box<dyn FnOnce() + Send>| {
        Trial::test(name, || {
            test();
            Ok(())
        })
    };
    let mut trials = Vec::new();

    for (options, least_passes) in
        [("--revision all", 90), ("--stdio --revision all", 50), ("--generate 30 --seed 1", 30)]
    {
        let test = move || a_correct_client_draws_nothing(options, least_passes);
        trials.push(trial(&format!("a_correct_client_draws_nothing {options}"), Box::new(test)));
    }

    macro_rules! plain {
        ($($test:ident),*) => { $(trials.push(trial(stringify!($test), Box::new($test)));)* };
    }
    plain!(
        a_baseline_holds_a_failure_until_it_is_mended,
        a_generated_scenario_is_shrunk,
        shards_add_up_to_the_whole,
        a_reproducer_shows_its_finding_again,
        no_token_reaches_an_output,
        bad_input_is_explained,
        every_rule_has_a_fault,
        each_built_in_scenario_reads_back_as_it_is_written,
        the_required_official_scenarios_are_covered
    );

    for (options, fault) in faults() {
        trials.push(trial(&format!("{fault} {options}"), Box::new(move || a_fault_is_found(&options, fault))));
    }

    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(THREADS);
    libtest_mimic::run(&arguments, trials).exit_code()
}
