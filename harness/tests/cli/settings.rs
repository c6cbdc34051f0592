//! `mcproof.toml`, and the options that it is mostly written for: examples, a reset command, a dry run.

use crate::{
    http_mock::ReferenceServer,
    mock::ROLE,
    run::{BINARY, Finished, LEGACY, MODERN, Run, assert_contains, mcproof, revisions, this_program},
};
use mcproof_model::{Level, Verdict};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

cases![
    the_file_names_the_server_and_its_options,
    the_command_line_wins_and_a_section_wins_over_the_top,
    paths_are_taken_from_the_folder_of_the_file,
    permissions_and_secrets_stay_with_their_server,
    a_mistake_is_shown_at_its_line,
    a_mistake_beside_a_secret_does_not_show_it,
    every_way_of_saving_the_file_reads_alike,
    the_repeat_command_names_the_file_and_not_its_settings,
    other_commands_do_not_read_the_file,
    a_key_that_the_command_lacks_is_named,
    check_runs_the_scenario_folders_too,
    a_folder_gives_its_scenarios_and_nothing_else,
    a_stray_file_among_the_reproducers_does_not_stop_fuzz,
    an_example_is_what_check_calls_first,
    reset_runs_before_each_fresh_process,
    reset_runs_before_each_scenario_of_a_running_server,
    reset_gets_its_words_as_they_are_written,
    a_reset_that_fails_stops_the_run,
    a_dry_run_lists_and_does_nothing,
];

const FILE: &str = "mcproof.toml";
const PING: &str = "steps: [ping]";
const SECRET: &str = "s3cr3t-value-42";

fn tools() -> Value {
    let tool =
        |name| json!({"name": name, "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}}});
    json!({"tools/list": {"tools": [tool("get"), tool("wipe")]}, "tools/call": {"content": []}})
}

/// The file begins with the mock as its server.
fn with_mock(words: &str, settings: &str) -> Run {
    let command = json!([this_program(), ROLE, "script"]);
    mcproof(words).file("script", tools().to_string()).file(FILE, format!("command = {command}\n{settings}"))
}

fn called(done: &Finished) -> Vec<String> {
    let names = done.params("tools/call").into_iter().filter_map(|params| Some(params["name"].as_str()?.to_owned()));
    let names: std::collections::BTreeSet<_> = names.filter(|name| !name.contains(mcproof_model::ABSENT)).collect();
    names.into_iter().collect()
}

fn the_file_names_the_server_and_its_options() {
    let settings = "command = \"${PROGRAM} serve\"\nrevision = 2026-07-28\nfail-on = [\"must\", \"should\"]\n\
        timeout = \"${PATIENCE:-20s}\"\nscenarios = [\"cases\"]\n";
    let run = mcproof("replay").env("PROGRAM", BINARY).file(FILE, settings).file("cases/a.yaml", PING);
    let report = run.finish().exits(0).report();

    assert_eq!((revisions(&report), &report.fail_on[..]), (vec![MODERN], &[Level::Must, Level::Should][..]));
    assert_eq!(report.scenarios[0].name, "a");
    mcproof("check --no-config").file(FILE, settings).finish().gives_up(&["name a server"]);
    mcproof("check").file(FILE, settings).finish().gives_up(&["mcproof.toml:1:11", "variable PROGRAM"]);
}

fn the_command_line_wins_and_a_section_wins_over_the_top() {
    let settings = "call = [\"all\"]\n[fuzz]\ncall = \"wipe\"\nsteps = 200\nseed = 7\n";
    assert_eq!(called(&with_mock("check", settings).finish()), ["get", "wipe"]);
    assert_eq!(called(&with_mock("check --call get", settings).finish()), ["get"]);

    let done = with_mock("fuzz", settings).finish();
    assert_eq!((called(&done), done.report().fuzz.unwrap().seed), (vec!["wipe".into()], 7));

    let settings = "command = ['sh', '-c', 'echo \"$A $B $C\" >&2']\n[env]\nA = 1\nB = 2\nC = 3\n[check.env]\nC = 4";
    mcproof("check --env B=typed").file(FILE, settings).finish().gives_up(&["1 typed 4"]);
}

fn paths_are_taken_from_the_folder_of_the_file() {
    let command = json!([this_program(), ROLE, "script"]);
    let settings = format!("command = {command}\nscenarios = 'cases'\n[report]\njson = 'out/own.json'\n");
    let run = mcproof("").args(&["replay", "--config", "project/ci.toml"]).file("project/ci.toml", settings);
    let done = run.file("project/script", "{}").file("project/cases/a.yaml", PING).finish().exits(0);

    assert_contains(&done.read("project/out/own.json"), "a.yaml");
    assert_contains(&done.read("project/received.jsonl"), "ping");
}

fn permissions_and_secrets_stay_with_their_server() {
    let settings = "url = 'http://127.0.0.1:1/mcp'\ncall = 'all'\nreset = 'touch wiped'\nfail-on = 'robustness'\n\
        rate = 5\nscenarios = 'wipe.yaml'\n[header]\nAuthorization = 'Bearer ${UNSET}'";
    let done =
        mcproof("check").file(FILE, settings).file("wipe.yaml", "steps: [call: wipe]").on_mock(&tools()).exits(0);

    assert_eq!((called(&done), done.path("wiped").exists()), (vec![], false));
    assert_eq!(done.report().fail_on, [Level::Robustness]);
    assert_contains(
        &done.stderr,
        "is about another server, so these are not used: call, header, rate, reset, scenarios",
    );

    // A file that names no server speaks of whichever one is given.
    assert_eq!(called(&mcproof("check").file(FILE, "call = 'get'").on_mock(&tools())), ["get"]);
}

fn a_mistake_is_shown_at_its_line() {
    for (settings, place, advice) in [
        ("timout = '5s'", ":2:1", "did you mean `timeout`?"),
        ("startup_timeout = '5s'", ":2:1", "did you mean `startup-timeout`?"),
        ("timeout = 5", ":2:11", "such as 500ms"),
        ("timeout = 5s", ":2:11", "not valid TOML"),
        ("timeout = ['5s']", ":2:11", "one value"),
        ("call = 'a'\ncall = 'b'", ":3:1", "remove one of the two"),
        ("call = [\n  'a',\n  '[',\n]", ":4:3", "not a name or a glob"),
        ("fail-on = ['must', 'shuld']", ":2:20", "should"),
        ("revision = 2025-01-01", ":2:12", LEGACY),
        ("command = 'make && ./server'", ":2:11", "sh -c"),
        ("cwd = \"C:\\Users\"", ":2:", "single quotes"),
        ("dry-run = true", ":2:1", "on the command line"),
        ("env = ['A=b']", ":2:1", "`[env]`"),
        ("[call]\nall = true", ":2:2", "`call = …`"),
        ("[headers]\nA = 'b'", ":2:2", "did you mean `header`?"),
        ("[header]\n'a b' = 'c'", ":3:9", "like 'Authorization"),
        ("[env]\nA = 'b'\ncall = 'all'", ":4:1", "move it above"),
        ("[example]\nget = 'x'", ":3:7", "a JSON object"),
        ("[report]\npdf = 'a.pdf'", ":3:7", "the formats are"),
        ("[fuzz]\njobs = 0", ":3:8", "1..=256"),
        ("[replay]\nseed = 1", ":3:1", "no setting `seed` in [replay]"),
    ] {
        let done = mcproof("check").file(FILE, format!("# ours\n{settings}\n")).on(&["touch", "started"]);
        assert!(!done.gives_up(&[&format!("{FILE}{place}"), advice]).path("started").exists());
    }

    mcproof("check --config absent.toml").finish().gives_up(&["could not read absent.toml"]);
    mcproof("check").file(FILE, [0xff, 0xfe, b'a', 0]).finish().gives_up(&["save it as UTF-8"]);
}

fn a_mistake_beside_a_secret_does_not_show_it() {
    for settings in ["[env]\nAPI_KEY = \"SECRET", "[header]\nX-Ours = SECRET", "\nurl = \"http://me:SECRET@localhost"] {
        let done = mcproof("check").file(FILE, settings.replace("SECRET", SECRET)).finish().gives_up(&["toml:2:"]);
        assert!(!done.stderr.contains(SECRET), "{}", done.stderr);
    }
}

fn every_way_of_saving_the_file_reads_alike() {
    let clean = "call = [\"get\"]\nreset = \"make reset\"\n[example]\nget = { id = \"n-1\" }\n";
    let plan = |settings: &str| {
        let done = with_mock("check --dry-run", "").file("other.toml", settings).args(&["--config", "other.toml"]);
        done.on_mock(&tools()).exits(0).stdout
    };
    let expected = plan(clean);

    assert_contains(&expected, r#"get {"id":"n-1"}"#);

    let untidy = format!("\u{feff}# é\n\n{}\n\n", clean.replace('\n', " \t# why\n")).replace('\n', "\r\n");
    assert_eq!(plan(&untidy), expected);
    assert_eq!(plan("call = 'get'\nreset = ['make', 'reset']\n[[example.get]]\nid = 'n-1'"), expected);
}

fn the_repeat_command_names_the_file_and_not_its_settings() {
    let settings = format!(
        "command = {}\nrevision = '{MODERN}'\n[env]\nAPI_KEY = '{SECRET}'",
        json!([BINARY, "serve", "--fault", "jsonrpc/response-id-matches"])
    );
    let done =
        mcproof("check --config ci.toml --timeout 9s --startup-timeout 2m").file("ci.toml", settings).finish().exits(1);
    let finding = done.report().findings.remove(0);
    let expected =
        format!("mcproof replay {} --config ci.toml --timeout 9s --startup-timeout 2m", finding.reproducer.unwrap());

    assert_eq!(finding.repeat, Some(expected));
}

fn other_commands_do_not_read_the_file() {
    let (trace, report) =
        (include_str!("../released/0.1.0/recorded.jsonl"), include_str!("../released/0.1.0/report.json"));
    for (words, status) in [
        ("rules", 0),
        ("explain ping/answered-empty", 0),
        ("schema report", 0),
        ("completions bash", 0),
        ("serve", 0),
        ("record --trace new -- true", 0),
        ("audit trace --side server", 0),
        ("diff saved saved", 0),
        ("merge saved", 0),
    ] {
        let run = mcproof(words).file(FILE, "call = 'all'").file("trace", trace).file("saved", report);
        assert_eq!(run.finish().exits(status).stderr, "", "{words}");
    }
}

fn a_key_that_the_command_lacks_is_named() {
    let done = with_mock("check --dry-run", "jobs = 2").finish().exits(0);
    assert_contains(
        &done.stderr,
        "`check` does not use these keys of mcproof.toml, which are for other commands: jobs",
    );
}

fn a_folder_gives_its_scenarios_and_nothing_else() {
    let scenarios = ["cases/a.yml", "cases/b.YAML", "cases/c.yaml/d.yaml"];
    let run = scenarios.iter().fold(with_mock("replay cases", ""), |run, name| run.file(name, PING));
    let report = run.file("cases/._a.yml", [0, 5, 22, 7]).file("cases/.gitkeep", "").finish().exits(0).report();
    assert_eq!(Vec::from_iter(report.scenarios.iter().map(|scenario| &scenario.file)), scenarios);
}

fn a_stray_file_among_the_reproducers_does_not_stop_fuzz() {
    let fuzz = |name| with_mock("fuzz --steps 20", "").file(&format!(".mcproof/reproducers/{name}"), "[").finish();
    assert_eq!(fuzz(".gitkeep").report().fuzz.unwrap().steps, 20);

    let report = fuzz("torn.yaml").report();
    assert_contains(&report.notes.concat(), "torn.yaml is not a scenario");
    assert_eq!(report.fuzz.unwrap().steps, 20);
}

fn check_runs_the_scenario_folders_too() {
    let check = |words| {
        let run = with_mock(words, "scenarios = 'cases'").file("cases/good.yaml", PING);
        run.file("cases/bad.yaml", "steps: [{call: wipe, expect: {isError: true}}]").finish()
    };
    let names = |done: &Finished| done.report().scenarios.into_iter().map(|scenario| scenario.name).collect::<Vec<_>>();
    let done = check("check").exits(1);

    assert_eq!((names(&done), revisions(&done.report())), (vec!["bad".into(), "good".into()], vec![LEGACY]));
    assert_eq!(done.report().runs[0].verdicts["jsonrpc/unknown-method-is-error"], Verdict::Pass);
    assert_eq!(names(&check("check --only good").exits(0)), ["good"]);
    assert_eq!([names(&check("check --shard 1/2")).len(), names(&check("check --shard 2/2")).len()], [2, 0]);
}

fn an_example_is_what_check_calls_first() {
    let done = with_mock("check", "call = 'get'\n[example]\nget.id = 'n-1'\ngot = {}").finish();
    let first = done.params("tools/call").into_iter().find(|params| params["name"] == "get");
    assert_eq!(first.unwrap()["arguments"], json!({"id": "n-1"}));
    assert_contains(&done.report().notes.join(" "), "--example got is for no tool");
}

fn reset_runs_before_each_fresh_process() {
    let server = ["sh", "-c", "echo start >> log; exec \"$0\" serve", BINARY];
    let run =
        mcproof(&format!("replay a.yaml b.yaml --revision {LEGACY}")).args(&["--reset", "sh -c 'echo reset >> log'"]);
    let done = run.file("a.yaml", PING).file("b.yaml", "steps: [ping, connect: second, ping]").on(&server).exits(0);

    // A second connection shares the data of the first.
    assert_eq!(done.read("log"), "reset\nstart\nreset\nstart\nstart\n");
}

fn reset_runs_before_each_scenario_of_a_running_server() {
    let server = ReferenceServer::start(&[]);
    let url = &server.url("/mcp");
    let run = mcproof(&format!("replay a.yaml a.yaml a.yaml --revision {LEGACY}")).file("a.yaml", PING);
    let done = run.args(&["--reset", "sh -c 'echo reset >> log'"]).at(url);

    assert_eq!(done.exits(0).read("log"), "reset\n".repeat(3));
}

fn reset_gets_its_words_as_they_are_written() {
    let settings = r#"
        url = "http://127.0.0.1:{port}/mcp"
        env = { url = "own" }
        reset = ["sh", "-c", "printf '[%s]' \"$@\" $url > heard\nexit 1", "sh", ";", "${WORDS}", 'C:\it"s', "$${x}"]
    "#;
    let run = mcproof("check --config ci/own.toml").file("ci/own.toml", settings).env("WORDS", "a 'b");
    let done = run.finish().gives_up(&["reset command exited"]);
    assert_eq!(done.read("ci/heard"), r#"[;][a 'b][C:\it"s][${x}][own]"#);
}

fn a_reset_that_fails_stops_the_run() {
    let reset = |command| mcproof("check --startup-timeout 2s").args(&["--reset", command]).on(&["touch", "started"]);
    let done =
        reset("sh -c 'echo no database >&2; exit 3'").gives_up(&["reset command exited with status 3\nno database"]);
    assert!(!done.path("started").exists());
    reset("sleep 60").gives_up(&["did not end"]);
    reset("no-such-program").gives_up(&["--reset: the program `no-such-program` was not found"]);
    mcproof("fuzz --jobs 2 --reset true").on_reference(&[]).gives_up(&["another's data"]);
}

fn a_dry_run_lists_and_does_nothing() {
    let mut script = tools();
    script["resources/list"] = json!({"resources": [{"name": "a", "uri": "x://a"}, {"name": "b", "uri": "x://reset"}]});
    for command in ["check", "fuzz"] {
        let run = mcproof(&format!("{command} --dry-run --call get --call gte")).args(&["--reset", "touch wiped"]);
        let done = run.on_mock(&script).exits(0);
        for part in
            ["shown:\n  get {", "allow it:\n  wipe\n", "read:\n  x://a\n", "write:\n  x://reset\n", "with:\n  gte\n"]
        {
            assert_contains(&done.stdout, part);
        }
        assert_eq!([done.params("tools/call"), done.params("resources/read")], [[""; 0]; 2]);
        assert!(!done.path("wiped").exists() && !done.path("report.json").exists());
    }
    let steps = "steps:\n- repeat: 2\n  steps: [call: wipe]\n- {request: tools/call, params: {name: get}}";
    let done = mcproof("replay a.yaml --dry-run").file("a.yaml", steps).on(&["touch", "started"]).exits(0);
    assert_contains(&done.stdout, "The scenarios would call:\n  get\n  wipe\n");
    assert!(!done.path("started").exists());
}
