//! The suite in one revision on a distant server, where the time goes to round trips.
//!
//! The [lanes](suite::LANES) run beside the first stage. What may crash the server, and all calls of tools, follow when
//! they are over.

use super::{Idle, suite_run::SuiteRun};
use crate::{
    commands::{Watch, end_early},
    monitor::Caught,
    run::{Author, Interpreter, MAIN},
};
use futures_util::future::join_all;
use mcproof_model::{Level, ListKind, Trigger};
use mcproof_reports::Report;
use mcproof_scenarios::suite::{self, BuiltIn};

/// A run, and the lanes that have run beside it.
pub struct Runs {
    main: SuiteRun,
    lanes: Vec<Lane>,
}

struct Lane {
    scenarios: Vec<&'static BuiltIn>,
    run: SuiteRun,
}

impl Lane {
    fn beside(main: &Interpreter, scenarios: Vec<&'static BuiltIn>) -> Self {
        let mut interpreter = Interpreter::new(main.client.config().clone(), main.dialect(), Author::Mcproof);
        interpreter.offers = main.offers;
        interpreter.client.set_server_name(main.client.server_name().map(str::to_owned));
        Self { scenarios, run: SuiteRun::new(interpreter) }
    }

    async fn play(&mut self, watch: &Watch) {
        if self.scenarios.iter().any(|built_in| built_in.is_compared_with_usual_opening()) {
            // If that fails, so do the scenarios.
            let _ = self.run.interpreter.connection(MAIN).await;
        }
        self.run.play(self.scenarios.clone(), watch).await;
        self.run.interpreter.close_all().await;
    }

    /// A server may allow only one session at a time.
    fn has_done(&self, built_in: &BuiltIn) -> bool {
        self.has(built_in) && self.run.unreachable.is_none()
    }

    fn has(&self, built_in: &BuiltIn) -> bool {
        self.scenarios.iter().any(|own| own.path == built_in.path)
    }
}

impl Runs {
    /// Runs until it is done or the user interrupts. Only a distant server gets lanes.
    pub async fn perform(interpreter: Interpreter, watch: &Watch, is_picked: impl Fn(&BuiltIn) -> bool) -> Self {
        if !interpreter.client.facts().is_distant {
            return Self { main: SuiteRun::perform(interpreter, watch, is_picked).await, lanes: Vec::new() };
        }

        let mut lanes = Vec::new();
        for paths in suite::LANES {
            let scenarios: Vec<_> = suite::all().filter(|one| paths.contains(&one.path) && is_picked(one)).collect();
            if !scenarios.is_empty() {
                lanes.push(Lane::beside(&interpreter, scenarios));
            }
        }
        let mut runs = Self { main: SuiteRun::new(interpreter), lanes };

        watch.guard(runs.overlap(watch, &is_picked)).await;
        join_all(runs.all_mut().map(|run| run.interpreter.client.shut_down())).await;
        runs
    }

    async fn overlap(&mut self, watch: &Watch, is_picked: impl Fn(&BuiltIn) -> bool) {
        let Self { main, lanes } = self;

        let is_early = |one: &&BuiltIn| is_picked(one) && !one.is_risky() && !lanes.iter().any(|lane| lane.has(one));
        let mut early: Vec<_> = suite::STAGES[0].iter().filter(is_early).collect();
        early.sort_by_key(|built_in| built_in.is_order_free());
        let first_stage = async {
            main.play(early.clone(), watch).await;
            main.change_roots_early(&is_picked).await;
        };
        tokio::join!(first_stage, join_all(lanes.iter_mut().map(|lane| lane.play(watch))));

        if loss(main).is_some() || lanes.iter().any(|lane| loss(&lane.run).is_some()) {
            return;
        }

        // A server that keeps its place in a list itself has been confused by the lanes, so its pages are tried again.
        if ListKind::ALL.into_iter().any(|kind| main.interpreter.second_page(kind).is_some()) {
            early.retain(|built_in| built_in.path != "server/lists");
        }
        let is_done = |one: &BuiltIn| {
            early.iter().any(|played| played.path == one.path) || lanes.iter().any(|lane| lane.has_done(one))
        };
        for stage in suite::STAGES {
            main.play(stage.iter().filter(|one| is_picked(one) && !is_done(one)), watch).await;
            main.interpreter.close_all().await;
        }

        for run in self.all_mut() {
            run.finish(watch).await;
        }
    }

    fn all_mut(&mut self) -> impl Iterator<Item = &mut SuiteRun> {
        [&mut self.main].into_iter().chain(self.lanes.iter_mut().map(|lane| &mut lane.run))
    }

    pub fn main(&self) -> &Interpreter {
        &self.main.interpreter
    }
}

/// Adds the runs of all revisions to the report, and gives the scenarios that had nothing to do.
pub async fn conclude(revisions: Vec<Runs>, report: &mut Report) -> Vec<Idle> {
    let (mut mains, mut lanes) = (Vec::new(), Vec::new());
    for runs in revisions {
        mains.push(runs.main);
        lanes.extend(runs.lanes.into_iter().map(|lane| lane.run));
    }
    if !lanes.is_empty() {
        set_aside_bystanders(&mut mains, &mut lanes, report);
    }

    let idle = mains.iter().chain(&lanes).flat_map(|run| run.idle.clone()).collect();
    for run in mains {
        run.conclude(report).await;
    }

    // What a lane could not finish, the main run has done, and that has made the notes.
    for run in lanes.into_iter().filter(|run| run.unreachable.is_none() || loss(run).is_some()) {
        let mut part = Report::default();
        run.conclude(&mut part).await;
        part.notes.retain(|_| part.ended_early);
        report.absorb(part);
    }
    idle
}

/// The first crash or hang that the run has seen.
fn loss(run: &SuiteRun) -> Option<&Caught> {
    run.interpreter.caught().iter().find(|caught| caught.finding.level == Level::Robustness)
}

/// When the server is lost, each run that is using it blames a request of its own. Only the likeliest is kept.
fn set_aside_bystanders(mains: &mut Vec<SuiteRun>, lanes: &mut Vec<SuiteRun>, report: &mut Report) {
    let losses = mains.iter().chain(&*lanes).enumerate().filter_map(|(index, run)| Some((index, loss(run)?)));
    let suspects: Vec<_> =
        losses.map(|(index, loss)| (index, matches!(loss.finding.trigger, Trigger::Odd(_)))).collect();
    let Some(&first) = suspects.first() else { return };
    let (likeliest, _) = suspects.iter().copied().find(|(_, is_odd)| *is_odd).unwrap_or(first);

    let mut indices = 0..;
    for runs in [mains, lanes] {
        runs.retain(|run| indices.next() == Some(likeliest) || loss(run).is_none());
    }

    let note = "The server was lost while several scenarios were running, so another request than the one shown may \
                have been the cause. With --rate they run one at a time.";
    end_early(report, note.into());
}
