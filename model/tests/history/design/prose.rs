//! Descriptions, in several languages.

use super::{advised, draws, list, listing, tool};
use crate::run::{FIRST, Run};
use mcproof_model::{ListKind::*, Method, rules::design::*};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

#[test]
fn a_description_has_to_say_more_than_the_name() {
    for (description, expected) in [
        ("", true),
        (" \n", true),
        ("TODO", true),
        ("Gets user.", true),
        ("Gets a user by id.", false),
        ("获取用户", false),
    ] {
        assert_eq!(draws(&DESCRIBED, Tools, [tool("get_user", description, json!({}))]), expected, "{description}");
    }
}

#[test]
fn a_prompt_that_speaks_of_the_user_as_another_is_for_the_model() {
    for (description, expected) in [
        ("Use this when the user asks about the weather.", true),
        ("当用户询问天气时使用", true),
        ("Úsalo cuando el usuario pregunte por el tiempo.", true),
        ("Use this to review your code.", false),
        ("Asks the model to summarize a user story.", false),
        ("根据用户提供的主题写一篇文章", false),
    ] {
        let prompt = json!({"name": "p", "description": description});
        assert_eq!(draws(&PROMPT_FOR_USER, Prompts, [prompt]), expected, "{description}");
    }
}

#[test]
fn a_parameter_may_be_described_in_many_places() {
    let (bare, described) = (json!({"type": "string"}), json!({"type": "string", "description": "Its name."}));
    let mut tool = tool(
        "t",
        "Finds pages.\n\nArgs:\n    page_size: how many\n参数city是城市名",
        json!({
            "bare": bare, "own": described, "page_size": bare, "city": bare, "choice": {"enum": ["a"]},
            "optional": {"anyOf": [described, bare]}, "in_full": {"type": "boolean"}, "workbook": bare,
            "items": {"type": "array", "items": {"properties": {"a": described}}},
            "partly": {"properties": {"a": described, "b": bare}},
            "good": {"$ref": "#/$defs/good"}, "bad": {"$ref": "#/$defs/bad"}, "cycle": {"$ref": "#/$defs/cycle"},
        }),
    );
    let cycle = json!({"$ref": "#/$defs/cycle"});
    tool["inputSchema"]["$defs"] =
        json!({"good": described, "bad": bare, "cycle": {"properties": {"a": cycle, "b": cycle}}});
    let mut run = Run::new();
    run.fetch(
        FIRST,
        Method::Discover,
        &json!({}),
        json!({"capabilities": {"tools": {}}, "instructions": "Name workbooks by path."}),
    );
    list(&mut run, Tools, [tool]);
    assert_eq!(advised(&mut run, &PARAMETERS_DESCRIBED), ["t.bad", "t.bare", "t.partly"]);
}

#[test]
fn only_a_closed_list_belongs_in_an_enum() {
    let closed = [
        ("x", "One of: draft, published, archived."),
        ("x", "Valid values are low (slow), medium or high. Defaults to low."),
        ("x", "Either 'celsius' or 'fahrenheit'"),
        ("sortOrder", "Sort order (asc or desc)"),
        ("units", "Units: metric|imperial, default metric"),
        ("state", "The issue's state, \"open\", \"closed\"."),
        ("mode", "How to write:\n- append: adds to the end\n- replace: starts again"),
        ("x", "路线类型，可选值：driving（驾车）、walking（步行）"),
        ("unit", "温度单位：摄氏或华氏"),
        ("x", "传0表示女性，传1表示男性。"),
        ("x", "Mögliche Werte: klein, mittel oder groß"),
        ("x", "'on' or 'off'"),
        ("x", "Speed: 'very slow' or 'semi-fast'"),
        ("x", "Valid values are the following: a, b"),
        ("x", "Valid values: a, b\nIt is read once"),
        ("x", "Valid values:\n* a\n* b"),
        ("x", "0 = off, 1 = on, 2 = auto"),
        ("x", "1 = low, 2 = high"),
        ("x", "One of a (the first), b (the second), c."),
        ("format", "Format: json, xml, yaml"),
        ("format", "Format: 'json', 'xml'"),
        ("format", "How to print it. 'json', 'xml'"),
    ];
    let open = [
        ("owner", "Repository owner (username or organization)"),
        ("timezone", "IANA name (e.g., 'Europe/Paris' or 'UTC')"),
        ("path", "Can be absolute or relative."),
        ("x", "One of the names that list_tables returns."),
        ("x", "Give one of 'x' or 'sibling'."),
        ("x", "A block number, or 'latest' or 'earliest'."),
        ("x", "An address starting with 'http' or 'https'."),
        ("x", "If it is a checkbox, it should be `true` or `false`."),
        ("type", "Content type: application/json"),
        ("type", "Comma-separated types: a, b, c"),
        ("limit", "Rows to return. 0 = none, -1 = all"),
        ("priority", "1 = highest, 5 = lowest"),
        ("type", "POI类型，比如加油站、银行"),
        ("origin", "坐标格式为：经度，纬度"),
        ("x", "Corner: 'left', 'top'"),
        ("x", "Fields: name, age, city"),
        ("x", "The corner, 'left', 'top'."),
        ("format", "How to print it, json, xml."),
        ("x", "One of: a."),
        ("x", "One of a, b and more besides"),
        ("x", "One of a b."),
        ("x", "One of: a, supercalifragilisticexpialidocious."),
        ("x", "Either '*.rs' or '*.md'"),
        ("x", "Steps:\n- open: first\n- close: last"),
        ("mode", "Note:\n- append: adds to the end"),
        ("mode", "Notes:\n- it is slow\n- it is safe"),
        ("x", "0 = off"),
        ("x", "2 = pair, 3 = triple"),
    ];
    for (cases, expected) in [(&closed[..], true), (&open, false)] {
        for (name, prose) in cases {
            let properties = json!({*name: {"type": "string", "description": prose}, "sibling": {}});
            assert_eq!(draws(&CHOICES, Tools, [tool("t", "", properties)]), expected, "{prose}");
        }
    }
}

#[test]
fn choices_are_found_in_docstrings_and_nested_objects_unless_the_schema_has_them() {
    let prose = "One of a, b.";
    let properties = json!({
        "unit": {"type": "string"},
        "outer": {"type": "array", "items": {"properties": {"inner": {"description": prose}}}},
        "listed": {"description": prose, "anyOf": [{"enum": ["a", "b"]}, {"type": "null"}]},
    });
    let tool = tool("t", "Converts.\n\nArgs:\n    unit (str): 'C' or 'F'", properties);
    assert_eq!(advised(&mut listing(Tools, [tool]), &CHOICES), ["t.outer.inner", "t.unit"]);
}

#[test]
fn descriptions_are_alike_only_if_nothing_of_weight_differs() {
    const LONG: &str = "Search the knowledge base by keyword and return matching articles with titles";
    const LONGER: &str = "Search the knowledge base by keyword and return matching articles with titles and dates too";
    let longer = |word| LONG.replace("return", &format!("return {word}"));
    for (one, other, expected) in [
        (("a", "Searches the articles."), ("b", "Find articles"), true),
        (("a", LONG), ("b", &longer("all")), true),
        (("a", "查询指定城市的天气"), ("b", "搜索指定城市天气。"), true),
        (("a", "Ищет статьи по слову"), ("b", "ищет статьи по слову."), true),
        (("search_a", LONG), ("search_b", &LONG.replace("matching", "fitting")), false),
        (("search_a", LONGER), ("search_b", &LONGER.replace("matching", "fitting")), true),
        (("search_a", LONGER), ("b", &LONGER.replace("matching", "fitting")), false),
        (("a", LONGER), ("b", &LONGER.replace("matching", "fitting")), false),
        (("search_a", LONGER), ("search_b", &LONGER.replace("matching", "well fitting")), false),
        (("a", LONG), ("b", &longer("all good")), true),
        (("a", LONG), ("b", &longer("all very good")), false),
        (("a", "Getaway cars"), ("b", "Fetchaway cars"), false),
        (("search", LONG), ("search_archived", &longer("archived")), false),
        (("a", LONG), ("b", &longer("no")), false),
        (("a", LONG), ("b", &longer("10")), false),
        (("a", "Create a new issue in a repository"), ("b", "Create a new branch in a repository"), false),
        (("a", "Converts celsius to fahrenheit"), ("b", "Converts fahrenheit to celsius"), false),
        (("a", "Retrieve a user"), ("b", "Retrieve users"), false),
        (("a", "获取系统中所有用户列表"), ("b", "获取系统中所有用户组列表"), false),
        (("a", "全球地理编码查询服务"), ("b", "逆全球地理编码查询服务"), false),
        (("a", ""), ("b", ""), false),
    ] {
        let tools = [one, other].map(|(name, description)| tool(name, description, json!({})));
        assert_eq!(draws(&DISTINCT, Tools, tools), expected, "{one:?} {other:?}");
    }
}

#[test]
fn twins_are_found_among_a_thousand_tools_that_share_their_boilerplate() {
    let describe =
        |n: usize| format!("Reads sensor {} on floor {} through the building's gateway.", n % 40, 100 + n / 40);
    let mut tools: Vec<_> = (0..1000).map(|n| tool(&format!("t{n}"), &describe(n), json!({}))).collect();
    tools.push(tool("copy", &describe(17), json!({})));
    tools.push(tool("variant", &describe(923).replace("Reads", "Reads quickly"), json!({})));
    assert_eq!(advised(&mut listing(Tools, tools), &DISTINCT), ["copy = t17", "t923 = variant"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_description_is_its_own_twin(
        pieces in prop::collection::vec(
            prop::sample::select("one of|'|\"|(|)|:|=|-|0|1|9223372036854775807| |\n|,|or|或|表示|İ|ß|语|😀|get".split('|').collect::<Vec<_>>()),
            0..24,
        )
    ) {
        let prose = pieces.concat() + " word";
        let tools = ["a", "b"].map(|name| tool(name, &prose, json!({"mode": {"description": prose}})));
        prop_assert_eq!(advised(&mut listing(Tools, tools), &DISTINCT), ["a = b"]);
    }
}
