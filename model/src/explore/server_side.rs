//! The server's side of a world: one process of the reference server, as a component of the search.

use super::{
    World,
    client_side::{Message, Shared, connection_id},
    step::Milliseconds,
    table::Component,
    world::CONNECTIONS,
};
use crate::{
    framing::Framer,
    reference::{Health, Options, Server},
};
use std::{rc::Rc, time::Duration};

/// The server takes a message, or with none only runs its timers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Input {
    pub now: Milliseconds,
    pub message: Option<Message>,
}

#[derive(Clone)]
pub struct Reaction {
    pub sent: Rc<[Message]>,
    pub has_crashed: bool,
    pub next_timer: Option<Milliseconds>,
}

/// Starts one of the world's processes, with its connections open. Each process has a seed of its own.
pub fn start(world: &World, process: usize) -> Server {
    let mut server = Server::new(&Options { seed: world.server.seed + process as u128, ..world.server.clone() });

    for connection in 0..CONNECTIONS {
        if world.topology.process(connection) == process {
            server.open(connection_id(connection), world.topology.caller(connection));
        }
    }
    server
}

pub fn next_timer(server: &Server) -> Option<Milliseconds> {
    server.next_deadline().map(|deadline| deadline.as_millis() as Milliseconds)
}

impl Component for Server {
    type Input = Input;
    type Output = Reaction;
    type Context = Shared;

    fn apply(&mut self, input: Input, shared: &mut Shared) -> Option<Reaction> {
        let now = Duration::from_millis(input.now.into());
        let was_serving = self.health() == Health::Serving;

        let outputs = match input.message {
            Some(message) => self.receive(connection_id(message.connection), &shared.frames[message.frame], now),
            None => self.tick(now),
        };

        // A faulty server may break a message over several lines, so its bytes are framed as a client would frame them.
        let mut sent = Vec::new();
        for output in outputs {
            let mut framer = Framer::default();
            let mut frames = Vec::new();
            for line in output.bytes().split(|byte| *byte == b'\n') {
                framer.push(line.to_vec().into(), &mut frames);
            }
            framer.flush(&mut frames);
            sent.extend(frames.into_iter().map(|frame| shared.message(output.connection.0 as usize, frame)));
        }

        Some(Reaction {
            sent: sent.into(),
            has_crashed: was_serving && self.health() == Health::Crashed,
            next_timer: next_timer(self),
        })
    }
}
