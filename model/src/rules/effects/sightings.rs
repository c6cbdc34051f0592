//! Keeps the record of activity, and turns responses into sightings for the rules about history.

use super::{changes, connections, mutation};
use crate::{
    ABSENT, Digest, ListKind, Mark, Method, Subject,
    judge::{Judge, Response},
    rules::server::caching,
    state::{Activity, Cause, Effect, Paging, PendingRequest, Sighting, Stamp, View},
    wire,
};
use serde_json::Value;
use std::time::Duration;

/// Subjects that one connection keeps a view of. Tool outputs, which are endless, get a share.
const MAX_VIEWS: usize = 4096;
const MAX_OUTPUT_VIEWS: usize = 256;

fn call_digest(request: &PendingRequest) -> Digest {
    Digest::of((&request.name, request.arguments))
}

fn effect_of(judge: &Judge, request: &PendingRequest) -> Effect {
    let tool = || judge.connection.catalog.item(ListKind::Tools, &request.name).filter(|_| request.oddity.is_none());
    match request.method {
        Method::Ping | Method::Discover | Method::Other => Effect::None,
        _ if request.cursor.is_some() => Effect::None,
        // However else it is odd, a call that names no tool runs none.
        Method::CallTool if request.name.contains(ABSENT) || request.name.is_empty() && tool().is_none() => {
            Effect::None
        }
        Method::CallTool => match tool() {
            Some(tool) if tool.is_read_only => Effect::ReadOnlyCall,
            Some(tool) if tool.is_idempotent && judge.process.activity.last_call == Some(call_digest(request)) => {
                Effect::RepeatedCall
            }
            _ => Effect::Write,
        },
        Method::ReadResource | Method::GetPrompt | Method::Complete => Effect::Look,
        method if method.list().is_some() => Effect::Look,
        _ => Effect::Write,
    }
}

fn subject_of(request: &PendingRequest, effect: Effect) -> Option<Subject> {
    match request.method {
        Method::ReadResource => Some(Subject::Resource(request.name.clone())),
        Method::CallTool if effect == Effect::ReadOnlyCall => {
            Some(Subject::Output(request.name.clone(), request.arguments))
        }
        method => method.list().map(Subject::List),
    }
}

/// Whether the request counts as work in flight. One that may never be answered cannot.
fn is_work(request: &PendingRequest, effect: Effect) -> bool {
    effect != Effect::None && request.is_awaited()
}

pub(crate) fn on_begin(judge: &mut Judge, request: &PendingRequest) -> Stamp {
    let effect = effect_of(judge, request);
    let notifications = subject_of(request, effect).map_or(0, |subject| judge.connection.notifications(&subject));
    if request.method == Method::CallTool && effect != Effect::None {
        judge.connection.called = Some(judge.mark);
        judge.server.is_touched = true;
        judge.process.activity.calls += 1;
        judge.process.activity.last_call_at = judge.now;
    }
    let activity = &mut judge.process.activity;
    let (is_alone, is_beside_write) = (activity.busy == 0, activity.writing > 0);
    let mut previous = None;
    if effect != Effect::None {
        activity.counts[effect as usize] += 1;
        previous =
            activity.last.replace((Cause { effect, method: request.method, name: request.name.clone() }, judge.mark));
    }
    if effect == Effect::Write {
        activity.last_call = None;
    }
    activity.busy += u32::from(is_work(request, effect));
    activity.writing += u32::from(is_work(request, effect) && effect == Effect::Write);
    Stamp {
        order: request.order,
        effect,
        counts: activity.counts,
        is_work: is_work(request, effect),
        is_alone,
        is_beside_write,
        previous,
        notifications,
        generation: judge.process.cache.generation,
    }
}

fn release(activity: &mut Activity, stamp: &Stamp) {
    activity.busy -= u32::from(stamp.is_work);
    activity.writing -= u32::from(stamp.is_work && stamp.effect == Effect::Write);
}

pub(crate) fn on_cancel(activity: &mut Activity, request: &mut PendingRequest) {
    release(activity, &request.stamp);
    request.stamp.is_work = false;
    activity.counts[Effect::Write as usize] += u32::from(request.stamp.effect == Effect::Write);
}

pub(crate) fn on_end(judge: &mut Judge, request: &PendingRequest) {
    release(&mut judge.process.activity, &request.stamp);
}

/// A task begins or ends. Until it ends it may write at any time.
pub(crate) fn on_background_work(judge: &mut Judge, begins: bool) {
    let activity = &mut judge.process.activity;
    activity.writing = if begins { activity.writing + 1 } else { activity.writing - 1 };
    activity.counts[Effect::Write as usize] += 1;
}

/// Another connection has come or gone, which a resource may well show.
pub(crate) fn on_company(judge: &mut Judge) {
    judge.process.activity.counts[Effect::Write as usize] += 1;
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let (request, activity) = (response.request, &mut judge.process.activity);
    let has_succeeded = response.success().is_some();
    if response.answers(Method::CallTool)
        && request.stamp.effect == Effect::Write
        && has_succeeded
        && !request.stamp.is_beside_write
        && request.stamp.writes() == activity.writes()
    {
        activity.last_call = Some(call_digest(request));
    }
    let Some(subject) =
        subject_of(request, request.stamp.effect).filter(|_| request.oddity.is_none() && !request.is_retry)
    else {
        return;
    };
    let content = match (&subject, response.complete()) {
        (Subject::List(_), _) => return,
        (Subject::Resource(_), Some(result)) => &result["contents"],
        (Subject::Output(..), Some(result)) => &result["content"],
        (_, None) if response.error().is_some() => &Value::Null,
        (_, None) => return,
    };
    let limit = if matches!(subject, Subject::Output(..)) { MAX_OUTPUT_VIEWS } else { MAX_VIEWS };
    if judge.connection.views.len() >= limit && !judge.connection.has_seen(&subject) {
        return;
    }
    // `_meta` is about the exchange, not the data, so it does not count.
    let parts: Vec<_> = wire::items(content)
        .iter()
        .map(|part| part.get("text").or(part.get("blob")).or(part.get("data")).unwrap_or(&part["uri"]))
        .collect();
    let digest =
        Digest::of((content.is_null(), &parts, response.complete().map(|result| &result["structuredContent"])));
    connections::on_sighting(judge, response, &subject, (!content.is_null()).then_some(digest), request.mark);
    let sighting = sighting(judge, response, digest, request.at, [request.mark, judge.mark], &request.stamp);
    observe(judge, response, subject, sighting, parts.first().map_or("", |part| wire::text(part)));
}

pub(crate) fn on_listed(judge: &mut Judge, response: &Response, kind: ListKind, paging: &Paging) {
    let (subject, listing) = (Subject::List(kind), &paging.listing);
    connections::on_sighting(judge, response, &subject, Some(listing.keys), listing.marks[0]);
    let sighting =
        sighting(judge, response, listing.content, paging.began, [listing.marks[0], judge.mark], &paging.stamp);
    observe(judge, response, subject, sighting, "");
}

fn sighting(
    judge: &Judge,
    response: &Response,
    digest: Digest,
    asked: Duration,
    marks: [Mark; 2],
    stamp: &Stamp,
) -> Sighting {
    let is_isolated = stamp.is_alone && stamp.counts == judge.process.activity.counts;
    Sighting {
        digest,
        asked,
        at: judge.now,
        sent_by_then: judge.process.sent,
        marks,
        stamp: stamp.clone(),
        is_isolated,
        ttl: response.complete().map(caching::ttl).unwrap_or_default(),
    }
}

/// Two sightings of one subject, the second asked for after the first was answered.
pub(crate) struct Interval<'a> {
    pub subject: &'a Subject,
    pub before: &'a Sighting,
    pub after: &'a Sighting,
    pub has_changed: bool,
    /// A write was in flight at some time during it.
    pub is_written: bool,
}

impl Interval<'_> {
    pub fn marks(&self) -> impl Iterator<Item = Mark> + use<> {
        self.before.marks.into_iter().chain(self.after.marks)
    }

    /// How many requests with this effect began during it, the second look included.
    pub fn count(&self, effect: Effect) -> u32 {
        self.after.stamp.counts[effect as usize] - self.before.stamp.counts[effect as usize]
    }
}

fn observe(judge: &mut Judge, response: &Response, subject: Subject, sighting: Sighting, text: &str) {
    if !judge.connection.is_usual(response.request) {
        return;
    }
    let Some(mut view) = judge.connection.views.remove(&subject) else {
        mutation::on_first_sighting(judge, &subject, &sighting);
        let pristine = (!judge.server.is_touched).then_some(sighting.digest);
        let view = View {
            last: sighting,
            pristine,
            is_volatile: false,
            steady_for: Duration::ZERO,
            unconfirmed: None,
            debt: None,
        };
        return drop(judge.connection.views.insert(subject, view));
    };
    // Requests in flight together have no order, so neither is the later sighting.
    if sighting.stamp.order > view.last.sent_by_then {
        let before = std::mem::replace(&mut view.last, sighting.clone());
        let is_written = before.stamp.is_beside_write || before.stamp.writes() != judge.process.activity.writes();
        let interval = Interval {
            subject: &subject,
            has_changed: before.digest != sighting.digest,
            before: &before,
            after: &sighting,
            is_written,
        };
        view.is_volatile |= interval.has_changed && !is_written && interval.count(Effect::RepeatedCall) == 0;
        mutation::on_interval(judge, &interval, &mut view, text);
        changes::on_interval(judge, &interval, &mut view);
        caching::on_interval(judge, &interval);
        connections::on_interval(judge, &interval);
    }
    judge.connection.views.insert(subject, view);
}
