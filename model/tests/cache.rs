//! The model's cache keeps each of the client's `cache/*` requirements. Tests are named for their ids.
//!
//! `ttl-not-poll-interval` and `polling-has-jitter` are about when a client asks, which a cache does not decide.

use mcproof_model::*;
use serde_json::{Value, json};
use std::time::Duration;

const FIRST: ConnectionId = ConnectionId(0);
const OTHER: ConnectionId = ConnectionId(1);
const READ: Method = Method::ReadResource;
const LIST: Method = Method::ListTools;

/// Two callers of one server.
#[derive(Default)]
struct Run {
    model: Model,
    now: Duration,
    id: i64,
}

impl Run {
    fn new() -> Self {
        let mut run = Self::default();
        for (connection, caller) in [(FIRST, Caller::First), (OTHER, Caller::Other)] {
            let (transport, process, revision) = (Transport::Stdio, ProcessId(0), Revision::NEWEST);
            let link = Link { transport, process, caller, revision, access: Access::Local, scratch: None };
            run.tell(connection, What::Opened(link));
        }
        run
    }

    fn tell(&mut self, connection: ConnectionId, what: What) {
        self.model.step(&Event { mark: Mark(0), at: self.now, connection, what });
    }

    fn send(&mut self, connection: ConnectionId, method: Method, params: &Value) -> Value {
        let mut params = params.clone();
        params["_meta"] = wire::request_meta(Revision::NEWEST, json!({}));
        self.id += 1;
        self.tell(connection, What::Sent(Frame::of(wire::request(self.id.into(), method.name(), params)), None));
        self.id.into()
    }

    fn receive(&mut self, connection: ConnectionId, message: Value) {
        self.tell(connection, What::Received(Frame::of(message), None));
    }

    /// Returns the digest by which the cache would know the result.
    fn fetch(&mut self, connection: ConnectionId, method: Method, params: &Value, result: Value) -> Option<Digest> {
        let id = self.send(connection, method, params);
        self.receive(connection, wire::result(id, result.clone()));
        Some(Digest::of(&result))
    }

    fn notify(&mut self, method: Method, params: Value) {
        self.receive(FIRST, wire::notification(method.name(), params));
    }

    fn wait(&mut self, milliseconds: u64) {
        self.now += Duration::from_millis(milliseconds);
    }

    fn served(&self, connection: ConnectionId, method: Method, params: &Value) -> Option<Digest> {
        self.model.state().cached(connection, &CacheKey::of(method, params)?, self.now)
    }
}

fn uri(name: &str) -> Value {
    json!({"uri": format!("note://{name}")})
}

fn cursor(cursor: &str) -> Value {
    json!({"cursor": cursor})
}

fn contents(text: &str, ttl: i64, scope: &str) -> Value {
    json!({"resultType": "complete", "ttlMs": ttl, "cacheScope": scope, "contents": [{"uri": "note://a", "text": text}]})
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
    let id = run.send(FIRST, LIST, &cursor("3"));
    run.receive(FIRST, wire::error(id, wire::INVALID_PARAMS, "Unknown cursor"));
    assert_eq!([json!({}), cursor("2")].map(|params| run.served(FIRST, LIST, &params)), [None, None]);
}
