//! The life of a thing: it is created, read, listed, changed and deleted.

use super::{
    bench::{Bench, Stop, go_on},
    hints,
    kind::{Kind, MAX_TEXTS, Toolkit},
    pages, races,
    references::Thing,
    texts,
    variations::{self, choices, other_number},
};
use crate::{
    run::{MAIN, Offer},
    values::{Filling, Slot},
};
use mcproof_model::{
    Caller, Transport,
    naming::says,
    things::{field_of, is_id_name},
};
use mcproof_scenarios::{Field, Operation};
use std::rc::Rc;

const MAX_KINDS: usize = 8;
const OTHER: &str = "other";

#[derive(Clone, Copy)]
enum Phase {
    Birth,
    Death,
    Callers,
    Changes,
    Orphans,
    Hints,
    Pages,
    Races,
}

/// Races come last, since they may leave the server's data broken.
const PHASES: [Phase; 8] = {
    use Phase::*;
    [Birth, Death, Callers, Changes, Orphans, Hints, Pages, Races]
};

pub async fn run(bench: &mut Bench<'_>) -> Result<(), Stop> {
    // A tool's first answer shows whether it makes things.
    bench.share_time(2);
    go_on(variations::meet_each_tool(bench).await)?;

    let mut makers: Vec<_> = bench.shelf().makers().cloned().collect();
    makers.sort_by_cached_key(|maker| bench.shelf().needs(maker).len());
    if bench.random.is_some() && !makers.is_empty() {
        makers = vec![makers.swap_remove(bench.choose(makers.len()))];
    }
    makers.truncate(MAX_KINDS);

    for (stage, phase) in PHASES.into_iter().enumerate() {
        for (index, maker) in makers.iter().enumerate() {
            // Most parts need less than their share.
            bench.share_time(((PHASES.len() - stage) * makers.len() - index).div_ceil(4));
            go_on(live(&mut Kind::new(bench, maker.clone()), phase).await)?;
        }
    }

    bench.share_time(1);
    pages::walk_all(bench).await
}

async fn live(kind: &mut Kind<'_, '_>, phase: Phase) -> Result<(), Stop> {
    match phase {
        Phase::Birth => birth(kind).await?,
        Phase::Death => death(kind).await?,
        Phase::Callers => callers(kind).await?,
        Phase::Changes => changes(kind).await?,
        Phase::Orphans => orphans(kind).await?,
        Phase::Hints => hints::run(kind).await?,
        Phase::Pages => pages::fill_and_walk(kind).await?,
        Phase::Races => races::run(kind).await?,
    }
    kind.tidy().await
}

/// Each thing is the control for the next, and a list that was read before may be cached.
async fn birth(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    for _ in 0..2 {
        let Some(thing) = kind.make_plain().await? else { return Ok(()) };
        kind.look_everywhere(&thing).await?;
    }
    kind.tidy().await?;

    let texts: Vec<_> = kind.text_slots(&kind.maker.clone());
    for pattern in [texts::with_signs(1), texts::with_signs(2), texts::long()] {
        let given = texts
            .iter()
            .filter(|(_, text)| texts::has_signs(text))
            .map(|(at, _)| (at.clone(), pattern.clone()))
            .collect();
        match kind.make(&given).await? {
            Some(thing) => kind.look_everywhere(&thing).await?,
            None => kind.look_at_lists().await?,
        }
    }
    Ok(())
}

/// A thing with every field that the server will take, each unlike its default.
async fn make_full(kind: &mut Kind<'_, '_>) -> Result<Option<Thing>, Stop> {
    let maker = kind.maker.clone();
    let mut given = Filling::new();

    for slot in maker.slots().iter().filter(|slot| !slot.is_needed && !is_id_name(slot.name())) {
        let is_updated =
            kind.tools.changers.iter().any(|changer| changer.tool.updates() && changer.tool.takes(slot.name()));
        let value = match kind.bench.new_text(slot) {
            None if is_updated => {
                slot.values.get(usize::from(slot.is_closed) * (slot.values.len().max(1) - 1)).cloned()
            }
            text => text,
        };
        given.extend(value.map(|value| (slot.pointer.clone(), value)));
    }

    if !given.is_empty()
        && let Some(thing) = kind.make(&given).await?
    {
        return Ok(Some(thing));
    }
    kind.look_at_lists().await?;
    given.retain(|pointer, _| {
        kind.tools.changers.iter().any(|changer| changer.slots().iter().any(|slot| slot.name() == field_of(pointer)))
    });
    match kind.make(&given).await? {
        None => kind.make_plain().await,
        thing => Ok(thing),
    }
}

async fn changes(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    for changer in kind.tools.changers.clone() {
        let mut ways = kind.ways(&changer);
        let is_value = |slot: &&Slot| !slot.is_needed && !slot.is_closed && !slot.is_text && !is_id_name(slot.name());
        let numbers = changer.slots().iter().filter(is_value).filter(|_| changer.tool.updates());
        ways.extend(numbers.filter_map(other_number).take(MAX_TEXTS + 1));

        for (index, way) in ways.iter().enumerate() {
            let Some(thing) = make_full(kind).await? else { return Ok(()) };
            kind.look_everywhere(&thing).await?;
            kind.bench.call(&changer, Some(&thing), way).await?;
            kind.look_everywhere(&thing).await?;

            if index == 0 {
                kind.follow_with_each_tool(&thing).await?;
            }
            kind.tidy().await?;
        }
        aim_at_another(kind, &changer).await?;
    }
    Ok(())
}

/// Has a tool that claims to destroy nothing copy or move a thing to where another is.
async fn aim_at_another(kind: &mut Kind<'_, '_>, changer: &Rc<Offer>) -> Result<(), Stop> {
    let is_target =
        |slot: &&Slot| slot.is_needed && slot.is_text && says(slot.name(), "new destination dest target to");
    let Some(target) = changer.slots().iter().find(is_target).filter(|_| changer.tool.claims_harmless) else {
        return Ok(());
    };
    let (Some(thing), Some(other)) = (kind.make_plain().await?, kind.make_plain().await?) else {
        return Ok(());
    };

    let key = kind.maker.slots().iter().find(|slot| kind.bench.shelf().is_key(slot));
    if let Some(name) = key.and_then(|key| other.field(key.name())) {
        kind.look_at(&other).await?;
        kind.bench.call(changer, Some(&thing), &Filling::from([(target.pointer.clone(), name.clone())])).await?;
        kind.look_at(&other).await?;
    }
    kind.tidy().await
}

async fn callers(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    let client = &kind.bench.interpreter.client;
    if !client.config().has_other_caller() || client.transport() == Transport::Stdio {
        return Ok(());
    }
    let Some(thing) = kind.make_plain().await? else { return Ok(()) };
    kind.look_everywhere(&thing).await?;

    let mut steps = [kind.views_of(&thing).await?, kind.list_steps().await?].concat();
    let Toolkit { changers, deleter, .. } = kind.tools.clone();
    let maker = kind.maker.clone();
    for changer in changers.iter().chain(&deleter).filter(|changer| changer.name != maker.name) {
        let way = kind.ways(changer).swap_remove(0);
        steps.extend(kind.bench.prepare(changer, Some(&thing), &way).await?.map(|call| call.step()));
    }

    let caller = Caller::Other.into();
    let connect = Operation::Connect { name: OTHER.into(), handshake: Field::Unset, capabilities: None, caller };
    kind.bench.step(connect.into()).await?;
    let outcome = kind.take(&steps).await;

    kind.bench.interpreter.close(OTHER).await;
    kind.bench.interpreter.connections.make_current(MAIN.into());
    outcome
}

async fn death(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    if kind.tools.deleter.is_none() {
        return Ok(());
    }
    let (Some(thing), Some(survivor)) = (kind.make_plain().await?, kind.make_plain().await?) else { return Ok(()) };

    kind.look_everywhere(&thing).await?;
    kind.delete(&thing).await?;
    kind.delete(&thing).await?;
    kind.look_at_lists().await?;
    kind.look_everywhere(&thing).await?;
    kind.follow_with_each_tool(&thing).await?;

    // The next thing may be given an id that is in use.
    kind.look_at(&survivor).await?;
    let next = kind.make_plain().await?;
    kind.look_at(&survivor).await?;
    if let Some(next) = next {
        kind.look_everywhere(&next).await?;
    }

    // A list may be made empty.
    kind.tidy().await?;
    kind.look_at_lists().await
}

/// Deletes each thing that this one needs, and looks at what is left. A server may allow that only for a thing that has
/// run its course, so it is tried before the other tools have been used on the thing, and after.
async fn orphans(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    for parents_maker in kind.bench.shelf().needs(&kind.maker) {
        for has_run_its_course in [false, true] {
            let Some(thing) = kind.make_plain().await? else { return Ok(()) };
            if has_run_its_course {
                kind.follow_with_each_tool(&thing).await?;
            }

            let Some(parent) = kind.bench.supplies().find(|parent| parent.maker.name == parents_maker.name).cloned()
            else {
                break;
            };
            Kind::new(kind.bench, parents_maker.clone()).delete(&parent).await?;
            kind.look_everywhere(&thing).await?;

            for list in kind.tools.lists.clone() {
                for choice in choices(&list) {
                    kind.bench.call(&list, None, &choice).await?;
                }
            }
            kind.follow_with_each_tool(&thing).await?;
            kind.tidy().await?;
        }
    }
    Ok(())
}
