//! The life of a thing: it is created, read, listed, changed, written to from several sides, and deleted.

use super::{
    bench::{Bench, Call, Stop, go_on},
    pages,
    references::Thing,
    texts,
};
use crate::{
    run::{MAIN, Offer},
    values::{Filling, Slot},
};
use mcproof_model::{
    Caller, Digest, Transport,
    naming::says,
    rules::effects::mutation::{CONTROL, TRIALS},
    things::{Purpose, field_of, is_id_name, nouns},
    wire,
};
use mcproof_scenarios::{Field, Operation, Step};
use serde_json::{Value, json};
use std::{rc::Rc, time::Duration};

const MAX_MAKERS: usize = 8;
/// The most getters, the most lists and the most changing tools that one life uses.
const MAX_TOOLS: usize = 6;
const MAX_TEXTS: usize = 3;
/// How many calls are in flight together.
const RIVALS: usize = 3;
/// The sizes of page that are asked for, to see a list whole.
const LARGE_PAGES: [u64; 4] = [100, 50, 25, 20];
/// Long enough for a control.
const PAUSE: Duration = CONTROL.saturating_add(Duration::from_millis(10));
const OTHER: &str = "other";

#[derive(Clone, Copy)]
enum Phase {
    Birth,
    Changes,
    Hints,
    Callers,
    Death,
    Pages,
    Races,
}

/// Races come last, since they may leave the server's data broken.
const PHASES: [Phase; 7] = [Phase::Birth, Phase::Death, Phase::Callers, Phase::Changes, Phase::Hints, Phase::Pages, Phase::Races];

pub async fn run(bench: &mut Bench<'_>) -> Result<(), Stop> {
    let mut makers: Vec<_> = bench.shelf().makers().cloned().collect();
    makers.sort_by_cached_key(|maker| maker.slots().iter().filter(|slot| bench.shelf().maker_for(maker, slot).is_some()).count());
    if bench.random.is_some() && !makers.is_empty() {
        makers = vec![makers.swap_remove(bench.choose(makers.len()))];
    }
    makers.truncate(MAX_MAKERS);

    for (stage, phase) in PHASES.into_iter().enumerate() {
        for (index, maker) in makers.iter().enumerate() {
            // Most parts need less than their share.
            bench.share_time(((PHASES.len() - stage) * makers.len() - index).div_ceil(3));
            go_on(Life::new(bench, maker.clone()).live(phase).await)?;
        }
    }

    bench.share_time(1);
    pages::walk_all(bench).await
}

/// One kind of thing, with the tools that seem to be for it.
pub struct Life<'a, 'b> {
    pub bench: &'a mut Bench<'b>,
    maker: Rc<Offer>,
    getters: Vec<Rc<Offer>>,
    lists: Vec<Rc<Offer>>,
    changers: Vec<Rc<Offer>>,
    deleter: Option<Rc<Offer>>,
    /// The things of this phase, which are deleted at its end. A server may have room for only a few.
    things: Vec<Thing>,
}

impl<'a, 'b> Life<'a, 'b> {
    pub fn new(bench: &'a mut Bench<'b>, maker: Rc<Offer>) -> Self {
        let shelf = bench.shelf();
        let is_for_it = |offer: &Offer| offer.tool.nouns.iter().all(|noun| maker.tool.nouns.contains(noun));
        let mut tools: Vec<_> = bench.tools.iter().collect();
        tools.sort_by_key(|offer| (!is_for_it(offer), !offer.tool.nouns.iter().any(|noun| maker.tool.nouns.contains(noun))));

        let searches = |offer: &Offer| offer.slots().iter().any(|slot| slot.is_needed && says(slot.name(), "query q search keyword term"));
        let parents: Vec<_> = maker.slots().iter().filter(|slot| slot.is_needed).filter_map(|slot| shelf.maker_for(&maker, slot)).collect();
        let lists_it = |offer: &Offer| {
            let needs = |slot: &Slot| shelf.maker_for(offer, slot).is_some_and(|(wanted, _)| parents.iter().any(|(parent, _)| parent.name == wanted.name));
            offer.slots().iter().filter(|slot| slot.is_needed).all(needs)
        };

        let (mut getters, mut lists, mut changers, mut deleter) = (Vec::new(), Vec::new(), Vec::new(), None);
        for offer in tools {
            let uses_it = shelf.uses(offer, &maker) && (offer.name != maker.name || maker.tool.stores() || maker.tool.claims_harmless);
            match offer.tool.purpose {
                Purpose::Reads if uses_it || searches(offer) => getters.push(offer.clone()),
                Purpose::Reads if lists_it(offer) && !offer.tool.mentions(&["random"]) => lists.push(offer.clone()),
                Purpose::Deletes if uses_it && deleter.is_none() && is_for_it(offer) => deleter = Some(offer.clone()),
                _ if uses_it && !offer.tool.reads() => changers.push(offer.clone()),
                _ => {}
            }
        }
        let is_kin = |offer: &Rc<Offer>| offer.tool.nouns.iter().any(|noun| maker.tool.nouns.contains(noun));
        if lists.iter().any(is_kin) {
            lists.retain(is_kin);
        }
        for tools in [&mut getters, &mut lists, &mut changers] {
            tools.truncate(MAX_TOOLS);
        }
        Self { bench, maker, getters, lists, changers, deleter, things: Vec::new() }
    }

    async fn live(&mut self, phase: Phase) -> Result<(), Stop> {
        match phase {
            Phase::Birth => self.birth().await?,
            Phase::Changes => self.changes().await?,
            Phase::Hints => self.hints().await?,
            Phase::Callers => self.callers().await?,
            Phase::Death => self.death().await?,
            Phase::Pages => self.pages().await?,
            Phase::Races => self.races().await?,
        }
        self.tidy().await
    }

    pub async fn tidy(&mut self) -> Result<(), Stop> {
        for thing in std::mem::take(&mut self.things) {
            self.delete(&thing).await?;
        }
        self.bench.drop_supplies();
        Ok(())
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

    /// A thing with every field that the server will take, each unlike its default.
    async fn make_full(&mut self) -> Result<Option<Thing>, Stop> {
        let maker = self.maker.clone();
        let mut given = Filling::new();

        for slot in maker.slots().iter().filter(|slot| !slot.is_needed && !is_id_name(slot.name())) {
            let is_updated = self.changers.iter().any(|changer| changer.tool.updates() && changer.tool.takes(slot.name()));
            let value = match self.bench.new_text(slot) {
                None if is_updated => slot.values.get(usize::from(slot.is_closed) * (slot.values.len().max(1) - 1)).cloned(),
                text => text,
            };
            given.extend(value.map(|value| (slot.pointer.clone(), value)));
        }

        if !given.is_empty() && let Some(thing) = self.make(&given).await? {
            return Ok(Some(thing));
        }
        self.look_at_lists().await?;
        given.retain(|pointer, _| self.changers.iter().any(|changer| changer.slots().iter().any(|slot| slot.name() == field_of(pointer))));
        match self.make(&given).await? {
            None => self.make(&Filling::new()).await,
            thing => Ok(thing),
        }
    }

    async fn delete(&mut self, thing: &Thing) -> Result<(), Stop> {
        if let Some(deleter) = self.deleter.clone() {
            self.things.retain(|other| other.arguments != thing.arguments);
            if let Some(call) = self.bench.prepare(&deleter, Some(thing), &Filling::new()).await? {
                self.bench.send(&call).await?;
            }
        }
        Ok(())
    }

    /// The requests that ask for the thing itself: its getters, and the resource templates that may be for it.
    async fn views_of(&mut self, thing: &Thing) -> Result<Vec<Step>, Stop> {
        let mut steps = Vec::new();
        for getter in self.getters.clone() {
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
        Ok(steps)
    }

    fn large_page(&self, list: &Offer) -> Filling {
        let pool = &self.bench.interpreter.inventory.pool;
        let sizes = list.tool.paging.limit.iter().flat_map(|limit| LARGE_PAGES.map(|size| Filling::from([(wire::pointer_step(limit), size.into())])));
        sizes.into_iter().find(|size| list.arguments().filled(size, pool).is_some()).unwrap_or_default()
    }

    async fn list_steps(&mut self) -> Result<Vec<Step>, Stop> {
        let mut steps = Vec::new();
        for list in self.lists.clone() {
            let whole = self.large_page(&list);
            steps.extend(self.bench.prepare(&list, None, &whole).await?.map(|call| call.step()));
        }
        Ok(steps)
    }

    async fn take(&mut self, steps: &[Step]) -> Result<(), Stop> {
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
    async fn look_everywhere(&mut self, thing: &Thing) -> Result<(), Stop> {
        self.look_at(thing).await?;
        self.look_at_lists().await?;
        self.bench.look_again().await
    }

    /// Each thing is the control for the next, and a list that was read before may be cached.
    async fn birth(&mut self) -> Result<(), Stop> {
        for _ in 0..2 {
            let Some(thing) = self.make(&Filling::new()).await? else { return Ok(()) };
            self.look_everywhere(&thing).await?;
        }
        self.tidy().await?;

        let texts: Vec<_> = self.text_slots(&self.maker.clone());
        for pattern in [texts::with_signs(1), texts::with_signs(2), texts::long()] {
            let given = texts.iter().filter(|(_, text)| texts::has_signs(text)).map(|(at, _)| (at.clone(), pattern.clone())).collect();
            match self.make(&given).await? {
                Some(thing) => self.look_everywhere(&thing).await?,
                None => self.look_at_lists().await?,
            }
        }
        Ok(())
    }

    /// The slots of a tool that take new text, each with a pattern for it.
    fn text_slots(&mut self, offer: &Offer) -> Vec<(String, Value)> {
        let mut texts = Vec::new();
        for slot in offer.slots() {
            let shelf = self.bench.shelf();
            let names_thing = shelf.reference(offer, slot, &self.maker).is_some() && slot.is_needed || shelf.maker_for(offer, slot).is_some();
            if !names_thing && !is_id_name(slot.name()) && !says(slot.name(), "old find") {
                texts.extend(self.bench.new_text(slot).map(|text| (slot.pointer.clone(), text)));
            }
        }
        texts.truncate(MAX_TEXTS);
        texts
    }

    /// The ways in which a tool is called about a thing: with each of its texts alone, or else as it comes.
    fn ways(&mut self, changer: &Offer) -> Vec<Filling> {
        let mut ways: Vec<_> = self.text_slots(changer).into_iter().map(|text| Filling::from([text])).collect();
        let is_needed = |way: &Filling| changer.slots().iter().any(|slot| slot.is_needed && way.contains_key(&slot.pointer));
        if ways.is_empty() || ways.iter().all(is_needed) {
            ways = vec![Filling::new()];
        }
        ways
    }

    async fn changes(&mut self) -> Result<(), Stop> {
        for changer in self.changers.clone() {
            let mut ways = self.ways(&changer);
            let is_value = |slot: &&Slot| !slot.is_needed && !slot.is_closed && !slot.is_text && !is_id_name(slot.name());
            let numbers = changer.slots().iter().filter(is_value).filter(|_| changer.tool.updates());
            ways.extend(numbers.filter_map(other_number).take(MAX_TEXTS + 1));

            for (index, way) in ways.iter().enumerate() {
                let Some(thing) = self.make_full().await? else { return Ok(()) };
                self.look_everywhere(&thing).await?;
                self.bench.call(&changer, Some(&thing), way).await?;
                self.look_everywhere(&thing).await?;

                if index == 0 {
                    self.follow_with_each_tool(&thing).await?;
                }
                self.tidy().await?;
            }
            self.aim_at_another(&changer).await?;
        }
        Ok(())
    }

    /// Has a tool that claims to destroy nothing copy or move a thing to where another is.
    async fn aim_at_another(&mut self, changer: &Rc<Offer>) -> Result<(), Stop> {
        let is_target = |slot: &&Slot| slot.is_needed && slot.is_text && says(slot.name(), "new destination dest target to");
        let Some(target) = changer.slots().iter().find(is_target).filter(|_| changer.tool.claims_harmless) else { return Ok(()) };
        let (Some(thing), Some(other)) = (self.make(&Filling::new()).await?, self.make(&Filling::new()).await?) else {
            return Ok(());
        };

        let key = self.maker.slots().iter().find(|slot| self.bench.shelf().is_key(slot));
        if let Some(name) = key.and_then(|key| other.field(key.name())) {
            self.look_at(&other).await?;
            self.bench.call(changer, Some(&thing), &Filling::from([(target.pointer.clone(), name.clone())])).await?;
            self.look_at(&other).await?;
        }
        self.tidy().await
    }

    /// What one tool has left behind, another may trip on.
    async fn follow_with_each_tool(&mut self, thing: &Thing) -> Result<(), Stop> {
        for changer in self.changers.clone() {
            let way = self.ways(&changer).swap_remove(0);
            self.bench.call(&changer, Some(thing), &way).await?;
        }
        self.look_at(thing).await
    }

    async fn hints(&mut self) -> Result<(), Stop> {
        let (Some(other), Some(thing)) = (self.make(&Filling::new()).await?, self.make(&Filling::new()).await?) else {
            return Ok(());
        };
        let (views, others) = (self.views_of(&thing).await?, self.views_of(&other).await?);
        self.take(&[&views[..], &views, &others, &views, &[Step::wait(PAUSE)], &views, &views].concat()).await?;
        self.tidy().await?;

        let tools = [&self.getters, &self.lists, &self.changers].into_iter().flatten().chain([&self.maker]);
        let promising = tools.filter(|offer| offer.tool.claims_read_only || offer.tool.claims_idempotent);
        for offer in promising.cloned().collect::<Vec<_>>() {
            let numbers = offer.slots().iter().filter(|slot| slot.is_needed && !slot.is_text && !is_id_name(slot.name()));
            let plain = self.ways(&offer).swap_remove(0);
            let plain = if offer.tool.reads() { Filling::new() } else { plain };

            for way in std::iter::once(plain).chain(choices(&offer)).chain(numbers.filter_map(other_number)) {
                // Only a change is worth the time of the controls.
                if self.changes_a_view(&offer, &way, false).await? {
                    for _ in 0..TRIALS {
                        self.changes_a_view(&offer, &way, true).await?;
                    }
                    break;
                }
            }
        }
        Ok(())
    }

    /// One trial, on a new thing, of a call that promises to change nothing: a read, or the repeat of a write.
    async fn changes_a_view(&mut self, offer: &Rc<Offer>, way: &Filling, has_control: bool) -> Result<bool, Stop> {
        let Some(thing) = self.make(&Filling::new()).await? else { return Ok(false) };
        let subject = Some(&thing).filter(|_| offer.name != self.maker.name || offer.tool.stores());
        let Some(call) = self.bench.prepare(offer, subject, way).await? else { return Ok(false) };
        if !offer.tool.reads() {
            self.bench.send(&call).await?;
        }

        // A view is no control if it is a suspect itself.
        let mut views = [self.views_of(&thing).await?, self.list_steps().await?].concat();
        let is_plain_getter = |view: &Step| view.operation.tool().is_none_or(|name| self.is_plain_read(name));
        views.retain(|view| *view != call.step() && is_plain_getter(view));

        if has_control {
            self.take(&[&views[..], &[Step::wait(PAUSE)]].concat()).await?;
        }
        let before = self.digests(&views).await?;
        self.bench.send(&call).await?;
        let has_changed = self.digests(&views).await? != before;

        self.tidy().await?;
        Ok(has_changed)
    }

    fn is_plain_read(&self, name: &str) -> bool {
        let is_plain = |offer: &Rc<Offer>| offer.name == name && !offer.tool.verb.is_empty();
        self.getters.iter().any(is_plain) || self.lists.iter().any(|list| list.name == name)
    }

    async fn digests(&mut self, views: &[Step]) -> Result<Vec<Option<Digest>>, Stop> {
        let mut digests = Vec::new();
        for view in views {
            digests.push(self.bench.ask(view.clone()).await?.map(|answer| answer.digest()));
        }
        Ok(digests)
    }

    async fn callers(&mut self) -> Result<(), Stop> {
        let client = &self.bench.interpreter.client;
        if !client.config().has_other_caller() || client.transport() == Transport::Stdio {
            return Ok(());
        }
        let Some(thing) = self.make(&Filling::new()).await? else { return Ok(()) };
        self.look_everywhere(&thing).await?;

        let mut steps = [self.views_of(&thing).await?, self.list_steps().await?].concat();
        for changer in self.changers.clone().iter().chain(&self.deleter.clone()) {
            let way = self.ways(changer).swap_remove(0);
            steps.extend(self.bench.prepare(changer, Some(&thing), &way).await?.map(|call| call.step()));
        }

        let caller = Caller::Other.into();
        let connect = Operation::Connect { name: OTHER.into(), handshake: Field::Unset, capabilities: None, caller };
        self.bench.step(connect.into()).await?;
        let outcome = self.take(&steps).await;

        self.bench.interpreter.close(OTHER).await;
        self.bench.interpreter.connections.make_current(MAIN.into());
        outcome
    }

    async fn death(&mut self) -> Result<(), Stop> {
        // A second thing stays, so that a list is not empty afterwards.
        let (Some(_), Some(thing)) = (self.make(&Filling::new()).await?, self.make(&Filling::new()).await?) else {
            return Ok(());
        };
        if self.deleter.is_none() {
            return Ok(());
        }

        self.look_everywhere(&thing).await?;
        self.delete(&thing).await?;
        self.delete(&thing).await?;
        self.look_at_lists().await?;
        self.look_everywhere(&thing).await?;
        self.follow_with_each_tool(&thing).await?;

        // An id may be given out again, and a list may be made empty.
        self.tidy().await?;
        self.look_at_lists().await?;
        if let Some(next) = self.make(&Filling::new()).await? {
            self.look_everywhere(&next).await?;
        }
        Ok(())
    }

    async fn pages(&mut self) -> Result<(), Stop> {
        for list in self.lists.clone().iter().filter(|list| list.tool.paging.position.is_some()) {
            while self.things.len() < pages::things_needed(self.bench, list) && self.make(&Filling::new()).await?.is_some() {}
            pages::walk(self.bench, list).await?;
        }
        Ok(())
    }

    async fn races(&mut self) -> Result<(), Stop> {
        for changer in self.changers.clone().iter().filter(|changer| changer.tool.purpose != Purpose::Ends) {
            let ways = self.ways(changer);
            if self.text_slots(changer).is_empty() {
                self.race_counts(changer).await?;
            } else if ways.len() > 1 {
                self.race_texts(changer, &ways).await?;
            } else {
                self.race_texts(changer, &vec![ways[0].clone(); RIVALS]).await?;
            }
            self.tidy().await?;
        }
        self.race_creations().await
    }

    /// Makes the same calls about two things: one by one for the first, as the control, and together for the second.
    async fn race_texts(&mut self, changer: &Rc<Offer>, ways: &[Filling]) -> Result<(), Stop> {
        for is_together in [false, true] {
            let Some(thing) = self.make(&Filling::new()).await? else { return Ok(()) };
            let mut steps = Vec::new();
            for way in ways {
                steps.extend(self.bench.prepare(changer, Some(&thing), way).await?.map(|call| call.step()));
            }

            if is_together {
                self.bench.ask_together(steps).await?;
            } else {
                self.take(&steps).await?;
            }
            self.look_everywhere(&thing).await?;
        }
        Ok(())
    }

    async fn race_counts(&mut self, changer: &Rc<Offer>) -> Result<(), Stop> {
        let Some(thing) = self.make(&Filling::new()).await? else { return Ok(()) };
        let Some(call) = self.bench.prepare(changer, Some(&thing), &Filling::new()).await? else { return Ok(()) };

        self.look_at(&thing).await?;
        self.look_at(&thing).await?;
        for calls in [RIVALS, 1, 1] {
            self.bench.ask_together(vec![call.step(); calls]).await?;
            self.look_at(&thing).await?;
        }
        Ok(())
    }

    async fn race_creations(&mut self) -> Result<(), Stop> {
        for _ in 0..2 {
            let Some(control) = self.make(&Filling::new()).await? else { return Ok(()) };
            self.look_everywhere(&control).await?;
        }

        let mut calls = Vec::new();
        for _ in 0..RIVALS {
            calls.extend(self.bench.prepare(&self.maker, None, &Filling::new()).await?);
        }
        let answers = self.bench.ask_together(calls.iter().map(Call::step).collect()).await?;

        for (call, answer) in calls.into_iter().zip(answers) {
            if let Some(thing) = self.bench.thing_of(call, &answer) {
                self.look_at(&thing).await?;
                self.things.push(thing);
            }
        }
        self.look_at_lists().await?;
        self.bench.look_again().await
    }
}

/// The slot with a number that is not its ordinary one.
fn other_number(slot: &Slot) -> Option<Filling> {
    let number = slot.values.iter().skip(1).find(|value| value.as_u64().is_some_and(|number| (2..100).contains(&number)))?;
    Some(Filling::from([(slot.pointer.clone(), number.clone())]))
}

/// Each value of each enum and flag of a tool.
pub fn choices(offer: &Offer) -> Vec<Filling> {
    const MAX_CHOICES: usize = 16;

    let closed = offer.slots().iter().filter(|slot| slot.is_closed && slot.values.len() > 1);
    let choices = closed.flat_map(|slot| slot.values.iter().map(|value| Filling::from([(slot.pointer.clone(), value.clone())])));
    choices.take(MAX_CHOICES).collect()
}
