//! The built-in suite. Its files are ordinary scenarios that pick from what a server lists.

use crate::{Field, Items, Operation, Pick, Requirement, Scenario, Step, parse};

#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    /// Its path under `suite/`, without the ending.
    pub path: &'static str,
    pub source: &'static str,
}

impl BuiltIn {
    pub fn scenario(&self) -> Scenario {
        parse(self.source).unwrap_or_else(|error| panic!("{}", error.render(self.path, self.source)))
    }

    /// Whether it tests only what the server's tools do, which is the same in every revision.
    pub fn is_needed_once(&self) -> bool {
        ["app/things", "app/arguments", "app/leaks"].contains(&self.path)
    }

    /// Whether it sends requests that are malformed, and so may crash a server.
    pub fn is_risky(&self) -> bool {
        ["basic/unknown-method", "basic/invalid-params", "basic/batches", "basic/malformed"].contains(&self.path)
    }

    /// Whether what it shows is judged by what the server answers to the usual handshake.
    pub fn is_compared_with_usual_opening(&self) -> bool {
        self.path == "basic/negotiation"
    }

    /// Whether its requests mean the same in any order, so that none has to wait for another's response.
    pub fn is_order_free(&self) -> bool {
        self.is_risky() || ORDER_FREE.contains(&self.path)
    }

    /// The paths of the earlier scenarios without which this one would find nothing to do.
    pub fn builds_on(&self) -> Vec<&'static str> {
        let scenario = self.scenario();
        let mut needed = Vec::new();

        if scenario.any_step(picks_by_speed) {
            needed.push("server/untried-tools");
        }
        if self.path == "app/leaks" {
            needed.push("app/arguments");
        }
        for requirement in &scenario.requires {
            match requirement {
                Requirement::UntriedRoots => needed.extend(["server/lists", "server/untried-tools"]),
                Requirement::UntriedVersion => needed.push("basic/negotiation"),
                Requirement::Comparison => needed.extend(["server/lists", "basic/versioning", "basic/cold-start"]),
                _ => {}
            }
        }

        let earlier = all().map(|built_in| built_in.path).take_while(|path| *path != self.path);
        earlier.filter(|path| needed.contains(path)).collect()
    }
}

/// Whether the step picks tools by how long their calls have taken.
fn picks_by_speed(step: &Step) -> bool {
    let Operation::Each { items: Field::Known(Items::Picked(pick)), .. } = &step.operation else { return false };
    matches!(pick, Pick::QuickTool | Pick::SlowTool | Pick::PlainTool)
}

macro_rules! stage {
    ($($path:literal),* $(,)?) => {
        &[$(BuiltIn { path: $path, source: include_str!(concat!("../suite/", $path, ".yaml")) }),*]
    };
}

/// A server takes as long to start as to answer a thousand requests, so the scenarios of a stage share one
/// connection. Within a stage, what could disturb a server comes last.
pub static STAGES: &[&[BuiltIn]] = &[
    stage![
        "server/lists",
        "server/resources",
        "server/canary",
        "server/prompts",
        "server/completion",
        "extensions/skills",
        "extensions/apps",
        "basic/notifications",
        "basic/subscriptions",
        "basic/ids",
        "server/unknown-names",
        "server/pagination",
        "basic/anywhere",
        "server/logging",
        "basic/cancellation",
        "tasks/refusals",
        "http/streams",
        "http/origin",
        "http/sessions",
        "http/headers",
        "http/authorization",
        "http/forged-tokens",
        "basic/unknown-method",
        "basic/invalid-params",
        "basic/versioning",
        "basic/batches",
        "basic/malformed",
    ],
    stage!["basic/cold-start", "basic/statelessness"],
    stage!["basic/negotiation"],
    stage!["basic/offered-version"],
    stage!["basic/connections", "http/callers"],
    stage![
        "server/tools",
        "server/untried-tools",
        "server/tool-arguments",
        "http/param-headers",
        "basic/slow-calls",
        "basic/cancellation-race",
        "tasks/undeclared",
        "tasks/life-cycle",
        "http/task-callers",
        "tasks/hosted",
        "basic/call-versioning",
    ],
    stage!["app/things", "app/arguments", "app/leaks", "app/sudden-ends"],
    stage!["server/input"],
    stage!["fixture/results", "fixture/round-trips"],
    stage!["server/tools-bare-client"],
    stage!["server/roots"],
    stage!["http/ended-sessions", "http/verbs"],
];

static ORDER_FREE: &[&str] = &[
    "server/resources",
    "server/completion",
    "server/unknown-names",
    "server/pagination",
    "server/logging",
    "basic/notifications",
    "basic/ids",
    "basic/versioning",
    "tasks/refusals",
    "http/origin",
    "http/sessions",
    "http/headers",
    "http/param-headers",
];

/// Scenarios that call no tool, and whose verdicts rest on nothing that a scenario outside their lane has shown. So a
/// lane can run beside the first stage, with connections and a model of its own.
pub static LANES: &[&[&str]] = &[
    &["basic/subscriptions"],
    &["basic/cancellation"],
    &["http/streams"],
    &["http/origin", "http/sessions", "http/authorization", "http/forged-tokens"],
    &["http/verbs"],
    &["basic/versioning", "basic/cold-start", "basic/statelessness"],
    &["basic/negotiation", "basic/offered-version"],
    &["basic/connections"],
    &["http/ended-sessions"],
];

/// What takes the place of the suite where the server is protected and there is no token.
pub static STRANGER: BuiltIn = BuiltIn { path: "http/stranger", source: include_str!("../suite/http/stranger.yaml") };

pub fn all() -> impl Iterator<Item = &'static BuiltIn> {
    STAGES.iter().flat_map(|stage| stage.iter())
}
