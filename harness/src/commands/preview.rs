//! `--dry-run`: what a run would call and read. It starts the server and fetches its lists, and does nothing else.

use super::Watch;
use crate::{
    config::{Config, quote},
    run::{Dialects, MAIN, Runner},
};
use mcproof_model::{ListKind, wire};
use mcproof_reports::text::inert;
use mcproof_scenarios::{Operation, Scenario, Step, Verb};
use serde_json::Value;
use std::{collections::BTreeSet, rc::Rc};

/// Resources can be many thousands. Tools are always listed whole.
const MOST_READS: usize = 20;

/// `picks` says whether mcproof would choose steps of its own, beside those of the user's scenarios.
pub async fn preview(mut config: Config, picks: bool, scenarios: &[(String, Scenario)]) -> Result<String, String> {
    let mut text = String::new();
    section(&mut text, "Server", [config.url.clone().unwrap_or_else(|| quote(&config.command))]);
    let reset = std::mem::take(&mut config.reset);
    section(&mut text, "Would reset it with", (!reset.is_empty()).then(|| quote(&reset)));
    let mut steps = Vec::new();
    scenarios.iter().for_each(|(_, scenario)| flatten(&scenario.steps, &mut steps));
    section(
        &mut text,
        "The scenarios would call",
        steps.iter().filter_map(|step| call_in(step)).collect::<BTreeSet<_>>(),
    );
    if picks || steps.iter().any(|step| matches!(step.verb(), Verb::Each | Verb::Survey)) {
        let (config, watch) = (Rc::new(config), Watch::terminal());
        watch.say("connecting".into());
        let offers = watch.guard(offers(config)).await;
        watch.clear();
        text += &offers.ok_or("interrupted")??;
    }
    Ok(text + "Dry run: nothing was called, read or reset.\n")
}

fn flatten<'a>(steps: &'a [Step], all: &mut Vec<&'a Step>) {
    for step in steps {
        all.push(step);
        flatten(step.steps(), all);
    }
}

/// The tool that a step names, however it spells the request.
fn call_in(step: &Step) -> Option<String> {
    let name = |params: &Value| wire::text(&params["name"]).to_owned();
    let spelled = |text: &str| text.contains("tools/call").then(|| wire::clip(text, 200).to_string());
    match &step.operation {
        Operation::Call { tool, .. } => Some(tool.as_str().into()),
        Operation::Request { method, params } | Operation::Notify { method, params }
            if method.as_str() == "tools/call" =>
        {
            params.as_ref().map(name)
        }
        Operation::Send { message } => spelled(&message.as_str().map_or_else(|| message.to_string(), Into::into)),
        Operation::Raw { text } | Operation::Bytes { encoded: text } => spelled(text.as_str()),
        _ => None,
    }
}

/// Revisions in which the server offers the same are shown together.
async fn offers(config: Rc<Config>) -> Result<String, String> {
    let mut dialects = Dialects::new(config.clone(), config.revisions);
    let mut shown: Vec<(Vec<&str>, String)> = Vec::new();
    while let Some(mut runner) = dialects.next().await? {
        let id = runner.connection(MAIN).await.map_err(|_| "the server was lost before it had listed anything")?;
        for kind in ListKind::ALL {
            runner.know(id, kind).await;
        }
        runner.client.shut_down().await;
        let (revision, text) = (runner.client.revision().date(), describe(&runner));
        match shown.iter_mut().find(|(_, known)| *known == text) {
            Some((revisions, _)) => revisions.push(revision),
            None => shown.push((vec![revision], text)),
        }
    }
    Ok(shown.iter().map(|(revisions, text)| format!("== In {}\n\n{text}", revisions.join(", "))).collect())
}

fn describe(runner: &Runner) -> String {
    let (inventory, mut text) = (&runner.inventory, String::new());
    let calls = inventory.tools.iter().map(|tool| match inventory.likely_arguments(tool) {
        Some(arguments) => format!("{} {}", tool.name, wire::clip(&arguments.to_string(), 160)),
        None => format!("{} (only with an --example: no safe arguments were found)", tool.name),
    });
    section(&mut text, "Would call these tools many times, first with the arguments shown", calls);
    section(&mut text, "Would not call, since --call does not allow it", &inventory.tools_left_out);
    let resources = inventory.resources.iter().map(|uri| wire::text(uri).to_owned());
    let mut reads: Vec<_> = resources.chain(inventory.templates.iter().map(|template| template.name.clone())).collect();
    if reads.len() > MOST_READS {
        let more = reads.drain(MOST_READS..).len();
        reads.push(format!("and {more} more"));
    }
    section(&mut text, "Would read", reads);
    section(&mut text, "Would get the prompts", inventory.prompts.iter().map(|prompt| &prompt.name));
    section(&mut text, "Would not read without --call all, since the name suggests a write", &inventory.reads_left_out);
    let listed: Vec<_> = inventory.allowed.keys().chain(&inventory.tools_left_out).map(String::as_str).collect();
    section(&mut text, "--call matches no listed tool with", runner.client.config().permit.unmatched(&listed));
    section(&mut text, "Could not list", runner.client.model().ledger().outages());
    if text.is_empty() { "The server lists nothing.\n\n".into() } else { text }
}

fn section(text: &mut String, title: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) {
    let lines: String = lines.into_iter().map(|line| format!("  {}\n", inert(line.as_ref()))).collect();
    if !lines.is_empty() {
        *text += &format!("{title}:\n{lines}\n");
    }
}
