//! Finding out where a protected server has its users sign in.

use super::{Client, Overrides, Peer};
use http::{HeaderValue, header};
use mcproof_model::{
    ConnectionId, Credentials, HttpTarget, Revision, What, mirror,
    rules::sign_in::{AUTHORIZE, SERVER_METADATA},
};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

impl Client {
    /// Fetches the protected resource metadata as a client would: from the challenge, else from well-known paths.
    pub async fn discover_authorization(&mut self, connection: ConnectionId) {
        let challenge = self.journal.events().find_map(|event| match &event.what {
            What::Head(_, 401, headers) => {
                Some(mirror::challenge_parameter(headers, "resource_metadata").map(String::from))
            }
            _ => None,
        });
        let (Some(named), Some(session)) = (challenge, self.peer(connection).and_then(Peer::session)) else { return };
        let paths =
            [format!("{WELL_KNOWN}{}", session.pool.dialer.url.path().trim_end_matches('/')), WELL_KNOWN.into()];
        let targets = match named {
            _ if self.revision == Revision::R2 => [SERVER_METADATA, AUTHORIZE]
                .map(|path| HttpTarget::WellKnownMetadata { path: path.into(), last: false })
                .to_vec(),
            Some(url) => self.resolve(connection, &url).map(|_| HttpTarget::NamedMetadata(url)).into_iter().collect(),
            None => paths.map(|path| HttpTarget::WellKnownMetadata { last: path == WELL_KNOWN, path }).to_vec(),
        };
        let headers = vec![(header::ACCEPT, Some(HeaderValue::from_static(mirror::JSON))), (mirror::SESSION, None)];
        let overrides = Overrides { headers, credentials: Credentials::Absent };
        for target in targets {
            let ticket = self.fetch(connection, http::Method::GET, Some(target), &overrides);
            self.wait(ticket).await;
            if self.model.ledger().was_exercised(&mcproof_model::rules::authorization::METADATA_SERVED) {
                break;
            }
        }
    }
}
