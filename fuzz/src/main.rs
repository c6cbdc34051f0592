//! One program for every target, which `TARGET` names. `fuzz/run` builds and seeds it.

#![no_main]

use arbitrary::Unstructured;
use mcproof::values::{Arguments, Pool, Roles, safety::is_safe};
use mcproof_model::{Revision, Side, framing::Framer};
use mcproof_reports::Report;
use serde_json::Value;
use std::sync::LazyLock;

/// How many of an input's lines the framer is given.
const LINES_FRAMED: usize = 4;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("TARGET").as_deref() {
    Ok("trace") => trace,
    Ok("scenario") => scenario,
    Ok("arguments") => arguments,
    _ => panic!("TARGET is trace, scenario or arguments"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

/// No input makes the framer or the trace reader panic, nor the model with the rules of both sides behind it.
fn trace(bytes: &[u8]) {
    let mut framer = Framer::default();
    let mut frames = Vec::new();
    for line in bytes.split(|byte| *byte == b'\n').take(LINES_FRAMED) {
        framer.push(line.to_vec().into(), &mut frames);
    }

    let path = std::env::temp_dir().join(format!("mcproof-fuzz-{}.jsonl", std::process::id()));
    std::fs::write(&path, bytes).unwrap();
    // Most inputs are not traces, and an error is the right answer to those.
    let _outcome = mcproof::audit::audit(std::slice::from_ref(&path), &Side::ALL, None, &mut Report::default());
    std::fs::remove_file(path).unwrap();
}

/// Every parse error can be shown. A scenario that parses can be written, and reads back as the same scenario.
fn scenario(bytes: &[u8]) {
    let Ok(source) = std::str::from_utf8(bytes) else { return };

    match mcproof_scenarios::parse(source) {
        Err(error) => assert!(!error.render("a.yaml", source).is_empty()),
        Ok(scenario) => {
            let written = mcproof_scenarios::write(&scenario, "");
            let again =
                mcproof_scenarios::parse(&written).unwrap_or_else(|error| panic!("{}", error.render("", &written)));
            assert_eq!(mcproof_scenarios::write(&again, ""), written);
        }
    }
}

/// Whatever the schema, every value that is made for it is safe.
fn arguments(bytes: &[u8]) {
    let Ok(schema) = serde_json::from_slice::<Value>(bytes) else { return };
    let arguments = Arguments::new(&schema, Revision::NEWEST);
    let pool = Pool::default();

    let mut values = arguments.boundaries(&pool);
    values.extend(arguments.valid(&mut Unstructured::new(bytes), &pool));
    let invalid = values.first().map(|valid| arguments.invalid(valid, &pool)).unwrap_or_default();

    let has_choices = ["\"enum\"", "\"const\""].iter().any(|word| schema.to_string().contains(word));
    for mut value in values.into_iter().chain(invalid) {
        if has_choices {
            drop_words(&mut value);
        }
        assert!(is_safe(&value, Roles::default()), "{value}");
    }
}

/// Blanks the plain words. An `enum` or `const` may fix one where the argument's name calls for a path or a URL.
fn drop_words(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_words),
        Value::Object(members) => members.values_mut().for_each(drop_words),
        Value::String(_) if is_safe(value, Roles::default()) => *value = Value::Null,
        _ => {}
    }
}
