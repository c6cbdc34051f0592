//! Nothing that mcproof starts or makes outlives it.

use crate::run::{BINARY, Finished, Running, failing_findings, mcproof};
use pretty_assertions::assert_eq;
use serde_json::json;
use std::{
    io::Read,
    net::{TcpListener, TcpStream},
    time::Duration,
};

cases![
    nothing_outlives_a_check,
    nothing_outlives_a_crash,
    nothing_outlives_sigint,
    nothing_outlives_sigterm,
    nothing_outlives_an_interrupted_fuzzer,
    nothing_outlives_an_interrupted_start,
    nothing_outlives_a_killed_mcproof,
    every_process_gets_to_clean_up_after_its_input_ends,
    a_server_behind_a_wrapper_gets_to_clean_up_after_sigterm,
];

fn nothing_outlives_a_check() {
    run_to_its_end("check", "tools/call");
}

fn nothing_outlives_a_crash() {
    // Every scenario would crash this server, and each crash waits for its stubborn child.
    run_to_its_end("check --only scenario:basic/ids --only scenario:basic/unknown-method", "ping");
}

fn nothing_outlives_sigint() {
    assert!(interrupt("check", "INT", "tools/list").exits(2).report().interrupted);
}

fn nothing_outlives_sigterm() {
    assert!(interrupt("check", "TERM", "tools/list").exits(2).report().interrupted);
}

fn nothing_outlives_an_interrupted_fuzzer() {
    interrupt("fuzz --time 10m --jobs 2", "INT", "tools/list");
}

fn nothing_outlives_an_interrupted_start() {
    interrupt("check", "TERM", "initialize").exits(2);
}

fn nothing_outlives_a_killed_mcproof() {
    let (listener, address) = witness();
    let running = mcproof("check --timeout 10m").start_on_mock(&json!({"witness": address, "initialize": "silence"}));
    let mut stream = listener.accept().unwrap().0;
    stream.read_exact(&mut [0]).unwrap();

    running.signal("KILL");
    stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    stream.read_to_end(&mut Vec::new()).expect("the server or its child is still running");
}

/// SIGTERM would end the shell before it has removed its lock, and the next one would then refuse to start.
fn every_process_gets_to_clean_up_after_its_input_ends() {
    let server = ["sh", "-c", "mkdir lock || exit 1; \"$0\" serve; sleep 0.1; rmdir lock", BINARY];
    for command in ["check --only scenario:basic/negotiation", "fuzz --seed 1 --steps 50", "check --dry-run"] {
        let done = mcproof(command).on(&server).exits(0);
        assert!(!done.path("lock").exists(), "{command}");
    }
}

fn a_server_behind_a_wrapper_gets_to_clean_up_after_sigterm() {
    let inner = "mkdir lock || exit 1; trap 'sleep 1; rmdir lock; exit' TERM; \"$0\" serve --http \"$1\" & wait";
    let server = ["sh", "-c", "sh -c \"$0\" \"$@\"; :", inner, BINARY, "{port}"];
    let done = mcproof("check --only scenario:server/lists --url http://127.0.0.1:{port}/mcp").on(&server).exits(0);

    assert_eq!(failing_findings(&done.report()), []);
    assert!(!done.path("lock").exists());
}

/// A listener, and its address for the mock's script. Each of the mock's processes holds a connection to it.
pub fn witness() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

fn run_to_its_end(command: &str, fatal_method: &str) {
    let (listener, address) = witness();
    let done = mcproof(command).on_mock(&json!({"witness": address, fatal_method: "crash"}));
    assert!(!done.report().interrupted);
    assert_all_gone(&done, listener.accept().unwrap().0, &listener);
}

fn interrupt(command: &str, signal: &str, unanswered: &str) -> Finished {
    let (listener, address) = witness();
    let running =
        mcproof(&format!("{command} --timeout 10m")).start_on_mock(&json!({"witness": address, unanswered: "silence"}));
    signal_when_stuck(running, signal, &listener)
}

/// Sends the signal once the mock has left a request unanswered, and asserts that nothing is left afterwards.
pub fn signal_when_stuck(running: Running, signal: &str, listener: &TcpListener) -> Finished {
    let is_stuck = |mut stream: &TcpStream| stream.read(&mut [0]).unwrap() == 1;
    let stuck = listener.incoming().map(Result::unwrap).find(|stream| is_stuck(stream)).unwrap();
    running.signal(signal);
    let done = running.finish();

    assert_all_gone(&done, stuck, listener);
    done
}

fn assert_all_gone(done: &Finished, accepted: TcpStream, listener: &TcpListener) {
    listener.set_nonblocking(true).unwrap();
    for mut stream in listener.incoming().map_while(Result::ok).chain([accepted]) {
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        stream.read_to_end(&mut Vec::new()).expect("the server or its child is still running");
    }

    assert_eq!(done.path("tmp").read_dir().unwrap().count(), 0, "a scratch folder is left");
}
