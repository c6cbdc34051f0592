//! Faults in what the server asks of its client: sampling, elicitation and roots.

use super::{Fault, vocabulary::*};
use serde_json::{Value, json};

const SAMPLING: On = Sent(Method::CreateMessage);
const TEXT_FIELD: &str = r#"{"type": "string"}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "sampling/tools-need-capability",
        description: "Sends `toolChoice` to any client.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(SAMPLING, Set("/params/toolChoice", r#"{"mode": "none"}"#))],
    },
    Fault {
        name: "sampling/include-context-avoided",
        description: "Asks for the context of all servers.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(SAMPLING, Set("/params/includeContext", r#""allServers""#))],
    },
    Fault {
        name: "sampling/include-context-needs-capability",
        description: "Asks any client for context.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(SAMPLING, Set("/params/includeContext", r#""thisServer""#))],
    },
    Fault {
        name: "sampling/tool-results-unmixed",
        description: "Adds text to a message of tool results.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(SAMPLING, Edit(mix_results))],
    },
    Fault {
        name: "sampling/tool-uses-answered",
        description: "Leaves a tool use without its result.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(SAMPLING, Set("/params/messages/2/content", r#"{"type": "text", "text": "Go on."}"#))],
    },
    Fault {
        name: "sampling/tool-result-id-known",
        description: "Drops the tool use that a result is for.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(SAMPLING, Set("/params/messages/1/content", r#"{"type": "text", "text": "Counting."}"#))],
    },
    Fault {
        name: "sampling/tool-result-matches-schema",
        description: "Gives the model a count that is text.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(SAMPLING, Set("/params/messages/2/content/0/structuredContent/count", r#""one""#))],
    },
    Fault {
        name: "sampling/content-validated",
        description: "Uses whatever sampling returns.",
        conditions: &[],
        tweaks: &[Switch(TrustsAnswers)],
    },
    Fault {
        name: "elicitation/mode-declared",
        description: "Sends a URL where it should send a form.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ELICITATION, Edit(form_to_url))],
    },
    Fault {
        name: "elicitation/no-sensitive-requests",
        description: "Asks for a password in a form.",
        conditions: &[],
        tweaks: &[Patch(ELICITATION, Set("/params/requestedSchema/properties/password", TEXT_FIELD))],
    },
    Fault {
        name: "elicitation/secrets-via-url-mode",
        description: "Asks for an API key in a form.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ELICITATION, Set("/params/requestedSchema/properties/api_key", TEXT_FIELD))],
    },
    Fault {
        name: "elicitation/no-links-in-forms",
        description: "Sends the user to a link from a form.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ELICITATION, Set("/params/message", r#""Please visit https://sign-in.invalid first.""#))],
    },
    Fault {
        name: "elicitation/server-validates-content",
        description: "Uses whatever a form returns.",
        conditions: &[],
        tweaks: &[Switch(TrustsAnswers)],
    },
    Fault {
        name: "elicitation/refusal-handled",
        description: "Reads the content of a form that was declined.",
        conditions: &[],
        tweaks: &[Switch(TrustsRefusals)],
    },
    Fault {
        name: "elicitation/url-valid",
        description: "Sends the user to a path.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ELICITATION, Set("/params/url", r#""/sign-in""#))],
    },
    Fault {
        name: "elicitation/url-https",
        description: "Sends the user to a page over plain http.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ELICITATION, Set("/params/url", r#""http://sign-in.invalid/""#))],
    },
    Fault {
        name: "elicitation/url-has-no-user-data",
        description: "Puts an access token in a URL.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(ELICITATION, Set("/params/url", r#""https://sign-in.invalid/?access_token=abc""#))],
    },
    Fault {
        name: "elicitation/id-unique",
        description: "Gives every pending elicitation one id.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("sign_in"), Edit(reuse_elicitation_id))],
    },
    Fault {
        name: "elicitation/complete-has-original-id",
        description: "Completes an elicitation under another id.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::ElicitationComplete), Set("/params/elicitationId", r#""done""#))],
    },
    Fault {
        name: "elicitation/complete-to-initiator",
        description: "Tells every session that an elicitation is complete.",
        conditions: &[Over(Http)],
        tweaks: &[Switch(BroadcastsCompletion)],
    },
    Fault {
        name: "elicitation/required-error-lists-urls",
        description: "Fails a call with -32042, and lists nothing.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("fail"), ErrorCode(URL_ELICITATION_REQUIRED))],
    },
    Fault {
        name: "roots/server-handles-changes",
        description: "Answers `notifications/roots/list_changed`.",
        conditions: &[],
        tweaks: &[Patch(ReactionTo(Method::RootsChanged), Set("", NULL_ID_ERROR))],
    },
    Fault {
        name: "roots/server-relists",
        description: "Asks for roots once, when a session opens.",
        conditions: &[],
        tweaks: &[Switch(KeepsRoots)],
    },
    Fault {
        name: "roots/server-survives-missing",
        description: "Takes the first root of an empty list.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(TrustsRefusals)],
    },
    Fault {
        name: "cancel/work-stops",
        description: "Drops the response of a cancelled call, and works on.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(WorksOnWhenCancelled)],
    },
];

fn mix_results(message: &mut Value, _: &Value) {
    if let Some(Value::Array(blocks)) = message.pointer_mut("/params/messages/2/content") {
        blocks.push(json!({"type": "text", "text": "Here it is."}));
    }
}

fn form_to_url(message: &mut Value, _: &Value) {
    if message["params"]["mode"] != "url" {
        let id = format!("form-{}", message["id"]);
        let url = "https://form.invalid/";
        let meta = message["params"].get("_meta").cloned().unwrap_or_else(|| json!({}));
        message["params"] =
            json!({"mode": "url", "message": "Fill this in.", "url": url, "elicitationId": id, "_meta": meta});
    }
}

fn reuse_elicitation_id(message: &mut Value, _: &Value) {
    replace(message, "/error/data/elicitations/0/elicitationId", "sign-in");
}
