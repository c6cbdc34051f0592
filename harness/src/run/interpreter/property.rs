//! Runs a property: a scenario whose variables get generated values, and whose failure is a finding.

use super::{Author, Halt, Interpreter, exercise::texts};
use crate::{
    run::{MAIN, shrink::smaller_values},
    values::Arguments,
};
use arbitrary::Unstructured;
use mcproof_model::{Notice, things::marked, wire};
use mcproof_scenarios::{Scenario, variables};
use serde_json::{Value, json};

/// How often `check` and `replay` run a property.
const RUNS: u64 = 12;
/// How often it is run again in search of simpler values.
const MAX_SHRINKING_RUNS: usize = 24;
const RANDOM_BYTES: usize = 256;

pub async fn check_some(interpreter: &mut Interpreter, property: &Scenario) -> Result<(), Halt> {
    let has_variables = property.for_all.as_ref().is_some_and(|variables| !variables.is_empty());
    for seed in 0..if has_variables { RUNS } else { 1 } {
        check(interpreter, property, seed).await?;
    }
    Ok(())
}

/// Runs it once, and tells the model how that went. The seed 0 gives the most ordinary values.
pub async fn check(interpreter: &mut Interpreter, property: &Scenario, seed: u64) -> Result<(), Halt> {
    let schemas = property.for_all.clone().unwrap_or_default();
    let schema = json!({"type": "object", "required": schemas.keys().collect::<Vec<_>>(), "properties": schemas});
    let generator = Arguments::new(&schema, interpreter.client.revision());
    let Some(values) = generate(interpreter, &generator, seed) else {
        let message = "no safe values fit the schemas of `for-all`".into();
        return Err(Halt::Failed { line: 1, message, mismatch: None });
    };

    // The steps are the user's, whoever runs them.
    let author = std::mem::replace(&mut interpreter.author, Author::User);
    let mut outcome = run(interpreter, property, &values).await;
    if matches!(outcome, Err(Halt::Failed { .. })) && !schemas.is_empty() {
        let simplest = simplify(interpreter, property, &generator, values).await;
        outcome = run(interpreter, property, &simplest).await.and(outcome);
    }
    interpreter.author = author;

    let failure = match &outcome {
        Ok(()) => None,
        Err(Halt::Failed { message, .. }) => Some(message.clone()),
        Err(_) => return outcome,
    };
    let id = interpreter.connection(MAIN).await?;
    interpreter.client.notice(id, Notice::Property { name: property.name.clone(), failure });
    interpreter.review();
    outcome
}

fn generate(interpreter: &mut Interpreter, generator: &Arguments, seed: u64) -> Option<Value> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = [0; RANDOM_BYTES];
    if seed != 0 {
        random.fill(&mut bytes);
    }

    // Values that the server has returned would make one run depend on another.
    let pool = Default::default();
    let mut values = generator.valid(&mut Unstructured::new(&bytes), &pool).or_else(|| generator.ordinary(&pool))?;

    for slot in generator.slots().iter().filter(|slot| slot.takes_any_word() && slot.roles.is_plain()) {
        let mut marked = values.clone();
        if let Some(place) = marked.pointer_mut(&slot.pointer).filter(|_| seed != 0 && random.bool()) {
            *place = texts::instantiate(&texts::with_signs(random.usize(..)), || interpreter.variables.new_token());
        }
        if generator.accepts(&marked) {
            values = marked;
        }
    }
    Some(values)
}

async fn run(interpreter: &mut Interpreter, property: &Scenario, values: &Value) -> Result<(), Halt> {
    interpreter.begin_scenario();

    // Each run brings new tokens, in case the server refuses what it has already.
    let mut values = values.clone();
    variables::each_text(&mut values, &mut |text| *text = marked::with_stem(wire::text(text), "${mark}").into());

    for mut step in property.steps.iter().cloned() {
        variables::bind(&mut step, &|name| values.get(name).cloned());
        interpreter.step(step).await?;
    }
    Ok(())
}

/// The simplest values that are found to fail on the running server.
async fn simplify(
    interpreter: &mut Interpreter,
    property: &Scenario,
    generator: &Arguments,
    mut values: Value,
) -> Value {
    let ordinary = generator.ordinary(&Default::default()).unwrap_or_default();
    let mut tried = vec![values.clone()];

    while tried.len() <= MAX_SHRINKING_RUNS {
        let with_one_ordinary = wire::members(&ordinary).map(|(name, value)| {
            let mut candidate = values.clone();
            candidate[name] = value.clone();
            candidate
        });
        let mut candidates = with_one_ordinary.chain(smaller_values(&values));
        let Some(candidate) = candidates.find(|candidate| !tried.contains(candidate) && generator.accepts(candidate))
        else {
            break;
        };

        tried.push(candidate.clone());
        if matches!(run(interpreter, property, &candidate).await, Err(Halt::Failed { .. })) {
            values = candidate;
        }
    }
    values
}
