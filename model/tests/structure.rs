//! The shape of the source: which way imports go, how far a type is spread, and that no rule is left off its list.

use mcproof_model::rules;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

const CRATES: [&str; 4] = ["model", "scenarios", "reports", "harness"];
const MAX_FILES_OF_A_TYPE: usize = 4;

/// The top-level modules of the model, each with those that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn source_folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src")
}

/// The code of every Rust file at or under the path, without its comment lines.
fn sources(path: &Path) -> Vec<String> {
    if let Ok(entries) = path.read_dir() {
        return entries.flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return Vec::new();
    }

    let text = fs::read_to_string(path).unwrap();
    let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    vec![code.join("\n")]
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The first name of each path in `a::b` or `{a::b, c::{d, e}}`, at the start of the text.
fn first_names(text: &str) -> Vec<&str> {
    if !text.starts_with('{') {
        return words(text).take(1).collect();
    }

    let mut names = Vec::new();
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 1 => break,
            '}' => depth -= 1,
            _ => {}
        }

        let rest = text[at + character.len_utf8()..].trim_start();
        if depth == 1 && matches!(character, '{' | ',') && !rest.starts_with('}') {
            names.extend(words(rest).next());
        }
    }
    names
}

fn imports_of_model() -> Imports {
    let folder = source_folder("model");
    let root = sources(&folder.join("lib.rs")).remove(0);

    // A name in the root stands for the module that it comes from.
    let mut homes = BTreeMap::new();
    for path in root.split(';').filter_map(|item| item.split_once("use ")).map(|(_, path)| path) {
        let home = words(path).next().unwrap();
        homes.extend(words(path).map(|name| (name, home)));
    }

    let paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let name_of = |path: &PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let modules: BTreeSet<_> = paths.iter().map(name_of).collect();

    let mut imports = Imports::new();
    for path in paths.iter().filter(|path| name_of(path) != "lib") {
        let mut imported = BTreeSet::new();

        for code in sources(path) {
            for name in code.split("crate::").skip(1).flat_map(first_names) {
                let module = if modules.contains(name) { Some(&name) } else { homes.get(name) };
                imported.insert(module.unwrap_or_else(|| panic!("{path:?} names `crate::{name}`")).to_string());
            }
        }

        imported.remove(&name_of(path));
        imports.insert(name_of(path), imported);
    }
    imports
}

/// Every module that this one imports, directly or not.
fn reached_from(module: &str, imports: &Imports) -> BTreeSet<String> {
    let mut reached = BTreeSet::new();
    let mut open: Vec<_> = imports[module].iter().collect();

    while let Some(next) = open.pop() {
        if reached.insert(next.clone()) {
            open.extend(&imports[next]);
        }
    }
    reached
}

#[test]
fn imports_go_one_way_from_the_explorer_to_the_messages() {
    let imports = imports_of_model();

    for pair in ["explore", "rules", "protocol", "message"].windows(2) {
        assert!(imports[pair[0]].contains(pair[1]), "`{}` builds on `{}`", pair[0], pair[1]);
    }
    for module in imports.keys() {
        assert!(!reached_from(module, &imports).contains(module), "`{module}` is in a cycle: {imports:#?}");
    }
}

/// The type that a line begins an inherent `impl` block of.
fn implemented_type(line: &str) -> Option<&str> {
    let header = line.strip_prefix("impl")?;
    if header.contains(" for ") {
        return None;
    }

    let after_generics = if header.starts_with('<') { header.split_once("> ")?.1 } else { header };
    words(after_generics).next()
}

#[test]
fn no_type_is_spread_over_more_than_four_files() {
    for name in CRATES {
        let files = sources(&source_folder(name));

        // Several modules may each have a type of one name. The file that declares it has a type of its own.
        let mut elsewhere: BTreeMap<&str, usize> = BTreeMap::new();
        for code in &files {
            let declares = |name: &str| {
                let pairs = words(code).zip(words(code).skip(1));
                pairs.into_iter().any(|(keyword, next)| matches!(keyword, "struct" | "enum") && next == name)
            };
            let types: BTreeSet<_> = code.lines().filter_map(implemented_type).collect();
            for name in types.into_iter().filter(|name| !declares(name)) {
                *elsewhere.entry(name).or_default() += 1;
            }
        }

        elsewhere.retain(|_, files| *files + 1 > MAX_FILES_OF_A_TYPE);
        assert_eq!(elsewhere, BTreeMap::new(), "in {name}");
    }
}

#[test]
fn every_declared_rule_is_on_a_list() {
    let code = sources(&source_folder("model").join("rules")).join("\n");
    let declarations = code.split(": Rule = Rule {").skip(1);
    let mut unlisted: Vec<_> = declarations.map(|declaration| declaration.split('"').nth(1).unwrap()).collect();

    for rule in rules::all() {
        let declaration = unlisted.iter().position(|id| *id == rule.id);
        unlisted.swap_remove(declaration.unwrap_or_else(|| panic!("{} is listed twice", rule.id)));
    }
    assert_eq!(unlisted, [""; 0], "add these to the `RULES` of their files");
}
