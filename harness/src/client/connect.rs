//! Opens and closes connections, and has the launcher start and stop the servers behind them.

use super::{
    Client, OpenConnection, Opening,
    connection::Channel,
    http::{self, HttpSession},
    receive,
};
use crate::launcher::{HttpServer, LaunchError, Patience, Process, Reset, STARTUP_POLL, Scratch, dropped_processes};
use mcproof_model::{
    Access, Connection, ConnectionId, EventKind, Link, ProcessId, Transport, limits,
    rules::server::{
        exposure::{HTTP_LOOPBACK, SSE_LOOPBACK},
        stdio::EXIT_ON_EOF,
    },
};
use std::{net::IpAddr, rc::Rc, time::Duration};

/// Closing makes the model judge the messages that got no answer. Each first gets this long to be answered.
const ANSWER_BEFORE_CLOSING: Duration = Duration::from_millis(200);

/// A server on this machine whose quickest answer takes this long is behind a tunnel.
const LONG_ROUND_TRIP: Duration = Duration::from_millis(25);

/// The way to a server that is running.
struct Route {
    channel: Channel,
    process: ProcessId,
    scratch: Rc<Scratch>,
    access: Access,
}

impl Client {
    /// Opens a connection and says nothing on it. On stdio that starts a process.
    pub async fn open(&mut self, opening: Opening) -> Result<ConnectionId, LaunchError> {
        dropped_processes().await;
        let id = ConnectionId(self.connections.take_number());
        let route = match self.transport {
            Transport::Stdio => self.route_by_stdio(id).await?,
            Transport::Http | Transport::Sse => self.route_by_http().await?,
        };

        let link = Link {
            transport: self.transport,
            process: route.process,
            caller: opening.caller,
            revision: self.revision,
            access: route.access,
            scratch: Some(route.scratch.path.clone()),
        };
        self.connections.insert(id, OpenConnection::new(route.channel, &link, route.scratch, opening.capabilities));
        self.launcher.forget_loss();

        self.record(id, EventKind::Opened(link));
        if let Some(address) = self.unjudged_address() {
            self.record(id, EventKind::Listening(address));
        }
        Ok(id)
    }

    /// The server's data is only reset when no connection is open. On stdio, another process would be using the data.
    /// On HTTP, connections that outlive their server are about to see what a restart has left of them.
    fn reset(&self) -> Reset {
        if self.connections.is_empty() { Reset::Run } else { Reset::Skip }
    }

    async fn route_by_stdio(&mut self, id: ConnectionId) -> Result<Route, LaunchError> {
        let process = ProcessId(id.0);
        let (pipe, scratch) = self.launcher.start_stdio_server(process, id, self.reset()).await?;

        Ok(Route { channel: Channel::Stdio(pipe), process, scratch, access: Access::Local })
    }

    async fn route_by_http(&mut self) -> Result<Route, LaunchError> {
        if self.launcher.http_server().is_none() {
            self.start_http_server().await?;
        }

        let server = self.launcher.http_server().ok_or(LaunchError::ExitedAfterListening)?;
        Ok(Route {
            channel: Channel::Http(HttpSession::new(server.dialer.clone())),
            process: server.id,
            scratch: server.scratch.clone(),
            access: self.config.access(server.dialer.is_loopback()),
        })
    }

    /// Starts the HTTP server if it is ours to start, and waits until it listens.
    async fn start_http_server(&mut self) -> Result<(), LaunchError> {
        let id = ProcessId(self.connections.take_number());
        let server = self.launcher.start_http_server(id, self.reset()).await?;
        if !server.is_ours() {
            return Ok(());
        }

        let dialer = server.dialer.clone();
        while let Err(failure) = dialer.dial().await {
            self.pause(STARTUP_POLL).await;
            self.launcher.check_startup(failure)?;
        }
        Ok(())
    }

    /// Where a local HTTP server that mcproof started listens, unless the model has judged that already.
    fn unjudged_address(&self) -> Option<IpAddr> {
        let server = self.launcher.http_server().filter(|server| server.is_ours() && server.dialer.is_loopback())?;

        let rule = if self.transport == Transport::Sse { &SSE_LOOPBACK } else { &HTTP_LOOPBACK };
        if rule.level(self.revision).is_none() || self.model().ledger().was_exercised(rule) {
            return None;
        }
        server.dialer.listening_address()
    }

    /// Whether the server is on this machine, and so is not someone's production.
    pub fn is_local(&self) -> bool {
        self.launcher.http_server().is_none_or(|server| server.dialer.is_loopback())
    }

    /// Finds out whether the server [is distant](super::ServerFacts::is_distant), once the handshake is over.
    pub async fn measure_distance(&mut self, id: ConnectionId) {
        if self.transport != Transport::Http || self.config.can_start_afresh() || self.config.rate.is_some() {
            return;
        }

        // A server's first answer may be slow for other reasons.
        let is_slow = |client: &Self| client.session.pace().quickest_answer() >= Some(LONG_ROUND_TRIP);
        if self.is_local() && is_slow(self) {
            let ping = self.ping(id);
            self.wait(ping).await;
        }
        self.is_distant = !self.is_local() || is_slow(self);
    }

    /// Whether the connection can no longer be used: its server is gone, or has ended its session.
    pub fn is_lost(&self, id: ConnectionId) -> bool {
        self.model().state().is_lost(id) || self.connection(id).is_none_or(|connection| connection.has_ended)
    }

    /// Whether the connection was lost to a crash or a hang.
    pub fn has_failed(&self, id: ConnectionId) -> bool {
        self.model().state().is_lost(id) && self.connection(id).is_some_and(|connection| !connection.was_stopped)
    }

    /// Whether the server has answered on the connection, and has no work left on it.
    fn is_idle(&self, id: ConnectionId) -> bool {
        self.model().state().has_answered(id) && self.state_of(id).is_some_and(Connection::is_idle)
    }

    /// Closes a connection in the way that the specification describes, so that what is left to judge is judged.
    pub async fn close(&mut self, id: ConnectionId) {
        self.wait_for_all(id).await;
        self.wait_for_late_answers(id).await;
        http::wait_for_stream_ends(self, id).await;

        let Some(connection) = self.connections.get_mut(id) else { return };
        connection.close_stdin();
        self.record(id, EventKind::Closing);

        let logged = self.process(id).map_or(0, Process::stderr_bytes);
        if logged > limits::STDERR {
            self.record(id, EventKind::Logged(logged));
        }

        if self.transport == Transport::Stdio && !self.is_lost(id) {
            self.wait_for_exit(id).await;
        }
        self.discard(id).await;
    }

    /// Gives the server time for the messages that nothing waits for, but whose silence the model judges.
    async fn wait_for_late_answers(&mut self, id: ConnectionId) {
        let latest_unanswered = |client: &Self| {
            let requests = client.state_of(id)?.pending_requests().map(|(_, request)| request);
            requests.filter(|request| request.is_silence_judged()).map(|request| request.at).max()
        };

        if let Some(sent) = latest_unanswered(self)
            && self.connection(id).is_some_and(OpenConnection::has_answered)
        {
            let limit = (sent + ANSWER_BEFORE_CLOSING).saturating_sub(self.now());
            self.until(limit, |client| client.is_lost(id) || latest_unanswered(client).is_none()).await;
        }
    }

    /// Waits for a process whose stdin has been closed. It gets the full time until the model has judged its exit once.
    async fn wait_for_exit(&mut self, id: ConnectionId) {
        let is_judged = self.model().ledger().was_exercised(&EXIT_ON_EOF);
        let patience = if is_judged { self.launcher.habits().patience() } else { Patience::FULL };

        let is_over = |client: &Self| client.is_lost(id) || client.state_of(id).is_some_and(Connection::is_asking);
        if !self.until(patience.after_end_of_input, is_over).await && !is_judged {
            self.record(id, EventKind::Lingered);
        }

        let has_exited = self.connection(id).is_some_and(|connection| connection.has_ended);
        let was_idle = self.is_idle(id);
        self.launcher.habits_mut().note_end_of_input(has_exited, was_idle);
    }

    /// Closes a connection without waiting for anything but the end of its session or process.
    async fn discard(&mut self, id: ConnectionId) {
        // An HTTP server that has failed inside is replaced, or if it is not ours, at least judged anew.
        if self.model().state().is_lost(id) {
            let process = self.connections.process_of(id);
            if let Some(server) = self.launcher.take_http_server_if(|server| Some(server.id) == process) {
                self.stop_if_ours(server).await;
            }
        }
        http::end_session(self, id).await;

        let was_idle = self.is_idle(id);
        receive::observe(self, id, EventKind::Closed);
        self.session.forget(id);

        // The connection is kept until its process is gone, because the scratch folder goes with it.
        let Some(mut connection) = self.connections.remove(id) else { return };
        let Some(process) = self.launcher.take_stdio_server(connection.process()) else { return };

        // Where `close` has closed stdin, it has also done the waiting.
        let has_waited = connection.is_stdin_closed();
        let mut patience = self.launcher.habits().patience();
        if has_waited {
            patience.after_end_of_input = Duration::ZERO;
        }

        connection.close_stdin();
        let has_exited = self.stop(process, patience).await;
        if !has_waited && !connection.has_ended {
            self.launcher.habits_mut().note_end_of_input(has_exited, was_idle);
        }
    }

    /// Stops a process, and says whether it exited before it was sent a signal. Events are taken in meanwhile, since a
    /// process whose output is not read cannot exit.
    async fn stop(&mut self, mut process: Process, patience: Patience) -> bool {
        let stopped = self.while_receiving(process.stop(patience)).await;
        self.launcher.habits_mut().note_stop(stopped);
        stopped.by_itself
    }

    async fn stop_if_ours(&mut self, server: HttpServer) {
        let _kept_until_stopped = server.scratch.clone();
        if let Some(process) = server.into_process() {
            self.stop(process, self.launcher.habits().patience()).await;
        }
    }

    /// Stops the HTTP server, so that the next connection starts a new one. Open connections are lost with it.
    /// A server that is not ours counts as new once it has been reset.
    pub async fn stop_http_server(&mut self) {
        let is_reset_due = self.config.can_start_afresh() && self.connections.is_empty();
        let Some(server) = self.launcher.take_http_server_if(|server| server.is_ours() || is_reset_due) else { return };

        if let Some(id) = self.connections.first_to(server.id) {
            if !self.model().state().is_lost(id) {
                for connection in self.connections.iter_mut() {
                    connection.was_stopped = true;
                }
            }
            self.record(id, EventKind::Stopped);
        }
        self.stop_if_ours(server).await;
    }

    /// Leaves nothing open or running.
    pub async fn shut_down(&mut self) {
        for id in self.connections.ids() {
            if self.transport == Transport::Stdio {
                self.record(id, EventKind::Stopped);
            }
            self.discard(id).await;
        }
        self.stop_http_server().await;
    }
}
