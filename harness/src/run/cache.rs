//! Steps with `cached: true`, which get what a client that follows the caching rules would be served.

use super::{Halt, Runner};
use crate::client::Outgoing;
use crate::run::untyped::Step;
use mcproof_model::{CacheKey, ConnectionId, Method, limits, wire};
use mcproof_scenarios::Key;
use serde_json::{Value, json};
use std::rc::Rc;

impl Runner {
    pub(super) async fn through_cache(&mut self, step: Step, on: Rc<str>, id: ConnectionId) -> Result<(), Halt> {
        self.record(step.clone(), on, id);
        // What a notification has set in motion is part of what such a client does.
        self.client.wait_for_all(id).await;
        let (mut page, mut items) = (step.clone(), Vec::new());
        let mut response = Value::Null;
        for _ in 0..limits::PAGES {
            let message = self.compose(&page, id);
            let method = Method::of(wire::text(&message["method"]));
            let digest = CacheKey::of(method, &message["params"])
                .and_then(|key| self.client.model().state().cached(id, &key, self.client.now()));
            let held = digest.and_then(|digest| self.client.cacheable_result(&digest)).cloned();
            let source = if held.is_some() { "served from the cache" } else { "fetched from the server" };
            self.log.push(format!("line {}: {} {} was {source}", step.line, step.verb.word(), step.name()));
            response = match held {
                Some(result) => json!({"result": result}),
                None => {
                    let ticket = self.client.send(id, Outgoing::message(message).keeping_reply());
                    self.client.wait(ticket).await;
                    self.client.take_reply(ticket)
                }
            };
            let Some(kind) =
                method.list().filter(|_| step.get(Key::Cursor).is_none() && response["result"].is_object())
            else {
                break;
            };
            items.extend_from_slice(wire::items(&response["result"][kind.member()]));
            match response["result"]["nextCursor"].as_str() {
                Some(cursor) => page = page.with(Key::Cursor, mcproof_scenarios::variables::escape(cursor)),
                None => {
                    response["result"][kind.member()] = items.into();
                    break;
                }
            }
        }
        self.expect(&step, id, &response)
    }
}
