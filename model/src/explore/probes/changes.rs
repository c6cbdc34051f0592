//! Probes for faults that show when something changes: in subscriptions, in change notifications and in side effects.

use super::{NOTE, PAST_ANY_GRACE, Probe};
use crate::{
    ABSENT,
    ListKind::{Prompts, Resources, Tools},
    Revision,
    explore::{step::*, world::singly},
    rules::effects::mutation::{SERIES, TRIALS},
};
use serde_json::json;

pub fn probes(revision: Revision) -> Vec<Probe> {
    let groups = [subscriptions, list_changes, side_effects];
    groups.into_iter().flat_map(|probes| probes(revision)).collect()
}

fn subscriptions(revision: Revision) -> Vec<Probe> {
    let to_counter = || subscribe(COUNTER, revision);

    let deliveries = vec![
        vec![to_counter()],
        vec![wait(1), call("increment")],
        vec![call("add_extras")],
        vec![wait(PAST_ANY_GRACE), ping(revision)],
    ];
    let endings = vec![
        vec![unsubscribe(COUNTER)],
        vec![subscribe(NOTE, revision)],
        vec![call("increment")],
        vec![wait(PAST_ANY_GRACE), ping(revision), ping(revision)],
    ];
    let reads = vec![
        vec![call("increment")],
        vec![read(COUNTER)],
        vec![wait(200), read(COUNTER)],
        vec![wait(PAST_ANY_GRACE), read(COUNTER)],
    ];

    vec![
        Probe::new(
            revision,
            &["listen/", "resources/updated-only", "capability/list-changed", "jsonrpc/params"],
            4,
            deliveries,
        ),
        Probe::new(revision, &["resources/updated-only-when-subscribed:"], 4, endings).after([to_counter()]),
        Probe::new(revision, &["resources/updated-sent", "invariant/relist", "design/ttl"], 4, reads)
            .after([to_counter(), read(COUNTER)]),
    ]
}

fn list_changes(revision: Revision) -> Vec<Probe> {
    let lists = || vec![list(Tools), list(Resources), list(Prompts)];
    // A session is told of changes to its lists without asking.
    let hear_of_lists = if revision.is_modern() {
        listen(json!({"toolsListChanged": true, "resourcesListChanged": true, "promptsListChanged": true}))
    } else {
        ping(revision)
    };

    let additions = vec![vec![call("add_extras")], [vec![wait(PAST_ANY_GRACE)], lists()].concat()];
    let removals = vec![
        vec![call("remove_extras"), list(Tools)],
        vec![call("extra")],
        vec![call_with("echo", json!({"text": "a"}))],
        vec![list(Tools)],
    ];

    vec![
        Probe::new(revision, &["tools/list-changed", "resources/list-changed", "prompts/list-changed"], 3, additions)
            .after([hear_of_lists])
            .after(lists()),
        Probe::new(revision, &["invariant/listed-before-called"], 3, removals).after([
            call(ABSENT),
            call("add_extras"),
            list(Tools),
        ]),
    ]
}

fn side_effects(revision: Revision) -> Vec<Probe> {
    let set_note = || call_with("set_note", json!({"text": "a"}));
    let control = || vec![wait(PAST_ANY_GRACE), read(COUNTER)];
    // The model blames a request only after several trials of it, and a control in which only time passes.
    let trials =
        |faults, suspect: Step| Probe::new(revision, faults, TRIALS + 2, vec![vec![suspect, read(COUNTER)], control()]);

    let writes = singly([set_note(), call("add_extras"), call("increment")]);
    let series_of_reads = vec![vec![read(COUNTER)], control()];

    vec![
        Probe::new(revision, &["tools/structured-matches"], 4, writes),
        trials(&["invariant/reads"], read("ref://greeting")).after([read(COUNTER)]),
        trials(&["invariant/reads"], prompt("plain")).after([read(COUNTER)]),
        trials(&["invariant/read-only"], call_with("echo", json!({"text": "a"}))).after([read(COUNTER)]),
        trials(&["invariant/idempotent"], set_note()).after([set_note(), read(COUNTER)]),
        Probe::new(revision, &["invariant/reads-do-not-mutate:counts"], SERIES as u8 + 1, series_of_reads)
            .after([read(COUNTER)]),
    ]
}
