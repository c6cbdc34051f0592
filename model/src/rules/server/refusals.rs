//! What an HTTP error status proves.
//!
//! A token or a session may expire at any moment, and a firewall may shut a client out. So a status that one of those
//! would explain counts against the server only once it has served an ordinary request after it.

use super::{
    authorization::{self, is_about_credentials},
    jsonrpc, origin, sessions, sign_in,
    streams::is_turned_away,
};
use crate::{
    Oddity, Rule,
    finding::{Breach, breach},
    judge::Judge,
    state::{PendingRequest, Purpose, Refusal, Stream},
    wire::{self, RequestId},
};
use http::{HeaderMap, header::WWW_AUTHENTICATE};
use serde_json::Value;

/// Whether a limit or a gateway answered, so that the server may never have seen the request.
pub fn is_from_gateway(status: u16) -> bool {
    matches!(status, 408 | 429 | 502..=504)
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

fn is_as_expected(refusal: &Refusal) -> bool {
    expectation(refusal.oddity).is_some_and(|(_, allowed)| allowed.contains(&refusal.status))
}

/// Whether any rule has a say on the refusal.
pub(crate) fn is_judged(stream: &Stream, refusal: &Refusal) -> bool {
    if expectation(refusal.oddity).is_none() || is_from_gateway(refusal.status) {
        return false;
    }
    if refusal.is_of_metadata() {
        return refusal.status >= 400;
    }
    if is_as_expected(refusal) {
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

pub(crate) fn may_have_another_cause(refusal: &Refusal, headers: &HeaderMap) -> bool {
    let gives_its_reason = is_about_credentials(refusal.oddity) && headers.contains_key(WWW_AUTHENTICATE);
    let is_right = is_as_expected(refusal) && !refusal.is_of_metadata();
    if is_right || gives_its_reason {
        return false;
    }

    let may_have_expired = refusal.status == 404 && refusal.session.is_some();
    may_have_expired || is_turned_away(refusal.status)
}

pub(crate) fn on_unexplained(judge: &mut Judge, refusal: &Refusal) {
    let Some((rule, _)) = expectation(refusal.oddity) else { return };
    // No status is wrong for a scheme of the server's own.
    if refusal.is_of_metadata() || is_about_credentials(refusal.oddity) && !authorization::binds(judge) {
        return;
    }
    let (what, status) = (refusal.oddity.describe(), refusal.status);
    judge.doubt(rule, format!("The server answered {what} with HTTP {status}, perhaps for another reason."));
}

/// The request was refused for its oddity.
pub(crate) fn on_refusal(judge: &mut Judge, refusal: &Refusal) {
    if refusal.is_of_metadata() {
        return authorization::on_metadata_absent(judge, &refusal.target, refusal.status, refusal.head);
    }
    let Some((rule, allowed)) = expectation(refusal.oddity) else { return };
    let wrong = (!is_as_expected(refusal)).then(|| wrong_status(refusal, allowed));

    if is_about_credentials(refusal.oddity) {
        authorization::on_refusal(judge, refusal, rule, wrong);
        return;
    }
    if refusal.oddity == Oddity::ForeignOrigin {
        origin::on_refusal(judge);
    }
    match wrong {
        Some(wrong) => judge.fail(rule, sessions::with_history(judge, refusal, wrong)),
        None => judge.pass(rule),
    }
}

fn wrong_status(refusal: &Refusal, allowed: &[u16]) -> Breach {
    let allowed: Vec<_> = allowed.iter().map(u16::to_string).collect();
    let (what, status) = (refusal.oddity.describe(), refusal.status);
    let text = format!("The server answered {what} with HTTP {status}, not {}.", allowed.join(" or "));
    breach(text).at("status").citing([refusal.head])
}

/// Whether an error status alone will not do. A well-formed request gets a JSON-RPC response whatever it names, though
/// what belongs to another caller may be refused as access is.
pub(crate) fn is_owed_a_response(request: &PendingRequest) -> bool {
    let is_excused =
        |oddity: Oddity| oddity.is_malformed() || matches!(oddity, Oddity::ForeignTask | Oddity::ForeignState);
    // Each of these has a rule of its own.
    let has_unusual_headers = request.quirks.is_capitalized || request.quirks.session || request.quirks.last_event_id;

    request.is_awaited() && !has_unusual_headers && !request.oddity.is_some_and(is_excused)
}

/// Judges the id of an error that came under an error status.
///
/// A request may be refused for its headers before its body is read, and then its id is unknown. So only errors that
/// speak of the request itself are judged.
pub(crate) fn on_error(
    judge: &mut Judge,
    stream: &Stream,
    request: &RequestId,
    pending: &PendingRequest,
    message: &Value,
) {
    let is_about_transport = stream.status.is_some_and(is_turned_away) || stream.quirks.session;
    if is_about_transport || !pending.has_id || pending.may_go_unanswered() {
        return;
    }
    let Some(code) = wire::integer(&message["error"]["code"]) else { return };

    let is_judged =
        if message["id"].is_null() { shows_body_was_read(pending, code) } else { is_about_request(pending, code) };
    if is_judged && RequestId::of(&message["id"]).as_ref() != Some(request) {
        jsonrpc::on_wrong_id(judge, message, Some(request));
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
