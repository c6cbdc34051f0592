//! The ways in which a client's message can be out of the ordinary. Each changes what the server owes.

use crate::shapes::{Flaw, Problem};
use serde_json::Value;

/// A name, URI, cursor or method that holds this text is known not to exist.
pub const ABSENT: &str = "mcproof-absent";

/// A text without the parts that differ between runs: made-up names, and the digits of ids, times and dates.
pub fn without_variables(text: &str) -> String {
    // A made-up name is `ABSENT` followed by a random suffix.
    let mut parts = text.split(ABSENT);
    let mut stable = parts.next().unwrap_or_default().to_owned();
    for after_prefix in parts {
        stable += after_prefix.trim_start_matches(|c: char| c == '-' || c.is_ascii_hexdigit());
    }

    stable.retain(|c| !c.is_ascii_digit());
    stable
}

/// How a message is out of the ordinary, as far as that decides what a client expects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Category {
    /// It breaks the protocol in such a way that a server might say nothing.
    Unanswerable,
    /// It breaks the protocol, and a server is expected to say so.
    Malformed,
    /// It keeps to the protocol, but names the wrong thing or asks for what the server does not give.
    WellFormed,
    /// What is wrong is in the HTTP request that carries it.
    Http,
}

/// Declares [`Oddity`] from one table, so that no variant can lack a name or be missing from `ALL`.
macro_rules! oddities {
    ($($category:path => { $($variant:ident: $name:literal, $description:literal;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Oddity {
            $($($variant,)*)*
        }

        impl Oddity {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// The name under which it is a finding's trigger.
            pub fn name(self) -> &'static str {
                match self { $($(Self::$variant => $name,)*)* }
            }

            /// The message, as the subject of a sentence.
            pub fn describe(self) -> &'static str {
                match self { $($(Self::$variant => $description,)*)* }
            }

            fn category(self) -> Category {
                match self { $($(Self::$variant => $category,)*)* }
            }
        }
    };
}

// Each row has the variant, its name and its description.
oddities! {
    Category::Unanswerable => {
        InvalidUtf8: "invalid-utf8", "a message that is not UTF-8";
        InvalidJson: "invalid-json", "a message that is not JSON";
        InvalidEnvelope: "invalid-envelope", "JSON that is not a JSON-RPC message";
        EmptyBatch: "empty-batch", "an empty batch";
        UnsupportedBatch: "unsupported-batch", "a batch, which this revision does not have";
        BeyondLimits: "beyond-limits", "a legal message that is beyond common limits";
        Several: "several-faults", "a request that is wrong in several ways";
        StrayResponse: "stray-response", "a response to nothing";
        UnknownNotification: "unknown-notification", "a notification that does not exist";
        MissingId: "missing-id", "a request without an id";
        InvalidCancellation: "invalid-cancellation", "a cancellation that names no request in flight";
        BeforeInitialize: "before-initialize", "a request before `initialize`";
        SecondInitialize: "second-initialize", "a second `initialize`";
        ReusedId: "reused-id", "a request with an id that was already used";
        OtherEra: "other-era", "a request of the other protocol era";
        InvalidParams: "invalid-params", "a request with malformed params";
        InvalidLogLevel: "invalid-log-level", "a log level that does not exist";
    }

    Category::Malformed => {
        UnknownMethod: "unknown-method", "a request for a method that does not exist";
        InvalidInput: "invalid-input-responses", "a retry with malformed `inputResponses`";
        MissingMeta: "missing-meta", "a request without a required `_meta` field";
        UnsupportedVersion: "unsupported-version", "a request in a protocol version that does not exist";
    }

    Category::WellFormed => {
        Unadvertised: "unadvertised-method", "a request for a feature that the server does not advertise";
        InvalidCursor: "invalid-cursor", "a made-up cursor";
        UnknownTool: "unknown-tool", "a call of a tool that does not exist";
        UnlistedTool: "unlisted-tool", "a call of a tool that is not in the list";
        InvalidArguments: "invalid-arguments", "a call with arguments that break the tool's inputSchema";
        UnknownResource: "unknown-resource", "a request for a resource that does not exist";
        UnknownPrompt: "unknown-prompt", "a request for a prompt that does not exist";
        MissingArgument: "missing-argument", "a request for a prompt without a required argument";
        OtherClient: "other-client", "a list request under a made-up `clientInfo`";
        StrayTask: "stray-task", "a request with a `task`, of a kind for which tasks are not advertised";
        ForbiddenTask: "forbidden-task", "a call as a task of a tool that does not run as one";
        MissingTask: "missing-task", "a plain call of a tool that runs only as a task";
        UndeclaredTasks: "undeclared-tasks", "a request about a task that does not declare the extension";
        UnknownTask: "unknown-task", "a request about a task that does not exist";
        ForeignTask: "foreign-task", "a request about another caller's task";
        OtherRelatedTask: "other-related-task", "a request about one task that names another in `_meta`";
        StrayInput: "stray-input", "an update of a task with a response to nothing";
        MissingInput: "missing-input-responses", "a retry without the input that was asked for";
        AlteredState: "altered-request-state", "a retry with an altered `requestState`";
        BorrowedState: "borrowed-request-state", "a retry with the `requestState` of a request for something else";
        ForeignState: "foreign-request-state", "a retry with another caller's `requestState`";
    }

    Category::Http => {
        ForeignOrigin: "foreign-origin", "a request from a foreign Origin";
        NoCredentials: "no-credentials", "a request with no token";
        InvalidCredentials: "invalid-credentials", "a request with a made-up token";
        MalformedCredentials: "malformed-credentials", "a request with a malformed Authorization header";
        InvalidMediaType: "invalid-media-type", "a request with a wrong Accept or Content-Type";
        UnknownVerb: "unknown-verb", "an HTTP method that the transport does not use";
        MissingSession: "missing-session", "a request without its session id";
        EndedSession: "ended-session", "a request in a session that was deleted";
        LostSession: "lost-session", "a request in a session from before a restart";
        UnknownSession: "unknown-session", "a request with a made-up session id";
        ForeignSession: "foreign-session", "a request in another caller's session";
        MissingVersionHeader: "missing-version-header", "a request without MCP-Protocol-Version";
        WrongVersionHeader: "wrong-version-header", "a request with a wrong MCP-Protocol-Version";
        MissingMethodHeader: "missing-method-header", "a request without Mcp-Method";
        WrongMethodHeader: "wrong-method-header", "a request whose Mcp-Method differs from its body";
        MissingNameHeader: "missing-name-header", "a request without Mcp-Name";
        WrongNameHeader: "wrong-name-header", "a request whose Mcp-Name differs from its body";
        MissingParamHeader: "missing-param-header", "a call without the Mcp-Param header of an argument";
        WrongParamHeader: "wrong-param-header", "a call whose Mcp-Param header differs from its argument";
        InvalidHeader: "invalid-header", "a mirrored header with characters outside visible ASCII";
    }
}

impl Oddity {
    /// What a flaw in a request's params makes of the request.
    pub(crate) fn of(problem: &Problem, params: &Value) -> Self {
        let pointer = problem.pointer.as_str();
        let is_meta_field = pointer.starts_with("/_meta") && pointer.matches('/').count() <= 2;
        let is_log_level = (pointer == "/level" && params["level"].is_string()) || pointer.ends_with("logLevel");

        if problem.flaw == Flaw::Missing && is_meta_field {
            Self::MissingMeta
        } else if is_log_level {
            Self::InvalidLogLevel
        } else if pointer.starts_with("/inputResponses") && params.get("taskId").is_none() {
            Self::InvalidInput
        } else {
            Self::InvalidParams
        }
    }

    /// Whether a server might say nothing, so that a client does well not to wait.
    pub fn may_go_unanswered(self) -> bool {
        self.category() == Category::Unanswerable
    }

    /// Whether it breaks the protocol itself, and not merely names the wrong thing.
    pub fn is_malformed(self) -> bool {
        self.category() != Category::WellFormed
    }

    pub fn is_about_credentials(self) -> bool {
        matches!(self, Self::NoCredentials | Self::InvalidCredentials | Self::MalformedCredentials)
    }

    pub fn is_http(self) -> bool {
        self.category() == Category::Http
    }
}
