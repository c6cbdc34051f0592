//! One kind of thing, with the tools that seem to be for it, and the ways to make it, look at it and delete it.

use super::{
    bench::{Bench, Stop},
    references::{FINDS, SEARCHES, Shelf, Thing},
};
use crate::{run::Offer, values::Filling};
use mcproof_model::{
    naming::says,
    things::{Purpose, is_id_name, nouns},
    wire,
};
use mcproof_scenarios::Step;
use serde_json::{Value, json};
use std::rc::Rc;

/// The most getters, the most lists and the most changing tools of one kind.
const MAX_TOOLS: usize = 6;
pub const MAX_TEXTS: usize = 3;
/// The sizes of page that are asked for, to see a list whole.
const LARGE_PAGES: [u64; 4] = [100, 50, 25, 20];

pub struct Kind<'a, 'b> {
    pub bench: &'a mut Bench<'b>,
    pub maker: Rc<Offer>,
    pub tools: Toolkit,
    /// The things that are deleted at the next `tidy`. A server may have room for only a few.
    pub things: Vec<Thing>,
}

#[derive(Clone, Default)]
pub struct Toolkit {
    /// These read one thing, or search for it.
    pub getters: Vec<Rc<Offer>>,
    pub lists: Vec<Rc<Offer>>,
    pub changers: Vec<Rc<Offer>>,
    pub deleter: Option<Rc<Offer>>,
}

/// A toolkit is chosen among this many of the likeliest tools. Trying all would cost the square of their number.
const MAX_CANDIDATES: usize = 100;

impl Toolkit {
    pub fn of(shelf: Shelf, maker: &Offer) -> Self {
        let kind = shelf.kind_of(maker);
        let is_akin = |offer: &Rc<Offer>| offer.tool.is_akin_to(kind.iter().copied());
        let mut tools: Vec<_> = shelf.tools.iter().collect();
        tools.sort_by_key(|offer| (!offer.tool.is_named_for(&kind), !is_akin(offer)));
        tools.truncate(MAX_CANDIDATES);

        // A list may need what the thing itself needs, as the comments of an issue do.
        let parents = shelf.needs(maker);
        let needs_only_parents = |offer: &Offer| {
            let is_parent = |slot| {
                shelf
                    .maker_for(offer, slot)
                    .is_some_and(|(wanted, _)| parents.iter().any(|parent| parent.name == wanted.name))
            };
            offer.slots().iter().filter(|slot| slot.is_needed).all(is_parent)
        };
        let searches = |offer: &Offer| offer.slots().iter().any(|slot| slot.is_needed && says(slot.name(), SEARCHES));

        let mut toolkit = Self::default();
        for offer in tools {
            let may_replace = maker.tool.stores() || maker.tool.claims_harmless;
            let uses_it = shelf.uses(offer, maker) && (offer.name != maker.name || may_replace);

            match offer.tool.purpose {
                Purpose::Reads if uses_it || searches(offer) => toolkit.getters.push(offer.clone()),
                Purpose::Reads if needs_only_parents(offer) && !offer.tool.mentions(&["random"]) => {
                    toolkit.lists.push(offer.clone())
                }
                Purpose::Deletes if uses_it && toolkit.deleter.is_none() && offer.tool.is_named_for(&kind) => {
                    toolkit.deleter = Some(offer.clone());
                }
                _ if uses_it && !offer.tool.reads() => toolkit.changers.push(offer.clone()),
                _ => {}
            }
        }

        if toolkit.lists.iter().any(is_akin) {
            toolkit.lists.retain(is_akin);
        }
        for tools in [&mut toolkit.getters, &mut toolkit.lists, &mut toolkit.changers] {
            tools.truncate(MAX_TOOLS);
        }
        toolkit
    }
}

impl<'a, 'b> Kind<'a, 'b> {
    pub fn new(bench: &'a mut Bench<'b>, maker: Rc<Offer>) -> Self {
        Self { tools: Toolkit::of(bench.shelf(), &maker), bench, maker, things: Vec::new() }
    }

    /// A thing with no more than it needs.
    pub async fn make_plain(&mut self) -> Result<Option<Thing>, Stop> {
        self.make(&Filling::new()).await
    }

    pub async fn make(&mut self, given: &Filling) -> Result<Option<Thing>, Stop> {
        let mut thing = self.bench.make(&self.maker, given).await?;

        // What the thing needs may be used up, as a book is by its first loan.
        if thing.is_none() && !self.bench.drop_supplies().is_empty() {
            thing = self.bench.make(&self.maker, given).await?;
        }
        if thing.is_none() {
            self.bench.look_again().await?;
        }
        self.things.extend(thing.clone());
        Ok(thing)
    }

    pub async fn tidy(&mut self) -> Result<(), Stop> {
        for thing in std::mem::take(&mut self.things) {
            self.delete(&thing).await?;
        }
        self.bench.drop_supplies();
        Ok(())
    }

    pub async fn delete(&mut self, thing: &Thing) -> Result<(), Stop> {
        if let Some(deleter) = self.tools.deleter.clone() {
            self.things.retain(|other| other.arguments != thing.arguments || other.id != thing.id);
            if let Some(call) = self.bench.prepare(&deleter, Some(thing), &Filling::new()).await? {
                self.bench.send(&call).await?;
            }
        }
        Ok(())
    }

    /// The requests that may show the thing: its getters and resource templates, and the getters of what it needs.
    pub async fn views_of(&mut self, thing: &Thing) -> Result<Vec<Step>, Stop> {
        let mut steps = Vec::new();
        for getter in self.tools.getters.clone() {
            let whole = self.large_page(&getter);
            steps.extend(self.bench.prepare(&getter, Some(thing), &whole).await?.map(|call| call.step()));
        }

        for template in self.bench.interpreter.inventory.templates.iter().take(MAX_TOOLS) {
            let [slot] = template.slots() else { continue };
            let is_for_it = nouns(&template.name).iter().any(|noun| self.maker.tool.nouns.contains(noun));
            let value = thing.field(slot.name()).cloned().or(thing.id.as_deref().map(Value::from));

            if let Some(value) = value.filter(|value| is_for_it && !wire::text(value).contains(' ')) {
                steps.extend(template.expand(&json!({slot.name(): value})).map(Step::read));
            }
        }

        for parent in self.bench.supplies().cloned().collect::<Vec<_>>() {
            if let Some(getter) = Toolkit::of(self.bench.shelf(), &parent.maker).getters.first() {
                steps.extend(self.bench.prepare(getter, Some(&parent), &Filling::new()).await?.map(|call| call.step()));
            }
        }
        Ok(steps)
    }

    fn large_page(&self, list: &Offer) -> Filling {
        let pool = &self.bench.interpreter.inventory.pool;
        let sizes = list
            .tool
            .paging
            .limit
            .iter()
            .flat_map(|limit| LARGE_PAGES.map(|size| Filling::from([(wire::pointer_step(limit), size.into())])));
        sizes.into_iter().find(|size| list.arguments().filled(size, pool).is_some()).unwrap_or_default()
    }

    pub async fn list_steps(&mut self) -> Result<Vec<Step>, Stop> {
        let mut steps = Vec::new();
        for list in self.tools.lists.clone() {
            let whole = self.large_page(&list);
            steps.extend(self.bench.prepare(&list, None, &whole).await?.map(|call| call.step()));
        }
        Ok(steps)
    }

    pub async fn take(&mut self, steps: &[Step]) -> Result<(), Stop> {
        for step in steps {
            self.bench.step(step.clone()).await?;
        }
        Ok(())
    }

    pub async fn look_at_lists(&mut self) -> Result<(), Stop> {
        let steps = self.list_steps().await?;
        self.take(&steps).await
    }

    pub async fn look_at(&mut self, thing: &Thing) -> Result<(), Stop> {
        let steps = self.views_of(thing).await?;
        self.take(&steps).await
    }

    /// Looks at the thing in every view, and gives those that lag their time.
    pub async fn look_everywhere(&mut self, thing: &Thing) -> Result<(), Stop> {
        self.look_at(thing).await?;
        self.look_at_lists().await?;
        self.bench.look_again().await
    }

    /// The slots of a tool that take new text, each with a pattern for it.
    pub fn text_slots(&mut self, offer: &Offer) -> Vec<(String, Value)> {
        let mut texts = Vec::new();
        for slot in offer.slots() {
            let shelf = self.bench.shelf();
            let names_thing = shelf.reference(offer, slot, &self.maker).is_some() && slot.is_needed
                || shelf.maker_for(offer, slot).is_some();
            if !names_thing && !is_id_name(slot.name()) && !says(slot.name(), FINDS) {
                texts.extend(self.bench.new_text(slot).map(|text| (slot.pointer.clone(), text)));
            }
        }
        texts.truncate(MAX_TEXTS);
        texts
    }

    /// The ways in which a tool is called about a thing: with each of its texts alone, or else as it comes.
    pub fn ways(&mut self, changer: &Offer) -> Vec<Filling> {
        let mut ways: Vec<_> = self.text_slots(changer).into_iter().map(|text| Filling::from([text])).collect();
        let is_needed =
            |way: &Filling| changer.slots().iter().any(|slot| slot.is_needed && way.contains_key(&slot.pointer));
        if ways.is_empty() || ways.iter().all(is_needed) {
            ways = vec![Filling::new()];
        }
        ways
    }

    /// What one tool has left behind, another may trip on.
    pub async fn follow_with_each_tool(&mut self, thing: &Thing) -> Result<(), Stop> {
        for changer in self.tools.changers.clone() {
            let way = self.ways(&changer).swap_remove(0);
            self.bench.call(&changer, Some(thing), &way).await?;
        }
        self.look_at(thing).await
    }
}
