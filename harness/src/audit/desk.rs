//! Shows a run's events to its model, and keeps a sheet for each connection.
//!
//! A connection's revision is known only after its handshake, and it may turn out to be a probe that says nothing
//! of the server. So each has a ledger of its own, which joins the tally when the connection is over.

use super::{script::Draft, tally::Tally};
use crate::{
    client::name_of,
    trace::{About, Source},
};
use mcproof_model::{
    Access, Caller, Capabilities, Connection, ConnectionId, Event, EventKind, Ledger, Link, Mark, Method, Model,
    ProcessId, Revision, Snapshot, Transport, rules::design::ContextCost, wire,
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

/// Requests in flight on one connection, and connections that mcproof itself has open.
const MAX_OPEN: usize = 4096;
/// A request that needs no work, and has waited this long when the recording ends, was not going to be answered.
const PATIENCE: Duration = Duration::from_secs(30);

/// How far back a finding's timeline has the model's state.
const MAX_STATES: usize = 512;

/// The state after the events that findings cite, by their marks.
pub type States = BTreeMap<u64, Option<Snapshot>>;

pub struct Desk {
    pub mark: Mark,
    pub now: Duration,
    /// The limit that the run has gone past.
    pub excess: Option<String>,
    model: Model,
    is_observed: bool,
    /// Where mcproof was the client, one sheet serves the whole run, as in its own report.
    sheets: BTreeMap<ConnectionId, Box<Sheet>>,
    opened: u32,
    open: usize,
    draft: Option<Draft>,
    /// The state after each of the latest events, by its mark.
    states: VecDeque<(u64, Option<Snapshot>)>,
}

pub struct Sheet {
    pub ledger: Ledger,
    pub states: States,
    pub revision: Revision,
    pub transport: Transport,
    pub offers: Option<Capabilities>,
    pub context: Option<ContextCost>,
    /// By side.
    pub names: [Option<String>; 2],
    pub requests: u64,
    pub is_observed: bool,
    /// The server has answered in this era, on this transport.
    pub is_accepted: bool,
    /// It may hold the messages of several clients.
    pub is_mixed: bool,
}

impl Desk {
    pub fn new(about: &About, mark: Mark, tally: &Tally) -> Self {
        let (mut model, is_observed) = (Model::default(), about.source == Source::Observed);
        about.speaks_legacy.into_iter().for_each(|is_spoken| model.assume_legacy(is_spoken));
        model.limit_context(about.max_context_tokens);
        if about.fixtures {
            model.assume_fixtures();
        }
        if tally.has_probe {
            model.assume_probed();
        }
        let draft = tally.script.as_ref().filter(|_| is_observed).map(|_| Draft::default());
        Self {
            mark,
            now: Duration::ZERO,
            excess: None,
            model,
            is_observed,
            sheets: BTreeMap::new(),
            opened: 0,
            open: 0,
            draft,
            states: VecDeque::new(),
        }
    }

    pub fn view(&self, id: ConnectionId) -> Option<&Connection> {
        self.model.state().connection(id)
    }

    pub fn is_accepted(&self, id: ConnectionId) -> bool {
        self.sheets.get(&id).is_some_and(|sheet| sheet.is_accepted)
    }

    pub fn mix(&mut self, id: ConnectionId) {
        self.sheets.entry(id).and_modify(|sheet| sheet.is_mixed = true);
    }

    /// Opens an observed connection, in the revision that its first message asks for.
    pub fn open(&mut self, transport: Transport, is_modern: bool, first: &Value) -> ConnectionId {
        let asked = Revision::of(wire::text(&first["params"]["protocolVersion"])).filter(|asked| !asked.is_modern());
        let revision = if is_modern { Revision::NEWEST } else { asked.unwrap_or(Revision::NEWEST_LEGACY) };
        let (process, caller) = (ProcessId(0), Caller::First);
        self.opened += 1;
        let id = ConnectionId(self.opened);
        self.tell(
            id,
            EventKind::Opened(Link { transport, process, caller, revision, access: Access::Observed, scratch: None }),
        );
        id
    }

    pub fn tell(&mut self, id: ConnectionId, kind: EventKind) {
        self.tell_at(self.mark, id, kind);
    }

    pub fn tell_at(&mut self, mark: Mark, id: ConnectionId, kind: EventKind) {
        let key = if self.is_observed { id } else { ConnectionId(0) };
        if let EventKind::Opened(link) = &kind {
            self.sheets.entry(key).or_insert_with(|| Sheet::new(link, self.is_observed).into());
        }
        let Some(sheet) = self.sheets.get_mut(&key) else { return };
        let event = Event { mark, at: self.now, connection: id, kind };
        let known = sheet.ledger.findings().len();
        self.model.swap_ledger(&mut sheet.ledger);
        self.model.step(&event);
        self.model.swap_ledger(&mut sheet.ledger);
        if self.states.len() >= MAX_STATES {
            self.states.pop_front();
        }
        self.states.push_back((mark.0, self.model.state().snapshot(id)));
        for evidence in sheet.ledger.findings().iter().skip(known).flat_map(|finding| &finding.evidence) {
            sheet.states.extend(self.states.iter().rfind(|(mark, _)| *mark == evidence.mark.0).copied());
        }
        let view = self.model.state().connection(id);
        match &event.kind {
            EventKind::Sent(frame, _) => {
                if sheet.requests < 2 {
                    sheet.on_early_request(first_message(frame.value()));
                }
                sheet.requests += self.model.correlation().begun.len() as u64;
                if view.is_some_and(|view| view.pending_requests().size_hint().0 > MAX_OPEN) {
                    self.excess = Some(format!("more than {MAX_OPEN} requests are unanswered"));
                }
            }
            EventKind::Received(frame, _) if sheet.offers.is_none() => {
                view.into_iter().for_each(|view| sheet.on_early_message(first_message(frame.value()), view));
            }
            EventKind::Opened(_) if !self.is_observed => self.open += 1,
            EventKind::Closed => self.open = self.open.saturating_sub(1),
            _ => {}
        }
        if self.open > MAX_OPEN {
            self.excess = Some(format!("more than {MAX_OPEN} connections are open"));
        }
        self.draft.iter_mut().for_each(|draft| draft.take(&event));
    }

    /// The recording has come to its end. Over stdio, the client has said whether it was done.
    pub fn close_all(&mut self, is_http: bool) {
        for id in self.sheets.keys().copied().collect::<Vec<_>>() {
            let asks = self.view(id).into_iter().flat_map(Connection::pending_requests);
            let overdue = asks.filter(|(_, ask)| {
                let needs_no_work = ask.method.list().is_some() || ask.method.is_vital_sign();
                needs_no_work && ask.is_awaited() && ask.at + PATIENCE < self.now
            });
            // An HTTP client may have hung up, and that is judged with the stream.
            let overdue: Vec<_> = overdue.filter(|_| !is_http).map(|(request, _)| request.clone()).collect();
            overdue.into_iter().for_each(|request| self.tell(id, EventKind::GaveUp(request)));
            if is_http {
                self.tell(id, EventKind::Closing);
            }
            self.tell(id, EventKind::Closed);
        }
    }

    /// Lets go of a connection, and adds its sheet to the tally.
    pub fn retire(&mut self, id: ConnectionId, tally: &mut Tally) {
        self.model.forget(id);
        if let Some(sheet) = self.sheets.remove(&id) {
            self.draft.iter_mut().for_each(|draft| draft.settle(id, sheet.is_accepted.then_some(sheet.revision)));
            tally.add(*sheet);
        }
    }

    pub fn conclude(mut self, tally: &mut Tally) {
        if let Some(sheet) = self.sheets.values_mut().rfind(|sheet| sheet.is_accepted) {
            self.model.swap_ledger(&mut sheet.ledger);
            self.model.conclude();
            sheet.context = self.model.context_cost();
            self.model.swap_ledger(&mut sheet.ledger);
        }
        while let Some(&id) = self.sheets.keys().next() {
            self.retire(id, tally);
        }
        self.draft.zip(tally.script.as_mut()).into_iter().for_each(|(draft, script)| script.add(draft));
    }
}

pub fn first_message(frame: &Value) -> &Value {
    wire::messages(frame).first().unwrap_or(&Value::Null)
}

/// Whether a message is of the stateless era, where it shows that.
pub fn era_of(message: &Value) -> Option<bool> {
    match Method::of(message["method"].as_str()?) {
        Method::Initialize | Method::Initialized => Some(false),
        Method::Discover => Some(true),
        _ => message["params"]["_meta"].get(wire::PROTOCOL_VERSION).map(|_| true),
    }
}

impl Sheet {
    fn new(link: &Link, is_observed: bool) -> Self {
        Self {
            ledger: Ledger::default(),
            states: States::new(),
            revision: link.revision,
            transport: link.transport,
            offers: None,
            context: None,
            names: [None, None],
            requests: 0,
            is_observed,
            is_accepted: !is_observed,
            is_mixed: false,
        }
    }

    fn on_early_request(&mut self, request: &Value) {
        let info = request["params"].get("clientInfo").unwrap_or(&request["params"]["_meta"][wire::CLIENT_INFO]);
        self.names[1] = self.names[1].take().or_else(|| name_of(info));
    }

    /// A message from a server that has not yet said what it offers.
    fn on_early_message(&mut self, message: &Value, view: &Connection) {
        (self.revision, self.offers) = (view.revision(), view.offers());
        let result = &message["result"];
        if self.names[0].is_none() {
            self.names[0] = name_of(result.get("serverInfo").unwrap_or(&result["_meta"][wire::SERVER_INFO]));
        }
        // A legacy server may answer a probe in any way but these.
        let is_modern = result.get("resultType").or(result.get("supportedVersions")).is_some()
            || message["error"]["code"]
                .as_i64()
                .is_some_and(|code| (wire::UNSUPPORTED_VERSION..=wire::HEADER_MISMATCH).contains(&code));
        self.is_accepted |= is_modern || result.is_object() && (!self.revision.is_modern() || self.requests > 1);
    }
}
