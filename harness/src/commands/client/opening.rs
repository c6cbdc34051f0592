//! Finds out which revisions a client speaks, and under which name of the official suite it calls most tools.

use super::Plan;
use crate::{
    Error,
    config::Revisions,
    launcher::with_stderr,
    play::{Outcome, Performance},
};
use futures_util::future::try_join_all;
use mcproof_model::{ClientEnding, Revision};
use mcproof_scenarios::client::{Scenario, suite};

/// Under the first name a conformance client calls every tool that it lists, and under the second at least one.
const DRIVERS: [&str; 2] = ["http-invalid-tool-headers", "tools_call"];

pub struct Opening {
    pub revision: Revision,
    /// The first of the built-in scenarios, as it was played under the best name.
    pub outcome: Outcome,
}

/// It is an error if the client speaks none of the revisions.
pub async fn find(
    plan: &Plan,
    scenarios: &[(String, Scenario)],
    notes: &mut Vec<String>,
) -> Result<Vec<Opening>, Error> {
    let outcomes = try_join_all(candidates(plan, scenarios)?.into_iter().map(|revision| open(plan, revision))).await?;

    let mut openings: Vec<Opening> = Vec::new();
    let mut unspoken = Vec::new();
    for outcome in outcomes {
        let asked = outcome.performance.revision;
        let is_allowed = |spoken: &Revision| *spoken == asked || plan.revisions == Revisions::Newest;

        match outcome.progress.revision.filter(is_allowed) {
            Some(revision) if revision == asked => openings.push(Opening { revision, outcome }),
            // The trace has to name the revision by which it is judged.
            Some(revision) => openings.push(Opening { revision, outcome: open(plan, revision).await? }),
            None => unspoken.push(outcome),
        }
    }

    if let Some(outcome) = unspoken.first().filter(|_| openings.is_empty()) {
        return Err(Error::Unreachable(explain(plan, outcome)));
    }
    notes.extend(unspoken.iter().map(|one| format!("The client does not speak {}.", one.performance.revision)));
    Ok(openings)
}

/// The revisions to try: those that the user has asked for, and in which there is something to play.
fn candidates(plan: &Plan, scenarios: &[(String, Scenario)]) -> Result<Vec<Revision>, Error> {
    let has_scenario = |revision: &Revision| scenarios.iter().any(|(_, one)| one.fits(*revision, plan.stage.is_stdio));
    let playable = || Revision::ALL.into_iter().filter(has_scenario);

    let revisions: Vec<_> = match plan.revisions {
        Revisions::Only(only) => playable().filter(|revision| *revision == only).collect(),
        // The first revision had no Streamable HTTP.
        Revisions::All => {
            playable().filter(|revision| plan.stage.is_stdio || *revision > Revision::V2024_11_05).collect()
        }
        Revisions::Newest => {
            let newest = |is_modern| playable().rfind(|revision| revision.is_modern() == is_modern);
            newest(false).into_iter().chain(newest(true)).collect()
        }
    };

    if revisions.is_empty() {
        let transport = plan.stage.transport().name();
        return Err(Error::Usage(format!("none of the scenarios is for that revision over {transport}")));
    }
    Ok(revisions)
}

async fn open(plan: &Plan, revision: Revision) -> Result<Outcome, Error> {
    let (path, scenario) = suite::all().next().expect("the suite is not empty");
    let [best, plainest] = DRIVERS.map(|name| Performance {
        path: path.into(),
        scenario: scenario.clone(),
        revision,
        started_as: name.into(),
    });

    let first = best.run(&plan.stage).await?;
    let has_never_started = first.ending == ClientEnding::Stalled && !first.progress.has_made_contact;
    if first.progress.calls > 0 || has_never_started {
        return Ok(first);
    }
    plainest.run(&plan.stage).await
}

fn explain(plan: &Plan, outcome: &Outcome) -> String {
    let address = if plan.stage.is_stdio { "the program" } else { "the URL" };
    let why = match &outcome.ending {
        _ if outcome.progress.has_made_contact => {
            format!("the client connected, but does not speak {}", outcome.performance.revision)
        }
        ClientEnding::Stalled => format!("the client did not connect to {address} in its last argument in time"),
        ClientEnding::Succeeded => format!("the client exited, and never connected to {address} in its last argument"),
        ClientEnding::Failed(how) => format!("the client {how}, and never connected to {address} in its last argument"),
    };
    with_stderr(why, &outcome.stderr)
}
