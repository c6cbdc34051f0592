//! The valid calls that have failed, in groups that failed in the same words.

use crate::wire;
use serde_json::Value;
use std::collections::BTreeMap;

/// The groups that are kept for one tool, and the tools that they are kept for.
const MAX_GROUPS: usize = 8;
const MAX_TOOLS: usize = 1000;
/// Two failures are alike if they begin with this many of the same plain words.
const WORDS_COMPARED: usize = 8;
/// A longer text or example is not kept. It is never cut, since half of a secret could not be masked.
const MAX_BYTES: usize = 4000;

#[derive(Clone, Debug, Default)]
pub struct FailedCalls(BTreeMap<String, Vec<FailureGroup>>);

#[derive(Clone, Debug)]
pub struct FailureGroup {
    /// What its texts have in common.
    pub gist: String,
    pub count: u64,
    /// The text of one of them, and the arguments that drew it if they are known.
    pub text: String,
    pub arguments: Option<Value>,
}

/// The first plain words of a failure. Values that it repeats differ from call to call, and are left out.
pub fn gist(text: &str) -> String {
    let mut is_quoting = false;
    let mut words = Vec::new();

    for word in text.split_whitespace() {
        is_quoting |= word.starts_with(['\'', '"', '`', '“']);
        let bare = word.trim_end_matches(['.', ',', ':', ';', ')']);
        if !is_quoting && bare.chars().all(char::is_alphabetic) && !bare.contains("mcproof") && bare.len() < 30 {
            words.push(bare);
        }

        is_quoting &= !bare.ends_with(['\'', '"', '`', '”']);
        if words.len() == WORDS_COMPARED {
            break;
        }
    }
    words.join(" ")
}

impl FailedCalls {
    pub(crate) fn note(&mut self, tool: &str, text: &str, arguments: Option<&Value>) {
        let gist = gist(text);
        let known = self.0.get_mut(tool).and_then(|groups| groups.iter_mut().find(|group| group.gist == gist));
        if let Some(group) = known.filter(|group| group.arguments.is_some() || arguments.is_none()) {
            group.count += 1;
            return;
        }

        let text = if text.len() <= MAX_BYTES { text.into() } else { format!("({} bytes of text)", text.len()) };
        let arguments = arguments.filter(|arguments| arguments.to_string().len() <= MAX_BYTES);
        let arguments = arguments.map(|given| if given.is_null() { wire::object([]) } else { given.clone() });
        self.add(tool, FailureGroup { gist, count: 1, text, arguments });
    }

    fn add(&mut self, tool: &str, new: FailureGroup) {
        if self.0.len() >= MAX_TOOLS && !self.0.contains_key(tool) {
            return;
        }

        let groups = self.0.entry(tool.into()).or_default();
        match groups.iter().position(|group| group.gist == new.gist) {
            Some(index) if groups[index].arguments.is_some() => groups[index].count += new.count,
            Some(index) => groups[index] = FailureGroup { count: groups[index].count + new.count, ..new },
            None if groups.len() < MAX_GROUPS => groups.push(new),
            None => {}
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        for (tool, group) in other.groups() {
            self.add(tool, group.clone());
        }
    }

    /// Each group, after the name of its tool.
    pub fn groups(&self) -> impl Iterator<Item = (&str, &FailureGroup)> {
        self.0.iter().flat_map(|(tool, groups)| groups.iter().map(move |group| (tool.as_str(), group)))
    }
}
