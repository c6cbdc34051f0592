//! The built-in suite is whole and readable.

use mcproof_scenarios::{parse, suite, write};
use pretty_assertions::assert_eq;
use std::{collections::BTreeSet, fs, path::Path};

#[test]
fn every_file_is_listed_once() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("suite");
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let mut files: Vec<_> = entries(&root).iter().flat_map(|folder| entries(folder)).collect();
    let mut listed: Vec<_> = suite::all().map(|built_in| root.join(built_in.path).with_extension("yaml")).collect();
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
