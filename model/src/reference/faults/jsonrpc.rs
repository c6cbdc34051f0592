//! Faults in JSON-RPC: envelopes, ids, error codes and batches.

use super::{Fault, vocabulary::*};
use serde_json::{Value, json};

const PING_REQUEST: &str = r#"{"jsonrpc": "2.0", "id": "ping", "method": "ping"}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "schema/message-valid",
        description: "Lists a tool whose description is null.",
        conditions: &[],
        tweaks: &[Redefine("echo", Set("/description", "null"))],
    },
    Fault {
        name: "schema/message-valid:null-cursor",
        description: "Ends a list with a null cursor.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Set("/result/nextCursor", "null"))],
    },
    Fault {
        name: "jsonrpc/version-field",
        description: "Leaves `jsonrpc` out of a response.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Remove("/jsonrpc"))],
    },
    Fault {
        name: "jsonrpc/params-structured",
        description: "Sends a notification with null params.",
        conditions: &[In(V2025_11_25), ToolCalls],
        tweaks: &[Patch(Sent(Method::ToolsChanged), Set("/params", "null"))],
    },
    Fault {
        name: "jsonrpc/request-id-type",
        description: "Sends a request with the id 1.5.",
        conditions: &[],
        tweaks: &[
            Patch(ReactionTo(Method::Initialized), Set("", PING_REQUEST)),
            Patch(ReactionTo(Method::Initialized), Set("/id", "1.5")),
        ],
    },
    Fault {
        name: "jsonrpc/request-id-never-reused",
        description: "Sends two requests with one id.",
        conditions: &[],
        tweaks: &[
            Patch(ReactionTo(Method::Initialized), Set("", PING_REQUEST)),
            Act(ReactionTo(Method::Initialized), Repeat),
        ],
    },
    Fault {
        name: "jsonrpc/request-answered",
        description: "Takes a request with the id 0 or \"\" for a notification.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(AnyResponse, Edit(drop_falsy_id))],
    },
    Fault {
        name: "jsonrpc/one-response-per-request",
        description: "Answers a request twice.",
        conditions: &[],
        tweaks: &[Act(TEMPLATE_LIST, Repeat)],
    },
    Fault {
        name: "jsonrpc/one-response-per-request:cancel-race",
        description: "When one of two different slow calls is cancelled, answers the other twice.",
        conditions: &[Fuzzing],
        tweaks: &[Switch(AnswersOtherCallOnCancellation)],
    },
    Fault {
        name: "jsonrpc/response-id-matches",
        description: "Answers the id \"7\" with 7.",
        conditions: &[],
        tweaks: &[Patch(AnyResponse, Edit(make_id_numeric)), Patch(Handshake, Edit(make_id_numeric))],
    },
    Fault {
        name: "jsonrpc/result-xor-error",
        description: "Sends a null `error` beside a result.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Set("/error", "null"))],
    },
    Fault {
        name: "jsonrpc/error-code-and-message",
        description: "Sends an error with no message.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownPrompt), Remove("/error/message"))],
    },
    Fault {
        name: "jsonrpc/unreadable-id-is-null",
        description: "Gives a parse error a made-up id.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::InvalidJson), Set("/id", r#""unknown""#))],
    },
    Fault {
        name: "jsonrpc/unreadable-id-omitted",
        description: "Gives a parse error a made-up id.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::InvalidJson), Set("/id", r#""unknown""#))],
    },
    Fault {
        name: "jsonrpc/notification-has-no-id",
        description: "Gives progress notifications a null id.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(Sent(Method::Progress), Set("/id", "null"))],
    },
    Fault {
        name: "jsonrpc/notification-not-answered",
        description: "Answers an unknown notification.",
        conditions: &[],
        tweaks: &[Patch(ReactionTo(Method::Other), Set("", NULL_ID_ERROR))],
    },
    Fault {
        name: "jsonrpc/unknown-method-is-error",
        description: "Answers an unknown method with an empty result.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::UnknownMethod), SucceedWith("{}"))],
    },
    Fault {
        name: "jsonrpc/unknown-method-code",
        description: "Answers an unknown method with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownMethod), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "jsonrpc/parse-error-code",
        description: "Says nothing to a line that is not JSON.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::InvalidJson), Drop)],
    },
    Fault {
        name: "jsonrpc/invalid-request-code",
        description: "Answers a malformed envelope with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::InvalidEnvelope), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "jsonrpc/invalid-params-code",
        description: "Answers malformed params of a read with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOddUse(Oddity::InvalidParams, Method::ReadResource), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "jsonrpc/reserved-codes-unused",
        description: "Fails a call with -32500.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(ResponseAbout("fail"), ErrorCode(-32500))],
    },
    Fault {
        name: "batch/accepted",
        description: "Refuses every batch of requests.",
        conditions: &[],
        tweaks: &[Patch(BatchResponse, Edit(refuse_batch))],
    },
    Fault {
        name: "batch/response-per-request",
        description: "Answers only the first request of a batch.",
        conditions: &[],
        tweaks: &[Patch(BatchResponse, Edit(keep_first_response))],
    },
    Fault {
        name: "batch/no-empty-reply",
        description: "Answers a batch of notifications with an empty array.",
        conditions: &[],
        tweaks: &[Patch(BatchResponse, Edit(send_empty_array))],
    },
    Fault {
        name: "batch/invalid-gets-single-error",
        description: "Puts the error for an empty batch in an array.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::EmptyBatch), Edit(wrap_in_array))],
    },
    Fault {
        name: "batch/not-sent",
        description: "Puts a response in an array.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Edit(wrap_in_array))],
    },
];

fn drop_falsy_id(message: &mut Value, _: &Value) {
    if is_falsy(&message["id"]) {
        *message = Value::Null;
    }
}

fn make_id_numeric(message: &mut Value, _: &Value) {
    if let Ok(number) = text(&message["id"]).parse::<i64>() {
        message["id"] = number.into();
    }
}

fn refuse_batch(answers: &mut Value, _: &Value) {
    if answers.is_array() {
        *answers = error(Value::Null, INVALID_REQUEST, "Batches are not supported.");
    }
}

fn keep_first_response(answers: &mut Value, _: &Value) {
    if let Some(answers) = answers.as_array_mut() {
        answers.truncate(1);
    }
}

fn send_empty_array(answers: &mut Value, _: &Value) {
    if answers.is_null() {
        *answers = json!([]);
    }
}

fn wrap_in_array(message: &mut Value, _: &Value) {
    *message = vec![message.take()].into();
}
