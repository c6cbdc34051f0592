//! What the two eras share when a server asks its client for input: the question, and what the server then makes of
//! the answer. In a session the question is a request. On a stateless connection it is part of a result.

use super::{elicitation, fixtures, roots, sampling, tasks};
use crate::{
    ABSENT, Capabilities, Digest, Mark, Method,
    complaints::{sounds_like_failure, sounds_unhandled},
    finding::breach,
    protocol::{Given, PendingRequest, Response, ServerRequest},
    rules::Judge,
    wire,
};
use compact_str::CompactString;
use serde_json::Value;
use std::collections::BTreeMap;

const MAX_ASKERS: usize = 256;

/// The tools, prompts and resources that have asked for input.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ServerMemory {
    askers: BTreeMap<(Method, CompactString), Asker>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Asker {
    /// The client capabilities that its questions need.
    pub needs: Capabilities,
    /// The latest request during which it asked.
    pub asked: Mark,
    /// The arguments of that request. With others, it may fail for reasons of their own.
    pub arguments: Digest,
}

impl ServerMemory {
    pub fn has_tool(&self, name: &str) -> bool {
        self.askers.contains_key(&(Method::CallTool, name.into()))
    }

    /// What is known of the tool, prompt or resource that the request names.
    pub(super) fn asker(&self, request: &PendingRequest) -> Option<Asker> {
        self.askers.get(&(request.method, request.name.clone())).copied()
    }

    /// Counts what the request names as one that asks. `None` if there are too many.
    pub(super) fn note_asker(&mut self, request: &PendingRequest) -> Option<&mut Asker> {
        let key = (request.method, request.name.clone());
        if self.askers.len() >= MAX_ASKERS && !self.askers.contains_key(&key) {
            return None;
        }
        Some(self.askers.entry(key).or_default())
    }
}

/// A request for sampling, elicitation or roots, in either era.
pub(super) struct Question<'a> {
    pub method: Method,
    pub params: &'a Value,
    /// The pointer to the params in their message.
    pub place: &'a str,
    /// The capabilities of the client that is asked.
    pub client: Capabilities,
    /// The request that raised it, where that is known.
    pub call: Option<&'a PendingRequest>,
}

/// Puts a question to the rules of its kind.
pub(super) fn on_question(judge: &mut Judge, question: Question) {
    let Question { method, params, place, client, call } = question;
    match method {
        Method::CreateMessage => sampling::on_request(judge, params, place, client),
        Method::Elicit => elicitation::on_request(judge, params, place, client),
        _ => {}
    }

    let Some(call) = call else { return };
    fixtures::on_form(judge, call, &params["requestedSchema"], place);

    if let Some(asker) = judge.memory.server.asking.note_asker(call)
        && let Some(capability) = method.capability()
    {
        *asker = Asker { needs: asker.needs.with(capability), asked: call.mark, arguments: call.arguments };
    }
}

pub(crate) fn on_server_request(judge: &mut Judge, request: &ServerRequest) {
    let ServerRequest { method, params, .. } = *request;
    if !method.is_question() || judge.is_modern() {
        return;
    }

    let connection = judge.connection;
    let raised_by = request.raised_by.as_ref().and_then(|id| connection.pending_request(id));
    let call = raised_by.filter(|call| call.method.takes_input());
    let client = connection.handshake.usable_by_server();
    on_question(judge, Question { method, params, place: "/params", client, call });

    fixtures::on_asked(judge, method);
    if method == Method::ListRoots {
        roots::on_asked(judge);
    }
}

/// Judges how a request ends after the client has answered one of its questions badly.
pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    if response.request.oddity.is_some() {
        return;
    }

    match response.request.given {
        Some((Given::Refusal(method @ (Method::Elicit | Method::ListRoots)), answer)) => {
            after_refusal(judge, response, method, answer);
        }
        Some((Given::Invalid(method), answer)) => after_invalid_answer(judge, response, method, answer),
        _ => {}
    }
}

fn after_refusal(judge: &mut Judge, response: &Response, method: Method, answer: Mark) {
    let rule = if method == Method::Elicit { &elicitation::REFUSAL_HANDLED } else { &roots::SURVIVES_MISSING };
    let text = format!(
        "When `{}` gave it nothing, the server answered {} with {}.",
        method.name(),
        response.request.describe(),
        response.describe()
    );

    if response.complaint().is_some_and(sounds_unhandled) {
        judge.fail(rule, breach(text).citing([answer]));
    } else if response.code() == Some(wire::INTERNAL_ERROR) || response.status.is_some_and(|status| status >= 500) {
        judge.doubt(rule, text);
    } else {
        judge.pass(rule);
    }
}

fn after_invalid_answer(judge: &mut Judge, response: &Response, method: Method, answer: Mark) {
    let rule = if method == Method::Elicit { &elicitation::CONTENT_VALIDATED } else { &sampling::CONTENT_VALIDATED };

    // A success shows nothing unless the value is in it, since the server may have fallen back on a default.
    if is_swayed(response) {
        let request = response.request.describe();
        let text = format!("{request} succeeded with a value of the wrong type from `{}`.", method.name());
        judge.fail(rule, breach(text).at("/result").citing([answer]));
    } else if response.success().is_none() && tasks::announced(judge, response).is_none() {
        judge.pass(rule);
    }
}

/// Whether the request succeeded, and its result repeats something that the client made up.
pub(super) fn is_swayed(response: &Response) -> bool {
    response.success().is_some_and(|result| !sounds_like_failure(result) && result.to_string().contains(ABSENT))
}
