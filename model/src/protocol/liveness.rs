//! Whether the server's process is alive, and which message to blame if it is not.

use super::{PendingRequest, Process, Provocation, Stream, TransitionKind, step::Step};
use crate::{Mark, Method, Transport};
use std::time::Duration;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Liveness {
    pub sent: u32,
    /// The two highest orders among the requests that it has answered.
    pub latest_answered: u32,
    pub second_latest_answered: u32,
    pub first_answer: Option<Duration>,
    pub is_lost: bool,
    /// The latest check for life failed inside the HTTP server.
    is_ailing: bool,
    suspect: Option<Suspect>,
}

/// The message to blame if the process dies soon.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Suspect {
    provocation: Provocation,
    order: u32,
    danger: Danger,
}

/// How likely a message is to kill a server, least likely first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Danger {
    /// It may arrive in the middle of other work, as a cancellation does.
    Race,
    Malformed,
}

/// How a server was lost.
#[derive(Clone, Copy, Debug)]
pub enum Loss<'e> {
    /// Its process ended, in the way that the text says.
    Exited(&'e str),
    /// It goes on listening, and fails every request. Holds the head of the latest failure.
    FailsEverything(Option<Mark>),
    /// It has answered nothing for this long.
    Hung(Duration),
}

impl Liveness {
    pub fn is_ailing(&self) -> bool {
        self.is_ailing
    }

    pub fn note_answer(&mut self, order: u32, now: Duration) {
        self.second_latest_answered = self.second_latest_answered.max(self.latest_answered.min(order));
        self.latest_answered = self.latest_answered.max(order);
        self.first_answer.get_or_insert(now);
    }
}

/// The dangerous message that the process has not yet shown that it survives.
fn suspect(process: &Process) -> Option<&Suspect> {
    process.liveness.suspect.as_ref().filter(|suspect| !process.has_survived(suspect.order))
}

/// Counts a message as sent, and as the one that whatever comes next is a reaction to.
pub(super) fn on_sent(step: &mut Step, provocation: Provocation, danger: Option<Danger>) {
    step.process.liveness.sent += 1;

    if let Some(danger) = danger
        && suspect(step.process).is_none_or(|earlier| earlier.danger <= danger)
    {
        let order = step.process.sent();
        step.process.liveness.suspect = Some(Suspect { provocation: provocation.clone(), order, danger });
    }

    step.provocation = provocation;
}

pub(super) fn on_stopped(step: &mut Step) {
    step.process.liveness.is_lost = true;
}

pub(super) fn on_exit<'e>(step: &mut Step<'_, 'e>, how: &'e str) {
    if step.connection.is_closing() && step.transport() == Transport::Stdio {
        step.emit(TransitionKind::ExitedAfterClosing);
    } else {
        lose(step, Loss::Exited(how));
    }
}

/// An HTTP server can die inside and go on listening. Says whether the response that has just ended is a sign of that:
/// a check for life that fails soon after a dangerous message. Twice running is a crash.
pub(super) fn on_http_response(step: &mut Step, stream: &Stream, is_awaited: bool) -> bool {
    let trigger = stream.provocation.trigger;
    let checks_for_life = trigger.is_vital_sign() || trigger == Method::Initialize.into();
    if !checks_for_life || step.transport() != Transport::Http {
        return false;
    }

    let has_failed = stream.status == Some(500) || is_awaited && !stream.is_refused() && !stream.has_event_id;
    let is_ailing = has_failed && suspect(step.process).is_some();
    let was_ailing = std::mem::replace(&mut step.process.liveness.is_ailing, is_ailing);

    if was_ailing && is_ailing {
        lose(step, Loss::FailsEverything(stream.head_mark()));
    }
    is_ailing
}

/// Gives the process up, and blames the message most likely to have done it: a dangerous one that the server has not
/// outlived, or else the oldest request in flight, or else whatever came last.
pub(super) fn lose<'e>(step: &mut Step<'_, 'e>, loss: Loss<'e>) {
    let suspect = suspect(step.process).map(|suspect| suspect.provocation.clone());
    let oldest = step.connection.requests.oldest_at_work().map(PendingRequest::provocation);
    step.provocation = suspect.or(oldest).unwrap_or_else(|| step.connection.latest.clone());

    step.process.liveness.is_lost = true;
    step.emit(TransitionKind::Lost(loss));
}
