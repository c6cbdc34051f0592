//! How a client signs in with OAuth. These rules judge [visits](Visit), which only `mcproof client` sees.

pub mod code;
pub mod discovery;
pub mod registration;
pub mod scopes;
pub mod tokens;

use super::conduct::Shared;
use crate::{Endpoint, Mark, Visit, rules::Judge, well_known};
use serde_json::Value;

/// How many things of one kind are remembered.
const MAX_REMEMBERED: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    told: Told,
    discovery: discovery::Memory,
    registration: registration::Memory,
    code: code::Memory,
    scopes: scopes::Memory,
    tokens: tokens::Memory,
}

/// The latest that the client has been told, by which its next steps are judged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Told {
    /// The URL of the MCP server.
    server: String,
    /// The parameters of a 401 or 403.
    challenge: Document,
    resource_metadata: Document,
    server_metadata: Document,
}

/// What a response held. Before there has been one, it is null and has no mark.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Document {
    json: Value,
    mark: Option<Mark>,
}

impl Document {
    fn of(judge: &Judge, visit: &Visit) -> Self {
        Self { json: visit.response.clone(), mark: Some(judge.mark) }
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.json[name].as_str()
    }

    fn lists(&self, name: &str, item: &str) -> bool {
        self.json[name].as_array().is_some_and(|items| items.iter().any(|listed| listed == item))
    }
}

impl Told {
    fn take_in(&mut self, judge: &Judge, visit: &Visit) {
        match (visit.endpoint, visit.succeeded()) {
            (Endpoint::Mcp, false) => self.challenge = Document::of(judge, visit),
            (Endpoint::ResourceMetadata, true) => self.resource_metadata = Document::of(judge, visit),
            (Endpoint::ServerMetadata, true) => self.server_metadata = Document::of(judge, visit),
            _ => {}
        }
    }

    /// The authorization server that the resource metadata names.
    fn issuer(&self) -> Option<&str> {
        self.resource_metadata.json["authorization_servers"][0].as_str()
    }
}

fn origin(visit: &Visit) -> &str {
    well_known::split(&visit.url).0
}

fn remember<T>(list: &mut Vec<T>, item: T) {
    if list.len() >= MAX_REMEMBERED {
        list.remove(0);
    }
    list.push(item);
}

pub(super) fn on_visit(judge: &mut Judge, shared: &mut Shared, visit: &Visit) {
    let Memory { told, discovery, registration, code, scopes, tokens } = &mut **shared.sign_in.get_or_insert_default();
    told.server.clone_from(&visit.server);

    discovery::on_visit(judge, discovery, told, visit);
    registration::on_visit(judge, registration, told, visit);
    code::on_visit(judge, code, told, visit);
    scopes::on_visit(judge, scopes, told, visit);
    tokens::on_visit(judge, tokens, told, visit);
    told.take_in(judge, visit);
}

/// A client that had to stop has passed only now, and one that had to go on has failed only now.
pub(super) fn on_end(judge: &mut Judge, shared: &Shared) {
    let Some(memory) = &shared.sign_in else { return };

    discovery::on_end(judge, &memory.discovery, &memory.told);
    code::on_end(judge, &memory.code, &memory.told);
    scopes::on_end(judge, &memory.scopes);
}
