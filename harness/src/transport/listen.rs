//! Accepts HTTP connections.

use crate::Error;
use hyper_util::rt::TokioIo;
use std::{net::SocketAddr, time::Duration};
use tokio::net::{TcpListener, TcpStream};

/// The pause after a failure to accept, as when the process is out of descriptors.
const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(50);

pub struct Listener {
    pub address: SocketAddr,
    socket: TcpListener,
    accepted: u32,
}

impl Listener {
    pub async fn bind(address: SocketAddr) -> Result<Self, Error> {
        let cannot_listen = |cause| Error::Listen { port: address.port(), cause };
        let socket = TcpListener::bind(address).await.map_err(cannot_listen)?;
        Ok(Self { address: socket.local_addr().map_err(cannot_listen)?, socket, accepted: 0 })
    }

    /// Waits for a connection, and returns it with its number.
    pub async fn accept(&mut self) -> (TokioIo<TcpStream>, u32) {
        loop {
            let Ok((connection, _)) = self.socket.accept().await else {
                tokio::time::sleep(ACCEPT_RETRY_PAUSE).await;
                continue;
            };

            // If this fails, small writes wait, which is slower but still correct.
            connection.set_nodelay(true).ok();
            self.accepted = self.accepted.wrapping_add(1);
            return (TokioIo::new(connection), self.accepted);
        }
    }
}
