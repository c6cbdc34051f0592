//! The port of a simulated server, whose connections stay in memory. Only mcproof's own tests use one.

use std::{
    net::IpAddr,
    sync::{Arc, Mutex},
};
use tokio::{
    io::{DuplexStream, duplex},
    sync::mpsc,
};

/// How many bytes a connection holds in each direction.
const SOCKET_CAPACITY: usize = 64 << 10;

#[derive(Clone, Default)]
pub struct SimulatedPort(Arc<Mutex<Option<Binding>>>);

#[derive(Clone)]
struct Binding {
    address: IpAddr,
    backlog: mpsc::UnboundedSender<DuplexStream>,
}

impl SimulatedPort {
    /// Returns the connections as they are made. The port is open until the receiver is dropped.
    pub fn listen(&self, address: IpAddr) -> mpsc::UnboundedReceiver<DuplexStream> {
        let (backlog, connections) = mpsc::unbounded_channel();
        *self.0.lock().expect("nothing panics with the lock") = Some(Binding { address, backlog });
        connections
    }

    pub(super) fn connect(&self) -> Result<DuplexStream, String> {
        let (client_end, server_end) = duplex(SOCKET_CAPACITY);
        match self.binding().map(|binding| binding.backlog.send(server_end)) {
            Some(Ok(())) => Ok(client_end),
            _ => Err("Connection refused".into()),
        }
    }

    pub(super) fn listening_address(&self) -> Option<IpAddr> {
        self.binding().map(|binding| binding.address)
    }

    fn binding(&self) -> Option<Binding> {
        self.0.lock().expect("nothing panics with the lock").clone()
    }
}
