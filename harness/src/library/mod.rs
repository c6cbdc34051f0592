//! mcproof inside `cargo test`: each scenario is a test case.

mod case;
mod turns;

use crate::{
    Ending, Error, Stream,
    cli::{self, Outputs},
    files,
    launcher::Service,
    scope::Scope,
};
use case::{Case, Setup};
use libtest_mimic::{Arguments, Trial};

use mcproof_scenarios::{Scenario, suite};
use std::{
    ffi::{OsStr, OsString},
    future::Future,
    path::{Component, Path},
    process::ExitCode,
    sync::Arc,
};

/// Set in the environment of a test run, it does what `--update-baseline` does.
const UPDATE_BASELINE: &str = "MCPROOF_UPDATE_BASELINE";
/// The name of the case that writes the reports.
const WHOLE: &str = "whole";

/// A server, and the test cases to run against it.
///
/// Give the test target `harness = false` in `Cargo.toml`, and make this its `main`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     mcproof::Suite::command(["python", "server.py"]).call("read-only").scenarios("tests/scenarios").run()
/// }
/// ```
///
/// The defaults are those of the command line: no tool is called unless [`call`](Self::call) allows it.
#[must_use = "a suite does nothing until it is run"]
pub struct Suite {
    command: Vec<OsString>,
    service: Option<Service>,
    options: Vec<OsString>,
    fuzz: Option<Case>,
    is_parallel: bool,
}

impl Suite {
    /// A stdio server: a program and its arguments. In them, `{tmp}` is a new folder at each start.
    pub fn command(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let command = words.into_iter().map(|word| word.as_ref().into()).collect();
        Self { command, service: None, options: Vec::new(), fuzz: None, is_parallel: false }
    }

    /// An HTTP server that the command starts, with `{port}` in both. With no words, one that is already running.
    pub fn http(url: &str, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self::command(command).option("url", url)
    }

    /// A server in this process, which speaks on the stream as it would on stdio and returns when the stream ends.
    ///
    /// The function is called for each connection, on a new thread with a single-threaded Tokio runtime. To return
    /// early or to panic is to crash.
    pub fn in_process<F>(serve: impl Fn(Stream) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Ending> + 'static,
    {
        Self { service: Some(Service::new(serve)), ..Self::command(["in-process"]) }
    }

    /// The server and the options of an `mcproof.toml`. No other constructor reads one.
    pub fn from_config(path: impl AsRef<Path>) -> Self {
        Self::command([""; 0]).option("config", path.as_ref())
    }

    /// Allows tools, as `--call` does: a name or glob, `read-only`, or `all`.
    pub fn call(self, what: &str) -> Self {
        self.option("call", what)
    }

    /// Any option of `mcproof check` that takes a value, such as `option("revision", "all")`. Repeatable.
    pub fn option(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        let mut word = OsString::from(format!("--{name}="));
        word.push(value);
        self.options.push(word);
        self
    }

    /// Adds a case for each scenario file in this folder, or for this one file.
    pub fn scenarios(self, path: impl AsRef<Path>) -> Self {
        self.option("scenarios", path.as_ref())
    }

    /// Adds a case, `fuzz`, that takes this many generated steps. The same seed gives the same steps.
    pub fn fuzz(self, steps: u64, seed: u64) -> Self {
        Self { fuzz: Some(Case::Fuzz { steps, seed }), ..self }
    }

    /// Lets cases overlap. By default they take turns, also under nextest, since servers that share data would be
    /// blamed for each other's writes.
    pub fn parallel(self) -> Self {
        Self { is_parallel: true, ..self }
    }

    /// The cases, for a test target that has others of its own or several servers. Their names begin with `prefix`.
    ///
    /// Nothing is started until a case runs. A mistake in the options gives one case, `setup`, which fails.
    pub fn trials(self, prefix: &str) -> Vec<Trial> {
        self.trials_for(prefix, None)
    }

    /// Runs the cases that the test runner's arguments pick.
    pub fn run(self) -> ExitCode {
        let arguments = Arguments::from_args();
        libtest_mimic::run(&arguments, self.trials_for("", Some(&arguments))).exit_code()
    }

    /// `arguments` are the test runner's, where they are known.
    fn trials_for(self, prefix: &str, arguments: Option<&Arguments>) -> Vec<Trial> {
        let words = self.command_line();
        let (setup, cases) = match self.plan(&words) {
            Ok(plan) => plan,
            Err(why) => {
                Outputs::guess(&words).withdraw_reports();
                return vec![Trial::test(format!("{prefix}setup"), move || Err(why.inert().into()))];
            }
        };

        let setup = Arc::new(setup);
        let mut trials = Vec::new();
        for case in cases {
            let setup = setup.clone();
            trials.push(Trial::ignorable_test(format!("{prefix}{}", name(&case)), move || Ok(case.run(&setup)?)));
        }

        // The reports are written last, and the process may be killed before then.
        if arguments.is_some_and(|arguments| will_run_whole(arguments, &trials)) {
            setup.outputs.withdraw_reports();
        }
        trials
    }

    /// The `mcproof check` that has the same options.
    fn command_line(&self) -> Vec<OsString> {
        let mut words = vec!["mcproof".into(), "check".into()];
        words.extend_from_slice(&self.options);

        if !self.options.iter().any(|word| word.as_encoded_bytes().starts_with(b"--config=")) {
            words.push("--no-config".into());
        }
        if !self.command.is_empty() {
            words.push("--".into());
            words.extend_from_slice(&self.command);
        }
        words
    }

    fn plan(self, words: &[OsString]) -> Result<(Setup, Vec<Case>), Error> {
        let Self { service, fuzz, is_parallel, .. } = self;
        let (mut target, folders, outputs) = cli::parse_check(words)?;
        outputs.check()?;
        if target.scope.shard.is_some() {
            return Err(Error::Usage(
                "`shard` is for the command line; a test runner shares out cases by itself".into(),
            ));
        }
        target.reporting.update_baseline = target.reporting.baseline.is_some() && is_baseline_update_wanted();

        let user_scenarios = files::scenarios(&folders)?;
        let mut cases = scenario_cases(&target.scope, &user_scenarios)?;
        cases.extend(fuzz);
        if target.reporting.has_files() || target.trace.is_some() {
            cases.push(Case::Whole);
        }
        Ok((Setup { target, outputs, service, user_scenarios, is_parallel }, cases))
    }
}

fn is_baseline_update_wanted() -> bool {
    std::env::var_os(UPDATE_BASELINE).is_some_and(|value| !value.is_empty() && value != "0")
}

/// A case for each scenario that `--only` and `--skip` leave in, the built-in ones first.
fn scenario_cases(scope: &Scope, user_scenarios: &[(String, Scenario)]) -> Result<Vec<Case>, Error> {
    let built_in = suite::all().map(|built_in| (built_in.path, Case::BuiltIn(built_in)));
    let files = user_scenarios.iter().map(|(file, _)| (file.as_str(), Case::File(file.clone())));
    let mut all: Vec<_> = built_in.chain(files).collect();

    let paths: Vec<_> = all.iter().map(|(path, _)| *path).collect();
    let left_out = scope.left_out(&paths)?;
    all.retain(|(path, _)| left_out.iter().all(|other| other != path));
    Ok(all.into_iter().map(|(_, case)| case).collect())
}

fn will_run_whole(arguments: &Arguments, trials: &[Trial]) -> bool {
    let runs_cases = !arguments.list && !arguments.ignored;
    runs_cases && trials.iter().any(|trial| trial.name() == WHOLE && !arguments.is_filtered_out(trial))
}

fn name(case: &Case) -> String {
    match case {
        Case::BuiltIn(built_in) => scenario_name(built_in.path),
        Case::File(path) => scenario_name(path),
        Case::Fuzz { .. } => "fuzz".into(),
        Case::Whole => WHOLE.into(),
    }
}

/// `basic::ids`, or `tests::scenarios::notes`.
fn scenario_name(path: &str) -> String {
    let path = Path::new(path).with_extension("");
    let current_folder = std::env::current_dir().unwrap_or_default();
    let relative = path.strip_prefix(current_folder).unwrap_or(&path);

    let parts = relative.components().filter(|part| matches!(part, Component::Normal(_)));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("::")
}
