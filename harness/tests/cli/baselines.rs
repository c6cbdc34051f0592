//! An update of a baseline loses nothing to other writers, or to a server that is out of order.

use crate::{
    mock::ROLE,
    run::{BINARY, Finished, LEGACY, Run, assert_contains, mcproof, this_program},
};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

cases![what_is_written_during_the_run_is_kept, an_entry_outlasts_a_list_that_fails];

const BASELINE: &str = "known.toml";

fn update() -> Run {
    mcproof(&format!("check --revision {LEGACY} --baseline {BASELINE} --update-baseline"))
}

fn what_is_written_during_the_run_is_kept() {
    // The server's command stands for the other writer.
    let meanwhile = |text: &str| {
        let run = update().file(BASELINE, "format = 1\n").file("theirs", text);
        run.on(&["sh", "-c", "cp theirs known.toml; exec \"$0\" serve --fault ping/answered-empty", BINARY])
    };

    // The run passes this rule, but began before the entry was made.
    let theirs =
        format!("format = 1\n# Ours.\n\n[[known]]\nrule = 'jsonrpc/response-id-matches'\nrevision = {LEGACY}\n");
    let merged = meanwhile(&theirs).exits(0).read(BASELINE);

    assert!(merged.starts_with(&theirs), "{merged}");
    assert_contains(&merged, "ping/answered-empty");

    let done = meanwhile("half typed").exits(2);
    assert_contains(&done.stderr, "changed during the run");
    assert_eq!(done.read(BASELINE), "half typed");
}

fn an_entry_outlasts_a_list_that_fails() {
    let serve = |known: &str, prompts: Value, filter: &str| -> Finished {
        let script = json!({"tools/list": {"tools": []}, "prompts/list": prompts});
        let server = format!("\"$0\" {ROLE} script | while read -r line; do printf '%s\\n' \"$line\" | {filter}; done");
        update().file(BASELINE, known).file("script", script.to_string()).on(&["sh", "-c", &server, &this_program()])
    };
    let known = serve("", json!({"prompts": [{"name": 7}]}), "cat").exits(0).read(BASELINE);
    let entry = "trigger = \"prompts/list\"";

    assert_contains(&known, entry);

    let failing = r#"sed 's/"result":"down"/"error":{"code":-32603,"message":"No database"}/'"#;
    let kept = serve(&known, json!("down"), failing).read(BASELINE);
    assert!(kept.starts_with(&known), "{kept}");

    let mended = serve(&known, json!({"prompts": []}), "cat").exits(0).read(BASELINE);
    assert!(!mended.contains(entry), "{mended}");
}
