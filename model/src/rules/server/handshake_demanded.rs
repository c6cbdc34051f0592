//! A stateless request needs no `initialize` before it. Only the words of a refusal show that a server wants one.

use crate::{
    ListKind, Oddity,
    complaints::{mentions, without_name},
    finding::breach,
    naming,
    protocol::Response,
    rules::{Judge, effects::connections::NO_CONTEXT},
    wire,
};

/// Says whether the response refuses a stateless request for want of the handshake, and reports it if so.
pub(crate) fn is_demanded(judge: &mut Judge, response: &Response) -> bool {
    let request = response.request;
    let is_advertised = judge.server.versions.iter().any(|version| version == judge.revision().date());
    if !judge.is_modern() || !is_advertised || !blames_handshake(judge, response) {
        return false;
    }

    // A request that is odd in another way may be refused in any words, so its refusal proves nothing. But once the
    // demand has been reported, no other rule judges such a refusal.
    let names_nothing = matches!(request.oddity, Some(Oddity::UnknownTool | Oddity::UnknownPrompt));
    if request.oddity.is_some() && !names_nothing {
        return judge.has_failed(&NO_CONTEXT);
    }

    let text = format!(
        "The server advertises {}, which has no handshake, and refused `{}` with {}.",
        judge.revision(),
        request.method.name(),
        response.describe()
    );

    // A request for something that exists reaches the application, which may mean a session of its own, such as a
    // browser's.
    if !names_nothing && request.method.list().is_none() {
        judge.doubt(&NO_CONTEXT, text);
        return false;
    }
    judge.fail(&NO_CONTEXT, breach(text).at("/error/message").facet("handshake").about(""));
    true
}

fn blames_handshake(judge: &Judge, response: &Response) -> bool {
    let Some(error) = response.error() else { return false };
    if response.code() == Some(wire::INTERNAL_ERROR) {
        return false;
    }
    let complaint = without_name(wire::text(&error["message"]), &response.request.name);
    let says = |words| naming::says(&complaint, words);

    let is_demand = says("required requires first before not no missing expected uninitialized invalid");
    let names_session = response.status == Some(400) && mentions(&complaint, ["session id", "session-id"]);
    let names_state = says("initialized uninitialized initialization") && says("session server request");
    if !is_demand || !(names_method(&complaint) || names_state || names_session) {
        return false;
    }

    // The complaint may be of something else that has failed to start, or that one of the server's tools sets up.
    let mut tools = judge.connection.catalog.keys(ListKind::Tools);
    !says("failed unable could") && tools.all(|tool| without_name(&complaint, tool) == complaint)
}

/// Whether "initialize" stands in the text as a name, and not as a verb with an object.
fn names_method(text: &str) -> bool {
    let is_verb = mentions(text, ["the", "your", "a", "an", "it"].map(|object| format!("initialize {object} ")));
    without_name(text, "initialize") != text && !is_verb
}
