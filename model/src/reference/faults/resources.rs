//! Faults in listing and reading resources.

use super::{Fault, vocabulary::*};

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "resources/capability-declared",
        description: "Lists resources without advertising them.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(Handshake, Remove("/result/capabilities/resources"))],
    },
    Fault {
        name: "resources/list-answered",
        description: "Advertises resources, and fails to list them.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListResources), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "resources/uri-unique",
        description: "Lists two resources with one URI.",
        conditions: &[],
        tweaks: &[Redefine(LOGO, Set("/uri", r#""ref://greeting""#))],
    },
    Fault {
        name: "resources/uri-rfc3986",
        description: "Has a URI with a space in it.",
        conditions: &[],
        tweaks: &[Redefine(LOGO, Set("/uri", r#""ref://the logo""#))],
    },
    Fault {
        name: "resources/template-syntax",
        description: "Has a template with an open brace.",
        conditions: &[],
        tweaks: &[Redefine(SQUARES, Set("/uriTemplate", r#""ref://squares/{number""#))],
    },
    Fault {
        name: "resources/binary-encoded",
        description: "Returns a blob that is not base64.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout(LOGO), Set("/result/contents/0/blob", NOT_BASE64))],
    },
    Fault {
        name: "resources/listed-is-readable",
        description: "Lists a resource that it fails to read.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout(LOGO), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "resources/not-found-32002",
        description: "Answers a missing resource with -32603.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownResource), ErrorCode(INTERNAL_ERROR))],
    },
    Fault {
        name: "resources/not-found-32602",
        description: "Answers a missing resource with -32002 in every revision.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnknownResource), ErrorCode(RESOURCE_NOT_FOUND))],
    },
    Fault {
        name: "resources/not-found-never-empty",
        description: "Answers a missing resource with empty contents.",
        conditions: &[],
        tweaks: &[Act(ResponseToOdd(Oddity::UnknownResource), SucceedWith(r#"{"contents": []}"#))],
    },
];
