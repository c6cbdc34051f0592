//! Control experiments, which tell a request that changes something from a clock or a background writer.
//!
//! They run only after the model has seen a change that no write explains. They only provoke: what the results
//! prove is for `mcproof_model::rules::mutation` to say.

use super::{
    Halt, MAIN, Runner,
    reproduce::{Lead, Piece},
};
use crate::run::untyped::Step;
use mcproof_model::{
    Inquiry, Level, ListKind, Method, Subject,
    rules::effects::mutation::{CONTROL, CONTROL_RATIO, SERIES, TRIALS},
};
use mcproof_scenarios::{Key, Verb, variables::escape};
use std::time::Duration;

const MAX_SUSPICIONS: usize = 4;
const MAX_CAUSES: usize = 80;
const MAX_PRELUDE: usize = 40;
const MAX_CONTROL: Duration = Duration::from_secs(3);
/// Where no request has changed it again, it may be a clock that shows whole seconds.
const TICK: Duration = Duration::from_millis(1050);
/// A trial that a busy machine holds up proves nothing, so one that points at a cause is worth several more rounds.
const MAX_ROUNDS: u32 = 3 * TRIALS as u32;
/// Each round begins this much later in its process's life than the one before.
const STAGGER: Duration = Duration::from_millis(70);

#[derive(Clone)]
pub(super) struct Suspicion {
    subject: Subject,
    /// The calls that had been made before, and the step that shows the subject.
    prelude: Vec<Piece>,
    look: Piece,
    /// What was asked between the two looks, the likeliest culprit first.
    causes: Vec<Piece>,
}

fn shows(step: &Step, subject: &Subject) -> bool {
    match subject {
        Subject::List(kind) => step.verb == Verb::List && step.name() == kind.name(),
        Subject::Resource(uri) => step.verb == Verb::Read && step.name() == escape(uri),
        Subject::Output(name, _) => step.verb == Verb::Call && step.name() == escape(name),
    }
}

fn is_lead(step: &Step, inquiry: &Inquiry) -> bool {
    inquiry.lead.as_ref().is_some_and(|lead| match lead.method.list() {
        Some(kind) => shows(step, &Subject::List(kind)),
        None => step.name() == escape(&lead.name) || lead.method == Method::Complete && step.verb == Verb::Complete,
    })
}

impl Runner {
    pub(super) fn note_suspicions(&mut self) {
        let is_new =
            |(subject, _): &(&Subject, &Inquiry)| self.suspicions.iter().all(|known| known.subject != **subject);
        let fresh = self.client.model().open_inquiries().filter(is_new).take(MAX_SUSPICIONS - self.suspicions.len());
        let fresh: Vec<_> = fresh.filter_map(|(subject, inquiry)| self.suspicion(subject, inquiry)).collect();
        self.suspicions.extend(fresh);
    }

    fn suspicion(&self, subject: &Subject, inquiry: &Inquiry) -> Option<Suspicion> {
        let end = self.client.monitor().position_of(inquiry.between[1])?;
        let start = self.client.monitor().position_of(inquiry.between[0]).unwrap_or_default();
        let process = self.history.get(end)?.process;
        let plain = |(position, record)| {
            let mut piece = self.piece(position, record).alone();
            piece.step.options.retain(|(key, _)| *key == Key::Arguments);
            piece
        };
        let records = self.history.until(end).filter(|(_, record)| {
            record.process == process && record.step.get(Key::Cursor).is_none() && record.step.get(Key::Meta).is_none()
        });
        let writes = |step: &Step| {
            step.verb == Verb::Call && self.inventory.allowed.get(step.name()).is_some_and(|tool| !tool.is_read_only)
        };
        let look = records.clone().filter(|(_, record)| shows(&record.step, subject)).last().map(plain)?;
        let mut prelude: Vec<_> =
            records.clone().filter(|(position, record)| *position < start && writes(&record.step)).map(plain).collect();
        prelude.drain(..prelude.len().saturating_sub(MAX_PRELUDE));
        let mut causes: Vec<Piece> = Vec::new();
        for piece in records.filter(|(position, _)| *position >= start).map(plain) {
            let is_cause =
                matches!(piece.step.verb, Verb::List | Verb::Read | Verb::Prompt | Verb::Complete | Verb::Call);
            if is_cause && piece.step != look.step && causes.iter().all(|known| known.step != piece.step) {
                causes.push(piece);
            }
        }
        causes.sort_by_key(|piece| (!writes(&piece.step), piece.step.verb != Verb::Call));
        causes.truncate(MAX_CAUSES);
        Some(Suspicion { subject: subject.clone(), prelude, look, causes })
    }

    fn inquiry(&self, subject: &Subject) -> Option<&Inquiry> {
        self.client.model().open_inquiries().find(|(open, _)| *open == subject).map(|(_, inquiry)| inquiry)
    }

    /// Runs the controls for each suspicion, on fresh processes where the server is ours to start.
    pub async fn investigate(&mut self) -> Result<(), Halt> {
        let rounds = if self.client.config().is_launched() { MAX_ROUNDS } else { 1 };
        for suspicion in self.suspicions.clone() {
            let mut control = CONTROL;
            for round in 0..rounds {
                if self.inquiry(&suspicion.subject).is_none() {
                    break;
                }
                self.start_afresh().await;
                self.begin_scenario();
                self.client.set_relisting(false);
                let known = self.leads.len();
                let outcome = self.experiment(&suspicion, round, &mut control).await;
                self.client.set_relisting(true);
                let cause = outcome?;
                // The controls run again by themselves, so a reproducer only has to raise the suspicion.
                for (lead, caught) in self.leads.iter_mut().zip(self.client.monitor().caught()).skip(known) {
                    if caught.finding.level == Level::Invariant {
                        let tail = [Some(&suspicion.look), cause, Some(&suspicion.look)].into_iter().flatten();
                        let prelude = suspicion.prelude.iter();
                        let lengths =
                            [usize::from(cause.is_some_and(|cause| cause.step.verb == Verb::Call)), usize::MAX];
                        let candidates = lengths.map(|length| {
                            prelude
                                .clone()
                                .skip(prelude.len().saturating_sub(length))
                                .chain(tail.clone())
                                .cloned()
                                .collect()
                        });
                        *lead = Lead { candidates: candidates.into(), is_uncertain: prelude.len() > 0 };
                    }
                }
                let changes_by_itself = self.inquiry(&suspicion.subject).is_some_and(|own| own.changes_by_itself);
                if cause.is_none() && (!changes_by_itself || round >= TRIALS.into()) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// One process's worth of evidence. Returns the request that the trials point at, if any does.
    async fn experiment<'a>(
        &mut self,
        suspicion: &'a Suspicion,
        round: u32,
        control: &mut Duration,
    ) -> Result<Option<&'a Piece>, Halt> {
        let Suspicion { subject, prelude, look, causes } = suspicion;
        let id = self.connection(MAIN).await?;
        for piece in prelude {
            self.step(piece.step.clone()).await?;
        }
        // The lists that a step would fetch for itself must not come between two looks.
        let needs = |verb| look.step.verb == verb || causes.iter().any(|cause| cause.step.verb == verb);
        for (verb, kind) in
            [(Verb::Read, ListKind::Resources), (Verb::Call, ListKind::Tools), (Verb::Prompt, ListKind::Prompts)]
        {
            if needs(verb) && *subject != Subject::List(kind) {
                self.know(id, kind).await;
            }
        }
        self.client.pause(STAGGER * round).await;
        for index in 0..SERIES + 2 {
            if index == SERIES / 2 {
                self.hold_still(*control + STAGGER / 4 * round).await?;
            }
            let began = self.client.now();
            self.step(look.step.clone()).await?;
            // The first look may warm a cache.
            *control =
                if index == 1 { (*control).max((self.client.now() - began) * 4 * CONTROL_RATIO) } else { *control };
        }
        let mut causes: Vec<_> = causes.iter().collect();
        causes.sort_by_key(|cause| !self.inquiry(subject).is_some_and(|inquiry| is_lead(&cause.step, inquiry)));
        for cause in causes {
            for trial in 0..TRIALS + 1 {
                match self.inquiry(subject) {
                    None => return Ok(Some(cause).filter(|_| trial > 0)),
                    Some(inquiry) if inquiry.changes_by_itself => return Ok(None),
                    Some(inquiry) if trial > 0 && !is_lead(&cause.step, inquiry) => break,
                    Some(_) if trial > 0 => {
                        self.hold_still(*control).await?;
                        self.step(look.step.clone()).await?;
                    }
                    Some(_) => {}
                }
                let began = self.client.now();
                self.steps(&[cause.step.clone(), look.step.clone()]).await?;
                if self.inquiry(subject).is_some_and(|inquiry| is_lead(&cause.step, inquiry)) {
                    *control = (*control).max((self.client.now() - began) * 3 * CONTROL_RATIO);
                }
            }
            if self.inquiry(subject).is_none_or(|inquiry| is_lead(&cause.step, inquiry)) {
                return Ok(Some(cause));
            }
        }
        if self.inquiry(subject).is_some_and(|inquiry| !inquiry.changes_by_itself) {
            self.hold_still(TICK).await?;
            self.step(look.step.clone()).await?;
        }
        Ok(None)
    }

    /// The same wait without the request. It has a ping in it, so that a count of all traffic shows as such.
    async fn hold_still(&mut self, time: Duration) -> Result<(), Halt> {
        self.steps(&[Step::bare(Verb::Ping), Step::wait(time.min(MAX_CONTROL))]).await
    }
}
