//! Writes that are in flight together come to what they would in some order, one by one.
//!
//! The last writer may win. So a write counts as lost only if the same calls, one by one, have been seen to add up.

use super::{blaming, patience};
use crate::{
    rule::prelude::*,
    rules::Judge,
    things::{Exchange, Story},
};

pub static NO_LOST_WRITE: Rule = Rule {
    id: "app/no-lost-write",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#calling-tools"),
    need: Need::Tool("stores something, and one that reads it"),
    summary: "Calls that are in flight together and all succeed lose nothing that they would keep one by one. Hosts \
              run a model's tool calls in parallel.",
    fix: "Do not await between reading data and writing it back, or hold a lock across the two.",
};

/// Two things that were created together have two ids, if things that are created one by one do.
pub(super) fn on_creation(judge: &mut Judge, story: &Story, thing: &Exchange) {
    let id_of = |thing: &Exchange| thing.new_id.as_ref().map(|id| id.text.clone());
    if thing.is_alone || thing.new_id.is_none() {
        return;
    }

    let siblings = || story.things().filter(|other| other.shape == thing.shape && other.about == thing.about);
    let Some(twin) = siblings().find(|other| other.overlaps(thing) && id_of(other) == id_of(thing)) else { return };

    let mut lone = siblings().filter(|other| other.is_alone && other.new_id.is_some());
    if let (Some(first), Some(second)) = (lone.next(), lone.next())
        && id_of(first) != id_of(second)
    {
        let (name, id) = (&thing.tool.name, id_of(thing).unwrap_or_default());
        let message =
            format!("Two calls of {name:?} in flight together both succeeded, and were given the same id {id:?}.");
        judge.fail(&NO_LOST_WRITE, blaming(judge, thing, message, [first, second, twin, thing]));
    }
}

pub(super) fn on_look(judge: &mut Judge, story: &Story, look: &Exchange) {
    check_texts(judge, story, look);
    check_counts(judge, story, look);
}

fn check_texts(judge: &mut Judge, story: &Story, look: &Exchange) {
    let Some(last) = story.all().rev().find(|exchange| exchange.has_written()) else { return };
    if last.is_alone || last.is_creation || last.about.is_empty() || !look.is_plain() {
        return;
    }

    let mut group: Vec<_> = story.all().filter(|other| other.writes() && other.overlaps(last)).collect();
    group.push(last);
    if !group.iter().all(|write| write.has_written() && !write.given.is_empty() && write.about == last.about) {
        return;
    }

    let Some(control) = control(story, &group, look) else { return };
    let kept = group.iter().filter(|write| look.shows_text_of(write)).count();
    if kept == group.len() {
        return judge.pass(&NO_LOST_WRITE);
    }

    if kept > 0 && patience::has_run_out(judge, &NO_LOST_WRITE, last, look) {
        let (calls, writer, reader) = (group.len(), &last.tool.name, &look.tool.name);
        let message = format!(
            "{calls} calls of {writer:?} in flight together all succeeded, but {reader:?} shows only {kept}. One by one, it \
             shows them all."
        );
        judge.fail(&NO_LOST_WRITE, blaming(judge, last, message, control.into_iter().chain(group).chain([look])));
    }
}

/// The same writes made one by one, and then a look like this one that shows them all.
fn control<'a>(story: &'a Story, group: &[&Exchange], look: &Exchange) -> Option<Vec<&'a Exchange>> {
    story.looks_before(group[0]).filter(|witness| witness.shape == look.shape).find_map(|witness| {
        let is_shown = |write: &&Exchange| write.is_alone && write.has_written() && witness.shows_text_of(write);
        let mut shown: Vec<_> = story.all().filter(is_shown).collect();
        let about = &shown.iter().rfind(|write| write.shape == group[0].shape)?.about;

        let mut control = Vec::new();
        for write in group {
            let index = shown.iter().position(|lone| lone.shape == write.shape && lone.about == *about)?;
            control.push(shown.remove(index));
        }
        control.push(witness);
        Some(control)
    })
}

/// Several equal calls together, and then two alone, with the same look before and after each. The calls alone come
/// last, to show that the number had not reached a limit.
fn check_counts(judge: &mut Judge, story: &Story, look: &Exchange) {
    let looks: Vec<_> = std::iter::successors(Some(look), |look| story.previous_look(look)).take(4).collect();
    let [last, second, first, start] = looks[..] else { return };

    let together = story.writes_between(start, first);
    let alone = [story.writes_between(first, second), story.writes_between(second, last)];
    let writes = || together.iter().chain(alone.iter().flatten()).copied();
    if together.len() < 2 || together.iter().any(|write| write.is_alone) || alone.iter().any(|writes| writes.len() != 1)
    {
        return;
    }
    if writes().any(|write| write.view != together[0].view) {
        return;
    }

    let numbers = [start, first, second, last].map(|look| look.answer.numbers());
    if numbers.iter().any(|others| others.len() != numbers[0].len()) {
        return;
    }

    let calls = together.len() as i128;
    let mut counted = Vec::new();
    for index in 0..numbers[0].len() {
        let [start, first, second, last] = numbers.each_ref().map(|numbers| i128::from(numbers[index]));
        let step = last - second;
        if step != 0 && second - first == step && (first - start) % step == 0 {
            counted.push(((first - start) / step, step));
        }
    }

    // A number that counts the looks moves once in each interval, so one that has counted every call outweighs it.
    if counted.iter().any(|(count, _)| *count == calls) {
        judge.pass(&NO_LOST_WRITE);
    } else if let Some((count, step)) = counted.into_iter().find(|(count, _)| (1..calls).contains(count))
        && let Some(still) = story.previous_look(start).filter(|still| still.answer.numbers() == numbers[0])
    {
        let (writer, reader) = (&together[0].tool.name, &look.tool.name);
        let message = format!(
            "Each call of {writer:?} moves a number in {reader:?} by {step}. {calls} calls in flight together all \
             succeeded, and moved it by {}.",
            count * step
        );
        judge.fail(&NO_LOST_WRITE, blaming(judge, together[0], message, writes().chain(looks).chain([still])));
    }
}
