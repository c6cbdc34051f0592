//! The things whose value a client can see, and can see change.

use crate::{Digest, ListKind, Method};
use compact_str::CompactString;
use std::fmt;

/// Something whose value a client can see.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    List(ListKind),
    Resource(CompactString),
    /// What a read-only tool returns for certain arguments.
    Output(CompactString, Digest),
}

impl Subject {
    /// The notification that announces its changes, with the URI that it would name.
    pub fn notification(&self) -> Option<(Method, &str)> {
        match self {
            Self::List(kind) => Some((kind.notification(), "")),
            Self::Resource(uri) => Some((Method::ResourceUpdated, uri)),
            Self::Output(..) => None,
        }
    }

    pub fn key(&self) -> &str {
        match self {
            Self::List(kind) => kind.method().name(),
            Self::Resource(name) | Self::Output(name, _) => name,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(kind) => write!(f, "the list of {}", kind.name()),
            Self::Resource(uri) => write!(f, "the resource {uri:?}"),
            Self::Output(tool, _) => write!(f, "the output of the tool {tool:?}"),
        }
    }
}
