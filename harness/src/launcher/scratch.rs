//! What `{tmp}` and `{port}` stand for in a command, a URL or an environment variable.

use crate::Error;
use mcproof_model::canary;
use std::{io, path::Path};

pub const SAMPLE_NAME: &str = "note.txt";
const SAMPLE_TEXT: &str = "hello\n";

/// A folder that is new at each start of the server, and is removed when the server is gone.
#[derive(Debug)]
pub struct Scratch {
    folder: tempfile::TempDir,
    /// The folder that `{tmp}` stands for. It lies inside the other, so that there is room for a file outside it.
    pub path: String,
}

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        let failed = |cause| Error::System { action: "make a scratch folder", cause };
        let folder = tempfile::Builder::new().prefix("mcproof-").tempdir().map_err(failed)?;

        let inner = folder.path().join("files");
        std::fs::create_dir(&inner).map_err(failed)?;
        Ok(Self { path: with_slashes(&inner), folder })
    }

    /// Puts the canary file outside `{tmp}`, and returns its path. A server that shows its text has left its folder.
    pub fn plant_canary(&self) -> io::Result<String> {
        let path = self.folder.path().join(canary::NAME);
        std::fs::write(&path, canary::TEXT).map(|()| with_slashes(&path))
    }

    /// Whether the sample file is there with its text, to which more may have been added.
    pub fn has_sample(&self) -> bool {
        let text = std::fs::read_to_string(Path::new(&self.path).join(SAMPLE_NAME));
        text.is_ok_and(|text| text.contains(SAMPLE_TEXT.trim()))
    }

    /// Creates the files that generated paths name. This is put off until they are needed, because a server may want
    /// the folder empty. The workbook has one sheet, named `mcproof`, with one cell.
    pub fn seed(&self) -> io::Result<()> {
        let root = Path::new(&self.path);
        std::fs::create_dir_all(root.join("folder"))?;
        std::fs::write(root.join(SAMPLE_NAME), SAMPLE_TEXT)?;
        std::fs::write(root.join("folder/sheet.xlsx"), include_bytes!("sheet.xlsx"))?;
        std::fs::write(root.join("folder/data.json"), "{\"hello\": 1}\n")
    }
}

/// The values of the placeholders for one start of a server.
#[derive(Clone, Copy)]
pub struct Placeholders<'a> {
    pub scratch: Option<&'a Scratch>,
    /// `None` where the server's command and URL ask for no port.
    pub port: Option<u16>,
}

impl Placeholders<'_> {
    pub const TMP: &'static str = "{tmp}";
    pub const PORT: &'static str = "{port}";

    pub fn expand(self, text: &str) -> String {
        let folder = self.scratch.map_or(Self::TMP, |scratch| &scratch.path);
        text.replace(Self::TMP, folder).replace(Self::PORT, &self.port.unwrap_or_default().to_string())
    }
}

/// Windows takes `/` too, and with it the path can stand in a URI.
fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
