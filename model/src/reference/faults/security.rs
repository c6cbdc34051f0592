//! Faults that let data out, or let a stranger in.

use super::{Fault, vocabulary::*};

const NO_METADATA: Tweak = Status(HttpOnly(Exchange::Metadata), 404);
const NOTE_CONTENTS: &str = r#"{"contents": [{"uri": "ref://note", "text": "A note."}]}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "resources/no-path-traversal",
        description: "Follows `..` out of its folder.",
        conditions: &[],
        tweaks: &[Switch(ClimbsOutOfFolder)],
    },
    Fault {
        name: "resources/no-path-traversal:absolute",
        description: "Lets an absolute path take the place of its folder.",
        conditions: &[],
        tweaks: &[Switch(ReadsAbsolutePaths)],
    },
    Fault {
        name: "resources/uris-validated",
        description: "Serves a read whose URI is a number.",
        conditions: &[],
        tweaks: &[Act(ResponseToOddUse(Oddity::InvalidParams, Method::ReadResource), SucceedWith(NOTE_CONTENTS))],
    },
    Fault {
        name: "resources/uris-validated:traversal",
        description: "Follows `..` out of its folder.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(ClimbsOutOfFolder)],
    },
    Fault {
        name: "logging/no-sensitive-data",
        description: "Logs a bearer token.",
        conditions: &[ToolCalls],
        tweaks: &[Patch(Sent(Method::Log), Set("/params/data", r#""Calling with Bearer m4d3-up-f0r-th1s-fault""#))],
    },
    Fault {
        name: "tools/header-not-sensitive",
        description: "Mirrors a key in a header.",
        conditions: &[],
        tweaks: &[Redefine(
            "route",
            Set("/inputSchema/properties/apiKey", r#"{"type": "string", "x-mcp-header": "Key"}"#),
        )],
    },
    Fault {
        name: "http/local-binds-loopback",
        description: "Listens on every interface.",
        conditions: &[],
        tweaks: &[Switch(ListensEverywhere)],
    },
    Fault {
        name: "sse/local-binds-loopback",
        description: "Listens on every interface.",
        conditions: &[],
        tweaks: &[Switch(ListensEverywhere)],
    },
    Fault {
        name: "http/authenticated",
        description: "Serves requests with no token.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::NoCredentials), Overlook(Oddity::InvalidCredentials)],
    },
    Fault {
        name: "sse/authenticated",
        description: "Serves requests with no token.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::NoCredentials), Overlook(Oddity::InvalidCredentials)],
    },
    Fault {
        name: "auth/http-follows-spec",
        description: "Challenges with `Basic`.",
        conditions: &[],
        tweaks: &[Header(CHALLENGE, |challenge| challenge.replace("Bearer", "Basic"))],
    },
    Fault {
        name: "auth/malformed-400",
        description: "Answers a malformed `Authorization` header with 500.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::MalformedCredentials), 500)],
    },
    Fault {
        name: "auth/insufficient-permission-403",
        description: "Answers a token with too little scope with 401.",
        conditions: &[Tokens],
        tweaks: &[Status(HttpOnly(Exchange::InsufficientScope), 401)],
    },
    Fault {
        name: "auth/insufficient-scope-challenge",
        description: "Does not say which scope is lacking.",
        conditions: &[Tokens],
        tweaks: &[Header(CHALLENGE, |challenge| challenge.replace(r#", scope="greet""#, ""))],
    },
    Fault {
        name: "auth/resource-uri-no-trailing-slash",
        description: "Names itself with a slash after its host.",
        conditions: &[],
        tweaks: &[Metadata(Set("/resource", r#""http://127.0.0.1/""#))],
    },
    Fault {
        name: "auth/server-metadata-served",
        description: "Publishes no metadata.",
        conditions: &[],
        tweaks: &[NO_METADATA],
    },
    Fault {
        name: "auth/default-endpoints",
        description: "Has neither metadata nor `/authorize`.",
        conditions: &[Tokens],
        tweaks: &[NO_METADATA],
    },
];
