//! What goes beyond [`crate::limits`]. That may be legal, but it cannot be judged, and hosts have limits too.

use crate::{
    Frame, Method, Unreadable,
    finding::{Breach, breach},
    judge::Judge,
    limits::{self, ALLOWANCE, BURST},
    repeats::{self, Repeat},
    rule::prelude::*,
    wire,
};

pub static RULES: &[&Rule] = &[&NOT_EXCEEDED, &PROGRESS_RATE, &LOG_RATE];

pub static NOT_EXCEEDED: Rule = Rule {
    id: "limits/not-exceeded",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "Messages, lists, schemas and logs are such that any client can take them in, and no process is left \
              behind. What is beyond mcproof's limits is not judged.",
    fix: "Send less at once: page a list, link to a large result, and flatten a schema. Write each key once, and end \
          your children when you exit.",
};

pub(crate) fn exceed(judge: &mut Judge, limit: &str, found: Breach) {
    judge.fail(&NOT_EXCEEDED, found.facet(limit));
}

pub(crate) fn on_frame(judge: &mut Judge, frame: &Frame) {
    let text = match &frame.json {
        Err(Unreadable::TooLarge) => format!("A message is longer than {} MiB.", Frame::LIMIT >> 20),
        Err(Unreadable::Exotic(..)) => {
            "A message has too many values, nests too deep, or holds a number or an escape that parsers refuse.".into()
        }
        _ => {
            on_keys(judge, frame);
            return on_rate(judge, frame);
        }
    };
    judge.doubt(&super::jsonrpc::MESSAGE_VALID, text.clone());
    exceed(judge, "message", breach(text));
}

fn on_keys(judge: &mut Judge, frame: &Frame) {
    // Those of `inputRequests` have a rule of their own.
    if judge.process.sent < limits::SEARCHED_MESSAGES
        && frame.bytes.len() <= limits::BULKY
        && frame.json.is_ok()
        && let Some(Repeat { object, key }) = repeats::find(frame, |object| object != super::round_trips::REQUESTS)
    {
        let text = format!(
            "An object has the key {:?} twice. The last value is judged, but some parsers take the first or refuse it.",
            wire::clip(&key, 60)
        );
        exceed(judge, "keys", breach(text).at(object + &wire::pointer_step(&key)));
    }
}

pub(crate) fn on_logged(judge: &mut Judge, bytes: u64) {
    if bytes > limits::STDERR + u64::from(judge.process.sent) * limits::STDERR_ALLOWANCE {
        exceed(judge, "stderr", breach(format!("The server wrote {} MiB to stderr.", bytes >> 20)).about(""));
    }
}

/// What a crash leaves behind is part of that finding.
pub(crate) fn on_orphan(judge: &mut Judge) {
    if let Some(closing) = judge.connection.closing {
        let text = "The server exited, and left a process running that it had started.";
        exceed(judge, "process", breach(text).citing([closing]).about(""));
    }
}

pub static PROGRESS_RATE: Rule = Rule {
    id: "progress/rate-limited",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/patterns/progress#implementation-notes"),
    need: Need::Tool("reports progress"),
    summary: "Progress does not flood the client: there is no burst of 20,000 notifications.",
    fix: "Report at intervals of time, not for each item.",
};

pub static LOG_RATE: Rule = Rule {
    id: "logging/rate-limited",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/logging#implementation-considerations"),
    need: Need::Tool("logs"),
    summary: "Log messages do not flood the client: there is no burst of 20,000 of them.",
    fix: "Drop or merge messages beyond a rate.",
};

fn on_rate(judge: &mut Judge, frame: &Frame) {
    let Some(method) = frame.value().get("method").map(|name| Method::of(wire::text(name))) else { return };
    let rule = match method {
        Method::Progress => &PROGRESS_RATE,
        Method::Log => &LOG_RATE,
        _ => &NOT_EXCEEDED,
    };
    let flood = if frame.value().get("id").is_some() {
        &mut judge.connection.request_flood
    } else {
        &mut judge.connection.notification_flood
    };
    let earned = judge.process.sent + judge.now.as_secs() as u32;
    let credit = earned.wrapping_sub(std::mem::replace(&mut flood.earned, earned)).saturating_mul(ALLOWANCE);
    flood.excess = (flood.excess + 1).saturating_sub(credit);
    let is_over = flood.excess > BURST;
    if is_over && !std::mem::replace(&mut flood.has_burst, true) {
        let text = format!("The server sent `{}` in a burst of more than {BURST} messages.", method.name());
        judge.fail(rule, breach(text).facet("rate").about(""));
    } else if rule != &NOT_EXCEEDED {
        judge.pass(rule);
    }
}

pub(crate) fn on_closing(judge: &mut Judge) {
    if judge.process.first_answer.is_some() {
        judge.pass(&NOT_EXCEEDED);
    }
}

#[cfg(test)]
mod tests {
    use crate::{limits::*, *};
    use serde_json::{Value, json};
    use std::time::Duration;

    const ID: ConnectionId = ConnectionId(0);

    fn tell(model: &mut Model, seconds: u64, kind: EventKind) {
        model.step(&Event { mark: Mark(0), at: Duration::from_secs(seconds), connection: ID, kind });
    }

    /// A session in which the server has sent so many notifications and requests in a burst.
    fn after(notifications: u32, requests: u32) -> Model {
        let (transport, process, revision) = (Transport::Stdio, ProcessId(0), Revision::V2025_11_25);
        let link = Link { transport, process, caller: Caller::First, revision, access: Access::Local, scratch: None };
        let mut model = Model::default();
        tell(&mut model, 0, EventKind::Opened(link));
        let mut state = model.swap_state(State::default());
        let connection = state.connections.get_mut(&ID).unwrap();
        (connection.notification_flood.excess, connection.request_flood.excess) = (notifications, requests);
        model.swap_state(state);
        model
    }

    fn received(message: Value) -> EventKind {
        EventKind::Received(Frame::of(message), None)
    }

    fn notification(method: Method) -> EventKind {
        received(wire::notification(method.name(), json!({})))
    }

    fn bursts(model: &Model) -> Vec<&'static str> {
        let findings = model.ledger().findings().iter();
        findings.filter(|finding| finding.facet == "rate").map(|finding| finding.rule.id).collect()
    }

    #[test]
    fn a_burst_is_laid_once_to_the_kind_of_message_that_goes_over_the_limit() {
        for (method, rule) in [
            (Method::Progress, "progress/rate-limited"),
            (Method::Log, "logging/rate-limited"),
            (Method::ToolsChanged, "limits/not-exceeded"),
        ] {
            let mut model = after(BURST - 1, 0);
            tell(&mut model, 0, notification(method));
            assert!(bursts(&model).is_empty());
            [method, Method::Log].into_iter().for_each(|method| tell(&mut model, 0, notification(method)));
            assert_eq!(bursts(&model), [rule]);
        }
    }

    #[test]
    fn notifications_and_requests_are_counted_apart() {
        let request = || received(wire::request(1.into(), "ping", Value::Null));
        for (notifications, requests, rule, is_flooded) in
            [(BURST, 0, "logging/rate-limited", false), (0, BURST, "limits/not-exceeded", true)]
        {
            let mut model = after(notifications, requests);
            [request(), notification(Method::Log)].into_iter().for_each(|kind| tell(&mut model, 0, kind));
            assert_eq!(bursts(&model), [rule]);
            assert_eq!(model.state().connection(ID).unwrap().is_flooded(), is_flooded);
        }
    }

    #[test]
    fn each_second_and_each_message_of_the_client_earns_an_allowance_once() {
        for (seconds, messages) in [(2, 0), (1, 1), (0, 2)] {
            let mut model = after(BURST + 2 * ALLOWANCE - 1, 0);
            (0..messages).for_each(|_| tell(&mut model, 0, EventKind::Sent(Frame::of(json!([])), None)));
            tell(&mut model, seconds, notification(Method::Log));
            assert!(bursts(&model).is_empty());
            tell(&mut model, seconds, notification(Method::Log));
            assert_eq!(bursts(&model), ["logging/rate-limited"]);
        }
    }
}
