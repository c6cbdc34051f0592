//! Why a conversation with a server could not be opened, in words that say what to do about it.

use super::{Client, http::RATE_LIMITED};
use crate::{
    launcher::{LaunchError, with_stderr},
    monitor::Journal,
};
use http::{HeaderMap, header};
use mcproof_model::{ConnectionId, End, EventKind, mirror, status::is_from_gateway, wire};
use serde_json::Value;

/// How much of a server's error, and of its first output, a message shows.
const SHOWN_OF_ERROR: usize = 300;
const SHOWN_OF_OUTPUT: usize = 160;
/// Only this much of the output is decoded, since it may be very long.
const DECODED_OF_OUTPUT: usize = 4096;

const ASKS_FOR_TOKEN: &str = "the server asks for credentials (HTTP 401); sign in with `mcproof login` or --client-id, or \
                              pass them with --header 'Authorization: Bearer ${TOKEN}'";

/// Why a handshake failed.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub message: String,
    /// The server itself said no, so another era or transport is worth a try.
    pub is_explicit: bool,
    /// No other way of opening could fare better.
    pub is_final: bool,
    /// The server was too slow or was failing, so it may well speak the revision.
    pub is_inconclusive: bool,
    /// The server is protected, and the user has given no credentials.
    pub asks_for_token: bool,
}

impl From<LaunchError> for Refusal {
    fn from(error: LaunchError) -> Self {
        Self::hopeless(error.to_string())
    }
}

impl Refusal {
    /// The server did not answer this way of opening.
    fn unanswered(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_explicit: false,
            is_final: false,
            is_inconclusive: false,
            asks_for_token: false,
        }
    }

    /// The server cannot be talked to in any way.
    pub(super) fn hopeless(message: impl Into<String>) -> Self {
        Self { is_final: true, ..Self::unanswered(message) }
    }

    /// The server said no to this way of opening.
    pub(super) fn explicit(message: impl Into<String>) -> Self {
        Self { is_explicit: true, ..Self::unanswered(message) }
    }

    /// The server said no, and would say so to any other way.
    fn outright(message: impl Into<String>) -> Self {
        Self { is_final: true, ..Self::explicit(message) }
    }
}

/// What has come on a connection in place of a usable answer.
#[derive(Default)]
struct Symptoms<'a> {
    /// The status and headers of the latest HTTP response.
    head: Option<(u16, &'a HeaderMap)>,
    /// Why the latest HTTP response that broke off did so.
    breakage: Option<&'a str>,
    /// The first frame that is not blank.
    first_output: Option<&'a [u8]>,
    has_timed_out: bool,
}

impl<'a> Symptoms<'a> {
    fn gather(journal: &'a Journal, id: ConnectionId) -> Self {
        let mut symptoms = Self::default();

        // The events come newest first.
        for event in journal.events().filter(|event| event.connection == id) {
            match &event.kind {
                EventKind::Head(_, status, headers) if symptoms.head.is_none() => {
                    symptoms.head = Some((*status, headers));
                }
                EventKind::StreamEnded(_, End::Broken(why)) if symptoms.breakage.is_none() => {
                    symptoms.breakage = Some(why);
                }
                EventKind::Received(frame, _) if !frame.bytes.trim_ascii().is_empty() => {
                    symptoms.first_output = Some(&frame.bytes);
                }
                EventKind::GaveUp(_) => symptoms.has_timed_out = true,
                _ => {}
            }
        }
        symptoms
    }

    /// A clause that quotes the server's first output, to end a message with. It is empty if there was no output.
    fn quotation(&self) -> String {
        let Some(bytes) = self.first_output else { return String::new() };

        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(DECODED_OF_OUTPUT)]);
        format!("; it sent {:?}", wire::clip(text.trim(), SHOWN_OF_OUTPUT))
    }
}

/// Says why `request` got no usable answer, from what came instead. `reply` is its JSON-RPC response, or null.
pub fn diagnose(client: &Client, id: ConnectionId, request: &str, reply: &Value) -> Refusal {
    let symptoms = Symptoms::gather(client.monitor.journal(), id);
    let refusal = if let Some(refusal) = turned_away(client, &symptoms) {
        refusal
    } else if reply["error"].is_object() {
        let error = wire::clip(&reply["error"].to_string(), SHOWN_OF_ERROR);
        Refusal::explicit(format!("the server answered `{request}` with the error {error}"))
    } else if let Some((status, headers)) = symptoms.head {
        not_an_mcp_endpoint(request, status, headers, &symptoms.quotation())
    } else {
        Refusal::unanswered(explain_silence(client, request, &symptoms))
    };

    let status = symptoms.head.map(|(status, _)| status);
    let is_unavailable = status.is_some_and(is_from_gateway);
    // An old server may fail inside at `server/discover`, which is its way of not knowing the method.
    let has_failed_inside =
        !client.revision.is_modern() && (status == Some(500) || reply["error"]["code"] == wire::INTERNAL_ERROR);

    let stderr = match client.launcher.latest_loss() {
        Some(loss) => loss.stderr.clone(),
        None => client.launcher.stderr(client.connections.process_of(id)),
    };
    Refusal {
        message: with_stderr(refusal.message, &stderr),
        is_inconclusive: symptoms.has_timed_out || is_unavailable || has_failed_inside,
        ..refusal
    }
}

/// The refusal for an HTTP status that is about the client, and not about its request.
fn turned_away(client: &Client, symptoms: &Symptoms) -> Option<Refusal> {
    if let Some(failure) = client.config.sign_in.as_ref().and_then(|sign_in| sign_in.failure()) {
        return Some(Refusal::outright(failure));
    }

    let (status, headers) = symptoms.head?;
    let message = match status {
        401 if client.config.headers[0].is_empty() && client.config.sign_in.is_none() => {
            return Some(Refusal { asks_for_token: true, ..Refusal::outright(ASKS_FOR_TOKEN) });
        }
        401 | 403 => format!("the server refused access (HTTP {status}){}", symptoms.quotation()),
        429 => RATE_LIMITED.into(),
        300..=399 => format!(
            "the server redirects (HTTP {status}) to {}; if you trust that address, give it as --url",
            mirror::header(headers, header::LOCATION)
        ),
        _ => return None,
    };
    Some(Refusal::outright(message))
}

fn not_an_mcp_endpoint(request: &str, status: u16, headers: &HeaderMap, quotation: &str) -> Refusal {
    let is_compressed = headers.get(header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity");
    if status == 200 && is_compressed {
        return Refusal::outright("the server compresses its responses, although it was asked for `identity`");
    }

    Refusal::explicit(if mirror::has_media_type(headers, "text/html") {
        format!("the URL gives an HTML page (HTTP {status}), so it is not an MCP endpoint; those often end in /mcp")
    } else if status == 404 {
        "there is nothing at the URL (HTTP 404); MCP endpoints often end in /mcp or /sse".into()
    } else {
        format!("the server answered `{request}` with HTTP {status}, and not as an MCP server{quotation}")
    })
}

fn explain_silence(client: &Client, request: &str, symptoms: &Symptoms) -> String {
    let quotation = symptoms.quotation();

    if let Some(loss) = client.launcher.latest_loss() {
        format!("the server {} before it answered `{request}`{quotation}", loss.how)
    } else if let Some(why) = symptoms.breakage {
        format!("the connection failed: {why}")
    } else if quotation.is_empty() {
        let limit = humantime::format_duration(client.config.startup_timeout);
        format!("the server did not answer `{request}` in {limit}; if it is slow to start, raise --startup-timeout")
    } else {
        format!("the server did not answer `{request}` as an MCP server would{quotation}")
    }
}
