//! `audit` names the side of each finding, agrees with `check`, and makes the most of a damaged trace.

use crate::{
    recording::audit,
    run::{BINARY, LEGACY, MODERN, assert_contains, mcproof},
};
use mcproof_model::{Side, Verdict, wire};
use mcproof_reports::Report;
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

cases![
    the_trace_of_a_check_on_stdio_agrees_with_it,
    the_trace_of_a_check_on_http_agrees_with_it,
    the_trace_of_a_fuzzer_agrees_with_it,
    each_finding_names_its_side,
    a_probe_is_no_fault_of_a_legacy_server,
    a_trace_reads_the_same_however_it_was_saved,
    a_damaged_trace_is_judged_up_to_the_line,
    what_is_no_trace_is_refused,
    a_masked_value_fails_no_rule,
    many_sessions_are_judged_and_strays_are_counted,
    stateless_clients_in_turn_are_told_apart,
    a_conversation_becomes_a_regression_test,
];

fn found(report: &Report) -> Vec<(&str, Side)> {
    report.findings.iter().map(|finding| (finding.rule.as_str(), finding.side)).collect()
}

fn assert_agrees(done: crate::run::Finished) {
    let (direct, audited) = (done.report(), audit(done.read("trace.jsonl")).exits(1).report());
    let verdicts =
        |report: &Report| report.runs.iter().map(|run| (run.revision, run.verdicts.clone())).collect::<Vec<_>>();
    let sorted = |report: &Report| {
        let mut findings: Vec<_> = report
            .findings
            .iter()
            .map(|finding| (finding.rule.clone(), finding.revision, finding.subjects.clone()))
            .collect();
        findings.sort();
        findings
    };

    assert_eq!((verdicts(&direct), sorted(&direct)), (verdicts(&audited), sorted(&audited)));
}

fn the_trace_of_a_check_on_stdio_agrees_with_it() {
    let faults = ["--fault", "progress/increases", "--fault", "stdio/one-message-per-line"];
    assert_agrees(mcproof("check --call report --trace trace.jsonl").on_reference(&faults));
}

fn the_trace_of_a_check_on_http_agrees_with_it() {
    let run = mcproof(&format!("check --revision {LEGACY} --trace trace.jsonl"))
        .args(&["--header", "Authorization: Bearer the-token"]);
    let done = run.on_reference_at("/mcp", &["--token", "the-token", "--fault", "session/id-visible-ascii"]);
    assert!(!done.read("trace.jsonl").contains("the-token"));
    assert_agrees(done);
}

fn the_trace_of_a_fuzzer_agrees_with_it() {
    let run = mcproof(&format!("fuzz --seed 1 --steps 200 --revision {MODERN} --trace trace.jsonl"));
    assert_agrees(run.on_reference(&["--fault", "cache/ttl-non-negative"]));
}

/// The client's half of the handshake.
fn hello() -> Vec<Value> {
    let params = json!({"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}});
    vec![wire::request(0.into(), "initialize", params), wire::notification("notifications/initialized", Value::Null)]
}

/// The server's half.
fn welcome() -> Value {
    let info = json!({"name": "s", "version": "1"});
    wire::result(
        0.into(),
        json!({"protocolVersion": LEGACY, "capabilities": {"tools": {}, "resources": {}}, "serverInfo": info}),
    )
}

/// A recording, with the members that every line has filled in. The message comes before them.
fn trace(transport: &str, lines: impl IntoIterator<Item = Value>) -> String {
    let begin = json!({"event": "begin", "about": {"format": 1, "source": "observed", "transport": transport}});
    let lines = [begin].into_iter().chain(lines).chain([json!({"event": "end"})]).zip(0..).map(|(mut line, index)| {
        line["run"] = 1.into();
        line["at"] = (index * 100).into();
        format!("{line}\n")
    });

    lines.collect()
}

/// A session on stdio. Lines 5 and 6 are the first request and its response.
fn session(exchanges: &[(&str, Value, Value)]) -> String {
    let [initialize, initialized] = hello().try_into().unwrap();
    let opening = [("send", initialize), ("receive", welcome()), ("send", initialized)];
    let rest = exchanges.iter().zip(1..).flat_map(|((method, params, result), id)| {
        [
            ("send", wire::request(id.into(), method, params.clone())),
            ("receive", wire::result(id.into(), result.clone())),
        ]
    });

    trace("stdio", opening.into_iter().chain(rest).map(|(event, message)| json!({"event": event, "message": message})))
}

fn two_faults() -> String {
    session(&[("tools/call", json!({"name": "a"}), json!({"content": []})), ("ping", Value::Null, json!({"ok": true}))])
}

fn each_finding_names_its_side() {
    let done = audit(two_faults()).exits(1);
    let report = done.report();
    assert_eq!(
        found(&report),
        [("ping/answered-empty", Side::Server), ("invariant/listed-before-called", Side::Client)]
    );

    let lines: Vec<_> =
        report.findings.iter().map(|finding| (finding.line.as_deref().unwrap(), finding.exchange.len())).collect();
    assert_eq!(lines, [("trace.jsonl:8", 2), ("trace.jsonl:5", 1)]);

    let states: Vec<_> = report.findings[0].exchange.iter().map(|event| event.state.join(", ")).collect();
    assert!(states[0].contains("ping") && !states[1].contains("ping") && !states[1].is_empty(), "{states:?}");
    assert_contains(&done.stdout, "The client calls only tools");

    let alone =
        mcproof("audit --side server a b").file("a", session(&[])).file("b", two_faults()).finish().exits(1).report();
    assert_eq!((found(&alone), alone.runs.len()), (vec![("ping/answered-empty", Side::Server)], 1));
    assert_eq!(alone.findings[0].line.as_deref(), Some("b:8"));
}

fn a_probe_is_no_fault_of_a_legacy_server() {
    let mut meta = wire::request_meta(MODERN.parse().unwrap(), json!({}));
    meta[wire::CLIENT_INFO] = json!({"name": "c", "version": "1"});
    let probe = wire::request("probe".into(), "server/discover", json!({"_meta": meta}));
    let late = wire::error("probe".into(), wire::METHOD_NOT_FOUND, "No");
    let lines = [
        json!({"event": "send", "message": probe}),
        json!({"event": "receive", "text": "Starting"}),
        json!({"event": "send", "message": hello()[0]}),
        json!({"event": "receive", "message": late}),
        json!({"event": "receive", "message": welcome()}),
    ];
    let report = audit(trace("stdio", lines)).exits(1).report();

    assert_eq!(found(&report), [("stdio/stdout-only-mcp", Side::Server)]);
    assert_eq!(report.findings[0].revision.date(), LEGACY);
}

fn a_trace_reads_the_same_however_it_was_saved() {
    let input: String =
        hello().iter().chain([&wire::request(0.into(), "ping", Value::Null)]).map(|line| format!("{line}\n")).collect();
    let clean = mcproof("serve --trace trace.jsonl").input(input).finish().read("trace.jsonl");
    let outcome = |text: &str| {
        let report = audit(text).exits(1).report();
        (
            report.runs,
            report.findings.into_iter().map(|finding| (finding.rule, finding.exchange)).collect::<Vec<_>>(),
            report.notes,
        )
    };
    let sorted: String = clean.lines().map(|line| format!("{}\n", line.parse::<Value>().unwrap())).collect();

    assert_eq!(outcome(&clean).1[0].0, "jsonrpc/request-id-never-reused");

    for variant in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', " \n\n# A note\n"),
        clean.trim().into(),
        sorted,
    ] {
        assert_eq!(outcome(&variant), outcome(&clean));
    }
}

fn a_damaged_trace_is_judged_up_to_the_line() {
    let whole = two_faults();
    let start = whole.lines().take(6).map(|line| line.len() + 1).sum::<usize>();
    let unknown = whole[start..].replacen("send", "shout", 1);
    for (rest, why) in
        [(&whole[start..start + 30], "it is cut off"), ("\0\0\0\n", "not JSON"), (&unknown, "unknown variant `shout`")]
    {
        let report = audit(format!("{}{rest}", &whole[..start])).exits(1).report();
        assert_eq!(
            (found(&report), report.ended_early),
            (vec![("invariant/listed-before-called", Side::Client)], true)
        );
        for part in ["trace.jsonl:7: ", why] {
            assert_contains(&report.notes[0], part);
        }
    }

    let headless = audit(whole.split_once('\n').unwrap().1).exits(2).report();
    assert_contains(&headless.notes[0], "trace.jsonl:1: the line's run has no beginning");
}

fn what_is_no_trace_is_refused() {
    audit("").gives_up(&["trace.jsonl is empty"]);
    audit(format!("{}\n", hello()[0])).gives_up(&["trace.jsonl:1", "not a trace"]);
    audit(two_faults().replace("\"format\":1", "\"format\":2")).gives_up(&["format 2"]);
    mcproof("audit absent.jsonl").finish().gives_up(&["could not read absent.jsonl"]);
}

fn a_masked_value_fails_no_rule() {
    let read = |blob: &str| {
        let result = json!({"contents": [{"uri": "a:b", "blob": blob}]});
        let report = audit(session(&[("resources/read", json!({"uri": "a:b"}), result)])).report();
        report.runs[0].verdicts["resources/binary-encoded"]
    };

    assert_eq!([read("AA***A"), read("AA!!!A")], [Verdict::Inconclusive, Verdict::Fail]);
}

/// The lines of one POST.
fn post(
    stream: usize,
    socket: usize,
    headers: &[String],
    message: &Value,
    response: Option<(&[String], Value)>,
) -> Vec<Value> {
    let usual = ["accept: application/json, text/event-stream".into(), "content-type: application/json".into()];
    let headers = [&usual, headers].concat();
    let mut lines = vec![json!({
        "event": "send", "connection": socket, "verb": "POST", "path": "/mcp", "headers": headers, "message": message,
    })];
    lines.extend(match response {
        Some((headers, body)) => {
            let headers = [&usual[1..], headers].concat();
            vec![
                json!({"event": "head", "status": 200, "headers": headers}),
                json!({"event": "receive", "message": body}),
            ]
        }
        None => vec![json!({"event": "head", "status": 202})],
    });
    lines.push(json!({"event": "stream-end"}));
    for line in &mut lines {
        line["stream"] = stream.into();
    }
    lines
}

fn many_sessions_are_judged_and_strays_are_counted() {
    let headers = |number: usize| {
        [format!("mcp-session-id: {number:05}-random-enough"), format!("mcp-protocol-version: {LEGACY}")]
    };
    let open = |number| post(number, 1, &[], &hello()[0], Some((&headers(number)[..1], welcome())));
    let (forgotten, unversioned) =
        (post(0, 1, &headers(1), &hello()[1], None), post(0, 1, &headers(1100)[..1], &hello()[1], None));
    let report = audit(trace("http", (1..=1100).flat_map(open).chain(forgotten).chain(unversioned))).exits(1).report();

    assert_contains(&report.notes[0], "1 HTTP request went unjudged");
    assert_eq!((report.requests, found(&report).pop()), (1100, Some(("http/version-header-sent", Side::Client))));
}

fn stateless_clients_in_turn_are_told_apart() {
    let list = |socket: usize, id: usize, method: &str| {
        let mut meta = wire::request_meta(MODERN.parse().unwrap(), json!({}));
        meta[wire::CLIENT_INFO] = json!({"name": "c", "version": "1"});
        let headers = [format!("mcp-protocol-version: {MODERN}"), format!("mcp-method: {method}")];
        let result =
            json!({"resultType": "complete", "ttlMs": 60000, "cacheScope": "public", "tools": [], "prompts": []});
        let request = wire::request(id.into(), method, json!({"_meta": meta}));
        post(socket * 10 + id, socket, &headers, &request, Some((&[], wire::result(id.into(), result))))
    };
    let refetches = |id| {
        let lines = [list(1, 1, "tools/list"), list(1, 2, "prompts/list"), list(2, id, "tools/list")].concat();
        found(&audit(trace("http", lines)).report()).contains(&("cache/fresh-within-ttl", Side::Client))
    };

    assert_eq!([refetches(1), refetches(3)], [false, true]);
}

fn a_conversation_becomes_a_regression_test() {
    let text = |text: &str| json!({"content": [{"type": "text", "text": text}]});
    let recorded = session(&[
        ("tools/call", json!({"name": "echo", "arguments": {"text": "${literal}"}}), text("${literal}")),
        ("tools/call", json!({"name": "increment"}), text("handle-0001")),
        ("tools/call", json!({"name": "echo", "arguments": {"text": "handle-0001"}}), text("handle-0001")),
        ("resources/subscribe", json!({"uri": "ref://note"}), json!({})),
        ("resources/unsubscribe", json!({"uri": "ref://note"}), json!({})),
        ("tools/call", json!({"name": "add", "arguments": {"a": 2, "b": 3}}), json!({"structuredContent": {"sum": 5}})),
    ]);
    let scenario =
        mcproof("audit trace.jsonl --scenario talk.yaml").file("trace.jsonl", recorded).finish().read("talk.yaml");

    assert_contains(&scenario, r#"arguments: {"text": "${handle1}"}"#);

    let replay = |scenario: &str| mcproof("replay talk.yaml").file("talk.yaml", scenario).on(&[BINARY, "serve"]);
    replay(&scenario).exits(0);
    assert_contains(&replay(&scenario.replace("\"b\": 3", "\"b\": 4")).exits(1).stdout, "to be 5, but it is 6");
}
