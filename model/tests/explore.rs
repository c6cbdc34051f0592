//! The exploration at a smaller bound, and proof that each of its properties can fail.

use mcproof_model::{
    Revision, Side, Transport,
    explore::{CounterExample, Explorer, Lapse, Violation, World, diagram, probes, reach, worlds},
    reference::faults,
    rules::design,
};
use pretty_assertions::assert_eq;

/// Faults over stdio that no search here can reach. `docs/model.md` says why.
const OUTSIDE: &[&str] = &[
    "invariant/reads-do-not-mutate:changes-list",
    "invariant/reads-do-not-mutate:consumes",
    "prompts/list-same-on-all-connections",
    "resources/list-same-on-all-connections",
    "stateless/no-connection-affinity",
    "stdio/exit-on-eof",
    "tools/list-same-on-all-connections",
];

#[test]
fn every_property_holds_in_every_revision() {
    for revision in Revision::ALL {
        let mut explorer = Explorer::default();
        for mut world in worlds(revision) {
            let depth = if revision >= Revision::NEWEST_LEGACY { 3 } else { 2 };
            world.depth = if world.width() > 10 { depth - 1 } else { depth };
            let outcome = explorer.check(&world);
            assert!(outcome.counter_example.is_none(), "\n{}", outcome.counter_example.unwrap());
            assert!(outcome.states > 20, "{} has only {} states", world.name, outcome.states);
        }
    }
}

#[test]
fn every_fault_in_messages_is_reachable() {
    let mut explorer = Explorer::default();
    let over_stdio = faults().filter(|fault| fault.stage().transport == Transport::Stdio && !fault.stage().fixtures);
    let over_stdio = over_stdio.filter(|fault| !design::RULES.contains(&fault.rule()));
    let over_stdio = over_stdio.filter(|fault| !fault.name.ends_with("/rate-limited"));
    let mut unreached: Vec<_> =
        over_stdio.filter(|fault| reach(&mut explorer, fault).is_none()).map(|fault| fault.name).collect();
    unreached.sort();
    assert_eq!(unreached, OUTSIDE);
}

#[test]
fn the_searches_for_faults_find_none_in_a_correct_server() {
    let is_failure = |violation: &Violation| match violation {
        Violation::Finding(found) => {
            found.rule.side == Side::Server && found.rule.level(found.revision) == Some(found.level)
        }
        _ => false,
    };
    let mut explorer = Explorer::default();
    for (_, world) in [Revision::NEWEST_LEGACY, Revision::NEWEST].into_iter().flat_map(probes) {
        let found = explorer.find(&world, &is_failure).counter_example;
        assert!(found.is_none(), "\n{}", found.unwrap());
    }
}

fn world(name: &str) -> World {
    worlds(Revision::NEWEST).into_iter().find(|world| world.name == name).unwrap()
}

#[test]
fn each_state_of_a_world_is_counted_once() {
    let count = |revision, depth| {
        let mut world = worlds(revision).remove(0);
        world.depth = depth;
        let mut explorer = Explorer::default();
        let outcome = explorer.check(&world);
        (outcome.states, outcome.transitions, explorer.rules_exercised() > 5)
    };
    assert_eq!(count(Revision::NEWEST, 0), (1, 0, false));
    // Either connection can discover or list, and that request is sent, served and heard.
    assert_eq!(count(Revision::NEWEST, 1), (1 + 2 * 2 * 3, 2 * 2 * 3, true));
    // Either can only shake hands, after which `initialized` is served too.
    assert_eq!(count(Revision::NEWEST_LEGACY, 1), (1 + 2 * 4, 2 * 4, true));
}

fn with_fault(name: &str, fault: &str) -> World {
    let mut world = world(name);
    world.server.faults.push(faults().find(|known| known.name == fault).unwrap());
    world
}

fn with_lapse(name: &str, lapse: Lapse) -> World {
    let mut world = world(name);
    world.lapse = Some(lapse);
    world
}

fn broken(world: &World) -> CounterExample {
    Explorer::default().check(world).counter_example.expect("a property fails")
}

#[test]
fn a_rule_can_trip() {
    let found = broken(&with_fault("subscriptions", "listen/changes-only-on-subscription")).violation;
    assert!(matches!(&found, Violation::Finding(finding) if finding.rule.side == Side::Server), "{found}");
}

#[test]
fn the_client_can_be_at_fault() {
    let found = broken(&with_lapse("tool changes", Lapse::CallsUnlistedTools)).violation;
    assert!(matches!(&found, Violation::Finding(finding) if finding.rule.side == Side::Client), "{found}");
}

#[test]
fn a_request_can_be_stuck() {
    let found = broken(&with_fault("subscriptions", "listen/ack-first")).violation;
    assert!(matches!(found, Violation::Stuck(_)), "{found}");
}

#[test]
fn a_private_result_can_leak_through_either_side() {
    let by_server = with_fault("shared cache", "cache/public-not-user-specific");
    for world in [by_server, with_lapse("shared cache", Lapse::ConfusesCallers)] {
        let found = broken(&world).violation;
        assert!(matches!(found, Violation::Private(..)), "{found}");
    }
}

#[test]
fn an_invalidated_result_can_be_served_and_prints_as_a_scenario() {
    let found = broken(&with_lapse("subscriptions", Lapse::MissesUpdates));
    assert_is_in_docs("yaml", &found.to_string());
    assert!(matches!(found.violation, Violation::Stale(..)));
}

#[test]
fn the_diagram_is_current() {
    assert_is_in_docs("mermaid", &diagram());
}

/// Compares with the page's code block in this language. `UPDATE_DOCS=1` rewrites the block.
fn assert_is_in_docs(language: &str, text: &str) {
    static PAGE: std::sync::Mutex<&str> =
        std::sync::Mutex::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/model.md"));
    let path = PAGE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let (page, fence) = (std::fs::read_to_string(*path).unwrap(), format!("```{language}\n"));
    let (before, rest) = page.split_once(&fence).unwrap();
    let (block, after) = rest.split_once("```").unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(*path, format!("{before}{fence}{text}```{after}")).unwrap();
    }
    assert_eq!(block, text, "docs/model.md is out of date: run `UPDATE_DOCS=1 cargo test -p mcproof-model`");
}
