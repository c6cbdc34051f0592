//! Requesting completions as a person types.

use super::{conduct::Conduct, request::Request};
use crate::{Digest, Mark, Method, finding::breach, rule::prelude::*, rules::Judge, wire};
use std::time::Duration;

/// No debouncing is shorter than this.
const SHORTEST_DEBOUNCE: Duration = Duration::from_millis(100);

/// A request for each of this many keys in quick succession shows that the client does not debounce.
const UNDEBOUNCED_KEYS: u32 = 5;

/// After this long, a request is for another form.
const FORM_LIFETIME: Duration = Duration::from_secs(60);

pub static RULES: &[&Rule] = &[&DEBOUNCES, &SENDS_CONTEXT];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    latest: Option<Completion>,
}

/// A completion request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Completion {
    /// The prompt or template.
    reference: Digest,
    argument: Digest,
    /// How many characters had been typed.
    length: usize,
    at: Duration,
    mark: Mark,
    /// How many keys in quick succession have each drawn a request, counting this one.
    quick_keys: u32,
}

pub(super) fn on_request(judge: &mut Judge, conduct: &mut Conduct, request: &Request) {
    match request.method {
        Method::Complete => on_complete(judge, &mut conduct.completion, request),
        // The form has been submitted.
        Method::GetPrompt | Method::ReadResource => conduct.completion.latest = None,
        _ => {}
    }
}

fn on_complete(judge: &mut Judge, memory: &mut Memory, request: &Request) {
    let argument = &request.params["argument"];
    let mut current = Completion {
        reference: Digest::of(&request.params["ref"]),
        argument: Digest::of(&argument["name"]),
        length: wire::text(&argument["value"]).chars().count(),
        at: judge.now,
        mark: judge.mark,
        quick_keys: 1,
    };

    if let Some(previous) = &memory.latest
        && previous.reference == current.reference
        && judge.now < previous.at + FORM_LIFETIME
    {
        if previous.argument == current.argument {
            check_debouncing(judge, previous, &mut current);
        } else if previous.length > 0 {
            check_context(judge, previous, request);
        }
    }
    memory.latest = Some(current);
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

fn check_debouncing(judge: &mut Judge, previous: &Completion, current: &mut Completion) {
    if current.length > previous.length + 1 {
        return judge.pass(&DEBOUNCES);
    }

    let is_next_key = current.length == previous.length + 1;
    if !is_next_key || current.at >= previous.at + SHORTEST_DEBOUNCE {
        return;
    }

    current.quick_keys += previous.quick_keys;
    if current.quick_keys >= UNDEBOUNCED_KEYS {
        let text = format!(
            "The client asked for completions at each of {UNDEBOUNCED_KEYS} keys, less than {} ms apart.",
            SHORTEST_DEBOUNCE.as_millis()
        );
        judge.fail(&DEBOUNCES, breach(text).at("/params/argument/value").citing([previous.mark]));
    }
}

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

fn check_context(judge: &mut Judge, previous: &Completion, request: &Request) {
    judge.check(&SENDS_CONTEXT, request.params["context"]["arguments"].is_object(), || {
        let found = breach("The client completed a second argument without passing the first.");
        found.at("/params/context").citing([previous.mark])
    });
}
