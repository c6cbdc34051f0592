//! Faults in subscriptions, and in notifications of change.

use super::{Fault, vocabulary::*};
use crate::Filter;
use serde_json::Value;

const ELSEWHERE: &str = r#""other://elsewhere""#;

pub(super) static FAULTS: &[Fault] = &[
    Fault {
        name: "resources/subscribe-honoured",
        description: "Advertises `subscribe`, and does not know the method.",
        conditions: &[],
        tweaks: &[Patch(ResponseTo(Method::SubscribeResource), ErrorCode(METHOD_NOT_FOUND))],
    },
    Fault {
        name: "resources/updated-only-when-subscribed",
        description: "Announces a resource that nobody subscribed to.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::ResourceUpdated), SendCopyAfter(Set("/params/uri", ELSEWHERE)))],
    },
    Fault {
        name: "resources/updated-only-when-subscribed:after-unsubscribe",
        description: "Ignores `resources/unsubscribe`.",
        conditions: &[],
        tweaks: &[Switch(IgnoresUnsubscribe)],
    },
    Fault {
        name: "resources/updated-only-when-subscribed:revived",
        description: "On a subscription, takes up again the URI that was last unsubscribed.",
        conditions: &[Fuzzing],
        tweaks: &[Switch(RevivesSubscription)],
    },
    Fault {
        name: "listen/ack-first",
        description: "Never acknowledges a subscription.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::Acknowledged), Drop)],
    },
    Fault {
        name: "listen/ack-is-subset",
        description: "Acknowledges a URI that was not asked for.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Acknowledged), Edit(grant_more))],
    },
    Fault {
        name: "listen/ack-omits-unsupported",
        description: "Acknowledges changes to prompts, which it neither advertises nor sends.",
        conditions: &[],
        tweaks: &[
            Patch(Handshake, Remove("/result/capabilities/prompts/listChanged")),
            Act(Sent(Method::PromptsChanged), Drop),
        ],
    },
    Fault {
        name: "listen/notifications-tagged",
        description: "Leaves the subscription's id out of its acknowledgement.",
        conditions: &[],
        tweaks: &[Patch(Sent(Method::Acknowledged), Remove("/params/_meta"))],
    },
    Fault {
        name: "listen/only-requested-types",
        description: "Announces every list to every subscription.",
        conditions: &[],
        tweaks: &[Switch(IgnoresListFilter)],
    },
    Fault {
        name: "listen/changes-only-on-subscription",
        description: "Announces changes to a client with no subscription.",
        conditions: &[],
        tweaks: &[Switch(NotifiesUnasked)],
    },
    Fault {
        name: "listen/updated-only-for-watched",
        description: "Announces a resource that is not in the filter.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::ResourceUpdated), SendCopyAfter(Set("/params/uri", ELSEWHERE)))],
    },
    Fault {
        name: "listen/concurrent-subscriptions",
        description: "Refuses a second subscription.",
        conditions: &[],
        tweaks: &[Switch(RefusesSecondSubscription)],
    },
    Fault {
        name: "listen/concurrent-subscriptions:starved",
        description: "Acknowledges several subscriptions, and notifies one.",
        conditions: &[ToolCalls],
        tweaks: &[Switch(NotifiesOneSubscription)],
    },
    Fault {
        name: "listen/close-result-tagged",
        description: "Ends each subscription at once, with a result that lacks its id.",
        conditions: &[],
        tweaks: &[
            Switch(ClosesSubscriptions),
            Patch(ResponseTo(Method::Listen), Remove("/result/_meta/io.modelcontextprotocol~1subscriptionId")),
        ],
    },
    Fault {
        name: "tools/list-changed-sent",
        description: "Changes its tools in silence.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::ToolsChanged), Drop)],
    },
    Fault {
        name: "resources/list-changed-sent",
        description: "Changes its list of resources in silence.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::ResourcesChanged), Drop)],
    },
    Fault {
        name: "prompts/list-changed-sent",
        description: "Changes its prompts in silence.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::PromptsChanged), Drop)],
    },
    Fault {
        name: "resources/updated-sent",
        description: "Changes resources in silence.",
        conditions: &[],
        tweaks: &[Act(Sent(Method::ResourceUpdated), Drop)],
    },
    Fault {
        name: "invariant/relist-after-change",
        description: "Announces a change 150 ms before it can be seen.",
        conditions: &[],
        tweaks: &[Switch(CommitsLate)],
    },
];

fn grant_more(message: &mut Value, _: &Value) {
    let granted = &mut message["params"]["notifications"];
    let mut filter = Filter::read(granted);
    filter.uris.insert(ELSEWHERE.trim_matches('"').into());
    *granted = filter.to_value();
}
