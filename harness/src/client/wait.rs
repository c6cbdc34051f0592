//! Waits for a response, for everything in flight, or for time to pass. Events are taken in only during a wait.

use super::{
    Client, Outgoing, receive,
    timeouts::{self, Awaited},
};
use crate::session::OperationId;
use mcproof_model::{ConnectionId, Method};
use serde_json::Value;
use std::{pin::pin, time::Duration};

/// The shortest time that a timer can measure.
const TIMER_RESOLUTION: Duration = Duration::from_millis(1);
/// How long the head of an HTTP stream is waited for. Some servers send it only with the stream's first event.
const HEAD_OF_STREAM: Duration = Duration::from_millis(300);

/// A tool call that is still waited for.
pub struct CallInFlight {
    pub operation: OperationId,
    /// The id of its request.
    pub id: Value,
    pub tool: String,
    /// The position of the step that sent it, while the journal still has that.
    pub position: Option<usize>,
}

impl Client {
    /// Takes in events until the condition holds or the time is up, and says whether it holds.
    pub async fn until(&mut self, limit: Duration, is_done: impl Fn(&Self) -> bool) -> bool {
        if is_done(self) {
            return true;
        }

        let mut timer = pin!(tokio::time::sleep(limit));
        loop {
            tokio::select! {
                biased;
                () = &mut timer => return false,
                Some(inbound) = self.inbox.recv() => receive::handle(self, inbound),
            }
            if is_done(self) {
                return true;
            }
        }
    }

    /// Takes in events until some other work is done.
    pub(super) async fn while_receiving<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                output = &mut work => return output,
                Some(inbound) = self.inbox.recv() => receive::handle(self, inbound),
            }
        }
    }

    pub async fn pause(&mut self, time: Duration) {
        if time >= TIMER_RESOLUTION {
            self.until(time, |_| false).await;
            return;
        }

        // A race is often narrower than a timer can measure. This spins on the real clock, since a paused one stands
        // still while any task is busy.
        let began = std::time::Instant::now();
        while began.elapsed() < time {
            tokio::task::yield_now().await;
        }
    }

    /// Waits until an operation is over, or has timed out.
    pub async fn wait(&mut self, operation: OperationId) {
        if let Some(connection) = self.session.connection_of(operation) {
            timeouts::wait(self, connection, Awaited::One(operation)).await;
        }
    }

    /// Waits for everything that the connection is owed.
    pub async fn wait_for_all(&mut self, connection: ConnectionId) {
        timeouts::wait(self, connection, Awaited::All).await;
    }

    /// Waits until no more than this many operations are in flight.
    pub async fn wait_until_at_most(&mut self, connection: ConnectionId, most: usize) {
        timeouts::wait(self, connection, Awaited::AllBut(most)).await;
    }

    /// Waits, but not for long, until an HTTP `GET` has been answered.
    pub async fn wait_for_head(&mut self, operation: OperationId) {
        self.until(HEAD_OF_STREAM, |client| !client.session.is_pending(operation)).await;
        self.session.stop_waiting(operation);
    }

    /// Sends a request, waits for it, and returns its response or null.
    pub(super) async fn round_trip(&mut self, connection: ConnectionId, outgoing: Outgoing) -> Value {
        let operation = self.send(connection, outgoing.keeping_reply());
        self.wait(operation).await;
        self.take_reply(operation)
    }

    /// The response that was kept for an operation, or null. That of a list holds the items of all its pages.
    pub fn take_reply(&mut self, operation: OperationId) -> Value {
        self.session.take_reply(operation)
    }

    /// The notifications that have not been taken yet, the oldest first.
    pub fn notifications(&self, connection: ConnectionId) -> impl Iterator<Item = &Value> {
        self.connection(connection).into_iter().flat_map(|open| open.notifications.iter())
    }

    /// Takes the oldest notification that fits.
    pub fn take_notification(&mut self, connection: ConnectionId, fits: impl Fn(&Value) -> bool) -> Option<Value> {
        self.connections.get_mut(connection)?.notifications.take(fits)
    }

    /// How many operations are waited for, on all connections.
    pub fn in_flight(&self) -> usize {
        self.session.pending_count()
    }

    pub fn calls_in_flight(&self, connection: ConnectionId) -> Vec<CallInFlight> {
        let as_call = |operation| {
            let id = self.id_of(operation)?;
            let request = self.state_of(connection)?.pending_request(id)?;
            if request.method != Method::CallTool {
                return None;
            }

            let position = self.monitor.position_of(request.mark);
            Some(CallInFlight { operation, id: id.to_value(), tool: request.name.to_string(), position })
        };

        self.session.pending_on(connection).into_iter().filter_map(as_call).collect()
    }

    /// Whether the server has been silent on a request for a while, and answers nothing else either.
    pub fn is_stalled(&self, connection: ConnectionId) -> bool {
        let silence = self.session.pace().latest_progress().elapsed();
        silence >= timeouts::FIRST_LIVENESS_CHECK && self.model().state().stalled_on(connection).is_some()
    }
}
