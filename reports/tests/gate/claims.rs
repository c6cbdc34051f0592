//! No format claims more than was exercised, or lets advice bury a violation.

use crate::*;
use mcproof_model::{Level, Side};
use mcproof_reports::{Format, Known, terminal};
use pretty_assertions::assert_eq;

fn between<'a>(text: &'a str, start: &str) -> &'a str {
    text.split_once(start).unwrap().1.split('<').next().unwrap()
}

#[test]
fn the_badge_and_the_certificate_say_what_was_left_out() {
    type Case = (fn(&mut Report), &'static str, &'static str, &'static str);
    let cases: [Case; 13] = [
        (|_| {}, "passed", "passed · 2/2 MUST exercised", "The whole suite ran"),
        (
            |report| judge(report, RULE, Verdict::NotExercised),
            "passed",
            "passed · 1/2 MUST exercised",
            "0 broken of 1 MUST check exercised",
        ),
        (
            |report| report.runs[0].tools_left_out.push("wipe".into()),
            "passed",
            "passed · 2/2 MUST exercised · 1 tool not called",
            "1 tool not called: wipe.",
        ),
        (
            |report| report.runs[0].tools.get_mut("a").unwrap().successes = 0,
            "passed",
            "passed · 2/2 MUST exercised · 1 tool never succeeded",
            "no result was judged: a.",
        ),
        (
            |report| {
                report
                    .runs
                    .push(mcproof_reports::Run { transport: mcproof_model::Transport::Http, ..report.runs[0].clone() })
            },
            "partial",
            "partial · 4/4 MUST exercised · suite not run",
            "was not run in 2026-07-28 over http.",
        ),
        (
            |report| {
                *report = with(by("audit", clean()), |report| {
                    (report.runs[0].side, report.runs[0].verdicts) = (Side::Client, Default::default())
                })
            },
            "partial",
            "partial · 0/0 MUST exercised · suite not run",
            "was not run.",
        ),
        (|report| report.ended_early = true, "unfinished", "unfinished · ended early", "The run ended early"),
        (|report| report.interrupted = true, "unfinished", "unfinished · interrupted", "was interrupted"),
        (
            |report| report.jobs[0].skip.push("cache".into()),
            "partial",
            "partial · 2/2 MUST exercised · only a selection",
            "limited by --skip cache.",
        ),
        (
            |report| *report = shard(2, 3, clean()),
            "partial",
            "partial · 2/2 MUST exercised · shard 2 of 3",
            "shard 2 of 3",
        ),
        (
            |report| *report = by("fuzz", clean()),
            "partial",
            "partial · 2/2 MUST exercised · suite not run",
            "was not run",
        ),
        (
            |report| *report = with(failing(&["a"]), |report| report.findings[0].known = Some(Known::default())),
            "failed",
            "1 rule broken",
            "Known failure",
        ),
        (
            |report| *report = with(failing(&["a"]), |report| report.fail_on = vec![Level::Robustness]),
            "failed",
            "1 rule broken",
            "Failure, not gated",
        ),
    ];
    for (change, standing, badge, sentence) in cases {
        let report = with(clean(), change);
        assert!(!report.fails());
        assert_eq!(between(&Format::Badge.render(&report), "<title>"), format!("MCP 2026-07-28: {badge}"));
        let page = Format::Html.render(&report);
        assert_eq!(between(&page, "id=\"standing\">"), standing);
        assert_holds(&page, sentence);
    }
}

#[test]
fn every_format_says_when_the_client_is_at_fault() {
    let report = with(clean(), |report| {
        report.runs.insert(0, mcproof_reports::Run { side: Side::Client, ..report.runs[0].clone() });
        let index = add(report, "invariant/listed-before-called", &["a"]);
        (report.findings[index].side, report.findings[index].line) = (Side::Client, Some("a.jsonl:7".into()));
    });
    for (format, part) in [
        (Format::Junit, "classname=\"mcproof.2026-07-28 over stdio, client\">\n            <failure"),
        (Format::Sarif, "\"ruleId\": \"client:invariant/listed-before-called\""),
        (Format::Markdown, "(client; invariant; 2026-07-28)"),
        (Format::Github, "(client; invariant; 2026-07-28),file=a.jsonl,line=7::"),
        (Format::Html, "The client's fault"),
        (Format::Badge, "1 rule broken by the client"),
    ] {
        assert_holds(&format.render(&report), part);
    }
}

#[test]
fn advice_is_grouped_and_comes_after_a_violation() {
    let report = |pieces: usize| {
        with(clean(), |report| {
            for piece in 0..pieces {
                let index = add(report, "cache/hints-present", &[&format!("tool{piece}")]);
                report.findings[index].level = Level::Advice;
                report.findings[index].message = "x".repeat(piece % 7 + 1);
            }
            add(report, RULE, &["a"]);
        })
    };
    let all = |report: &Report| {
        let formats = [Format::Junit, Format::Sarif, Format::Markdown, Format::Github, Format::Html];
        formats.map(|format| format.render(report)).into_iter().chain([terminal::render(report)]).collect::<Vec<_>>()
    };
    for (few, many) in all(&report(14)).iter().zip(all(&report(200))) {
        assert_eq!(many.lines().count(), few.lines().count(), "{many}");
        let body = many.split_once("\"results\"").map_or(many.as_str(), |(results, _)| &many[results.len()..]);
        assert!(body.find(RULE).unwrap() < body.find("cache/hints-present").unwrap(), "{many}");
    }
}

#[test]
fn a_job_summary_stays_within_githubs_limit() {
    let report = with(clean(), |report| {
        for _ in 0..100 {
            let index = add(report, RULE, &[]);
            report.findings[index].stderr = Some("語".repeat(5000) + "\n");
            report.findings[index].repeat = Some("語".repeat(5000));
        }
    });
    let summary = Format::Markdown.render(&report);
    assert!(summary.len() < 1 << 20);
    assert_holds(&summary, "have 75 more");
}
