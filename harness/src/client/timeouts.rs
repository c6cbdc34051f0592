//! Decides how long a silent server is waited for, and gives up on its requests after that.
//!
//! A time-out counts from the latest sign of progress, and not from the sending of a request, so a server that works
//! through a long queue is not taken to hang. During a silence the client checks whether the server is alive. That
//! tells a slow request from a hung server, and many a dead server exits only when it reads its next line.

use super::{Client, connection::FIRST_REQUEST_ID, hazards::Hazard, http, receive};
use crate::{monitor::Initiator, session::OperationId};
use mcproof_model::{ConnectionId, Digest, EventKind, Method, PendingRequest, Phase, Transport, wire::RequestId};
use std::time::Duration;
use tokio::time::Instant;

/// After this much silence the client first checks for life. It checks again each time that the silence doubles.
pub const FIRST_LIVENESS_CHECK: Duration = Duration::from_millis(250);
/// More checks than this would only lengthen the queue of a server that does one thing at a time.
const MAX_UNANSWERED_CHECKS: usize = 2;
/// The least time for which the client still reads once a time-out is over.
const LAST_READ: Duration = Duration::from_millis(20);
/// A server may take this many times as long as it has before, to start or to answer, and that is nothing unusual.
const USUAL_SLOWDOWN: u32 = 3;

/// What a wait is for.
#[derive(Clone, Copy)]
pub enum Awaited {
    One(OperationId),
    /// Every operation of the connection.
    All,
    /// As many operations as it takes to leave no more than this many in flight.
    AllBut(usize),
}

impl Awaited {
    fn is_over(self, client: &Client, connection: ConnectionId) -> bool {
        let has_come = match self {
            Self::One(operation) => !client.session.is_pending(operation),
            Self::All => !client.session.has_pending_on(connection),
            Self::AllBut(most) => client.session.pending_count() <= most,
        };
        has_come || client.is_lost(connection)
    }

    fn includes(self, operation: OperationId) -> bool {
        match self {
            Self::One(awaited) => awaited == operation,
            Self::All | Self::AllBut(_) => true,
        }
    }
}

/// How long the server may be silent before a request is given up on. Its first answer may take a start-up.
pub fn limit(client: &Client, connection: ConnectionId) -> Duration {
    let config = &client.config;
    if client.model().state().has_answered(connection) {
        return config.timeout;
    }

    match client.launcher.startup() {
        None => config.startup_timeout,
        // The server has been silent for a whole start-up already.
        Some(Duration::ZERO) => config.timeout,
        Some(startup) if config.is_launched() => config.startup_timeout.max(config.timeout + startup * USUAL_SLOWDOWN),
        Some(_) => config.timeout,
    }
}

/// Takes in events until what is awaited has come, the connection is lost, or the time is up.
pub async fn wait(client: &mut Client, connection: ConnectionId, awaited: Awaited) {
    let is_over = |client: &Client| awaited.is_over(client, connection);
    let silence_since = |client: &Client, began: Instant| client.session.pace().latest_progress().max(began).elapsed();
    let mut began = Instant::now();
    let mut checks = LivenessChecks::new(client);

    loop {
        let limit = limit(client, connection);
        let until_next_action = checks.next_after.min(limit).saturating_sub(silence_since(client, began));
        if client.until(until_next_action, is_over).await {
            break;
        }

        let silence = silence_since(client, began);
        if silence < limit {
            checks.send_if_due(client, connection, silence);
            continue;
        }

        // If mcproof has woken late, then that time was not the server's, and the answer may be waiting to be read.
        let progress = client.session.pace().latest_progress();
        let lateness = silence - limit;
        if client.until(lateness.min(limit).max(LAST_READ), is_over).await {
            break;
        }
        if client.session.pace().latest_progress() != progress {
            continue;
        }

        if !wait_for_busy_server(client, connection, awaited).await {
            give_up(client, connection, awaited);
            break;
        }
        began = Instant::now();
    }

    if client.is_lost(connection) {
        client.session.stop_waiting_on(connection);
    }
}

/// The checks for life that are sent during one wait.
struct LivenessChecks {
    /// The length of silence after which the next one is sent.
    next_after: Duration,
    unanswered: Vec<OperationId>,
}

impl LivenessChecks {
    fn new(client: &Client) -> Self {
        // A server that is always slow gets its first check later.
        let usual_silence = client.session.pace().quickest_answer().unwrap_or_default() * USUAL_SLOWDOWN;
        let next_after = usual_silence.min(client.config.timeout / 2).max(FIRST_LIVENESS_CHECK);

        Self { next_after, unanswered: Vec::new() }
    }

    fn send_if_due(&mut self, client: &mut Client, connection: ConnectionId, silence: Duration) {
        if silence < self.next_after {
            return;
        }
        self.next_after *= 2;
        self.unanswered.retain(|check| client.id_of(*check).is_some());

        // A client that has only sent `initialize` has to wait for the answer.
        let state = client.state_of(connection);
        let may_send = state.is_some_and(|state| state.phase() == Phase::Ready || state.pending_requests().count() > 1);

        if may_send && self.unanswered.len() < MAX_UNANSWERED_CHECKS {
            let check = client.ping(connection);
            client.session.stop_waiting(check);
            self.unanswered.push(check);
        }
    }
}

/// A server that does one thing at a time answers no ping during a long call, and may have a queue to work through.
/// So a server that has stalled gets as long again as it would to start. Says whether it answered anything by then.
async fn wait_for_busy_server(client: &mut Client, connection: ConnectionId, awaited: Awaited) -> bool {
    let state = client.model().state();
    let Some(request) = state.stalled_on(connection) else { return false };
    let kind_of_request = Digest::of((request.trigger(), request.subject()));
    if client.launcher.habits().hangs_on(kind_of_request) || !state.has_answered(connection) {
        return false;
    }

    let completed = client.session.pace().latest_completed();
    let is_alive =
        |client: &Client| awaited.is_over(client, connection) || client.session.pace().latest_completed() != completed;
    let has_answered = client.until(client.config.startup_timeout, is_alive).await;

    if !has_answered {
        client.launcher.habits_mut().note_hang(kind_of_request);
    }
    has_answered
}

fn give_up(client: &mut Client, connection: ConnectionId, awaited: Awaited) {
    for operation in client.session.pending_on(connection) {
        if awaited.includes(operation) {
            give_up_on(client, connection, operation);
        }
    }
}

/// Tells the model that no response came, and cancels the request as a client should.
fn give_up_on(client: &mut Client, connection: ConnectionId, operation: OperationId) {
    let mut stream = client.session.stop_waiting(operation).and_then(|expected| expected.stream);

    if let Some(id) = client.id_of(operation).cloned() {
        let request = client.state_of(connection).and_then(|state| state.pending_request(&id));
        stream = request.and_then(|request| request.stream).or(stream);
        let is_cancellable = request.is_some_and(|request| request.oddity.is_none() && request.method.takes_input());
        let hazard = request.and_then(|request| hazard_of(&id, request));

        receive::observe(client, connection, EventKind::GaveUp(id.clone()));
        if let Some(hazard) = hazard
            && !client.is_lost(connection)
        {
            client.hazards.note_timeout(hazard);
        }
        if is_cancellable {
            client.cancel_for(Initiator::Automatic, connection, operation, id.to_value());
        }
    }

    if let Some(stream) = stream
        && client.transport == Transport::Http
    {
        http::hang_up(client, connection, stream, Initiator::Automatic);
    }
}

/// The kind of request to avoid after this one has timed out, if others of its kind would time out too.
fn hazard_of(id: &RequestId, request: &PendingRequest) -> Option<Hazard> {
    // A request may have been dropped for its unusual id, and a tool may be slow with some arguments only.
    let has_usual_id = matches!(id, RequestId::Number(FIRST_REQUEST_ID..));
    if !has_usual_id || request.method == Method::CallTool || request.method.is_vital_sign() {
        return None;
    }

    Some(Hazard { trigger: request.trigger(), subject: request.subject().to_owned() })
}
