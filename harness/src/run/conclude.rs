//! From a runner to its part of the report: verdicts, what was called and left out, and notes.

use super::{Author, Findings, Runner};
use mcproof_model::{ListKind, Method, Side};
use mcproof_reports::{Answers, Report, Run};
use std::collections::{BTreeMap, BTreeSet};

impl Runner {
    /// Stops what is still running, writes the reproducers, and adds the run to the report.
    pub async fn conclude(mut self, findings: Findings, report: &mut Report) {
        self.client.shut_down().await;
        self.review();
        self.client.conclude();
        self.report_findings(findings, report);
        let run = self.summary();
        let has_asked = self.transitions.keys().any(|(trigger, _)| *trigger == Method::ListTools.name());
        if self.client.config().max_context_tokens.is_some() && has_asked && run.context.is_none() {
            report.ended_early = true;
            report.notes.push("--max-context-tokens could not be applied: the tools were never listed whole.".into());
        }
        if self.author == Author::Mcproof {
            report.notes.extend(self.unlisted());
            // A user's own scenario may well be about a failure.
            report.note_outages(self.client.model().ledger().outages());
        }
        report.requests += self.client.monitor().requests();
        report.runs.push(run);
    }

    fn summary(&self) -> Run {
        let (client, inventory, is_own) = (&self.client, &self.inventory, self.author == Author::Mcproof);
        let judge = |rule| client.model().ledger().verdict(rule, client.revision(), client.transport(), self.offers);
        let uncalled = inventory.allowed.keys().filter(|_| is_own).map(|name| (name.clone(), Default::default()));
        let called = inventory.records.iter().map(|(name, record)| (name.clone(), record.calls));
        let mut tools = BTreeMap::from_iter(uncalled);
        tools.extend(called);
        let left_out = |names: &BTreeSet<String>| names.iter().filter(|_| is_own).cloned().collect();
        Run {
            server: client.server_name().map(str::to_owned),
            tools,
            tools_left_out: left_out(&inventory.tools_left_out),
            reads_left_out: left_out(&inventory.reads_left_out),
            read: inventory.read.clone().unwrap_or_default(),
            templates: inventory.templates.iter().map(|template| template.name.clone()).collect(),
            answers: self.count_answers(),
            context: client.model().context_cost(),
            ..Run::judged(client.revision(), client.transport(), Side::Server, judge)
        }
    }

    fn count_answers(&self) -> BTreeMap<String, Answers> {
        let mut answers = BTreeMap::<_, Answers>::new();
        for (&(trigger, reaction), &count) in &self.transitions {
            if Method::of(trigger).is_for_server() {
                let own = answers.entry(trigger.to_owned()).or_default();
                match reaction {
                    "result" => own.results += count,
                    "error" | "tool-error" => own.errors += count,
                    _ => {}
                }
            }
        }
        answers
    }

    /// Notes on what the user has named and the server does not list.
    fn unlisted(&self) -> Vec<String> {
        let (config, inventory, mut notes) = (self.client.config(), &self.inventory, Vec::new());
        let listed: Vec<_> = inventory.allowed.keys().chain(&inventory.tools_left_out).map(String::as_str).collect();
        // A part of the suite may never ask for the list.
        if listed.is_empty() && !config.scope.is_everything() {
            return notes;
        }
        let is_known = |kind: ListKind| {
            inventory.has_listed[kind as usize] || self.offers.is_some_and(|offers| !offers.has(kind.capability()))
        };
        let missing = self.fixtures().filter(|(fixture, is_listed)| !is_listed && is_known(fixture.kind));
        let missing: Vec<_> = missing.map(|(fixture, _)| fixture.name).collect();
        if !missing.is_empty() {
            notes.push(format!("In {}, these fixtures are missing: {}.", self.client.revision(), missing.join(", ")));
        }
        let unmatched = config.permit.unmatched(&listed);
        notes.extend(unmatched.map(|name| format!("--call {name} matches no tool that the server lists.")));
        let strays = config.examples.iter().filter(|(name, _)| !listed.contains(&name.as_str()));
        notes.extend(strays.map(|(name, _)| format!("--example {name} is for no tool that the server lists.")));
        notes
    }
}
