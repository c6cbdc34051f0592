//! Runs the binary in a folder of its own, and reads what it leaves.

use crate::intended::is_intended;
use mcproof_reports::Report;
use pretty_assertions::assert_eq;
use std::{
    fs,
    path::PathBuf,
    process::{Child, Command, Stdio},
};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcproof");
pub const LEGACY: &str = "2025-11-25";
pub const MODERN: &str = "2026-07-28";
const REPORT: &str = "report.json";

pub fn this_program() -> String {
    std::env::current_exe().unwrap().display().to_string()
}

/// A command line that has not been started, and the folder that it will run in.
pub struct Run {
    command: Command,
    folder: TempDir,
}

/// The words are split at spaces. A command that makes a report also writes it as JSON, for [`Finished::report`].
pub fn mcproof(words: &str) -> Run {
    program(BINARY, words)
}

pub fn program(path: &str, words: &str) -> Run {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("tmp")).unwrap();

    let mut command = Command::new(path);
    command.current_dir(&folder).env_clear().env("TMPDIR", folder.path().join("tmp"));
    command.env("HOME", folder.path().join("home"));
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).args(words.split_whitespace());
    if ["check", "fuzz", "replay", "shrink", "audit"].iter().any(|subcommand| words.starts_with(subcommand)) {
        command.arg(format!("--report=json={REPORT}"));
    }
    Run { command, folder }
}

impl Run {
    pub fn args(mut self, words: &[&str]) -> Self {
        self.command.args(words);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// Writes a file in the run's folder.
    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Changes the run's folder in any other way.
    pub fn prepare(self, change: impl FnOnce(&std::path::Path)) -> Self {
        change(self.folder.path());
        self
    }

    /// What the program reads on stdin.
    pub fn input(self, content: impl AsRef<[u8]>) -> Self {
        let mut run = self.file("input", content);
        run.command.stdin(fs::File::open(run.folder.path().join("input")).unwrap());
        run
    }

    /// Keeps stdin open, for the test to write to.
    pub fn piped(mut self) -> Self {
        self.command.stdin(Stdio::piped());
        self
    }

    /// Has a shell script start it, as `"$@"`.
    pub fn through(self, script: &str) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", script, "sh"]).arg(self.command.get_program()).args(self.command.get_args());
        command.env_clear().envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.current_dir(&self.folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, ..self }
    }

    pub fn start(mut self) -> Running {
        Running { child: self.command.spawn().unwrap(), folder: self.folder }
    }

    pub fn finish(self) -> Finished {
        self.start().finish()
    }

    /// Runs against the server at this URL.
    pub fn at(self, url: &str) -> Finished {
        self.args(&["--url", url]).finish()
    }

    /// Runs against the server that this command starts.
    pub fn on(self, command: &[&str]) -> Finished {
        self.args(&["--"]).args(command).finish()
    }

    /// Runs against `mcproof serve` with these options.
    pub fn on_reference(self, options: &[&str]) -> Finished {
        self.on(&[&[BINARY, "serve"], options].concat())
    }

    /// Has mcproof start the reference server on HTTP.
    pub fn on_reference_at(self, path: &str, options: &[&str]) -> Finished {
        let url = format!("http://127.0.0.1:{{port}}{path}");
        self.args(&["--url", &url]).on_reference(&[&["--http", "{port}"], options].concat())
    }
}

pub struct Running {
    pub child: Child,
    folder: TempDir,
}

impl Running {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn signal(&self, name: &str) {
        let kill = Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status();
        assert!(kill.unwrap().success());
    }

    pub fn finish(self) -> Finished {
        let output = self.child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Finished { status: output.status.code(), stdout, stderr, folder: self.folder }
    }
}

pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    folder: TempDir,
}

impl Finished {
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}\n{}", self.stderr))
    }

    pub fn json(&self) -> String {
        self.read(REPORT)
    }

    pub fn whole_report(&self) -> Report {
        serde_json::from_str(&self.json()).unwrap()
    }

    /// The report without the findings that the correct reference server draws too.
    pub fn report(&self) -> Report {
        let mut report = self.whole_report();
        report.findings.retain(|finding| !is_intended(finding));
        report
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that the server could not be tested, and that a single message gives these causes.
    #[track_caller]
    pub fn gives_up(self, causes: &[&str]) -> Self {
        let done = self.exits(2);
        assert_eq!((done.stdout.as_str(), done.stderr.matches("error: ").count()), ("", 1), "\n{}", done.stderr);
        for cause in causes {
            assert_contains(&done.stderr, cause);
        }
        done
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// The rule and trigger of each finding that fails the gate.
pub fn failing_findings(report: &Report) -> Vec<(&str, &str)> {
    let findings = report.findings.iter().filter(|finding| report.fail_on.contains(&finding.level));
    findings.map(|finding| (finding.rule.as_str(), finding.trigger.as_str())).collect()
}

pub fn revisions(report: &Report) -> Vec<&str> {
    report.runs.iter().map(|run| run.revision.date()).collect()
}

pub fn count_passes(run: &mcproof_reports::Run) -> usize {
    run.verdicts.values().filter(|verdict| **verdict == mcproof_model::Verdict::Pass).count()
}
