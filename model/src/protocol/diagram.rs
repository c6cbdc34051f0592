//! The transition tables as diagrams, for `docs/model.md`.

use super::{CacheState, ListState, Machine, Phase, RequestState, StreamState, SubscriptionState};
use crate::TaskStatus;
use std::fmt::Debug;

/// A heading and a Mermaid state diagram for each machine.
pub fn diagrams() -> String {
    let diagrams = [
        diagram::<Phase>(),
        diagram::<RequestState>(),
        diagram::<ListState>(),
        diagram::<SubscriptionState>(),
        diagram::<CacheState>(),
        diagram::<TaskStatus>(),
        diagram::<StreamState>(),
    ];
    diagrams.join("\n")
}

fn diagram<M: Machine>() -> String {
    let mut text = format!("### {}\n\n```mermaid\nstateDiagram-v2\n  direction LR\n", M::NAME);
    text += &format!("  [*] --> {:?}\n", M::TABLE[0].0);

    // Rows that lead from the same state to the same state share an arrow.
    let mut arrows: Vec<((M, M), Vec<String>)> = Vec::new();
    for &(from, input, to) in M::TABLE {
        match arrows.iter_mut().find(|(ends, _)| *ends == (from, to)) {
            Some((_, inputs)) => inputs.push(in_words(input)),
            None => arrows.push(((from, to), vec![in_words(input)])),
        }
    }

    for ((from, to), inputs) in arrows {
        text += &format!("  {from:?} --> {to:?}: {}\n", inputs.join(", or "));
    }
    text + "```\n"
}

/// Turns `ClientCancels` into "client cancels".
fn in_words(input: impl Debug) -> String {
    let mut words = String::new();
    for letter in format!("{input:?}").chars() {
        if letter.is_uppercase() && !words.is_empty() {
            words.push(' ');
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}
