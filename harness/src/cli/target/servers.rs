//! Makes a target of each server in a host's file, for a command that names none of them.

use super::{ServerEntry, Target};
use crate::Error;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const MAX_LABEL: usize = 60;

/// The servers by their names. One that the file has switched off has no target.
pub type Servers = Vec<(String, Option<Target>)>;

/// `None` unless `--mcp-config` names a file with several servers, and `--server` none of them.
pub fn each_server(target: &Target) -> Result<Option<Servers>, Error> {
    let Some(path) = target.mcp_config.as_ref().filter(|_| target.server.is_none()) else { return Ok(None) };
    let names = ServerEntry::names(path)?;
    if names.len() < 2 {
        return Ok(None);
    }
    if let Some(option) = option_for_one_server(target) {
        return Err(Error::Usage(format!(
            "{option} is for one server, and the file has several: pick one with --server"
        )));
    }

    let mut labels = BTreeSet::new();
    let mut servers = Vec::new();
    for (name, is_on) in names {
        let mut label: String =
            name.chars().take(MAX_LABEL).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
        while label.is_empty() || !labels.insert(label.to_lowercase()) {
            label.push('_');
        }

        let one = is_on.then(|| for_server(target, &name, &label));
        servers.push((name, one));
    }
    Ok(Some(servers))
}

/// One server's secrets must not go to another, nor its known failures excuse another's.
fn option_for_one_server(target: &Target) -> Option<&'static str> {
    let options = [
        ("--header", !target.header.is_empty()),
        ("--other-header", !target.other_header.is_empty()),
        ("--env", !target.env.is_empty()),
        ("--example", !target.example.is_empty()),
        ("--reset", target.reset.is_some()),
        ("--baseline", target.reporting.baseline.is_some()),
    ];
    options.into_iter().find(|(_, is_given)| *is_given).map(|(option, _)| option)
}

/// `label` stands for the server in the names of its files.
fn for_server(target: &Target, name: &str, label: &str) -> Target {
    Target {
        server: Some(name.into()),
        out: target.out.join(label),
        trace: target.trace.as_deref().map(|path| labelled(path, label)),
        reporting: target.reporting.with_paths(|path| labelled(path, label)),
        to_repeat: target.to_repeat.as_deref().map(|typed| Box::new(for_server(typed, name, label))),
        ..target.clone()
    }
}

/// `report.json` becomes `report.notes.json`.
fn labelled(path: &Path, label: &str) -> PathBuf {
    let mut labelled = path.with_extension(label);
    if let Some(extension) = path.extension() {
        labelled.add_extension(extension);
    }
    labelled
}
