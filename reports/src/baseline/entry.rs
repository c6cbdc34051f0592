//! One entry of a baseline, which describes a known failure and how it was found.

use super::{retest, subject};
use crate::{Finding, Report, ScenarioResult};
use mcproof_model::{Revision, Side, Transport, rules};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use std::collections::BTreeSet;

/// Stands in for a rule's id when a scenario file's own expectations fail. The subject is then the file.
pub const SCENARIO_RULE: &str = "scenario/expectations";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(deserialize_with = "deserialize_rule")]
    pub rule: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub side: Side,
    #[serde(deserialize_with = "deserialize_revision")]
    pub revision: Revision,
    /// A pattern for the tool, resource or prompt. It is empty for a failure that has no subject.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: String,
    /// A pattern for the cause. If it is empty, any cause matches.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: String,
    #[serde(default)]
    pub reason: String,
    #[serde(default)]
    pub(super) found: Found,
}

/// What a failure and an entry must have in common before their subjects and causes are compared.
#[derive(PartialEq, Eq, Hash)]
pub struct EntryKey<'a> {
    pub rule: &'a str,
    pub side: Side,
    pub revision: Revision,
}

/// How the failure was provoked. The default is a plain `check`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Found {
    pub by: Command,
    #[serde(skip_serializing_if = "is_default")]
    pub over: Option<Transport>,
    #[serde(skip_serializing_if = "is_default")]
    pub call: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub trigger: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub scenario: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub race: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Command {
    #[default]
    Check,
    Fuzz,
    Replay,
    Audit,
}

impl Command {
    fn of(name: &str) -> Self {
        match name {
            "check" | "client" => Self::Check,
            "fuzz" => Self::Fuzz,
            "replay" => Self::Replay,
            _ => Self::Audit,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn deserialize_rule<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let id = String::deserialize(deserializer)?;
    if id != SCENARIO_RULE && rules::find(&id).is_none() {
        return Err(D::Error::custom(crate::rulebook::unknown(&id)));
    }
    Ok(id)
}

/// Without quotes, TOML reads a revision as a date.
fn deserialize_revision<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Revision, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a revision is a date, such as \"2025-11-25\"")]
    enum Written {
        Text(String),
        Date(toml_edit::Datetime),
    }

    let text = match Written::deserialize(deserializer)? {
        Written::Text(text) => text,
        Written::Date(date) => date.to_string(),
    };
    text.parse().map_err(D::Error::custom)
}

impl Entry {
    /// The entries that would cover a finding for these of its subjects.
    pub fn for_finding(report: &Report, finding: &Finding, subjects: &[String]) -> Vec<Self> {
        let run = report.runs.iter().find(|run| finding.is_from(run));
        let command = finding.job.as_ref().map_or(&report.command, |job| &job.command);

        let jobs = report.described_jobs();
        let finders = jobs.iter().filter(|job| job.command == *command && run.is_some_and(|run| job.includes(run)));
        let found = Found {
            by: Command::of(command),
            over: run.map(|run| run.transport),
            call: finders.flat_map(|job| job.call.clone()).collect(),
            trigger: Some(finding.trigger.clone()),
            scenario: finding.scenario.clone(),
            race: finding.race,
        };

        let templates = run.map_or(&[][..], |run| &run.templates);
        let mut patterns: BTreeSet<_> = subjects.iter().map(|name| subject::pattern_for(name, templates)).collect();
        if finding.subjects.is_empty() {
            patterns.insert(String::new());
        }

        // A cause that only repeats the subject is left out.
        let cause = if finding.subjects.contains(&finding.cause) { "" } else { &finding.cause };
        let entry_for = |subject| Self {
            rule: finding.rule.clone(),
            side: finding.side,
            revision: finding.revision,
            subject,
            cause: cause.into(),
            reason: String::new(),
            found: found.clone(),
        };
        patterns.into_iter().map(entry_for).collect()
    }

    pub fn for_scenario(report: &Report, scenario: &ScenarioResult) -> Self {
        let over = report.runs.iter().find(|run| run.revision == scenario.revision).map(|run| run.transport);
        Self {
            rule: SCENARIO_RULE.into(),
            side: Side::Server,
            revision: scenario.revision,
            subject: scenario.path(),
            cause: String::new(),
            reason: String::new(),
            found: Found { by: Command::Replay, over, ..Found::default() },
        }
    }

    pub fn key(&self) -> EntryKey<'_> {
        EntryKey { rule: &self.rule, side: self.side, revision: self.revision }
    }

    /// For example, `progress/increases in 2026-07-28 on search`.
    pub fn describe(&self) -> String {
        let side = if self.side == Side::Client { "the client's " } else { "" };
        let mut text = format!("{side}{} in {}", self.rule, self.revision);

        if !self.subject.is_empty() {
            text += &format!(" on {}", self.subject);
        }
        if !self.cause.is_empty() {
            text += &format!(", by {}", self.cause);
        }
        text
    }

    /// Whether the report repeated what provoked the failure, so that the failure's absence means that it is fixed.
    pub fn was_retested(&self, report: &Report) -> bool {
        retest::was_retested(self, report)
    }
}
