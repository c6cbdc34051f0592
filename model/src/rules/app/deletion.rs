//! A thing that was deleted is gone from every view, or from none.

use super::{blaming, patience, presence::is_whole};
use crate::{
    rule::prelude::*,
    rules::Judge,
    things::{Exchange, Purpose, Standing, Story, marked},
    timeless::without_times,
};

/// Words by which a tool says that what it deletes is kept somewhere.
pub(super) const KEEPS: &[&str] = &["soft", "trash", "archiv", "restor", "recycle", "undo ", "hide", "hidden"];

pub static STAYS_DELETED: Rule = Rule {
    id: "app/deleted-stays-deleted",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#calling-tools"),
    need: Need::Tool("creates a thing, one that reads it and one that deletes it"),
    summary: "A deleted thing is not gone from one view and served unchanged by another. A thing that is kept and \
              shown as deleted does not count.",
    fix: "Remove the thing from every cache and index when it is deleted.",
};

pub(super) fn on_look(judge: &mut Judge, story: &Story, look: &Exchange) {
    let is_deletion = |write: &&Exchange| write.tool.purpose == Purpose::Deletes;
    let Some(deletion) = story.all().rev().find(|exchange| exchange.has_written()).filter(is_deletion) else { return };
    let Some(thing) = deleted_by(story, deletion).filter(|thing| look.is_plain() && look.is_named_for(thing)) else {
        return;
    };

    let earlier = story.looks_before(deletion).find(|earlier| earlier.view == look.view);
    let Some(before) = earlier.filter(|before| before.shows(thing)) else { return };
    if !look.shows(thing) {
        return judge.pass(&STAYS_DELETED);
    }
    if deletion.tool.mentions(KEEPS) || portrait(before, thing) != portrait(look, thing) {
        return;
    }

    let Some(denial) = denial(story, thing, deletion) else { return };
    if patience::has_run_out(judge, &STAYS_DELETED, deletion, look) {
        let (deleter, reader, denier) = (&deletion.tool.name, &look.tool.name, &denial[0].tool.name);
        let message =
            format!("After {deleter:?}, {reader:?} still serves the thing unchanged, while for {denier:?} it is gone.");

        let found = blaming(judge, look, message, [thing, before, deletion, look].into_iter().chain(denial));
        judge.fail(&STAYS_DELETED, found);
    }
}

/// The thing that the call deletes, and not merely takes something from.
fn deleted_by<'a>(story: &'a Story, deletion: &Exchange) -> Option<&'a Exchange> {
    let thing = story.get(*deletion.about.last()?)?;
    (deletion.is_named_for(thing) && deletion.is_plain()).then_some(thing)
}

/// What a look shows of the thing: all of a getter's answer, or the thing's items in a list.
fn portrait(look: &Exchange, thing: &Exchange) -> String {
    if look.is_about(thing) {
        return without_times(&look.answer.text);
    }

    let is_own = |item: &String| marked::tokens(item).any(|token| thing.given.iter().any(|given| given.token == token));
    without_times(&look.answer.items().into_iter().filter(is_own).collect::<String>())
}

/// An exchange that says that the thing is gone, and then any that shows why its word counts.
fn denial<'a>(story: &'a Story, thing: &Exchange, deletion: &Exchange) -> Option<Vec<&'a Exchange>> {
    let mut later = story.all().rev().take_while(|exchange| exchange.number > deletion.number);

    if let Some(again) =
        later.clone().find(|again| again.view == deletion.view && again.answer.standing == Standing::Absent)
    {
        return Some(vec![again]);
    }

    later.find_map(|look| {
        let is_miss = if look.is_about(thing) { look.answer.standing == Standing::Absent } else { is_whole(look) };
        if !look.is_look() || look.shows(thing) || !is_miss {
            return None;
        }
        let before = story.looks_before(deletion).find(|before| before.view == look.view && before.shows(thing))?;
        Some(vec![look, before])
    })
}
