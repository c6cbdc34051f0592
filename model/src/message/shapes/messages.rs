//! The shapes of each method's params and result.

use super::{
    META, Note, OBJECT, Requirement,
    Shape::{self, *},
    TASK, TEXTS,
    client_features::*,
    content::*,
    optional, required,
    tasks::*,
    variant,
};
use crate::{
    LogLevel, Method,
    Revision::{self, *},
    Span, wire,
};

static LEVEL: Shape = OneOf(LogLevel::NAMES);
static LIST_CHANGED: Shape = Object(&[optional("listChanged", &Bool)]);

static TASK_REQUESTS: Shape = Object(&[
    optional("tools", &Object(&[optional("call", &OBJECT)])),
    optional("sampling", &Object(&[optional("createMessage", &OBJECT)])),
    optional("elicitation", &Object(&[optional("create", &OBJECT)])),
]);
static TASKS: Shape =
    Object(&[optional("list", &OBJECT), optional("cancel", &OBJECT), optional("requests", &TASK_REQUESTS)]);

static COMMON_CAPABILITIES: Shape = Object(&[
    optional("experimental", &Map(&OBJECT)),
    optional("extensions", &Noted(Note::Extensions, &Map(&OBJECT))).since(V2026_07_28),
    optional("tasks", &TASKS).during(Span::only(V2025_11_25)),
]);

static SERVER_CAPABILITIES: Shape = All(&[
    &COMMON_CAPABILITIES,
    &Object(&[
        optional("logging", &OBJECT),
        optional("completions", &OBJECT).since(V2025_03_26),
        optional("tools", &LIST_CHANGED),
        optional("prompts", &LIST_CHANGED),
        optional("resources", &All(&[&LIST_CHANGED, &Object(&[optional("subscribe", &Bool)])])),
    ]),
]);

static CLIENT_CAPABILITIES: Shape = All(&[
    &COMMON_CAPABILITIES,
    &Object(&[
        optional("roots", &LIST_CHANGED).during(Span::LEGACY),
        optional("roots", &OBJECT).since(V2026_07_28),
        optional(
            "sampling",
            &Object(&[optional("context", &OBJECT).since(V2025_11_25), optional("tools", &OBJECT).since(V2025_11_25)]),
        ),
        optional(
            "elicitation",
            &Object(&[optional("form", &OBJECT).since(V2025_11_25), optional("url", &OBJECT).since(V2025_11_25)]),
        )
        .since(V2025_06_18),
    ]),
]);

static REQUEST_META: Shape = Object(&[
    optional("progressToken", &Id),
    required(wire::PROTOCOL_VERSION, &Text).since(V2026_07_28),
    required(wire::CLIENT_CAPABILITIES, &CLIENT_CAPABILITIES).since(V2026_07_28),
    optional(wire::CLIENT_INFO, &IMPLEMENTATION).since(V2026_07_28),
    optional(wire::LOG_LEVEL, &LEVEL).since(V2026_07_28),
]);
static REQUEST: Shape = Object(&[
    optional("_meta", &REQUEST_META).during(Span::LEGACY),
    required("_meta", &REQUEST_META).since(V2026_07_28),
]);
static RETRY: Shape = Object(&[
    optional("inputResponses", &Map(&OBJECT)).since(V2026_07_28),
    optional("requestState", &Text).since(V2026_07_28),
]);

static NOTIFICATION_META: Shape = All(&[&META, &Object(&[optional(wire::SUBSCRIPTION_ID, &Id).since(V2026_07_28)])]);
static NOTIFICATION: Shape = Object(&[optional("_meta", &NOTIFICATION_META)]);

static RESULT_META: Shape = All(&[&META, &Object(&[optional(wire::SERVER_INFO, &IMPLEMENTATION).since(V2026_07_28)])]);
static RESULT: Shape = Object(&[
    optional("_meta", &RESULT_META),
    required("resultType", &Text).since(V2026_07_28).demanded_by(Requirement::ResultType),
]);
static CACHEABLE: Shape = Object(&[
    required("ttlMs", &Integer).since(V2026_07_28).demanded_by(Requirement::CacheHints),
    required("cacheScope", &OneOf(&["public", "private"])).since(V2026_07_28).demanded_by(Requirement::CacheHints),
]);
static PAGE: Shape = All(&[&CACHEABLE, &Object(&[optional("nextCursor", &Text)])]);

/// The extension answers a cancellation with nothing.
static CANCELLED_TASK: Shape = All(&[&RESULT, &During(Span::only(V2025_11_25), &TASK_STATE)]);

/// The result that ends a subscription says which one.
static CLOSING_META: Shape =
    Object(&[required(wire::SUBSCRIPTION_ID, &Id).demanded_by(Requirement::ClosedSubscriptionId)]);

static FILTER: Shape = Object(&[
    optional("toolsListChanged", &Bool),
    optional("promptsListChanged", &Bool),
    optional("resourcesListChanged", &Bool),
    optional("resourceSubscriptions", &TEXTS),
    optional("taskIds", &TEXTS),
]);

static WITH_URI: Shape = Object(&[required("uri", &Text)]);
static REFERENCE: Shape = Tagged("type", &[variant("ref/prompt", &NAMED), variant("ref/resource", &WITH_URI)]);

/// An object that has all of these shapes, and these fields on top.
macro_rules! shape {
    ([$($base:ident),*], [$($field:expr),* $(,)?] $(,)?) => {{
        static SHAPE: Shape = All(&[$(&$base,)* &Object(&[$($field),*])]);
        &SHAPE
    }};
}

/// The shape of a request's or notification's params. Absent params count as an empty object.
pub fn params(method: Method) -> &'static Shape {
    use Method::*;
    match method {
        Initialize => shape!(
            [REQUEST],
            [
                required("protocolVersion", &Text),
                required("capabilities", &CLIENT_CAPABILITIES),
                required("clientInfo", &IMPLEMENTATION)
            ]
        ),
        Ping | Discover => &REQUEST,
        ListTools | ListResources | ListTemplates | ListPrompts | ListTasks | ListSkills => {
            shape!([REQUEST], [optional("cursor", &Text)])
        }
        GetSkill => shape!([REQUEST], [required("uri", &Text)]),
        CallTool => shape!(
            [REQUEST, RETRY],
            [
                required("name", &Text),
                optional("arguments", &OBJECT),
                optional("task", &TASK).during(Span::only(V2025_11_25))
            ]
        ),
        GetPrompt => shape!([REQUEST, RETRY], [required("name", &Text), optional("arguments", &Map(&Text))]),
        ReadResource => shape!([REQUEST, RETRY, WITH_URI], []),
        SubscribeResource | UnsubscribeResource => shape!([REQUEST, WITH_URI], []),
        Listen => shape!([REQUEST], [required("notifications", &FILTER)]),
        Complete => shape!(
            [REQUEST],
            [
                required("ref", &REFERENCE),
                required("argument", &Object(&[required("name", &Text), required("value", &Text)])),
                optional("context", &Object(&[optional("arguments", &Map(&Text))])).since(V2025_06_18)
            ]
        ),
        GetTask | TaskResult | CancelTask => shape!([REQUEST, TASK_ID], []),
        UpdateTask => shape!([REQUEST, TASK_ID], [required("inputResponses", &Map(&OBJECT))]),
        TaskStatusChanged | TaskChanged => shape!([NOTIFICATION, TASK_STATE, TASK_DETAILS], []),
        SetLevel => shape!([REQUEST], [required("level", &LEVEL)]),
        CreateMessage => &CREATE_MESSAGE,
        Elicit => &ELICIT,
        ListRoots => &SERVER_REQUEST,
        Other => &OBJECT,
        Initialized | ToolsChanged | ResourcesChanged | PromptsChanged | RootsChanged => &NOTIFICATION,
        Cancelled => shape!(
            [NOTIFICATION],
            [
                required("requestId", &Id).during(Span(V2024_11_05, V2025_06_18)),
                required("requestId", &Id).during(Span::only(V2025_11_25)).demanded_by(Requirement::CancelledRequestId),
                required("requestId", &Id).since(V2026_07_28),
                optional("reason", &Text)
            ]
        ),
        Progress => shape!(
            [NOTIFICATION],
            [
                required("progressToken", &Id).demanded_by(Requirement::ProgressToken),
                required("progress", &Number),
                optional("total", &Number),
                optional("message", &Text).since(V2025_03_26)
            ]
        ),
        Log => shape!([NOTIFICATION], [required("level", &LEVEL), required("data", &Any), optional("logger", &Text)]),
        Acknowledged => shape!([NOTIFICATION], [required("notifications", &FILTER)]),
        ResourceUpdated => shape!([NOTIFICATION, WITH_URI], []),
        ElicitationComplete => shape!([], [required("elicitationId", &Text)]),
    }
}

/// The shape of a server's complete result.
pub fn result(method: Method) -> &'static Shape {
    use Method::*;
    match method {
        Initialize => shape!(
            [RESULT],
            [
                required("protocolVersion", &Text).demanded_by(Requirement::InitializeResult),
                required("capabilities", &SERVER_CAPABILITIES).demanded_by(Requirement::InitializeResult),
                required("serverInfo", &IMPLEMENTATION).demanded_by(Requirement::InitializeResult),
                optional("instructions", &Text)
            ]
        ),
        Discover => shape!(
            [RESULT, CACHEABLE],
            [
                required("supportedVersions", &TEXTS),
                required("capabilities", &SERVER_CAPABILITIES),
                optional("instructions", &Text)
            ]
        ),
        ListTools => shape!([RESULT, PAGE], [required("tools", &List(&TOOL))]),
        ListResources => shape!([RESULT, PAGE], [required("resources", &List(&RESOURCE))]),
        ListTemplates => shape!([RESULT, PAGE], [required("resourceTemplates", &List(&TEMPLATE))]),
        ListPrompts => shape!([RESULT, PAGE], [required("prompts", &List(&PROMPT))]),
        CallTool => shape!([RESULT, TOOL_RESULT], []),
        ReadResource => shape!([RESULT, CACHEABLE], [required("contents", &List(&CONTENTS))]),
        GetPrompt => shape!(
            [RESULT],
            [
                optional("description", &Text),
                required("messages", &List(&Object(&[required("role", &ROLE), required("content", &BLOCK)])))
            ]
        ),
        Complete => shape!(
            [RESULT],
            [required(
                "completion",
                &Object(&[required("values", &TEXTS), optional("total", &Integer), optional("hasMore", &Bool)])
            )]
        ),
        Listen => shape!([RESULT], [required("_meta", &CLOSING_META).demanded_by(Requirement::ClosedSubscriptionId)]),
        GetTask => shape!([RESULT, TASK_STATE, TASK_DETAILS], []),
        CancelTask => &CANCELLED_TASK,
        ListTasks => shape!([RESULT, PAGE], [required("tasks", &List(&TASK_STATE))]),
        ListSkills => shape!([RESULT, PAGE], [required("skills", &List(&SKILL))]),
        GetSkill => shape!([RESULT, CACHEABLE], [required("skill", &SKILL)]),
        _ => &RESULT,
    }
}

static SKILL: Shape = Object(&[
    required("uri", &Text),
    required("frontmatter", &Object(&[required("name", &Text), required("description", &Text)])),
    required(
        "resources",
        &Shape::Either(&[
            &List(&Object(&[required("uri", &Text), required("digest", &Text), required("size", &Integer)])),
            &Shape::OneOf(&["dynamic"]),
        ]),
    ),
]);

/// The result that announces a task in place of the outcome.
pub fn created_task(revision: Revision) -> &'static Shape {
    if revision.is_modern() {
        shape!([RESULT, TASK_STATE], [])
    } else {
        shape!([RESULT], [required("task", &TASK_STATE)])
    }
}

/// The result by which a stateless server asks for input.
pub fn input_required() -> &'static Shape {
    shape!([RESULT], [optional("inputRequests", &Map(&INPUT_REQUEST)), optional("requestState", &Text)])
}
