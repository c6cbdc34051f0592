//! Reads text files, scenario files, and folders of scenario files.

use crate::Error;
use mcproof_scenarios::{MAX_BYTES, Scenario, client};
use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

/// macOS and Emacs leave files with these prefixes beside the user's own.
const IGNORED_PREFIXES: [&str; 2] = ["._", ".#"];

/// The scenarios in these files and folders, in order of name, each with its path.
pub fn scenarios(paths: &[PathBuf]) -> Result<Vec<(String, Scenario)>, Error> {
    scenario_files(paths)?.iter().map(|path| Ok((path.display().to_string(), scenario(path)?))).collect()
}

/// The same for scenarios that are for a client.
pub fn client_scenarios(paths: &[PathBuf]) -> Result<Vec<(String, client::Scenario)>, Error> {
    scenario_files(paths)?.iter().map(|path| Ok((path.display().to_string(), parsed(path, client::parse)?))).collect()
}

fn scenario_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        let found = if path.is_dir() { scenarios_in(path)? } else { vec![path.clone()] };
        if found.is_empty() {
            return Err(Error::Input(format!("{} holds no .yaml files", path.display())));
        }
        files.extend(found);
    }
    Ok(files)
}

/// The paths of the scenario files in a folder and below it. It is an error if any part cannot be read,
/// because tests would otherwise be skipped unnoticed.
pub fn scenarios_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join("**/*");

    let mut files = Vec::new();
    for found in glob::glob(&pattern.to_string_lossy()).map_err(|error| Error::Input(error.to_string()))? {
        let path =
            found.map_err(|error| Error::File { action: "read", path: error.path().into(), cause: error.into() })?;
        if is_scenario_name(&path) && !path.is_dir() {
            files.push(path);
        }
    }
    Ok(files)
}

pub fn is_scenario_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
    is_yaml && !IGNORED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Reads a text file. A file of more than `max_bytes` is refused without reading all of it. `kind` names the file in
/// that message, as in "a scenario".
pub fn text(path: &Path, max_bytes: usize, kind: &str) -> Result<String, Error> {
    let name = path.display();

    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::file("read", path, error))?;
    if bytes.len() > max_bytes {
        return Err(Error::Input(format!("{name} is larger than the {} MiB that {kind} may be", max_bytes >> 20)));
    }

    String::from_utf8(bytes).map_err(|_| Error::Input(format!("{name} is not UTF-8 text; save it as UTF-8")))
}

/// Reads a scenario file. A scenario with no `name` is named after its file.
pub fn scenario(path: &Path) -> Result<Scenario, Error> {
    let mut scenario = parsed(path, mcproof_scenarios::parse)?;
    if scenario.name.is_empty() {
        scenario.name = path.file_stem().unwrap_or_default().to_string_lossy().into();
    }
    Ok(scenario)
}

fn parsed<T>(path: &Path, parse: fn(&str) -> Result<T, mcproof_scenarios::Error>) -> Result<T, Error> {
    let source = text(path, MAX_BYTES, "a scenario")?;
    parse(&source).map_err(|error| Error::mistake(path, error, Some(&source)).inert())
}
