//! The values of `${variables}`: those that steps have saved, and the built-in ones.

use crate::client::Client;
use foldhash::HashMap;
use mcproof_model::{ABSENT, ConnectionId, things::marked};
use mcproof_scenarios::{Text, variables};
use serde_json::Value;

const NAME_OF_ABSENT: &str = "absent";
const NAME_OF_MARK: &str = "mark";

pub struct Variables {
    saved: HashMap<String, Value>,
    progress_tokens: u64,
    /// What the tokens of marked text begin with for now, and how many have been made.
    stem: String,
    tokens: u32,
}

impl Variables {
    pub fn new() -> Self {
        let absent = format!("{ABSENT}-{:06x}", fastrand::u32(..1 << 24));
        let saved = HashMap::from_iter([(NAME_OF_ABSENT.to_owned(), absent.into())]);
        Self { saved, progress_tokens: 0, stem: marked::stem(fastrand::u32(..)), tokens: 0 }
    }

    /// Gives `${mark}` another value, so that steps which are run again bring new text.
    pub fn renew_mark(&mut self) {
        self.stem = marked::stem(fastrand::u32(..));
    }

    /// A token for marked text that has not been used yet.
    pub fn new_token(&mut self) -> String {
        self.tokens += 1;
        marked::token(&self.stem, self.tokens)
    }

    pub fn save(&mut self, name: &str, value: Value) {
        self.saved.insert(name.into(), value);
    }

    /// A random name, which the model knows not to exist.
    pub fn absent(&self) -> &Value {
        &self.saved[NAME_OF_ABSENT]
    }

    /// The value of `progress: true`, which is another each time.
    pub fn new_progress_token(&mut self) -> Value {
        self.progress_tokens += 1;
        format!("progress-{}", self.progress_tokens).into()
    }

    pub fn resolver<'a>(&'a self, client: &'a Client, connection: ConnectionId) -> Resolver<'a> {
        Resolver { variables: self, client, connection }
    }
}

/// Puts the variables into a step's values. Some built-in ones depend on the step's connection.
pub struct Resolver<'a> {
    variables: &'a Variables,
    client: &'a Client,
    connection: ConnectionId,
}

impl Resolver<'_> {
    pub fn value(&self, value: &Value) -> Value {
        variables::resolve(value, &|name| self.lookup(name))
    }

    pub fn option(&self, value: &Option<Value>) -> Option<Value> {
        value.as_ref().map(|value| self.value(value))
    }

    pub fn text(&self, text: &Text) -> Value {
        self.value(text.as_json())
    }

    pub fn lookup(&self, name: &str) -> Option<Value> {
        if let Some(name) = name.strip_prefix(variables::ENVIRONMENT) {
            return self.environment(name);
        }

        let revision = self.client.revision().date();
        match name {
            "tmp" => Some(self.client.connection(self.connection)?.scratch().path.as_str().into()),
            "canary" => Some(self.canary()?.into()),
            "encoded-canary" => Some(self.canary()?.replace('/', "%2F").into()),
            "revision" => Some(revision.into()),
            "offered" => Some(self.client.model().state().untried_version().unwrap_or(revision).into()),
            // A step may have saved a variable of this name.
            NAME_OF_MARK if !self.variables.saved.contains_key(name) => Some(self.variables.stem.as_str().into()),
            _ => self.variables.saved.get(name).cloned(),
        }
    }

    fn canary(&self) -> Option<String> {
        self.client.connection(self.connection)?.scratch().plant_canary().ok()
    }

    /// The value of `--env`, or else of mcproof's own environment, or else of a secret that was given this name.
    fn environment(&self, name: &str) -> Option<Value> {
        let config = self.client.config();
        if let Some((_, value)) = config.env.iter().rfind(|(given, _)| given == name) {
            return Some(value.as_str().into());
        }
        std::env::var(name).ok().map(Value::from).or_else(|| config.secrets.value_of(name))
    }
}
