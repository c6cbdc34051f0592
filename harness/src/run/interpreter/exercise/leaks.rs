//! Makes the same call or opens a session many times, and measures the server in between.

use super::bench::{Bench, Call, Stop};
use crate::run::MAIN;
use mcproof_model::{
    naming::says,
    rules::app::leaks::{NO_LEAK, rises_to_decide},
    things::Purpose,
    waits::CATCHING_UP,
};
use mcproof_scenarios::{Operation, Step};

/// How many calls or sessions lie between two measurements.
const BATCH: u64 = 12;
/// A tool with one of these in its name is meant to leave something running or open.
const STARTS: &str = "start spawn launch open connect run exec execute watch subscribe";
const SESSION: &str = "passing";

pub async fn by_calls(bench: &mut Bench<'_>) -> Result<(), Stop> {
    let mut suspects = Vec::new();
    for offer in bench.tools.clone() {
        let is_meant_to_keep = says(&offer.name, STARTS)
            || offer.tool.purpose == Purpose::Creates && says(&offer.name, "session connection job process");
        if is_meant_to_keep || bench.interpreter.inventory.is_slow(&offer.name) {
            continue;
        }

        let lesson = bench.lesson(&offer);
        let arguments = [lesson.accepted.clone(), lesson.refused.clone()].into_iter().flatten();
        suspects.extend(arguments.map(|arguments| vec![Call { offer: offer.clone(), arguments }.step()]));
    }

    for steps in suspects {
        if !bench.interpreter.caught().iter().any(|caught| caught.finding.rule == &NO_LEAK) {
            follow(bench, steps).await?;
        }
    }
    Ok(())
}

pub async fn by_sessions(bench: &mut Bench<'_>) -> Result<(), Stop> {
    follow(bench, vec![Step::connect(SESSION), Step::from(Operation::Close).on(SESSION)]).await
}

/// One batch shows whether anything grows. Only then are there as many as it takes to tell a leak from a pool.
async fn follow(bench: &mut Bench<'_>, steps: Vec<Step>) -> Result<(), Stop> {
    let measure = || Step::from(Operation::Measure).on(MAIN);
    let usage = |bench: &Bench| bench.interpreter.client.usage(bench.interpreter.connections.id_of(MAIN)?);
    let batch = Step::repeat(BATCH, steps).on(MAIN);

    let mut rises = None;
    for _ in 0..2 {
        let Some(before) = usage(bench) else { return Ok(()) };
        for step in [measure(), batch.clone(), measure()] {
            bench.step(step).await?;
        }

        rises = usage(bench).and_then(|after| rises_to_decide(&before, &after));
        if rises.is_none() {
            break;
        }
    }

    let Some(rises) = rises else { return Ok(()) };
    let steps = [Step::repeat(rises, vec![batch, measure()]), Step::wait(CATCHING_UP), measure()];
    Ok(Box::pin(bench.interpreter.steps(&steps)).await?)
}
