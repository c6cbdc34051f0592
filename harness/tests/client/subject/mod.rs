//! A client that lists tools and calls each, in either era, on any transport, and signs in where it is asked to. It
//! follows every rule, but for the one that its fault names.

mod antics;
mod link;
mod oauth;
mod peer;
mod slips;

use mcproof_model::{Revision, mirror, wire};
use peer::{Failure, Peer};
use serde_json::{Value, json};
use std::{
    collections::HashSet,
    process::ExitCode,
    sync::OnceLock,
    time::{Duration, Instant},
};

/// The first argument that makes the test program this client. The fault and the server's address follow.
pub const ROLE: &str = "--be-client";

static FAULT: OnceLock<String> = OnceLock::new();

fn fault() -> &'static str {
    FAULT.get().unwrap()
}

fn breaks(rule: &str) -> bool {
    fault() == rule
}

fn context() -> Value {
    std::env::var("MCP_CONFORMANCE_CONTEXT").map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
}

pub fn run(fault: &str, address: &str) -> ExitCode {
    FAULT.set(fault.into()).unwrap();
    let revision = std::env::var("MCP_CONFORMANCE_PROTOCOL_VERSION").unwrap().parse().unwrap();

    let mut client =
        Client { peer: Peer::new(address, revision), tools: Vec::new(), expiry: None, cursor: None, state: None };
    let outcome = client.open().and_then(|()| client.call_each());
    client.peer.close();
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

struct Client {
    peer: Peer,
    tools: Vec<Value>,
    /// When the list has to be fetched again.
    expiry: Option<Instant>,
    /// The latest cursor and `requestState`, which only a fault uses again.
    cursor: Option<Value>,
    state: Option<Value>,
}

fn has_code(failure: &Failure, code: i64) -> bool {
    matches!(failure, Failure::Error(error) if error["code"] == code)
}

impl Client {
    fn open(&mut self) -> Result<(), Failure> {
        let info = json!({"name": "subject", "version": "1"});
        let initialize =
            json!({"protocolVersion": self.peer.revision, "capabilities": slips::capabilities(), "clientInfo": info});

        antics::before_opening(&mut self.peer, &initialize);
        if self.peer.revision.is_modern() { self.discover(initialize) } else { self.initialize(initialize) }
    }

    fn discover(&mut self, initialize: Value) -> Result<(), Failure> {
        let discovery = match self.peer.request("server/discover", json!({})) {
            Err(_) if breaks("http/client-inspects-400") => {
                self.peer.revision = Revision::NEWEST_LEGACY;
                return self.initialize(initialize);
            }
            Err(Failure::Error(error))
                if error["data"]["supported"][0] == self.peer.revision.date()
                    || breaks("version/client-retries-supported") =>
            {
                self.peer.request("server/discover", json!({}))?
            }
            outcome => outcome?,
        };

        if discovery["capabilities"]["tools"]["listChanged"] == true {
            let filter = json!({"toolsListChanged": true, "promptsListChanged": true});
            let listen = self.peer.compose("subscriptions/listen", json!({"notifications": filter}));
            self.peer.send(&listen)?;
        }
        Ok(())
    }

    fn initialize(&mut self, params: Value) -> Result<(), Failure> {
        (self.peer.session, self.peer.is_negotiated, self.expiry) = (None, false, None);
        let result = match self.peer.request("initialize", params.clone()) {
            Err(Failure::Status(405)) => {
                self.peer.listen();
                self.peer.request("initialize", params)?
            }
            outcome => outcome?,
        };

        if result["protocolVersion"] != self.peer.revision.date() && !breaks("version/client-disconnects-on-mismatch") {
            return Err(Failure::Error(result));
        }
        self.peer.is_negotiated = true;

        if !breaks("lifecycle/initialized-sent") {
            self.peer.notify("notifications/initialized", Value::Null);
        }
        if self.peer.session.is_some() {
            self.peer.listen();
        }
        Ok(())
    }

    fn list(&mut self) -> Result<(), Failure> {
        let mut params = json!({});
        if let Some(cursor) = self.cursor.take().filter(|_| breaks("pagination/cursor-not-across-sessions")) {
            params["cursor"] = cursor;
        }
        self.tools.clear();
        self.expiry = Some(Instant::now() + Duration::from_secs(3600));

        let mut has_restarted = false;
        loop {
            let asked = Instant::now();
            let page = match self.peer.request("tools/list", params.clone()) {
                Err(failure) if has_code(&failure, wire::INVALID_PARAMS) && !has_restarted => {
                    has_restarted = true;
                    if !breaks("cache/bad-cursor-restarts") {
                        (params, self.tools) = (json!({}), Vec::new());
                    }
                    continue;
                }
                outcome => outcome?,
            };
            self.tools.extend(wire::items(&page["tools"]).iter().filter(|tool| is_usable(tool)).cloned());

            let ignores_ttl =
                breaks("cache/refetch-when-stale") || (breaks("cache/expired-page-refetched") && params != json!({}));
            if let Some(ttl) = page["ttlMs"].as_u64().filter(|_| !ignores_ttl) {
                self.expiry = self.expiry.min(Some(asked + Duration::from_millis(ttl)));
            }

            let cursor = &page["nextCursor"];
            if cursor.is_null()
                || breaks("pagination/client-follows-pages")
                || (cursor == "" && breaks("pagination/empty-cursor-continues"))
            {
                return Ok(());
            }
            params = json!({"cursor": cursor});
            self.cursor = Some(cursor.clone());
        }
    }

    fn refresh(&mut self) -> Result<(), Failure> {
        self.peer.catch_up();
        let heard = std::mem::take(&mut self.peer.heard);
        let has_heard = |list: &str| heard.contains(&format!("notifications/{list}/list_changed"));

        let has_changed = has_heard("tools") && !breaks("invariant/relist-after-change");
        if has_changed || self.expiry.is_none_or(|expiry| expiry <= Instant::now()) {
            self.list()?;
        }
        if has_heard("prompts") && breaks("cache/notification-invalidates") {
            self.peer.request("prompts/get", json!({"name": "greeting"}))?;
        }
        Ok(())
    }

    fn call_each(&mut self) -> Result<(), Failure> {
        self.refresh()?;
        antics::before_calling(&mut self.peer, &self.tools);

        let of_each = || self.tools.iter().map(|tool| json!({"name": tool["name"], "arguments": {}})).collect();
        for call in context()["toolCalls"].as_array().cloned().unwrap_or_else(of_each) {
            match self.call(call.clone()) {
                Err(Failure::Status(404)) if !breaks("session/client-reinitializes-on-404") => self.open()?,
                Err(Failure::Lost) if self.peer.revision.is_modern() => {
                    self.peer.next_id -= u64::from(breaks("http/client-reissues-with-new-id"));
                    self.call(call).ok();
                }
                Err(failure) if has_code(&failure, wire::HEADER_MISMATCH) => {
                    self.expiry = self.expiry.filter(|_| breaks("headers/relist-after-mismatch"));
                    self.call(call).ok();
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn call(&mut self, mut params: Value) -> Result<(), Failure> {
        self.refresh()?;
        match self.tools.iter().find(|tool| tool["name"] == params["name"]) {
            Some(tool) => self.peer.schema = tool["inputSchema"].clone(),
            None if breaks("invariant/listed-before-called:left") => {}
            None => return Ok(()),
        }
        if let Some(state) = self.state.clone().filter(|_| breaks("mrtr/state-only-on-retry")) {
            params["requestState"] = state;
        }

        let mut result = self.peer.request("tools/call", params.clone())?;
        while result["resultType"] == "input_required" {
            let mut retry = params.clone();
            for (key, question) in wire::members(&result["inputRequests"]) {
                let answer = slips::answer(wire::text(&question["method"]), &question["params"]);
                retry["inputResponses"][key] = answer.unwrap_or_default();
            }
            if let Some(state) = result.get("requestState") {
                retry["requestState"] = self.state.insert(state.clone()).clone();
            }

            self.refresh()?;
            self.peer.next_id -= u64::from(breaks("mrtr/retry-has-new-id"));
            result = self.peer.request("tools/call", retry)?;
        }
        Ok(())
    }
}

fn is_usable(tool: &Value) -> bool {
    let mut names = HashSet::new();
    let mut marked =
        wire::members(&tool["inputSchema"]["properties"]).filter(|(_, field)| field.get(mirror::ANNOTATION).is_some());

    breaks("headers/client-drops-invalid-tools")
        || marked.all(|(_, field)| {
            let name = wire::text(&field[mirror::ANNOTATION]).parse::<http::HeaderName>();
            name.is_ok_and(|name| names.insert(name)) && field["type"] != "object" && field["type"] != "array"
        })
}
