//! What goes beyond [`crate::limits`]. That may be legal, but it cannot be judged, and hosts have limits too.

use crate::{
    Frame, Method, Unreadable,
    finding::{Breach, breach},
    judge::Judge,
    limits::{ALLOWANCE, BURST},
    rule::rules,
    wire,
};

rules! {
    NOT_EXCEEDED "limits/not-exceeded" [Advice(R1, R5)] "basic/index#messages" Suite,
        "Messages, lists and schemas are of a size that a client can take in. What is beyond mcproof's limits is not judged.",
        "Send less at once: page a list, link to a large result, and flatten a schema.";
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
        _ => return on_rate(j, frame),
    };
    j.doubt(&super::jsonrpc::MESSAGE_VALID, text.clone());
    exceed(j, "message", breach(text));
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
