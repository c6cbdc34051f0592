//! Which actions the model enables as a conversation goes on.

use mcproof_model::{
    Access, Caller, ConnectionId, Event, EventKind, Frame, Link,
    ListKind::Tools,
    Mark, Method, Model, ProcessId, Revision, Transport,
    protocol::action::{Action, Action::*, Enabled, Violation::*},
    wire,
};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};
use std::time::Duration;

const CONNECTION: ConnectionId = ConnectionId(0);

struct Conversation {
    model: Model,
    revision: Revision,
    last_id: i64,
}

impl Conversation {
    fn new(revision: Revision) -> Self {
        let mut conversation = Self { model: Model::default(), revision, last_id: 0 };
        conversation.happen(EventKind::Opened(Link {
            transport: Transport::Stdio,
            process: ProcessId(0),
            caller: Caller::First,
            revision,
            access: Access::Local,
            scratch: None,
        }));
        conversation
    }

    /// After the handshake or discovery, with a server that has these capabilities.
    fn opened(revision: Revision, capabilities: Value) -> Self {
        let mut conversation = Self::new(revision);
        if revision.is_modern() {
            conversation.request(Method::Discover, json!({}));
            conversation.answer(json!({"supportedVersions": [revision], "capabilities": capabilities}));
        } else {
            conversation.initialize();
            conversation.answer(json!({"protocolVersion": revision, "capabilities": capabilities}));
            conversation.notify(Method::Initialized, Value::Null);
        }
        conversation
    }

    fn happen(&mut self, kind: EventKind) {
        self.model.step(&Event { mark: Mark(0), at: Duration::ZERO, connection: CONNECTION, kind });
    }

    fn initialize(&mut self) {
        let client = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": self.revision, "capabilities": {}, "clientInfo": client});
        self.request(Method::Initialize, params);
    }

    fn request(&mut self, method: Method, mut params: Value) {
        if self.revision.is_modern() {
            params["_meta"] = wire::request_meta(self.revision, json!({}));
        }
        self.last_id += 1;
        self.happen(EventKind::Sent(Frame::of(wire::request(self.last_id.into(), method.name(), params)), None));
    }

    fn notify(&mut self, method: Method, params: Value) {
        self.happen(EventKind::Sent(Frame::of(wire::notification(method.name(), params)), None));
    }

    fn receive(&mut self, message: Value) {
        self.happen(EventKind::Received(Frame::of(message), None));
    }

    /// Answers the latest request.
    fn answer(&mut self, mut result: Value) {
        if self.revision.is_modern() {
            result["resultType"] = "complete".into();
        }
        self.receive(wire::result(self.last_id.into(), result));
    }

    fn enabled(&self) -> Enabled<'_> {
        self.model.state().enabled(CONNECTION)
    }

    fn conforming(&self) -> Vec<Action> {
        self.enabled().iter().filter(|action| !action.is_violation()).collect()
    }
}

fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

#[test]
fn a_session_is_opened_once_and_before_all_else() {
    let mut conversation = Conversation::new(Revision::NEWEST_LEGACY);
    let at_first: Vec<_> = conversation.enabled().iter().collect();
    assert_eq!(at_first, [Initialize, Violate(RequestBeforeInitialize), Violate(SendMalformed)]);

    conversation.initialize();
    assert_eq!(conversation.conforming(), [Ping]);

    conversation.answer(json!({"protocolVersion": Revision::NEWEST_LEGACY, "capabilities": {"tools": {}}}));
    assert_eq!(conversation.conforming(), [FinishHandshake, Ping]);

    conversation.notify(Method::Initialized, Value::Null);
    assert_eq!(conversation.conforming(), [Ping, List(Tools)]);

    conversation.happen(EventKind::Closing);
    assert_eq!(conversation.enabled().iter().count(), 0);
}

#[test]
fn a_stateless_client_discovers_first_and_then_uses_what_is_advertised() {
    assert_eq!(Conversation::new(Revision::NEWEST).conforming(), [Discover]);

    let conversation = Conversation::opened(Revision::NEWEST, json!({"completions": {}}));
    assert_eq!(conversation.conforming(), [Discover, Complete, Subscribe]);
}

#[test]
fn only_the_tools_of_a_whole_and_current_listing_may_be_called() {
    let mut conversation = Conversation::opened(Revision::NEWEST_LEGACY, json!({"tools": {"listChanged": true}}));
    let callable = |conversation: &Conversation| {
        ["a", "b", "unlisted"].map(|name| conversation.enabled().contains_for(CallTool, name))
    };

    conversation.request(Method::ListTools, json!({}));
    conversation.answer(json!({"tools": [tool("a")], "nextCursor": "next"}));
    assert_eq!(callable(&conversation), [false; 3]);
    assert!(conversation.enabled().contains(NextPage(Tools)));

    conversation.request(Method::ListTools, json!({"cursor": "next"}));
    conversation.answer(json!({"tools": [tool("b")]}));
    assert_eq!(callable(&conversation), [true, true, false]);
    assert!(conversation.enabled().contains_for(Violate(CallUnlistedTool), "unlisted"));
    assert!(!conversation.enabled().contains_for(Violate(CallUnlistedTool), "a"));
    assert!(!conversation.enabled().contains(Violate(CallWithoutListing)));

    conversation.receive(wire::notification(Method::ToolsChanged.name(), Value::Null));
    assert_eq!(callable(&conversation), [false; 3]);
    assert!(conversation.enabled().contains(Violate(CallWithoutListing)));
}

#[test]
fn a_session_unsubscribes_only_from_what_it_has_subscribed_to() {
    let mut conversation = Conversation::opened(Revision::NEWEST_LEGACY, json!({"resources": {"subscribe": true}}));
    assert!(!conversation.enabled().contains(Unsubscribe));

    conversation.request(Method::SubscribeResource, json!({"uri": "a://b"}));
    conversation.answer(json!({}));
    assert!(conversation.enabled().contains_for(Unsubscribe, "a://b"));
    assert!(!conversation.enabled().contains_for(Unsubscribe, "a://c"));

    conversation.request(Method::UnsubscribeResource, json!({"uri": "a://b"}));
    conversation.answer(json!({}));
    assert!(!conversation.enabled().contains(Unsubscribe));
}

#[test]
fn a_request_is_cancelled_at_most_once() {
    let mut conversation = Conversation::opened(Revision::NEWEST, json!({}));

    conversation.request(Method::Listen, json!({"notifications": {}}));
    assert_eq!(conversation.conforming(), [Discover, Subscribe, Unsubscribe, Cancel]);

    conversation.notify(Method::Cancelled, json!({"requestId": conversation.last_id}));
    assert_eq!(conversation.conforming(), [Discover, Subscribe]);
}
