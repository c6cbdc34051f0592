//! Compares the model with the specification's own data in `../shared/spec`. Without that folder, all are ignored.

mod differences;
mod requirements;
mod samples;
mod shapes;

use libtest_mimic::{Arguments, Trial};
use std::path::PathBuf;

fn spec(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/spec").join(path)
}

fn main() {
    let trials = [
        Trial::test("levels_are_those_of_the_requirements", requirements::compare),
        Trial::test("shapes_accept_the_official_examples", shapes::accept_examples),
        Trial::test("shapes_differ_from_the_official_schemas_only_as_listed", shapes::compare),
    ];
    let trials = trials.map(|trial| trial.with_ignored_flag(!spec("schema").is_dir()));
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}
