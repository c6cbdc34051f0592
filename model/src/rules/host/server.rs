//! The server as a whole: how it starts, and its list of tools.

use super::{Excess, check, length_over};
use crate::{
    Digest,
    hosts::{Limit, ServerLimit},
    protocol::{Items, Page, PageEnd, PendingRequest},
    rule::prelude::*,
    rules::Judge,
    wire,
};
use serde_json::Value;

pub static TOOL_LIST: Rule = Rule {
    id: "host/tool-list",
    side: Side::Server,
    levels: &[(Level::Host, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#listing-tools"),
    need: Need::Offer(Capability::Tools),
    summary: "Hosts offer every tool of the list. Some read only its first page, or only so many tools.",
    fix: "List at most 100 tools, on one page, with names that differ in their letters or digits.",
};

pub static OPENING: Rule = Rule {
    id: "host/opening",
    side: Side::Server,
    levels: &[(Level::Host, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("basic/index#messages"),
    need: Need::Suite,
    summary: "The server is ready before hosts give up on it, and its instructions reach the model whole.",
    fix: "Put off slow work until the first call, and keep the instructions under 4,096 characters.",
};

pub fn describe(limit: ServerLimit) -> String {
    match limit {
        ServerLimit::Tools(most) => format!("Over {most} tools"),
        ServerLimit::SecondPage => "A second page of tools".into(),
        ServerLimit::NamesCollide => "Two names that differ only in special characters".into(),
        ServerLimit::InstructionsLength(most) => format!("Instructions of over {most} characters"),
        ServerLimit::StartupSeconds(most) => format!("A start of over {most} s, on stdio"),
    }
}

pub fn on_greeting(judge: &mut Judge, request: &PendingRequest, result: &Value) {
    // Stateless clients also use this request to check for life.
    let is_start = judge.transport() == Transport::Stdio && request.order <= 1;
    if !is_start && judge.ledger.was_exercised(&OPENING) {
        return;
    }

    let took = judge.now.saturating_sub(request.at);
    judge.pass(&OPENING);
    check(judge, "", &|| "/result".into(), |limit| match limit {
        Limit::Server(ServerLimit::InstructionsLength(most)) => {
            let length = length_over(wire::text(&result["instructions"]), most)?;
            let what = format!("has instructions of {length} characters");
            Some(Excess::new(&OPENING, "Shorten the instructions, and put what matters first.", what, "/instructions"))
        }
        Limit::Server(ServerLimit::StartupSeconds(most)) if is_start && took.as_secs_f64() > most as f64 => {
            let what = format!("took {:.1} s to start, and a host may ask its model before that", took.as_secs_f64());
            Some(Excess::new(&OPENING, "Put off slow imports and connections until the first call.", what, ""))
        }
        _ => None,
    });
}

/// A page of the list of tools.
pub fn on_page(judge: &mut Judge, page: &Page) {
    let items = match &page.end {
        PageEnd::Last(items) => Some(&**items),
        _ => None,
    };
    if !judge.advisor.is_new(Digest::of(("host", items.map(|_| page.listing.content), judge.revision()))) {
        return;
    }

    judge.pass(&TOOL_LIST);
    check(judge, "", &|| "/result".into(), |limit| match limit {
        Limit::Server(ServerLimit::SecondPage) if items.is_none() => Some(Excess::new(
            &TOOL_LIST,
            "List all tools on one page.",
            "lists its tools on several pages",
            "/nextCursor",
        )),
        Limit::Server(ServerLimit::Tools(most)) if items?.len() > most => {
            let edit = "Join tools that are alike, or let users choose which of them are listed.";
            Some(Excess::new(&TOOL_LIST, edit, format!("lists {} tools", items?.len()), "/tools"))
        }
        Limit::Server(ServerLimit::NamesCollide) => {
            let [one, other] = colliding(items?)?.map(|name| wire::clip(name, super::MAX_NAME_SHOWN));
            let what = format!("lists {one:?} and {other:?}, which become the same name");
            Some(Excess::new(&TOOL_LIST, "Rename one of the two.", what, "/tools"))
        }
        _ => None,
    });
}

fn colliding(tools: &Items) -> Option<[&str; 2]> {
    let mut seen = foldhash::HashMap::default();
    tools.keys().find_map(|name| {
        let plain = name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_");
        seen.insert(plain, name.as_str()).map(|earlier| [earlier, name.as_str()])
    })
}
