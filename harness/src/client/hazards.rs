//! The kinds of request that have crashed or hung the server, or timed out. Sending one again would only cost time.

use mcproof_model::{Finding, Level, Trigger};
use serde_json::Value;
use std::collections::BTreeSet;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Hazard {
    pub trigger: Trigger,
    /// The tool, resource or prompt. An empty one stands for all.
    pub subject: String,
}

#[derive(Default)]
pub struct Hazards {
    avoided: BTreeSet<Hazard>,
    /// Requests that have timed out since the last review.
    timed_out: Vec<Hazard>,
}

impl Hazards {
    pub fn is_empty(&self) -> bool {
        self.avoided.is_empty()
    }

    /// Whether a message is to be avoided. Where a legal message is fatal, an odd one with the same method is avoided
    /// too, since it would only show the same cause again.
    pub fn covers(&self, trigger: Trigger, method: &Value, subject: &str) -> bool {
        self.avoided.iter().any(|hazard| {
            let is_same_kind = hazard.trigger == trigger || method == hazard.trigger.name();
            is_same_kind && (hazard.subject.is_empty() || hazard.subject == subject)
        })
    }

    pub fn note_timeout(&mut self, hazard: Hazard) {
        self.timed_out.push(hazard);
    }

    /// A request that has timed out is avoided from then on only if mcproof wrote the steps, and not the user.
    pub fn review_timeouts(&mut self, are_avoided: bool) {
        let timed_out = std::mem::take(&mut self.timed_out);
        if are_avoided {
            self.avoided.extend(timed_out);
        }
    }

    /// Avoids what has provoked the crashes and hangs among these findings.
    pub fn avoid_causes_of(&mut self, findings: &[Finding]) {
        for finding in findings.iter().filter(|finding| finding.level == Level::Robustness) {
            if finding.subjects.is_empty() {
                self.avoided.insert(Hazard { trigger: finding.trigger, subject: String::new() });
            }
            for subject in &finding.subjects {
                self.avoided.insert(Hazard { trigger: finding.trigger, subject: subject.clone() });
            }
        }
    }
}
