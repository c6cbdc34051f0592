//! What scripts rely on: the JSON report, exit statuses, the rule book and mistakes in options.

use crate::run::{LEGACY, MODERN, assert_contains, mcproof, revisions};
use mcproof_model::{Revision, rules, wire};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

cases![
    the_json_report_has_its_members,
    fail_on_sets_the_gate,
    revisions_are_detected_or_chosen,
    output_in_a_pipe_is_plain,
    rules_lists_every_rule,
    explain_describes_a_rule_or_suggests_one,
    a_wrong_option_says_what_would_be_right,
];

fn the_json_report_has_its_members() {
    let run = mcproof(&format!("check --revision {MODERN} --call report --skip host --out saved"));
    let done = run.on_reference(&["--fault", "progress/increases"]).exits(1);
    let report: Value = serde_json::from_str(&done.json()).unwrap();
    let pick =
        |object: &Value, members: &[&str]| members.iter().map(|member| object[member].clone()).collect::<Value>();

    assert_eq!(report["format"], 1);
    assert!(report["requests"].as_u64().unwrap() > 50);

    let ([run], [finding]) = (wire::items(&report["runs"]), wire::items(&report["findings"])) else {
        panic!("not one run with one finding: {}", done.stdout)
    };
    assert_eq!(pick(run, &["revision", "transport"]), json!([MODERN, "stdio"]));
    assert_eq!(wire::members(&run["verdicts"]).count(), rules::of(mcproof_model::Side::Server).count());

    let verdicts = pick(&run["verdicts"], &["cache/hints-present", "progress/increases", "http/unknown-method-404"]);
    assert_eq!(verdicts, json!(["pass", "fail", "not-applicable"]));

    let members = pick(finding, &["rule", "level", "revision", "trigger"]);
    assert_eq!(members, json!(["progress/increases", "must", MODERN, "tools/call"]));
    assert_contains(&wire::text(&finding["message"]).to_lowercase(), "progress");

    let reproducer = wire::text(&finding["reproducer"]);
    assert!(reproducer.starts_with("saved/"));
    assert_contains(&done.read(reproducer), "call: report");
    assert_contains(&done.stdout, &format!("mcproof replay {reproducer}"));
}

fn fail_on_sets_the_gate() {
    let check =
        |fault, options| mcproof(&format!("check --revision {MODERN} {options}")).on_reference(&["--fault", fault]);
    let (must, should) = ("jsonrpc/unknown-method-is-error", "prompts/unknown-name-code");
    assert_eq!(check(should, "").exits(0).report().findings[0].rule, should);
    check(should, "--fail-on must,should").exits(1);
    check(must, "").exits(1);
    check(must, "--fail-on robustness").exits(0);
}

fn revisions_are_detected_or_chosen() {
    let spoken = |options, server: &[&str]| {
        revisions(&mcproof(&format!("check {options}")).on_reference(server).exits(0).report()).join(" ")
    };
    assert_eq!(spoken("", &[]), format!("{LEGACY} {MODERN}"));
    assert_eq!(spoken("", &["--revision", "2025-03-26"]), "2025-03-26");
    assert_eq!(spoken("", &["--revision", MODERN]), MODERN);
    assert_eq!(spoken("--revision all", &[]), Revision::ALL.map(Revision::date).join(" "));

    let done = mcproof("check --revision 2024-11-05").on_reference(&["--revision", LEGACY]);
    done.gives_up(&["could not speak 2024-11-05", LEGACY]);
}

fn output_in_a_pipe_is_plain() {
    let done = mcproof("check").on_mock(&json!({"name": "\u{1b}[2Jmock", "ping": ["\u{1b}[31m\u{7}"]})).exits(1);
    assert!(!done.stdout.contains(|character: char| character.is_control() && character != '\n'), "{:?}", done.stdout);
    assert_eq!(done.stderr, "");
}

fn rules_lists_every_rule() {
    let listed: Vec<Value> = serde_json::from_str(&mcproof("rules --json").finish().exits(0).stdout).unwrap();
    let ids: Vec<_> = listed.iter().map(|rule| wire::text(&rule["id"])).collect();
    assert_eq!(ids, rules::all().map(|rule| rule.id).collect::<Vec<_>>());

    let table = mcproof("rules").finish().exits(0).stdout;
    for id in &ids {
        assert_contains(&table, id);
    }
}

fn explain_describes_a_rule_or_suggests_one() {
    let text = mcproof("explain progress/increases").finish().exits(0).stdout;
    for part in ["progress/increases", "Fix", "must", "https://modelcontextprotocol.io/"] {
        assert_contains(&text, part);
    }

    mcproof("explain progress/increase").finish().gives_up(&["did you mean `progress/increases`?"]);
}

fn a_wrong_option_says_what_would_be_right() {
    for (option, advice) in [
        ("--timeout 10", "such as 500ms"),
        ("--revision 2025", LEGACY),
        ("--fail-on never", "robustness"),
        ("--report pdf=a.pdf", "the formats are: "),
        ("--env DEBUG", "NAME=VALUE"),
        ("--call [", "not a name or a glob"),
        ("--rate 5", "--url"),
    ] {
        mcproof(&format!("check {option}")).on_reference(&[]).gives_up(&[advice]);
    }
}
