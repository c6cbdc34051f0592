//! The actions of a client, when each is enabled, and the steps that it becomes.

use super::{Mix, illegal, patience::Pace, pick, rarely, tasks};
use crate::run::{Offer, Runner};
use arbitrary::Unstructured;
use mcproof_model::{Capability, Filter, ListKind, LogLevel, Method, Revision, Rule, Transport, rules, wire};
use mcproof_scenarios::{Input, Step, Verb, variables::escape};
use serde_json::{Value, json};
use std::{rc::Rc, time::Duration};

const MAX_SUBSCRIPTIONS: usize = 3;
const SECOND: &str = "second";

macro_rules! actions {
    ($($action:ident $weights:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($action),* }

        impl Action {
            pub const ALL: [Self; [$(Self::$action),*].len()] = [$(Self::$action),*];

            pub fn weight(self, is_concurrent: bool) -> u32 {
                [$($weights),*][self as usize][usize::from(is_concurrent)]
            }
        }
    };
}

// The weights in a sequence that waits for each response, and in one that does not. What has to wait is left to
// the former.
actions! {
    Ping [3, 8],
    List [5, 2],
    Call [30, 200],
    CallAgain [5, 0],
    InvalidCall [3, 8],
    DepartedCall [3, 0],
    Race [4, 4],
    Task [3, 0],
    Read [8, 24],
    ReadTemplate [3, 8],
    Prompt [3, 8],
    Complete [2, 2],
    SetLevel [2, 2],
    Subscribe [5, 0],
    Unsubscribe [3, 0],
    Survey [5, 0],
    ChangeRoots [1, 0],
    Absent [2, 2],
    Illegal [5, 0],
}

impl Action {
    /// A rule that it alone exercises. While that has met no traffic, the action is favoured.
    pub fn rule(self) -> Option<&'static Rule> {
        Some(match self {
            Self::InvalidCall => &rules::server::tools::INPUTS_VALIDATED,
            Self::CallAgain => &rules::effects::mutation::IDEMPOTENT,
            Self::Race => &rules::server::cancellation::RACES_TOLERATED,
            Self::Subscribe | Self::Survey => &rules::effects::changes::RELIST,
            Self::Illegal => &rules::server::jsonrpc::PARSE_ERROR_CODE,
            Self::Absent => &rules::server::jsonrpc::UNKNOWN_METHOD_CODE,
            _ => return None,
        })
    }

    pub fn is_enabled(self, runner: &Runner) -> bool {
        let (inventory, offers) =
            (&runner.inventory, |capability| runner.offers.is_some_and(|offers| offers.has(capability)));
        match self {
            Self::Call | Self::CallAgain | Self::InvalidCall => !inventory.tools.is_empty(),
            Self::DepartedCall => inventory.allowed.len() > inventory.tools.len(),
            Self::Task => {
                offers(Capability::TaskCalls.during(runner.client.revision()))
                    && runner.client.revision() >= Revision::V2025_11_25
            }
            Self::Read => !inventory.resources.is_empty(),
            Self::ReadTemplate => !inventory.templates.is_empty(),
            Self::Prompt => !inventory.prompts.is_empty(),
            Self::Complete => offers(Capability::Completions),
            Self::ChangeRoots => !runner.client.revision().is_modern(),
            Self::SetLevel => offers(Capability::Logging),
            Self::Subscribe | Self::Unsubscribe => {
                runner.client.revision().is_modern() || offers(Capability::Subscribe)
            }
            _ => true,
        }
    }
}

/// What the generator remembers from step to step.
#[derive(Default)]
pub struct Memory {
    pub examples: Vec<(String, Value)>,
    /// Makes names and ids unique.
    pub serial: u64,
    pub subscriptions: Vec<String>,
    pub last_call: Option<Step>,
    /// Slow calls made in this sequence.
    pub slow_calls: u32,
    pub pace: Pace,
    /// The serial from which a task may be followed to its end again.
    pub next_task_wait: u64,
    /// The awkward ids that this connection has not used yet.
    pub unused_ids: Vec<Value>,
}

impl Memory {
    pub fn begin_sequence(&mut self) {
        (self.last_call, self.slow_calls) = (None, 0);
    }

    pub fn begin_connection(&mut self) {
        self.unused_ids =
            vec![json!(0), json!(""), json!("0"), json!(-1), json!("null"), json!(1), json!("1"), json!("01")];
    }

    pub fn closing(&mut self) -> Vec<Step> {
        self.subscriptions.drain(..).map(|name| Step::unsubscribe(name)).collect()
    }

    pub fn subscribe(&mut self, filter: Value) -> Step {
        let name = self.name("subscription");
        self.subscriptions.push(name.clone());
        Step::subscribe(filter).named(name)
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}{}", self.serial)
    }

    pub fn decode(
        &mut self,
        action: Action,
        bytes: &mut Unstructured,
        mix: &Mix,
        runner: &Runner,
    ) -> Option<Vec<Step>> {
        if let Some(steps) = self.patient_step(action, bytes, mix, runner) {
            return Some(steps);
        }
        let inventory = &runner.inventory;
        let step = match action {
            Action::Ping => Step::ping(),
            Action::List => list(bytes, runner)?,
            Action::Call => self.call(bytes, mix, runner)?,
            Action::CallAgain => {
                return Some(vec![Step::survey(4), self.last_call.clone()?, Step::survey(4)]);
            }
            Action::InvalidCall => {
                let tool = self.tool(bytes, mix, runner)?;
                Step::call(tool.subject()).with_arguments(pick(bytes, tool.invalid_arguments(inventory))?.clone())
            }
            Action::DepartedCall => {
                let listed: foldhash::HashSet<_> = inventory.tools.iter().map(Rc::as_ptr).collect();
                let departed: Vec<_> =
                    inventory.allowed.values().filter(|tool| !listed.contains(&Rc::as_ptr(tool))).collect();
                let tool = pick(bytes, &departed)?;
                return Some(vec![
                    Step::call(tool.subject()).with_arguments(inventory.likely_arguments(tool)?),
                    Step::list(ListKind::Tools),
                ]);
            }
            Action::Race => {
                let request = if inventory.tools.is_empty() || rarely(bytes, 5) {
                    list(bytes, runner)?
                } else {
                    self.call(bytes, mix, runner)?
                };
                let (name, request) = (self.name("request"), self.vary(request, bytes, mix, runner));
                let delay = pick(bytes, &[0, 0, 50, 200, 500, 900]).filter(|delay| **delay > 0 && !mix.is_concurrent);
                let wait = delay.map(|delay| Step::wait(Duration::from_micros(*delay)));
                return Some(
                    [Some(request.named(&*name)), wait, Some(Step::cancel(name))].into_iter().flatten().collect(),
                );
            }
            Action::Task => {
                let may_wait = self.serial >= self.next_task_wait;
                if may_wait {
                    self.next_task_wait = self.serial + self.serial / 4;
                }
                return tasks::life(bytes, runner, &self.name("task"), may_wait);
            }
            Action::Read => Step::read(pick(bytes, &inventory.resources)?.clone()),
            Action::ReadTemplate => {
                let template = pick(bytes, &inventory.templates)?;
                Step::read(template.expand(&template.arguments().valid(bytes, &inventory.pool)?)?)
            }
            Action::Prompt => {
                let prompt = pick(bytes, &inventory.prompts)?;
                let arguments =
                    if rarely(bytes, 8) { json!({}) } else { prompt.arguments().valid(bytes, &inventory.pool)? };
                Step::prompt(prompt.subject()).with_arguments(arguments)
            }
            Action::Complete => completion(bytes, runner)?,
            Action::SetLevel => Step::set_level(*pick(bytes, LogLevel::NAMES)?),
            Action::Subscribe if self.subscriptions.len() < MAX_SUBSCRIPTIONS => {
                let mut filter: Value =
                    Filter::LISTS.iter().filter(|_| !rarely(bytes, 3)).map(|(key, _)| (*key, true)).collect();
                filter[Filter::URIS] = (0..2)
                    .filter_map(|_| pick(bytes, &inventory.resources).cloned())
                    .take(1 + usize::from(mix.focus == 0))
                    .collect();
                return Some(vec![self.subscribe(filter)]);
            }
            Action::Subscribe | Action::Unsubscribe => {
                let index = bytes.choose_index(self.subscriptions.len()).ok()?;
                return Some(vec![Step::unsubscribe(self.subscriptions.remove(index))]);
            }
            Action::Survey => return Some(vec![Step::survey(8)]),
            Action::ChangeRoots => return Some(vec![Step::notify(Method::RootsChanged.name(), None)]),
            Action::Absent => illegal::absent(bytes, runner, mix)?,
            Action::Illegal => return illegal::step(bytes, runner, self.name("odd-")).map(|step| vec![step]),
        };
        Some(vec![self.vary(step, bytes, mix, runner)])
    }

    /// A slow tool is called once in a while, so that it cannot starve the run.
    fn tool<'a>(&mut self, bytes: &mut Unstructured, mix: &Mix, runner: &'a Runner) -> Option<&'a Rc<Offer>> {
        let tools = &runner.inventory.tools;
        let index = match mix.focus {
            0 => bytes.choose_index(tools.len()).ok()?,
            focus => (focus >> (16 * bytes.choose_index(4).ok()?)) as u16 as usize % tools.len().max(1),
        };
        let tool = tools.get(index)?;
        let is_slow = runner.inventory.is_slow(&tool.name);
        self.slow_calls += u32::from(is_slow);
        (!is_slow || self.slow_calls <= 2).then_some(tool)
    }

    fn call(&mut self, bytes: &mut Unstructured, mix: &Mix, runner: &Runner) -> Option<Step> {
        let (tool, inventory) = (self.tool(bytes, mix, runner)?, &runner.inventory);
        let example = self
            .examples
            .iter()
            .filter(|(name, _)| *name == tool.name)
            .map(|(_, arguments)| arguments)
            .collect::<Vec<_>>();
        let known = pick(bytes, &example)
            .copied()
            .or_else(|| inventory.proven(&tool.name))
            .filter(|_| rarely(bytes, if example.is_empty() { 6 } else { 2 }));
        let drawn = tool.arguments().valid(bytes, &inventory.pool);
        let arguments = match (known.cloned(), drawn) {
            // One change to arguments that work gets further than all new ones do.
            (Some(mut known), Some(drawn)) if rarely(bytes, 2) => {
                let members: Vec<_> = wire::members(&drawn).collect();
                pick(bytes, &members).into_iter().for_each(|(key, value)| known[*key] = (*value).clone());
                known
            }
            (known, drawn) => known.or(drawn).or_else(|| inventory.likely_arguments(tool))?,
        };
        let mut step = Step::call(tool.subject()).with_arguments(arguments);
        if !mix.is_concurrent && runner.client.model().asks_for_input(&tool.name) {
            let is_modern = runner.client.revision().is_modern();
            let manner = pick(bytes, Input::ALL).filter(|manner| is_modern || !manner.is_stateless_only());
            return Some(step.with_input(manner.map_or(Input::Accept, |manner| *manner)));
        }
        if inventory.is_slow(&tool.name) || inventory.latency(&tool.name).is_none() && rarely(bytes, 2) {
            step = step.named(self.name("request"));
        } else if !mix.is_concurrent {
            self.last_call = Some(step.clone());
        }
        Some(step)
    }

    /// Legal variations that any request can have.
    fn vary(&mut self, mut step: Step, bytes: &mut Unstructured, mix: &Mix, runner: &Runner) -> Step {
        if rarely(bytes, 12) {
            let number = self.name("");
            let id = self.unused_ids.pop().unwrap_or_else(|| {
                pick(bytes, &["", "0", "-", "id ", "世界", "1e"]).map(|prefix| format!("{prefix}{number}")).into()
            });
            step = step.with_id(id);
        }
        if step.verb() == Verb::Call && rarely(bytes, 6) {
            self.serial += 1;
            step = step.with_progress(if rarely(bytes, 2) { json!(self.serial) } else { json!(true) });
        }
        if runner.client.revision().is_modern() && step.options.meta.is_none() {
            if let Some(level) =
                pick(bytes, LogLevel::NAMES).and_then(|name| LogLevel::of(name)).filter(|_| rarely(bytes, 10))
            {
                step = step.with_log_level(level);
            } else if rarely(bytes, 24) {
                step = step.with_meta(json!({wire::CLIENT_CAPABILITIES: illegal::capabilities(bytes)}));
            }
        }
        // On stdio a second connection is a second process, which shares nothing with the first.
        if runner.client.transport() != Transport::Stdio && mix.focus % 4 == 1 && rarely(bytes, 2) {
            step = step.on(SECOND);
        }
        step
    }
}

fn list(bytes: &mut Unstructured, runner: &Runner) -> Option<Step> {
    let offered: Vec<_> = ListKind::ALL
        .into_iter()
        .filter(|kind| runner.offers.is_some_and(|offers| offers.has(kind.capability())))
        .collect();
    let kind = *pick(bytes, &offered)?;
    Some(match runner.second_page(kind).filter(|_| rarely(bytes, 4)) {
        Some(cursor) => Step::list_page(kind, escape(cursor)),
        None => Step::list(kind),
    })
}

fn completion(bytes: &mut Unstructured, runner: &Runner) -> Option<Step> {
    let inventory = &runner.inventory;
    let offers = if rarely(bytes, 2) { &inventory.templates } else { &inventory.prompts };
    let offer = pick(bytes, offers)?;
    let arguments = offer.arguments().valid(bytes, &inventory.pool)?;
    let members: Vec<_> = wire::members(&arguments).collect();
    let (name, value) = pick(bytes, &members)?;
    let typed: String = wire::text(value).chars().take_while(|c| *c != '$').take(bytes.choose_index(4).ok()?).collect();
    Some(Step::complete(json!({"ref": offer.reference(), "argument": {"name": escape(name), "value": typed}})))
}
