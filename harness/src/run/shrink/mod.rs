//! Makes a reproducer short: drops steps, then simplifies values, as long as a fresh server shows the same failure.

mod reduce;
mod replayer;
mod simpler;

pub use replayer::{Budget, Replayer};
pub use simpler::smaller_values;

use super::reproduce::{Lead, Piece, assemble};
use crate::{inside::Launch, monitor::Caught};
use mcproof_model::waits::CATCHING_UP;
use mcproof_reports::Confirmation;
use mcproof_scenarios::{Step, Verb};
use reduce::reduce;
use replayer::long_wait;

/// How often a candidate that did not show a race at once is repeated in one try.
const RACE_REPEATS: u64 = 100;
/// Only so many candidates are repeated, and only those with fewer steps than this.
const MAX_REPEATED_CANDIDATES: usize = 2;
const TOO_LONG_TO_REPEAT: usize = 60;
/// How often the reproducer of a race is tried in the end, to say how reliable it is.
const RACE_TRIES: u32 = 3;

/// How often a finding has to show with the hook and not without, before it is laid to the hook.
const HOOK_TRIES: u32 = 3;

/// A reproducer of so few steps is not worth more time.
const SHORT_ENOUGH: usize = 4;

const SHOWN_AT_ONCE: Confirmation = Confirmation { shown: 1, tries: 1 };

pub struct Shrunk {
    pub steps: Vec<Step>,
    /// The finding as the shortest scenario showed it, if any did.
    pub caught: Option<Caught>,
    /// How many tries showed it, if any was made.
    pub confirmed: Option<Confirmation>,
    /// The budget ran out before the steps were as few as they could be.
    pub is_unfinished: bool,
    /// The user's own command does not show it.
    pub needs_hook: bool,
}

impl Shrunk {
    pub fn untried(pieces: &[Piece]) -> Self {
        Self { steps: assemble(pieces), caught: None, confirmed: None, is_unfinished: false, needs_hook: false }
    }
}

pub async fn shrink(replayer: &mut Replayer, lead: &Lead) -> Shrunk {
    let shrunk = find_and_reduce(replayer, lead).await;
    replayer.stop_running_server().await;
    shrunk
}

/// Tries the likeliest steps as they are on the user's own command, for a finding that a fork has shown.
pub async fn confirm(replayer: &mut Replayer, lead: &Lead) -> Shrunk {
    let pieces = &lead.candidates[0];
    let needs_hook = needs_hook(replayer, pieces).await;
    replayer.stop_running_server().await;
    Shrunk { needs_hook, ..Shrunk::untried(pieces) }
}

/// Whether only servers that were started quickly show the failure. If either kind is in doubt, the finding stands.
async fn needs_hook(replayer: &mut Replayer, pieces: &[Piece]) -> bool {
    let Some(launch) = replayer.last_launch() else { return false };

    for _ in 0..HOOK_TRIES {
        if replayer.shows_with(launch, pieces).await != Ok(false)
            || replayer.shows_with(Launch::Quick, pieces).await != Ok(true)
        {
            return false;
        }
    }
    true
}

async fn find_and_reduce(replayer: &mut Replayer, lead: &Lead) -> Shrunk {
    let mut pieces = match find_candidate(replayer, lead).await {
        Ok(pieces) => pieces,
        Err(FailedTries(tries)) => {
            // What no fresh server has shown is saved with all its history, which is likeliest to show it again.
            let unproven = if lead.is_uncertain { lead.candidates.len() - 1 } else { 0 };
            let confirmed = if tries > 0 { Some(Confirmation { shown: 0, tries }) } else { None };
            let steps = replayer.steps(&lead.candidates[unproven]);
            let is_unfinished = tries > 0 && replayer.is_spent();
            return Shrunk { steps, caught: None, confirmed, is_unfinished, needs_hook: false };
        }
    };

    // The time for the last try is kept back.
    let deadline = replayer.budget.deadline;
    if replayer.last_launch().is_some() {
        let last_try = replayer.startup() + replayer.latest_try;
        replayer.budget.deadline = deadline.checked_sub(last_try).unwrap_or(deadline);
    }

    let is_finished = match reduce_cheaply(replayer, &pieces).await {
        Some((fewer, is_finished)) => {
            pieces = fewer;
            is_finished
        }
        None => reduce(replayer, &mut pieces).await,
    };

    let is_race = replayer.repeats > 1 || has_repeat(&pieces);
    let confirmed = if is_race { measure_race(replayer, &pieces).await } else { SHOWN_AT_ONCE };
    let steps = replayer.steps(&pieces);
    let is_unfinished = !is_finished && steps.len() > SHORT_ENOUGH;
    let caught = replayer.latest_sighting.take();

    replayer.budget.deadline = deadline;
    let needs_hook = needs_hook(replayer, &pieces).await;
    Shrunk { steps, caught, confirmed: Some(confirmed), is_unfinished, needs_hook }
}

struct FailedTries(u32);

/// The first candidate that shows the failure, if need be by being repeated.
async fn find_candidate(replayer: &mut Replayer, lead: &Lead) -> Result<Vec<Piece>, FailedTries> {
    let once = lead.candidates.iter().map(|pieces| (pieces, 1));
    let short = lead.candidates.iter().filter(|pieces| pieces.len() < TOO_LONG_TO_REPEAT && !has_long_wait(pieces));
    let repeated = short.take(MAX_REPEATED_CANDIDATES).map(|pieces| (pieces, RACE_REPEATS));

    let mut failed_tries = 0;
    for (pieces, repeats) in once.chain(repeated) {
        replayer.repeats = if has_repeat(pieces) { 1 } else { repeats };
        match replayer.shows(pieces).await {
            Ok(true) => return Ok(pieces.clone()),
            Ok(false) => failed_tries += 1,
            Err(_) => break,
        }
    }

    replayer.repeats = 1;
    Err(FailedTries(failed_tries))
}

/// Tries are cheap if they need not wait, or need no fresh server. What they come to counts only if a fresh server shows
/// the failure with the waits put back. Also says whether the reduction was finished.
async fn reduce_cheaply(replayer: &mut Replayer, pieces: &[Piece]) -> Option<(Vec<Piece>, bool)> {
    let longest_wait = pieces.iter().filter_map(|piece| long_wait(&piece.step)).max();
    if longest_wait.is_none() && !replayer.has_running_server() || pieces.iter().all(|piece| piece.is_fixed) {
        return None;
    }

    // One try, and the time for it, is kept back for the real check.
    let Budget { tries, deadline } = replayer.budget;
    replayer.budget =
        Budget { tries: tries.checked_sub(1)?, deadline: deadline.checked_sub(replayer.latest_try * 3 / 2)? };
    let real_sighting = replayer.latest_sighting.clone();
    replayer.is_cheap = true;

    let mut fewer = pieces.to_vec();
    let shows_cheaply = replayer.shows(pieces).await == Ok(true);
    let is_finished = shows_cheaply && reduce(replayer, &mut fewer).await;

    replayer.is_cheap = false;
    replayer.latest_sighting = real_sighting;
    replayer.budget = Budget { tries: replayer.budget.tries + 1, deadline };

    let is_real = shows_cheaply && (assemble(&fewer) == assemble(pieces) || replayer.shows(&fewer).await == Ok(true));
    is_real.then_some((fewer, is_finished))
}

fn has_long_wait(pieces: &[Piece]) -> bool {
    pieces.iter().any(|piece| long_wait(&piece.step).is_some_and(|wait| wait >= CATCHING_UP / 2))
}

async fn measure_race(replayer: &mut Replayer, pieces: &[Piece]) -> Confirmation {
    let mut confirmation = SHOWN_AT_ONCE;
    while confirmation.tries < RACE_TRIES
        && let Ok(is_shown) = replayer.shows(pieces).await
    {
        confirmation.tries += 1;
        confirmation.shown += u32::from(is_shown);
    }
    confirmation
}

fn has_repeat(pieces: &[Piece]) -> bool {
    pieces.iter().any(|piece| piece.step.verb() == Verb::Repeat)
}
