//! What one line of a trace says.

use mcproof_model::{EventKind, Revision, Transport, hosts::Host};
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};

/// The version of the trace format.
pub const FORMAT: u32 = 1;

#[derive(Debug)]
pub struct Record {
    /// Identifies the run. The lines of several runs may be interleaved.
    pub run: u32,
    /// The time since the run began.
    pub at: Duration,
    /// In a recording over HTTP, the TCP connection. If mcproof was the client, its own connection.
    pub connection: u32,
    pub entry: Entry,
}

#[derive(Debug)]
pub enum Entry {
    Begin(Box<About>),
    /// The run is over. A discarded run had no part in the report of the command that made it.
    End {
        discarded: bool,
    },
    Event(EventKind),
}

/// The description of a run, in its first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct About {
    pub format: u32,
    pub source: Source,
    pub transport: Transport,
    /// The version of mcproof that wrote the run.
    #[serde(default)]
    pub version: String,
    /// The date and time, as in RFC 3339.
    #[serde(default)]
    pub began: String,
    /// The server's command or URL.
    #[serde(default)]
    pub target: String,
    /// Whether an earlier run has shown that the server accepts `initialize`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaks_legacy: Option<bool>,
    /// Whether the run had `--suite fixture`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fixtures: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_context_tokens: Option<u64>,
    /// The values of `--host`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Host>,
    /// Under `mcproof client`, the revision of the server that mcproof played.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub played: Option<Revision>,
}

impl About {
    pub fn new(source: Source, transport: Transport, target: String) -> Self {
        Self {
            format: FORMAT,
            source,
            transport,
            version: env!("CARGO_PKG_VERSION").into(),
            began: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            target,
            speaks_legacy: None,
            fixtures: false,
            max_context_tokens: None,
            hosts: Vec::new(),
            played: None,
        }
    }
}

/// Who the client was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Someone else's client. The audit has to work out which connection and revision each message belongs to.
    Observed,
    /// mcproof itself.
    Driven,
}
