//! Judges what can be seen of a protected server with no token: its challenge and its metadata.

use crate::{
    Error,
    commands::{Watch, end_early},
    config::{Config, Revisions},
    inside::Launch,
    run::{Author, Dialect, Findings, Interpreter, conclude},
};
use mcproof_model::{Revision, Transport, Verdict, rules::server::authorization::METADATA_SERVED};
use mcproof_reports::Report;
use mcproof_scenarios::suite::STRANGER;
use std::rc::Rc;

/// `why` says that a token is needed. It is the error if the server shows no sign of OAuth.
pub async fn check(config: &Config, watch: &Watch, why: String, report: &mut Report) -> Result<(), Error> {
    // Which revisions the server speaks is behind the token too.
    let revision = if let Revisions::Only(only) = config.revisions { only } else { Revision::NEWEST_LEGACY };
    let dialect = Dialect { revision, transport: Transport::Http, launch: Launch::Watched, facts: Default::default() };
    let mut interpreter =
        Interpreter::new(Rc::new(Config { is_stranger: true, ..config.clone() }), dialect, Author::Mcproof);

    // Whatever has been seen by a halt still counts.
    watch.guard(interpreter.steps(&STRANGER.scenario().steps)).await;
    conclude(interpreter, Findings::default(), report).await;

    let has_metadata = |run: &mcproof_reports::Run| run.verdicts.get(METADATA_SERVED.id) >= Some(&Verdict::Pass);
    if !report.runs.iter().any(has_metadata) {
        return Err(Error::Unauthorized(why));
    }

    report.jobs[0].note_runs(&report.runs);
    end_early(report, format!("Only the challenge and the metadata were tested, because {why}."));
    Ok(())
}
