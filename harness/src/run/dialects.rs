//! Finds out which revisions a server speaks, and on which transport.

use super::{Author, MAIN, Runner};
use crate::run::untyped::Step;
use crate::{
    client::Refusal,
    config::{Config, Revisions},
    launcher::Habits,
};
use mcproof_model::{Revision, Transport};
use mcproof_reports::Report;
use mcproof_scenarios::Verb;
use std::{rc::Rc, time::Duration};

/// What a run speaks, and what earlier runs have shown of the server.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub revision: Revision,
    pub transport: Transport,
    pub speaks_legacy: Option<bool>,
    pub startup: Option<Duration>,
    pub habits: Habits,
}

impl Runner {
    pub fn dialect(&self) -> Dialect {
        Dialect {
            speaks_legacy: self.client.model().state().speaks_legacy(),
            startup: self.client.facts().startup,
            habits: self.client.facts().habits,
            ..self.dialect
        }
    }
}

/// Gives a connected runner for each revision that is wanted and spoken. Each has a process of its own, since
/// some servers keep to the era of their first request.
pub struct Dialects {
    config: Rc<Config>,
    wanted: Revisions,
    untried: std::vec::IntoIter<Revision>,
    known: Dialect,
    refusals: Vec<(Revision, String)>,
    /// The revisions that were wanted, and that the server neither spoke nor declined.
    undecided: Vec<(Revision, String)>,
    has_given: bool,
}

impl Dialects {
    pub fn new(config: Rc<Config>, wanted: Revisions) -> Self {
        let transport = if config.url.is_some() { Transport::Http } else { Transport::Stdio };
        let untried = match wanted {
            Revisions::Only(revision) if !revision.is_modern() => vec![revision],
            Revisions::All => Revision::ALL.to_vec(),
            // What a stateless server owes depends on whether it has a legacy side, so that is always tried.
            _ => vec![Revision::NEWEST_LEGACY, Revision::NEWEST],
        };
        let known = Dialect {
            revision: Revision::NEWEST,
            transport,
            speaks_legacy: None,
            startup: None,
            habits: Habits::default(),
        };
        Self {
            config,
            wanted,
            untried: untried.into_iter(),
            known,
            refusals: Vec::new(),
            undecided: Vec::new(),
            has_given: false,
        }
    }

    /// An error if the server speaks none of them.
    pub async fn next(&mut self) -> Result<Option<Runner>, String> {
        while let Some(revision) = self.untried.next() {
            if revision.is_modern() && self.known.transport == Transport::Sse {
                continue;
            }
            match self.reach(revision).await {
                Ok(mut runner) => {
                    self.known = runner.dialect();
                    let spoken = self.known.revision;
                    if self.wanted == Revisions::Newest
                        || spoken == revision && [Revisions::All, Revisions::Only(spoken)].contains(&self.wanted)
                    {
                        self.has_given = true;
                        return Ok(Some(runner));
                    }
                    runner.client.shut_down().await;
                    self.learn_from(&runner);
                    self.refusals.extend(
                        (spoken != revision).then(|| (revision, format!("the server answered with {spoken} instead"))),
                    );
                }
                Err(refusal) if refusal.is_final && !self.has_given => return Err(refusal.message),
                Err(refusal) => {
                    // A server that has been silent for a whole start-up is not given another.
                    self.known.startup = self.known.startup.or((!refusal.is_explicit).then_some(Duration::ZERO));

                    let is_wanted = !matches!(self.wanted, Revisions::Only(only) if only != revision);
                    // A refusal that holds for any opening says nothing of this revision.
                    if refusal.is_inconclusive || refusal.is_final {
                        self.undecided.extend(is_wanted.then(|| (revision, refusal.message.clone())));
                    } else if !revision.is_modern() {
                        self.known.speaks_legacy.get_or_insert(false);
                    }
                    self.refusals.push((revision, refusal.message));
                }
            }
        }
        let asked = self.refusals.iter().find(|(revision, _)| self.wanted == Revisions::Only(*revision));
        match (asked, self.refusals.first()) {
            _ if self.has_given => Ok(None),
            (Some((revision, why)), _) => Err(format!("could not speak {revision}: {why}")),
            (None, Some((_, why))) => Err(why.clone()),
            (None, None) => Err("the server has only the HTTP+SSE transport, which that revision lacks".into()),
        }
    }

    /// Falls back from Streamable HTTP to HTTP+SSE, as the specification describes.
    async fn reach(&self, revision: Revision) -> Result<Runner, Refusal> {
        let dialect = Dialect { revision, ..self.known };
        let may_fall_back =
            dialect.transport == Transport::Http && !revision.is_modern() && dialect.speaks_legacy.is_none();
        match self.greet(dialect).await {
            Err(refusal) if may_fall_back && refusal.is_explicit && !refusal.is_final => {
                let fallback = self.greet(Dialect { transport: Transport::Sse, ..dialect }).await;
                fallback.map_err(|second| if second.is_final { second } else { refusal })
            }
            greeted => greeted,
        }
    }

    /// A legacy run takes on the revision that the server answers with.
    async fn greet(&self, dialect: Dialect) -> Result<Runner, Refusal> {
        let mut runner = Runner::new(self.config.clone(), dialect, Author::Mcproof);
        match runner.connect(&Step::new(Verb::Connect, MAIN)).await {
            Ok(revision) => {
                runner.dialect.revision = revision;
                runner.client.adopt_revision(revision);
                Ok(runner)
            }
            Err(refusal) => {
                runner.client.shut_down().await;
                Err(refusal)
            }
        }
    }

    /// Takes over what a runner has learnt since it was given out.
    pub fn learn_from(&mut self, runner: &Runner) {
        self.known.habits = runner.client.facts().habits;
    }

    /// Says which revisions were not tested. One that the server has not declined leaves the run unfinished.
    pub fn conclude(&self, report: &mut Report) {
        for (revision, why) in &self.undecided {
            report.ended_early = true;
            report.notes.push(format!(
                "{revision} was not tested. If the server does not speak it, name one that it does with --revision: {why}"
            ));
        }

        let is_declined = |revision: &Revision| self.undecided.iter().all(|(other, _)| other != revision);
        for (revision, _) in self.refusals.iter().filter(|(revision, _)| is_declined(revision)) {
            if self.wanted == Revisions::All {
                report.notes.push(format!("The server does not speak {revision}."));
            }
        }
    }
}
