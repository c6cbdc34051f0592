//! Elicitation: what a server may ask of the user, in a form or at a URL.

use crate::{
    Capabilities, ConnectionId, Digest, Mark, Method,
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
use std::collections::{BTreeMap, BTreeSet};

/// The ids that one process is held to. Past that, nothing is said of an id that is not known.
const MAX_IDS: usize = 1024;
/// Links in one text that are looked at.
const MAX_LINKS: usize = 8;
/// Characters of a form's text that a finding quotes.
const MAX_QUOTED_TEXT: usize = 100;

const INVITING_VERBS: [&str; 7] = ["visit", "go to", "click", "sign in", "log in", "点击", "访问"];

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
    by_id: BTreeMap<String, UrlElicitation>,
}

/// The first URL elicitation with an id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct UrlElicitation {
    /// Every connection that was sent this id.
    recipients: BTreeSet<ConnectionId>,
    url: Digest,
    mark: Mark,
}

// These two are checked in `asking.rs`, which follows what the server does with the answer of a client.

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

    if is_url {
        on_url(judge, params, place);
    } else {
        check_secrets(judge, params, place);
        check_links(judge, params, place);
    }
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

fn check_secrets(judge: &mut Judge, form: &Value, place: &str) {
    let rule = if judge.revision() == V2025_06_18 { &NOTHING_SENSITIVE } else { &SECRETS_BY_URL };
    let mut fields = wire::members(&form["requestedSchema"]["properties"]);

    match fields.find(|(name, field)| holds_secret(name, field)) {
        Some((name, _)) => {
            let place = format!("{place}/requestedSchema/properties{}", wire::pointer_step(name));
            judge.fail(rule, breach(format!("A form asks for {name:?}.")).at(place));
        }
        None => judge.pass(rule),
    }
}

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

/// A URL may well be what the form is about. It is meant to be clicked only where the text says so.
fn check_links(judge: &mut Judge, form: &Value, place: &str) {
    let descriptions = wire::members(&form["requestedSchema"]["properties"]).map(|(_, field)| &field["description"]);
    let mut texts = [&form["message"]].into_iter().chain(descriptions).map(text);

    match texts.find(|words| invites_to_a_link(words)) {
        Some(invitation) => {
            let quoted = wire::clip(invitation, MAX_QUOTED_TEXT);
            judge.fail(&NO_LINKS, breach(format!("A form says {quoted:?}.")).at(place));
        }
        None => judge.pass(&NO_LINKS),
    }
}

fn invites_to_a_link(words: &str) -> bool {
    let words = words.to_lowercase();
    let links = ["http://", "https://"].iter().flat_map(|scheme| words.match_indices(scheme));

    links.take(MAX_LINKS).any(|(start, _)| {
        let (before, after) = words.split_at(start);
        let lead_in = before.rsplit(". ").next().unwrap_or_default();
        let is_invited = before.ends_with("](") || INVITING_VERBS.iter().any(|verb| lead_in.contains(verb));
        // "Allow the browser to visit https://…?" asks about the link.
        let is_question = after.split(". ").next().unwrap_or_default().trim_end().ends_with('?');
        is_invited && !is_question
    })
}

fn on_url(judge: &mut Judge, params: &Value, place: &str) {
    let Some(address) = params["url"].as_str() else { return };
    check_address(judge, address, place);

    if let Some(id) = params["elicitationId"].as_str() {
        check_id(judge, id, address, place);
    }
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

fn check_address(judge: &mut Judge, address: &str, place: &str) {
    let found = |complaint: &str| breach(format!("The URL of an elicitation {complaint}.")).at(format!("{place}/url"));

    // Browsers take characters in a path or query that the grammar does not, so only the start is held to it.
    let start = address.match_indices(['/', '?', '#']).nth(2).map_or(address, |(end, _)| &address[..end]);
    let origin = IriStr::new(start).ok().filter(|url| url.authority_str().is_some_and(|host| !host.is_empty()));
    let is_app_link = IriStr::new(address).is_ok_and(|url| !url.scheme_str().starts_with("http"));
    judge.check(&URL_VALID, origin.is_some() || is_app_link, || found("is not an absolute URL"));
    let Some(origin) = origin else { return };

    let is_plain = origin.scheme_str().eq_ignore_ascii_case("http") && !is_loopback(origin.as_str());
    judge.check(&URL_HTTPS, !is_plain, || found("uses plain http"));

    let userinfo = origin.authority_components().and_then(|parts| parts.userinfo());
    let has_password = userinfo.is_some_and(|userinfo| userinfo.contains(':'));
    judge.check(&URL_NO_USER_DATA, !has_password && !has_secret_parameter(address), || found("holds a credential"));
}

fn has_secret_parameter(address: &str) -> bool {
    let mut parameters = address.split(['?', '&', '#']).skip(1).filter_map(|parameter| parameter.split_once('='));
    // An API key in a URL is commonly the application's public one, and not the user's.
    parameters.any(|(name, value)| is_secret(name) && !name.to_ascii_lowercase().contains("api") && !value.is_empty())
}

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

fn check_id(judge: &mut Judge, id: &str, address: &str, place: &str) {
    let by_id = &mut judge.memory.process.elicitation.by_id;
    if by_id.len() >= MAX_IDS {
        return;
    }
    let url = Digest::of(address);

    let Some(earlier) = by_id.get_mut(id) else {
        by_id.insert(id.into(), UrlElicitation { recipients: [judge.id].into(), url, mark: judge.mark });
        if by_id.len() > 1 {
            judge.pass(&ID_UNIQUE);
        }
        return;
    };

    // The same elicitation may be offered again for as long as it is pending.
    earlier.recipients.insert(judge.id);
    if earlier.url != url {
        let found = breach(format!("Two elicitations have the id {id:?}.")).citing([earlier.mark]);
        judge.fail(&ID_UNIQUE, found.at(format!("{place}/elicitationId")));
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
    if response.code() != Some(wire::URL_ELICITATION_REQUIRED) || judge.revision() != V2025_11_25 {
        return;
    }
    let Some(error) = response.error() else { return };

    let listed = wire::items(&error["data"]["elicitations"]);
    judge.check(&ERROR_LISTS_URLS, !listed.is_empty() && listed.iter().all(is_url_elicitation), || {
        breach(format!("Error -32042 has the data {}.", brief(&error["data"]))).at("/error/data")
    });

    for (index, params) in listed.iter().enumerate() {
        if is_url_elicitation(params) {
            on_url(judge, params, &format!("/error/data/elicitations/{index}"));
        }
    }
}

fn is_url_elicitation(params: &Value) -> bool {
    params["mode"] == "url" && params["elicitationId"].is_string() && params["url"].is_string()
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
    if notification.method != Method::ElicitationComplete {
        return;
    }
    let Some(id) = notification.params["elicitationId"].as_str() else { return };
    let found = |complaint| breach(format!("The server completed {id:?}, {complaint}.")).at("/params/elicitationId");

    let by_id = &judge.memory.process.elicitation.by_id;
    let Some(elicitation) = by_id.get(id) else {
        if by_id.len() < MAX_IDS {
            judge.fail(&COMPLETE_HAS_ID, found("an elicitation that it never sent to this client"));
        }
        return;
    };
    let is_recipient = elicitation.recipients.contains(&judge.id);
    let sent = elicitation.mark;
    judge.pass(&COMPLETE_HAS_ID);

    if !is_recipient {
        judge.fail(&COMPLETE_TO_INITIATOR, found("which it had sent to another client").citing([sent]));
    } else if judge.server.sessions.len() > 1 {
        judge.pass(&COMPLETE_TO_INITIATOR);
    }
}
