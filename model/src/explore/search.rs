//! The search of one world. It goes depth first, and is repeated with one more move of the client allowed each time,
//! so that the first counter-example has the fewest moves.

use super::{
    CounterExample, Failure, Outcome, World,
    client_side::{self, ClientSide, Message, Shared},
    counter_example::ClientEvent,
    server_side,
    step::{Milliseconds, Step},
    table::{Id, Pool, Table},
    world::{CONNECTIONS, Pace},
};
use crate::reference::Server;
use foldhash::HashSet;
use std::ops::ControlFlow::{self, Break, Continue};

/// A state of the world. Its large parts are kept in tables, and named here by their ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    client_side: Id,
    /// A world with one process leaves the second at its default.
    processes: [Process; CONNECTIONS],
    /// A list of [`InTransit`], sorted by lane.
    in_transit: Id,
    now: Milliseconds,
    moves_left: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Process {
    server: Id,
    next_timer: Option<Milliseconds>,
}

/// A queue of things on their way. Each lane keeps its order, and there is no order between lanes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Lane {
    ToClient {
        connection: usize,
    },
    /// The news that a process has died.
    Exit {
        process: usize,
    },
    ToServer {
        connection: usize,
    },
}

#[derive(Clone, Copy, Hash)]
struct InTransit {
    lane: Lane,
    /// Unused for an exit.
    frame: Id,
}

/// Something that happens without a decision of the client.
#[derive(Clone, Copy)]
enum Happening {
    Delivery(Lane),
    Timer { process: usize },
}

/// One input to the client's side on the way to the present state, with what the client sent at it.
struct PathEntry {
    input: client_side::Input,
    sent: Option<Message>,
}

/// Breaks off with the failure that was sought.
type Flow<T = ()> = ControlFlow<Box<Failure>, T>;

pub struct Search<'a> {
    world: &'a World,
    is_sought: &'a dyn Fn(&Failure) -> bool,
    shared: &'a mut Shared,
    client_sides: &'a mut Table<ClientSide>,
    /// A table for each process, since equal states of two processes may behave differently by their seeds.
    servers: Vec<Table<Server>>,
    in_transit: Pool<Vec<InTransit>>,
    visited: HashSet<Node>,
    transitions: usize,
    path: Vec<PathEntry>,
}

impl<'a> Search<'a> {
    pub fn new(
        world: &'a World,
        is_sought: &'a dyn Fn(&Failure) -> bool,
        shared: &'a mut Shared,
        client_sides: &'a mut Table<ClientSide>,
    ) -> Self {
        Self {
            world,
            is_sought,
            shared,
            client_sides,
            servers: Vec::new(),
            in_transit: Pool::default(),
            visited: HashSet::default(),
            transitions: 0,
            path: Vec::new(),
        }
    }

    pub fn run(mut self) -> Outcome {
        let failure = self.deepen().break_value();
        let counter_example = failure.map(|failure| CounterExample::new(self.world, self.client_events(), *failure));
        Outcome { states: self.visited.len(), transitions: self.transitions, counter_example }
    }

    fn deepen(&mut self) -> Flow {
        let world = self.world;
        let moves: Vec<_> = world.moves.iter().map(|steps| self.intern(steps)).collect();

        let mut start = self.first_node();
        self.step_client(&mut start, client_side::Input::Open)?;
        for step in self.intern(&world.opening) {
            start = self.take_in_lockstep(start, &[step])?.unwrap_or(start);
        }

        let opening_length = self.path.len();
        for moves_left in 0..=world.depth {
            self.path.truncate(opening_length);
            self.visited.clear();
            self.transitions = 0;
            self.visit(Node { moves_left, ..start }, &moves)?;
        }
        Continue(())
    }

    fn intern(&mut self, steps: &[Step]) -> Vec<Id> {
        steps.iter().map(|step| self.shared.steps.intern(step, || step.clone())).collect()
    }

    fn first_node(&mut self) -> Node {
        let mut processes = [Process::default(); CONNECTIONS];
        for (index, process) in processes.iter_mut().enumerate().take(self.world.topology.processes()) {
            let server = server_side::start(self.world, index);
            let mut table = Table::default();
            *process = Process { server: table.root(&server), next_timer: server_side::next_timer(&server) };
            self.servers.push(table);
        }

        Node {
            client_side: self.client_sides.root(&ClientSide::new(self.world)),
            processes,
            in_transit: self.in_transit.intern(Vec::<InTransit>::new(), Vec::new),
            now: 0,
            moves_left: 0,
        }
    }

    fn visit(&mut self, node: Node, moves: &[Vec<Id>]) -> Flow {
        if !self.visited.insert(node) {
            return Continue(());
        }
        let path_length = self.path.len();
        let happenings = self.happenings(node);

        // Wherever all is quiet, the run could end. The search goes on from the state before that end.
        if happenings.is_empty() && node.processes.iter().all(|process| process.next_timer.is_none()) {
            let mut ended = node;
            self.step_client(&mut ended, client_side::Input::Finish)?;
        }

        for happening in happenings {
            self.path.truncate(path_length);
            let next = self.let_happen(node, happening)?;
            self.transitions += 1;
            self.visit(next, moves)?;
        }

        let Some(moves_left) = node.moves_left.checked_sub(1) else { return Continue(()) };
        for steps in moves {
            self.path.truncate(path_length);
            let next = match self.world.pace {
                Pace::Interleaved => self.take(Node { moves_left, ..node }, steps[0])?,
                Pace::Lockstep => self.take_in_lockstep(Node { moves_left, ..node }, steps)?,
            };

            if let Some(next) = next {
                self.transitions += 1;
                self.visit(next, moves)?;
            }
        }
        Continue(())
    }

    /// All that can happen next without the client's doing and without time passing.
    fn happenings(&self, node: Node) -> Vec<Happening> {
        let lanes = self.in_transit[node.in_transit].chunk_by(|one, other| one.lane == other.lane);
        let mut happenings: Vec<_> = lanes.map(|queue| Happening::Delivery(queue[0].lane)).collect();

        for (process, Process { next_timer, .. }) in node.processes.into_iter().enumerate() {
            if next_timer.is_some_and(|due| due <= node.now) {
                happenings.push(Happening::Timer { process });
            }
        }
        happenings
    }

    /// The state after the client's step, or `None` if the step cannot be taken.
    fn take(&mut self, mut node: Node, step: Id) -> Flow<Option<Node>> {
        if let Step::Wait(time) = self.shared.steps[step] {
            node.now += time;
        }
        let was_taken = self.step_client(&mut node, client_side::Input::Take(step))?;
        Continue(if was_taken { Some(node) } else { None })
    }

    /// Takes the steps in turn, and after each lets everything happen that can.
    fn take_in_lockstep(&mut self, mut node: Node, steps: &[Id]) -> Flow<Option<Node>> {
        for step in steps {
            let Some(next) = self.take(node, *step)? else { return Continue(None) };
            node = next;

            while let Some(&happening) = self.happenings(node).first() {
                node = self.let_happen(node, happening)?;
            }
        }
        Continue(Some(node))
    }

    fn let_happen(&mut self, mut node: Node, happening: Happening) -> Flow<Node> {
        let lane = match happening {
            Happening::Delivery(lane) => lane,
            Happening::Timer { process } => {
                self.step_server(&mut node, process, None);
                return Continue(node);
            }
        };

        let InTransit { frame, .. } =
            self.change_in_transit(&mut node, |all| all.remove(all.partition_point(|item| item.lane < lane)));
        match lane {
            Lane::ToServer { connection } => {
                let process = self.world.topology.process(connection);
                self.step_server(&mut node, process, Some(Message { connection, frame }));
            }
            Lane::ToClient { connection } => {
                self.step_client(&mut node, client_side::Input::Receive(Message { connection, frame }))?;
            }
            // The first connection to a process has the same index as the process.
            Lane::Exit { process } => {
                self.step_client(&mut node, client_side::Input::Exit(process))?;
            }
        }
        Continue(node)
    }

    fn change_in_transit<T>(&mut self, node: &mut Node, change: impl FnOnce(&mut Vec<InTransit>) -> T) -> T {
        let mut all = self.in_transit[node.in_transit].clone();
        let result = change(&mut all);

        // The sort is stable, so each lane keeps its order.
        all.sort_by_key(|item| item.lane);
        node.in_transit = self.in_transit.intern(&all, || all.clone());
        result
    }

    fn step_server(&mut self, node: &mut Node, process: usize, message: Option<Message>) {
        let input = server_side::Input { now: node.now, message };
        let (server, reaction) = self.servers[process]
            .step(node.processes[process].server, input, self.shared)
            .expect("a server takes every input");
        node.processes[process] = Process { server, next_timer: reaction.next_timer };

        self.change_in_transit(node, |all| {
            for &Message { connection, frame } in reaction.sent.iter() {
                all.push(InTransit { lane: Lane::ToClient { connection }, frame });
            }
            if reaction.has_crashed {
                all.push(InTransit { lane: Lane::Exit { process }, frame: Id::default() });
            }
        });
    }

    /// Says whether the client's side took the input.
    fn step_client(&mut self, node: &mut Node, input: client_side::Input) -> Flow<bool> {
        let Some((client_side, reaction)) = self.client_sides.step(node.client_side, input, self.shared) else {
            return Continue(false);
        };
        node.client_side = client_side;
        self.path.push(PathEntry { input, sent: reaction.sent });

        if let Some(Message { connection, frame }) = reaction.sent {
            self.change_in_transit(node, |all| all.push(InTransit { lane: Lane::ToServer { connection }, frame }));
        }

        let failures = reaction.failures.as_deref().unwrap_or_default();
        match failures.iter().find(|failure| (self.is_sought)(failure)) {
            Some(failure) => Break(Box::new(failure.clone())),
            None => Continue(true),
        }
    }

    /// What the client did and received on the way to the present state.
    fn client_events(&self) -> Vec<ClientEvent> {
        let json_of = |message: Message| self.shared.frames[message.frame].value().clone();

        let mut events = Vec::new();
        for entry in &self.path {
            let sent = entry.sent.map(json_of).unwrap_or_default();
            match entry.input {
                client_side::Input::Take(step) => {
                    events.push(ClientEvent::Took { step: self.shared.steps[step].clone(), sent });
                }
                client_side::Input::Receive(message) => {
                    let connection = message.connection;
                    events.push(ClientEvent::Received { connection, message: json_of(message), sent });
                }
                client_side::Input::Open | client_side::Input::Exit(_) | client_side::Input::Finish => {}
            }
        }
        events
    }
}
