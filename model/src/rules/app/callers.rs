//! What one tool keeps from a caller, no other gives away.

use super::blaming;
use crate::{
    complaints::mentions,
    rule::prelude::*,
    rules::Judge,
    things::{Exchange, Purpose, Standing, Story},
};

/// Words by which a server says that a thing is someone else's.
const DENIALS: [&str; 8] = ["forbidden", "denied", "permission", "not your", "belong", "access", "authoriz", "private"];

pub static KEPT_APART: Rule = Rule {
    id: "app/callers-kept-apart",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: &[Transport::Http, Transport::Sse],
    clause: Clause::At("server/tools#security-considerations"),
    need: Need::OtherCaller("--call with a tool that creates a thing and one that reads it"),
    summary: "A caller who is refused a thing by one tool is not given it by another. Data that every tool shares \
              does not count.",
    fix: "Check the owner in one place, through which every tool, search and resource gets its data.",
};

pub(super) fn on_exchange(judge: &mut Judge, story: &Story, latest: &Exchange) {
    let concerned = latest.about.iter().chain(&latest.shown).filter_map(|thing| story.get(*thing));

    for thing in concerned.filter(|thing| thing.caller != latest.caller) {
        let foreign = || story.all().filter(|other| other.number > thing.number && other.caller == latest.caller);
        let Some((refusal, owners_look)) =
            foreign().find_map(|other| Some((other, served_to_owner(story, thing, other)?)))
        else {
            continue;
        };

        // Each caller may have a thing of its own under the same name.
        let makes = |write: &Exchange| write.tool.purpose == Purpose::Creates || write.tool.stores();
        if foreign().any(|write| write.has_written() && makes(write) && !write.quoted.is_empty()) {
            continue;
        }

        // The owner may have shared the thing since.
        let is_unshared = story
            .between(thing, latest)
            .all(|write| !write.has_written() || write.is_creation || write.caller == latest.caller);
        let gives = |other: &&Exchange| {
            other.shows(thing) || other.has_written() && other.is_about(thing) && other.tool.updates()
        };

        match foreign().find(gives) {
            Some(leak) if is_unshared => {
                let (refuser, giver) = (&refusal.tool.name, &leak.tool.name);
                let deed = if leak.shows(thing) { "shows it to" } else { "lets it be changed by" };
                let message = format!(
                    "{refuser:?} refuses the second caller a thing of the first, but {giver:?} {deed} that caller."
                );
                judge.fail(&KEPT_APART, blaming(judge, leak, message, [thing, owners_look, refusal, leak]));
            }
            None if latest.number != refusal.number => judge.pass(&KEPT_APART),
            _ => {}
        }
    }
}

/// If the exchange is a refusal to read the thing: the same read, as the server has served it to the owner.
fn served_to_owner<'a>(story: &'a Story, thing: &Exchange, refusal: &Exchange) -> Option<&'a Exchange> {
    let is_denied = match refusal.answer.standing {
        Standing::Absent => refusal.quoted.is_empty() || refusal.answer.is_error,
        Standing::Refused => mentions(&refusal.answer.text, DENIALS),
        Standing::Served | Standing::Unread => false,
    };
    if !is_denied || !refusal.tool.reads() || !refusal.is_about(thing) || !refusal.is_named_for(thing) {
        return None;
    }

    let is_same = |look: &&Exchange| look.caller == thing.caller && look.shape == refusal.shape && look.is_about(thing);
    story.looks_before(refusal).find(is_same).filter(|look| look.shows(thing))
}
