//! The model's cache keeps each of the client's `cache/*` requirements. Tests are named for their ids.
//!
//! `ttl-not-poll-interval` and `polling-has-jitter` are about when a client asks, which a cache does not decide.

use crate::run::{FIRST, OTHER, Run};
use mcproof_model::*;
use serde_json::{Value, json};

const READ: Method = Method::ReadResource;
const LIST: Method = Method::ListTools;

fn uri(name: &str) -> Value {
    json!({"uri": format!("note://{name}")})
}

fn cursor(cursor: &str) -> Value {
    json!({"cursor": cursor})
}

fn contents(text: &str, ttl: i64, scope: &str) -> Value {
    let contents = json!([{"uri": "note://a", "text": text}]);
    json!({"resultType": "complete", "ttlMs": ttl, "cacheScope": scope, "contents": contents})
}

fn page(next: &str, ttl: i64) -> Value {
    json!({"resultType": "complete", "ttlMs": ttl, "cacheScope": "public", "tools": [], "nextCursor": next})
}

#[test]
fn key_includes_params() {
    let mut run = Run::new();
    let note = run.fetch(FIRST, READ, &uri("a"), contents("a", 1000, "public"));
    let first = run.fetch(FIRST, LIST, &json!({}), page("", 1000));
    assert_eq!([run.served(FIRST, READ, &uri("a")), run.served(FIRST, LIST, &json!({}))], [note, first]);
    assert_eq!(run.served(FIRST, READ, &uri("b")), None);
    assert_eq!(run.served(FIRST, LIST, &cursor("")), None);
    assert_eq!(run.served(FIRST, Method::ListPrompts, &json!({})), None);
}

#[test]
fn round_trip_results_not_cached() {
    for retry in [json!({"uri": "note://a", "requestState": "s"}), json!({"uri": "note://a", "inputResponses": {}})] {
        let mut run = Run::new();
        let interim =
            json!({"resultType": "input_required", "requestState": "s", "ttlMs": 1000, "cacheScope": "public"});
        run.fetch(FIRST, READ, &uri("a"), interim);
        run.fetch(FIRST, READ, &retry, contents("a", 1000, "public"));
        assert_eq!(run.served(FIRST, READ, &uri("a")), None);
        run.fetch(FIRST, READ, &uri("a"), contents("a", 1000, "public"));
        assert_eq!(run.served(FIRST, READ, &retry), None);
    }
}

#[test]
fn zero_ttl_is_stale() {
    let mut missing = contents("new", 0, "public");
    missing.as_object_mut().unwrap().remove("ttlMs");
    for result in [contents("new", 0, "public"), contents("new", -5, "public"), missing] {
        let mut run = Run::new();
        run.fetch(FIRST, READ, &uri("a"), contents("old", 1000, "public"));
        run.fetch(FIRST, READ, &uri("a"), result);
        assert_eq!(run.served(FIRST, READ, &uri("a")), None);
    }
}

#[test]
fn fresh_within_ttl() {
    let mut run = Run::new();
    let id = run.send(FIRST, READ, &uri("a"));
    // Freshness counts from the response, not from the request.
    run.wait(500);
    run.receive(FIRST, wire::result(id, contents("a", 1000, "private")));
    run.wait(999);
    assert_eq!(run.served(FIRST, READ, &uri("a")), Some(Digest::of(contents("a", 1000, "private"))));
}

#[test]
fn refetch_when_stale() {
    let mut run = Run::new();
    run.fetch(FIRST, READ, &uri("a"), contents("old", 1000, "public"));
    run.wait(1000);
    assert_eq!(run.served(FIRST, READ, &uri("a")), None);
    let new = run.fetch(FIRST, READ, &uri("a"), contents("new", 1000, "public"));
    assert_eq!(run.served(FIRST, READ, &uri("a")), new);
}

#[test]
fn private_not_shared() {
    let mut run = Run::new();
    let mine = run.fetch(FIRST, READ, &uri("a"), contents("mine", 1000, "private"));
    assert_eq!(run.served(OTHER, READ, &uri("a")), None);
    let theirs = run.fetch(OTHER, READ, &uri("a"), contents("theirs", 1000, "private"));
    assert_eq!([FIRST, OTHER].map(|connection| run.served(connection, READ, &uri("a"))), [mine, theirs]);
    let public = run.fetch(FIRST, READ, &uri("b"), contents("anyone's", 1000, "public"));
    assert_eq!(run.served(OTHER, READ, &uri("b")), public);
}

#[test]
fn notification_invalidates() {
    let mut run = Run::new();
    run.fetch(FIRST, READ, &uri("a"), contents("mine", 1000, "private"));
    run.fetch(OTHER, READ, &uri("a"), contents("theirs", 1000, "private"));
    let unrelated = run.fetch(FIRST, READ, &uri("b"), contents("b", 1000, "public"));
    let tools = run.fetch(FIRST, LIST, &json!({}), page("2", 1000));
    run.fetch(FIRST, LIST, &cursor("2"), page("3", 1000));
    run.notify(Method::ResourceUpdated, uri("a"));
    assert_eq!([FIRST, OTHER].map(|connection| run.served(connection, READ, &uri("a"))), [None, None]);
    assert_eq!(run.served(FIRST, LIST, &json!({})), tools);
    run.notify(Method::ToolsChanged, json!({}));
    assert_eq!([json!({}), cursor("2")].map(|params| run.served(FIRST, LIST, &params)), [None, None]);
    assert_eq!(run.served(FIRST, READ, &uri("b")), unrelated);
}

#[test]
fn notification_invalidates_a_result_that_is_still_in_flight() {
    let mut run = Run::new();
    let id = run.send(FIRST, READ, &uri("a"));
    run.notify(Method::ResourceUpdated, uri("a"));
    run.receive(FIRST, wire::result(id, contents("old", 1000, "public")));
    assert_eq!(run.served(FIRST, READ, &uri("a")), None);
}

#[test]
fn expired_page_refetched() {
    let mut run = Run::new();
    let first = run.fetch(FIRST, LIST, &json!({}), page("2", 5000));
    run.fetch(FIRST, LIST, &cursor("2"), page("3", 1000));
    run.wait(1000);
    assert_eq!([json!({}), cursor("2")].map(|params| run.served(FIRST, LIST, &params)), [first, None]);
    let second = run.fetch(FIRST, LIST, &cursor("2"), page("4", 1000));
    assert_eq!([json!({}), cursor("2")].map(|params| run.served(FIRST, LIST, &params)), [first, second]);
}

#[test]
fn snapshot_from_start() {
    let mut run = Run::new();
    run.fetch(FIRST, LIST, &json!({}), page("old", 1000));
    run.fetch(FIRST, LIST, &cursor("old"), page("end", 1000));
    let first = run.fetch(FIRST, LIST, &json!({}), page("new", 1000));
    assert_eq!([json!({}), cursor("new")].map(|params| run.served(FIRST, LIST, &params)), [first, None]);
}

#[test]
fn bad_cursor_restarts() {
    let mut run = Run::new();
    run.fetch(FIRST, LIST, &json!({}), page("2", 1000));
    let second = run.fetch(FIRST, LIST, &cursor("2"), page("3", 1000));
    assert_eq!(run.served(FIRST, LIST, &cursor("2")), second);
    // A failure with no cursor says nothing of the pages held.
    let id = run.send(FIRST, LIST, &json!({}));
    run.receive(FIRST, wire::error(id, wire::INTERNAL_ERROR, "Busy"));
    assert_eq!(run.served(FIRST, LIST, &cursor("2")), second);
    let id = run.send(FIRST, LIST, &cursor("3"));
    run.receive(FIRST, wire::error(id, wire::INVALID_PARAMS, "Unknown cursor"));
    assert_eq!([json!({}), cursor("2")].map(|params| run.served(FIRST, LIST, &params)), [None, None]);
}
