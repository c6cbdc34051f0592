//! Wherever a secret is given, no report holds it, and the command that repeats a finding still runs as printed.

use crate::{
    http_mock::{HttpMock, Reply, response},
    mock,
    run::{BINARY, Finished, Run, assert_contains, mcproof, this_program},
};
use libtest_mimic::Trial;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};
use std::{fs, os::unix::fs::MetadataExt, process::Command};

/// The rule that the mock breaks.
const BROKEN: &str = "tools/structured-matches-output-schema";
const FORMATS: [&str; 7] = ["json", "junit", "sarif", "markdown", "github", "html", "badge"];

/// The letters and digits of a secret, in the styles of tokens. `#` in a place stands for the whole secret.
const CORES: &str = "[A-Z][a-z][0-9][A-Za-z0-9]{13,29}|[0-9][a-f][0-9][0-9a-f]{29}|[a-z]{20,24}|[1-9][0-9]{10}[1-9]";
const TAILS: &str = "|==|'s|\\^1|@1|\\+a/b=|é| two";

/// Words of the command, after those that start the mock.
const IN_THE_COMMAND: &[&[&str]] = &[
    &["#"],
    &["--unheard-of", "#"],
    &["--unheard-of=#"],
    &["-p#"],
    &["-token", "#"],
    &["UNHEARD_OF=#"],
    &["-H", "X-Unheard-Of: #"],
    &["Server=db;Pwd=#;"],
    &["--config", r##"{"unheardOf": "#"}"##],
    &["postgres://app:#@db/notes"],
    &["mongodb://#@one:27017,two:27017/notes"],
    &["https://hooks.test/services/#"],
    &["https://api.test/?unheard-of=#"],
    &["cd .\nexec server #"],
];
const IN_AN_OPTION: &[&[&str]] = &[
    &["--env", "UNHEARD_OF=#"],
    &["--env", "DATABASE=postgres://app:#@db/notes"],
    &["--reset", "true \"#\""],
    &["--example", r##"login={"password": "#"}"##],
];
const IN_A_FILE: &[(&str, &str)] = &[
    ("mcproof.toml", "command = [\"PROGRAM\", \"ROLE\", \"script\"]\n[env]\nUNHEARD_OF = \"#\""),
    ("mcproof.toml", "[check]\ncommand = [\"PROGRAM\", \"ROLE\", \"script\", \"#\"]"),
    (".vscode/mcp.json", r##"{"mcpServers": {"a": {"command": "PROGRAM", "args": ["ROLE", "script", "#"]}}}"##),
    (
        ".vscode/mcp.json",
        r##"{"mcpServers": {"a": {"command": "PROGRAM", "args": ["ROLE", "script"], "env": {"A": "#"}}}}"##,
    ),
];
/// The path and query of the URL, and more options.
const OVER_HTTP: &[&[&str]] = &[
    &["/#/mcp"],
    &["/mcp?unheard-of=#"],
    &["/mcp", "--header", "X-Unheard-Of: #"],
    &["/mcp", "--header", "Cookie: theme=dark; sid=#"],
    &["/mcp", "--header", "X-Unheard-Of: #${PATH}"],
    &["/mcp", "--other-header", "Authorization: Bearer #"],
];

pub fn cases() -> Vec<Trial> {
    let mut cases = Vec::new();
    let mut add = |place: String, check: Box<dyn Fn(&str) -> Finished + Send>| {
        let seed = cases.len() as u64;
        cases.push(crate::case(format!("published::{place}"), move || holds_for_any_secret(seed, &check)));
    };

    for words in IN_THE_COMMAND {
        add(format!("in the command {words:?}"), Box::new(|secret| on_mock(check(), secret, words)));
    }

    for words in IN_AN_OPTION {
        add(format!("in {words:?}"), Box::new(|secret| on_mock(with(check(), words, secret), secret, &[])));
    }

    for (name, text) in IN_A_FILE {
        add(format!("in {name}: {text:?}"), Box::new(|secret| with_file(name, text, secret)));
    }

    for words in OVER_HTTP {
        add(format!("over HTTP {words:?}"), Box::new(|secret| over_http(words, secret)));
    }

    add("in the environment".into(), Box::new(|secret| on_mock(check().env("MYSQL_PWD", secret), secret, &[])));

    cases.push(crate::case("published::the private file".into(), the_private_file_is_its_owners_alone));
    cases.push(crate::case("published::a shell variable".into(), a_secret_of_the_environment_is_left_to_the_shell));
    cases
}

fn holds_for_any_secret(seed: u64, check: &dyn Fn(&str) -> Finished) {
    let config = Config { rng_seed: RngSeed::Fixed(seed), cases: 2, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(Config { max_shrink_iters: 0, ..config }).run(&(CORES, TAILS), |(core, tail)| {
        let done = check(&format!("{core}{tail}")).exits(1);

        // A scripted HTTP server has stopped by now.
        let is_over_http = done.report().target.starts_with("http");
        let reproducers = done.report().findings.into_iter().filter_map(|finding| finding.reproducer);
        let files = FORMATS.map(|format| format!("published.{format}")).into_iter().chain(reproducers);
        for text in files.map(|name| done.read(&name)).chain([done.stdout.clone(), done.stderr.clone()]) {
            let leak = text.lines().find(|line| line.contains(&core[..8]));
            prop_assert_eq!(leak, None);
        }

        if !is_over_http {
            assert_contains(&repeat(&done, &[]), &format!("fail {BROKEN}"));
        }
        Ok(())
    });
    outcome.unwrap();
}

fn check() -> Run {
    let mut run = mcproof("check --revision 2025-11-25 --call all --only scenario:server/tools");
    for format in FORMATS {
        run = run.args(&["--report", &format!("{format}=published.{format}")]);
    }

    run
}

fn with(mut run: Run, words: &[&str], secret: &str) -> Run {
    for word in words {
        run = run.args(&[&word.replace('#', secret)]);
    }

    run
}

/// A server that sends the secret back in a broken result.
fn script(secret: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"password": {"type": "string"}}});
    let output = json!({"type": "object", "properties": {"user": {"type": "integer"}}});
    json!({
        "tools/list": {"tools": [{"name": "login", "inputSchema": schema, "outputSchema": output}]},
        "tools/call": {"content": [], "structuredContent": {"user": format!("refused {secret}")}},
    })
}

fn on_mock(run: Run, secret: &str, more_words: &[&str]) -> Finished {
    let run = run.file("script", script(secret).to_string()).args(&["--", &this_program(), mock::ROLE, "script"]);
    with(run, more_words, secret).finish()
}

fn with_file(name: &str, text: &str, secret: &str) -> Finished {
    let text = text.replace('#', secret).replace("PROGRAM", &this_program()).replace("ROLE", mock::ROLE);
    let run = check().file(name, text).file("script", script(secret).to_string());
    let run = if name.ends_with(".json") { run.args(&["--mcp-config", name]) } else { run };
    run.finish()
}

fn over_http(words: &[&str], secret: &str) -> Finished {
    let secret = &secret.replace(|character: char| !character.is_ascii(), "");
    let echo = json!({"jsonrpc": "2.0", "id": "wrong", "result": {"heard": secret}}).to_string();
    let mock = HttpMock::start(move |request| {
        if request.is("tools/list") {
            Reply::Raw(response(200, "content-type: application/json\r\n", &echo))
        } else {
            Reply::Forward
        }
    });

    with(check().args(&["--timeout", "2s"]), &words[1..], secret).at(&mock.url(&words[0].replace('#', secret)))
}

fn repeat_line(done: &Finished) -> String {
    done.report().findings.into_iter().find(|finding| finding.rule == BROKEN).expect(&done.stdout).repeat.unwrap()
}

/// Has a shell run the printed command, and returns its output.
fn repeat(done: &Finished, variables: &[(&str, &str)]) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("mcproof() {{ \"$0\" \"$@\"; }}; {}", repeat_line(done)), BINARY]);
    shell.current_dir(done.path("")).env("HOME", done.path("home")).env_remove("XDG_STATE_HOME");

    let output = shell.envs(variables.iter().copied()).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn the_private_file_is_its_owners_alone() {
    let example = json!({"password": "Zq7Wx9Kp2Lm4"});
    let run = mcproof("replay a.yaml").file("a.yaml", format!("steps: [{{call: login, arguments: {example}}}]"));
    let done = on_mock(run.args(&["--example", &format!("login={example}")]), "", &[]);

    let file = done.path("home").join(repeat_line(&done).split_once("--options-from ~/").unwrap().1);
    assert_eq!(file.metadata().unwrap().mode() & 0o077, 0);
    assert_eq!(fs::read_to_string(file.with_file_name(".gitignore")).unwrap(), "*\n");
    assert_eq!(file.parent().unwrap().read_dir().unwrap().count(), 2, "the same options were saved twice");

    let finding = done.report().findings.into_iter().find(|finding| finding.rule == BROKEN).unwrap();
    assert_contains(&done.read(&finding.reproducer.unwrap()), "${env.MCPROOF_SECRET_1}");
    repeat(&done, &[]);
    assert_eq!(done.params("tools/call").last().unwrap()["arguments"], example, "the secret was not read back");

    mcproof("replay a.yaml --options-from ~/gone.json").finish().gives_up(&["gone.json", "give the server's command"]);
}

fn a_secret_of_the_environment_is_left_to_the_shell() {
    let secret = "Zq7Wx9Kp2Lm4";
    let run = check().env("API_TOKEN", secret).args(&["--env", &format!("KEY={secret}"), "--env", "DATA={tmp}"]);
    let done = on_mock(run, "", &["--token", secret]);

    assert_contains(&repeat_line(&done), r#"--env KEY="$API_TOKEN" --env 'DATA={tmp}'"#);
    assert_contains(&repeat_line(&done), r#"script --token "$API_TOKEN""#);
    assert_contains(&repeat(&done, &[("API_TOKEN", secret)]), &format!("fail {BROKEN}"));
    assert!(!done.path("home").exists());
}
