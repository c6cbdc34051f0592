//! `--mcp-config`: servers as hosts list them.

use crate::{
    http_mock::ReferenceServer,
    run::{BINARY, Finished, LEGACY, Run, assert_contains, mcproof},
};
use serde_json::json;

cases![
    each_form_of_the_file_gives_the_server,
    a_server_starts_as_its_host_would_start_it,
    a_variable_may_be_one_of_the_entry,
    the_project_of_the_current_folder_comes_first,
    a_server_starts_as_codex_would_start_it,
    headers_are_sent_and_stay_masked,
    secrets_in_the_file_stay_masked,
    a_mistake_is_placed_and_no_line_is_shown,
    check_tests_every_server_of_the_file,
    an_option_for_one_server_is_not_given_to_all,
];

const SECRET: &str = "s3cr3t-value-42";

fn with_file(path: &str, text: impl ToString, options: &str) -> Run {
    let run = mcproof(&format!("replay a.yaml --revision {LEGACY} --mcp-config {path} {options}"));
    run.file("a.yaml", "steps: [ping]").file(path, text.to_string())
}

#[track_caller]
fn assert_masked(done: &Finished) {
    let report = std::fs::read_to_string(done.path("report.json")).unwrap_or_default();
    let written = [done.stdout.as_str(), &done.stderr, &report].concat();
    assert!(!written.contains("s3cr3t"), "{written}");
}

fn each_form_of_the_file_gives_the_server() {
    let server = json!({"command": BINARY, "args": ["serve"], "alwaysAllow": ["x"]});
    let untidy = format!("\u{feff}// ours\r\n{{\"servers\": {{ /* é */ \"notes\": {server},\r\n}},}}  \r\n\r\n");
    for (text, options) in [
        (json!({"mcp": {"allowed": []}, "mcpServers": {"notes": server}}).to_string(), ""),
        (json!({"mcpServers": {"broken": 1, "notes": server}}).to_string(), "--server notes"),
        (json!({"mcp": {"servers": {"notes": server}}}).to_string(), ""),
        (untidy, ""),
    ] {
        assert!(with_file("host.json", text, options).finish().exits(0).report().target.ends_with(" serve"));
    }

    let run = mcproof("check --dry-run --server b")
        .file("mcproof.toml", "mcp-config = 'host.json'\nserver = 'a'\ncall = 'all'");
    let done = run.file("host.json", json!({"servers": {"a": 1, "b": server}}).to_string()).finish().exits(0);
    assert!(!done.stdout.contains("Would call"), "{}", done.stdout);
}

fn a_server_starts_as_its_host_would_start_it() {
    let say = "echo \"in $(basename \"$PWD\"): $1 $2 $A $B $C $D $E [$GONE]\" >&2";
    let file = json!({
        "inputs": [{"id": "the-port", "type": "promptString", "default": "81"}],
        "servers": {"notes": {
            "type": "stdio",
            "command": "sh",
            "args": ["-c", say, "sh", "${workspaceFolderBasename}${/}x", 7],
            "cwd": "${workspaceFolder}/data",
            "envFile": ".env",
            "env": {
                "A": "${env:GIVEN}-${GIVEN}",
                "B": "${ABSENT:-else}",
                "C": "${input:the-port}",
                "E": "file",
                "GONE": null,
            },
        }},
    });
    let run = with_file("project/.vscode/mcp.json", file, "--env E=typed").env("GIVEN", "g").env("GONE", "here");
    let run = run.file("project/.env", "# A=1\r\nexport D=\"d # d\" # why\r\nA=lost\r\n").file("project/data/x", "");

    run.finish().gives_up(&["in data: project/x 7 g-g else 81 d # d typed []"]);
}

/// The server writes its arguments, `$A` and the name of its folder to a file.
const RECORD_START: &str = "echo \"$* $A in $(basename \"$PWD\")\" > \"$TMPDIR/../heard\"";

fn a_variable_may_be_one_of_the_entry() {
    let args = ["-c", RECORD_START, "sh", "${OWN}", "${OWN:-default}", "${BOTH}"];
    let env = json!({"OWN": "own", "BOTH": "own"});
    let file = json!({"mcpServers": {"notes": {"command": "sh", "args": args, "cwd": "tmp", "env": env}}});
    assert_eq!(
        with_file("hosts/host.json", file, "").env("BOTH", "host").finish().read("heard"),
        "own own host  in tmp\n"
    );
}

fn the_project_of_the_current_folder_comes_first() {
    let start_in = |folder: &str, options: &str| {
        let run = mcproof(&format!("check --mcp-config ../claude.json {options}")).prepare(|root| {
            let server = |word: &str| json!({"command": "sh", "args": ["-c", RECORD_START, "sh", word]});
            let path = |name: &str| root.join(name).display().to_string();
            let projects = json!({
                path("one"): {"mcpServers": {"notes": server("first"), "mail": server("first")}},
                path("two"): {"mcpServers": {"mail": server("second"), "chat": server("second")}},
                path("three"): {"mcpServers": {}},
            });
            let file = json!({"mcpServers": {"notes": server("shared")}, "projects": projects});
            std::fs::write(root.join("claude.json"), file.to_string()).unwrap();
            for name in ["one", "two", "three"] {
                std::fs::create_dir(root.join(name)).unwrap();
            }
        });
        run.through(&format!("cd {folder}; exec \"$@\"")).finish()
    };

    assert_eq!(start_in("one", "--server notes").read("heard"), "first  in one\n");
    assert_eq!(start_in("two", "--server mail").read("heard"), "second  in two\n");
    assert_eq!(start_in("three", "").read("heard"), "shared  in three\n");
    assert_eq!(start_in("three", "--server chat").read("heard"), "second  in two\n");
    start_in("three", "--server mail").gives_up(&["several projects", "/one, "]);
}

fn a_server_starts_as_codex_would_start_it() {
    let args = json!(["-c", RECORD_START, "sh", "${HOME}"]);
    let file = format!(
        "model = 'any'\n[mcp_servers.mail]\nurl = 1\n[mcp_servers.notes]\ncommand = 'sh'\nargs = {args}\ncwd = 'tmp'\n\
         [mcp_servers.notes.env]\nA = 'a'\n"
    );

    assert_eq!(with_file("config.toml", &file, "--server notes").finish().read("heard"), "${HOME} a in tmp\n");
    with_file("config.toml", &file, "--server mail").finish().gives_up(&["config.toml:3:7", "`url` has to be text"]);
    with_file("config.toml", &file, "").finish().gives_up(&["--server: mail, notes"]);
}

fn headers_are_sent_and_stay_masked() {
    let server = ReferenceServer::start(&["--token", SECRET]);
    let url = &server.url("/mcp");
    let run = |key: &str, value: &str, options| {
        let file = json!({"mcpServers": {"notes": {key: url, "headers": {"Authorization": value}}}});
        with_file("host.json", file, options).env("GIVEN", SECRET)
    };
    let runs = [
        run("url", &format!("Bearer {SECRET}"), "").finish(),
        run("serverUrl", "Bearer ${input:given}", "").finish(),
        run("httpUrl", "Bearer wrong", "").args(&["--header", "authorization: Bearer ${GIVEN}"]).finish(),
    ];
    let codex = |key: &str| with_file("config.toml", format!("[mcp_servers.notes]\nurl = '{url}'\n{key}"), "");
    let runs = runs.into_iter().chain([
        codex("bearer_token_env_var = 'GIVEN'").env("GIVEN", SECRET).finish(),
        codex(&format!("http_headers.Authorization = 'Bearer {SECRET}'")).finish(),
        codex("env_http_headers = {Authorization = 'GIVEN', X-Other = 'UNSET'}")
            .env("GIVEN", &format!("Bearer {SECRET}"))
            .finish(),
    ]);
    let refused = run("url", "Bearer wrong", "").finish();

    for done in runs {
        assert_masked(&done.exits(0));
    }

    refused.gives_up(&["401"]);
}

fn secrets_in_the_file_stay_masked() {
    let file = json!({
        "inputs": [{"id": "pin", "password": true}],
        "mcpServers": {"notes": {
            "command": "sh",
            "args": ["-c", "echo \"$* $API_KEY $EXTRA $DB\" >&2", "sh", "${input:pin}", "-e", "TOKEN=s3cr3t-2",
                "--header", "X-Ours:s3cr3t-3", "--api-key", "s3cr3t-4"],
            "env": {
                "API_KEY": "s3cr3t-5",
                "EXTRA": "{\"Authorization\": \"Bearer s3cr3t-6\"}",
                "DB": "pg://me:s3cr3t-7@db",
            },
        }},
    });
    let done = with_file("host.json", &file, "").env("PIN", "s3cr3t-1").finish().gives_up(&["${env.PIN} -e TOKEN=***"]);

    assert_masked(&done);

    let done = with_file("host.json", &file, "--dry-run").env("PIN", "s3cr3t-1").finish().exits(0);
    assert_contains(&done.stdout, "--api-key ***");
    assert_masked(&done);
}

fn a_mistake_is_placed_and_no_line_is_shown() {
    let one = |members: &str| format!("{{\"servers\": {{\"notes\":\n{{\"x\": \"{SECRET}\", {members}}}}}}}");
    let two = r#"{"servers": {"notes": {}, "mail": {}}}"#;
    for (text, options, causes) in [
        (one("\"command\" 1"), "", ["host.json:2:", "not valid JSON"]),
        (one("\"comand\": \"a\""), "", ["host.json:2:1", "a `command` or a `url`"]),
        (one("\"command\": \"a\", \"args\": \"b\""), "", ["host.json:2:50", "has to be a list"]),
        (one("\"command\": \"${env:ABSENT}\""), "", ["host.json:2:37", "variable ABSENT"]),
        (one("\"command\": \"${input:my-key}\""), "", ["host.json:2:37", "variable MY_KEY"]),
        (one("\"command\": \"${config:python.path}\""), "", ["host.json:2:37", "only the host"]),
        (one("\"command\": \"a\", \"sandboxEnabled\": true"), "", ["host.json:2:", "sandbox"]),
        (one("\"command\": \"a\", \"cwd\": \"absent\""), "", ["there is no folder", "absent"]),
        (one("\"command\": \"a\""), "--url http://127.0.0.1:1", ["--mcp-config names the server", "--url"]),
        (two.into(), "", ["several servers", "--server: notes, mail"]),
        (two.into(), "--server note", ["no server `note`", "did you mean `notes`?"]),
        ("".into(), "", ["host.json:1:1", "lists no server"]),
    ] {
        assert_masked(&with_file("host.json", text, options).finish().gives_up(&causes));
    }
}

fn check_each(servers: serde_json::Value, options: &str) -> Finished {
    let run = mcproof(&format!("check --only basic/ids --revision {LEGACY} --mcp-config host.json {options}"));
    run.file("host.json", json!({"mcpServers": servers}).to_string()).finish()
}

fn check_tests_every_server_of_the_file() {
    let good = json!({"command": BINARY, "args": ["serve"]});
    let bad = json!({"command": BINARY, "args": ["serve", "--fault", "jsonrpc/response-id-matches"]});
    let absent = json!({"command": "./absent"});
    let off = json!({"command": "./absent", "disabled": true});

    let done = check_each(json!({"a/..": absent, "bad": bad, "good": good, "off": off}), "").exits(1);
    let table = done.stdout.split("All servers\n").nth(1).unwrap().lines();
    let rows: Vec<_> = table.map(|row| row.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(rows, ["a/.. NOT", "bad FAILED", "good PASSED"]);
    assert_contains(&done.stdout, "--server bad");
    assert_contains(&done.read("report.bad.json"), ".mcproof/bad/reproducers/");

    check_each(json!({"absent": absent, "good": good}), "").exits(2);
    check_each(json!({"good": good, "off": off}), "").exits(0);
}

fn an_option_for_one_server_is_not_given_to_all() {
    let server = json!({"command": BINARY, "args": ["serve"]});
    check_each(json!({"a": server, "b": server}), "--env KEY=1").gives_up(&["--env is for one server"]);
}
