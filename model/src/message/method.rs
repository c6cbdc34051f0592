//! The protocol's vocabulary: methods with the revisions that have them, lists, and log levels.

use crate::{Capability, Revision::*, Span};

macro_rules! methods {
    ($($variant:ident $name:literal $span:expr, $capability:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Method {
            $($variant,)*
            /// Any name that no revision defines.
            Other,
        }

        impl Method {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn of(name: &str) -> Self {
                match name { $($name => Self::$variant,)* _ => Self::Other }
            }

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* Self::Other => "unknown-method" }
            }

            pub fn span(self) -> Span {
                match self { $(Self::$variant => $span,)* Self::Other => Span::ALL }
            }

            /// What has to be declared before the method is used.
            pub fn capability(self) -> Option<Capability> {
                use Capability::*;
                match self { $(Self::$variant => $capability,)* Self::Other => None }
            }
        }
    };
}

methods! {
    Initialize "initialize" Span::LEGACY, None;
    Ping "ping" Span::LEGACY, None;
    Discover "server/discover" Span::MODERN, None;
    ListTools "tools/list" Span::ALL, Some(Tools);
    CallTool "tools/call" Span::ALL, Some(Tools);
    ListResources "resources/list" Span::ALL, Some(Resources);
    ListTemplates "resources/templates/list" Span::ALL, Some(Resources);
    ReadResource "resources/read" Span::ALL, Some(Resources);
    SubscribeResource "resources/subscribe" Span::LEGACY, Some(Subscribe);
    UnsubscribeResource "resources/unsubscribe" Span::LEGACY, Some(Subscribe);
    Listen "subscriptions/listen" Span::MODERN, None;
    ListPrompts "prompts/list" Span::ALL, Some(Prompts);
    GetPrompt "prompts/get" Span::ALL, Some(Prompts);
    Complete "completion/complete" Span::ALL, Some(Completions);
    GetTask "tasks/get" Span::since(V2025_11_25), Some(Tasks);
    TaskResult "tasks/result" Span::only(V2025_11_25), Some(Tasks);
    UpdateTask "tasks/update" Span::MODERN, Some(Tasks);
    CancelTask "tasks/cancel" Span::since(V2025_11_25), Some(TasksCancel);
    ListTasks "tasks/list" Span::only(V2025_11_25), Some(TasksList);
    SetLevel "logging/setLevel" Span::LEGACY, Some(Logging);
    ListRoots "roots/list" Span::ALL, Some(Roots);
    CreateMessage "sampling/createMessage" Span::ALL, Some(Sampling);
    Elicit "elicitation/create" Span::since(V2025_06_18), Some(Elicitation);
    Initialized "notifications/initialized" Span::LEGACY, None;
    Cancelled "notifications/cancelled" Span::ALL, None;
    Progress "notifications/progress" Span::ALL, None;
    Log "notifications/message" Span::ALL, Some(Logging);
    Acknowledged "notifications/subscriptions/acknowledged" Span::MODERN, None;
    ToolsChanged "notifications/tools/list_changed" Span::ALL, Some(ToolsListChanged);
    ResourcesChanged "notifications/resources/list_changed" Span::ALL, Some(ResourcesListChanged);
    PromptsChanged "notifications/prompts/list_changed" Span::ALL, Some(PromptsListChanged);
    ResourceUpdated "notifications/resources/updated" Span::ALL, Some(Subscribe);
    RootsChanged "notifications/roots/list_changed" Span::LEGACY, None;
    ElicitationComplete "notifications/elicitation/complete" Span::only(V2025_11_25), None;
    TaskStatusChanged "notifications/tasks/status" Span::only(V2025_11_25), Some(Tasks);
    TaskChanged "notifications/tasks" Span::MODERN, Some(TasksExtension);
}

impl Method {
    pub fn is_notification(self) -> bool {
        (Self::Initialized..Self::Other).contains(&self)
    }

    /// Whether it is a request that clients send to servers.
    pub fn is_for_server(self) -> bool {
        self <= Self::SetLevel
    }

    /// Whether no server sends it, in any revision.
    pub fn is_from_client_only(self) -> bool {
        let goes_both_ways = self == Self::Ping || self == Self::ListTasks || self.names_task();
        self.is_for_server() && !goes_both_ways || matches!(self, Self::Initialized | Self::RootsChanged)
    }

    /// Whether it is the request that shows, at the least cost, that a server is alive.
    pub fn is_vital_sign(self) -> bool {
        matches!(self, Self::Ping | Self::Discover)
    }

    /// Whether it is a request about the one task that its `taskId` names. In 2025-11-25 servers send these too.
    pub fn names_task(self) -> bool {
        (Self::GetTask..=Self::CancelTask).contains(&self)
    }

    pub fn is_cacheable(self) -> bool {
        matches!(self, Self::Discover | Self::ReadResource) || self.list().is_some()
    }

    /// Whether a server asks its client for input with it.
    pub fn is_question(self) -> bool {
        matches!(self, Self::ListRoots | Self::CreateMessage | Self::Elicit)
    }

    /// Whether it may be answered with `input_required`.
    pub fn takes_input(self) -> bool {
        matches!(self, Self::CallTool | Self::GetPrompt | Self::ReadResource)
    }

    pub fn list(self) -> Option<ListKind> {
        ListKind::ALL.into_iter().find(|kind| kind.method() == self)
    }

    /// The parameter that names what the request is about.
    pub fn name_key(self) -> Option<&'static str> {
        match self {
            Self::CallTool | Self::GetPrompt => Some("name"),
            Self::ReadResource | Self::SubscribeResource | Self::UnsubscribeResource => Some("uri"),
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
        ["tools", "resources", "templates", "prompts"][self as usize]
    }

    pub fn method(self) -> Method {
        [Method::ListTools, Method::ListResources, Method::ListTemplates, Method::ListPrompts][self as usize]
    }

    /// The member of the result that holds the items.
    pub fn member(self) -> &'static str {
        ["tools", "resources", "resourceTemplates", "prompts"][self as usize]
    }

    /// The member of an item that identifies it.
    pub fn key(self) -> &'static str {
        ["name", "uri", "uriTemplate", "name"][self as usize]
    }

    pub fn capability(self) -> Capability {
        [Capability::Tools, Capability::Resources, Capability::Resources, Capability::Prompts][self as usize]
    }

    /// The notification that makes the list stale.
    pub fn notification(self) -> Method {
        [Method::ToolsChanged, Method::ResourcesChanged, Method::ResourcesChanged, Method::PromptsChanged]
            [self as usize]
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
