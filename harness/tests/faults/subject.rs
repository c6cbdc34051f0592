//! The reference server under test, and the command line that tests it.

use crate::simulated;
use libtest_mimic::{Failed, Trial};
use mcproof_model::{Level, Revision, Transport, reference::Stage};
use mcproof_reports::{Finding, Report};
use std::process::Command;
use tempfile::TempDir;

const BINARY: &str = env!("CARGO_BIN_EXE_mcproof");

/// How mcproof and the server are run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Both on the test's thread, in memory, on a paused clock.
    Simulated,
    /// Both as processes of the built program, in real time.
    Process,
}

impl Mode {
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Simulated => "",
            Self::Process => " as a process",
        }
    }

    pub fn trial(self, name: &str, test: impl FnOnce(Self) -> Result<(), Failed> + Send + 'static) -> Trial {
        Trial::test(format!("{name}{}", self.suffix()), move || test(self))
    }
}

/// A stage on which every tool may be called, so that as much as possible is exercised.
pub fn open_stage(revision: Revision, transport: Transport) -> Stage {
    Stage { revision, transport, calls: true, tokens: false, modern_only: false, fuzz: false, fixtures: false }
}

pub struct Subject {
    mode: Mode,
    stage: Stage,
    server_options: Vec<&'static str>,
    /// Holds the reproducers.
    folder: TempDir,
}

impl Subject {
    pub fn new(mode: Mode, stage: Stage, server_options: &[&'static str]) -> Result<Self, Failed> {
        Ok(Self { mode, stage, server_options: server_options.into(), folder: TempDir::new()? })
    }

    /// Runs a subcommand against a new server. It is an error if the server could not be tested.
    pub fn report(&self, subcommand: &[&str]) -> Result<Report, Failed> {
        let port = match self.mode {
            Mode::Simulated => simulated::PORT,
            Mode::Process => "{port}",
        };
        let out = self.folder.path().to_str().ok_or("the temporary folder's name is not UTF-8")?;

        let mut client = vec!["--revision", self.stage.revision.date(), "--timeout", self.timeout(), "--out", out];
        let mut server = [&["--", BINARY, "serve"], &self.server_options[..]].concat();

        let path = if self.stage.transport == Transport::Sse { "sse" } else { "mcp" };
        let url = format!("http://127.0.0.1:{port}/{path}");
        if self.stage.transport != Transport::Stdio {
            client.extend(["--url", &url]);
            server.extend(["--http", port]);
        }
        if self.stage.calls {
            client.extend(["--call", "all"]);
        }
        if self.stage.tokens {
            client.extend(["--header", "Authorization: Bearer first-token"]);
            client.extend(["--other-header", "Authorization: Bearer other-token"]);
            server.extend(["--token", "first-token", "--token", "other-token"]);
        }
        if self.stage.fixtures {
            client.extend(["--suite", "fixture"]);
            server.extend(["--suite", "fixture"]);
        }
        if self.stage.modern_only {
            server.extend(["--revision", self.stage.revision.date()]);
        }

        match self.mode {
            Mode::Simulated => Ok(simulated::run(&[subcommand, &client, &server].concat())?),
            Mode::Process => self.run_program(&[subcommand, &client].concat(), &server),
        }
    }

    /// No case with a real process waits for a time-out, so those get the default, which a busy machine can meet.
    fn timeout(&self) -> &'static str {
        match self.mode {
            Mode::Simulated => "2s",
            Mode::Process => "10s",
        }
    }

    fn run_program(&self, client: &[&str], server: &[&str]) -> Result<Report, Failed> {
        let report = self.folder.path().join("report.json");
        let output = Command::new(BINARY)
            .env("XDG_STATE_HOME", self.folder.path())
            .args(client)
            .arg(format!("--report=json={}", report.display()))
            .args(server)
            .output()?;

        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr)).into());
        }
        Ok(serde_json::from_slice(&std::fs::read(report)?)?)
    }
}

/// Advice on the server as a whole, which has no reproducer.
pub fn is_design_advice(finding: &Finding) -> bool {
    finding.level == Level::Advice && finding.exchange.is_empty()
}

pub fn expect_none<'a>(findings: impl Iterator<Item = &'a Finding>) -> Result<(), Failed> {
    let lines: Vec<_> = findings.map(|finding| format!("unexpected {}: {}", finding.rule, finding.message)).collect();
    if lines.is_empty() { Ok(()) } else { Err(lines.join("\n").into()) }
}
