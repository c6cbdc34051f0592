//! A broken rule, and the messages that prove it.

use super::{FoundBy, Run, Sdk};
use mcproof_model::{
    CodeLine, Level, Revision, Rule, Side,
    hosts::{Effect, Host},
    rules, without_variables,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    /// Who broke it.
    #[serde(default)]
    pub side: Side,
    pub level: Level,
    pub revision: Revision,
    pub message: String,
    /// The method of the message that provoked it, or the way in which that message was odd.
    pub trigger: String,
    /// What tells it from other failures of the rule, where a rule can fail in several ways at once.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cause: String,
    /// The tools, resources or prompts on which it was seen.
    pub subjects: Vec<String>,
    /// The few events that prove it, oldest first.
    pub exchange: Vec<Exchange>,
    /// The line of the server's own code that is at fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<CodeLine>,
    /// In an audit: the trace and the line at which it shows, as `FILE:LINE`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<String>,
    /// The end of the server's stderr, after a crash or a hang.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    /// The path of a scenario that shows it again, and the command that runs that.
    pub reproducer: Option<String>,
    pub repeat: Option<String>,
    /// Where the reproducer was tried on fresh servers: how often it showed the finding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<Confirmation>,
    /// The time ran out before the reproducer was as short as it could be made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unfinished: bool,
    /// It may hang on timing, so a run that does not show it proves nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub race: bool,
    /// The user's scenario file that provoked it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// The job that found it, in a report of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<FoundBy>,
    /// Whose code it is in.
    #[serde(default)]
    pub origin: Origin,
    /// Given if the origin is `sdk`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sdk: Option<SdkFault>,
    /// Whether any of the author's code ran for the request that provoked it, where a hook could tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_code_ran: Option<bool>,
    /// At the level `host`: what each host does about it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub hosts: BTreeMap<Host, Effect>,
    /// The change that mends it, where that is known better than the rule's fix says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<Known>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The code that the server's author wrote.
    Server,
    Sdk,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SdkFault {
    #[serde(flatten)]
    pub sdk: Sdk,
    /// A later release that is known not to have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_in: Option<Sdk>,
}

/// The baseline lists this failure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Known {
    /// The reasons that its entries give.
    pub reasons: Vec<String>,
    /// The subjects that no entry names. If there are any, the failure is new after all.
    pub new_on: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Confirmation {
    pub shown: u32,
    pub tries: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exchange {
    pub direction: Direction,
    /// Milliseconds since the run began.
    pub at: f64,
    pub connection: u32,
    /// An HTTP request line or status line, and the headers that matter.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub head: Vec<String>,
    /// The message as JSON, with long parts that are not at fault cut; other bytes as text; or a remark.
    pub text: String,
    /// What is wrong in it: a JSON pointer, which may name a missing member; a header's name; or `status`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// What the model held of the connection once it had taken in this event, a phrase for each fact.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub state: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Sent,
    Received,
    /// Something that happened and is not a message, such as the process's exit.
    Remark,
}

/// The result has no exchange and no reproducer yet.
impl From<&mcproof_model::Finding> for Finding {
    fn from(finding: &mcproof_model::Finding) -> Self {
        Self {
            rule: finding.rule.id.into(),
            side: finding.rule.side,
            level: finding.level,
            revision: finding.revision,
            message: finding.message.clone(),
            trigger: finding.trigger.to_string(),
            cause: finding.facet.clone(),
            subjects: finding.subjects.iter().cloned().collect(),
            exchange: Vec::new(),
            code: finding.code.clone(),
            line: None,
            stderr: None,
            reproducer: None,
            repeat: None,
            confirmed: None,
            unfinished: false,
            race: false,
            scenario: None,
            job: None,
            origin: Origin::Unknown,
            sdk: None,
            own_code_ran: None,
            hosts: finding.hosts.clone(),
            edit: finding.edit.map(Into::into),
            known: None,
        }
    }
}

impl Finding {
    /// The declaration of its rule. There may be none if another version of mcproof made the report.
    pub fn declaration(&self) -> Option<&'static Rule> {
        rules::of(self.side).find(|rule| rule.id == self.rule)
    }

    /// What the reader can do about it.
    pub fn fix(&self) -> Option<String> {
        match &self.sdk {
            Some(SdkFault { sdk, fixed_in: Some(fixed) }) => {
                Some(format!("It comes from {sdk}. Upgrade: {fixed} does not have it."))
            }
            Some(SdkFault { sdk, fixed_in: None }) => {
                Some(format!("It comes from {sdk}, and no release is known to mend it."))
            }
            None => self.edit.clone().or_else(|| Some(self.declaration()?.fix.into())),
        }
    }

    /// Whether a host loses the server, a tool or a call by it.
    pub(crate) fn is_loss(&self) -> bool {
        self.hosts.values().any(|effect| *effect != Effect::Altered)
    }

    /// Whether the baseline lists it for every subject.
    pub fn is_known(&self) -> bool {
        self.known.as_ref().is_some_and(|known| known.new_on.is_empty())
    }

    pub fn is_from(&self, run: &Run) -> bool {
        let is_same_transport = self.job.as_ref().is_none_or(|job| job.transport == run.transport);
        self.revision == run.revision && self.side == run.side && is_same_transport
    }

    /// The message without the parts that differ between runs: made-up names, and the digits of ids, times and dates.
    pub(crate) fn stable_message(&self) -> String {
        without_variables(&self.message)
    }

    /// The user's source, trace or scenario file in which it shows, and the line there.
    pub(crate) fn source(&self) -> Option<(&str, usize)> {
        if let Some(code) = &self.code {
            return Some((&code.file, code.line));
        }
        if let Some((trace, line)) = self.line.as_ref().and_then(|place| place.rsplit_once(':'))
            && let Ok(line) = line.parse()
        {
            return Some((trace, line));
        }
        self.scenario.as_deref().map(|file| (file, 1))
    }
}
