//! Opening and closing connections, and starting and stopping the processes behind them.

use super::{
    Client, Overrides, Site,
    peer::{OpenConnection, Session, Wire},
    refusal::with_stderr,
};
use crate::transport::{Dialer, Patience, Pipe, Pool, Process, Scratch, Stopped, dropped_processes, free_port, reset};
use mcproof_model::{
    Access, Caller, Connection, ConnectionId, EventKind, Link, ProcessId, Transport, limits,
    rules::server::{
        exposure::{HTTP_LOOPBACK, SSE_LOOPBACK},
        stdio::EXIT_ON_EOF,
    },
};
use serde_json::{Value, json};
use std::{net::IpAddr, rc::Rc, time::Duration};
use tokio::time::Instant;

/// Silence counts only once a message has had this long to be answered.
const SILENCE: Duration = Duration::from_millis(200);
/// How long the end of a session may take, not counting the wait for its turn.
const FAREWELL: Duration = Duration::from_secs(2);

/// The way to a server, with its process, its folder, and what guards it.
type Reach = (Wire, ProcessId, Rc<Scratch>, Access);

#[derive(Clone, Debug)]
pub struct Opening {
    pub caller: Caller,
    pub capabilities: Value,
}

impl Default for Opening {
    fn default() -> Self {
        Self {
            caller: Caller::First,
            capabilities: json!({"roots": {"listChanged": true}, "sampling": {}, "elicitation": {}}),
        }
    }
}

impl Client {
    /// Opens a connection and says nothing on it. On stdio that starts a process.
    pub async fn open(&mut self, opening: Opening) -> Result<ConnectionId, String> {
        dropped_processes().await;
        self.serial += 1;
        let id = ConnectionId(self.serial);
        let (wire, process, scratch, access) =
            if self.transport == Transport::Stdio { self.start_process(id).await? } else { self.join_site().await? };
        let Opening { caller, mut capabilities } = opening;
        if !self.revision.is_modern() && capabilities["roots"] == json!({}) {
            capabilities["roots"]["listChanged"] = true.into();
        }
        let Self { transport, revision, .. } = *self;
        let link = Link { transport, process, caller, revision, access, scratch: Some(scratch.path.clone()) };
        let peer = OpenConnection::new(wire, &link, scratch, capabilities);
        self.peers.insert(id, peer);
        self.loss = None;
        self.emit(id, EventKind::Opened(link), false);
        if let Some(address) = self.unjudged_address() {
            self.emit(id, EventKind::Listening(address), false);
        }
        Ok(id)
    }

    async fn start_process(&mut self, id: ConnectionId) -> Result<Reach, String> {
        let (scratch, port, mut pipe) = (Rc::new(Scratch::new()?), self.port()?, None);
        let expand = |text: &str| scratch.expand(text, port);
        // While another process is running, the data is in use.
        if self.peers.is_empty() {
            reset(&self.config, &expand).await?;
        }
        let mut attach = |input, output| {
            let (attached, reader) = Pipe::attach(input, output, id, self.outbox.clone());
            pipe = Some(attached);
            reader
        };
        let process = Process::start(&self.config, ProcessId(id.0), &expand, self.outbox.clone(), Some(&mut attach))?;
        Ok((Wire::Stdio { pipe, process }, ProcessId(id.0), scratch, Access::Local))
    }

    async fn join_site(&mut self) -> Result<Reach, String> {
        let site = match self.site.take() {
            Some(site) => site,
            None => self.launch().await?,
        };
        let site = self.site.insert(site);
        let wire = Wire::Http(Session::new(Pool::new(site.dialer.clone())));
        Ok((wire, site.id, site.scratch.clone(), self.config.access(site.dialer.is_loopback())))
    }

    /// Whether the server is on this machine, and so is not someone's production.
    pub fn is_local(&self) -> bool {
        self.site.as_ref().is_none_or(|site| site.dialer.is_loopback())
    }

    /// Where an HTTP server that is ours listens, unless that has been judged.
    fn unjudged_address(&self) -> Option<IpAddr> {
        let site = self.site.as_ref().filter(|site| site.process.is_some() && site.dialer.is_loopback())?;
        let rule = if self.transport == Transport::Sse { &SSE_LOOPBACK } else { &HTTP_LOOPBACK };
        let is_open = rule.level(self.revision).is_some() && !self.model.ledger().was_exercised(rule);
        if is_open { site.dialer.listening_address() } else { None }
    }

    fn port(&self) -> Result<u16, String> {
        let mut words =
            self.config.command.iter().chain(&self.config.url).chain(self.config.env.iter().map(|(_, value)| value));
        if words.any(|word| word.contains("{port}")) { free_port() } else { Ok(0) }
    }

    /// Starts the HTTP server if it is ours to start, and waits until it listens.
    async fn launch(&mut self) -> Result<Site, String> {
        let (scratch, port) = (Rc::new(Scratch::new()?), self.port()?);
        let expand = |text: &str| scratch.expand(text, port);
        let dialer = Rc::new(Dialer::new(&self.config, &expand(self.config.url.as_deref().unwrap_or_default()))?);
        if self.config.is_launched() && port == 0 && dialer.dial().await.is_ok() {
            return Err(format!(
                "something already answers at {}; stop it, or use {{port}} in the URL and the command",
                dialer.url
            ));
        }
        // Connections that outlive their server are about to see what a restart has left of them.
        if self.peers.is_empty() {
            reset(&self.config, &expand).await?;
        }
        self.serial += 1;
        if !self.config.is_launched() {
            dialer.dial().await?;
            return Ok(Site { id: ProcessId(self.serial), dialer, process: None, scratch });
        }
        let (id, began) = (ProcessId(self.serial), Instant::now());
        let process = Process::start(&self.config, id, &expand, self.outbox.clone(), None)?;
        self.site = Some(Site { id, dialer: dialer.clone(), process: Some(process), scratch: scratch.clone() });
        self.loss = None;
        while let Err(why) = dialer.dial().await {
            self.pause(Duration::from_millis(10)).await;
            if let Some((how, stderr)) = self.loss.take() {
                return Err(with_stderr(format!("the server {how} before it listened"), &stderr));
            } else if began.elapsed() > self.config.startup_timeout || why.contains("TLS") {
                let stderr = self.site.take().and_then(|site| site.process).map(|process| process.stderr.last_lines());
                return Err(with_stderr(
                    format!("the server was started, but mcproof {why}"),
                    &stderr.unwrap_or_default(),
                ));
            }
        }
        self.site.take().ok_or_else(|| "the server exited as soon as it listened".into())
    }

    /// Closes a connection in the way that the specification describes, judging what is left to judge.
    pub async fn close(&mut self, id: ConnectionId) {
        self.wait_for_all(id).await;
        let silent = self
            .state_of(id)
            .into_iter()
            .flat_map(|view| view.pending_requests())
            .filter(|(_, ask)| ask.is_silence_judged());
        if let Some(latest) =
            silent.map(|(_, ask)| ask.at).max().filter(|_| self.connection(id).is_some_and(|peer| peer.has_answered))
        {
            let is_answered = |client: &Self| {
                client.state_of(id).is_none_or(|view| view.pending_requests().all(|(_, ask)| !ask.is_silence_judged()))
            };
            self.until((latest + SILENCE).saturating_sub(self.now()), |client| {
                client.is_lost(id) || is_answered(client)
            })
            .await;
        }
        self.await_stream_ends(id).await;
        let Some(peer) = self.peers.get_mut(&id) else { return };
        if let Wire::Stdio { pipe, .. } = &mut peer.wire {
            *pipe = None;
        }
        self.emit(id, EventKind::Closing, false);
        let logged = self.process(id).map_or(0, |process| process.stderr.total());
        if logged > limits::STDERR {
            self.emit(id, EventKind::Logged(logged), false);
        }
        if self.transport == Transport::Stdio && !self.is_lost(id) {
            let is_judged = self.model.ledger().was_exercised(&EXIT_ON_EOF);
            let patience = if is_judged { self.habits.patience() } else { Patience::FULL };
            let is_over = |client: &Self| client.is_lost(id) || client.state_of(id).is_some_and(Connection::is_asking);
            if !self.until(patience.after_end_of_input, is_over).await && !is_judged {
                self.emit(id, EventKind::Lingered, false);
            }
            let has_exited = self.connection(id).is_some_and(|peer| peer.has_ended);
            self.habits.note_end_of_input(has_exited, self.is_idle(id));
        }
        self.discard(id).await;
    }

    /// Closes a connection without waiting for anything but the end of its session or process.
    pub async fn discard(&mut self, id: ConnectionId) {
        // A server that has failed inside is replaced, or if it is not ours, at least judged anew.
        let lost = self.connection(id).map(|peer| peer.process).filter(|_| self.model.state().is_lost(id));
        if let Some(Site { process: Some(process), .. }) = self.site.take_if(|site| Some(site.id) == lost) {
            self.stop(process, self.habits.patience()).await;
        }
        self.drop_streams(id, |_| true);
        let has_session = self
            .connection(id)
            .and_then(OpenConnection::session)
            .is_some_and(|session| session.id.is_some() && !session.is_deleted);
        if has_session && !self.is_lost(id) {
            let ticket = self.fetch(id, http::Method::DELETE, None, &Overrides::default());
            let is_answered = |client: &Self| !client.errands.contains_key(&ticket);
            while !self.until(FAREWELL, is_answered).await && self.progress.elapsed() < FAREWELL {}
        }
        let was_idle = self.is_idle(id);
        self.observe(id, EventKind::Closed);
        self.errands.retain(|_, errand| errand.connection != id);
        self.flights.retain(|(connection, _), _| *connection != id);
        if let Some(OpenConnection {
            wire: Wire::Stdio { process, pipe },
            has_ended,
            scratch: _kept_until_the_end,
            ..
        }) = self.peers.remove(&id)
        {
            let mut patience = self.habits.patience();
            // `close` has closed stdin, and has done the waiting.
            let has_waited = pipe.is_none();
            if has_waited {
                patience.after_end_of_input = Duration::ZERO;
            }
            drop(pipe);

            let stopped = self.stop(process, patience).await;
            if !has_waited && !has_ended {
                self.habits.note_end_of_input(stopped.by_itself, was_idle);
            }
        }
    }

    fn is_idle(&self, id: ConnectionId) -> bool {
        self.model.state().has_answered(id) && self.state_of(id).is_some_and(Connection::is_idle)
    }

    /// Goes on taking in what comes meanwhile, since a process whose output is not read cannot exit.
    async fn stop(&mut self, mut process: Process, patience: Patience) -> Stopped {
        let stopped = self.attend_to(process.stop(patience)).await;
        self.habits.note_stop(stopped);
        stopped
    }

    /// Stops the HTTP server, so that the next connection starts a new one. Open connections are lost with it.
    /// One that is not ours counts as new once it has been reset.
    pub async fn stop_http_server(&mut self) {
        let is_reset_due = self.config.can_start_afresh() && self.peers.is_empty();
        let Some(site) = self.site.take_if(|site| site.process.is_some() || is_reset_due) else { return };
        if let Some(id) = self.peers.iter().find(|(_, peer)| peer.process == site.id).map(|(id, _)| *id) {
            let was_running = !self.model.state().is_lost(id);
            self.peers.values_mut().for_each(|peer| peer.was_stopped |= was_running);
            self.emit(id, EventKind::Stopped, false);
        }
        if let Some(process) = site.process {
            self.stop(process, self.habits.patience()).await;
        }
    }

    /// Leaves nothing open or running.
    pub async fn shut_down(&mut self) {
        for id in self.peers.keys().copied().collect::<Vec<_>>() {
            if self.transport == Transport::Stdio {
                self.emit(id, EventKind::Stopped, false);
            }
            self.discard(id).await;
        }
        self.stop_http_server().await;
    }

    /// The process behind the connection, if it is ours.
    fn process(&self, id: ConnectionId) -> Option<&Process> {
        match self.connection(id).map(|peer| &peer.wire) {
            Some(Wire::Stdio { process, .. }) => Some(process),
            _ => self.site.as_ref()?.process.as_ref(),
        }
    }

    pub(super) fn stderr(&self, id: ConnectionId) -> String {
        self.process(id).map(|process| process.stderr.last_lines()).unwrap_or_default()
    }

    /// Of several, the one that was used last.
    pub(super) fn connection_to(&self, process: ProcessId) -> Option<ConnectionId> {
        let is_its = |id: &ConnectionId| self.peers.get(id).is_some_and(|peer| peer.process == process);
        self.last_used.filter(is_its).or_else(|| self.peers.keys().copied().find(is_its))
    }

    /// The process has ended, or can no longer be reached.
    pub(super) fn on_exit(&mut self, process: ProcessId, how: String) {
        let connection = self.connection_to(process);
        if connection.is_none() && self.site.as_ref().is_none_or(|site| site.id != process) {
            return;
        }
        self.loss = Some((how.clone(), self.stderr(connection.unwrap_or(ConnectionId(0)))));
        if let Some(id) = connection {
            self.emit(id, EventKind::Exited(how), false);
        }
        self.peers.values_mut().filter(|peer| peer.process == process).for_each(|peer| peer.has_ended = true);
        self.site.take_if(|site| site.id == process);
    }
}
