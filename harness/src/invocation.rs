//! The options and the target of a run, as a report shows them and as a finding's `Repeat` command repeats them.
//!
//! A `Repeat` command must not contain a secret. If one of its words cannot be printed, all the options are saved in a
//! private file, and the command names that file instead.

use crate::{Error, config::quote, files};
use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::{MAIN_SEPARATOR, Path, PathBuf},
};

/// The option that names a private file of options.
pub const OPTIONS_FROM: &str = "--options-from";
const MAX_OPTIONS_BYTES: usize = 16 << 20;
/// How many random characters the name of a private file has.
const RANDOM_NAME_LENGTH: usize = 8;

/// One word of a command line.
#[derive(Clone, Debug)]
pub struct Word {
    /// The word as the user typed it.
    pub exact: String,
    /// The word as a report may show it.
    pub shown: String,
    /// What to type in a shell to get this word, if that can be written without a secret.
    pub for_shell: Option<String>,
}

impl Word {
    /// Takes a word, and the same word with its secrets masked.
    pub fn new(exact: &str, shown: String) -> Self {
        let is_printable = exact == shown && mcproof_reports::text::inert(exact) == exact;
        let for_shell = if is_printable { Some(quote(&[exact])) } else { None };
        Self { exact: exact.into(), shown, for_shell }
    }

    /// A word that holds no secret.
    pub fn public(word: &str) -> Self {
        Self::new(word, word.into())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Invocation(pub Vec<Word>);

impl Invocation {
    pub fn shown(&self) -> String {
        let words: Vec<_> = self.0.iter().map(|word| &word.shown).collect();
        quote(&words)
    }

    /// The command that replays a reproducer. This writes a private file if the command needs one.
    pub fn replay_command(&self, reproducer: &str) -> Result<String, Error> {
        self.repeat_command("replay", reproducer)
    }

    pub fn repeat_command(&self, command: &str, reproducer: &str) -> Result<String, Error> {
        let printable: Option<Vec<_>> = self.0.iter().map(|word| word.for_shell.as_deref()).collect();
        let options = match printable {
            Some(words) => words.join(" "),
            None => format!("{OPTIONS_FROM} {}", path_for_shell(&self.save()?)),
        };
        Ok(format!("mcproof {command} {} {options}", quote(&[reproducer])).trim_end().into())
    }

    fn save(&self) -> Result<PathBuf, Error> {
        let folder = private_folder().ok_or_else(|| Error::Output("there is no home folder".into()))?;
        self.save_in(&folder).map_err(|error| Error::file("write to", &folder, error))
    }

    /// The file gets a random name. A hash of its content would let the reader of a report test guesses at a password,
    /// and a serial number would name some other server's options on another machine.
    fn save_in(&self, folder: &Path) -> io::Result<PathBuf> {
        let words: Vec<_> = self.0.iter().map(|word| &word.exact).collect();
        let text = serde_json::to_string_pretty(&words)? + "\n";

        fs::create_dir_all(folder)?;
        fs::write(folder.join(".gitignore"), "*\n")?;

        let mut existing = folder.read_dir()?.flatten().map(|entry| entry.path());
        if let Some(same) = existing.find(|path| fs::read_to_string(path).is_ok_and(|saved| saved == text)) {
            return Ok(same);
        }

        // Only its owner can read a file that `tempfile` creates.
        let mut file = tempfile::Builder::new()
            .prefix("options-")
            .rand_bytes(RANDOM_NAME_LENGTH)
            .suffix(".json")
            .tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;

        let (_, path) = file.keep()?;
        Ok(path)
    }
}

/// The folder is outside the project, so that a CI job which uploads `--out` or the checkout does not include it.
pub(crate) fn private_folder() -> Option<PathBuf> {
    let state = match std::env::var_os("XDG_STATE_HOME").map(PathBuf::from) {
        Some(chosen) if chosen.is_absolute() => chosen,
        _ => std::env::home_dir()?.join(".local/state"),
    };
    Some(state.join("mcproof"))
}

/// Writes the home folder as `~`, because its real path contains the user's name.
fn path_for_shell(path: &Path) -> String {
    match std::env::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
        Some(below_home) => format!("~/{}", quote(&[below_home.to_string_lossy().replace(MAIN_SEPARATOR, "/")])),
        None => quote(&[path.to_string_lossy()]),
    }
}

/// Replaces `--options-from FILE` in a command line with the words in that file.
pub fn with_private_options(words: &[OsString]) -> Result<Vec<OsString>, Error> {
    let mut words = words.to_vec();
    if let Some(path) = take_options_from(&mut words)? {
        words.extend(read_private_options(&expand_home(path))?);
    }
    Ok(words)
}

/// Removes the option and its value from the words, and returns the value.
fn take_options_from(words: &mut Vec<OsString>) -> Result<Option<PathBuf>, Error> {
    let mut options = words.iter().take_while(|word| *word != "--").map(|word| word.to_string_lossy());
    let Some(index) = options.position(|word| word.split('=').next() == Some(OPTIONS_FROM)) else { return Ok(None) };

    match words.remove(index).to_string_lossy().split_once('=') {
        Some((_, path)) => Ok(Some(path.into())),
        None if index < words.len() => Ok(Some(words.remove(index).into())),
        None => Err(Error::Usage(format!("{OPTIONS_FROM} needs a file"))),
    }
}

/// Not every shell expands `~` itself.
fn expand_home(path: PathBuf) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(below_home), Some(home)) => home.join(below_home),
        _ => path,
    }
}

fn read_private_options(path: &Path) -> Result<Vec<OsString>, Error> {
    if !path.exists() {
        let help = "it stays on the machine that made the report, so give the server's command or --url in its place";
        return Err(Error::Input(format!("there is no file {}; {help}", path.display())));
    }

    // The parser's own message is not shown, because it could quote a secret.
    let text = files::text(path, MAX_OPTIONS_BYTES, "a file of options")?;
    let words: Vec<String> = serde_json::from_str(&text).map_err(|error| {
        Error::Input(format!("{} is not a JSON list of words (line {})", path.display(), error.line()))
    })?;
    Ok(words.into_iter().map(OsString::from).collect())
}
