//! What a handler works with. The methods that send messages are in [`super::sending`].

use super::{
    Output,
    request::Request,
    setup::Setup,
    state::{Client, Session, State},
    switch::Switch,
    timers::Job,
};
use crate::{Capabilities, ConnectionId, Method};
use serde_json::Value;
use std::time::Duration;

const CLIENT_IS_OPEN: &str = "the work of a closed connection is dropped with it";

/// The server while it handles one input, and the messages that it has sent in answer so far.
pub(super) struct Turn<'a> {
    pub setup: &'a Setup,
    pub state: &'a mut State,
    pub now: Duration,
    pub outputs: Vec<Output>,
}

impl Turn<'_> {
    pub fn has(&self, switch: Switch) -> bool {
        self.setup.has(switch)
    }

    pub fn client(&self, connection: ConnectionId) -> &Client {
        self.state.clients.get(&connection).expect(CLIENT_IS_OPEN)
    }

    pub fn client_mut(&mut self, connection: ConnectionId) -> &mut Client {
        self.state.clients.get_mut(&connection).expect(CLIENT_IS_OPEN)
    }

    /// A stand-in for a request, with the terms of the connection's session if it has one.
    pub fn stand_in(&self, connection: ConnectionId) -> Request {
        let sessionless = Session { revision: self.setup.newest(), capabilities: Capabilities::default() };
        let Session { revision, capabilities } = self.client(connection).session.unwrap_or(sessionless);
        Request { connection, id: Value::Null, method: Method::Other, params: Value::Null, revision, capabilities }
    }

    /// Another number at each call. Only tweaks use it, since it changes the state.
    pub fn next_random(&mut self) -> u64 {
        let drawn = &mut self.state.tweak_memory.random_numbers_drawn;
        *drawn = drawn.wrapping_add(1);
        self.setup.random(*drawn)
    }

    pub fn schedule(&mut self, delay: Duration, job: Job) {
        self.state.timers.add(self.now + delay, job);
    }
}
