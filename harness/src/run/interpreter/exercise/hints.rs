//! Calls that promise to change nothing, between looks at a thing that exists.

use super::{
    bench::Stop,
    kind::Kind,
    variations::{choices, other_number},
};
use crate::{run::Offer, values::Filling};
use mcproof_model::{
    Digest,
    rules::effects::mutation::{CONTROL, TRIALS},
    things::is_id_name,
};
use mcproof_scenarios::Step;
use std::{rc::Rc, time::Duration};

/// Long enough for a control.
const PAUSE: Duration = CONTROL.saturating_add(Duration::from_millis(10));

pub async fn run(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    let (Some(other), Some(thing)) = (kind.make_plain().await?, kind.make_plain().await?) else {
        return Ok(());
    };
    let (views, others) = (kind.views_of(&thing).await?, kind.views_of(&other).await?);
    if !views.is_empty() {
        kind.take(&[&views[..], &views, &others, &views, &[Step::wait(PAUSE)], &views, &views].concat()).await?;
    }
    kind.tidy().await?;

    let tools =
        [&kind.tools.getters, &kind.tools.lists, &kind.tools.changers].into_iter().flatten().chain([&kind.maker]);
    let promising = tools.filter(|offer| offer.tool.claims_read_only || offer.tool.claims_idempotent);
    for offer in promising.cloned().collect::<Vec<_>>() {
        let numbers = offer.slots().iter().filter(|slot| slot.is_needed && !slot.is_text && !is_id_name(slot.name()));
        let plain = kind.ways(&offer).swap_remove(0);
        let plain = if offer.tool.reads() { Filling::new() } else { plain };

        for way in std::iter::once(plain).chain(choices(&offer)).chain(numbers.filter_map(other_number)) {
            // Only a change is worth the time of the controls.
            if changes_a_view(kind, &offer, &way, false).await? {
                for _ in 0..TRIALS {
                    changes_a_view(kind, &offer, &way, true).await?;
                }
                break;
            }
        }
    }
    Ok(())
}

/// One trial, on a new thing, of a call that promises to change nothing: a read, or the repeat of a write.
async fn changes_a_view(
    kind: &mut Kind<'_, '_>,
    offer: &Rc<Offer>,
    way: &Filling,
    has_control: bool,
) -> Result<bool, Stop> {
    let Some(thing) = kind.make_plain().await? else { return Ok(false) };
    let subject = Some(&thing).filter(|_| offer.name != kind.maker.name || offer.tool.stores());
    let Some(call) = kind.bench.prepare(offer, subject, way).await? else { return Ok(false) };
    if !offer.tool.reads() {
        kind.bench.send(&call).await?;
    }

    // A view is no control if it is a suspect itkind.
    let mut views = [kind.views_of(&thing).await?, kind.list_steps().await?].concat();
    let has_unknown_verb =
        |name: &str| kind.tools.getters.iter().any(|getter| getter.name == name && getter.tool.verb.is_empty());
    views.retain(|view| *view != call.step() && !view.operation.tool().is_some_and(has_unknown_verb));

    if has_control {
        kind.take(&[&views[..], &[Step::wait(PAUSE)]].concat()).await?;
    }
    let before = digests(kind, &views).await?;
    kind.bench.send(&call).await?;
    let has_changed = digests(kind, &views).await? != before;

    kind.tidy().await?;
    Ok(has_changed)
}

async fn digests(kind: &mut Kind<'_, '_>, views: &[Step]) -> Result<Vec<Option<Digest>>, Stop> {
    let mut digests = Vec::new();
    for view in views {
        digests.push(kind.bench.ask(view.clone()).await?.map(|answer| answer.digest()));
    }
    Ok(digests)
}
