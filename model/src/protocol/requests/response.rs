//! A response together with the request that it answers.

use super::PendingRequest;
use crate::{
    Method, Oddity, Outcome,
    message::status,
    wire::{self, RequestId},
};
use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub struct Response<'a> {
    pub id: &'a RequestId,
    pub request: &'a PendingRequest,
    pub outcome: Outcome<'a>,
    /// The status of the HTTP response that it came in.
    pub status: Option<u16>,
}

impl<'a> Response<'a> {
    /// Whether it answers an ordinary request for this method.
    pub fn answers(&self, method: Method) -> bool {
        self.request.method == method && self.request.oddity.is_none()
    }

    /// Whether it answers a request that is odd in this way.
    pub fn is(&self, oddity: Oddity) -> bool {
        self.request.oddity == Some(oddity)
    }

    /// Whether its HTTP status turns it away for reasons that have nothing to do with MCP.
    pub fn is_turned_away(&self) -> bool {
        self.status.is_some_and(status::is_turned_away)
    }

    /// Whether it shows what the server makes of the request's method.
    ///
    /// A cancelled request may end in any way. One that was turned away never reached its handler, and neither may a
    /// stateless one that was refused with a header left over from a session.
    pub fn speaks_for_its_method(&self) -> bool {
        let quirks = self.request.quirks;
        let has_leftover = quirks.session || quirks.last_event_id;
        let is_refused_for_leftover = has_leftover && self.status.is_some_and(|status| status >= 300);

        self.request.cancelled.is_none() && !self.is_turned_away() && !is_refused_for_leftover
    }

    pub fn result(&self) -> Option<&'a Value> {
        match self.outcome {
            Outcome::Result(result) => Some(result),
            _ => None,
        }
    }

    /// The result, unless it is an interim one or a task.
    pub fn complete(&self) -> Option<&'a Value> {
        let result = self.result()?;
        let is_final = result["resultType"].as_str().is_none_or(|kind| kind == "complete");

        if is_final && result.is_object() && !self.request.is_task { Some(result) } else { None }
    }

    /// The result, if it is complete and reports no failure.
    pub fn success(&self) -> Option<&'a Value> {
        if self.complaint().is_some() { None } else { self.complete() }
    }

    /// Whether it is an `input_required` result.
    pub fn is_interim(&self) -> bool {
        self.result().is_some_and(|result| result["resultType"] == "input_required")
    }

    pub fn error(&self) -> Option<&'a Value> {
        match self.outcome {
            Outcome::Error(error) => Some(error),
            _ => None,
        }
    }

    pub fn code(&self) -> Option<i64> {
        wire::integer(&self.error()?["code"])
    }

    /// What went wrong, in the server's words: an error's message, or the text of a tool's failure.
    pub fn complaint(&self) -> Option<&'a str> {
        match self.outcome {
            Outcome::Error(error) => Some(wire::text(&error["message"])),
            Outcome::Result(result) if result["isError"] == true => Some(wire::text(&result["content"][0]["text"])),
            _ => None,
        }
    }

    /// The response, as a part of a sentence.
    pub fn describe(&self) -> String {
        let words = wire::clip(self.complaint().unwrap_or_default(), 80);

        match self.outcome {
            Outcome::Error(error) => format!("error {} ({words:?})", wire::brief(&error["code"])),
            Outcome::Result(_) if self.complaint().is_some() => format!("a result with isError ({words:?})"),
            Outcome::Result(_) => "a result".into(),
            Outcome::Refused => format!("HTTP {}", self.status.unwrap_or_default()),
        }
    }
}
