//! Asking for completions as a person types.

use super::conduct::{Conduct, Request};
use crate::{Digest, Mark, Method, finding::breach, rule::prelude::*, rules::Judge, wire};
use std::time::Duration;

/// No debouncing is shorter than this.
const QUICK: Duration = Duration::from_millis(100);
/// Requests, one for each key that was pressed, that make a burst.
const BURST: u32 = 5;
/// After this long, a request is for another form.
const SITTING: Duration = Duration::from_secs(60);

pub static RULES: &[&Rule] = &[&DEBOUNCES, &SENDS_CONTEXT];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory(Option<Typing>);

/// The latest completion request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Typing {
    reference: Digest,
    argument: Digest,
    length: usize,
    at: Duration,
    mark: Mark,
    burst: u32,
}

pub static DEBOUNCES: Rule = Rule {
    id: "completion/client-debounces",
    side: Side::Client,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#implementation-considerations"),
    need: Need::Trace("the client completes one argument twice"),
    summary: "Rapid typing does not send a request for each key.",
    fix: "Wait for a pause of some 200 ms, and send only the latest value.",
};

pub static SENDS_CONTEXT: Rule = Rule {
    id: "completion/client-sends-context",
    side: Side::Client,
    levels: &[(Level::Should, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/completion#requesting-completions"),
    need: Need::Trace("the client completes two arguments of one prompt or template"),
    summary: "Arguments that are already chosen are passed in `context.arguments`, since suggestions may depend on \
              them.",
    fix: "Send the other fields' values with each request.",
};

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    if matches!(request.method, Method::GetPrompt | Method::ReadResource) {
        conduct.completion.0 = None;
    }
    if request.method != Method::Complete {
        return;
    }
    let (reference, argument) = (Digest::of(&request.params["ref"]), &request.params["argument"]);
    let length = wire::text(&argument["value"]).chars().count();
    let mut this = Typing {
        reference,
        argument: Digest::of(&argument["name"]),
        length,
        at: judge.now,
        mark: judge.mark,
        burst: 1,
    };
    match conduct.completion.0.take().filter(|last| last.reference == reference && judge.now < last.at + SITTING) {
        Some(last) if last.argument != this.argument && last.length > 0 => {
            judge.check(&SENDS_CONTEXT, request.params["context"]["arguments"].is_object(), || {
                breach("The client completed a second argument without passing the first.")
                    .at("/params/context")
                    .citing([last.mark])
            });
        }
        Some(last) if last.argument != this.argument => {}
        Some(last) if judge.now < last.at + QUICK && length == last.length + 1 => {
            this.burst += last.burst;
            if this.burst >= BURST {
                let text = format!(
                    "The client asked for completions at each of {BURST} keys, less than {} ms apart.",
                    QUICK.as_millis()
                );
                judge.fail(&DEBOUNCES, breach(text).at("/params/argument/value").citing([last.mark]));
            }
        }
        Some(last) if length > last.length + 1 => judge.pass(&DEBOUNCES),
        _ => {}
    }
    conduct.completion.0 = Some(this);
}
