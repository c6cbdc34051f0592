//! Finding out where a protected server has its users sign in.

use super::{Client, OpenConnection, Overrides};
use http::{HeaderValue, header};
use mcproof_model::{
    ConnectionId, Credentials, EventKind, HttpTarget, Phase, Revision, mirror,
    rules::server::{
        resource_metadata::WELL_KNOWN,
        sign_in::{AUTHORIZE, SERVER_METADATA},
    },
};
use url::Position;

impl Client {
    /// Fetches the protected resource metadata as a client would: from the challenge, else from well-known paths.
    pub async fn discover_authorization(&mut self, connection: ConnectionId) {
        if !self.model.asks_for_token() && !self.has_heard_401() {
            return;
        }
        let Some(session) = self.connection(connection).and_then(OpenConnection::session) else { return };
        let endpoint = &session.pool.dialer.url;

        let named = self.journal.events().find_map(|event| match &event.kind {
            EventKind::Head(_, _, headers) => mirror::challenge_parameter(headers, "resource_metadata"),
            _ => None,
        });
        let paths = [format!("{WELL_KNOWN}{}", endpoint.path().trim_end_matches('/')), WELL_KNOWN.into()];
        let targets = match named {
            _ if self.revision == Revision::V2025_03_26 => [SERVER_METADATA, AUTHORIZE]
                .map(|path| HttpTarget::WellKnownMetadata { path: path.into(), last: false })
                .to_vec(),
            Some(url) => self.resolve(connection, &url).map(|_| HttpTarget::NamedMetadata(url)).into_iter().collect(),
            None => paths.map(|path| HttpTarget::WellKnownMetadata { last: path == WELL_KNOWN, path }).to_vec(),
        };

        // The model is shown `Host`, so that it can tell whether the metadata describes this server.
        // One that the user gave takes its place, and is not shown.
        let host = mirror::encode(&endpoint[Position::BeforeHost..Position::AfterPort]);
        let host = (!self.config.headers[0].contains_key(header::HOST)).then_some(host);
        let accept = HeaderValue::from_static(mirror::JSON);
        let headers = vec![(header::HOST, host), (header::ACCEPT, Some(accept)), (mirror::SESSION, None)];
        let overrides = Overrides { headers, credentials: Credentials::Absent, ..Overrides::default() };

        for target in targets {
            let ticket = self.fetch(connection, http::Method::GET, Some(target), &overrides);
            self.wait(ticket).await;
            if self.model.ledger().was_exercised(&mcproof_model::rules::server::authorization::METADATA_SERVED) {
                break;
            }
        }

        // If the metadata was refused, this shows whether everything else is too.
        if self.state_of(connection).is_some_and(|view| view.phase() == Phase::Ready) {
            let ticket = self.ping(connection);
            self.wait(ticket).await;
        }
    }

    fn has_heard_401(&self) -> bool {
        self.journal.events().any(|event| matches!(event.kind, EventKind::Head(_, 401, _)))
    }
}

pub async fn discover_authorization(client: &mut Client, id: ConnectionId) {
    client.discover_authorization(id).await
}
