//! What a step stands for in each era: its message, its HTTP headers, and its answers to the server's questions.

use super::{Author, Interpreter, Resolver};
use crate::client::{Answers, Client, Overrides, handshake, tasks};
use http::HeaderValue;
use mcproof_model::{ConnectionId, Credentials, ListKind, Method, mirror, wire};
use mcproof_scenarios::{Answering, Field, Input, Listing, Operation, Options, Step, Text};
use serde_json::{Value, json};
use std::borrow::Cow;

/// The request or notification that a step stands for.
pub fn message(interpreter: &mut Interpreter, step: &Step, id: ConnectionId) -> Value {
    let (client, options) = (&interpreter.client, &step.options);
    let resolver = interpreter.resolver(id);
    if let Operation::Send { message } = &step.operation {
        return resolver.value(message);
    }

    let (method, mut params) = method_and_params(&step.operation, client, &resolver, id);
    if matches!(step.operation, Operation::Notify { .. }) {
        return wire::notification(&method, params);
    }

    let mut meta = resolver.option(&options.meta).unwrap_or_default();
    if client.revision().is_modern() {
        // The stateless era has no request that sets a level: each request may name one.
        if let Operation::SetLevel { level } = &step.operation {
            meta[wire::LOG_LEVEL] = resolver.text(level);
        }
        if let Some(level) = resolver.option(&options.log_level.spelling()) {
            meta[wire::LOG_LEVEL] = level;
        }
    }

    let request_id = resolver.option(&options.id);
    match resolver.option(&options.progress) {
        None | Some(Value::Bool(false)) => {}
        Some(Value::Bool(true)) => meta["progressToken"] = interpreter.variables.new_progress_token(),
        Some(token) => meta["progressToken"] = token,
    }

    let is_about_a_task = interpreter.tasks.id_for(options).is_some() || options.asks_for_task();
    if is_about_a_task && (params.is_object() || params.is_null()) {
        tasks::declare(&interpreter.client, id, &mut meta);
        add_task(interpreter, step, Method::of(&method), &mut params, id);
    }
    interpreter.client.request(id, &method, params, request_id, &meta)
}

fn method_and_params(
    operation: &Operation,
    client: &Client,
    resolver: &Resolver,
    id: ConnectionId,
) -> (Cow<'static, str>, Value) {
    let is_modern = client.revision().is_modern();
    let with_arguments = |name: &Text, arguments: &Option<Value>| match resolver.option(arguments) {
        Some(arguments) => wire::object([("arguments", arguments), ("name", resolver.text(name))]),
        None => wire::object([("name", resolver.text(name))]),
    };

    let (method, params) = match operation {
        Operation::Request { method, params } | Operation::Notify { method, params } => {
            let params = resolver.option(params).unwrap_or_default();
            match resolver.text(method) {
                Value::String(method) => return (method.into(), params),
                _ => (Method::Other, params),
            }
        }
        Operation::List { list, cursor, .. } => {
            let method = match list.resolve(&|name| resolver.lookup(name)).unwrap_or(ListKind::Tools.into()) {
                Listing::Catalog(kind) => kind.method(),
                Listing::Tasks => Method::ListTasks,
            };
            (method, cursor.as_ref().map_or(Value::Null, |cursor| json!({"cursor": resolver.text(cursor)})))
        }
        Operation::Initialize { changes } if !is_modern => {
            (Method::Initialize, handshake::initialize_params(client, id, &resolver.value(changes)))
        }
        Operation::Call { tool, arguments, .. } => (Method::CallTool, with_arguments(tool, arguments)),
        Operation::Prompt { prompt, arguments, .. } => (Method::GetPrompt, with_arguments(prompt, arguments)),
        Operation::Read { uri, .. } => (Method::ReadResource, wire::object([("uri", resolver.text(uri))])),
        Operation::Complete { params } => (Method::Complete, resolver.value(params)),
        Operation::SetLevel { .. } if is_modern => (Method::Discover, Value::Null),
        Operation::SetLevel { level } => (Method::SetLevel, json!({"level": resolver.text(level)})),
        Operation::Subscribe { filter } => (Method::Listen, json!({"notifications": resolver.value(filter)})),
        // This is `ping`, or `initialize` in the era that has none.
        _ => (client.liveness_method(), Value::Null),
    };
    (method.name().into(), params)
}

/// Puts into the params what the step's `of` or `task` asks for.
fn add_task(interpreter: &Interpreter, step: &Step, method: Method, params: &mut Value, id: ConnectionId) {
    if let Some(task_id) = interpreter.tasks.id_for(&step.options) {
        match step.operation {
            Operation::Subscribe { .. } => params["notifications"]["taskIds"] = json!([task_id]),
            _ => params["taskId"] = task_id.clone(),
        }
    } else if !interpreter.client.revision().is_modern() && !method.names_task() {
        let terms = interpreter.resolver(id).option(&step.options.task);
        params["task"] = terms.filter(Value::is_object).unwrap_or(json!({}));
    }
}

/// How the step's HTTP request differs from an ordinary one.
pub fn overrides(interpreter: &Interpreter, options: &Options, id: ConnectionId) -> Overrides {
    let mut overrides = Overrides::default();

    let headers = interpreter.resolver(id).option(&options.headers).unwrap_or_default();
    for (name, value) in wire::members(&headers) {
        let Ok(name) = name.parse() else { continue };
        let value = value.as_str().and_then(|text| HeaderValue::from_bytes(text.as_bytes()).ok());
        overrides.headers.push((name, value));
    }

    if let Some(name) = &options.session
        && let Some(owner) = interpreter.connections.id_of(name)
        && let Some(owner) = interpreter.client.connection(owner)
    {
        overrides.headers.push((mirror::SESSION, owner.session_id().cloned()));
    }

    overrides.is_capitalized = options.capitalize.is_true();
    overrides.credentials = match &options.auth {
        Field::Known(auth) => auth.credentials(),
        // A word that is not understood is no reason to send the real token.
        Field::Unparsed(Value::String(_)) => Credentials::Invalid,
        Field::Unparsed(_) | Field::Unset => Credentials::Own,
    };
    overrides
}

/// How the client answers the server's questions during the step.
pub fn answers(interpreter: &Interpreter, operation: &Operation, answering: &Answering, id: ConnectionId) -> Answers {
    let resolver = interpreter.resolver(id);
    let manner = answering.input.resolve(&|name| resolver.lookup(name)).unwrap_or(Input::Accept);
    let form = resolver.option(&answering.form);

    // On its own, mcproof accepts a form only for a read-only tool or a fixture.
    let tool = operation.tool().and_then(|name| interpreter.inventory.allowed.get(name));
    let is_harmless = tool.is_some_and(|tool| tool.is_read_only)
        || interpreter.client.config().permit.allows_fixture(operation.subject());
    let may_accept = form != Some(false.into()) && (interpreter.author == Author::User || is_harmless);

    Answers { manner, may_accept, form }
}
