//! Elicitation: what a server may ask of the user, in a form or at a URL.

use crate::{
    Capabilities, Capability, Digest, Method, Revision,
    credentials::{holds_secret, is_secret},
    finding::breach,
    mirror::is_loopback,
    protocol::{Notification, Response},
    rule::prelude::*,
    rules::Judge,
    wire::{self, brief, text},
};
use iri_string::types::IriStr;
use serde_json::Value;
use std::collections::BTreeSet;

/// The ids that one process is held to. Past that, nothing is said of an id that is not known.
const MAX_IDS: usize = 1024;

pub static RULES: &[&Rule] = &[
    &MODE_DECLARED,
    &NOTHING_SENSITIVE,
    &SECRETS_BY_URL,
    &NO_LINKS,
    &CONTENT_VALIDATED,
    &REFUSAL_HANDLED,
    &URL_VALID,
    &URL_HTTPS,
    &URL_NO_USER_DATA,
    &ID_UNIQUE,
    &COMPLETE_HAS_ID,
    &COMPLETE_TO_INITIATOR,
    &ERROR_LISTS_URLS,
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    /// The URL elicitations by their ids, each with the connections that were sent it, and its URL.
    by_id: std::collections::BTreeMap<String, (BTreeSet<crate::ConnectionId>, Digest, crate::Mark)>,
}

pub static CONTENT_VALIDATED: Rule = Rule {
    id: "elicitation/server-validates-content",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "client/elicitation#form-mode-security",
        legacy: "client/elicitation#security-considerations",
    },
    need: Need::Tool("is read-only and asks the user"),
    summary: "The server checks a form's answers against the schema that it sent.",
    fix: "Validate `content` before using it.",
};

pub static REFUSAL_HANDLED: Rule = Rule {
    id: "elicitation/refusal-handled",
    side: Side::Server,
    levels: &[(Level::Should, Span(V2025_06_18, V2025_11_25)), (Level::Must, Span::MODERN)],
    transports: ANY_TRANSPORT,
    clause: Clause::ByEra {
        modern: "client/elicitation#error-handling",
        legacy: "client/elicitation#response-actions",
    },
    need: Need::Tool("asks the user"),
    summary: "The server copes when the user declines or cancels, or the client fails.",
    fix: "Look at `action` before `content`, which only an acceptance has.",
};

pub static MODE_DECLARED: Rule = Rule {
    id: "elicitation/mode-declared",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#capabilities"),
    need: Need::Tool("asks the user"),
    summary: "The server uses only a mode that the client declares. An empty `elicitation` object means forms alone.",
    fix: "Check `elicitation.url` before sending a URL, and `elicitation.form` when only `url` is declared.",
};

pub(crate) fn on_request(judge: &mut Judge, params: &Value, place: &str, client: Capabilities) {
    let is_url = params["mode"] == "url";
    // With no elicitation at all, the fault is another rule's.
    if client.has(Capability::Elicitation) {
        judge.check(&MODE_DECLARED, client.can_elicit(is_url), || {
            let mode = if is_url { "URL" } else { "form" };
            breach(format!("The server used {mode} mode, which the client did not declare."))
                .at(format!("{place}/mode"))
        });
    }
    if is_url { on_url(judge, params, place) } else { on_form(judge, params, place) }
}

pub static NOTHING_SENSITIVE: Rule = Rule {
    id: "elicitation/no-sensitive-requests",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#security-considerations"),
    need: Need::Tool("asks the user"),
    summary: "A form asks for no password, key or payment credential, since the client and its model see the answer.",
    fix: "Take secrets from the server's own configuration.",
};

pub static SECRETS_BY_URL: Rule = Rule {
    id: "elicitation/secrets-via-url-mode",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#user-interaction-model"),
    need: Need::Tool("asks the user"),
    summary: "A form asks for no password, key or payment credential, since the client and its model see the answer.",
    fix: "Send the user to a page of your own, in URL mode.",
};

pub static NO_LINKS: Rule = Rule {
    id: "elicitation/no-links-in-forms",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#safe-url-handling"),
    need: Need::Tool("asks the user"),
    summary: "A form does not send the user to a link, which would bypass the client's checks on URLs.",
    fix: "Use URL mode for the link.",
};

fn on_form(judge: &mut Judge, params: &Value, place: &str) {
    let fields = || wire::members(&params["requestedSchema"]["properties"]);
    let secret = fields().find(|(name, field)| holds_secret(name, field)).map(|(name, _)| name);
    let rule = if judge.revision() == Revision::V2025_06_18 { &NOTHING_SENSITIVE } else { &SECRETS_BY_URL };
    judge.check(rule, secret.is_none(), || {
        let name = secret.map_or("", String::as_str);
        breach(format!("A form asks for {name:?}."))
            .at(format!("{place}/requestedSchema/properties{}", wire::pointer_step(name)))
    });
    // A URL may well be what the form is about. It is meant to be clicked only where the text says so.
    let texts = [&params["message"]].into_iter().chain(fields().map(|(_, field)| &field["description"]));
    let invitation = texts.map(text).find(|words| invites_to_a_link(words));
    judge.check(&NO_LINKS, invitation.is_none(), || {
        breach(format!("A form says {:?}.", wire::clip(invitation.unwrap_or_default(), 100))).at(place)
    });
}

fn invites_to_a_link(words: &str) -> bool {
    let words = words.to_lowercase();
    let verbs = ["visit", "go to", "click", "sign in", "log in", "点击", "访问"];
    let is_invited = |before: &str| {
        let sentence = before.rsplit(". ").next().unwrap_or_default();
        before.ends_with("](") || verbs.iter().any(|verb| sentence.contains(verb))
    };
    ["http://", "https://"].iter().flat_map(|scheme| words.match_indices(scheme)).take(8).any(|(at, _)| {
        // "Allow the browser to visit https://…?" asks about the link.
        is_invited(&words[..at]) && !words[at..].split(". ").next().unwrap_or_default().trim_end().ends_with('?')
    })
}

pub static URL_VALID: Rule = Rule {
    id: "elicitation/url-valid",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#url-mode-elicitation-requests"),
    need: Need::Tool("sends the user to a URL"),
    summary: "The `url` of an elicitation is an absolute URL.",
    fix: "Give the scheme and the host, and percent-encode the rest.",
};

pub static URL_HTTPS: Rule = Rule {
    id: "elicitation/url-https",
    side: Side::Server,
    levels: &[(Level::Should, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#safe-url-handling"),
    need: Need::Tool("sends the user to a URL"),
    summary: "The URL uses https, unless it is on the user's own machine.",
    fix: "Serve the page over https.",
};

pub static URL_NO_USER_DATA: Rule = Rule {
    id: "elicitation/url-has-no-user-data",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#safe-url-handling"),
    need: Need::Tool("sends the user to a URL"),
    summary: "The URL holds no credential, since the client shows and may log it.",
    fix: "Put an opaque, short-lived id in the URL, and keep the rest on the server.",
};

pub static ID_UNIQUE: Rule = Rule {
    id: "elicitation/id-unique",
    side: Side::Server,
    levels: &[(Level::Should, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("schema#elicitrequesturlparams"),
    need: Need::Tool("sends the user to a URL"),
    summary: "Each URL elicitation has an `elicitationId` of its own.",
    fix: "Draw a random id for each.",
};

fn on_url(judge: &mut Judge, params: &Value, place: &str) {
    let Some(address) = params["url"].as_str() else { return };
    let found = |complaint: &str| breach(format!("The URL of an elicitation {complaint}.")).at(format!("{place}/url"));
    // Browsers take characters in a path or query that the grammar does not, so only the start is held to it.
    let start = address.match_indices(['/', '?', '#']).nth(2).map_or(address, |(end, _)| &address[..end]);
    let url = IriStr::new(start).ok().filter(|url| url.authority_str().is_some_and(|host| !host.is_empty()));
    let is_app_link = IriStr::new(address).is_ok_and(|url| !url.scheme_str().starts_with("http"));
    judge.check(&URL_VALID, url.is_some() || is_app_link, || found("is not an absolute URL"));
    if let Some(url) = url {
        let is_plain = url.scheme_str().eq_ignore_ascii_case("http") && !is_loopback(url.as_str());
        judge.check(&URL_HTTPS, !is_plain, || found("uses plain http"));
        let userinfo = url.authority_components().and_then(|parts| parts.userinfo());
        let mut members = address.split(['?', '&', '#']).skip(1).filter_map(|member| member.split_once('='));
        // An API key in a URL is commonly the application's public one, and not the user's.
        let is_users = |name: &str| is_secret(name) && !name.to_ascii_lowercase().contains("api");
        let has_secret = members.any(|(name, value)| is_users(name) && !value.is_empty());
        let is_clean = !has_secret && userinfo.is_none_or(|userinfo| !userinfo.contains(':'));
        judge.check(&URL_NO_USER_DATA, is_clean, || found("holds a credential"));
    }
    let Some(id) = params["elicitationId"].as_str().filter(|_| judge.memory.process.elicitation.by_id.len() < MAX_IDS)
    else {
        return;
    };
    let (is_first, digest) = (judge.memory.process.elicitation.by_id.is_empty(), Digest::of(address));
    let earlier = judge.memory.process.elicitation.by_id.get(id).cloned();
    judge
        .memory
        .process
        .elicitation
        .by_id
        .entry(id.into())
        .or_insert((BTreeSet::new(), digest, judge.mark))
        .0
        .insert(judge.id);
    // The same one may be offered again for as long as it is pending.
    if !is_first && earlier.as_ref().is_none_or(|(_, url, _)| *url != digest) {
        judge.check(&ID_UNIQUE, earlier.is_none(), || {
            breach(format!("Two elicitations have the id {id:?}."))
                .at(format!("{place}/elicitationId"))
                .citing(earlier.map(|(.., mark)| mark))
        });
    }
}

pub static ERROR_LISTS_URLS: Rule = Rule {
    id: "elicitation/required-error-lists-urls",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#url-elicitation-required-error"),
    need: Need::Tool("fails with -32042"),
    summary: "Error -32042 lists the elicitations that have to come first, each in URL mode and with an id.",
    fix: "Fill `data.elicitations`, or use another code.",
};

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let is_required =
        response.code() == Some(wire::URL_ELICITATION_REQUIRED) && judge.revision() == Revision::V2025_11_25;
    let Some(error) = response.error().filter(|_| is_required) else { return };
    let listed = wire::items(&error["data"]["elicitations"]);
    let is_sound = |one: &Value| one["mode"] == "url" && one["elicitationId"].is_string() && one["url"].is_string();
    judge.check(&ERROR_LISTS_URLS, !listed.is_empty() && listed.iter().all(is_sound), || {
        breach(format!("Error -32042 has the data {}.", brief(&error["data"]))).at("/error/data")
    });
    for (index, one) in listed.iter().enumerate().filter(|(_, one)| is_sound(one)) {
        on_url(judge, one, &format!("/error/data/elicitations/{index}"));
    }
}

pub static COMPLETE_HAS_ID: Rule = Rule {
    id: "elicitation/complete-has-original-id",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("client/elicitation#completion-notifications-for-url-mode-elicitation"),
    need: Need::Tool("completes a URL elicitation"),
    summary: "A completion notice names the `elicitationId` that the server gave out.",
    fix: "Keep the id with the pending flow, and send it as it was.",
};

pub static COMPLETE_TO_INITIATOR: Rule = Rule {
    id: "elicitation/complete-to-initiator",
    side: Side::Server,
    levels: &[(Level::Must, Span::only(V2025_11_25))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("client/elicitation#completion-notifications-for-url-mode-elicitation"),
    need: Need::Tool("completes a URL elicitation"),
    summary: "A completion notice goes only to the client that was asked.",
    fix: "Keep the session with the pending flow, and do not broadcast.",
};

pub(crate) fn on_notification(judge: &mut Judge, notification: &Notification) {
    let Some(id) =
        notification.params["elicitationId"].as_str().filter(|_| notification.method == Method::ElicitationComplete)
    else {
        return;
    };
    let found = |complaint| breach(format!("The server completed {id:?}, {complaint}.")).at("/params/elicitationId");
    match judge.memory.process.elicitation.by_id.get(id).cloned() {
        Some((connections, _, mark)) => {
            judge.pass(&COMPLETE_HAS_ID);
            let asked = connections.contains(&judge.id);
            if !asked || judge.server.sessions.len() > 1 {
                judge.check(&COMPLETE_TO_INITIATOR, asked, || {
                    found("which it had sent to another client").citing([mark])
                });
            }
        }
        None if judge.memory.process.elicitation.by_id.len() >= MAX_IDS => {}
        None => judge.fail(&COMPLETE_HAS_ID, found("an elicitation that it never sent to this client")),
    }
}
