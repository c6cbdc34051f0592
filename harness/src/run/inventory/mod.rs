//! What the server lists that mcproof may use, and what using it has shown.

mod calls;
mod id_sources;
mod offer;
mod pace;

pub use offer::Offer;

use crate::{
    client::Client,
    monitor::json_of,
    session::{Completion, Reaction},
    values::{Pool, safety::SCRATCH},
};
use calls::CallRecord;
use id_sources::{IdSource, IdSources};
use mcproof_model::{
    ConnectionId, ListKind, Method, Phase, Subject,
    fixture::{FIXTURES, Fixture},
    task,
    things::{Answer, NewId, Purpose, id_as_text, leaves},
    wire,
};
use mcproof_reports::ToolCalls;
use mcproof_scenarios::variables::{each_text, escape};
use pace::SurveyPace;
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

/// How often a list is fetched in a row, if it keeps changing while it is fetched.
const MAX_FETCHES_IN_A_ROW: usize = 3;
/// How many of the values that one completion suggests are kept as arguments.
const MAX_SUGGESTIONS: usize = 8;

#[derive(Default)]
pub struct Inventory {
    /// What the latest lists hold and the user allows.
    pub tools: Vec<Rc<Offer>>,
    pub prompts: Vec<Rc<Offer>>,
    pub templates: Vec<Rc<Offer>>,
    /// The URIs of the resources, as a step has to spell them.
    pub resources: Vec<Value>,
    /// Every tool that has been listed and allowed, even if it has left the list.
    pub allowed: BTreeMap<String, Rc<Offer>>,
    /// What the server lists and the user does not allow.
    pub tools_left_out: BTreeSet<String>,
    pub reads_left_out: BTreeSet<String>,
    /// Values from the server's answers, for use as arguments.
    pub pool: Pool,
    pub(super) id_sources: IdSources,
    pub(super) pace: SurveyPace,

    /// For each kind of list, the items from which the fields above were filled.
    sources: [Source; ListKind::ALL.len()],
    /// Lists that a connection has failed to give, which are not asked for again before every step.
    unlistable: Vec<(ConnectionId, ListKind)>,
    listed_fixtures: BTreeSet<&'static str>,
    /// The scratch folder that has been filled with sample files for the tools to work on.
    seeded_scratch: Option<String>,

    calls: BTreeMap<String, CallRecord>,
    /// The resources and prompts that the server has given. They are noted only after `note_reads`.
    reads: Option<BTreeSet<String>>,
}

#[derive(Default)]
struct Source {
    items: Rc<Vec<Value>>,
    was_fetched: bool,
}

/// What the server lists.
impl Inventory {
    /// Fetches the list if it is unknown or stale, and takes over the connection's lists.
    pub async fn ensure_listed(&mut self, client: &mut Client, id: ConnectionId, kind: ListKind, is_offered: bool) {
        let list = Subject::List(kind);
        for _ in 0..MAX_FETCHES_IN_A_ROW {
            let is_stale = client.state_of(id).is_some_and(|state| state.phase() == Phase::Ready && !state.knows(kind));
            if !is_offered || !is_stale || self.unlistable.contains(&(id, kind)) {
                break;
            }

            if let Some(request) = client.request_for(id, &list) {
                let operation = client.send(id, request);
                client.wait(operation).await;
            }
            if !client.model().has_seen(id, &list) {
                self.unlistable.push((id, kind));
            }
        }
        self.refresh(client, id);
    }

    /// Whether the inventory was filled from the connection's latest list.
    pub fn is_current(&self, client: &Client, id: ConnectionId, kind: ListKind) -> bool {
        client.connection(id).is_none_or(|open| Rc::ptr_eq(&open.list(kind).items, &self.sources[kind as usize].items))
    }

    /// Takes over the connection's latest lists.
    pub fn refresh(&mut self, client: &Client, id: ConnectionId) {
        let Some(connection) = client.connection(id) else { return };
        let scratch = connection.scratch();

        for kind in ListKind::ALL {
            let (list, source) = (connection.list(kind), &mut self.sources[kind as usize]);
            source.was_fetched |= list.is_fetched;
            let earlier = std::mem::replace(&mut source.items, list.items.clone());
            if !Rc::ptr_eq(&earlier, &list.items) && earlier != list.items {
                self.replace_list(client, kind, &list.items, &scratch.path);
            }
        }

        let is_seeded = self.seeded_scratch.as_ref() == Some(&scratch.path);
        if !self.tools.is_empty() && !is_seeded && scratch.seed().is_ok() {
            self.seeded_scratch = Some(scratch.path.clone());
        }
    }

    fn replace_list(&mut self, client: &Client, kind: ListKind, items: &[Value], scratch: &str) {
        let permit = &client.config().permit;
        let mut offers = Vec::new();
        let mut resources = Vec::new();

        for item in items {
            let Some(name) = item[kind.key()].as_str() else { continue };
            if permit.has_fixtures()
                && let Some(fixture) = FIXTURES.iter().find(|fixture| fixture.kind == kind && fixture.name == name)
            {
                self.listed_fixtures.insert(fixture.name);
            }

            if kind == ListKind::Tools && !permit.allows_tool(item) {
                // A tool that has changed its annotations may no longer be one that is allowed.
                self.allowed.remove(name);
                self.tools_left_out.insert(name.into());
            } else if kind != ListKind::Tools && !permit.allows_reading(item) {
                self.reads_left_out.insert(name.into());
            } else if kind == ListKind::Resources {
                resources.push(as_step_text(name, scratch));
            } else {
                let unchanged = self.allowed.get(name).filter(|known| known.kind == kind && known.item == *item);
                offers.push(unchanged.cloned().unwrap_or_else(|| Rc::new(Offer::new(kind, item, client))));
            }
        }

        offers.sort_by_cached_key(|offer| (offer.tool.purpose, offer.name.clone()));
        match kind {
            ListKind::Tools => {
                self.allowed.extend(offers.iter().map(|offer| (offer.name.clone(), offer.clone())));
                self.tools = offers;
            }
            ListKind::Prompts => self.prompts = offers,
            ListKind::Templates => self.templates = offers,
            ListKind::Resources => self.resources = resources,
        }
    }

    pub fn was_fetched(&self, kind: ListKind) -> bool {
        self.sources[kind as usize].was_fetched
    }

    /// Every tool that the server has listed, whether or not it is allowed.
    pub fn listed_tools(&self) -> Vec<&str> {
        self.allowed.keys().chain(&self.tools_left_out).map(String::as_str).collect()
    }

    /// Up to this many resources, spread evenly over the list.
    pub fn sample_resources(&self, limit: usize) -> impl Iterator<Item = &Value> {
        let stride = self.resources.len().div_ceil(limit.max(1));
        self.resources.iter().step_by(stride.max(1))
    }

    /// Under `--suite fixture`, the fixtures that a server of the client's revision has to list.
    pub fn expected_fixtures(client: &Client) -> impl Iterator<Item = &'static Fixture> {
        let fixtures = if client.config().permit.has_fixtures() { FIXTURES } else { &[] };
        fixtures.iter().filter(|fixture| fixture.span.has(client.revision()))
    }

    pub fn lists_fixture(&self, fixture: &Fixture) -> bool {
        self.listed_fixtures.contains(fixture.name)
    }
}

/// What using it has shown.
impl Inventory {
    pub fn was_called(&self, tool: &str) -> bool {
        self.calls.contains_key(tool)
    }

    pub fn call_counts(&self) -> impl Iterator<Item = (&String, ToolCalls)> {
        self.calls.iter().map(|(tool, record)| (tool, record.counts()))
    }

    /// The first arguments with which the tool succeeded.
    pub fn proven(&self, tool: &str) -> Option<&Value> {
        self.calls.get(tool)?.proven_arguments()
    }

    /// How long the tool takes with those arguments.
    pub fn latency(&self, tool: &str) -> Option<Duration> {
        self.calls.get(tool)?.latency()
    }

    pub fn is_quick(&self, tool: &str) -> bool {
        self.calls.get(tool).is_some_and(CallRecord::is_quick)
    }

    pub fn is_slow(&self, tool: &str) -> bool {
        self.calls.get(tool).is_some_and(CallRecord::is_slow)
    }

    pub fn is_surely_slow(&self, tool: &str) -> bool {
        self.calls.get(tool).is_some_and(CallRecord::is_surely_slow)
    }

    /// Notes a call that was given up on.
    pub fn note_slow(&mut self, tool: String) {
        if self.allowed.contains_key(&tool) {
            self.calls.entry(tool).or_default().note_slow();
        }
    }

    /// Arguments that have worked, or else the user's example, or else ordinary ones.
    pub fn likely_arguments(&self, offer: &Offer) -> Option<Value> {
        let proven = if offer.kind == ListKind::Tools { self.proven(&offer.name) } else { None };
        proven.or(offer.examples.first()).cloned().or_else(|| offer.arguments().ordinary(&self.pool))
    }

    /// From now on, notes which resources and prompts the server gives.
    pub fn note_reads(&mut self) {
        self.reads = Some(BTreeSet::new());
    }

    pub fn reads(&self) -> BTreeSet<String> {
        self.reads.clone().unwrap_or_default()
    }

    /// Learns from a request that has ended.
    pub fn learn(&mut self, client: &Client, completion: &Completion) {
        let Some(method) = completion.trigger.method() else { return };
        let params = &json_of(&completion.request)["params"];
        let result = match &completion.response {
            Some(response) => &response.message()["result"],
            None => &Value::Null,
        };
        self.pace.note_result(method, params, completion.bytes);

        match method {
            Method::CallTool => self.learn_from_call(client, completion, params, result),
            Method::Complete => {
                let argument = wire::text(&params["argument"]["name"]);
                for value in wire::items(&result["completion"]["values"]).iter().take(MAX_SUGGESTIONS).rev() {
                    self.pool.add(argument, value, None);
                }
            }
            Method::ReadResource | Method::GetPrompt if completion.reaction == Reaction::Result => {
                if let (Some(reads), Some(key)) = (&mut self.reads, method.name_key()) {
                    reads.insert(wire::text(&params[key]).to_owned());
                }
            }
            _ => {}
        }
    }

    fn learn_from_call(&mut self, client: &Client, completion: &Completion, params: &Value, result: &Value) {
        let Some(tool) = params["name"].as_str() else { return };
        // This runs for every call, so the name is copied only the first time.
        let record = match self.calls.get_mut(tool) {
            Some(record) => record,
            None => self.calls.entry(tool.into()).or_default(),
        };

        let has_succeeded = completion.reaction == Reaction::Result;
        let took = completion.answered.unwrap_or(client.now()) - completion.request.at;
        record.note_call(has_succeeded);
        // Behind many other requests, any call is slow.
        if completion.answered.is_some() && completion.was_overtaken {
            record.note_time(took);
        }

        // The announcement of a task says nothing of how long the tool takes, or of what it returns.
        if !has_succeeded || task::created(result, client.revision()).is_some() {
            return;
        }
        let Some(connection) = client.connection(completion.request.connection) else { return };
        let scratch = &connection.scratch().path;

        record.note_success(took, || {
            let mut arguments = params.get("arguments").cloned().unwrap_or_else(|| wire::object([]));
            each_text(&mut arguments, &mut |text| *text = as_step_text(wire::text(text), scratch));
            arguments
        });
        if !client.config().can_start_afresh() {
            self.pool.learn_creation(tool, result);
        }
        if record.is_result_worth_reading() {
            let position = client.monitor().position_of(completion.request.mark);
            self.pool.learn(result, &params["arguments"], position, scratch);
        }
        self.learn_id(client, completion, tool, &params["arguments"]);
    }

    /// Notes the id or cursor that a call has given out. Of many calls in flight, only those that create are worth the time.
    fn learn_id(&mut self, client: &Client, completion: &Completion, tool: &str, arguments: &Value) -> Option<()> {
        let tool = &self.allowed.get(tool)?.tool;
        let gives_cursor = tool.reads() && tool.paging.position.is_some();
        if tool.reads() && !gives_cursor || tool.purpose != Purpose::Creates && !completion.was_overtaken {
            return None;
        }

        let answer = Answer::of(completion.response.as_ref()?.message());
        let id =
            if gives_cursor { NewId::of_next_page(tool, &answer)? } else { NewId::find(tool, arguments, &answer)? };

        // A tool that changes a thing repeats its id.
        let is_given = leaves(arguments).iter().any(|(_, given)| id_as_text(given) == id.text);
        if tool.purpose != Purpose::Creates && is_given && id.nouns.iter().all(|noun| tool.nouns.contains(noun)) {
            return None;
        }

        let own_nouns = if gives_cursor { &[][..] } else { &tool.nouns };
        self.id_sources.add(IdSource {
            position: client.monitor().position_of(completion.request.mark)?,
            process: client.connection(completion.request.connection)?.process(),
            kind: own_nouns.iter().chain(&id.nouns).cloned().collect(),
            id,
        });
        Some(())
    }
}

/// Text from the wire as a step has to spell it. A fresh server has another scratch folder, so that becomes a variable.
fn as_step_text(text: &str, scratch: &str) -> Value {
    escape(text).replace(scratch, SCRATCH).into()
}
