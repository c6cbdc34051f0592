//! Faults in the handshake, in discovery, and in the choice of a version.

use super::{Fault, vocabulary::*};
use crate::Revision;
use serde_json::Value;

const RESOURCE_LINK: &str = r#"{"type": "resource_link", "uri": "ref://logo", "name": "logo"}"#;
const UNKNOWN_METHOD_ERROR: &str = r#"{"code": -32601, "message": "Unknown method."}"#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "lifecycle/initialize-answered",
        description: "Leaves out `serverInfo`.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Initialize), Remove("/result/serverInfo"))],
    },
    Fault {
        name: "lifecycle/server-waits-for-initialized",
        description: "Asks for roots during the handshake.",
        conditions: &[],
        tweaks: &[Switch(AsksBeforeInitialized)],
    },
    Fault {
        name: "lifecycle/version-respected",
        description: "Puts a resource link in a prompt in any revision.",
        conditions: &[In(V2025_03_26)],
        tweaks: &[Patch(ResponseAbout("plain"), Set("/result/messages/0/content", RESOURCE_LINK))],
    },
    Fault {
        name: "lifecycle/negotiated-capabilities-only",
        description: "Asks every client for roots.",
        conditions: &[],
        tweaks: &[Patch(ReactionTo(Method::Initialized), Set("", ROOTS_REQUEST))],
    },
    Fault {
        name: "capability/list-changed-declared",
        description: "Announces changes to its tools without `listChanged`.",
        conditions: &[In(V2025_11_25)],
        tweaks: &[Patch(Handshake, Remove("/result/capabilities/tools/listChanged"))],
    },
    Fault {
        name: "version/echoed-when-supported",
        description: "Offers 2025-11-25, but answers a request for it with 2025-06-18.",
        conditions: &[In(V2025_06_18)],
        tweaks: &[Patch(ResponseTo(Method::Initialize), Edit(downgrade))],
    },
    Fault {
        name: "version/counter-offer",
        description: "Agrees to any version.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Initialize), Edit(agree_to_any))],
    },
    Fault {
        name: "version/counter-offer-is-latest",
        description: "Offers its oldest version for an unknown one.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Initialize), Edit(offer_oldest))],
    },
    Fault {
        name: "ping/answered-empty",
        description: "Answers `ping` with a status.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Ping), Set("/result/status", r#""ok""#))],
    },
    Fault {
        name: "discover/implemented",
        description: "Does not know `server/discover`.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::Discover), ErrorCode(METHOD_NOT_FOUND))],
    },
    Fault {
        name: "discover/versions-truthful",
        description: "Lists a version that it refuses.",
        conditions: &[ModernOnly],
        tweaks: &[Patch(
            ResponseTo(Method::Discover),
            Set("/result/supportedVersions", r#"["2026-07-28", "2025-11-25"]"#),
        )],
    },
    Fault {
        name: "version/unsupported-error",
        description: "Refuses a version without naming its own.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::UnsupportedVersion), Remove("/error/data"))],
    },
    Fault {
        name: "meta/missing-field-rejected",
        description: "Answers a missing `_meta` field with -32600.",
        conditions: &[],
        tweaks: &[Patch(ResponseToOdd(Oddity::MissingMeta), ErrorCode(INVALID_REQUEST))],
    },
    Fault {
        name: "version/initialize-error-names-versions",
        description: "Refuses `initialize` without naming its versions.",
        conditions: &[ModernOnly],
        tweaks: &[Patch(ResponseToOddUse(Oddity::OtherEra, Method::Initialize), Set("/error", UNKNOWN_METHOD_ERROR))],
    },
    Fault {
        name: "capability/unadvertised-method-not-found",
        description: "Has no prompts, and answers a request for them with -32603.",
        conditions: &[],
        tweaks: &[Withhold(Capability::Prompts), Patch(ResponseToOdd(Oddity::Unadvertised), ErrorCode(INTERNAL_ERROR))],
    },
];

fn downgrade(message: &mut Value, params: &Value) {
    if params["protocolVersion"] == V2025_11_25.date() {
        message["result"]["protocolVersion"] = V2025_06_18.date().into();
    }
}

fn agree_to_any(message: &mut Value, params: &Value) {
    message["result"]["protocolVersion"] = params["protocolVersion"].clone();
}

fn offer_oldest(message: &mut Value, params: &Value) {
    if Revision::of(text(&params["protocolVersion"])).is_none() {
        message["result"]["protocolVersion"] = V2024_11_05.date().into();
    }
}
