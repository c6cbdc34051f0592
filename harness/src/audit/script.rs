//! Turns observed conversations into a scenario: each request a step, and each answer its expectation.

use foldhash::{HashMap, HashSet};
use mcproof_model::{
    ConnectionId, Event, EventKind, Method, Revision,
    wire::{self, RequestId},
};
use mcproof_scenarios::{Field, Listing, MAX_BYTES, Operation, Scenario, Step, Verb, variables};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// A shorter text in an answer is a word, and not something that the server made up.
const MIN_HANDLE_LENGTH: usize = 8;
/// Every expectation is searched for each.
const MAX_HANDLES: usize = 1000;
/// Members of a result that are about the exchange, and differ by era.
const ENVELOPE: [&str; 5] = ["_meta", "resultType", "ttlMs", "cacheScope", "nextCursor"];

#[derive(Default)]
pub struct Script {
    /// Each with its connection, counted through all runs.
    steps: Vec<(usize, Step)>,
    /// The client's capabilities on each connection.
    connections: Vec<Value>,
    revisions: BTreeSet<Revision>,
    is_too_long: bool,
}

/// The part of one run.
#[derive(Default)]
pub(super) struct Draft {
    steps: Vec<(ConnectionId, Step)>,
    capabilities: BTreeMap<ConnectionId, Value>,
    /// The connections that the server answered on.
    revisions: BTreeMap<ConnectionId, Revision>,
    /// The steps that wait for a response, and those that subscribed to a URI.
    pending: BTreeMap<(ConnectionId, RequestId), usize>,
    watching: BTreeMap<(ConnectionId, String), usize>,
    bytes: usize,
}

impl Draft {
    pub fn take(&mut self, event: &Event) {
        let (EventKind::Sent(frame, _) | EventKind::Received(frame, _)) = &event.kind else { return };
        for message in wire::messages(frame.value()).iter().filter(|_| frame.json.is_ok()) {
            let key = RequestId::of(&message["id"]).map(|id| (event.connection, id));
            match (&event.kind, message["method"].as_str(), key) {
                _ if self.bytes > MAX_BYTES => return,
                (EventKind::Sent(..), Some(name), key) => self.on_call(event.connection, name, key, &message["params"]),
                // A replay answers the server's questions in its own way, and may get another result.
                (EventKind::Received(..), Some(name), Some(_)) if name != Method::Ping.name() => {
                    self.pending.retain(|(connection, _), _| *connection != event.connection);
                }
                (EventKind::Received(..), None, Some(key)) => {
                    let Some(index) = self.pending.remove(&key) else { continue };
                    let step = &mut self.steps[index].1;
                    if let Some(code) = wire::integer(&message["error"]["code"]) {
                        self.bytes += code.to_string().len();
                        *step = step.clone().expecting_error(code);
                    } else if let Some(expected) = expectation(step, message) {
                        self.bytes += expected.to_string().len();
                        *step = step.clone().expecting(expected);
                    }
                }
                _ => {}
            }
        }
    }

    fn on_call(
        &mut self,
        connection: ConnectionId,
        name: &str,
        key: Option<(ConnectionId, RequestId)>,
        params: &Value,
    ) {
        let declared = params.get("capabilities").filter(|_| name == Method::Initialize.name());
        if let Some(declared) = declared.or(params["_meta"].get(wire::CLIENT_CAPABILITIES)) {
            self.capabilities.entry(connection).or_insert_with(|| declared.clone());
        }
        let uri = (connection, wire::text(&params["uri"]).to_owned());
        let ended = match Method::of(name) {
            Method::Cancelled => {
                RequestId::of(&params["requestId"]).and_then(|id| self.pending.remove(&(connection, id)))
            }
            Method::UnsubscribeResource => self.watching.remove(&uri),
            _ => None,
        };
        if let Some(index) = ended {
            let (label, earlier) = (format!("request{}", index + 1), &mut self.steps[index].1);
            *earlier = earlier.clone().named(&label);
            let ending = if earlier.verb() == Verb::Subscribe { Step::unsubscribe(label) } else { Step::cancel(label) };
            self.steps.push((connection, ending));
        } else if let Some((key, mut step)) = key.zip(step(name, params)) {
            if name == Method::SubscribeResource.name() {
                self.watching.insert(uri, self.steps.len());
            }
            self.pending.insert(key, self.steps.len());
            self.bytes += 16;
            step.edit_values(&mut |key, value| self.bytes += key.map_or(0, |_| value.to_string().len()));
            self.steps.push((connection, step));
        }
    }

    pub fn settle(&mut self, connection: ConnectionId, revision: Option<Revision>) {
        self.revisions.extend(revision.map(|revision| (connection, revision)));
    }
}

/// `None` for what a replay sends by itself: handshakes, later pages, retries and the upkeep of tasks.
fn step(name: &str, params: &Value) -> Option<Step> {
    let method = Method::of(name);
    let mut own = wire::members(params)
        .filter(|(key, _)| *key != "_meta")
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    escape(&mut own);
    let own: Value = own;
    let with_arguments = |step: Step| match own.get("arguments") {
        Some(arguments) => step.with_arguments(arguments.clone()),
        None => step,
    };
    let step = match method {
        _ if ["cursor", "inputResponses", "requestState"].iter().any(|key| !own[key].is_null()) => return None,
        Method::Initialize | Method::Discover | Method::Ping | Method::UnsubscribeResource => return None,
        _ if method.names_task() => return None,
        _ if let Some(kind) = method.list() => Step::list(kind),
        Method::CallTool => with_arguments(Step::call(wire::text(&own["name"]))),
        Method::GetPrompt => with_arguments(Step::prompt(wire::text(&own["name"]))),
        Method::ReadResource => Step::read(wire::text(&own["uri"])),
        Method::Complete => Step::complete(own),
        Method::SetLevel => Step::set_level(wire::text(&own["level"])),
        Method::SubscribeResource => Step::subscribe(json!({"resourceSubscriptions": [own["uri"]]})),
        Method::Listen => Step::subscribe(own["notifications"].clone()),
        _ => Step::request(variables::escape(name), Some(own)),
    };
    Some(if params["_meta"].get("progressToken").is_some() { step.with_progress(true) } else { step })
}

fn expectation(step: &Step, response: &Value) -> Option<Value> {
    let mut result = response["result"].as_object()?.clone();
    let is_interim = result.get("resultType").is_some_and(|kind| kind != "complete") || result.contains_key("task");
    if is_interim || matches!(step.verb(), Verb::Subscribe | Verb::SetLevel) {
        return None;
    }
    result.retain(|key, _| !ENVELOPE.contains(&key.as_str()));
    let mut expected = match step.operation {
        Operation::List { list: Field::Known(Listing::Catalog(kind)), .. } => {
            let keys = wire::items(result.get(kind.member())?).iter().map(|item| json!({kind.key(): item[kind.key()]}));
            json!({kind.member(): keys.collect::<Value>()})
        }
        _ => result.into(),
    };
    escape(&mut expected);
    // What was masked for its name is not known.
    forget(&mut expected, &|text| text.contains("***"));
    Some(expected)
}

/// Text stands for itself, but for the variables that stand for secrets.
fn escape(value: &mut Value) {
    let secret = format!("${{{}", variables::ENVIRONMENT);
    variables::each_text(value, &mut |text| {
        *text = variables::escape(wire::text(text)).replace(&variables::escape(&secret), &secret).into();
    });
}

/// Takes the texts that are picked out of an expectation.
fn forget(expected: &mut Value, is_picked: &impl Fn(&str) -> bool) {
    let is_kept = |value: &mut Value| {
        forget(value, is_picked);
        !value.as_str().is_some_and(is_picked)
    };
    match expected {
        Value::Array(items) => items.retain_mut(is_kept),
        Value::Object(members) => members.retain(|_, member| is_kept(member)),
        _ => {}
    }
}

/// Visits each text with its pointer, which leads on into text that holds JSON.
fn each_text(value: &Value, pointer: String, visit: &mut impl FnMut(&str, &str)) {
    match value {
        Value::String(text) => match serde_json::from_str(text) {
            Ok(inner @ (Value::Object(_) | Value::Array(_))) => each_text(&inner, pointer, visit),
            _ => visit(text, &pointer),
        },
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| each_text(item, format!("{pointer}/{index}"), visit))
        }
        _ => wire::members(value)
            .for_each(|(key, member)| each_text(member, pointer.clone() + &wire::pointer_step(key), visit)),
    }
}

/// A fresh server gives out other handles. So a text that a tool made up, and that the client sent back, is saved
/// by the step that got it, and expected nowhere.
fn link_handles(steps: &mut [Step]) {
    let (mut sent, mut given, mut handles) = (HashSet::default(), HashMap::default(), BTreeMap::new());
    for (index, step) in steps.iter_mut().enumerate() {
        let expected = step.options.expect.take();
        variables::each_text_in(step, &mut |text| match given.get(wire::text(text)) {
            Some(source) if handles.len() < MAX_HANDLES => {
                let number = handles.len() + 1;
                let (number, _) = handles.entry(wire::text(text).to_owned()).or_insert((number, Clone::clone(source)));
                *text = format!("${{handle{number}}}").into();
            }
            _ => _ = sent.insert(wire::text(text).to_owned()),
        });
        for expected in expected.iter().filter(|_| step.verb() == Verb::Call) {
            each_text(expected, String::new(), &mut |text, pointer| {
                if text.len() >= MIN_HANDLE_LENGTH
                    && text.contains(|c: char| c.is_ascii_digit())
                    && !sent.contains(text)
                {
                    given.entry(text.to_owned()).or_insert((index, pointer.to_owned()));
                }
            });
        }
        step.options.expect = expected;
    }
    for (number, (index, pointer)) in handles.values() {
        steps[*index] = steps[*index].clone().saving(&format!("handle{number}"), pointer);
    }
    for expected in steps.iter_mut().filter_map(|step| step.options.expect.as_mut()) {
        forget(expected, &|text| handles.keys().any(|handle| text.contains(handle)));
    }
}

impl Script {
    pub(super) fn add(&mut self, mut draft: Draft) {
        self.is_too_long |= draft.bytes > MAX_BYTES || self.steps.len() > MAX_BYTES / 16;
        let (mut numbers, offset) = (BTreeMap::new(), self.steps.len());
        for (connection, mut step) in draft.steps.into_iter().filter(|_| !self.is_too_long) {
            let Some(revision) = draft.revisions.get(&connection) else { continue };
            self.revisions.insert(*revision);
            let number = *numbers.entry(connection).or_insert_with(|| {
                self.connections.push(draft.capabilities.remove(&connection).unwrap_or_else(|| json!({})));
                self.connections.len() - 1
            });
            // Names are unique only within a run.
            let label = match &mut step.operation {
                Operation::Cancel { name } | Operation::Unsubscribe { name } => Some(name),
                _ => step.options.name.as_mut(),
            };
            if let Some(label) = label.filter(|_| offset > 0) {
                *label = format!("{label}_{offset}");
            }
            self.steps.push((number, step));
        }
    }

    /// The text of the scenario file.
    pub fn write(self, name: &str) -> Result<String, String> {
        let (numbers, mut requests): (Vec<_>, Vec<_>) = self.steps.into_iter().unzip();
        link_handles(&mut requests);
        let (mut steps, mut opened) = (Vec::new(), 0);
        let label = |number: usize| if number == 0 { "main".into() } else { format!("client{}", number + 1) };
        let lasts: HashMap<_, _> = numbers.iter().copied().zip(0..).collect();
        for (index, (number, step)) in numbers.into_iter().zip(requests).enumerate() {
            if number == opened {
                steps.push(Step::connect(label(number)).with_capabilities(self.connections[number].clone()));
                opened += 1;
            }
            let close = (lasts[&number] == index).then(|| Step::from(Operation::Close));
            match self.connections.len() {
                1 => steps.push(step),
                _ => steps.extend([step].into_iter().chain(close).map(|step| step.on(label(number)))),
            }
        }
        let revision = self.revisions.first().copied().filter(|_| self.revisions.len() == 1);
        let comment = "A recorded conversation. A replay calls these tools again.\nRemove from `expect` what may rightly change, such as times.";
        let scenario = Scenario { name: name.into(), revision, requires: Vec::new(), steps };
        match mcproof_scenarios::write(&scenario, comment) {
            text if self.is_too_long || text.len() > MAX_BYTES => {
                Err(format!("the conversation is longer than the {} MiB that a scenario may be", MAX_BYTES >> 20))
            }
            _ if scenario.steps.is_empty() => {
                Err("there is no request from a recorded client to make a scenario of".into())
            }
            text => Ok(text),
        }
    }
}
