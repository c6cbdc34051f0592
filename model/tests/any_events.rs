//! Whatever events it gets, in whatever order, the model does not panic, and the same events give the same outcome.

use fastrand::Rng;
use http::{HeaderMap, HeaderName, HeaderValue};
use mcproof_model::*;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use std::time::Duration;

/// Makes events that are near enough to a real exchange to get past the first checks.
struct Generator {
    rng: Rng,
    revision: Revision,
    transport: Transport,
    /// One value in this many is replaced by junk.
    noise: u32,
    /// The connection and id of each request that has had no result yet.
    unanswered: Vec<(ConnectionId, u64)>,
    next_id: u64,
}

impl Generator {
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
        let name = self.pick(&["a", "b"]);
        let id = self.next_id.saturating_sub(self.rng.u64(..3));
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
            self.unanswered.push((connection, self.next_id));
            wire::request(self.next_id.into(), method.name(), self.params())
        };
        if self.transport == Transport::Stdio {
            return EventKind::Sent(self.frame(message), None);
        }

        let http = HttpRequest {
            is_capitalized: false,
            stream: StreamId(self.next_id),
            verb: self.pick(&["POST", "POST", "POST", "POST", "GET", "DELETE"]).parse().unwrap(),
            target: HttpTarget::Endpoint,
            headers: self.headers(),
            credentials: self.pick(&[Credentials::Own, Credentials::Own, Credentials::Own, Credentials::Invalid]),
        };
        let body = if http.verb == "POST" { self.frame(message) } else { Frame::empty() };
        EventKind::Sent(body, Some(http.into()))
    }

    fn received(&mut self, id: u64, message: Value) -> EventKind {
        let via = if self.transport == Transport::Stdio { None } else { Some(Via::body(StreamId(id))) };
        EventKind::Received(self.frame(message), via)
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
        let (connection, id) = self.unanswered.last().copied().unwrap_or((anywhere, self.next_id));

        // The ranges are the percentages of each kind of event.
        let kind = match self.rng.u8(..100) {
            0..32 => return (anywhere, self.sent(anywhere)),
            32..66 => {
                self.unanswered.pop();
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

/// Each step has a seed of its own, so that a failing sequence shrinks by dropping steps.
fn events(revision: Revision, transport: Transport, noise: u32, seeds: &[u64]) -> Vec<Event> {
    let mut generator =
        Generator { rng: Rng::with_seed(0), revision, transport, noise, unanswered: Vec::new(), next_id: 0 };
    let mut at = Duration::ZERO;

    let mut events = Vec::new();
    for (seed, index) in seeds.iter().zip(0..) {
        generator.rng.seed(*seed);
        at += Duration::from_millis(generator.pick(&[0, 0, 1, 300, 2500]));
        // The first two events open the two connections.
        let (connection, kind) = if index < 2 { (ConnectionId(index), generator.opened()) } else { generator.next() };
        events.push(Event { mark: Mark(index.into()), at, connection, kind });
    }
    events
}

/// The model's final state, and its findings and verdicts as text.
fn outcome(events: &[Event]) -> (State, String) {
    let mut model = Model::default();
    for event in events {
        model.step(event);
    }
    model.conclude();

    let ledger = model.ledger();
    let verdicts: Vec<_> =
        rules::all().map(|rule| ledger.verdict(rule, Revision::NEWEST, Transport::Stdio, None)).collect();
    (model.state().clone(), format!("{:?} {verdicts:?}", ledger.findings()))
}

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_model_is_total_and_deterministic(
        revision in prop::sample::select(&Revision::ALL[..]),
        transport in prop::sample::select(&[Transport::Stdio, Transport::Stdio, Transport::Http, Transport::Sse][..]),
        noise in prop::sample::select(&[12, 100, 5000][..]),
        seeds in prop::collection::vec(any::<u64>(), 0..150),
    ) {
        let events = events(revision, transport, noise, &seeds);
        prop_assert_eq!(outcome(&events), outcome(&events));
    }
}
