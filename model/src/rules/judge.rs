//! What a rule's check is handed: protocol state to read, memory of its own, and the means to pass or fail a rule.

use super::memory::Memories;
use crate::{
    ABSENT, Capability, ConnectionId, Evidence, Finding, Ledger, Mark, Outcome, Revision, Rule, Transport, Verdict,
    finding::{Breach, breach},
    protocol::{Connection, Moment, Process, Provocation, Response, Server},
    rules::design::Advisor,
    schema::Schemas,
    things::{Story, Things, Tool},
    wire,
};
use std::{collections::BTreeSet, time::Duration};

/// The characters of a name or URI that a finding keeps.
const MAX_SUBJECT: usize = 2000;

pub(crate) struct Judge<'a> {
    pub id: ConnectionId,

    // Protocol state. The references are shared ones, so no rule can write it.
    pub connection: &'a Connection,
    pub process: &'a Process,
    pub server: &'a Server,
    /// `None` in an exploration, which has no payloads.
    pub things: Option<&'a Things>,

    pub memory: Memories<'a>,
    pub schemas: &'a mut Schemas,
    pub advisor: &'a mut Advisor,
    pub ledger: &'a mut Ledger,

    /// The event at hand, and its time.
    pub mark: Mark,
    pub now: Duration,
    /// The client's message that a finding is blamed on. It is the transition's, unless a rule knows better.
    pub provocation: Provocation,
}

impl<'a> Judge<'a> {
    /// The latest calls and reads of the process.
    pub fn story(&self) -> Option<&'a Story> {
        self.things?.story(self.connection.link.process)
    }

    /// What the listed tool of this name seems to do.
    pub fn tool(&self, name: &str) -> Option<&'a Tool> {
        Some(self.things?.tool(self.connection, name)?)
    }

    pub fn revision(&self) -> Revision {
        self.connection.revision()
    }

    pub fn is_modern(&self) -> bool {
        self.revision().is_modern()
    }

    pub fn transport(&self) -> Transport {
        self.connection.link.transport
    }

    pub fn moment(&self) -> Moment {
        Moment { order: self.process.sent(), at: self.now, mark: self.mark }
    }

    /// Whether the server advertises it. `None` until the server has said.
    pub fn offers(&self, capability: Capability) -> Option<bool> {
        self.connection.offers().map(|offers| offers.has(capability))
    }

    /// Whether the rule holds in this revision and on this transport. Where it does not, no verdict is recorded.
    pub fn applies(&self, rule: &'static Rule) -> bool {
        rule.level_on(self.revision(), self.transport()).is_some()
    }

    /// Whether a finding stands at the full level of this rule, so that another need not report the same cause.
    pub fn has_failed(&self, rule: &'static Rule) -> bool {
        let level = rule.level(self.revision());
        self.ledger.findings().iter().any(|finding| finding.rule == rule && Some(finding.level) == level)
    }

    /// The rule has met traffic that could have broken it, and has held.
    pub fn pass(&mut self, rule: &'static Rule) {
        if self.applies(rule) {
            self.ledger.raise(rule, Verdict::Pass);
        }
    }

    /// The rule may be broken, but the traffic does not prove it.
    pub fn doubt(&mut self, rule: &'static Rule, why: impl Into<String>) {
        if self.applies(rule) {
            self.ledger.doubt(rule, why.into());
        }
    }

    pub fn fail(&mut self, rule: &'static Rule, breach: Breach) {
        let Some(level) = rule.level_on(self.revision(), self.transport()) else { return };

        let mut subjects = BTreeSet::new();
        let subject = breach.subject.as_deref().unwrap_or(&self.provocation.subject);
        if !subject.is_empty() && !subject.contains(ABSENT) {
            subjects.insert(wire::clip(subject, MAX_SUBJECT));
        }

        self.ledger.record(Finding {
            rule,
            level: breach.ceiling.map_or(level, |ceiling| ceiling.max(level)),
            revision: self.revision(),
            connection: self.id,
            evidence: self.evidence_for(&breach),
            message: breach.message,
            trigger: breach.trigger.unwrap_or(self.provocation.trigger),
            facet: breach.facet,
            subjects,
            code: breach.code,
            hosts: breach.hosts,
            edit: breach.edit,
        });
    }

    /// The provocation and whatever the breach cites, oldest first, and then the event at hand.
    fn evidence_for(&self, breach: &Breach) -> Vec<Evidence> {
        let cited = breach.cited.iter().chain(&self.provocation.mark);
        let earlier: BTreeSet<u64> = cited.filter(|mark| !mark.is(self.mark)).map(|mark| mark.0).collect();

        let mut evidence: Vec<_> = earlier.into_iter().map(|mark| Evidence { mark: Mark(mark), place: None }).collect();
        if !breach.is_unseen {
            evidence.push(Evidence { mark: self.mark, place: breach.place.clone() });
        }
        evidence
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

    /// Checks that a request which has to work did.
    pub fn expect_result(&mut self, rule: &'static Rule, response: &Response) {
        self.check(rule, response.result().is_some(), || response.instead_of("a result"));
    }
}

impl Response<'_> {
    /// The breach of having given this response, and not the expected one.
    pub(crate) fn instead_of(&self, expected: &str) -> Breach {
        let text = format!("The server answered {} with {}, not {expected}.", self.request.describe(), self.describe());
        breach(text).at(self.place())
    }

    /// The part of the response that a finding points at.
    pub(crate) fn place(&self) -> &'static str {
        if self.error().is_some() { "/error/code" } else { "/result" }
    }
}
