//! What a client can notice of a server beside its messages.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "what", rename_all = "kebab-case")]
pub enum Notice {
    /// The server has logged an exception, just before the response that comes next.
    Traceback {
        /// Its class and its message.
        exception: String,
        /// The file and line in the author's code.
        place: Option<String>,
    },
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
}

/// What a server and its children hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Usage {
    pub processes: u64,
    pub descriptors: u64,
    /// Resident, in bytes.
    pub memory: u64,
}
