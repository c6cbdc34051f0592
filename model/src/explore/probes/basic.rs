//! Probes for faults in the lifecycle, in cancellation, in pages and in statelessness.

use super::{PAST_ANY_GRACE, Probe, cancel_id, request_with_id};
use crate::{
    ABSENT,
    ListKind::{Prompts, Resources, Tools},
    Method, Revision,
    explore::{handles::LATEST_CURSOR, step::*, world::singly},
    wire,
};
use serde_json::json;

/// Two connections have to disagree three times running, in turns, before the model blames the server.
const TURNS_TO_DISAGREE: u8 = 6;

pub fn probes(revision: Revision) -> Vec<Probe> {
    let groups = [lifecycle, cancellation, listing, statelessness];
    groups.into_iter().flat_map(|probes| probes(revision)).collect()
}

fn lifecycle(revision: Revision) -> Vec<Probe> {
    let mut openings = Vec::new();
    for version in [revision.date(), Revision::NEWEST_LEGACY.date(), "1999-01-01"] {
        let params = initialize_params(version, json!({"roots": {}}));
        let initialize = send(request_with_id(revision, "i", Method::Initialize, params));
        openings.extend([initialize.clone(), initialize.on_second()]);
    }
    openings.push(open(revision));

    let disturbances = [
        send_bytes(b"{"),
        send_bytes(b"null"),
        send(request_with_id(revision, 0, Method::ListTools, json!({}))),
        list(Resources),
        ping(revision),
    ];
    let logging = [request(Method::SetLevel, json!({"level": "error"})), call("report"), wait(PAST_ANY_GRACE)];

    vec![
        Probe::new(revision, &["version/", "lifecycle/", "discover/"], 2, singly(openings)).unopened(),
        Probe::new(revision, &["progress/token-unique"], 1, singly([open(revision)])).unopened(),
        Probe::new(
            revision,
            &["robustness/", "jsonrpc/request-answered", "jsonrpc/parse-error"],
            3,
            singly(disturbances),
        ),
        Probe::new(revision, &["logging/set-level"], 2, singly(logging)),
    ]
}

fn cancellation(revision: Revision) -> Vec<Probe> {
    let slow = |label| call_with("slow", json!({"label": label}));
    let slow_params = || json!({"name": "slow", "arguments": {"label": "a"}});
    let slow_with_id = |id: i64| send(request_with_id(revision, id, Method::CallTool, slow_params()));
    // The tool `slow` takes this long, in three parts.
    let work = || vec![wait(100); 3];

    let mut with_progress = slow_params();
    with_progress["_meta"] = json!({"progressToken": 1});
    let cancelled_work = [
        vec![request(Method::CallTool, with_progress), cancel(0), ping(revision), ping(revision), slow("a")],
        work(),
        work(),
    ];
    let near_miss =
        [vec![slow_with_id(77), cancel_id("077"), slow("a")], work(), vec![wait(PAST_ANY_GRACE), ping(revision)]];
    let races = vec![vec![slow("a")], vec![slow("b")], vec![cancel(0)], vec![cancel_id(2)], work()];
    let races_with_zero =
        vec![vec![slow_with_id(0), cancel_id(0)], vec![slow("a"), cancel(0)], vec![slow("a")], work()];

    vec![
        Probe::new(revision, &["cancel/work-stops"], 1, vec![cancelled_work.concat()]),
        Probe::new(revision, &["cancel/invalid-ignored:near-miss"], 1, vec![near_miss.concat()]),
        Probe::new(revision, &["cancel/", "jsonrpc/one-response"], 4, races),
        Probe::new(revision, &["cancel/no-response:id-zero"], 4, races_with_zero),
    ]
}

fn listing(revision: Revision) -> Vec<Probe> {
    let second_page = request(Method::ListPrompts, json!({"cursor": "page-1"}));

    vec![
        Probe::new(revision, &["resources/listed"], 3, singly([list(Resources), read("ref://logo")])),
        Probe::new(
            revision,
            &["pagination/", "tools/list-order"],
            3,
            singly([list(Tools), list(Prompts), second_page]),
        ),
    ]
}

fn statelessness(revision: Revision) -> Vec<Probe> {
    let open_second = || open(revision).on_second();
    let in_turns =
        |faults, kind| Probe::new(revision, faults, TURNS_TO_DISAGREE, singly([list(kind), list(kind).on_second()]));
    let across_processes = |faults, kind| in_turns(faults, kind).after([open_second()]).on_two_processes();

    let discover_with_roots = request(Method::Discover, json!({"_meta": {wire::CLIENT_CAPABILITIES: {"roots": {}}}}));
    let borrowed_cursor =
        vec![list(Prompts), open_second(), request(Method::ListPrompts, json!({"cursor": LATEST_CURSOR})).on_second()];
    let under_two_names = ["mcproof", "other", "other", "mcproof"].map(|name| {
        request(Method::ListTools, json!({"_meta": {wire::CLIENT_INFO: {"name": name, "version": ABSENT}}}))
    });

    vec![
        in_turns(&["stateless/"], Tools).after([discover_with_roots, open_second()]),
        across_processes(&["tools/list-same"], Tools),
        across_processes(&["resources/list-same"], Resources),
        across_processes(&["prompts/list-same"], Prompts),
        Probe::new(revision, &["stateless/no-connection-affinity"], 1, vec![borrowed_cursor]).on_two_processes(),
        Probe::new(revision, &["meta/identity"], 1, vec![under_two_names.into()]),
    ]
}
