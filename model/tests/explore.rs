//! The exploration at a smaller bound, and proof that each of its properties can fail.

use mcproof_model::{
    ListKind, Revision, Side, Transport,
    explore::{ClientBug, CounterExample, Explorer, Failure, World, probes, reach, worlds},
    protocol::{action::Action, diagrams},
    reference::{Fault, Size, faults},
    rules::{self, app, design},
};
use pretty_assertions::assert_eq;
use std::{collections::BTreeSet, sync::Mutex};

/// Faults over stdio that no search here can reach. `docs/model.md` says why.
const UNREACHABLE: &[&str] =
    &["invariant/reads-do-not-mutate:changes-list", "invariant/reads-do-not-mutate:consumes", "stdio/exit-on-eof"];

/// The depth that keeps the test quick. The older revisions differ little from the newest of their era.
fn test_depth(world: &World) -> u8 {
    let is_large = world.width() > 6 || world.server.size == Size::Full;
    match (world.revision >= Revision::NEWEST_LEGACY, is_large) {
        (true, false) => 3,
        (true, true) | (false, false) => 2,
        (false, true) => 1,
    }
}

#[test]
fn every_property_holds_in_every_revision() {
    // A client rule that only a violation exercises says nothing about the conforming client.
    let mut conforming = Explorer::default();
    let mut violating = Explorer::default();

    for mut world in Revision::ALL.into_iter().flat_map(worlds) {
        world.depth = test_depth(&world);
        let explorer = if world.has_violations() { &mut violating } else { &mut conforming };

        let outcome = explorer.check(&world);
        assert!(outcome.counter_example.is_none(), "in {}:\n{}", world.name, outcome.counter_example.unwrap());
        assert!(outcome.states > 20, "{} has only {} states", world.name, outcome.states);
    }

    // The reference server's templates fit on one page.
    let taken: BTreeSet<_> = conforming.actions_taken().chain(violating.actions_taken()).collect();
    let never_taken: Vec<_> = Action::all().filter(|action| !taken.contains(action)).collect();
    assert_eq!(never_taken, [Action::NextPage(ListKind::Templates)]);

    let of_server = conforming.rules_exercised(Side::Server).chain(violating.rules_exercised(Side::Server));
    let of_server: BTreeSet<_> = of_server.map(|rule| rule.id).collect();
    let rows = format!(
        "| Server | {} | {} |\n| Client | {} | {} |\n",
        of_server.len(),
        rules::of(Side::Server).count(),
        conforming.rules_exercised(Side::Client).count(),
        rules::of(Side::Client).count(),
    );
    assert_is_in_docs("| Side | Rules exercised | All rules |\n|---|--:|--:|\n", &rows, "\n## ");
}

/// Whether the fault shows in a few messages over stdio, with no fixtures, payloads or extensions, and before the run
/// concludes.
fn is_sought(fault: &Fault) -> bool {
    let stage = fault.stage();
    stage.transport == Transport::Stdio
        && !stage.fixtures
        && !app::RULES.contains(&fault.rule())
        && !fault.name.ends_with(":views")
        && !design::RULES.contains(&fault.rule())
        && !["host/", "skills/", "apps/"].iter().any(|topic| fault.name.starts_with(topic))
        && !fault.name.ends_with("/rate-limited")
}

#[test]
fn every_fault_in_messages_is_reachable() {
    let mut explorer = Explorer::default();
    let mut unreached = Vec::new();

    for fault in faults().filter(|fault| is_sought(fault)) {
        if reach(&mut explorer, fault).is_none() {
            unreached.push(fault.name);
        }
    }

    unreached.sort();
    assert_eq!(unreached, UNREACHABLE);
}

#[test]
fn the_searches_for_faults_find_none_in_a_correct_server() {
    let fails_the_server = |failure: &Failure| match failure {
        Failure::Finding(found) => {
            found.rule.side == Side::Server && found.rule.level(found.revision) == Some(found.level)
        }
        _ => false,
    };

    let mut explorer = Explorer::default();
    for probe in [Revision::NEWEST_LEGACY, Revision::NEWEST].into_iter().flat_map(probes) {
        let found = explorer.find(&probe.world, &fails_the_server).counter_example;
        assert!(found.is_none(), "\n{}", found.unwrap());
    }
}

fn world(revision: Revision, name: &str) -> World {
    worlds(revision).into_iter().find(|world| world.name == name).unwrap()
}

#[test]
fn each_state_of_a_world_is_counted_once() {
    let count = |revision, depth| {
        let mut world = world(revision, "start-up");
        world.depth = depth;
        let outcome = Explorer::default().check(&world);
        (outcome.states, outcome.transitions)
    };

    assert_eq!(count(Revision::NEWEST, 0), (1, 0));
    // Either connection can only discover, and that request is sent, served and answered.
    assert_eq!(count(Revision::NEWEST, 1), (1 + 2 * 3, 2 * 3));
    // Either can only shake hands, after which `initialized` is served too.
    assert_eq!(count(Revision::NEWEST_LEGACY, 1), (1 + 2 * 4, 2 * 4));
}

fn with_fault(name: &str, fault: &str) -> World {
    let mut world = world(Revision::NEWEST, name);
    world.server.faults.push(faults().find(|known| known.name == fault).unwrap());
    world
}

fn with_bug(name: &str, bug: ClientBug) -> World {
    let mut world = world(Revision::NEWEST, name);
    world.client_bug = Some(bug);
    world
}

fn counter_example(world: &World) -> CounterExample {
    Explorer::default().check(world).counter_example.expect("a property fails")
}

/// The side and id of the rule that trips first in the world.
fn tripped_rule(world: &World) -> (Side, &'static str) {
    match counter_example(world).failure {
        Failure::Finding(finding) => (finding.rule.side, finding.rule.id),
        other => panic!("no rule tripped: {other}"),
    }
}

#[test]
fn a_server_rule_can_trip() {
    let (side, _) = tripped_rule(&with_fault("subscriptions", "listen/changes-only-on-subscription"));
    assert_eq!(side, Side::Server);
}

#[test]
fn a_rule_on_pages_can_trip() {
    let world = with_fault("pages", "pagination/cursor-advances");
    assert_eq!(tripped_rule(&world), (Side::Server, "pagination/cursor-advances"));
}

#[test]
fn a_client_rule_trips_on_actions_that_are_not_enabled() {
    let calls_anything = with_bug("tool changes", ClientBug::IgnoresEnabledActions);
    assert_eq!(tripped_rule(&calls_anything), (Side::Client, "invariant/listed-before-called"));

    let skips_discovery = with_bug("start-up", ClientBug::IgnoresEnabledActions);
    assert_eq!(tripped_rule(&skips_discovery), (Side::Client, "stdio/probe-with-discover"));
}

#[test]
fn a_request_can_be_stuck() {
    let found = counter_example(&with_fault("subscriptions", "listen/ack-first")).failure;
    assert!(matches!(found, Failure::Stuck(_)), "{found}");
}

#[test]
fn a_private_result_can_leak_through_either_side() {
    let by_server = with_fault("shared cache", "cache/public-not-user-specific");
    let by_client = with_bug("shared cache", ClientBug::ConfusesCallers);

    for world in [by_server, by_client] {
        let found = counter_example(&world).failure;
        assert!(matches!(found, Failure::ServesPrivate { .. }), "{found}");
    }
}

#[test]
fn an_invalidated_result_can_be_served_and_prints_as_a_scenario() {
    let found = counter_example(&with_bug("subscriptions", ClientBug::MissesUpdates));

    assert!(matches!(found.failure, Failure::ServesStale { .. }));
    assert_is_in_docs("```yaml\n", &found.to_string(), "```");
}

#[test]
fn the_diagrams_are_those_of_the_tables() {
    assert_is_in_docs("<!-- diagrams -->\n", &diagrams(), "<!-- end of diagrams -->");
}

/// Compares the text with what `docs/model.md` has between `start` and `end`. `UPDATE_DOCS=1` rewrites that part.
fn assert_is_in_docs(start: &str, text: &str, end: &str) {
    // Several tests may rewrite the page at once.
    static PAGE: Mutex<&str> = Mutex::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/model.md"));
    let path = PAGE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());

    let page = std::fs::read_to_string(*path).unwrap();
    let (before, rest) = page.split_once(start).unwrap();
    let (written, after) = rest.split_once(end).unwrap();

    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(*path, format!("{before}{start}{text}{end}{after}")).unwrap();
    } else {
        assert_eq!(written, text, "docs/model.md is out of date: run `UPDATE_DOCS=1 cargo test -p mcproof-model`");
    }
}
