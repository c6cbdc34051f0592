//! What the client sends, with all that a correct one would add.

use crate::{
    play::{Outcome, Player},
    step::{Step, header_map, word},
};
use mcproof_model::*;
use serde_json::{Value, json};

impl Player {
    pub fn client_step(&mut self, step: &Step) -> Outcome {
        let (frame, verb, name) = match step.verb {
            ">" => (step.frame(self.with_meta(step.message())), "POST", word(step.rest).0),
            "send" => (step.raw(), "POST", "send"),
            "get" => (Frame::empty(), "GET", "get"),
            _ => (Frame::empty(), "DELETE", "delete"),
        };
        let calls = wire::messages(frame.value()).iter().filter(|message| message["method"].is_string());
        let requests: Vec<_> = calls.filter(|message| message.get("id").is_some()).collect();
        let methods = requests.iter().map(|sent| (sent["id"].to_string(), Method::of(wire::text(&sent["method"]))));
        self.peer().methods.extend(methods);
        let (stream, name) = (StreamId(self.labels.len() as u64), step.get("as").unwrap_or(name));
        self.peer().streams.insert(name.into(), stream);
        let transport = self.link().transport;
        let request = (transport != Transport::Stdio).then(|| self.request(step, frame.value(), verb, stream));
        self.tell(EventKind::Sent(frame.clone(), request.clone().map(Into::into)));
        let is_accepted = step.verb == ">" && (requests.is_empty() || transport == Transport::Sse);
        if self.live.is_some() {
            self.deliver(&frame, request);
        } else if request.is_some() && is_accepted && !step.has("unanswered") {
            self.steps(&format!("head {name} 202; end {name}"))?;
        }
        Ok(())
    }

    fn with_meta(&self, mut message: Value) -> Value {
        let (revision, params) = (self.link().revision, &message["params"]);
        let is_request = message.get("id").is_some() && message.get("method").is_some();
        if revision.is_modern() && is_request && (params.is_object() || params.is_null()) {
            let mut meta = wire::request_meta(revision, self.declared.clone());
            meta[wire::CLIENT_INFO] = json!({"name": "a", "version": "1"});
            wire::members(&params["_meta"]).for_each(|(key, value)| meta[key] = value.clone());
            message["params"]["_meta"] = meta;
        }
        message
    }

    fn request(&self, step: &Step, message: &Value, verb: &str, stream: StreamId) -> HttpRequest {
        let peer = &self.peers[self.current];
        let mut mirrored = Vec::new();
        if peer.link.revision.is_modern() {
            let version = message["params"]["_meta"][wire::PROTOCOL_VERSION].as_str();
            mirrored.push((mirror::VERSION, version.unwrap_or(peer.link.revision.date()).into()));
            let marked = peer.mirrored.get(wire::text(&message["params"]["name"]));
            mirrored.extend(mirror::expected(message, marked.map_or(&[], Vec::as_slice)));
        }
        let mirrored: Vec<_> = mirrored.into_iter().map(|(name, text)| (name, mirror::encode(&text))).collect();
        let usual = [("accept", "application/json, text/event-stream"), ("content-type", mirror::JSON)].into_iter();
        let fields = usual
            .chain(mirrored.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())))
            .chain(peer.headers.iter().map(|(name, text)| (name.as_str(), text.as_str())))
            .chain(step.headers());
        let verb = step.get("verb").unwrap_or(verb);
        let target = match (step.get("named"), step.get("well-known")) {
            (Some(url), _) => HttpTarget::NamedMetadata(url.into()),
            (_, Some(path)) => HttpTarget::WellKnownMetadata { path: path.into(), last: step.has("last") },
            _ if peer.link.transport == Transport::Sse && verb == "POST" && !step.has("stray") => {
                HttpTarget::Messages(peer.messages_path.clone())
            }
            _ => HttpTarget::Endpoint,
        };
        let credentials = serde_json::from_value(step.get("auth").unwrap_or("own").into()).unwrap();
        HttpRequest {
            stream,
            verb: verb.parse().unwrap(),
            target,
            headers: header_map(fields),
            credentials,
            is_capitalized: step.has("capitalized"),
        }
    }

    /// Takes up the session that a response begins.
    pub fn join_session(&mut self, connection: ConnectionId, headers: &http::HeaderMap) {
        let (peer, name) = (&mut self.peers[connection.0 as usize], mirror::SESSION.to_string());
        if headers.contains_key(&name) && !peer.link.revision.is_modern() {
            peer.headers.push((name, mirror::header(headers, mirror::SESSION).into()));
        }
    }
}
