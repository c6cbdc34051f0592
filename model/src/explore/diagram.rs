//! State diagrams drawn by watching the model: each arrow is a transition that the exploration saw it take.

use super::{Explorer, cache_record::Topic, worlds};
use crate::{ConnectionId, Event, EventKind, ListKind, Method, Revision, State, wire, wire::RequestId};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

const FIRST: ConnectionId = ConnectionId(0);
const DEPTH: u8 = 3;

/// One side of the state, as the first connection has it.
type Facet = (&'static str, fn(&State, Duration) -> Option<String>);

const FACETS: [Facet; 4] = [
    ("Legacy session", |state, _| {
        let connection = state.connection(FIRST).filter(|connection| !connection.revision().is_modern())?;
        Some(format!("{:?}", connection.phase()))
    }),
    ("List of tools", |state, _| {
        Some(if state.connection(FIRST)?.knows(ListKind::Tools) { "Known" } else { "Unknown" }.into())
    }),
    ("Stateless subscription", |state, _| {
        let connection = state.connection(FIRST)?;
        let name = match connection.pending_requests().find(|(_, ask)| ask.is_listen()) {
            None => "Absent",
            Some((_, ask)) if ask.cancelled.is_some() => "Cancelled",
            Some((id, _)) if connection.is_acknowledged(id) => "Acknowledged",
            Some(_) => "Requested",
        };
        Some(name.into())
    }),
    ("Cached resource", |state, now| {
        state.connection(FIRST)?;
        Some(if state.cached(FIRST, Topic::Counter.key(), now).is_some() { "Fresh" } else { "Stale" }.into())
    }),
];

/// The causes of each change, by facet and by the states before and after.
#[derive(Default)]
pub struct Sketch(BTreeMap<(usize, String, String), BTreeSet<String>>);

impl Sketch {
    pub fn on_event(&mut self, before: &State, event: &Event, after: &State) {
        let cause = match &event.kind {
            EventKind::Sent(frame, _) => format!("sends {}", wire::text(&frame.value()["method"])),
            EventKind::Received(frame, _) => match RequestId::of(&frame.value()["id"]) {
                Some(id) => {
                    let ask =
                        before.connection(event.connection).and_then(|connection| connection.pending_request(&id));
                    format!("gets the result of {}", ask.map_or(Method::Other, |ask| ask.method).name())
                }
                None => format!("gets {}", wire::text(&frame.value()["method"])),
            },
            _ => return,
        };
        self.note((before, event.at), (after, event.at), &cause);
    }

    pub fn on_wait(&mut self, state: &State, before: Duration, after: Duration) {
        self.note((state, before), (state, after), "time passes");
    }

    fn note(&mut self, before: (&State, Duration), after: (&State, Duration), cause: &str) {
        for (index, (_, facet)) in FACETS.iter().enumerate() {
            if let Some((from, to)) =
                facet(before.0, before.1).zip(facet(after.0, after.1)).filter(|(from, to)| from != to)
            {
                self.0.entry((index, from, to)).or_default().insert(cause.into());
            }
        }
    }
}

/// The diagram in `docs/model.md`, in Mermaid.
pub fn diagram() -> String {
    let mut explorer = Explorer::default();
    explorer.shared.sketch = Some(Sketch::default());
    for mut world in [Revision::NEWEST_LEGACY, Revision::NEWEST].into_iter().flat_map(worlds) {
        world.depth = if world.width() > 5 || world.server.size == crate::reference::Size::Full { 1 } else { DEPTH };
        explorer.check(&world);
    }
    let Sketch(arrows) = explorer.shared.sketch.unwrap_or_default();
    let mut text = "flowchart LR\n".to_owned();
    for (index, (title, _)) in FACETS.iter().enumerate() {
        text += &format!("  subgraph facet{index} [{title}]\n");
        for ((_, from, to), causes) in arrows.iter().filter(|((facet, ..), _)| *facet == index) {
            let causes = causes.iter().map(String::as_str).collect::<Vec<_>>().join("<br>");
            text += &format!("    {from} -->|\"{causes}\"| {to}\n");
        }
        text += "  end\n";
    }
    text
}
