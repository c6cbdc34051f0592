//! The opening of each era, and the diagnosis of a server that does not answer it.

use super::{
    Client, Outgoing, Overrides, Ticket,
    connect::{client_info, with_stderr},
    streams::RATE_LIMITED,
};
use mcproof_model::{ConnectionId, End, Method, Revision, Transport, What, mirror, wire};
use serde_json::{Value, json};
use std::time::Duration;

/// Some servers send the head of a stream only with its first event.
const STREAM_PATIENCE: Duration = Duration::from_millis(300);

/// Why a handshake failed.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub message: String,
    /// Whether the server itself said no, so that another era or transport is worth a try.
    pub is_explicit: bool,
    /// Whether no other way of opening could fare better.
    pub is_final: bool,
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self { message, is_explicit: false, is_final: true }
    }
}

/// The name and version that a server or client gives.
pub fn name_of(info: &Value) -> Option<String> {
    Some(wire::clip(format!("{} {}", info["name"].as_str()?, wire::text(&info["version"])).trim(), 80))
}

impl Client {
    /// The params of `initialize`, with any of them replaced.
    pub fn initialize_params(&self, id: ConnectionId, changes: &Value) -> Value {
        let capabilities = self.peer(id).map(|peer| peer.capabilities.clone());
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
            return Err(Refusal { message, is_explicit: true, is_final: false });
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
            self.await_head(ticket).await;
        }
    }

    /// Waits, but not for long, until a GET has been answered.
    pub async fn await_head(&mut self, ticket: Ticket) {
        self.until(STREAM_PATIENCE, |client| !client.errands.contains_key(&ticket)).await;
        self.errands.remove(&ticket);
    }

    /// HTTP+SSE: opens the stream, whose first event says where to post.
    pub async fn open_event_stream(&mut self, id: ConnectionId) -> Result<(), Refusal> {
        let ticket = self.fetch(id, http::Method::GET, None, &Overrides::default());
        let endpoint = |client: &Self| client.peer(id).and_then(|peer| peer.session()?.endpoint.clone());
        let has_stream = |client: &Self| {
            client.peer(id).and_then(|peer| peer.session()).is_some_and(|session| !session.streams.is_empty())
        };
        self.until(self.config.timeout, |client| {
            endpoint(client).is_some() || !has_stream(client) || client.is_lost(id)
        })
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
            return Err(Refusal {
                message: "the server ignores `server/discover`".into(),
                is_explicit: true,
                is_final: false,
            });
        }
        self.wait(ticket).await;
        let reply = self.take_reply(ticket);
        let result = &reply["result"];
        if result.get("supportedVersions").or(result.get("resultType")).is_some() {
            self.name_server(&result["_meta"][wire::SERVER_INFO]);
            return Ok(());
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

    /// A legacy server may say nothing to `server/discover`. An answer to a later ping shows that without a time-out.
    async fn is_ignored(&mut self, id: ConnectionId, discovery: Ticket) -> bool {
        let has_legacy_side = self.model.state().speaks_legacy() == Some(true) && self.transport == Transport::Stdio;
        let Some(startup) = self.startup.filter(|_| has_legacy_side && self.server_name.is_none()) else {
            return false;
        };
        let is_over = |client: &Self, ticket| !client.errands.contains_key(&ticket) || client.is_lost(id);
        if self.until(startup * 2 + STREAM_PATIENCE, |client| is_over(client, discovery)).await {
            return false;
        }
        let ping = self.put(id, Method::Ping, Value::Null);
        self.until(self.config.timeout, |client| is_over(client, discovery) || is_over(client, ping)).await;
        !self.until(STREAM_PATIENCE, |client| is_over(client, discovery)).await
    }

    fn put(&mut self, id: ConnectionId, method: Method, params: Value) -> Ticket {
        let message = self.request(id, method.name(), params, None, &Value::Null);
        self.send(id, Outgoing::message(message).by_reflex().kept())
    }

    async fn ask(&mut self, id: ConnectionId, method: Method, params: Value) -> Value {
        let ticket = self.put(id, method, params);
        self.wait(ticket).await;
        self.take_reply(ticket)
    }

    fn name_server(&mut self, info: &Value) {
        self.server_name = self.server_name.take().or_else(|| name_of(info));
    }

    /// Says why there was no usable answer, from what came instead.
    fn diagnose(&self, id: ConnectionId, what: &str, reply: &Value) -> Refusal {
        let events = || self.journal.events().filter(|event| event.connection == id).map(|event| &event.what);
        let head = events()
            .find_map(|event| if let What::Head(_, status, headers) = event { Some((*status, headers)) } else { None });
        let broken = events()
            .find_map(|event| if let What::StreamEnded(_, End::Broken(why)) = event { Some(why) } else { None });
        let output =
            events().filter_map(|event| if let What::Received(frame, _) = event { Some(&frame.bytes) } else { None });
        let output = output.filter(|bytes| !bytes.trim_ascii().is_empty()).last();
        let output =
            output.map(|bytes| wire::clip(String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).trim(), 160));
        let wrote = output.map(|text| format!("; it sent {text:?}")).unwrap_or_default();
        let error = &reply["error"];
        let (message, is_explicit, is_final) = match (head, &self.loss) {
            (Some((401, _)), _) if self.config.headers[0].is_empty() => (
                "the server asks for credentials (HTTP 401); pass them with --header 'Authorization: Bearer ${TOKEN}'"
                    .into(),
                true,
                true,
            ),
            (Some((status @ (401 | 403), _)), _) => {
                (format!("the server refused access (HTTP {status}){wrote}"), true, true)
            }
            (Some((429, _)), _) => (RATE_LIMITED.into(), true, true),
            (Some((status @ 300..=399, headers)), _) => {
                let location = mirror::header(headers, http::header::LOCATION);
                (
                    format!(
                        "the server redirects (HTTP {status}) to {location}; if you trust that address, give it as --url"
                    ),
                    true,
                    true,
                )
            }
            _ if error.is_object() => (
                format!("the server answered `{what}` with the error {}", wire::clip(&error.to_string(), 300)),
                true,
                false,
            ),
            (Some((status, headers)), _) if mirror::has_media_type(headers, "text/html") => (
                format!(
                    "the URL gives an HTML page (HTTP {status}), so it is not an MCP endpoint; those often end in /mcp"
                ),
                true,
                false,
            ),
            (Some((404, _)), _) => {
                ("there is nothing at the URL (HTTP 404); MCP endpoints often end in /mcp or /sse".into(), true, false)
            }
            (Some((status, _)), _) => (
                format!("the server answered `{what}` with HTTP {status}, and not as an MCP server{wrote}"),
                true,
                false,
            ),
            (_, Some((how, _))) => (format!("the server {how} before it answered `{what}`{wrote}"), false, false),
            _ if broken.is_some() => {
                (format!("the connection failed: {}", broken.map_or("", String::as_str)), false, false)
            }
            _ if wrote.is_empty() => {
                let limit = humantime::format_duration(self.config.startup_timeout);
                (
                    format!(
                        "the server did not answer `{what}` in {limit}; if it is slow to start, raise --startup-timeout"
                    ),
                    false,
                    false,
                )
            }
            _ => (format!("the server did not answer `{what}` as an MCP server would{wrote}"), false, false),
        };
        let stderr = self.loss.as_ref().map_or_else(|| self.stderr(id), |(_, stderr)| stderr.clone());
        Refusal { message: with_stderr(message, &stderr), is_explicit, is_final }
    }
}
