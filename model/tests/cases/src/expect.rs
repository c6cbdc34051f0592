//! The steps that can fail a case: verdicts and findings, and what the reference server has said.

use crate::{
    play::{Outcome, Player},
    step::{Step, word},
};
use mcproof_model::*;
use serde_json::Value;
use std::collections::BTreeMap;

fn require(holds: bool, found: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(found()) }
}

impl Player {
    fn side(&self) -> Side {
        if self.link().is_observed() { Side::Client } else { Side::Server }
    }

    fn rule(&self, name: &str) -> Result<&'static Rule, String> {
        let (side, id) = name.split_once(':').unwrap_or((self.side().name(), name));
        let rule = rules::all().find(|rule| rule.side.name() == side && rule.id == id);
        rule.ok_or_else(|| format!("the {side} has no rule {id}; is it on a `RULES` list?"))
    }

    fn expect_verdict(&self, name: &str, expected: Verdict, text: &str) -> Outcome {
        let Link { revision, transport, .. } = *self.link();
        let (verdict, reason) = self.model.ledger().verdict(self.rule(name)?, revision, transport, None);
        let (found, reason) = (verdict.max(Verdict::NotExercised), reason.unwrap_or_default());
        require(found == expected && reason.contains(text), || {
            let why = if reason.is_empty() { String::new() } else { format!(", because {reason:?}") };
            format!("the verdict of {name} is `{}`{why}\n{}", verdict.name(), self.unclaimed())
        })
    }

    pub fn expect(&mut self, step: &Step) -> Outcome {
        self.has_expected = true;
        let (name, text) = word(step.rest);
        let each = |verdict| step.rest.split_whitespace().try_for_each(|name| self.expect_verdict(name, verdict, ""));
        match step.verb {
            "pass" => each(Verdict::Pass),
            "unjudged" => each(Verdict::NotExercised),
            "doubt" => self.expect_verdict(name, Verdict::Inconclusive, text),
            _ => self.claim_finding(self.rule(name)?, text, step),
        }
    }

    /// Finds the finding that a `fail` step describes, among those that no earlier step has named.
    fn claim_finding(&mut self, rule: &'static Rule, text: &str, step: &Step) -> Outcome {
        let fits = |finding: &Finding| {
            let facts = self.facts(finding);
            let has_level = step.get("level").is_some() || rule.level(finding.revision) == Some(finding.level);

            finding.rule == rule
                && finding.message.contains(text)
                && has_level
                && step.changes.iter().all(|fact| facts.iter().any(|known| known == fact))
        };

        let mut findings = self.model.ledger().findings().iter().enumerate();
        let found = findings.find(|(index, finding)| !self.claimed.contains(index) && fits(finding));
        let (index, _) = found.ok_or_else(|| format!("there is no such finding\n{}", self.unclaimed()))?;

        self.claimed.push(index);
        Ok(())
    }

    fn facts(&self, finding: &Finding) -> [String; 5] {
        let cited = finding.evidence.iter().map(|evidence| self.labels[evidence.mark.0 as usize].as_str());
        [
            format!("level={}", finding.level),
            format!("at={}", finding.evidence.last().and_then(|last| last.place.as_deref()).unwrap_or_default()),
            format!("about={}", Vec::from_iter(finding.subjects.iter().cloned()).join(", ")),
            format!("trigger={}", finding.trigger),
            format!("cites={}", Vec::from_iter(cited).join(", ")),
        ]
    }

    /// The findings that no step has named, as the steps that would. What hosts do not take is legal.
    fn unclaimed(&self) -> String {
        let findings = self.model.ledger().findings().iter().enumerate();
        let left = findings.filter(|(index, found)| {
            !self.claimed.contains(index) && found.rule.side == self.side() && found.hosts.is_empty()
        });
        left.map(|(_, found)| format!("fail {} {} | {}\n", found.rule.id, found.message, self.facts(found).join(" | ")))
            .collect()
    }

    pub fn expect_nothing_else(&self) -> Outcome {
        require(self.has_expected, || "the case expects nothing".into())?;
        require(self.unclaimed().is_empty(), || format!("there are other findings\n{}", self.unclaimed()))
    }

    pub fn live_step(&mut self, step: &Step) -> Outcome {
        self.has_expected = true;
        let ((name, status), live) = (word(step.rest), self.live.as_ref().unwrap());
        match step.verb {
            "<" | "read" => self.expect_next(step),
            "<<" => loop {
                let is_last = self.live.iter().flat_map(|live| &live.heard).filter(|(on, ..)| *on == self.connection());
                let is_last = is_last.count() <= 1;
                match self.expect_next(step) {
                    Err(_) if !is_last => {}
                    outcome => break outcome,
                }
            },
            "head" => self.expect_head(self.stream(name), step, Some(status)),
            "end" => require(live.ended.contains(&self.stream(name)), || "it is still open".into()),
            "health" => require(format!("{:?}", live.health()) == name, || format!("it is {:?}", live.health())),
            "quiet" => self.take_next().map_or(Ok(()), |(frame, _)| Err(format!("the server said {}", text(&frame)))),
            "skip" => {
                while self.take_next().is_some() {}
                Ok(())
            }
            _ => Err("there is no such step".into()),
        }
    }

    fn take_next(&mut self) -> Option<(Frame, Option<Via>)> {
        let (connection, heard) = (self.connection(), &mut self.live.as_mut()?.heard);
        heard.remove(heard.iter().position(|(on, ..)| *on == connection)?).map(|(_, frame, via)| (frame, via))
    }

    fn expect_next(&mut self, step: &Step) -> Outcome {
        let (frame, via) = self.take_next().ok_or("the server said nothing")?;
        let fits = match step.verb {
            "read" => text(&frame).contains(step.rest),
            _ => covers(frame.value(), step.frame(step.pattern()).value(), &mut self.variables),
        };
        require(fits, || format!("the server said {}", text(&frame)))?;
        let Some(via) = via else { return Ok(()) };
        let fields =
            [("event", via.name.clone()), ("id", via.id.clone()), ("retry", via.retry.map(|ms| ms.to_string()))];
        for (name, found) in fields {
            step.get(name).map_or(Ok(()), |expected| self.expect_field(name, &found.unwrap_or_default(), expected))?;
        }
        require(step.get("via").is_none_or(|name| self.stream(name) == via.stream), || "it came another way".into())?;
        self.expect_head(via.stream, step, step.get("status"))
    }

    fn expect_head(&mut self, stream: StreamId, step: &Step, status: Option<&str>) -> Outcome {
        let (found, headers) = self.heads.get(&stream).cloned().ok_or("no response has begun")?;
        require(status.is_none_or(|status| status == found.to_string()), || format!("the status is {found}"))?;
        step.headers()
            .try_for_each(|(name, expected)| self.expect_field(name, mirror::header(&headers, name), expected))
    }

    fn expect_field(&mut self, name: &str, found: &str, expected: &str) -> Outcome {
        if let Some(key) = expected.strip_prefix('?')
            && !found.is_empty()
        {
            self.variables.insert(format!("%{key}%"), found.into());
            return Ok(());
        }
        require(found == expected.replace("%3B", ";"), || format!("{name} is {found:?}"))
    }
}

fn text(frame: &Frame) -> String {
    String::from_utf8_lossy(&frame.bytes).into()
}

/// Whether a value has all that the pattern has.
fn covers(found: &Value, pattern: &Value, variables: &mut BTreeMap<String, String>) -> bool {
    match (found, pattern) {
        (Value::Object(_), Value::Object(members)) => {
            members.iter().all(|(key, member)| covers(&found[key], member, variables))
        }
        (Value::Array(found), Value::Array(items)) => {
            let listed = items.strip_suffix(&["…".into()]).unwrap_or(items);
            (found.len() == listed.len() || found.len() > listed.len() && listed.len() < items.len())
                && found.iter().zip(listed).all(|(found, item)| covers(found, item, variables))
        }
        (_, Value::String(name)) if name.starts_with('?') && !found.is_null() => {
            variables.insert(format!("%{}%", &name[1..]), found.to_string());
            true
        }
        _ => found == pattern,
    }
}
