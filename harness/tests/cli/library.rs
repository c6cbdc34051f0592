//! The library, as a test runner sees it. This program doubles as the user's test target.

use crate::{
    mock,
    processes::{signal_when_stuck, witness},
    run::{BINARY, Finished, LEGACY, MODERN, Run, assert_contains, program, this_program},
};
use libtest_mimic::Arguments;
use mcproof::{Stream, Suite};
use mcproof_model::wire;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use std::process::ExitCode;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

/// The variable that describes the suite.
pub const SUITE: &str = "BE_SUITE";

cases![
    each_scenario_is_listed_and_nothing_is_started,
    a_fault_fails_its_case_alone,
    the_fuzzer_is_a_case,
    a_case_with_nothing_to_test_is_ignored,
    a_case_brings_along_what_it_builds_on,
    a_failed_expectation_is_a_diff,
    an_http_server_is_started_for_a_case,
    a_file_gives_the_server_only_when_asked,
    a_mistake_fails_a_case_and_says_where,
    no_passing_report_outlives_a_suite_that_cannot_run,
    a_baseline_is_written_kept_and_found_stale,
    a_function_that_ends_early_has_crashed,
    a_function_that_blocks_is_a_hang,
    cases_take_turns,
    parallel_cases_overlap,
    nothing_outlives_an_interrupted_test,
];

const UNKNOWN_METHOD: &str = "jsonrpc/unknown-method-is-error";

/// The `main` of a user's test target, with the suite that [`SUITE`] describes in JSON.
pub fn be_test_target() -> ExitCode {
    let setup: Value = serde_json::from_str(&std::env::var(SUITE).unwrap()).unwrap();
    let command = wire::items(&setup["command"]).iter().map(wire::text);
    let suite = match (setup["url"].as_str(), setup["ending"].as_str().map(String::from), setup["file"].as_str()) {
        (Some(url), ..) => Suite::http(url, command),
        (_, Some(ending), _) => Suite::in_process(move |stream| failing_server(stream, ending.clone())),
        (.., Some(file)) => Suite::from_config(file),
        _ => Suite::command(command),
    };
    let options = wire::members(&setup["options"]);
    let suite = options.fold(suite.fuzz(3000, 1), |suite, (name, value)| suite.option(name, wire::text(value)));

    match setup["parallel"].as_str() {
        Some(prefix) => libtest_mimic::run(&Arguments::from_args(), suite.parallel().trials(prefix)).exit_code(),
        None => suite.run(),
    }
}

/// Answers `initialize` and `ping`. At any other request it fails in the way that `ending` names.
async fn failing_server(stream: Stream, ending: String) -> mcproof::Ending {
    let mut lines = BufReader::new(stream).lines();
    while let Some(line) = lines.next_line().await? {
        let request: Value = serde_json::from_str(&line)?;
        let result = match (wire::text(&request["method"]), ending.as_str()) {
            _ if request["id"].is_null() => continue,
            ("initialize", _) => {
                json!({"protocolVersion": LEGACY, "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}})
            }
            ("ping", _) => json!({}),
            (_, "panic") => panic!("no such method"),
            (_, "error") => return Err("no such method".into()),
            (_, "block") => loop {
                std::thread::park();
            },
            _ => return Ok(()),
        };
        lines.get_mut().write_all(format!("{}\n", wire::result(request["id"].clone(), result)).as_bytes()).await?;
    }

    Ok(())
}

/// Runs this program as a user's test target, with these arguments for the test runner.
fn test(arguments: &str, setup: Value) -> Run {
    program(&this_program(), arguments).env(SUITE, &setup.to_string())
}

fn on_reference(arguments: &str, faults: &[&str], options: Value) -> Run {
    let faults = faults.iter().flat_map(|fault| ["--fault", fault]);
    let command: Vec<_> = [BINARY, "serve"].into_iter().chain(faults).collect();
    test(arguments, json!({"command": command, "options": options}))
}

/// The names of the cases with this outcome.
fn with_outcome<'a>(done: &'a Finished, outcome: &str) -> Vec<&'a str> {
    let lines = done.stdout.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
    let mut names: Vec<_> =
        lines.filter(|(_, result)| result.starts_with(outcome)).map(|(name, _)| name.trim()).collect();
    names.sort();
    names
}

fn each_scenario_is_listed_and_nothing_is_started() {
    let setup =
        json!({"command": ["touch", "started"], "options": {"scenarios": "./tests/own", "skip": "scenario:http"}});
    let done = test("--list --format terse", setup).file("tests/own/deep/a.yaml", "steps: [ping]").finish().exits(0);
    let built_in =
        mcproof_scenarios::suite::all().map(|built_in| built_in.path).filter(|path| !path.starts_with("http/"));
    let names = built_in.chain(["tests/own/deep/a", "fuzz"]).map(|path| format!("{}: test", path.replace('/', "::")));

    assert_eq!(done.stdout.lines().collect::<Vec<_>>(), names.collect::<Vec<_>>());
    assert!(!done.path("started").exists());
}

fn a_fault_fails_its_case_alone() {
    let done = on_reference("unknown-", &[UNKNOWN_METHOD], json!({})).finish().exits(101);
    assert_eq!(with_outcome(&done, "FAILED"), ["basic::unknown-method"]);
    assert_eq!(with_outcome(&done, "ok"), ["server::unknown-names"]);
    assert_contains(&done.stdout, &format!("fail {UNKNOWN_METHOD}"));
    assert_contains(&done.stdout, "mcproof replay .mcproof/reproducers/");
    assert!(!done.stdout.contains('\u{1b}'));
}

fn the_fuzzer_is_a_case() {
    let fuzz = |faults| on_reference("--exact fuzz", faults, json!({"revision": MODERN})).finish();
    assert_eq!(with_outcome(&fuzz(&[]).exits(0), "ok"), ["fuzz"]);
    assert_contains(&fuzz(&["cache/hints-present"]).exits(101).stdout, "fail cache/hints-present");
}

fn a_case_with_nothing_to_test_is_ignored() {
    let options = json!({"only": "http/origin,server/tools,basic/negotiation,own", "scenarios": "own.yaml"});
    let done =
        on_reference("--skip fuzz", &[], options).file("own.yaml", "{requires: http, steps: [ping]}").finish().exits(0);
    assert_eq!(with_outcome(&done, "ignored"), ["http::origin", "own", "server::tools"]);
    assert_eq!(with_outcome(&done, "ok"), ["basic::negotiation"]);
    assert_contains(&done.stdout, "it requires `calls`");

    let done = on_reference("slow-calls", &[], json!({"call": "add", "revision": MODERN})).finish().exits(0);
    assert_contains(&done.stdout, "nothing for it to use");
}

fn a_case_brings_along_what_it_builds_on() {
    for (case, fault, options) in [
        ("basic::slow-calls", "cancel/stdio-silence-afterwards", json!({"call": "slow", "revision": MODERN})),
        ("basic::offered-version", "version/echoed-when-supported", json!({"revision": "2025-06-18"})),
        ("basic::connections", "tools/list-same-on-all-connections", json!({"revision": MODERN})),
    ] {
        assert_contains(&on_reference(case, &[fault], options).finish().exits(101).stdout, "\nfail ");
    }
}

fn a_failed_expectation_is_a_diff() {
    let scenario = "steps:
- call: add
  arguments: {a: 2, b: 3}
  expect: {content: [{type: text}], structuredContent: {sum: 6}}";
    let run = || on_reference("sum", &[], json!({"scenarios": "sum.yaml"})).file("sum.yaml", scenario);
    let text = run().finish().exits(101).stdout;

    assert_contains(&text, "sum.yaml:2: expected result.structuredContent.sum to be 6");

    let changes: Vec<_> = text.lines().filter(|line| line.starts_with(['<', '>'])).collect();
    assert_eq!(changes, ["<    \"sum\": 6", ">    \"sum\": 5"]);
    assert_contains(&text, "Diff < expected / found > :");
    assert_contains(&run().env("CLICOLOR_FORCE", "1").finish().stdout, "\u{1b}[31m<");
}

fn an_http_server_is_started_for_a_case() {
    let setup = json!({"url": "http://127.0.0.1:{port}/mcp", "command": [BINARY, "serve", "--http", "{port}"]});
    assert_eq!(with_outcome(&test("http::origin", setup).finish().exits(0), "ok"), ["http::origin"]);
}

fn a_file_gives_the_server_only_when_asked() {
    let settings = format!("command = {}\nscenarios = 'own.yaml'", json!([BINARY, "serve"]));
    let run = test("own", json!({"file": "mcproof.toml"})).file("mcproof.toml", settings);
    let done = run.file("own.yaml", "steps: [ping]").args(&["--exact"]).finish();
    assert_eq!(with_outcome(&done.exits(0), "ok"), ["own"]);
    on_reference("basic::ids", &[], json!({})).file("mcproof.toml", "not read").finish().exits(0);
}

fn a_mistake_fails_a_case_and_says_where() {
    for (options, cause) in [
        (json!({"scenarios": "own.yaml"}), "own.yaml:1:9"),
        (json!({"shard": "1/2"}), "for the command line"),
        (json!({"timout": "1s"}), "--timeout"),
        (json!({"only": "basic/idz"}), "did you mean `basic/ids`?"),
    ] {
        let done = on_reference("", &[], options).file("own.yaml", "steps: [pign]").finish();
        assert_contains(&done.exits(101).stdout, cause);
    }

    let done = test("basic::ids", json!({"command": ["no-such-program"]})).finish().exits(101);
    assert_contains(&done.stdout, "`no-such-program` was not found");
}

fn no_passing_report_outlives_a_suite_that_cannot_run() {
    let badge_after = |arguments: &str, command: &[&str], mut options: Value| {
        options["report"] = "badge=b.svg".into();
        test(arguments, json!({"command": command, "options": options})).file("b.svg", "passed").finish().read("b.svg")
    };

    for mistake in [json!({"timeout": "10"}), json!({"scenarios": "absent"}), json!({"baseline": "absent"})] {
        assert_contains(&badge_after("whole", &["true"], mistake), "not tested");
    }

    assert_contains(&badge_after("--test-threads 1", &["sh", "-c", "kill -9 $PPID"], json!({})), "not tested");

    // nextest lists the cases, and then gives each a process.
    for arguments in ["--list", "--exact basic::ids"] {
        assert_eq!(badge_after(arguments, &["true"], json!({})), "passed");
    }
}

fn a_baseline_is_written_kept_and_found_stale() {
    let options = json!({
        "baseline": "known.toml",
        "report": "html=certificate.html",
        "trace": "trace.jsonl",
        "revision": MODERN,
    });
    let run = |case, faults| on_reference(case, faults, options.clone());
    let done = run("unknown-method", &[UNKNOWN_METHOD]).env("MCPROOF_UPDATE_BASELINE", "1").finish().exits(0);
    let known = done.read("known.toml");

    assert_contains(&known, UNKNOWN_METHOD);

    let done = run("whole", &[UNKNOWN_METHOD]).file("known.toml", &known).finish().exits(0);
    assert_contains(&done.read("certificate.html"), UNKNOWN_METHOD);
    assert_contains(&done.read("trace.jsonl"), "server/discover");

    // Only the case that provoked a failure can say that it is gone.
    run("whole", &[]).file("known.toml", &known).finish().exits(0);

    let done = run("unknown-method", &[]).file("known.toml", &known).finish().exits(101);
    assert_contains(&done.stdout, "known.toml:");
}

fn a_function_that_ends_early_has_crashed() {
    for (ending, how) in
        [("panic", "panicked (no such"), ("error", "returned an error (no such"), ("return", "returned after")]
    {
        let done =
            test("unknown-method", json!({"ending": ending, "options": {"revision": LEGACY}})).finish().exits(101);
        assert_contains(&done.stdout, "fail robustness/no-crash");
        assert_contains(&done.stdout, how);
        assert!(!done.stdout.contains("mcproof replay"));
    }
}

fn a_function_that_blocks_is_a_hang() {
    let setup = json!({"ending": "block", "options": {"revision": LEGACY, "timeout": "1s", "startup-timeout": "5s"}});
    assert_contains(&test("unknown-method", setup).finish().exits(101).stdout, "fail robustness/no-hang");
}

fn cases_take_turns() {
    let server = ["sh", "-c", "echo '(' >> log; \"$0\" serve; echo ')' >> log", BINARY];
    let setup =
        json!({"command": server, "options": {"revision": LEGACY, "only": "basic/ids,unknown-method,server/lists"}});
    assert_eq!(test("--test-threads 3 --skip fuzz", setup).finish().exits(0).read("log"), "(\n)\n".repeat(3));
}

fn parallel_cases_overlap() {
    let server =
        ["sh", "-c", "echo >> log; until [ $(wc -l < log) -ge 2 ]; do sleep 0.05; done; exec \"$0\" serve", BINARY];
    let options = json!({"revision": LEGACY, "only": "basic/ids,unknown-method"});
    let done =
        test("--test-threads 2 --skip fuzz", json!({"command": server, "options": options, "parallel": "ours::"}));

    assert_eq!(with_outcome(&done.finish().exits(0), "ok"), ["ours::basic::ids", "ours::basic::unknown-method"]);
}

fn nothing_outlives_an_interrupted_test() {
    let (listener, address) = witness();
    let setup = json!({"command": [this_program(), mock::ROLE, "script"], "options": {"timeout": "10m"}});
    let run =
        test("server::lists", setup).file("script", json!({"witness": address, "tools/list": "silence"}).to_string());

    signal_when_stuck(run.start(), "INT", &listener).exits(130);
}
