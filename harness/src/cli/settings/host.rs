//! Reads one server from the file in which a host, such as an editor, lists its servers.

use super::{codex, host_json, source::Source};
use crate::{Error, secrets::Secrets};
use mcproof_scenarios::Error as Mistake;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// A server as a host would start or reach it. Its variables have been expanded.
#[derive(Debug, Default)]
pub struct ServerEntry {
    pub command: Vec<String>,
    pub url: Option<String>,
    pub cwd: Option<PathBuf>,
    /// A variable with no value is removed from the server's environment.
    pub env: Vec<(String, Option<String>)>,
    /// In the form that `--header` takes.
    pub headers: Vec<String>,
}

impl ServerEntry {
    /// The name may be left out if the file has only one server.
    pub fn read(path: &Path, name: Option<&str>, secrets: &mut Secrets) -> Result<Self, Error> {
        let source = Source::read(path)?;
        let entry = if is_toml(path) { codex::find(&source, name) } else { host_json::find(&source, name, secrets) };

        // These files hold secrets in plain text, so no line of them is quoted.
        entry.map_err(|error| source.show_without_line(error))
    }

    /// Each server that the host would offer in the current folder, and whether the file has it switched on.
    pub fn names(path: &Path) -> Result<BTreeMap<String, bool>, Error> {
        let source = Source::read(path)?;
        let names = if is_toml(path) { codex::names(&source) } else { host_json::names(&source) };
        names.map_err(|error| source.show_without_line(error))
    }
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// The index of the wanted server among these names. Of two servers with the same name, the later one counts. `offset`
/// is the byte at which the list of servers begins.
pub fn pick(source: &Source, offset: usize, names: &[&str], wanted: Option<&str>) -> Result<usize, Mistake> {
    let mut seen = BTreeSet::new();
    let distinct: Vec<&str> = names.iter().copied().filter(|name| seen.insert(*name)).collect();

    let wanted = match (wanted, &distinct[..]) {
        (Some(wanted), _) => wanted,
        (None, &[only]) => only,
        (None, _) => {
            let help = format!("pick one with --server: {}", distinct.join(", "));
            return Err(source.mistake(offset, "the file has several servers").help(help));
        }
    };

    let index = names.iter().rposition(|name| *name == wanted);
    index.ok_or_else(|| source.mistake(offset, format!("the file has no server `{wanted}`")).choose(wanted, distinct))
}
