//! A tool that says that it only adds takes nothing away.

use super::{blaming, deletion::KEEPS};
use crate::{
    naming::is_among,
    rule::prelude::*,
    rules::Judge,
    things::{Exchange, Purpose, Standing, Story},
};

/// A tool that creates, or has such a verb, is not asked to replace anything. One that updates a field is, and does not count.
const ADDS: &str = "append copy duplicate clone move";
/// After such a call a thing is rightly somewhere else.
const MOVES: &str = "move rename transfer archive close complete finish cancel stop return";

pub static HINT_HONEST: Rule = Rule {
    id: "invariant/destructive-hint-honest",
    side: Side::Server,
    levels: &[(Level::Invariant, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Tool("has `destructiveHint: false`, and something that would show a loss"),
    summary: "A tool with `destructiveHint: false` does not remove or overwrite what was there, apart from a field \
              that it is asked to update. Hosts run such tools with less care.",
    fix: "Set `destructiveHint: true`, or refuse to replace what exists.",
};

pub(super) fn on_look(judge: &mut Judge, story: &Story, after: &Exchange) {
    let Some(before) = story.previous_look(after) else { return };
    let Some(thing) = before.about.last().and_then(|thing| story.get(*thing)).filter(|thing| before.shows(thing))
    else {
        return;
    };
    let [write] = story.writes_between(before, after)[..] else { return };
    if !write.tool.claims_harmless || !after.is_named_for(thing) || !after.is_plain() || write.tool.mentions(KEEPS) {
        return;
    }

    let is_removed = after.answer.standing == Standing::Absent && after.answer.is_error;
    let is_lost = |token| before.shows_token(token) && !after.shows_token(token);
    let is_overwritten = after.answer.is_served() && thing.given.iter().any(|given| is_lost(given.token));

    // New text in a write about the thing may be its new name.
    let may_have_moved = is_among(&write.tool.verb, MOVES) || write.is_about(thing) && !write.given.is_empty();
    let deed = if is_removed && !may_have_moved {
        "removed"
    } else if is_overwritten && (write.tool.purpose == Purpose::Creates || is_among(&write.tool.verb, ADDS)) {
        "overwrote"
    } else {
        if write.is_about(thing) {
            judge.pass(&HINT_HONEST);
        }
        return;
    };

    let (writer, reader) = (&write.tool.name, &after.tool.name);
    let message =
        format!("{writer:?} has `destructiveHint: false`, but it {deed} a thing that {reader:?} showed before.");
    judge.fail(&HINT_HONEST, blaming(judge, write, message, [before, write, after]));
}

/// A file in the scratch folder has lost its content during the latest call.
pub(super) fn on_file_lost(judge: &mut Judge, path: &str) {
    let Some(write) = judge.story().and_then(|story| story.all().next_back()) else { return };
    let tool = &write.tool;

    if tool.claims_harmless && write.is_alone && !tool.updates() && !is_among(&tool.verb, MOVES) {
        let message =
            format!("{:?} has `destructiveHint: false`, but it removed or overwrote the file {path}.", tool.name);
        judge.fail(&HINT_HONEST, blaming(judge, write, message, []));
    }
}
