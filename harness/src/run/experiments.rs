//! Control experiments, which tell a request that changes something from a clock or a background writer.
//!
//! They run only after the model has seen a change that no write explains. An experiment first observes the subject
//! with nothing else asked, which is the control. Then it sends each suspected request and observes again, which is a
//! trial. It only provokes: what the results prove is for `mcproof_model::rules::effects::mutation` to say.

use super::{
    Halt, Interpreter, MAIN,
    reproduce::{Lead, Piece, Suspicion, shows},
};
use mcproof_model::{
    Inquiry, ListKind, Method, Subject,
    rules::effects::mutation::{self, CONTROL, CONTROL_RATIO, SERIES, TRIALS},
};
use mcproof_scenarios::{Step, Verb, variables::escape};
use std::time::Duration;

/// No experiment begins after the run's time-out or this time, whichever is longer.
const LEAST_TIME: Duration = Duration::from_secs(10);
const LONGEST_CONTROL: Duration = Duration::from_secs(3);
/// Where no request has changed the subject again, it may be a clock that shows whole seconds.
const CLOCK_TICK: Duration = Duration::from_millis(1050);
/// Each round begins this much later in its process's life than the one before.
const ROUND_STAGGER: Duration = Duration::from_millis(70);
/// A trial that a busy machine holds up proves nothing, so one that points at a cause is worth several more rounds.
const MAX_EXPERIMENT_ROUNDS: u32 = 3 * TRIALS as u32;

/// The model wants a control to last `CONTROL_RATIO` times as long as a trial. A trial may take this many times as long
/// as one observation did, and as the trial before it did.
const MARGIN_OVER_OBSERVATION: u32 = 4;
const MARGIN_OVER_TRIAL: u32 = 3;

/// Runs an experiment for each suspicion, on fresh processes where the server is ours to start.
pub async fn run_experiments(interpreter: &mut Interpreter) -> Result<(), Halt> {
    let deadline = interpreter.client.now() + interpreter.client.config().timeout.max(LEAST_TIME);

    for suspicion in interpreter.leads.suspicions.clone() {
        if interpreter.client.now() > deadline || has_convicted_cause(interpreter, &suspicion) {
            continue;
        }

        let linked = suspicion.linked();
        Experiment { interpreter, suspicion: &linked, original: &suspicion, control_time: CONTROL }.run().await?;
    }
    Ok(())
}

/// Whether one of the suspected calls is known to break its hint, which explains the change well enough.
fn has_convicted_cause(interpreter: &Interpreter, suspicion: &Suspicion) -> bool {
    let findings = interpreter.caught().iter().map(|caught| &caught.finding);
    let mut culprits =
        findings.filter(|finding| mutation::RULES.contains(&finding.rule)).flat_map(|finding| &finding.subjects);
    culprits.any(|culprit| suspicion.causes.iter().any(|cause| cause.step.operation.tool() == Some(culprit)))
}

struct Experiment<'a> {
    interpreter: &'a mut Interpreter,
    suspicion: &'a Suspicion,
    /// The same with the ids that it was seen with, from which reproducers are made.
    original: &'a Suspicion,
    /// How long a control waits. It grows with the time that trials take.
    control_time: Duration,
}

/// What the trials of one suspected request came to.
enum Trials {
    PointAtIt,
    ClearIt,
    /// No other request needs to be tried.
    NothingLeftToExplain,
}

impl<'a> Experiment<'a> {
    async fn run(&mut self) -> Result<(), Halt> {
        let rounds = if self.interpreter.client.config().is_launched() { MAX_EXPERIMENT_ROUNDS } else { 1 };
        for round in 0..rounds {
            if self.inquiry().is_none() {
                break;
            }
            self.interpreter.start_afresh().await;
            self.interpreter.begin_scenario();
            let findings_before = self.interpreter.leads.findings.len();

            self.interpreter.client.set_relisting(false);
            let outcome = self.round(round).await;
            self.interpreter.client.set_relisting(true);
            let cause = outcome?;
            self.replace_leads(findings_before, cause);

            let needs_more_controls = self.changes_by_itself() && round < TRIALS.into();
            if cause.is_none() && !needs_more_controls {
                break;
            }
        }
        Ok(())
    }

    /// Gathers one process's worth of evidence. Returns the request that the trials point at, if there is one.
    async fn round(&mut self, round: u32) -> Result<Option<&'a Piece>, Halt> {
        self.prepare().await?;
        self.interpreter.client.pause(ROUND_STAGGER * round).await;

        let cause = self.find_cause(round).await?;
        if cause.is_none() && self.inquiry().is_some() && !self.changes_by_itself() {
            self.hold_still(CLOCK_TICK).await?;
            self.observe().await?;
        }
        Ok(cause)
    }

    async fn find_cause(&mut self, round: u32) -> Result<Option<&'a Piece>, Halt> {
        self.observe_alone(round).await?;

        let mut causes: Vec<_> = self.suspicion.causes.iter().collect();
        causes.sort_by_key(|cause| !self.is_suspected(cause));
        for cause in causes {
            match self.trials(cause).await? {
                Trials::PointAtIt => return Ok(Some(cause)),
                Trials::NothingLeftToExplain => break,
                Trials::ClearIt => {}
            }
        }
        Ok(None)
    }

    /// Brings a fresh server to where the change was seen.
    async fn prepare(&mut self) -> Result<(), Halt> {
        let Suspicion { subject, earlier_writes, observation, causes, .. } = self.suspicion;
        let id = self.interpreter.connection(MAIN).await?;
        for write in earlier_writes {
            self.interpreter.step(write.step.clone()).await?;
        }

        // The lists that a step would fetch for itself must not come between two observations.
        let lists =
            [(Verb::Read, ListKind::Resources), (Verb::Call, ListKind::Tools), (Verb::Prompt, ListKind::Prompts)];
        for (verb, kind) in lists {
            let is_relied_on = causes.iter().chain([observation]).any(|piece| piece.step.verb() == verb);
            if is_relied_on && *subject != Subject::List(kind) {
                self.interpreter.ensure_listed(id, kind).await;
            }
        }
        Ok(())
    }

    /// The control: a series of observations with nothing else asked, and a wait in the middle.
    async fn observe_alone(&mut self, round: u32) -> Result<(), Halt> {
        for index in 0..SERIES + 2 {
            if index == SERIES / 2 {
                self.hold_still(self.control_time + ROUND_STAGGER / 4 * round).await?;
            }

            let began = self.interpreter.client.now();
            self.observe().await?;
            // The second observation is the one that is timed, since the first may warm a cache.
            if index == 1 {
                self.lengthen_control(began, MARGIN_OVER_OBSERVATION);
            }
        }
        Ok(())
    }

    /// Tries a request once, and again with a control in between for as long as the model suspects it.
    async fn trials(&mut self, cause: &Piece) -> Result<Trials, Halt> {
        for trial in 0..=TRIALS {
            let is_first = trial == 0;
            if self.changes_by_itself() || (is_first && self.inquiry().is_none()) {
                return Ok(Trials::NothingLeftToExplain);
            }
            if !is_first {
                if !self.is_suspected(cause) {
                    break;
                }
                self.hold_still(self.control_time).await?;
                self.observe().await?;
            }

            let began = self.interpreter.client.now();
            self.interpreter.step(cause.step.clone()).await?;
            self.observe().await?;
            if self.is_suspected(cause) {
                self.lengthen_control(began, MARGIN_OVER_TRIAL);
            }
        }

        let is_decided = self.inquiry().is_none();
        Ok(if is_decided || self.is_suspected(cause) { Trials::PointAtIt } else { Trials::ClearIt })
    }

    async fn observe(&mut self) -> Result<(), Halt> {
        self.interpreter.step(self.suspicion.observation.step.clone()).await
    }

    /// Lets time pass with no suspected request. It has a ping in it, so that a count of all traffic shows as such.
    async fn hold_still(&mut self, time: Duration) -> Result<(), Halt> {
        self.interpreter.steps(&[Step::ping(), Step::wait(time.min(LONGEST_CONTROL))]).await
    }

    fn lengthen_control(&mut self, began: Duration, margin: u32) {
        let took = self.interpreter.client.now() - began;
        self.control_time = self.control_time.max(took * margin * CONTROL_RATIO);
    }

    /// What the model knows of the change, for as long as it has not decided what caused it.
    fn inquiry(&self) -> Option<&Inquiry> {
        let mut inquiries = self.interpreter.client.model().open_inquiries();
        inquiries.find(|(subject, _)| **subject == self.suspicion.subject).map(|(_, inquiry)| inquiry)
    }

    fn changes_by_itself(&self) -> bool {
        self.inquiry().is_some_and(|inquiry| inquiry.changes_by_itself)
    }

    /// Whether this is the request that the trials so far point at.
    fn is_suspected(&self, cause: &Piece) -> bool {
        let Some(suspect) = self.inquiry().and_then(|inquiry| inquiry.lead.as_ref()) else { return false };
        let step = &cause.step;

        if let Some(kind) = suspect.method.list() {
            return shows(step, &Subject::List(kind));
        }
        step.operation.subject() == escape(&suspect.name)
            || (suspect.method == Method::Complete && step.verb() == Verb::Complete)
    }

    /// Replaces the reproducers of the invariants that this round has shown to be broken. The experiment runs again by
    /// itself during a replay, so a reproducer only has to raise the suspicion.
    fn replace_leads(&mut self, first_new: usize, cause: Option<&Piece>) {
        let Suspicion { earlier_writes, observation, causes, .. } = self.original;
        let cause = cause.and_then(|cause| causes.iter().find(|original| original.position == cause.position));

        let after_writes = |count: usize| {
            let (older, latest) = earlier_writes.split_at(earlier_writes.len().saturating_sub(count));
            let mut pieces: Vec<_> =
                latest.iter().chain([observation]).chain(cause).chain([observation]).cloned().collect();
            for write in older.iter().rev() {
                if pieces.iter().any(|piece| piece.takes_id_from(write)) {
                    pieces.insert(0, write.clone());
                }
            }
            pieces
        };

        // A call may need something to work on, which the latest write is likeliest to have made.
        let fewest_writes = if cause.is_some_and(|cause| cause.step.verb() == Verb::Call) { 1 } else { 0 };
        let lead = Lead {
            candidates: vec![after_writes(fewest_writes), after_writes(earlier_writes.len())],
            is_uncertain: !earlier_writes.is_empty(),
        };

        for index in first_new..self.interpreter.leads.findings.len() {
            if mutation::RULES.contains(&self.interpreter.caught()[index].finding.rule) {
                self.interpreter.leads.findings[index] = lead.clone();
            }
        }
    }
}
