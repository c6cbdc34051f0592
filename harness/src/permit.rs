//! Decides what mcproof may call and read. By default it calls no tool, and reads nothing that looks as if it writes.

use glob::{Pattern, PatternError};
use mcproof_model::{fixture::FIXTURES, naming, wire};
use serde_json::Value;
use std::{fmt, str::FromStr};

/// A value of `--suite`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Suite {
    /// Knows no name of any tool, prompt or resource
    #[default]
    Standard,
    /// Adds the fixed names of the official conformance suite, such as `test_simple_text`
    Fixture,
}

/// One value of `--call`.
#[derive(Clone, Debug)]
pub enum Allowance {
    All,
    ReadOnly,
    Named(Pattern),
    /// What `--suite fixture` allows.
    Fixtures,
}

impl Allowance {
    pub fn as_str(&self) -> &str {
        match self {
            Self::All => "all",
            Self::ReadOnly => "read-only",
            Self::Named(pattern) => pattern.as_str(),
            Self::Fixtures => "(the fixtures)",
        }
    }
}

/// A value of `--call` that is a malformed glob.
#[derive(Debug)]
pub struct InvalidAllowance(PatternError);

impl fmt::Display for InvalidAllowance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "not a name or a glob: {}", self.0.msg)
    }
}

impl std::error::Error for InvalidAllowance {}

impl FromStr for Allowance {
    type Err = InvalidAllowance;

    fn from_str(text: &str) -> Result<Self, InvalidAllowance> {
        Ok(match text {
            "all" => Self::All,
            "read-only" => Self::ReadOnly,
            _ => Self::Named(Pattern::new(text).map_err(InvalidAllowance)?),
        })
    }
}

/// Everything that the user has allowed.
#[derive(Clone, Debug, Default)]
pub struct Permit(pub Vec<Allowance>);

impl Permit {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The values of `--call`, and what `--suite` adds to them.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Allowance::as_str)
    }

    pub fn has_fixtures(&self) -> bool {
        self.0.iter().any(|allowance| matches!(allowance, Allowance::Fixtures))
    }

    pub fn allows_fixture(&self, name: &str) -> bool {
        self.has_fixtures() && FIXTURES.iter().any(|fixture| fixture.name == name)
    }

    pub fn allows_tool(&self, tool: &Value) -> bool {
        let hints = &tool["annotations"];
        self.0.iter().any(|allowance| match allowance {
            Allowance::All => true,
            Allowance::ReadOnly => hints["readOnlyHint"] == true && hints["openWorldHint"] == false,
            Allowance::Named(pattern) => pattern.matches(wire::text(&tool["name"])),
            Allowance::Fixtures => self.allows_fixture(wire::text(&tool["name"])),
        })
    }

    /// Whether a listed resource, template or prompt may be read.
    pub fn allows_reading(&self, item: &Value) -> bool {
        !may_write(item) || self.0.iter().any(|allowance| matches!(allowance, Allowance::All))
    }

    /// The names and globs that match none of these tools, which most often means a typing mistake.
    pub fn unmatched<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(|allowance| match allowance {
            Allowance::Named(pattern) if !names.iter().any(|name| pattern.matches(name)) => Some(pattern.as_str()),
            _ => None,
        })
    }
}

/// Whether a listed resource, template or prompt looks as if reading it would write.
fn may_write(item: &Value) -> bool {
    let is_named_like_write = |member| naming::may_write(wire::text(&item[member]));
    if ["name", "uri", "uriTemplate"].into_iter().any(is_named_like_write) {
        return true;
    }

    // A prompt's description does not count, because it says what a language model will be asked to do.
    let is_resource = item.get("uri").or(item.get("uriTemplate")).is_some();
    is_resource && naming::describes_destruction(wire::text(&item["description"]))
}
