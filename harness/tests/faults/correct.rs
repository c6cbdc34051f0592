//! `check` finds nothing in the correct server, nor in any of its legal variations.
//!
//! `MCPROOF_REPEAT=200` also runs each variation that often as a real process, to look for races.

use crate::{
    intended::is_intended,
    subject::{Mode, Subject, expect_none, is_design_advice, open_stage},
};
use libtest_mimic::{Failed, Trial};
use mcproof_model::{
    Level, Revision, Transport,
    reference::{Stage, variations},
};

const ERAS: [Revision; 2] = [Revision::NEWEST_LEGACY, Revision::NEWEST];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();

    for stage in stages() {
        let test = move |mode| expect_clean(&Subject::new(mode, stage, &[])?);
        trials.push(Mode::Simulated.trial(&name(stage), test));
        if is_in_process_sample(stage) {
            trials.push(Mode::Process.trial(&name(stage), test));
        }
    }

    let repeat = std::env::var("MCPROOF_REPEAT").map_or(0, |count| count.parse().expect("MCPROOF_REPEAT is a number"));
    for variation in variations() {
        for revision in ERAS {
            let name = format!("variation {} {revision}", variation.name);
            let test = move |mode, times: u32| {
                let subject =
                    Subject::new(mode, open_stage(revision, Transport::Stdio), &["--oddity", variation.name])?;
                (0..times).try_for_each(|_| expect_clean(&subject))
            };

            trials.push(Mode::Simulated.trial(&name, move |mode| test(mode, 1)));
            if repeat > 0 {
                trials.push(Mode::Process.trial(&name, move |mode| test(mode, repeat)));
            }
        }
    }
    trials
}

/// Every revision on each of its transports, and then the other ways of running the server.
fn stages() -> Vec<Stage> {
    let mut stages = Vec::new();
    for revision in Revision::ALL {
        stages.extend([Transport::Stdio, Transport::Http].map(|transport| open_stage(revision, transport)));
        if !revision.is_modern() {
            stages.push(open_stage(revision, Transport::Sse));
        }
    }

    for transport in [Transport::Stdio, Transport::Http] {
        stages.push(Stage { modern_only: true, ..open_stage(Revision::NEWEST, transport) });
        stages.extend(ERAS.map(|revision| Stage { fixtures: true, ..open_stage(revision, transport) }));
    }
    stages.extend(ERAS.map(|revision| Stage { tokens: true, ..open_stage(revision, Transport::Http) }));
    stages
}

/// Every revision on stdio, Streamable HTTP in both eras, and HTTP with SSE in the revision that it belongs to.
fn is_in_process_sample(stage: Stage) -> bool {
    let is_sampled = match stage.transport {
        Transport::Stdio => true,
        Transport::Http => ERAS.contains(&stage.revision),
        Transport::Sse => stage.revision == Revision::ALL[0],
    };
    is_sampled && stage == open_stage(stage.revision, stage.transport)
}

fn name(stage: Stage) -> String {
    let mut name = format!("clean {} {}", stage.revision, stage.transport.name());
    for (applies, word) in
        [(stage.modern_only, "modern-only"), (stage.tokens, "protected"), (stage.fixtures, "fixtures")]
    {
        if applies {
            name += &format!(" {word}");
        }
    }
    name
}

/// Fails if `check` finds anything graver than advice, or advises on the design.
fn expect_clean(subject: &Subject) -> Result<(), Failed> {
    let report = subject.report(&["check"])?;
    let unintended = report.findings.iter().filter(|finding| !is_intended(finding));
    expect_none(unintended.filter(|finding| finding.level != Level::Advice || is_design_advice(finding)))
}
