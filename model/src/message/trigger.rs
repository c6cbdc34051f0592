//! The kind of client message that provoked a finding.

use crate::{Method, Oddity};
use std::fmt;

/// What the client did that the server reacted to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Trigger {
    /// Nothing has been sent yet.
    #[default]
    StartUp,
    /// An ordinary request or notification.
    Method(Method),
    /// A message that is out of the ordinary in this way.
    Odd(Oddity),
    /// An ordinary member of a batch.
    Batch,
    /// A response to one of the server's requests.
    Response,
    /// An HTTP request with no message in it, such as a GET.
    HttpRequest,
    /// The client closed the server's stdin.
    EndOfInput,
    /// In a finding against the client: something that it sent, which has no method.
    Message,
    /// In a finding against the client: how it handled its connection.
    Connection,
    /// In a finding against the client: how it signed in.
    SignIn,
}

impl Trigger {
    /// The name under which reports and baselines have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::StartUp => "start-up",
            Self::Method(method) => method.name(),
            Self::Odd(oddity) => oddity.name(),
            Self::Batch => "batch",
            Self::Response => "response",
            Self::HttpRequest => "http-request",
            Self::EndOfInput => "end-of-input",
            Self::Message => "message",
            Self::Connection => "connection",
            Self::SignIn => "sign-in",
        }
    }

    /// The method, if the message was an ordinary one.
    pub fn method(self) -> Option<Method> {
        match self {
            Self::Method(method) => Some(method),
            _ => None,
        }
    }

    /// Whether the message was an ordinary check for life.
    pub fn is_vital_sign(self) -> bool {
        self.method().is_some_and(Method::is_vital_sign)
    }
}

impl From<Method> for Trigger {
    fn from(method: Method) -> Self {
        Self::Method(method)
    }
}

impl From<Oddity> for Trigger {
    fn from(oddity: Oddity) -> Self {
        Self::Odd(oddity)
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
