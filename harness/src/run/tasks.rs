//! The steps that start a task, and those that name one.

use super::{Halt, Offer, Runner};
use crate::client::{Outgoing, tasks};
use crate::run::untyped::Step;
use foldhash::HashMap;
use mcproof_model::{ConnectionId, ListKind, Method, TaskSupport, task, wire};
use mcproof_scenarios::{Key, Verb};
use serde_json::{Value, json};
use std::{collections::BTreeSet, rc::Rc};

#[derive(Default)]
pub struct Tasks {
    /// What each call with `task` and `as` came to: a task, or else the response that came in its place.
    pub(super) named: HashMap<String, Result<Started, Value>>,
    /// Tools that gave a result when they could have given a task, or whose task did not end in time.
    unsuited: BTreeSet<String>,
    /// Tools that have given a task.
    proven: BTreeSet<String>,
}

#[derive(Clone)]
pub(super) struct Started {
    tool: String,
    state: Value,
}

fn asks_for_task(step: &Step) -> bool {
    step.get(Key::Task).is_some_and(|task| *task != false)
}

impl Runner {
    /// The allowed tools that may run as tasks. In the stateless era nothing says which do until they are called,
    /// so those that have done it come first.
    pub fn task_tools(&self) -> impl Iterator<Item = &Rc<Offer>> {
        let may_be = |tool: &Offer| self.client.revision().is_modern() || tool.task_support() != TaskSupport::Forbidden;
        let tools =
            self.inventory.tools.iter().filter(move |tool| may_be(tool) && !self.tasks.unsuited.contains(&tool.name));
        let is_proven = |tool: &&Rc<Offer>| self.tasks.proven.contains(&tool.name);
        tools.clone().filter(is_proven).chain(tools.filter(move |tool| !is_proven(tool)))
    }

    fn started(&self, name: &str) -> Option<&Started> {
        self.tasks.named.get(name)?.as_ref().ok()
    }

    /// Whether `task_step` is the one to carry it out.
    pub(super) fn is_task_step(&self, step: &Step) -> bool {
        match step.verb {
            Verb::Call if asks_for_task(step) => true,
            Verb::Await | Verb::Cancel => self.tasks.named.contains_key(step.name()),
            Verb::List => step.name() == "tasks" && step.get(Key::Cursor).is_none(),
            _ => step.text(Key::Of).is_some_and(|name| self.started(name).is_none()),
        }
    }

    /// Puts into a request what the step's `task` and `of` ask for.
    pub(super) fn compose_task(
        &self,
        step: &Step,
        id: ConnectionId,
        method: &str,
        params: &mut Value,
        meta: &mut Value,
    ) {
        let subject = step.text(Key::Of).and_then(|name| self.started(name)).map(|task| &task.state["taskId"]);
        if subject.is_none() && !asks_for_task(step) || !params.is_object() && !params.is_null() {
            return;
        }
        tasks::declare(&self.client, id, meta);
        match (subject, step.get(Key::Task)) {
            (Some(subject), _) if step.verb == Verb::Subscribe => params["notifications"]["taskIds"] = json!([subject]),
            (Some(subject), _) => params["taskId"] = subject.clone(),
            (None, Some(terms)) if !self.client.revision().is_modern() && !Method::of(method).names_task() => {
                params["task"] = Some(self.resolve(terms, id)).filter(Value::is_object).unwrap_or(json!({}));
            }
            _ => {}
        }
    }

    pub(super) async fn task_step(&mut self, step: Step, on: Rc<str>, id: ConnectionId) -> Result<(), Halt> {
        let (name, started) = match step.verb {
            Verb::Call => {
                let Some(started) = self.start_task(&step, on, id).await else { return Ok(()) };
                if let Some(name) = step.text(Key::As) {
                    self.tasks.named.insert(name.into(), started);
                    return Ok(());
                }
                ("", started)
            }
            Verb::Await | Verb::Cancel => {
                self.record(step.clone(), on, id);
                (step.name(), self.tasks.named[step.name()].clone())
            }
            Verb::List => {
                self.record(step.clone(), on, id);
                ("", Err(tasks::list(&mut self.client, id).await))
            }
            // There is no such task, so there is nothing to send.
            _ if !step.reads_response() => return Ok(()),
            _ => return Err(Halt::Failed(step.line, "the call that `of` names has no task".into())),
        };
        let response = match started {
            Ok(task) if step.verb == Verb::Cancel => {
                tasks::cancel(&mut self.client, id, &task.state["taskId"]).await;
                return Ok(());
            }
            Ok(task) => tasks::follow(&mut self.client, id, &task.state).await.unwrap_or_else(|| {
                self.tasks.unsuited.insert(task.tool);
                self.tasks.named.entry(name.into()).and_modify(|given_up| *given_up = Err(Value::Null));
                Value::Null
            }),
            Err(response) => response,
        };
        if self.client.has_failed(id) { Ok(()) } else { self.expect(&step, id, &response) }
    }

    /// `None` where the tool may not be called.
    async fn start_task(&mut self, step: &Step, on: Rc<str>, id: ConnectionId) -> Option<Result<Started, Value>> {
        self.know(id, ListKind::Tools).await;
        let outgoing = Outgoing::message(self.compose(step, id)).keeping_reply();
        let tool = wire::text(&outgoing.frame.value()["params"]["name"]).to_owned();
        let ticket = self.send(step.clone(), on, id, outgoing)?;
        self.client.wait(ticket).await;
        let response = self.client.take_reply(ticket);
        Some(match task::created(&response["result"], self.client.revision()) {
            Some(state) => {
                self.tasks.proven.insert(tool.clone());
                Ok(Started { tool, state: state.clone() })
            }
            None => {
                if response.is_null() || response["result"].is_object() && response["result"]["isError"] != true {
                    self.tasks.unsuited.insert(tool);
                }
                Err(response)
            }
        })
    }
}
