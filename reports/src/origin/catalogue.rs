//! What a bare server on each SDK does wrong. `catalogue/make.py` writes the file.

use crate::{Run, Sdk};
use mcproof_model::{Revision, Transport};
use serde::Deserialize;
use std::{collections::BTreeSet, sync::LazyLock};

/// A server is taken for one on an SDK if it has at least so many of its wordings, and they are half of its own.
const MIN_SHARED_WORDINGS: usize = 2;

static RELEASES: LazyLock<Vec<Release>> =
    LazyLock::new(|| serde_json::from_str(include_str!("catalogue.json")).expect("the catalogue is valid"));

/// The releases of one line are listed from the oldest to the newest.
#[derive(Deserialize)]
pub struct Release {
    #[serde(flatten)]
    pub sdk: Sdk,
    /// A user upgrades within a line, although its package may be renamed.
    line: String,
    /// Lines of one language may share code.
    language: String,
    wordings: BTreeSet<u32>,
    pub faults: Vec<Fault>,
    /// Of the rules that any release breaks, those that this one passes.
    passes: Vec<(String, Revision, Transport)>,
}

#[derive(Deserialize)]
pub struct Fault {
    pub rule: String,
    pub trigger: String,
    pub message: String,
    pub subjects: Vec<String>,
    /// A bare server has shown the same while a handler of its own ran, so an author's code can do this too.
    pub may_be_own: bool,
}

/// The SDK of a server, with the releases in the catalogue that are most like it.
pub struct Identified {
    pub sdk: Sdk,
    pub releases: Vec<&'static Release>,
}

pub fn identify(runs: &[Run]) -> Option<Identified> {
    match runs.iter().find_map(|run| run.sdk.as_ref()) {
        Some(sdk) => Some(Identified { sdk: sdk.clone(), releases: releases_around(sdk) }),
        None => by_wordings(&runs.iter().flat_map(|run| &run.wordings).copied().collect()),
    }
}

/// The release itself, or else the nearest on each side of it that have its major version.
fn releases_around(sdk: &Sdk) -> Vec<&'static Release> {
    let version = numbers(sdk);
    let of_package = || RELEASES.iter().filter(|release| release.sdk.name == sdk.name);
    let alike = || of_package().filter(|release| numbers(&release.sdk).first() == version.first());

    let older = alike().rfind(|release| numbers(&release.sdk) <= version);
    let newer = alike().find(|release| numbers(&release.sdk) >= version);
    older.into_iter().chain(newer).collect()
}

fn by_wordings(wordings: &BTreeSet<u32>) -> Option<Identified> {
    let shared = |release: &Release| release.wordings.intersection(wordings).count();
    let most = RELEASES.iter().map(shared).max()?;
    let releases: Vec<_> = RELEASES.iter().filter(|release| shared(release) == most).collect();

    let is_clear = releases.iter().all(|release| release.language == releases[0].language);
    let sdk = Sdk { name: releases[0].sdk.name.clone(), version: None };
    (is_clear && most >= MIN_SHARED_WORDINGS && most * 2 >= wordings.len()).then_some(Identified { sdk, releases })
}

fn numbers(sdk: &Sdk) -> Vec<u32> {
    let parts = sdk.version.iter().flat_map(|version| version.split(['.', '-']));
    parts.map_while(|part| part.parse().ok()).collect()
}

impl Identified {
    /// The first later release of its line from which on the rule is passed.
    pub fn fixed_in(&self, rule: &str, run: &Run) -> Option<Sdk> {
        let known = self.releases.first()?;
        let line = RELEASES.iter().filter(|release| release.line == known.line);
        let later: Vec<_> = line.skip_while(|release| !std::ptr::eq(*release, *known)).collect();

        let passes = |release: &&&Release| {
            let is_here = |(id, revision, transport): &(String, Revision, Transport)| {
                id == rule && revision.era() == run.revision.era() && *transport == run.transport
            };
            let is_later = release.sdk.name != self.sdk.name || numbers(&release.sdk) > numbers(&self.sdk);
            is_later && release.passes.iter().any(is_here)
        };
        later.iter().rev().take_while(passes).last().map(|release| release.sdk.clone())
    }

    /// Whether a bare server on any release in its language has broken the rule.
    pub fn may_break(&self, rule: &str) -> bool {
        let Some(known) = self.releases.first() else { return true };
        let releases = RELEASES.iter().filter(|release| release.language == known.language);
        releases.flat_map(|release| &release.faults).any(|fault| fault.rule == rule)
    }
}
