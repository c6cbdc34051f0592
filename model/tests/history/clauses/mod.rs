//! Where a clause ends: what it does not forbid is no failure, and what could not have broken it is no pass.

mod messages;

use crate::run::{FIRST, Run};
use mcproof_model::*;
use serde_json::{Value, json};

/// One connection, past its handshake, that numbers its own requests.
struct Talk {
    run: Run,
    link: Link,
    sent: u64,
}

impl Talk {
    fn unopened(transport: Transport, revision: Revision, access: Access) -> Self {
        let link = Link { transport, process: ProcessId(0), caller: Caller::First, revision, access, scratch: None };
        let mut run = Run::default();
        run.tell(FIRST, What::Opened(link.clone()));
        Self { run, link, sent: 0 }
    }

    fn tell(&mut self, what: What) {
        self.run.tell(FIRST, what);
    }

    fn request(&mut self, method: &str, mut params: Value) -> Value {
        if self.link.revision.is_modern() {
            params["_meta"][wire::PROTOCOL_VERSION] = self.link.revision.date().into();
            params["_meta"][wire::CLIENT_CAPABILITIES] = json!({});
        }
        self.sent += 1;
        wire::request(self.sent.into(), method, params)
    }

    fn initialize(&mut self, revision: Revision) -> (Value, Value) {
        let info = json!({"name": "a", "version": "1"});
        let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info});
        let result =
            json!({"protocolVersion": revision, "capabilities": {"tools": {}, "logging": {}}, "serverInfo": info});
        (self.request("initialize", params), wire::result(self.sent.into(), result))
    }

    fn verdict(&self, rule: &'static Rule) -> Verdict {
        self.run.model.ledger().verdict(rule, self.link.revision, self.link.transport, None).0
    }
}
