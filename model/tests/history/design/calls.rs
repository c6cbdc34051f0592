//! What many calls of a tool have in common.

use super::{advised, listing, tool, verdict};
use crate::run::{FIRST, Run};
use mcproof_model::{ListKind::Tools, Method, Verdict, rules::design::*};
use serde_json::{Value, json};

const GUIDE: &str = "Write short sentences, name your sources, and put the conclusion first.";

fn said(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn failed(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": true})
}

fn call(run: &mut Run, name: &str, arguments: Value, result: Value) {
    run.fetch(FIRST, Method::CallTool, &json!({"name": name, "arguments": arguments}), result);
}

/// A run in which one tool gave these results, each for other arguments.
fn answering(output_schema: Option<Value>, results: impl IntoIterator<Item = Value>) -> Run {
    let mut tool = tool("t", "", json!({"city": {"type": "string"}}));
    tool.as_object_mut().unwrap().extend(output_schema.map(|schema| ("outputSchema".into(), schema)));
    let mut run = listing(Tools, [tool]);
    for (number, result) in results.into_iter().enumerate() {
        call(&mut run, "t", json!({"city": number.to_string()}), result);
    }
    run
}

#[test]
fn data_is_constant_only_if_it_outlasts_every_tool_that_writes() {
    let changed = GUIDE.replace("short", "long");
    for (name, last, has_written, is_offered, expected) in [
        ("get_guide", GUIDE, true, false, true),
        ("get_guide", GUIDE, false, false, false),
        ("get_guide", GUIDE, true, true, false),
        ("get_guide", &changed, true, false, false),
        ("get_status", GUIDE, true, false, false),
    ] {
        let mut run = listing(Tools, [name, "add_post"].map(|name| tool(name, "", json!({}))));
        (0..2).for_each(|_| call(&mut run, name, json!({}), said(GUIDE)));
        call(&mut run, "add_post", json!({}), if has_written { said("Done.") } else { failed("No.") });
        call(&mut run, name, json!({}), said(last));
        if is_offered {
            let contents = json!({"contents": [{"uri": "a://b", "text": GUIDE}]});
            run.fetch(FIRST, Method::ReadResource, &json!({"uri": "a://b"}), contents);
        }
        assert_eq!(advised(&mut run, &CONSTANT_DATA) == [name], expected, "{name} {has_written} {is_offered}");
    }
}

#[test]
fn a_tool_is_broken_only_if_its_arguments_make_no_difference() {
    let thrice = |text| vec![failed(text); 3];
    for (results, expected) in [
        (thrice("TypeError: undefined is no function"), Verdict::Fail),
        (thrice("The API key is missing."), Verdict::Fail),
        (thrice("服务内部异常"), Verdict::Fail),
        (thrice("Not found"), Verdict::Inconclusive),
        (thrice("We have no data for that city."), Verdict::Inconclusive),
        (thrice("城市不存在"), Verdict::Inconclusive),
        (["Kein 0", "Kein 1", "Kein 2"].map(failed).into(), Verdict::Inconclusive),
        ([thrice("Oops"), vec![said("Sunny.")], thrice("Oops")].concat(), Verdict::Pass),
        (vec![failed("Oops"); 2], Verdict::NotExercised),
    ] {
        assert_eq!(verdict(&mut answering(None, results.clone()), &CAN_SUCCEED), expected, "{results:?}");
    }
}

#[test]
fn json_needs_a_schema_if_it_is_all_that_a_tool_returns() {
    let structured = |content| json!({"content": [{"type": "text", "text": "[1]"}], "structuredContent": content});
    let schema = Some(json!({"type": "object"}));
    for (schema, results, expected) in [
        (None, [said("[1]"), said(" {\"a\": 1}")], true),
        (None, [said("[1]"), said("The text of another file.")], false),
        (None, [said("[FILE] a"), said("[FILE] b")], false),
        (None, [said("1"), said("2")], false),
        (schema.clone(), [(); 2].map(|()| structured(json!({"result": "[1]"}))), true),
        (schema, [(); 2].map(|()| structured(json!({"result": [1]}))), false),
    ] {
        assert_eq!(
            advised(&mut answering(schema, results.clone()), &JSON_HAS_SCHEMA) == ["t"],
            expected,
            "{results:?}"
        );
    }
}

#[test]
fn only_the_text_of_a_result_counts_towards_its_size() {
    let image = json!({"content": [{"type": "image", "mimeType": "image/png", "data": "aB1+".repeat(20_000)}]});
    for (result, tokens, expected) in [
        (said(&"word ".repeat(10_001)), 10_001, true),
        (said(&"word ".repeat(10_000)), 10_000, false),
        (image, 1, false),
    ] {
        let mut run = answering(None, [result, said("Short")]);
        assert_eq!(advised(&mut run, &RESULT_SMALL) == ["t"], expected);
        assert_eq!(run.model.context_cost().unwrap().results["t"], tokens);
    }
}

#[test]
fn the_largest_result_counts_whenever_it_comes_and_a_failure_has_none() {
    let embedded = json!({"content": [{"type": "resource", "resource": {"uri": "a://b", "text": "one two three"}}]});
    for (results, expected) in [(vec![said("one"), embedded, said("one two")], Some(3)), (vec![failed("No.")], None)] {
        assert_eq!(answering(None, results).model.context_cost().unwrap().results.get("t").copied(), expected);
    }
}
