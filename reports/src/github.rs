//! Writes annotations for GitHub Actions. Each is a workflow command on one line, which takes effect when a step prints
//! it.

use crate::{
    Checkout, Report,
    claim::Claim,
    groups::{self, Group, STALE_HINT, Severity, with_severity},
    terminal::describe_untitled,
    text::{count, inert, inert_lines, some_of},
};
use std::collections::BTreeSet;

/// How many rules an annotation for several findings names.
const MAX_RULES_NAMED: usize = 30;

pub fn render(report: &Report, checkout: &Checkout) -> String {
    let groups = groups::grouped(report);
    let mut annotations = Annotations { checkout, text: String::new() };

    for (severity, level) in [(Severity::Fails, "error"), (Severity::Lesser, "warning")] {
        for group in with_severity(&groups, severity) {
            let title = format!("{} ({})", group.finding.rule, group.subtitle());
            annotations.add(level, &title, group.finding.source(), &describe_untitled(group));
        }
    }

    for scenario in report.failed_scenarios() {
        let (level, prefix) = if scenario.fails() { ("error", "") } else { ("notice", "known failure: ") };
        let title = format!("{prefix}{} ({})", scenario.name, scenario.revision);
        annotations.add(level, &title, Some((&scenario.file, scenario.line())), scenario.detail_text());
    }

    for (file, stale) in report.stale() {
        annotations.add("error", &format!("stale entry: {}", stale.entry), Some((file, stale.line)), STALE_HINT);
    }

    // GitHub shows only ten annotations of each level for a step, so known failures and advice get one each.
    let known = with_severity(&groups, Severity::Known);
    annotations.add_one_for_all(&count(known.len(), "known failure"), known);
    let advice = with_severity(&groups, Severity::Advice);
    annotations.add_one_for_all(&(count(advice.len(), "piece") + " of advice"), advice);

    let mut sentences: Vec<_> = Claim::of(report).caveats.into_iter().map(|caveat| caveat.sentence).collect();
    if report.is_unfinished() {
        sentences.extend_from_slice(&report.notes);
        annotations.add("error", "unfinished", None, &sentences.join("\n"));
    } else if !sentences.is_empty() {
        annotations.add("notice", "not tested", None, &sentences.join("\n"));
    }

    annotations.text
}

struct Annotations<'a> {
    checkout: &'a Checkout,
    text: String,
}

impl Annotations<'_> {
    /// `place` is a file and a line.
    fn add(&mut self, level: &str, title: &str, place: Option<(&str, usize)>, body: &str) {
        let mut properties = format!("title={}", escape_property(&format!("mcproof: {title}")));
        if let Some((file, line)) = place {
            properties += &format!(",file={},line={line}", escape_property(&self.checkout.name(file)));
        }

        self.text += &format!("::{level} {properties}::{}\n", escape_body(body));
    }

    fn add_one_for_all(&mut self, title: &str, groups: &[Group]) {
        let rules: BTreeSet<_> = groups.iter().map(|group| &group.finding.rule).collect();
        if !rules.is_empty() {
            self.add("notice", title, None, &some_of(rules, MAX_RULES_NAMED));
        }
    }
}

fn escape_body(text: &str) -> String {
    inert_lines(text).replace('%', "%25").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    inert(text).replace('%', "%25").replace(':', "%3A").replace(',', "%2C")
}
