//! What `each` picks from the server's lists. It never picks what the user has not allowed.

use super::{Interpreter, escapes};
use crate::{
    client::Client,
    run::{Inventory, Offer},
};
use mcproof_model::{ConnectionId, ListKind, Method, TaskSupport, mirror, wire};
use mcproof_scenarios::{Pick, variables::escape};
use serde_json::{Value, json};
use std::{rc::Rc, time::Duration};

/// The most calls of one tool with invalid arguments, and of one slow tool at the edges of its schema.
const MAX_INVALID_CALLS: usize = 4;
const MAX_SLOW_BOUNDARY_CALLS: usize = 3;
/// The most prompts, and the most templates, that are completed, and the most arguments of each.
const MAX_COMPLETED_OFFERS: usize = 20;
const MAX_COMPLETED_ARGUMENTS: usize = 2;
/// A slower tool is not called three more times to see it cancelled.
const TOO_SLOW_TO_REPEAT: Duration = Duration::from_secs(12);

/// The values of one picked item, in the order of [`Pick::variables`].
type Row = Vec<Value>;

/// Fetches the lists that the pick draws on, and gives a row for each item.
pub async fn rows(interpreter: &mut Interpreter, pick: Pick, id: ConnectionId) -> Vec<Row> {
    for &kind in lists_drawn_on(pick) {
        interpreter.ensure_listed(id, kind).await;
    }
    interpreter.review();

    pick_from_inventory(interpreter, pick, id)
}

fn lists_drawn_on(pick: Pick) -> &'static [ListKind] {
    match pick {
        Pick::List | Pick::SecondPage | Pick::Skill | Pick::SkillFile => &[],
        Pick::Resource | Pick::MissingResource => &[ListKind::Resources],
        Pick::Template | Pick::Escape => &[ListKind::Templates],
        Pick::FixtureResource => &[ListKind::Resources, ListKind::Templates],
        Pick::Prompt | Pick::IncompletePrompt | Pick::FixturePrompt => &[ListKind::Prompts],
        Pick::Completion => &[ListKind::Prompts, ListKind::Templates],
        _ => &[ListKind::Tools],
    }
}

fn pick_from_inventory(interpreter: &Interpreter, pick: Pick, id: ConnectionId) -> Vec<Row> {
    let (client, inventory) = (&interpreter.client, &interpreter.inventory);
    let absent = interpreter.variables.absent();
    let tools = inventory.tools.iter();

    match pick {
        Pick::Tool => with_likely_arguments(inventory, tools),
        Pick::UntriedTool => with_likely_arguments(inventory, tools.filter(|tool| !inventory.was_called(&tool.name))),
        Pick::BriefTool => with_likely_arguments(inventory, tools.filter(|tool| !inventory.is_surely_slow(&tool.name))),
        Pick::AskingTool => {
            with_likely_arguments(inventory, tools.filter(|tool| client.model().asks_for_input(&tool.name)))
        }
        Pick::QuickTool => with_likely_arguments(inventory, quick_tools(inventory)),
        Pick::SlowTool => with_likely_arguments(inventory, slow_tools(inventory)),
        Pick::TaskTool => with_likely_arguments(inventory, interpreter.task_tools()),
        Pick::PlainTool => {
            let plain = quick_tools(inventory).into_iter().filter(|tool| tool.task_support() == TaskSupport::Forbidden);
            with_likely_arguments(inventory, plain)
        }
        Pick::DepartedTool => {
            let names = client.state_of(id).into_iter().flat_map(|state| state.catalog().departed_tools());
            with_likely_arguments(inventory, names.filter_map(|name| inventory.allowed.get(name)))
        }
        Pick::Call => tools.flat_map(|tool| boundary_calls(inventory, tool)).collect(),
        Pick::InvalidCall => tools.flat_map(|tool| invalid_calls(inventory, tool)).collect(),
        Pick::HeaderCall => tools.flat_map(|tool| header_calls(inventory, tool)).collect(),

        Pick::Resource => inventory.resources.iter().map(|uri| vec![uri.clone()]).collect(),
        Pick::MissingResource => {
            let listed = inventory.resources.iter().map(wire::text).filter(|uri| is_servers_own_name(uri));
            listed.map(|uri| vec![format!("{uri}/{}", wire::text(absent)).into()]).collect()
        }
        Pick::Template => inventory.templates.iter().filter_map(|offer| expansions(inventory, offer, absent)).collect(),
        Pick::Escape => escapes::uris(&inventory.templates).into_iter().map(|uri| vec![uri.into()]).collect(),

        Pick::Prompt => with_likely_arguments(inventory, &inventory.prompts),
        Pick::IncompletePrompt => {
            let requires_some = |prompt: &&Rc<Offer>| !wire::items(&prompt.arguments().schema()["required"]).is_empty();
            inventory.prompts.iter().filter(requires_some).map(|prompt| row(prompt, json!({}))).collect()
        }
        Pick::Completion => completions(inventory),

        Pick::Skill => readable(client, client.model().skills(id)),
        Pick::SkillFile => readable(client, client.model().skill_files(id)),
        Pick::AppResource => readable(client, client.model().app_resources(id)),

        Pick::FixtureTool => listed_fixtures(client, inventory, Method::CallTool),
        Pick::FixturePrompt => listed_fixtures(client, inventory, Method::GetPrompt),
        Pick::FixtureResource => listed_fixtures(client, inventory, Method::ReadResource),

        Pick::List => interpreter.offered_lists(id).into_iter().map(|kind| vec![kind.name().into()]).collect(),
        Pick::SecondPage => {
            let second_page = |kind: ListKind| {
                let cursor = escape(interpreter.second_page(kind)?);
                Some(vec![kind.name().into(), cursor.into(), kind.method().name().into()])
            };
            ListKind::ALL.into_iter().filter_map(second_page).collect()
        }
    }
}

fn readable<'a>(client: &Client, uris: impl Iterator<Item = &'a str>) -> Vec<Row> {
    let allowed = uris.filter(|uri| client.config().permit.allows_reading(&json!({"uri": uri})));
    allowed.map(|uri| vec![escape(uri).into()]).collect()
}

fn row(offer: &Offer, arguments: Value) -> Row {
    vec![offer.subject().into(), arguments]
}

/// A row for each tool or prompt for which safe arguments can be found.
fn with_likely_arguments<'a>(inventory: &Inventory, offers: impl IntoIterator<Item = &'a Rc<Offer>>) -> Vec<Row> {
    offers.into_iter().filter_map(|offer| Some(row(offer, inventory.likely_arguments(offer)?))).collect()
}

/// The read-only ones come first.
fn quick_tools(inventory: &Inventory) -> Vec<&Rc<Offer>> {
    let mut tools: Vec<_> = inventory.tools.iter().filter(|tool| inventory.is_quick(&tool.name)).collect();
    tools.sort_by_key(|tool| !tool.is_read_only);
    tools
}

/// The read-only ones come first, and within each kind the least slow.
fn slow_tools(inventory: &Inventory) -> Vec<&Rc<Offer>> {
    let can_be_repeated = |name: &str| inventory.latency(name).is_some_and(|latency| latency < TOO_SLOW_TO_REPEAT);
    let is_picked = |tool: &&Rc<Offer>| can_be_repeated(&tool.name) && !inventory.is_quick(&tool.name);

    let mut tools: Vec<_> = inventory.tools.iter().filter(is_picked).collect();
    tools.sort_by_key(|tool| (!tool.is_read_only, inventory.latency(&tool.name)));
    tools
}

fn boundary_calls(inventory: &Inventory, tool: &Offer) -> Vec<Row> {
    let mut boundaries = tool.arguments().boundaries(&inventory.pool);
    if inventory.is_slow(&tool.name) {
        boundaries.truncate(MAX_SLOW_BOUNDARY_CALLS);
    }
    boundaries.into_iter().map(|arguments| row(tool, arguments)).collect()
}

fn invalid_calls(inventory: &Inventory, tool: &Offer) -> Vec<Row> {
    let invalid = tool.invalid_arguments(inventory).iter().take(MAX_INVALID_CALLS).cloned();
    let unmet_dependency = tool.arguments().unmet_dependency(&inventory.pool);
    invalid.chain(unmet_dependency).map(|arguments| row(tool, arguments)).collect()
}

/// A row for each argument that is mirrored in a header: arguments that give it a value, and then its header left out,
/// wrong, spelled in another way, and garbled.
fn header_calls(inventory: &Inventory, tool: &Offer) -> Vec<Row> {
    let params = mirror::params(tool.arguments().schema());
    if params.is_empty() {
        return Vec::new();
    }

    let candidates = tool.arguments().boundaries(&inventory.pool);
    let header_call = |param: mirror::Param| {
        let is_plain = |value: &&Value| !value.is_null() && !wire::text(value).contains("${");
        let (arguments, value) = candidates
            .iter()
            .find_map(|arguments| Some((arguments, arguments.pointer(&param.pointer).filter(is_plain)?)))?;
        let equivalent = match value {
            Value::String(text) => mirror::wrap(text),
            Value::Number(number) => format!("{number}.0"),
            other => other.to_string(),
        };

        let values = [Value::Null, "mcproof-other".into(), equivalent.into(), "=?base64?not base64?=".into()];
        let mut row = row(tool, arguments.clone());
        row.extend(values.map(|value| json!({param.header.as_str(): value})));
        Some(row)
    };
    params.into_iter().filter_map(header_call).collect()
}

/// The template's URI for likely values, and for values that name nothing.
fn expansions(inventory: &Inventory, template: &Offer, absent: &Value) -> Option<Row> {
    let likely = inventory.likely_arguments(template)?;
    let made_up: Value = wire::members(&likely).map(|(name, _)| (name.clone(), absent.clone())).collect();

    let uri = template.expand(&likely)?;
    let absent_uri = template.expand(&made_up).unwrap_or_else(|| uri.clone());
    Some(vec![uri.into(), absent_uri.into()])
}

fn completions(inventory: &Inventory) -> Vec<Row> {
    let mut rows = Vec::new();
    for offers in [&inventory.templates, &inventory.prompts] {
        for offer in offers.iter().take(MAX_COMPLETED_OFFERS) {
            let arguments = wire::members(&offer.arguments().schema()["properties"]).take(MAX_COMPLETED_ARGUMENTS);
            rows.extend(arguments.map(|(name, _)| vec![offer.reference(), escape(name).into()]));
        }
    }
    rows
}

fn listed_fixtures(client: &Client, inventory: &Inventory, method: Method) -> Vec<Row> {
    let listed = Inventory::expected_fixtures(client).filter(|fixture| inventory.lists_fixture(fixture));
    let picked = listed.filter(|fixture| fixture.method() == method);
    picked.map(|fixture| vec![fixture.subject().into(), fixture.arguments()]).collect()
}

/// Whether the URI means something to its server alone, so that a longer one leads to no file or host.
fn is_servers_own_name(uri: &str) -> bool {
    let Some((scheme, rest)) = uri.split_once("://") else { return false };

    let is_standard = ["file", "http", "https", "ftp", "git"].contains(&scheme.to_ascii_lowercase().as_str());
    let is_plain = rest.chars().all(|character| character.is_ascii_alphanumeric() || "-_/".contains(character));
    !is_standard && is_plain && !rest.starts_with('/')
}
