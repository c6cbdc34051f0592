//! `readOnlyHint` and `idempotentHint`, on things that exist.
//!
//! The rules are those of [`crate::rules::effects::mutation`], whose trials need a fresh server each time that an effect
//! happens only once. Here a new thing does as well.

use super::blaming;
use crate::{
    Rule,
    rules::{
        Judge,
        effects::mutation::{CONTROL, IDEMPOTENT, READ_ONLY, TRIALS},
    },
    things::{Exchange, Story},
};

/// A count has to keep its step across this many looks.
const LOOKS: usize = 5;

pub(super) fn on_look(judge: &mut Judge, story: &Story, look: &Exchange) {
    check_trials(judge, story, look);
    check_count(judge, story, look);
}

/// A view that has held still for a while, and has then changed across one call that promises to change nothing.
struct Trial<'a> {
    rule: &'static Rule,
    suspect: &'a Exchange,
    /// The looks, and for a repeated call the first one.
    evidence: Vec<&'a Exchange>,
}

fn trial<'a>(story: &'a Story, after: &'a Exchange) -> Option<Trial<'a>> {
    let before = story.previous_look(after).filter(|before| before.answer.digest() != after.answer.digest())?;
    let control = story.previous_look(before).filter(|control| control.answer.digest() == before.answer.digest())?;
    if before.sent.at < control.answered.at + CONTROL || !story.writes_between(control, before).is_empty() {
        return None;
    }

    // A view that comes to show text which was stored earlier is catching up.
    if after.answer.tokens.iter().any(|token| !before.answer.has(*token)) {
        return None;
    }

    let is_controlled = |call: &Exchange| story.between(control, before).any(|earlier| earlier.view == call.view);
    let calls: Vec<_> = story.between(before, after).filter(|call| !is_controlled(call)).collect();
    let [suspect] = calls[..] else { return None };

    let mut evidence = vec![control, before, suspect, after];
    if suspect.tool.claims_read_only {
        return Some(Trial { rule: &READ_ONLY, suspect, evidence });
    }

    let first = story.all().rfind(|write| write.number < suspect.number && write.has_written())?;
    evidence.push(first);
    let is_repeat = suspect.tool.claims_idempotent && suspect.has_written() && first.view == suspect.view;
    is_repeat.then_some(Trial { rule: &IDEMPOTENT, suspect, evidence })
}

fn check_trials(judge: &mut Judge, story: &Story, look: &Exchange) {
    let Some(latest) = trial(story, look) else { return };
    let (rule, suspect) = (latest.rule, latest.suspect);

    let earlier = story.looks_before(look).filter(|earlier| earlier.shape == look.shape);
    let mut trials: Vec<_> = earlier.filter_map(|earlier| trial(story, earlier)).collect();
    trials.retain(|trial| trial.suspect.tool.name == suspect.tool.name);
    trials.truncate(usize::from(TRIALS) - 1);
    trials.push(latest);
    if trials.len() < TRIALS.into() {
        return;
    }

    let name = &suspect.tool.name;
    let act = if rule == &READ_ONLY {
        "A call of the read-only tool"
    } else {
        "A second, identical call of the idempotent tool"
    };
    let message = format!(
        "{act} {name:?} changed what {:?} shows, in {TRIALS} trials. That held still for longer with no such call.",
        look.tool.name
    );
    judge.fail(rule, blaming(judge, suspect, message, trials.into_iter().flat_map(|trial| trial.evidence)));
}

/// A number that moves at each call may only number the requests. One that moves for the thing that is read, and not
/// while another is, has been stored with that thing.
fn check_count(judge: &mut Judge, story: &Story, look: &Exchange) {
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
