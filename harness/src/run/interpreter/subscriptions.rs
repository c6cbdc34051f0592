//! The `subscribe` step: one `subscriptions/listen` in the stateless era, or `resources/subscribe` for each URI.

use super::{Halt, Interpreter, NamedConnection, NamedRequest, compose, messages};
use crate::client::{Client, Outgoing};
use mcproof_model::{Capability, ConnectionId, Filter, ListKind, Method, wire};
use mcproof_scenarios::{Operation, Step};
use serde_json::{Value, json};

/// How many resources a `subscribe` with no filter watches.
const WATCHED_BY_DEFAULT: usize = 12;

pub async fn subscribe(
    interpreter: &mut Interpreter,
    mut step: Step,
    connection: &NamedConnection,
) -> Result<(), Halt> {
    let id = connection.id;
    let Operation::Subscribe { filter } = &mut step.operation else { unreachable!("the step is `subscribe`") };
    if filter.is_null() {
        *filter = default_filter(interpreter, id).await;
    }

    if interpreter.client.revision().is_modern() {
        let outgoing = Outgoing::message(compose::message(interpreter, &step, id));
        let group = interpreter.nesting.suspend_group();
        let outcome = messages::exchange(interpreter, step, connection, outgoing).await;
        interpreter.nesting.end_group(group);
        return outcome;
    }

    // In a session, list notifications come unasked, so only the URIs of the filter count.
    let mut uris = Vec::new();
    if interpreter.client.state_of(id).is_some_and(|state| state.advertises(Capability::Subscribe)) {
        uris = wire::items(&interpreter.resolver(id).value(&filter[Filter::URIS])).to_vec();
    }
    if let Some(name) = step.options.name.clone() {
        interpreter.requests.insert(name, NamedRequest::ResourceSubscriptions { connection: id, uris: uris.clone() });
    }

    interpreter.record(step, connection);
    send_for_each(&mut interpreter.client, id, Method::SubscribeResource, &uris).await;
    Ok(())
}

/// Every list, and some of the resources.
async fn default_filter(interpreter: &mut Interpreter, id: ConnectionId) -> Value {
    interpreter.ensure_listed(id, ListKind::Resources).await;

    let mut filter: Value = Filter::LISTS.iter().map(|(key, _)| (*key, true)).collect();
    filter[Filter::URIS] = interpreter.inventory.sample_resources(WATCHED_BY_DEFAULT).cloned().collect();
    filter
}

/// Sends a request for each URI. Only a distant server gets them all at once.
pub async fn send_for_each(client: &mut Client, id: ConnectionId, method: Method, uris: &[Value]) {
    let mut operations = Vec::new();
    for uri in uris {
        let request = client.request(id, method.name(), json!({"uri": uri}), None, &Value::Null);
        let operation = client.send(id, Outgoing::message(request));
        if client.facts().is_distant {
            operations.push(operation);
        } else {
            client.wait(operation).await;
        }
    }

    for operation in operations {
        client.wait(operation).await;
    }
}
