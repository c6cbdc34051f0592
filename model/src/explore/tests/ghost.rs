//! The record against which the cache is judged.

use crate::{
    Caller::{First, Other},
    Digest, Method,
    explore::ghost::{Ghost, Objection::*, Topic},
    wire,
};
use serde_json::{Value, json};

fn about(topic: Topic, method: Method) -> Value {
    wire::notification(method.name(), json!({"uri": topic.uri()}))
}

/// After a read at the time 100 that lives for 50 ms, with these notifications before and after its response.
fn after(topic: Topic, scope: &str, [before, later]: [Option<Topic>; 2]) -> (Ghost, Digest) {
    let (mut ghost, result) = (Ghost::default(), json!({"ttlMs": 50, "cacheScope": scope}));
    ghost.sent(0, &wire::request(1.into(), Method::ReadResource.name(), json!({"uri": topic.uri()})));
    let [before, later] = [before, later].map(|topic| topic.map(|topic| about(topic, Method::ResourceUpdated)));
    for message in [before, Some(wire::result(1.into(), result.clone())), later].iter().flatten() {
        ghost.received(0, First, message, 100);
    }
    (ghost, Digest::of(&result))
}

#[test]
fn a_result_is_good_for_its_own_topic_until_it_expires() {
    let (ghost, result) = after(Topic::Counter, "public", [None; 2]);
    assert_eq!([149, 150].map(|now| ghost.objection(First, Topic::Counter, result, now)), [None, Some(Stale)]);
    assert_eq!(ghost.objection(First, Topic::Profile, result, 100), Some(Stale));
}

#[test]
fn a_notification_voids_its_own_topic_even_before_the_response() {
    for (changed, expected) in [(Topic::Counter, Some(Stale)), (Topic::Profile, None)] {
        for notices in [[Some(changed), None], [None, Some(changed)]] {
            let (ghost, result) = after(Topic::Counter, "public", notices);
            assert_eq!(ghost.objection(First, Topic::Counter, result, 100), expected, "{notices:?}");
        }
    }
}

#[test]
fn the_profile_is_personal_whatever_the_server_says() {
    for (topic, scope, expected) in [
        (Topic::Counter, "public", None),
        (Topic::Counter, "private", Some(Private)),
        (Topic::Profile, "public", Some(Private)),
    ] {
        let (ghost, result) = after(topic, scope, [None; 2]);
        assert_eq!([First, Other].map(|caller| ghost.objection(caller, topic, result, 100)), [None, expected]);
    }
}
