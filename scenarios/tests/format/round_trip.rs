//! A reproducer says exactly what was sent: `parse` undoes `write`, however awkward the values.

use mcproof_model::Revision;
use mcproof_scenarios::{Operation, Scenario, Step, parse, variables, write};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

/// Text that YAML would take for something else if it stood bare.
const AWKWARD: &str = "|null|Null|~|true|FALSE|yes|no|on|y|007|0x1f|0o7|1e3|1_000|.inf|.nan|NaN|inf|12:30|\
    2025-11-25|-|- a|\
    ---|...|a: b|a:|a #b|#|&a|*a|!a|%a|@a|`a|<<|=|?|>|[|{|,|'|\"|\\| a |\t|\n|\r\n|\0|\u{7f}|\u{85}|\u{a0}|\u{2028}|\
    \u{feff}|\u{ffff}|😀|$|${a}|$${a}|$$${a}|${|a${b";

fn text() -> impl Strategy<Value = String> {
    let piece =
        prop_oneof![4 => select(AWKWARD.split('|').collect::<Vec<_>>()).prop_map(String::from), 1 => "(?s).{0,8}"];
    prop_oneof![
        60 => piece.clone(),
        20 => vec(piece.clone(), 2..4).prop_map(|pieces| pieces.concat()),
        // YAML limits the length of a key.
        1 => piece.prop_map(|piece| piece.repeat(1100)),
    ]
}

fn value() -> impl Strategy<Value = Value> {
    let edges = json!([null, true, false, 0, -0.0, 1.0, 1e200, 1e21, 5e-324, f64::MAX, i64::MIN, u64::MAX]);
    let leaf = prop_oneof![
        2 => select(edges.as_array().unwrap().clone()),
        1 => any::<f64>().prop_map(Value::from),
        5 => text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 16, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((text(), inner), 0..4).prop_map(Value::from_iter)
        ]
    })
}

fn step() -> impl Strategy<Value = Step> {
    let simple = prop_oneof![
        Just(Step::ping()),
        value().prop_map(|id| Step::ping().with_id(id)),
        value().prop_map(Step::send),
        text().prop_map(Step::raw),
        (text(), value()).prop_map(|(name, arguments)| Step::call(name).with_arguments(arguments)),
    ];
    let escaped = simple.prop_map(|mut step| {
        variables::each_text_in(&mut step, &mut escape);
        step
    });
    escaped.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 1..3).prop_map(|steps| Step::from(Operation::Together { steps }).on("main")),
            vec(inner, 1..3).prop_map(|steps| Step::from(Operation::Repeat { times: 2.into(), steps })),
        ]
    })
}

fn escape(text: &mut Value) {
    *text = variables::escape(text.as_str().unwrap()).into();
}

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 600, ..Default::default() }
}

const REQUIREMENTS: &[&str] = &["tools", "no http", "2025-03-26..", "2024-11-05..2025-06-18", "2025-06-18"];

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_written_scenario_is_read_back(
        name in text(),
        comment in text(),
        revision in proptest::option::of(select(&Revision::ALL[..])),
        requires in proptest::sample::subsequence(REQUIREMENTS, 0..3),
        steps in vec(step(), 1..4),
    ) {
        let requires = requires.iter().map(|word| word.parse().unwrap()).collect();
        let scenario = Scenario { name, revision, requires, for_all: None, steps };
        prop_assert_eq!(parse(&write(&scenario, &comment)), Ok(scenario));
    }

    #[test]
    fn an_escaped_value_is_sent_as_it_was(value in value()) {
        let mut step = Step::send(value.clone());
        variables::each_text_in(&mut step, &mut escape);
        let lookup = |_: &str| Some(json!("captured"));
        variables::bind(&mut step, &lookup);
        let Operation::Send { message } = &step.operation else { unreachable!() };
        prop_assert_eq!(variables::resolve(message, &lookup), value);
    }

    #[test]
    fn any_text_is_read_or_shown_to_be_wrong(lines in vec(text(), 0..5)) {
        let source = format!("steps:\n  - {}", lines.join("\n    "));
        if let Err(error) = parse(&source) {
            prop_assert!(!error.render("a.yaml", &source).is_empty());
        }
    }
}
