//! The author's files as the hooks have described them, and the places in them that have run.

use crate::{
    files,
    secrets::{holds_token, is_secret_name},
};
use mcproof_model::{CodeLine, wire};
use mcproof_reports::{Coverage, Sdk, text::slashed};
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

const MAX_SOURCE_BYTES: usize = 16 << 20;
const MAX_SHOWN_OF_LINE: usize = 200;

/// A statement, or a part of an expression that may be skipped.
#[derive(Debug, Deserialize)]
pub struct Site {
    line: usize,
    /// The strings and numbers that the code compares with there.
    constants: Vec<Value>,
    #[serde(skip)]
    has_run: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(usize);

/// The sites of a file are numbered in the order in which they stand in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SiteId {
    pub(super) file: FileId,
    pub(super) index: usize,
}

#[derive(Debug, Default)]
pub struct Code {
    /// The SDK that the code is written on.
    pub sdk: Option<Sdk>,
    files: Vec<(PathBuf, Vec<Site>)>,
    /// The lines of the files that have been read.
    sources: BTreeMap<PathBuf, Vec<String>>,
}

impl Code {
    /// Each start of the server describes its files again.
    pub(super) fn add_file(&mut self, path: &Path, sites: Vec<Site>) -> FileId {
        let is_same = |(known_path, known): &(PathBuf, Vec<Site>)| known_path == path && known.len() == sites.len();
        FileId(self.files.iter().position(is_same).unwrap_or_else(|| {
            self.files.push((path.into(), sites));
            self.files.len() - 1
        }))
    }

    pub(super) fn note_hits(&mut self, hits: &[SiteId]) {
        for hit in hits {
            self.files[hit.file.0].1[hit.index].has_run = true;
        }
    }

    pub(super) fn line(&mut self, path: &Path, line: usize) -> CodeLine {
        let source = self.sources.entry(path.into()).or_insert_with(|| {
            let text = files::text(path, MAX_SOURCE_BYTES, "a source file").unwrap_or_default();
            text.lines().map(|line| wire::clip(line.trim(), MAX_SHOWN_OF_LINE)).collect()
        });

        let text = source.get(line.wrapping_sub(1)).cloned().unwrap_or_default();
        CodeLine { file: shown_path(path), line, text }
    }

    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        let files = self.files.iter().enumerate();
        files.flat_map(|(file, (_, sites))| (0..sites.len()).map(move |index| SiteId { file: FileId(file), index }))
    }

    /// The sites that follow this one in its file. The branches that it decides on are the first of them.
    pub fn sites_after(&self, site: SiteId) -> impl Iterator<Item = SiteId> {
        (site.index + 1..self.files[site.file.0].1.len()).map(move |index| SiteId { index, ..site })
    }

    /// What the code compares with at a site. A password that is written into the code is left out, since what is sent
    /// ends up in reports.
    pub fn constants(&mut self, site: SiteId) -> Vec<Value> {
        let (path, sites) = &self.files[site.file.0];
        let Site { line, constants, .. } = &sites[site.index];
        if constants.is_empty() {
            return Vec::new();
        }

        let (path, line, mut constants) = (path.clone(), *line, constants.clone());
        let is_about_secret = is_secret_name(&self.line(&path, line).text);
        constants.retain(|constant| constant.as_str().is_none_or(|text| !is_about_secret && !holds_token(text)));
        constants
    }

    pub fn coverage(&self) -> Coverage {
        let mut coverage = Coverage::default();
        for (path, sites) in self.files.iter().filter(|(_, sites)| !sites.is_empty()) {
            let lines = coverage.0.entry(shown_path(path)).or_default();
            for site in sites {
                lines.add(site.line, site.has_run);
            }
        }
        coverage
    }
}

fn shown_path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    slashed(&path.strip_prefix(here).unwrap_or(path).to_string_lossy())
}
