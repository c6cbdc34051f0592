//! From a frame to its handler: envelopes, batches, the choice of era, the handshake and cancellation.

use super::{
    output::{Occasion, server_info},
    scripts::roots,
    server::{Call, Health, Job, Turn},
    setup::Setup,
    tweak::Switch,
    world::Presence,
};
use crate::{
    Capabilities, Capability, ConnectionId, Frame, LogLevel, Method, Oddity, Revision, Unreadable, shapes,
    wire::{self, RequestId},
};
use serde_json::{Value, json};

const INSTRUCTIONS: &str = "A server for testing MCP clients and checkers. It touches nothing outside its own memory.";

impl Setup {
    /// Whether a request is to be served as a stateless one.
    pub fn is_stateless(&self, message: &Value, is_in_session: bool) -> bool {
        let method = Method::of(wire::text(&message["method"]));
        let names_version = message["params"]["_meta"].get(wire::PROTOCOL_VERSION).is_some();
        self.speaks(Revision::V2026_07_28)
            && (self.newest_legacy().is_none()
                || names_version
                    && (method != Method::Initialize || message["params"].get("protocolVersion").is_none())
                || !is_in_session && !matches!(method, Method::Initialize | Method::Ping))
    }
}

impl Turn<'_> {
    /// The terms for a message that is no request, or that the server sends unasked.
    pub fn no_call(&mut self, connection: ConnectionId) -> Call {
        let (revision, client) = self.peer(connection).session.unwrap_or((self.setup.newest(), Default::default()));
        Call { connection, id: Value::Null, method: Method::Other, params: Value::Null, revision, client }
    }

    pub fn on_frame(&mut self, connection: ConnectionId, frame: &Frame) {
        let (oddity, code, id) = match &frame.json {
            Ok(json) => return self.on_json(connection, json),
            Err(Unreadable::Blank | Unreadable::Exotic(None, true) | Unreadable::Exotic(Some(_), false)) => return,
            Err(Unreadable::NotJson) => (Oddity::InvalidJson, wire::PARSE_ERROR, None),
            Err(Unreadable::NotUtf8) => (Oddity::InvalidUtf8, wire::PARSE_ERROR, None),
            Err(Unreadable::Exotic(id, _)) => (Oddity::BeyondLimits, wire::INVALID_REQUEST, id.as_ref()),
            Err(Unreadable::TooLarge) => (Oddity::BeyondLimits, wire::INVALID_REQUEST, None),
        };
        self.refuse_junk(connection, id.map_or(Value::Null, RequestId::to_value), oddity, code);
    }

    fn refuse_junk(&mut self, connection: ConnectionId, id: Value, oddity: Oddity, code: i64) {
        let call = Call { id, ..self.no_call(connection) };
        self.refuse(&call, oddity, code, &format!("Cannot serve {}.", oddity.describe()));
    }

    pub fn on_json(&mut self, connection: ConnectionId, json: &Value) {
        let Value::Array(members) = json else { return self.on_message(connection, json) };
        let call = self.no_call(connection);
        if members.is_empty() || !call.revision.has_batches() {
            let oddity = if members.is_empty() { Oddity::EmptyBatch } else { Oddity::UnsupportedBatch };
            return self.refuse_junk(connection, Value::Null, oddity, wire::INVALID_REQUEST);
        }
        let start = self.outputs.len();
        members.iter().for_each(|member| self.on_message(connection, member));
        let answers = self.outputs.extract_if(start.., |output| output.is_answer && output.connection == connection);
        let answers: Vec<_> = answers.map(|output| output.message).collect();
        self.emit(&call, Occasion::Batch, if answers.is_empty() { Value::Null } else { answers.into() });
    }

    fn on_message(&mut self, connection: ConnectionId, message: &Value) {
        if message.is_null() && self.has(Switch::CrashesOnNull) {
            self.state.health = Health::Crashed;
        }
        let is_sound = message["jsonrpc"] == "2.0" && message.get("params").is_none_or(Value::is_object);
        let id = message.get("id").filter(|id| RequestId::of(id).is_some());
        let is_response = message.get("result").or(message.get("error")).is_some();
        match (message.get("method"), id) {
            (Some(Value::String(name)), Some(id)) if is_sound => self.on_request(connection, id, name, message),
            (Some(Value::String(name)), None) if is_sound && message.get("id").is_none() => {
                let params = message["params"].clone();
                let call = Call { method: Method::of(name), params, ..self.no_call(connection) };
                self.on_notification(&call);
            }
            (None, _) if is_sound && is_response => self.on_response(connection, message),
            _ => {
                let id = id.cloned().unwrap_or_default();
                self.refuse_junk(connection, id, Oddity::InvalidEnvelope, wire::INVALID_REQUEST);
            }
        }
    }

    fn on_request(&mut self, connection: ConnectionId, id: &Value, name: &str, message: &Value) {
        let params = message.get("params").cloned().unwrap_or_else(|| json!({}));
        let mut call = Call { id: id.clone(), method: Method::of(name), params, ..self.no_call(connection) };
        let is_in_session = self.peer(connection).session.is_some();
        if self.setup.is_stateless(message, is_in_session) {
            call.revision = Revision::V2026_07_28;
            call.client = Capabilities::read(&call.params["_meta"][wire::CLIENT_CAPABILITIES]);
        } else if !is_in_session {
            call.revision = self.setup.newest_legacy().unwrap_or(call.revision);
        }
        self.state.residue.has_seen_roots |= self.has(Switch::RemembersRoots) && call.client.has(Capability::Roots);
        if self.state.residue.has_seen_roots {
            call.client = call.client.with(Capability::Roots);
        }
        if self.has(Switch::ResentsLateCancellation) || self.has(Switch::ResentsUnknownCancellation) {
            self.state.residue.seen_ids.extend(RequestId::of(id));
        }
        if self.admits(&call, name, is_in_session) {
            if call.client.has(Capability::Roots) {
                self.earn(&call, Presence::AfterRoots);
            }
            self.serve(call);
        }
    }

    /// Refuses a request that cannot be served whatever it names, and says whether it is still to be answered.
    fn admits(&mut self, call: &Call, name: &str, is_in_session: bool) -> bool {
        let (method, is_modern) = (call.method, call.revision.is_modern());
        let version = match method {
            Method::Initialize => &call.params["protocolVersion"],
            _ => &call.params["_meta"][wire::PROTOCOL_VERSION],
        };
        if is_modern && version.as_str().is_some_and(|v| v != call.revision.date() || method == Method::Initialize) {
            let oddity = if method == Method::Initialize { Oddity::OtherEra } else { Oddity::UnsupportedVersion };
            let data = json!({"supported": self.setup.versions(), "requested": wire::text(version)});
            self.refuse_with(call, Some(oddity), wire::UNSUPPORTED_VERSION, "That version is not spoken here.", data);
            return false;
        }
        let (oddity, code, complaint) = if !method.is_for_server() || !method.span().has(call.revision) {
            let oddity = if method.is_for_server() { Oddity::OtherEra } else { Oddity::UnknownMethod };
            (oddity, wire::METHOD_NOT_FOUND, format!("Unknown method {:?}.", wire::clip(name, 80)))
        } else if let Some(problem) = shapes::problems(shapes::params(method), &call.params, call.revision).first() {
            (
                Oddity::of(problem, &call.params),
                wire::INVALID_PARAMS,
                format!("Invalid params: {}.", problem.describe()),
            )
        } else if !is_modern && !is_in_session && !matches!(method, Method::Initialize | Method::Ping) {
            (Oddity::BeforeInitialize, wire::INVALID_REQUEST, "Send `initialize` first.".into())
        } else if is_in_session && method == Method::Initialize {
            (Oddity::SecondInitialize, wire::INVALID_REQUEST, "This session is already initialized.".into())
        } else if !self.setup.offers(method.capability()) {
            (Oddity::Unadvertised, wire::METHOD_NOT_FOUND, format!("`{name}` is not offered."))
        } else {
            return true;
        };
        self.refuse(call, oddity, code, &complaint);
        false
    }

    fn serve(&mut self, call: Call) {
        match call.method {
            Method::Initialize => self.initialize(call),
            Method::Discover => {
                let result = json!({
                    "supportedVersions": self.setup.versions(),
                    "capabilities": self.setup.capabilities_in(call.revision),
                    "instructions": INSTRUCTIONS,
                });
                self.answer(&call, result);
            }
            Method::SetLevel => {
                self.peer(call.connection).log_level = LogLevel::of(wire::text(&call.params["level"]));
                self.answer(&call, json!({}));
            }
            Method::CallTool => self.call_tool(call),
            Method::ReadResource => self.read(&call),
            Method::GetPrompt => self.get_prompt(&call),
            Method::Complete => self.complete(&call),
            Method::SubscribeResource => self.subscribe(&call),
            Method::UnsubscribeResource => self.unsubscribe(&call),
            Method::Listen => self.listen(&call),
            Method::ListTasks => self.list_tasks(&call),
            method if method.names_task() => self.serve_task_request(call),
            method => match method.list() {
                Some(kind) => self.list(&call, kind),
                None => self.answer(&call, json!({})),
            },
        }
    }

    fn initialize(&mut self, mut call: Call) {
        let asked = Revision::of(wire::text(&call.params["protocolVersion"]));
        call.revision = asked.filter(|asked| !asked.is_modern() && self.setup.speaks(*asked)).unwrap_or(call.revision);
        call.client = Capabilities::read(&call.params["capabilities"]);
        self.peer(call.connection).session = Some((call.revision, call.client));
        if self.has(Switch::AsksBeforeInitialized) && call.client.has(Capability::Roots) {
            self.request(&call, &roots());
        }
        let result = json!({
            "protocolVersion": call.revision.date(),
            "capabilities": self.setup.capabilities_in(call.revision),
            "serverInfo": server_info(),
            "instructions": INSTRUCTIONS,
        });
        self.answer(&call, result);
    }

    fn on_notification(&mut self, call: &Call) {
        let mut reaction = Value::Null;
        if call.method == Method::Cancelled {
            let id = match wire::text(&call.params["requestId"]).parse() {
                Ok(number) if self.has(Switch::CancelsByNumber) => Some(RequestId::Number(number)),
                _ => RequestId::of(&call.params["requestId"]),
            };
            let was_seen = id.as_ref().is_some_and(|id| self.state.residue.seen_ids.contains(id));
            let resentment =
                if was_seen { Switch::ResentsLateCancellation } else { Switch::ResentsUnknownCancellation };
            if !id.is_some_and(|id| self.cancel(call.connection, &id)) && self.has(resentment) {
                reaction = wire::error(Value::Null, wire::INVALID_PARAMS, "No such request is in flight.");
            }
        }
        if call.method == Method::Initialized && self.has(Switch::KeepsRoots) && call.client.has(Capability::Roots) {
            self.request(call, &roots());
        }
        self.emit(call, Occasion::Heard, reaction);
    }

    /// Says whether the request was in flight.
    fn cancel(&mut self, connection: ConnectionId, id: &RequestId) -> bool {
        if self.peer(connection).listeners.remove(id).is_some() {
            return true;
        }
        if self.has(Switch::IgnoresCancellation)
            || self.has(Switch::IgnoresCancellationOfZero) && *id == RequestId::Number(0)
        {
            return true;
        }
        if self.has(Switch::WorksOnWhenCancelled) {
            return self.state.residue.muted.insert(id.clone());
        }
        let waiting = self.peer(connection).waiting.extract_if(.., |_, (call, _)| call.is(connection, id));
        let mut stopped: Vec<_> = waiting.map(|(_, (call, _))| call).collect();
        self.state.tasks.values_mut().for_each(|task| task.waiters.retain(|call| !call.is(connection, id)));
        let mut bystanders = Vec::new();
        self.state.timers.retain(|(_, job)| match job {
            Job::Continue(call, _) if call.connection == connection => {
                if call.is(connection, id) { &mut stopped } else { &mut bystanders }.push(call.clone());
                !call.is(connection, id)
            }
            _ => true,
        });
        for call in &stopped {
            let wrongly_answered =
                match bystanders.iter().find(|other| other.params["arguments"] != call.params["arguments"]) {
                    Some(bystander) if self.has(Switch::AnswersBystander) => bystander,
                    _ if self.has(Switch::AnswersCancelled) => call,
                    _ => continue,
                };
            let message = wire::error(wrongly_answered.id.clone(), wire::INTERNAL_ERROR, "The request was cancelled.");
            self.emit(wrongly_answered, Occasion::Answer(None), message);
        }
        !stopped.is_empty()
    }
}
