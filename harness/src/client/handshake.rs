//! The opening of each era.

use super::{Client, OperationId, Outgoing, Overrides, Refusal, peer::client_info};
use mcproof_model::{ConnectionId, Method, Revision, Transport, wire};
use serde_json::{Value, json};
use std::time::Duration;

/// Some servers send the head of a stream only with its first event.
const STREAM_PATIENCE: Duration = Duration::from_millis(300);

/// The name and version that a server or client gives.
pub fn name_of(info: &Value) -> Option<String> {
    Some(wire::clip(format!("{} {}", info["name"].as_str()?, wire::text(&info["version"])).trim(), 80))
}

impl Client {
    /// The params of `initialize`, with any of them replaced.
    pub fn initialize_params(&self, id: ConnectionId, changes: &Value) -> Value {
        let capabilities = self.connection(id).map(|peer| peer.capabilities.clone());
        let version = self.revision.min(Revision::NEWEST_LEGACY);
        let mut params =
            json!({"protocolVersion": version.date(), "capabilities": capabilities, "clientInfo": client_info()});
        wire::members(changes).for_each(|(key, value)| params[key] = value.clone());
        params
    }

    /// Opens the conversation, and returns the revision that the server will speak.
    pub async fn handshake(&mut self, id: ConnectionId) -> Result<Revision, Refusal> {
        if self.revision.is_modern() {
            return self.discover(id).await.map(|()| self.revision);
        }
        let reply = self.ask(id, Method::Initialize, self.initialize_params(id, &Value::Null)).await;
        let result = &reply["result"];
        let Some(version) = result["protocolVersion"].as_str().or(result.is_object().then_some(self.revision.date()))
        else {
            return Err(self.diagnose(id, "initialize", &reply));
        };
        let Some(revision) = Revision::of(version).filter(|revision| !revision.is_modern()) else {
            let message = format!(
                "the server answered `initialize` with the version {:?}, which has no such handshake",
                wire::clip(version, 40)
            );
            return Err(Refusal::explicit(message));
        };
        self.name_server(&result["serverInfo"]);
        self.complete_initialize(id).await;
        Ok(revision)
    }

    /// What follows a successful `initialize`.
    pub async fn complete_initialize(&mut self, id: ConnectionId) {
        let ticket =
            self.send(id, Outgoing::message(wire::notification(Method::Initialized.name(), Value::Null)).by_reflex());
        self.wait(ticket).await;
        if self.transport == Transport::Http {
            let ticket = self.fetch(id, http::Method::GET, None, &Overrides::default());
            self.wait_for_head(ticket).await;
        }
    }

    /// Waits, but not for long, until a GET has been answered.
    pub async fn wait_for_head(&mut self, ticket: OperationId) {
        self.until(STREAM_PATIENCE, |client| !client.errands.contains_key(&ticket)).await;
        self.errands.remove(&ticket);
    }

    /// HTTP+SSE: opens the stream, whose first event says where to post.
    pub async fn open_event_stream(&mut self, id: ConnectionId) -> Result<(), Refusal> {
        let ticket = self.fetch(id, http::Method::GET, None, &Overrides::default());
        let endpoint = |client: &Self| client.connection(id).and_then(|peer| peer.session()?.endpoint.clone());
        let has_stream = |client: &Self| {
            client.connection(id).and_then(|peer| peer.session()).is_some_and(|session| !session.streams.is_empty())
        };
        self.until(self.patience(id), |client| endpoint(client).is_some() || !has_stream(client) || client.is_lost(id))
            .await;
        self.errands.remove(&ticket);
        match endpoint(self) {
            Some(endpoint) if self.resolve(id, &endpoint).is_some() => Ok(()),
            Some(_) => Err("the server's `endpoint` event names another origin, to which mcproof sends nothing"
                .to_owned()
                .into()),
            None => Err(self.diagnose(id, "GET", &Value::Null)),
        }
    }

    async fn discover(&mut self, id: ConnectionId) -> Result<(), Refusal> {
        let ticket = self.put(id, Method::Discover, Value::Null);
        if self.is_ignored(id, ticket).await {
            return Err(Refusal::explicit("the server ignores `server/discover`"));
        }
        self.wait(ticket).await;
        let reply = self.take_reply(ticket);
        let result = &reply["result"];
        if result.get("supportedVersions").or(result.get("resultType")).is_some() {
            self.name_server(&result["_meta"][wire::SERVER_INFO]);
            return self.confirm_revision(id, result).await;
        }
        let refusal = self.diagnose(id, "server/discover", &reply);
        // A server may be stateless and only lack this one method.
        if reply["error"]["code"] == wire::METHOD_NOT_FOUND {
            let listed = self.ask(id, Method::ListTools, Value::Null).await;
            if listed["result"]["resultType"].is_string() {
                return Ok(());
            }
        }
        Err(refusal)
    }

    /// A server may answer `server/discover` only to say which older revisions it speaks.
    async fn confirm_revision(&mut self, id: ConnectionId, discovery: &Value) -> Result<(), Refusal> {
        let versions = wire::items(&discovery["supportedVersions"]);
        if versions.is_empty() || versions.iter().any(|version| version == self.revision.date()) {
            return Ok(());
        }

        // One that serves the revision all the same has only left it out of its list.
        if self.ask(id, Method::ListTools, Value::Null).await["result"].is_object() {
            return Ok(());
        }
        let listed = wire::clip(&discovery["supportedVersions"].to_string(), 200);
        Err(Refusal::explicit(format!("the server supports only {listed}")))
    }

    /// A legacy server may say nothing to `server/discover`. It is not just slow if it answers a later ping.
    async fn is_ignored(&mut self, id: ConnectionId, discovery: OperationId) -> bool {
        let has_legacy_side = self.model.state().speaks_legacy() == Some(true) && self.transport == Transport::Stdio;
        let Some(startup) = self.startup.filter(|_| has_legacy_side && self.server_name.is_none()) else {
            return false;
        };
        let is_over = |client: &Self, ticket| !client.errands.contains_key(&ticket) || client.is_lost(id);
        if self.until(startup * 2 + STREAM_PATIENCE, |client| is_over(client, discovery)).await {
            return false;
        }
        let ping = self.put(id, Method::Ping, Value::Null);
        self.until(self.patience(id), |client| is_over(client, discovery) || is_over(client, ping)).await;
        is_over(self, ping) && !self.until(self.config.timeout, |client| is_over(client, discovery)).await
    }

    fn put(&mut self, id: ConnectionId, method: Method, params: Value) -> OperationId {
        let message = self.request(id, method.name(), params, None, &Value::Null);
        self.send(id, Outgoing::message(message).by_reflex().keeping_reply())
    }

    async fn ask(&mut self, id: ConnectionId, method: Method, params: Value) -> Value {
        let ticket = self.put(id, method, params);
        self.wait(ticket).await;
        self.take_reply(ticket)
    }

    fn name_server(&mut self, info: &Value) {
        self.server_name = self.server_name.take().or_else(|| name_of(info));
    }
}

pub async fn perform(client: &mut Client, id: ConnectionId) -> Result<Revision, Refusal> {
    client.handshake(id).await
}
pub fn initialize_params(client: &Client, id: ConnectionId, changes: &Value) -> Value {
    client.initialize_params(id, changes)
}
pub async fn complete_initialize(client: &mut Client, id: ConnectionId) {
    client.complete_initialize(id).await
}
pub async fn open_event_stream(client: &mut Client, id: ConnectionId) -> Result<(), Refusal> {
    client.open_event_stream(id).await
}
