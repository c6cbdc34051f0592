//! The exploring client keeps to the rules and to its bounds.

use crate::{
    ListKind, Method,
    Revision::*,
    explore::{client::Client, step::*},
    wire,
};
use serde_json::{Value, json};

fn takes(client: &mut Client, step: Step) -> Option<Value> {
    client.act(&step.act, false)
}

fn answer(client: &mut Client, id: i64, result: Value) -> Option<Value> {
    client.hear(&wire::result(id.into(), result))
}

fn tools(name: &str, cursor: Option<&str>) -> Value {
    json!({"tools": [{"name": name}], "nextCursor": cursor})
}

#[test]
fn a_session_is_opened_once_and_before_all_else() {
    let mut client = Client::new(V2025_11_25);
    assert_eq!(takes(&mut client, read(COUNTER)), None);
    let opening = takes(&mut client, Act::Greet.into()).unwrap();
    assert_eq!((&opening["id"], &opening["params"]["protocolVersion"]), (&json!(1), &json!(V2025_11_25)));
    assert_eq!([takes(&mut client, Act::Greet.into()), takes(&mut client, Act::Cancel(0).into())], [None, None]);
    assert_eq!(answer(&mut client, 1, json!({})).unwrap()["method"], Method::Initialized.name());
    assert_eq!(takes(&mut client, read(COUNTER)).unwrap()["id"], 2);
}

#[test]
fn requests_and_subscriptions_are_bounded_apart() {
    let mut client = Client::new(V2026_07_28);
    assert_eq!([(); 4].map(|()| takes(&mut client, read(COUNTER)).is_some()), [true, true, true, false]);
    assert_eq!([(); 3].map(|()| takes(&mut client, listen(json!({}))).is_some()), [true, true, false]);
    assert_eq!(takes(&mut client, Act::Cancel(1).into()).unwrap()["params"]["requestId"], 2);
    assert!(takes(&mut client, read(COUNTER)).is_some());
}

#[test]
fn a_subscription_is_awaited_until_its_own_acknowledgement() {
    let mut client = Client::new(V2026_07_28);
    takes(&mut client, listen(json!({})));
    for (id, awaited) in [(2, Some(Method::Listen)), (1, None)] {
        client.hear(&wire::notification(Method::Acknowledged.name(), json!({"_meta": {wire::SUBSCRIPTION_ID: id}})));
        assert_eq!(client.awaited(), awaited);
    }
}

#[test]
fn only_the_tools_of_a_whole_and_current_listing_are_called() {
    let changed = wire::notification(Method::ToolsChanged.name(), Value::Null);
    let may_call = |client: &Client| ["a", "b"].map(|name| takes(&mut client.clone(), call(name)).is_some());
    let mut client = Client::new(V2026_07_28);
    takes(&mut client, list(ListKind::Tools));
    assert_eq!(answer(&mut client, 1, tools("a", Some("next"))).unwrap()["params"]["cursor"], "next");
    assert_eq!(may_call(&client), [false, false]);
    let mut overtaken = client.clone();
    overtaken.hear(&changed);
    for (client, expected) in [(&mut client, true), (&mut overtaken, false)] {
        assert_eq!(answer(client, 2, tools("b", None)), None);
        assert_eq!(may_call(client), [expected; 2]);
    }
    client.hear(&changed);
    assert_eq!(may_call(&client), [false, false]);
    assert!(client.act(&call("a").act, true).is_some());
}

#[test]
fn a_list_that_never_ends_is_given_up() {
    let mut client = Client::new(V2026_07_28);
    takes(&mut client, list(ListKind::Tools));
    assert_eq!((1..99).find(|id| answer(&mut client, *id, tools("a", Some("more"))).is_none()), Some(8));
}

#[test]
fn a_request_about_the_latest_task_waits_for_one() {
    let (mut client, poll) = (Client::new(V2026_07_28), request(Method::GetTask, json!({"taskId": LATEST_TASK})));
    assert_eq!(takes(&mut client, poll.clone()), None);
    takes(&mut client, read(COUNTER));
    answer(&mut client, 1, json!({"resultType": "task", "taskId": "t"}));
    assert_eq!(takes(&mut client, poll).unwrap()["params"]["taskId"], "t");
}
