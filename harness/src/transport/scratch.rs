//! The folder that `{tmp}` stands for.

use mcproof_model::canary;
use std::{io, path::Path};

/// A folder that is new at each start of the server, and is removed after it. The server is told of a part of it.
#[derive(Debug)]
pub struct Scratch {
    folder: tempfile::TempDir,
    /// The part that the server is told of.
    pub path: String,
}

impl Scratch {
    pub fn new() -> Result<Self, String> {
        let failed = |error| format!("could not make a scratch folder: {error}");
        let folder = tempfile::Builder::new().prefix("mcproof-").tempdir().map_err(failed)?;
        let part = folder.path().join("files");
        std::fs::create_dir(&part).map_err(failed)?;
        Ok(Self { path: with_slashes(&part), folder })
    }

    /// Puts the canary outside the part that the server is told of, and returns its path.
    pub fn plant_canary(&self) -> io::Result<String> {
        let path = self.folder.path().join(canary::NAME);
        std::fs::write(&path, canary::TEXT).map(|()| with_slashes(&path))
    }

    /// Puts in the files that generated paths name. Not before they are needed: a server may want the folder empty.
    pub fn seed(&self) -> io::Result<()> {
        let root = Path::new(&self.path);
        std::fs::create_dir_all(root.join("folder"))?;
        std::fs::write(root.join("note.txt"), "hello\n")?;
        std::fs::write(root.join("folder/data.json"), "{\"hello\": 1}\n")
    }

    pub fn expand(&self, text: &str, port: u16) -> String {
        text.replace("{tmp}", &self.path).replace("{port}", &port.to_string())
    }
}

/// Windows takes `/` too, and with it the path can stand in a URI.
fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
