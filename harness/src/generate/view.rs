//! All that the generator may know of a run.

use crate::run::{Interpreter, Inventory, Offer};
use mcproof_model::{
    Capability, Connection, ConnectionId, ListKind, Model, Revision, Transport,
    protocol::action::{Action, Enabled},
};
use std::rc::Rc;

pub struct View<'a> {
    pub model: &'a Model,
    /// The connection on which the steps will be taken.
    pub connection: ConnectionId,
    pub enabled: Enabled<'a>,
    pub revision: Revision,
    pub transport: Transport,
    /// What the server lists and `--call` allows. Steps name nothing else that exists.
    pub inventory: &'a Inventory,
    pub lookups: &'a dyn Lookups,
}

/// What only a few steps need, and is therefore not gathered for each.
pub trait Lookups {
    /// The cursor of a list's second page, as the connection last saw it.
    fn second_page(&self, kind: ListKind) -> Option<&str>;

    /// The allowed tools that may run as tasks.
    fn task_tools(&self) -> Vec<&Rc<Offer>>;
}

impl<'a> View<'a> {
    pub fn of(interpreter: &'a Interpreter, connection: ConnectionId) -> Self {
        let model = interpreter.client.model();
        Self {
            model,
            connection,
            enabled: model.state().enabled(connection),
            revision: interpreter.client.revision(),
            transport: interpreter.client.transport(),
            inventory: &interpreter.inventory,
            lookups: interpreter,
        }
    }

    pub fn allows(&self, action: Action) -> bool {
        self.enabled.contains(action)
    }

    pub fn server_advertises(&self, capability: Capability) -> bool {
        let offers = self.model.state().connection(self.connection).and_then(Connection::offers);
        offers.is_some_and(|offers| offers.has(capability))
    }
}

impl Lookups for Interpreter {
    fn second_page(&self, kind: ListKind) -> Option<&str> {
        Interpreter::second_page(self, kind)
    }

    fn task_tools(&self) -> Vec<&Rc<Offer>> {
        Interpreter::task_tools(self).collect()
    }
}
