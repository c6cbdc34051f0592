//! Why a command could not do its work. What a server does wrong under test is a finding, not an error.

use crate::{launcher::LaunchError, secrets::Secrets};
use mcproof_reports::text::inert_lines;
use std::{
    fmt, io,
    path::{Path, PathBuf},
};

/// Its `Display` is the whole message for the user, with the cause included.
#[derive(Debug)]
pub enum Error {
    /// Options are wrong or missing, or contradict each other.
    Usage(String),
    /// A file or folder could be read, but what it holds cannot be used.
    Input(String),
    /// A mistake at a known place in a file. The line is quoted if the file's `text` is given.
    Mistake { path: PathBuf, mistake: Box<mcproof_scenarios::Error>, text: Option<String> },
    /// The system refused an action on a file, such as "read" or "lock".
    File { action: &'static str, path: PathBuf, cause: io::Error },
    /// The system refused another action, such as "make a pipe".
    System { action: &'static str, cause: io::Error },
    /// A port could not be listened on.
    Listen { port: u16, cause: io::Error },
    /// A result could not be made or saved whole.
    Output(String),
    /// The program of a server or of a reset could not be run, or failed.
    Process(String),
    /// The server did not come up.
    Launch(Box<LaunchError>),
    /// The server refused every session, or was lost.
    Unreachable(String),
    /// The server asks for a token, and the user has given no way to get one.
    Unauthorized(String),
    /// No token could be had.
    SignIn(String),
    /// A part of mcproof itself failed.
    Internal(String),
    /// A case of a [`Suite`](crate::Suite) failed. This is its report, for the test runner to print.
    CaseFailed(String),
    /// The user stopped the command.
    Interrupted,
    /// An error about one option, such as `--reset`.
    InOption { option: String, cause: Box<Error> },
    /// Errors that do not depend on each other, one to a line.
    Several(Vec<Error>),
    /// The message of another error, made safe to show. That error is not kept, because it may hold secrets.
    Sanitized(String),
}

impl Error {
    pub(crate) fn file(action: &'static str, path: &Path, cause: io::Error) -> Self {
        Self::File { action, path: path.into(), cause }
    }

    pub(crate) fn mistake(path: &Path, mistake: mcproof_scenarios::Error, text: Option<&str>) -> Self {
        Self::Mistake { path: path.into(), mistake: Box::new(mistake), text: text.map(String::from) }
    }

    pub(crate) fn in_option(self, option: impl Into<String>) -> Self {
        Self::InOption { option: option.into(), cause: Box::new(self) }
    }

    /// The same message without these secrets.
    pub(crate) fn masked(&self, secrets: &Secrets) -> Self {
        Self::Sanitized(secrets.mask(&self.to_string()))
    }

    /// The same message without characters that would control a terminal.
    pub(crate) fn inert(&self) -> Self {
        Self::Sanitized(inert_lines(&self.to_string()))
    }
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        Self::Launch(Box::new(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usage(message)
            | Self::Input(message)
            | Self::Output(message)
            | Self::Process(message)
            | Self::Unauthorized(message)
            | Self::SignIn(message)
            | Self::Unreachable(message)
            | Self::Internal(message)
            | Self::CaseFailed(message)
            | Self::Sanitized(message) => formatter.write_str(message),
            Self::Mistake { path, mistake, text: Some(text) } => {
                formatter.write_str(&mistake.render(&path.to_string_lossy(), text))
            }
            Self::Mistake { path, mistake, text: None } => {
                let help = mistake.help.as_ref().map_or(String::new(), |help| format!("\n  = {help}"));
                let mcproof_scenarios::Error { message, line, column, .. } = mistake.as_ref();
                write!(formatter, "{message}\n --> {}:{line}:{column}{help}", path.display())
            }
            Self::File { action, path, cause } => write!(formatter, "could not {action} {}: {cause}", path.display()),
            Self::System { action, cause } => write!(formatter, "could not {action}: {cause}"),
            Self::Listen { port, cause } => write!(formatter, "cannot listen on port {port}: {cause}"),
            Self::Launch(error) => error.fmt(formatter),
            Self::Interrupted => formatter.write_str("interrupted"),
            Self::InOption { option, cause } => write!(formatter, "{option}: {cause}"),
            Self::Several(errors) => {
                let lines: Vec<_> = errors.iter().map(Self::to_string).collect();
                formatter.write_str(&lines.join("\n"))
            }
        }
    }
}

impl std::error::Error for Error {}
