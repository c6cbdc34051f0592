//! What the server offers that mcproof may use, and what calling it has shown.

use super::{Offer, survey::Pace};
use crate::{
    client::Client,
    monitor::json_of,
    session::Completion,
    values::{Pool, safety::SCRATCH},
};
use mcproof_model::{ConnectionId, ListKind, Method, fixture::FIXTURES, task, waits::SLOW_REQUEST, wire};
use mcproof_reports::ToolCalls;
use mcproof_scenarios::variables::{each_text, escape};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

/// Results of one tool that are read for values before only one in this many is.
const LEARNING: u64 = 32;

/// What calls of one tool have shown.
#[derive(Default)]
pub struct Record {
    pub calls: ToolCalls,
    /// The first arguments with which it succeeded, and how long they take.
    proven: Option<(Value, Duration)>,
    /// Its calls that took long, or were given up on.
    slow: u64,
}

impl Record {
    /// One slow call may be the machine's doing, so a quicker one with the same arguments corrects it.
    fn note_success(&mut self, took: Duration, arguments: impl FnOnce() -> Value) {
        match &mut self.proven {
            None => self.proven = Some((arguments(), took)),
            Some((proven, latency)) => {
                if *latency >= SLOW_REQUEST && took < *latency && *proven == arguments() {
                    *latency = took;
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Inventory {
    pub tools: Vec<Rc<Offer>>,
    pub prompts: Vec<Rc<Offer>>,
    pub templates: Vec<Rc<Offer>>,
    /// Their URIs, as a step has to spell them.
    pub resources: Vec<Value>,
    /// Every tool that has been listed and allowed, even if it has left the list.
    pub allowed: BTreeMap<String, Rc<Offer>>,
    pub records: BTreeMap<String, Record>,
    pub tools_left_out: BTreeSet<String>,
    pub reads_left_out: BTreeSet<String>,
    /// The resources and prompts that have been given, where the owner wants them noted.
    pub read: Option<BTreeSet<String>>,
    pub pool: Pool,
    /// Lists that a connection has failed to give, which are not asked for before every step.
    pub unlistable: Vec<(ConnectionId, ListKind)>,
    pub pace: Pace,
    sources: [Rc<Vec<Value>>; 4],
    pub has_listed: [bool; 4],
    /// The fixtures that have been listed.
    pub fixtures: BTreeSet<&'static str>,
    seeded: Option<String>,
}

impl Inventory {
    pub fn is_current(&self, client: &Client, id: ConnectionId, kind: ListKind) -> bool {
        client.connection(id).is_none_or(|peer| Rc::ptr_eq(&peer.list(kind).items, &self.sources[kind as usize]))
    }

    /// Takes over the connection's latest lists.
    pub fn refresh(&mut self, client: &Client, id: ConnectionId) {
        let Some(peer) = client.connection(id) else { return };
        for kind in ListKind::ALL {
            let items = &peer.list(kind).items;
            self.has_listed[kind as usize] |= peer.list(kind).is_fetched;
            let earlier = std::mem::replace(&mut self.sources[kind as usize], items.clone());
            if !Rc::ptr_eq(&earlier, items) && earlier != *items {
                self.take(client, kind, items, &peer.scratch().path);
            }
        }
        if !self.tools.is_empty() && self.seeded.as_ref() != Some(&peer.scratch().path) && peer.scratch().seed().is_ok()
        {
            self.seeded = Some(peer.scratch().path.clone());
        }
    }

    fn take(&mut self, client: &Client, kind: ListKind, items: &[Value], scratch: &str) {
        let (permit, mut offers, mut resources) = (&client.config().permit, Vec::new(), Vec::new());
        for (name, item) in items.iter().filter_map(|item| Some((item[kind.key()].as_str()?, item))) {
            if permit.has_fixtures() {
                self.fixtures.extend(
                    FIXTURES.iter().find(|known| (known.kind, known.name) == (kind, name)).map(|known| known.name),
                );
            }
            if kind == ListKind::Tools && !permit.allows_tool(item) {
                // A tool that has changed its annotations may no longer be one that is allowed.
                self.allowed.remove(name);
                self.tools_left_out.insert(name.into());
            } else if kind != ListKind::Tools && !permit.allows_reading(item) {
                self.reads_left_out.insert(name.into());
            } else if kind == ListKind::Resources {
                resources.push(escape(name).replace(scratch, SCRATCH).into());
            } else {
                let known = self.allowed.get(name).filter(|known| known.kind == kind && known.item == *item).cloned();
                offers.push(known.unwrap_or_else(|| Rc::new(Offer::new(kind, item, client))));
            }
        }
        offers.sort_by_cached_key(|offer| (offer.place_in_life_cycle(), offer.name.clone()));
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

    pub fn is_allowed(&self, tool: &str) -> bool {
        self.allowed.contains_key(tool)
    }

    /// Up to this many resources, spread evenly over the list.
    pub fn sample_resources(&self, limit: usize) -> impl Iterator<Item = &Value> {
        self.resources.iter().step_by(self.resources.len().div_ceil(limit.max(1)).max(1))
    }

    pub fn proven(&self, tool: &str) -> Option<&Value> {
        Some(&self.records.get(tool)?.proven.as_ref()?.0)
    }

    pub fn latency(&self, tool: &str) -> Option<Duration> {
        Some(self.records.get(tool)?.proven.as_ref()?.1)
    }

    pub fn is_quick(&self, tool: &str) -> bool {
        self.latency(tool).is_some_and(|latency| latency < SLOW_REQUEST)
    }

    /// Whether more than a tenth of its calls have been slow.
    pub fn is_slow(&self, tool: &str) -> bool {
        self.records.get(tool).is_some_and(|record| record.slow * 10 > record.calls.calls)
    }

    /// The same, and more than one has: a single slow call may be the machine's doing.
    pub fn is_surely_slow(&self, tool: &str) -> bool {
        self.is_slow(tool) && self.records[tool].slow > 1
    }

    pub fn note_slow(&mut self, tool: String) {
        if self.is_allowed(&tool) {
            self.records.entry(tool).or_default().slow += 1;
        }
    }

    /// Arguments that have worked, or else the user's example, or else ordinary ones.
    pub fn likely_arguments(&self, offer: &Offer) -> Option<Value> {
        self.proven(&offer.name)
            .filter(|_| offer.kind == ListKind::Tools)
            .or(offer.examples.first())
            .cloned()
            .or_else(|| offer.arguments().ordinary(&self.pool))
    }

    pub(super) fn learn(&mut self, client: &Client, completion: &Completion) {
        let params = &json_of(&completion.request)["params"];
        let response = completion.response.as_ref();
        let result = response.map_or(&Value::Null, |(event, index)| &wire::messages(json_of(event))[*index]["result"]);
        self.pace.note(completion.trigger.name(), params, completion.bytes);
        if completion.trigger == Method::Complete.into() {
            let values = wire::items(&result["completion"]["values"]).iter().take(8).rev();
            values.for_each(|value| self.pool.add(wire::text(&params["argument"]["name"]), value, None));
        }
        if let Some(read) = self.read.as_mut().filter(|_| completion.reaction.name() == "result") {
            let method = completion.trigger.method().unwrap_or(Method::Other);
            let key = method.name_key().filter(|_| matches!(method, Method::ReadResource | Method::GetPrompt));
            read.extend(key.map(|key| wire::text(&params[key]).to_owned()));
        }
        let Some(name) = params["name"].as_str().filter(|_| completion.trigger == Method::CallTool.into()) else {
            return;
        };
        if !self.records.contains_key(name) {
            self.records.insert(name.into(), Record::default());
        }
        let Some(record) = self.records.get_mut(name) else { return };
        let took = completion.answered.unwrap_or(client.now()) - completion.request.at;
        record.calls.calls += 1;
        // Behind many other requests, any call is slow.
        record.slow += u64::from(took >= SLOW_REQUEST && completion.was_overtaken && completion.answered.is_some());
        if completion.reaction.name() != "result" {
            return;
        }
        record.calls.successes += 1;
        // The announcement of a task says nothing of how long the tool takes, or of what it returns.
        if task::created(result, client.revision()).is_some() {
            return;
        }
        let Some(scratch) = client.connection(completion.request.connection).map(|peer| &peer.scratch().path) else {
            return;
        };
        record.note_success(took, || {
            let mut arguments = params.get("arguments").cloned().unwrap_or_else(|| wire::object([]));
            each_text(&mut arguments, &mut |text| *text = escape(wire::text(text)).replace(scratch, SCRATCH).into());
            arguments
        });
        if !client.config().can_start_afresh() {
            self.pool.learn_creation(name, result);
        }
        if record.calls.successes < LEARNING || record.calls.successes.is_multiple_of(LEARNING) {
            self.pool.learn(
                result,
                &params["arguments"],
                client.monitor().position_of(completion.request.mark),
                scratch,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_call_does_not_make_a_slow_tool() {
        let mut inventory = Inventory::default();
        let mut call = |argument: u8, took: Duration| {
            let record = inventory.records.entry("a".into()).or_default();
            (record.calls.calls, record.slow) = (record.calls.calls + 1, record.slow + u64::from(took >= SLOW_REQUEST));
            record.note_success(took, || argument.into());
            (inventory.is_quick("a"), inventory.is_surely_slow("a"))
        };
        let calls =
            [call(1, SLOW_REQUEST), call(2, SLOW_REQUEST / 2), call(1, SLOW_REQUEST / 2), call(1, SLOW_REQUEST)];
        assert_eq!(calls, [(false, false), (false, false), (true, false), (true, true)]);
    }
}
