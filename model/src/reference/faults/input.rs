//! Faults in asking for input: round trips, sampling, elicitation and roots. Also those of the fixtures.

use super::{table, vocabulary::*};
use crate::Transport::Http;
use serde_json::{Value, json};

const SAMPLING: On = Sent(Method::CreateMessage);
const ELICITATION: On = Sent(Method::Elicit);
const PASSWORD: &str = r#"{"type": "string"}"#;

table! {
    "mrtr/only-supported-methods" "Answers a completion with `input_required`.":
        Act(Reply(Method::Complete), Succeed(r#"{"resultType": "input_required", "requestState": "again"}"#));
    "mrtr/requests-or-state-present" "Asks for input without saying which.": Patch(About("list_roots"), Remove("/result/inputRequests"));
    "mrtr/only-declared-capabilities" "Asks for roots whatever the request declares.": Switch(AssumesCapabilities);
    "mrtr/request-keys-unique" "Asks twice under one key.": Patch(Interim, With(repeat_key));
    "mrtr/request-kinds" "Asks for a ping.": Patch(Interim, Set("/result/inputRequests/alive", r#"{"method": "ping"}"#));
    "mrtr/state-untrusted" "Puts any state that it is sent into its result.": Switch(TrustsState);
    "mrtr/state-integrity" [Fixtures] "Takes any state that it is sent.": Switch(TrustsState);
    "mrtr/state-bound-to-request" "Takes a state that it signed for another tool.": Switch(StateFitsAnyRequest);
    "mrtr/state-bound-to-principal" [Calls] "Takes a state that it signed for another caller.": Switch(StateFitsAnyCaller);
    "mrtr/retry-not-assumed" "Refuses a call while another waits for its retry.": Switch(AwaitsRetry);
    "mrtr/responses-validated" "Succeeds on malformed responses.": Act(Odd(Oddity::InvalidInput), Succeed(r#"{"content": []}"#));
    "mrtr/protocol-errors-reported" "Reports malformed responses as a tool's failure.":
        Act(Odd(Oddity::InvalidInput), Succeed(r#"{"content": [], "isError": true}"#));
    "mrtr/extra-responses-ignored" "Refuses a response that it did not ask for.": Switch(RefusesExtraInput);
    "mrtr/missing-responses-asked-again" "Refuses a retry that lacks a response.": Patch(Odd(Oddity::MissingInput), Code(INVALID_PARAMS));
    "capability/missing-error" "Answers a missing capability with -32602.":
        Patch(About("list_roots"), With(|message, _| replace(message, "/error/code", INVALID_PARAMS)));
    "capability/undeclared-not-relied-on" [Fixtures] "Runs a tool that needs sampling for a client without it.":
        Act(About("test_missing_capability"), Succeed(r#"{"content": []}"#));

    "sampling/tools-need-capability" [In(V2025_11_25)] "Sends `toolChoice` to any client.": Patch(SAMPLING, Set("/params/toolChoice", r#"{"mode": "none"}"#));
    "sampling/include-context-avoided" [In(V2025_11_25)] "Asks for the context of all servers.": Patch(SAMPLING, Set("/params/includeContext", r#""allServers""#));
    "sampling/include-context-needs-capability" [In(V2025_11_25)] "Asks any client for context.": Patch(SAMPLING, Set("/params/includeContext", r#""thisServer""#));
    "sampling/tool-results-unmixed" [In(V2025_11_25)] "Adds text to a message of tool results.": Patch(SAMPLING, With(mix_results));
    "sampling/tool-uses-answered" [In(V2025_11_25)] "Leaves a tool use without its result.":
        Patch(SAMPLING, Set("/params/messages/2/content", r#"{"type": "text", "text": "Go on."}"#));
    "sampling/tool-result-id-known" [In(V2025_11_25)] "Drops the tool use that a result is for.":
        Patch(SAMPLING, Set("/params/messages/1/content", r#"{"type": "text", "text": "Counting."}"#));
    "sampling/tool-result-matches-schema" [In(V2025_11_25)] "Gives the model a count that is text.":
        Patch(SAMPLING, Set("/params/messages/2/content/0/structuredContent/count", r#""one""#));
    "sampling/content-validated" "Uses whatever sampling returns.": Switch(TrustsAnswers);

    "elicitation/mode-declared" [In(V2025_11_25)] "Sends a URL where it should send a form.": Patch(ELICITATION, With(form_to_url));
    "elicitation/no-sensitive-requests" "Asks for a password in a form.": Patch(ELICITATION, Set("/params/requestedSchema/properties/password", PASSWORD));
    "elicitation/secrets-via-url-mode" [In(V2025_11_25)] "Asks for an API key in a form.": Patch(ELICITATION, Set("/params/requestedSchema/properties/api_key", PASSWORD));
    "elicitation/no-links-in-forms" [In(V2025_11_25)] "Sends the user to a link from a form.": Patch(ELICITATION, Set("/params/message", r#""Please visit https://sign-in.invalid first.""#));
    "elicitation/server-validates-content" "Uses whatever a form returns.": Switch(TrustsAnswers);
    "elicitation/refusal-handled" "Reads the content of a form that was declined.": Switch(TrustsRefusals);
    "elicitation/url-valid" [In(V2025_11_25)] "Sends the user to a path.": Patch(ELICITATION, Set("/params/url", r#""/sign-in""#));
    "elicitation/url-https" [In(V2025_11_25)] "Sends the user to a page over plain http.": Patch(ELICITATION, Set("/params/url", r#""http://sign-in.invalid/""#));
    "elicitation/url-has-no-user-data" [In(V2025_11_25)] "Puts an access token in a URL.": Patch(ELICITATION, Set("/params/url", r#""https://sign-in.invalid/?access_token=abc""#));
    "elicitation/id-unique" "Gives every pending elicitation one id.":
        Patch(About("sign_in"), With(|message, _| replace(message, "/error/data/elicitations/0/elicitationId", "sign-in")));
    "elicitation/complete-has-original-id" "Completes an elicitation under another id.": Patch(Sent(Method::ElicitationComplete), Set("/params/elicitationId", r#""done""#));
    "elicitation/complete-to-initiator" [Over(Http)] "Tells every session that an elicitation is complete.": Switch(BroadcastsCompletion);
    "elicitation/required-error-lists-urls" "Fails a call with -32042, and lists nothing.": Patch(About("fail"), Code(URL_ELICITATION_REQUIRED));

    "roots/server-handles-changes" "Answers `notifications/roots/list_changed`.": Patch(Heard(Method::RootsChanged), Set("", NULL_ID_ERROR));
    "roots/server-relists" "Asks for roots once, when a session opens.": Switch(KeepsRoots);
    "roots/server-survives-missing" [In(V2025_11_25)] "Takes the first root of an empty list.": Switch(TrustsRefusals);
    "cancel/work-stops" [In(V2025_11_25)] "Drops the response of a cancelled call, and works on.": Switch(WorksOnWhenCancelled);

    "fixture/tool-results" "Drops the image of a mixed result.": Patch(About("test_multiple_content_types"), Set("/result/content/1", r#"{"type": "text", "text": ""}"#));
    "fixture/prompt-messages" "Leaves the arguments out of a prompt.": Patch(About("test_prompt_with_arguments"), Set("/result/messages/0/content/text", r#""Say something.""#));
    "fixture/resource-contents" "Gives a resource no `mimeType`.": Patch(About("test://static-text"), Remove("/result/contents/0/mimeType"));
    "fixture/notifications-sent" "Sends no progress.": Act(Sent(Method::Progress), Drop);
    "fixture/changes-announced" "Changes its prompts in silence.": Act(Sent(Method::PromptsChanged), Drop);
    "fixture/input-requested" "Ends after the first of two rounds.": Patch(About("test_input_required_result_multi_round"), With(skip_round));
    "fixture/input-requested:defaults" [In(V2025_11_25)] "Drops a default from a form.": Patch(ELICITATION, Remove("/params/requestedSchema/properties/verified/default"));
}

fn repeat_key(message: &mut Value, _: &Value) {
    let twice = r#""inputRequests":{"roots":{"method":"roots/list"},"#;
    if message["result"]["inputRequests"].get("roots").is_some() {
        *message = message.to_string().replace(r#""inputRequests":{"#, twice).into();
    }
}

fn mix_results(message: &mut Value, _: &Value) {
    if let Some(Value::Array(blocks)) = message.pointer_mut("/params/messages/2/content") {
        blocks.push(json!({"type": "text", "text": "Here it is."}));
    }
}

fn form_to_url(message: &mut Value, _: &Value) {
    if message["params"]["mode"] != "url" {
        let (id, url) = (format!("form-{}", message["id"]), "https://form.invalid/");
        let meta = message["params"].get("_meta").cloned().unwrap_or_else(|| json!({}));
        message["params"] =
            json!({"mode": "url", "message": "Fill this in.", "url": url, "elicitationId": id, "_meta": meta});
    }
}

fn skip_round(message: &mut Value, _: &Value) {
    if message["result"]["inputRequests"].get("step2").is_some() {
        message["result"] = json!({"resultType": "complete", "content": [], "_meta": message["result"]["_meta"]});
    }
}
