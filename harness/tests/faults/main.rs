//! Checks the checker: the correct reference server passes, and each fault fails its own rule.
//!
//! Every case runs against a simulated server, on a paused clock. A sample also runs the built program against a real
//! process, and those cases have `process` in their names.

mod correct;
mod faulty;
mod fuzzing;
#[path = "../support/intended.rs"]
mod intended;
#[allow(dead_code, reason = "each test program uses a part of it")]
#[path = "../support/simulated.rs"]
mod simulated;
mod subject;

use libtest_mimic::Arguments;
use std::process::ExitCode;

/// The cases with real processes mostly wait, so they can outnumber the cores.
const THREADS: usize = 8;

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(THREADS);

    // The cases that wait start first, and the simulated ones use the cores meanwhile.
    let mut trials: Vec<_> = [correct::trials(), faulty::trials(), fuzzing::trials()].into_iter().flatten().collect();
    trials.sort_by_key(|trial| !trial.name().ends_with(subject::Mode::Process.suffix()));
    libtest_mimic::run(&arguments, trials).exit_code()
}
