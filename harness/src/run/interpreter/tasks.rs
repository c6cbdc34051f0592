//! The steps that start a task, and those that name one.

use super::{Halt, Interpreter, NamedConnection, compose, expect, messages};
use crate::{
    client::{Outgoing, tasks},
    run::{Inventory, Offer},
};
use foldhash::HashMap;
use mcproof_model::{ConnectionId, ListKind, Revision, TaskSupport, task, wire};
use mcproof_scenarios::{Field, Listing, Operation, Options, Step};
use serde_json::Value;
use std::{collections::BTreeSet, rc::Rc};

#[derive(Default)]
pub struct Tasks {
    /// What came of each call of this scenario that has `task` and `as`.
    named: HashMap<String, Outcome>,
    /// Tools that gave a result when they could have given a task, or whose task did not end in time.
    unsuitable: BTreeSet<String>,
    /// Tools that have given a task.
    proven: BTreeSet<String>,
}

/// What came of a call that asked to run as a task.
#[derive(Clone)]
enum Outcome {
    /// The server started a task, and announced it with this state.
    Task { tool: String, state: Value },
    /// The server gave this response in its place. It is null if none came.
    Response(Value),
}

impl Tasks {
    pub fn forget_names(&mut self) {
        self.named.clear();
    }

    pub fn forget_name(&mut self, name: &str) {
        self.named.remove(name);
    }

    /// The id of the task that a step names with `of`, if there is such a task.
    pub fn id_for(&self, options: &Options) -> Option<&Value> {
        match self.named.get(options.of.as_ref()?)? {
            Outcome::Task { state, .. } => Some(&state["taskId"]),
            Outcome::Response(_) => None,
        }
    }

    /// Whether [`perform`] is the one to carry out the step. A request about a task that exists is sent like any other.
    pub fn is_about_a_task(&self, step: &Step) -> bool {
        match &step.operation {
            Operation::Call { .. } => step.options.asks_for_task(),
            Operation::Await { name } | Operation::Cancel { name } => self.named.contains_key(name),
            Operation::List { list: Field::Known(Listing::Tasks), cursor: None, .. } => true,
            _ => step.options.of.is_some() && self.id_for(&step.options).is_none(),
        }
    }

    /// The allowed tools that may run as tasks. In the stateless era nothing says which do until they are called,
    /// so those that have done it come first.
    pub fn suitable_tools<'a>(
        &'a self,
        inventory: &'a Inventory,
        revision: Revision,
    ) -> impl Iterator<Item = &'a Rc<Offer>> {
        let tools = inventory.tools.iter().filter(move |tool| {
            let may_be_task = revision.is_modern() || tool.task_support() != TaskSupport::Forbidden;
            may_be_task && !self.unsuitable.contains(&tool.name)
        });

        let proven = tools.clone().filter(|tool| self.proven.contains(&tool.name));
        proven.chain(tools.filter(|tool| !self.proven.contains(&tool.name)))
    }

    fn note_response(&mut self, tool: String, response: Value, revision: Revision) -> Outcome {
        let result = &response["result"];
        if let Some(state) = task::created(result, revision) {
            self.proven.insert(tool.clone());
            return Outcome::Task { tool, state: state.clone() };
        }

        let has_succeeded = result.is_object() && result["isError"] != true;
        if has_succeeded || response.is_null() {
            self.unsuitable.insert(tool);
        }
        Outcome::Response(response)
    }
}

pub async fn perform(interpreter: &mut Interpreter, step: Step, connection: &NamedConnection) -> Result<(), Halt> {
    let id = connection.id;
    let response = match &step.operation {
        Operation::Call { .. } => {
            let Some(outcome) = start(interpreter, &step, connection).await else { return Ok(()) };
            if let Some(name) = &step.options.name {
                interpreter.tasks.named.insert(name.clone(), outcome);
                return Ok(());
            }
            final_response(interpreter, outcome, id).await.unwrap_or_default()
        }
        Operation::Await { name } => {
            interpreter.record(step.clone(), connection);
            let outcome = interpreter.tasks.named[name].clone();
            final_response(interpreter, outcome, id).await.unwrap_or_else(|| {
                // Later steps do not wait for this task again.
                interpreter.tasks.named.insert(name.clone(), Outcome::Response(Value::Null));
                Value::Null
            })
        }
        Operation::Cancel { name } => {
            interpreter.record(step.clone(), connection);
            if let Outcome::Task { state, .. } = &interpreter.tasks.named[name] {
                tasks::cancel(&mut interpreter.client, id, &state["taskId"]).await;
            }
            return Ok(());
        }
        Operation::List { .. } => {
            interpreter.record(step.clone(), connection);
            tasks::list(&mut interpreter.client, id).await
        }
        _ if step.options.reads_response() => {
            return Err(Halt::failed(&step, "the call that `of` names has no task".into()));
        }
        // There is no such task, so there is nothing to send.
        _ => return Ok(()),
    };

    if interpreter.client.has_failed(id) {
        return Ok(());
    }
    expect::check_response(interpreter, &step, id, &response)
}

/// Sends the call, and waits for the task to be announced. Gives `None` if the tool may not be called.
async fn start(interpreter: &mut Interpreter, step: &Step, connection: &NamedConnection) -> Option<Outcome> {
    interpreter.ensure_listed(connection.id, ListKind::Tools).await;

    let request = compose::message(interpreter, step, connection.id);
    let tool = wire::text(&request["params"]["name"]).to_owned();
    let operation = messages::send(interpreter, step.clone(), connection, Outgoing::message(request).keeping_reply())?;
    interpreter.client.wait(operation).await;

    let response = interpreter.client.take_reply(operation);
    Some(interpreter.tasks.note_response(tool, response, interpreter.client.revision()))
}

/// Follows a task to its end. Gives `None` if it does not end in time.
async fn final_response(interpreter: &mut Interpreter, outcome: Outcome, id: ConnectionId) -> Option<Value> {
    match outcome {
        Outcome::Response(response) => Some(response),
        Outcome::Task { tool, state } => {
            let response = tasks::follow(&mut interpreter.client, id, &state).await;
            if response.is_none() {
                interpreter.tasks.unsuitable.insert(tool);
            }
            response
        }
    }
}
