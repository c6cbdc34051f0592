//! What is odd about the headers of an HTTP request.

use crate::{
    Credentials, Digest, HttpRequest, Method, Oddity, Revision, Transport, mirror, protocol::step::Step, wire,
};
use http::{HeaderMap, header};
use serde_json::Value;

/// Features of a request's headers that its oddity does not tell, and that bear on the answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Quirks {
    /// A mirrored header is in its base64 form.
    pub base64: bool,
    /// An argument that is marked for a header has no value, and so no header.
    pub omits_param: bool,
    /// A mirrored integer is written with a decimal point.
    pub decimal_point: bool,
    /// A stateless request has `Mcp-Session-Id`, left over from the legacy era.
    pub session: bool,
    /// The same for `Last-Event-ID`.
    pub last_event_id: bool,
    pub is_capitalized: bool,
    pub credentials: Credentials,
    pub version: VersionHeader,
    pub origin: Option<Digest>,
    /// `Host` names the same site as `Origin`, as it does once a web page has rebound its name to the server.
    pub is_rebound: bool,
}

/// What the version header of a stateless request names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum VersionHeader {
    InUse,
    Legacy,
    #[default]
    Other,
}

/// The oddities found so far. Any two are `Several`.
#[derive(Default)]
struct Found(Option<Oddity>);

impl Found {
    fn add(&mut self, oddity: Oddity) {
        self.0 = Some(if self.0.is_some() { Oddity::Several } else { oddity });
    }
}

pub(in crate::protocol) fn headers(step: &Step, request: &HttpRequest, body: &Value) -> (Option<Oddity>, Quirks) {
    if !request.target.is_endpoint() {
        return (None, Quirks::default());
    }

    let headers = &request.headers;
    let mut found = Found::default();
    let mut quirks = Quirks {
        is_capitalized: request.is_capitalized,
        credentials: request.credentials,
        origin: headers.get(header::ORIGIN).map(|origin| Digest::of(origin.as_bytes())),
        is_rebound: is_rebound(headers),
        ..Quirks::default()
    };

    of_any_request(request, &mut found);
    if step.is_modern() {
        of_stateless_request(step, headers, body, &mut found, &mut quirks);
    } else if step.transport() == Transport::Http {
        of_session_id(step, headers, &mut found);
        of_session_version(step, headers, body, &mut found);
    }
    (found.0, quirks)
}

fn is_rebound(headers: &HeaderMap) -> bool {
    let Some((_, site)) = mirror::header(headers, header::ORIGIN).split_once("://") else { return false };
    site.eq_ignore_ascii_case(mirror::header(headers, header::HOST))
}

fn version_in(headers: &HeaderMap) -> Option<&str> {
    headers.contains_key(mirror::VERSION).then(|| mirror::header(headers, mirror::VERSION))
}

fn of_any_request(request: &HttpRequest, found: &mut Found) {
    let headers = &request.headers;
    if headers.contains_key(header::ORIGIN) && !mirror::is_loopback(mirror::header(headers, header::ORIGIN)) {
        found.add(Oddity::ForeignOrigin);
    }

    match request.credentials {
        Credentials::Absent => found.add(Oddity::NoCredentials),
        Credentials::Invalid | Credentials::Expired | Credentials::Unsigned | Credentials::OtherAudience => {
            found.add(Oddity::InvalidCredentials);
        }
        Credentials::Malformed => found.add(Oddity::MalformedCredentials),
        Credentials::Own | Credentials::InQuery => {}
    }

    let is_post = request.verb == http::Method::POST;
    let accept = mirror::header(headers, header::ACCEPT);
    let speaks_json = accept.contains(mirror::JSON) && mirror::has_media_type(headers, mirror::JSON);
    if !accept.contains(mirror::EVENT_STREAM) || is_post && !speaks_json {
        found.add(Oddity::InvalidMediaType);
    }

    if !is_post && request.verb != http::Method::GET && request.verb != http::Method::DELETE {
        found.add(Oddity::UnknownVerb);
    }
}

fn of_stateless_request(step: &Step, headers: &HeaderMap, body: &Value, found: &mut Found, quirks: &mut Quirks) {
    let version = version_in(headers);
    quirks.version = match version.and_then(Revision::of) {
        Some(revision) if revision == step.revision() => VersionHeader::InUse,
        Some(revision) if !revision.is_modern() => VersionHeader::Legacy,
        _ => VersionHeader::Other,
    };
    quirks.session = headers.contains_key(mirror::SESSION);
    quirks.last_event_id = headers.contains_key(mirror::LAST_EVENT_ID);

    // Only a request is mirrored in headers.
    if body.get("id").is_none() || !body["method"].is_string() {
        return;
    }

    if let Some(in_body) = body["params"]["_meta"][wire::PROTOCOL_VERSION].as_str() {
        match version {
            None => found.add(Oddity::MissingVersionHeader),
            Some(version) if version != in_body => found.add(Oddity::WrongVersionHeader),
            Some(_) => {}
        }
    }
    of_mirrored_headers(step, headers, body, found, quirks);
}

fn of_mirrored_headers(step: &Step, headers: &HeaderMap, body: &Value, found: &mut Found, quirks: &mut Quirks) {
    let marked = step.connection.catalog.marked_params(body);
    let expected = mirror::expected(body, marked);
    quirks.omits_param = marked.iter().any(|param| expected.iter().all(|(name, _)| *name != param.header));

    for (name, text) in expected {
        let (missing, wrong) = mirror::oddities(&name);
        let is_base64 = mirror::unwrap(mirror::header(headers, &name)).is_some();
        quirks.base64 |= is_base64;

        match headers.get(&name).map(mirror::decode) {
            None => found.add(missing),
            Some(None) => found.add(Oddity::InvalidHeader),
            // The base64 form is not defined for the method.
            Some(Some(_)) if is_base64 && name == mirror::METHOD => found.add(Oddity::Several),
            Some(Some(sent)) => {
                quirks.decimal_point |= sent != text;
                if !mirror::agrees(&sent, &text) {
                    found.add(wrong);
                }
            }
        }
    }
}

fn of_session_id(step: &Step, headers: &HeaderMap, found: &mut Found) {
    let own = step.connection.streams.session;
    let Some(named) = headers.get(mirror::SESSION).map(|id| Digest::of(id.as_bytes())) else {
        if own.is_some() {
            found.add(Oddity::MissingSession);
        }
        return;
    };

    let link = &step.connection.link;
    match step.server.sessions.get(&named) {
        Some(session) if session.deleted.is_some() => found.add(Oddity::EndedSession),
        _ if own == Some(named) => {}
        Some(session) if session.process != link.process => found.add(Oddity::LostSession),
        Some(session) if session.caller != link.caller => found.add(Oddity::ForeignSession),
        _ => found.add(Oddity::UnknownSession),
    }
}

fn of_session_version(step: &Step, headers: &HeaderMap, body: &Value, found: &mut Found) {
    let is_negotiated = step.connection.offers().is_some() && body["method"] != Method::Initialize.name();
    if !is_negotiated {
        return;
    }

    match version_in(headers) {
        Some(version) if version == step.revision().date() => {}
        // The specification does not say what a real version other than the session's has to draw.
        Some(version) if Revision::of(version).is_some() => found.add(Oddity::Several),
        Some(_) => found.add(Oddity::WrongVersionHeader),
        None if step.revision() >= Revision::V2025_06_18 => found.add(Oddity::MissingVersionHeader),
        None => {}
    }
}
