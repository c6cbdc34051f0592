//! What each signal does to a run.

use crate::run::{BINARY, MODERN, Running, mcproof};
use pretty_assertions::assert_eq;
use std::{
    io::{BufRead, BufReader},
    time::Duration,
};

cases![
    only_ctrl_c_lets_a_fuzzer_pass_early,
    an_ignored_signal_stays_ignored,
    a_signal_ends_a_report_that_waits_for_its_reader,
];

/// A runner that was started in the background ignores some signals, and mcproof would inherit that. A handler is not
/// inherited, so these do no more than the default.
pub fn stop_ignoring_signals() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};
    for signal in [SIGHUP, SIGINT, SIGQUIT] {
        let always = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(true));
        signal_hook::flag::register_conditional_default(signal, always).unwrap();
    }
}

/// Returns once the fuzzer has taken some steps.
fn fuzzing(script: &str) -> Running {
    let run = mcproof(&format!("fuzz --time 10m --revision {MODERN} --trace trace")).args(&["--", BINARY, "serve"]);
    let running = run.through(script).start();
    wait_for_trace(&running, 500_000);
    running
}

fn wait_for_trace(running: &Running, bytes: u64) {
    let deadline = std::time::Instant::now() + Duration::from_secs(120);
    while trace_length(running) < bytes {
        assert!(std::time::Instant::now() < deadline, "the fuzzer has stopped");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn trace_length(running: &Running) -> u64 {
    running.path("trace").metadata().map_or(0, |metadata| metadata.len())
}

fn only_ctrl_c_lets_a_fuzzer_pass_early() {
    for (signal, status) in [("INT", 0), ("TERM", 2), ("HUP", 2), ("QUIT", 2)] {
        let running = fuzzing("exec \"$@\"");
        running.signal(signal);
        let report = running.finish().exits(status).report();
        assert_eq!((report.interrupted, report.runs.len()), (true, 1), "{signal}");
    }
}

fn an_ignored_signal_stays_ignored() {
    let running = fuzzing("trap '' HUP; exec \"$@\"");
    running.signal("HUP");
    wait_for_trace(&running, trace_length(&running) + 500_000);
    running.signal("INT");
    running.finish().exits(0);
}

fn a_signal_ends_a_report_that_waits_for_its_reader() {
    let run = mcproof("replay a.yaml --report html=pipe").file("a.yaml", "steps: [ping]");
    let mut running = run.args(&["--", BINARY, "serve"]).through("mkfifo pipe; exec \"$@\"").start();
    let mut lines = BufReader::new(running.child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("PASSED")));

    running.signal("TERM");
    let done = running.finish();
    assert_eq!((done.status, done.report().scenarios.len()), (None, 2));
}
