//! Collects what goes out over HTTP, and applies the tweaks of statuses and headers.

use super::{HttpOutput, header_value};
use crate::{
    StreamId, mirror,
    reference::{
        setup::Setup,
        tweak::{self, Exchange, On, Tweak},
    },
};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, StatusCode, header};
use serde_json::Value;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(super) struct Outbox {
    setup: Arc<Setup>,
    outputs: Vec<(StreamId, HttpOutput)>,
}

impl Outbox {
    pub fn new(setup: Arc<Setup>) -> Self {
        Self { setup, outputs: Vec::new() }
    }

    pub fn take(&mut self) -> Vec<(StreamId, HttpOutput)> {
        std::mem::take(&mut self.outputs)
    }

    /// The status of an exchange, which is the usual one unless a tweak changes it.
    pub fn status(&self, exchange: On, usual: StatusCode) -> StatusCode {
        for tweak in &self.setup.tweaks {
            if let Tweak::Status(on, status) = tweak
                && *on == exchange
            {
                return tweak::status_code(*status);
            }
        }
        usual
    }

    /// Acknowledges a POST that has no answer.
    pub fn accept(&mut self, response: StreamId, exchange: Exchange, headers: HeaderMap) {
        let status = self.status(On::HttpOnly(exchange), StatusCode::ACCEPTED);
        self.whole(response, status, headers, Bytes::new());
    }

    pub fn empty(&mut self, response: StreamId, status: StatusCode) {
        self.whole(response, status, HeaderMap::new(), Bytes::new());
    }

    pub fn json(&mut self, response: StreamId, status: StatusCode, mut headers: HeaderMap, body: &Value) {
        headers.insert(header::CONTENT_TYPE, header_value(mirror::JSON));
        self.whole(response, status, headers, body.to_string().into());
    }

    pub fn whole(&mut self, response: StreamId, status: StatusCode, headers: HeaderMap, body: Bytes) {
        self.outputs.push((response, HttpOutput::Whole(status, self.tweaked(headers), body)));
    }

    pub fn head(&mut self, response: StreamId, headers: HeaderMap) {
        self.outputs.push((response, HttpOutput::Head(self.tweaked(headers))));
    }

    pub fn chunk(&mut self, response: StreamId, bytes: Bytes) {
        self.outputs.push((response, HttpOutput::Chunk(bytes)));
    }

    pub fn end(&mut self, response: StreamId) {
        self.outputs.push((response, HttpOutput::End));
    }

    fn tweaked(&self, mut headers: HeaderMap) -> HeaderMap {
        for tweak in &self.setup.tweaks {
            if let Tweak::Header(name, edit) = tweak
                && let Some(old) = headers.remove(*name)
            {
                let new = edit(old.to_str().unwrap_or_default());
                if !new.is_empty() {
                    headers.insert(HeaderName::from_static(name), header_value(&new));
                }
            }
        }
        headers
    }
}
