//! What all the valid calls of a tool have in common. Any later call may refute it, so it is judged at the end.

use super::{CAN_SUCCEED, CONSTANT_DATA, JSON_HAS_SCHEMA, Origin, Profile, RESULT_SMALL};
use crate::{
    Digest, Ledger, ListKind, Method, Verdict, naming,
    protocol::Response,
    rules::{
        Judge,
        complaints::{mentions, says_absent, without_name},
    },
    tokens,
    wire::{self, text},
};
use compact_str::CompactString;
use foldhash::HashMap;
use serde::de::IgnoredAny;
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

/// Calls from which "every time" is concluded.
const ENOUGH: u32 = 3;
/// Results of one tool that are parsed to see whether they are JSON.
const MAX_PARSED: u32 = 32;
const MAX_RESULT_TOKENS: u64 = 10_000;
/// A shorter result is an answer, such as "ok" or an empty list, and not a document.
const MIN_DOCUMENT: usize = 64;
/// Characters of a complaint that are compared.
const MAX_COMPLAINT: usize = 400;
/// Tools and resources that a record is kept of.
const MAX_RECORDS: usize = 20_000;

/// Names of what changes, if more slowly than a run can see.
const PASSING: &str = "time date now today current latest recent status state health ping random stats metrics \
    usage roots 时间 当前 状态";
/// A complaint that lays the failure to the call, the client or the user, so that another call might succeed.
const NOT_THE_TOOL: &str = "invalid|must |expected|required|missing|malformed|parse|syntax|format|range|empty|exist|\
    denied|allowed|first|already|client|declin|cancel|reject|limit|argument|parameter|no results|\
    无效|必须|格式|参数|不能|请先";

#[derive(Debug, Default)]
pub(crate) struct Calls {
    tools: HashMap<CompactString, Record>,
    /// The digest of the text that each resource first had.
    resources: HashMap<CompactString, Digest>,
    /// Counts successes, to put them in order.
    clock: u64,
}

#[derive(Debug)]
struct Record {
    tool: Arc<Profile>,
    origin: Origin,
    successes: u32,
    /// The clock at the first and the latest success.
    span: (u64, u64),
    /// Until the first success.
    failures: Option<Failures>,
    /// The one text that a tool with no parameters has returned each time.
    constant: Option<Digest>,
    /// How many results had text, and what is wrong with all of them.
    texts: u32,
    bare_json: Option<&'static str>,
    /// The largest result, in bytes and in tokens.
    largest: (usize, u64),
}

#[derive(Debug)]
struct Failures {
    count: u32,
    /// What every one of them said.
    complaint: Option<String>,
    first_arguments: Digest,
    has_varied: bool,
}

pub(super) fn on_call(judge: &mut Judge, response: &Response) {
    let request = response.request;
    let origin = Origin::of(judge, Method::CallTool);
    let calls = &mut judge.advisor.calls;
    if !calls.tools.contains_key(&request.name) && calls.tools.len() < MAX_RECORDS {
        let item = judge.connection.catalog.item(ListKind::Tools, &request.name);
        let tool = item.and_then(|item| judge.advisor.tools.get(&(item.definition, origin.revision)));
        calls.tools.extend(tool.map(|tool| (request.name.clone(), Record::new(tool.clone(), origin))));
    }
    let Some(record) = calls.tools.get_mut(&request.name) else { return };
    match (response.complaint(), response.complete()) {
        (Some(complaint), _) if record.successes == 0 && response.code() != Some(wire::URL_ELICITATION_REQUIRED) => {
            record.on_failure(complaint, request.arguments);
        }
        (None, Some(result)) => {
            calls.clock += 1;
            record.on_success(result, request.output_schema.is_some(), calls.clock);
        }
        _ => {}
    }
}

impl Record {
    fn new(tool: Arc<Profile>, origin: Origin) -> Self {
        let (span, largest) = Default::default();
        Self { tool, origin, successes: 0, span, failures: None, constant: None, texts: 0, bare_json: None, largest }
    }

    fn on_failure(&mut self, complaint: &str, arguments: Digest) {
        let words = || wire::clip(complaint, MAX_COMPLAINT);
        let first = || Failures { count: 0, complaint: Some(words()), first_arguments: arguments, has_varied: false };
        let failures = self.failures.get_or_insert_with(first);
        failures.count = failures.count.saturating_add(1);
        failures.has_varied |= arguments != failures.first_arguments;
        failures.complaint.take_if(|usual| *usual != words());
    }

    fn on_success(&mut self, result: &Value, has_schema: bool, now: u64) {
        let (blocks, is_first) = (wire::items(&result["content"]), self.successes == 0);
        (self.successes, self.failures) = (self.successes.saturating_add(1), None);
        self.span = (if is_first { now } else { self.span.0 }, now);
        let texts = || blocks.iter().map(|block| text(block.get("text").unwrap_or(&block["resource"]["text"])));
        let bytes = texts().map(str::len).sum();
        if bytes > self.largest.0 {
            self.largest = (bytes, self.largest.1.max(texts().map(tokens::estimate).sum()));
        }
        let first = blocks.first().map_or("", |block| text(&block["text"]));
        if self.tool.parameters.is_empty() && (is_first || self.constant.is_some()) {
            let document = (blocks.len() == 1 && first.len() >= MIN_DOCUMENT).then(|| Digest::of(first));
            self.constant = document.filter(|_| is_first || document == self.constant);
        }
        if !first.is_empty() && (self.texts == 0 || self.bare_json.is_some() && self.texts < MAX_PARSED) {
            self.texts += 1;
            self.bare_json = bare_json(first, &result["structuredContent"], has_schema);
        }
    }

    /// The complaint that every call drew, whatever its arguments, if it says nothing against them.
    fn is_broken(&self, failures: &Failures) -> Option<String> {
        // Without the tool's name, it is the same for all tools that fail for one reason.
        let complaint = &without_name(failures.complaint.as_deref()?, &self.tool.name);
        let names_parameter =
            |word: String| self.tool.parameters.iter().any(|name| naming::words(name).any(|own| own == word));
        let is_excused =
            !mentions(complaint, "not implemented|未实现|api key|api_key|not configured|未配置".split('|'))
                && (says_absent(complaint)
                    || mentions(complaint, NOT_THE_TOOL.split('|'))
                    || naming::words(complaint).any(names_parameter));
        (!is_excused && (failures.has_varied || self.tool.parameters.is_empty())).then(|| wire::clip(complaint, 100))
    }
}

fn bare_json(first: &str, structured: &Value, has_schema: bool) -> Option<&'static str> {
    // Some SDKs give a function that returns a string the schema of an object with that one string in it.
    let is_wrapped = structured.as_object().is_some_and(|members| members.values().eq([first].iter()));
    let complaint = match (has_schema, is_wrapped) {
        (false, _) => "A tool returns JSON, and has no outputSchema.",
        (true, true) => "A tool returns JSON, and its outputSchema says only that it is a string.",
        (true, false) => return None,
    };
    (first.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(first).is_ok())
        .then_some(complaint)
}

impl Calls {
    /// Whether every valid call of the tool so far has failed with this complaint.
    pub fn always_draw(&self, tool: &str, complaint: &str) -> bool {
        let usual = self.tools.get(tool).and_then(|record| record.failures.as_ref()?.complaint.as_ref());
        usual.is_some_and(|usual| *usual == wire::clip(complaint, MAX_COMPLAINT))
    }

    pub fn on_read(&mut self, uri: &str, result: &Value) {
        if self.resources.len() < MAX_RECORDS && !self.resources.contains_key(uri) {
            self.resources.insert(uri.into(), Digest::of(text(&result["contents"][0]["text"])));
        }
    }

    pub fn largest_results(&self) -> BTreeMap<String, u64> {
        let called = self.tools.iter().filter(|(_, record)| record.successes > 0);
        called.map(|(name, record)| (name.to_string(), record.largest.1)).collect()
    }

    /// A time by which every tool that may write had succeeded, and one after which each did.
    fn writes(&self, listed: &[Arc<Profile>]) -> Option<(u64, u64)> {
        listed.iter().filter(|tool| !tool.only_reads).try_fold((0, u64::MAX), |(by, after), tool| {
            let (first, last) = self.tools.get(&tool.name).filter(|record| record.successes > 0)?.span;
            Some((by.max(first), after.min(last)))
        })
    }

    pub(super) fn conclude(&self, listed: &[Arc<Profile>], ledger: &mut Ledger) {
        let writes = self.writes(listed);
        let offered: foldhash::HashSet<_> = self.resources.values().collect();
        let largest = self.tools.values().map(|record| record.largest.1).max().unwrap_or_default();
        for (name, record) in self.tools.iter().collect::<BTreeMap<_, _>>() {
            let mut judge = |rule, complaint: Option<String>| match complaint {
                Some(message) => record.origin.advise(ledger, rule, &message, [name]),
                None => ledger.raise(rule, Verdict::Pass),
            };
            if record.successes > 0 {
                judge(&CAN_SUCCEED, None);
                let message =
                    || format!("A result costs over {MAX_RESULT_TOKENS} tokens, and the largest about {largest}.");
                judge(&RESULT_SMALL, (record.largest.1 > MAX_RESULT_TOKENS).then(message));
            }
            if record.texts > u32::from(record.bare_json.is_some()) {
                judge(&JSON_HAS_SCHEMA, record.bare_json.map(String::from));
            }
            let is_candidate =
                record.tool.only_reads && record.tool.parameters.is_empty() && record.successes >= ENOUGH;
            if is_candidate && writes.is_some_and(|(by, after)| by < record.span.1 && record.span.0 < after) {
                let is_constant =
                    record.constant.is_some_and(|text| !offered.contains(&text)) && !naming::says(name, PASSING);
                let message = "A tool takes no arguments, and returned the same text whatever else was called.";
                judge(&CONSTANT_DATA, is_constant.then(|| message.into()));
            }
            let Some(failures) = record.failures.as_ref().filter(|failures| failures.count >= ENOUGH) else { continue };
            match record.is_broken(failures) {
                Some(complaint) => judge(&CAN_SUCCEED, Some(format!("Every valid call failed with {complaint:?}."))),
                None => ledger.doubt(
                    &CAN_SUCCEED,
                    format!("No call of {name:?} succeeded. It may need values that its schema does not give."),
                ),
            }
        }
    }
}
