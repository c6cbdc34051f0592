//! The keys of `_meta`: whose they are, and what the reserved ones hold.

use crate::{
    finding::{Breach, breach},
    rule::prelude::*,
    rules::Judge,
    shapes::Path,
    wire,
};
use serde_json::Value;

/// Extensions keep adding keys under these labels, with more labels or without, so none can be called a private one.
const OFFICIAL: [&str; 2] = ["io", "modelcontextprotocol"];
const RESERVED_LABELS: [&str; 2] = ["mcp", "modelcontextprotocol"];
const TOP_LEVEL_DOMAINS: [&str; 10] = ["com", "org", "net", "io", "ai", "dev", "app", "edu", "gov", "co"];
/// Characters of a key that a finding quotes.
const MAX_QUOTED_KEY: usize = 80;

pub static RULES: &[&Rule] = &[&REVERSE_DNS, &RESERVED_ANY_LABEL, &RESERVED_SECOND_LABEL, &TRACE_CONTEXT];

pub static TRACE_CONTEXT: Rule = Rule {
    id: "meta/trace-context-format",
    side: Side::Server,
    levels: &[(Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::ServerThat("sends trace context in `_meta`"),
    summary: "`traceparent`, `tracestate` and `baggage` have the syntax that the W3C gives them. Tracers drop any \
              other value.",
    fix: "Let your tracing library's propagator write them, and send each as one string.",
};

pub(crate) fn on_key(judge: &mut Judge, key: &str, value: &Value, path: &Path) {
    let found =
        |complaint: &str| breach(format!("{:?} {complaint}.", wire::clip(key, MAX_QUOTED_KEY))).at(path.child(key));
    if let Some((prefix, _)) = key.split_once('/') {
        on_prefix(judge, prefix, found);
        return;
    }

    let is_valid = match key {
        "traceparent" => value.as_str().is_some_and(is_traceparent),
        "tracestate" | "baggage" => value.as_str().is_some_and(is_list_of_pairs),
        _ => return,
    };
    judge.check(&TRACE_CONTEXT, is_valid, || found("does not have its W3C syntax"));
}

pub static RESERVED_ANY_LABEL: Rule = Rule {
    id: "meta/reserved-prefix-any-label",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::ServerThat("sends a `_meta` key with a prefix of its own"),
    summary: "A prefix with `mcp` or `modelcontextprotocol` as any label but the last is left to the protocol.",
    fix: "Use a domain name of your own.",
};

pub static RESERVED_SECOND_LABEL: Rule = Rule {
    id: "meta/reserved-prefix-second-label",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::ServerThat("sends a `_meta` key with a prefix of its own"),
    summary: "A prefix whose second label is `mcp` or `modelcontextprotocol` is left to the protocol.",
    fix: "Use a domain name of your own.",
};

pub static REVERSE_DNS: Rule = Rule {
    id: "meta/prefix-reverse-dns",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#meta"),
    need: Need::ServerThat("sends a `_meta` key with a domain name of its own"),
    summary: "The prefix of a `_meta` key is a domain name in reverse.",
    fix: "Write `com.example/`, not `example.com/`.",
};

fn on_prefix(judge: &mut Judge, prefix: &str, found: impl Fn(&str) -> Breach) {
    let labels: Vec<_> = prefix.split('.').collect();
    if labels.starts_with(&OFFICIAL) {
        return;
    }
    let [first, .., last] = labels[..] else { return };

    let (rule, restricted) = match judge.revision() {
        V2025_06_18 => (&RESERVED_ANY_LABEL, &labels[..labels.len() - 1]),
        _ => (&RESERVED_SECOND_LABEL, &labels[1..2]),
    };
    let is_reserved = restricted.iter().any(|label| RESERVED_LABELS.contains(label));
    judge.check(rule, !is_reserved, || found("has a prefix that is reserved for the protocol"));

    // A country's domain has two letters.
    let is_reversed = TOP_LEVEL_DOMAINS.contains(&first) || first.len() == 2;
    if is_reversed || TOP_LEVEL_DOMAINS.contains(&last) {
        judge.check(&REVERSE_DNS, is_reversed, || found("has a domain name that is not reversed"));
    }
}

fn is_traceparent(text: &str) -> bool {
    let fields: Vec<_> = text.split('-').collect();
    let [version, trace_id, parent_id, flags, ref more @ ..] = fields[..] else { return false };

    // Only a later version may have more fields.
    let is_version = is_hex(version, 2) && version != "ff" && (version != "00" || more.is_empty());
    let is_id = |field: &str, digits| is_hex(field, digits) && field.bytes().any(|digit| digit != b'0');
    is_version && is_id(trace_id, 32) && is_id(parent_id, 16) && is_hex(flags, 2)
}

fn is_hex(field: &str, digits: usize) -> bool {
    field.len() == digits && field.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

/// What `tracestate` and `baggage` have in common: `key=value`, parted by commas, in ASCII.
fn is_list_of_pairs(text: &str) -> bool {
    let is_key =
        |key: &str| !key.is_empty() && key.bytes().all(|c| c.is_ascii_graphic() && !b"\"{}[]():;".contains(&c));
    let is_pair = |member: &str| member.split_once('=').is_some_and(|(key, _)| is_key(key.trim_end()));
    text.is_ascii() && text.split(',').map(str::trim).all(|member| member.is_empty() || is_pair(member))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trace_context_is_read_as_the_w3c_writes_it() {
        let parent = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
        assert!(is_traceparent(parent) && is_traceparent(&format!("01{}-more", &parent[2..])));
        let (upper, longer, zero) =
            (parent.to_uppercase(), format!("{parent}-more"), parent.replace("f067aa0ba902b7", &"0".repeat(14)));
        assert_eq!([&upper, &longer, &zero, &parent[..54], ""].map(is_traceparent), [false; 5]);
        assert!(["", "a=1, b@c=2,", "user = ada;property"].into_iter().all(is_list_of_pairs));
        assert!(!["a", "=1", "a=é", r#"{"a": "b=c"}"#].into_iter().any(is_list_of_pairs));
    }
}
