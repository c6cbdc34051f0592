//! A message that is out of shape is told exactly where.

use mcproof_model::{Method, Revision, Revision::*, shapes};
use serde_json::{Value, json};

fn problems(method: Method, revision: Revision, result: Value) -> String {
    let found = shapes::problems(shapes::result(method), &result, revision);
    found.iter().map(shapes::Problem::describe).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_wrong_block_of_content_is_named() {
    let audio = json!({"type": "audio", "data": "", "mimeType": "audio/wav"});
    let text = |annotations| json!({"type": "text", "text": "", "annotations": annotations});
    for (revision, block, expected) in [
        (R2, audio.clone(), ""),
        (R1, audio, "`content.1.type` is \"audio\", which only a later revision has"),
        (R1, json!({"type": "video"}), "`content.1.type` is \"video\", not \"text\" or \"image\" or \"resource\""),
        (R4, json!({}), "`content.1.type` is missing"),
        (R4, json!("hi"), "`content.1` is \"hi\", not an object"),
        (R4, json!({"type": "text", "text": 1}), "`content.1.text` is 1, not a string"),
        (R4, text(json!({"priority": 1})), ""),
        (R4, text(json!({"priority": 1.5})), "`content.1.annotations.priority` is 1.5, not a number from 0 to 1"),
        (
            R4,
            text(json!({"audience": ["bot"]})),
            "`content.1.annotations.audience.0` is \"bot\", not \"user\" or \"assistant\"",
        ),
    ] {
        let result = json!({"content": [{"type": "text", "text": ""}, block]});
        assert_eq!(problems(Method::CallTool, revision, result), expected);
    }
}

#[test]
fn a_member_counts_only_in_its_revisions() {
    let result = json!({"resultType": "complete", "content": [], "structuredContent": [1]});
    let found = [R2, R3, R5].map(|revision| problems(Method::CallTool, revision, result.clone()));
    assert_eq!(found, ["", "`structuredContent` is [1], not an object", ""]);
}

#[test]
fn each_member_of_a_map_is_looked_at_under_its_own_name() {
    let info = json!({"name": "a", "version": "1"});
    let result = json!({"protocolVersion": R4, "serverInfo": info, "capabilities": {"experimental": {"a/b": 1}}});
    assert_eq!(problems(Method::Initialize, R4, result), "`capabilities.experimental.a/b` is 1, not an object");
}

#[test]
fn an_empty_result_lacks_what_its_method_is_for() {
    for (method, revision, member) in [
        (Method::Discover, R5, "supportedVersions"),
        (Method::ListTools, R4, "tools"),
        (Method::ListResources, R4, "resources"),
        (Method::ListTemplates, R4, "resourceTemplates"),
        (Method::ListPrompts, R4, "prompts"),
        (Method::ReadResource, R4, "contents"),
        (Method::GetPrompt, R4, "messages"),
        (Method::Complete, R4, "completion"),
        (Method::Listen, R5, "_meta"),
        (Method::GetTask, R4, "status"),
        (Method::CancelTask, R4, "status"),
        (Method::ListTasks, R4, "tasks"),
    ] {
        assert!(problems(method, revision, json!({})).contains(&format!("`{member}` is missing")), "{method:?}");
    }
    for (method, member) in
        [(Method::ListRoots, "/roots"), (Method::CreateMessage, "/model"), (Method::Elicit, "/action")]
    {
        let found = shapes::problems(shapes::answer(method), &json!({}), R4);
        assert!(found.iter().any(|problem| problem.pointer == member), "{method:?}");
    }
}
