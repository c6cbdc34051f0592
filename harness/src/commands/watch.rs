//! Shows progress at the terminal, and lets Ctrl-C or another signal interrupt the work.

use crate::signals::{SIGINT, Signals};
use indicatif::{ProgressBar, ProgressStyle};
use std::{future::Future, time::Duration};
use tokio::sync::watch;

const REDRAW_PERIOD: Duration = Duration::from_millis(100);

/// The default shows nothing and is never interrupted.
#[derive(Clone)]
pub struct Watch {
    bar: ProgressBar,
    /// The first signal that has come.
    interrupted: watch::Sender<Option<i32>>,
}

impl Default for Watch {
    fn default() -> Self {
        Self { bar: ProgressBar::hidden(), interrupted: watch::Sender::new(None) }
    }
}

impl Watch {
    /// Draws on stderr if that is a terminal. It also listens for signals.
    pub fn terminal() -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
        let watch = Self { bar: ProgressBar::new_spinner().with_style(style), ..Self::default() };
        if !watch.bar.is_hidden() {
            watch.bar.enable_steady_tick(REDRAW_PERIOD);
        }

        watch.listen();
        watch
    }

    /// For as long as the present runtime lasts, a signal interrupts and does not end the process.
    pub fn listen(&self) {
        let Ok(mut signals) = Signals::listen() else { return };
        let interrupted = self.interrupted.clone();

        tokio::spawn(async move {
            loop {
                let signal = signals.next(None).await;
                interrupted.send_modify(|first| *first = first.or(Some(signal)));
            }
        });
    }

    pub fn say(&self, message: String) {
        self.bar.set_message(message);
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.borrow().is_some()
    }

    /// Whether the run was ended from outside, as by a time limit or a lost terminal, and not by a person's Ctrl-C.
    pub fn is_terminated(&self) -> bool {
        self.interrupted.borrow().is_some_and(|signal| signal != SIGINT)
    }

    /// Runs the work until it is done or the user interrupts.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut interrupted = self.interrupted.subscribe();
        tokio::select! {
            biased;
            _ = interrupted.wait_for(Option::is_some) => None,
            output = work => Some(output),
        }
    }
}
