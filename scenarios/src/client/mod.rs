//! Scenarios for a client. Each describes the server that mcproof plays, and what that does when the client asks.
//!
//! ```
//! use mcproof_scenarios::client::{Action, parse};
//!
//! let scenario = parse("for: client\nsteps: [{on: tools/call, do: [end-session]}]").unwrap();
//! assert_eq!(scenario.steps[0].actions, [Action::EndSession]);
//! ```

mod authorization;
mod file;
mod step;
pub mod suite;

pub use authorization::{Authorization, ResourcePlace, ServerPlace};
pub use file::{parse, write};
pub use step::{Action, Ask, Refusal, Step, Time};

use mcproof_model::{Revision, Side, Transport};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// The tools of a server whose scenario names none. Some clients call only the first.
const USUAL_TOOLS: [&str; 5] = ["add_numbers", "second", "third", "fourth", "fifth"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Scenario {
    pub name: String,
    /// The scenarios of the official suite whose checks this one makes.
    pub covers: Vec<String>,
    pub since: Option<Revision>,
    pub until: Option<Revision>,
    pub transport: Option<Transport>,
    /// The value of `MCP_CONFORMANCE_SCENARIO`. Without it, mcproof finds one under which the client calls tools.
    pub started_as: Option<String>,
    /// The members of `MCP_CONFORMANCE_CONTEXT`.
    pub context: Map<String, Value>,
    /// A correct client may exit with an error.
    pub may_fail: bool,

    /// The versions that the server has, in place of the one that is being tested.
    pub versions: Vec<String>,
    /// A stateless server also accepts `initialize`.
    pub both_eras: bool,
    pub capabilities: Option<Value>,
    /// The pages of the list of tools that come before the last.
    pub pages: Vec<Page>,
    /// The last page.
    pub tools: Option<Vec<Tool>>,
    /// How long a stateless result is good for.
    pub ttl: Option<Time>,
    /// Over HTTP, every response is an event stream.
    pub streams: bool,
    pub authorization: Option<Authorization>,
    pub steps: Vec<Step>,

    /// Always `client`.
    #[serde(rename = "for", skip_serializing)]
    pub party: Side,
    #[serde(skip_serializing)]
    pub format: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    pub tools: Vec<Tool>,
    /// The cursor of the next page.
    pub next: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ttl: Option<Time>,
}

/// A name, for a tool that takes any arguments, or a whole definition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a tool is a name, or a map with `name` and `inputSchema`")]
pub enum Tool {
    Named(String),
    Defined(Map<String, Value>),
}

impl Tool {
    pub fn name(&self) -> &str {
        match self {
            Self::Named(name) => name,
            Self::Defined(definition) => definition.get("name").and_then(Value::as_str).unwrap_or_default(),
        }
    }

    pub fn definition(&self) -> Value {
        match self {
            Self::Named(name) => {
                json!({"name": name, "description": "Does nothing.", "inputSchema": {"type": "object"}})
            }
            Self::Defined(definition) => definition.clone().into(),
        }
    }
}

impl Scenario {
    /// Whether it can be played in this revision, on stdio or else over HTTP.
    pub fn fits(&self, revision: Revision, is_stdio: bool) -> bool {
        let is_in_span =
            self.since.is_none_or(|first| first <= revision) && self.until.is_none_or(|last| revision <= last);
        let transport = self.transport.or(self.authorization.as_ref().map(|_| Transport::Http));
        is_in_span && transport.is_none_or(|transport| is_stdio == (transport == Transport::Stdio))
    }

    pub fn last_page(&self) -> Vec<Tool> {
        self.tools.clone().unwrap_or_else(|| USUAL_TOOLS.map(|name| Tool::Named(name.into())).into())
    }
}
