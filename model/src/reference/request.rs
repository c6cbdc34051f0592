//! Requests in both directions, as the handlers see them.

use crate::{
    Capabilities, ConnectionId, Method, Revision,
    wire::{self, RequestId},
};
use serde_json::{Value, json};

/// A client's request, with the revision and capabilities under which it is served.
///
/// Every message goes out on behalf of one. Where the client asked nothing, a stand-in with a null id takes its place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub connection: ConnectionId,
    pub id: Value,
    pub method: Method,
    pub params: Value,
    pub revision: Revision,
    /// What the client declared, in `initialize` or in this request.
    pub capabilities: Capabilities,
}

impl Request {
    /// The name of the tool or prompt, or the URI of the resource, that the request is about.
    pub fn subject(&self) -> &str {
        self.method.name_key().map_or("", |key| wire::text(&self.params[key]))
    }

    pub fn progress_token(&self) -> Option<&Value> {
        self.params["_meta"].get("progressToken")
    }

    pub fn is(&self, connection: ConnectionId, id: &RequestId) -> bool {
        self.connection == connection && RequestId::of(&self.id).as_ref() == Some(id)
    }
}

/// Something that the server asks of its client, as a JSON-RPC request or as one of a result's `inputRequests`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ServerRequest {
    pub method: Method,
    pub params: Value,
}

impl ServerRequest {
    pub fn list_roots() -> Self {
        Self { method: Method::ListRoots, params: json!({}) }
    }

    pub fn is_url_elicitation(&self) -> bool {
        self.params["mode"] == "url"
    }

    /// The form that it has in `inputRequests`.
    pub fn to_input_request(&self) -> Value {
        json!({"method": self.method.name(), "params": self.params})
    }
}
