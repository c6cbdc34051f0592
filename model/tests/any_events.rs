//! Whatever it is told, in whatever order, the model does not panic and always says the same.

use fastrand::Rng;
use http::{HeaderMap, HeaderName, HeaderValue};
use mcproof_model::*;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use std::time::Duration;

/// Makes events that are near enough to a real exchange to get past the first checks.
struct Story {
    rng: Rng,
    revision: Revision,
    transport: Transport,
    /// One value in this many is replaced by junk.
    noise: u32,
    asked: Vec<(ConnectionId, u64)>,
    next_id: u64,
}

impl Story {
    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn garble(&mut self, value: &mut Value) {
        if self.rng.u32(..self.noise) == 0 {
            let junk = json!([null, true, 0, -1, 1.5, 1e300, i64::MAX, i64::MIN, u64::MAX, "", "1", "é/~\0", [], {}]);
            *value = self.pick(wire::items(&junk));
        } else if let Value::Object(members) = value {
            members.retain(|_, _| self.rng.u32(..self.noise) > 0);
            members.values_mut().for_each(|member| self.garble(member));
        } else if let Value::Array(items) = value {
            items.iter_mut().for_each(|item| self.garble(item));
        }
    }

    fn frame(&mut self, mut message: Value) -> Frame {
        self.garble(&mut message);
        match self.rng.u32(..self.noise) {
            0 => Frame::read(self.pick(&[&b""[..], b"{", b"\xff", b"[]", br#"{"id":1,"result":1e999}"#]).into()),
            1 => Frame::of(json!([message, message])),
            2 => Frame::too_large(b"{"),
            _ => Frame::of(message),
        }
    }

    /// The members of every method's params at once.
    fn params(&mut self) -> Value {
        let (name, id) = (self.pick(&["a", "b"]), self.next_id.saturating_sub(self.rng.u64(..3)));
        let mut params = json!({
            "name": name, "uri": format!("note://{name}"), "arguments": {"n": self.rng.u8(..2)},
            "protocolVersion": self.revision, "capabilities": {}, "clientInfo": {"name": "c", "version": "1"},
            "notifications": {"toolsListChanged": true, "resourceSubscriptions": ["note://a"]},
            "requestId": id, "progressToken": id, "progress": self.rng.u8(..3), "data": 1,
            "level": self.pick(LogLevel::NAMES), "_meta": wire::request_meta(self.revision, json!({})),
            "ref": {"type": "ref/prompt", "name": name}, "argument": {"name": "n", "value": ""},
        });
        params["_meta"]["progressToken"] = self.next_id.into();
        params["_meta"][wire::SUBSCRIPTION_ID] = id.into();
        if self.rng.u8(..6) == 0 {
            params["cursor"] = name.into();
        }
        params
    }

    /// The members of every method's result at once.
    fn result(&mut self) -> Value {
        let name = self.pick(&["a", "b"]);
        let item = json!({
            "name": name, "uri": format!("note://{name}"), "uriTemplate": "note://{x}", "type": "text",
            "text": self.pick(&["1", "2", "3", "9223372036854775807", "-9223372036854775808", "é"]),
            "inputSchema": {"type": "object", "properties": {"n": {"type": "integer", "x-mcp-header": "N"}}},
            "annotations": {"readOnlyHint": self.rng.bool(), "idempotentHint": true}, "role": "user",
        });
        let changing = json!({"listChanged": true, "subscribe": true});
        let mut result = json!({
            "resultType": self.pick(&["complete", "complete", "complete", "input_required"]),
            "ttlMs": self.pick(&[0, 60_000, i64::MAX]), "cacheScope": self.pick(&["public", "private"]),
            "protocolVersion": self.revision, "supportedVersions": [self.revision], "completion": {"values": []},
            "capabilities": {"tools": changing, "resources": changing, "prompts": changing, "logging": {}},
            "serverInfo": {"name": "s", "version": "1"},
        });
        for member in ["tools", "resources", "resourceTemplates", "prompts", "content", "contents", "messages"] {
            result[member] = json!([item]);
        }
        if self.rng.u8(..4) == 0 {
            result["nextCursor"] = name.into();
        }
        result
    }

    fn headers(&mut self) -> HeaderMap {
        let options = [
            ("content-type", self.pick(&["application/json", "text/event-stream"])),
            ("accept", "application/json, text/event-stream"),
            ("mcp-protocol-version", self.revision.date()),
            ("mcp-session-id", self.pick(&["", "s", "0123456789abcdef0123"])),
            ("www-authenticate", "Bearer scope=\""),
        ];
        let kept = options.into_iter().filter(|_| self.rng.u8(..8) > 0);
        kept.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))).collect()
    }

    fn sent(&mut self, connection: ConnectionId) -> EventKind {
        let likely = [Method::ReadResource, Method::ListTools, Method::CallTool];
        let method = if self.rng.bool() { self.pick(&likely) } else { self.pick(Method::ALL) };
        self.next_id += 1;
        let message = if method.is_notification() {
            wire::notification(method.name(), self.params())
        } else {
            self.asked.push((connection, self.next_id));
            wire::request(self.next_id.into(), method.name(), self.params())
        };
        let http = (self.transport != Transport::Stdio).then(|| HttpRequest {
            is_capitalized: false,
            stream: StreamId(self.next_id),
            verb: self.pick(&["POST", "POST", "POST", "POST", "GET", "DELETE"]).parse().unwrap(),
            target: HttpTarget::Endpoint,
            headers: self.headers(),
            credentials: self.pick(&[Credentials::Own, Credentials::Own, Credentials::Own, Credentials::Invalid]),
        });
        let has_body = http.as_ref().is_none_or(|http| http.verb == "POST");
        EventKind::Sent(if has_body { self.frame(message) } else { Frame::empty() }, http.map(Into::into))
    }

    fn received(&mut self, id: u64, message: Value) -> EventKind {
        EventKind::Received(self.frame(message), (self.transport != Transport::Stdio).then(|| Via::body(StreamId(id))))
    }

    fn opened(&mut self) -> EventKind {
        EventKind::Opened(Link {
            transport: self.transport,
            process: ProcessId(self.rng.u32(..2)),
            caller: self.pick(&[Caller::First, Caller::Other]),
            revision: self.revision,
            access: self.pick(&[Access::Local, Access::Bearer]),
            scratch: None,
        })
    }

    fn next(&mut self) -> (ConnectionId, EventKind) {
        let anywhere = ConnectionId(self.pick(&[0, 0, 0, 1]));
        let (connection, id) = self.asked.last().copied().unwrap_or((anywhere, self.next_id));
        let kind = match self.rng.u8(..100) {
            0..32 => return (anywhere, self.sent(anywhere)),
            32..66 => {
                self.asked.pop();
                let result = wire::result(id.into(), self.result());
                self.received(id, result)
            }
            66..70 => {
                let error = wire::error(id.into(), self.pick(&[-32700, -32601, -32602, -32022, -32002]), "No");
                self.received(id, error)
            }
            70..82 => {
                let call = wire::notification(self.pick(Method::ALL).name(), self.params());
                self.received(id, call)
            }
            82..92 => {
                EventKind::Head(StreamId(id), self.pick(&[200, 200, 202, 400, 401, 404, 500]), self.headers().into())
            }
            92..96 => {
                EventKind::StreamEnded(StreamId(id), self.pick(&[End::Complete, End::Dropped, End::Broken("".into())]))
            }
            96 => EventKind::GaveUp(wire::RequestId::Number(id as i64)),
            97 => self.opened(),
            _ => self.pick(&[
                EventKind::Closing,
                EventKind::Exited("1".into()),
                EventKind::Logged(u64::MAX),
                EventKind::Orphaned,
                EventKind::Lingered,
                EventKind::Stopped,
                EventKind::Closed,
            ]),
        };
        (connection, kind)
    }
}

/// Each step has a seed of its own, so that a failing story shrinks by dropping steps.
fn events(revision: Revision, transport: Transport, noise: u32, steps: &[u64]) -> Vec<Event> {
    let mut story = Story { rng: Rng::with_seed(0), revision, transport, noise, asked: Vec::new(), next_id: 0 };
    let mut at = Duration::ZERO;
    let events = steps.iter().zip(0..).map(|(seed, index)| {
        story.rng.seed(*seed);
        at += Duration::from_millis(story.pick(&[0, 0, 1, 300, 2500]));
        let (connection, kind) = if index < 2 { (ConnectionId(index), story.opened()) } else { story.next() };
        Event { mark: Mark(index.into()), at, connection, kind }
    });
    events.collect()
}

fn outcome(events: &[Event]) -> (State, String) {
    let mut model = Model::default();
    events.iter().for_each(|event| model.step(event));
    model.conclude();
    let verdict = |rule| model.ledger().verdict(rule, Revision::NEWEST, Transport::Stdio, None);
    (
        model.state().clone(),
        format!("{:?} {:?}", model.ledger().findings(), rules::all().map(verdict).collect::<Vec<_>>()),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_model_is_total_and_deterministic(
        revision in prop::sample::select(&Revision::ALL[..]),
        transport in prop::sample::select(&[Transport::Stdio, Transport::Stdio, Transport::Http, Transport::Sse][..]),
        noise in prop::sample::select(&[12, 100, 5000][..]),
        steps in prop::collection::vec(any::<u64>(), 0..150),
    ) {
        let events = events(revision, transport, noise, &steps);
        prop_assert_eq!(outcome(&events), outcome(&events));
    }
}
