//! Faults in the hints by which a client caches results.

use super::{Fault, vocabulary::*};
use serde_json::Value;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "cache/hints-present",
        description: "Leaves out `ttlMs`.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListTemplates), Remove("/result/ttlMs"))],
    },
    Fault {
        name: "cache/ttl-non-negative",
        description: "Gives a `ttlMs` of -1.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListTemplates), Set("/result/ttlMs", "-1"))],
    },
    Fault {
        name: "cache/no-hints-on-input-required",
        description: "Gives an `input_required` result a `ttlMs`.",
        conditions: &[],
        tweaks: &[Patch(InputRequired, Set("/result/ttlMs", "1000"))],
    },
    Fault {
        name: "cache/scope-same-on-all-pages",
        description: "Marks all but the first page of its tools private.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::ListTools), Edit(make_later_pages_private))],
    },
    Fault {
        name: "design/ttl-fits-change-rate",
        description: "Lets the counter be cached for an hour, and offers no subscriptions.",
        conditions: &[],
        tweaks: &[Withhold(Capability::Subscribe), Patch(ResponseAbout(COUNTER), Set("/result/ttlMs", "3600000"))],
    },
    Fault {
        name: "cache/public-not-user-specific",
        description: "Marks each caller's profile public.",
        conditions: &[],
        tweaks: &[Patch(ResponseAbout(PROFILE), Set("/result/cacheScope", r#""public""#))],
    },
    Fault {
        name: "cache/scope-is-not-access-control",
        description: "Gives the vault to anyone just after its owner has read it.",
        conditions: &[],
        tweaks: &[Switch(SharesOwnersCache)],
    },
];

fn make_later_pages_private(message: &mut Value, params: &Value) {
    if params.get("cursor").is_some() {
        message["result"]["cacheScope"] = "private".into();
    }
}
