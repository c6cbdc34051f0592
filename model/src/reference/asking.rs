//! Asking the client for input: by a request in a session, and by `input_required` without one.

use super::{
    content,
    output::Occasion,
    scripts::{self, Round, Script},
    server::{Call, Turn},
    tools::{failure, say},
    tweak::Switch,
};
use crate::{Caller, Capability, ConnectionId, Method, Oddity, Revision, schema::Schema, wire};
use serde_json::{Value, json};

const NULL_DEREFERENCE: &str = "Cannot read properties of undefined";

fn method_of(question: &Value) -> Method {
    Method::of(wire::text(&question["method"]))
}

/// What the client would have to declare for this question, and has not.
fn lacking(call: &Call, question: &Value) -> Option<Value> {
    let (method, is_url) = (method_of(question), question["params"]["mode"] == "url");
    let is_declared = match method {
        Method::Elicit => {
            call.client.can_elicit(is_url)
                && call.revision >= if is_url { Revision::V2025_11_25 } else { Revision::V2025_06_18 }
        }
        _ => call.client.has(method.capability()?),
    };
    let modes = if is_url { json!({"url": {}}) } else { json!({}) };
    (!is_declared).then(|| json!({method.capability().map_or("", Capability::path): modes}))
}

impl Turn<'_> {
    pub fn converse(&mut self, call: Call, script: &Script) {
        let is_assumed = |question: &Value| match method_of(question) {
            Method::ListRoots => self.has(Switch::AssumesCapabilities),
            Method::Elicit if question["params"]["mode"] != "url" => {
                self.has(Switch::AssumesForms) && call.client.has(Capability::Elicitation)
            }
            _ => false,
        };
        let mut questions = script.rounds.iter().flatten().map(|(_, question)| question);
        let complaint = "The client lacks a capability that this needs.";
        match questions.find_map(|question| lacking(&call, question).filter(|_| !is_assumed(question))) {
            Some(needed) if call.revision.is_modern() => {
                let data = json!({"requiredCapabilities": needed});
                self.refuse_with(&call, None, wire::MISSING_CAPABILITY, complaint, data);
            }
            Some(_) => self.wind_up(&call, Err(complaint.into())),
            None if call.revision.is_modern() => self.take_round(&call, script),
            None => {
                let question = self.with_id(&script.rounds[0][0].1);
                let id = self.request(&call, &question);
                self.peer(call.connection).waiting.insert(id, (call, question));
            }
        }
    }

    /// A URL elicitation in a session has an id of its own, which its URL names too.
    fn with_id(&mut self, question: &Value) -> Value {
        let mut question = question.clone();
        if let Some(url) = question["params"]["url"].as_str() {
            self.state.elicitations += 1;
            let id = format!("{:x}", self.setup.draw(("elicitation", self.state.elicitations)));
            question["params"]["url"] = format!("{url}{id}").into();
            question["params"]["elicitationId"] = id.into();
        }
        question
    }

    /// Returns the id of the request.
    pub fn request(&mut self, call: &Call, question: &Value) -> i64 {
        let peer = self.peer(call.connection);
        peer.requests_sent += 1;
        let (id, method) = (peer.requests_sent, method_of(question));
        self.emit(call, Occasion::Sent(method), wire::request(id.into(), method.name(), question["params"].clone()));
        id
    }

    pub fn on_response(&mut self, connection: ConnectionId, response: &Value) {
        self.on_task_response(connection, response);
        let id = wire::integer(&response["id"]);
        let Some((call, question)) = id.and_then(|id| self.peer(connection).waiting.remove(&id)) else { return };
        if self.delegates(&call) {
            return self.continue_delegation(call, &question, response);
        }
        match question["params"].get("elicitationId") {
            Some(id) if response["result"]["action"] == "accept" => self.complete_elicitation(&call, id),
            Some(_) => {
                let data = json!({"elicitations": [self.with_id(&scripts::visit())["params"]]});
                return self.refuse_with(&call, None, wire::URL_ELICITATION_REQUIRED, "Sign in first.", data);
            }
            None => {}
        }
        self.wind_up(&call, self.read_answer(&question, &response["result"]));
    }

    fn complete_elicitation(&mut self, call: &Call, id: &Value) {
        let params = json!({"elicitationId": id});
        self.notify(call, Method::ElicitationComplete, params.clone());
        let others = self.state.peers.keys().filter(|other| **other != call.connection);
        for other in others.filter(|_| self.has(Switch::BroadcastsCompletion)).copied().collect::<Vec<_>>() {
            let unasked = self.no_call(other);
            self.notify(&unasked, Method::ElicitationComplete, params.clone());
        }
    }

    /// The answer in words, or why it is of no use. A failure has a null result.
    fn read_answer(&self, question: &Value, result: &Value) -> Result<String, String> {
        let (content, form) = (&result["content"], question["params"].get("requestedSchema"));
        let (is_given, is_valid, words) = match method_of(question) {
            Method::ListRoots => {
                let roots = wire::items(&result["roots"]).len();
                (roots > 0, true, format!("Roots: {roots}"))
            }
            Method::Elicit => {
                let fits =
                    |form: &Value| matches!(Schema::new(form.clone(), Revision::NEWEST).check(content), Some(Ok(())));
                let is_given = result["action"] == "accept";
                (is_given, !is_given || form.is_none_or(fits), format!("The user said: {content}"))
            }
            _ => (!result.is_null(), content["text"].is_string(), format!("The model said: {}", content["text"])),
        };
        match () {
            () if !is_given && self.has(Switch::TrustsRefusals) => Err(NULL_DEREFERENCE.into()),
            () if !is_given => Err("The client gave nothing.".into()),
            () if !is_valid && !self.has(Switch::TrustsAnswers) => Err("The client's answer is invalid.".into()),
            () => Ok(words),
        }
    }

    fn wind_up(&mut self, call: &Call, outcome: Result<String, String>) {
        let result = match (call.method, outcome) {
            (Method::GetPrompt, Ok(words) | Err(words)) => content::prompt(content::text(words)),
            (_, Ok(words)) => say(words),
            (_, Err(words)) => failure(words),
        };
        self.answer(call, result);
    }

    /// The round and the subject that a state is for, with a signature that also covers the caller.
    fn state(&self, round: usize, subject: &str, caller: Caller) -> String {
        format!("{round}.{:x}.{subject}", self.setup.draw((round, subject, caller)))
    }

    /// The round that a state was signed for.
    fn verify(&self, call: &Call, state: &str, rounds: usize) -> Option<usize> {
        let subject = state.rsplit('.').next().filter(|_| self.has(Switch::StateFitsAnyRequest));
        let own = self.state.peers[&call.connection].caller;
        let callers = if self.has(Switch::StateFitsAnyCaller) { [Caller::First, Caller::Other] } else { [own; 2] };
        (0..rounds).find(|round| {
            callers.iter().any(|caller| self.state(*round, subject.unwrap_or(call.subject()), *caller) == state)
        })
    }

    fn take_round(&mut self, call: &Call, script: &Script) {
        let (responses, state) = (&call.params["inputResponses"], call.params["requestState"].as_str());
        let is_retry = !responses.is_null() || state.is_some();
        if self.has(Switch::AwaitsRetry) && std::mem::take(&mut self.state.residue.awaits_retry) && !is_retry {
            return self.wind_up(call, Err("Another request for input is still pending.".into()));
        }
        let number = match state.and_then(|state| self.verify(call, state, script.rounds.len())) {
            Some(number) => number,
            None if state.is_none() || !script.has_state || self.has(Switch::TrustsState) => 0,
            None => {
                return self.refuse(call, Oddity::AlteredState, wire::INVALID_PARAMS, "That state is not valid here.");
            }
        };
        let round = &script.rounds[number];
        if round.iter().any(|(key, _)| responses.get(key).is_none()) || script.has_state && state.is_none() {
            return self.ask(call, script, number, is_retry.then_some(Oddity::MissingInput));
        }
        if self.has(Switch::RefusesExtraInput) && wire::members(responses).count() > round.len() {
            return self.refuse(call, Oddity::InvalidParams, wire::INVALID_PARAMS, "That was not asked for.");
        }
        match self.read_round(round, responses) {
            Ok(_) if number + 1 < script.rounds.len() => self.ask(call, script, number + 1, None),
            Ok(words) if self.has(Switch::TrustsState) => self.wind_up(call, Ok(words + state.unwrap_or_default())),
            outcome => self.wind_up(call, outcome),
        }
    }

    fn read_round(&self, round: &Round, responses: &Value) -> Result<String, String> {
        let answers = round.iter().map(|(key, question)| self.read_answer(question, &responses[key]));
        Ok(answers.collect::<Result<Vec<_>, _>>()?.join("\n"))
    }

    fn ask(&mut self, call: &Call, script: &Script, number: usize, oddity: Option<Oddity>) {
        let requests: Value = script.rounds[number].iter().cloned().collect();
        let mut result = json!({"resultType": "input_required", "inputRequests": requests});
        if script.has_state {
            result["requestState"] =
                self.state(number, call.subject(), self.state.peers[&call.connection].caller).into();
        }
        self.state.residue.awaits_retry = self.has(Switch::AwaitsRetry);
        self.answer_odd(call, oddity, result);
    }
}
