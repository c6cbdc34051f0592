//! The steps that hold other steps: `each`, `repeat` and `together`.

use super::{Author, Halt, Interpreter, picks};
use mcproof_model::ConnectionId;
use mcproof_scenarios::{Field, Items, Step, variables};

/// The blocks that the current step is inside.
#[derive(Default)]
pub struct Nesting {
    /// The number of the outermost group of requests that are in flight together.
    group: Option<u32>,
    groups_begun: u32,
    is_in_repeat: bool,
}

/// A change of group, which `end_group` undoes.
#[must_use]
pub struct Group {
    outer: Option<u32>,
}

impl Nesting {
    pub fn group(&self) -> Option<u32> {
        self.group
    }

    pub fn is_in_group(&self) -> bool {
        self.group.is_some()
    }

    pub fn is_in_repeat(&self) -> bool {
        self.is_in_repeat
    }

    /// A group inside another is a part of the outer one.
    pub fn begin_group(&mut self) -> Group {
        let outer = self.group;
        self.groups_begun += 1;
        self.group.get_or_insert(self.groups_begun);
        Group { outer }
    }

    /// Leaves any group for a step that always has to be waited for.
    pub fn suspend_group(&mut self) -> Group {
        Group { outer: self.group.take() }
    }

    pub fn end_group(&mut self, group: Group) {
        self.group = group.outer;
    }
}

pub async fn each(
    interpreter: &mut Interpreter,
    items: &Field<Items>,
    limit: &Field<u64>,
    steps: &[Step],
    id: ConnectionId,
) -> Result<(), Halt> {
    let Some(items) = items.known() else { return Ok(()) };
    let rows = match items {
        Items::Picked(pick) => picks::rows(interpreter, *pick, id).await,
        Items::Given(values) => values.iter().map(|value| vec![value.clone()]).collect(),
    };
    let limit = limit.known().map_or(usize::MAX, |limit| *limit as usize);

    for row in rows.into_iter().take(limit) {
        let lookup = |name: &str| {
            let index = items.variables().iter().position(|variable| *variable == name)?;
            row.get(index).cloned()
        };
        for mut step in steps.iter().cloned() {
            variables::bind(&mut step, &lookup);
            interpreter.step(step).await?;
        }
    }
    Ok(())
}

pub async fn repeat(
    interpreter: &mut Interpreter,
    times: &Field<u64>,
    steps: &[Step],
    id: ConnectionId,
) -> Result<(), Halt> {
    let times = times.resolve(&|name| interpreter.resolver(id).lookup(name)).unwrap_or(1);
    let deadline = interpreter.client.now() + interpreter.client.config().timeout;

    let was_in_repeat = std::mem::replace(&mut interpreter.nesting.is_in_repeat, true);
    let mut outcome = Ok(());
    for _ in 0..times {
        interpreter.variables.renew_mark();
        outcome = interpreter.steps(steps).await;

        // Against a slow server, a built-in race gets fewer tries and does not take minutes.
        let is_out_of_time = interpreter.author == Author::Mcproof && interpreter.client.now() > deadline;
        if outcome.is_err() || is_out_of_time {
            break;
        }
    }
    interpreter.nesting.is_in_repeat = was_in_repeat;
    outcome
}

pub async fn together(interpreter: &mut Interpreter, steps: &[Step]) -> Result<(), Halt> {
    let group = interpreter.begin_group();
    let outcome = interpreter.steps(steps).await;
    interpreter.end_group(group).await;
    outcome
}
