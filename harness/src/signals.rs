//! The signals that ask mcproof to end.

use crate::trace::Tracer;
use futures_util::future::select_all;
use mcproof_model::What;
use std::io;

pub const SIGTERM: i32 = 15;

/// The requests to end, each with its number.
pub struct Signals {
    #[cfg(unix)]
    each: Vec<(i32, tokio::signal::unix::Signal)>,
    #[cfg(windows)]
    each: Vec<(i32, tokio::signal::windows::CtrlC)>,
}

impl Signals {
    pub fn listen() -> Result<Self, String> {
        #[cfg(unix)]
        let each = [1, 2, SIGTERM].map(|number| Ok((number, tokio::signal::unix::signal(number.into())?)));
        #[cfg(windows)]
        let each = [tokio::signal::windows::ctrl_c().map(|signal| (2, signal))];
        let each = each.into_iter().collect::<io::Result<_>>();
        Ok(Self { each: each.map_err(|error| format!("could not listen for signals: {error}"))? })
    }

    /// A stdio client stops its server with SIGTERM, so that one is recorded. The others come from a terminal.
    pub async fn next(&mut self, of_client: Option<&Tracer>) -> i32 {
        let (_, index, _) = select_all(self.each.iter_mut().map(|(_, signal)| Box::pin(signal.recv()))).await;
        let number = self.each[index].0;
        match of_client {
            Some(tracer) if number == SIGTERM => tracer.observe(0, &What::Stopped),
            // What the server does about it is no fault of either side.
            Some(tracer) => tracer.end(),
            None => {}
        }
        number
    }
}
