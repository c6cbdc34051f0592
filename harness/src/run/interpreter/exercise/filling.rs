//! Fills in the arguments of a call: with the things that it needs, new text, and what refusals have taught.

use super::{
    Interpreter,
    bench::{Bench, Call, Stop},
    references::{FINDS, Reference, SEARCHES, Thing, value_for},
    remedies::remedies,
    texts::{self, TOKEN},
};
use crate::{
    launcher::Placeholders,
    run::Offer,
    values::{Filling, Role, Slot, safety::SCRATCH},
};
use mcproof_model::{
    failed_calls::gist,
    naming::says,
    things::{Answer, NewId, Purpose, field_of, is_id_name, nouns},
    wire,
};
use serde_json::Value;
use std::rc::Rc;

/// How many remedies are tried for one tool.
const MAX_REMEDIES: usize = 16;
/// How deep one thing may need another.
const MAX_DEPTH: usize = 3;

impl Bench<'_> {
    /// The pattern of a new text for a slot of a tool that writes.
    pub fn new_text(&mut self, slot: &Slot) -> Option<Value> {
        // Only a file of plain text can be made from nothing.
        let is_workbook = slot.values.first().is_some_and(|sample| wire::text(sample).ends_with(".xlsx"));
        if slot.roles.is_surely_path() && !slot.is_closed && !is_workbook {
            let extension = if slot.roles.has(Role::Folder) { "" } else { ".txt" };
            return Some(format!("{SCRATCH}/{TOKEN}{extension}").into());
        }
        if !slot.takes_any_word() || !slot.roles.is_plain() {
            return None;
        }

        let is_word =
            self.shelf().is_key(slot) || is_id_name(slot.name()) || says(slot.name(), "tag tags label labels");
        Some(if is_word { TOKEN.into() } else { texts::with_signs(self.choose(usize::MAX)) })
    }

    /// The filling of a call about the thing. Each slot that it needs and that is not given gets a thing or new text.
    async fn complete(&mut self, offer: &Offer, subject: Option<&Thing>, given: &Filling) -> Result<Filling, Stop> {
        let mut filling = given.clone();
        let mut used = Vec::new();

        for slot in offer.slots() {
            // What a refusal has taught gives way to the thing's own key, and to any given value but new text.
            let is_open = given.get(&slot.pointer).is_none_or(texts::has_signs)
                && (subject.is_none() || !self.shelf().is_key(slot));
            if let Some(taught) = self.lesson(offer).filling.get(&slot.pointer).filter(|_| is_open) {
                filling.insert(slot.pointer.clone(), taught.clone());
            }

            if slot.is_needed && !filling.contains_key(&slot.pointer) {
                let value = self.value_for(offer, slot, subject, &mut used).await?;
                filling.extend(value.map(|value| (slot.pointer.clone(), value)));
            }
        }
        Ok(filling)
    }

    /// `used` are the ways in which the call names its subject already. A second such slot is for another thing.
    async fn value_for(
        &mut self,
        offer: &Offer,
        slot: &Slot,
        subject: Option<&Thing>,
        used: &mut Vec<Reference>,
    ) -> Result<Option<Value>, Stop> {
        if let Some(thing) = subject {
            let reference =
                self.shelf().reference(offer, slot, &thing.maker).filter(|reference| !used.contains(reference));
            if let Some(value) = reference.as_ref().and_then(|reference| value_for(reference, slot, thing)) {
                used.extend(reference);
                return Ok(Some(value));
            }
            if slot.takes_any_word() && (says(slot.name(), SEARCHES) || says(slot.name(), FINDS)) {
                return Ok(thing.token().map(Value::from));
            }
        }

        if let Some(value) = self.supply(offer, slot).await? {
            return Ok(Some(value));
        }
        let is_unknown_id = is_id_name(slot.name()) && offer.tool.purpose != Purpose::Creates;
        Ok(if offer.tool.reads() || is_unknown_id { None } else { self.new_text(slot) })
    }

    /// The value that names a thing for this slot, which is made if there is none yet.
    async fn supply(&mut self, offer: &Offer, slot: &Slot) -> Result<Option<Value>, Stop> {
        let Some((maker, reference)) = self.shelf().maker_for(offer, slot) else { return Ok(None) };
        let maker = maker.clone();

        if !self.supplies.contains_key(&maker.name) && self.depth < MAX_DEPTH {
            self.depth += 1;
            let thing = Box::pin(self.make(&maker, &Filling::new())).await;
            self.depth -= 1;
            self.supplies.extend(thing?.map(|thing| (maker.name.clone(), thing)));
        }
        Ok(self.supplies.get(&maker.name).and_then(|thing| value_for(&reference, slot, thing)))
    }

    pub fn supplies(&self) -> impl Iterator<Item = &Thing> {
        self.supplies.values()
    }

    /// Has the next calls get new things, since these may have been used up.
    pub fn drop_supplies(&mut self) -> Vec<Thing> {
        std::mem::take(&mut self.supplies).into_values().collect()
    }

    /// The call with this filling. A text that the schema has no room for gets fewer signs, then none, then no token.
    fn instantiate(&mut self, offer: &Rc<Offer>, filling: &Filling) -> Option<Call> {
        let Interpreter { variables, inventory, .. } = &mut *self.interpreter;
        let is_pattern = |value: &Value| value.as_str().is_some_and(|text| text.contains(TOKEN));
        let fill = |filling: &Filling| offer.arguments().filled(filling, &inventory.pool);

        let mut values: Filling = filling
            .iter()
            .filter(|(_, value)| !is_pattern(value))
            .map(|(at, value)| (at.clone(), value.clone()))
            .collect();
        for (pointer, pattern) in filling.iter().filter(|(_, value)| is_pattern(value)) {
            let token = variables.new_token();
            let lesser =
                if texts::has_signs(pattern) { vec![texts::with_few_signs(), TOKEN.into()] } else { Vec::new() };

            for pattern in std::iter::once(pattern).chain(&lesser) {
                values.insert(pointer.clone(), texts::instantiate(pattern, || token.clone()));
                if fill(&values).is_some() {
                    break;
                }
                values.remove(pointer);
            }
        }
        Some(Call { offer: offer.clone(), arguments: fill(&values)? })
    }

    pub async fn prepare(
        &mut self,
        offer: &Rc<Offer>,
        subject: Option<&Thing>,
        given: &Filling,
    ) -> Result<Option<Call>, Stop> {
        let filling = self.complete(offer, subject, given).await?;
        Ok(self.instantiate(offer, &filling))
    }

    /// Makes a call. If that is the tool's first and is refused, it tries what the refusal seems to ask for.
    pub async fn call(
        &mut self,
        offer: &Rc<Offer>,
        subject: Option<&Thing>,
        given: &Filling,
    ) -> Result<Option<(Call, Answer)>, Stop> {
        let filling = self.complete(offer, subject, given).await?;
        let Some(call) = self.instantiate(offer, &filling) else { return Ok(None) };
        let Some(answer) = self.send(&call).await? else { return Ok(None) };

        let was_settled = std::mem::replace(&mut self.lesson(offer).is_settled, true);
        if answer.is_served() || was_settled {
            return Ok(Some((call, answer)));
        }
        self.remedy(filling, call, answer).await.map(Some)
    }

    /// Keeps each change that draws other words from the server, until the call succeeds.
    async fn remedy(
        &mut self,
        mut filling: Filling,
        mut call: Call,
        mut answer: Answer,
    ) -> Result<(Call, Answer), Stop> {
        let offer = call.offer.clone();
        let config = self.interpreter.client.config();
        let mut words = config.command.iter().chain(config.env.iter().map(|(_, value)| value));
        let allows_bare_names = words.any(|word| word.contains(Placeholders::TMP));

        let mut heard = vec![gist(&answer.text)];
        let mut tried = Vec::new();
        let mut learnt = Filling::new();

        while tried.len() < MAX_REMEDIES && !answer.is_served() {
            let candidates = remedies(offer.slots(), &filling, &call.arguments, &answer.text, allows_bare_names);
            let Some(remedy) = candidates.into_iter().find(|remedy| !tried.contains(&(heard.len(), remedy.clone())))
            else {
                break;
            };
            tried.push((heard.len(), remedy.clone()));

            let mut changed = filling.clone();
            changed.extend(remedy.clone());
            let Some(next) = self.instantiate(&offer, &changed) else { continue };
            let Some(next_answer) = self.send(&next).await? else { continue };

            if next_answer.is_served() || !heard.contains(&gist(&next_answer.text)) {
                heard.push(gist(&next_answer.text));
                learnt.extend(remedy);
                (filling, call, answer) = (changed, next, next_answer);
            }
        }

        if answer.is_served() {
            learnt.retain(|pointer, value| *value == TOKEN || !is_id_name(field_of(pointer)));
            self.lesson(&offer).filling = learnt;
        }
        Ok((call, answer))
    }

    pub async fn make(&mut self, maker: &Rc<Offer>, given: &Filling) -> Result<Option<Thing>, Stop> {
        let made = self.call(maker, None, given).await?;
        Ok(made.and_then(|(call, answer)| Thing::of(call, &answer)))
    }

    /// A tool that is not named for making things may turn out to, as `borrow_book` makes a loan.
    pub fn learn_kind(&mut self, call: &Call, answer: &Answer) {
        let offer = &call.offer;
        let Some(NewId { nouns: kind, .. }) = NewId::find(&offer.tool, &call.arguments, answer) else { return };

        let takes_it =
            |offer: &Offer| offer.slots().iter().any(|slot| is_id_name(slot.name()) && nouns(slot.name()) == kind);
        let has_maker = self.shelf().makers().any(|maker| maker.tool.nouns == kind);
        let is_wanted = self.tools.iter().any(|other| takes_it(other));

        if !kind.is_empty() && !offer.tool.reads() && !takes_it(offer) && !has_maker && is_wanted {
            self.lesson(offer).kind = kind;
        }
    }
}
