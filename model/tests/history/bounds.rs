//! The state stays bounded, and what it has forgotten is not held against the server.

use crate::run::{FIRST, Run};
use mcproof_model::{
    rules::server::{correlation::ID_MATCHES, limits::NOT_EXCEEDED, subscriptions::*},
    wire::RequestId,
    *,
};
use serde_json::{Value, json};

/// Says how many pages are followed of a list that never ends, up to twenty.
fn pages_followed(run: &mut Run, milliseconds_each: u64) -> Option<u32> {
    (1..=20).find(|page| {
        let params = if *page == 1 { json!({}) } else { json!({"cursor": (page - 1).to_string()}) };
        let id = run.send(FIRST, Method::ListPrompts, &params);
        run.wait(milliseconds_each);
        run.receive(FIRST, wire::result(id, json!({"prompts": [{"name": "a"}], "nextCursor": page.to_string()})));
        !run.connection().catalog().is_paging(ListKind::Prompts)
    })
}

#[test]
fn a_listing_is_given_up_after_a_minute_and_ten_pages() {
    for (milliseconds_each, expected) in [(1, None), (4000, Some(16)), (60_000, Some(11))] {
        let mut run = Run::session();
        assert_eq!(pages_followed(&mut run, milliseconds_each), expected);
        assert_eq!(run.has_found(&NOT_EXCEEDED), expected.is_some());
    }
}

#[test]
fn a_list_that_was_given_up_is_not_followed_again() {
    let mut run = Run::session();
    pages_followed(&mut run, 60_000);
    assert_eq!(pages_followed(&mut run, 1), Some(1));
}

fn ping(run: &mut Run, times: usize) {
    for _ in 0..times {
        run.wait(1);
        run.fetch(FIRST, Method::Ping, &json!({}), json!({}));
    }
}

#[test]
fn a_response_to_a_forgotten_request_is_excused_but_not_one_to_an_id_never_used() {
    let mut run = Run::session();
    run.list_tools(["a"]);
    let slow = run.send(FIRST, Method::CallTool, &json!({"name": "a"}));
    run.tell(FIRST, EventKind::GaveUp(RequestId::of(&slow).unwrap()));
    ping(&mut run, 520);
    let similar = wire::request(slow.to_string().into(), Method::Ping.name(), json!({}));
    run.tell(FIRST, EventKind::Sent(Frame::of(similar), None));
    run.receive(FIRST, wire::result(slow, json!({"content": []})));
    run.notify(Method::Progress, json!({"progressToken": "forgotten", "progress": 1}));
    assert_eq!(run.model.ledger().findings().iter().map(|finding| finding.rule.id).collect::<Vec<_>>(), [""; 0]);
    run.receive(FIRST, wire::result(9999.into(), json!({})));
    assert!(run.has_found(&ID_MATCHES));
}

#[test]
fn an_unknown_token_is_excused_only_if_a_call_was_given_up_on_and_forgotten() {
    for (is_given_up, pings) in [(true, 0), (false, 520)] {
        let mut run = Run::session();
        let call = run.send(FIRST, Method::CallTool, &json!({"name": "a"}));
        if is_given_up {
            run.tell(FIRST, EventKind::GaveUp(RequestId::of(&call).unwrap()));
        }
        ping(&mut run, pings);
        let before = run.model.ledger().findings().len();
        run.notify(Method::Progress, json!({"progressToken": "unknown", "progress": 1}));
        assert_eq!(run.model.ledger().findings().len(), before + 1);
    }
}

#[test]
fn recent_requests_are_remembered_when_old_ones_are_forgotten() {
    let mut run = Run::session();
    ping(&mut run, 520);
    run.receive(FIRST, wire::result(200.into(), json!({})));
    assert!(run.model.ledger().findings().is_empty());
    run.receive(FIRST, wire::result(300.into(), json!({})));
    assert!(!run.model.ledger().findings().is_empty());
}

#[test]
fn only_subscriptions_that_ended_long_ago_are_forgotten() {
    let filter = json!({"toolsListChanged": true});
    let listen = |run: &mut Run| {
        let id = run.send(FIRST, Method::Listen, &json!({"notifications": filter}));
        run.notify(Method::Acknowledged, json!({"notifications": filter, "_meta": {wire::SUBSCRIPTION_ID: id}}));
        id
    };
    let briefly = |run: &mut Run| {
        let id = listen(run);
        run.receive(FIRST, wire::result(id.clone(), json!({"_meta": {wire::SUBSCRIPTION_ID: id}})));
        id
    };
    let is_known = |run: &Run, id: &Value| run.connection().is_acknowledged(&RequestId::of(id).unwrap());
    let mut run = Run::new();
    let (open, old) = (listen(&mut run), briefly(&mut run));
    run.wait(1500);
    let recent = briefly(&mut run);
    (0..254).for_each(|_| _ = briefly(&mut run));
    assert!(is_known(&run, &old));
    briefly(&mut run);
    assert_eq!([open, old, recent].map(|id| is_known(&run, &id)), [true, false, true]);
    assert!(!run.has_found(&TAGGED));
}

#[test]
fn a_resource_is_watched_however_many_outputs_have_been() {
    let mut run = Run::session();
    let tool = json!({"name": "a", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    run.fetch(FIRST, Method::ListTools, &json!({}), json!({"tools": [tool]}));
    let arguments = |number: u32| json!({"number": number});
    for number in 0..300 {
        let params = json!({"name": "a", "arguments": arguments(number)});
        run.fetch(FIRST, Method::CallTool, &params, json!({"content": []}));
    }
    run.read("note://a", "a");
    let output = |number| Subject::Output("a".into(), Digest::of_json(&arguments(number)));
    let subjects = [output(0), output(299), Subject::Resource("note://a".into())];
    assert_eq!(subjects.map(|subject| run.model.has_seen(FIRST, &subject)), [true, false, true]);
}

#[test]
fn inquiries_and_accusations_do_not_grow_with_the_server() {
    let mut run = Run::session();
    let uris: Vec<_> = (0..140).map(|number| format!("note://{number}")).collect();
    let resources: Vec<_> = uris.iter().map(|uri| json!({"uri": uri, "name": "a"})).collect();
    run.fetch(FIRST, Method::ListResources, &json!({}), json!({"resources": resources}));
    for pair in uris.chunks(2) {
        run.read(&pair[0], "old");
        run.read(&pair[0], "new");
        let id = run.send(FIRST, Method::ReadResource, &json!({"uri": pair[1]}));
        run.receive(FIRST, wire::error(id, wire::RESOURCE_NOT_FOUND, "No"));
    }
    assert_eq!([run.model.open_inquiries().count(), run.model.open_questions(FIRST).count()], [64, 64]);
}

#[test]
fn a_session_that_subscribes_without_end_is_not_blamed_for_updates_of_what_was_forgotten() {
    let mut run = Run::session();
    for number in 0..5000 {
        run.fetch(FIRST, Method::SubscribeResource, &json!({"uri": format!("note://{number:04}")}), json!({}));
    }
    assert_eq!(run.connection().subscribed_uris().count(), 4096);
    assert!(run.connection().subscribed_uris().all(|uri| uri != "note://0000"));

    run.notify(Method::ResourceUpdated, json!({"uri": "note://0000"}));
    assert!(!run.has_found(&rules::server::deliveries::ONLY_WHEN_SUBSCRIBED));
}
