//! Faults that show only over time: subscriptions, change notifications, caching, connections and side effects.

use super::{table, vocabulary::*};
use crate::{Filter, Transport::Http};
use compact_str::CompactString;
use serde_json::Value;

const ELSEWHERE: &str = r#""other://elsewhere""#;

table! {
    "resources/subscribe-honoured" "Advertises `subscribe`, and does not know the method.": Patch(Reply(Method::SubscribeResource), Code(METHOD_NOT_FOUND));
    "resources/updated-only-when-subscribed" "Announces a resource that nobody subscribed to.": Act(Sent(Method::ResourceUpdated), Follow(Set("/params/uri", ELSEWHERE)));
    "resources/updated-only-when-subscribed:after-unsubscribe" "Ignores `resources/unsubscribe`.": Switch(IgnoresUnsubscribe);
    "resources/updated-only-when-subscribed:revived" [Fuzz] "On a subscription, takes up again the URI that was last unsubscribed.": Switch(RevivesSubscription);
    "listen/ack-first" "Never acknowledges a subscription.": Act(Sent(Method::Acknowledged), Drop);
    "listen/ack-is-subset" "Acknowledges a URI that was not asked for.": Patch(Sent(Method::Acknowledged), With(grant_more));
    "listen/ack-omits-unsupported" "Acknowledges changes to prompts, which it neither advertises nor sends.":
        Patch(Greeting, Remove("/result/capabilities/prompts/listChanged")), Act(Sent(Method::PromptsChanged), Drop);
    "listen/notifications-tagged" "Leaves the subscription's id out of its acknowledgement.": Patch(Sent(Method::Acknowledged), Remove("/params/_meta"));
    "listen/only-requested-types" "Announces every list to every subscription.": Switch(IgnoresListFilter);
    "listen/changes-only-on-subscription" "Announces changes to a client with no subscription.": Switch(NotifiesUnasked);
    "listen/updated-only-for-watched" "Announces a resource that is not in the filter.": Act(Sent(Method::ResourceUpdated), Follow(Set("/params/uri", ELSEWHERE)));
    "listen/concurrent-subscriptions" "Refuses a second subscription.": Switch(RefusesSecondListener);
    "listen/concurrent-subscriptions:starved" [Calls] "Acknowledges several subscriptions, and notifies one.": Switch(NotifiesOneListener);
    "listen/close-result-tagged" "Ends each subscription at once, with a result that lacks its id.":
        Switch(ClosesSubscriptions), Patch(Reply(Method::Listen), Remove("/result/_meta/io.modelcontextprotocol~1subscriptionId"));

    "tools/list-changed-sent" "Changes its tools in silence.": Act(Sent(Method::ToolsChanged), Drop);
    "resources/list-changed-sent" "Changes its list of resources in silence.": Act(Sent(Method::ResourcesChanged), Drop);
    "prompts/list-changed-sent" "Changes its prompts in silence.": Act(Sent(Method::PromptsChanged), Drop);
    "resources/updated-sent" "Changes resources in silence.": Act(Sent(Method::ResourceUpdated), Drop);
    "invariant/relist-after-change" "Announces a change 150 ms before it can be seen.": Switch(CommitsLate);

    "cache/hints-present" "Leaves out `ttlMs`.": Patch(Reply(Method::ListTemplates), Remove("/result/ttlMs"));
    "cache/ttl-non-negative" "Gives a `ttlMs` of -1.": Patch(Reply(Method::ListTemplates), Set("/result/ttlMs", "-1"));
    "cache/no-hints-on-input-required" "Gives an `input_required` result a `ttlMs`.": Patch(Interim, Set("/result/ttlMs", "1000"));
    "cache/scope-same-on-all-pages" "Marks all but the first page of its tools private.": Patch(Reply(Method::ListTools), With(later_pages_private));
    "design/ttl-fits-change-rate" "Lets the counter be cached for an hour, and offers no subscriptions.":
        Withhold(Capability::Subscribe), Patch(About(COUNTER), Set("/result/ttlMs", "3600000"));
    "cache/public-not-user-specific" "Marks each caller's profile public.": Patch(About(PROFILE), Set("/result/cacheScope", r#""public""#));
    "cache/scope-is-not-access-control" "Gives the vault to anyone just after its owner has read it.": Switch(SharesOwnersCache);

    "tools/list-same-on-all-connections" "Names a tool differently in each process.": Salt("fail");
    "resources/list-same-on-all-connections" "Names a resource differently in each process.": Salt(LOGO);
    "prompts/list-same-on-all-connections" "Names a prompt differently in each process.": Salt("plain");
    "tools/list-free-of-side-effects" [Over(Http)] "Shows a tool only on connections that have called one.": Show("fail", Presence::AfterCall);
    "resources/list-free-of-side-effects" "Shows a resource only on connections that have called a tool.": Show(LOGO, Presence::AfterCall);
    "prompts/list-free-of-side-effects" "Shows a prompt only on connections that have called a tool.": Show("plain", Presence::AfterCall);
    "stateless/no-connection-context" "Lists `list_roots` once any request on the connection has declared roots.": Show("list_roots", Presence::AfterRoots);

    "invariant/reads-do-not-mutate" "Reading the greeting adds one to the counter.": Act(About(GREETING), Cause(Write::Increment));
    "invariant/reads-do-not-mutate:changes-list" "Reading the greeting adds the extras.": Act(About(GREETING), Cause(Write::Extras(true)));
    "invariant/reads-do-not-mutate:consumes" "Reading the note empties it.": Act(About(NOTE), Cause(Write::Note(CompactString::const_new(""))));
    "invariant/reads-do-not-mutate:counts" "The counter counts its own reads.": Act(About(COUNTER), Cause(Write::Increment));
    "invariant/reads-do-not-mutate:prompt" "Getting a prompt adds one to the counter.": Act(About("plain"), Cause(Write::Increment));
    "invariant/read-only-hint-honest" "The read-only `echo` adds one to the counter.": Act(About("echo"), Cause(Write::Increment));
    "invariant/idempotent-hint-honest" "The idempotent `set_note` adds one to the counter each time.": Act(About("set_note"), Cause(Write::Increment));
}

fn grant_more(message: &mut Value, _: &Value) {
    let granted = &mut message["params"]["notifications"];
    let mut filter = Filter::read(granted);
    filter.uris.insert(ELSEWHERE.trim_matches('"').into());
    *granted = filter.to_value();
}

fn later_pages_private(message: &mut Value, params: &Value) {
    if params.get("cursor").is_some() {
        message["result"]["cacheScope"] = "private".into();
    }
}
