//! Faults in what any message has: envelopes, error codes, common fields, the handshake and stdio framing.

use super::{table, vocabulary::*};
use crate::Revision;
use serde_json::{Value, json};

const PING: &str = r#"{"jsonrpc": "2.0", "id": "ping", "method": "ping"}"#;
const LOG: &str =
    r#"{"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "emergency", "data": 1}}"#;
const ROOTS: &str = r#"{"jsonrpc": "2.0", "id": "roots", "method": "roots/list"}"#;

table! {
    "robustness/no-crash" "Dies on a line that is not JSON.": Act(Odd(Oddity::InvalidJson), Crash);
    "robustness/no-crash:invalid-utf8" "Dies on a line that is not UTF-8.": Act(Odd(Oddity::InvalidUtf8), Crash);
    "robustness/no-crash:unknown-resource" "Dies when asked for a resource that does not exist.": Act(Odd(Oddity::UnknownResource), Crash);
    "robustness/no-crash:empty-label" [Fuzz] "Dies when `route` gets a parcel with an empty label.": Switch(CrashesOnEmptyLabel);
    "robustness/no-hang" "Stops answering after a line that is not JSON.": Act(Odd(Oddity::InvalidJson), Hang);

    "limits/not-exceeded" "Nests a member 200 deep.": Patch(TEMPLATES, With(nest));
    "logging/rate-limited" [In(V2025_11_25)] "Logs in a burst when a session opens.": Patch(Heard(Method::Initialized), Set("", LOG)), Act(Heard(Method::Initialized), Flood);
    "progress/rate-limited" "Reports the progress of `report` in tiny steps.": Switch(FloodsProgress);

    "schema/message-valid" "Lists a tool whose description is null.": Define("echo", Set("/description", "null"));
    "schema/message-valid:null-cursor" "Ends a list with a null cursor.": Patch(TEMPLATES, Set("/result/nextCursor", "null"));
    "jsonrpc/version-field" "Leaves `jsonrpc` out of a response.": Patch(TEMPLATES, Remove("/jsonrpc"));
    "jsonrpc/params-structured" [In(V2025_11_25), Calls] "Sends a notification with null params.": Patch(Sent(Method::ToolsChanged), Set("/params", "null"));
    "jsonrpc/request-id-type" "Sends a request with the id 1.5.":
        Patch(Heard(Method::Initialized), Set("", PING)), Patch(Heard(Method::Initialized), Set("/id", "1.5"));
    "jsonrpc/request-id-never-reused" "Sends two requests with one id.":
        Patch(Heard(Method::Initialized), Set("", PING)), Act(Heard(Method::Initialized), Repeat);
    "jsonrpc/request-answered" [In(V2025_11_25)] "Takes a request with the id 0 or \"\" for a notification.": Patch(Answer, With(drop_falsy_id));
    "jsonrpc/one-response-per-request" "Answers a request twice.": Act(TEMPLATES, Repeat);
    "jsonrpc/one-response-per-request:cancel-race" [Fuzz] "When one of two different slow calls is cancelled, answers the other twice.": Switch(AnswersBystander);
    "jsonrpc/response-id-matches" "Answers the id \"7\" with 7.": Patch(Answer, With(numeric_id)), Patch(Greeting, With(numeric_id));
    "jsonrpc/result-xor-error" "Sends a null `error` beside a result.": Patch(TEMPLATES, Set("/error", "null"));
    "jsonrpc/error-code-and-message" "Sends an error with no message.": Patch(Odd(Oddity::UnknownPrompt), Remove("/error/message"));
    "jsonrpc/unreadable-id-is-null" "Gives a parse error a made-up id.": Patch(Odd(Oddity::InvalidJson), Set("/id", r#""unknown""#));
    "jsonrpc/unreadable-id-omitted" "Gives a parse error a made-up id.": Patch(Odd(Oddity::InvalidJson), Set("/id", r#""unknown""#));
    "jsonrpc/notification-has-no-id" [Calls] "Gives progress notifications a null id.": Patch(Sent(Method::Progress), Set("/id", "null"));
    "jsonrpc/notification-not-answered" "Answers an unknown notification.": Patch(Heard(Method::Other), Set("", NULL_ID_ERROR));
    "jsonrpc/unknown-method-is-error" "Answers an unknown method with an empty result.": Act(Odd(Oddity::UnknownMethod), Succeed("{}"));
    "jsonrpc/unknown-method-code" "Answers an unknown method with -32603.": Patch(Odd(Oddity::UnknownMethod), Code(INTERNAL_ERROR));
    "jsonrpc/parse-error-code" "Says nothing to a line that is not JSON.": Act(Odd(Oddity::InvalidJson), Drop);
    "jsonrpc/invalid-request-code" "Answers a malformed envelope with -32603.": Patch(Odd(Oddity::InvalidEnvelope), Code(INTERNAL_ERROR));
    "jsonrpc/invalid-params-code" "Answers malformed params of a read with -32603.": Patch(OddFor(Oddity::InvalidParams, Method::ReadResource), Code(INTERNAL_ERROR));
    "jsonrpc/reserved-codes-unused" [Calls] "Fails a call with -32500.": Patch(About("fail"), Code(-32500));

    "batch/accepted" "Refuses every batch of requests.": Patch(Batch, With(refuse_batch));
    "batch/response-per-request" "Answers only the first request of a batch.": Patch(Batch, With(first_only));
    "batch/no-empty-reply" "Answers a batch of notifications with an empty array.": Patch(Batch, With(empty_array));
    "batch/invalid-gets-single-error" "Puts the error for an empty batch in an array.": Patch(Odd(Oddity::EmptyBatch), With(wrap));
    "batch/not-sent" "Puts a response in an array.": Patch(TEMPLATES, With(wrap));

    "result/type-present" "Leaves out `resultType`.": Patch(TEMPLATES, Remove("/result/resultType"));
    "result/type-known" "Gives a prompt the `resultType` \"done\".": Patch(About("plain"), Set("/result/resultType", r#""done""#));
    "meta/server-info-present" "Leaves its name out of a result.": Patch(TEMPLATES, Remove("/result/_meta"));
    "errors/legacy-range-avoided" [Calls] "Fails a call with -32000.": Patch(About("fail"), Code(-32000));
    "errors/no-undefined-mcp-codes" [Calls] "Fails a call with -32050.": Patch(About("fail"), Code(-32050));
    "errors/mcp-codes-keep-meaning" [Calls] "Fails a call with -32022.": Patch(About("fail"), Code(UNSUPPORTED_VERSION));
    "errors/retired-codes-not-emitted" [Calls] "Fails a call with -32042.": Patch(About("fail"), Code(URL_ELICITATION_REQUIRED));
    "errors/custom-codes-outside-reserved" [Calls] "Fails a call with -32500.": Patch(About("fail"), Code(-32500));
    "direction/no-server-requests" "Sends `roots/list` during a stateless call.": Act(About("echo"), Precede(ROOTS));

    "meta/prefix-format" "Sends a `_meta` key whose prefix starts with a digit.": Patch(TEMPLATES, Set("/result/_meta/1st.example~1key", "1"));
    "meta/name-format" "Sends a `_meta` key with a space in it.": Patch(TEMPLATES, Set("/result/_meta/two words", "1"));
    "extensions/id-format" "Advertises an extension with no prefix.": Patch(Greeting, Set("/result/capabilities/extensions/feature", "{}"));
    "icons/src-safe-scheme" "Has an icon at a file URI.": Define("echo", Set("/icons/0/src", r#""file:///icon.png""#));
    "icons/sizes-format" "Gives two icon sizes in one string.": Define("echo", Set("/icons/0/sizes/0", r#""16x16 32x32""#));
    "content/last-modified-iso8601" "Dates a resource in words.": Define(GREETING, Set("/annotations/lastModified", r#""last Tuesday""#));
    "content/media-base64" "Returns an image as a data URI.": Patch(About("media"), Set("/result/content/0/data", r#""data:image/png;base64,AAAA""#));

    "lifecycle/initialize-answered" "Leaves out `serverInfo`.": Patch(Reply(Method::Initialize), Remove("/result/serverInfo"));
    "lifecycle/server-waits-for-initialized" "Asks for roots during the handshake.": Switch(AsksBeforeInitialized);
    "lifecycle/version-respected" [In(V2025_03_26)] "Puts a resource link in a prompt in any revision.":
        Patch(About("plain"), Set("/result/messages/0/content", r#"{"type": "resource_link", "uri": "ref://logo", "name": "logo"}"#));
    "lifecycle/negotiated-capabilities-only" "Asks every client for roots.": Patch(Heard(Method::Initialized), Set("", ROOTS));
    "capability/list-changed-declared" [In(V2025_11_25)] "Announces changes to its tools without `listChanged`.": Patch(Greeting, Remove("/result/capabilities/tools/listChanged"));
    "version/echoed-when-supported" [In(V2025_06_18)] "Offers 2025-11-25, but answers a request for it with 2025-06-18.": Patch(Reply(Method::Initialize), With(downgrade));
    "version/counter-offer" "Agrees to any version.": Patch(Reply(Method::Initialize), With(agree));
    "version/counter-offer-is-latest" "Offers its oldest version for an unknown one.": Patch(Reply(Method::Initialize), With(offer_oldest));
    "ping/answered-empty" "Answers `ping` with a status.": Patch(Reply(Method::Ping), Set("/result/status", r#""ok""#));

    "discover/implemented" "Does not know `server/discover`.": Patch(Reply(Method::Discover), Code(METHOD_NOT_FOUND));
    "discover/versions-truthful" [ModernOnly] "Lists a version that it refuses.":
        Patch(Reply(Method::Discover), Set("/result/supportedVersions", r#"["2026-07-28", "2025-11-25"]"#));
    "version/unsupported-error" "Refuses a version without naming its own.": Patch(Odd(Oddity::UnsupportedVersion), Remove("/error/data"));
    "meta/missing-field-rejected" "Answers a missing `_meta` field with -32600.": Patch(Odd(Oddity::MissingMeta), Code(INVALID_REQUEST));
    "version/initialize-error-names-versions" [ModernOnly] "Refuses `initialize` without naming its versions.":
        Patch(OddFor(Oddity::OtherEra, Method::Initialize), Set("/error", r#"{"code": -32601, "message": "Unknown method."}"#));
    "capability/unadvertised-method-not-found" "Has no prompts, and answers a request for them with -32603.":
        Withhold(Capability::Prompts), Patch(Odd(Oddity::Unadvertised), Code(INTERNAL_ERROR));

    "stdio/stdout-only-mcp" "Prints a log line to stdout.": Act(TEMPLATES, Precede(r#""Listing templates...""#));
    "stdio/one-message-per-line" "Indents a response over several lines.": Act(TEMPLATES, Deliver(Manner::Indented));
    "transport/utf8" "Writes a response in Latin-1.": Act(About(GREETING), Deliver(Manner::Latin1));
    "stdio/exit-on-eof" "Keeps running after its input ends.": Switch(OutlivesInput);
}

fn nest(message: &mut Value, _: &Value) {
    message["result"]["nested"] = (0..200).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
}

fn drop_falsy_id(message: &mut Value, _: &Value) {
    if is_falsy(&message["id"]) {
        *message = Value::Null;
    }
}

fn numeric_id(message: &mut Value, _: &Value) {
    if let Ok(number) = text(&message["id"]).parse::<i64>() {
        message["id"] = number.into();
    }
}

fn refuse_batch(answers: &mut Value, _: &Value) {
    if answers.is_array() {
        *answers = error(Value::Null, INVALID_REQUEST, "Batches are not supported.");
    }
}

fn first_only(answers: &mut Value, _: &Value) {
    if let Some(answers) = answers.as_array_mut() {
        answers.truncate(1);
    }
}

fn empty_array(answers: &mut Value, _: &Value) {
    if answers.is_null() {
        *answers = json!([]);
    }
}

fn wrap(message: &mut Value, _: &Value) {
    *message = vec![message.take()].into();
}

fn downgrade(message: &mut Value, params: &Value) {
    if params["protocolVersion"] == V2025_11_25.date() {
        message["result"]["protocolVersion"] = V2025_06_18.date().into();
    }
}

fn agree(message: &mut Value, params: &Value) {
    message["result"]["protocolVersion"] = params["protocolVersion"].clone();
}

fn offer_oldest(message: &mut Value, params: &Value) {
    if Revision::of(text(&params["protocolVersion"])).is_none() {
        message["result"]["protocolVersion"] = V2024_11_05.date().into();
    }
}
