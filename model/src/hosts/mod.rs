//! The hosts and model APIs that refuse or alter what the protocol allows, and their limits as data.

mod table;

pub use table::TABLE;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

macro_rules! hosts {
    ($($variant:ident: $name:literal, $title:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum Host {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Host {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As `--host` takes it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$variant => $title,)* }
            }
        }
    };
}

hosts! {
    ClaudeCode: "claude-code", "Claude Code";
    ClaudeDesktop: "claude-desktop", "Claude Desktop";
    Codex: "codex", "Codex CLI";
    Cursor: "cursor", "Cursor";
    GeminiCli: "gemini-cli", "Gemini CLI";
    VsCode: "vscode", "VS Code";
    Windsurf: "windsurf", "Windsurf";
    AnthropicApi: "anthropic-api", "the Anthropic API";
    Bedrock: "bedrock", "Bedrock Converse";
    GeminiApi: "gemini-api", "the Gemini API";
    OpenAiApi: "openai-api", "OpenAI's Chat Completions";
    AnthropicStrict: "anthropic-strict", "Anthropic's strict mode";
    GeminiParameters: "gemini-parameters", "Gemini's `parameters` field";
    OpenAiStrict: "openai-strict", "OpenAI's strict mode";
}

impl Host {
    /// A mode that an application has to choose, and that few schemas fit. It is judged only if the user names it.
    pub fn is_opt_in(self) -> bool {
        matches!(self, Self::AnthropicStrict | Self::GeminiParameters | Self::OpenAiStrict)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnknownHost;

impl fmt::Display for UnknownHost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Host::ALL.iter().map(|host| host.name()).collect();
        write!(formatter, "the hosts are {}", names.join(", "))
    }
}

impl std::error::Error for UnknownHost {}

impl FromStr for Host {
    type Err = UnknownHost;

    fn from_str(text: &str) -> Result<Self, UnknownHost> {
        Self::ALL.iter().copied().find(|host| host.name().eq_ignore_ascii_case(text)).ok_or(UnknownHost)
    }
}

/// What a host does about it, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// None of the server's tools can be used. An API refuses the whole request.
    ServerLost,
    ToolLost,
    CallFails,
    /// The model gets something else than the server sent, or less of it.
    Altered,
}

impl Effect {
    /// In words that come before "in" and a host.
    pub fn describe(self) -> &'static str {
        match self {
            Self::ServerLost => "the whole server is lost",
            Self::ToolLost => "a tool is lost",
            Self::CallFails => "the call fails",
            Self::Altered => "it is altered or cut",
        }
    }
}

/// One limit of one host.
#[derive(Debug)]
pub struct Row {
    pub host: Host,
    pub limit: Limit,
    pub effect: Effect,
    /// When it was last known to hold, and how that is known.
    pub date: &'static str,
    pub source: &'static str,
}

/// What a host does not take. A number is the most that it does take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Name(NameLimit),
    Schema(SchemaLimit),
    Definition(DefinitionLimit),
    Server(ServerLimit),
    Result(ResultLimit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameLimit {
    /// Where a host puts the server's name first, this leaves ten characters for that.
    Length(usize),
    /// Any character but ASCII letters, digits and these.
    Characters(&'static str),
    /// A first character that is no letter or `_`.
    FirstCharacter,
    /// One of the host's own tools.
    Taken(&'static [&'static str]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchemaLimit {
    /// One of these keywords at the root.
    AtRoot(&'static [&'static str]),
    NoRootType,
    NoProperties,
    /// A parameter's name that has other characters than ASCII letters, digits, `_`, `.` and `-`, or more than so many.
    ParameterName(usize),
    /// A schema that declares no dialect, and is not valid in 2020-12.
    Not202012,
    NotDraft7,
    /// `items` as a list, or `required` as a boolean.
    OldKeywords,
    DanglingReference,
    /// An array without `items`. The flag says whether the host also looks into `$defs` and lists of types.
    NoItems {
        is_thorough: bool,
    },
    /// A parameter whose schema is `true` or `false`.
    BooleanSchema,
    NoType,
    Bytes(usize),
    /// One of these keywords anywhere.
    Keyword(&'static [&'static str]),
    TypeList,
    /// An `enum` with anything but strings that are not empty.
    OddEnum,
    /// An object that allows further members, or has optional ones.
    OpenObject,
    /// Any `format` but these.
    Format(&'static [&'static str]),
    Properties(usize),
    Depth(usize),
    EnumValues(usize),
    OptionalParameters(usize),
    Unions(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionLimit {
    DescriptionLength(usize),
    EmptyDescription,
    NoInputSchema,
    /// `null` as the description or as `required`, or an `outputSchema` that is not for an object.
    Unparsable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerLimit {
    Tools(usize),
    SecondPage,
    /// Two names that are the same once each special character has become `_`.
    NamesCollide,
    InstructionsLength(usize),
    StartupSeconds(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultLimit {
    TextLength(usize),
    /// Beside `structuredContent`, prose that says more. The flag adds images.
    HiddenContent {
        with_images: bool,
    },
    OnlyStructured,
    /// Audio, or an SVG image.
    OddMedia,
    /// An image of any type but these.
    ImageType(&'static [&'static str]),
    DataUrl,
    CallSeconds(u64),
}
