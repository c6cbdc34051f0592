//! Makes the calls of an exercise: fills in their arguments, makes the things that they need, and looks at the results.

use super::{
    Halt, Interpreter, Lesson,
    references::{Shelf, Thing, value_for},
    remedies::remedies,
    texts::{self, TOKEN},
};
use crate::{
    launcher::Placeholders,
    run::{MAIN, Offer},
    values::{Filling, Role, Slot, safety::SCRATCH},
};
use mcproof_model::{
    failed_calls::gist,
    naming::says,
    things::{Answer, NewId, Purpose, is_id_name},
    waits::IN_FLIGHT,
    wire,
};
use mcproof_scenarios::Step;
use serde_json::Value;
use std::{collections::BTreeMap, rc::Rc, time::Duration};

/// An exercise ends after the run's time-out or this time, whichever is longer, or after this many calls.
const LEAST_TIME: Duration = Duration::from_secs(20);
const MAX_CALLS: u64 = 3000;
/// How many remedies are tried for one tool.
const MAX_REMEDIES: usize = 16;
/// How deep one thing may need another.
const MAX_DEPTH: usize = 3;
/// The pauses before a look is made again, for as long as the model waits for a view to catch up.
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];

pub enum Stop {
    /// The calls or the time are used up.
    Enough,
    Halted(Halt),
}

/// Takes the end of a share of the time for no failure, so that the next part gets its own.
pub fn go_on(outcome: Result<(), Stop>) -> Result<(), Stop> {
    if matches!(outcome, Err(Stop::Enough)) { Ok(()) } else { outcome }
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halted(halt)
    }
}

pub struct Bench<'a> {
    pub interpreter: &'a mut Interpreter,
    /// The allowed tools that do not take long.
    pub tools: Vec<Rc<Offer>>,
    /// With a seed, an exercise takes a random part of its work. Without, it takes all in the most ordinary way.
    pub random: Option<fastrand::Rng>,
    /// The things that calls need beside the one that they are about, by the names of their makers.
    supplies: BTreeMap<String, Thing>,
    depth: usize,
    calls_left: u64,
    /// When the part at hand has to end, and when the whole exercise has to.
    deadline: Duration,
    end: Duration,
}

/// A call that is ready to be made.
#[derive(Clone)]
pub struct Call {
    pub offer: Rc<Offer>,
    pub arguments: Value,
}

impl Call {
    pub fn step(&self) -> Step {
        Step::call(self.offer.subject()).with_arguments(self.arguments.clone())
    }
}

/// Sending.
impl<'a> Bench<'a> {
    pub fn new(interpreter: &'a mut Interpreter, seed: Option<u64>, limit: Option<u64>) -> Self {
        let (client, inventory) = (&interpreter.client, &interpreter.inventory);
        let is_usable = |offer: &&Rc<Offer>| {
            // A tool is also slow behind others of its kind, as each exercise would find out for itself.
            let is_slow = inventory.is_surely_slow(&offer.name) && !inventory.is_quick(&offer.name);
            !is_slow && !client.model().asks_for_input(&offer.name)
        };

        let end = client.now() + client.config().timeout.max(LEAST_TIME);
        Self {
            tools: inventory.tools.iter().filter(is_usable).cloned().collect(),
            random: seed.map(fastrand::Rng::with_seed),
            supplies: BTreeMap::new(),
            depth: 0,
            calls_left: limit.unwrap_or(MAX_CALLS),
            deadline: end,
            end,
            interpreter,
        }
    }

    pub fn shelf(&self) -> Shelf<'_> {
        Shelf { tools: &self.tools, lessons: &self.interpreter.lessons }
    }

    pub fn lesson(&mut self, offer: &Offer) -> &mut Lesson {
        self.interpreter.lessons.entry(offer.name.clone()).or_default()
    }

    /// A number below the limit. It is 0 in an exercise without a seed.
    pub fn choose(&mut self, limit: usize) -> usize {
        self.random.as_mut().map_or(0, |random| random.usize(..limit.max(1)))
    }

    /// Gives the work that follows an equal share of the time that is left, where so many parts of it remain.
    pub fn share_time(&mut self, parts: usize) {
        let now = self.interpreter.client.now();
        self.deadline = now + self.end.saturating_sub(now) / parts.max(1) as u32;
    }

    pub async fn step(&mut self, step: Step) -> Result<(), Stop> {
        if self.calls_left == 0 || self.interpreter.client.now() > self.deadline {
            return Err(Stop::Enough);
        }
        self.calls_left -= 1;
        Ok(Box::pin(self.interpreter.step(step)).await?)
    }

    /// Sends the steps, all in flight together, and returns the answers of those that were sent.
    pub async fn ask_together(&mut self, steps: Vec<Step>) -> Result<Vec<Answer>, Stop> {
        let group = if steps.len() > 1 { Some(self.interpreter.begin_group()) } else { None };
        self.interpreter.asked = Some(Vec::new());

        let mut outcome = Ok(());
        for step in steps {
            if outcome.is_ok() {
                outcome = self.step(step).await;
            }
        }

        let asked = self.interpreter.asked.take().unwrap_or_default();
        if let Some(group) = group {
            self.interpreter.end_group(group).await;
        }
        let responses: Vec<_> = asked.into_iter().map(|operation| self.interpreter.client.take_reply(operation)).collect();
        outcome.map(|()| responses.iter().filter(|response| !response.is_null()).map(Answer::of).collect())
    }

    pub async fn ask(&mut self, step: Step) -> Result<Option<Answer>, Stop> {
        Ok(self.ask_together(vec![step]).await?.pop())
    }

    pub async fn send(&mut self, call: &Call) -> Result<Option<Answer>, Stop> {
        let began = self.interpreter.client.now();
        let answer = self.ask(call.step()).await?;
        if self.interpreter.client.now() - began >= IN_FLIGHT {
            self.lesson(&call.offer).slow_calls += 1;
        }

        if let Some(answer) = &answer {
            let lesson = self.lesson(&call.offer);
            let kept = if answer.is_served() { &mut lesson.accepted } else { &mut lesson.refused };
            *kept = Some(call.arguments.clone());
        }
        Ok(answer)
    }

    /// Sends again what the model has a question about, until it has none or the server has had its time.
    pub async fn look_again(&mut self) -> Result<(), Stop> {
        for round in 0..=PAUSES.len() {
            let Interpreter { client, history, connections, .. } = &*self.interpreter;
            let due: Vec<_> = connections.id_of(MAIN).into_iter().flat_map(|id| client.model().looks_due(id)).collect();
            let Some(last) = due.iter().map(|(_, at)| *at).max() else { break };

            let records = due.iter().filter_map(|(request, _)| history.get(client.monitor().position_of(*request)?));
            let steps: Vec<_> = records.map(|record| record.step.clone().on(&*record.connection)).collect();
            let pause = PAUSES.get(round).copied().unwrap_or(last.saturating_sub(client.now()) + PAUSES[0]);

            // The time that a question takes is not the exercise's.
            self.deadline += pause;
            self.end += pause;
            self.calls_left += 1 + steps.len() as u64;
            self.step(Step::wait(Duration::from_millis(pause.as_millis() as u64))).await?;
            for step in steps {
                self.step(step).await?;
            }
        }
        Ok(())
    }
}

/// Filling in arguments.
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

        let is_word = self.shelf().is_key(slot) || is_id_name(slot.name()) || says(slot.name(), "tag tags label labels");
        Some(if is_word { TOKEN.into() } else { texts::with_signs(self.choose(usize::MAX)) })
    }

    /// The filling of a call about the thing. Each slot that it needs and that is not given gets a thing or new text.
    async fn complete(&mut self, offer: &Offer, subject: Option<&Thing>, given: &Filling) -> Result<Filling, Stop> {
        let mut filling = given.clone();
        let mut used = Vec::new();

        for slot in offer.slots() {
            if let Some(taught) = self.lesson(offer).filling.get(&slot.pointer).cloned()
                && (subject.is_none() || !self.shelf().is_key(slot))
                && (slot.is_needed || !given.contains_key(&slot.pointer) || texts::has_signs(&given[&slot.pointer]))
                && given.get(&slot.pointer).is_none_or(texts::has_signs)
            {
                filling.insert(slot.pointer.clone(), taught);
            }

            // The members of an optional object are needed once another of them is given.
            let is_beside_given = slot.pointer.matches('/').count() > 1 && given.keys().any(|at| at.split('/').nth(1) == Some(slot.parameter()));
            let is_own_id = subject.is_some() && is_id_name(slot.name()) && used.is_empty() && !offer.slots().iter().any(|slot| slot.is_needed);
            if filling.contains_key(&slot.pointer) || !slot.is_needed && !is_own_id || is_beside_given && !slot.is_needed {
                continue;
            }

            let own = subject.and_then(|thing| {
                let reference = self.shelf().reference(offer, slot, &thing.maker)?;
                Some((value_for(&reference, slot, thing).filter(|_| !used.contains(&reference))?, reference))
            });
            let value = if let Some((value, reference)) = own {
                used.push(reference);
                Some(value)
            } else if let Some(thing) = subject.filter(|_| says(slot.name(), "old find query q search keyword term")) {
                thing.token().filter(|_| slot.takes_any_word()).map(Value::from)
            } else if let Some(value) = self.supply(offer, slot).await? {
                Some(value)
            } else if offer.tool.reads() || is_id_name(slot.name()) && offer.tool.purpose != Purpose::Creates {
                None
            } else {
                self.new_text(slot)
            };
            filling.extend(value.map(|value| (slot.pointer.clone(), value)));
        }
        Ok(filling)
    }

    /// The value that names a thing for this slot, which is made if there is none yet.
    pub async fn supply(&mut self, offer: &Offer, slot: &Slot) -> Result<Option<Value>, Stop> {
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

    /// Has the next calls get new things, since these may have been used up.
    pub fn drop_supplies(&mut self) -> Vec<Thing> {
        std::mem::take(&mut self.supplies).into_values().collect()
    }

    /// The call with this filling. A text that the schema has no room for gets fewer signs, then none, then no token.
    fn instantiate(&mut self, offer: &Rc<Offer>, filling: &Filling) -> Option<Call> {
        let Interpreter { variables, inventory, .. } = &mut *self.interpreter;
        let is_pattern = |value: &Value| value.as_str().is_some_and(|text| text.contains(TOKEN));
        let fill = |filling: &Filling| offer.arguments().filled(filling, &inventory.pool);

        let mut values: Filling = filling.iter().filter(|(_, value)| !is_pattern(value)).map(|(at, value)| (at.clone(), value.clone())).collect();
        for (pointer, pattern) in filling.iter().filter(|(_, value)| is_pattern(value)) {
            let token = variables.new_token();
            let lesser = if texts::has_signs(pattern) { vec![texts::with_few_signs(), TOKEN.into()] } else { Vec::new() };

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

    pub async fn prepare(&mut self, offer: &Rc<Offer>, subject: Option<&Thing>, given: &Filling) -> Result<Option<Call>, Stop> {
        let filling = self.complete(offer, subject, given).await?;
        Ok(self.instantiate(offer, &filling))
    }

    /// Makes a call. If that is the tool's first and is refused, it tries what the refusal seems to ask for.
    pub async fn call(&mut self, offer: &Rc<Offer>, subject: Option<&Thing>, given: &Filling) -> Result<Option<(Call, Answer)>, Stop> {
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
    async fn remedy(&mut self, mut filling: Filling, mut call: Call, mut answer: Answer) -> Result<(Call, Answer), Stop> {
        let offer = call.offer.clone();
        let config = self.interpreter.client.config();
        let mut words = config.command.iter().chain(config.env.iter().map(|(_, value)| value));
        let allows_bare_names = words.any(|word| word.contains(Placeholders::TMP));

        let mut heard = vec![gist(&answer.text)];
        let mut tried = Vec::new();
        let mut learnt = Filling::new();

        while tried.len() < MAX_REMEDIES && !answer.is_served() {
            let candidates = remedies(offer.slots(), &filling, &call.arguments, &answer.text, allows_bare_names);
            let Some(remedy) = candidates.into_iter().find(|remedy| !tried.contains(&(heard.len(), remedy.clone()))) else { break };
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
            learnt.retain(|pointer, value| *value == TOKEN || !is_id_name(mcproof_model::things::field_of(pointer)));
            self.lesson(&offer).filling = learnt;
        }
        Ok((call, answer))
    }

    pub async fn make(&mut self, maker: &Rc<Offer>, given: &Filling) -> Result<Option<Thing>, Stop> {
        let made = self.call(maker, None, given).await?;
        Ok(made.and_then(|(call, answer)| self.thing_of(call, &answer)))
    }

    /// What a call has made, if it has succeeded.
    pub fn thing_of(&mut self, call: Call, answer: &Answer) -> Option<Thing> {
        let Call { offer, arguments } = call;
        let id = NewId::find(&offer.tool, &arguments, answer);

        // A tool that is not named for making things may turn out to, as `borrow_book` makes a loan.
        if let Some(id) = id.as_ref().filter(|id| id.nouns.iter().any(|noun| !offer.tool.nouns.contains(noun))) {
            let is_wanted = |other: &Rc<Offer>| other.slots().iter().any(|slot| mcproof_model::things::nouns(slot.name()) == id.nouns);
            let is_taken = offer.slots().iter().any(|slot| mcproof_model::things::nouns(slot.name()) == id.nouns);
            let has_maker = self.shelf().makers().any(|maker| maker.tool.nouns == id.nouns);
            if !offer.tool.reads() && !is_taken && !has_maker && self.tools.iter().any(is_wanted) {
                self.lesson(&offer).kind.clone_from(&id.nouns);
            }
        }
        answer.is_served().then(|| Thing { maker: offer, arguments, id: id.map(|id| id.text) })
    }
}
