//! Faults in `_meta` keys, dialects, the reporting of failures, what is let out, and signing in.

use super::{table, vocabulary::*};
use crate::Transport::Http;
use serde_json::{Value, json};

const NO_METADATA: Tweak = Status(Bare(Exchange::Metadata), 404);
const TRACKED_PING: &str =
    r#"{"jsonrpc": "2.0", "id": "a", "method": "ping", "params": {"_meta": {"progressToken": 1}}}"#;

table! {
    "jsonrpc/rpc-prefix-reserved" "Sends the notification `rpc.ready`.": Act(TEMPLATES, Precede(r#"{"jsonrpc": "2.0", "method": "rpc.ready"}"#));
    "jsonrpc/error-message-concise" "Puts a stack trace in an error's message.":
        Patch(Odd(Oddity::UnknownPrompt), Set("/error/message", r#""Unknown prompt.\n    at find\n    at serve""#));
    "cancel/request-id-present" "Sends a cancellation that names no request.":
        Act(TEMPLATES, Precede(r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {}}"#));
    "progress/token-type" "Reports progress under the token 1.5.": Patch(Sent(Method::Progress), Set("/params/progressToken", "1.5"));
    "progress/token-unique" [In(V2025_03_26)] "Sends two requests with one progress token.":
        Patch(Heard(Method::Initialized), Set("", TRACKED_PING)), Act(Heard(Method::Initialized), Follow(Set("/id", r#""b""#)));

    "meta/prefix-reverse-dns" "Sends the `_meta` key `example.com/note`.": Patch(TEMPLATES, Set("/result/_meta/example.com~1note", "1"));
    "meta/reserved-prefix-any-label" "Sends the `_meta` key `tools.mcp.com/note`.": Patch(TEMPLATES, Set("/result/_meta/tools.mcp.com~1note", "1"));
    "meta/reserved-prefix-second-label" "Sends the `_meta` key `dev.mcp/note`.": Patch(TEMPLATES, Set("/result/_meta/dev.mcp~1note", "1"));
    "meta/trace-context-format" "Sends a bare trace id as `traceparent`.": Patch(TEMPLATES, Set("/result/_meta/traceparent", r#""0af7651916cd43dd8448eb211c80319c""#));
    "meta/identity-does-not-steer" "Lists fewer tools for any client but mcproof.": Patch(Reply(Method::ListTools), With(favour_one_client));
    "stateless/no-connection-affinity" "Accepts only the cursors that this process gave out.": Switch(SaltsCursors);

    "jsonschema/prefer-2020-12" "Writes a schema in draft 7.": Define("echo", Set("/inputSchema/$schema", r#""http://json-schema.org/draft-07/schema#""#));
    "jsonschema/default-2020-12" "Skips `dependentRequired`.": Switch(IgnoresDependencies);
    "jsonschema/declared-dialect-honoured" "Names draft 7, and skips its `dependencies`.": Define("job", With(in_draft_7)), Switch(IgnoresDependencies);
    "headers/param-integer-safe" [Over(Http)] "Gives a mirrored integer the default 2^53.": Define("route", Set("/inputSchema/properties/priority/default", "9007199254740992"));

    "resources/internal-error-code" "Fails inside with the code 0 when the logo is read.": Patch(About(LOGO), With(fail_inside));
    "prompts/internal-error-code" "Fails inside with the code 0 when a prompt is got.": Patch(About("plain"), With(fail_inside));
    "completion/internal-error-code" "Fails inside with the code 0 when it completes.": Patch(Reply(Method::Complete), With(fail_inside));
    "logging/internal-error-code" "Fails inside with the code 0 when a level is set.": Patch(Reply(Method::SetLevel), With(fail_inside));
    "tasks/internal-error-code" [In(V2025_11_25), Calls] "Fails inside with the code 0 when tasks are listed.": Patch(Reply(Method::ListTasks), With(fail_inside));
    "completion/inputs-validated" "Completes a request that names no argument.":
        Act(OddFor(Oddity::InvalidParams, Method::Complete), Succeed(r#"{"completion": {"values": ["Ada"]}}"#));
    "resources/text-is-text" "Returns the logo's bytes as text.": Patch(About(LOGO), With(bytes_as_text));

    "resources/no-path-traversal" "Follows `..` out of its folder.": Switch(ClimbsOutOfFolder);
    "resources/no-path-traversal:absolute" "Lets an absolute path take the place of its folder.": Switch(ReadsAbsolutePaths);
    "resources/uris-validated" "Serves a read whose URI is a number.":
        Act(OddFor(Oddity::InvalidParams, Method::ReadResource), Succeed(r#"{"contents": [{"uri": "ref://note", "text": "A note."}]}"#));
    "resources/uris-validated:traversal" [In(V2025_11_25)] "Follows `..` out of its folder.": Switch(ClimbsOutOfFolder);
    "logging/no-sensitive-data" [Calls] "Logs a bearer token.": Patch(Sent(Method::Log), Set("/params/data", r#""Calling with Bearer m4d3-up-f0r-th1s-fault""#));
    "tools/header-not-sensitive" "Mirrors a key in a header.": Define("route", Set("/inputSchema/properties/apiKey", r#"{"type": "string", "x-mcp-header": "Key"}"#));
    "http/local-binds-loopback" "Listens on every interface.": Switch(ListensEverywhere);
    "sse/local-binds-loopback" "Listens on every interface.": Switch(ListensEverywhere);

    "http/authenticated" "Serves requests with no token.": Overlook(Oddity::NoCredentials), Overlook(Oddity::InvalidCredentials);
    "sse/authenticated" "Serves requests with no token.": Overlook(Oddity::NoCredentials), Overlook(Oddity::InvalidCredentials);
    "auth/http-follows-spec" "Challenges with `Basic`.": Header(CHALLENGE, |challenge| challenge.replace("Bearer", "Basic"));
    "auth/malformed-400" "Answers a malformed `Authorization` header with 500.": Status(Odd(Oddity::MalformedCredentials), 500);
    "auth/insufficient-permission-403" [Tokens] "Answers a token with too little scope with 401.": Status(Bare(Exchange::Scope), 401);
    "auth/insufficient-scope-challenge" [Tokens] "Does not say which scope is lacking.": Header(CHALLENGE, |challenge| challenge.replace(r#", scope="greet""#, ""));
    "auth/resource-uri-no-trailing-slash" "Names itself with a slash after its host.": Metadata(Set("/resource", r#""http://127.0.0.1/""#));
    "auth/server-metadata-served" "Publishes no metadata.": NO_METADATA;
    "auth/default-endpoints" [Tokens] "Has neither metadata nor `/authorize`.": NO_METADATA;
}

fn fail_inside(message: &mut Value, _: &Value) {
    *message = error(message["id"].take(), 0, "Internal error.");
}

fn favour_one_client(message: &mut Value, params: &Value) {
    let is_other = params["_meta"][CLIENT_INFO]["name"].as_str().is_some_and(|name| name != "mcproof");
    if let Some(Value::Array(tools)) = message.pointer_mut("/result/tools").filter(|_| is_other) {
        tools.pop();
    }
}

fn in_draft_7(tool: &mut Value, _: &Value) {
    let schema = &mut tool["inputSchema"];
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["dependencies"] = schema.as_object_mut().and_then(|members| members.remove("dependentRequired")).into();
}

fn bytes_as_text(message: &mut Value, _: &Value) {
    message["result"]["contents"] =
        json!([{"uri": LOGO, "mimeType": "image/png", "text": "\u{fffd}PNG\r\n\u{1a}\n\0\0"}]);
}
