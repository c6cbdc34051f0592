//! What a client asks of the state, to choose its next step or to show it in a report.

use crate::run::{FIRST, OTHER, Run};
use mcproof_model::{
    waits::{CHANGE_DELAY, NOTIFICATION_DELAY},
    wire::RequestId,
    *,
};
use serde_json::{Value, json};
use std::time::Duration;

const TOOLS: Subject = Subject::List(ListKind::Tools);

fn facts(run: &Run) -> String {
    run.model.state().snapshot(FIRST).unwrap().facts().join(", ")
}

fn questions(run: &Run) -> Vec<(Option<Subject>, Duration)> {
    run.model.open_questions(FIRST).collect()
}

fn id(id: &Value) -> RequestId {
    RequestId::of(id).unwrap()
}

#[test]
fn a_snapshot_follows_a_session_from_its_opening_to_its_end() {
    let mut run = Run::open(Revision::V2025_11_25);
    assert_eq!(facts(&run), "not initialized, in flight: 0");
    run.negotiate(FIRST, "2025-11-25", "2025-11-25");
    assert_eq!(facts(&run), "negotiated, in flight: 0");
    run.inform(Method::Initialized, json!({}));
    run.list_tools(["a", "b"]);
    run.fetch(FIRST, Method::SubscribeResource, &json!({"uri": "note://a"}), json!({}));
    run.fetch(FIRST, Method::SetLevel, &json!({"level": "error"}), json!({}));
    run.notify(Method::ToolsChanged, json!({}));
    let known = "in flight: 0, tools: 2, subscriptions made: 1, announced as changed: 1, log level: error";
    assert_eq!(facts(&run), format!("session ready, {known}"));
    assert!(!run.connection().is_closing() && !run.model.state().is_lost(FIRST));
    run.tell(FIRST, EventKind::Closing);
    assert_eq!(facts(&run), format!("closing, {known}"));
    run.tell(FIRST, EventKind::Stopped);
    assert_eq!(facts(&run), format!("server lost, {known}"));
    run.tell(FIRST, EventKind::Closed);
    assert!(run.model.state().snapshot(FIRST).is_none() && run.model.state().is_lost(FIRST));
}

#[test]
fn a_snapshot_describes_a_request_that_is_alone_in_flight() {
    let mut run = Run::session();
    let call = run.send(FIRST, Method::ListTools, &json!({"_meta": {"progressToken": "p"}}));
    run.notify(Method::Progress, json!({"progressToken": "p", "progress": 0.5}));
    assert_eq!(facts(&run), "session ready, in flight: tools/list, progress: 0.5");
    run.inform(Method::Cancelled, json!({"requestId": call}));
    assert_eq!(facts(&run), "session ready, in flight: tools/list, progress: 0.5, cancelled");
    run.send(FIRST, Method::Ping, &json!({}));
    assert_eq!(facts(&run), "session ready, in flight: 2");
}

#[test]
fn an_unannounced_change_is_open_until_its_notification_comes() {
    let mut run = Run::session();
    run.wait(2000);
    run.list_tools(["a"]);
    run.call("a");
    assert_eq!(questions(&run), []);
    run.list_tools(["b"]);
    assert_eq!(questions(&run), [(Some(TOOLS), run.now() + NOTIFICATION_DELAY)]);
    run.notify(Method::ToolsChanged, json!({}));
    assert_eq!(run.connection().catalog().state(ListKind::Tools), protocol::ListState::Stale);
    assert_eq!(questions(&run), []);
}

#[test]
fn an_announced_change_that_does_not_show_is_looked_for_once_more() {
    let mut run = Run::session();
    run.wait(2000);
    run.list_tools(["a"]);
    run.call("a");
    run.notify(Method::ToolsChanged, json!({}));
    assert!(!run.connection().knows(ListKind::Tools));
    run.list_tools(["a"]);
    assert!(run.connection().knows(ListKind::Tools));
    assert_eq!(questions(&run), [(Some(TOOLS), run.now() + CHANGE_DELAY)]);
    run.wait(CHANGE_DELAY.as_millis() as u64);
    run.list_tools(["a"]);
    assert_eq!(questions(&run), []);
}

#[test]
fn a_departed_tool_that_still_runs_calls_for_a_listing_at_once() {
    let mut run = Run::new();
    run.list_tools(["a", "b"]);
    run.call("a");
    run.list_tools(["b"]);
    assert!(run.connection().catalog().departed_tools().eq(["a"]));
    run.call("a");
    assert_eq!(questions(&run), [(Some(TOOLS), Duration::ZERO)]);
    run.list_tools(["a", "b"]);
    assert_eq!(run.connection().catalog().departed_tools().count(), 0);
    assert_eq!(questions(&run), []);
}

#[test]
fn a_subscription_that_was_passed_over_calls_for_a_check_for_life() {
    let mut run = Run::new();
    let filter = json!({"toolsListChanged": true});
    let tags = [(); 2].map(|()| {
        let tag = json!({wire::SUBSCRIPTION_ID: run.send(FIRST, Method::Listen, &json!({"notifications": filter}))});
        run.notify(Method::Acknowledged, json!({"notifications": filter, "_meta": tag}));
        tag
    });
    run.wait(2000);
    run.call("a");
    run.notify(Method::ToolsChanged, json!({"_meta": tags[0]}));
    assert_eq!(questions(&run), [(None, run.now() + NOTIFICATION_DELAY)]);
    assert_eq!(facts(&run), "stateless, in flight: 2, subscriptions made: 2, announced as changed: 1");
}

#[test]
fn a_server_that_keeps_roots_is_given_time_to_ask_for_them_again() {
    let mut run = Run::session();
    run.receive(FIRST, wire::request("s".into(), Method::ListRoots.name(), json!({})));
    run.tell(FIRST, EventKind::Sent(Frame::of(wire::result("s".into(), json!({"roots": []}))), None));
    run.inform(Method::RootsChanged, json!({}));
    assert_eq!(questions(&run), [(None, NOTIFICATION_DELAY)]);
}

#[test]
fn a_change_with_no_write_opens_an_inquiry() {
    let mut run = Run::new();
    run.read("note://a", "old");
    run.call("write");
    run.read("note://a", "new");
    assert_eq!(run.model.open_inquiries().count(), 0);
    run.read("note://a", "newer");
    let open: Vec<_> = run.model.open_inquiries().collect();
    assert!(matches!(open[..], [(subject, inquiry)] if subject.key() == "note://a" && inquiry.changes_by_itself));
}

#[test]
fn a_question_from_the_server_belongs_to_the_only_call_in_flight() {
    let mut run = Run::session();
    run.list_tools(["a", "b"]);
    let call = run.send(FIRST, Method::CallTool, &json!({"name": "a"}));
    run.send(FIRST, Method::Ping, &json!({}));
    assert_eq!(run.connection().sole_call(), Some(&id(&call)));
    run.receive(FIRST, wire::request("s".into(), Method::ListRoots.name(), json!({})));
    assert!(run.connection().is_asking() && !run.model.is_flooded(FIRST));
    assert_eq!(["a", "b"].map(|tool| run.model.asks_for_input(tool)), [true, false]);
    run.tell(FIRST, EventKind::Sent(Frame::of(wire::result("s".into(), json!({"roots": []}))), None));
    assert!(!run.connection().is_asking());
    run.send(FIRST, Method::CallTool, &json!({"name": "b"}));
    assert_eq!(run.connection().sole_call(), None);
}

#[test]
fn only_a_call_that_was_given_up_on_may_still_be_asking() {
    for (method, is_answered, is_known) in
        [(Method::CallTool, false, false), (Method::CallTool, true, true), (Method::GetPrompt, false, true)]
    {
        let mut run = Run::session();
        let first = run.send(FIRST, method, &json!({"name": "a"}));
        match is_answered {
            true => run.receive(FIRST, wire::result(first, json!({"content": []}))),
            false => run.tell(FIRST, EventKind::GaveUp(id(&first))),
        }
        run.send(FIRST, Method::CallTool, &json!({"name": "b"}));
        assert_eq!(run.connection().sole_call().is_some(), is_known, "{method:?} {is_answered}");
    }
}

#[test]
fn a_version_that_the_server_offers_is_untried_until_it_is_asked_for() {
    let mut run = Run::open(Revision::V2025_11_25);
    assert_eq!(run.model.state().speaks_legacy(), None);
    run.negotiate(FIRST, "2025-11-25", "2025-06-18");
    assert_eq!(run.model.state().speaks_legacy(), Some(true));
    assert_eq!(run.model.state().untried_version(), Some("2025-06-18"));
    run.negotiate(OTHER, "2025-06-18", "2025-06-18");
    assert_eq!(run.model.state().untried_version(), None);
}

#[test]
fn lists_differ_once_two_connections_disagree() {
    for (name, differs) in [("a", false), ("b", true)] {
        let mut run = Run::new();
        run.tell(OTHER, EventKind::Opened(run.connection().link().clone()));
        for (connection, name) in [(FIRST, "a"), (OTHER, name)] {
            run.fetch(connection, Method::ListPrompts, &json!({}), json!({"prompts": [{"name": name}]}));
        }
        assert_eq!(run.model.lists_differ(), differs);
    }
}

#[test]
fn a_request_says_whether_it_is_awaited_and_whether_silence_is_judged() {
    let ping = r#"{"jsonrpc":"2.0","id":9,"method":"ping"}"#;
    let unknown = format!(r#"[{{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{{"name":"{ABSENT}"}}}}]"#);
    for (line, expected) in [
        (ping.to_owned(), (true, false)),
        (format!("[{ping}]"), (false, true)),
        (unknown, (false, false)),
        ("{".to_owned(), (false, true)),
    ] {
        let mut run = Run::open(Revision::V2025_03_26);
        run.negotiate(FIRST, "2025-03-26", "2025-03-26");
        run.inform(Method::Initialized, json!({}));
        run.tell(FIRST, EventKind::Sent(Frame::read(line.clone().into()), None));
        let (_, ask) = run.connection().pending_requests().next().unwrap();
        assert_eq!((ask.is_awaited(), ask.is_silence_judged()), expected, "{line}");
    }
}

#[test]
fn a_filter_keeps_what_it_asks_for_and_nothing_else() {
    let full = json!({"promptsListChanged": true, "resourceSubscriptions": ["note://a"], "taskIds": ["t"]});
    assert_eq!(Filter::read(&full).to_value(), full);
    assert_eq!(Filter::read(&json!({"toolsListChanged": false, "taskIds": []})).to_value(), json!({}));
}
