//! A read-only tool that counts the reads of each thing.
//!
//! A number that moves at each call may only number the requests, and [`crate::rules::effects::mutation`] lets it pass.
//! One that moves for the thing that is read, and not while another is, has been stored with that thing.

use super::blaming;
use crate::{
    rules::{
        Judge,
        effects::mutation::{CONTROL, READ_ONLY},
    },
    things::{Exchange, Story},
};

/// The number has to keep its step across this many looks.
const LOOKS: usize = 5;

pub(super) fn on_look(judge: &mut Judge, story: &Story, look: &Exchange) {
    if !look.tool.claims_read_only || look.about.is_empty() || look.shown.is_empty() {
        return;
    }

    let mut looks: Vec<_> = std::iter::successors(Some(look), |look| story.previous_look(look)).take(LOOKS).collect();
    looks.reverse();
    if looks.len() < LOOKS || !story.writes_between(looks[0], look).is_empty() {
        return;
    }

    let is_about_another = |other: &&Exchange| other.shape == look.shape && other.about != look.about;
    let Some(other) = story.between(looks[0], look).find(is_about_another) else { return };
    let has_pause = looks.windows(2).any(|pair| pair[1].sent.at >= pair[0].answered.at + CONTROL);
    let numbers: Vec<_> = looks.iter().map(|look| look.answer.numbers()).collect();
    if !has_pause || numbers.iter().any(|others| others.len() != numbers[0].len()) {
        return;
    }

    let keeps_its_step = |index: usize| {
        let mut steps = numbers.windows(2).map(|pair| pair[1][index].wrapping_sub(pair[0][index]));
        steps.next().is_some_and(|first| first != 0 && steps.all(|step| step == first))
    };
    if (0..numbers[0].len()).any(keeps_its_step) {
        let message = format!(
            "The read-only tool {:?} changes the thing that it reads. A number in it moves by the same step at each read \
             of that thing, however long the wait, and not when another is read.",
            look.tool.name
        );
        judge.fail(&READ_ONLY, blaming(judge, look, message, looks.into_iter().chain([other])));
    }
}
