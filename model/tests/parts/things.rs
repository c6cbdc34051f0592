//! What is read from names, answers and marked text.

use mcproof_model::things::{Answer, NewId, Purpose, Standing, Tool, marked};
use serde_json::{Value, json};

fn tool(name: &str, description: &str) -> Tool {
    Tool::of(&json!({"name": name, "description": description}))
}

fn saying(text: &str) -> Answer {
    Answer::of(&json!({"result": {"content": [{"type": "text", "text": text}]}}))
}

#[test]
fn a_name_or_else_its_description_says_what_a_tool_does() {
    for (name, description, purpose, nouns) in [
        ("createNote", "", Purpose::Creates, "note"),
        ("book_get", "", Purpose::Reads, "book"),
        ("getShoppingList", "", Purpose::Reads, "shopping list"),
        ("catalogue_book", "Adds a book.", Purpose::Creates, "catalogue book"),
        ("delete_entities_by_id", "", Purpose::Deletes, "entity"),
        ("close_issue", "", Purpose::Ends, "issue"),
        ("get_or_create_user", "", Purpose::Changes, "or create user"),
    ] {
        let tool = tool(name, description);
        assert_eq!((tool.purpose, tool.nouns.join(" ")), (purpose, nouns.into()), "{name}");
    }
}

#[test]
fn a_new_id_is_found_in_json_and_in_prose() {
    let id =
        |text: &str, arguments: Value| NewId::find(&tool("add_loan", ""), &arguments, &saying(text)).map(|id| id.text);

    assert_eq!(id(r#"{"loan": {"book_id": 1, "id": 7}}"#, json!({})).as_deref(), Some("7"));
    assert_eq!(id("Lent book 1 as loan 1.", json!({"book_id": 1})).as_deref(), Some("1"));
    assert_eq!(id("Book 4 is lent until 2030-01-02 (#9).", json!({"book_id": 4})).as_deref(), Some("9"));
    assert_eq!(id("Done. You have 3 loans.", json!({})), None);
    assert_eq!(id("Error: no book 4.", json!({})), None);
}

#[test]
fn a_refusal_is_known_without_is_error() {
    for (text, standing) in [
        ("Note 7 was not found.", Standing::Absent),
        (r#"{"error": "Too long"}"#, Standing::Refused),
        ("Error: too long", Standing::Refused),
        ("Book 1, by unknown", Standing::Served),
    ] {
        assert_eq!(saying(text).standing, standing, "{text}");
    }
}

#[test]
fn escaping_case_and_unicode_form_lose_nothing() {
    let sent = r#" é 世 😀 $$ ' " & "#;
    for returned in [
        r#"É 世 😀 $$ '' "" &"#,
        "e\u{301}世😀$$&#39;&quot;&amp;",
        r#"\u00e9 \u4e16 \ud83d\ude00 \$\$ \' \" &"#,
        "%C3%A9%20%E4%B8%96%20%F0%9F%98%80%20%24%24%20%27%20%22%20%26",
    ] {
        assert_eq!(marked::first_loss(sent, returned), None, "{returned}");
    }

    assert_eq!(marked::first_loss(sent, r#"Ã© 世 😀 $$ ' " &"#), Some('é'));
    assert_eq!(marked::first_loss(sent, r#"é 世 😀 $ ' " &"#), Some('$'));
}

#[test]
fn answers_that_differ_only_in_times_are_the_same() {
    let at = |time: &str, count: u8| saying(&format!("Saved {count} at {time}.")).digest();

    assert_eq!(at("2030-01-02T03:04:05.678Z", 1), at("2031-01-02T03:04:06Z", 1));
    assert_eq!(at("1700000000123", 1), at("1700000000999", 1));
    assert_ne!(at("12:00:00", 1), at("12:00:00", 2));
}
