//! What a step can say: its verbs, their options, and the kind of value that each takes.

use mcproof_model::Credentials;

const LIST_WORDS: &[&str] = &["tools", "resources", "templates", "prompts", "tasks"];

/// The kind of a value. Most kinds may also be given as a `${variable}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Nothing,
    Any,
    Text,
    Flag,
    Count,
    Map,
    /// A map, or nothing.
    MaybeMap,
    /// A map, or true or false.
    MapOrFlag,
    /// A length of time, or the name of one.
    Time,
    /// One of these words.
    Words(&'static [&'static str]),
    /// A log level.
    Level,
    Steps,
    Requirements,
    /// A [`Pick`], or a list of values.
    Pick,
    /// Names of variables, each with a JSON pointer.
    Pointers,
    Headers,
    /// The name that a step gives a connection, and such a name in a later step.
    NewConnection,
    Connection,
    /// The name that a step gives a request, and such a name in a later step.
    NewRequest,
    Request,
    /// A request's name, or the method of a notification.
    Awaited,
}

/// Declares an enum from a table. Each row has a variant, the word for it in a file, and what `details` gives for it.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident: $data:ty { $($(#[$mark:meta])* $variant:ident $word:literal $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$mark])* $variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            pub const WORDS: &[&str] = &[$($word),*];

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }

            pub fn of(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.word() == word)
            }

            fn details(self) -> $data {
                match self { $(Self::$variant => $value),* }
            }
        }
    };
}

words! {
    /// What a step does, with the kind of value that follows it and the options that it alone takes.
    Verb: (Kind, &'static [Key]) {
        Connect "connect" (Kind::NewConnection, &[Key::Handshake, Key::Capabilities, Key::Caller]),
        Close "close" (Kind::Nothing, &[]),
        Restart "restart" (Kind::Nothing, &[]),
        Initialize "initialize" (Kind::MaybeMap, &[]),
        Ping "ping" (Kind::Nothing, &[]),
        List "list" (Kind::Words(LIST_WORDS), &[Key::Cursor, Key::Cached]),
        Call "call" (Kind::Text, &[Key::Arguments, Key::Input, Key::Form]),
        Read "read" (Kind::Text, &[Key::Cached, Key::Input, Key::Form]),
        Prompt "prompt" (Kind::Text, &[Key::Arguments, Key::Input, Key::Form]),
        Complete "complete" (Kind::Map, &[]),
        SetLevel "set-level" (Kind::Text, &[]),
        Subscribe "subscribe" (Kind::MaybeMap, &[Key::Of]),
        Request "request" (Kind::Text, &[Key::Params, Key::Of]),
        Notify "notify" (Kind::Text, &[Key::Params]),
        Send "send" (Kind::Any, &[]),
        Raw "raw" (Kind::Text, &[]),
        Bytes "bytes" (Kind::Text, &[]),
        Batch "batch" (Kind::Steps, &[]),
        Http "http" (Kind::Text, &[Key::Resume]),
        Metadata "metadata" (Kind::Nothing, &[]),
        Cancel "cancel" (Kind::Request, &[]),
        Unsubscribe "unsubscribe" (Kind::Request, &[]),
        Drop "drop" (Kind::Request, &[]),
        Await "await" (Kind::Awaited, &[Key::Expect, Key::ExpectError, Key::Save]),
        Wait "wait" (Kind::Time, &[]),
        Advance "advance" (Kind::Time, &[]),
        Survey "survey" (Kind::Nothing, &[Key::Limit, Key::Reverse]),
        Exercise "exercise" (Kind::Words(Exercise::WORDS), &[Key::Seed, Key::Limit]),
        Measure "measure" (Kind::Nothing, &[]),
        Settle "settle" (Kind::Nothing, &[]),
        Together "together" (Kind::Steps, &[]),
        Repeat "repeat" (Kind::Count, &[Key::Steps]),
        Each "each" (Kind::Pick, &[Key::Steps, Key::Limit]),
    }
}

words! {
    /// An option of a step, with the kind of its value.
    Key: Kind {
        On "on" Kind::Connection,
        When "when" Kind::Requirements,
        As "as" Kind::NewRequest,
        Id "id" Kind::Any,
        Meta "meta" Kind::Map,
        Progress "progress" Kind::Any,
        LogLevel "log-level" Kind::Level,
        Task "task" Kind::MapOrFlag,
        Of "of" Kind::Request,
        Headers "headers" Kind::Headers,
        Capitalize "capitalize" Kind::Flag,
        Auth "auth" Kind::Words(Auth::WORDS),
        Session "session" Kind::Connection,
        Expect "expect" Kind::Any,
        ExpectError "expect-error" Kind::Any,
        Save "save" Kind::Pointers,
        Arguments "arguments" Kind::Any,
        Input "input" Kind::Words(Input::WORDS),
        Form "form" Kind::Any,
        Params "params" Kind::Any,
        Cursor "cursor" Kind::Text,
        Cached "cached" Kind::Flag,
        Handshake "handshake" Kind::Flag,
        Capabilities "capabilities" Kind::Map,
        Caller "caller" Kind::Words(&["first", "other"]),
        Resume "resume" Kind::Flag,
        Limit "limit" Kind::Count,
        Seed "seed" Kind::Count,
        Reverse "reverse" Kind::Flag,
        Steps "steps" Kind::Steps,
    }
}

words! {
    /// What `each` can pick from a server's lists, with the variables that it sets.
    Pick: &'static [&'static str] {
        Tool "tool" &["name", "arguments"],
        UntriedTool "untried-tool" &["name", "arguments"],
        Call "call" &["name", "arguments"],
        InvalidCall "invalid-call" &["name", "arguments"],
        QuickTool "quick-tool" &["name", "arguments"],
        SlowTool "slow-tool" &["name", "arguments"],
        BriefTool "brief-tool" &["name", "arguments"],
        AskingTool "asking-tool" &["name", "arguments"],
        DepartedTool "departed-tool" &["name", "arguments"],
        TaskTool "task-tool" &["name", "arguments"],
        PlainTool "plain-tool" &["name", "arguments"],
        HeaderCall "header-call" &["name", "arguments", "missing", "wrong", "equivalent", "garbled"],
        Resource "resource" &["uri"],
        MissingResource "missing-resource" &["uri"],
        Template "template" &["uri", "absent-uri"],
        Escape "escape" &["uri"],
        Prompt "prompt" &["name", "arguments"],
        IncompletePrompt "incomplete-prompt" &["name", "arguments"],
        Completion "completion" &["ref", "argument"],
        Skill "skill" &["uri"],
        SkillFile "skill-file" &["uri"],
        AppResource "app-resource" &["uri"],
        List "list" &["list"],
        SecondPage "second-page" &["list", "cursor", "method"],
        FixtureTool "fixture-tool" &["name", "arguments"],
        FixturePrompt "fixture-prompt" &["name", "arguments"],
        FixtureResource "fixture-resource" &["uri"],
    }
}

words! {
    /// How the client answers what a server asks during a request, with whether that needs the stateless era.
    #[derive(Default)]
    Input: bool {
        #[default]
        Decline "decline" false,
        Accept "accept" false,
        Cancel "cancel" false,
        Fail "fail" false,
        Invalid "invalid" false,
        Omit "omit" true,
        Extra "extra" true,
        Garbled "garbled" true,
        AlterState "alter-state" true,
        BorrowState "borrow-state" true,
    }
}

words! {
    /// What a request sends in place of the caller's token.
    Auth: Credentials {
        None "none" Credentials::Absent,
        Invalid "invalid" Credentials::Invalid,
        Malformed "malformed" Credentials::Malformed,
        Expired "expired" Credentials::Expired,
        Unsigned "unsigned" Credentials::Unsigned,
        OtherAudience "other-audience" Credentials::OtherAudience,
    }
}

words! {
    /// What an `exercise` step puts to the test, with whether it needs a server that mcproof has started.
    Exercise: bool {
        Things "things" false,
        Arguments "arguments" false,
        Leaks "leaks" true,
        Sessions "sessions" true,
    }
}

words! {
    /// A key by which an expectation asks for something other than equality, with its words in a message.
    Matcher: &'static str {
        Contains "$contains" "to contain",
        Matches "$matches" "to match",
        Not "$not" "not to be like",
        Above "$above" "to be above",
        Below "$below" "to be below",
        AtLeast "$at-least" "to be at least",
        AtMost "$at-most" "to be at most",
    }
}

impl Matcher {
    pub fn phrase(self) -> &'static str {
        self.details()
    }
}

impl Exercise {
    pub fn needs_launched_server(self) -> bool {
        self.details()
    }
}

impl Auth {
    pub fn credentials(self) -> Credentials {
        self.details()
    }
}

impl Input {
    pub fn is_stateless_only(self) -> bool {
        self.details()
    }
}

impl Pick {
    pub fn variables(self) -> &'static [&'static str] {
        self.details()
    }
}

impl Key {
    pub(crate) fn kind(self) -> Kind {
        self.details()
    }
}

impl Verb {
    pub(crate) fn subject_kind(self) -> Kind {
        self.details().0
    }

    /// Whether it can be written with no value after it.
    pub(crate) fn may_stand_alone(self) -> bool {
        matches!(self.subject_kind(), Kind::Nothing | Kind::MaybeMap)
    }

    /// Whether it sends one request.
    pub fn is_request(self) -> bool {
        use Verb::*;
        matches!(self, Initialize | Ping | List | Call | Read | Prompt | Complete | SetLevel | Subscribe | Request)
    }

    pub(crate) fn fits_in_batch(self) -> bool {
        (self.is_request() && self != Self::Subscribe) || matches!(self, Self::Notify | Self::Send)
    }

    /// All the options that it takes.
    pub(crate) fn keys(self) -> Vec<Key> {
        use Key::*;

        let is_raw = matches!(self, Self::Send | Self::Raw | Self::Bytes);
        let mut keys = [self.details().1, &[On, When]].concat();

        if self.is_request() {
            keys.extend([Id, Meta, Progress, LogLevel, Task]);
        }
        if self.is_request() || is_raw {
            keys.extend([As, Expect, ExpectError, Save]);
        }
        if self.is_request() || is_raw || matches!(self, Self::Notify | Self::Batch | Self::Http) {
            keys.extend([Headers, Capitalize, Auth, Session]);
        }
        keys
    }
}
