//! The settings of a run: which server to test, what may be called, and how long to wait.

use crate::{
    inside::Hooks,
    invocation::Invocation,
    launcher::{Service, Simulation},
    permit::Permit,
    scope::Scope,
    secrets::Secrets,
    sign_in::SignIn,
    trace::TraceFile,
    transport::Load,
};
use http::HeaderMap;
use mcproof_model::{Access, Level, Revision, hosts::Host};
use std::{path::PathBuf, sync::Arc, time::Duration};

#[derive(Clone, Debug)]
pub struct Config {
    /// The command that starts the server. Empty for one that is already running.
    pub command: Vec<String>,
    /// A server inside this process. It runs in place of the command, which then only serves as its name.
    pub service: Option<Service>,
    /// Like `service`, but on the client's own runtime and on either transport. Only mcproof's own tests set it.
    pub simulation: Option<Simulation>,
    pub url: Option<String>,
    /// The folder in which the command and `reset` are started.
    pub cwd: Option<PathBuf>,
    pub env: Vec<(String, String)>,
    /// Variables that the server does not inherit.
    pub unset: Vec<String>,
    /// `None` with `--no-instrument`, and where mcproof starts no server.
    pub hooks: Option<Arc<Hooks>>,
    /// The command that restores the server's data. May be empty.
    pub reset: Vec<String>,
    /// The headers of the first caller (`--header`) and of the second (`--other-header`).
    pub headers: [HeaderMap; 2],
    /// Gives the first caller's token, if that is not in a header.
    pub sign_in: Option<Arc<SignIn>>,
    /// The server is protected and there is no token, so it is judged only on how it refuses.
    pub is_stranger: bool,
    pub ca_cert: Option<PathBuf>,
    /// The limit on HTTP requests a second.
    pub rate: Option<f64>,
    /// The load on a server on another machine, which all runs of a command share.
    pub remote_load: Arc<Load>,
    pub revisions: Revisions,
    pub permit: Permit,
    /// Arguments that tools accept, by the tool's name.
    pub examples: Vec<(String, serde_json::Value)>,
    pub timeout: Duration,
    pub startup_timeout: Duration,
    pub fail_on: Vec<Level>,
    pub hosts: Vec<Host>,
    pub max_context_tokens: Option<u64>,
    /// The folder in which reproducers are saved.
    pub out: PathBuf,
    pub trace: Option<Arc<TraceFile>>,
    pub secrets: Secrets,
    /// The options and target as the user would type them again.
    pub invocation: Invocation,
    /// The options and target, including those from `mcproof.toml`, as a report may show them.
    pub options: String,
    /// The server's URL or command, as a report may show it.
    pub target: String,
    pub scope: Scope,
}

/// Which revisions to test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Revisions {
    /// The newest of each era that the server speaks.
    #[default]
    Newest,
    All,
    Only(Revision),
}

impl Config {
    /// Whether mcproof starts the server itself.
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

    pub fn has_mock_issuer(&self) -> bool {
        self.sign_in.as_ref().is_some_and(|sign_in| sign_in.can_forge())
    }

    /// How the first caller gets access to an HTTP server.
    pub fn access(&self, is_loopback: bool) -> Access {
        let authorization = mcproof_model::mirror::header(&self.headers[0], http::header::AUTHORIZATION);
        match authorization.split(' ').next() {
            Some(scheme) if scheme.eq_ignore_ascii_case("bearer") => Access::Bearer,
            _ if self.sign_in.is_some() || self.is_stranger => Access::Bearer,
            _ if !self.headers[0].is_empty() => Access::Custom,
            _ if is_loopback => Access::Local,
            _ => Access::Remote,
        }
    }
}

/// Joins words into a command that a POSIX shell would split into the same words.
pub fn quote(words: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| quote_word(word.as_ref())).collect();
    quoted.join(" ")
}

fn quote_word(word: &str) -> String {
    // A terminal would act on control characters.
    let word = word.replace(char::is_control, " ");

    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "@%=:/._-+".contains(c));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
