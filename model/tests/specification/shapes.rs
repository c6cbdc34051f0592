//! Our shapes against the official JSON Schemas.

use crate::{
    differences::{Disagreement, INTENDED, Stricter},
    samples::{self, Generator},
    spec,
};
use fastrand::Rng;
use libtest_mimic::Failed;
use mcproof_model::{
    Method, Revision,
    shapes::{self, Shape},
    wire,
};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const SEED: u64 = 1;
const INSTANCES: usize = 60;
/// How often each place in a message is put through every replacement.
const ROUNDS: usize = 4;

/// One of our shapes and the official definition that says the same.
struct Pair {
    name: String,
    shape: &'static Shape,
    /// The definition is of a whole request or notification, and our shape is that of its `params`.
    is_of_params: bool,
}

impl Pair {
    /// The pointer to a place at which the value lacks our shape.
    fn flaw(&self, value: &Value, revision: Revision) -> Option<String> {
        shapes::problems(self.shape, value, revision).pop().map(|problem| problem.pointer)
    }

    /// The part of an instance of the definition that our shape describes.
    fn part(&self, whole: &Value) -> Value {
        if self.is_of_params { whole.get("params").cloned().unwrap_or(json!({})) } else { whole.clone() }
    }
}

/// The official schema of one revision.
struct Official {
    revision: Revision,
    root: Value,
    /// The member that holds the definitions.
    definitions_key: &'static str,
}

impl Official {
    fn load(revision: Revision) -> Result<Self, Failed> {
        let mut root: Value = serde_json::from_slice(&std::fs::read(spec(&format!("schema/{revision}.json")))?)?;
        // The definition leaves out null and fractions, which its TypeScript source allows.
        if let Some(any) = root.pointer_mut("/$defs/JSONValue") {
            *any = json!({});
        }
        Ok(Self { revision, definitions_key: if root.get("$defs").is_some() { "$defs" } else { "definitions" }, root })
    }

    fn definition(&self, name: &str) -> Option<&Value> {
        self.root[self.definitions_key].get(name)
    }

    fn pairs(&self) -> Vec<Pair> {
        let mut pairs = Vec::new();
        // The schema of 2026-07-28 leaves out extensions.
        let is_extension = |method: &Method| {
            let name = method.name();
            name.contains("skills") || self.revision.is_modern() && name.contains("tasks")
        };
        for &method in Method::ALL.iter().filter(|method| method.span().has(self.revision) && !is_extension(method)) {
            let mut definitions = wire::members(&self.root[self.definitions_key]);
            let (name, _) = definitions
                .find(|(_, definition)| definition["properties"]["method"]["const"] == method.name())
                .unwrap_or_else(|| panic!("{} has no {}", self.revision, method.name()));
            pairs.push(Pair { name: name.clone(), shape: shapes::params(method), is_of_params: true });
            if method.is_for_server() {
                let own = Some(name.replace("Request", "Result")).filter(|own| self.definition(own).is_some());
                let name = own.unwrap_or("EmptyResult".into());
                pairs.push(Pair { name, shape: shapes::result(method), is_of_params: false });
            }
        }
        if self.revision == Revision::V2025_11_25 {
            let shape = shapes::created_task(self.revision);
            pairs.push(Pair { name: "CreateTaskResult".into(), shape, is_of_params: false });
        }
        if self.revision.is_modern() {
            pairs.push(Pair {
                name: "InputRequiredResult".into(),
                shape: shapes::input_required(),
                is_of_params: false,
            });
        }
        pairs
    }

    fn validator(&self, pair: &Pair) -> Result<jsonschema::Validator, Failed> {
        let mut schema = self.root.clone();
        let part = if pair.is_of_params { "/properties/params" } else { "" };
        schema["allOf"] = json!([{"$ref": format!("#/{}/{}{part}", self.definitions_key, pair.name)}]);
        Ok(jsonschema::options().offline().should_validate_formats(false).build(&schema)?)
    }
}

/// The official examples of the definition, of its params, and of its response.
fn examples(pair: &Pair) -> Result<Vec<Value>, Failed> {
    let mut examples = Vec::new();
    for suffix in ["", "Params", "FormParams", "URLParams", "Response"] {
        let folder = std::fs::read_dir(spec(&format!("examples-2026-07-28/{}{suffix}", pair.name)));
        let files: BTreeSet<_> = folder.into_iter().flatten().flatten().map(|file| file.path()).collect();
        for file in files {
            let example: Value = serde_json::from_slice(&std::fs::read(file)?)?;
            examples.push(match suffix {
                "" => pair.part(&example),
                "Response" => example["result"].clone(),
                _ => example,
            });
        }
    }
    Ok(examples)
}

pub fn accept_examples() -> Result<(), Failed> {
    let official = Official::load(Revision::NEWEST)?;
    let mut accepted = 0;
    for pair in official.pairs() {
        let validator = official.validator(&pair)?;
        for example in examples(&pair)? {
            let flaw = pair.flaw(&example, Revision::NEWEST);
            assert_eq!(flaw.is_none(), validator.is_valid(&example), "{}: {flaw:?} in {example}", pair.name);
            accepted += usize::from(flaw.is_none());
        }
    }
    assert!(accepted >= 60, "only {accepted} examples were accepted");
    Ok(())
}

#[derive(Default)]
struct Comparison {
    /// Each with a value that shows it.
    disagreements: BTreeMap<Disagreement, Value>,
    values_compared: u64,
}

impl Comparison {
    /// Compares on each instance, and on mutations of those that both accept.
    fn add_pair(&mut self, official: &Official, pair: &Pair, instances: &[Value]) -> Result<(), Failed> {
        let validator = official.validator(pair)?;
        let mut both_accept = |value: &Value, mutated_at: Option<&str>| {
            self.values_compared += 1;
            let (stricter, pointer) = match (pair.flaw(value, official.revision), validator.validate(value)) {
                (None, Ok(())) => return true,
                (Some(_), Err(_)) => return false,
                (Some(pointer), Ok(())) => (Stricter::Ours, pointer),
                (None, Err(error)) => (Stricter::Official, error.instance_path().to_string()),
            };

            let place = format!("{}{}", pair.name, mutated_at.unwrap_or(&pointer));
            let disagreement = Disagreement { revision: official.revision, stricter, place };
            self.disagreements.entry(disagreement).or_insert_with(|| value.clone());
            false
        };

        let replacements = samples::replacements();
        let mut rounds_done = BTreeMap::new();
        for instance in instances {
            if !both_accept(instance, None) {
                continue;
            }
            for pointer in samples::pointers(instance) {
                // Variants share their places, so each gets rounds of its own.
                let parent = instance.pointer(&pointer[..pointer.rfind('/').unwrap_or(0)]);
                let variant = parent.map(|parent| parent["type"].to_string());
                let rounds = rounds_done.entry((pointer.clone(), variant)).or_insert(0);
                if *rounds == ROUNDS {
                    continue;
                }
                *rounds += 1;

                for replacement in &replacements {
                    both_accept(&samples::mutated(instance, &pointer, replacement), Some(&pointer));
                }
            }
        }
        Ok(())
    }

    /// The disagreements that are not listed as intended, and the listed ones that were never seen.
    fn errors(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for (found, value) in &self.disagreements {
            if !INTENDED.iter().any(|intended| intended.covers(found)) {
                errors.push(format!("{} {:?} {} refuses {value}", found.revision, found.stricter, found.place));
            }
        }
        for intended in INTENDED {
            if !self.disagreements.keys().any(|found| intended.covers(found)) {
                errors.push(format!("listed, but never seen: {}", intended.why));
            }
        }
        errors
    }
}

pub fn compare() -> Result<(), Failed> {
    let officials = Revision::ALL.into_iter().map(Official::load).collect::<Result<Vec<_>, _>>()?;
    let mut rng = Rng::with_seed(SEED);
    let mut comparison = Comparison::default();

    for official in &officials {
        for pair in official.pairs() {
            let mut instances = examples(&pair)?;
            // Instances from the other revisions show a field that is looked at too early or too late.
            for source in &officials {
                let Some(definition) = source.definition(&pair.name) else { continue };
                let mut generator = Generator { root: &source.root, rng: &mut rng };
                instances.extend((0..INSTANCES).map(|_| pair.part(&generator.instance(definition))));
            }
            comparison.add_pair(official, &pair, &instances)?;
        }
    }

    assert!(comparison.values_compared > 100_000, "only {} values were compared", comparison.values_compared);
    let errors = comparison.errors();
    if errors.is_empty() { Ok(()) } else { Err(errors.join("\n").into()) }
}
