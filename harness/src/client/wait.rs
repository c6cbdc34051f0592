//! Waiting: for a response, for everything in flight, or for time to pass. Events are handled meanwhile.

use super::{Client, OperationId, peer::FIRST_ID};
use crate::transport::Inbound;
use mcproof_model::{ConnectionId, Digest, End, EventKind, Method, Phase, Transport, wire::RequestId};
use std::time::Duration;
use tokio::time::Instant;

/// After this much silence the client checks for life, and again each time that the silence doubles. That tells a
/// slow request from a hung server, and many a dead server exits only when it reads its next line.
const NUDGE: Duration = Duration::from_millis(250);

/// More checks than this would only lengthen the queue of a server that does one thing at a time.
const MAX_UNANSWERED_NUDGES: usize = 2;

const LAST_LOOK: Duration = Duration::from_millis(20);

impl Client {
    fn handle(&mut self, inbound: Inbound) {
        match inbound {
            Inbound::Events(connection, _) if !self.peers.contains_key(&connection) => {}
            Inbound::Events(connection, events) => events.into_iter().for_each(|kind| self.observe(connection, kind)),
            Inbound::Exited(process, how) => self.on_exit(process, how),
            Inbound::Orphaned(process) => {
                self.connection_to(process).into_iter().for_each(|id| _ = self.emit(id, EventKind::Orphaned, false));
            }
            Inbound::Unreachable(connection, why) => {
                if let Some(process) = self.connection(connection).map(|peer| peer.process) {
                    self.on_exit(process, format!("could no longer be reached ({why})"));
                }
            }
            Inbound::Throttled(pause) => self.progress = self.progress.max(Instant::now() + pause),
        }
    }

    /// Handles events until the condition holds or the time is up, and says whether it holds.
    pub async fn until(&mut self, limit: Duration, is_done: impl Fn(&Self) -> bool) -> bool {
        if is_done(self) {
            return true;
        }
        let mut timer = std::pin::pin!(tokio::time::sleep(limit));
        loop {
            tokio::select! {
                biased;
                () = &mut timer => return false,
                Some(inbound) = self.inbox.recv() => self.handle(inbound),
            }
            if is_done(self) {
                return true;
            }
        }
    }

    /// Handles events until the work is done.
    pub(super) async fn attend_to<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                output = &mut work => return output,
                Some(inbound) = self.inbox.recv() => self.handle(inbound),
            }
        }
    }

    pub async fn pause(&mut self, time: Duration) {
        // Timers count in milliseconds, and a race is often narrower than that. This spins on the real clock,
        // since a paused one stands still while any task is busy.
        if time < Duration::from_millis(1) {
            let began = std::time::Instant::now();
            while began.elapsed() < time {
                tokio::task::yield_now().await;
            }
        } else {
            self.until(time, |_| false).await;
        }
    }

    pub async fn wait(&mut self, ticket: OperationId) {
        if let Some(connection) = self.errands.get(&ticket).map(|errand| errand.connection) {
            self.attend(connection, &|known| known == ticket, &|client| !client.errands.contains_key(&ticket)).await;
        }
    }

    /// Waits for everything that the connection is owed.
    pub async fn wait_for_all(&mut self, connection: ConnectionId) {
        self.attend(connection, &|_| true, &|client| {
            client.errands.values().all(|errand| errand.connection != connection)
        })
        .await;
    }

    pub fn in_flight(&self) -> usize {
        self.errands.len()
    }

    /// Waits until no more than this many requests are in flight.
    pub async fn wait_until_at_most(&mut self, connection: ConnectionId, most: usize) {
        self.attend(connection, &|_| true, &|client| client.errands.len() <= most).await;
    }

    /// The tool calls that are still waited for, each with its id, its tool, and the owner's position when it began.
    pub fn calls_in_flight(&self, connection: ConnectionId) -> Vec<super::CallInFlight> {
        let call = |ticket| {
            let id = self.id_of(ticket)?;
            let ask = self.state_of(connection)?.pending_request(id).filter(|ask| ask.method == Method::CallTool)?;
            Some(super::CallInFlight {
                operation: ticket,
                id: id.to_value(),
                tool: ask.name.to_string(),
                position: self.position_of(ask.mark),
            })
        };
        self.tickets_of(connection).into_iter().filter_map(call).collect()
    }

    fn tickets_of(&self, connection: ConnectionId) -> Vec<OperationId> {
        let mut tickets: Vec<_> = self
            .errands
            .iter()
            .filter(|(_, errand)| errand.connection == connection)
            .map(|(ticket, _)| *ticket)
            .collect();
        tickets.sort_by_key(|ticket| ticket.0);
        tickets
    }

    /// How long the server may be silent before a request is given up on.
    pub(super) fn patience(&self, connection: ConnectionId) -> Duration {
        let is_ours = self.config.is_launched();
        match self.startup {
            _ if self.model.state().has_answered(connection) => self.config.timeout,
            None => self.config.startup_timeout,
            // It has been silent for a whole start-up already.
            Some(Duration::ZERO) => self.config.timeout,
            Some(known) if is_ours => self.config.startup_timeout.max(self.config.timeout + known * 3),
            Some(_) => self.config.timeout,
        }
    }

    /// Whether the server has been silent on a request for a while, and answers nothing else either.
    pub fn is_stalled(&self, connection: ConnectionId) -> bool {
        self.progress.elapsed() >= NUDGE && self.model.state().stalled_on(connection).is_some()
    }

    /// A server that does one thing at a time answers no ping during a long call, and may have a queue to work
    /// through. So it gets as long again as it would to start. Says whether it has answered anything in that time.
    async fn sit_out_silence(&mut self, connection: ConnectionId, is_over: &dyn Fn(&Self) -> bool) -> bool {
        let Some(ask) = self.model.state().stalled_on(connection) else { return false };
        let cause = Some(Digest::of((ask.trigger(), ask.subject())));
        if self.habits.hangs_on == cause || !self.model.state().has_answered(connection) {
            return false;
        }

        let answered = self.latest_answered;
        let is_alive = |client: &Self| is_over(client) || client.latest_answered != answered;
        let has_answered = self.until(self.config.startup_timeout, is_alive).await;
        if !has_answered {
            self.habits.hangs_on = cause;
        }
        has_answered
    }

    async fn attend(
        &mut self,
        connection: ConnectionId,
        is_wanted: &dyn Fn(OperationId) -> bool,
        is_done: &dyn Fn(&Self) -> bool,
    ) {
        let mut began = Instant::now();
        // To a server that is always slow, that much silence is nothing unusual.
        let usual = self.quickest_answer.unwrap_or_default() * 3;
        let (mut nudge, mut nudges) = (usual.min(self.config.timeout / 2).max(NUDGE), Vec::new());
        let is_over = |client: &Self| is_done(client) || client.is_lost(connection);
        loop {
            let (patience, silence) = (self.patience(connection), self.progress.max(began).elapsed());
            if self.until(nudge.min(patience).saturating_sub(silence), is_over).await {
                break;
            }
            let silence = self.progress.max(began).elapsed();
            if silence >= patience {
                // The time by which mcproof is late was its own, and the answer may be waiting to be read.
                let progress = self.progress;
                if self.until((silence - patience).clamp(LAST_LOOK, patience.max(LAST_LOOK)), is_over).await {
                    break;
                } else if self.progress != progress {
                    continue;
                } else if self.sit_out_silence(connection, &is_over).await {
                    began = Instant::now();
                    continue;
                }
                self.give_up(connection, is_wanted).await;
                break;
            }
            // A client that has only sent `initialize` has to wait for the answer.
            let may_speak = self
                .state_of(connection)
                .is_some_and(|view| view.phase() == Phase::Ready || view.pending_requests().count() > 1);
            if silence >= nudge {
                nudge *= 2;
                nudges.retain(|ticket| self.id_of(*ticket).is_some());
                if may_speak && nudges.len() < MAX_UNANSWERED_NUDGES {
                    let ticket = self.ping(connection);
                    self.errands.remove(&ticket);
                    nudges.push(ticket);
                }
            }
        }
        if self.is_lost(connection) {
            self.errands.retain(|_, errand| errand.connection != connection);
        }
    }

    async fn give_up(&mut self, connection: ConnectionId, is_wanted: &dyn Fn(OperationId) -> bool) {
        for ticket in self.tickets_of(connection).into_iter().filter(|ticket| is_wanted(*ticket)) {
            let (id, errand) = (self.id_of(ticket).cloned(), self.errands.remove(&ticket));
            let ask = id.as_ref().and_then(|id| self.state_of(connection)?.pending_request(id));
            let stream = ask.and_then(|ask| ask.stream).or(errand.and_then(|errand| errand.stream));
            let is_cancellable = ask.is_some_and(|ask| ask.oddity.is_none() && ask.method.takes_input());
            // A tool may be slow with some arguments only, and a request may have been dropped for its id.
            let is_plain = id.as_ref().is_some_and(|id| matches!(id, RequestId::Number(FIRST_ID..)));
            let hazard = ask.filter(|ask| is_plain && ask.method != Method::CallTool && !ask.method.is_vital_sign());
            let hazard = hazard.map(|ask| (ask.trigger(), ask.subject().to_owned()));
            if let Some(id) = id {
                self.observe(connection, EventKind::GaveUp(id.clone()));
                let is_alive = !self.is_lost(connection);
                self.timed_out.extend(hazard.filter(|_| is_alive));
                if is_cancellable {
                    self.cancel_as(connection, ticket, id.to_value(), false);
                }
            }
            if let Some(stream) = stream.filter(|_| self.transport == Transport::Http) {
                self.end_stream(connection, stream, End::Dropped, false);
            }
        }
    }
}
