//! What is legal, and what a known host still refuses or alters. [`crate::hosts::TABLE`] has the limits.
//!
//! Each file says how one kind of limit is exceeded. The limits that are exceeded in the same way make one finding.

mod definitions;
mod names;
mod results;
mod schemas;
mod server;

use crate::{
    Digest, Method,
    finding::breach,
    hosts::{Effect, Host, Limit, TABLE},
    protocol::{Entry, Response},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use std::collections::BTreeMap;

pub(crate) use server::on_page;

pub static RULES: &[&Rule] = &[
    &names::TOOL_NAME,
    &schemas::SCHEMA_ROOT,
    &schemas::SCHEMA_KEYWORDS,
    &schemas::SCHEMA_TYPES,
    &definitions::DEFINITION,
    &server::TOOL_LIST,
    &server::OPENING,
    &results::RESULT,
];

const MAX_NAME_SHOWN: usize = 70;

/// How a limit is exceeded.
struct Excess {
    rule: &'static Rule,
    /// The change that avoids it. It also tells this way from the rule's others.
    edit: &'static str,
    /// The predicate of a sentence about the tool or the server.
    what: String,
    /// A JSON pointer from the tool or the result.
    pointer: String,
}

impl Excess {
    fn new(rule: &'static Rule, edit: &'static str, what: impl Into<String>, pointer: impl Into<String>) -> Self {
        Self { rule, edit, what: what.into(), pointer: pointer.into() }
    }
}

/// What a limit is about, in words.
pub fn describe(limit: Limit) -> String {
    match limit {
        Limit::Name(limit) => names::describe(limit),
        Limit::Schema(limit) => schemas::describe(limit),
        Limit::Definition(limit) => definitions::describe(limit),
        Limit::Server(limit) => server::describe(limit),
        Limit::Result(limit) => results::describe(limit),
    }
}

/// A tool as it is listed. `place` gives the pointer to it. Each definition is read once.
pub(crate) fn on_tool(judge: &mut Judge, tool: &Entry, place: &dyn Fn() -> String) {
    if !judge.advisor.is_new(Digest::of(("host", tool.definition, judge.revision()))) {
        return;
    }

    // One that is beyond mcproof's own limits is reported as that.
    let schema =
        tool.input_schema.map(|_| judge.schemas.keep(&tool.json["inputSchema"], judge.connection.revision()).1);
    let schema = schema.filter(|schema| schema.excess().is_none());
    let schema = schema.as_deref().map(schemas::Reading::of);

    judge.pass(&names::TOOL_NAME);
    judge.pass(&definitions::DEFINITION);
    if schema.is_some() {
        for rule in [&schemas::SCHEMA_ROOT, &schemas::SCHEMA_KEYWORDS, &schemas::SCHEMA_TYPES] {
            judge.pass(rule);
        }
    }

    check(judge, tool.key, place, |limit| match limit {
        Limit::Name(limit) => names::excess(limit, tool.key),
        Limit::Schema(limit) => schema.as_ref()?.excess(limit),
        Limit::Definition(limit) => definitions::excess(limit, tool.json),
        Limit::Server(_) | Limit::Result(_) => None,
    });
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let Some(result) = response.success().filter(|_| response.request.oddity.is_none()) else { return };
    match response.request.method {
        Method::Initialize | Method::Discover => server::on_greeting(judge, response.request, result),
        Method::CallTool => results::on_result(judge, response.request, result),
        _ => {}
    }
}

/// Holds a tool to every limit, or the server if `tool` is empty.
fn check(judge: &mut Judge, tool: &str, place: &dyn Fn() -> String, excess_of: impl Fn(Limit) -> Option<Excess>) {
    let mut found: BTreeMap<&str, (Excess, BTreeMap<Host, Effect>)> = BTreeMap::new();
    for row in TABLE.iter().filter(|row| !row.host.is_opt_in() || judge.advisor.hosts.contains(&row.host)) {
        if let Some(excess) = excess_of(row.limit) {
            let (_, hosts) = found.entry(excess.edit).or_insert((excess, BTreeMap::new()));
            hosts.entry(row.host).or_insert(row.effect);
        }
    }

    for (Excess { rule, edit, what, pointer }, hosts) in found.into_values() {
        let name = wire::clip(tool, MAX_NAME_SHOWN);
        let who = if tool.is_empty() { "The server".into() } else { format!("The tool {name:?}") };
        let names: Vec<_> = hosts.keys().map(|host| host.name()).collect();

        let found = breach(format!("{who} {what}. So {}.", consequences(&hosts))).at(place() + &pointer).about(tool);
        judge.fail(rule, found.facet(format!("{edit} ({})", names.join(", "))).in_hosts(hosts, edit));
    }
}

/// For example, `the whole server is lost in Gemini CLI; a tool is lost in Claude Code and Cursor`.
fn consequences(hosts: &BTreeMap<Host, Effect>) -> String {
    let mut by_effect: BTreeMap<Effect, Vec<&str>> = BTreeMap::new();
    for (host, effect) in hosts {
        by_effect.entry(*effect).or_default().push(host.title());
    }

    let clauses =
        by_effect.iter().map(|(effect, titles)| format!("{} in {}", effect.describe(), listed(titles, "and")));
    clauses.collect::<Vec<_>>().join("; ")
}

fn listed(words: &[&str], conjunction: &str) -> String {
    match words {
        [others @ .., last] if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => words.concat(),
    }
}

/// The length of a text in characters, if it is above the limit.
fn length_over(text: &str, most: usize) -> Option<usize> {
    if text.len() <= most { None } else { Some(text.chars().count()).filter(|length| *length > most) }
}
