//! Brings a connection to rest: waits for what the server still owes, and gives up on calls that take too long.

use super::{Interpreter, NamedConnection, messages};
use crate::{client::Client, run::history::History};
use mcproof_model::{ConnectionId, Subject};
use mcproof_scenarios::Step;
use std::time::Duration;

/// The most questions that one `settle` follows up, in all and about one subject. A server can raise new ones for ever.
const MAX_FOLLOW_UPS: usize = 12;
const MAX_FOLLOW_UPS_PER_SUBJECT: usize = 3;
/// A wait beyond this is taken only as often as the interpreter is allowed.
const LONG_WAIT: Duration = Duration::from_secs(1);

/// Waits for what the server owes, and asks again for whatever the model still has a question about.
pub async fn settle(interpreter: &mut Interpreter, id: ConnectionId) {
    let mut settling = Settling::begin(interpreter, id).await;
    while let Some(question) = settling.next_question(interpreter) {
        settling.follow_up(interpreter, question).await;
    }
}

/// The parts of [`settle`], for a caller that has something else to do until a question is due.
pub struct Settling {
    id: ConnectionId,
    followed_up: Vec<Option<Subject>>,
}

/// Something that the model can decide only once the server has had its time.
pub struct Question {
    id: ConnectionId,
    subject: Option<Subject>,
    pub due: Duration,
    is_long: bool,
}

impl Question {
    pub fn is_open(&self, client: &Client) -> bool {
        client.model().open_questions(self.id).any(|(subject, due)| subject == self.subject && due == self.due)
    }
}

impl Settling {
    pub async fn begin(interpreter: &mut Interpreter, id: ConnectionId) -> Self {
        interpreter.client.wait_for_all(id).await;
        Self { id, followed_up: Vec::new() }
    }

    /// The open question that is due first, if it is to be waited for.
    pub fn next_question(&self, interpreter: &Interpreter) -> Option<Question> {
        let (client, id) = (&interpreter.client, self.id);
        if self.followed_up.len() >= MAX_FOLLOW_UPS || client.is_lost(id) {
            return None;
        }

        let count = |subject: &Option<Subject>| self.followed_up.iter().filter(|earlier| *earlier == subject).count();
        let questions = client.model().open_questions(id);
        let (subject, due) =
            questions.filter(|(subject, _)| count(subject) < MAX_FOLLOW_UPS_PER_SUBJECT).min_by_key(|(_, due)| *due)?;

        let is_long = due.saturating_sub(client.now()) > LONG_WAIT;
        if is_long && interpreter.long_waits == 0 { None } else { Some(Question { id, subject, due, is_long }) }
    }

    /// Waits until the question is decided, or else until it is due, and then sends the request that decides it.
    pub async fn follow_up(&mut self, interpreter: &mut Interpreter, question: Question) {
        let (client, id) = (&mut interpreter.client, self.id);
        let wait = question.due.saturating_sub(client.now());

        if !client.until(wait, |client| !question.is_open(client)).await {
            if question.is_long {
                interpreter.long_waits -= 1;
            }
            match question.subject.as_ref().and_then(|subject| client.request_for(id, subject)) {
                Some(request) => client.send(id, request),
                None => client.ping(id),
            };
        }

        client.wait_for_all(id).await;
        self.followed_up.push(question.subject);
    }
}

/// Cancels the tool calls that are still in flight once no request has ended for as long as `patience`.
pub async fn cancel_stragglers(interpreter: &mut Interpreter, connection: &NamedConnection, patience: Duration) {
    let client = &mut interpreter.client;
    messages::round_trip(client, connection.id).await;
    loop {
        let in_flight = client.in_flight();
        client.until(patience, |client| client.in_flight() == 0).await;
        if client.in_flight() >= in_flight {
            break;
        }
    }

    for call in client.calls_in_flight(connection.id) {
        interpreter.inventory.note_slow(call.tool);

        // The cancellation is recorded like any other, since it may be what shows a fault.
        let name = name_recorded_call(&mut interpreter.history, call.position);
        interpreter.record(Step::cancel(name), connection);
        interpreter.client.cancel(connection.id, call.operation, call.id);
    }
}

/// Gives the call at this position a name by which a `cancel` step can refer to it, unless it has one.
fn name_recorded_call(history: &mut History, position: Option<usize>) -> String {
    let new_name = format!("straggler{}", history.next_position());
    let Some(record) = position.and_then(|position| history.get_mut(position)) else { return new_name };

    let name = record.step.options.name.clone().unwrap_or(new_name);
    record.step = record.step.clone().named(&name);
    name
}
