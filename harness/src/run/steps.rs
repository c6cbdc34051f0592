//! Carries out each kind of step, and the blocks that hold others.

use super::{Author, Halt, Record, Runner};
use crate::run::untyped::Step;
use mcproof_model::{ConnectionId, ListKind, Subject};
use mcproof_scenarios::{Key, Verb, variables};
use serde_json::Value;
use std::{rc::Rc, time::Duration};

/// The most requests that `together` keeps in flight, and the number at which it sends more.
const WINDOW: [usize; 2] = [256, 128];
/// Looks that one `settle` makes at most, since a server can raise new questions for ever.
const MAX_LOOKS: usize = 12;

impl Runner {
    pub(super) async fn steps(&mut self, steps: &[Step]) -> Result<(), Halt> {
        for step in steps {
            self.step(step.clone()).await?;
        }
        Ok(())
    }

    pub async fn step(&mut self, step: impl Into<Step>) -> Result<(), Halt> {
        let outcome = self.attempt(step.into()).await;
        if self.group.is_none() {
            self.review();
        }
        match outcome {
            Err(Halt::Lost(_)) if self.author == Author::Mcproof && !self.is_repeating => Ok(()),
            outcome => outcome,
        }
    }

    async fn attempt(&mut self, mut step: Step) -> Result<(), Halt> {
        if let Some(why) = self.client.lockout() {
            return Err(Halt::Trouble(why.into()));
        }
        let on: Rc<str> = step.text(Key::On).map_or_else(|| self.current.clone(), Into::into);
        if step.get(Key::When).is_some() {
            for condition in step.conditions().collect::<Vec<_>>() {
                if !Box::pin(self.holds(&condition, &on)).await? {
                    return Ok(());
                }
            }
        }
        step.options.retain(|(key, _)| !matches!(key, Key::When | Key::On));
        let id = match self.connections.get(&on) {
            _ if matches!(step.verb, Verb::Connect | Verb::Close | Verb::Restart) => {
                return Box::pin(self.manage(step, on)).await;
            }
            Some((id, _)) if !self.client.is_lost(*id) => *id,
            _ => Box::pin(self.connection(&on)).await?,
        };
        let line = step.line;
        if self.is_task_step(&step) {
            Box::pin(self.task_step(step, on, id)).await?;
        } else if step.verb.is_request() && step.verb != Verb::Subscribe {
            self.request(step, on, id).await?;
        } else {
            Box::pin(self.other(step, on, id)).await?;
        }
        if self.group.is_some() && self.client.in_flight() >= WINDOW[0] {
            Box::pin(self.client.wait_until_at_most(id, WINDOW[1])).await;
            self.review();
        }
        if self.client.has_failed(id) { Err(Halt::Lost(line)) } else { Ok(()) }
    }

    async fn manage(&mut self, step: Step, on: Rc<str>) -> Result<(), Halt> {
        if step.verb == Verb::Connect {
            self.current = step.name().into();
            return self.reconnect(&step).await;
        }
        let known = self.connections.get(&on).map_or(ConnectionId(0), |(id, _)| *id);
        let verb = step.verb;
        self.record(step, on.clone(), known);
        match verb {
            // The connections stay known, so that a step can still name their sessions.
            Verb::Restart if self.client.config().url.is_some() => self.client.stop_http_server().await,
            Verb::Restart => self.close_all().await,
            _ => self.close(&on).await,
        }
        Ok(())
    }

    async fn other(&mut self, step: Step, on: Rc<str>, id: ConnectionId) -> Result<(), Halt> {
        let outer = std::mem::replace(&mut self.current, on.clone());
        let outcome = match step.verb {
            Verb::Each => self.each(&step, id).await,
            Verb::Together => self.together(&step.steps).await,
            Verb::Survey => self.survey(&step, id).await,
            Verb::Repeat => self.repeat(step, on.clone(), id).await,
            Verb::Settle => {
                self.record(step, on.clone(), id);
                self.settle(id).await;
                Ok(())
            }
            _ => self.message(step, on.clone(), id).await,
        };
        if self.current == on {
            self.current = outer;
        }
        outcome
    }

    async fn each(&mut self, step: &Step, id: ConnectionId) -> Result<(), Halt> {
        let limit = step.get(Key::Limit).and_then(Value::as_u64).map_or(usize::MAX, |limit| limit as usize);
        for row in self.pick(&step.subject, id).await.into_iter().take(limit) {
            for mut inner in step.steps.iter().cloned() {
                bind(&mut inner, &row);
                self.step(inner).await?;
            }
        }
        Ok(())
    }

    async fn repeat(&mut self, step: Step, on: Rc<str>, id: ConnectionId) -> Result<(), Halt> {
        let (times, steps) = (self.resolve(&step.subject, id).as_u64().unwrap_or(1), step.steps.clone());
        self.record(step, on, id);
        let was_repeating = std::mem::replace(&mut self.is_repeating, true);
        let (mut outcome, began) = (Ok(()), self.client.now());
        for _ in 0..times {
            outcome = self.steps(&steps).await;
            // A built-in race against a slow server gets fewer tries rather than minutes.
            if outcome.is_err()
                || self.author == Author::Mcproof && self.client.now() > began + self.client.config().timeout
            {
                break;
            }
        }
        self.is_repeating = was_repeating;
        outcome
    }

    /// From here until `end_group`, requests are not waited for one by one.
    pub fn begin_group(&mut self) -> Option<u32> {
        self.groups += 1;
        self.group.replace(self.group.unwrap_or(self.groups))
    }

    pub async fn end_group(&mut self, outer: Option<u32>) {
        self.group = outer;
        for id in self.connections.values().map(|(id, _)| *id).filter(|_| outer.is_none()).collect::<Vec<_>>() {
            self.client.wait_for_all(id).await;
        }
        self.review();
    }

    /// Checks that the server still answers, then cancels the tool calls that have not ended soon after.
    pub async fn cancel_stragglers(&mut self, patience: Duration) {
        for (on, id) in self.connections.iter().map(|(on, (id, _))| (on.clone(), *id)).collect::<Vec<_>>() {
            let ping = self.client.ping(id);
            self.client.wait(ping).await;
            let mut before = usize::MAX;
            while std::mem::replace(&mut before, self.client.in_flight()) > self.client.in_flight() {
                self.client.until(patience, |client| client.in_flight() == 0).await;
            }
            for crate::client::CallInFlight { operation: ticket, id: request, tool, position } in
                self.client.calls_in_flight(id)
            {
                self.inventory.note_slow(tool);
                // The cancellation goes on record like any other, since it may be what shows a fault.
                let mut name = format!("straggler{}", self.history.end());
                if let Some(Record { step, .. }) = position.and_then(|position| self.history.get_mut(position)) {
                    name = step.text(Key::As).map_or(name, str::to_owned);
                    *step = step.clone().with(Key::As, &*name);
                }
                self.record(Step::new(Verb::Cancel, name), on.clone(), id);
                self.client.cancel(id, ticket, request);
            }
        }
    }

    pub(super) async fn together(&mut self, steps: &[Step]) -> Result<(), Halt> {
        let outer = self.begin_group();
        let outcome = self.steps(steps).await;
        self.end_group(outer).await;
        outcome
    }

    pub(super) fn offered_lists(&self, id: ConnectionId) -> Vec<ListKind> {
        let offers = self.client.state_of(id).and_then(|view| view.offers()).or(self.offers).unwrap_or_default();
        ListKind::ALL.into_iter().filter(|kind| offers.has(kind.capability())).collect()
    }

    /// Waits for what the server owes, and looks again at whatever the model still has a question about.
    pub async fn settle(&mut self, id: ConnectionId) {
        self.client.wait_for_all(id).await;
        let mut looked: Vec<Option<Subject>> = Vec::new();
        while looked.len() < MAX_LOOKS && !self.client.is_lost(id) {
            let questions = self.client.model().open_questions(id);
            let is_fresh = |subject: &Option<Subject>| looked.iter().filter(|earlier| *earlier == subject).count() < 3;
            let Some((subject, due)) = questions.filter(|(subject, _)| is_fresh(subject)).min_by_key(|(_, due)| *due)
            else {
                return;
            };
            let wait = due.saturating_sub(self.client.now());
            if wait > Duration::from_secs(1) && self.long_waits == 0 {
                return;
            }
            let is_answered = |client: &crate::client::Client| {
                client.model().open_questions(id).all(|(open, at)| open != subject || at != due)
            };
            if !self.client.until(wait, is_answered).await {
                self.long_waits -= u32::from(wait > Duration::from_secs(1));
                match subject.as_ref().and_then(|subject| self.client.request_for(id, subject)) {
                    Some(look) => self.client.send(id, look),
                    None => self.client.ping(id),
                };
            }
            self.client.wait_for_all(id).await;
            looked.push(subject);
        }
    }
}

/// Puts one pick into a step. An `each` inside it has its own variables, which come later.
fn bind(step: &mut Step, row: &[(&'static str, Value)]) {
    let inner = std::mem::take(&mut step.steps);
    let lookup = |name: &str| row.iter().find(|(known, _)| *known == name).map(|(_, value)| value.clone());
    super::untyped::each_text_in(step, &mut |text| variables::bind_value(text, &lookup));
    let own = mcproof_scenarios::Pick::of(step.name()).map_or(&["item"][..], |pick| pick.variables());
    let row: Vec<_> = row.iter().filter(|(name, _)| step.verb != Verb::Each || !own.contains(name)).cloned().collect();
    step.steps = inner;
    step.steps.iter_mut().for_each(|inner| bind(inner, &row));
}
