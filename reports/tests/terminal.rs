//! What a person sees. `UPDATE_DOCS=1` rewrites the expected text beside this file.

use mcproof_reports::{Report, json, terminal};
use pretty_assertions::assert_eq;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

const SAMPLE: &str = include_str!("sample.json");

fn sample() -> Report {
    serde_json::from_str(SAMPLE).unwrap()
}

/// The report with our own colours removed, and any other escape left in.
fn plain(report: &Report) -> String {
    let colours = ["0", "1", "2", "31", "32", "33"];
    colours.iter().fold(terminal::render(report), |text, code| text.replace(&format!("\x1b[{code}m"), ""))
}

#[test]
fn a_report_with_every_part() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sample.txt");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, plain(&sample())).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), plain(&sample()));
}

#[test]
fn carets_stay_under_the_value_however_long_and_wide_the_line() {
    for (before, after) in [(0, 0), (3, 200), (40, 1), (200, 0), (201, 200)] {
        let mut report = sample();
        report.findings.truncate(1);
        let event = report.findings[0].exchange.last_mut().unwrap();
        event.text = format!(r#"{{"a":"{}","b":"悪い","c":"{}"}}"#, "語\u{202e}".repeat(before), "語".repeat(after));
        event.place = Some("/b".into());
        let text = plain(&report);
        let mut lines = text.lines().skip_while(|line| !line.contains("悪い"));
        let (line, carets) = (lines.next().unwrap(), lines.next().unwrap());
        assert_eq!(carets, " ".repeat(line[..line.find("\"悪").unwrap()].width()) + "^^^^^^");
        assert!(line.width() <= 110, "{line}");
    }
}

#[test]
fn no_text_of_the_server_acts_on_the_terminal() {
    const TRAP: &str = "\x1b]0;x\x07\u{9b}\u{202e}";
    fn poison(value: &mut Value, key: &str) {
        match value {
            Value::String(_)
                if ["level", "fail_on", "revision", "transport", "direction", "outcome"].contains(&key) => {}
            Value::String(text) => text.push_str(TRAP),
            Value::Array(items) => items.iter_mut().for_each(|item| poison(item, key)),
            Value::Object(_) if key == "verdicts" => {}
            Value::Object(members) => members.iter_mut().for_each(|(key, member)| poison(member, key)),
            _ => {}
        }
    }
    let mut value = serde_json::from_str(&SAMPLE.replace("\"search\"", &Value::from(TRAP).to_string())).unwrap();
    poison(&mut value, "");
    let report: Report = serde_json::from_value(value).unwrap();
    for text in [plain(&report), json::render(&report)] {
        assert!(!text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{text:?}");
    }
    assert_eq!(serde_json::from_str::<Report>(&json::render(&report)).unwrap(), report);
}

#[test]
fn lesser_findings_never_bury_a_failure() {
    let mut report = sample();
    let lesser = report.findings.iter().find(|finding| !report.fail_on.contains(&finding.level)).unwrap().clone();
    let lines = plain(&report).lines().count();
    report.findings.splice(0..0, std::iter::repeat_n(lesser, 200));
    assert!(plain(&report).starts_with("fail robustness/"));
    assert!(plain(&report).lines().count() < lines + 30);
}

#[test]
fn the_last_line_gives_the_result() {
    let last = |report: &Report| plain(report).lines().last().unwrap().to_owned();
    let mut report = Report { requests: 1, seconds: 0.26, ..Report::default() };
    assert_eq!(last(&report), "PASSED: no findings (1 request in 0.3 s)");
    report.findings = sample().findings;
    assert!(last(&report).starts_with("PASSED: 4 lesser findings"));
    report.interrupted = true;
    assert!(last(&report).starts_with("INTERRUPTED"));
}
