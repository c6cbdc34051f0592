//! The record against which the cache is judged.

use crate::{
    Caller::{First, Other},
    Digest, Method,
    explore::cache_record::{CacheRecord, Objection::*, Topic},
    wire,
};
use serde_json::{Value, json};

/// A result that lives for 50 ms.
fn result(scope: &str) -> Value {
    json!({"ttlMs": 50, "cacheScope": scope})
}

fn response(scope: &str) -> Value {
    wire::result(1.into(), result(scope))
}

fn update_of(topic: Topic) -> Value {
    wire::notification(Method::ResourceUpdated.name(), json!({"uri": topic.uri()}))
}

/// The record after the first caller has asked for the resource, and has received these messages at the time 100.
fn after_read(topic: Topic, received: &[Value]) -> CacheRecord {
    let mut record = CacheRecord::default();
    record.sent(0, &wire::request(1.into(), Method::ReadResource.name(), json!({"uri": topic.uri()})));

    for message in received {
        record.received(0, First, message, 100);
    }
    record
}

#[test]
fn a_result_is_good_for_its_own_topic_until_it_expires() {
    let record = after_read(Topic::Counter, &[response("public")]);
    let served = Digest::of(result("public"));

    assert_eq!(record.objection(First, Topic::Counter, served, 149), None);
    assert_eq!(record.objection(First, Topic::Counter, served, 150), Some(Stale));
    assert_eq!(record.objection(First, Topic::Profile, served, 100), Some(Stale));
}

#[test]
fn a_notification_invalidates_its_own_topic_even_before_the_response() {
    let served = Digest::of(result("public"));

    for (changed, expected) in [(Topic::Counter, Some(Stale)), (Topic::Profile, None)] {
        for received in [[update_of(changed), response("public")], [response("public"), update_of(changed)]] {
            let record = after_read(Topic::Counter, &received);
            assert_eq!(record.objection(First, Topic::Counter, served, 100), expected, "{received:?}");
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
        let record = after_read(topic, &[response(scope)]);
        let served = Digest::of(result(scope));

        assert_eq!(record.objection(First, topic, served, 100), None);
        assert_eq!(record.objection(Other, topic, served, 100), expected);
    }
}
