//! What goes beyond [`crate::limits`]. That may be legal, but it cannot be judged, and hosts have limits too.

use crate::{
    Frame, Method, Unreadable,
    finding::{Breach, breach},
    judge::Judge,
    limits::{self, ALLOWANCE, BURST},
    repeats::{self, Repeat},
    rule::rules,
    wire,
};

rules! {
    NOT_EXCEEDED "limits/not-exceeded" [Advice(R1, R5)] "basic/index#messages" Suite,
        "Messages, lists, schemas and logs are such that any client can take them in, and no process is left behind. What is beyond mcproof's limits is not judged.",
        "Send less at once: page a list, link to a large result, and flatten a schema. Write each key once, and end your children when you exit.";
    PROGRESS_RATE "progress/rate-limited" [Should(R1, R5)] "basic/patterns/progress#implementation-notes" Tool("reports progress"),
        "Progress does not flood the client: there is no burst of 20,000 notifications.", "Report at intervals of time, not for each item.";
    LOG_RATE "logging/rate-limited" [Should(R1, R5)] "server/utilities/logging#implementation-considerations" Tool("logs"),
        "Log messages do not flood the client: there is no burst of 20,000 of them.", "Drop or merge messages beyond a rate.";
}

pub(crate) fn exceed(j: &mut Judge, limit: &str, found: Breach) {
    j.fail(&NOT_EXCEEDED, found.facet(limit));
}

pub(crate) fn on_frame(j: &mut Judge, frame: &Frame) {
    let text = match &frame.json {
        Err(Unreadable::TooLarge) => format!("A message is longer than {} MiB.", Frame::LIMIT >> 20),
        Err(Unreadable::Exotic(..)) => {
            "A message has too many values, nests too deep, or holds a number or an escape that parsers refuse.".into()
        }
        _ => {
            on_keys(j, frame);
            return on_rate(j, frame);
        }
    };
    j.doubt(&super::jsonrpc::MESSAGE_VALID, text.clone());
    exceed(j, "message", breach(text));
}

fn on_keys(j: &mut Judge, frame: &Frame) {
    // Those of `inputRequests` have a rule of their own.
    if j.process.sent < limits::SEARCHED_MESSAGES
        && frame.bytes.len() <= limits::BULKY
        && frame.json.is_ok()
        && let Some(Repeat { object, key }) = repeats::find(frame, |object| object != super::round_trips::REQUESTS)
    {
        let text = format!(
            "An object has the key {:?} twice. The last value is judged, but some parsers take the first or refuse it.",
            wire::clip(&key, 60)
        );
        exceed(j, "keys", breach(text).at(object + &wire::pointer_step(&key)));
    }
}

pub(crate) fn on_logged(j: &mut Judge, bytes: u64) {
    if bytes > limits::STDERR + u64::from(j.process.sent) * limits::STDERR_ALLOWANCE {
        exceed(j, "stderr", breach(format!("The server wrote {} MiB to stderr.", bytes >> 20)).about(""));
    }
}

/// What a crash leaves behind is part of that finding.
pub(crate) fn on_orphan(j: &mut Judge) {
    if let Some(closing) = j.connection.closing {
        let text = "The server exited, and left a process running that it had started.";
        exceed(j, "process", breach(text).citing([closing]).about(""));
    }
}

fn on_rate(j: &mut Judge, frame: &Frame) {
    let Some(method) = frame.value().get("method").map(|name| Method::of(wire::text(name))) else { return };
    let rule = match method {
        Method::Progress => &PROGRESS_RATE,
        Method::Log => &LOG_RATE,
        _ => &NOT_EXCEEDED,
    };
    let flood = if frame.value().get("id").is_some() {
        &mut j.connection.request_flood
    } else {
        &mut j.connection.notice_flood
    };
    let earned = j.process.sent + j.now.as_secs() as u32;
    let credit = earned.wrapping_sub(std::mem::replace(&mut flood.earned, earned)).saturating_mul(ALLOWANCE);
    flood.excess = (flood.excess + 1).saturating_sub(credit);
    let is_over = flood.excess > BURST;
    if is_over && !std::mem::replace(&mut flood.has_burst, true) {
        let text = format!("The server sent `{}` in a burst of more than {BURST} messages.", method.name());
        j.fail(rule, breach(text).facet("rate").about(""));
    } else if rule != &NOT_EXCEEDED {
        j.pass(rule);
    }
}

pub(crate) fn on_closing(j: &mut Judge) {
    if j.process.first_answer.is_some() {
        j.pass(&NOT_EXCEEDED);
    }
}

#[cfg(test)]
mod tests {
    use crate::{limits::*, *};
    use serde_json::{Value, json};
    use std::time::Duration;

    const ID: ConnectionId = ConnectionId(0);

    fn tell(model: &mut Model, seconds: u64, what: What) {
        model.step(&Event { mark: Mark(0), at: Duration::from_secs(seconds), connection: ID, what });
    }

    /// A session in which the server has sent so many notifications and requests in a burst.
    fn after(notifications: u32, requests: u32) -> Model {
        let (transport, process, revision) = (Transport::Stdio, ProcessId(0), Revision::R4);
        let link = Link { transport, process, caller: Caller::First, revision, access: Access::Local, scratch: None };
        let mut model = Model::default();
        tell(&mut model, 0, What::Opened(link));
        let mut state = model.swap_state(State::default());
        let connection = state.connections.get_mut(&ID).unwrap();
        (connection.notice_flood.excess, connection.request_flood.excess) = (notifications, requests);
        model.swap_state(state);
        model
    }

    fn received(message: Value) -> What {
        What::Received(Frame::of(message), None)
    }

    fn notice(method: Method) -> What {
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
            tell(&mut model, 0, notice(method));
            assert!(bursts(&model).is_empty());
            [method, Method::Log].into_iter().for_each(|method| tell(&mut model, 0, notice(method)));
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
            [request(), notice(Method::Log)].into_iter().for_each(|what| tell(&mut model, 0, what));
            assert_eq!(bursts(&model), [rule]);
            assert_eq!(model.state().connection(ID).unwrap().is_flooded(), is_flooded);
        }
    }

    #[test]
    fn each_second_and_each_message_of_the_client_earns_an_allowance_once() {
        for (seconds, messages) in [(2, 0), (1, 1), (0, 2)] {
            let mut model = after(BURST + 2 * ALLOWANCE - 1, 0);
            (0..messages).for_each(|_| tell(&mut model, 0, What::Sent(Frame::of(json!([])), None)));
            tell(&mut model, seconds, notice(Method::Log));
            assert!(bursts(&model).is_empty());
            tell(&mut model, seconds, notice(Method::Log));
            assert_eq!(bursts(&model), ["logging/rate-limited"]);
        }
    }
}
