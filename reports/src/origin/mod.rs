//! Says of each finding whether it is in the author's code or in the SDK's. That never changes a verdict.
//!
//! There are three kinds of evidence: what the rule is about, whether the author's code ran for the request, and whether
//! a bare server on the same SDK fails in the same way. Where they do not decide, the origin stays unknown.

mod catalogue;

use crate::{Finding, Origin, Report, SdkFault};
use catalogue::{Fault, Identified};
use mcproof_model::{Level, Oddity, Side, wire::METHOD_NOT_FOUND, without_variables};
use serde_json::Value;

/// The rules about what only an author writes: handlers, definitions and data.
const ABOUT_OWN_CODE: [&str; 10] = [
    "app/",
    "design/",
    "fixture/",
    "host/",
    "invariant/destructive-hint",
    "invariant/idempotent-hint",
    "invariant/read-only-hint",
    "invariant/reads-do-not-mutate",
    "tools/name-",
    "tools/structured-matches-output-schema",
];
/// Anything that a process prints comes from the author's code or its libraries, unless the SDK is known to print.
const ABOUT_OUTPUT: &str = "stdio/stdout-only-mcp";
/// These methods run a handler that every author writes.
const HANDLED_BY_AUTHOR: [&str; 3] = ["tools/call", "resources/read", "prompts/get"];

impl Report {
    /// Sets the origin of each finding about the server.
    pub fn attribute(&mut self) {
        let identified = catalogue::identify(&self.runs);

        for finding in self.findings.iter_mut().filter(|finding| finding.side == Side::Server) {
            finding.origin = origin(finding, identified.as_ref());

            if let Some(identified) = identified.as_ref().filter(|_| finding.origin == Origin::Sdk) {
                let run = self.runs.iter().find(|run| finding.is_from(run));
                let fixed_in = run.and_then(|run| identified.fixed_in(&finding.rule, run));
                finding.sdk = Some(SdkFault { sdk: identified.sdk.clone(), fixed_in });
            }
        }
    }
}

fn origin(finding: &Finding, identified: Option<&Identified>) -> Origin {
    let is_listed = identified.is_some_and(|sdk| faults(sdk).any(|fault| is_same(fault, finding)));
    if !is_listed && ABOUT_OWN_CODE.iter().any(|prefix| finding.rule.starts_with(prefix)) {
        return Origin::Server;
    }

    let Some(sdk) = identified else {
        return if finding.own_code_ran == Some(true) { Origin::Server } else { Origin::Unknown };
    };
    let may_be_own = faults(sdk).any(|fault| fault.may_be_own && is_same(fault, finding));

    match finding.own_code_ran {
        Some(true) if is_listed && !may_be_own => Origin::Sdk,
        Some(true) => Origin::Server,
        Some(false) if is_listed || is_reaction_of_sdk(finding) => Origin::Sdk,
        None if is_listed && !may_be_own && !is_crash_in_handler(finding) => Origin::Sdk,
        _ if finding.rule == ABOUT_OUTPUT && !sdk.may_break(ABOUT_OUTPUT) => Origin::Server,
        _ => Origin::Unknown,
    }
}

fn faults(sdk: &Identified) -> impl Iterator<Item = &Fault> {
    sdk.releases.iter().flat_map(|release| &release.faults)
}

fn is_same(fault: &Fault, finding: &Finding) -> bool {
    fault.rule == finding.rule
        && fault.trigger == finding.trigger
        && gist(&fault.message, &fault.subjects) == gist(&finding.message, &finding.subjects)
}

/// A message without the names of the server's own tools, resources and prompts.
fn gist(message: &str, subjects: &[String]) -> String {
    let nameless = subjects.iter().fold(message.to_owned(), |message, name| message.replace(&format!("{name:?}"), ""));
    without_variables(&nameless)
}

/// Whether the finding is about how an odd request was turned down. With none of the author's code running, any other
/// response may still hold the author's data, and an HTTP server has the author's settings.
fn is_reaction_of_sdk(finding: &Finding) -> bool {
    let is_odd = Oddity::ALL.iter().any(|oddity| oddity.name() == finding.trigger);
    let is_about_content =
        finding.exchange.iter().any(|event| event.place.as_ref().is_some_and(|at| at.starts_with("/result/")));
    is_odd
        && !is_about_content
        && !lacks_handler(finding)
        && finding.declaration().is_some_and(|rule| rule.transports.is_empty())
}

/// Whether the SDK found no handler for a method that exists. The author has declared a capability and left it at that.
fn lacks_handler(finding: &Finding) -> bool {
    let code_of = |text: &str| serde_json::from_str::<Value>(text).ok()?["error"]["code"].as_i64();
    finding.exchange.iter().any(|event| code_of(&event.text) == Some(METHOD_NOT_FOUND))
}

/// One crash looks like another, and any handler can cause one.
fn is_crash_in_handler(finding: &Finding) -> bool {
    finding.level == Level::Robustness && HANDLED_BY_AUTHOR.contains(&finding.trigger.as_str())
}
