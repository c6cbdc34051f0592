//! Names, annotations and costs.

use super::{advised, draws, list, listing, tool, verdict};
use crate::run::FIRST;
use mcproof_model::{ListKind::*, Method, Verdict, naming, rules::design::*, tokens};
use serde_json::json;

#[test]
fn a_resource_that_commands_a_write_differs_from_one_about_a_write() {
    for (uri, name, expected) in [
        ("blog://posts/{id}/delete", "post", true),
        ("blog://posts/{id}?action=publish", "post", true),
        ("db://cache", "clearCache", true),
        ("db://reset", "Start again", true),
        ("blog://p/{id}", "删除文章", true),
        ("blog://p/{id}", "已删除文章", false),
        ("blog://p/{id}", "更新日志", false),
        ("blog://posts/{delete}", "posts", false),
        ("blog://deleted-posts", "deleted_posts", false),
        ("app://last-update", "last_update", false),
        ("app://update-history", "update_history", false),
        ("app://weather_update", "weather_update", false),
        ("kb://guides/delete-account", "delete-account", false),
        ("kb://articles/7", "Delete an account", false),
        ("repo://src/create_user.py", "create_user.py", false),
        ("file:///sql/drop", "drop", false),
    ] {
        assert_eq!(
            draws(&RESOURCE_READS, Templates, [json!({"uriTemplate": uri, "name": name})]),
            expected,
            "{uri} {name}"
        );
        assert!(!expected || naming::may_write(uri) || naming::may_write(name), "{uri} {name} would be read");
    }
}

#[test]
fn a_resource_that_a_call_may_have_made_is_not_blamed_for_its_name() {
    for (has_called, expected) in [(false, vec!["notes://delete"]), (true, vec![])] {
        let mut run = listing(Tools, [tool("add_note", "Stores a note.", json!({}))]);
        if has_called {
            run.fetch(FIRST, Method::CallTool, &json!({"name": "add_note"}), json!({"content": []}));
        }
        list(&mut run, Resources, [json!({"uri": "notes://delete", "name": "delete"})]);
        assert_eq!(advised(&mut run, &RESOURCE_READS), expected);
    }
}

#[test]
fn hints_have_to_fit_each_other_and_the_name() {
    for (name, read_only, destructive, expected) in [
        ("run", true, true, true),
        ("deleteUser", true, false, true),
        ("slack_send_message", true, false, true),
        ("delete_user", false, false, true),
        ("list-users", false, true, true),
        ("delete_user", false, true, false),
        ("get_or_make_user", false, true, false),
        ("query", false, true, false),
        ("add", true, false, false),
        ("execute_select", true, false, false),
        ("get_delete_marker", true, false, false),
        ("delete_preview", true, false, false),
        ("price_drop", true, false, false),
        ("read_message", false, false, false),
    ] {
        let mut tool = tool(name, "Does it.", json!({}));
        tool["annotations"] = json!({"readOnlyHint": read_only, "destructiveHint": destructive});
        assert_eq!(draws(&ANNOTATIONS_AGREE, Tools, [tool]), expected, "{name}");
    }
}

#[test]
fn a_title_is_no_hint() {
    for (annotations, expected) in [(json!({"title": "Run"}), true), (json!({"destructiveHint": true}), false)] {
        let mut tool = tool("run", "Does it.", json!({}));
        tool["annotations"] = annotations;
        assert_eq!(draws(&ANNOTATED, Tools, [tool]), expected);
    }
}

#[test]
fn the_cost_is_that_of_the_costliest_list_across_its_pages() {
    let (one, two) = (tool("one", "The first.", json!({})), tool("two", &"Very ".repeat(50), json!({})));
    let mut run = listing(Tools, [one.clone()]);
    run.fetch(FIRST, Method::ListTools, &json!({}), json!({"tools": [one], "nextCursor": "2"}));
    run.fetch(FIRST, Method::ListTools, &json!({"cursor": "2"}), json!({"tools": [two]}));
    list(&mut run, Tools, [two.clone()]);
    let (first, second) = (tokens::estimate(&one.to_string()), tokens::estimate(&two.to_string()));
    let cost = run.model.context_cost().unwrap();
    assert_eq!((cost.tokens, cost.tools["one"], cost.tools["two"]), (first + second, first, second));
    run.model.limit_context(Some(cost.tokens));
    assert_eq!(advised(&mut run, &CONTEXT_BUDGET), [""; 0]);
    run.model.limit_context(Some(cost.tokens - 1));
    assert_eq!(advised(&mut run, &CONTEXT_BUDGET), ["one", "two"]);
}

#[test]
fn what_a_host_keeps_to_itself_costs_nothing() {
    let plain = tool("one", "The first.", json!({}));
    let mut adorned = plain.clone();
    adorned["icons"] = json!([{"src": "data:image/png;base64,AAAA"}]);
    let [plain, adorned] = [plain, adorned].map(|tool| listing(Tools, [tool]).model.context_cost());
    assert_eq!(plain, adorned);
}

#[test]
fn forty_tools_are_few_and_a_thousand_tokens_are_small() {
    let many = |count: usize| (0..count).map(|n| tool(&format!("t{n}"), "", json!({})));
    for (count, expected) in [(40, Verdict::Pass), (41, Verdict::Fail)] {
        assert_eq!(verdict(&mut listing(Tools, many(count)), &FEW_TOOLS), expected);
    }
    let wordy = |words: u64| tool("t", &"word ".repeat(words as usize), json!({}));
    let room = 1001 - tokens::estimate(&wordy(1).to_string());
    assert!(!draws(&DEFINITION_SMALL, Tools, [wordy(room)]));
    assert!(draws(&DEFINITION_SMALL, Tools, [wordy(room + 1)]));
}

#[test]
fn two_runs_cost_as_the_costlier_list_with_the_largest_results_of_both() {
    let cost = |tokens, tool: &str, results: &[(&str, u64)]| ContextCost {
        tokens,
        tools: [(tool.into(), tokens)].into(),
        results: results.iter().map(|&(name, tokens)| (name.into(), tokens)).collect(),
    };
    let (cheap, dear) = (cost(1, "a", &[("a", 9), ("b", 1), ("c", 3)]), cost(2, "b", &[("a", 1), ("b", 9)]));
    let both = cost(2, "b", &[("a", 9), ("b", 9), ("c", 3)]);
    assert_eq!([cheap.clone().costlier(dear.clone()), dear.costlier(cheap)], [both.clone(), both]);
}
