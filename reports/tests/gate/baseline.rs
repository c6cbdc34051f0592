//! Which failures a baseline covers, when an entry is stale, and how the file is updated.

use crate::*;
use mcproof_reports::{Answers, Format, baseline::Baseline};
use pretty_assertions::assert_eq;

/// The report after it has been compared with this baseline.
fn compared(source: &str, report: Report) -> Report {
    with(report, |report| Baseline::parse(source).unwrap().apply("known.toml", report))
}

/// The baseline's text after `--update-baseline` with this report.
fn updated(source: &str, report: Report) -> String {
    Baseline::parse(source).unwrap().update(&compared(source, report)).source
}

/// The stale entries when the second report is compared with a baseline that was made from the first.
fn stale(first: Report, second: Report) -> Vec<String> {
    compared(&updated("", first), second).stale().map(|(_, stale)| stale.entry.clone()).collect()
}

#[test]
fn an_entry_is_for_one_rule_revision_subject_and_cause() {
    let source = updated("", failing(&["a"]));
    let expected = r#"
[[known]]
rule = "progress/increases"
revision = "2026-07-28"
subject = "a"
reason = ""
found = { by = "check", over = "stdio", call = ["a", "b"], trigger = "tools/call" }
"#;
    assert_eq!(source.split_once("format = 1\n").unwrap().1, expected);
    assert!(!compared(&source, failing(&["a"])).fails());
    assert_eq!(updated(&source, failing(&["a"])), source);

    let wider = compared(&source, failing(&["a", "b"]));
    assert!(wider.fails());
    assert_eq!(wider.findings[0].known.as_ref().unwrap().new_on, ["b"]);
    assert!(compared(&source, failing(&[])).findings[0].known.is_none(), "`a` is mended, and something else is not");
    assert!(compared(&source.replace("2026-07-28", "2025-11-25"), failing(&["a"])).fails());
    let by_client = with(failing(&["a"]), |report| report.findings[0].side = mcproof_model::Side::Client);
    assert!(compared(&source, by_client).findings[0].known.is_none());

    let crashes = updated("", crashing(&["invalid-json"]));
    assert!(!compared(&crashes, crashing(&["invalid-json"])).fails());
    assert!(compared(&crashes, crashing(&["invalid-json", "invalid-utf8"])).fails());
}

#[test]
fn a_narrower_run_may_show_a_known_failure_without_its_subject() {
    let narrower = with(failing(&[]), |report| report.jobs[0].call.clear());
    assert!(!compared(&updated("", failing(&["a"])), narrower).fails());
}

#[test]
fn an_entry_is_stale_once_its_rule_passes_in_the_same_way() {
    assert_eq!(stale(failing(&["a"]), clean()), ["progress/increases in 2026-07-28 on a"]);
    assert_eq!(stale(failing(&["a", "b"]), failing(&["b"])), ["progress/increases in 2026-07-28 on a"]);
    assert_eq!(stale(crashing(&["x", "y"]), crashing(&["y"])), ["robustness/no-crash in 2026-07-28, by x"]);
    assert_eq!(stale(failing(&["a"]), with(clean(), |wider| wider.jobs[0].call = ["all".into()].into())).len(), 1);
    assert!(compared(&updated("", failing(&["a"])), clean()).fails());
    let allowing = |call: &str, report| with(report, |report| report.jobs[0].call = [call.into()].into());
    assert_eq!(stale(allowing("(the fixtures)", failing(&["a"])), allowing("all", clean())), [""; 0]);
}

#[test]
fn an_entry_is_not_stale_when_the_run_went_another_way() {
    let ways: [fn(&mut Report); 11] = [
        |report| judge(report, RULE, Verdict::NotExercised),
        |report| judge(report, RULE, Verdict::Inconclusive),
        |report| report.jobs[0].call.retain(|call| call != "a"),
        |report| report.runs[0].tools.get_mut("a").unwrap().successes = 0,
        |report| report.ended_early = true,
        |report| report.interrupted = true,
        |report| report.jobs[0].scenarios_left_out.push("server/tools".into()),
        |report| *report = on_http(clean()),
        |report| *report = shard(1, 2, clean()),
        |report| *report = by("fuzz", clean()),
        |report| {
            for _ in 0..mcproof_model::MAX_FINDINGS_PER_RULE {
                add(report, RULE, &["b"]);
            }
        },
    ];
    for (index, way) in ways.into_iter().enumerate() {
        assert_eq!(stale(failing(&["a"]), with(clean(), way)), [""; 0], "way {index}");
    }
}

#[test]
fn an_entry_is_not_stale_while_its_part_of_the_server_fails() {
    for (trigger, subjects, down, results) in [
        ("prompts/list", &["a"][..], "prompts/list", 0),
        ("prompts/list", &[], "prompts/list", 5),
        ("ping", &["prompts/list"], "prompts/list", 0),
        ("unknown-prompt", &[], "prompts/list", 0),
        ("tools/call", &[], "tools/call", 0),
        ("completion/complete", &[], "completion/complete", 0),
    ] {
        let first = || with(failing(subjects), |report| report.findings[0].trigger = trigger.into());
        let second = |method: &str, results, errors| {
            with(clean(), |report| {
                report.runs[0].answers = [(down.into(), Answers { results: 1, errors: 0 })].into();
                report.runs[0].answers.insert(method.into(), Answers { results, errors });
            })
        };
        assert_eq!(stale(first(), second(down, results, 1)), [""; 0], "{trigger}");
        assert_eq!(stale(first(), second("resources/templates/list", 0, 1)).len(), 1, "{trigger}");
    }
}

#[test]
fn a_tool_that_refuses_every_call_does_not_show_that_it_refuses_odd_ones() {
    let first = || with(failing(&["a"]), |report| report.findings[0].trigger = "invalid-arguments".into());
    let down = with(clean(), |report| report.runs[0].tools.get_mut("a").unwrap().successes = 0);
    assert_eq!((stale(first(), down).len(), stale(first(), clean()).len()), (0, 1));
}

#[test]
fn sarif_has_no_result_for_a_known_failure() {
    let results = |report: Report| Format::Sarif.render(&report).matches("\"ruleId\"").count();
    for report in [failing(&["a"]), replayed("failed")] {
        assert_eq!(results(report.clone()), 1);
        assert_eq!(results(compared(&updated("", report.clone()), report)), 0);
    }
    assert_eq!(results(compared(&updated("", failing(&["a"])), failing(&["a", "b"]))), 1);
}

#[test]
fn a_race_or_a_fuzz_finding_that_does_not_recur_is_not_stale() {
    let race = with(failing(&["a"]), |report| report.findings[0].race = true);
    for (first, second) in
        [(race, clean()), (by("fuzz", failing(&["a"])), by("fuzz", clean())), (by("fuzz", failing(&["a"])), clean())]
    {
        let source = updated("", first);
        assert!(!compared(&source, second.clone()).fails());
        assert_eq!(updated(&source, second), source);
    }
}

#[test]
fn a_scenario_and_its_findings_are_stale_once_that_file_passes() {
    assert!(!compared(&updated("", replayed("failed")), replayed("failed")).fails());
    assert_eq!(stale(replayed("failed"), replayed("passed")), ["scenario/expectations in 2026-07-28 on a.yaml"]);
    assert_eq!(stale(replayed("failed"), replayed("skipped")), [""; 0]);
    let found = with(by("replay", failing(&["a"])), |report| report.findings[0].scenario = Some("a.yaml".into()));
    assert_eq!((stale(found.clone(), replayed("passed")).len(), stale(found, clean()).len()), (1, 0));
}

const WRITTEN: &str = r#"# Ours.
format = 1

# Progress

# About a.
[[known]]
rule = "progress/increases"
revision = "2026-07-28"
subject = "a"

[[known]]  # About b.
revision = 2026-07-28
rule = 'progress/increases'
# Inside.
subject = "b*"
reason = """The SDK's
fault"""

# The end.
"#;

#[test]
fn an_update_keeps_reasons_comments_and_line_endings() {
    let report = || with_finding(failing(&["b"]), "cache/hints-present", &[]);
    let judged = compared(WRITTEN, report());
    assert_eq!(judged.stale().map(|(_, stale)| stale.line).collect::<Vec<_>>(), [7]);
    assert_eq!(judged.findings[0].known.as_ref().unwrap().reasons, ["The SDK's\nfault"]);

    let source = updated(WRITTEN, report());
    let (start, end) = (WRITTEN.find("# About a").unwrap(), WRITTEN.find("[[known]]  #").unwrap());
    let kept = format!("{}{}", &WRITTEN[..start], &WRITTEN[end..]);
    assert_eq!(source.split_once("\n[[known]]\nrule = \"cache/hints-present\"").unwrap().0, kept);
    assert!(!compared(&source, report()).fails());
    assert_eq!(updated(&WRITTEN.replace('\n', "\r\n"), report()), source.replace('\n', "\r\n"));
    assert_eq!(updated(WRITTEN, clean()), "# Ours.\nformat = 1\n\n# Progress\n\n# The end.\n");
    assert!(updated("# Only this.", failing(&["a"])).starts_with("# Only this.\n"));
}

#[test]
fn a_subject_stays_text_in_the_file() {
    let report = || failing(&["\"\n[[known]]\\\u{1b}[2J\u{9b}\u{202e}\u{e0041}"]);
    let source = updated("", report());
    assert!(source.is_ascii() && !source.contains('\u{1b}'), "{source}");
    assert!(!compared(&source, report()).fails());
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    for (old, new, line, cause) in [
        ("format = 1", "format = 2", 2, "reads format 1"),
        ("format = 1", "", 1, "missing field `format`"),
        ("subject = \"a\"", "subjects = \"a\"", 10, "unknown field `subjects`"),
        ("subject = \"a\"", "subject = a", 10, "must be quoted"),
        ("'progress/increases'", "'progress/increase'", 14, "did you mean `progress/increases`?"),
        ("= 2026-07-28", "= 2026-07-29", 13, "the revisions are"),
        ("revision = \"2026-07-28\"\n", "", 7, "missing field `revision`"),
        ("# Inside.", "found = { by = \"hand\" }", 15, "expected one of `check`"),
    ] {
        let source = WRITTEN.replace(old, new);
        let Err(mistake) = Baseline::parse(&source) else { panic!("{new} was accepted") };
        assert_holds(&mistake.message, cause);
        assert_eq!(source[..mistake.offset].matches('\n').count() + 1, line, "{new}");
    }
}
