//! Runs the `.case` files beside this folder. Their README describes the steps.

mod client;
mod expect;
mod file;
mod live;
mod play;
mod rows;
mod script;
mod step;

use libtest_mimic::{Arguments, Trial};
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

fn main() -> ExitCode {
    let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases"));
    let mut trials = Vec::new();
    let mut scripts = Vec::new();

    for path in files(root) {
        let name = path.strip_prefix(root).unwrap().display();
        let cases = file::cases(&std::fs::read_to_string(&path).unwrap()).unwrap_or_else(|why| {
            trials.push(Trial::test(name.to_string(), || Err(why.into())));
            Vec::new()
        });
        for case in cases {
            scripts.push(case.script.clone());
            trials.push(Trial::test(format!("{name}:{} {}", case.line, case.title), move || {
                play::play(&case.script)?;
                Ok(())
            }));
        }
    }

    trials.push(Trial::test("every row of every table is taken", move || Ok(rows::all_are_taken(&scripts)?)));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|kind| kind == "case").then(|| path.into())),
    }
}
