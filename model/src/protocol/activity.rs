//! Running counts of the reads and writes that a process has been asked for.
//!
//! Each request is stamped with the counts when it is sent. Two stamps show what can have happened between them.

use super::{PendingRequest, Response, Subject, step::Step};
use crate::{ABSENT, Digest, ListKind, Mark, Method};
use compact_str::CompactString;
use std::time::Duration;

/// What a request may do to the server's data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    /// A check for life, or a further page.
    #[default]
    None,
    /// A read, list, prompt or completion: nothing.
    Look,
    /// A call of a tool that says it is read-only: nothing.
    ReadOnlyCall,
    /// The same call again, of a tool that says it is idempotent: nothing more.
    RepeatedCall,
    Write,
}

/// A request, as the possible cause of a change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cause {
    pub effect: Effect,
    pub method: Method,
    pub name: CompactString,
}

/// How many requests have begun, for each effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Counts([u32; 5]);

impl Counts {
    pub fn of(self, effect: Effect) -> u32 {
        self.0[effect as usize]
    }

    fn add(&mut self, effect: Effect) {
        self.0[effect as usize] += 1;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Activity {
    pub counts: Counts,
    /// Requests in flight that have any effect.
    busy: u32,
    /// Requests in flight that write, and tasks that have not ended.
    writing: u32,
    /// The latest request with any effect.
    latest: Option<(Cause, Mark)>,
    /// How many tool calls have begun, and when the latest did.
    pub calls: u32,
    pub last_call_at: Duration,
    /// The latest write, if it was a call that succeeded with no other write beside it.
    repeatable_call: Option<Digest>,
}

/// The activity at the moment when a request was sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    pub order: u32,
    pub effect: Effect,
    /// It counts among the requests in flight. One that may never be answered cannot.
    is_work: bool,
    /// With this request counted.
    pub counts: Counts,
    pub is_alone: bool,
    pub is_beside_write: bool,
    /// The latest request before it that had any effect.
    pub previous: Option<(Cause, Mark)>,
    /// How many changes of its subject had been announced.
    pub announcements: u32,
    /// How often the cache had been invalidated.
    pub generation: u32,
}

impl Stamp {
    pub fn writes(&self) -> u32 {
        self.counts.of(Effect::Write)
    }
}

impl Activity {
    pub fn writes(&self) -> u32 {
        self.counts.of(Effect::Write)
    }

    /// How many requests that have any effect are in flight.
    pub fn at_work(&self) -> u32 {
        self.busy
    }

    pub fn is_idle(&self) -> bool {
        self.busy == 0
    }

    pub fn is_writing(&self) -> bool {
        self.writing > 0
    }

    /// Whether any other write may have run since the request with this stamp was sent.
    pub fn is_written_since(&self, stamp: &Stamp) -> bool {
        stamp.is_beside_write || stamp.writes() != self.writes()
    }

    /// A connection has come or gone, which a resource may well show.
    pub(super) fn note_connection_change(&mut self) {
        self.counts.add(Effect::Write);
    }

    /// Until a task ends, it may write at any time.
    pub(super) fn begin_task(&mut self) {
        self.writing += 1;
        self.counts.add(Effect::Write);
    }

    pub(super) fn end_task(&mut self) {
        self.writing -= 1;
        self.counts.add(Effect::Write);
    }

    /// A cancelled write may or may not have happened, so it counts once more.
    pub(super) fn cancel(&mut self, stamp: &mut Stamp) {
        self.release(stamp);
        stamp.is_work = false;

        if stamp.effect == Effect::Write {
            self.counts.add(Effect::Write);
        }
    }

    pub(super) fn release(&mut self, stamp: &Stamp) {
        if !stamp.is_work {
            return;
        }

        self.busy -= 1;
        if stamp.effect == Effect::Write {
            self.writing -= 1;
        }
    }
}

/// What the response to a request with this effect shows.
pub(crate) fn subject_of(request: &PendingRequest, effect: Effect) -> Option<Subject> {
    match request.method {
        Method::ReadResource => Some(Subject::Resource(request.name.clone())),
        Method::CallTool if effect == Effect::ReadOnlyCall => {
            Some(Subject::Output(request.name.clone(), request.arguments))
        }
        method => method.list().map(Subject::List),
    }
}

fn effect_of(step: &Step, request: &PendingRequest) -> Effect {
    match request.method {
        Method::Ping | Method::Discover | Method::Other => Effect::None,
        _ if request.cursor.is_some() => Effect::None,
        Method::CallTool => effect_of_call(step, request),
        Method::ReadResource | Method::GetPrompt | Method::Complete => Effect::Look,
        method if method.list().is_some() => Effect::Look,
        _ => Effect::Write,
    }
}

fn effect_of_call(step: &Step, call: &PendingRequest) -> Effect {
    // The annotations promise nothing for an odd call.
    let tool = if call.oddity.is_none() { step.connection.catalog.item(ListKind::Tools, &call.name) } else { None };

    // However else it is odd, a call that names no tool runs none.
    if call.name.contains(ABSENT) || call.name.is_empty() && tool.is_none() {
        return Effect::None;
    }

    let is_repeat = || step.process.activity.repeatable_call == Some(digest_of_call(call));
    match tool {
        Some(tool) if tool.is_read_only => Effect::ReadOnlyCall,
        Some(tool) if tool.is_idempotent && is_repeat() => Effect::RepeatedCall,
        _ => Effect::Write,
    }
}

fn digest_of_call(call: &PendingRequest) -> Digest {
    Digest::of((&call.name, call.arguments))
}

/// Counts a request as begun.
pub(super) fn on_request(step: &mut Step, request: &PendingRequest) -> Stamp {
    let effect = effect_of(step, request);
    let subject = subject_of(request, effect);
    let activity = &mut step.process.activity;

    let mut stamp = Stamp {
        order: request.order,
        effect,
        is_work: effect != Effect::None && request.is_awaited(),
        counts: activity.counts,
        is_alone: activity.is_idle(),
        is_beside_write: activity.is_writing(),
        previous: None,
        announcements: subject.map_or(0, |subject| step.connection.catalog.announcements(&subject)),
        generation: step.process.cache.generation(),
    };
    if effect == Effect::None {
        return stamp;
    }

    activity.counts.add(effect);
    stamp.counts = activity.counts;

    let cause = Cause { effect, method: request.method, name: request.name.clone() };
    stamp.previous = activity.latest.replace((cause, step.mark));

    if stamp.is_work {
        activity.busy += 1;
    }
    if effect == Effect::Write {
        activity.repeatable_call = None;
        activity.writing += u32::from(stamp.is_work);
    }

    if request.method == Method::CallTool {
        activity.calls += 1;
        activity.last_call_at = step.now;
        step.connection.requests.note_call(step.mark, &request.name);
        step.server.is_touched = true;
    }
    stamp
}

pub(super) fn on_response(step: &mut Step, response: &Response) {
    let (request, activity) = (response.request, &mut step.process.activity);

    let is_write = response.answers(Method::CallTool) && request.stamp.effect == Effect::Write;
    if is_write && response.success().is_some() && !activity.is_written_since(&request.stamp) {
        activity.repeatable_call = Some(digest_of_call(request));
    }
}
