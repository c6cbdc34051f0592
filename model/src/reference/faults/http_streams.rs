//! Faults in the responses and event streams of both HTTP transports.

use super::{Fault, vocabulary::*};
use serde_json::Value;

const SLOW_PROGRESS_ONLY: Tweak = Patch(Sent(Method::Progress), Edit(keep_only_for_slow));

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "http/endpoint-post",
        description: "Answers the POST of one method with 405.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, ErrorCode(METHOD_NOT_FOUND)), Status(TEMPLATE_LIST, 405)],
    },
    Fault {
        name: "http/request-content-type",
        description: "Sends JSON as `text/plain`.",
        conditions: &[],
        tweaks: &[Act(TEMPLATE_LIST, Deliver(Delivery::AsPlainText))],
    },
    Fault {
        name: "http/notification-accepted-202",
        description: "Accepts a notification with 204.",
        conditions: &[],
        tweaks: &[Status(HttpOnly(Exchange::PostedNotification), 204)],
    },
    Fault {
        name: "http/response-accepted-202",
        description: "Accepts a response with 200.",
        conditions: &[ToolCalls],
        tweaks: &[Status(HttpOnly(Exchange::PostedResponse), 200)],
    },
    Fault {
        name: "http/notification-refused-error-status",
        description: "Refuses an unknown notification under status 200.",
        conditions: &[],
        tweaks: &[Patch(ReactionTo(Method::Other), Set("", NULL_ID_ERROR)), Status(ReactionTo(Method::Other), 200)],
    },
    Fault {
        name: "http/stream-includes-response",
        description: "Ends a stream without its response.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(LOGO), Drop)],
    },
    Fault {
        name: "http/stream-not-closed-early",
        description: "Closes a stream before its response, for the client to resume.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(LOGO), Deliver(Delivery::AfterResumption))],
    },
    Fault {
        name: "http/retry-before-disconnect",
        description: "Closes a stream before its response, with no `retry`.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(LOGO), Deliver(Delivery::AfterResumption)), Switch(OmitsRetry)],
    },
    Fault {
        name: "http/priming-event",
        description: "Opens streams with no priming event.",
        conditions: &[],
        tweaks: &[Switch(OmitsPrimingEvent)],
    },
    Fault {
        name: "http/stream-ends-after-response",
        description: "Leaves a stream open after its response.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout(LOGO), Deliver(Delivery::LeavingStreamOpen))],
    },
    Fault {
        name: "http/no-buffering-header",
        description: "Leaves out `X-Accel-Buffering`.",
        conditions: &[],
        tweaks: &[Header("x-accel-buffering", |_| String::new())],
    },
    Fault {
        name: "http/stream-messages-related",
        description: "Sends progress on the stream of another request.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Act(Sent(Method::Progress), Deliver(Delivery::OnOtherStream)), SLOW_PROGRESS_ONLY],
    },
    Fault {
        name: "http/get-stream-or-405",
        description: "Answers GET with 400.",
        conditions: &[],
        tweaks: &[Status(HttpOnly(Exchange::Get), 400)],
    },
    Fault {
        name: "http/get-stream-or-405:conflict",
        description: "Answers even the first GET with 409.",
        conditions: &[],
        tweaks: &[Status(HttpOnly(Exchange::Get), 409)],
    },
    Fault {
        name: "http/get-carries-no-responses",
        description: "Answers a call on the GET stream.",
        conditions: &[ToolCalls],
        tweaks: &[Act(ResponseAbout("echo"), Deliver(Delivery::OnGetStream))],
    },
    Fault {
        name: "http/get-messages-unrelated",
        description: "Sends progress on the GET stream.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::Progress), Deliver(Delivery::OnGetStream)), SLOW_PROGRESS_ONLY],
    },
    Fault {
        name: "http/no-broadcast",
        description: "Sends progress on the GET stream too.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::Progress), Deliver(Delivery::AlsoOnGetStream)), SLOW_PROGRESS_ONLY],
    },
    Fault {
        name: "http/event-ids-unique",
        description: "Numbers the events of each stream from 1.",
        conditions: &[],
        tweaks: &[Switch(NumbersEventsByStream)],
    },
    Fault {
        name: "http/replay-same-stream-only",
        description: "Replays the events of every stream.",
        conditions: &[],
        tweaks: &[Switch(ReplaysEverything)],
    },
    Fault {
        name: "listen/graceful-close-result",
        description: "Closes each subscription's stream at once, with no result.",
        conditions: &[Over(Http)],
        tweaks: &[Switch(ClosesSubscriptions), Act(ResponseTo(Method::Listen), Drop)],
    },
    Fault {
        name: "sse/two-endpoints",
        description: "Answers the POST of one method with 404.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, ErrorCode(METHOD_NOT_FOUND)), Status(TEMPLATE_LIST, 404)],
    },
    Fault {
        name: "sse/endpoint-event",
        description: "Names an endpoint with a space in it.",
        conditions: &[],
        tweaks: &[Switch(SpaceInEndpoint)],
    },
    Fault {
        name: "sse/message-events",
        description: "Sends a response in an event named `reply`.",
        conditions: &[],
        tweaks: &[Act(TEMPLATE_LIST, Deliver(Delivery::InMisnamedEvent))],
    },
    Fault {
        name: "sse/origin-validated",
        description: "Serves any Origin.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::ForeignOrigin)],
    },
    Fault {
        name: "sse/origin-validated:get",
        description: "Opens a stream for any Origin.",
        conditions: &[],
        tweaks: &[Switch(Unguarded(Oddity::ForeignOrigin, "GET"))],
    },
];

/// Messages on two streams have no order, so progress is surely on the wrong stream only while its own stays open.
fn keep_only_for_slow(message: &mut Value, params: &Value) {
    if params["name"] != "slow" {
        *message = Value::Null;
    }
}
