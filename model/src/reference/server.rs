//! The server's interface: messages and the time in, messages out.

use super::{
    Health, Options, Output, Size, handlers,
    setup::Setup,
    state::{Client, State},
    switch::Switch,
    timers::Job,
    turn::Turn,
};
use crate::{Caller, ConnectionId, Frame, Revision};
use serde_json::Value;
use std::{
    hash::{Hash, Hasher},
    sync::Arc,
    time::Duration,
};

/// One process of the reference server. Servers compare by their state alone, and clones share their setup.
#[derive(Clone, Debug)]
pub struct Server {
    pub(super) setup: Arc<Setup>,
    pub(super) state: State,
}

impl Server {
    pub fn new(options: &Options) -> Self {
        let setup = Arc::new(Setup::new(options));
        let mut state = State::default();
        if setup.has(Switch::WritesInBackground) {
            state.timers.add(Duration::ZERO, Job::WriteInBackground);
        }
        Self { setup, state }
    }

    /// A correct server in the [`Size::Small`] world.
    pub fn small(revision: Revision) -> Self {
        Self::new(&Options { size: Size::Small, revision: Some(revision), ..Options::default() })
    }

    pub fn health(&self) -> Health {
        self.state.health
    }

    /// How many files the process should hold open, for no reason.
    pub fn leaked_files(&self) -> usize {
        self.state.tweak_memory.leaked_files
    }

    /// Whether the process should end when its input does.
    pub fn exits_at_end_of_input(&self) -> bool {
        !self.setup.has(Switch::OutlivesInput)
    }

    pub fn open(&mut self, connection: ConnectionId, caller: Caller) {
        self.open_on_socket(connection, caller, connection.0);
    }

    pub(super) fn open_on_socket(&mut self, connection: ConnectionId, caller: Caller, socket: u32) {
        self.state.clients.insert(connection, Client { caller, socket, ..Client::default() });
    }

    /// The revision that `initialize` settled on the connection.
    pub(super) fn session_revision(&self, connection: ConnectionId) -> Option<Revision> {
        Some(self.state.clients.get(&connection)?.session?.revision)
    }

    /// Takes one line or body. It is ignored if the connection is not open.
    pub fn receive(&mut self, connection: ConnectionId, frame: &Frame, now: Duration) -> Vec<Output> {
        self.take_turn_for(connection, now, |turn| handlers::on_frame(turn, connection, frame))
    }

    /// Takes one message or batch.
    pub fn receive_message(&mut self, connection: ConnectionId, message: &Value, now: Duration) -> Vec<Output> {
        self.take_turn_for(connection, now, |turn| handlers::on_json(turn, connection, message))
    }

    /// Drops the connection's work, and returns the results that end its subscriptions.
    pub fn close(&mut self, connection: ConnectionId, now: Duration) -> Vec<Output> {
        let outputs = self.take_turn_for(connection, now, |turn| handlers::subscriptions::close_all(turn, connection));
        self.state.remove_client(connection);
        outputs
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.state.timers.next_deadline()
    }

    /// Does whatever is due.
    pub fn tick(&mut self, now: Duration) -> Vec<Output> {
        self.take_turn(now, |_| {})
    }

    fn take_turn_for(&mut self, connection: ConnectionId, now: Duration, act: impl FnOnce(&mut Turn)) -> Vec<Output> {
        if !self.state.clients.contains_key(&connection) {
            return Vec::new();
        }
        self.take_turn(now, act)
    }

    fn take_turn(&mut self, now: Duration, act: impl FnOnce(&mut Turn)) -> Vec<Output> {
        let mut turn = Turn { setup: &self.setup, state: &mut self.state, now, outputs: Vec::new() };
        if turn.state.health == Health::Serving {
            act(&mut turn);
            while let Some(job) = turn.state.timers.pop_due(now) {
                handlers::on_timer(&mut turn, job);
            }
        }

        if turn.state.health != Health::Serving {
            turn.state.timers.clear();
        }
        turn.outputs
    }
}

impl PartialEq for Server {
    fn eq(&self, other: &Self) -> bool {
        self.state == other.state
    }
}

impl Eq for Server {}

impl Hash for Server {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.state.hash(hasher);
    }
}
