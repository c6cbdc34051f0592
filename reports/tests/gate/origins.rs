//! A finding is laid to the SDK only on evidence, and its origin changes no verdict.

use crate::*;
use mcproof_reports::{Origin, Sdk};
use pretty_assertions::assert_eq;

const CURSOR: &str = "pagination/invalid-cursor-code";

/// A server on this release of the Python SDK that takes a made-up cursor, as a bare one does.
fn taking_any_cursor(version: &str, own_code_ran: Option<bool>) -> Report {
    with(with_finding(clean(), CURSOR, &[]), |report| {
        report.runs[0].sdk = Some(Sdk { name: "mcp".into(), version: Some(version.into()) });

        let finding = &mut report.findings[0];
        finding.trigger = "invalid-cursor".into();
        finding.message = "The server answered a made-up cursor with a result, not error -32602.".into();
        finding.own_code_ran = own_code_ran;
    })
}

fn origin(report: Report) -> Origin {
    with(report, Report::attribute).findings[0].origin
}

#[test]
fn what_a_bare_server_does_too_is_laid_to_the_sdk() {
    assert_eq!(origin(taking_any_cursor("1.26.0", None)), Origin::Sdk);
    assert_eq!(origin(taking_any_cursor("1.27.3", None)), Origin::Sdk, "between two releases of the catalogue");
}

#[test]
fn what_a_careless_handler_does_too_needs_the_word_of_the_hook() {
    assert_eq!(origin(taking_any_cursor("2.4.1", None)), Origin::Unknown);
    assert_eq!(origin(taking_any_cursor("2.4.1", Some(false))), Origin::Sdk);
    assert_eq!(origin(taking_any_cursor("2.4.1", Some(true))), Origin::Server);
}

#[test]
fn nothing_is_laid_to_an_sdk_that_is_not_known() {
    assert_eq!(origin(with(taking_any_cursor("1.26.0", None), |report| report.runs[0].sdk = None)), Origin::Unknown);
    assert_eq!(origin(taking_any_cursor("99.0.0", None)), Origin::Unknown);
}

#[test]
fn a_missing_handler_is_not_laid_to_the_sdk_that_reports_it() {
    let refused_with = |code: i64| {
        with(taking_any_cursor("1.26.0", Some(false)), |report| {
            let text = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": code, "message": "No"}}).to_string();
            let event = json!({"direction": "received", "at": 1, "connection": 1, "text": text});
            report.findings[0].message = format!("The server answered a made-up cursor with error {code}.");
            report.findings[0].exchange.push(serde_json::from_value(event).unwrap());
        })
    };

    assert_eq!(origin(refused_with(-32603)), Origin::Sdk);
    assert_eq!(origin(refused_with(-32601)), Origin::Unknown);
}

#[test]
fn a_rule_about_handlers_is_laid_to_the_server() {
    assert_eq!(origin(with_finding(clean(), "tools/structured-matches-output-schema", &["a"])), Origin::Server);
}

#[test]
fn a_finding_of_the_sdk_fails_the_run_unless_the_sdk_is_ignored() {
    let mut report = with(taking_any_cursor("1.26.0", None), Report::attribute);
    report.fail_on.push(report.findings[0].level);
    assert!(report.fails());
    assert_holds(&report.findings[0].fix().unwrap(), "It comes from `mcp` 1.26.0");

    report.ignores_sdk = true;
    assert!(!report.fails());
    assert_eq!(report.runs[0].verdicts[CURSOR], Verdict::Fail);

    report.findings[0].origin = Origin::Unknown;
    assert!(report.fails());
}

#[test]
fn a_merged_report_that_calls_a_job_an_origin_opens() {
    let merged = Report::merge(vec![("a".into(), failing(&["a"])), ("b".into(), on_http(clean()))]).unwrap();
    assert!(merged.findings[0].job.is_some());

    let mut stored = serde_json::to_value(&merged).unwrap();
    stored["findings"][0]["origin"] = stored["findings"][0].as_object_mut().unwrap().remove("job").unwrap();

    assert_eq!(json::parse(&stored.to_string()).unwrap().findings, merged.findings);
}
