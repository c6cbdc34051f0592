//! The folder in which trails are kept, for the next run and for the jobs and shards that share it.

use super::trail::Trail;
use crate::files;
use mcproof_model::Digest;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const FORMAT: u32 = 1;
const MAX_FILES: usize = 5000;
const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct File {
    format: u32,
    calls: Trail,
}

pub struct Corpus {
    folder: PathBuf,
    /// The files that have been read or written.
    known: BTreeSet<PathBuf>,
    /// What has gone wrong, for the report. The corpus is only a head start, so the run goes on.
    pub notes: BTreeSet<String>,
}

impl Corpus {
    pub fn below(out: &Path) -> Self {
        Self { folder: out.join("corpus"), known: BTreeSet::new(), notes: BTreeSet::new() }
    }

    /// The trails that others have put there since the last call.
    pub fn take_new(&mut self) -> Vec<Trail> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let paths: BTreeSet<_> = entries.map(|entry| entry.path()).collect();

        let mut trails = Vec::new();
        for path in paths.into_iter().filter(|path| path.extension().is_some_and(|extension| extension == "json")) {
            if self.known.len() >= MAX_FILES || !self.known.insert(path.clone()) {
                continue;
            }

            match read(&path) {
                Some(trail) => trails.push(trail),
                None => drop(
                    self.notes
                        .insert(format!("{} is no sequence of format {FORMAT}, and was left out.", path.display())),
                ),
            }
        }
        trails
    }

    /// The same trail gets the same name, whoever saves it.
    pub fn save(&mut self, trail: &Trail) {
        let file = File { format: FORMAT, calls: trail.clone() };
        let text = serde_json::to_string(&file).expect("a trail is plain JSON") + "\n";

        let path = self.folder.join(format!("{:016x}.json", Digest::of(&text).0));
        if self.known.insert(path.clone()) && files::write(&path, &text).is_err() {
            self.notes.insert(format!("The fuzzer's sequences could not be saved in {}.", self.folder.display()));
        }
    }
}

fn read(path: &Path) -> Option<Trail> {
    let text = files::text(path, MAX_FILE_BYTES, "a sequence").ok()?;
    let File { format, calls } = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    (format == FORMAT && !calls.is_empty()).then_some(calls)
}
