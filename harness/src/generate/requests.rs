//! The recipes for plain requests, and the legal variations that any request can have.

use super::{choice::Decide, opening, recipes::Context};
use mcproof_model::{ListKind, LogLevel, Method, Transport, protocol::action::Action, wire};
use mcproof_scenarios::{Step, Verb, variables::escape};
use serde_json::json;

const SECOND_CONNECTION: &str = "second";
/// The most resources that a survey reads.
const SURVEY_LIMIT: u64 = 8;
/// The most characters of a value that are typed before its completion is asked for.
const MAX_TYPED: usize = 3;

pub fn ping(context: &mut Context) -> Option<Vec<Step>> {
    Some(vec![vary(Step::ping(), context)])
}

pub fn list(context: &mut Context) -> Option<Vec<Step>> {
    let step = list_step(context)?;
    Some(vec![vary(step, context)])
}

/// Fetches a whole list, or now and then only its second page again.
pub fn list_step(context: &mut Context) -> Option<Step> {
    let view = context.view;
    let mut kinds = ListKind::ALL.into_iter().filter(|kind| view.allows(Action::List(*kind)));
    let kind = kinds.nth(context.bytes.below(kinds.clone().count()))?;

    match view.lookups.second_page(kind) {
        Some(cursor) if context.bytes.one_in(4) => Some(Step::list_page(kind, escape(cursor))),
        _ => Some(Step::list(kind)),
    }
}

/// Fetches every list and reads some resources, so that the model sees what has changed.
pub fn survey(_: &mut Context) -> Option<Vec<Step>> {
    Some(vec![Step::survey(SURVEY_LIMIT)])
}

pub fn read(context: &mut Context) -> Option<Vec<Step>> {
    let uri = context.bytes.pick(&context.view.inventory.resources)?;
    Some(vec![vary(Step::read(uri.clone()), context)])
}

pub fn read_from_template(context: &mut Context) -> Option<Vec<Step>> {
    let inventory = context.view.inventory;
    let template = context.bytes.pick(&inventory.templates)?;
    let values = template.arguments().valid(&mut context.bytes, &inventory.pool)?;

    Some(vec![vary(Step::read(template.expand(&values)?), context)])
}

/// Now and then the arguments are left out, required or not.
pub fn get_prompt(context: &mut Context) -> Option<Vec<Step>> {
    let inventory = context.view.inventory;
    let prompt = context.bytes.pick(&inventory.prompts)?;
    let arguments = if context.bytes.one_in(8) {
        json!({})
    } else {
        prompt.arguments().valid(&mut context.bytes, &inventory.pool)?
    };

    Some(vec![vary(Step::prompt(prompt.subject()).with_arguments(arguments), context)])
}

pub fn complete(context: &mut Context) -> Option<Vec<Step>> {
    let inventory = context.view.inventory;
    let offers = if context.bytes.one_in(2) { &inventory.templates } else { &inventory.prompts };
    let offer = context.bytes.pick(offers)?;

    let arguments = offer.arguments().valid(&mut context.bytes, &inventory.pool)?;
    let members: Vec<_> = wire::members(&arguments).collect();
    let (name, value) = context.bytes.pick(&members)?;

    // A `$` may begin a variable, which must not be cut in two.
    let plain = wire::text(value).chars().take_while(|character| *character != '$');
    let typed: String = plain.take(context.bytes.below(MAX_TYPED + 1)).collect();

    let params = json!({"ref": offer.reference(), "argument": {"name": escape(name), "value": typed}});
    Some(vec![vary(Step::complete(params), context)])
}

pub fn set_log_level(context: &mut Context) -> Option<Vec<Step>> {
    let level = context.bytes.pick(LogLevel::NAMES)?;
    Some(vec![vary(Step::set_level(*level), context)])
}

pub fn change_roots(_: &mut Context) -> Option<Vec<Step>> {
    Some(vec![Step::notify(Method::RootsChanged.name(), None)])
}

/// Now and then gives the request an awkward id, a progress token, other `_meta` or another connection.
pub fn vary(mut step: Step, context: &mut Context) -> Step {
    let Context { bytes, mix, view, memory } = context;

    if bytes.one_in(12) {
        let number = memory.unique_number();
        let id = memory.unused_ids.pop().unwrap_or_else(|| {
            let prefixes = ["", "0", "-", "id ", "世界", "1e"];
            format!("{}{number}", prefixes[bytes.below(prefixes.len())]).into()
        });
        step = step.with_id(id);
    }

    if step.verb() == Verb::Call && bytes.one_in(6) {
        let number = memory.unique_number();
        step = step.with_progress(if bytes.one_in(2) { json!(number) } else { json!(true) });
    }

    if view.revision.is_modern() && step.options.meta.is_none() {
        if bytes.one_in(10)
            && let Some(level) = bytes.pick(LogLevel::NAMES).and_then(|name| LogLevel::of(name))
        {
            step = step.with_log_level(level);
        } else if bytes.one_in(24) {
            step = step.with_meta(json!({wire::CLIENT_CAPABILITIES: opening::capabilities(bytes)}));
        }
    }

    // On stdio a second connection is a second process, which shares nothing with the first.
    if mix.uses_second_connection && view.transport != Transport::Stdio && bytes.one_in(2) {
        step = step.on(SECOND_CONNECTION);
    }
    step
}
