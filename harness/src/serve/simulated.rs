//! The reference server as a simulated process, for tests that run on a paused clock.

use super::{Args, Exit, http, stdio};
use crate::{SimulatedPort, Simulation, Stream};
use futures_util::stream;
use hyper_util::rt::TokioIo;
use mcproof_model::{
    Frame,
    reference::{HttpServer, Server},
};
use std::sync::Arc;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    sync::mpsc,
};

/// Behaves as `mcproof serve` does with these options, except that it writes no trace and nothing to stderr.
pub fn simulated(args: Args) -> Simulation {
    let args = Arc::new(args);
    Simulation::new(move |stdio, port| {
        let args = args.clone();
        async move {
            let options = args.server_options(fastrand::u128(..));
            let exit = match args.http {
                Some(_) => serve_on_port(HttpServer::new(&options, args.tokens.clone()), &port).await,
                None => serve_on_stream(Server::new(&options), stdio).await,
            };
            exit.status()
        }
    })
}

async fn serve_on_port(server: HttpServer, port: &SimulatedPort) -> Exit {
    let mut backlog = port.listen(server.address().into());
    let connections = stream::poll_fn(move |context| backlog.poll_recv(context).map(|next| next.map(TokioIo::new)));
    http::serve(server, connections, None).await
}

async fn serve_on_stream(server: Server, stream: Stream) -> Exit {
    let (stdin, mut stdout) = stream.into_inner();
    let (sender, frames) = mpsc::channel(stdio::READ_AHEAD);
    let read = async move {
        let mut lines = BufReader::new(stdin).split(b'\n');
        while let Ok(Some(line)) = lines.next_segment().await
            && sender.send(Frame::read(line.into())).await.is_ok()
        {}

        // It is for the server to decide whether it exits at the end of its input.
        drop(sender);
        std::future::pending().await
    };

    tokio::select! {
        exit = read => exit,
        // A write fails only when the client has gone, which is an ordinary end.
        exit = stdio::serve(server, frames, async |lines| stdout.write_all(lines).await) => {
            exit.unwrap_or(Exit::Normal)
        }
    }
}
