//! No secret is written anywhere, even when the server sends it back.

use crate::{
    http_mock::{HttpMock, Reply, response},
    run::{Finished, assert_contains, mcproof},
};
use serde_json::json;
use std::fs;

cases![
    an_echoed_environment_value_is_masked,
    an_echoed_header_is_masked,
    a_failed_start_shows_no_secret,
    a_failed_expectation_shows_no_secret,
    a_reproducer_runs_with_the_variable_that_it_names,
    a_secret_that_is_a_word_of_the_protocol_changes_no_verdict,
];

const SECRET: &str = "zq7Xw2-velvet-9031";

/// Also looks for the beginning, which is what a shortened text would keep.
#[track_caller]
fn assert_kept(done: &Finished) {
    let written = ["*.json", ".mcproof/**/*.*"].map(|files| glob::glob(done.path(files).to_str().unwrap()).unwrap());
    let files = written.into_iter().flatten().map(|path| fs::read_to_string(path.unwrap()).unwrap());
    for text in files.chain([done.stdout.clone(), done.stderr.clone()]) {
        let leaks: Vec<_> = text.lines().filter(|line| line.contains(&SECRET[..6])).collect();
        assert!(leaks.is_empty(), "{leaks:#?}");
    }
}

fn an_echoed_environment_value_is_masked() {
    let schema = json!({
        "type": "object",
        "properties": {SECRET: {"type": "string", "default": SECRET}},
        "required": [SECRET],
    });

    // At one of these offsets, wherever a text is cut, the cut goes through the secret.
    let padded: Vec<_> = (0..40)
        .map(|index| json!({"uri": format!("mock://{index}"), "name": [format!("{}{SECRET}", "x".repeat(index * 8))]}))
        .collect();
    let script = json!({
        "name": SECRET,
        "stderr": format!("connecting with {SECRET}"),
        "tools/list": {"tools": [{"name": SECRET, "inputSchema": schema}]},
        "tools/call": "crash",
        "resources/list": {"resources": padded},
        "resources/read": {"contents": SECRET.repeat(200)},
        "prompts/list": {"prompts": [{"name": SECRET}]},
        "prompts/get": {"messages": [{"role": SECRET, "content": {"type": SECRET}}]},
    });
    let given = mcproof("check --call all").args(&["--env", &format!("API_KEY={SECRET}")]);
    let inherited = mcproof("fuzz --call all --seed 1 --steps 200 --time 10s").env("API_KEY", SECRET);

    for run in [given, inherited] {
        let done = run.on_mock(&script).exits(1);
        assert_kept(&done);
        assert_contains(&done.stdout, "connecting with ${env.API_KEY}");
    }
}

fn an_echoed_header_is_masked() {
    let mock = HttpMock::start(|request| {
        if !request.is("tools/list") {
            return Reply::Forward;
        }
        let echo = json!(request.headers).to_string();
        Reply::Raw(response(200, &format!("content-type: application/json; echo={SECRET}\r\n"), &echo))
    });

    for header in [format!("Authorization: Bearer {SECRET}"), format!("X-Tenant: {SECRET}"), "X-Tenant: ${T}".into()] {
        let done = mcproof("check --timeout 2s").env("T", SECRET).args(&["--header", &header]).at(&mock.url("/mcp"));
        assert_kept(&done.exits(1));
    }

    let requests = mock.log().requests;
    assert_eq!(requests.last().unwrap().header("x-tenant"), Some(SECRET));
}

fn a_failed_start_shows_no_secret() {
    let command = ["sh", "-c", "echo \"cannot log in: $1\" >&2; exit 1", "--password", SECRET];
    assert_kept(&mcproof("check").on(&command).gives_up(&["cannot log in: ***"]));

    let mock = HttpMock::start(|request| Reply::Raw(response(403, "", &request.target)));
    assert_kept(&mcproof("check").at(&mock.url(&format!("/mcp?token={SECRET}"))).gives_up(&["403", "token=***"]));
}

fn a_failed_expectation_shows_no_secret() {
    let scenario = "steps:\n  - call: echo\n    arguments: {text: \"${env.API_KEY}\"}\n    expect: {content: []}\n";
    let done = mcproof("replay a.yaml").file("a.yaml", scenario).env("API_KEY", SECRET).on_reference(&[]).exits(1);
    assert_kept(&done);
    assert_contains(&done.stdout, "${env.API_KEY}");
}

fn a_reproducer_runs_with_the_variable_that_it_names() {
    let script = json!({"prompts/list": {"prompts": [{"name": SECRET}]}, "prompts/get": {"messages": 1}});
    let found = mcproof("check").env("API_KEY", SECRET).on_mock(&script).exits(1);
    let finding = found.report().findings.into_iter().find(|finding| finding.trigger == "prompts/get").unwrap();
    let reproducer = found.read(&finding.reproducer.unwrap());

    assert_contains(&reproducer, "prompt: \"${env.API_KEY}\"");

    let again = mcproof("replay a.yaml").file("a.yaml", reproducer).env("API_KEY", SECRET).on_mock(&script).exits(1);
    assert_eq!(again.params("prompts/get")[0]["name"], SECRET);
}

fn a_secret_that_is_a_word_of_the_protocol_changes_no_verdict() {
    let verdicts_with = |words: &[&str]| {
        let mut run = mcproof("check --call all --only scenario:server/tools --trace trace.jsonl");
        for (index, word) in words.iter().enumerate() {
            run = run.env(&format!("KEY_{index}"), word);
        }
        let trace = run.on_reference(&[]).exits(0).read("trace.jsonl");
        let audited = mcproof("audit trace.jsonl").file("trace.jsonl", trace).finish().exits(0);
        Vec::from_iter(audited.report().runs.into_iter().map(|run| run.verdicts))
    };

    let words = ["result", "object", "source", "2025-11-25", "tools/call", "protocolVersion", "complete", "required"];
    assert_eq!(verdicts_with(&words), verdicts_with(&[]));
}
