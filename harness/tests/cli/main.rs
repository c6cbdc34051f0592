//! Tests of mcproof as a user runs it.
//!
//! This program doubles as the servers that the tests need: its first argument can make it one of them.

/// Lists a module's test functions as `cases()`. One that is left out shows as dead code.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub fn cases() -> Vec<libtest_mimic::Trial> {
            vec![$(crate::case(format!("{}::{}", &module_path!()["cli::".len()..], stringify!($case)), $case)),*]
        }
    };
}

// What the tests are written with.
mod hostile_server;
mod http_mock;
#[path = "../support/intended.rs"]
mod intended;
mod mock;
mod protected;
mod run;
#[path = "../support/simulated.rs"]
mod simulated;

// The tests.
mod advice;
mod auditing;
mod bad_servers;
mod baselines;
mod earned_passes;
mod gate;
mod harm;
mod host_limits;
mod hostile;
mod hosts;
mod http;
mod input;
mod interface;
mod library;
mod network;
mod outputs;
mod own_code;
mod processes;
mod proxies;
mod published;
mod recording;
mod refusals;
mod released;
mod replay;
mod rust_sdk;
mod safety;
mod secrets;
mod settings;
mod shards;
mod sign_in;
mod signals;
mod suite;

use libtest_mimic::{Arguments, Trial};
use std::process::ExitCode;

/// The cases mostly wait, so they can far outnumber the cores.
const THREADS: usize = 16;

/// The modules whose cases wait longest come first, so that the others fill the time.
const MODULES: &[fn() -> Vec<Trial>] = &[
    gate::cases,
    own_code::cases,
    network::cases,
    sign_in::cases,
    released::cases,
    hostile::cases,
    earned_passes::cases,
    harm::cases,
    bad_servers::cases,
    library::cases,
    processes::cases,
    baselines::cases,
    auditing::cases,
    http::cases,
    refusals::cases,
    input::cases,
    safety::cases,
    advice::cases,
    secrets::cases,
    shards::cases,
    interface::cases,
    settings::cases,
    replay::cases,
    published::cases,
    hosts::cases,
    host_limits::cases,
    outputs::cases,
    proxies::cases,
    recording::cases,
    rust_sdk::cases,
    signals::cases,
    suite::cases,
];

fn case(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    match &words[..] {
        [role, script, ..] if role == mock::ROLE => mock::serve(script),
        [role, behaviour, port @ ..] if role == hostile_server::ROLE => hostile_server::serve(behaviour, port.first()),
        [role] if role == rust_sdk::ROLE => rust_sdk::serve(),
        _ if std::env::var_os(library::SUITE).is_some() => library::be_test_target(),
        _ => run_tests(),
    }
}

fn run_tests() -> ExitCode {
    signals::stop_ignoring_signals();

    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(THREADS);
    libtest_mimic::run(&arguments, MODULES.iter().flat_map(|cases| cases()).collect()).exit_code()
}
