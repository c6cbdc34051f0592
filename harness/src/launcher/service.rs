//! A server that is a function of this program, and stands in for a process. Users of the library test with these.

use super::{
    process::{Attach, Stopped},
    supervise::{Supervision, finish_reading},
};
use crate::commands::block_on;
use futures_util::{FutureExt, future::LocalBoxFuture};
use std::{error::Error, fmt, future::Future, panic::AssertUnwindSafe, sync::Arc, time::Duration};
use tokio::{
    io::{DuplexStream, Join, duplex},
    sync::oneshot,
    task::{JoinHandle, spawn_local},
    time::timeout,
};

/// As much as a pipe of the operating system holds.
const PIPE_CAPACITY: usize = 64 << 10;
/// How long a server's thread has to end once it is told to. A thread that blocks cannot be ended.
const END_OF_THREAD: Duration = Duration::from_millis(500);

/// What an in-process server reads its requests from and writes its messages to, one to a line, as on stdio.
pub type Stream = Join<DuplexStream, DuplexStream>;

/// How an in-process server ends.
pub type Ending = Result<(), Box<dyn Error>>;

/// A stdin and a stdout in memory.
pub(super) struct MemoryPipes {
    /// The server's end of both.
    pub stream: Stream,
    /// mcproof's end of the stdin.
    pub input: DuplexStream,
    /// mcproof's end of the stdout.
    pub output: DuplexStream,
}

impl MemoryPipes {
    pub fn new() -> Self {
        let (input, stdin) = duplex(PIPE_CAPACITY);
        let (output, stdout) = duplex(PIPE_CAPACITY);
        Self { stream: tokio::io::join(stdin, stdout), input, output }
    }
}

#[derive(Clone)]
pub struct Service(Arc<dyn Fn(Stream) -> LocalBoxFuture<'static, Ending> + Send + Sync>);

impl fmt::Debug for Service {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Service")
    }
}

impl Service {
    pub fn new<F: Future<Output = Ending> + 'static>(serve: impl Fn(Stream) -> F + Send + Sync + 'static) -> Self {
        Self(Arc::new(move |stream| serve(stream).boxed_local()))
    }

    /// Starts the server and returns the task that supervises it. The server gets a thread and a runtime of its own,
    /// so that one that blocks cannot stop mcproof.
    pub(super) fn start(&self, attach: Attach, supervision: Supervision) -> JoinHandle<Stopped> {
        let MemoryPipes { stream, input, output } = MemoryPipes::new();
        let (keep_alive, stop_request) = oneshot::channel();
        let (report_end, ended) = oneshot::channel();

        let serve = self.0.clone();
        std::thread::spawn(move || {
            let server = AssertUnwindSafe(async { serve(stream).await }).catch_unwind();
            let how = block_on(async {
                tokio::select! {
                    _ = stop_request => "was stopped".into(),
                    ending = server => describe_ending(ending),
                }
            });
            report_end.send(how.unwrap_or_else(|error| error.to_string())).ok();
        });

        let reader = attach(Box::new(input), Box::new(output));
        spawn_local(ServerThread { keep_alive, ended }.supervise(reader, supervision))
    }
}

/// How a server's function ended, in words that follow "the server".
fn describe_ending(ending: std::thread::Result<Ending>) -> String {
    match ending {
        Ok(Ok(())) => "returned".into(),
        Ok(Err(error)) => format!("returned an error ({error})"),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("panicked ({})", message.unwrap_or("with no message"))
        }
    }
}

struct ServerThread {
    /// Dropping this ends the server with every task that it has spawned.
    keep_alive: oneshot::Sender<()>,
    /// Says how the server ended.
    ended: oneshot::Receiver<String>,
}

impl ServerThread {
    async fn supervise(mut self, reader: JoinHandle<()>, mut supervision: Supervision) -> Stopped {
        let patience = tokio::select! {
            how = &mut self.ended => {
                finish_reading([reader]).await;
                return supervision.report_exit(how.unwrap_or_else(|_| "was lost".into()), false).await;
            }
            patience = supervision.stop_requested() => patience,
        };

        let has_returned = timeout(patience.after_end_of_input, &mut self.ended).await.is_ok();
        reader.abort();
        if has_returned {
            return Stopped::BY_ITSELF;
        }

        // The wait lets the server free what it holds before the next one starts.
        drop(self.keep_alive);
        timeout(END_OF_THREAD, self.ended).await.ok();
        Stopped { by_itself: false, by_force: false }
    }
}
