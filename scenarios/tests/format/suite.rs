//! The built-in suite is whole and readable.

use mcproof_scenarios::{client, parse, suite, write};
use pretty_assertions::assert_eq;
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

fn files_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_below(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

#[test]
fn every_file_is_listed_once() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("suite");
    let mut files = files_below(&root);

    let for_servers = suite::all().chain([&suite::STRANGER]).map(|built_in| built_in.path);
    let paths = for_servers.chain(client::suite::all().map(|(path, _)| path));
    let mut listed: Vec<_> = paths.map(|path| root.join(path).with_extension("yaml")).collect();

    files.sort();
    listed.sort();
    assert_eq!(listed, files);
}

#[test]
fn every_file_parses_has_a_name_of_its_own_and_can_be_written() {
    let mut names = BTreeSet::from([String::new()]);
    for built_in in suite::all() {
        let scenario = built_in.scenario();
        assert!(names.insert(scenario.name.clone()), "{}", built_in.path);
        assert_eq!(parse(&write(&scenario, "")), Ok(scenario), "{}", built_in.path);
    }
}

#[test]
fn no_file_waits_for_a_bare_length_of_time() {
    for built_in in suite::all() {
        let mut waits = built_in.source.lines().filter_map(|line| line.split_once("wait: "));
        let bare = waits.find(|(_, time)| time.starts_with(|first: char| first.is_ascii_digit()));
        assert_eq!(bare, None, "{} has to name a constant of `mcproof_model::waits`", built_in.path);
    }
}
