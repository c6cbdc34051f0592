//! What an HTTP error status proves.
//!
//! A token or a session may expire at any moment, and a firewall may shut a client out. So a status that one of those
//! would explain counts against the server only once it has served an ordinary request after it.

use super::{authorization, correlation, origin, sessions, sign_in, streams::wrong_answer, version_header};
use crate::{
    Caller, Digest, HttpTarget, Mark, Oddity, Rule,
    finding::Breach,
    protocol::{PendingRequest, Provocation, Purpose, Response, Stream},
    rules::Judge,
    status::{is_from_gateway, is_turned_away},
    wire::{self, RequestId},
};
use http::{HeaderMap, header::WWW_AUTHENTICATE};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    /// The latest refusal of each kind that is waiting for such a request.
    unexplained: Vec<Refusal>,
}

/// The error status that an odd HTTP request got. A request for metadata counts as one without credentials.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Refusal {
    pub oddity: Oddity,
    pub status: u16,
    pub request: Provocation,
    pub head: Mark,
    pub session: Option<Digest>,
    pub origin: Option<Digest>,
    target: HttpTarget,
    caller: Caller,
    /// The order of the last message sent by the time that it came.
    order: u32,
}

impl Refusal {
    fn is_of_metadata(&self) -> bool {
        !self.target.is_endpoint()
    }

    fn is_as_expected(&self) -> bool {
        expectation(self.oddity).is_some_and(|(_, allowed)| allowed.contains(&self.status))
    }
}

/// The rule that names a status for a request with this oddity, and the statuses that it allows.
fn expectation(oddity: Oddity) -> Option<(&'static Rule, &'static [u16])> {
    match oddity {
        Oddity::ForeignOrigin => Some((&origin::ORIGIN_403, &[403])),
        Oddity::NoCredentials => Some((&authorization::MISSING_401, &[401])),
        Oddity::InvalidCredentials => Some((&authorization::INVALID_401, &[401])),
        Oddity::MalformedCredentials => Some((&sign_in::MALFORMED_400, &[400, 401])),
        Oddity::MissingSession => Some((&sessions::MISSING_400, &[400])),
        Oddity::EndedSession | Oddity::LostSession => Some((&sessions::ENDED_404, &[404])),
        _ => None,
    }
}

pub(crate) fn on_head(judge: &mut Judge, stream: &Stream, status: u16, headers: &HeaderMap) {
    let oddity = match stream.oddity {
        Some(oddity) if stream.is_refused() => oddity,
        Some(_) => return,
        None if stream.is_refused() && !stream.is_for_endpoint() => Oddity::NoCredentials,
        None => return on_ordinary_request(judge, stream, status),
    };

    let refusal = Refusal {
        oddity,
        status,
        request: stream.provocation.clone(),
        head: judge.mark,
        session: stream.session,
        origin: stream.quirks.origin,
        target: stream.target.clone(),
        caller: judge.connection.link.caller,
        order: judge.process.sent(),
    };
    if !is_judged(stream, &refusal) {
        return;
    }

    if may_have_another_cause(&refusal, headers) {
        hold_back(judge, refusal);
    } else {
        on_refusal(judge, &refusal);
    }
}

/// Whether any rule has a say on the refusal.
fn is_judged(stream: &Stream, refusal: &Refusal) -> bool {
    if expectation(refusal.oddity).is_none() || is_from_gateway(refusal.status) {
        return false;
    }
    if refusal.is_of_metadata() {
        return refusal.status >= 400;
    }
    if refusal.is_as_expected() {
        return true;
    }

    // A check of Host may come before that of Origin, and has its own status.
    if stream.quirks.is_rebound {
        return false;
    }

    // A server need not have GET or DELETE, and may refuse the verb before it looks at anything else.
    if stream.is_get() || stream.purpose == Purpose::Delete {
        let is_for_ended_session = matches!(refusal.oddity, Oddity::EndedSession | Oddity::LostSession);
        return is_for_ended_session && !matches!(refusal.status, 405 | 409);
    }
    true
}

fn may_have_another_cause(refusal: &Refusal, headers: &HeaderMap) -> bool {
    let gives_its_reason = refusal.oddity.is_about_credentials() && headers.contains_key(WWW_AUTHENTICATE);
    let is_right = refusal.is_as_expected() && !refusal.is_of_metadata();
    if is_right || gives_its_reason {
        return false;
    }

    let may_have_expired = refusal.status == 404 && refusal.session.is_some();
    may_have_expired || is_turned_away(refusal.status)
}

fn hold_back(judge: &mut Judge, refusal: Refusal) {
    // No status is wrong for a scheme of the server's own.
    let may_be_own_scheme = refusal.oddity.is_about_credentials() && !authorization::binds(judge);
    if !refusal.is_of_metadata()
        && !may_be_own_scheme
        && let Some((rule, _)) = expectation(refusal.oddity)
    {
        let (what, status) = (refusal.oddity.describe(), refusal.status);
        judge.doubt(rule, format!("The server answered {what} with HTTP {status}, perhaps for another reason."));
    }

    let unexplained = &mut judge.memory.process.refusals.unexplained;
    unexplained.retain(|older| older.oddity != refusal.oddity || older.is_of_metadata() != refusal.is_of_metadata());
    unexplained.push(refusal);
}

/// An ordinary request is the control for the odd ones before it. If it is served, they were refused for their
/// oddity. If it is refused in the same way, they show nothing.
fn on_ordinary_request(judge: &mut Judge, stream: &Stream, status: u16) {
    let Some(request) = judge.connection.first_request_of(stream) else { return };
    let caller = judge.connection.link.caller;

    let is_decided = |refusal: &mut Refusal| {
        let is_same_session = refusal.status != 404 || refusal.session == stream.session;
        let is_control = refusal.order < request.order && refusal.caller == caller && is_same_session;
        is_control && (stream.is_served() || status == refusal.status)
    };
    let decided: Vec<_> = judge.memory.process.refusals.unexplained.extract_if(.., is_decided).collect();

    if stream.is_served() {
        for refusal in decided {
            judge.provocation = refusal.request.clone();
            on_refusal(judge, &refusal);
        }
    }
}

/// The request was refused for its oddity.
fn on_refusal(judge: &mut Judge, refusal: &Refusal) {
    if refusal.is_of_metadata() {
        return authorization::on_metadata_absent(judge, &refusal.target, refusal.status, refusal.head);
    }

    let Some((rule, allowed)) = expectation(refusal.oddity) else { return };
    let wrong = if refusal.is_as_expected() { None } else { Some(wrong_status(refusal, allowed)) };

    if refusal.oddity.is_about_credentials() {
        return authorization::on_refusal(judge, refusal, rule, wrong);
    }
    if refusal.oddity == Oddity::ForeignOrigin {
        origin::on_refusal(judge, refusal);
    }

    match wrong {
        Some(wrong) => judge.fail(rule, sessions::with_history(judge, refusal, wrong)),
        None => judge.pass(rule),
    }
}

fn wrong_status(refusal: &Refusal, allowed: &[u16]) -> Breach {
    let allowed: Vec<_> = allowed.iter().map(u16::to_string).collect();
    wrong_answer(refusal.oddity.describe(), refusal.status, &allowed.join(" or ")).citing([refusal.head])
}

/// Judges the id of a JSON-RPC error that came under an error status.
///
/// A request may be refused for its headers before its body is read, and then its id is unknown. So only errors that
/// speak of the request itself are judged.
pub(crate) fn on_body(judge: &mut Judge, response: &Response, message: &Value) {
    let request = response.request;
    let Some(stream) = request.stream.and_then(|id| judge.connection.streams.get(id)) else { return };
    let Some(code) = response.code() else { return };
    if !stream.is_refused() || stream.purpose != Purpose::Requests {
        return;
    }
    version_header::note_error(judge, request, code);

    let is_about_transport = response.is_turned_away() || stream.quirks.session;
    if is_about_transport || !request.has_id || request.may_go_unanswered() {
        return;
    }

    let id = &message["id"];
    let owes_id = if id.is_null() { shows_body_was_read(request, code) } else { is_about_request(request, code) };
    if owes_id && RequestId::of(id).as_ref() != Some(response.id) {
        correlation::on_wrong_id(judge, message, Some(response.id));
    }
}

fn is_about_request(request: &PendingRequest, code: i64) -> bool {
    match code {
        wire::HEADER_MISMATCH | wire::UNSUPPORTED_VERSION | wire::MISSING_CAPABILITY => true,
        wire::METHOD_NOT_FOUND | wire::INVALID_PARAMS => !request.oddity.is_some_and(Oddity::is_http),
        _ => false,
    }
}

fn shows_body_was_read(request: &PendingRequest, code: i64) -> bool {
    match request.oddity {
        Some(Oddity::WrongMethodHeader | Oddity::WrongNameHeader | Oddity::WrongParamHeader) => {
            code == wire::HEADER_MISMATCH
        }
        Some(Oddity::UnknownMethod) => code == wire::METHOD_NOT_FOUND,
        Some(oddity) if oddity.is_malformed() => false,
        _ => matches!(code, wire::METHOD_NOT_FOUND | wire::INVALID_PARAMS | wire::MISSING_CAPABILITY),
    }
}
