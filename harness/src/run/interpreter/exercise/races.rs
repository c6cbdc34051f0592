//! Writes that are in flight together, each with its control: the same writes one by one.

use super::{
    bench::{Call, Stop},
    kind::Kind,
    references::Thing,
};
use crate::{run::Offer, values::Filling};
use mcproof_model::things::Purpose;
use std::rc::Rc;

/// How many calls are in flight together.
const RIVALS: usize = 3;

pub async fn run(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    for changer in kind.tools.changers.clone().iter().filter(|changer| changer.tool.purpose != Purpose::Ends) {
        let ways = kind.ways(changer);
        if kind.text_slots(changer).is_empty() {
            race_counts(kind, changer).await?;
        } else if ways.len() > 1 {
            race_texts(kind, changer, &ways).await?;
        } else {
            race_texts(kind, changer, &vec![ways[0].clone(); RIVALS]).await?;
        }
        kind.tidy().await?;
    }
    race_creations(kind).await
}

/// Makes the same calls about two things: one by one for the first, as the control, and together for the second.
async fn race_texts(kind: &mut Kind<'_, '_>, changer: &Rc<Offer>, ways: &[Filling]) -> Result<(), Stop> {
    for is_together in [false, true] {
        let Some(thing) = kind.make_plain().await? else { return Ok(()) };
        let mut steps = Vec::new();
        for way in ways {
            steps.extend(kind.bench.prepare(changer, Some(&thing), way).await?.map(|call| call.step()));
        }

        if is_together {
            kind.bench.ask_together(steps).await?;
        } else {
            kind.take(&steps).await?;
        }
        kind.look_everywhere(&thing).await?;
    }
    Ok(())
}

async fn race_counts(kind: &mut Kind<'_, '_>, changer: &Rc<Offer>) -> Result<(), Stop> {
    let Some(thing) = kind.make_plain().await? else { return Ok(()) };
    let Some(call) = kind.bench.prepare(changer, Some(&thing), &Filling::new()).await? else { return Ok(()) };

    kind.look_at(&thing).await?;
    kind.look_at(&thing).await?;
    for calls in [RIVALS, 1, 1] {
        kind.bench.ask_together(vec![call.step(); calls]).await?;
        kind.look_at(&thing).await?;
    }
    Ok(())
}

async fn race_creations(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    for _ in 0..2 {
        let Some(control) = kind.make_plain().await? else { return Ok(()) };
        kind.look_everywhere(&control).await?;
    }

    let mut calls = Vec::new();
    for _ in 0..RIVALS {
        calls.extend(kind.bench.prepare(&kind.maker, None, &Filling::new()).await?);
    }
    let answers = kind.bench.ask_together(calls.iter().map(Call::step).collect()).await?;

    for (call, answer) in calls.into_iter().zip(answers) {
        if let Some(thing) = Thing::of(call, &answer) {
            kind.look_at(&thing).await?;
            kind.things.push(thing);
        }
    }
    kind.look_at_lists().await?;
    kind.bench.look_again().await
}
