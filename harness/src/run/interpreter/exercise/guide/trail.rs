//! A few calls, which can be made again on any server because they leave the ids of things open.

use crate::{
    run::{
        Offer,
        interpreter::exercise::{
            bench::{Bench, Stop},
            kind::Kind,
            references::Thing,
        },
    },
    secrets::Secrets,
    values::{Filling, Slot, safety::is_safe_suggestion},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::rc::Rc;

pub const MAX_CALLS: usize = 6;

/// Each call is about the latest thing that an earlier one has made, if it takes such a thing.
pub type Trail = Vec<Call>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    /// The arguments that matter. Any others that the tool needs are filled in.
    pub given: Filling,
}

impl Call {
    pub fn plain(offer: &Offer) -> Self {
        Self { tool: offer.name.clone(), given: Filling::new() }
    }

    /// Its tool, if that may be called.
    pub fn offer(&self, bench: &Bench) -> Option<Rc<Offer>> {
        bench.tools.iter().find(|offer| offer.name == self.tool).cloned()
    }
}

/// The safety filter, for a value from the server's code or from a file.
pub fn may_be_given(value: &Value, slot: &Slot, secrets: &Secrets) -> bool {
    if slot.values.contains(value) {
        return true;
    }

    let fits = if slot.is_text { value.is_string() } else { value.is_number() };
    fits && !slot.is_closed && is_safe_suggestion(value, slot.roles) && !secrets.is_in_data(&value.to_string())
}

/// Makes the calls, and deletes what they have made. It ends at a call that is not allowed, safe and valid.
pub async fn walk(bench: &mut Bench<'_>, trail: &Trail) -> Result<(), Stop> {
    let mut things: Vec<Thing> = Vec::new();

    for call in trail.iter().take(MAX_CALLS) {
        let Some(offer) = call.offer(bench) else { break };
        let secrets = &bench.interpreter.client.config().secrets;
        let is_safe = |(pointer, value): (&String, &Value)| {
            offer.slots().iter().any(|slot| slot.pointer == *pointer && may_be_given(value, slot, secrets))
        };
        if !call.given.iter().all(is_safe) {
            break;
        }

        let subject = things.iter().rfind(|thing| bench.shelf().uses(&offer, &thing.maker));
        let subject = subject.filter(|thing| thing.maker.name != offer.name);
        let Some((call, answer)) = bench.call(&offer, subject, &call.given).await? else { break };
        if bench.shelf().makers().any(|maker| maker.name == offer.name) {
            things.extend(Thing::of(call, &answer));
        }
    }

    things.reverse();
    things.extend(bench.drop_supplies());
    for thing in things {
        Kind::new(bench, thing.maker.clone()).delete(&thing).await?;
    }
    Ok(())
}
