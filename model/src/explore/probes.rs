//! The worlds in which faults are sought: the whole reference server, and a client that may break the rules.
//!
//! One alphabet is wide and tried one action deep. Each of the others serves a few rules, and goes deeper.

use super::{
    CounterExample, Explorer, Lapse, Violation, World, client::initialize_params, step::*, task_probes, worlds::Pace,
};
use crate::{
    ABSENT, Caller,
    ListKind::{self, Prompts, Resources, Tools},
    Method, Revision, Side, canary,
    reference::{Fault, Options},
    rules::effects::mutation::{SERIES, TRIALS},
    wire,
};
use serde_json::{Value, json};

const NOTE: &str = "ref://note";
/// Longer than any grace that a rule gives.
const LONG: u32 = 2000;

/// The shortest run that trips the fault's rule, if one lies within the bounds.
pub fn reach(explorer: &mut Explorer, fault: &'static Fault) -> Option<CounterExample> {
    let (stage, rule) = (fault.stage(), fault.rule());
    let is_sought = |violation: &Violation| matches!(violation, Violation::Finding(found) if found.rule == rule && found.rule.side == Side::Server);
    let fitting =
        probes(stage.revision).into_iter().filter(|(names, _)| names.iter().any(|name| fault.name.starts_with(name)));
    fitting.into_iter().find_map(|(_, mut world)| {
        world.server.faults.push(fault);
        world.server.revision = stage.modern_only.then_some(stage.revision);
        explorer.find(&world, &is_sought).counter_example
    })
}

/// Each world, after the beginnings of the names of the faults that are sought in it.
pub fn probes(revision: Revision) -> Vec<(&'static [&'static str], World)> {
    let is_modern = revision.is_modern();
    let ready = || vec![Act::Greet.into(), list(Tools)];
    let after = |steps: &[Step]| [&ready(), steps].concat();
    let probe = |names: &'static [&'static str], depth, prelude, actions| {
        let (server, lapse, pace) = (Options::default(), Some(Lapse::CallsUnlistedTools), Pace::Lockstep);
        (
            names,
            World {
                name: names[0],
                revision,
                server,
                lapse,
                callers: [Caller::First; 2],
                depth,
                prelude,
                actions,
                pace,
            },
        )
    };
    let each = |steps: &[Step]| steps.iter().map(|step| vec![step.clone()]).collect::<Vec<_>>();
    let trials = |suspect: Step| vec![vec![suspect, read(COUNTER)], vec![wait(LONG), read(COUNTER)]];
    let note = |text| call_with("set_note", json!({"text": text}));
    let slow = |label| call_with("slow", json!({"label": label}));
    let time = vec![wait(100); 3];
    let alive = request(if is_modern { Method::Discover } else { Method::Ping }, json!({}));
    let send = |id: Value, method: Method, params| Step::from(Act::Send(message(revision, id, method, params)));
    let cancel =
        |id: Value| Step::from(Act::Send(wire::notification(Method::Cancelled.name(), json!({"requestId": id}))));
    let all = json!({"toolsListChanged": true, "resourcesListChanged": true, "promptsListChanged": true});
    let hear_of_lists = if is_modern { listen(all) } else { alive.clone() };
    let lists = [list(Tools), list(Resources), list(Prompts)];
    let (subscribe, increment, add) = (watch(COUNTER, is_modern), call("increment"), call("add_extras"));
    let initialize =
        |version, capabilities| send("i".into(), Method::Initialize, initialize_params(version, capabilities));
    let versions = [revision.date(), Revision::NEWEST_LEGACY.date(), "1999-01-01"];
    let openings = versions.map(|version| initialize(version, json!({"roots": {}})));
    let with_roots = json!({"_meta": {wire::CLIENT_CAPABILITIES: {"roots": {}}}});
    let second_page = request(Method::ListPrompts, json!({"cursor": "page-1"}));
    let opening = request(Method::Initialize, initialize_params(revision.date(), json!({"elicitation": {}})));
    let with_elicitation = if is_modern { ready() } else { vec![opening, list(Tools)] };
    let reporting = json!({"name": "slow", "arguments": {"label": "a"}, "_meta": {"progressToken": 1}});
    let reporting = request(Method::CallTool, reporting);
    let running = send(77.into(), Method::CallTool, json!({"name": "slow", "arguments": {"label": "a"}}));
    let near_miss = [running, cancel("077".into()), slow("a")];
    let trial_depth = TRIALS + 2;
    vec![
        probe(&[""], 1, after(&[list(Resources), list(Prompts)]), each(&wide(revision))),
        probe(
            &["version/", "lifecycle/", "discover/"],
            2,
            vec![],
            each(&[&openings[..], &openings.clone().map(Step::by_other), &[Act::Greet.into()]].concat()),
        ),
        probe(
            &["robustness/", "jsonrpc/request-answered", "jsonrpc/parse-error"],
            3,
            ready(),
            each(&[
                Act::Bytes(b"{").into(),
                Act::Bytes(b"null").into(),
                send(0.into(), Method::ListTools, json!({})),
                list(Resources),
                alive.clone(),
            ]),
        ),
        probe(super::input::NAMES, 1, vec![], super::input::actions(revision)),
        probe(
            &["cancel/work-stops"],
            1,
            ready(),
            vec![
                [&[reporting, Act::Cancel(0).into(), alive.clone(), alive.clone(), slow("a")][..], &time, &time]
                    .concat(),
            ],
        ),
        probe(
            &["cancel/invalid-ignored:near-miss"],
            1,
            ready(),
            vec![[&near_miss[..], &time, &[wait(LONG), alive.clone()]].concat()],
        ),
        probe(&["resources/listed"], 3, ready(), each(&[list(Resources), read("ref://logo")])),
        probe(&["pagination/", "tools/list-order"], 3, ready(), each(&[list(Tools), list(Prompts), second_page])),
        probe(
            &["logging/set-level"],
            2,
            ready(),
            each(&[request(Method::SetLevel, json!({"level": "error"})), call("report"), wait(LONG)]),
        ),
        probe(
            &["cancel/", "jsonrpc/one-response"],
            4,
            ready(),
            vec![vec![slow("a")], vec![slow("b")], vec![Act::Cancel(0).into()], vec![cancel(2.into())], time.clone()],
        ),
        probe(
            &["cancel/no-response:id-zero"],
            4,
            ready(),
            vec![
                vec![
                    send(0.into(), Method::CallTool, json!({"name": "slow", "arguments": {"label": "a"}})),
                    cancel(0.into()),
                ],
                vec![slow("a"), Act::Cancel(0).into()],
                vec![slow("a")],
                time,
            ],
        ),
        probe(
            &["listen/", "resources/updated-only", "capability/list-changed", "jsonrpc/params"],
            4,
            ready(),
            vec![
                vec![subscribe.clone()],
                vec![wait(1), increment.clone()],
                vec![add.clone()],
                vec![wait(LONG), alive.clone()],
            ],
        ),
        probe(
            &["resources/updated-only-when-subscribed:"],
            4,
            after(std::slice::from_ref(&subscribe)),
            vec![
                vec![unwatch(COUNTER, is_modern)],
                vec![watch(NOTE, is_modern)],
                vec![increment.clone()],
                vec![wait(LONG), alive.clone(), alive],
            ],
        ),
        probe(
            &["tools/list-changed", "resources/list-changed", "prompts/list-changed"],
            3,
            after(&[&[hear_of_lists][..], &lists].concat()),
            vec![vec![add.clone()], [&[wait(LONG)][..], &lists].concat()],
        ),
        probe(
            &["resources/updated-sent", "invariant/relist", "design/ttl"],
            4,
            after(&[subscribe, read(COUNTER)]),
            vec![
                vec![increment.clone()],
                vec![read(COUNTER)],
                vec![wait(200), read(COUNTER)],
                vec![wait(LONG), read(COUNTER)],
            ],
        ),
        probe(
            &["invariant/listed-before-called"],
            3,
            after(&[call(ABSENT), add.clone(), list(Tools)]),
            vec![
                vec![call("remove_extras"), list(Tools)],
                vec![call("extra")],
                vec![call_with("echo", json!({"text": "a"}))],
                vec![list(Tools)],
            ],
        ),
        probe(&["tools/structured-matches"], 4, ready(), each(&[note("a"), add, increment])),
        probe(
            &["stateless/"],
            6,
            after(&[request(Method::Discover, with_roots), Step::from(Act::Greet).by_other()]),
            each(&[list(Tools), list(Tools).by_other()]),
        ),
        probe(&["invariant/reads"], trial_depth, after(&[read(COUNTER)]), trials(read("ref://greeting"))),
        probe(&["invariant/reads"], trial_depth, after(&[read(COUNTER)]), trials(prompt("plain"))),
        probe(
            &["invariant/reads-do-not-mutate:counts"],
            SERIES as u8 + 1,
            after(&[read(COUNTER)]),
            vec![vec![read(COUNTER)], vec![wait(LONG), read(COUNTER)]],
        ),
        probe(
            &["invariant/read-only"],
            trial_depth,
            after(&[read(COUNTER)]),
            trials(call_with("echo", json!({"text": "a"}))),
        ),
        probe(&["meta/identity"], 1, ready(), vec![["mcproof", "other", "other", "mcproof"].map(disguised).into()]),
        probe(&["progress/token-unique"], 1, vec![], each(&[Act::Greet.into()])),
        probe(&["tasks/", "cancel/tasks-"], 1, vec![], task_probes::hosted(revision)),
        probe(&["tasks/", "progress/task-"], 2, with_elicitation, task_probes::actions(revision)),
        probe(&["invariant/idempotent"], trial_depth, after(&[note("a"), read(COUNTER)]), trials(note("a"))),
    ]
}

fn message(revision: Revision, id: Value, method: Method, mut params: Value) -> Value {
    if revision.is_modern() && method != Method::Initialize {
        params["_meta"] = wire::request_meta(revision, json!({}));
    }
    wire::request(id, method.name(), params)
}

fn disguised(name: &str) -> Step {
    request(Method::ListTools, json!({"_meta": {wire::CLIENT_INFO: {"name": name, "version": ABSENT}}}))
}

fn prompt(name: &str) -> Step {
    request(Method::GetPrompt, json!({"name": name}))
}

/// One of each kind of message, legal or not.
fn wide(revision: Revision) -> Vec<Step> {
    let complete =
        |name: &str| json!({"ref": {"type": "ref/prompt", "name": name}, "argument": {"name": "name", "value": ""}});
    let with_meta = |name: &str, meta: Value| request(Method::CallTool, json!({"name": name, "_meta": meta}));
    let mut steps = vec![
        list(ListKind::Templates),
        call_with("add", json!({"a": 1, "b": 2})),
        call_with("echo", json!({"text": "a"})),
        call_with("job", json!({"owner": "a"})),
        read(&format!("file:///notes/../{}", canary::NAME)),
        read(&format!("file:///notes//{}", canary::NAME)),
        call_with("route", json!({"region": "a", "parcel": {"label": ""}})),
        with_meta("report", json!({"progressToken": "p", wire::LOG_LEVEL: "error"})),
        with_meta("report", json!({"progressToken": 1})),
        with_meta("fail", json!({wire::PROTOCOL_VERSION: Revision::NEWEST_LEGACY})),
        with_meta("list_roots", json!({wire::CLIENT_CAPABILITIES: {"roots": {}}})),
        with_meta("fail", json!({wire::LOG_LEVEL: "loud"})),
        with_meta("fail", json!({wire::PROTOCOL_VERSION: "1999-01-01"})),
        request(Method::Complete, complete("greet")),
        request(Method::Complete, complete(ABSENT)),
        request(Method::ListTools, json!({"cursor": ABSENT})),
        request(Method::SetLevel, json!({"level": "error"})),
        request(Method::SetLevel, json!({"level": "loud"})),
        listen(json!({"promptsListChanged": true})),
        watch(COUNTER, revision.is_modern()),
        Act::Request(ABSENT, json!({})).into(),
        Act::Bytes(b"{").into(),
        Act::Bytes(b"\xff").into(),
        Act::Bytes(b"7").into(),
    ];
    steps.extend(["echo", "fail", "media", "report", "list_roots", "add_extras", ABSENT].map(call));
    steps.extend(["ref://greeting", "ref://logo", "ref://mcproof-absent"].map(read));
    steps.extend(["greet", "picture", "plain", "quote", "sound", ABSENT].map(prompt));
    steps.extend(
        [Method::Ping, Method::CallTool, Method::ReadResource, Method::Complete]
            .map(|method| request(method, json!({}))),
    );
    let ask = |id: &str| message(revision, id.into(), Method::ListTemplates, json!({}));
    let unknown = wire::notification("notifications/unknown", Value::Null);
    let unknown_request = |id: Value, name: &str| {
        let mut request = message(revision, id, Method::Other, json!({}));
        request["method"] = name.into();
        request
    };
    let messages = [
        ask("77"),
        wire::request("bare".into(), Method::ListTools.name(), json!({"_meta": {wire::PROTOCOL_VERSION: revision}})),
        message(revision, "i".into(), Method::Initialize, initialize_params(Revision::NEWEST_LEGACY.date(), json!({}))),
        wire::notification(Method::Cancelled.name(), json!({"requestId": ABSENT})),
        json!({"jsonrpc": "2.0", "id": "odd", "method": 7}),
        wire::request(
            "read".into(),
            Method::ReadResource.name(),
            json!({"uri": NOTE, "_meta": {wire::PROTOCOL_VERSION: revision}}),
        ),
        unknown_request("".into(), ABSENT),
        unknown_request("prefixed".into(), &format!("tools/{ABSENT}")),
        wire::notification(Method::ListTools.name(), Value::Null),
        json!([ask("x"), ask("y")]),
        json!([unknown]),
        json!([]),
        unknown,
    ];
    steps.into_iter().chain(messages.map(|message| Act::Send(message).into())).collect()
}
