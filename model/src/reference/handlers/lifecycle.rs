//! The handshake of a session, and `server/discover`, which takes its place in the stateless era.

use crate::{
    Capabilities, Capability, Revision,
    reference::{
        request::{Request, ServerRequest},
        sending::server_info,
        state::Session,
        switch::Switch,
        turn::Turn,
    },
    wire,
};
use serde_json::json;

const INSTRUCTIONS: &str = "A server for testing MCP clients and checkers. It touches nothing outside its own memory.";

pub fn initialize(turn: &mut Turn, mut request: Request) {
    // Otherwise the request keeps the newest legacy revision, which is the counter-offer.
    if let Some(requested) = Revision::of(wire::text(&request.params["protocolVersion"]))
        && !requested.is_modern()
        && turn.setup.speaks(requested)
    {
        request.revision = requested;
    }
    request.capabilities = Capabilities::read(&request.params["capabilities"]);
    let session = Session { revision: request.revision, capabilities: request.capabilities };
    turn.client_mut(request.connection).session = Some(session);

    if turn.has(Switch::AsksBeforeInitialized) && request.capabilities.has(Capability::Roots) {
        turn.ask_client(&request, &ServerRequest::list_roots());
    }

    let result = json!({
        "protocolVersion": request.revision.date(),
        "capabilities": turn.setup.capabilities_in(request.revision),
        "serverInfo": server_info(),
        "instructions": INSTRUCTIONS,
    });
    turn.answer(&request, result);
}

pub fn on_initialized(turn: &mut Turn, notification: &Request) {
    if turn.has(Switch::KeepsRoots) && notification.capabilities.has(Capability::Roots) {
        turn.ask_client(notification, &ServerRequest::list_roots());
    }
}

pub fn discover(turn: &mut Turn, request: &Request) {
    let result = json!({
        "supportedVersions": turn.setup.versions(),
        "capabilities": turn.setup.capabilities_in(request.revision),
        "instructions": INSTRUCTIONS,
    });
    turn.answer(request, result);
}
