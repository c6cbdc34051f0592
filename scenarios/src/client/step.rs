//! What the server does when a request comes, before it answers or in place of that.

use super::Tool;
use mcproof_model::Revision;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::time::Duration;

/// The longest time in a scenario.
const MAX_TIME: Duration = Duration::from_secs(24 * 60 * 60);

/// The first request that fits takes the step. Any other gets the ordinary answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The method of the request.
    pub on: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// How many requests take it, if not one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    /// The ordinary answer follows, unless one of these has answered.
    #[serde(default, rename = "do")]
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Wait(Time),
    /// Sends a notification with this method.
    Notify(String),
    /// Reports progress, if the request has a token.
    Progress(u32),
    /// Changes the last page of the list, and announces that.
    AddTool(Tool),
    RemoveTool(String),
    Ask(Ask),
    /// Answers with exactly this.
    Result(Value),
    Error(Value),
    /// Ends the HTTP response. In a session, the client is told to come back after this long.
    CloseStream(Time),
    /// Ends the session, and says so with status 404.
    EndSession,
    Refuse(Refusal),
}

/// A request to the client. A stateless server makes it in an `input_required` result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    pub method: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub params: Value,
    /// The `requestState`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// It is made even if the client has not declared the capability.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undeclared: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Revision>,
}

/// How a protected server turns down a request that has a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refusal {
    /// With 403, for lack of this scope.
    Scope(String),
    /// With 401.
    Expired,
    /// With 401. From now on the server has another authorization server.
    NewIssuer,
    /// With a redirect to another origin.
    Moved,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Time(pub Duration);

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let time = humantime::parse_duration(&text).ok().filter(|time| *time <= MAX_TIME);
        time.map(Self).ok_or("give a time of at most a day with its unit, such as 500ms")
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        humantime::format_duration(time.0).to_string()
    }
}
