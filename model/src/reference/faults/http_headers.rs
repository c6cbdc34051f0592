//! Faults in the protocol's own HTTP headers, and in the statuses of errors.

use super::{Fault, vocabulary::*};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "http/version-header-bad-400",
        description: "Accepts any version header.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::WrongVersionHeader)],
    },
    Fault {
        name: "http/version-header-default",
        description: "Demands the version header.",
        conditions: &[],
        tweaks: &[Switch(DemandsVersionHeader)],
    },
    Fault {
        name: "headers/version-mismatch-rejected",
        description: "Accepts a version header that differs from the body.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::WrongVersionHeader)],
    },
    Fault {
        name: "headers/version-mismatch-rejected:unsupported",
        description: "Answers every wrong version with -32022, and never with -32020.",
        conditions: &[],
        tweaks: &[Switch(DoesNotCompareVersions)],
    },
    Fault {
        name: "headers/version-missing-rejected",
        description: "Accepts a request with no version header.",
        conditions: &[ModernOnly],
        tweaks: &[Overlook(Oddity::MissingVersionHeader)],
    },
    Fault {
        name: "headers/version-missing-rejected:both-eras",
        description: "Serves a request with no version header as a stateless one.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::MissingVersionHeader)],
    },
    Fault {
        name: "headers/method-missing-rejected",
        description: "Accepts a request with no `Mcp-Method`.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::MissingMethodHeader)],
    },
    Fault {
        name: "headers/method-mismatch-rejected",
        description: "Accepts any `Mcp-Method`.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::WrongMethodHeader)],
    },
    Fault {
        name: "headers/name-missing-rejected",
        description: "Accepts a request with no `Mcp-Name`.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::MissingNameHeader)],
    },
    Fault {
        name: "headers/name-mismatch-rejected",
        description: "Accepts any `Mcp-Name`.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::WrongNameHeader)],
    },
    Fault {
        name: "headers/invalid-characters-rejected",
        description: "Skips a header that it cannot decode.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::InvalidHeader)],
    },
    Fault {
        name: "headers/invalid-characters-rejected:raw",
        description: "Reads raw bytes in a header as UTF-8.",
        conditions: &[],
        tweaks: &[Switch(ReadsRawHeaders)],
    },
    Fault {
        name: "headers/invalid-characters-rejected:param",
        description: "Skips an `Mcp-Param` header that it cannot decode.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(SkipsGarbledParams)],
    },
    Fault {
        name: "headers/param-missing-rejected",
        description: "Accepts a marked argument with no header.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::MissingParamHeader)],
    },
    Fault {
        name: "headers/param-mismatch-rejected",
        description: "Accepts any `Mcp-Param` header.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::WrongParamHeader)],
    },
    Fault {
        name: "headers/param-not-demanded-when-absent",
        description: "Demands a header for an argument that is absent.",
        conditions: &[],
        tweaks: &[Switch(DemandsEveryParam)],
    },
    Fault {
        name: "headers/param-integers-compared-numerically",
        description: "Compares integers in headers as text.",
        conditions: &[],
        tweaks: &[Switch(ComparesIntegersAsText)],
    },
    Fault {
        name: "headers/base64-decoded",
        description: "Compares headers without decoding them.",
        conditions: &[],
        tweaks: &[Switch(DoesNotDecodeHeaders)],
    },
    Fault {
        name: "headers/names-case-insensitive",
        description: "For one method, misses headers whose names are in lower case.",
        conditions: &[],
        tweaks: &[Patch(TEMPLATE_LIST, ErrorCode(HEADER_MISMATCH))],
    },
    Fault {
        name: "meta/missing-field-http-400",
        description: "Sends the error for a missing `_meta` field with 200.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::MissingMeta), 200)],
    },
    Fault {
        name: "http/unsupported-version-400",
        description: "Sends error -32022 with 200.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::UnsupportedVersion), 200)],
    },
    Fault {
        name: "capability/missing-error-http-400",
        description: "Sends error -32021 with 200.",
        conditions: &[],
        tweaks: &[Status(ResponseAbout("list_roots"), 200)],
    },
    Fault {
        name: "http/unknown-method-404",
        description: "Sends error -32601 with 200.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::UnknownMethod), 200)],
    },
    Fault {
        name: "jsonrpc/response-id-matches:refusal",
        description: "Leaves the id out of an error that has status 400.",
        conditions: &[Over(Http)],
        tweaks: &[Switch(OmitsIdUnderErrorStatus)],
    },
];
