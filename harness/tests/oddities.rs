//! No legal oddity of the reference server raises a finding. `MCPROOF_REPEAT=200` runs each case that often.

mod reference;

use libtest_mimic::Trial;
use mcproof_model::{Revision, Transport, reference::variations};
use reference::{Subject, open_stage};
use std::process::ExitCode;

fn main() -> ExitCode {
    let repeat = std::env::var("MCPROOF_REPEAT").map_or(1, |count| count.parse().expect("MCPROOF_REPEAT is a number"));
    let mut trials = Vec::new();
    for oddity in variations() {
        for revision in [Revision::NEWEST_LEGACY, Revision::NEWEST] {
            trials.push(Trial::test(format!("{} {revision}", oddity.name), move || {
                let subject = Subject::new(open_stage(revision, Transport::Stdio), &["--oddity", oddity.name])?;
                (0..repeat).try_for_each(|_: u32| subject.expect_clean())
            }));
        }
    }
    reference::run(trials)
}
