//! The small worlds in which every interleaving is tried.

use super::{Lapse, step::*};
use crate::{
    Caller,
    ListKind::Tools,
    Revision,
    reference::{Options, Size},
};
use serde_json::json;

/// The reference server's `ttlMs`, which is also longer than any grace that a rule gives.
const TICK: u32 = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pace {
    /// Each action is one step, and may come between any two deliveries.
    Interleaved,
    /// An action is several steps, and all messages are delivered after each.
    Lockstep,
}

#[derive(Clone, Debug)]
pub struct World {
    pub name: &'static str,
    pub revision: Revision,
    pub server: Options,
    pub lapse: Option<Lapse>,
    /// The caller on each of the two connections.
    pub(super) callers: [Caller; 2],
    /// The most actions that the client takes after the prelude.
    pub depth: u8,
    /// Steps that come first, in lockstep.
    pub(super) prelude: Vec<Step>,
    pub(super) actions: Vec<Vec<Step>>,
    pub(super) pace: Pace,
}

impl World {
    /// How many actions the client chooses from.
    pub fn width(&self) -> usize {
        self.actions.len()
    }

    fn with_one_caller(self) -> Self {
        Self { callers: [Caller::First; 2], ..self }
    }
}

fn both(steps: Vec<Step>) -> Vec<Step> {
    steps.iter().cloned().chain(steps.iter().cloned().map(Step::by_other)).collect()
}

/// The worlds of one revision, at their full depth. One is wide and shallow, and the others are narrow and deep.
pub fn worlds(revision: Revision) -> Vec<World> {
    let is_modern = revision.is_modern();
    let world = |name, depth, prelude, actions: Vec<Step>| World {
        name,
        revision,
        server: Options { size: Size::Small, revision: Some(revision), ..Options::default() },
        lapse: None,
        callers: [Caller::First, Caller::Other],
        depth,
        prelude,
        actions: actions.into_iter().map(|step| vec![step]).collect(),
        pace: Pace::Interleaved,
    };
    let (greet, tick, cancel) = (Step::from(Act::Greet), wait(TICK), |place| Step::from(Act::Cancel(place)));
    let (subscribe, unsubscribe) = (watch(COUNTER, is_modern), unwatch(COUNTER, is_modern));
    let hear_of_tools =
        is_modern.then(|| listen(json!({"toolsListChanged": true, "resourceSubscriptions": [COUNTER]})));
    let ready = both(vec![greet.clone(), list(Tools)]);
    let after = |steps: Vec<Step>| [ready.clone(), steps].concat();
    let (increment, toggle) = (call("increment"), call("toggle_extras"));

    let mut everything = vec![list(Tools), read(COUNTER), read(PROFILE), increment.clone(), toggle.clone()];
    everything.extend([call("extra"), subscribe.clone(), cancel(0), cancel(1)]);
    everything.push(hear_of_tools.clone().unwrap_or(unsubscribe.clone()));
    vec![
        world("start-up", 4, vec![], both(vec![greet, list(Tools), toggle.clone()])).with_one_caller(),
        world("everything", 3, ready.clone(), [both(everything), vec![tick.clone()]].concat()),
        world(
            "subscriptions",
            5,
            after(vec![read(COUNTER)]),
            vec![subscribe.clone(), unsubscribe, read(COUNTER), increment.clone().by_other(), tick.clone()],
        ),
        world(
            "tool changes",
            4,
            after(hear_of_tools.into_iter().collect()),
            vec![list(Tools), call("extra"), toggle.clone(), toggle.by_other(), tick.clone()],
        ),
        world(
            "shared cache",
            // A legacy result is never cached, so there this world only mixes reads and writes.
            if is_modern { 4 } else { 3 },
            after(vec![subscribe]),
            [both(vec![read(COUNTER), read(PROFILE)]), vec![increment.by_other(), tick]].concat(),
        ),
    ]
}
