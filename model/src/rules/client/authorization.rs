//! Where the client puts its access token.

use super::conduct::Conduct;
use crate::{Credentials, HttpRequest, Mark, StreamId, finding::breach, mirror, rule::prelude::*, rules::Judge};

pub static RULES: &[&Rule] = &[&ON_EVERY_REQUEST, &NOT_IN_QUERY];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    latest: Option<RequestWithToken>,
    /// A request whose token the server accepted.
    accepted: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct RequestWithToken {
    stream: StreamId,
    mark: Mark,
}

pub static ON_EVERY_REQUEST: Rule = Rule {
    id: "auth/bearer-on-every-request",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/authorization#token-requirements"),
    need: Need::Trace("the client has a bearer token"),
    summary: "The token is in the `Authorization` header of every HTTP request, inside a session too.",
    fix: "Add it in the one place that sends requests, for GET and DELETE as well.",
};

pub static NOT_IN_QUERY: Rule = Rule {
    id: "auth/no-token-in-query",
    side: Side::Client,
    levels: &[(Level::Must, Span::since(V2025_03_26))],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("basic/authorization#token-requirements"),
    need: Need::Trace("the client has a bearer token"),
    summary: "The token is never in the query string, which ends up in logs.",
    fix: "Send it only in the `Authorization` header.",
};

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, http: &HttpRequest) {
    if http.credentials == Credentials::InQuery {
        return judge.fail(&NOT_IN_QUERY, breach("The client put `access_token` in the query string."));
    }

    let scheme = mirror::header(&http.headers, http::header::AUTHORIZATION).split(' ').next();
    let has_token = scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case("bearer"));

    if let Some(accepted) = conduct.authorization.accepted {
        judge.check(&ON_EVERY_REQUEST, has_token, || {
            let text = format!("A {} lacks the token that earlier requests had.", http.verb);
            breach(text).at("authorization").citing([accepted])
        });
    }
    if has_token {
        judge.pass(&NOT_IN_QUERY);
        conduct.authorization.latest = Some(RequestWithToken { stream: http.stream, mark: judge.mark });
    }
}

pub(super) fn on_head(conduct: &mut Conduct, stream: StreamId, status: u16) {
    let memory = &mut conduct.authorization;

    if status == 401 {
        // A client may drop a token that has been refused.
        memory.accepted = None;
    } else if status < 300
        && let Some(request) = memory.latest
        && request.stream == stream
    {
        memory.accepted = Some(request.mark);
    }
}
