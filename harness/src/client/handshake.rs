//! Opens the conversation: with `initialize` in a legacy revision, and with `server/discover` in a stateless one.

use super::{
    Client, OpenConnection, Outgoing, Refusal,
    connection::client_info,
    http::{BodilessRequest, HttpSession},
    refusal::diagnose,
    timeouts,
};
use crate::{monitor::implementation_name, session::OperationId};
use mcproof_model::{ConnectionId, Method, Revision, Transport, wire};
use serde_json::{Value, json};
use std::time::Duration;

/// A server that has not answered `server/discover` in twice its start-up time and this much more may be ignoring it.
const DISCOVERY_MARGIN: Duration = Duration::from_millis(300);
/// How much of a server's version, and of its list of versions, an error shows.
const SHOWN_OF_VERSION: usize = 40;
const SHOWN_OF_VERSIONS: usize = 200;

/// Opens the conversation, and returns the revision that the server will speak.
pub async fn perform(client: &mut Client, id: ConnectionId) -> Result<Revision, Refusal> {
    if client.revision.is_modern() {
        discover(client, id).await?;
        Ok(client.revision)
    } else {
        initialize(client, id).await
    }
}

/// The params of `initialize`, with the members of `changes` in place of the usual ones.
pub fn initialize_params(client: &Client, id: ConnectionId, changes: &Value) -> Value {
    let mut params = json!({
        "protocolVersion": client.revision.min(Revision::NEWEST_LEGACY).date(),
        "capabilities": client.connection(id).map(OpenConnection::capabilities),
        "clientInfo": client_info(),
    });

    for (key, value) in wire::members(changes) {
        params[key] = value.clone();
    }
    params
}

async fn initialize(client: &mut Client, id: ConnectionId) -> Result<Revision, Refusal> {
    let params = initialize_params(client, id, &Value::Null);
    let reply = call(client, id, Method::Initialize, params).await;
    let result = &reply["result"];
    if !result.is_object() {
        return Err(diagnose(client, id, Method::Initialize.name(), &reply));
    }

    // A result without a version is a finding, but no reason to end the run.
    let version = result["protocolVersion"].as_str().unwrap_or(client.revision.date());
    let Some(revision) = Revision::of(version).filter(|revision| !revision.is_modern()) else {
        return Err(Refusal::explicit(format!(
            "the server answered `initialize` with the version {:?}, which has no such handshake",
            wire::clip(version, SHOWN_OF_VERSION)
        )));
    };

    note_server_name(client, &result["serverInfo"]);
    complete_initialize(client, id).await;
    Ok(revision)
}

/// Does what follows a successful `initialize`: sends `notifications/initialized`, and on Streamable HTTP opens the
/// stream for the server's own messages.
pub async fn complete_initialize(client: &mut Client, id: ConnectionId) {
    let notification = wire::notification(Method::Initialized.name(), Value::Null);
    let operation = client.send(id, Outgoing::automatic(notification));
    client.wait(operation).await;

    if client.transport == Transport::Http {
        let operation = BodilessRequest::new(http::Method::GET).send(client, id);
        client.wait_for_head(operation).await;
    }
}

/// Opens the stream of the HTTP+SSE transport, whose first event says where to post messages.
pub async fn open_event_stream(client: &mut Client, id: ConnectionId) -> Result<(), Refusal> {
    let operation = BodilessRequest::new(http::Method::GET).send(client, id);
    let is_waiting = |session: &HttpSession| session.post_endpoint().is_none() && session.has_streams();
    let is_over = |client: &Client| client.is_lost(id) || !client.connections.http(id).is_some_and(is_waiting);
    client.until(timeouts::limit(client, id), is_over).await;
    client.session.stop_waiting(operation);

    if let Some(session) = client.connections.http(id)
        && let Some(endpoint) = session.post_endpoint()
    {
        return match session.resolve(endpoint) {
            Some(_) => Ok(()),
            None => Err(Refusal::hopeless(
                "the server's `endpoint` event names another origin, to which mcproof sends nothing",
            )),
        };
    }
    Err(diagnose(client, id, "GET", &Value::Null))
}

async fn discover(client: &mut Client, id: ConnectionId) -> Result<(), Refusal> {
    let discovery = start(client, id, Method::Discover);
    if is_ignored(client, id, discovery).await {
        return Err(Refusal::explicit("the server ignores `server/discover`"));
    }

    client.wait(discovery).await;
    let reply = client.take_reply(discovery);
    let result = &reply["result"];
    if result.get("supportedVersions").is_some() || result.get("resultType").is_some() {
        note_server_name(client, &result["_meta"][wire::SERVER_INFO]);
        return confirm_revision(client, id, &result["supportedVersions"]).await;
    }

    // The diagnosis reads the latest events, so it has to come before any other request.
    let refusal = diagnose(client, id, Method::Discover.name(), &reply);

    // A server may be stateless and only lack this one method.
    if reply["error"]["code"] == wire::METHOD_NOT_FOUND {
        let listed = call(client, id, Method::ListTools, Value::Null).await;
        if listed["result"]["resultType"].is_string() {
            return Ok(());
        }
    }
    Err(refusal)
}

/// A server may answer `server/discover` only to say which older revisions it speaks.
async fn confirm_revision(client: &mut Client, id: ConnectionId, supported: &Value) -> Result<(), Refusal> {
    let versions = wire::items(supported);
    if versions.is_empty() || versions.iter().any(|version| version == client.revision.date()) {
        return Ok(());
    }

    // A server that serves the revision all the same has only left it out of its list.
    if call(client, id, Method::ListTools, Value::Null).await["result"].is_object() {
        return Ok(());
    }

    let listed = wire::clip(&supported.to_string(), SHOWN_OF_VERSIONS);
    Err(Refusal::explicit(format!("the server supports only {listed}")))
}

/// A legacy server on stdio may say nothing at all to `server/discover`. If it answers a later ping, it is not just
/// slow to start, and need not be given the whole start-up time.
async fn is_ignored(client: &mut Client, id: ConnectionId, discovery: OperationId) -> bool {
    let speaks_legacy = client.model().state().speaks_legacy() == Some(true);
    let has_named_itself = client.server_name.is_some();
    if !speaks_legacy || has_named_itself || client.transport != Transport::Stdio {
        return false;
    }
    let Some(startup) = client.launcher.startup() else { return false };

    let is_over = |client: &Client, operation| !client.session.is_pending(operation) || client.is_lost(id);
    if client.until(startup * 2 + DISCOVERY_MARGIN, |client| is_over(client, discovery)).await {
        return false;
    }

    let ping = start(client, id, Method::Ping);
    client.until(timeouts::limit(client, id), |client| is_over(client, discovery) || is_over(client, ping)).await;
    is_over(client, ping) && !client.until(client.config.timeout, |client| is_over(client, discovery)).await
}

/// Sends a request that has no params, and keeps its response.
fn start(client: &mut Client, id: ConnectionId, method: Method) -> OperationId {
    let outgoing = client.automatic_request(id, method, Value::Null);
    client.send(id, outgoing.keeping_reply())
}

async fn call(client: &mut Client, id: ConnectionId, method: Method, params: Value) -> Value {
    let outgoing = client.automatic_request(id, method, params);
    client.round_trip(id, outgoing).await
}

fn note_server_name(client: &mut Client, server_info: &Value) {
    if client.server_name.is_none() {
        client.server_name = implementation_name(server_info);
    }
}
