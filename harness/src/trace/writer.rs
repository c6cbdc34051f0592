//! Writes a trace. Each line goes to the file in a single write, before its message is passed on, so a kill loses
//! nothing that the other side has seen.

use super::{
    line::Line,
    mask::Masker,
    reader,
    record::{About, Entry, Record},
};
use crate::{
    Error,
    files::{Destination, create_parent},
    secrets::Secrets,
};
use mcproof_model::EventKind;
use std::{
    fs::{File, OpenOptions},
    hash::{BuildHasher, RandomState},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

/// This much of an existing file is read to see whether it is a trace.
const INSPECTED_BYTES: u64 = 4096;

/// A trace, which any number of runs and processes may write to at once.
#[derive(Debug)]
pub struct TraceFile {
    path: PathBuf,
    output: Mutex<Output>,
}

#[derive(Debug)]
struct Output {
    /// `None` once a write has failed.
    file: Option<File>,
    masker: Masker,
}

/// What happens to the lines that a trace already has.
#[derive(Clone, Copy)]
enum OldLines {
    Keep,
    Remove,
}

impl TraceFile {
    /// Adds to a trace. This is for commands that a host starts again and again. `extra_names` are the names of members
    /// to mask, in addition to the usual ones.
    pub fn append(path: &Path, secrets: Secrets, extra_names: &[String]) -> Result<Arc<Self>, Error> {
        Self::open(path, Masker::new(secrets, extra_names), OldLines::Keep)
    }

    pub fn replace(path: &Path, secrets: Secrets) -> Result<Arc<Self>, Error> {
        Self::open(path, Masker::new(secrets, &[]), OldLines::Remove)
    }

    fn open(path: &Path, masker: Masker, old_lines: OldLines) -> Result<Arc<Self>, Error> {
        let file = open_for_appending(path, old_lines).map_err(|error| Error::file("write the trace", path, error))?;
        Ok(Arc::new(Self { path: path.into(), output: Mutex::new(Output { file: Some(file), masker }) }))
    }

    /// Returns an error if a write has failed, which means that the trace is incomplete.
    pub fn check_whole(&self) -> Result<(), Error> {
        match self.output().file {
            Some(_) => Ok(()),
            None => Err(Error::Output(format!("could not write the whole trace {}", self.path.display()))),
        }
    }

    /// Begins a run. It gets a random number, so that runs of different processes do not collide.
    pub fn begin(self: &Arc<Self>, mut about: About) -> Tracer {
        let run = RandomState::new().hash_one(std::process::id()) as u32;
        let tracer = Tracer { trace: self.clone(), run, began: Instant::now(), has_ended: AtomicBool::new(false) };

        tracer.write(Some(Duration::ZERO), 0, |masker| {
            about.target = masker.text(&about.target);
            Entry::Begin(about.into())
        });
        tracer
    }

    fn output(&self) -> MutexGuard<'_, Output> {
        self.output.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn open_for_appending(path: &Path, old_lines: OldLines) -> io::Result<File> {
    let destination = Destination::of(path);
    if !destination.is_file() {
        return destination.append();
    }

    // Only its owner may read a new trace.
    create_parent(path)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.create(true).append(true).open(path)?;
    if file.metadata()?.len() == 0 {
        return Ok(file);
    }

    let mut existing = File::open(path)?;
    if !is_trace(&mut existing)? {
        return Err(io::Error::other("the file holds something else, which would be spoilt"));
    }

    match old_lines {
        OldLines::Remove => {
            File::create(path)?;
        }
        // A kill may have cut the last line short.
        OldLines::Keep if !ends_in_newline(&mut existing)? => file.write_all(b"\n")?,
        OldLines::Keep => {}
    }
    Ok(file)
}

fn is_trace(file: &mut File) -> io::Result<bool> {
    let mut beginning = Vec::new();
    file.take(INSPECTED_BYTES).read_to_end(&mut beginning)?;
    Ok(reader::looks_like_trace(&beginning))
}

fn ends_in_newline(file: &mut File) -> io::Result<bool> {
    let mut last = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last)?;
    Ok(last == *b"\n")
}

/// Writes one run of a trace. If it is dropped before [`end`](Self::end), the run is marked as discarded.
#[derive(Debug)]
pub struct Tracer {
    trace: Arc<TraceFile>,
    run: u32,
    began: Instant,
    has_ended: AtomicBool,
}

impl Tracer {
    /// Writes an event that is happening now.
    pub fn observe(&self, connection: u32, event: &EventKind) {
        self.write(None, connection, |masker| Entry::Event(masker.event(event)));
    }

    /// Writes an event that the model was given, with the time that it had there.
    pub fn copy(&self, event: &mcproof_model::Event) {
        self.write(Some(event.at), event.connection.0, |masker| Entry::Event(masker.event(&event.kind)));
    }

    /// Ends the run. Any later event is ignored.
    pub fn end(&self) {
        self.write(None, 0, |_| Entry::End { discarded: false });
    }

    /// `at` is `None` for the present time, which is read under the lock so that the times in a run never go back.
    fn write(&self, at: Option<Duration>, connection: u32, entry: impl FnOnce(&mut Masker) -> Entry) {
        let output = &mut *self.trace.output();
        let Some(file) = &mut output.file else { return };
        if self.has_ended.load(Ordering::Relaxed) {
            return;
        }

        let at = at.unwrap_or_else(|| self.began.elapsed());
        let entry = entry(&mut output.masker);
        self.has_ended.store(matches!(entry, Entry::End { .. }), Ordering::Relaxed);

        // A failed write only stops the trace, because the conversation matters more than its record.
        if let Err(error) = file.write_all(&Line::write(&Record { run: self.run, at, connection, entry })) {
            writeln!(io::stderr(), "mcproof: the trace {} stops here: {error}", self.trace.path.display()).ok();
            output.file = None;
        }
    }
}

impl Drop for Tracer {
    fn drop(&mut self) {
        self.write(None, 0, |_| Entry::End { discarded: true });
    }
}
