//! One value from `mcproof.toml`, and how it becomes a word of the command line.

use super::{
    source::{Source, environment, expand},
    value_error::ValueError,
};
use crate::{cli::values, secrets::Secrets};
use clap::{Arg, Command, ValueHint};
use mcproof_scenarios::Error;
use std::error::Error as _;

pub struct Setting<'a> {
    /// The option that this is a value of.
    pub arg: &'a Arg,
    /// Its name within a table such as `[env]`.
    pub entry_name: Option<String>,
    pub text: String,
    /// It is in the table of the running command, such as `[check]`.
    pub is_in_command_table: bool,
    /// The byte of the file at which the value begins.
    pub offset: usize,
}

/// The key that stands for an option in the file.
pub fn key_of(arg: &Arg) -> &str {
    arg.get_long().unwrap_or(arg.get_id().as_str())
}

/// What the option's help calls its value, such as `NAME=VALUE`. That also says how the file writes the value.
pub fn value_name(arg: &Arg) -> &str {
    arg.get_value_names().and_then(|names| names.first()).map_or("", |name| name.as_str())
}

/// What stands between an entry's name and its value, for an option that is a table in the file.
pub fn entry_separator(arg: &Arg) -> Option<&'static str> {
    ["=", ": "].into_iter().find(|separator| value_name(arg).contains(separator))
}

/// Joins words into the one value from which an option such as `--reset` gets them back.
pub fn join_words<'a>(words: impl IntoIterator<Item = &'a String>) -> Result<String, shlex::QuoteError> {
    shlex::try_join(words.into_iter().map(String::as_str))
}

impl Setting<'_> {
    pub fn key(&self) -> &str {
        key_of(self.arg)
    }

    pub fn invalid_value(&self, source: &Source, why: String) -> Error {
        source.mistake(self.offset, format!("`{}` cannot have this value", self.key())).help(why)
    }

    /// The word of the command line that means the same.
    pub fn to_word(&self, source: &Source) -> Result<String, Error> {
        let key = self.key();
        let value = self.value(source).map_err(|why| source.mistake(self.offset, format!("`{key}` {why}")))?;
        self.validate(&value, source)?;

        Ok(if self.arg.is_positional() { value } else { format!("--{key}={value}") })
    }

    /// Runs the option's own parser now, so that a mistake is shown at its line in the file.
    fn validate(&self, value: &str, source: &Source) -> Result<(), Error> {
        if self.key().ends_with("header") {
            values::header(self.key(), value, &mut Secrets::default())
                .map_err(|why| source.mistake(self.offset, why.to_string()))?;
        }

        let option = Arg::new("value")
            .long("value")
            .value_parser(self.arg.get_value_parser().clone())
            .value_delimiter(self.arg.get_value_delimiter());
        let parser = Command::new("probe").no_binary_name(true).arg(option);
        let Err(error) = parser.try_get_matches_from([format!("--value={value}")]) else { return Ok(()) };

        let why = error.source().map_or_else(|| error.kind().to_string(), ToString::to_string);
        let choices = self.arg.get_possible_values();
        Err(self.invalid_value(source, why).choose(value, choices.iter().map(|choice| choice.get_name())))
    }

    /// The value as the option takes it. A path is made relative to the file's folder.
    fn value(&self, source: &Source) -> Result<String, ValueError> {
        let mut text = self.expanded_text()?;
        if self.is_path() && !text.starts_with("{tmp}") && text != "-" {
            text = source.folder().join(&text).to_string_lossy().into();
        }

        let entry_name = self.entry_name.as_deref().unwrap_or_default();
        Ok(format!("{entry_name}{}{text}", entry_separator(self.arg).unwrap_or_default()))
    }

    fn expanded_text(&self) -> Result<String, ValueError> {
        match self.key() {
            // These options expand their own variables when they are used.
            "header" | "other-header" | "example" => Ok(self.text.clone()),
            // A variable's value stays one word, even if it has spaces.
            "reset" => {
                let words = values::command(&self.text).map_err(ValueError::NotCommand)?.0;
                let expanded: Vec<_> = words.iter().map(|word| expand(word, environment)).collect::<Result<_, _>>()?;
                join_words(&expanded).map_err(ValueError::Unquotable)
            }
            _ => expand(&self.text, environment),
        }
    }

    fn is_path(&self) -> bool {
        matches!(self.arg.get_value_hint(), ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath)
            || value_name(self.arg).ends_with("=PATH")
    }
}
