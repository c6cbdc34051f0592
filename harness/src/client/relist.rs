//! Fetches a list or resource again as soon as the server says that it has changed.

use super::Client;
use foldhash::HashMap;
use mcproof_model::{ConnectionId, Subject};

/// The most fetches between two messages of steps. Without a limit, a server that notifies on every list would keep
/// the client busy for ever.
const MAX_FETCHES: u32 = 32;

#[derive(PartialEq, Eq)]
enum Fetch {
    Current,
    /// Another notification has come since it was sent, so its response may be stale already.
    Outdated,
}

/// The fetches that notifications have caused on one connection.
#[derive(Default)]
pub struct Relisting {
    in_flight: HashMap<Subject, Fetch>,
    fetches: u32,
}

impl Relisting {
    /// Called when a step sends a message.
    pub fn renew_allowance(&mut self) {
        self.fetches = 0;
    }

    /// Says whether a fetch is to be sent now. There is only one at a time for each subject.
    fn begin(&mut self, subject: &Subject) -> bool {
        if self.fetches >= MAX_FETCHES {
            return false;
        }
        if let Some(fetch) = self.in_flight.get_mut(subject) {
            *fetch = Fetch::Outdated;
            return false;
        }

        self.fetches += 1;
        self.in_flight.insert(subject.clone(), Fetch::Current);
        true
    }
}

/// Fetches something that has become stale, if the client has seen it before.
pub fn on_stale(client: &mut Client, connection: ConnectionId, subject: Subject) {
    if !client.model().has_seen(connection, &subject) {
        return;
    }
    let Some(open) = client.connections.get_mut(connection) else { return };

    if open.relisting.begin(&subject)
        && let Some(mut outgoing) = client.request_for(connection, &subject)
    {
        outgoing.follow_up.relisted = Some(subject);
        client.send(connection, outgoing);
    }
}

/// Ends a fetch, and sends another if the subject has changed again meanwhile.
pub fn on_fetched(client: &mut Client, connection: ConnectionId, subject: Subject) {
    let Some(open) = client.connections.get_mut(connection) else { return };

    if open.relisting.in_flight.remove(&subject) == Some(Fetch::Outdated) {
        on_stale(client, connection, subject);
    }
}
