//! A finding as the certificate shows it, with its timeline. `templates/finding.html` lays it out.

use super::message;
use crate::{
    Confirmation, Direction, Exchange, Origin,
    groups::{Group, Severity},
    highlight::{self, Highlight},
    text::{count, expand_tabs, inert, inert_lines, some_of},
};
use mcproof_model::{Level, Revision, Rule, Side};
use serde_json::Value;

/// A page has room to name more subjects than a terminal has.
const MAX_SUBJECTS_ON_CARD: usize = 20;
const MILLISECONDS_PER_SECOND: f64 = 1000.0;

pub struct Card {
    /// The table of verdicts links to the card by this number.
    pub index: usize,
    pub severity: Severity,
    pub id: String,
    pub level: Level,
    pub is_client: bool,
    /// All the revisions that have the finding.
    pub revisions: String,
    /// The revision that the timeline is from.
    pub revision: Revision,
    pub lines: Vec<String>,
    pub rule: Option<&'static Rule>,
    pub link: String,
    pub fix: Option<String>,
    /// Whose code it is in, if that is known.
    pub origin: Option<&'static str>,
    /// Labels and their values.
    pub details: Vec<(&'static str, String)>,
    pub events: Vec<Event>,
    pub has_state: bool,
    pub stderr: Option<String>,
    pub repeat: Option<String>,
}

/// One entry of a timeline.
pub struct Event {
    /// The time since the first event.
    pub time: String,
    /// The CSS class: `sent`, `received` or `remark`.
    pub class: &'static str,
    /// Who spoke to whom.
    pub parties: String,
    /// The message's method, or `result` or `error`.
    pub topic: String,
    pub lines: Vec<Highlight>,
    pub is_at_fault: bool,
    /// Each fact of the model's state, and whether it is new since the connection's previous event in the timeline.
    pub state: Vec<(String, bool)>,
}

impl Card {
    pub fn new(index: usize, group: &Group) -> Self {
        let finding = group.finding;
        let rule = finding.declaration();

        Self {
            index,
            severity: group.severity,
            id: inert(&finding.rule),
            level: finding.level,
            is_client: finding.side == Side::Client,
            revisions: group.revisions(),
            revision: finding.revision,
            lines: group.lines(),
            rule,
            link: rule.map(|rule| rule.link(finding.revision)).unwrap_or_default(),
            fix: finding.fix().as_deref().map(inert),
            origin: match finding.origin {
                Origin::Server => Some("In the server's own code"),
                Origin::Sdk => Some("In the SDK"),
                Origin::Unknown => None,
            },
            details: details(group),
            events: (0..finding.exchange.len()).map(|index| Event::new(&finding.exchange, index)).collect(),
            has_state: finding.exchange.iter().any(|event| !event.state.is_empty()),
            stderr: finding.stderr.as_ref().map(|stderr| inert_lines(expand_tabs(stderr).trim_end())),
            repeat: finding.repeat.as_deref().map(inert),
        }
    }

    /// What to call the finding, and the CSS class that colours it.
    pub fn label(&self) -> (&'static str, &'static str) {
        match self.severity {
            Severity::Fails => ("Failure", "fail"),
            Severity::Known => ("Known failure", "fail"),
            Severity::Lesser if Level::GATE.contains(&self.level) => ("Failure, not gated", "fail"),
            Severity::Lesser | Severity::Advice => ("Warning", "warn"),
        }
    }
}

fn details(group: &Group) -> Vec<(&'static str, String)> {
    let mut details = Vec::new();

    if let Some(code) = &group.finding.code {
        details.push(("Code", inert(format!("{}:{}  {}", code.file, code.line, code.text).trim_end())));
    }
    for (label, subjects) in group.subject_lists() {
        details.push((label, some_of(subjects, MAX_SUBJECTS_ON_CARD)));
    }
    if let Some(reason) = group.reason() {
        details.push(("Known", reason));
    }
    if let Some(Confirmation { shown, tries }) = group.finding.confirmed {
        details.push(("Confirmed", format!("Fresh servers showed it in {shown} of {}.", count(tries, "run"))));
    }
    if let Some(line) = &group.finding.line {
        details.push(("Trace", inert(line)));
    }
    details
}

impl Event {
    fn new(exchange: &[Exchange], index: usize) -> Self {
        let event = &exchange[index];

        let (class, mut parties) = match event.direction {
            Direction::Sent => ("sent", "client → server".to_owned()),
            Direction::Received => ("received", "server → client".to_owned()),
            Direction::Remark => ("remark", String::new()),
        };
        if exchange.iter().any(|other| other.connection != event.connection) {
            parties += &format!(" #{}", event.connection);
        }

        let lines = highlight::lines(event).into_iter().map(|line| {
            let pointer = event.place.as_deref().filter(|_| line.highlight.is_some());
            let laid_out = if line.text == event.text { message::lay_out(line.text, pointer) } else { None };
            laid_out
                .or(line.highlight)
                .unwrap_or_else(|| Highlight { before: inert(line.text), ..Highlight::default() })
        });

        let previous = exchange[..index].iter().rfind(|other| other.connection == event.connection);
        let is_new = |fact| previous.is_some_and(|previous| !previous.state.contains(fact));

        Self {
            time: elapsed(event.at - exchange[0].at),
            class,
            parties,
            topic: topic(&event.text),
            lines: lines.collect(),
            is_at_fault: index + 1 == exchange.len(),
            state: event.state.iter().map(|fact| (inert(fact), is_new(fact))).collect(),
        }
    }
}

fn elapsed(milliseconds: f64) -> String {
    if milliseconds < MILLISECONDS_PER_SECOND {
        format!("+{milliseconds:.1} ms")
    } else {
        format!("+{:.2} s", milliseconds / MILLISECONDS_PER_SECOND)
    }
}

fn topic(text: &str) -> String {
    let message: Value = serde_json::from_str(text).unwrap_or_default();
    let kind_of_response = ["error", "result"].into_iter().find(|member| message.get(member).is_some());
    inert(message["method"].as_str().or(kind_of_response).unwrap_or_default())
}
