//! A file means the same however an editor saves it.

use mcproof_scenarios::{Step, parse};
use pretty_assertions::assert_eq;
use serde_json::json;

const SAMPLE: &str = "name: A note
requires: [tools, no http]
steps:
  - ping
  - call: set_note
    arguments:
      text: |
        two
        lines
      flags: [no, on, 007a, 1.5, ~]
  - read: ref://note#top
";

#[test]
fn the_sample_is_read_as_written() {
    let scenario = parse(SAMPLE).unwrap();
    let arguments = json!({"text": "two\nlines\n", "flags": ["no", "on", "007a", 1.5, null]});
    let call = Step::call("set_note").with_arguments(arguments);
    assert_eq!(scenario.steps, [Step::ping(), call, Step::read("ref://note#top")]);
    assert_eq!(scenario.steps.iter().map(|step| step.line).collect::<Vec<_>>(), [4, 5, 11]);
    assert_eq!(scenario.requires.iter().map(ToString::to_string).collect::<Vec<_>>(), ["tools", "no http"]);
}

#[test]
fn line_endings_marks_comments_and_blanks_change_nothing() {
    let outside_text = |ending: &str| {
        let end = |line: &str| if line.starts_with("        ") { "\n".into() } else { format!("{ending}\n") };
        SAMPLE.lines().map(|line| format!("{line}{}", end(line))).collect()
    };
    let variants: [String; 8] = [
        SAMPLE.replace('\n', "\r\n"),
        format!("\u{feff}{SAMPLE}"),
        format!("\u{feff}# A comment\r\n\r\n{}", SAMPLE.replace('\n', "\r\n")),
        format!("---\n{SAMPLE}...\n"),
        SAMPLE.trim_end().into(),
        format!("\n\n{SAMPLE}\n  \n\n"),
        outside_text("  "),
        outside_text(" # a: comment"),
    ];
    for variant in variants {
        assert_eq!(parse(&variant), parse(SAMPLE), "{variant:?}");
    }
}
