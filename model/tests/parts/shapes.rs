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
        (V2025_03_26, audio.clone(), ""),
        (V2024_11_05, audio, "`content.1.type` is \"audio\", which only a later revision has"),
        (
            V2024_11_05,
            json!({"type": "video"}),
            "`content.1.type` is \"video\", not \"text\" or \"image\" or \"resource\"",
        ),
        (V2025_11_25, json!({}), "`content.1.type` is missing"),
        (V2025_11_25, json!("hi"), "`content.1` is \"hi\", not an object"),
        (V2025_11_25, json!({"type": "text", "text": 1}), "`content.1.text` is 1, not a string"),
        (V2025_11_25, text(json!({"priority": 1})), ""),
        (
            V2025_11_25,
            text(json!({"priority": 1.5})),
            "`content.1.annotations.priority` is 1.5, not a number from 0 to 1",
        ),
        (
            V2025_11_25,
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
    let found =
        [V2025_03_26, V2025_06_18, V2026_07_28].map(|revision| problems(Method::CallTool, revision, result.clone()));
    assert_eq!(found, ["", "`structuredContent` is [1], not an object", ""]);
}

#[test]
fn each_member_of_a_map_is_looked_at_under_its_own_name() {
    let info = json!({"name": "a", "version": "1"});
    let result =
        json!({"protocolVersion": V2025_11_25, "serverInfo": info, "capabilities": {"experimental": {"a/b": 1}}});
    assert_eq!(
        problems(Method::Initialize, V2025_11_25, result),
        "`capabilities.experimental.a/b` is 1, not an object"
    );
}

#[test]
fn an_empty_result_lacks_what_its_method_is_for() {
    for (method, revision, member) in [
        (Method::Discover, V2026_07_28, "supportedVersions"),
        (Method::ListTools, V2025_11_25, "tools"),
        (Method::ListResources, V2025_11_25, "resources"),
        (Method::ListTemplates, V2025_11_25, "resourceTemplates"),
        (Method::ListPrompts, V2025_11_25, "prompts"),
        (Method::ReadResource, V2025_11_25, "contents"),
        (Method::GetPrompt, V2025_11_25, "messages"),
        (Method::Complete, V2025_11_25, "completion"),
        (Method::Listen, V2026_07_28, "_meta"),
        (Method::GetTask, V2025_11_25, "status"),
        (Method::CancelTask, V2025_11_25, "status"),
        (Method::ListTasks, V2025_11_25, "tasks"),
    ] {
        assert!(problems(method, revision, json!({})).contains(&format!("`{member}` is missing")), "{method:?}");
    }
    for (method, member) in
        [(Method::ListRoots, "/roots"), (Method::CreateMessage, "/model"), (Method::Elicit, "/action")]
    {
        let found = shapes::problems(shapes::answer(method), &json!({}), V2025_11_25);
        assert!(found.iter().any(|problem| problem.pointer == member), "{method:?}");
    }
}
