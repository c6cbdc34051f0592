//! What each tool or prompt that needs input asks its client.

use crate::{
    Capability, Method, Revision,
    reference::{
        request::{Request, ServerRequest},
        world::object_schema,
    },
    wire,
};
use serde_json::{Value, json};

/// Requests that are made together, each under its key in `inputRequests`.
pub type Round = Vec<(&'static str, ServerRequest)>;

pub struct Plan {
    pub rounds: Vec<Round>,
    /// Whether its `input_required` results carry a signed `requestState`.
    pub has_state: bool,
}

impl Plan {
    fn single(key: &'static str, asked: ServerRequest) -> Self {
        Self { rounds: vec![vec![(key, asked)]], has_state: false }
    }

    fn with_state(self) -> Self {
        Self { has_state: true, ..self }
    }

    pub fn requests(&self) -> impl Iterator<Item = &ServerRequest> {
        self.rounds.iter().flatten().map(|(_, asked)| asked)
    }

    /// The only request that is made in a session.
    pub fn first_request(&self) -> &ServerRequest {
        self.requests().next().expect("a plan asks for something")
    }
}

/// The plan of the tool or prompt with this id, if it needs input.
pub fn plan_of(id: &str, request: &Request) -> Option<Plan> {
    let may_offer_tools =
        request.capabilities.has(Capability::SamplingTools) && request.revision >= Revision::V2025_11_25;

    let plan = match id {
        "list_roots" => Plan::single("roots", ServerRequest::list_roots()),
        "ask_name" => Plan::single("name", one_field("name", "string")).with_state(),
        "summarize" if may_offer_tools => Plan::single("summary", sampling_with_tools()).with_state(),
        "summarize" => Plan::single("summary", sampling("Summarize the counter.")).with_state(),
        "sign_in" => Plan::single("visit", sign_in()),
        _ => return plan_of_fixture(id, request),
    };
    Some(plan)
}

fn plan_of_fixture(id: &str, request: &Request) -> Option<Plan> {
    let argument = |name| wire::text(&request.params["arguments"][name]);

    let plan = match id {
        // These four are meant for sessions, where a request has no key.
        "test_sampling" => Plan::single("", sampling(argument("prompt"))),
        "test_elicitation" => {
            let fields = json!({"username": {"type": "string"}, "email": {"type": "string"}});
            Plan::single("", form(argument("message"), fields, &["username", "email"]))
        }
        "test_elicitation_sep1034_defaults" => Plan::single("", form("Check these.", fields_with_defaults(), &[])),
        "test_elicitation_sep1330_enums" => Plan::single("", form("Choose.", fields_with_choices(), &[])),

        "test_input_required_result_list_roots" => Plan::single("roots", ServerRequest::list_roots()),
        "test_input_required_result_elicitation" | "test_streaming_elicitation" => {
            Plan::single("user_name", one_field("name", "string"))
        }
        "test_input_required_result_prompt" => Plan::single("user_context", one_field("context", "string")),
        "test_input_required_result_sampling"
        | "test_input_required_result_capabilities"
        | "test_missing_capability" => Plan::single("answer", sampling("Say hello.")),
        "test_input_required_result_request_state" | "test_input_required_result_tampered_state" => {
            Plan::single("confirm", one_field("ok", "boolean")).with_state()
        }
        "test_input_required_result_multiple_inputs" => {
            let round = vec![
                ("user_name", one_field("name", "string")),
                ("greeting", sampling("Say hello.")),
                ("client_roots", ServerRequest::list_roots()),
            ];
            Plan { rounds: vec![round], has_state: true }
        }
        "test_input_required_result_multi_round" => {
            let first = vec![("step1", one_field("name", "string"))];
            let second = vec![("step2", one_field("color", "string"))];
            Plan { rounds: vec![first, second], has_state: true }
        }
        _ => return None,
    };
    Some(plan)
}

fn form(message: &str, fields: Value, required: &[&str]) -> ServerRequest {
    let params = json!({"message": message, "requestedSchema": object_schema(fields, required)});
    ServerRequest { method: Method::Elicit, params }
}

fn one_field(name: &str, json_type: &str) -> ServerRequest {
    form(&format!("Please fill in `{name}`."), json!({name: {"type": json_type}}), &[name])
}

/// A URL elicitation. In a session, it gets its id when it is sent.
pub(super) fn sign_in() -> ServerRequest {
    let params = json!({"mode": "url", "message": "Please sign in.", "url": "https://sign-in.invalid/"});
    ServerRequest { method: Method::Elicit, params }
}

fn sampling(prompt: &str) -> ServerRequest {
    let messages = json!([{"role": "user", "content": {"type": "text", "text": prompt}}]);
    ServerRequest { method: Method::CreateMessage, params: json!({"messages": messages, "maxTokens": 100}) }
}

/// The last turn of a tool loop: the model has used a tool, and now gets its result.
fn sampling_with_tools() -> ServerRequest {
    let output_schema = object_schema(json!({"count": {"type": "integer"}}), &["count"]);
    let tool = json!({"name": "count", "inputSchema": {"type": "object"}, "outputSchema": output_schema});
    let tool_use = json!({"type": "tool_use", "id": "use-1", "name": "count", "input": {}});
    let result = json!({"type": "tool_result", "toolUseId": "use-1", "content": [], "structuredContent": {"count": 1}});

    let mut asked = sampling("Summarize the counter.");
    asked.params["tools"] = json!([tool]);
    asked.params["messages"] = json!([
        asked.params["messages"][0],
        {"role": "assistant", "content": [tool_use]},
        {"role": "user", "content": [result]},
    ]);
    asked
}

fn fields_with_defaults() -> Value {
    json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    })
}

fn fields_with_choices() -> Value {
    let untitled = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = json!([{"const": "value1", "title": "One"}, {"const": "value2", "title": "Two"}]);
    json!({
        "untitledSingle": untitled,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        "untitledMulti": {"type": "array", "items": untitled},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    })
}
