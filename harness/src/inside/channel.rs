//! The folder through which the hook in one server speaks. It needs no port, and none of the server's streams.
//!
//! - The hook appends a line of JSON to `events` for each [`Event`], before the server goes on.
//! - Each process has a hit map, a file with a byte for each site. The hook sets it when the site runs, and mcproof
//!   clears it.
//! - Node.js fills its map only when it exits or is asked to. mcproof asks by setting the first byte, and the hook
//!   clears that when it has done.

use super::{
    Hooks, Launch, SiteId,
    code::{FileId, Site},
    private_folder,
};
use mcproof_model::{Exception, Raiser, limits};
use mcproof_reports::Sdk;
use serde::Deserialize;
use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    ffi::OsString,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, Write},
    path::PathBuf,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

/// How long a hook has to fill its map. The first time, it reads the author's scripts.
const TIME_TO_ANSWER: Duration = Duration::from_secs(1);
const ANSWER_POLL: Duration = Duration::from_millis(1);
const MAX_MAP_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    /// A file of the author's has been loaded. Its sites have the bytes of the map from `first` on.
    File {
        path: PathBuf,
        map: String,
        first: usize,
        sites: Vec<Site>,
    },
    Exception {
        text: String,
        path: PathBuf,
        line: usize,
        raiser: Raiser,
        escaped: bool,
    },
    /// An SDK has been loaded. One that builds on another is loaded first.
    Sdk(Sdk),
    /// The server is a fork.
    Forked,
    /// This map has to be asked for.
    Asks {
        map: String,
    },
}

pub struct Channel {
    hooks: Arc<Hooks>,
    launch: Launch,
    heard: RefCell<Heard>,
    // It comes last, since Windows removes no folder with an open file.
    folder: TempDir,
}

struct Heard {
    events: BufReader<File>,
    /// The start of a line that the hook is still writing.
    line: Vec<u8>,
    exceptions: VecDeque<Exception>,
    maps: BTreeMap<String, HitMap>,
    is_fork: bool,
}

struct HitMap {
    file: File,
    /// Each of the author's files, with the place of its first byte and the number of its sites.
    spans: Vec<(FileId, usize, usize)>,
    must_be_asked: bool,
}

impl Channel {
    pub(super) fn open(hooks: Arc<Hooks>, launch: Launch) -> io::Result<Self> {
        let folder = private_folder(hooks.folder.path(), "server-")?;
        let events = BufReader::new(File::create_new(folder.path().join("events"))?);

        let (line, exceptions, maps, is_fork) = Default::default();
        Ok(Self { hooks, launch, heard: RefCell::new(Heard { events, line, exceptions, maps, is_fork }), folder })
    }

    /// The variables to start the server with. `given` has the values that it would get otherwise.
    pub fn variables(&self, given: impl Fn(&str) -> Option<OsString>) -> Vec<(&'static str, OsString)> {
        let mut variables = Vec::from(self.hooks.loading_variables(given));
        variables.push(("MCPROOF_HOOK", self.folder.path().into()));
        if self.launch == Launch::Quick {
            variables.extend([("MCPROOF_FORKS", "1".into()), ("MCPROOF_PID", std::process::id().to_string().into())]);
        }
        variables
    }

    /// The latest exceptions that have not been taken yet, oldest first.
    pub fn take_exceptions(&self) -> Vec<Exception> {
        self.listen();
        self.heard.borrow_mut().exceptions.drain(..).collect()
    }

    pub fn is_fork(&self) -> bool {
        self.listen();
        self.heard.borrow().is_fork
    }

    /// Whether its coverage has to be [asked for](Self::ask), which takes as long as dozens of requests.
    pub fn must_be_asked(&self) -> bool {
        self.listen();
        self.heard.borrow().maps.values().any(|map| map.must_be_asked)
    }

    /// Has the hook bring its maps up to date. One that does not in time is not asked again.
    pub async fn ask(&self) {
        self.listen();
        for map in self.heard.borrow_mut().maps.values_mut().filter(|map| map.must_be_asked) {
            map.write(&[1]).ok();
        }

        let is_answered = || self.heard.borrow_mut().maps.values_mut().all(|map| !map.is_being_asked());
        let answer = async {
            while !is_answered() {
                sleep(ANSWER_POLL).await;
            }
        };
        if timeout(TIME_TO_ANSWER, answer).await.is_err() {
            for map in self.heard.borrow_mut().maps.values_mut() {
                map.must_be_asked &= !map.is_being_asked();
            }
        }
    }

    /// The sites that have run since the last call. They count towards the coverage of the whole command.
    pub fn take_hits(&self) -> Vec<SiteId> {
        self.listen();
        let hits: Vec<_> = self.heard.borrow_mut().maps.values_mut().flat_map(HitMap::take).flatten().collect();
        self.hooks.code().note_hits(&hits);
        hits
    }

    /// Takes in the events that have come. A line that is none is passed over.
    fn listen(&self) {
        let heard = &mut *self.heard.borrow_mut();
        while heard.events.read_until(b'\n', &mut heard.line).is_ok() && heard.line.ends_with(b"\n") {
            self.hooks.has_loaded.store(true, Relaxed);
            if let Ok(event) = serde_json::from_slice(&heard.line) {
                self.take_in(event, heard);
            }
            heard.line.clear();
        }
    }

    fn take_in(&self, event: Event, heard: &mut Heard) {
        match event {
            Event::File { path, map, first, sites } => {
                let count = sites.len();
                if first.saturating_add(count) <= MAX_MAP_BYTES
                    && let Some(map) = self.map(map, heard)
                {
                    map.spans.push((self.hooks.code().add_file(&path, sites), first, count));
                }
            }
            Event::Exception { text, path, line, raiser, escaped } => {
                if heard.exceptions.len() == limits::EXCEPTIONS {
                    heard.exceptions.pop_front();
                }
                let code = Some(self.hooks.code().line(&path, line));
                heard.exceptions.push_back(Exception { text, code, raiser: Some(raiser), escaped });
            }
            Event::Sdk(sdk) => drop(self.hooks.code().sdk.get_or_insert(sdk)),
            Event::Forked => {
                heard.is_fork = true;
                self.hooks.has_forked.store(true, Relaxed);
            }
            Event::Asks { map } => {
                if let Some(map) = self.map(map, heard) {
                    map.must_be_asked = true;
                }
            }
        }
    }

    /// `None` unless it is a file of this folder, since mcproof writes to it.
    fn map<'a>(&self, name: String, heard: &'a mut Heard) -> Option<&'a mut HitMap> {
        if !heard.maps.contains_key(&name) {
            let process: u32 = name.strip_suffix(".hits")?.parse().ok()?;
            let path = self.folder.path().join(format!("{process}.hits"));
            let file = File::options().read(true).write(true).open(path).ok()?;
            heard.maps.insert(name.clone(), HitMap { file, spans: Vec::new(), must_be_asked: false });
        }
        heard.maps.get_mut(&name)
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.take_hits();
    }
}

impl HitMap {
    fn read(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.rewind()?;
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.rewind()?;
        self.file.write_all(bytes)
    }

    fn is_being_asked(&mut self) -> bool {
        self.must_be_asked && self.read(1).is_ok_and(|first| first != [0])
    }

    fn take(&mut self) -> io::Result<Vec<SiteId>> {
        let length = self.spans.iter().map(|(_, first, count)| first + count).max().unwrap_or_default();
        let bytes = self.read(length)?;

        let mut hits = Vec::new();
        for &(file, first, count) in &self.spans {
            hits.extend((0..count).filter(|index| bytes[first + index] != 0).map(|index| SiteId { file, index }));
        }
        if !hits.is_empty() {
            self.write(&vec![0; length])?;
        }
        Ok(hits)
    }
}
