//! Reads options from `mcproof.toml`, and servers from a host's configuration.
//!
//! Each key of `mcproof.toml` is a long option. The file is turned into words of the command line, so an option is
//! declared, checked and documented once, and a new option gets its key without any change here.

mod codex;
mod env_file;
mod file;
mod host;
mod host_json;
mod recover;
mod setting;
mod source;
mod value_error;

pub use host::ServerEntry;
pub use recover::recover_paths;
pub use source::{Source, environment, expand};

use super::Cli;
use crate::Error;
use clap::{ArgMatches, CommandFactory, parser::ValueSource};
use file::FileSettings;
use setting::Setting;
use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

pub const FILE: &str = "mcproof.toml";
/// The keys that say which server to test.
const SERVER_NAME_KEYS: [&str; 3] = ["command", "url", "mcp-config"];
/// The keys with credentials and permissions. What was given for one server must not reach another.
const PER_SERVER_KEYS: [&str; 11] =
    ["server", "cwd", "env", "header", "other-header", "ca-cert", "rate", "reset", "call", "suite", "scenarios"];

/// A command line into which the file's settings have been merged.
pub struct Merged {
    pub words: Vec<OsString>,
    /// Only the options that the user typed.
    pub typed: ArgMatches,
    /// A setting about the server is in a table such as `[check]`, where `replay` would not find it.
    pub is_hidden_from_replay: bool,
    /// What the user should be told about settings that were not used.
    pub notes: Vec<String>,
}

/// Whether the command with this name reads `mcproof.toml`.
pub fn is_read_by(command: &str) -> bool {
    Cli::command().find_subcommand(command).is_some_and(file::is_read_by)
}

/// Merges the file's settings into a command line. Returns `None` if there is no file, or the command reads none.
pub fn merge(words: &[OsString]) -> Result<Option<Merged>, Error> {
    // Whatever the command line lacks may be in the file, so its mistakes are reported only after the merge.
    let matches = Cli::command().ignore_errors(true).try_get_matches_from(words);
    let Some((command, typed)) = matches.ok().and_then(|mut matches| matches.remove_subcommand()) else {
        return Ok(None);
    };
    let Some(path) = file_to_read(&command, &typed) else { return Ok(None) };

    let mut cli = Cli::command();
    cli.build();
    let source = Source::read(path)?;
    let FileSettings { mut settings, keys_of_other_commands } =
        file::read(&source, &cli, &command).map_err(|error| source.show(error))?;

    let mut notes = Vec::new();
    let name = path.display();
    if !keys_of_other_commands.is_empty() {
        let keys = Vec::from_iter(keys_of_other_commands).join(", ");
        notes.push(format!("`{command}` does not use these keys of {name}, which are for other commands: {keys}"));
    }
    let dropped = drop_settings_of_other_server(&mut settings, &typed);
    if !dropped.is_empty() {
        let keys = Vec::from_iter(dropped).join(", ");
        notes.push(format!("{name} is about another server, so these are not used: {keys}"));
    }

    let words = insert_settings(words, &settings, &typed, &source)?;
    let is_hidden_from_replay = command != "replay"
        && settings.iter().any(|setting| setting.is_in_command_table && is_needed_by_replay(setting.key()));
    Ok(Some(Merged { words, typed, is_hidden_from_replay, notes }))
}

fn file_to_read<'a>(command: &str, typed: &'a ArgMatches) -> Option<&'a Path> {
    if !is_read_by(command) {
        return None;
    }

    match typed.get_one::<PathBuf>("config") {
        Some(path) => Some(path),
        None if !is_typed(typed, "no_config") && Path::new(FILE).exists() => Some(Path::new(FILE)),
        None => None,
    }
}

/// Puts the file's options before the typed ones, and its server command at the end.
fn insert_settings(
    words: &[OsString],
    settings: &[Setting],
    typed: &ArgMatches,
    source: &Source,
) -> Result<Vec<OsString>, Error> {
    let (program_and_command, typed_words) = words.split_at(2);
    let mut merged = program_and_command.to_vec();

    // The file's server starts in the file's folder. A host's file says for itself where its server starts.
    let names_server = has_key(settings, "command") || has_key(settings, "url");
    let names_folder = has_key(settings, "cwd") || is_typed(typed, "cwd");
    if names_server && !names_folder && !source.folder().as_os_str().is_empty() {
        merged.push(format!("--cwd={}", source.folder().display()).into());
    }

    let mut server_command = Vec::new();
    for setting in settings.iter().filter(|setting| !is_overridden(setting, typed)) {
        let word = OsString::from(setting.to_word(source).map_err(|error| source.show(error))?);
        if setting.arg.is_last_set() {
            server_command.push(word);
        } else {
            merged.push(word);
        }
    }

    merged.extend_from_slice(typed_words);
    if !server_command.is_empty() && words.last().is_none_or(|word| word != "--") {
        merged.push("--".into());
    }
    merged.extend(server_command);
    Ok(merged)
}

fn has_key(settings: &[Setting], key: &str) -> bool {
    settings.iter().any(|setting| setting.key() == key)
}

fn is_typed(typed: &ArgMatches, id: &str) -> bool {
    typed.value_source(id) == Some(ValueSource::CommandLine)
}

fn is_needed_by_replay(key: &str) -> bool {
    SERVER_NAME_KEYS.contains(&key) || PER_SERVER_KEYS.contains(&key) && key != "scenarios"
}

/// The command line replaces a list as a whole, and a table entry by entry.
fn is_overridden(setting: &Setting, typed: &ArgMatches) -> bool {
    let id = setting.arg.get_id().as_str();
    if !is_typed(typed, id) {
        return false;
    }
    let Some(entry) = setting.entry_name.as_deref() else { return true };

    let typed_values = typed.get_raw(id).into_iter().flatten();
    let mut typed_names = typed_values.filter_map(|value| value.to_str()?.split(['=', ':']).next());
    typed_names.any(|name| name == entry || id.ends_with("header") && name.trim().eq_ignore_ascii_case(entry))
}

/// If the command line names a different server than the file, drops the file's server and all that belongs to it.
/// Returns the keys that were dropped, not counting those that name the server.
fn drop_settings_of_other_server(settings: &mut Vec<Setting>, typed: &ArgMatches) -> BTreeSet<String> {
    let is_named_on_command_line = SERVER_NAME_KEYS.iter().any(|key| is_typed(typed, &key.replace('-', "_")));
    let is_named_in_file = SERVER_NAME_KEYS.iter().any(|key| has_key(settings, key));
    let is_replaced = is_named_on_command_line && is_named_in_file;

    let picks_other_entry = typed
        .get_one::<String>("server")
        .is_some_and(|name| settings.iter().any(|setting| setting.key() == "server" && setting.text != *name));
    if !is_replaced && !picks_other_entry {
        return BTreeSet::new();
    }

    if is_replaced {
        settings.retain(|setting| !SERVER_NAME_KEYS.contains(&setting.key()));
    }
    let dropped = settings.extract_if(.., |setting| PER_SERVER_KEYS.contains(&setting.key()));
    dropped.map(|setting| setting.key().to_owned()).collect()
}
