//! The text of a file of settings. This module expands its `${variables}`, and shows its mistakes at their line.

use super::value_error::ValueError;
use crate::{Error, files, secrets::is_secret_name};
use mcproof_scenarios::{Error as Mistake, variables};
use std::path::{Path, PathBuf};

/// Some hosts keep their history in the same file as their servers.
pub const MAX_SETTINGS_BYTES: usize = 16 << 20;

pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::read_within(path, MAX_SETTINGS_BYTES, "a file of settings")
    }

    pub fn read_within(path: &Path, max_bytes: usize, kind: &str) -> Result<Self, Error> {
        let text = files::text(path, max_bytes, kind)?;
        Ok(Self { path: path.into(), text: text.trim_start_matches('\u{feff}').into() })
    }

    /// The file's folder, which is empty for the current one.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// A mistake that begins at this byte of the file.
    pub fn mistake(&self, offset: usize, message: impl Into<String>) -> Mistake {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        Mistake { message: message.into(), help: None, line, column }
    }

    /// Shows a mistake with its line quoted, unless that line may hold a secret. Masking is not possible here, because
    /// the secrets of a file are known only once it has been read.
    pub fn show(&self, mistake: Mistake) -> Error {
        let lines: Vec<_> = self.text.lines().take(mistake.line).collect();
        let line = lines.last().copied().unwrap_or_default();
        let table = lines.iter().rfind(|line| line.trim_start().starts_with('[')).copied().unwrap_or_default();

        let is_about_header = line.contains("header") || table.contains("header");
        if is_about_header || is_secret_name(line) || line.contains('@') {
            return self.show_without_line(mistake);
        }
        Error::mistake(&self.path, mistake, Some(&self.text))
    }

    /// Shows a mistake with only its line and column numbers.
    pub fn show_without_line(&self, mistake: Mistake) -> Error {
        Error::mistake(&self.path, mistake, None)
    }
}

/// Replaces each `${name}` with what `lookup` returns for it. `$${` stands for the text `${`.
pub fn expand(text: &str, mut lookup: impl FnMut(&str) -> Result<String, ValueError>) -> Result<String, ValueError> {
    let mut values = Vec::new();
    for name in variables::names(text) {
        values.push((name, lookup(name)?));
    }

    let value_of = |name: &str| values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.as_str().into());
    let expanded = variables::resolve(&text.into(), &value_of);
    Ok(mcproof_model::wire::text(&expanded).into())
}

/// Looks up `NAME`, `env:NAME`, `env.NAME` or `NAME:-default` in the environment. An empty variable counts as unset,
/// because that is how CI systems pass a secret that does not exist.
pub fn environment(variable: &str) -> Result<String, ValueError> {
    let (name, default) = match variable.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (variable, None),
    };
    let name = name.strip_prefix("env:").or(name.strip_prefix(variables::ENVIRONMENT)).unwrap_or(name);

    match (std::env::var(name), default) {
        (Ok(value), _) if !value.trim().is_empty() => Ok(value.trim().into()),
        (_, Some(default)) => Ok(default.into()),
        (_, None) => Err(ValueError::Unset { variable: name.into() }),
    }
}
