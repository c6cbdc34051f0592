//! Revisions, levels, methods, capabilities, ids and digests.

use mcproof_model::{Revision::*, wire::RequestId, *};
use serde_json::json;

#[test]
fn a_revision_is_written_as_its_date() {
    assert_eq!((json!(V2025_06_18), V2025_06_18.to_string()), (json!("2025-06-18"), "2025-06-18".into()));
    assert_eq!(serde_json::from_value::<Revision>(json!("2026-07-28")).unwrap(), V2026_07_28);
    assert!("2025-06".parse::<Revision>().unwrap_err().to_string().contains("2024-11-05, 2025-03-26"));
    let spans = [Span::since(V2025_11_25), Span::only(V2025_03_26), Span(V2025_03_26, V2025_06_18)]
        .map(|span| span.to_string());
    assert_eq!(spans, ["2025-11-25..", "2025-03-26", "2025-03-26..2025-06-18"]);
    assert_eq!([V2025_11_25.era(), V2026_07_28.era()], [Era::Legacy, Era::Modern]);
    assert_eq!(Revision::ALL.map(Revision::has_batches), [false, true, false, false, false]);
}

#[test]
fn reports_and_options_share_their_words() {
    for level in Level::ALL {
        assert_eq!((json!(level), level.to_string().parse()), (json!(level.name()), Ok(level)));
    }
    assert!("error".parse::<Level>().unwrap_err().to_string().contains("robustness, must"));
    for verdict in [Verdict::NotApplicable, Verdict::NotExercised, Verdict::Pass, Verdict::Inconclusive, Verdict::Fail]
    {
        assert_eq!(json!(verdict), verdict.name());
    }
    assert_eq!(json!(Side::ALL), json!(Side::ALL.map(Side::name)));
    let transports = [Transport::Stdio, Transport::Http, Transport::Sse];
    assert_eq!(json!(transports), json!(transports.map(Transport::name)));
}

#[test]
fn the_kinds_of_method_agree_with_their_names() {
    for &method in Method::ALL {
        assert_eq!(method.is_notification(), method.name().starts_with("notifications/"), "{method:?}");
        assert_eq!(method.is_for_server(), !method.is_notification() && !method.is_question(), "{method:?}");
        let is_about_a_task = method.name().starts_with("tasks/") && method != Method::ListTasks;
        assert_eq!(method.names_task(), is_about_a_task, "{method:?}");
    }
    for kind in ListKind::ALL {
        assert!(kind.method().name().ends_with(&format!("{}/list", kind.name())));
        assert_eq!(kind.method().capability(), Some(kind.capability()));
    }
    assert_eq!(LogLevel::of("warning").map(LogLevel::name), Some("warning"));
    assert!(LogLevel::of("warning") < LogLevel::of("error") && LogLevel::of("loud").is_none());
}

#[test]
fn a_capability_is_declared_by_anything_but_null_or_false() {
    let declared = json!({"tools": {"listChanged": false}, "logging": null, "prompts": {"listChanged": true},
        "extensions": {"io.modelcontextprotocol/tasks": {}}});
    let read = Capabilities::read(&declared);
    let paths: Vec<_> = Capability::ALL.iter().filter(|one| read.has(**one)).map(|one| one.path()).collect();
    assert_eq!(paths, ["tools", "prompts", "prompts.listChanged", "extensions", Capability::TasksExtension.path()]);
    assert_eq!(read.with(Capability::Tools), read);
    assert_eq!(
        [V2025_11_25, V2026_07_28].map(|era| Capability::TaskCalls.during(era)),
        [Capability::TaskCalls, Capability::TasksExtension]
    );
}

#[test]
fn a_client_that_names_no_mode_takes_forms() {
    for (modes, form, url) in [
        (json!(null), false, false),
        (json!({}), true, false),
        (json!({"url": {}}), false, true),
        (json!({"form": {}, "url": {}}), true, true),
    ] {
        let declared = Capabilities::read(&json!({"elicitation": modes}));
        assert_eq!((declared.can_elicit(false), declared.can_elicit(true)), (form, url), "{modes}");
    }
}

#[test]
fn ids_resemble_each_other_as_numbers() {
    let id = |value| RequestId::of(&value).unwrap();
    assert_eq!((id(json!(1.0)), RequestId::of(&json!(1.5))), (RequestId::Number(1), None));
    assert!(id(json!(7)).resembles(&id(json!(" 07"))));
    for (one, other) in [(json!(7), json!("8")), (json!("a"), json!("b")), (json!("inf"), json!("inf"))] {
        assert!(!id(one).resembles(&id(other)));
    }
    assert_eq!(format!("{} {}", id(json!(7)), id(json!("7"))), r#"7 "7""#);
}

#[test]
fn an_integer_beyond_the_safe_one_is_lost_in_a_double() {
    let is_kept = |number: i64| number as f64 != (number + 1) as f64;
    assert!(is_kept(wire::SAFE_INTEGER) && !is_kept(wire::SAFE_INTEGER + 1));
}

#[test]
fn text_is_cut_between_characters() {
    assert_eq!([wire::clip("世界和平", 2), wire::clip("世界", 2)], ["世界…", "世界"]);
    assert_eq!(wire::pointer_step("a/~b"), "/a~1~0b");
}

#[test]
fn values_that_differ_have_different_digests() {
    let values = [
        json!(1),
        json!(5e-324),
        json!([1, 2]),
        json!([2, 1]),
        json!({"a": 1}),
        json!({"a": 5e-324}),
        json!([5e-324, 2]),
    ];
    let digests: std::collections::BTreeSet<_> = values.iter().map(Digest::of_json).collect();
    assert_eq!(digests.len(), values.len());
    let [one, other] = [Digest::of(1), Digest::of(2)];
    assert!(one.plus(other) == other.plus(one) && one.plus(other) != one.plus(one));
}

#[test]
fn a_need_says_what_would_meet_it() {
    assert!(Need::Tool("logs").advice().ends_with("--call with a tool that logs"));
    let needs = [Need::Offer(Capability::Logging), Need::Call, Need::Task(""), Need::Suite];
    let offers = [Some(Capability::Logging), Some(Capability::Tools), Some(Capability::Tasks), None];
    assert_eq!(needs.map(Need::capability), offers);
}

#[test]
fn a_link_leads_to_a_revision_that_has_the_clause() {
    for (id, revision, page) in [
        ("sse/endpoint-event", V2025_11_25, "specification/2024-11-05/basic/transports#http-with-sse"),
        (
            "http/get-stream-or-405",
            V2026_07_28,
            "specification/2025-11-25/basic/transports#listening-for-messages-from-the-server",
        ),
        ("tasks/bound-to-auth-context", V2026_07_28, "seps/2663-tasks-extension#security-implications"),
    ] {
        assert_eq!(rules::find(id).unwrap().link(revision), format!("https://modelcontextprotocol.io/{page}"));
    }
}

#[test]
fn where_an_event_stood_makes_no_state_differ() {
    assert_eq!((Mark(1), Digest::of(Mark(1))), (Mark(2), Digest::of(Mark(2))));
}
