//! The name of each method, who sends it, the revisions that have it, and the capability that it needs.

use super::Method;
use crate::{Capability, Revision::*, Span};

pub struct Definition {
    pub method: Method,
    pub name: &'static str,
    pub kind: Kind,
    pub span: Span,
    /// What has to be declared before the method is used.
    pub capability: Option<Capability>,
}

/// Whether a method is a request or a notification, and which side sends it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    ClientRequest,
    ServerRequest,
    TwoWayRequest,
    ClientNotification,
    ServerNotification,
    TwoWayNotification,
    Unknown,
}

/// One for each variant of [`Method`], in the same order. The build fails where the two differ.
pub static DEFINITIONS: [Definition; Method::Other as usize + 1] = [
    Definition {
        method: Method::Initialize,
        name: "initialize",
        kind: Kind::ClientRequest,
        span: Span::LEGACY,
        capability: None,
    },
    Definition { method: Method::Ping, name: "ping", kind: Kind::TwoWayRequest, span: Span::LEGACY, capability: None },
    Definition {
        method: Method::Discover,
        name: "server/discover",
        kind: Kind::ClientRequest,
        span: Span::MODERN,
        capability: None,
    },
    Definition {
        method: Method::ListTools,
        name: "tools/list",
        kind: Kind::ClientRequest,
        span: Span::ALL,
        capability: Some(Capability::Tools),
    },
    Definition {
        method: Method::CallTool,
        name: "tools/call",
        kind: Kind::ClientRequest,
        span: Span::ALL,
        capability: Some(Capability::Tools),
    },
    Definition {
        method: Method::ListResources,
        name: "resources/list",
        kind: Kind::ClientRequest,
        span: Span::ALL,
        capability: Some(Capability::Resources),
    },
    Definition {
        method: Method::ListTemplates,
        name: "resources/templates/list",
        kind: Kind::ClientRequest,
        span: Span::ALL,
        capability: Some(Capability::Resources),
    },
    Definition {
        method: Method::ReadResource,
        name: "resources/read",
        kind: Kind::ClientRequest,
        span: Span::ALL,
        capability: Some(Capability::Resources),
    },
    Definition {
        method: Method::SubscribeResource,
        name: "resources/subscribe",
        kind: Kind::ClientRequest,
        span: Span::LEGACY,
        capability: Some(Capability::Subscribe),
    },
    Definition {
        method: Method::UnsubscribeResource,
        name: "resources/unsubscribe",
        kind: Kind::ClientRequest,
        span: Span::LEGACY,
        capability: Some(Capability::Subscribe),
    },
    Definition {
        method: Method::Listen,
        name: "subscriptions/listen",
        kind: Kind::ClientRequest,
        span: Span::MODERN,
        capability: None,
    },
    Definition {
        method: Method::ListPrompts,
        name: "prompts/list",
        kind: Kind::ClientRequest,
        span: Span::ALL,
        capability: Some(Capability::Prompts),
    },
    Definition {
        method: Method::GetPrompt,
        name: "prompts/get",
        kind: Kind::ClientRequest,
        span: Span::ALL,
        capability: Some(Capability::Prompts),
    },
    Definition {
        method: Method::Complete,
        name: "completion/complete",
        kind: Kind::ClientRequest,
        span: Span::ALL,
        capability: Some(Capability::Completions),
    },
    Definition {
        method: Method::GetTask,
        name: "tasks/get",
        kind: Kind::TwoWayRequest,
        span: Span::since(V2025_11_25),
        capability: Some(Capability::Tasks),
    },
    Definition {
        method: Method::TaskResult,
        name: "tasks/result",
        kind: Kind::TwoWayRequest,
        span: Span::only(V2025_11_25),
        capability: Some(Capability::Tasks),
    },
    Definition {
        method: Method::UpdateTask,
        name: "tasks/update",
        kind: Kind::TwoWayRequest,
        span: Span::MODERN,
        capability: Some(Capability::Tasks),
    },
    Definition {
        method: Method::CancelTask,
        name: "tasks/cancel",
        kind: Kind::TwoWayRequest,
        span: Span::since(V2025_11_25),
        capability: Some(Capability::TasksCancel),
    },
    Definition {
        method: Method::ListTasks,
        name: "tasks/list",
        kind: Kind::TwoWayRequest,
        span: Span::only(V2025_11_25),
        capability: Some(Capability::TasksList),
    },
    Definition {
        method: Method::ListSkills,
        name: "skills/list",
        kind: Kind::ClientRequest,
        span: Span::MODERN,
        capability: Some(Capability::Skills),
    },
    Definition {
        method: Method::GetSkill,
        name: "skills/get",
        kind: Kind::ClientRequest,
        span: Span::MODERN,
        capability: Some(Capability::Skills),
    },
    Definition {
        method: Method::SetLevel,
        name: "logging/setLevel",
        kind: Kind::ClientRequest,
        span: Span::LEGACY,
        capability: Some(Capability::Logging),
    },
    Definition {
        method: Method::ListRoots,
        name: "roots/list",
        kind: Kind::ServerRequest,
        span: Span::ALL,
        capability: Some(Capability::Roots),
    },
    Definition {
        method: Method::CreateMessage,
        name: "sampling/createMessage",
        kind: Kind::ServerRequest,
        span: Span::ALL,
        capability: Some(Capability::Sampling),
    },
    Definition {
        method: Method::Elicit,
        name: "elicitation/create",
        kind: Kind::ServerRequest,
        span: Span::since(V2025_06_18),
        capability: Some(Capability::Elicitation),
    },
    Definition {
        method: Method::Initialized,
        name: "notifications/initialized",
        kind: Kind::ClientNotification,
        span: Span::LEGACY,
        capability: None,
    },
    Definition {
        method: Method::Cancelled,
        name: "notifications/cancelled",
        kind: Kind::TwoWayNotification,
        span: Span::ALL,
        capability: None,
    },
    Definition {
        method: Method::Progress,
        name: "notifications/progress",
        kind: Kind::TwoWayNotification,
        span: Span::ALL,
        capability: None,
    },
    Definition {
        method: Method::Log,
        name: "notifications/message",
        kind: Kind::ServerNotification,
        span: Span::ALL,
        capability: Some(Capability::Logging),
    },
    Definition {
        method: Method::Acknowledged,
        name: "notifications/subscriptions/acknowledged",
        kind: Kind::ServerNotification,
        span: Span::MODERN,
        capability: None,
    },
    Definition {
        method: Method::ToolsChanged,
        name: "notifications/tools/list_changed",
        kind: Kind::ServerNotification,
        span: Span::ALL,
        capability: Some(Capability::ToolsListChanged),
    },
    Definition {
        method: Method::ResourcesChanged,
        name: "notifications/resources/list_changed",
        kind: Kind::ServerNotification,
        span: Span::ALL,
        capability: Some(Capability::ResourcesListChanged),
    },
    Definition {
        method: Method::PromptsChanged,
        name: "notifications/prompts/list_changed",
        kind: Kind::ServerNotification,
        span: Span::ALL,
        capability: Some(Capability::PromptsListChanged),
    },
    Definition {
        method: Method::ResourceUpdated,
        name: "notifications/resources/updated",
        kind: Kind::ServerNotification,
        span: Span::ALL,
        capability: Some(Capability::Subscribe),
    },
    Definition {
        method: Method::RootsChanged,
        name: "notifications/roots/list_changed",
        kind: Kind::ClientNotification,
        span: Span::LEGACY,
        capability: None,
    },
    Definition {
        method: Method::ElicitationComplete,
        name: "notifications/elicitation/complete",
        kind: Kind::ServerNotification,
        span: Span::only(V2025_11_25),
        capability: None,
    },
    Definition {
        method: Method::TaskStatusChanged,
        name: "notifications/tasks/status",
        kind: Kind::TwoWayNotification,
        span: Span::only(V2025_11_25),
        capability: Some(Capability::Tasks),
    },
    Definition {
        method: Method::TaskChanged,
        name: "notifications/tasks",
        kind: Kind::ServerNotification,
        span: Span::MODERN,
        capability: Some(Capability::TasksExtension),
    },
    Definition {
        method: Method::Other,
        name: "unknown-method",
        kind: Kind::Unknown,
        span: Span::ALL,
        capability: None,
    },
];

const _: () = {
    let mut index = 0;
    while index < DEFINITIONS.len() {
        assert!(DEFINITIONS[index].method as usize == index, "a definition is not at the place of its method");
        index += 1;
    }
};
