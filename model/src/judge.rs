//! What a rule's check is handed: the state around one event, and the means to pass or fail a rule.

use crate::{
    Capability, ConnectionId, Evidence, Finding, Ledger, Mark, Method, Oddity, Revision, Rule, StreamId, Transport,
    Trigger, Verdict,
    finding::{Breach, breach},
    machine::Correlation,
    rules::design::Advisor,
    schema::Schemas,
    state::{Connection, PendingRequest, Process, Server},
    wire::{self, RequestId},
};
use compact_str::CompactString;
use serde_json::Value;
use std::time::Duration;

/// The characters of a name or URI that a finding keeps.
const MAX_SUBJECT: usize = 2000;

pub(crate) struct Judge<'a> {
    pub id: ConnectionId,
    pub connection: &'a mut Connection,
    pub process: &'a mut Process,
    pub server: &'a mut Server,
    pub schemas: &'a mut Schemas,
    pub advisor: &'a mut Advisor,
    pub ledger: &'a mut Ledger,
    pub correlation: &'a mut Correlation,
    pub mark: Mark,
    pub now: Duration,
    pub provocation: Provocation,
}

/// The client's message that the event at hand is a reaction to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Provocation {
    pub trigger: Trigger,
    pub mark: Option<Mark>,
    pub subject: CompactString,
}

impl Judge<'_> {
    pub fn revision(&self) -> Revision {
        self.connection.revision
    }

    pub fn modern(&self) -> bool {
        self.revision().is_modern()
    }

    pub fn transport(&self) -> Transport {
        self.connection.link.transport
    }

    /// Whether the server advertises it; `None` until the server has said.
    pub fn offers(&self, capability: Capability) -> Option<bool> {
        self.connection.offers.map(|offers| offers.has(capability))
    }

    pub fn applies(&self, rule: &'static Rule) -> bool {
        rule.level_on(self.revision(), self.transport()).is_some()
    }

    /// Whether a finding stands at the full level of this rule, so that another need not report the same cause.
    pub fn has_failed(&self, rule: &'static Rule) -> bool {
        let level = rule.level(self.revision());
        self.ledger.findings().iter().any(|finding| finding.rule == rule && Some(finding.level) == level)
    }

    pub fn pass(&mut self, rule: &'static Rule) {
        if self.applies(rule) {
            self.ledger.raise(rule, Verdict::Pass);
        }
    }

    pub fn doubt(&mut self, rule: &'static Rule, why: impl Into<String>) {
        if self.applies(rule) {
            self.ledger.doubt(rule, why.into());
        }
    }

    pub fn fail(&mut self, rule: &'static Rule, breach: Breach) {
        let Some(level) = rule.level_on(self.revision(), self.transport()) else { return };
        let mut marks: Vec<u64> = breach.cited.iter().chain(&self.provocation.mark).map(|mark| mark.0).collect();
        marks.retain(|&mark| mark != self.mark.0);
        marks.sort_unstable();
        marks.dedup();
        let earlier = marks.into_iter().map(|mark| Evidence { mark: Mark(mark), place: None });
        let subject = breach.subject.unwrap_or_else(|| self.provocation.subject.to_string());
        self.ledger.record(Finding {
            rule,
            level: breach.ceiling.map_or(level, |ceiling| ceiling.max(level)),
            revision: self.revision(),
            connection: self.id,
            message: breach.message,
            trigger: breach.trigger.unwrap_or(self.provocation.trigger),
            facet: breach.facet,
            subjects: (!subject.is_empty() && !subject.contains(crate::ABSENT))
                .then(|| wire::clip(&subject, MAX_SUBJECT))
                .into_iter()
                .collect(),
            evidence: earlier
                .chain((!breach.is_unseen).then_some(Evidence { mark: self.mark, place: breach.place }))
                .collect(),
        });
    }

    /// Passes or fails the rule, and says whether it held.
    pub fn check(&mut self, rule: &'static Rule, holds: bool, breach: impl FnOnce() -> Breach) -> bool {
        if holds {
            self.pass(rule);
        } else if self.applies(rule) {
            self.fail(rule, breach());
        }
        holds
    }

    /// The commonest check: an odd request draws one particular error code.
    pub fn expect_code(&mut self, rule: &'static Rule, response: &Response, code: i64) {
        if !matches!(response.outcome, Outcome::Refused) {
            self.check(rule, response.code() == Some(code), || response.instead_of(&format!("error {code}")));
        }
    }

    /// A request that has to work did.
    pub fn expect_result(&mut self, rule: &'static Rule, response: &Response) {
        self.check(rule, response.result().is_some(), || response.instead_of("a result"));
    }
}

/// How a request ended.
pub(crate) struct Response<'a> {
    pub id: &'a RequestId,
    pub request: &'a PendingRequest,
    pub outcome: Outcome<'a>,
    pub status: Option<u16>,
}

#[derive(Clone, Copy)]
pub(crate) enum Outcome<'a> {
    Result(&'a Value),
    Error(&'a Value),
    /// An HTTP error status with no JSON-RPC body.
    Refused,
}

impl<'a> Response<'a> {
    /// Whether it answers an ordinary request for this method.
    pub fn answers(&self, method: Method) -> bool {
        self.request.method == method && self.request.oddity.is_none()
    }

    pub fn is(&self, oddity: Oddity) -> bool {
        self.request.oddity == Some(oddity)
    }

    /// Whether its HTTP status turns it away for reasons that have nothing to do with MCP.
    pub fn is_turned_away(&self) -> bool {
        self.status.is_some_and(crate::rules::server::streams::is_turned_away)
    }

    pub fn result(&self) -> Option<&'a Value> {
        match self.outcome {
            Outcome::Result(result) => Some(result),
            _ => None,
        }
    }

    /// The result, unless it is an interim one.
    pub fn complete(&self) -> Option<&'a Value> {
        let is_final = |result: &&Value| result["resultType"].as_str().is_none_or(|kind| kind == "complete");
        self.result().filter(is_final).filter(|result| result.is_object() && !self.request.is_task)
    }

    /// The result, if it is final and reports no failure.
    pub fn success(&self) -> Option<&'a Value> {
        self.complete().filter(|_| self.complaint().is_none())
    }

    pub fn is_interim(&self) -> bool {
        self.result().is_some_and(|result| result["resultType"] == "input_required")
    }

    pub fn error(&self) -> Option<&'a Value> {
        match self.outcome {
            Outcome::Error(error) => Some(error),
            _ => None,
        }
    }

    pub fn code(&self) -> Option<i64> {
        wire::integer(&self.error()?["code"])
    }

    /// What went wrong, in the server's words: an error's message, or the text of a tool's failure.
    pub fn complaint(&self) -> Option<&'a str> {
        match self.outcome {
            Outcome::Error(error) => Some(wire::text(&error["message"])),
            Outcome::Result(result) if result["isError"] == true => Some(wire::text(&result["content"][0]["text"])),
            _ => None,
        }
    }

    pub fn describe(&self) -> String {
        let words = wire::clip(self.complaint().unwrap_or_default(), 80);
        match self.outcome {
            Outcome::Error(error) => format!("error {} ({words:?})", wire::brief(&error["code"])),
            Outcome::Result(_) if self.complaint().is_some() => format!("a result with isError ({words:?})"),
            Outcome::Result(_) => "a result".into(),
            Outcome::Refused => format!("HTTP {}", self.status.unwrap_or_default()),
        }
    }

    pub fn instead_of(&self, expected: &str) -> Breach {
        let place = if self.error().is_some() { "/error/code" } else { "/result" };
        breach(format!("The server answered {} with {}, not {expected}.", self.request.describe(), self.describe()))
            .at(place)
    }
}

/// A notification from the server.
pub(crate) struct Notification<'a> {
    pub method: Method,
    pub params: &'a Value,
    /// The HTTP response in which it travelled, and the request that this answers.
    pub stream: Option<StreamId>,
    pub carrier: Option<RequestId>,
}

/// Whether a server's complaint says that something does not exist.
pub(crate) fn says_absent(complaint: &str) -> bool {
    let words =
        "unknown|not found|no such|not exist|unrecognized|not registered|not implemented|不存在|未找到|找不到|未知";
    mentions(complaint, words.split('|'))
}

/// Whether the text holds any of these, which are in lower case.
pub(crate) fn mentions(text: &str, phrases: impl IntoIterator<Item: AsRef<str>>) -> bool {
    let text = text.to_lowercase();
    phrases.into_iter().any(|phrase| text.contains(phrase.as_ref()))
}

/// A complaint without the name of what it is about, which may be `cancel_order` and says nothing of the cause.
pub(crate) fn without_name(complaint: &str, name: &str) -> String {
    let is_in_word = |next: Option<char>| next.is_some_and(|next| next.is_ascii_alphanumeric() || next == '_');
    let (mut rest, mut copied) = (String::new(), 0);
    for (start, _) in complaint.match_indices(name).filter(|_| !name.is_empty()) {
        let end = start + name.len();
        if !is_in_word(complaint[..start].chars().next_back()) && !is_in_word(complaint[end..].chars().next()) {
            rest.extend([&complaint[copied..start], "…"]);
            copied = end;
        }
    }
    rest + &complaint[copied..]
}
