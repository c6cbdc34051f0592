//! Ends a run, and writes its part of the report: verdicts, what was called and left out, and notes.

use super::{Author, Findings, Interpreter, Inventory};
use crate::{monitor::failed_calls, session::Reaction};
use mcproof_model::{ListKind, Method, Side};
use mcproof_reports::{Answers, Report, Run};
use std::collections::BTreeMap;

/// Stops what is still running, saves the reproducers, and adds the run to the report.
pub async fn conclude(mut interpreter: Interpreter, findings: Findings, report: &mut Report) {
    interpreter.client.shut_down().await;
    interpreter.review();
    findings.demote_unconfirmed(&mut interpreter);
    interpreter.client.conclude();

    findings.report(&interpreter, report);
    let (run, client) = (summary(&interpreter), &interpreter.client);

    let has_asked_for_tools =
        interpreter.reactions.keys().any(|(trigger, _)| trigger.method() == Some(Method::ListTools));
    if client.config().max_context_tokens.is_some() && has_asked_for_tools && run.context.is_none() {
        report.ended_early = true;
        report.notes.push("--max-context-tokens could not be applied: the tools were never listed whole.".into());
    }

    // A user's own scenario may well be about a failure, or about one part of the server.
    if interpreter.author == Author::Mcproof {
        report.notes.extend(notes_on_unlisted(&interpreter));
        report.note_outages(client.model().ledger().outages());
    }

    report.requests += client.monitor().requests();
    report.runs.push(run);
}

fn summary(interpreter: &Interpreter) -> Run {
    let (client, inventory) = (&interpreter.client, &interpreter.inventory);
    let (revision, transport) = (client.revision(), client.transport());
    let verdict = |rule| client.model().ledger().verdict(rule, revision, transport, interpreter.offers);

    let mut run = Run {
        server: client.server_name().map(str::to_owned),
        tools: inventory.call_counts().map(|(tool, counts)| (tool.clone(), counts)).collect(),
        failed_calls: failed_calls(client.model().ledger(), &client.config().secrets),
        read: inventory.reads(),
        templates: inventory.templates.iter().map(|template| template.name.clone()).collect(),
        sdk: client.config().hooks.as_ref().and_then(|hooks| hooks.code().sdk.clone()),
        wordings: client.model().ledger().wordings.checksums.clone(),
        answers: count_answers(interpreter),
        context: client.model().context_cost(),
        ..Run::judged(revision, transport, Side::Server, verdict)
    };

    // What was left out is of interest only where mcproof chose the steps.
    if interpreter.author == Author::Mcproof {
        for tool in inventory.allowed.keys() {
            run.tools.entry(tool.clone()).or_default();
        }
        run.tools_left_out = inventory.tools_left_out.iter().cloned().collect();
        run.reads_left_out = inventory.reads_left_out.iter().cloned().collect();
    }
    run
}

/// How many results and how many errors each method has met.
fn count_answers(interpreter: &Interpreter) -> BTreeMap<String, Answers> {
    let mut by_method = BTreeMap::<String, Answers>::new();
    for ((trigger, reaction), count) in &interpreter.reactions {
        if !trigger.method().is_some_and(Method::is_for_server) {
            continue;
        }

        let answers = by_method.entry(trigger.name().to_owned()).or_default();
        match reaction {
            Reaction::Result => answers.results += count,
            Reaction::Error | Reaction::ToolError => answers.errors += count,
            Reaction::None => {}
        }
    }
    by_method
}

/// Notes on what the user has named and the server does not list.
fn notes_on_unlisted(interpreter: &Interpreter) -> Vec<String> {
    let (client, inventory) = (&interpreter.client, &interpreter.inventory);
    let config = client.config();
    let listed = inventory.listed_tools();
    let mut notes = Vec::new();

    // A part of the suite may never ask for the list.
    if listed.is_empty() && !config.scope.is_everything() {
        return notes;
    }

    let is_list_known = |kind: ListKind| {
        inventory.was_fetched(kind) || interpreter.offers.is_some_and(|offers| !offers.has(kind.capability()))
    };
    let missing: Vec<_> = Inventory::expected_fixtures(client)
        .filter(|fixture| is_list_known(fixture.kind) && !inventory.lists_fixture(fixture))
        .map(|fixture| fixture.name)
        .collect();
    if !missing.is_empty() {
        notes.push(format!("In {}, these fixtures are missing: {}.", client.revision(), missing.join(", ")));
    }

    for name in config.permit.unmatched(&listed) {
        notes.push(format!("--call {name} matches no tool that the server lists."));
    }
    for (name, _) in config.examples.iter().filter(|(name, _)| !listed.contains(&name.as_str())) {
        notes.push(format!("--example {name} is for no tool that the server lists."));
    }
    notes
}
