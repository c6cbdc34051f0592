//! The properties that the user has written. Whoever runs one tells the model how it went.

use crate::{finding::breach, rule::prelude::*, rules::Judge};

pub static PROPERTY: Rule = Rule {
    id: "app/property",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#calling-tools"),
    need: Need::Property,
    summary: "Each property that you have written holds for all generated values, and after any other requests.",
    fix: "Mend the server, or the property if it asks for too much.",
};

pub(super) fn on_outcome(judge: &mut Judge, name: &str, failure: Option<&str>) {
    let Some(failure) = failure else { return judge.pass(&PROPERTY) };

    let response = judge.story().and_then(|story| story.all().next_back()).map(|latest| latest.answered.mark);
    judge.fail(&PROPERTY, breach(format!("{name}: {failure}")).facet(name).citing(response));
}
