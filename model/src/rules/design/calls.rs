//! What all the valid calls of a tool have in common. Any later call may refute it, so it is judged at the end.

use super::{Origin, Profile};
use crate::{
    Digest, Ledger, ListKind, Method, Verdict,
    complaints::{mentions, says_absent, without_name},
    naming,
    protocol::Response,
    rule::prelude::*,
    rules::Judge,
    tokens,
    wire::{self, text},
};
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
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
/// Characters of a complaint that advice quotes.
const MAX_QUOTED_COMPLAINT: usize = 100;
/// Tools and resources that a record is kept of.
const MAX_RECORDS: usize = 20_000;

/// Names of what changes, if more slowly than a run can see.
const CHANGING: &str = "time date now today current latest recent status state health ping random stats metrics \
    usage roots 时间 当前 状态";
/// Words of a complaint that blames the server itself.
const BLAMES_SERVER: &str = "not implemented|未实现|api key|api_key|not configured|未配置";
/// Words of a complaint that blames the call, the client or the user, so that another call might succeed.
const BLAMES_CALLER: &str = "invalid|must |expected|required|missing|malformed|parse|syntax|format|range|empty|exist|\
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

/// The valid calls of one tool.
#[derive(Debug)]
struct Record {
    tool: Arc<Profile>,
    origin: Origin,
    successes: Successes,
    /// Kept only until the first success.
    failures: Option<Failures>,
}

#[derive(Debug, Default)]
struct Successes {
    count: u32,
    /// The clock at the first success, and at the latest.
    first_at: u64,
    latest_at: u64,
    /// The one text that a tool with no parameters has returned each time.
    constant: Option<Digest>,
    /// How many texts were parsed to see whether they are JSON.
    parsed: u32,
    /// The advice to give, if all of them were JSON that no schema describes.
    bare_json: Option<&'static str>,
    largest_bytes: usize,
    largest_tokens: u64,
}

#[derive(Debug)]
struct Failures {
    count: u32,
    /// What every one of them said.
    complaint: Option<String>,
    first_arguments: Digest,
    has_varied: bool,
}

/// When the tools that may write succeeded, by the clock of [`Calls`].
#[derive(Clone, Copy)]
struct Writes {
    /// Every one had succeeded by then.
    all_by: u64,
    /// Every one succeeded then or later.
    all_since: u64,
}

pub(super) fn on_call(judge: &mut Judge, response: &Response) {
    let request = response.request;
    let origin = Origin::of(judge, Method::CallTool);
    let calls = &mut judge.advisor.calls;

    if !calls.tools.contains_key(&request.name)
        && calls.tools.len() < MAX_RECORDS
        && let Some(item) = judge.connection.catalog.item(ListKind::Tools, &request.name)
        && let Some(tool) = judge.advisor.tools.get(&(item.definition, origin.revision))
    {
        let record = Record { tool: tool.clone(), origin, successes: Successes::default(), failures: None };
        calls.tools.insert(request.name.clone(), record);
    }
    let Some(record) = calls.tools.get_mut(&request.name) else { return };

    if let Some(complaint) = response.complaint() {
        if !record.has_succeeded() && response.code() != Some(wire::URL_ELICITATION_REQUIRED) {
            record.on_failure(complaint, request.arguments);
        }
    } else if let Some(result) = response.complete() {
        calls.clock += 1;
        record.on_success(result, request.output_schema.is_some(), calls.clock);
    }
}

impl Record {
    fn has_succeeded(&self) -> bool {
        self.successes.count > 0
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
        self.failures = None;
        let successes = &mut self.successes;
        let is_first = successes.count == 0;
        if is_first {
            successes.first_at = now;
        }
        successes.latest_at = now;
        successes.count = successes.count.saturating_add(1);

        let blocks = wire::items(&result["content"]);
        let texts = || blocks.iter().map(|block| text(block.get("text").unwrap_or(&block["resource"]["text"])));
        let bytes = texts().map(str::len).sum();
        if bytes > successes.largest_bytes {
            successes.largest_bytes = bytes;
            successes.largest_tokens = successes.largest_tokens.max(texts().map(tokens::estimate).sum());
        }

        if is_first && self.tool.parameters.is_empty() {
            successes.constant = document(blocks);
        } else {
            successes.constant.take_if(|constant| document(blocks) != Some(*constant));
        }

        let first_text = blocks.first().map_or("", |block| text(&block["text"]));
        let is_undecided = successes.parsed == 0 || (successes.bare_json.is_some() && successes.parsed < MAX_PARSED);
        if !first_text.is_empty() && is_undecided {
            successes.parsed += 1;
            successes.bare_json = bare_json(first_text, &result["structuredContent"], has_schema);
        }
    }

    fn advise(&self, ledger: &mut Ledger, rule: &'static Rule, message: &str) {
        self.origin.advise(ledger, rule, message, &[&self.tool.name]);
    }
}

/// The digest of a result that is one text, and long enough to be a document.
fn document(blocks: &[Value]) -> Option<Digest> {
    let [block] = blocks else { return None };
    let content = text(&block["text"]);
    if content.len() >= MIN_DOCUMENT { Some(Digest::of(content)) } else { None }
}

/// The advice to give, if the text of a result is JSON that no schema describes.
fn bare_json(content: &str, structured: &Value, has_schema: bool) -> Option<&'static str> {
    // Some SDKs give a function that returns a string the schema of an object with that one string in it.
    let is_wrapped = structured.as_object().is_some_and(|members| members.values().eq([content].iter()));
    if has_schema && !is_wrapped {
        return None;
    }

    let is_json = content.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(content).is_ok();
    if !is_json {
        None
    } else if has_schema {
        Some("A tool returns JSON, and its outputSchema says only that it is a string.")
    } else {
        Some("A tool returns JSON, and has no outputSchema.")
    }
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
        let called = self.tools.iter().filter(|(_, record)| record.has_succeeded());
        called.map(|(name, record)| (name.to_string(), record.successes.largest_tokens)).collect()
    }

    /// `None` if a tool that may write has never succeeded.
    fn writes(&self, listed: &[Arc<Profile>]) -> Option<Writes> {
        let mut writes = Writes { all_by: 0, all_since: u64::MAX };
        for tool in listed.iter().filter(|tool| !tool.only_reads) {
            let record = self.tools.get(&tool.name).filter(|record| record.has_succeeded())?;
            writes.all_by = writes.all_by.max(record.successes.first_at);
            writes.all_since = writes.all_since.min(record.successes.latest_at);
        }
        Some(writes)
    }

    pub(super) fn conclude(&self, listed: &[Arc<Profile>], ledger: &mut Ledger) {
        let writes = self.writes(listed);
        let resource_texts: HashSet<_> = self.resources.values().copied().collect();
        let largest = self.tools.values().map(|record| record.successes.largest_tokens).max().unwrap_or_default();

        let by_name: BTreeMap<_, _> = self.tools.iter().collect();
        for record in by_name.into_values() {
            check_result_size(record, largest, ledger);
            check_json(record, ledger);
            if let Some(writes) = writes {
                check_constant_data(record, writes, &resource_texts, ledger);
            }
            check_can_succeed(record, ledger);
        }
    }
}

pub static RESULT_SMALL: Rule = Rule {
    id: "design/result-small",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool-result"),
    need: Need::Call,
    summary: "The text of a tool's result costs at most 10,000 tokens. It stays in the conversation, and hosts may \
              cut it short.",
    fix: "Add a limit and a cursor, or return a link to a resource.",
};

/// `largest` is the cost of the largest result of any tool.
fn check_result_size(record: &Record, largest: u64, ledger: &mut Ledger) {
    if record.successes.largest_tokens > MAX_RESULT_TOKENS {
        let message = format!("A result costs over {MAX_RESULT_TOKENS} tokens, and the largest about {largest}.");
        record.advise(ledger, &RESULT_SMALL, &message);
    } else if record.has_succeeded() {
        ledger.raise(&RESULT_SMALL, Verdict::Pass);
    }
}

pub static JSON_HAS_SCHEMA: Rule = Rule {
    id: "design/json-has-output-schema",
    side: Side::Server,
    levels: &[(Level::Advice, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#output-schema"),
    need: Need::Call,
    summary: "A tool that returns JSON describes it with an `outputSchema`, so that programs can use and check the \
              result.",
    fix: "Declare an `outputSchema`, and return the object as `structuredContent`.",
};

fn check_json(record: &Record, ledger: &mut Ledger) {
    let parsed = record.successes.parsed;
    match record.successes.bare_json {
        // One result may be JSON by chance.
        Some(message) if parsed > 1 => record.advise(ledger, &JSON_HAS_SCHEMA, message),
        None if parsed > 0 => ledger.raise(&JSON_HAS_SCHEMA, Verdict::Pass),
        _ => {}
    }
}

pub static CONSTANT_DATA: Rule = Rule {
    id: "design/constant-data-is-resource",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#user-interaction-model"),
    need: Need::Tool("reads with no arguments, and with every tool that writes"),
    summary: "Data that takes no arguments and never changes is a resource, which the application can attach and \
              cache. As a tool it costs a definition in every request and a turn of the model at each use.",
    fix: "Serve it as a resource.",
};

fn check_constant_data(record: &Record, writes: Writes, resource_texts: &HashSet<Digest>, ledger: &mut Ledger) {
    let Record { tool, successes, .. } = record;
    let is_candidate = tool.only_reads && tool.parameters.is_empty() && successes.count >= ENOUGH;
    let spans_writes = successes.first_at < writes.all_since && writes.all_by < successes.latest_at;
    if !is_candidate || !spans_writes {
        return;
    }

    let lacks_resource = successes.constant.is_some_and(|constant| !resource_texts.contains(&constant));
    if lacks_resource && !naming::says(&tool.name, CHANGING) {
        let message = "A tool takes no arguments, and returned the same text whatever else was called.";
        record.advise(ledger, &CONSTANT_DATA, message);
    } else {
        ledger.raise(&CONSTANT_DATA, Verdict::Pass);
    }
}

pub static CAN_SUCCEED: Rule = Rule {
    id: "design/tool-can-succeed",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#error-handling"),
    need: Need::Call,
    summary: "A listed tool succeeds with some valid arguments. One that cannot costs tokens in every request, and \
              the model keeps trying it.",
    fix: "Repair it, or list it only when it can work. If the arguments are at fault, say so in the error.",
};

fn check_can_succeed(record: &Record, ledger: &mut Ledger) {
    if record.has_succeeded() {
        ledger.raise(&CAN_SUCCEED, Verdict::Pass);
    }
    let Some(failures) = record.failures.as_ref().filter(|failures| failures.count >= ENOUGH) else { return };

    if let Some(complaint) = own_failure(&record.tool, failures) {
        record.advise(ledger, &CAN_SUCCEED, &format!("Every valid call failed with {complaint:?}."));
    } else {
        let name = &record.tool.name;
        let why = format!("No call of {name:?} succeeded. It may need values that its schema does not give.");
        ledger.doubt(&CAN_SUCCEED, why);
    }
}

/// The complaint that every call drew, whatever its arguments, if it says nothing against them.
fn own_failure(tool: &Profile, failures: &Failures) -> Option<String> {
    if !failures.has_varied && !tool.parameters.is_empty() {
        return None;
    }

    // Without the tool's name, the complaint is the same for all tools that fail for one reason.
    let complaint = &without_name(failures.complaint.as_deref()?, &tool.name);
    let names_parameter = |word: String| tool.parameters.iter().any(|name| naming::words(name).any(|own| own == word));
    let blames_caller = says_absent(complaint)
        || mentions(complaint, BLAMES_CALLER.split('|'))
        || naming::words(complaint).any(names_parameter);

    if blames_caller && !mentions(complaint, BLAMES_SERVER.split('|')) {
        return None;
    }
    Some(wire::clip(complaint, MAX_QUOTED_COMPLAINT))
}
