//! The extension MCP Apps: a tool names a resource that holds its user interface.

use crate::{Mark, Method, finding::breach, protocol::Response, rule::prelude::*, rules::Judge, wire};
use serde_json::Value;
use std::collections::BTreeMap;

const PAGE: &str = "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx";
const MEDIA_TYPE: &str = "text/html;profile=mcp-app";
const DOMAIN_LISTS: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];
const MAX_RESOURCES: usize = 256;

pub static RULES: &[&Rule] = &[&TOOL_META_VALID, &RESOURCE_EXISTS, &RESOURCE_IS_HTML, &CSP_VALID];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    /// The URIs that tools name, each with the page that did. Other kinds of interface have `ui://` URIs too.
    named: BTreeMap<String, [Mark; 2]>,
}

impl Memory {
    pub fn resources(&self) -> impl Iterator<Item = &str> {
        self.named.keys().map(String::as_str)
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    match (response.request.method, response.result()) {
        (Method::ListTools, Some(result)) => {
            if response.request.cursor.is_none() {
                judge.memory.connection.apps.named.clear();
            }
            for (index, tool) in wire::items(&result["tools"]).iter().enumerate() {
                on_tool(judge, tool, index, response.request.mark);
            }
        }
        (Method::ReadResource, _) if response.request.oddity.is_none_or(|oddity| !oddity.is_malformed()) => {
            on_read(judge, response);
        }
        _ => {}
    }
}

pub static TOOL_META_VALID: Rule = Rule {
    id: "apps/tool-meta-valid",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::ServerThat("has a tool with a user interface"),
    summary: "A tool's `_meta.ui.resourceUri` begins with `ui://`, and its `visibility` is a list of `model` and \
              `app`.",
    fix: "Give the resource a `ui://` URI, and write `visibility` as an array.",
};

fn on_tool(judge: &mut Judge, tool: &Value, index: usize, asked: Mark) {
    let ui = &tool["_meta"]["ui"];
    let Some(uri) = ui.get("resourceUri").filter(|uri| !uri.is_null()) else { return };

    let wrong = |member: &str, complaint: &str| {
        let text = format!("A tool's `{member}`, {}, {complaint}.", wire::brief(&ui[member]));
        breach(text)
            .at(format!("/result/tools/{index}/_meta/ui/{member}"))
            .about(wire::text(&tool["name"]))
            .facet(member)
    };

    let is_party = |party: &Value| party == "model" || party == "app";
    let has_visibility =
        ui["visibility"].is_null() || ui["visibility"].as_array().is_some_and(|all| all.iter().all(is_party));
    judge.check(&TOOL_META_VALID, has_visibility, || wrong("visibility", "is not a list of `model` and `app`"));

    let uri = wire::text(uri);
    if judge.check(&TOOL_META_VALID, uri.starts_with("ui://"), || wrong("resourceUri", "is not a `ui://` URI"))
        && judge.memory.connection.apps.named.len() < MAX_RESOURCES
    {
        judge.memory.connection.apps.named.insert(uri.into(), [asked, judge.mark]);
    }
}

pub static RESOURCE_EXISTS: Rule = Rule {
    id: "apps/resource-exists",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::ServerThat("has a tool with a user interface"),
    summary: "The resource that a tool names as its interface can be read, whether or not it is listed.",
    fix: "Register the resource under exactly the URI that the tool names.",
};

pub static RESOURCE_IS_HTML: Rule = Rule {
    id: "apps/resource-is-html",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::ServerThat("has a tool with a user interface"),
    summary: "An interface has the type `text/html;profile=mcp-app`. A host shows no other.",
    fix: "Set `mimeType` in the contents that you return, and not only in the listing.",
};

pub static CSP_VALID: Rule = Rule {
    id: "apps/csp-valid",
    side: Side::Server,
    levels: &[(Level::Must, Span::since(V2025_06_18))],
    transports: ANY_TRANSPORT,
    clause: Clause::At(PAGE),
    need: Need::ServerThat("has a tool with a user interface"),
    summary: "Each member of `_meta.ui.csp` is a list of origins. A host blocks what it cannot read there.",
    fix: "Write each as an array of strings.",
};

fn on_read(judge: &mut Judge, response: &Response) {
    let Some(&named) = judge.memory.connection.apps.named.get(response.request.subject()) else { return };

    let is_unknown =
        matches!(response.code(), Some(wire::METHOD_NOT_FOUND | wire::INVALID_PARAMS | wire::RESOURCE_NOT_FOUND));
    if is_unknown {
        return judge.fail(&RESOURCE_EXISTS, response.instead_of("the interface that a tool names").citing(named));
    }
    let Some(contents) = response.complete().and_then(|result| result["contents"].get(0)) else { return };
    judge.pass(&RESOURCE_EXISTS);

    let media_type = wire::text(&contents["mimeType"]).replace(' ', "").to_ascii_lowercase();
    judge.check(&RESOURCE_IS_HTML, media_type.starts_with(MEDIA_TYPE), || {
        let text = format!("A tool's interface has the type {}.", wire::brief(&contents["mimeType"]));
        breach(text).at("/result/contents/0/mimeType").citing(named)
    });

    for (name, domains) in
        wire::members(&contents["_meta"]["ui"]["csp"]).filter(|(name, _)| DOMAIN_LISTS.contains(&name.as_str()))
    {
        let is_list =
            domains.is_null() || domains.as_array().is_some_and(|domains| domains.iter().all(Value::is_string));
        judge.check(&CSP_VALID, is_list, || {
            let text = format!("In an interface's `csp`, `{name}` is not a list of strings.");
            breach(text).at(format!("/result/contents/0/_meta/ui/csp/{name}")).citing(named)
        });
    }
}
