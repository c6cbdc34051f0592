//! What a user sees of the limits of hosts, and `--host`.

use crate::run::{assert_contains, mcproof};
use serde_json::{Value, json};

cases![a_loss_is_shown_and_fails_only_a_named_host, lesser_mangling_takes_one_line, an_unknown_host_is_refused];

fn server(description: &str, parameter: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"tags": parameter}});
    json!({"tools/list": {"tools": [{"name": "tag", "description": description, "inputSchema": schema}]}})
}

fn a_loss_is_shown_and_fails_only_a_named_host() {
    let itemless = server("Tags a note.", json!({"type": "array"}));
    let done = mcproof("check --report html=page.html").on_mock(&itemless).exits(0);
    for part in ["warn host/schema-types", "\"tag\"", "inputSchema/properties/tags", "Give the array `items`."] {
        assert_contains(&done.stdout, part);
    }
    assert_contains(&done.read("page.html"), "VS Code</th>\n<td><span class=\"verdict fail\">Server lost");

    mcproof("check --host cursor").on_mock(&itemless).exits(0);
    let failed = mcproof("check --host cursor,vscode").on_mock(&itemless).exits(1);
    assert!(failed.stdout.starts_with("fail host/schema-types"), "{}", failed.stdout);

    let finding = failed.report().findings.into_iter().find(|finding| !finding.hosts.is_empty()).unwrap();
    let reproducer = failed.read(&finding.reproducer.unwrap());
    mcproof("replay a.yaml --host vscode").file("a.yaml", reproducer).on_mock(&itemless).exits(1);
}

fn lesser_mangling_takes_one_line() {
    let wordy = server(&"word ".repeat(1000), json!({"type": "string"}));
    let brief = mcproof("check").on_mock(&wordy).exits(0).stdout;

    let lines: Vec<_> = brief.lines().filter(|line| line.contains("host/")).collect();
    assert_eq!(lines, ["  Hosts   Altered or cut in Claude Code: host/tool-definition"]);
    assert_contains(&mcproof("check --verbose").on_mock(&wordy).stdout, "a description of 5000 characters");
}

fn an_unknown_host_is_refused() {
    assert_contains(&mcproof("check --host claude").on_reference(&[]).exits(2).stderr, "claude-code, claude-desktop");
}
