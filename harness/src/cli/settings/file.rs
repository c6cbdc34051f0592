//! Reads `mcproof.toml`, and checks each key against the option that it stands for.

use super::{
    setting::{Setting, entry_separator, join_words, key_of, value_name},
    source::Source,
};
use crate::cli::values;
use clap::{Arg, ArgAction, Command};
use mcproof_scenarios::Error;
use std::collections::BTreeSet;
use toml_edit::{Document, Item, TableLike};

/// What the file says to the running command.
pub struct FileSettings<'a> {
    pub settings: Vec<Setting<'a>>,
    /// The top-level keys that the running command has no option for.
    pub keys_of_other_commands: BTreeSet<&'a str>,
}

pub fn is_read_by(command: &Command) -> bool {
    command.get_arguments().any(|arg| arg.get_id() == "config")
}

/// Reads the settings for the running command. The whole file is checked, including the tables of other commands.
pub fn read<'a>(source: &Source, cli: &'a Command, running: &str) -> Result<FileSettings<'a>, Error> {
    let document = parse_toml(source).map_err(|error| {
        let help = syntax_help(&error.message);
        error.help(help)
    })?;

    // The running command comes first, so that an option which several commands have is read as it declares it.
    let mut commands: Vec<_> = cli.get_subcommands().filter(|command| is_read_by(command)).collect();
    commands.sort_by_key(|command| command.get_name() != running);

    let top_level = TableReader { source, commands: &commands, is_top_level: true };
    let mut settings = top_level.read(document.as_table())?;

    let is_unused = |setting: &mut Setting| commands[0].get_arguments().all(|arg| key_of(arg) != setting.key());
    let keys_of_other_commands = settings.extract_if(.., is_unused).map(|setting| key_of(setting.arg)).collect();

    for command in &commands {
        let name = command.get_name();
        let Some(item) = document.get(name) else { continue };
        let Some(table) = item.as_table_like() else {
            return Err(source
                .mistake(offset_of(item), format!("`{name}` is a table"))
                .help(format!("write `[{name}]`")));
        };

        let overrides = TableReader { source, commands: &[command], is_top_level: false }.read(table)?;
        if name == running {
            apply_overrides(&mut settings, overrides, table);
        }
    }

    Ok(FileSettings { settings, keys_of_other_commands })
}

pub fn parse_toml(source: &Source) -> Result<Document<&str>, Error> {
    Document::parse(source.text.as_str()).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        source.mistake(offset, format!("this is not valid TOML: {}", error.message()))
    })
}

fn syntax_help(message: &str) -> &'static str {
    if message.contains("duplicate") {
        "remove one of the two"
    } else if message.contains("escape") || message.contains("unicode") {
        "put a path with \\ in 'single quotes'"
    } else {
        "write `key = \"text\"`, `key = [\"a\", \"b\"]` or `[table]`"
    }
}

/// The byte of the file at which an item begins.
pub fn offset_of(item: &Item) -> usize {
    item.span().map_or(0, |span| span.start)
}

fn offset_of_key(table: &dyn TableLike, key: &str) -> Option<usize> {
    Some(table.key(key)?.span()?.start)
}

/// A command's table replaces a list of the top level as a whole, even with an empty one, and a table entry by entry.
fn apply_overrides<'a>(settings: &mut Vec<Setting<'a>>, overrides: Vec<Setting<'a>>, table: &dyn TableLike) {
    let is_overridden = |setting: &Setting| match setting.entry_name {
        Some(_) => overrides.iter().any(|other| other.key() == setting.key() && other.entry_name == setting.entry_name),
        None => table.contains_key(setting.key()),
    };

    settings.retain(|setting| !is_overridden(setting));
    settings.extend(overrides.into_iter().map(|setting| Setting { is_in_command_table: true, ..setting }));
}

/// Switches say what to do in one run, and a file cannot say which file to read.
fn is_command_line_only(arg: &Arg) -> bool {
    !arg.get_action().takes_values() || arg.get_id() == "config" || arg.get_id() == "options_from"
}

fn takes_json(arg: &Arg) -> bool {
    value_name(arg).ends_with("JSON")
}

/// Reads the top level of the file, or the table of one command.
struct TableReader<'a, 'r> {
    source: &'r Source,
    /// The commands whose options the table may set.
    commands: &'r [&'a Command],
    is_top_level: bool,
}

impl<'a> TableReader<'a, '_> {
    fn read(&self, table: &dyn TableLike) -> Result<Vec<Setting<'a>>, Error> {
        let mut settings = Vec::new();
        for (key, item) in table.iter() {
            if !self.command_tables().contains(&key) {
                settings.extend(self.read_key(key, item, offset_of_key(table, key).unwrap_or(0))?);
            }
        }

        // Values with variables are checked later, because a variable has to be set only for a command that uses it.
        for setting in settings.iter().filter(|setting| !setting.text.contains("${")) {
            setting.to_word(self.source)?;
        }
        Ok(settings)
    }

    fn args(&self) -> impl Iterator<Item = &'a Arg> {
        self.commands.iter().flat_map(|command| command.get_arguments())
    }

    /// The names of the tables, such as `check`, that may be inside this one.
    fn command_tables(&self) -> Vec<&'a str> {
        if self.is_top_level { self.commands.iter().map(|command| command.get_name()).collect() } else { Vec::new() }
    }

    fn read_key(&self, key: &str, item: &Item, offset: usize) -> Result<Vec<Setting<'a>>, Error> {
        let mistake = |message: String, help: String| Err(self.source.mistake(offset, message).help(help));

        let Some(arg) = self.args().find(|arg| key_of(arg) == key) else {
            return Err(self.unknown_key(key, offset));
        };
        if is_command_line_only(arg) {
            return mistake(format!("`{key}` cannot be set in a file"), format!("give --{key} on the command line"));
        }

        let takes_table = entry_separator(arg).is_some();
        match item.as_table_like() {
            Some(entries) if takes_table => self.read_entries(arg, entries, item.is_table(), offset),
            Some(_) => mistake(format!("`{key}` is not a table"), format!("write `{key} = …`")),
            None if takes_table => mistake(
                format!("`{key}` is a table"),
                format!("write `[{key}]`, and below it a line `name = …` for each entry"),
            ),
            None => read_values(self.source, arg, None, item),
        }
    }

    fn unknown_key(&self, key: &str, offset: usize) -> Error {
        let keys = self.args().filter(|arg| !is_command_line_only(arg)).map(key_of);
        let known: BTreeSet<_> = keys.chain(self.command_tables()).collect();

        let place = if self.is_top_level { String::new() } else { format!(" in [{}]", self.commands[0].get_name()) };
        self.source.mistake(offset, format!("there is no setting `{key}`{place}")).choose(key, known)
    }

    /// Reads a table such as `[env]`. `has_header` is false for an inline table.
    fn read_entries(
        &self,
        arg: &'a Arg,
        entries: &dyn TableLike,
        has_header: bool,
        offset: usize,
    ) -> Result<Vec<Setting<'a>>, Error> {
        let mut settings = Vec::new();
        for (name, entry) in entries.iter() {
            // In TOML, a key that is added at the end of a file lands in the file's last table.
            let is_misplaced_key = has_header && !takes_json(arg) && self.args().any(|arg| key_of(arg) == name);
            if is_misplaced_key {
                let offset = offset_of_key(entries, name).unwrap_or(offset);
                let mistake = self.source.mistake(offset, format!("`{name}` is inside [{}]", key_of(arg)));
                return Err(mistake.help("move it above the first [table]"));
            }

            settings.extend(read_values(self.source, arg, Some(name), entry)?);
        }
        Ok(settings)
    }
}

/// The values that an item gives to an option.
fn read_values<'a>(
    source: &Source,
    arg: &'a Arg,
    entry_name: Option<&str>,
    item: &Item,
) -> Result<Vec<Setting<'a>>, Error> {
    let key = entry_name.unwrap_or(key_of(arg));
    let item_offset = offset_of(item);
    let value = item.clone().into_value().map_err(|_| source.mistake(item_offset, format!("`{key}` has no value")))?;

    let is_command = value_name(arg) == "COMMAND";
    let is_repeatable = matches!(arg.get_action(), ArgAction::Append) && (entry_name.is_none() || takes_json(arg));
    let elements = match value.as_array() {
        Some(elements) if is_repeatable || is_command => elements.iter().collect(),
        _ => vec![&value],
    };

    let setting = |text: String, offset: usize| Setting {
        arg,
        entry_name: entry_name.map(Into::into),
        text,
        is_in_command_table: false,
        offset,
    };
    let mut settings = Vec::new();
    for element in elements {
        let offset = element.span().map_or(item_offset, |span| span.start);
        let Some(text) = text_of(element, arg) else {
            let mistake = source.mistake(offset, format!("`{key}` takes one value here, not a list or table"));
            return Err(mistake.help(format!("write `{key} = \"…\"`")));
        };
        settings.push(setting(text, offset));
    }

    // The file may write any command as a string or as a list. The server's command has to become separate words, and
    // that of `--reset` a single one.
    if is_command && arg.is_positional() && value.is_str() {
        let words =
            values::command(&settings[0].text).map_err(|why| settings[0].invalid_value(source, why.to_string()))?;
        return Ok(words.0.into_iter().map(|word| setting(word, item_offset)).collect());
    }
    if is_command && !arg.is_positional() && value.is_array() {
        let line = join_words(settings.iter().map(|setting| &setting.text));
        return Ok(vec![setting(line.map_err(|why| source.mistake(item_offset, why.to_string()))?, item_offset)]);
    }
    Ok(settings)
}

/// Returns `None` for a list or a table, unless the option takes JSON.
fn text_of(value: &toml_edit::Value, arg: &Arg) -> Option<String> {
    match to_json(value) {
        json if takes_json(arg) => Some(json.to_string()),
        serde_json::Value::String(text) => Some(text),
        serde_json::Value::Array(_) | serde_json::Value::Object(_) => None,
        scalar => Some(scalar.to_string()),
    }
}

/// A date becomes its text, so that a revision needs no quotes.
fn to_json(value: &toml_edit::Value) -> serde_json::Value {
    use toml_edit::Value as Toml;

    match value {
        Toml::String(text) => text.value().as_str().into(),
        Toml::Integer(number) => (*number.value()).into(),
        Toml::Float(number) => (*number.value()).into(),
        Toml::Boolean(flag) => (*flag.value()).into(),
        Toml::Datetime(date) => date.value().to_string().into(),
        Toml::Array(items) => items.iter().map(to_json).collect(),
        Toml::InlineTable(members) => members.iter().map(|(key, member)| (key, to_json(member))).collect(),
    }
}
