//! The server's own code. An SDK turns its user's mistakes into legal results, so these rules are not clauses of the
//! specification. Each is broken only where the server contradicts itself.
//!
//! Most of them read the [story](crate::things::Story) of a process, whenever a look has been added to it.

pub mod callers;
pub mod deletion;
pub mod destruction;
pub mod exceptions;
pub mod keeps_working;
pub mod leaks;
pub mod lost_writes;
pub mod pages;
pub mod property;
pub mod reads_back;
pub mod refusals;
pub mod responsiveness;
pub mod runtime_errors;

pub(crate) mod failed_calls;
pub(crate) mod patience;

mod hints;
mod presence;

use crate::{
    Level, Method, Notice, Rule,
    finding::{Breach, breach},
    protocol::Response,
    rules::Judge,
    things::Exchange,
};

pub static RULES: &[&Rule] = &[
    &exceptions::NO_EXCEPTION,
    &keeps_working::KEEPS_WORKING,
    &reads_back::READS_BACK,
    &deletion::STAYS_DELETED,
    &lost_writes::NO_LOST_WRITE,
    &refusals::NO_EFFECT,
    &pages::ADD_UP,
    &callers::KEPT_APART,
    &responsiveness::STAYS_RESPONSIVE,
    &leaks::NO_LEAK,
    &destruction::HINT_HONEST,
    &property::PROPERTY,
];

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    failed_calls::on_response(judge, response);
    exceptions::on_response(judge, response);
    responsiveness::on_response(judge, response);

    let Some(story) = judge.story() else { return };
    let Some(exchange) = story.ended_by(response.request, judge.mark) else { return };
    // This look is no longer due, unless a rule below asks for it again.
    patience::on_exchange(judge, exchange);
    if response.answers(Method::CallTool) {
        keeps_working::on_call(judge, exchange);
    }
    callers::on_exchange(judge, story, exchange);
    lost_writes::on_creation(judge, story, exchange);

    if exchange.is_look() {
        reads_back::on_look(judge, story, exchange);
        presence::on_look(judge, story, exchange);
        deletion::on_look(judge, story, exchange);
        lost_writes::on_look(judge, story, exchange);
        refusals::on_look(judge, story, exchange);
        pages::on_look(judge, story, exchange);
        destruction::on_look(judge, story, exchange);
        hints::on_look(judge, story, exchange);
    }
}

pub(crate) fn on_notice(judge: &mut Judge, notice: &Notice) {
    match notice {
        Notice::Exception(exception) => exceptions::on_exception(judge, exception),
        Notice::Usage(usage) => leaks::on_usage(judge, *usage),
        Notice::FileLost { path } => destruction::on_file_lost(judge, path),
        Notice::Property { name, failure } => property::on_outcome(judge, name, failure.as_deref()),
        Notice::Visit(_) | Notice::ClientEnded { .. } => {}
    }
}

/// A failure that is this tool's to mend, with the exchanges that show it and those that made the things they name.
fn blaming<'a>(
    judge: &Judge,
    culprit: &Exchange,
    message: String,
    cited: impl IntoIterator<Item = &'a Exchange>,
) -> Breach {
    let mut found = breach(message).about(&culprit.tool.name).citing(culprit.marks()).at("/result");
    // The URI of a resource has the id of a thing in it, which is another each time.
    found = found.facet(culprit.tool.name.split(':').next().unwrap_or_default());

    for exchange in cited {
        let things = exchange.about.iter().filter_map(|thing| judge.story()?.get(*thing));
        found = found.citing(things.chain([exchange]).flat_map(Exchange::marks));
    }

    // In a recording, clients that it does not show may have used the same data.
    if judge.connection.link.is_observed() { found.at_most(Level::Advice) } else { found }
}
