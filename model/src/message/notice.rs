//! What mcproof can notice of the other side beside its messages.

use crate::Visit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "kebab-case")]
pub enum Notice {
    /// There has been an exception in the server since its previous failure.
    Exception(Exception),
    Usage(Usage),
    /// A file in the scratch folder has been removed or overwritten during the latest call.
    FileLost {
        path: String,
    },
    /// A property of the user's has been run, and has held unless there is a failure.
    Property {
        name: String,
        failure: Option<String>,
    },
    /// A client has asked something of a server that mcproof plays, and it was not a message.
    Visit(Box<Visit>),
    /// The client for which mcproof plays a server has come to its end.
    ClientEnded {
        ending: ClientEnding,
        /// The server has done something after which a correct client may give up.
        had_cause: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientEnding {
    Succeeded,
    /// The text completes "the client …".
    Failed(String),
    /// It had all its answers, sent nothing more, and did not exit.
    Stalled,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Exception {
    /// Its class and its message, as in `KeyError: 'title'`.
    pub text: String,
    /// The last line of the author's that it came through.
    pub code: Option<CodeLine>,
    /// `None` for one that is known only from the server's log.
    pub raiser: Option<Raiser>,
    /// None of the author's code has caught it.
    pub escaped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Raiser {
    /// A `raise` or a `throw` in the author's code.
    Author,
    /// The language itself, on a line of the author's.
    Runtime,
    /// Code that the author's has called.
    Library,
}

/// A line of the server's own code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct CodeLine {
    /// The path from the folder in which mcproof ran, if the file is below that.
    pub file: String,
    pub line: usize,
    /// What stands there. Empty if that is not known.
    pub text: String,
}

impl CodeLine {
    /// As in `notes.py:12`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file.rsplit(['/', '\\']).next().unwrap_or_default(), self.line)
    }
}

/// What a server and its children hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Usage {
    pub processes: u64,
    pub descriptors: u64,
    /// Resident, in bytes.
    pub memory: u64,
}
