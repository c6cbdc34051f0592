//! What earlier processes of a server have shown, so that mcproof does not wait for the same thing twice.

use super::process::{Patience, Stopped};
use mcproof_model::Digest;

#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    /// Whether the server exits when its stdin closes. Once it has done so, it always gets the time to.
    exits_on_end_of_input: Option<bool>,
    ignores_sigterm: bool,
    /// The digest of the kind of request after which it has stayed silent for as long as mcproof ever waits.
    hangs_on: Option<Digest>,
}

impl Habits {
    /// How long the server gets at each stage of being stopped.
    pub fn patience(&self) -> Patience {
        let mut patience = Patience::FULL;
        if self.exits_on_end_of_input == Some(false) {
            patience.after_end_of_input = Patience::BRIEF;
        }
        if self.ignores_sigterm {
            patience.after_sigterm = Patience::BRIEF;
        }
        patience
    }

    /// Notes what a process did when its stdin closed. One that stays while it still has work shows no habit.
    pub fn note_end_of_input(&mut self, has_exited: bool, was_idle: bool) {
        if has_exited {
            self.exits_on_end_of_input = Some(true);
        } else if was_idle {
            self.exits_on_end_of_input.get_or_insert(false);
        }
    }

    pub fn note_stop(&mut self, stopped: Stopped) {
        self.ignores_sigterm |= stopped.by_force;
    }

    pub fn hangs_on(&self, request: Digest) -> bool {
        self.hangs_on == Some(request)
    }

    pub fn note_hang(&mut self, request: Digest) {
        self.hangs_on = Some(request);
    }
}
