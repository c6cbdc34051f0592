//! Faults in lists, tools, resources, prompts, completion, logging, progress and cancellation.

use super::{table, vocabulary::*};
use serde_json::Value;

const NOT_BASE64: &str = r#""not base64!""#;
const CANCELLATION: &str =
    r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "other"}}"#;

table! {
    "pagination/cursor-advances" "Hands back the cursor that it was given.": Patch(Reply(Method::ListPrompts), With(repeat_cursor));
    "pagination/cursors-stable" "Keeps the position in a list itself, whatever the cursor says.": Switch(CursorOnServer);
    "pagination/invalid-cursor-code" "Answers a made-up cursor with -32600.": Patch(Odd(Oddity::InvalidCursor), Code(INVALID_REQUEST));
    "pagination/invalid-cursor-survived" "Answers a made-up cursor with an internal error.": Patch(Odd(Oddity::InvalidCursor), Code(INTERNAL_ERROR));

    "tools/capability-declared" [In(V2025_11_25)] "Lists tools without advertising them.": Patch(Greeting, Remove("/result/capabilities/tools"));
    "tools/list-answered" "Advertises tools, and fails to list them.": Patch(Reply(Method::ListTools), Code(INTERNAL_ERROR));
    "tools/name-unique" "Has two tools named `add_extras`.": Define("ask_name", Set("/name", r#""add_extras""#));
    "tools/name-length" "Has a tool with a name of 129 characters.": Define("fail", With(|tool, _| tool["name"] = "f".repeat(129).into()));
    "tools/name-characters" "Has a tool with a space in its name.": Define("fail", Set("/name", r#""fail now""#));
    "tools/list-order-stable" "Lists its tools in another order each time.": Switch(ReordersTools);
    "tools/input-schema-valid" "Gives an argument the type `str`.": Define("echo", Set("/inputSchema/properties/text/type", r#""str""#));
    "jsonschema/valid-in-dialect" "Gives an output the type `int`.": Define("add", Set("/outputSchema/properties/sum/type", r#""int""#));
    "tools/header-name-is-token" "Mirrors an argument in a header with a space in its name.":
        Define("route", Set("/inputSchema/properties/region/x-mcp-header", r#""The Region""#));
    "tools/header-name-unique" "Mirrors two arguments in one header.": Define("route", Set("/inputSchema/properties/priority/x-mcp-header", r#""REGION""#));
    "tools/header-on-primitive" "Mirrors an object in a header.": Define("route", Set("/inputSchema/properties/parcel/x-mcp-header", r#""Parcel""#));
    "tools/header-statically-reachable" "Mirrors the items of an array in a header.":
        Define("route", Set("/inputSchema/properties/stops", r#"{"type": "array", "items": {"type": "string", "x-mcp-header": "Stop"}}"#));
    "tools/structured-matches-output-schema" "Returns a string for an integer.": Patch(About("add"), Set("/result/structuredContent/sum", r#""many""#));
    "tools/structured-matches-output-schema:missing" "Returns only text from a tool with an outputSchema.": Patch(About("add"), Remove("/result/structuredContent"));
    "tools/structured-matches-output-schema:after-writes" [Fuzz] "Returns a null count after a write to the note, to the extras, and to the note again.":
        Switch(CountBreaksAfterSequence);
    "tools/structured-also-as-text" "Returns structured content with no text.": Patch(About("add"), Set("/result/content", "[]"));
    "tools/embedded-implies-resources" "Embeds a resource, and offers none.": Withhold(Capability::Resources);
    "tools/unknown-is-protocol-error" "Answers a call of an unknown tool with `isError`.":
        Act(Odd(Oddity::UnknownTool), Succeed(r#"{"content": [{"type": "text", "text": "Unknown tool."}], "isError": true}"#));
    "tools/malformed-call-protocol-error" "Answers a malformed call with `isError`.":
        Act(OddFor(Oddity::InvalidParams, Method::CallTool), Succeed(r#"{"content": [], "isError": true}"#));
    "tools/inputs-validated" "Runs `echo` with any arguments.": Act(Rejection("echo"), Succeed(r#"{"content": [{"type": "text", "text": "undefined"}]}"#));
    "tools/invalid-arguments-execution-error" "Answers invalid arguments with -32603.": Patch(Odd(Oddity::InvalidArguments), Code(INTERNAL_ERROR));
    "tools/execution-errors-in-result" "Refuses arguments in words, without `isError`.": Patch(Rejection("echo"), Remove("/result/isError"));
    "invariant/listed-before-called" "Still runs a tool that has left the list.": Switch(RunsDepartedTools);
    "invariant/listed-before-called:listed-unknown" "Lists `echo`, and does not know it when it is called.": Switch(ForgetsEcho);

    "resources/capability-declared" [In(V2025_11_25)] "Lists resources without advertising them.": Patch(Greeting, Remove("/result/capabilities/resources"));
    "resources/list-answered" "Advertises resources, and fails to list them.": Patch(Reply(Method::ListResources), Code(INTERNAL_ERROR));
    "resources/uri-unique" "Lists two resources with one URI.": Define(LOGO, Set("/uri", r#""ref://greeting""#));
    "resources/uri-rfc3986" "Has a URI with a space in it.": Define(LOGO, Set("/uri", r#""ref://the logo""#));
    "resources/template-syntax" "Has a template with an open brace.": Define(SQUARES, Set("/uriTemplate", r#""ref://squares/{number""#));
    "resources/binary-encoded" "Returns a blob that is not base64.": Patch(About(LOGO), Set("/result/contents/0/blob", NOT_BASE64));
    "resources/listed-is-readable" "Lists a resource that it fails to read.": Patch(About(LOGO), Code(INTERNAL_ERROR));
    "resources/not-found-32002" "Answers a missing resource with -32603.": Patch(Odd(Oddity::UnknownResource), Code(INTERNAL_ERROR));
    "resources/not-found-32602" "Answers a missing resource with -32002 in every revision.": Patch(Odd(Oddity::UnknownResource), Code(RESOURCE_NOT_FOUND));
    "resources/not-found-never-empty" "Answers a missing resource with empty contents.": Act(Odd(Oddity::UnknownResource), Succeed(r#"{"contents": []}"#));

    "prompts/capability-declared" [In(V2025_11_25)] "Lists prompts without advertising them.": Patch(Greeting, Remove("/result/capabilities/prompts"));
    "prompts/list-answered" "Advertises prompts, and fails to list them.": Patch(Reply(Method::ListPrompts), Code(INTERNAL_ERROR));
    "prompts/name-unique" "Has two prompts named `picture`.": Define("plain", Set("/name", r#""picture""#));
    "prompts/unknown-name-code" "Answers an unknown prompt with -32603.": Patch(OddFor(Oddity::UnknownPrompt, Method::GetPrompt), Code(INTERNAL_ERROR));
    "prompts/arguments-validated" "Renders a prompt without its required argument.":
        Act(Odd(Oddity::MissingArgument), Succeed(r#"{"messages": [{"role": "user", "content": {"type": "text", "text": "Say hello to undefined."}}]}"#));
    "prompts/missing-argument-code" "Answers a missing argument with -32603.": Patch(Odd(Oddity::MissingArgument), Code(INTERNAL_ERROR));
    "prompts/image-encoded" "Has an image that is not base64.": Patch(About("picture"), Set("/result/messages/0/content/data", NOT_BASE64));
    "prompts/audio-encoded" "Gives audio the MIME type `wav`.": Patch(About("sound"), Set("/result/messages/0/content/mimeType", r#""wav""#));
    "prompts/embedded-resource-complete" "Embeds a resource with no MIME type.": Patch(About("quote"), Remove("/result/messages/0/content/resource/mimeType"));

    "completion/capability-declared" "Completes without advertising it.": Patch(Greeting, Remove("/result/capabilities/completions"));
    "completion/at-most-100" "Returns 101 values.": Patch(Reply(Method::Complete), With(too_many_values));
    "completion/unsupported-code" "Has no completions, and answers a request for one with -32603.":
        Withhold(Capability::Completions), Patch(Odd(Oddity::Unadvertised), Code(INTERNAL_ERROR));
    "completion/unknown-prompt-code" "Completes for a prompt that does not exist.":
        Act(OddFor(Oddity::UnknownPrompt, Method::Complete), Succeed(r#"{"completion": {"values": []}}"#));
    "completion/missing-argument-code" "Answers a malformed completion request with -32603.": Patch(OddFor(Oddity::InvalidParams, Method::Complete), Code(INTERNAL_ERROR));

    "logging/capability-declared" [Calls] "Logs without advertising it.": Patch(Greeting, Remove("/result/capabilities/logging"));
    "logging/set-level-answered" "Advertises logging, and does not know `logging/setLevel`.": Patch(Reply(Method::SetLevel), Code(METHOD_NOT_FOUND));
    "logging/set-level-respected" "Logs at every level, whichever is set.": Switch(IgnoresLogLevel);
    "logging/invalid-level-code" "Answers a level that does not exist with -32603.": Patch(Odd(Oddity::InvalidLogLevel), Code(INTERNAL_ERROR));
    "logging/only-when-requested" "Logs for a request that names no level.": Switch(LogsUnasked);
    "logging/request-level-respected" "Logs at every level, whichever the request names.": Switch(IgnoresLogLevel);
    "logging/on-own-request-stream" "Tags log messages as a subscription's.": Patch(Sent(Method::Log), With(tag));
    "logging/before-response" "Logs after the response.": Act(Sent(Method::Log), Delay(0));

    "progress/increases" "Reports the same progress each time.": Patch(Sent(Method::Progress), Set("/params/progress", "1"));
    "progress/token-from-live-request" "Reports progress under a token of its own.": Patch(Sent(Method::Progress), Set("/params/progressToken", r#""job""#));
    "progress/stops-on-completion" "Reports progress after the response.": Act(Sent(Method::Progress), Delay(0));
    "listen/no-request-scoped-notifications" "Tags progress as a subscription's.": Patch(Sent(Method::Progress), With(tag));

    "cancel/no-response" [In(V2025_11_25)] "Answers a cancelled call with an error.": Switch(AnswersCancelled);
    "cancel/no-response:id-zero" [In(V2025_11_25)] "Cannot cancel the request with the id 0.": Switch(IgnoresCancellationOfZero);
    "cancel/stdio-silence-afterwards" "Answers a cancelled call with an error.": Switch(AnswersCancelled);
    "cancel/races-tolerated" "Answers the cancellation of a finished request with an error.": Switch(ResentsLateCancellation);
    "cancel/invalid-ignored" "Answers the cancellation of an unknown request with an error.": Switch(ResentsUnknownCancellation);
    "cancel/server-only-for-listen" "Cancels a request that is no subscription.": Act(Reply(Method::ListTemplates), Precede(CANCELLATION));
    "cancel/names-own-live-request" "Cancels a request that it never sent.": Act(Reply(Method::ListTemplates), Precede(CANCELLATION));
}

fn repeat_cursor(message: &mut Value, params: &Value) {
    if let Some(cursor) = params.get("cursor") {
        message["result"]["nextCursor"] = cursor.clone();
    }
}

fn too_many_values(message: &mut Value, _: &Value) {
    let values = (0..=100).map(|number| number.to_string()).collect();
    message["result"]["completion"] = object([("values", values)]);
}

fn tag(message: &mut Value, _: &Value) {
    message["params"]["_meta"][SUBSCRIPTION_ID] = "listener".into();
}
