//! Finds out where a protected server has its users sign in.

use super::{
    Client, Overrides,
    http::{BodilessRequest, HttpSession},
};
use crate::monitor::Initiator;
use http::{HeaderValue, header};
use mcproof_model::{
    ConnectionId, Credentials, EventKind, HttpTarget, Phase, Revision, mirror,
    rules::server::authorization::METADATA_SERVED,
    well_known::{AUTHORIZE, SERVER_METADATA, WELL_KNOWN},
};
use url::{Position, Url};

/// Fetches the metadata of a server that has asked for a token, as a client would before it signs in.
pub async fn discover_authorization(client: &mut Client, connection: ConnectionId) {
    let has_heard_401 =
        || client.monitor.journal().events().any(|event| matches!(event.kind, EventKind::Head(_, 401, _)));
    if !client.model().asks_for_token() && !has_heard_401() {
        return;
    }
    let Some(session) = client.connections.http(connection) else { return };

    let overrides = metadata_overrides(client, session.url());
    for target in metadata_targets(client, session) {
        let request = BodilessRequest {
            target: Some(target),
            overrides: overrides.clone(),
            initiator: Initiator::Step,
            ..BodilessRequest::new(http::Method::GET)
        };
        let operation = request.send(client, connection);
        client.wait(operation).await;

        if client.model().ledger().was_exercised(&METADATA_SERVED) {
            break;
        }
    }

    // If the metadata was refused, this shows whether everything else is too.
    if client.state_of(connection).is_some_and(|state| state.phase() == Phase::Ready) {
        let ping = client.ping(connection);
        client.wait(ping).await;
    }
}

/// Where to look, in order: at the URL in the server's challenge, or else at the well-known paths.
fn metadata_targets(client: &Client, session: &HttpSession) -> Vec<HttpTarget> {
    // In this revision the MCP server is its own authorization server, and has no metadata as a resource.
    if client.revision == Revision::V2025_03_26 {
        let paths = [SERVER_METADATA, AUTHORIZE];
        return paths.map(|path| HttpTarget::WellKnownMetadata { path: path.into(), last: false }).to_vec();
    }

    let named = client.monitor.journal().events().find_map(|event| match &event.kind {
        EventKind::Head(_, _, headers) => mirror::challenge_parameter(headers, "resource_metadata"),
        _ => None,
    });
    match named {
        Some(url) if session.resolve(&url).is_some() => vec![HttpTarget::NamedMetadata(url)],
        // mcproof sends nothing to another origin.
        Some(_) => Vec::new(),
        None => {
            let paths = [format!("{WELL_KNOWN}{}", session.url().path().trim_end_matches('/')), WELL_KNOWN.into()];
            paths.map(|path| HttpTarget::WellKnownMetadata { last: path == WELL_KNOWN, path }).to_vec()
        }
    }
}

/// Metadata is fetched as JSON, with no token and no session.
fn metadata_overrides(client: &Client, endpoint: &Url) -> Overrides {
    // The model is shown `Host`, so that it can tell whether the metadata describes this server. One that the user
    // gave takes its place, and is not shown.
    let host = if client.config.headers[0].contains_key(header::HOST) {
        None
    } else {
        Some(mirror::encode(&endpoint[Position::BeforeHost..Position::AfterPort]))
    };

    let accept = HeaderValue::from_static(mirror::JSON);
    let headers = vec![(header::HOST, host), (header::ACCEPT, Some(accept)), (mirror::SESSION, None)];
    Overrides { headers, credentials: Credentials::Absent, ..Overrides::default() }
}
