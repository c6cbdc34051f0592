//! Turns an HTTP request away before the server sees its body.

use super::{Arrival, authorization, endpoints, header_value, headers, outbox::Outbox};
use crate::{
    Oddity,
    reference::{
        sending::error_response,
        setup::Setup,
        switch::Switch,
        tweak::{On, Tweak},
    },
    wire::{self, RequestId},
};
use http::{HeaderMap, StatusCode, header};
use serde_json::Value;

/// What is wrong with a request, and the status that a correct server gives it.
pub(super) struct Denial {
    pub oddity: Oddity,
    pub status: StatusCode,
}

/// Denies a request that is odd in this way. If a fault overlooks that, this returns `Ok` and the request goes on.
pub(super) fn deny(setup: &Setup, oddity: Oddity, status: StatusCode) -> Result<(), Denial> {
    if setup.tweaks.iter().any(|tweak| matches!(tweak, Tweak::Overlook(overlooked) if *overlooked == oddity)) {
        return Ok(());
    }
    Err(Denial { oddity, status })
}

impl Denial {
    /// Answers the request with the status, and with a JSON-RPC error as the body.
    pub fn send(&self, setup: &Setup, outbox: &mut Outbox, arrival: &Arrival, body: &Value) {
        let request = &arrival.request;
        let mut headers = HeaderMap::new();
        if matches!(self.oddity, Oddity::NoCredentials | Oddity::InvalidCredentials) {
            headers.insert(header::WWW_AUTHENTICATE, header_value(&authorization::challenge(request.headers())));
        } else if self.oddity == Oddity::UnknownVerb {
            headers.insert(header::ALLOW, header_value(endpoints::allowed_methods(setup, request.uri().path())));
        }

        let keeps_id = RequestId::of(&body["id"]).is_some() && !setup.has(Switch::OmitsIdUnderErrorStatus);
        let id = if keeps_id { &body["id"] } else { &Value::Null };
        let code = self.error_code(setup, request.headers(), body);
        let error = error_response(id, setup.newest(), code, &format!("Cannot serve {}.", self.oddity.describe()));

        let status = outbox.status(On::ResponseToOdd(self.oddity), self.status);
        outbox.json(arrival.stream, status, headers, &error);
    }

    fn error_code(&self, setup: &Setup, headers: &HeaderMap, body: &Value) -> i64 {
        if self.oddity == Oddity::WrongVersionHeader && setup.has(Switch::DoesNotCompareVersions) {
            wire::UNSUPPORTED_VERSION
        } else if self.is_about_mirrored_header() && headers::is_stateless(setup, headers, body) {
            wire::HEADER_MISMATCH
        } else {
            wire::INVALID_REQUEST
        }
    }

    fn is_about_mirrored_header(&self) -> bool {
        matches!(
            self.oddity,
            Oddity::MissingVersionHeader
                | Oddity::WrongVersionHeader
                | Oddity::MissingMethodHeader
                | Oddity::WrongMethodHeader
                | Oddity::MissingNameHeader
                | Oddity::WrongNameHeader
                | Oddity::MissingParamHeader
                | Oddity::WrongParamHeader
                | Oddity::InvalidHeader
        )
    }
}
