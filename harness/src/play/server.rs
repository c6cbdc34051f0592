//! A played server, on any transport: it takes the steps of its scenario as the client's requests come.

use super::answers::{Answer, Answers};
use mcproof_model::{Capabilities, Method, Revision, wire};
use mcproof_scenarios::client::{Action, Ask, Refusal, Scenario, Step};
use serde_json::{Value, json};
use std::{cell::RefCell, rc::Rc, time::Duration};
use tokio::{
    sync::{mpsc::UnboundedSender, oneshot, watch},
    task::{AbortHandle, spawn_local},
    time::{sleep, timeout},
};

/// How long the server waits for the client's response.
const TIME_TO_RESPOND: Duration = Duration::from_secs(2);

/// What the server does about a request. A transport ignores what it has no way to do.
pub enum Output {
    Message(Value),
    /// The stream ends. In a session, the client may come back for the rest after this long.
    CloseStream(Option<Duration>),
    EndSession,
    Refuse(Refusal),
}

/// Where the outputs for one request go.
pub type Channel = UnboundedSender<Output>;

/// What the client has done so far. Every contact counts as a change.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub has_made_contact: bool,
    /// The revision that it has shown to speak.
    pub revision: Option<Revision>,
    pub calls: u32,
    /// It has looked for OAuth metadata.
    pub signs_in: bool,
    /// How many of its requests the server is working on.
    pub busy: u32,
}

pub struct Server {
    pub progress: watch::Sender<Progress>,
    state: RefCell<State>,
}

struct State {
    answers: Answers,
    steps: Vec<Step>,
    /// The capabilities in the latest `initialize`.
    declared: Capabilities,
    /// The client's requests that are being served, by their ids.
    serving: Vec<(Value, AbortHandle)>,
    listeners: Vec<Listener>,
    /// The server's request that awaits a response.
    question: Option<oneshot::Sender<()>>,
    questions: u32,
    /// The client has left a request unanswered, so there is no use in waiting for it again.
    is_deaf: bool,
}

/// A `subscriptions/listen` request.
struct Listener {
    id: Value,
    filter: Value,
    channel: Channel,
}

/// A request that is being served.
struct Request {
    message: Value,
    method: Method,
    revision: Revision,
    channel: Channel,
}

impl Request {
    fn params(&self) -> &Value {
        &self.message["params"]
    }

    /// If the client has hung up, it goes nowhere.
    fn send(&self, output: Output) {
        self.channel.send(output).ok();
    }

    fn respond(&self, answer: Answer) {
        self.send(Output::Message(response(&self.message, answer)));
    }
}

fn response(request: &Value, answer: Answer) -> Value {
    match answer {
        Ok(result) => wire::result(request["id"].clone(), result),
        Err(error) => json!({"jsonrpc": "2.0", "id": request["id"], "error": error}),
    }
}

/// Whether the message is owed a response.
pub fn is_request(message: &Value) -> bool {
    message["method"].as_str().is_some_and(|name| !Method::of(name).is_notification()) && message.get("id").is_some()
}

/// Counts as work for as long as it lives.
struct Work(watch::Sender<Progress>);

impl Work {
    fn begin(progress: &watch::Sender<Progress>) -> Self {
        progress.send_modify(|progress| progress.busy += 1);
        Self(progress.clone())
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.0.send_modify(|progress| progress.busy -= 1);
    }
}

impl Server {
    pub fn new(scenario: &Scenario, revision: Revision) -> Rc<Self> {
        let state = State {
            answers: Answers::new(scenario, revision),
            steps: scenario.steps.clone(),
            declared: Capabilities::default(),
            serving: Vec::new(),
            listeners: Vec::new(),
            question: None,
            questions: 0,
            is_deaf: false,
        };
        Rc::new(Self { progress: watch::Sender::default(), state: state.into() })
    }

    pub fn note_contact(&self) {
        self.progress.send_modify(|progress| progress.has_made_contact = true);
    }

    pub fn receive(self: &Rc<Self>, message: &Value, channel: &Channel) {
        let mut state = self.state.borrow_mut();
        let (method, params) = (Method::of(wire::text(&message["method"])), &message["params"]);

        if method == Method::Cancelled {
            state.serving.iter().filter(|(id, _)| *id == params["requestId"]).for_each(|(_, task)| task.abort());
        } else if message.get("method").is_none() {
            // With a wrong id too, the client has done what it is going to do.
            state.question = None;
        }
        if !is_request(message) {
            return;
        }

        let revision = match state.answers.revision_for(method, params) {
            Ok(revision) => revision,
            Err(error) => return drop(channel.send(Output::Message(response(message, Err(error))))),
        };
        if method == Method::Initialize {
            state.declared = Capabilities::read(&params["capabilities"]);
        }
        self.note_request(method, params, revision);

        let request = Request { message: message.clone(), method, revision, channel: channel.clone() };
        let actions = state.take_step(&request);
        let task = spawn_local(self.clone().serve(request, actions, Work::begin(&self.progress)));

        state.serving.retain(|(_, task)| !task.is_finished());
        state.serving.push((message["id"].clone(), task.abort_handle()));
    }

    /// A client that offers a later revision than the server has may not speak the server's.
    fn note_request(&self, method: Method, params: &Value, revision: Revision) {
        let spoken = match method {
            Method::Initialize => {
                Revision::of(wire::text(&params["protocolVersion"])).filter(|offer| *offer <= revision)
            }
            _ => Some(revision),
        };

        self.progress.send_modify(|progress| {
            progress.revision = spoken.or(progress.revision);
            progress.calls += u32::from(method == Method::CallTool);
        });
    }

    async fn serve(self: Rc<Self>, request: Request, actions: Vec<Action>, _work: Work) {
        for (index, action) in actions.iter().enumerate() {
            match action {
                Action::Wait(time) => sleep(time.0).await,
                Action::Notify(method) => self.state.borrow().notify(&request, method),
                Action::Progress(progress) => report_progress(&request, *progress),
                Action::AddTool(_) | Action::RemoveTool(_) => self.state.borrow_mut().change_tools(&request, action),

                Action::Ask(ask) if request.revision.is_modern() => {
                    if self.state.borrow_mut().require_input(&request, ask, &actions[index + 1..]) {
                        return;
                    }
                }
                Action::Ask(ask) => self.ask(&request, ask).await,

                Action::CloseStream(_) if request.revision.is_modern() => request.send(Output::CloseStream(None)),
                Action::CloseStream(retry) => request.send(Output::CloseStream(Some(retry.0))),
                Action::EndSession if request.revision.is_modern() => {}
                Action::EndSession => request.send(Output::EndSession),
                Action::Refuse(refusal) => request.send(Output::Refuse(refusal.clone())),

                Action::Result(result) => return request.respond(Ok(result.clone())),
                Action::Error(error) => return request.respond(Err(error.clone())),
            }
        }

        let mut state = self.state.borrow_mut();
        if request.method == Method::Listen && request.revision.is_modern() {
            state.listen(request);
        } else {
            request.respond(state.answers.answer(request.revision, request.method, request.params()));
        }
    }

    async fn ask(&self, request: &Request, ask: &Ask) {
        let Some(responded) = self.state.borrow_mut().send_question(request, ask) else { return };

        if timeout(TIME_TO_RESPOND, responded).await.is_err() {
            self.state.borrow_mut().is_deaf = true;
        }
    }
}

fn report_progress(request: &Request, progress: u32) {
    if let Some(token) = request.params()["_meta"].get("progressToken") {
        let params = json!({"progressToken": token, "progress": progress});
        request.send(Output::Message(wire::notification(Method::Progress.name(), params)));
    }
}

fn may_ask(ask: &Ask, revision: Revision, declared: Capabilities) -> bool {
    let method = Method::of(&ask.method);
    let is_in_revision = method.span().has(revision) && ask.since.is_none_or(|first| first <= revision);
    is_in_revision && (ask.undeclared || method.capability().is_none_or(|needed| declared.has(needed)))
}

impl State {
    /// The actions of the first step that fits.
    fn take_step(&mut self, request: &Request) -> Vec<Action> {
        let fits = |step: &Step| {
            request.message["method"] == step.on
                && step.tool.as_ref().is_none_or(|tool| request.params()["name"] == *tool)
        };
        let Some(index) = self.steps.iter().position(fits) else { return Vec::new() };

        match &mut self.steps[index] {
            Step { times: Some(times @ 2..), actions, .. } => {
                *times -= 1;
                actions.clone()
            }
            _ => self.steps.remove(index).actions,
        }
    }

    fn change_tools(&mut self, request: &Request, change: &Action) {
        match change {
            Action::AddTool(tool) => self.answers.catalog.add(tool.clone()),
            Action::RemoveTool(name) => self.answers.catalog.remove(name),
            _ => return,
        }
        self.notify(request, Method::ToolsChanged.name());
    }

    /// In a session it goes with the request. A stateless client hears of a change only if it listens.
    fn notify(&self, request: &Request, method: &str) {
        if !request.revision.is_modern() {
            return request.send(Output::Message(wire::notification(method, Value::Null)));
        }

        let wish = match Method::of(method) {
            Method::ToolsChanged => "toolsListChanged",
            Method::PromptsChanged => "promptsListChanged",
            Method::ResourcesChanged => "resourcesListChanged",
            _ => return,
        };
        for listener in self.listeners.iter().filter(|listener| listener.filter[wish] == true) {
            listener.send(method, json!({}));
        }
    }

    fn listen(&mut self, request: Request) {
        let filter = request.params().get("notifications").cloned().unwrap_or_else(|| json!({}));
        let listener = Listener { id: request.message["id"].clone(), filter, channel: request.channel };

        listener.send(Method::Acknowledged.name(), json!({"notifications": listener.filter}));
        self.listeners.push(listener);
    }

    /// Returns what completes when the client has responded.
    fn send_question(&mut self, request: &Request, ask: &Ask) -> Option<oneshot::Receiver<()>> {
        if self.is_deaf || !may_ask(ask, request.revision, self.declared) {
            return None;
        }

        // Ids take turns at being numbers, from 0, and strings that look like numbers.
        let number = self.questions;
        let id = if number.is_multiple_of(2) { json!(number) } else { json!(number.to_string()) };
        self.questions += 1;
        request.send(Output::Message(wire::request(id, &ask.method, ask.params.clone())));

        let (sender, responded) = oneshot::channel();
        self.question = Some(sender);
        Some(responded)
    }

    /// Answers with `input_required`, and leaves the rest for the retry. Says whether there was anything to ask.
    fn require_input(&mut self, request: &Request, ask: &Ask, rest: &[Action]) -> bool {
        let declared = Capabilities::read(&request.params()["_meta"][wire::CLIENT_CAPABILITIES]);
        let has_question = Method::of(&ask.method).is_question() && may_ask(ask, request.revision, declared);
        if !request.method.takes_input() || (!has_question && ask.state.is_none()) {
            return false;
        }

        let mut result = json!({"resultType": "input_required"});
        if has_question {
            let params = if ask.params.is_null() { &json!({}) } else { &ask.params };
            result["inputRequests"] = json!({"confirm": {"method": ask.method, "params": params}});
        }
        if let Some(state) = &ask.state {
            result["requestState"] = state.as_str().into();
        }
        request.respond(Ok(result));

        let tool = request.params()["name"].as_str().map(String::from);
        self.steps.insert(0, Step { on: request.method.name().into(), tool, times: None, actions: rest.into() });
        true
    }
}

impl Listener {
    fn send(&self, method: &str, mut params: Value) {
        params["_meta"] = json!({wire::SUBSCRIPTION_ID: self.id});
        self.channel.send(Output::Message(wire::notification(method, params))).ok();
    }
}
