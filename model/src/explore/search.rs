//! The search: depth first, with one more client action allowed each time, so that a counter-example is short.

use super::{
    CounterExample, Violation, World,
    observer::{Input, Observer, Stage},
    scenario::Happening,
    step::Act,
    table::{Component, Id, Pool, Table},
    worlds::Pace,
};
use crate::{
    ConnectionId, Level,
    framing::Framer,
    reference::{Health, Server},
    rules::effects::connections::TOOLS_UNAFFECTED,
};
use foldhash::HashSet;
use std::{ops::ControlFlow, rc::Rc, time::Duration};

/// What the server does at a time in milliseconds: take a frame from a connection, or only run its timers.
type Turn = (u32, Option<(usize, Id)>);

#[derive(Clone)]
pub struct Effects {
    frames: Rc<[(usize, Id)]>,
    has_crashed: bool,
    deadline: Option<u32>,
}

impl Component for Server {
    type Input = Turn;
    type Output = Effects;
    type Context = Stage;

    fn apply(&mut self, (now, frame): Turn, stage: &mut Stage) -> Option<Effects> {
        let (now, was_serving) = (Duration::from_millis(now.into()), self.health() == Health::Serving);
        let outputs = match frame {
            Some((on, frame)) => self.receive(ConnectionId(on as u32), &stage.frames[frame], now),
            None => self.tick(now),
        };
        let mut sent = Vec::new();
        for output in outputs {
            let (mut framer, mut frames) = (Framer::default(), Vec::new());
            output.bytes().split(|byte| *byte == b'\n').for_each(|line| framer.push(line.to_vec().into(), &mut frames));
            framer.flush(&mut frames);
            sent.extend(frames.into_iter().map(|frame| (output.connection.0 as usize, stage.intern(frame))));
        }
        Some(Effects {
            frames: sent.into(),
            has_crashed: was_serving && self.health() == Health::Crashed,
            deadline: self.next_deadline().map(|deadline| deadline.as_millis() as u32),
        })
    }
}

/// One direction of one connection. Each keeps its order, and there is no order between them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Lane {
    ToClient(usize),
    Exit,
    ToServer(usize),
}

/// A state of the world.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    observer: Id,
    server: Id,
    /// The frames on their way, sorted by lane.
    wires: Id,
    now: u32,
    deadline: Option<u32>,
    /// How many more actions the client may take.
    budget: u8,
}

#[derive(Clone, Copy)]
enum Move {
    Take(Id),
    Deliver(Lane),
    Tick,
}

#[derive(Debug)]
pub struct Outcome {
    /// Distinct states of the world, and the moves between them.
    pub states: usize,
    pub transitions: usize,
    pub counter_example: Option<CounterExample>,
}

/// Searches worlds. What it has learned of the client's side in one search serves the next.
#[derive(Default)]
pub struct Explorer {
    pub(super) stage: Stage,
    observers: Table<Observer>,
}

impl Explorer {
    /// Looks for a violation of any property.
    pub fn check(&mut self, world: &World) -> Outcome {
        // Over stdio the model cannot tell a change for all from a change for one, and says so as advice.
        self.find(world, &|violation| match violation {
            Violation::Finding(finding) => (finding.rule, finding.level) != (&TOOLS_UNAFFECTED, Level::Advice),
            _ => true,
        })
    }

    /// Looks for a violation of one kind, and passes over all others.
    pub fn find(&mut self, world: &World, is_sought: &dyn Fn(&Violation) -> bool) -> Outcome {
        let mut intern = |steps: &Vec<_>| {
            steps.iter().map(|step| self.stage.steps.intern(step, || Clone::clone(step))).collect::<Vec<_>>()
        };
        let (prelude, actions) = (intern(&world.prelude), world.actions.iter().map(intern).collect::<Vec<_>>());
        let mut search = Search {
            explorer: self,
            world,
            is_sought,
            actions: &actions,
            servers: Table::default(),
            wires: Pool::default(),
            seen: HashSet::default(),
            transitions: 0,
            path: Vec::new(),
        };
        let violation = search.run(&prelude).break_value();
        let counter_example = violation.map(|violation| CounterExample::new(world, search.story(), *violation));
        Outcome { states: search.seen.len(), transitions: search.transitions, counter_example }
    }

    /// How many rules have met traffic that could have broken them.
    pub fn rules_exercised(&self) -> usize {
        self.stage.model.ledger().exercised()
    }
}

/// Breaks off with the violation that was sought.
type Flow<T = ()> = ControlFlow<Box<Violation>, T>;

struct Search<'a> {
    explorer: &'a mut Explorer,
    world: &'a World,
    is_sought: &'a dyn Fn(&Violation) -> bool,
    actions: &'a [Vec<Id>],
    servers: Table<Server>,
    wires: Pool<Vec<(Lane, Id)>>,
    seen: HashSet<Node>,
    transitions: usize,
    /// What the client's side has been through, with what it sent each time.
    path: Vec<(Input, Option<(usize, Id)>)>,
}

impl Search<'_> {
    fn run(&mut self, prelude: &[Id]) -> Flow {
        let mut server = Server::new(&self.world.server);
        (0..).zip(self.world.callers).for_each(|(on, caller)| server.open(ConnectionId(on), caller));
        let mut start = Node {
            observer: self.explorer.observers.root(&Observer::new(self.world)),
            server: self.servers.root(&server),
            wires: self.wires.intern(Vec::<(Lane, Id)>::new(), Vec::new),
            now: 0,
            deadline: server.next_deadline().map(|deadline| deadline.as_millis() as u32),
            budget: 0,
        };
        self.observe(&mut start, Input::Open)?;
        for step in prelude {
            start = self.in_lockstep(start, &[*step])?.unwrap_or(start);
        }
        let opening = self.path.len();
        for budget in 0..=self.world.depth {
            self.path.truncate(opening);
            self.seen.clear();
            self.transitions = 0;
            self.visit(Node { budget, ..start })?;
        }
        Flow::Continue(())
    }

    fn visit(&mut self, node: Node) -> Flow {
        if !self.seen.insert(node) {
            return Flow::Continue(());
        }
        let (pending, depth) = (self.pending(node), self.path.len());
        if pending.is_empty() && node.deadline.is_none() {
            self.observe(&mut { node }, Input::Finish)?;
        }
        for next in pending {
            self.path.truncate(depth);
            let next = self.make(node, next)?;
            self.follow(next)?;
        }
        let Some(budget) = node.budget.checked_sub(1) else { return Flow::Continue(()) };
        for action in self.actions {
            self.path.truncate(depth);
            let next = match self.world.pace {
                Pace::Interleaved => self.make(Node { budget, ..node }, Move::Take(action[0]))?,
                Pace::Lockstep => self.in_lockstep(Node { budget, ..node }, action)?,
            };
            self.follow(next)?;
        }
        Flow::Continue(())
    }

    fn follow(&mut self, next: Option<Node>) -> Flow {
        let Some(next) = next else { return Flow::Continue(()) };
        self.transitions += 1;
        self.visit(next)
    }

    /// The moves that need no decision of the client.
    fn pending(&self, node: Node) -> Vec<Move> {
        let lanes = self.wires[node.wires].chunk_by(|one, other| one.0 == other.0).map(|lane| Move::Deliver(lane[0].0));
        lanes.chain(node.deadline.filter(|deadline| *deadline <= node.now).map(|_| Move::Tick)).collect()
    }

    /// Takes the steps in turn, and after each lets all happen that can without time passing.
    fn in_lockstep(&mut self, mut node: Node, steps: &[Id]) -> Flow<Option<Node>> {
        for step in steps {
            let mut next = Some(Move::Take(*step));
            while let Some(this) = next {
                let Some(after) = self.make(node, this)? else { return Flow::Continue(None) };
                (node, next) = (after, self.pending(after).first().copied());
            }
        }
        Flow::Continue(Some(node))
    }

    /// The state after the move, if it is enabled.
    fn make(&mut self, mut node: Node, this: Move) -> Flow<Option<Node>> {
        let is_enabled = match this {
            Move::Take(step) => {
                if let Act::Wait(milliseconds) = self.explorer.stage.steps[step].act {
                    node.now += milliseconds;
                }
                self.observe(&mut node, Input::Take(step))?
            }
            Move::Tick => self.serve(&mut node, None),
            Move::Deliver(lane) => {
                let frame = self.rewire(&mut node, |wires| wires.remove(wires.partition_point(|wire| wire.0 < lane)).1);
                match lane {
                    Lane::ToServer(on) => self.serve(&mut node, Some((on, frame))),
                    Lane::ToClient(on) => self.observe(&mut node, Input::Hear(on, frame))?,
                    Lane::Exit => self.observe(&mut node, Input::Exit)?,
                }
            }
        };
        Flow::Continue(is_enabled.then_some(node))
    }

    fn rewire<T>(&mut self, node: &mut Node, change: impl FnOnce(&mut Vec<(Lane, Id)>) -> T) -> T {
        let mut wires = self.wires[node.wires].clone();
        let result = change(&mut wires);
        wires.sort_by_key(|(lane, _)| *lane);
        node.wires = self.wires.intern(&wires, || wires.clone());
        result
    }

    fn serve(&mut self, node: &mut Node, frame: Option<(usize, Id)>) -> bool {
        let turn = self.servers.step(node.server, (node.now, frame), &mut self.explorer.stage);
        let Some((server, effects)) = turn else { return false };
        (node.server, node.deadline) = (server, effects.deadline);
        self.rewire(node, |wires| {
            wires.extend(effects.frames.iter().map(|(on, frame)| (Lane::ToClient(*on), *frame)));
            wires.extend(effects.has_crashed.then_some((Lane::Exit, 0)));
        });
        true
    }

    fn observe(&mut self, node: &mut Node, input: Input) -> Flow<bool> {
        let Explorer { stage, observers } = self.explorer;
        let Some((observer, reaction)) = observers.step(node.observer, input, stage) else {
            return Flow::Continue(false);
        };
        node.observer = observer;
        self.path.push((input, reaction.sent));
        if let Some((on, frame)) = reaction.sent {
            self.rewire(node, |wires| wires.push((Lane::ToServer(on), frame)));
        }
        match reaction.violations.iter().flat_map(|all| all.iter()).find(|violation| (self.is_sought)(violation)) {
            Some(violation) => Flow::Break(Box::new(violation.clone())),
            None => Flow::Continue(true),
        }
    }

    fn story(&self) -> Vec<Happening> {
        let Stage { steps, frames, .. } = &self.explorer.stage;
        let happenings = self.path.iter().filter_map(|(input, sent)| {
            let sent = sent.map(|(_, frame)| frames[frame].value().clone()).unwrap_or_default();
            match *input {
                Input::Take(step) => Some(Happening::Took(steps[step].clone(), sent)),
                Input::Hear(on, frame) => Some(Happening::Heard(on, frames[frame].value().clone(), sent)),
                Input::Open | Input::Exit | Input::Finish => None,
            }
        });
        happenings.collect()
    }
}
