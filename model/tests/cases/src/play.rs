//! The stage: connections, time and the model, and the step that each word stands for.

use crate::{
    live::Live,
    rows,
    step::{Step, parse, word},
};
use mcproof_model::*;
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub type Outcome = Result<(), String>;

const TOOL: &str =
    r#"{"name":"a","inputSchema":{"type":"object","properties":{"r":{"type":"string","x-mcp-header":"R"}}}}"#;
const OFFERS: &str = r#"{"tools":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},
    "prompts":{"listChanged":true},"completions":{},"logging":{}}"#;

/// The client's end of one connection.
pub struct Peer {
    pub link: Link,
    /// Of every request.
    pub headers: Vec<(String, String)>,
    pub streams: BTreeMap<String, StreamId>,
    /// Of each request, by its id.
    pub methods: BTreeMap<String, Method>,
    /// The arguments that travel in headers too, for each tool that has been listed.
    pub mirrored: BTreeMap<String, Vec<mirror::Param>>,
    pub messages_path: String,
}

#[derive(Default)]
pub struct Player {
    pub model: Model,
    pub now: Duration,
    pub peers: Vec<Peer>,
    pub current: usize,
    pub declared: Value,
    pub offers: Value,
    pub live: Option<Live>,
    /// The HTTP responses that have begun.
    pub heads: BTreeMap<StreamId, (u16, http::HeaderMap)>,
    pub variables: BTreeMap<String, String>,
    /// The first two words of the step that is being taken, and of that of each event so far.
    label: String,
    pub labels: Vec<String>,
    /// The places of the findings that `fail` has named.
    pub claimed: Vec<usize>,
    pub has_expected: bool,
    rows_taken: BTreeSet<String>,
}

/// Plays a case, and returns the rows of the transition tables that it took.
pub fn play(script: &str) -> Result<BTreeSet<String>, String> {
    let declared = json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {}});
    let mut player = Player { declared, offers: parse(OFFERS), ..Player::default() };
    player.steps(script)?;
    player.expect_nothing_else()?;

    Ok(player.rows_taken)
}

impl Player {
    pub fn steps(&mut self, script: &str) -> Outcome {
        for text in script.split(';').map(str::trim).filter(|text| !text.is_empty()) {
            let text = self.variables.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value));
            self.label = text.split(" | ").next().unwrap().split(' ').take(2).collect::<Vec<_>>().join(" ");
            self.step(&text).map_err(|why| format!("`{}`: {why}", wire::clip(&text, 200)))?;
        }
        Ok(())
    }

    pub fn peer(&mut self) -> &mut Peer {
        &mut self.peers[self.current]
    }

    pub fn link(&self) -> &Link {
        &self.peers[self.current].link
    }

    pub fn connection(&self) -> ConnectionId {
        ConnectionId(self.current as u32)
    }

    pub fn stream(&self, name: &str) -> StreamId {
        *self.peers[self.current].streams.get(name).unwrap_or_else(|| panic!("there is no stream {name}"))
    }

    pub fn tell(&mut self, kind: EventKind) {
        self.tell_on(self.connection(), kind);
    }

    pub fn tell_on(&mut self, connection: ConnectionId, kind: EventKind) {
        if let EventKind::Received(frame, _) = &kind {
            let tools = wire::items(&frame.value()["result"]["tools"]).iter();
            let mirrored = tools.map(|tool| (wire::text(&tool["name"]).into(), mirror::params(&tool["inputSchema"])));
            self.peers[connection.0 as usize].mirrored.extend(mirrored);
        } else if let EventKind::Head(stream, status, headers) = &kind {
            self.heads.insert(*stream, (*status, (**headers).clone()));
        }
        self.now += Duration::from_micros(100);
        let event = Event { mark: Mark(self.labels.len() as u64), at: self.now, connection, kind };
        let transitions = self.model.step(&event);
        self.rows_taken.extend(transitions.iter().filter_map(|transition| rows::taken_by(&transition.kind)));
        self.labels.push(self.label.clone());
    }

    fn step(&mut self, text: &str) -> Outcome {
        let step = &Step::of(text);
        let (first, more) = word(step.rest);
        match step.verb {
            "on" | "open" => self.open(step.rest),
            "use" => self.current = first.parse::<usize>().unwrap() - 1,
            "declare" => self.declared = parse(step.rest),
            "offer" => self.offers = parse(step.rest),
            "assume" => self.assume(first, more),
            "serve" => self.serve(step.rest),
            "header" => self.peer().headers.push((first.into(), more.into())),
            "wait" => self.wait(self.now + Duration::from_millis(first.parse().unwrap())),
            "repeat" => {
                let steps = word(word(text).1).1.replace(" && ", ";");
                (0..first.parse().unwrap()).try_for_each(|n: u32| self.steps(&steps.replace("$n", &n.to_string())))?;
            }
            "init" | "agree" | "hello" | "list" | "call" | "bare" => self.steps(&self.expand(step))?,
            ">" | "send" | "get" | "delete" => self.client_step(step)?,
            "pass" | "unjudged" | "doubt" | "fail" => self.expect(step)?,
            "give-up" => self.tell(EventKind::GaveUp(wire::RequestId::of(&parse(first)).unwrap())),
            "eof" => self.tell(EventKind::Closing),
            "exit" => self.tell(EventKind::Exited(step.rest.into())),
            "log" => self.tell(EventKind::Logged(first.parse().unwrap())),
            "notice" => self.tell(EventKind::Noticed(serde_json::from_value(parse(step.rest)).unwrap())),
            "orphan" => self.tell(EventKind::Orphaned),
            "linger" => self.tell(EventKind::Lingered),
            "term" => self.tell(EventKind::Stopped),
            "listen" if first.is_empty() => self.tell(EventKind::Listening(self.live.as_ref().unwrap().address())),
            "listen" => self.tell(EventKind::Listening(first.parse().unwrap())),
            "conclude" => self.model.conclude(),
            "close" => self.hang_up(None),
            "drop" => self.hang_up(Some(self.stream(first))),
            _ if self.live.is_some() => self.live_step(step)?,
            _ => self.scripted_step(step)?,
        }
        Ok(())
    }

    fn open(&mut self, words: &str) {
        let (transport, caller, revision) = (Transport::Stdio, Caller::First, Revision::NEWEST);
        let first = Link { transport, process: ProcessId(0), caller, revision, access: Access::Local, scratch: None };
        let mut link = self.peers.last().map_or(first, |latest| Link { caller, ..latest.link.clone() });
        let mut is_anew = link.transport == Transport::Stdio && !link.is_observed();
        for word in words.split_whitespace() {
            match word {
                "other" => link.caller = Caller::Other,
                "anew" | "shared" => is_anew = word == "anew",
                "stdio" | "http" | "sse" => link.transport = serde_json::from_value(word.into()).unwrap(),
                _ if word.starts_with("20") => link.revision = word.parse().unwrap(),
                _ if word.starts_with("scratch=") => link.scratch = word.strip_prefix("scratch=").map(Into::into),
                _ => link.access = serde_json::from_value(word.into()).unwrap(),
            }
        }
        link.process.0 += u32::from(is_anew && self.live.is_none());
        self.current = self.peers.len();
        let (streams, methods, mirrored) = Default::default();
        let (headers, messages_path) = (Vec::new(), "/messages".into());
        self.peers.push(Peer { link: link.clone(), headers, streams, methods, mirrored, messages_path });
        self.admit();
        self.tell(EventKind::Opened(link));
    }

    fn assume(&mut self, kind: &str, amount: &str) {
        match kind {
            "legacy" | "modern-only" => self.model.assume_legacy(kind == "legacy"),
            "fixtures" => self.model.assume_fixtures(),
            "probed" => self.model.assume_probed(),
            "budget" => self.model.limit_context(amount.parse().ok()),
            _ => panic!("there is no assumption `{kind}`"),
        }
    }

    /// The steps that a shorthand stands for. Its changes go to the first.
    fn expand(&self, step: &Step) -> String {
        let (Link { revision, transport, .. }, (id, ttl)) = (self.link(), word(step.rest));
        let changes: String = step.changes.iter().map(|change| format!(" | {change}")).collect();
        let info = json!({"name": "a", "version": "1"});
        let said = |result: Value| if self.live.is_some() { json!({}) } else { result };
        match step.verb {
            "init" => {
                let params = json!({"protocolVersion": revision, "capabilities": self.declared, "clientInfo": info});
                format!("> 0 initialize {params}{changes}")
            }
            "agree" => {
                let result =
                    said(json!({"protocolVersion": revision, "capabilities": self.offers, "serverInfo": info}));
                format!("< 0 = {result}{changes}; header mcp-protocol-version {revision}")
            }
            "hello" if revision.is_modern() => {
                let result = said(json!({"supportedVersions": [revision], "capabilities": self.offers}));
                format!("> 0 server/discover{changes}; < 0 = {result}")
            }
            "hello" if *transport == Transport::Sse && self.peers[self.current].streams.is_empty() => {
                let head = if self.live.is_some() { "" } else { "head get;" };
                format!("get; {head} read /messages | event=endpoint; hello{changes}")
            }
            "hello" => format!("init{changes}; agree; > - notifications/initialized"),
            "bare" => format!("head {}{changes}; end {id}", step.rest),
            "list" => {
                let ttl = if ttl.is_empty() { String::new() } else { format!(" | /result/ttlMs={ttl}") };
                format!("> {id} tools/list{changes}; < {id} = {}{ttl}", said(json!({"tools": [parse(TOOL)]})))
            }
            _ => format!(r#"> {id} tools/call {{"name":"a"}}{changes}; < {id} = {{"content":[]}}"#),
        }
    }
}
