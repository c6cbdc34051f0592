//! What `each` picks from the server's lists. It never picks what the user has not allowed.

use super::{Offer, Runner, escapes};
use mcproof_model::{
    ConnectionId, ListKind, Method, TaskSupport,
    fixture::{FIXTURES, Fixture},
    mirror, wire,
};
use mcproof_scenarios::{Pick, variables::escape};
use serde_json::{Value, json};
use std::{rc::Rc, time::Duration};

const INVALID_CALLS: usize = 4;
/// Calls of a slow tool at the edges of its schema.
const SLOW_CALLS: usize = 3;
/// A slower tool is not called three more times to see it cancelled.
const TOO_SLOW: Duration = Duration::from_secs(12);

/// The variables of one pick.
pub type Row = Vec<(&'static str, Value)>;

impl Runner {
    pub(super) async fn pick(&mut self, subject: &Value, id: ConnectionId) -> Vec<Row> {
        let Some(pick) = subject.as_str().and_then(Pick::of) else {
            return wire::items(subject).iter().map(|item| vec![("item", item.clone())]).collect();
        };
        let needed: &[ListKind] = match pick {
            Pick::List | Pick::SecondPage => &[],
            Pick::Resource | Pick::MissingResource => &[ListKind::Resources],
            Pick::Template | Pick::Escape => &[ListKind::Templates],
            Pick::FixtureResource => &[ListKind::Resources, ListKind::Templates],
            Pick::Prompt | Pick::IncompletePrompt | Pick::FixturePrompt => &[ListKind::Prompts],
            Pick::Completion => &[ListKind::Prompts, ListKind::Templates],
            _ => &[ListKind::Tools],
        };
        for &kind in needed {
            self.know(id, kind).await;
        }
        self.review();
        let rows = self.rows(pick, id);
        rows.into_iter().map(|values| pick.variables().iter().copied().zip(values).collect()).collect()
    }

    /// The cursor of a list's second page, as the current connection last saw it.
    pub fn second_page(&self, kind: ListKind) -> Option<&str> {
        self.client.connection(self.connections.get(&self.current)?.0)?.list(kind).second_page.as_deref()
    }

    /// Under `--suite fixture`, the fixtures of this revision, each with whether the server lists it.
    pub(super) fn fixtures(&self) -> impl Iterator<Item = (&'static Fixture, bool)> {
        let (client, inventory) = (&self.client, &self.inventory);
        let wanted = FIXTURES
            .iter()
            .filter(|fixture| client.config().permit.has_fixtures() && fixture.span.has(client.revision()));
        wanted.map(|fixture| (fixture, inventory.fixtures.contains(fixture.name)))
    }

    fn rows(&self, pick: Pick, id: ConnectionId) -> Vec<Vec<Value>> {
        let inventory = &self.inventory;
        let with = |offers: &[Rc<Offer>], arguments: &dyn Fn(&Offer) -> Vec<Value>| {
            offers
                .iter()
                .flat_map(|offer| arguments(offer).into_iter().map(|arguments| vec![offer.subject().into(), arguments]))
                .collect()
        };
        let likely = |offer: &Offer| inventory.likely_arguments(offer).into_iter().collect::<Vec<_>>();
        let such_that = |is_picked: &dyn Fn(&Offer) -> bool| {
            with(&inventory.tools, &|tool| if is_picked(tool) { likely(tool) } else { Vec::new() })
        };
        let by_speed = |is_quick: bool| {
            let mut tools: Vec<_> = inventory
                .tools
                .iter()
                .filter(|tool| inventory.latency(&tool.name).is_some_and(|latency| latency < TOO_SLOW))
                .cloned()
                .collect();
            tools.retain(|tool| inventory.is_quick(&tool.name) == is_quick);
            tools.sort_by_key(|tool| (!tool.is_read_only, inventory.latency(&tool.name).filter(|_| !is_quick)));
            tools
        };
        match pick {
            Pick::Tool => with(&inventory.tools, &likely),
            Pick::UntriedTool => such_that(&|tool| !inventory.records.contains_key(&tool.name)),
            Pick::Call => with(&inventory.tools, &|tool| {
                let is_slow = inventory.is_slow(&tool.name);
                tool.arguments()
                    .boundaries(&inventory.pool)
                    .into_iter()
                    .take(if is_slow { SLOW_CALLS } else { usize::MAX })
                    .collect()
            }),
            Pick::InvalidCall => with(&inventory.tools, &|tool| {
                tool.invalid_arguments(inventory)
                    .iter()
                    .take(INVALID_CALLS)
                    .cloned()
                    .chain(tool.arguments().unmet_dependency(&inventory.pool))
                    .collect()
            }),
            Pick::QuickTool => with(&by_speed(true), &likely),
            Pick::SlowTool => with(&by_speed(false), &likely),
            Pick::BriefTool => such_that(&|tool| !inventory.is_surely_slow(&tool.name)),
            Pick::AskingTool => such_that(&|tool| self.client.model().asks_for_input(&tool.name)),
            Pick::FixtureTool | Pick::FixturePrompt | Pick::FixtureResource => {
                let method = match pick {
                    Pick::FixtureTool => Method::CallTool,
                    Pick::FixturePrompt => Method::GetPrompt,
                    _ => Method::ReadResource,
                };
                let fixtures = self.fixtures().filter(|(fixture, is_listed)| *is_listed && fixture.method() == method);
                fixtures.map(|(fixture, _)| vec![fixture.subject().into(), fixture.arguments()]).collect()
            }
            Pick::DepartedTool => {
                let departed = self.client.state_of(id).into_iter().flat_map(|view| view.catalog().departed_tools());
                with(&departed.filter_map(|name| inventory.allowed.get(name).cloned()).collect::<Vec<_>>(), &likely)
            }
            Pick::TaskTool => with(&self.task_tools().cloned().collect::<Vec<_>>(), &likely),
            Pick::PlainTool => {
                let plain = by_speed(true).into_iter().filter(|tool| tool.task_support() == TaskSupport::Forbidden);
                with(&plain.collect::<Vec<_>>(), &likely)
            }
            Pick::HeaderCall => inventory.tools.iter().flat_map(|tool| self.header_calls(tool)).collect(),
            Pick::Resource => inventory.resources.iter().map(|uri| vec![uri.clone()]).collect(),
            Pick::MissingResource => {
                let listed = inventory.resources.iter().map(wire::text).filter(|uri| is_own_name(uri));
                let absent = wire::text(&self.variables["absent"]);
                listed.map(|uri| vec![format!("{uri}/{absent}").into()]).collect()
            }
            Pick::Template => {
                let uris = |template: &Rc<Offer>| {
                    let values = inventory.likely_arguments(template)?;
                    let absent: Value = wire::members(&values)
                        .map(|(name, _)| (name.clone(), self.variables["absent"].clone()))
                        .collect();
                    let uri = template.expand(&values)?;
                    Some(vec![uri.clone().into(), template.expand(&absent).unwrap_or(uri).into()])
                };
                inventory.templates.iter().filter_map(uris).collect()
            }
            Pick::Escape => escapes::uris(&inventory.templates).into_iter().map(|uri| vec![uri.into()]).collect(),
            Pick::Prompt => with(&inventory.prompts, &likely),
            Pick::IncompletePrompt => with(&inventory.prompts, &|prompt| {
                let has_required = !wire::items(&prompt.arguments().schema()["required"]).is_empty();
                has_required.then(|| json!({})).into_iter().collect()
            }),
            Pick::Completion => {
                let offers = inventory.templates.iter().take(20).chain(inventory.prompts.iter().take(20));
                let arguments = offers.flat_map(|offer| {
                    wire::members(&offer.arguments().schema()["properties"]).take(2).map(move |(name, _)| (offer, name))
                });
                arguments.map(|(offer, name)| vec![offer.reference(), escape(name).into()]).collect()
            }
            Pick::List => self.offered_lists(id).into_iter().map(|kind| vec![kind.name().into()]).collect(),
            Pick::SecondPage => {
                let page = |kind: ListKind| {
                    Some(vec![kind.name().into(), escape(self.second_page(kind)?).into(), kind.method().name().into()])
                };
                ListKind::ALL.into_iter().filter_map(page).collect()
            }
        }
    }

    /// For each mirrored argument: arguments that give it a value, and its header left out, wrong, respelt and garbled.
    fn header_calls(&self, tool: &Offer) -> Vec<Vec<Value>> {
        let params = mirror::params(tool.arguments().schema());
        let candidates = if params.is_empty() { Vec::new() } else { tool.arguments().boundaries(&self.inventory.pool) };
        let row = |param: mirror::Param| {
            let is_plain = |value: &&Value| !value.is_null() && !wire::text(value).contains("${");
            let (arguments, value) = candidates
                .iter()
                .find_map(|arguments| Some((arguments, arguments.pointer(&param.pointer).filter(is_plain)?)))?;
            let equivalent = match value {
                Value::String(text) => mirror::wrap(text),
                Value::Number(number) => format!("{number}.0"),
                other => other.to_string(),
            };
            let header = |value: Value| json!({param.header.as_str(): value});
            Some(vec![
                tool.subject().into(),
                arguments.clone(),
                header(Value::Null),
                header("mcproof-other".into()),
                header(equivalent.into()),
                header("=?base64?not base64?=".into()),
            ])
        };
        params.into_iter().filter_map(row).collect()
    }
}

/// Whether the URI means something to its server alone, so that a longer one leads to no file or host.
fn is_own_name(uri: &str) -> bool {
    let Some((scheme, rest)) = uri.split_once("://") else { return false };
    let is_standard = ["file", "http", "https", "ftp", "git"].contains(&scheme.to_ascii_lowercase().as_str());
    let is_plain = rest.chars().all(|c| c.is_ascii_alphanumeric() || "-_/".contains(c));
    !is_standard && is_plain && !rest.starts_with('/')
}
