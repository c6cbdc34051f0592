//! Faults in the pages of lists.

use super::{Fault, vocabulary::*};
use serde_json::Value;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "pagination/cursor-advances",
        description: "Hands back the cursor that it was given.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListPrompts), Edit(repeat_cursor))],
    },
    Fault {
        name: "pagination/cursors-stable",
        description: "Keeps the position in a list itself, whatever the cursor says.",
        conditions: &[],
        tweaks: &[Switch(CursorOnServer)],
    },
    Fault {
        name: "pagination/invalid-cursor-code",
        description: "Answers a made-up cursor with -32600.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::InvalidCursor), ErrorCode(INVALID_REQUEST))],
    },
    Fault {
        name: "pagination/invalid-cursor-survived",
        description: "Answers a made-up cursor with an internal error.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::InvalidCursor), ErrorCode(INTERNAL_ERROR))],
    },
];

fn repeat_cursor(message: &mut Value, params: &Value) {
    if let Some(cursor) = params.get("cursor") {
        message["result"]["nextCursor"] = cursor.clone();
    }
}
