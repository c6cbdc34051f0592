//! The three loopback ports of a played server, and which request goes where.

use super::{
    guard::Guard,
    http::{Endpoint as McpEndpoint, ResponseBody, whole},
    server::Server,
    web::{Reply, WebRequest},
};
use crate::{
    Error,
    trace::{Tap, Tee, Tracer},
    transport::Listener,
};
use bytes::Bytes;
use http::{Request, Response, StatusCode, request::Parts};
use http_body_util::{BodyExt, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use mcproof_model::{Endpoint, EventKind, Frame, Notice};
use mcproof_scenarios::client::Scenario;
use serde_json::{Value, json};
use std::{cell::RefCell, convert::Infallible, net::Ipv4Addr, rc::Rc, sync::Arc};
use tokio::task::JoinSet;

pub const MCP_PATH: &str = "/mcp";
const SCHEMA_PATH: &str = "/schema.json";

#[derive(Clone)]
pub struct Origins {
    pub server: String,
    pub issuer: String,
    /// An origin that is neither.
    pub elsewhere: String,
}

impl Origins {
    pub fn endpoint(&self) -> String {
        format!("{}{MCP_PATH}", self.server)
    }

    /// The scenario with URLs in place of `${issuer}` and `${elsewhere}`.
    pub fn fill_in(&self, scenario: &Scenario) -> Scenario {
        let path = scenario.authorization.as_ref().map_or("", |settings| &settings.issuer_path);
        let issuer = json!(format!("{}{path}", self.issuer)).to_string();

        let text = json!(scenario).to_string();
        let text = text.replace("${issuer}", &issuer[1..issuer.len() - 1]).replace("${elsewhere}", &self.elsewhere);
        serde_json::from_str(&text).expect("only the insides of strings have changed")
    }
}

pub struct Ports([Listener; 3]);

fn origin_of(listener: &Listener) -> String {
    format!("http://localhost:{}", listener.address.port())
}

impl Ports {
    pub async fn bind() -> Result<Self, Error> {
        let bind = || Listener::bind((Ipv4Addr::LOCALHOST, 0).into());
        Ok(Self([bind().await?, bind().await?, bind().await?]))
    }

    pub fn origins(&self) -> Origins {
        let [server, issuer, elsewhere] = self.0.each_ref().map(origin_of);
        Origins { server, issuer, elsewhere }
    }

    /// Serves until the set is dropped.
    pub fn serve(self, scenario: &Scenario, server: Rc<Server>, tracer: Arc<Tracer>) -> JoinSet<()> {
        let origins = self.origins();
        let guard = Guard::new(scenario, &origins).map(RefCell::new);
        let site = Rc::new(Site { mcp: McpEndpoint::new(scenario, server.clone()), origins, guard, server, tracer });

        let mut tasks = JoinSet::new();
        for listener in self.0 {
            tasks.spawn_local(site.clone().accept(listener));
        }
        tasks
    }
}

struct Site {
    origins: Origins,
    mcp: McpEndpoint,
    guard: Option<RefCell<Guard>>,
    server: Rc<Server>,
    tracer: Arc<Tracer>,
}

impl Site {
    async fn accept(self: Rc<Self>, mut listener: Listener) {
        let origin: Rc<str> = origin_of(&listener).into();
        let mut connections = JoinSet::new();

        loop {
            let (connection, socket) = listener.accept().await;
            let (site, origin) = (self.clone(), origin.clone());
            let service = service_fn(move |request| {
                let (site, origin) = (site.clone(), origin.clone());
                async move { Ok::<_, Infallible>(site.respond(&origin, socket, request).await) }
            });

            connections.spawn_local(http1::Builder::new().serve_connection(connection, service));
            while connections.try_join_next().is_some() {}
        }
    }

    async fn respond(&self, origin: &str, socket: u32, request: Request<Incoming>) -> Response<Tee<ResponseBody>> {
        self.server.note_contact();
        let (head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, Frame::LIMIT).collect().await.map(|body| body.to_bytes()) else {
            return Tee::response(whole(StatusCode::PAYLOAD_TOO_LARGE, None), None);
        };

        if origin == self.origins.server && self.mcp.has(head.uri.path()) {
            let tap = Tap::request(&self.tracer, socket, &head, &body, MCP_PATH);
            return Tee::response(self.respond_to_message(&head, body).await, tap);
        }

        let request = WebRequest::new(origin, &head, &body);
        let reply = match &self.guard {
            _ if request.path == SCHEMA_PATH => Reply::new(Endpoint::Schema, StatusCode::OK, json!({"type": "object"})),
            Some(guard) => guard.borrow_mut().reply(&request),
            None => Reply::new(Endpoint::Other, StatusCode::NOT_FOUND, Value::Null),
        };
        if matches!(reply.endpoint, Endpoint::ResourceMetadata | Endpoint::ServerMetadata | Endpoint::Authorization) {
            self.server.progress.send_modify(|progress| progress.signs_in = true);
        }
        Tee::response(self.deliver(&request, reply), None)
    }

    async fn respond_to_message(&self, head: &Parts, body: Bytes) -> Response<ResponseBody> {
        let Some(guard) = &self.guard else {
            return self.mcp.respond(head, body).await.unwrap_or_else(|_| whole(StatusCode::FORBIDDEN, None));
        };

        let request = WebRequest::new(&self.origins.server, head, &Bytes::new());
        let admission = guard.borrow().admit(&request);
        let is_admitted = admission.status.is_success();
        let challenge = self.deliver(&request, admission);
        if !is_admitted {
            return challenge;
        }

        let outcome = self.mcp.respond(head, body).await;
        outcome.unwrap_or_else(|refusal| self.deliver(&request, guard.borrow_mut().refuse(&request, &refusal)))
    }

    /// Puts the visit in the trace.
    fn deliver(&self, request: &WebRequest, reply: Reply) -> Response<ResponseBody> {
        let visit = request.visit(&self.origins.endpoint(), &reply);
        self.tracer.observe(0, &EventKind::Noticed(Notice::Visit(visit.into())));
        reply.into_response().map(|body| http_body_util::Full::new(body).boxed_unsync())
    }
}
