//! Why a server could not be started or reached.

use crate::{Error, transport::DialError};
use std::fmt;
use url::Url;

/// The end of a server that mcproof did not ask for.
#[derive(Clone, Debug)]
pub struct Loss {
    /// What happened, in words that follow "the server", such as "exited with status 1".
    pub how: String,
    /// The last lines of its stderr.
    pub stderr: String,
}

#[derive(Debug)]
pub enum LaunchError {
    /// Something that the server needs is wrong or missing: its program, its URL, a folder, a port or a reset.
    Setup(Error),
    /// Another server answers at the URL, and would be tested in place of the one that the command starts.
    AddressInUse(Url),
    /// A server that should already be running cannot be connected to.
    Unreachable(DialError),
    ExitedBeforeListening(Loss),
    ExitedAfterListening,
    NeverListened {
        failure: DialError,
        stderr: String,
    },
}

impl From<Error> for LaunchError {
    fn from(error: Error) -> Self {
        Self::Setup(error)
    }
}

impl fmt::Display for LaunchError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let message = match self {
            Self::Setup(error) => error.to_string(),
            Self::AddressInUse(url) => {
                format!("something already answers at {url}; stop it, or use {{port}} in the URL and the command")
            }
            Self::Unreachable(failure) => failure.to_string(),
            Self::ExitedBeforeListening(Loss { how, stderr }) => {
                with_stderr(format!("the server {how} before it listened"), stderr)
            }
            Self::ExitedAfterListening => "the server exited as soon as it listened".into(),
            Self::NeverListened { failure, stderr } => {
                with_stderr(format!("the server was started, but mcproof {failure}"), stderr)
            }
        };
        formatter.write_str(&message)
    }
}

impl std::error::Error for LaunchError {}

/// Adds a server's stderr to a message about it, if it wrote any.
pub fn with_stderr(message: String, stderr: &str) -> String {
    if stderr.is_empty() { message } else { format!("{message}\n\nThe end of its stderr:\n{stderr}") }
}
