//! Steps that put something on the wire, and what each of them waits for.

use super::{Author, Halt, Named, Runner, names_nothing};
use crate::run::untyped::Step;
use crate::{
    client::{Outgoing, handshake, sign_in},
    session::OperationId,
};
use mcproof_model::{
    ABSENT, Capability, ConnectionId, Filter, Frame, ListKind, Method, Phase, Subject, Transport, wire,
};
use mcproof_scenarios::{Input, Key, Verb};
use serde_json::{Value, json};
use std::rc::Rc;

/// How many resources a `subscribe` with no filter watches.
const WATCHED: usize = 12;

impl Runner {
    /// Lists again if the list is not known or is stale, as a client has to before it relies on one.
    pub async fn know(&mut self, id: ConnectionId, kind: ListKind) {
        let is_known = |runner: &Self| {
            runner.client.state_of(id).is_none_or(|view| view.knows(kind) || view.phase() != Phase::Ready)
        };
        let has_failed = |runner: &Self| runner.inventory.unlistable.contains(&(id, kind));
        for _ in 0..3 {
            if is_known(self) || has_failed(self) || !self.offered_lists(id).contains(&kind) {
                break;
            }
            if let Some(look) = self.client.request_for(id, &Subject::List(kind)) {
                let ticket = self.client.send(id, look);
                self.client.wait(ticket).await;
            }
            if !self.client.model().has_seen(id, &Subject::List(kind)) {
                self.inventory.unlistable.push((id, kind));
            }
        }
        self.inventory.refresh(&self.client, id);
    }

    /// Records a step and sends its frame. Whatever route a step of mcproof's own takes, it calls no tool that the user
    /// has not allowed, and none with arguments that could do harm: that gives `None`.
    pub(super) fn send(
        &mut self,
        step: Step,
        on: Rc<str>,
        id: ConnectionId,
        mut outgoing: Outgoing,
    ) -> Option<OperationId> {
        if !self.is_permitted(&outgoing.frame, id) {
            return None;
        }
        outgoing.overrides = self.overrides(&step, id);
        self.record(step, on, id);
        Some(self.client.send(id, outgoing))
    }

    fn is_permitted(&self, frame: &Frame, id: ConnectionId) -> bool {
        let mut calls =
            wire::messages(frame.value()).iter().filter(|message| message["method"] == Method::CallTool.name());
        self.author == Author::User || calls.all(|call| self.may_call(&call["params"], id))
    }

    fn may_call(&self, params: &Value, id: ConnectionId) -> bool {
        let Some(name) = params["name"].as_str().filter(|name| !name.contains(ABSENT)) else { return true };
        let Some(tool) = self.inventory.allowed.get(name) else { return false };

        let examples: Vec<_> = tool.examples.iter().map(|example| self.resolve(example, id)).collect();
        tool.arguments().are_harmless(&params["arguments"], &examples, &self.inventory.pool)
    }

    pub(super) async fn request(&mut self, mut step: Step, on: Rc<str>, id: ConnectionId) -> Result<(), Halt> {
        let needed: &[ListKind] = match step.verb {
            Verb::Call => &[ListKind::Tools],
            Verb::Prompt => &[ListKind::Prompts],
            Verb::Read if names_nothing(&step) => &[ListKind::Resources, ListKind::Templates],
            Verb::Read => &[ListKind::Resources],
            _ => &[],
        };
        for &kind in needed {
            // Only a call relies on its list being current.
            let is_fetched =
                kind != ListKind::Tools && self.client.connection(id).is_some_and(|peer| peer.list(kind).is_fetched);
            if !is_fetched
                && (!self.client.state_of(id).is_some_and(|view| view.knows(kind))
                    || !self.inventory.is_current(&self.client, id, kind))
            {
                Box::pin(self.know(id, kind)).await;
            }
        }
        let is_opening = step.verb == Verb::Initialize && !self.client.revision().is_modern();
        if is_opening
            && self.author == Author::Mcproof
            && self.client.state_of(id).is_some_and(|view| view.phase() != Phase::New)
        {
            return Ok(());
        }
        if step.is_set(Key::Cached) {
            return Box::pin(self.through_cache(step, on, id)).await;
        }
        let message = self.compose(&step, id);
        let mut outgoing = Outgoing::message(message);
        if step.verb == Verb::List && step.get(Key::Cursor).is_none() {
            outgoing = outgoing.with_pages();
        }
        if step.get(Key::Input).or(step.get(Key::Form)).is_some() {
            let answers = self.answers(&step, id);
            // A reproducer is replayed as the user's own, and must not accept what this run did not.
            if !answers.may_accept && !matches!(answers.manner, Input::Decline | Input::Cancel | Input::Fail) {
                step = step.with(Key::Form, false);
            }
            outgoing = outgoing.answering(answers);
        }
        self.dispatch(step, on, id, outgoing).await?;
        if is_opening && self.client.state_of(id).is_some_and(|view| view.phase() == Phase::Negotiated) {
            Box::pin(handshake::complete_initialize(&mut self.client, id)).await;
        }
        Ok(())
    }

    /// Sends a step's frame, and waits for the response unless the step leaves it in flight.
    async fn dispatch(
        &mut self,
        step: Step,
        on: Rc<str>,
        id: ConnectionId,
        mut outgoing: Outgoing,
    ) -> Result<(), Halt> {
        let expectations = step.reads_response().then(|| step.clone());
        let name = step.text(Key::As).map(|name| (name.to_owned(), outgoing.frame.value()["id"].clone()));
        if expectations.is_some() || name.is_some() && self.author == Author::User {
            outgoing = outgoing.keeping_reply();
        }
        let is_probe = !step.verb.is_request() || step.verb == Verb::Request;
        let is_subscription = step.verb == Verb::Subscribe;
        let Some(ticket) = self.send(step, on, id, outgoing) else { return Ok(()) };
        let is_deferred = name.is_some() && !is_subscription || self.group.is_some() && expectations.is_none();
        if let Some((name, request_id)) = name {
            self.tasks.named.remove(&name);
            self.requests
                .insert(name, Named { connection: id, ticket: Some(ticket), id: request_id, uris: Vec::new() });
        }
        if !is_deferred {
            Box::pin(self.follow(id, ticket, is_probe)).await;
        }
        match expectations.filter(|_| !self.client.has_failed(id)) {
            Some(step) => {
                let reply = self.client.take_reply(ticket);
                self.expect(&step, id, &reply)
            }
            None => Ok(()),
        }
    }

    /// After anything malformed, checks for life: that is how silence is told from death without a time-out.
    async fn follow(&mut self, id: ConnectionId, ticket: OperationId, is_probe: bool) {
        let is_malformed = self.client.state_of(id).is_some_and(|view| {
            self.client
                .model
                .correlation()
                .begun
                .iter()
                .filter_map(|id| view.pending_request(id))
                .any(|ask| ask.oddity.is_some_and(|oddity| oddity.is_malformed()))
        });
        self.client.wait(ticket).await;
        if (is_probe || is_malformed) && self.client.state_of(id).is_some_and(|view| view.phase() == Phase::Ready) {
            // On stdio, many crashes show only at the line after next.
            for is_first in [true, false] {
                if is_first || self.client.transport() != Transport::Http || self.client.model().state().is_ailing(id) {
                    let ticket = self.client.ping(id);
                    self.client.wait(ticket).await;
                }
            }
        }
    }

    pub(super) async fn message(&mut self, step: Step, on: Rc<str>, id: ConnectionId) -> Result<(), Halt> {
        let text = || wire::text(&self.resolve(&step.subject, id)).to_owned();
        let frame = match step.verb {
            Verb::Notify | Verb::Send => Frame::of(self.compose(&step, id)),
            Verb::Raw => Frame::read(text().into()),
            Verb::Bytes => Frame::read(percent_encoding::percent_decode_str(&text()).collect::<Vec<_>>().into()),
            Verb::Batch => Frame::of(step.steps.iter().map(|inner| self.compose(inner, id)).collect()),
            Verb::Subscribe => return self.subscribe(step, on, id).await,
            _ => {
                self.record(step.clone(), on, id);
                return self.act(&step, id).await;
            }
        };
        self.dispatch(step, on, id, Outgoing::frame(frame)).await
    }

    async fn act(&mut self, step: &Step, id: ConnectionId) -> Result<(), Halt> {
        let named = self.requests.get(step.name()).cloned();
        match (step.verb, named) {
            (Verb::Wait, _) => self.client.pause(step.duration()).await,
            (Verb::Advance, _) => self.client.advance(step.duration()),
            (Verb::Metadata, _) => sign_in::discover_authorization(&mut self.client, id).await,
            (Verb::Http, _) => self.http(step, id).await,
            (Verb::Cancel | Verb::Unsubscribe, Some(named)) => {
                for uri in named.uris {
                    self.subscription_request(named.connection, Method::UnsubscribeResource, uri).await;
                }
                if let Some(ticket) = named.ticket {
                    self.client.cancel(named.connection, ticket, named.id);
                }
            }
            (Verb::Await, Some(Named { ticket: Some(ticket), connection, .. })) => {
                self.client.wait(ticket).await;
                let reply = self.client.take_reply(ticket);
                return self.expect(step, connection, &reply);
            }
            (Verb::Await, _) if step.name().contains('/') => return self.await_notice(step, id).await,
            // The request that it names was left out by its conditions.
            _ => {}
        }
        Ok(())
    }

    async fn http(&mut self, step: &Step, id: ConnectionId) {
        let mut overrides = self.overrides(step, id);
        if step.is_set(Key::Resume) {
            let Some(resumption) = self.client.resumption(id) else { return };
            overrides.headers.extend(resumption.headers);
        }
        let Ok(verb) = step.name().to_ascii_uppercase().parse::<http::Method>() else { return };
        let is_stream = verb == http::Method::GET;
        let ticket = self.client.send_http(id, verb, &overrides);
        if is_stream {
            self.client.wait_for_head(ticket).await;
            // A round trip gives whatever the stream replays the time to come.
            let ping = self.client.ping(id);
            self.client.wait(ping).await;
            self.client.hang_up(id, ticket);
        }
        self.client.wait(ticket).await;
    }

    async fn subscription_request(&mut self, id: ConnectionId, method: Method, uri: Value) {
        let message = self.client.request(id, method.name(), json!({"uri": uri}), None, &Value::Null);
        let ticket = self.client.send(id, Outgoing::message(message));
        self.client.wait(ticket).await;
    }

    async fn subscribe(&mut self, mut step: Step, on: Rc<str>, id: ConnectionId) -> Result<(), Halt> {
        let can_watch = self.client.state_of(id).is_some_and(|view| view.advertises(Capability::Subscribe));
        if step.subject.is_null() {
            self.know(id, ListKind::Resources).await;
            step.subject = Filter::LISTS.iter().map(|(key, _)| (*key, true)).collect();
            step.subject[Filter::URIS] = self.inventory.sample_resources(WATCHED).cloned().collect();
        }
        if self.client.revision().is_modern() {
            let outgoing = Outgoing::message(self.compose(&step, id));
            let group = self.group.take();
            let outcome = self.dispatch(step, on, id, outgoing).await;
            self.group = group;
            return outcome;
        }
        // In a session, list notifications come unasked.
        let uris = wire::items(&self.resolve(&step.subject[Filter::URIS], id))
            .iter()
            .filter(|_| can_watch)
            .cloned()
            .collect::<Vec<_>>();
        self.requests
            .extend(step.text(Key::As).map(|name| {
                (name.into(), Named { connection: id, ticket: None, id: Value::Null, uris: uris.clone() })
            }));
        self.record(step, on, id);
        for uri in uris {
            self.subscription_request(id, Method::SubscribeResource, uri).await;
        }
        Ok(())
    }
}
