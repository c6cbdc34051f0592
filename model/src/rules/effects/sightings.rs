//! Turns responses into *sightings* of what a client can see, and two sightings of one thing into an *interval*.
//!
//! The other rules in this folder judge intervals: what changed, and what the client did in between.

use super::{changes, connections, mutation};
use crate::{
    Digest, Mark,
    protocol::{self, Effect, Page, PendingRequest, Response, Stamp, Subject},
    rules::{Judge, server::caching},
    timeless::without_times,
    wire,
};
use serde_json::Value;
use std::{collections::BTreeMap, time::Duration};

/// Subjects that one connection keeps a view of. Tool outputs, which are endless, get only a share.
const MAX_VIEWS: usize = 4096;
const MAX_OUTPUT_VIEWS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    views: BTreeMap<Subject, View>,
}

/// What has been seen of one subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct View {
    last: Sighting,
    pristine: Option<Digest>,
    is_volatile: bool,
    /// The count of writes when it was last seen to have changed with one.
    written_at: Option<u32>,
}

impl Memory {
    pub fn has_seen(&self, subject: &Subject) -> bool {
        self.views.contains_key(subject)
    }

    /// Whether the subject has ever changed with no write to explain it.
    pub fn is_volatile(&self, subject: &Subject) -> bool {
        self.views.get(subject).is_some_and(|view| view.is_volatile)
    }
}

/// A request that has just shown a subject. For a list it is the request for the first page.
pub(super) struct Look<'a> {
    pub subject: Subject,
    pub request: Mark,
    pub asked: Duration,
    pub stamp: &'a Stamp,
    /// The digest of the client capabilities under which it was made.
    pub context: Digest,
    /// `None` for an error.
    pub result: Option<&'a Value>,
}

/// What is kept of a look.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sighting {
    pub digest: Digest,
    pub asked: Duration,
    /// When it was answered.
    pub at: Duration,
    /// The order of the last message sent by then.
    sent_by_then: u32,
    /// The request and the response.
    pub marks: [Mark; 2],
    pub stamp: Stamp,
    /// Whether it stayed the only request in flight until it was answered.
    pub is_isolated: bool,
    pub ttl: Duration,
    /// The digest of its text without times, if it has text and was asked for alone.
    timeless: Option<Digest>,
}

/// Two sightings of one subject, the second asked for after the first was answered.
pub(crate) struct Interval<'a> {
    pub subject: &'a Subject,
    pub before: &'a Sighting,
    pub after: &'a Sighting,
    pub has_changed: bool,
    /// A write was in flight at some time during it.
    pub is_written: bool,
    /// The subject has changed with no write to explain it, in this interval or an earlier one.
    pub is_volatile: bool,
    /// The latest write has changed the subject, so that it would show the effect of a repeat too.
    pub shows_latest_write: bool,
    /// The subject's first value, if no tool call came before it.
    pub pristine: Option<Digest>,
}

impl Interval<'_> {
    pub fn marks(&self) -> impl Iterator<Item = Mark> + use<> {
        self.before.marks.into_iter().chain(self.after.marks)
    }

    /// How many requests with this effect began during it, the second look included.
    pub fn count(&self, effect: Effect) -> u32 {
        self.after.stamp.counts.of(effect) - self.before.stamp.counts.of(effect)
    }

    /// Whether only times have changed, such as that of the latest update.
    pub fn has_only_aged(&self) -> bool {
        self.after.timeless.is_some() && self.before.timeless == self.after.timeless
    }

    /// The time from the first response to the second request.
    pub fn gap(&self) -> Duration {
        self.after.asked.saturating_sub(self.before.at)
    }
}

/// Takes in the response to a read, or to a call of a read-only tool.
pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    if request.oddity.is_some() || request.is_retry {
        return;
    }
    let Some(subject) = protocol::subject_of(request, request.stamp.effect) else { return };

    let result = response.complete();
    let (content, limit) = match &subject {
        Subject::List(_) => return,
        _ if result.is_none() && response.error().is_none() => return,
        Subject::Resource(_) => (result.map_or(&Value::Null, |result| &result["contents"]), MAX_VIEWS),
        Subject::Output(..) => (result.map_or(&Value::Null, |result| &result["content"]), MAX_OUTPUT_VIEWS),
    };

    let memory = &judge.memory.connection.sightings;
    if memory.views.len() >= limit && !memory.has_seen(&subject) {
        return;
    }

    let parts: Vec<_> = wire::items(content).iter().map(data_of).collect();
    let digest = Digest::of((content.is_null(), &parts, result.map(|result| &result["structuredContent"])));
    let text = parts.first().map_or("", |part| wire::text(part));

    let PendingRequest { mark, at, context, .. } = *request;
    let look = Look { subject, request: mark, asked: at, stamp: &request.stamp, context, result };
    connections::on_look(judge, &look, if content.is_null() { None } else { Some(digest) });
    observe(judge, look, digest, text);
}

/// The data of a content block. Its `_meta` is about the exchange, and does not count.
fn data_of(block: &Value) -> &Value {
    block.get("text").or(block.get("blob")).or(block.get("data")).unwrap_or(&block["uri"])
}

/// Takes in the last page of a list.
pub(crate) fn on_listed(judge: &mut Judge, page: &Page) {
    let listing = &page.listing;
    let look = Look {
        subject: Subject::List(page.kind),
        request: listing.marks[0],
        asked: listing.began,
        stamp: &listing.stamp,
        context: page.context,
        result: Some(page.result),
    };

    connections::on_look(judge, &look, Some(listing.keys));
    observe(judge, look, listing.content, "");
}

/// `text` is that of the first content block, in which a rule may look for a counter.
fn observe(judge: &mut Judge, look: Look, digest: Digest, text: &str) {
    if !judge.connection.is_usual(look.context) {
        return;
    }

    let sighting = Sighting {
        digest,
        asked: look.asked,
        at: judge.now,
        sent_by_then: judge.process.sent(),
        marks: [look.request, judge.mark],
        stamp: look.stamp.clone(),
        is_isolated: look.stamp.is_alone && look.stamp.counts == judge.process.activity.counts,
        ttl: look.result.map(protocol::ttl).unwrap_or_default(),
        timeless: (look.stamp.is_alone && !text.is_empty()).then(|| Digest::of(without_times(text))),
    };

    let view = match judge.memory.connection.sightings.views.remove(&look.subject) {
        None => {
            mutation::on_first_sighting(judge, &look.subject, &sighting);
            let pristine = if judge.server.is_touched { None } else { Some(digest) };
            View { last: sighting, pristine, is_volatile: false, written_at: None }
        }
        // Requests in flight together have no order, so neither is the later sighting.
        Some(view) if sighting.stamp.order <= view.last.sent_by_then => view,
        Some(view) => on_later_sighting(judge, &look.subject, view, sighting, text),
    };
    judge.memory.connection.sightings.views.insert(look.subject, view);
}

fn on_later_sighting(judge: &mut Judge, subject: &Subject, view: View, sighting: Sighting, text: &str) -> View {
    let mut interval = Interval {
        subject,
        before: &view.last,
        after: &sighting,
        has_changed: view.last.digest != sighting.digest,
        is_written: judge.process.activity.is_written_since(&view.last.stamp),
        is_volatile: view.is_volatile,
        shows_latest_write: view.written_at == Some(sighting.stamp.writes()),
        pristine: view.pristine,
    };
    interval.is_volatile |= interval.has_changed && !interval.is_written && interval.count(Effect::RepeatedCall) == 0;

    mutation::on_interval(judge, &interval, text);
    changes::on_interval(judge, &interval);
    caching::on_interval(judge, &interval);
    connections::on_interval(judge, &interval);

    let written_at =
        if interval.has_changed && interval.is_written { Some(sighting.stamp.writes()) } else { view.written_at };
    View { is_volatile: interval.is_volatile, written_at, pristine: view.pristine, last: sighting }
}
