//! The entry to the search: which failures count, and what the searches so far have covered.

use super::{
    CounterExample, Failure, World,
    client_side::{ClientSide, Shared},
    search::Search,
    table::Table,
};
use crate::{
    Level, Rule, Side,
    protocol::action::Action,
    rules::{self, effects::connections::TOOLS_UNAFFECTED},
};

/// The client rules on how long to keep a result. The exploring client does not follow them: it fetches and calls
/// whenever the model enables it, since the server has to cope with either.
const RULES_ON_TTL: [&str; 3] = ["cache/fresh-within-ttl", "cache/refetch-when-stale", "cache/expired-page-refetched"];

/// Searches worlds. What it has learned of the client's side in one search serves the next.
#[derive(Default)]
pub struct Explorer {
    pub(super) shared: Shared,
    client_sides: Table<ClientSide>,
}

#[derive(Debug)]
pub struct Outcome {
    /// The distinct states of the world.
    pub states: usize,
    pub transitions: usize,
    pub counter_example: Option<CounterExample>,
}

impl Explorer {
    /// Looks for a failure of any property.
    pub fn check(&mut self, world: &World) -> Outcome {
        let client_conforms = !world.has_violations();

        self.find(world, &|failure| {
            let Failure::Finding(finding) = failure else { return true };
            match finding.rule.side {
                Side::Client => client_conforms && is_checked(finding.rule),
                // Over stdio the model cannot tell a change for all from a change for one, and says so as advice.
                Side::Server => finding.rule != &TOOLS_UNAFFECTED || finding.level != Level::Advice,
            }
        })
    }

    /// Looks for a failure of one kind, and passes over all others.
    pub fn find(&mut self, world: &World, is_sought: &dyn Fn(&Failure) -> bool) -> Outcome {
        Search::new(world, is_sought, &mut self.shared, &mut self.client_sides).run()
    }

    /// The rules of one side that have met traffic that could have broken them, in any search so far. Those that
    /// [`check`](Self::check) never holds the client to are left out.
    pub fn rules_exercised(&self, side: Side) -> impl Iterator<Item = &'static Rule> {
        rules::of(side).filter(|rule| is_checked(rule) && self.shared.ledger.was_exercised(rule))
    }

    /// The actions that the client has taken, in any search so far.
    pub fn actions_taken(&self) -> impl Iterator<Item = Action> {
        self.shared.actions_taken.iter().copied()
    }
}

fn is_checked(rule: &Rule) -> bool {
    rule.side == Side::Server || !RULES_ON_TTL.contains(&rule.id)
}
