//! Sees inside a Python or Node.js server, through a hook that the runtime loads because of its environment.
//!
//! The hooks are in `harness/hooks`. Each process that is started gets a [`Channel`], through which its hook reports
//! exceptions and the places that have run. What all processes of a command have run adds up in one [`Code`].

mod channel;
mod code;

pub use channel::Channel;
pub use code::{Code, SiteId};

use crate::{Error, config::Config};
use mcproof_reports::Report;
use std::{
    ffi::OsString,
    io,
    path::Path,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};
use tempfile::TempDir;

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../hooks/", $name)))),*] };
}

const FILES: [(&str, &str); 11] = embedded![
    "sitecustomize.py",
    "mcproof_start.py",
    "mcproof_channel.py",
    "mcproof_probes.py",
    "mcproof_rewrite.py",
    "mcproof_forks.py",
    "mcproof_fork_server.py",
    "hook.cjs",
    "watch.cjs",
    "script.cjs",
    "sites.cjs"
];

/// A server whose program has one of these names is expected to load a hook.
const RUNTIMES: [&str; 12] =
    ["python", "py", "uv", "uvx", "pipx", "poetry", "node", "npx", "npm", "pnpm", "yarn", "tsx"];

/// How a server is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// With the hook, which may put a fork in the place of a Python that has yet to import its libraries.
    Quick,
    /// With the hook, and never as a fork.
    Watched,
    /// Exactly as the user has given the command.
    Plain,
}

/// The hooks of one command, in a private folder that is removed with them.
#[derive(Debug)]
pub struct Hooks {
    folder: TempDir,
    code: Mutex<Code>,
    /// A hook has been heard from.
    has_loaded: AtomicBool,
    has_forked: AtomicBool,
    /// The server does not start with a hook.
    is_off: AtomicBool,
}

impl Hooks {
    pub fn unpack() -> io::Result<Arc<Self>> {
        let folder = private_folder(&std::env::temp_dir(), "mcproof-hooks-")?;
        for (name, text) in FILES {
            std::fs::write(folder.path().join(name), text)?;
        }

        let (code, has_loaded, has_forked, is_off) = Default::default();
        Ok(Arc::new(Self { folder, code, has_loaded, has_forked, is_off }))
    }

    pub(crate) fn code(&self) -> MutexGuard<'_, Code> {
        self.code.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether servers run with a hook in them.
    pub(crate) fn are_loaded(&self) -> bool {
        self.has_loaded.load(Relaxed) && !self.is_off.load(Relaxed)
    }

    pub(crate) fn have_forked(&self) -> bool {
        self.has_forked.load(Relaxed)
    }

    /// Whether a hook may be why a server has exited at its start, with this on its stderr.
    pub(crate) fn may_have_stopped(&self, stderr: &str) -> bool {
        self.are_loaded() || stderr.contains("mcproof-hooks-")
    }

    pub(crate) fn switch_off(&self, is_off: bool) {
        self.is_off.store(is_off, Relaxed);
    }

    /// The channel for a process that is about to be started, unless that is to have no hook.
    pub(crate) fn open_channel(self: &Arc<Self>, launch: Launch) -> Result<Option<Channel>, Error> {
        if launch == Launch::Plain || self.is_off.load(Relaxed) {
            return Ok(None);
        }

        let channel = Channel::open(self.clone(), launch);
        channel.map(Some).map_err(|cause| Error::System { action: "make a folder for the hook", cause })
    }

    /// The variables that make both runtimes load their hooks. `given` has the values that the server would get.
    fn loading_variables(&self, given: impl Fn(&str) -> Option<OsString>) -> [(&'static str, OsString); 2] {
        // An empty entry would stand for the working directory.
        let mut python_path = self.folder.path().as_os_str().to_owned();
        if let Some(own) = given("PYTHONPATH").filter(|own| !own.is_empty()) {
            python_path.push(if cfg!(windows) { ";" } else { ":" });
            python_path.push(own);
        }

        let hook = self.folder.path().join("hook.cjs").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
        let mut node_options = given("NODE_OPTIONS").unwrap_or_default();
        node_options.push(format!(" --require \"{hook}\""));

        [("PYTHONPATH", python_path), ("NODE_OPTIONS", node_options)]
    }

    /// Adds the lines that have run, or says why there are none.
    pub(crate) fn report(&self, config: &Config, report: &mut Report) {
        report.coverage = self.code().coverage();

        if self.is_off.load(Relaxed) {
            report.coverage.0.clear();
            report.notes.push("The server does not start with mcproof's hook, so it was tested without.".into());
        } else if report.coverage.is_empty() && !report.runs.is_empty() && is_runtime(&config.command[0]) {
            report.notes.push(
                "mcproof could not see inside the server, so it has no coverage and no lines of exceptions. That needs \
                 Python 3.10 or Node.js 20, with PYTHONPATH or NODE_OPTIONS passed on, and a source map for a bundle."
                    .into(),
            );
        }
    }
}

fn is_runtime(program: &str) -> bool {
    let name = Path::new(program).file_stem().unwrap_or_default().to_string_lossy();
    RUNTIMES.contains(&name.trim_end_matches(|character: char| character.is_ascii_digit()))
}

/// What is in it is run by the server, so nobody else may write or read there.
fn private_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}
