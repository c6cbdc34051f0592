//! Why a server could not be talked to, in words that say what to do about it.

use super::{Client, streams::RATE_LIMITED};
use mcproof_model::{ConnectionId, End, EventKind, mirror, rules::server::refusals::is_from_gateway, wire};
use serde_json::Value;

/// Why a handshake failed.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub message: String,
    /// Whether the server itself said no, so that another era or transport is worth a try.
    pub is_explicit: bool,
    /// Whether no other way of opening could fare better.
    pub is_final: bool,
    /// Whether the server was too slow or was failing, so that it may well speak the revision.
    pub is_inconclusive: bool,
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self { message, is_explicit: false, is_final: true, is_inconclusive: false }
    }
}

impl Refusal {
    /// The server said no to this way of opening.
    pub(super) fn explicit(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_explicit: true, is_final: false, is_inconclusive: false }
    }

    /// The server said no, and would to any other way.
    fn outright(message: impl Into<String>) -> Self {
        Self { is_final: true, ..Self::explicit(message) }
    }

    fn unanswered(message: String) -> Self {
        Self { message, is_explicit: false, is_final: false, is_inconclusive: false }
    }
}

pub(super) fn with_stderr(message: String, stderr: &str) -> String {
    if stderr.is_empty() { message } else { format!("{message}\n\nThe end of its stderr:\n{stderr}") }
}

fn is_compressed(headers: &http::HeaderMap) -> bool {
    headers.get(http::header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity")
}

impl Client {
    /// Says why there was no usable answer, from what came instead.
    pub(super) fn diagnose(&self, id: ConnectionId, what: &str, reply: &Value) -> Refusal {
        let events = || self.journal.events().filter(|event| event.connection == id).map(|event| &event.kind);
        let head = events().find_map(|event| {
            if let EventKind::Head(_, status, headers) = event { Some((*status, headers)) } else { None }
        });
        let broken = events()
            .find_map(|event| if let EventKind::StreamEnded(_, End::Broken(why)) = event { Some(why) } else { None });
        let output = events()
            .filter_map(|event| if let EventKind::Received(frame, _) = event { Some(&frame.bytes) } else { None });
        let output = output.filter(|bytes| !bytes.trim_ascii().is_empty()).last();
        let output =
            output.map(|bytes| wire::clip(String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).trim(), 160));
        let wrote = output.map(|text| format!("; it sent {text:?}")).unwrap_or_default();
        let refusal = match (head, &self.loss) {
            (Some((401, _)), _) if self.config.headers[0].is_empty() => Refusal::outright(
                "the server asks for credentials (HTTP 401); pass them with --header 'Authorization: Bearer ${TOKEN}'",
            ),
            (Some((status @ (401 | 403), _)), _) => {
                Refusal::outright(format!("the server refused access (HTTP {status}){wrote}"))
            }
            (Some((429, _)), _) => Refusal::outright(RATE_LIMITED),
            (Some((status @ 300..=399, headers)), _) => Refusal::outright(format!(
                "the server redirects (HTTP {status}) to {}; if you trust that address, give it as --url",
                mirror::header(headers, http::header::LOCATION)
            )),
            _ if reply["error"].is_object() => Refusal::explicit(format!(
                "the server answered `{what}` with the error {}",
                wire::clip(&reply["error"].to_string(), 300)
            )),
            (Some((200, headers)), _) if is_compressed(headers) => {
                Refusal::outright("the server compresses its responses, although it was asked for `identity`")
            }
            (Some((status, headers)), _) if mirror::has_media_type(headers, "text/html") => Refusal::explicit(format!(
                "the URL gives an HTML page (HTTP {status}), so it is not an MCP endpoint; those often end in /mcp"
            )),
            (Some((404, _)), _) => {
                Refusal::explicit("there is nothing at the URL (HTTP 404); MCP endpoints often end in /mcp or /sse")
            }
            (Some((status, _)), _) => Refusal::explicit(format!(
                "the server answered `{what}` with HTTP {status}, and not as an MCP server{wrote}"
            )),
            (_, Some((how, _))) => Refusal::unanswered(format!("the server {how} before it answered `{what}`{wrote}")),
            _ if let Some(why) = broken => Refusal::unanswered(format!("the connection failed: {why}")),
            _ if wrote.is_empty() => Refusal::unanswered(format!(
                "the server did not answer `{what}` in {}; if it is slow to start, raise --startup-timeout",
                humantime::format_duration(self.config.startup_timeout)
            )),
            _ => Refusal::unanswered(format!("the server did not answer `{what}` as an MCP server would{wrote}")),
        };
        let stderr = self.loss.as_ref().map_or_else(|| self.stderr(id), |(_, stderr)| stderr.clone());

        let status = head.map(|(status, _)| status);
        let has_timed_out = events().any(|event| matches!(event, EventKind::GaveUp(_)));
        let is_unavailable = status.is_some_and(is_from_gateway);
        // An old server may fail inside at `server/discover`, which is its way of not knowing the method.
        let has_failed = status == Some(500) || reply["error"]["code"] == wire::INTERNAL_ERROR;
        let is_inconclusive = has_timed_out || is_unavailable || has_failed && !self.revision.is_modern();

        Refusal { message: with_stderr(refusal.message, &stderr), is_inconclusive, ..refusal }
    }
}
