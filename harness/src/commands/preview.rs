//! `--dry-run`: what a run would call and read. It starts the server and fetches its lists, and does nothing else.

use super::{ScenarioFile, Watch};
use crate::{
    Error,
    config::{Config, quote},
    run::{Dialects, Interpreter, MAIN},
};
use mcproof_model::{ListKind, Method, wire};
use mcproof_reports::text::inert;
use mcproof_scenarios::{Operation, Step, Verb};
use serde_json::Value;
use std::{collections::BTreeSet, rc::Rc};

/// Resources can be many thousands. Tools are always shown whole.
const MAX_READS_SHOWN: usize = 20;
/// How many characters are shown of a tool's arguments, and of a message that a scenario spells out.
const MAX_ARGUMENTS_SHOWN: usize = 160;
const MAX_MESSAGE_SHOWN: usize = 200;

/// `has_own_steps` says whether mcproof would choose steps of its own, beside those of the user's files.
pub async fn preview(mut config: Config, has_own_steps: bool, files: &[ScenarioFile]) -> Result<String, Error> {
    let mut text = section("Server", [config.url.clone().unwrap_or_else(|| quote(&config.command))]);

    // The command is taken out, so that connecting does not run it.
    let reset = std::mem::take(&mut config.reset);
    if !reset.is_empty() {
        text += &section("Would reset it with", [quote(&reset)]);
    }

    let mut steps = Vec::new();
    for (_, scenario) in files {
        flatten(&scenario.steps, &mut steps);
    }
    let calls: BTreeSet<_> = steps.iter().filter_map(|step| tool_call_in(step)).collect();
    text += &section("The scenarios would call", calls);

    if has_own_steps || steps.iter().any(|step| matches!(step.verb(), Verb::Each | Verb::Survey)) {
        let watch = Watch::terminal();
        watch.say("connecting".into());
        let offers = watch.guard(describe_each_revision(Rc::new(config))).await;
        watch.clear();
        text += &offers.ok_or(Error::Interrupted)??;
    }

    Ok(text + "Dry run: nothing was called, read or reset.\n")
}

fn flatten<'a>(steps: &'a [Step], all: &mut Vec<&'a Step>) {
    for step in steps {
        all.push(step);
        flatten(step.steps(), all);
    }
}

/// The tool that a step names, however it spells the request. For a message that is spelled out, the message.
fn tool_call_in(step: &Step) -> Option<String> {
    let call_tool = Method::CallTool.name();

    let message = match &step.operation {
        Operation::Call { tool, .. } => return Some(tool.as_str().into()),
        Operation::Request { method, params } | Operation::Notify { method, params }
            if method.as_str() == call_tool =>
        {
            return Some(wire::text(&params.as_ref()?["name"]).into());
        }
        Operation::Raw { text } | Operation::Bytes { encoded: text } => text.as_str().to_owned(),
        Operation::Send { message: Value::String(text) } => text.clone(),
        Operation::Send { message } => message.to_string(),
        _ => return None,
    };
    if message.contains(call_tool) { Some(wire::clip(&message, MAX_MESSAGE_SHOWN).to_string()) } else { None }
}

/// Revisions in which the server offers the same are shown together.
async fn describe_each_revision(config: Rc<Config>) -> Result<String, Error> {
    let mut dialects = Dialects::new(config.clone(), config.revisions);
    let mut descriptions: Vec<(Vec<&str>, String)> = Vec::new();

    while let Some(mut interpreter) = dialects.next().await? {
        let Ok(id) = interpreter.connection(MAIN).await else {
            return Err(Error::Unreachable("the server was lost before it had listed anything".into()));
        };
        for kind in ListKind::ALL {
            interpreter.ensure_listed(id, kind).await;
        }
        interpreter.client.shut_down().await;

        let revision = interpreter.client.revision().date();
        let text = describe_offers(&interpreter);
        match descriptions.iter_mut().find(|(_, known)| *known == text) {
            Some((revisions, _)) => revisions.push(revision),
            None => descriptions.push((vec![revision], text)),
        }
    }

    Ok(descriptions.iter().map(|(revisions, text)| format!("== In {}\n\n{text}", revisions.join(", "))).collect())
}

fn describe_offers(interpreter: &Interpreter) -> String {
    let (client, inventory) = (&interpreter.client, &interpreter.inventory);

    let calls = inventory.tools.iter().map(|tool| match inventory.likely_arguments(tool) {
        Some(arguments) => format!("{} {}", tool.name, wire::clip(&arguments.to_string(), MAX_ARGUMENTS_SHOWN)),
        None => format!("{} (only with an --example: no safe arguments were found)", tool.name),
    });

    let resources = inventory.resources.iter().map(|uri| wire::text(uri).to_owned());
    let mut reads: Vec<_> = resources.chain(inventory.templates.iter().map(|template| template.name.clone())).collect();
    if reads.len() > MAX_READS_SHOWN {
        let more = reads.len() - MAX_READS_SHOWN;
        reads.truncate(MAX_READS_SHOWN);
        reads.push(format!("and {more} more"));
    }

    let text = [
        section("Would call these tools many times, first with the arguments shown", calls),
        section("Would not call, since --call does not allow it", &inventory.tools_left_out),
        section("Would read", reads),
        section("Would get the prompts", inventory.prompts.iter().map(|prompt| &prompt.name)),
        section("Would not read without --call all, since the name suggests a write", &inventory.reads_left_out),
        section("--call matches no listed tool with", client.config().permit.unmatched(&inventory.listed_tools())),
        section("Could not list", client.model().ledger().outages()),
    ]
    .concat();
    if text.is_empty() { "The server lists nothing.\n\n".into() } else { text }
}

/// A title with its lines below it, or nothing if there are no lines.
fn section(title: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("  {}\n", inert(line.as_ref()))).collect();
    if lines.is_empty() { lines } else { format!("{title}:\n{lines}\n") }
}
