//! What a played server answers where its scenario says nothing.
//!
//! It is lenient. A client that breaks one rule is still served, so that the others can be judged.

use super::catalog::Catalog;
use mcproof_model::{Method, Revision, wire};
use mcproof_scenarios::client::{Scenario, Time};
use serde_json::{Value, json};

const USUAL_TTL_MS: u64 = 60_000;
const RESOURCE: &str = "note:///gr%C3%BC%C3%9Fe.txt";
const TASK_TIME: &str = "2026-01-01T00:00:00Z";
/// A task is done at this poll.
const POLLS_OF_A_TASK: u32 = 5;

pub struct Answers {
    pub catalog: Catalog,
    /// The newest revision that the server has.
    revision: Revision,
    /// The versions that it claims in place of that.
    versions: Vec<String>,
    both_eras: bool,
    capabilities: Option<Value>,
    ttl: Option<Time>,

    /// The revision that the latest `initialize` has settled.
    pub negotiated: Option<Revision>,
    sessions: u32,
    polls: u32,
}

/// A result, or an error object.
pub type Answer = Result<Value, Value>;

fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}

fn server_info() -> Value {
    json!({"name": "mcproof", "version": env!("CARGO_PKG_VERSION")})
}

impl Answers {
    pub fn new(scenario: &Scenario, revision: Revision) -> Self {
        Self {
            catalog: Catalog::new(scenario),
            revision,
            versions: scenario.versions.clone(),
            both_eras: scenario.both_eras,
            capabilities: scenario.capabilities.clone(),
            ttl: scenario.ttl,
            negotiated: None,
            sessions: 0,
            polls: 0,
        }
    }

    /// The revision in which a request is served, or the error for one of an era or a version that the server lacks.
    pub fn revision_for(&self, method: Method, params: &Value) -> Result<Revision, Value> {
        let named = params["_meta"].get(wire::PROTOCOL_VERSION);
        let is_stateless = method == Method::Discover || named.is_some();

        if !self.revision.is_modern() {
            if is_stateless {
                return Err(error(wire::INVALID_REQUEST, "The session has not been initialized"));
            }
            return Ok(self.negotiated.unwrap_or(self.revision));
        }
        if self.both_eras && !is_stateless {
            return Ok(self.negotiated.unwrap_or(Revision::NEWEST_LEGACY));
        }

        let is_other_version = named.is_some_and(|version| version != self.revision.date());
        if method != Method::Initialize && self.versions.is_empty() && !is_other_version {
            return Ok(self.revision);
        }

        let supported = if self.versions.is_empty() { json!([self.revision]) } else { json!(self.versions) };
        let mut refusal = error(wire::UNSUPPORTED_VERSION, "Unsupported protocol version");
        refusal["data"] = json!({"supported": supported, "requested": named.unwrap_or(&params["protocolVersion"])});
        Err(refusal)
    }

    pub fn answer(&mut self, revision: Revision, method: Method, params: &Value) -> Answer {
        let mut ttl = self.ttl;
        let result = if method == Method::ListTools {
            let page = self.catalog.page(params["cursor"].as_str(), self.sessions);
            let (page, own_ttl) = page.ok_or_else(|| error(wire::INVALID_PARAMS, "Invalid cursor"))?;
            ttl = own_ttl.or(ttl);
            page
        } else {
            self.result(revision, method, params)?
        };

        Ok(if revision.is_modern() { stateless(result, method, ttl) } else { result })
    }

    fn result(&mut self, revision: Revision, method: Method, params: &Value) -> Answer {
        Ok(match method {
            Method::Initialize => self.initialize(params),
            Method::Discover => json!({"supportedVersions": [revision], "capabilities": self.capabilities(revision)}),
            Method::Ping | Method::SetLevel | Method::SubscribeResource | Method::UnsubscribeResource => json!({}),

            Method::CallTool if !self.catalog.names().any(|name| params["name"] == name) => {
                return Err(error(wire::INVALID_PARAMS, "Unknown tool"));
            }
            Method::CallTool if params.get("task").is_some() => json!({"task": task("working")}),
            Method::CallTool | Method::TaskResult => json!({"content": [{"type": "text", "text": "Done."}]}),
            Method::GetTask => {
                self.polls += 1;
                task(if self.polls < POLLS_OF_A_TASK { "working" } else { "completed" })
            }

            Method::ListResources => json!({"resources": [{"uri": RESOURCE, "name": "note"}]}),
            Method::ListTemplates => json!({"resourceTemplates": []}),
            Method::ReadResource => json!({"contents": [{"uri": params["uri"], "text": "A note."}]}),
            Method::ListPrompts => json!({"prompts": [{"name": "greeting"}]}),
            Method::GetPrompt => json!({"messages": [{"role": "user", "content": {"type": "text", "text": "Hello."}}]}),
            Method::Complete => json!({"completion": {"values": []}}),
            _ => return Err(error(wire::METHOD_NOT_FOUND, "Method not found")),
        })
    }

    fn initialize(&mut self, params: &Value) -> Value {
        let newest = self.revision.min(Revision::NEWEST_LEGACY);
        let revision = Revision::of(wire::text(&params["protocolVersion"])).map_or(newest, |offer| offer.min(newest));
        self.negotiated = Some(revision);
        self.sessions += 1;

        let version = self.versions.first().map_or(revision.date(), String::as_str);
        json!({"protocolVersion": version, "capabilities": self.capabilities(revision), "serverInfo": server_info()})
    }

    fn capabilities(&self, revision: Revision) -> Value {
        if let Some(capabilities) = &self.capabilities {
            return capabilities.clone();
        }

        let mut capabilities = json!({
            "tools": {"listChanged": true},
            "resources": {"subscribe": true},
            "prompts": {"listChanged": true},
            "completions": {},
            "logging": {},
        });
        if revision == Revision::V2025_11_25 {
            capabilities["tasks"] = json!({"requests": {"tools": {"call": {}}}});
        }
        capabilities
    }
}

fn task(status: &str) -> Value {
    json!({
        "taskId": "task-1",
        "status": status,
        "createdAt": TASK_TIME,
        "lastUpdatedAt": TASK_TIME,
        "ttl": null,
        "pollInterval": 200,
    })
}

/// Adds what every stateless result has.
fn stateless(mut result: Value, method: Method, ttl: Option<Time>) -> Value {
    result["resultType"] = "complete".into();
    result["_meta"] = json!({wire::SERVER_INFO: server_info()});

    if method.is_cacheable() {
        result["ttlMs"] = ttl.map_or(USUAL_TTL_MS, |ttl| ttl.0.as_millis() as u64).into();
        result["cacheScope"] = "private".into();
    }
    result
}
