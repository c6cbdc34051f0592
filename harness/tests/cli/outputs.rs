//! Outputs lose nothing and keep no earlier verdict, whatever they name and however the run ends.

use crate::run::{BINARY, Finished, MODERN, Run, assert_contains, mcproof};
use pretty_assertions::assert_eq;
use serde_json::json;
use std::{fs, os::unix::fs::symlink};

cases![
    no_failure_to_start_leaves_a_passing_report,
    nor_does_a_broken_file_of_settings,
    nor_does_a_kill,
    help_and_dry_runs_leave_reports_alone,
    no_output_replaces_an_input,
    no_output_replaces_another,
    a_link_is_followed_to_a_file_that_is_not_there_yet,
    a_log_is_added_to_under_any_name,
    a_write_that_fails_fails_the_run,
];

const PASSED: &str = "<svg>passed</svg>";
const PING: &str = "steps: [ping]";
const TRACE: &str = include_str!("../released/0.1.0/recorded.jsonl");
const REPORT: &str = include_str!("../released/0.1.0/report.json");

fn replay(options: &str) -> Run {
    mcproof(&format!("replay a.yaml --revision {MODERN} {options}")).file("a.yaml", PING)
}

#[track_caller]
fn assert_withdrawn(done: &Finished, badge: &str) {
    assert_contains(&done.read(badge), "unfinished · not tested");
}

fn no_failure_to_start_leaves_a_passing_report() {
    for words in [
        "check --timeout 10 --report badge=b.svg -- true",
        "check --report=badge=b.svg --no-such-option",
        "chekc --report badge=b.svg",
        "check --report pdf=a.pdf --report badge=b.svg -- true",
        "check --report badge=b.svg --config absent.toml",
        "check --report badge=b.svg --baseline broken -- true",
        "check --report badge=b.svg --scenarios broken -- true",
        "check --report badge=b.svg --trace broken -- true",
        "check --report badge=b.svg --report json=x --report html=x -- true",
        "fuzz --report badge=b.svg --url http://127.0.0.1:1 --header A:${UNSET}",
        "fuzz --report badge=b.svg --mcp-config broken",
        "replay broken --report badge=b.svg -- true",
        "replay --report badge=b.svg",
        "audit broken --report badge=b.svg --only no-such-rule",
        "audit broken --report badge=b.svg --side neither",
        "merge broken --report badge=b.svg",
    ] {
        let done = mcproof(words).file("b.svg", PASSED).file("broken", "[[").finish().exits(2);
        assert!(done.read("b.svg").contains("not tested"), "{words}");
    }
}

fn nor_does_a_broken_file_of_settings() {
    for mistake in ["timout = '5s'", "timeout = 5s", "url = '${UNSET}'", "call = ['a'", "just words", "a = 1\na = 2"] {
        let settings =
            format!("{mistake}\n[report]\nbadge = 'b.svg'\njunit = 'shared'\n[check.report]\njunit = 'own'\n");
        let run = mcproof("check --config ci/own.toml").file("ci/own.toml", settings);
        let done = run.file("ci/b.svg", PASSED).file("ci/shared", PASSED).file("ci/own", PASSED).finish().exits(2);
        assert_withdrawn(&done, "ci/b.svg");
        assert_contains(&done.read("ci/own"), "<error");
        assert_eq!(done.read("ci/shared"), PASSED);
    }

    let not_utf8 = b"\xef\xbb\xbf[report]\nbadge = 'b.svg' # caf\xe9";
    assert_withdrawn(&mcproof("check").file("mcproof.toml", not_utf8).file("b.svg", PASSED).finish(), "b.svg");
}

fn nor_does_a_kill() {
    let done = mcproof("check --report badge=b.svg").file("b.svg", PASSED).on(&["sh", "-c", "kill -9 $PPID"]);
    assert_eq!(done.status, None);
    assert_withdrawn(&done, "b.svg");
}

fn help_and_dry_runs_leave_reports_alone() {
    for options in ["--help", "--dry-run", "--dry-run --timeout 10"] {
        let done = replay(&format!("--report badge=b.svg {options}")).file("b.svg", PASSED).on_reference(&[]);
        assert_eq!(done.read("b.svg"), PASSED, "{options}");
    }
}

fn no_output_replaces_an_input() {
    let host = json!({"servers": {"a": {"command": "true"}}}).to_string();
    for (words, input, text) in [
        ("audit t --report json=t", "t", TRACE),
        ("audit t --report json=new/../t", "t", TRACE),
        ("audit t --report json=soft", "t", TRACE),
        ("audit t --report json=hard", "t", TRACE),
        ("audit t --scenario ./t", "t", TRACE),
        ("merge r.json --report html=r.json", "r.json", REPORT),
        ("replay cases --report json=cases/a.yaml", "cases/a.yaml", PING),
        ("check --report json=mcproof.toml", "mcproof.toml", "timeout = '5s'"),
        ("check --config own --report json=own", "own", "timeout = '5s'"),
        ("check --mcp-config host --report json=host", "host", &host),
        ("check --report json=server.sh -- sh server.sh", "server.sh", "exit"),
    ] {
        let run = |words: &str| {
            let run = mcproof(words).file(input, text).prepare(|folder| {
                symlink(input, folder.join("soft")).unwrap();
                fs::hard_link(folder.join(input), folder.join("hard")).unwrap();
            });
            run.finish()
        };
        assert_eq!(run(words).gives_up(&["is an input"]).read(input), text, "{words}");
        let mistyped = words.replacen(' ', " --no-such-option ", 1);
        assert_eq!(run(&mistyped).exits(2).read(input), text, "{mistyped}");
    }
}

fn no_output_replaces_another() {
    for options in [
        "--trace kept --report json=kept",
        "--baseline kept --report json=kept",
        "--trace new --baseline ./new --update-baseline",
        "--report json=- --report html=/dev/stdout",
    ] {
        let done = replay(options).file("kept", "# ours").on_reference(&[]).gives_up(&["two outputs"]);
        assert_eq!(done.read("kept"), "# ours");
    }

    replay("--report json=/dev/null --report html=/dev/null").on_reference(&[]).exits(0);
    replay("--baseline /dev/null --update-baseline").on_reference(&[]).gives_up(&["needs a plain file"]);
}

fn a_link_is_followed_to_a_file_that_is_not_there_yet() {
    let links = ["report", "trace", "baseline"];
    let run = replay("--report json=report --trace trace --baseline baseline --update-baseline").file("site/index", "");
    let run = run.prepare(|folder| {
        for link in links {
            symlink(format!("site/{link}"), folder.join(link)).unwrap();
        }
    });
    let done = run.on_reference(&[]).exits(0);

    for link in links {
        assert!(done.path(link).is_symlink() && !done.read(&format!("site/{link}")).is_empty(), "{link}");
    }

    let looped = replay("--report json=loop").prepare(|folder| symlink("loop", folder.join("loop")).unwrap());
    assert!(looped.on_reference(&[]).exits(2).path("loop").is_symlink());
}

fn a_log_is_added_to_under_any_name() {
    for (option, redirection, written) in [
        ("--report json=/dev/stdout", ">log", "\"runs\""),
        ("--report json=/dev/stderr", ">log 2>&1", "\"runs\""),
        ("--report json=log", ">>log", "\"runs\""),
        ("--report json=/dev/fd/3", ">>log 3>&1", "\"runs\""),
        ("--trace /dev/stdout", ">log", "\"begin\""),
    ] {
        let script = format!("{{ echo earlier; \"$@\" && echo later; }} {redirection}");
        let log = replay(option).args(&["--", BINARY, "serve"]).through(&script).finish().exits(0).read("log");
        assert!(log.starts_with("earlier\n") && log.ends_with("later\n") && log.contains(written), "{option}:\n{log}");
    }
}

fn a_write_that_fails_fails_the_run() {
    const FULL_STDOUT: &str = "exec \"$@\" >/dev/full";
    let served = |options| replay(options).args(&["--", BINARY, "serve"]);
    for (run, cause) in [
        (served("--report json=-").through(FULL_STDOUT), "could not write to stdout"),
        (served("").through(FULL_STDOUT), "could not write to stdout"),
        (mcproof("schema report").through(FULL_STDOUT), "could not write to stdout"),
        (served("--trace /dev/full"), "could not write the whole trace"),
        (served("--report json=big").through("ulimit -f 1; exec \"$@\""), "could not write big"),
        (mcproof("audit t --side server --scenario /dev/full").file("t", TRACE), "could not write /dev/full"),
    ] {
        assert_contains(&run.finish().exits(2).stderr, cause);
    }
}
