//! What the model tells its driver besides verdicts, and how the driver steers it.

use mcproof_model::{
    protocol::{Transition, TransitionKind},
    wire::RequestId,
    *,
};
use serde_json::{Value, json};
use std::time::Duration;

const ID: ConnectionId = ConnectionId(0);

/// One connection, whose events are marked in order.
#[derive(Default)]
struct Driver {
    model: Model,
    marks: u64,
}

fn link(transport: Transport, revision: Revision) -> Link {
    Link { transport, process: ProcessId(0), caller: Caller::First, revision, access: Access::Local, scratch: None }
}

fn request(id: i64, method: &str, mut params: Value) -> EventKind {
    params["_meta"] = wire::request_meta(Revision::NEWEST, json!({}));
    EventKind::Sent(Frame::of(wire::request(id.into(), method, params)), None)
}

fn line(text: &'static str) -> Frame {
    Frame::read(text.into())
}

impl Driver {
    fn new() -> Self {
        let mut driver = Self::default();
        driver.tell(EventKind::Opened(link(Transport::Stdio, Revision::NEWEST)));
        driver
    }

    fn event(&mut self, connection: ConnectionId, kind: EventKind) -> Event {
        self.marks += 1;
        Event { mark: Mark(self.marks), at: Duration::ZERO, connection, kind }
    }

    fn tell_on(&mut self, connection: ConnectionId, kind: EventKind) {
        let event = self.event(connection, kind);
        self.model.step(&event);
    }

    fn tell(&mut self, kind: EventKind) {
        self.tell_on(ID, kind);
    }

    fn hear(&mut self, message: Value) {
        self.tell(EventKind::Received(Frame::of(message), None));
    }

    fn banner(&mut self) -> usize {
        self.tell(EventKind::Received(line("Listening"), None));
        self.model.ledger().findings().len()
    }
}

#[test]
fn a_step_returns_the_requests_that_it_began_and_ended() {
    let mut driver = Driver::new();
    driver.tell(request(1, "a", json!({})));

    let sent = driver.event(ID, request(2, "a", json!({})));
    let transitions = driver.model.step(&sent);
    assert!(matches!(
        transitions[..],
        [Transition { kind: TransitionKind::RequestSent { id: RequestId::Number(2), .. }, .. }]
    ));

    // The second response has its id as a string, and is matched all the same.
    let responses = json!([wire::error(2.into(), 1, "second"), wire::error("1".into(), 1, "first")]);
    let received = driver.event(ID, EventKind::Received(Frame::of(responses), None));
    let mut ended = Vec::new();
    for transition in driver.model.step(&received) {
        if let TransitionKind::RequestEnded(request) = transition.kind {
            ended.push((request.id.to_value(), request.message().unwrap()["error"]["message"].clone()));
        }
    }
    assert_eq!(ended, [(json!(2), json!("second")), (json!(1), json!("first"))]);
}

#[test]
fn what_a_message_would_count_as_can_be_asked_without_changing_anything() {
    let mut driver = Driver::new();
    driver.tell(request(1, "tools/list", json!({})));
    let (state, findings) = (driver.model.state().clone(), driver.banner());

    for (kind, expected) in [
        (request(2, "prompts/get", json!({"name": "p"})), Some((Method::GetPrompt.into(), "p"))),
        (EventKind::Sent(line("{"), None), Some((Oddity::InvalidJson.into(), ""))),
        (request(2, "server/discover", json!({})), None),
    ] {
        let event = driver.event(ID, kind);
        let provocation = driver.model.provocation_of(&event);

        assert_eq!(provocation.as_ref().map(|found| (found.trigger, found.subject.as_str())), expected);
        assert_eq!((driver.model.state(), driver.model.ledger().findings().len()), (&state, findings));
    }
}

#[test]
fn a_cause_is_recorded_again_only_when_its_finding_is_reopened() {
    let mut driver = Driver::new();
    assert_eq!([driver.banner(), driver.banner()], [1, 1]);
    driver.model.reopen(0);
    assert_eq!([driver.banner(), driver.banner()], [2, 2]);
}

#[test]
fn findings_go_to_the_ledger_that_the_model_is_given() {
    let (mut driver, mut ledger) = (Driver::new(), Ledger::default());
    let banner = driver.event(ID, EventKind::Received(line("Listening"), None));
    driver.model.step_into(&banner, &mut ledger);
    assert_eq!((ledger.findings().len(), driver.model.ledger().findings().len()), (1, 0));
}

#[test]
fn a_process_is_forgotten_with_its_last_connection_unless_it_can_take_another() {
    for (transport, is_stopped, is_kept) in
        [(Transport::Stdio, false, false), (Transport::Http, true, false), (Transport::Http, false, true)]
    {
        let (mut driver, other) = (Driver::default(), ConnectionId(1));
        [ID, other].into_iter().for_each(|id| driver.tell_on(id, EventKind::Opened(link(transport, Revision::NEWEST))));
        if is_stopped {
            driver.tell(EventKind::Stopped);
        }
        driver.tell(EventKind::Closed);
        assert!(driver.model.state().connection(ID).is_none());
        assert_eq!(driver.model.state().is_lost(other), is_stopped);
        driver.model.forget(other);
        assert_eq!(*driver.model.state() != State::default(), is_kept, "{transport:?}");
    }
}

#[test]
fn the_cost_and_the_schemas_of_tools_are_known_once_they_are_listed() {
    let mut driver = Driver::new();
    driver.tell(request(1, "tools/list", json!({})));
    assert!(driver.model.context_cost().is_none());
    let schema = json!({"type": "object"});
    driver.hear(wire::result(1.into(), json!({"tools": [{"name": "a", "inputSchema": schema}]})));
    assert!(driver.model.context_cost().unwrap().tools["a"] > 0);
    let tool = driver.model.state().connection(ID).unwrap().catalog().item(ListKind::Tools, "a").unwrap();
    assert_eq!(*driver.model.schemas().get(tool.input_schema.unwrap()).unwrap().source(), schema);
}

#[test]
fn a_message_beyond_64_kib_may_go_unanswered() {
    for (length, expected) in [(64 << 10, None), ((64 << 10) + 1, Some(Oddity::BeyondLimits))] {
        let (mut driver, EventKind::Sent(frame, _)) = (Driver::new(), request(1, "tools/list", json!({}))) else {
            panic!()
        };
        let mut bytes = frame.bytes.to_vec();
        bytes.resize(length, b' ');
        driver.tell(EventKind::Sent(Frame { bytes: bytes.into(), ..frame }, None));
        let ask = driver.model.state().connection(ID).unwrap().pending_request(&RequestId::Number(1)).unwrap();
        assert_eq!((ask.oddity, ask.is_awaited()), (expected, expected.is_none()));
    }
}
