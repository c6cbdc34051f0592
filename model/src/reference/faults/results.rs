//! Faults in what any result may have: its type, MCP's own error codes, `_meta`, icons and annotations.

use super::{Fault, vocabulary::*};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "result/type-present",
        description: "Leaves out `resultType`.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Remove("/result/resultType"))],
    },
    Fault {
        name: "result/type-known",
        description: "Gives a prompt the `resultType` \"done\".",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("plain"), Set("/result/resultType", r#""done""#))],
    },
    Fault {
        name: "meta/server-info-present",
        description: "Leaves its name out of a result.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Remove("/result/_meta"))],
    },
    Fault {
        name: "errors/legacy-range-avoided",
        description: "Fails a call with -32000.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(ResponseAbout("fail"), ErrorCode(-32000))],
    },
    Fault {
        name: "errors/no-undefined-mcp-codes",
        description: "Fails a call with -32050.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(ResponseAbout("fail"), ErrorCode(-32050))],
    },
    Fault {
        name: "errors/mcp-codes-keep-meaning",
        description: "Fails a call with -32022.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(ResponseAbout("fail"), ErrorCode(UNSUPPORTED_VERSION))],
    },
    Fault {
        name: "errors/retired-codes-not-emitted",
        description: "Fails a call with -32042.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(ResponseAbout("fail"), ErrorCode(URL_ELICITATION_REQUIRED))],
    },
    Fault {
        name: "errors/custom-codes-outside-reserved",
        description: "Fails a call with -32500.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(ResponseAbout("fail"), ErrorCode(-32500))],
    },
    Fault {
        name: "direction/no-server-requests",
        description: "Sends `roots/list` during a stateless call.",
        conditions: &[],
        tweaks: &[Act(ResponseAbout("echo"), SendBefore(ROOTS_REQUEST))],
    },
    Fault {
        name: "meta/prefix-format",
        description: "Sends a `_meta` key whose prefix starts with a digit.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Set("/result/_meta/1st.example~1key", "1"))],
    },
    Fault {
        name: "meta/name-format",
        description: "Sends a `_meta` key with a space in it.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, Set("/result/_meta/two words", "1"))],
    },
    Fault {
        name: "extensions/id-format",
        description: "Advertises an extension with no prefix.",
        conditions: &[],
        tweaks: &[Patch(Handshake, Set("/result/capabilities/extensions/feature", "{}"))],
    },
    Fault {
        name: "icons/src-safe-scheme",
        description: "Has an icon at a file URI.",
        conditions: &[],
        tweaks: &[Redefine("echo", Set("/icons/0/src", r#""file:///icon.png""#))],
    },
    Fault {
        name: "icons/sizes-format",
        description: "Gives two icon sizes in one string.",
        conditions: &[],
        tweaks: &[Redefine("echo", Set("/icons/0/sizes/0", r#""16x16 32x32""#))],
    },
    Fault {
        name: "content/last-modified-iso8601",
        description: "Dates a resource in words.",
        conditions: &[],
        tweaks: &[Redefine(GREETING, Set("/annotations/lastModified", r#""last Tuesday""#))],
    },
    Fault {
        name: "content/media-base64",
        description: "Returns an image as a data URI.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout("media"), Set("/result/content/0/data", r#""data:image/png;base64,AAAA""#))],
    },
];
