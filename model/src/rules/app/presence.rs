//! A thing that was created is in its getter and its list.
//!
//! Which tool gets or lists which things is only a guess, and a list may have a filter that nobody asked for. So a thing
//! counts as missing only from a view that has shown another thing which was created in the same way.

use super::{blaming, lost_writes::NO_LOST_WRITE, patience, reads_back::READS_BACK};
use crate::{
    naming::says,
    rules::Judge,
    things::{Exchange, Standing, Story},
    wire,
};

/// A store may drop its oldest things, so only this many of the latest are looked for.
const LATEST_THINGS: usize = 4;
/// A list that takes no limit is taken to have none below this size, apart from the next.
const SMALLEST_SILENT_LIMIT: u64 = 10;
const SMALL_LIMIT: usize = 5;
/// With such a parameter, a call may rightly store nothing, or not for long.
const FLEETING: &str = "dry preview validate simulate ttl expires expiry expire expiration";

pub(super) fn on_look(judge: &mut Judge, story: &Story, look: &Exchange) {
    if !look.is_plain() {
        return;
    }

    for thing in story.things().rev().take(LATEST_THINGS) {
        let is_fleeting = wire::members(&thing.arguments).any(|(name, _)| says(name, FLEETING));
        if thing.caller != look.caller || is_fleeting || !story.is_undisturbed(thing, thing, look) {
            continue;
        }

        if look.shows(thing) {
            judge.pass(&READS_BACK);
            if !thing.is_alone {
                judge.pass(&NO_LOST_WRITE);
            }
        } else if let Some((other, witness)) = witness(story, thing, look) {
            on_missing(judge, story, thing, look, [other, witness]);
        }
    }
}

/// Another thing, and a look like this one that has shown it.
fn witness<'a>(story: &'a Story, thing: &Exchange, look: &Exchange) -> Option<(&'a Exchange, &'a Exchange)> {
    let is_getter = look.is_about(thing);
    let is_miss = if is_getter {
        look.answer.standing == Standing::Absent || shows_another(story, look, thing)
    } else {
        look.about.iter().all(|parent| thing.about.contains(parent)) && is_whole(look)
    };
    if !is_miss {
        return None;
    }

    let is_like = |other: &Exchange, witness: &Exchange| {
        if is_getter {
            other.tool.name == thing.tool.name && witness.shape == look.shape && witness.is_about(other)
        } else {
            other.shape == thing.shape && other.about == thing.about && witness.view == look.view
        }
    };

    story.all().rev().filter(|witness| witness.is_look()).find_map(|witness| {
        let mut shown = witness.shown.iter().filter_map(|other| story.get(*other));
        let other = shown.find(|other| {
            other.number != thing.number && is_like(other, witness) && story.is_undisturbed(other, other, witness)
        })?;
        Some((other, witness))
    })
}

/// Whether a getter has answered with another thing of the same kind.
fn shows_another(story: &Story, look: &Exchange, thing: &Exchange) -> bool {
    let mut shown = look.shown.iter().filter_map(|other| story.get(*other));
    look.quoted.is_empty() && look.is_named_for(thing) && shown.any(|other| other.tool.name == thing.tool.name)
}

/// Whether a list has all that it would ever show.
pub(super) fn is_whole(list: &Exchange) -> bool {
    let (answer, paging) = (&list.answer, &list.tool.paging);
    let size = answer.items().len() as u64;
    if list.tool.selects() || answer.has_more() == Some(true) {
        return false;
    }

    let asked = paging.limit.as_ref().and_then(|name| list.arguments[name].as_u64());
    match asked.or(paging.default_limit) {
        // A server may lower a limit to a round number without saying so.
        Some(limit) => {
            size < limit && (size == 0 || !(answer.entries().len() as u64).is_multiple_of(SMALLEST_SILENT_LIMIT))
        }
        None if paging.limit.is_some() || paging.position.is_some() => answer.has_more() == Some(false) || size <= 2,
        None => size < SMALLEST_SILENT_LIMIT && answer.entries().len() != SMALL_LIMIT,
    }
}

fn on_missing(judge: &mut Judge, story: &Story, thing: &Exchange, look: &Exchange, control: [&Exchange; 2]) {
    let rivals: Vec<_> = story.all().filter(|other| other.has_written() && other.overlaps(thing)).collect();
    let rule = if rivals.is_empty() { &READS_BACK } else { &NO_LOST_WRITE };

    // A view that misses things which were created one by one proves nothing of those that were created together.
    let is_explained = !rivals.is_empty() && judge.has_failed(&READS_BACK);
    if is_explained || !patience::has_run_out(judge, rule, thing, look) {
        return;
    }

    let (writer, reader) = (&thing.tool.name, &look.tool.name);
    let cited = control.into_iter().chain([thing, look]).chain(rivals.iter().copied());
    let found = if rivals.is_empty() {
        let message =
            format!("{writer:?} created a thing that {reader:?} does not show, although it shows another like it.");
        blaming(judge, look, message, cited)
    } else {
        let calls = rivals.len() + 1;
        let message = format!(
            "{calls} calls of {writer:?} in flight together all succeeded, but {reader:?} lacks what one created."
        );
        blaming(judge, thing, message, cited)
    };
    judge.fail(rule, found);
}
