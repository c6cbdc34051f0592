//! Faults in checking tokens, and in the metadata that says where to get one.

use super::{Fault, vocabulary::*};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "auth/missing-token-401",
        description: "Answers a request with no token with 403.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::NoCredentials), 403)],
    },
    Fault {
        name: "auth/invalid-token-401",
        description: "Answers an invalid token with 403.",
        conditions: &[],
        tweaks: &[Status(ResponseToOdd(Oddity::InvalidCredentials), 403)],
    },
    Fault {
        name: "auth/token-validated",
        description: "Demands a token, and accepts any.",
        conditions: &[],
        tweaks: &[Overlook(Oddity::InvalidCredentials)],
    },
    Fault {
        name: "auth/token-validated:get",
        description: "Opens a GET stream without a token.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(Unguarded(Oddity::NoCredentials, "GET"))],
    },
    Fault {
        name: "auth/token-validated:delete",
        description: "Ends a session without a token.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Switch(Unguarded(Oddity::NoCredentials, "DELETE"))],
    },
    Fault {
        name: "auth/token-validated:sse",
        description: "Asks for a token on the stream, and takes messages without one.",
        conditions: &[In(V2025_11_25), Over(Sse)],
        tweaks: &[Switch(Unguarded(Oddity::NoCredentials, "POST"))],
    },
    Fault {
        name: "auth/challenge-points-to-metadata",
        description: "Does not name its metadata in the challenge.",
        conditions: &[],
        tweaks: &[Header(CHALLENGE, |_| "Bearer".into())],
    },
    Fault {
        name: "auth/metadata-discoverable",
        description: "Publishes no metadata.",
        conditions: &[],
        tweaks: &[Header(CHALLENGE, |_| "Bearer".into()), Status(HttpOnly(Exchange::Metadata), 404)],
    },
    Fault {
        name: "auth/resource-metadata-served",
        description: "Leaves `resource` out of its metadata.",
        conditions: &[],
        tweaks: &[Metadata(Remove("/resource"))],
    },
    Fault {
        name: "auth/resource-metadata-served:elsewhere",
        description: "Describes another site in its metadata.",
        conditions: &[],
        tweaks: &[Metadata(Set("/resource", r#""https://elsewhere.invalid/mcp""#))],
    },
    Fault {
        name: "auth/resource-metadata-names-server",
        description: "Names no authorization server.",
        conditions: &[],
        tweaks: &[Metadata(Set("/authorization_servers", "[]"))],
    },
    Fault {
        name: "auth/challenge-has-scope",
        description: "Names no scope in the challenge.",
        conditions: &[],
        tweaks: &[Header(CHALLENGE, |challenge| challenge.replace("scope=", "realm="))],
    },
    Fault {
        name: "auth/no-offline-access-scope",
        description: "Asks for `offline_access`.",
        conditions: &[],
        tweaks: &[Metadata(Set("/scopes_supported", r#"["offline_access"]"#))],
    },
    Fault {
        name: "tasks/bound-to-auth-context:cancel",
        description: "Lets any caller cancel any task.",
        conditions: &[ToolCalls, In(V2025_11_25)],
        tweaks: &[Switch(LetsAnyoneCancel)],
    },
    Fault {
        name: "tasks/bound-to-auth-context:cancel-stateless",
        description: "Lets any caller cancel any task of the extension.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(LetsAnyoneCancel)],
    },
];
