//! Writes a trace. Each line goes to the file in one write, before its message goes on, so a kill loses nothing.

use super::{
    line::{About, Entry, Line, Record},
    mask::Masker,
    reader,
};
use crate::{files::Destination, secrets::Secrets};
use mcproof_model::EventKind;
use std::{
    fs::{self, File, OpenOptions},
    hash::{BuildHasher, RandomState},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

/// A trace, which any number of runs and processes may write at once.
#[derive(Debug)]
pub struct TraceFile {
    path: PathBuf,
    /// `None` once a write has failed.
    state: Mutex<(Option<File>, Masker)>,
}

impl TraceFile {
    /// Adds to the trace, as a command has to that a host starts again and again. `names` are more secret members.
    pub fn append(path: &Path, secrets: Secrets, names: &[String]) -> Result<Arc<Self>, String> {
        Self::open(path, Masker::new(secrets, names), true)
    }

    pub fn replace(path: &Path, secrets: Secrets) -> Result<Arc<Self>, String> {
        Self::open(path, Masker::new(secrets, &[]), false)
    }

    fn open(path: &Path, masker: Masker, is_kept: bool) -> Result<Arc<Self>, String> {
        let open = || {
            let destination = Destination::of(path);
            if !destination.is_file() {
                return destination.append();
            }
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut options = OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            let mut file = options.create(true).append(true).open(path)?;
            if file.metadata()?.len() > 0 {
                let is_torn = inspect(path)?;
                if !is_kept {
                    File::create(path)?;
                } else if is_torn {
                    file.write_all(b"\n")?;
                }
            }
            io::Result::Ok(file)
        };
        let file = open().map_err(|error| format!("could not write the trace {}: {error}", path.display()))?;
        Ok(Arc::new(Self { path: path.into(), state: Mutex::new((Some(file), masker)) }))
    }

    /// An error if a write has failed, so that the trace lacks a part of what happened.
    pub fn check_whole(&self) -> Result<(), String> {
        match self.state.lock().unwrap_or_else(PoisonError::into_inner).0 {
            Some(_) => Ok(()),
            None => Err(format!("could not write the whole trace {}", self.path.display())),
        }
    }

    pub fn begin(self: &Arc<Self>, mut about: About) -> Tracer {
        let run = RandomState::new().hash_one(std::process::id()) as u32;
        let tracer = Tracer { file: self.clone(), run, began: Instant::now(), is_over: AtomicBool::new(false) };
        tracer.write(Some(Duration::ZERO), 0, |masker| {
            about.target = masker.text(&about.target);
            Entry::Begin(about.into())
        });
        tracer
    }
}

/// Refuses a file that holds something else, and says whether its last line was cut short.
fn inspect(path: &Path) -> io::Result<bool> {
    let (mut file, mut beginning, mut last) = (File::open(path)?, Vec::new(), [0]);
    Read::by_ref(&mut file).take(4096).read_to_end(&mut beginning)?;
    if !reader::looks_like_trace(&beginning) {
        return Err(io::Error::other("the file holds something else, which would be spoilt"));
    }
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last != *b"\n")
}

/// One run in a trace. If it is dropped before its end, it is marked as discarded.
#[derive(Debug)]
pub struct Tracer {
    file: Arc<TraceFile>,
    run: u32,
    began: Instant,
    is_over: AtomicBool,
}

impl Tracer {
    /// An event that happens now.
    pub fn observe(&self, connection: u32, kind: &EventKind) {
        self.write(None, connection, |masker| Entry::Event(masker.event(kind)));
    }

    /// An event that has its time from the model's clock.
    pub fn copy(&self, event: &mcproof_model::Event) {
        self.write(Some(event.at), event.connection.0, |masker| Entry::Event(masker.event(&event.kind)));
    }

    /// Nothing is written after it.
    pub fn end(&self) {
        self.write(None, 0, |_| Entry::End { discarded: false });
    }

    fn write(&self, at: Option<Duration>, connection: u32, entry: impl FnOnce(&mut Masker) -> Entry) {
        let (file, masker) = &mut *self.file.state.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(open) = file.as_mut().filter(|_| !self.is_over.load(Ordering::Relaxed)) else { return };
        let record =
            Record { run: self.run, at: at.unwrap_or_else(|| self.began.elapsed()), connection, entry: entry(masker) };
        self.is_over.store(matches!(record.entry, Entry::End { .. }), Ordering::Relaxed);
        // The conversation matters more than its record.
        if let Err(error) = open.write_all(&Line::write(&record)) {
            _ = writeln!(io::stderr(), "mcproof: the trace {} stops here: {error}", self.file.path.display());
            *file = None;
        }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.write(None, 0, |_| Entry::End { discarded: true });
    }
}
