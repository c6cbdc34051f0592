//! Calls each tool about things that exist, with the arguments that handlers forget about.

use super::{
    bench::{Bench, Stop, go_on},
    kind::Kind,
    texts,
};
use crate::{
    run::Offer,
    values::{Filling, Slot, safety::NO_SUCH_NUMBER},
};
use mcproof_model::things::is_id_name;
use serde_json::{Value, json};
use std::rc::Rc;

/// The most calls of one tool, and of one in an exercise with a seed.
const MAX_VARIATIONS: usize = 120;
const MAX_RANDOM_VARIATIONS: usize = 24;
const MAX_CHOICES: usize = 16;
/// How many values of one enum are paired, and how many of its own values an open slot gets.
const MAX_PAIRED: usize = 6;
const MAX_OWN_VALUES: usize = 4;

/// Makes one plain call of each tool that has had none, about a thing that exists.
pub async fn meet_each_tool(bench: &mut Bench<'_>) -> Result<(), Stop> {
    for offer in bench.tools.clone() {
        if !bench.lesson(&offer).is_settled {
            try_each(bench, &offer, vec![Filling::new()]).await?;
        }
    }
    Ok(())
}

pub async fn run(bench: &mut Bench<'_>) -> Result<(), Stop> {
    meet_each_tool(bench).await?;

    let mut tools = bench.tools.clone();
    if bench.random.is_some() && !tools.is_empty() {
        tools = vec![tools.swap_remove(bench.choose(tools.len()))];
    }

    for (index, offer) in tools.iter().enumerate() {
        // Most tools need less than their share.
        bench.share_time((tools.len() - index).div_ceil(2));
        let mut variations = variations(bench, offer);
        if let Some(random) = &mut bench.random {
            random.shuffle(&mut variations);
            variations.truncate(MAX_RANDOM_VARIATIONS);
        }
        variations.truncate(MAX_VARIATIONS);
        go_on(try_each(bench, offer, variations).await)?;
    }
    Ok(())
}

async fn try_each(bench: &mut Bench<'_>, offer: &Rc<Offer>, variations: Vec<Filling>) -> Result<(), Stop> {
    let is_maker = bench.shelf().makers().any(|maker| maker.name == offer.name);
    let needed = bench.shelf().needs(offer).into_iter().next();
    let maker = needed.filter(|_| !is_maker).unwrap_or(offer.clone());
    let mut kind = Kind::new(bench, maker.clone());

    // A list or a search needs something to find.
    if offer.tool.reads() && maker.name == offer.name {
        let akin = kind.bench.shelf().makers().find(|maker| offer.tool.is_akin_to(&maker.tool.nouns)).cloned();
        if let Some(akin) = akin {
            kind.bench.make(&akin, &Filling::new()).await?;
        }
    }

    let mut subject = None;
    for variation in variations {
        if kind.bench.lesson(offer).is_slow() {
            break;
        }

        if is_maker {
            match kind.make(&variation).await? {
                Some(thing) => kind.look_at(&thing).await?,
                None => kind.look_at_lists().await?,
            }
        } else {
            if subject.is_none() && maker.name != offer.name {
                subject = kind.make_plain().await?;
            }
            if let Some((call, answer)) = kind.bench.call(offer, subject.as_ref(), &variation).await? {
                kind.bench.learn_kind(&call, &answer);
            }
        }

        if !offer.tool.reads() {
            if let Some(thing) = subject.take() {
                kind.look_at(&thing).await?;
            }
            kind.bench.look_again().await?;
            kind.tidy().await?;
        }
    }
    kind.tidy().await
}

/// The likeliest to go wrong come first.
fn variations(bench: &mut Bench, offer: &Offer) -> Vec<Filling> {
    let slots = offer.slots();
    let one = |slot: &Slot, value: Value| Filling::from([(slot.pointer.clone(), value)]);
    let closed: Vec<_> = slots.iter().filter(|slot| slot.is_closed && slot.values.len() > 1).collect();
    let open: Vec<_> = slots.iter().filter(|slot| !slot.is_closed && !offer.tool.paging.has(slot.name())).collect();

    let mut variations = choices(offer);
    variations.extend(sparse(slots));

    for slot in &open {
        let names_a_thing = is_id_name(slot.name()) || bench.shelf().maker_for(offer, slot).is_some();
        if names_a_thing && slot.roles.is_plain() {
            variations.push(one(slot, if slot.is_text { texts::TOKEN.into() } else { NO_SUCH_NUMBER.into() }));
        } else if slot.takes_any_word() && (slot.roles.is_plain() || offer.tool.reads() && slot.name() == "query") {
            variations.extend(
                [texts::with_signs(bench.choose(usize::MAX)), " ".into(), "".into()].map(|text| one(slot, text)),
            );
        }
    }

    for (index, first) in closed.iter().enumerate() {
        for second in &closed[index + 1..] {
            for value in first.values.iter().take(MAX_PAIRED) {
                let pairs = second.values.iter().take(MAX_PAIRED).map(|other| [(first, value), (second, other)]);
                variations
                    .extend(pairs.map(|pair| pair.map(|(slot, value)| (slot.pointer.clone(), value.clone())).into()));
            }
        }
    }

    for slot in open.iter().filter(|slot| !is_id_name(slot.name()) && !slot.takes_any_word()) {
        variations.extend(slot.values.iter().take(MAX_OWN_VALUES).map(|value| one(slot, value.clone())));
    }

    // Each choice once more, with every optional slot given.
    let optional = open.iter().filter(|slot| !slot.is_needed && !is_id_name(slot.name()));
    let full: Filling =
        optional.filter_map(|slot| Some((slot.pointer.clone(), slot.values.first()?.clone()))).collect();
    if !full.is_empty() {
        let choices = std::iter::once(Filling::new()).chain(choices(offer));
        variations.extend(choices.map(|choice| full.clone().into_iter().chain(choice).collect()));
    }
    variations
}

/// Objects with one optional member or none, empty lists, and nulls. The validator drops those that the schema forbids.
fn sparse(slots: &[Slot]) -> Vec<Filling> {
    let mut fillings = Vec::new();

    for slot in slots {
        let containers = slot.pointer.match_indices('/').skip(1).map(|(end, _)| &slot.pointer[..end]);
        let mut places: Vec<_> =
            containers.flat_map(|at| [(at, json!({})), (at, json!([])), (at, Value::Null)]).collect();
        places.push((&slot.pointer, Value::Null));
        if !slot.is_needed && !slot.is_closed {
            places.extend(slot.values.first().map(|value| (slot.pointer.as_str(), value.clone())));
        }

        for filling in places.into_iter().map(|(at, value)| Filling::from([(at.to_owned(), value)])) {
            if !fillings.contains(&filling) {
                fillings.push(filling);
            }
        }
    }
    fillings
}

/// The slot with a number that is not its ordinary one.
pub fn other_number(slot: &Slot) -> Option<Filling> {
    let number =
        slot.values.iter().skip(1).find(|value| value.as_u64().is_some_and(|number| (2..100).contains(&number)))?;
    Some(Filling::from([(slot.pointer.clone(), number.clone())]))
}

/// Each value of each enum and flag of a tool.
pub fn choices(offer: &Offer) -> Vec<Filling> {
    let closed = offer.slots().iter().filter(|slot| slot.is_closed && slot.values.len() > 1);
    let choices =
        closed.flat_map(|slot| slot.values.iter().map(|value| Filling::from([(slot.pointer.clone(), value.clone())])));
    choices.take(MAX_CHOICES).collect()
}
