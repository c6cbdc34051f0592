//! What a step stands for in each era: its message, its headers, and its answers to the server's questions.

use super::{Author, Runner};
use crate::client::{Answers, Overrides, handshake};
use crate::run::untyped::Step;
use http::HeaderValue;
use mcproof_model::{ConnectionId, Credentials, ListKind, Method, mirror, wire};
use mcproof_scenarios::{Input, Key, Verb, variables};
use serde_json::{Value, json};

impl Runner {
    /// The request or notification that a step stands for.
    pub(super) fn compose(&mut self, step: &Step, id: ConnectionId) -> Value {
        let subject = self.resolve(&step.subject, id);
        let option = |key| step.get(key).map(|value| self.resolve(value, id));
        let named = |name: Value| match option(Key::Arguments) {
            Some(arguments) => wire::object([("arguments", arguments), ("name", name)]),
            None => wire::object([("name", name)]),
        };
        let mut meta = option(Key::Meta).unwrap_or_default();
        let modern = self.client.revision().is_modern();
        let custom = subject.as_str().filter(|_| matches!(step.verb, Verb::Request | Verb::Notify)).map(str::to_owned);
        let (method, mut params) = match step.verb {
            Verb::Initialize if !modern => {
                (Method::Initialize, handshake::initialize_params(&self.client, id, &subject))
            }
            Verb::List => {
                let kind = ListKind::ALL.into_iter().find(|kind| subject == kind.name()).unwrap_or(ListKind::Tools);
                (
                    if subject == "tasks" { Method::ListTasks } else { kind.method() },
                    option(Key::Cursor).map_or(Value::Null, |cursor| json!({"cursor": cursor})),
                )
            }
            Verb::Call => (Method::CallTool, named(subject)),
            Verb::Prompt => (Method::GetPrompt, named(subject)),
            Verb::Read => (Method::ReadResource, wire::object([("uri", subject)])),
            Verb::Complete => (Method::Complete, subject),
            Verb::SetLevel if !modern => (Method::SetLevel, json!({"level": subject})),
            // The stateless era has no such request: each request may name a level.
            Verb::SetLevel => {
                meta[wire::LOG_LEVEL] = subject;
                (Method::Discover, Value::Null)
            }
            Verb::Request | Verb::Notify => (Method::Other, option(Key::Params).unwrap_or_default()),
            Verb::Subscribe => (Method::Listen, json!({"notifications": subject})),
            Verb::Send => return subject,
            _ => (self.client.liveness_method(), Value::Null),
        };
        let method = custom.as_deref().unwrap_or(method.name());
        if step.verb == Verb::Notify {
            return wire::notification(method, params);
        }
        if let Some(level) = option(Key::LogLevel).filter(|_| modern) {
            meta[wire::LOG_LEVEL] = level;
        }
        let (request_id, progress) = (option(Key::Id), option(Key::Progress));
        match progress {
            Some(Value::Bool(true)) => {
                self.tokens += 1;
                meta["progressToken"] = format!("progress-{}", self.tokens).into();
            }
            Some(Value::Bool(false)) | None => {}
            Some(token) => meta["progressToken"] = token,
        }
        self.compose_task(step, id, method, &mut params, &mut meta);
        self.client.request(id, method, params, request_id, &meta)
    }

    pub(super) fn overrides(&self, step: &Step, id: ConnectionId) -> Overrides {
        let mut overrides = Overrides::default();
        for (name, value) in
            wire::members(&step.get(Key::Headers).map_or(Value::Null, |headers| self.resolve(headers, id)))
        {
            let value = value.as_str().and_then(|text| HeaderValue::from_bytes(text.as_bytes()).ok());
            overrides.headers.extend(name.parse().ok().map(|name| (name, value)));
        }
        let owner = step.text(Key::Session).and_then(|name| self.client.connection(self.connections.get(name)?.0));
        overrides.headers.extend(owner.map(|owner| (mirror::SESSION, owner.session_id().cloned())));
        overrides.is_capitalized = step.is_set(Key::Capitalize);
        overrides.credentials = match step.text(Key::Auth) {
            Some("none") => Credentials::Absent,
            Some("malformed") => Credentials::Malformed,
            Some(_) => Credentials::Invalid,
            None => Credentials::Own,
        };
        overrides
    }

    /// On its own, mcproof accepts a form only for a read-only tool or a fixture.
    pub(super) fn answers(&self, step: &Step, id: ConnectionId) -> Answers {
        let [manner, form] = [Key::Input, Key::Form].map(|key| step.get(key).map(|value| self.resolve(value, id)));
        let tool = self.inventory.allowed.get(step.name()).filter(|_| step.verb == Verb::Call);
        Answers {
            manner: manner.and_then(|manner| Input::of(wire::text(&manner))).unwrap_or(Input::Accept),
            may_accept: form != Some(false.into())
                && (self.author == Author::User
                    || tool.is_some_and(|tool| tool.is_read_only)
                    || self.client.config().permit.allows_fixture(step.name())),
            form,
        }
    }

    /// A value of a step, with its variables put in.
    pub(super) fn resolve(&self, value: &Value, id: ConnectionId) -> Value {
        variables::resolve(value, &|name| match name {
            "tmp" => self.client.connection(id).map(|peer| peer.scratch().path.as_str().into()),
            "canary" => self.client.connection(id)?.scratch().plant_canary().ok().map(Value::from),
            "encoded-canary" => {
                Some(self.client.connection(id)?.scratch().plant_canary().ok()?.replace('/', "%2F").into())
            }
            "revision" => Some(self.client.revision().date().into()),
            "offered" => {
                Some(self.client.model().state().untried_version().unwrap_or(self.client.revision().date()).into())
            }
            _ => match name.strip_prefix(variables::ENVIRONMENT) {
                Some(name) => {
                    let given = self
                        .client
                        .config()
                        .env
                        .iter()
                        .rfind(|(known, _)| known == name)
                        .map(|(_, value)| value.clone());
                    let value = given.or_else(|| std::env::var(name).ok());
                    value.map(Value::from).or_else(|| self.client.config().secrets.value_of(name))
                }
                None => self.variables.get(name).cloned(),
            },
        })
    }
}
