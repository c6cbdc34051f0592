//! The exploring client keeps to its bounds, and follows up on responses.

use crate::{
    Frame, ListKind, Method,
    Revision::*,
    explore::{
        client::Client,
        handles::{Handles, LATEST_CURSOR, LATEST_TASK},
        step::*,
    },
    wire,
};
use serde_json::{Value, json};

fn json_of(frame: Frame) -> Value {
    frame.value().clone()
}

/// The message that the client sends for the step, if it can take it.
fn takes(client: &mut Client, step: Step) -> Option<Value> {
    let Step::Take { action, params, .. } = step else { panic!("{step:?} is not an action") };
    client.take(action, params).map(json_of)
}

/// The message that the client sends after this result, if any.
fn follows_up(client: &mut Client, id: i64, result: Value) -> Option<Value> {
    let follow_up = client.receive(&wire::result(id.into(), result))?;
    client.follow_up(follow_up).map(json_of)
}

#[test]
fn the_handshake_is_finished_and_never_cancelled() {
    let mut client = Client::new(V2025_11_25);

    let opening = takes(&mut client, open(V2025_11_25)).unwrap();
    assert_eq!(opening["id"], 1);
    assert_eq!(opening["params"]["protocolVersion"], json!(V2025_11_25));
    assert_eq!(takes(&mut client, cancel(0)), None);

    assert_eq!(follows_up(&mut client, 1, json!({})).unwrap()["method"], Method::Initialized.name());
    assert_eq!(takes(&mut client, read(COUNTER)).unwrap()["id"], 2);
}

#[test]
fn requests_and_subscriptions_are_bounded_apart() {
    let mut client = Client::new(V2026_07_28);
    assert_eq!([(); 4].map(|()| takes(&mut client, read(COUNTER)).is_some()), [true, true, true, false]);
    assert_eq!([(); 3].map(|()| takes(&mut client, listen(json!({}))).is_some()), [true, true, false]);

    assert_eq!(takes(&mut client, cancel(1)).unwrap()["params"]["requestId"], 2);
    assert!(takes(&mut client, read(COUNTER)).is_some());

    assert_eq!(takes(&mut client, unsubscribe(COUNTER)).unwrap()["params"]["requestId"], 4);
    assert!(takes(&mut client, listen(json!({}))).is_some());
}

#[test]
fn a_subscription_is_awaited_until_its_own_acknowledgement() {
    let mut client = Client::new(V2026_07_28);
    takes(&mut client, listen(json!({})));

    for (id, awaited) in [(2, Some(Method::Listen)), (1, None)] {
        let params = json!({"_meta": {wire::SUBSCRIPTION_ID: id}});
        client.receive(&wire::notification(Method::Acknowledged.name(), params));
        assert_eq!(client.awaited(), awaited);
    }
}

#[test]
fn a_list_is_followed_to_its_last_page() {
    let mut client = Client::new(V2026_07_28);
    takes(&mut client, list(ListKind::Tools));

    assert_eq!(follows_up(&mut client, 1, json!({"nextCursor": "next"})).unwrap()["params"]["cursor"], "next");
    assert_eq!(follows_up(&mut client, 2, json!({})), None);
}

#[test]
fn a_list_that_never_ends_is_given_up() {
    let mut client = Client::new(V2026_07_28);
    takes(&mut client, list(ListKind::Tools));

    let last_page = (1..99).find(|id| follows_up(&mut client, *id, json!({"nextCursor": "more"})).is_none());
    assert_eq!(last_page, Some(8));
}

#[test]
fn a_placeholder_waits_for_the_server_to_give_its_value() {
    let mut handles = Handles::default();
    let poll = json!({"taskId": LATEST_TASK});
    let page = json!({"cursor": LATEST_CURSOR});
    assert_eq!([handles.fill_in(&poll), handles.fill_in(&page)], [None, None]);

    handles.learn(&json!({"resultType": "task", "taskId": "t"}), V2026_07_28);
    handles.learn(&json!({"nextCursor": "c"}), V2026_07_28);
    assert_eq!(handles.fill_in(&poll), Some(json!({"taskId": "t"})));
    assert_eq!(handles.fill_in(&page), Some(json!({"cursor": "c"})));
}
