//! The small worlds in which every interleaving is tried. The client takes only actions that the model enables.

use super::{
    client::UNIQUE_TOKEN,
    step::*,
    world::{Pace, Topology, World, singly},
};
use crate::{
    Filter,
    ListKind::{Prompts, Resources, Templates, Tools},
    Revision,
    protocol::action::{Action, Violation},
    reference::{Options, Size},
    task, wire,
};
use serde_json::{Value, json};

/// The time that passes in one move. It is the reference server's `ttlMs`, and longer than a notification may take.
const TICK: Milliseconds = 5000;

/// The worlds of one revision, at their full depth. Some are wide and shallow, and the others narrow and deep.
pub fn worlds(revision: Revision) -> Vec<World> {
    let all = [
        start_up,
        reads_and_writes,
        subscriptions,
        tool_changes,
        shared_cache,
        pages,
        two_processes,
        other_features,
        violations,
    ];
    all.map(|world| world(revision)).into()
}

/// A world with the small server, in which two callers have connected and listed the tools.
fn small(name: &'static str, revision: Revision, depth: u8, steps: Vec<Step>) -> World {
    World {
        name,
        revision,
        server: Options { size: Size::Small, revision: Some(revision), ..Options::default() },
        client_bug: None,
        depth,
        topology: Topology::TwoCallers,
        opening: on_both(vec![open(revision), list(Tools)]),
        moves: singly(steps),
        pace: Pace::Interleaved,
    }
}

/// The same with the full server, whose lists have pages.
fn full(name: &'static str, revision: Revision, depth: u8, steps: Vec<Step>) -> World {
    let mut world = small(name, revision, depth, steps);
    world.server.size = Size::Full;
    world
}

fn on_both(steps: Vec<Step>) -> Vec<Step> {
    let on_second: Vec<_> = steps.iter().cloned().map(Step::on_second).collect();
    [steps, on_second].concat()
}

fn listen_for_tools() -> Step {
    listen(json!({"toolsListChanged": true, Filter::URIS: [COUNTER]}))
}

fn start_up(revision: Revision) -> World {
    let steps = on_both(vec![open(revision), list(Tools), call("toggle_extras")]);
    World { topology: Topology::OneCaller, opening: Vec::new(), ..small("start-up", revision, 4, steps) }
}

fn reads_and_writes(revision: Revision) -> World {
    let mut steps = on_both(vec![
        list(Tools),
        read(COUNTER),
        read(PROFILE),
        call("increment"),
        call("toggle_extras"),
        call("extra"),
        subscribe(COUNTER, revision),
        cancel(0),
        cancel(1),
        // Cancelling already ends a stateless subscription.
        if revision.is_modern() { listen_for_tools() } else { unsubscribe(COUNTER) },
    ]);
    steps.push(wait(TICK));

    small("reads and writes", revision, 3, steps)
}

fn subscriptions(revision: Revision) -> World {
    let steps = vec![
        subscribe(COUNTER, revision),
        unsubscribe(COUNTER),
        read(COUNTER),
        call("increment").on_second(),
        wait(TICK),
    ];

    let mut world = small("subscriptions", revision, 5, steps);
    world.opening.push(read(COUNTER));
    world
}

fn tool_changes(revision: Revision) -> World {
    let steps = vec![list(Tools), call("extra"), call("toggle_extras"), call("toggle_extras").on_second(), wait(TICK)];

    let mut world = small("tool changes", revision, 4, steps);
    if revision.is_modern() {
        world.opening.push(listen_for_tools());
    }
    world
}

fn shared_cache(revision: Revision) -> World {
    let mut steps = on_both(vec![read(COUNTER), read(PROFILE)]);
    steps.extend([call("increment").on_second(), wait(TICK)]);
    // A legacy result is never cached, so there this world only mixes reads and writes.
    let depth = if revision.is_modern() { 4 } else { 3 };

    let mut world = small("shared cache", revision, depth, steps);
    world.opening.push(subscribe(COUNTER, revision));
    world
}

/// The list of prompts has two pages, and changes while the first connection fetches them.
fn pages(revision: Revision) -> World {
    let steps = vec![list(Prompts), prompt("plain"), cancel(0), call("add_extras").on_second(), wait(TICK)];

    let mut world = full("pages", revision, 3, steps);
    if revision.is_modern() {
        world.opening.push(listen(json!({"promptsListChanged": true})));
    }
    world
}

fn two_processes(revision: Revision) -> World {
    let steps = on_both(vec![list(Tools), call("toggle_extras"), read(COUNTER)]);
    World { topology: Topology::TwoProcesses, ..small("two processes", revision, 4, steps) }
}

/// The conforming actions that no other world has.
fn other_features(revision: Revision) -> World {
    let is_modern = revision.is_modern();
    let completion = json!({"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "name", "value": ""}});

    let mut report = json!({"name": "report", "_meta": {"progressToken": UNIQUE_TOKEN}});
    let mut job = json!({"name": "job"});
    let mut task_meta = json!({});
    if is_modern {
        report["_meta"][wire::LOG_LEVEL] = "error".into();
        task_meta[wire::CLIENT_CAPABILITIES] = json!({"extensions": {task::EXTENSION: {}}});
        job["_meta"] = task_meta.clone();
    } else {
        job["task"] = json!({});
    }

    let mut steps = vec![
        ping(revision),
        list(Resources),
        list(Templates),
        read("ref://squares/3"),
        take(Action::Complete, completion),
        take(Action::CallTool, report),
        take(Action::CallAsTask, job),
        on_task(Action::GetTask, task_meta.clone()),
        on_task(Action::CancelTask, task_meta),
        wait(TICK),
    ];
    if !is_modern {
        steps.extend([
            take(Action::ListTasks, json!({})),
            take(Action::SetLogLevel, json!({"level": "error"})),
            take(Action::ChangeRoots, Value::Null),
        ]);
    }

    let opening = vec![open_declaring(revision, json!({"roots": {"listChanged": true}})), list(Tools)];
    World { opening, ..full("other features", revision, 3, steps) }
}

/// The first connection has listed the tools, and the second has sent nothing yet.
fn violations(revision: Revision) -> World {
    let violate = |violation, params| take(Action::Violate(violation), params);
    let steps = vec![
        violate(Violation::RequestBeforeInitialize, json!({})).on_second(),
        open(revision).on_second(),
        violate(Violation::CallWithoutListing, json!({"name": "increment"})).on_second(),
        violate(Violation::GetPromptWithoutListing, json!({"name": "plain"})),
        violate(Violation::CallUnlistedTool, json!({"name": "extra"})),
        violate(Violation::CallWithInvalidArguments, json!({"name": "add", "arguments": {}})),
        violate(Violation::ChangeRootsUndeclared, Value::Null),
        violate(Violation::RequestAbsent, json!({})),
        violate(Violation::SendMalformed, Value::Null),
        read(COUNTER),
    ];

    World { opening: vec![open(revision), list(Tools)], ..full("violations", revision, 3, steps) }
}
