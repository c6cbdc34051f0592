//! Our shapes against the official JSON Schemas.

use crate::{
    differences::{INTENDED, Stricter},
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
    /// A whole request or notification, of which our shape is the `params`.
    method: Option<Method>,
}

impl Pair {
    fn flaw(&self, value: &Value, revision: Revision) -> Option<String> {
        shapes::problems(self.shape, value, revision).pop().map(|problem| problem.pointer)
    }

    /// The part of an instance of the definition that our shape describes.
    fn part(&self, whole: &Value) -> Value {
        if self.method.is_some() { whole.get("params").cloned().unwrap_or(json!({})) } else { whole.clone() }
    }
}

struct Official {
    revision: Revision,
    root: Value,
    folder: &'static str,
}

impl Official {
    fn load(revision: Revision) -> Result<Self, Failed> {
        let mut root: Value = serde_json::from_slice(&std::fs::read(spec(&format!("schema/{revision}.json")))?)?;
        // The definition leaves out null and fractions, which its TypeScript source allows.
        if let Some(any) = root.pointer_mut("/$defs/JSONValue") {
            *any = json!({});
        }
        Ok(Self { revision, folder: if root.get("$defs").is_some() { "$defs" } else { "definitions" }, root })
    }

    fn definition(&self, name: &str) -> Option<&Value> {
        self.root[self.folder].get(name)
    }

    fn pairs(&self) -> Vec<Pair> {
        let mut pairs = Vec::new();
        // The schema of 2026-07-28 leaves out extensions.
        let is_extension = |method: &Method| self.revision.is_modern() && method.name().contains("tasks");
        for &method in Method::ALL.iter().filter(|method| method.span().has(self.revision) && !is_extension(method)) {
            let mut definitions = wire::members(&self.root[self.folder]);
            let (name, _) = definitions
                .find(|(_, definition)| definition["properties"]["method"]["const"] == method.name())
                .unwrap_or_else(|| panic!("{} has no {}", self.revision, method.name()));
            pairs.push(Pair { name: name.clone(), shape: shapes::params(method), method: Some(method) });
            if method.is_for_server() {
                let own = Some(name.replace("Request", "Result")).filter(|own| self.definition(own).is_some());
                let name = own.unwrap_or("EmptyResult".into());
                pairs.push(Pair { name, shape: shapes::result(method), method: None });
            }
        }
        if self.revision == Revision::V2025_11_25 {
            let shape = shapes::created_task(self.revision);
            pairs.push(Pair { name: "CreateTaskResult".into(), shape, method: None });
        }
        if self.revision.is_modern() {
            pairs.push(Pair { name: "InputRequiredResult".into(), shape: shapes::input_required(), method: None });
        }
        pairs
    }

    fn validator(&self, pair: &Pair) -> Result<jsonschema::Validator, Failed> {
        let mut schema = self.root.clone();
        let part = if pair.method.is_some() { "/properties/params" } else { "" };
        schema["allOf"] = json!([{"$ref": format!("#/{}/{}{part}", self.folder, pair.name)}]);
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
    let (official, mut accepted) = (Official::load(Revision::NEWEST)?, 0);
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

/// A place at which the two disagree, as `Definition/pointer`, with an instance.
type Disagreements = BTreeMap<(Revision, Stricter, String), Value>;

/// Compares on each instance, and on mutations of those that both accept. Returns how many values that was.
fn compare_pair(
    official: &Official,
    pair: &Pair,
    instances: &[Value],
    found: &mut Disagreements,
) -> Result<u64, Failed> {
    let (validator, revision, mut compared) = (official.validator(pair)?, official.revision, 0);
    let mut both_accept = |value: &Value, mutation: Option<&str>| {
        compared += 1;
        let (stricter, place) = match (pair.flaw(value, revision), validator.is_valid(value)) {
            (None, true) => return true,
            (Some(_), false) => return false,
            (Some(place), true) => (Stricter::Ours, place),
            (None, false) => (Stricter::Official, validator.validate(value).unwrap_err().instance_path().to_string()),
        };
        let place = format!("{}{}", pair.name, mutation.unwrap_or(&place));
        found.entry((revision, stricter, place)).or_insert_with(|| value.clone());
        false
    };
    let (mut rounds, replacements) = (BTreeMap::new(), samples::replacements());
    for instance in instances {
        if !both_accept(instance, None) {
            continue;
        }
        for pointer in samples::pointers(instance) {
            // Variants share their places, so each gets rounds of its own.
            let parent = instance.pointer(&pointer[..pointer.rfind('/').unwrap_or(0)]);
            let variant = parent.map(|parent| parent["type"].to_string());
            let round = rounds.entry((pointer.clone(), variant)).or_insert(0);
            *round += 1;
            for replacement in replacements.iter().filter(|_| *round <= ROUNDS) {
                both_accept(&samples::mutated(instance, &pointer, replacement), Some(&pointer));
            }
        }
    }
    Ok(compared)
}

pub fn compare() -> Result<(), Failed> {
    let officials = Revision::ALL.into_iter().map(Official::load).collect::<Result<Vec<_>, _>>()?;
    let (mut rng, mut found, mut compared) = (Rng::with_seed(SEED), Disagreements::new(), 0);
    for official in &officials {
        for pair in official.pairs() {
            let mut instances = examples(&pair)?;
            // Instances from the other revisions show a field that is looked at too early or too late.
            for source in &officials {
                let Some(definition) = source.definition(&pair.name) else { continue };
                let mut generator = Generator { root: &source.root, rng: &mut rng };
                instances.extend((0..INSTANCES).map(|_| pair.part(&generator.instance(definition))));
            }
            compared += compare_pair(official, &pair, &instances, &mut found)?;
        }
    }
    assert!(compared > 100_000, "only {compared} values were compared");
    let is_listed = |(revision, stricter, place): &(_, _, String)| {
        INTENDED.iter().any(|intended| intended.covers(*revision, *stricter, place))
    };
    let unlisted = found.iter().filter(|(key, _)| !is_listed(key));
    let mut wrong: Vec<_> = unlisted
        .map(|((revision, stricter, place), value)| format!("{revision} {stricter:?} {place} refuses {value}"))
        .collect();
    for intended in INTENDED {
        if !found.keys().any(|(revision, stricter, place)| intended.covers(*revision, *stricter, place)) {
            wrong.push(format!("listed, but never seen: {}", intended.why));
        }
    }
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n").into()) }
}
