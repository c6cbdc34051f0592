//! What a run is told: the server, what may be called, and how patient to be.

use crate::{
    invocation::Invocation,
    launcher::{Service, Simulation},
    permit::Permit,
    scope::Scope,
    secrets::Secrets,
};
use http::HeaderMap;
use mcproof_model::{Access, Level, Revision};
use std::{path::PathBuf, time::Duration};

#[derive(Clone, Debug)]
pub struct Config {
    /// The command that starts the server. Empty for one that is already running.
    pub command: Vec<String>,
    /// Runs in place of the command, which then only names it.
    pub service: Option<Service>,
    /// Does the same on the client's own runtime, on either transport. Only mcproof's own tests set it.
    pub simulation: Option<Simulation>,
    pub url: Option<String>,
    /// Where the command and `reset` are started.
    pub cwd: Option<PathBuf>,
    pub env: Vec<(String, String)>,
    /// Variables that the server does not inherit.
    pub unset: Vec<String>,
    /// The command that restores the server's data. May be empty.
    pub reset: Vec<String>,
    /// The headers of the first caller, and of the other.
    pub headers: [HeaderMap; 2],
    pub ca_cert: Option<PathBuf>,
    /// The most HTTP requests a second.
    pub rate: Option<f64>,
    pub revisions: Revisions,
    pub permit: Permit,
    /// Arguments that tools accept, by the tool's name.
    pub examples: Vec<(String, serde_json::Value)>,
    pub timeout: Duration,
    pub startup_timeout: Duration,
    pub fail_on: Vec<Level>,
    pub max_context_tokens: Option<u64>,
    /// Where reproducers go.
    pub out: PathBuf,
    pub trace: Option<std::sync::Arc<crate::trace::TraceFile>>,
    pub secrets: Secrets,
    /// The options and target as the user would type them again.
    pub invocation: Invocation,
    /// The same with what a file of settings adds, as a report may show it.
    pub options: String,
    /// The server's URL or command, as a report may show it.
    pub target: String,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Revisions {
    /// The newest of each era that the server speaks.
    #[default]
    Newest,
    All,
    Only(Revision),
}

impl Config {
    pub fn is_launched(&self) -> bool {
        !self.command.is_empty()
    }

    /// Whether the server's data can be put back as it was at the start.
    pub fn can_start_afresh(&self) -> bool {
        self.is_launched() || !self.reset.is_empty()
    }

    pub fn has_other_caller(&self) -> bool {
        !self.headers[1].is_empty()
    }

    pub fn access(&self, is_loopback: bool) -> Access {
        let authorization = mcproof_model::mirror::header(&self.headers[0], http::header::AUTHORIZATION);
        match authorization.split(' ').next() {
            Some(scheme) if scheme.eq_ignore_ascii_case("bearer") => Access::Bearer,
            _ if !self.headers[0].is_empty() => Access::Custom,
            _ if is_loopback => Access::Local,
            _ => Access::Remote,
        }
    }
}

/// Words as a shell would need them. Control characters, which a terminal would act on, become spaces.
pub fn quote(words: &[impl AsRef<str>]) -> String {
    let quote = |word: &str| {
        let word = word.replace(char::is_control, " ");
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "@%=:/._-+".contains(c));
        if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}
