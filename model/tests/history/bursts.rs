//! A server may send only so many messages that answer nothing.

use crate::run::{FIRST, Run};
use mcproof_model::{
    Method,
    limits::{ALLOWANCE, BURST},
    wire,
};
use serde_json::{Value, json};

/// A connection on which the server has sent as many notifications as it may.
fn at_the_limit() -> Run {
    let mut run = Run::new();
    notify(&mut run, BURST);
    run
}

fn notify(run: &mut Run, times: u32) {
    for _ in 0..times {
        run.notify(Method::Other, Value::Null);
    }
}

fn bursts(run: &Run) -> Vec<&'static str> {
    let findings = run.model.ledger().findings().iter();
    findings.filter(|finding| finding.facet == "rate").map(|finding| finding.rule.id).collect()
}

#[test]
fn a_burst_is_reported_once_under_the_kind_of_message_that_goes_over_the_limit() {
    for (method, rule) in [
        (Method::Progress, "progress/rate-limited"),
        (Method::Log, "logging/rate-limited"),
        (Method::ToolsChanged, "limits/not-exceeded"),
    ] {
        let mut run = at_the_limit();
        assert!(bursts(&run).is_empty());

        run.notify(method, json!({}));
        run.notify(Method::Log, json!({}));
        assert_eq!(bursts(&run), [rule]);
    }
}

#[test]
fn notifications_and_requests_are_counted_apart() {
    let ping = |run: &mut Run| run.receive(FIRST, wire::request(1.into(), "ping", Value::Null));

    let mut run = at_the_limit();
    for _ in 0..BURST {
        ping(&mut run);
    }
    assert!(bursts(&run).is_empty());

    run.notify(Method::Log, json!({}));
    assert_eq!(bursts(&run), ["logging/rate-limited"]);
    assert!(!run.model.is_flooded(FIRST));

    ping(&mut run);
    assert_eq!(bursts(&run), ["logging/rate-limited", "limits/not-exceeded"]);
    assert!(run.model.is_flooded(FIRST));
}

#[test]
fn each_second_and_each_message_of_the_client_earns_an_allowance_once() {
    for (seconds, messages) in [(2, 0), (1, 1), (0, 2)] {
        let mut run = at_the_limit();
        run.wait(seconds * 1000);
        for _ in 0..messages {
            run.inform(Method::Cancelled, json!({"requestId": 1}));
        }

        notify(&mut run, 2 * ALLOWANCE);
        assert!(bursts(&run).is_empty());

        run.notify(Method::Log, json!({}));
        assert_eq!(bursts(&run), ["logging/rate-limited"]);
    }
}
