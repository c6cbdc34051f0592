use super::*;
use base64::{Engine, engine::general_purpose as base64s};
use pretty_assertions::assert_eq;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

fn holding(value: &str) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.add(value, Some("KEY"));
    secrets
}

#[test]
fn a_common_word_is_masked_only_in_prose_and_only_whole() {
    let secrets = holding("source");
    assert_eq!(secrets.mask("source, resources, source_id"), "${env.KEY}, resources, source_id");
    assert_eq!(secrets.mask_data("source"), "source");
    assert_eq!(secrets.refer_to_variables("source", false), "source");
    assert_eq!(secrets.refer_to_variables("source", true), "${env.KEY}");
}

#[test]
fn a_number_is_not_masked_inside_a_longer_one() {
    assert_eq!(holding("839201").mask_data("[839201,18392017]"), "[${env.KEY},18392017]");
}

#[test]
fn each_line_of_a_key_is_masked_alone() {
    let secrets =
        holding("-----BEGIN KEY-----\nMIIEvQIBADANBgkq/hkiG9w0BAQEF\nAASCBKcwggSjAgEAAoIBAQC7\n-----END KEY-----\n");
    assert_eq!(secrets.mask("AASCBKcwggSjAgEAAoIBAQC7\n-----END KEY-----"), "***\n-----END KEY-----");
}

#[test]
fn a_text_that_was_cut_keeps_no_beginning_of_a_secret() {
    assert_eq!(holding("Zq7Wx9Kp2Lm4").mask("got Zq7Wx9K… and Zq…"), "got ${env.KEY}… and Zq…");
}

#[test]
fn masking_twice_changes_nothing_more() {
    let mut secrets = Secrets::default();
    secrets.add("PASSWORD", Some("DB_PASSWORD"));
    secrets.add("PASSWORD_2", Some("PASSWORD_2"));
    let masked = secrets.mask("PASSWORD and PASSWORD_2");
    assert_eq!(secrets.mask(&masked), "${env.DB_PASSWORD} and ${env.PASSWORD_2}");
}

#[test]
fn a_secret_with_no_variable_gets_one_that_reads_it_back() {
    let mut secrets = Secrets::default();
    secrets.add("Zq7Wx9Kp2Lm4", None);
    assert_eq!(secrets.mask("is Zq7Wx9Kp2Lm4"), "is ***");
    assert_eq!(secrets.refer_to_variables("is Zq7Wx9Kp2Lm4", false), "is ${env.MCPROOF_SECRET_1}");
    assert_eq!(secrets.value_of("MCPROOF_SECRET_1"), Some("Zq7Wx9Kp2Lm4".into()));
}

fn quick_and_seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases: 48, failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(quick_and_seeded())]

    #[test]
    fn an_escaped_secret_is_masked_whole(secret in "[a-z]{2}[0-9][ -~é😀]{6,20}[A-Z]", padding in "[ \n]{0,2}") {
        let in_json = serde_json::to_string(&secret).unwrap();
        let in_ascii = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect();
        let spellings = [
            secret.clone(),
            in_json[1..in_json.len() - 1].into(),
            format!("{in_json:?}").trim_matches(['"', '\\']).into(),
            secret.chars().map(|c| if c.is_ascii() { c.to_string() } else { in_ascii(c) }).collect(),
            url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            percent_encoding::utf8_percent_encode(&secret, percent_encoding::NON_ALPHANUMERIC).to_string(),
            secret.replace('&', "&amp;").replace('<', "&lt;").replace('\'', "&#x27;"),
            secret.bytes().map(|byte| format!("{byte:02x}")).collect(),
        ];

        let secrets = holding(&format!("{secret}{padding}"));
        for spelling in spellings {
            prop_assert_eq!(secrets.mask_data(&format!("({spelling})")), "(${env.KEY})", "{}", spelling);
        }
    }

    #[test]
    fn a_secret_in_base64_is_masked_wherever_it_begins(secret in "[0-9][!-~]{11,30}", user in "[a-z]{0,2}") {
        for engine in [base64s::STANDARD, base64s::URL_SAFE_NO_PAD] {
            let masked = holding(&secret).mask_data(&engine.encode(format!("{user}{secret}")));
            let rest = masked.replace("${env.KEY}", "");
            prop_assert!(rest.trim_end_matches('=').len() <= 4, "{}", masked);
        }
    }
}
