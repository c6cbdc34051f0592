//! Asks for input in a session: the server sends a request, and the client's own waits for the response.

use super::{finish, plans, read_answer};
use crate::{
    Method,
    reference::{
        request::{Request, ServerRequest},
        state::{Awaited, Suspended},
        switch::Switch,
        turn::Turn,
    },
    wire,
};
use serde_json::{Value, json};

pub(super) fn ask(turn: &mut Turn, request: Request, asked: &ServerRequest) {
    let asked = with_elicitation_id(turn, asked.clone());
    let id = turn.ask_client(&request, &asked);
    turn.client_mut(request.connection).suspended.insert(id, Suspended { request, awaits: Awaited::Input(asked) });
}

/// Gives a URL elicitation an id of its own, which its URL names too. Other requests stay as they are.
fn with_elicitation_id(turn: &mut Turn, mut asked: ServerRequest) -> ServerRequest {
    if let Some(url) = asked.params["url"].as_str() {
        turn.state.url_elicitations_begun += 1;
        let id = format!("{:x}", turn.setup.random(("elicitation", turn.state.url_elicitations_begun)));
        asked.params["url"] = format!("{url}{id}").into();
        asked.params["elicitationId"] = id.into();
    }
    asked
}

pub fn on_response(turn: &mut Turn, request: &Request, asked: &ServerRequest, response: &Value) {
    let result = &response["result"];
    if let Some(elicitation_id) = asked.params.get("elicitationId") {
        if result["action"] != "accept" {
            demand_sign_in(turn, request);
            return;
        }
        announce_completion(turn, request, elicitation_id);
    }

    let outcome = read_answer(turn, asked, result);
    finish(turn, request, outcome);
}

fn demand_sign_in(turn: &mut Turn, request: &Request) {
    let elicitation = with_elicitation_id(turn, plans::sign_in());
    let data = json!({"elicitations": [elicitation.params]});
    turn.refuse_with_data(request, None, wire::URL_ELICITATION_REQUIRED, "Sign in first.", data);
}

fn announce_completion(turn: &mut Turn, request: &Request, elicitation_id: &Value) {
    let params = json!({"elicitationId": elicitation_id});
    turn.notify(request, Method::ElicitationComplete, params.clone());

    if turn.has(Switch::BroadcastsCompletion) {
        let others: Vec<_> = turn.state.clients.keys().copied().filter(|other| *other != request.connection).collect();
        for other in others {
            turn.notify(&turn.stand_in(other), Method::ElicitationComplete, params.clone());
        }
    }
}
