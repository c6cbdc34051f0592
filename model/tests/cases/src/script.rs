//! A server that says what the case tells it to, with all that a correct one would add.

use crate::{
    play::{Outcome, Player},
    step::{Step, header_map, word},
};
use mcproof_model::*;
use serde_json::{Value, json};

impl Player {
    pub fn scripted_step(&mut self, step: &Step) -> Outcome {
        let (name, more) = word(step.rest);
        match step.verb {
            "<" => self.say(step, step.frame(self.completed(step.message()))),
            "read" => self.say(step, step.raw()),
            "head" => self.head(step, name, more.parse().unwrap_or(200), matches!(more, "" | "200")),
            "event" => {
                let (id, retry) = word(more);
                let via = Via { id: Some(id.into()), retry: retry.parse().ok(), ..Via::body(self.stream(name)) };
                self.tell(EventKind::Received(Frame::empty(), Some(via)));
            }
            "end" => self.tell(EventKind::StreamEnded(self.stream(name), End::Complete)),
            "break" => self.tell(EventKind::StreamEnded(self.stream(name), End::Broken("reset".into()))),
            _ => return Err("there is no such step".into()),
        }
        Ok(())
    }

    fn completed(&self, mut message: Value) -> Value {
        let method = self.peers[self.current].methods.get(&message["id"].to_string()).copied();
        if self.link().revision.is_modern()
            && let Some(Value::Object(result)) = message.get_mut("result")
        {
            let is_complete = result.entry("resultType").or_insert("complete".into()) == "complete";
            result.entry("_meta").or_insert(json!({}))[wire::SERVER_INFO] = json!({"name": "a", "version": "1"});
            if is_complete && method.is_some_and(Method::is_cacheable) {
                result.entry("ttlMs").or_insert(0.into());
                result.entry("cacheScope").or_insert("private".into());
            }
        }
        message
    }

    fn say(&mut self, step: &Step, frame: Frame) {
        let transport = self.link().transport;
        if transport == Transport::Stdio {
            return self.tell(EventKind::Received(frame, None));
        }
        let (id, kind) = word(step.rest);
        let is_response = step.verb == "<" && kind.starts_with(['=', '!']) && transport == Transport::Http;
        let name = step.get("via").unwrap_or(if is_response { id } else { "get" });
        let stream = self.stream(name);
        let is_body = !self.heads.contains_key(&stream);
        if is_body {
            let usual = if self.link().revision.is_modern() { status_of(&frame.value()["error"]) } else { 200 };
            self.head(step, name, step.get("status").map_or(usual, |status| status.parse().unwrap()), false);
        }
        let (name, id) = (step.get("event").map(Into::into), step.get("id").map(Into::into));
        let via = Via { stream, name, id, retry: step.get("retry").map(|retry| retry.parse().unwrap()) };
        self.tell(EventKind::Received(frame, Some(via)));
        if is_body {
            self.tell(EventKind::StreamEnded(stream, End::Complete));
        }
    }

    fn head(&mut self, step: &Step, name: &str, status: u16, is_event_stream: bool) {
        let is_opening = self.peer().methods.get(name) == Some(&Method::Initialize) && status == 200;
        let session =
            if is_opening { format!("{}7f3a9c1e5b2d48e6a0c4f81b93d7e52", self.current) } else { String::new() };
        let usual = [
            ("content-type", if is_event_stream { mirror::EVENT_STREAM } else { mirror::JSON }),
            ("x-accel-buffering", "no"),
            ("mcp-session-id", &session),
        ];
        let headers = header_map(usual.into_iter().chain(step.headers()));
        self.join_session(self.connection(), &headers);
        self.tell(EventKind::Head(self.stream(name), status, headers.into()));
    }
}

/// The status that a stateless response with this error calls for.
fn status_of(error: &Value) -> u16 {
    match error["code"].as_i64() {
        None => 200,
        Some(wire::METHOD_NOT_FOUND) => 404,
        Some(_) => 400,
    }
}
