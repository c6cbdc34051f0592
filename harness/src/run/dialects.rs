//! Finds out which revisions a server speaks, and on which transport.

use super::{Author, Dialect, Interpreter, MAIN};
use crate::{
    Error,
    client::{Refusal, ServerFacts},
    config::{Config, Revisions},
    inside::Launch,
};
use mcproof_model::{Revision, Transport};
use mcproof_reports::Report;
use mcproof_scenarios::Step;
use std::{collections::VecDeque, rc::Rc, time::Duration};

/// Gives a connected interpreter for each revision that is wanted and spoken. Each has a process of its own, since
/// some servers keep to the era of their first request.
pub struct Dialects {
    config: Rc<Config>,
    wanted: Revisions,
    untried: VecDeque<Revision>,
    transport: Transport,
    launch: Launch,
    facts: ServerFacts,
    failures: Vec<Failure>,
    has_given_one: bool,
}

/// A revision that was tried and could not be tested.
struct Failure {
    revision: Revision,
    reason: String,
    /// The revision was wanted, and the server neither spoke nor declined it.
    is_undecided: bool,
}

/// The revisions to open a connection with, in order.
fn revisions_to_try(wanted: Revisions) -> VecDeque<Revision> {
    // What a stateless server owes depends on whether it has a legacy side, so that is always tried first.
    match wanted {
        Revisions::All => Revision::ALL.into(),
        Revisions::Only(revision) if revision.is_modern() => [Revision::NEWEST_LEGACY, revision].into(),
        Revisions::Only(revision) => [revision].into(),
        // A legacy server answers with the newest revision that it has. The stateless ones are tried one by one.
        Revisions::Newest => {
            let stateless = Revision::ALL.into_iter().rev().filter(|revision| revision.is_modern());
            [Revision::NEWEST_LEGACY].into_iter().chain(stateless).collect()
        }
    }
}

impl Dialects {
    pub fn new(config: Rc<Config>, wanted: Revisions) -> Self {
        Self {
            transport: if config.url.is_some() { Transport::Http } else { Transport::Stdio },
            config,
            wanted,
            untried: revisions_to_try(wanted),
            launch: Launch::Quick,
            facts: ServerFacts::default(),
            failures: Vec::new(),
            has_given_one: false,
        }
    }

    /// Has every server started by the user's own command.
    pub fn without_forks(self) -> Self {
        Self { launch: Launch::Watched, ..self }
    }

    /// Gives `None` after the last revision, and an error if the server speaks none of them.
    pub async fn next(&mut self) -> Result<Option<Interpreter>, Error> {
        while let Some(revision) = self.untried.pop_front() {
            if revision.is_modern() && self.transport == Transport::Sse {
                continue;
            }

            match self.reach(revision).await {
                Ok(interpreter) => {
                    if let Some(interpreter) = self.keep_if_wanted(revision, interpreter).await {
                        return Ok(Some(interpreter));
                    }
                }
                Err(refusal) if refusal.asks_for_token && !self.has_given_one => {
                    return Err(Error::Unauthorized(refusal.message));
                }
                Err(refusal) if refusal.is_final && !self.has_given_one => {
                    return Err(Error::Unreachable(refusal.message));
                }
                Err(refusal) => self.note_refusal(revision, refusal),
            }
        }

        if self.has_given_one { Ok(None) } else { Err(Error::Unreachable(self.why_none_is_spoken())) }
    }

    async fn keep_if_wanted(&mut self, asked: Revision, mut interpreter: Interpreter) -> Option<Interpreter> {
        let Dialect { revision: spoken, transport, facts, .. } = interpreter.dialect();
        self.transport = transport;
        self.facts = facts;

        let is_wanted = match self.wanted {
            Revisions::Newest => true,
            Revisions::All => spoken == asked,
            Revisions::Only(only) => spoken == asked && spoken == only,
        };
        if is_wanted {
            if self.wanted == Revisions::Newest {
                self.untried.retain(|older| older.era() != spoken.era());
            }
            self.has_given_one = true;
            return Some(interpreter);
        }

        interpreter.client.shut_down().await;
        self.learn_from(&interpreter);
        if spoken != asked {
            let reason = format!("the server answered with {spoken} instead");
            self.failures.push(Failure { revision: asked, reason, is_undecided: false });
        }
        None
    }

    fn note_refusal(&mut self, revision: Revision, refusal: Refusal) {
        // A server that has been silent for a whole start-up is not given another.
        if !refusal.is_explicit {
            self.facts.startup.get_or_insert(Duration::ZERO);
        }

        // A refusal that holds for any way of opening says nothing of this revision.
        let is_declined = !refusal.is_inconclusive && !refusal.is_final;
        if is_declined && !revision.is_modern() {
            self.facts.speaks_legacy.get_or_insert(false);
        }

        let is_wanted = !matches!(self.wanted, Revisions::Only(only) if only != revision);
        self.failures.push(Failure { revision, reason: refusal.message, is_undecided: is_wanted && !is_declined });
    }

    fn why_none_is_spoken(&self) -> String {
        if let Some(failure) = self.failures.iter().find(|failure| self.wanted == Revisions::Only(failure.revision)) {
            return format!("could not speak {}: {}", failure.revision, failure.reason);
        }
        match self.failures.first() {
            Some(failure) => failure.reason.clone(),
            None => "the server has only the HTTP+SSE transport, which that revision lacks".into(),
        }
    }

    /// Connects, and falls back from Streamable HTTP to HTTP+SSE as the specification describes.
    async fn reach(&self, revision: Revision) -> Result<Interpreter, Refusal> {
        let refusal = match self.connect(revision, self.transport).await {
            Ok(interpreter) => return Ok(interpreter),
            Err(refusal) => refusal,
        };

        let may_be_sse =
            self.transport == Transport::Http && !revision.is_modern() && self.facts.speaks_legacy.is_none();
        if !may_be_sse || !refusal.is_explicit || refusal.is_final {
            return Err(refusal);
        }

        let fallback = self.connect(revision, Transport::Sse).await;
        fallback.map_err(|second| if second.is_final { second } else { refusal })
    }

    /// A server that exits at its first start gets another without the hook.
    async fn connect(&self, revision: Revision, transport: Transport) -> Result<Interpreter, Refusal> {
        let dialect = Dialect { revision, transport, launch: self.launch, facts: self.facts };
        let (refusal, has_exited) = match self.connect_once(dialect).await {
            Ok(interpreter) => return Ok(interpreter),
            Err(failure) => failure,
        };

        let is_first_start = !self.has_given_one && self.failures.is_empty();
        let hooks = self.config.hooks.as_ref().filter(|hooks| hooks.may_have_stopped(&refusal.message));
        let Some(hooks) = hooks.filter(|_| is_first_start && has_exited) else { return Err(refusal) };

        hooks.switch_off(true);
        let outcome = self.connect_once(dialect).await;
        hooks.switch_off(!matches!(outcome, Err((_, true))));
        outcome.map_err(|(refusal, _)| refusal)
    }

    /// With a refusal comes whether the server has exited.
    async fn connect_once(&self, dialect: Dialect) -> Result<Interpreter, (Refusal, bool)> {
        let mut interpreter = Interpreter::new(self.config.clone(), dialect, Author::Mcproof);

        match interpreter.connect(&Step::connect(MAIN)).await {
            // A legacy run takes on the revision that the server answers with.
            Ok(spoken) => {
                interpreter.client.adopt_revision(spoken);
                Ok(interpreter)
            }
            Err(refusal) => {
                let has_exited = interpreter.client.latest_loss().is_some();
                interpreter.client.shut_down().await;
                Err((refusal, has_exited))
            }
        }
    }

    /// Takes over what an interpreter has learnt of the server's habits since it was given out.
    pub fn learn_from(&mut self, interpreter: &Interpreter) {
        self.facts.habits = interpreter.client.facts().habits;
    }

    /// Says which revisions were not tested. One that the server has not declined leaves the run unfinished.
    pub fn conclude(&self, report: &mut Report) {
        for Failure { revision, reason, is_undecided } in &self.failures {
            if *is_undecided {
                report.ended_early = true;
                report.notes.push(format!(
                    "{revision} was not tested. If the server does not speak it, name one that it does with \
                     --revision: {reason}"
                ));
            } else if self.wanted == Revisions::All {
                report.notes.push(format!("The server does not speak {revision}."));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_revision_can_be_reached() {
        for revision in Revision::ALL {
            assert_eq!(revisions_to_try(Revisions::Only(revision)).back(), Some(&revision));
            assert!(revisions_to_try(Revisions::All).contains(&revision));

            // An older legacy revision is reached through the server's answer to the newest.
            let needs_own_try = revision >= Revision::NEWEST_LEGACY;
            assert_eq!(revisions_to_try(Revisions::Newest).contains(&revision), needs_own_try);
        }
    }
}
