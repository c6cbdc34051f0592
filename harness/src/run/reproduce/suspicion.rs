//! The steps around a change that no write explains, from which a control experiment is made.

use super::{Piece, handles::link};
use crate::{
    client::Client,
    run::{
        Inventory,
        history::{History, Record},
    },
};
use mcproof_model::{Inquiry, Subject};
use mcproof_scenarios::{Answering, Field, Listing, Operation, Step, Verb, variables::escape};

const MAX_EARLIER_WRITES: usize = 40;
const MAX_CAUSES: usize = 80;

#[derive(Clone)]
pub struct Suspicion {
    /// What changed.
    pub subject: Subject,
    /// The calls of writing tools that had been made before it was first seen.
    pub earlier_writes: Vec<Piece>,
    /// The step that shows the subject.
    pub observation: Piece,
    /// What was asked between the two observations, the likeliest cause first.
    pub causes: Vec<Piece>,
}

/// Whether the response to this step shows the subject.
pub fn shows(step: &Step, subject: &Subject) -> bool {
    match (subject, &step.operation) {
        (Subject::List(kind), Operation::List { list, .. }) => *list == Field::Known(Listing::Catalog(*kind)),
        (Subject::Resource(wanted), Operation::Read { uri, .. }) => uri.as_str() == escape(wanted),
        (Subject::Output(wanted, _), Operation::Call { tool, .. }) => tool.as_str() == escape(wanted),
        _ => false,
    }
}

impl Suspicion {
    /// Gives `None` if the steps have left the history.
    pub(super) fn new(
        subject: &Subject,
        inquiry: &Inquiry,
        client: &Client,
        history: &History,
        inventory: &Inventory,
    ) -> Option<Self> {
        let [before, after] = inquiry.between.map(|mark| client.monitor().position_of(mark));
        let (start, end) = (before.unwrap_or_default(), after?);
        let process = history.get(end)?.process;

        let records = history.until(end).filter(|record| record.process == process && is_ordinary(&record.step));
        let plain = |record: &Record| {
            let piece = Piece::new(record, inventory).alone();
            Piece { step: with_arguments_only(&piece.step), ..piece }
        };
        let writes = |step: &Step| {
            let tool = step.operation.tool().and_then(|name| inventory.allowed.get(name));
            tool.is_some_and(|tool| !tool.is_read_only)
        };

        let observation = plain(records.clone().filter(|record| shows(&record.step, subject)).last()?);

        let earlier = records.clone().filter(|record| record.position < start && writes(&record.step));
        let mut earlier_writes: Vec<_> = earlier.map(plain).collect();
        earlier_writes.drain(..earlier_writes.len().saturating_sub(MAX_EARLIER_WRITES));

        let mut causes: Vec<Piece> = Vec::new();
        for piece in records.filter(|record| record.position >= start).map(plain) {
            if piece.step != observation.step && causes.iter().all(|known| known.step != piece.step) {
                causes.push(piece);
            }
        }
        causes.sort_by_key(|piece| (!writes(&piece.step), piece.step.verb() != Verb::Call));
        causes.truncate(MAX_CAUSES);

        Some(Self { subject: subject.clone(), earlier_writes, observation, causes })
    }

    /// The same for a fresh server: the writes save the ids that they get, and the later steps use those.
    pub fn linked(&self) -> Self {
        let mut pieces: Vec<_> =
            self.earlier_writes.iter().chain([&self.observation]).chain(&self.causes).cloned().collect();
        link(&mut pieces);

        let causes = pieces.split_off(self.earlier_writes.len() + 1);
        let observation = pieces.remove(self.earlier_writes.len());
        Self { subject: self.subject.clone(), earlier_writes: pieces, observation, causes }
    }
}

/// Whether the step uses a feature of the server as any host would, and so can be repeated without its options.
fn is_ordinary(step: &Step) -> bool {
    let uses_feature = match &step.operation {
        Operation::List { cursor, .. } => cursor.is_none(),
        Operation::Read { .. } | Operation::Prompt { .. } | Operation::Complete { .. } | Operation::Call { .. } => true,
        _ => false,
    };
    uses_feature && step.options.meta.is_none()
}

fn with_arguments_only(step: &Step) -> Step {
    let mut operation = step.operation.clone();
    if let Some(answering) = operation.answering_mut() {
        *answering = Answering::default();
    }
    if let Operation::List { cached, .. } | Operation::Read { cached, .. } = &mut operation {
        *cached = Field::Unset;
    }
    operation.into()
}
