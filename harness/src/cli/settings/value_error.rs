//! Why the value of a setting cannot be worked out.

use crate::Error;
use std::fmt;

/// Its `Display` follows the name of the setting, as in "`url` needs the environment variable HOST, which is not set".
#[derive(Debug)]
pub enum ValueError {
    Unset {
        variable: String,
    },
    OnlyHostKnows {
        variable: String,
    },
    /// The environment lacks a value that the host would ask the user for.
    MissingInput {
        id: String,
        cause: Box<ValueError>,
    },
    NoHomeFolder,
    NotText,
    NotCommand(Error),
    Unquotable(shlex::QuoteError),
}

impl fmt::Display for ValueError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unset { variable } => {
                write!(formatter, "needs the environment variable {variable}, which is not set")
            }
            Self::OnlyHostKnows { variable } => {
                write!(formatter, "has ${{{variable}}}, which only the host can fill in")
            }
            Self::MissingInput { id, cause } => write!(formatter, "{cause}; it stands for ${{input:{id}}}"),
            Self::NoHomeFolder => formatter.write_str("needs a home folder"),
            Self::NotText => formatter.write_str("has to be text"),
            Self::NotCommand(cause) => write!(formatter, "is not a command: {cause}"),
            Self::Unquotable(cause) => cause.fmt(formatter),
        }
    }
}

impl std::error::Error for ValueError {}
