//! Design advice: what is legal and still serves a server's users badly.
//!
//! Advice is about the server as a whole, so it is gathered beside the state and given when the run concludes. It
//! cites no events. Each distinct definition and listing is read once, however often it is seen.

mod annotations;
mod calls;
mod choices;
mod context;
mod control;
mod descriptions;
mod likeness;

pub use context::ContextCost;

use crate::{
    ConnectionId, Digest, Finding, Ledger, Level, ListKind, Method, Revision, Rule,
    naming::{self, Intent},
    protocol::{Items, Response},
    rule::prelude::*,
    rules::Judge,
    schema::Fit,
    wire,
};
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use serde_json::Value;
use std::sync::Arc;

/// A server that keeps inventing items makes the advisor forget at this size. It is above the longest list.
const MAX_REMEMBERED: usize = 250_000;
/// Definitions of tools that are kept beside those of the latest list.
const MAX_FORMER_TOOLS: usize = 4096;

pub static RULES: &[&Rule] = &[
    &RESOURCE_READS,
    &CONSTANT_DATA,
    &PROMPT_FOR_USER,
    &ANNOTATED,
    &ANNOTATIONS_AGREE,
    &DESCRIBED,
    &DISTINCT,
    &PARAMETERS_DESCRIBED,
    &CHOICES,
    &JSON_HAS_SCHEMA,
    &CAN_SUCCEED,
    &CONTEXT_BUDGET,
    &DEFINITION_SMALL,
    &FEW_TOOLS,
    &RESULT_SMALL,
];

pub static RESOURCE_READS: Rule = Rule {
    id: "design/resource-only-reads",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/resources#user-interaction-model"),
    need: Need::Offer(Capability::Resources),
    summary: "No resource or template is named for a write. Resources belong to the application, which reads, \
              prefetches and retries them without asking anyone.",
    fix: "Make it a tool.",
};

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

pub static PROMPT_FOR_USER: Rule = Rule {
    id: "design/prompt-is-for-user",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/prompts#user-interaction-model"),
    need: Need::Sight("has a prompt with a description"),
    summary: "A prompt is described for the user, who picks it from a menu. The model never sees the list of prompts, \
              and cannot call one.",
    fix: "Make it a tool, or say what the user gets by picking it.",
};

pub static ANNOTATED: Rule = Rule {
    id: "design/annotations-present",
    side: Side::Server,
    levels: &[(Level::Advice, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "A tool says whether it writes. With no annotations it counts as destructive, so hosts ask the user \
              before every call.",
    fix: "Set `readOnlyHint`, and on a tool that writes, `destructiveHint`.",
};

pub static ANNOTATIONS_AGREE: Rule = Rule {
    id: "design/annotations-consistent",
    side: Side::Server,
    levels: &[(Level::Advice, Span::since(V2025_03_26))],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Sight("annotates a tool"),
    summary: "A tool's annotations agree with each other and with its name. Hosts decide by them whether to ask the \
              user.",
    fix: "Correct the hint, or the name.",
};

pub static DESCRIBED: Rule = Rule {
    id: "design/description-present",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Suite,
    summary: "Each tool, prompt and template has a description that says more than its name. The model picks tools by \
              it, and the user picks the others.",
    fix: "Say what it does, what it returns and when to use it.",
};

pub static DISTINCT: Rule = Rule {
    id: "design/descriptions-distinct",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Sight("describes two tools"),
    summary: "No two tools have the same description, or nearly. The model would pick between them by chance.",
    fix: "Say what sets each apart, or merge them.",
};

pub static PARAMETERS_DESCRIBED: Rule = Rule {
    id: "design/parameters-described",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Sight("has a tool or prompt with a parameter"),
    summary: "Each parameter of a tool or prompt is described, in its own definition, its owner's description or the \
              server's instructions. Otherwise its form, unit and meaning are guessed.",
    fix: "Give each a `description`, with its form or unit.",
};

pub static CHOICES: Rule = Rule {
    id: "design/choices-as-enum",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Sight("describes a parameter of a tool"),
    summary: "A fixed set of values is an `enum`, not a list in prose. Hosts can then hold the model to it, and SDKs \
              validate it.",
    fix: "List the values in `enum`.",
};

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

pub static CONTEXT_BUDGET: Rule = Rule {
    id: "design/context-budget",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#listing-tools"),
    need: Need::Offer(Capability::Tools),
    summary: "The list of tools costs at most 10,000 tokens, which the user pays in every request to the model. \
              `--max-context-tokens` sets another budget, and fails a run that exceeds it.",
    fix: "Shorten the costliest definitions, and drop or merge tools.",
};

pub static DEFINITION_SMALL: Rule = Rule {
    id: "design/definition-small",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::Offer(Capability::Tools),
    summary: "One tool's definition costs at most 1,000 tokens.",
    fix: "Move manuals and long lists of values into a resource, and drop unused `$defs`.",
};

pub static FEW_TOOLS: Rule = Rule {
    id: "design/few-tools",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#listing-tools"),
    need: Need::Offer(Capability::Tools),
    summary: "A server lists at most 40 tools. The model has to choose among those of all the user's servers.",
    fix: "Merge tools that differ by a parameter, or let the user switch groups of them on.",
};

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

/// What is kept of one definition of a tool.
#[derive(Debug)]
struct Profile {
    name: CompactString,
    tokens: u64,
    wording: likeness::Wording,
    parameters: Vec<String>,
    /// By its annotations, or failing those by its name.
    only_reads: bool,
}

/// Where something was seen.
#[derive(Clone, Copy, Debug)]
struct Origin {
    connection: ConnectionId,
    revision: Revision,
    method: Method,
}

impl Origin {
    fn of(judge: &Judge, method: Method) -> Self {
        Self { connection: judge.id, revision: judge.revision(), method }
    }

    /// Advice in the same words, but for its numbers, is one finding with many subjects.
    fn advise<S: ToString>(
        self,
        ledger: &mut Ledger,
        rule: &'static Rule,
        message: &str,
        subjects: impl IntoIterator<Item = S>,
    ) {
        if rule.level(self.revision).is_some() {
            ledger.record(Finding {
                rule,
                level: Level::Advice,
                revision: self.revision,
                connection: self.connection,
                message: message.into(),
                trigger: self.method.into(),
                facet: message.replace(|c: char| c.is_ascii_digit(), ""),
                subjects: subjects.into_iter().map(|subject| subject.to_string()).collect(),
                evidence: Vec::new(),
            });
        }
    }
}

/// Passes the rule, or notes the complaint about an item of this list.
fn pass_or_advise(judge: &mut Judge, kind: ListKind, rule: &'static Rule, subject: &str, complaint: Option<&str>) {
    match complaint {
        Some(message) => Origin::of(judge, kind.method()).advise(&mut judge.advisor.advice, rule, message, [subject]),
        None => judge.pass(rule),
    }
}

#[derive(Debug, Default)]
pub(crate) struct Advisor {
    advice: Ledger,
    /// The listings of tools, and the items of the other lists, that have been read.
    seen: HashSet<Digest>,
    tools: HashMap<(Digest, Revision), Arc<Profile>>,
    /// The words of the server's instructions.
    instructions: Option<HashSet<String>>,
    pub context: context::Tax,
    pub calls: calls::Calls,
}

impl Advisor {
    fn is_new(&mut self, digest: Digest) -> bool {
        if self.seen.len() >= MAX_REMEMBERED {
            self.seen.clear();
        }
        self.seen.insert(digest)
    }

    pub fn conclude(&mut self, ledger: &mut Ledger) {
        self.advice.take_findings().into_iter().for_each(|finding| ledger.record(finding));
        self.context.conclude(ledger);
        self.calls.conclude(self.context.tools(), ledger);
    }

    pub fn cost(&self) -> Option<ContextCost> {
        self.context.cost(self.calls.largest_results())
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    match (response.request.method, response.complete()) {
        _ if response.request.oddity.is_some() => {}
        (Method::Initialize | Method::Discover, Some(result)) => descriptions::on_greeting(judge, result),
        (Method::ReadResource, Some(result)) => judge.advisor.calls.on_read(&response.request.name, result),
        (Method::CallTool, _) if response.request.fit == Fit::Valid => calls::on_call(judge, response),
        _ => {}
    }
}

/// An item of any list, with the digest of its definition.
pub(crate) fn on_item(judge: &mut Judge, kind: ListKind, key: &str, item: &Value, definition: Digest) {
    let version = (definition, judge.revision());
    if kind == ListKind::Tools {
        if !judge.advisor.tools.contains_key(&version) {
            if judge.advisor.tools.len() >= MAX_REMEMBERED {
                judge.advisor.tools.clear();
            }
            let profile = on_tool(judge, key, item);
            judge.advisor.tools.insert(version, Arc::new(profile));
        }
    } else if judge.advisor.is_new(Digest::of((kind, version))) {
        control::on_item(judge, kind, key, item);
        descriptions::on_item(judge, kind, key, item);
    }
}

fn on_tool(judge: &mut Judge, name: &str, tool: &Value) -> Profile {
    let intent = naming::intent(name);
    annotations::on_tool(judge, name, intent, &tool["annotations"]);
    descriptions::on_item(judge, ListKind::Tools, name, tool);
    choices::on_tool(judge, name, tool);
    Profile {
        name: name.into(),
        tokens: context::on_tool(judge, name, tool),
        wording: likeness::Wording::of(name, wire::text(&tool["description"])),
        parameters: wire::members(&tool["inputSchema"]["properties"]).map(|(name, _)| name.clone()).collect(),
        only_reads: tool["annotations"]["readOnlyHint"].as_bool().unwrap_or(intent == Some(Intent::Reads)),
    }
}

/// A listing has reached its last page.
pub(crate) fn on_listed(judge: &mut Judge, kind: ListKind, content: Digest, items: &Items) {
    let revision = judge.revision();
    if kind != ListKind::Tools || !judge.advisor.is_new(Digest::of((content, revision))) {
        return;
    }
    let known = &mut judge.advisor.tools;
    let versions = || items.values().map(|item| (item.definition, revision));
    let Some(tools): Option<Vec<_>> = versions().map(|version| known.get(&version).cloned()).collect() else { return };
    if known.len() > tools.len() + MAX_FORMER_TOOLS {
        *known = versions().zip(tools.iter().cloned()).collect();
    }
    likeness::on_listed(judge, &tools);
    context::on_listed(judge, tools);
}
