//! What one connection has shown: its verdicts and findings, and who spoke which revision on it.

use crate::monitor::{Journal, evidence::StateAfter, implementation_name};
use mcproof_model::{Capabilities, Connection, Ledger, Link, Revision, Transport, rules::design::ContextCost, wire};
use serde_json::Value;
use std::{collections::BTreeMap, ops::Range};

/// A client that names itself does so in one of its first requests.
const REQUESTS_SEARCHED_FOR_NAME: u64 = 2;

/// The states after the events that findings cite, by the marks of those events.
pub type CitedStates = BTreeMap<u64, StateAfter>;

pub struct Results {
    pub ledger: Ledger,
    pub states: CitedStates,
    pub revision: Revision,
    pub transport: Transport,
    /// The server's capabilities.
    pub offers: Option<Capabilities>,
    pub context: Option<ContextCost>,
    pub server_name: Option<String>,
    pub client_name: Option<String>,
    pub requests: u64,
    pub has_notices: bool,
    /// The client was not mcproof.
    pub is_observed: bool,
    /// The server has answered in this era, on this transport. Otherwise the connection was only a client's probe.
    pub is_accepted: bool,
    /// The connection may hold the messages of several clients.
    pub is_mixed: bool,
}

impl Results {
    pub fn new(link: &Link, is_observed: bool) -> Self {
        Self {
            ledger: Ledger::default(),
            states: CitedStates::new(),
            revision: link.revision,
            transport: link.transport,
            offers: None,
            context: None,
            server_name: None,
            client_name: None,
            requests: 0,
            has_notices: false,
            is_observed,
            is_accepted: !is_observed,
            is_mixed: false,
        }
    }

    /// Keeps the states that some new findings of the ledger cite, while the journal still has them.
    pub fn keep_cited_states(&mut self, findings: Range<usize>, journal: &Journal) {
        for cited in self.ledger.findings()[findings].iter().flat_map(|finding| &finding.evidence) {
            if let Some(entry) = journal.get(cited.mark) {
                self.states.insert(cited.mark.0, entry.state());
            }
        }
    }

    /// Takes note of a message from the client, which has begun this many requests.
    pub fn on_client_message(&mut self, message: &Value, requests: usize) {
        if self.client_name.is_none() && self.requests < REQUESTS_SEARCHED_FOR_NAME {
            let params = &message["params"];
            let info = params.get("clientInfo").unwrap_or(&params["_meta"][wire::CLIENT_INFO]);
            self.client_name = implementation_name(info);
        }
        self.requests += requests as u64;
    }

    /// Takes note of a message from the server. Only those count that come before it has said what it offers.
    pub fn on_server_message(&mut self, message: &Value, state: &Connection) {
        if self.offers.is_some() {
            return;
        }
        self.revision = state.revision();
        self.offers = state.offers();

        let result = &message["result"];
        if self.server_name.is_none() {
            let info = result.get("serverInfo").unwrap_or(&result["_meta"][wire::SERVER_INFO]);
            self.server_name = implementation_name(info);
        }

        // A legacy server may answer a stateless probe with any result, so a result to the first request says little.
        let may_be_probe = self.revision.is_modern() && self.requests <= 1;
        self.is_accepted |= is_from_stateless_server(message) || (result.is_object() && !may_be_probe);
    }
}

/// Whether a response has something that no legacy server would send.
fn is_from_stateless_server(response: &Value) -> bool {
    let result = &response["result"];
    let stateless_errors = wire::UNSUPPORTED_VERSION..=wire::HEADER_MISMATCH;

    result.get("resultType").is_some()
        || result.get("supportedVersions").is_some()
        || response["error"]["code"].as_i64().is_some_and(|code| stateless_errors.contains(&code))
}
