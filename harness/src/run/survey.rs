//! Looking at everything that can be seen without changing anything: lists, resources and read-only tools.

use super::{Halt, Runner};
use crate::run::untyped::Step;
use mcproof_model::{ConnectionId, ListKind, Method, wire};
use mcproof_scenarios::{Key, Verb};
use serde_json::Value;
use std::collections::BTreeMap;

const SURVEY_LIMIT: usize = 60;
const SURVEYED_ITEMS: usize = 100;
const SURVEYED_TOOLS: usize = 6;
const SURVEYED_BYTES: usize = 256 << 10;

/// A survey with a limit comes after every call. It takes a long list or a large result only now and then, or the time
/// would grow with the number of tools times that size.
#[derive(Default)]
pub struct Pace {
    /// For each list, the items that have been passed over in lieu of fetching them.
    credit: [usize; 4],
    /// The resources and tools with large results, and how many surveys each is yet to sit out.
    rests: BTreeMap<String, usize>,
}

impl Pace {
    pub(super) fn note(&mut self, method: &str, params: &Value, bytes: usize) {
        if bytes >= SURVEYED_BYTES
            && let Some(key) = Method::of(method).name_key()
        {
            self.rests.insert(wire::text(&params[key]).into(), bytes / SURVEYED_BYTES);
        }
    }

    fn is_list_due(&mut self, kind: ListKind, length: usize, is_full: bool) -> bool {
        let credit = &mut self.credit[kind as usize];
        *credit += SURVEYED_ITEMS;
        let is_due = *credit >= length || is_full;
        *credit = if is_due { 0 } else { *credit };
        is_due
    }

    fn is_due(&mut self, name: &str) -> bool {
        self.rests.get_mut(name).is_none_or(|rest| std::mem::replace(rest, rest.saturating_sub(1)) == 0)
    }
}

impl Runner {
    pub(super) async fn survey(&mut self, step: &Step, id: ConnectionId) -> Result<(), Halt> {
        let limit = step.get(Key::Limit).and_then(Value::as_u64).map(|limit| limit as usize);
        let mut kinds = self.offered_lists(id);
        kinds.retain(|kind| {
            let length = self.client.connection(id).map_or(0, |peer| peer.list(*kind).items.len());
            self.inventory.pace.is_list_due(*kind, length, limit.is_none())
        });
        let lists: Vec<_> = kinds.into_iter().map(|kind| Step::new(Verb::List, kind.name())).collect();
        self.together(&lists).await?;
        self.inventory.refresh(&self.client, id);
        let uris = self.inventory.sample_resources(limit.unwrap_or(SURVEY_LIMIT));
        let mut looks: Vec<_> = uris.map(|uri| Step::new(Verb::Read, uri.clone())).collect();
        // Until a scenario has called a tool, it has not asked for any to be called.
        let observers =
            self.inventory.tools.iter().filter(|tool| tool.is_read_only && self.inventory.is_quick(&tool.name));
        let observers = observers.filter_map(|tool| {
            Some(Step::new(Verb::Call, tool.subject()).with(Key::Arguments, self.inventory.proven(&tool.name)?.clone()))
        });
        looks.extend(observers.take(SURVEYED_TOOLS));
        if limit.is_some() && !self.inventory.pace.rests.is_empty() {
            looks.retain(|look| {
                let name = self.resolve(&look.subject, id);
                self.inventory.pace.is_due(wire::text(&name))
            });
        }
        if step.is_set(Key::Reverse) {
            looks.reverse();
        }
        self.together(&looks).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_result_sits_out_surveys_in_proportion_to_its_size() {
        let mut pace = Pace::default();
        pace.note("resources/read", &json!({"uri": "a://large"}), 3 * SURVEYED_BYTES);
        pace.note("resources/read", &json!({"uri": "a://small"}), SURVEYED_BYTES - 1);
        pace.note("tools/call", &json!({"name": "dump"}), SURVEYED_BYTES);
        let mut wait = |name| (0..9).position(|_| pace.is_due(name));
        assert_eq!([wait("a://large"), wait("a://small"), wait("dump")], [Some(3), Some(0), Some(1)]);
    }
}
