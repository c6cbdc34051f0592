//! A TCP connection that acknowledges at once what it reads.
//!
//! A server that writes the head and the body of a response apart, without TCP_NODELAY, otherwise stalls for 40 ms on
//! every request.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

pub struct QuickAck(pub TcpStream);

impl AsyncRead for QuickAck {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.0).poll_read(context, buffer);

        // The kernel forgets the option, so it is set after each read that leaves a response unfinished.
        #[cfg(target_os = "linux")]
        if read.is_ready() && buffer.filled().ends_with(b"\r\n") && !buffer.filled().ends_with(b"\n0\r\n\r\n") {
            socket2::SockRef::from(&self.0).set_tcp_quickack(true).ok();
        }
        read
    }
}

impl AsyncWrite for QuickAck {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
