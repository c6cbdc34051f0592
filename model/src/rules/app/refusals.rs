//! A call that is refused stores nothing.

use super::blaming;
use crate::{
    complaints::mentions,
    naming::is_about,
    rule::prelude::*,
    rules::Judge,
    things::{Exchange, Story},
    wire,
};

/// Words by which a failure says that some of the work was done.
const PARTLY: [&str; 5] = ["partial", " but ", "succeeded", "saved as", "timed out"];
/// Words for a view of what the server has been asked.
const RECORDS: &[&str] = &["audit", "activity", "event", "attempt", "reject", "refus", "fail", "error"];

pub static NO_EFFECT: Rule = Rule {
    id: "app/failure-has-no-effect",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#error-handling"),
    need: Need::Tool("refuses to store something, and one that would show it"),
    summary: "A call that is refused leaves nothing behind. A model corrects such a call and makes it again, and \
              then there are two. Logs and counters do not count.",
    fix: "Check everything before the first write, or undo the write when a later step fails.",
};

pub(super) fn on_look(judge: &mut Judge, story: &Story, look: &Exchange) {
    let is_record = is_about(&look.tool.name) || look.tool.mentions(RECORDS);
    if is_record || !look.answer.is_served() {
        return;
    }

    let is_refused = |write: &&Exchange| write.writes() && write.answer.is_error && !write.given.is_empty();
    for refused in story.all().filter(is_refused) {
        let thing = refused.about.last().and_then(|thing| story.get(*thing));
        let is_its_view = look.is_named_for(refused) || thing.is_some_and(|thing| look.shows(thing));
        let is_resent = || {
            let has_its_text = |later: &Exchange| {
                later.given.iter().any(|again| refused.given.iter().any(|given| given.token == again.token))
            };
            story.between(refused, look).any(|later| later.writes() && has_its_text(later))
        };

        if !is_its_view || look.answer.text.contains(&refused.tool.name) {
            continue;
        }
        if !look.shows_text_of(refused) {
            if !look.shown.is_empty() {
                judge.pass(&NO_EFFECT);
            }
        } else if !mentions(&refused.answer.text, PARTLY) && !is_resent() {
            let (writer, reader) = (&refused.tool.name, &look.tool.name);
            let words = wire::clip(&refused.answer.text, 80);
            let message =
                format!("{writer:?} refused a call ({words:?}), but {reader:?} shows what that call brought.");
            judge.fail(&NO_EFFECT, blaming(judge, refused, message, [refused, look]));
        }
    }
}
