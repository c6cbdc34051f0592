//! The ways in which a run can break a property.

use super::cache_record::Topic;
use crate::{Finding, Method};
use std::fmt;

#[derive(Clone, Debug)]
pub enum Failure {
    /// A rule has tripped, on either side.
    Finding(Finding),
    /// Nothing is left to happen, and this request has had no answer.
    Stuck(Method),
    /// The cache would give this connection another caller's result.
    ServesPrivate { connection: usize, topic: Topic },
    /// The cache would give this connection a result that is invalidated or expired.
    ServesStale { connection: usize, topic: Topic },
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finding(finding) => write!(formatter, "{}: {}", finding.rule.id, finding.message),
            Self::Stuck(method) => write!(formatter, "`{}` is never answered", method.name()),
            Self::ServesPrivate { .. } => formatter.write_str("The cache serves another caller's private result"),
            Self::ServesStale { .. } => formatter.write_str("The cache serves a stale result"),
        }
    }
}
