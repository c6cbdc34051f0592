//! The protocol's vocabulary: methods, the four lists, and log levels.

mod definitions;

use crate::{Capability, Span};
use definitions::{DEFINITIONS, Definition, Kind};

/// A method of any revision. Each has a row in `definitions.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Method {
    Initialize,
    Ping,
    Discover,
    ListTools,
    CallTool,
    ListResources,
    ListTemplates,
    ReadResource,
    SubscribeResource,
    UnsubscribeResource,
    Listen,
    ListPrompts,
    GetPrompt,
    Complete,
    GetTask,
    TaskResult,
    UpdateTask,
    CancelTask,
    ListTasks,
    ListSkills,
    GetSkill,
    SetLevel,
    ListRoots,
    CreateMessage,
    Elicit,
    Initialized,
    Cancelled,
    Progress,
    Log,
    Acknowledged,
    ToolsChanged,
    ResourcesChanged,
    PromptsChanged,
    ResourceUpdated,
    RootsChanged,
    ElicitationComplete,
    TaskStatusChanged,
    TaskChanged,
    /// Any name that no revision defines. It stays the last variant.
    Other,
}

impl Method {
    /// Every method but [`Self::Other`].
    pub const ALL: &[Self] = &{
        let mut all = [Self::Other; Self::Other as usize];
        let mut index = 0;
        while index < all.len() {
            all[index] = DEFINITIONS[index].method;
            index += 1;
        }
        all
    };

    pub fn of(name: &str) -> Self {
        DEFINITIONS.iter().find(|definition| definition.name == name).map_or(Self::Other, |found| found.method)
    }

    const fn definition(self) -> &'static Definition {
        &DEFINITIONS[self as usize]
    }

    pub const fn name(self) -> &'static str {
        self.definition().name
    }

    /// The revisions that have the method.
    pub fn span(self) -> Span {
        self.definition().span
    }

    /// What has to be declared before the method is used.
    pub fn capability(self) -> Option<Capability> {
        self.definition().capability
    }

    /// The same in one revision. The first has completion, but no capability for it.
    pub fn capability_in(self, revision: crate::Revision) -> Option<Capability> {
        if self == Self::Complete && revision == crate::Revision::V2024_11_05 { None } else { self.capability() }
    }

    pub fn is_notification(self) -> bool {
        matches!(self.definition().kind, Kind::ClientNotification | Kind::ServerNotification | Kind::TwoWayNotification)
    }

    /// Whether it is a request that clients send to servers.
    pub fn is_for_server(self) -> bool {
        matches!(self.definition().kind, Kind::ClientRequest | Kind::TwoWayRequest)
    }

    /// Whether no server sends it, in any revision.
    pub fn is_from_client_only(self) -> bool {
        matches!(self.definition().kind, Kind::ClientRequest | Kind::ClientNotification)
    }

    /// Whether it is the request that shows, at the least cost, that a server is alive.
    pub fn is_vital_sign(self) -> bool {
        matches!(self, Self::Ping | Self::Discover)
    }

    /// Whether it is a request about the one task that its `taskId` names. In 2025-11-25 servers send these too.
    pub fn names_task(self) -> bool {
        matches!(self, Self::GetTask | Self::TaskResult | Self::UpdateTask | Self::CancelTask)
    }

    pub fn is_cacheable(self) -> bool {
        matches!(self, Self::Discover | Self::ReadResource) || self.list().is_some()
    }

    /// Whether a server asks its client for input with it.
    pub fn is_question(self) -> bool {
        self.definition().kind == Kind::ServerRequest
    }

    /// Whether it may be answered with `input_required`.
    pub fn takes_input(self) -> bool {
        matches!(self, Self::CallTool | Self::GetPrompt | Self::ReadResource)
    }

    /// The list that the method asks for, if it asks for one.
    pub fn list(self) -> Option<ListKind> {
        ListKind::ALL.into_iter().find(|kind| kind.method() == self)
    }

    /// The parameter that names what the request is about.
    pub fn name_key(self) -> Option<&'static str> {
        match self {
            Self::CallTool | Self::GetPrompt => Some("name"),
            Self::ReadResource | Self::SubscribeResource | Self::UnsubscribeResource | Self::GetSkill => Some("uri"),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ListKind {
    Tools,
    Resources,
    Templates,
    Prompts,
}

impl ListKind {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Resources, Self::Templates, Self::Prompts];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources => "resources",
            Self::Templates => "templates",
            Self::Prompts => "prompts",
        }
    }

    pub fn method(self) -> Method {
        match self {
            Self::Tools => Method::ListTools,
            Self::Resources => Method::ListResources,
            Self::Templates => Method::ListTemplates,
            Self::Prompts => Method::ListPrompts,
        }
    }

    /// The member of the result that holds the items.
    pub fn member(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
            Self::Prompts => "prompts",
        }
    }

    /// The member of an item that identifies it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
        }
    }

    pub fn capability(self) -> Capability {
        match self {
            Self::Tools => Capability::Tools,
            Self::Resources | Self::Templates => Capability::Resources,
            Self::Prompts => Capability::Prompts,
        }
    }

    /// The notification that makes the list stale.
    pub fn notification(self) -> Method {
        match self {
            Self::Tools => Method::ToolsChanged,
            Self::Resources | Self::Templates => Method::ResourcesChanged,
            Self::Prompts => Method::PromptsChanged,
        }
    }
}

/// A syslog severity, least severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogLevel(u8);

impl LogLevel {
    pub const NAMES: &[&str] = &["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

    pub fn of(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|known| *known == name).map(|index| Self(index as u8))
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[usize::from(self.0)]
    }
}
