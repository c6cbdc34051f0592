//! What a step does, with the values that belong to its verb.

use super::{Field, Items, Listing, Step, Text, Time};
use crate::{Exercise, Input, Verb};
use mcproof_model::Caller;
use serde_json::Value;

/// An operation names an intent. The interpreter chooses the messages that mean it in the revision in use.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Opens a connection, and makes it the current one.
    Connect { name: String, handshake: Field<bool>, capabilities: Option<Value>, caller: Field<Caller> },
    /// Closes the connection. The next step opens it again.
    Close,
    /// Stops the server. The next step starts it again.
    Restart,

    /// `initialize` with these params replaced. Null replaces none.
    Initialize { changes: Value },
    /// `ping`, or `server/discover` in the stateless era.
    Ping,
    /// Fetches one page if there is a cursor, and otherwise all pages.
    List { list: Field<Listing>, cursor: Option<Text>, cached: Field<bool> },
    /// `tools/call`.
    Call { tool: Text, arguments: Option<Value>, answering: Answering },
    /// `resources/read`.
    Read { uri: Text, cached: Field<bool>, answering: Answering },
    /// `prompts/get`.
    Prompt { prompt: Text, arguments: Option<Value>, answering: Answering },
    /// `completion/complete`.
    Complete { params: Value },
    /// `logging/setLevel`, or in the stateless era one request with that level.
    SetLevel { level: Text },
    /// `subscriptions/listen`, or `resources/subscribe` for each URI. A null filter stands for every list and some
    /// resources.
    Subscribe { filter: Value },
    /// Any request.
    Request { method: Text, params: Option<Value> },

    /// Any notification.
    Notify { method: Text, params: Option<Value> },
    /// Any JSON, as it is.
    Send { message: Value },
    /// Any text, as one line or body.
    Raw { text: Text },
    /// Any bytes, percent-encoded.
    Bytes { encoded: Text },
    /// Requests and notifications in one array.
    Batch { steps: Vec<Step> },
    /// An HTTP request with no body.
    Http { method: Text, resume: Field<bool> },
    /// The requests that find a protected server's resource metadata.
    Metadata,
    /// Cancels the request or task of this name.
    Cancel { name: String },
    /// Ends the subscription of this name.
    Unsubscribe { name: String },
    /// Hangs up on the HTTP request of this name, and sends no cancellation.
    Drop { name: String },

    /// Waits for the request or task of this name, or else for a notification with this method.
    Await { name: String },
    /// Lets time pass.
    Wait { time: Field<Time> },
    /// Moves the model's clock without waiting.
    Advance { time: Field<Time> },
    /// Looks at everything that can be seen without changing anything.
    Survey { limit: Field<u64>, reverse: Field<bool> },
    /// Makes calls of its own choosing, each of which follows from the answers to those before.
    Exercise { what: Field<Exercise>, seed: Field<u64>, limit: Field<u64> },
    /// Tells the model how many processes, open files and bytes of memory the server has.
    Measure,
    /// Waits for the notifications that the server owes.
    Settle,
    /// Sends its requests without waiting for each, then waits for all.
    Together { steps: Vec<Step> },
    /// Runs its steps a number of times.
    Repeat { times: Field<u64>, steps: Vec<Step> },
    /// Runs its steps once for each item.
    Each { items: Field<Items>, limit: Field<u64>, steps: Vec<Step> },
}

/// How the client answers what the server asks it during a request.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answering {
    pub input: Field<Input>,
    /// The values with which a form is accepted, or `false` to accept none.
    pub form: Option<Value>,
}

impl Answering {
    pub fn is_given(&self) -> bool {
        self.input.is_given() || self.form.is_some()
    }
}

impl Operation {
    pub fn verb(&self) -> Verb {
        match self {
            Self::Connect { .. } => Verb::Connect,
            Self::Close => Verb::Close,
            Self::Restart => Verb::Restart,
            Self::Initialize { .. } => Verb::Initialize,
            Self::Ping => Verb::Ping,
            Self::List { .. } => Verb::List,
            Self::Call { .. } => Verb::Call,
            Self::Read { .. } => Verb::Read,
            Self::Prompt { .. } => Verb::Prompt,
            Self::Complete { .. } => Verb::Complete,
            Self::SetLevel { .. } => Verb::SetLevel,
            Self::Subscribe { .. } => Verb::Subscribe,
            Self::Request { .. } => Verb::Request,
            Self::Notify { .. } => Verb::Notify,
            Self::Send { .. } => Verb::Send,
            Self::Raw { .. } => Verb::Raw,
            Self::Bytes { .. } => Verb::Bytes,
            Self::Batch { .. } => Verb::Batch,
            Self::Http { .. } => Verb::Http,
            Self::Metadata => Verb::Metadata,
            Self::Cancel { .. } => Verb::Cancel,
            Self::Unsubscribe { .. } => Verb::Unsubscribe,
            Self::Await { .. } => Verb::Await,
            Self::Wait { .. } => Verb::Wait,
            Self::Advance { .. } => Verb::Advance,
            Self::Survey { .. } => Verb::Survey,
            Self::Drop { .. } => Verb::Drop,
            Self::Exercise { .. } => Verb::Exercise,
            Self::Measure => Verb::Measure,
            Self::Settle => Verb::Settle,
            Self::Together { .. } => Verb::Together,
            Self::Repeat { .. } => Verb::Repeat,
            Self::Each { .. } => Verb::Each,
        }
    }

    /// The operation of this verb with no value given yet.
    pub(super) fn blank(verb: Verb) -> Self {
        use Field::Unset;

        let (name, text, answering, steps) = (String::new(), Text::default(), Answering::default(), Vec::new());
        match verb {
            Verb::Connect => Self::Connect { name, handshake: Unset, capabilities: None, caller: Unset },
            Verb::Close => Self::Close,
            Verb::Restart => Self::Restart,
            Verb::Initialize => Self::Initialize { changes: Value::Null },
            Verb::Ping => Self::Ping,
            Verb::List => Self::List { list: Unset, cursor: None, cached: Unset },
            Verb::Call => Self::Call { tool: text, arguments: None, answering },
            Verb::Read => Self::Read { uri: text, cached: Unset, answering },
            Verb::Prompt => Self::Prompt { prompt: text, arguments: None, answering },
            Verb::Complete => Self::Complete { params: Value::Null },
            Verb::SetLevel => Self::SetLevel { level: text },
            Verb::Subscribe => Self::Subscribe { filter: Value::Null },
            Verb::Request => Self::Request { method: text, params: None },
            Verb::Notify => Self::Notify { method: text, params: None },
            Verb::Send => Self::Send { message: Value::Null },
            Verb::Raw => Self::Raw { text },
            Verb::Bytes => Self::Bytes { encoded: text },
            Verb::Batch => Self::Batch { steps },
            Verb::Http => Self::Http { method: text, resume: Unset },
            Verb::Metadata => Self::Metadata,
            Verb::Cancel => Self::Cancel { name },
            Verb::Unsubscribe => Self::Unsubscribe { name },
            Verb::Await => Self::Await { name },
            Verb::Wait => Self::Wait { time: Unset },
            Verb::Advance => Self::Advance { time: Unset },
            Verb::Survey => Self::Survey { limit: Unset, reverse: Unset },
            Verb::Drop => Self::Drop { name },
            Verb::Exercise => Self::Exercise { what: Unset, seed: Unset, limit: Unset },
            Verb::Measure => Self::Measure,
            Verb::Settle => Self::Settle,
            Verb::Together => Self::Together { steps },
            Verb::Repeat => Self::Repeat { times: Unset, steps },
            Verb::Each => Self::Each { items: Unset, limit: Unset, steps },
        }
    }

    /// The word or text that follows the verb. It is empty where nothing does, or where a map, a list or a number does.
    pub fn subject(&self) -> &str {
        match self {
            Self::Connect { name, .. }
            | Self::Cancel { name }
            | Self::Unsubscribe { name }
            | Self::Drop { name }
            | Self::Await { name } => name,
            Self::Call { tool: text, .. }
            | Self::Read { uri: text, .. }
            | Self::Prompt { prompt: text, .. }
            | Self::SetLevel { level: text }
            | Self::Request { method: text, .. }
            | Self::Notify { method: text, .. }
            | Self::Raw { text }
            | Self::Bytes { encoded: text }
            | Self::Http { method: text, .. } => text.as_str(),
            Self::List { list: Field::Known(listing), .. } => listing.word(),
            Self::List { list: Field::Unparsed(Value::String(variable)), .. } => variable,
            _ => "",
        }
    }

    /// The tool, if this is a call.
    pub fn tool(&self) -> Option<&str> {
        match self {
            Self::Call { tool, .. } => Some(tool.as_str()),
            _ => None,
        }
    }

    /// The arguments of a tool or a prompt.
    pub fn arguments(&self) -> Option<&Value> {
        match self {
            Self::Call { arguments, .. } | Self::Prompt { arguments, .. } => arguments.as_ref(),
            _ => None,
        }
    }

    pub fn answering(&self) -> Option<&Answering> {
        match self {
            Self::Call { answering, .. } | Self::Read { answering, .. } | Self::Prompt { answering, .. } => {
                Some(answering)
            }
            _ => None,
        }
    }

    pub fn answering_mut(&mut self) -> Option<&mut Answering> {
        match self {
            Self::Call { answering, .. } | Self::Read { answering, .. } | Self::Prompt { answering, .. } => {
                Some(answering)
            }
            _ => None,
        }
    }

    /// Whether the response may come from the client's cache.
    pub fn is_cached(&self) -> bool {
        matches!(self, Self::List { cached, .. } | Self::Read { cached, .. } if cached.is_true())
    }

    pub(super) fn block_mut(&mut self) -> Option<&mut Vec<Step>> {
        match self {
            Self::Each { steps, .. }
            | Self::Repeat { steps, .. }
            | Self::Together { steps }
            | Self::Batch { steps } => Some(steps),
            _ => None,
        }
    }
}
