//! The pages of a tool's own list have each item once.

use super::blaming;
use crate::{
    rule::prelude::*,
    rules::Judge,
    things::{Exchange, Position, Story, id_as_text},
    wire,
};
use serde_json::Value;

pub static ADD_UP: Rule = Rule {
    id: "app/pages-add-up",
    side: Side::Server,
    levels: &[(Level::App, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#calling-tools"),
    need: Need::Tool("gives its results in pages"),
    summary: "While the data holds still, the pages of a tool's results neither skip an item nor repeat one. Ranked \
              and sampled results do not count.",
    fix: "Begin each page right after the last item of the one before, in an order that has no ties.",
};

/// A walk is judged when its first page is asked for again, which shows that the data has held still.
pub(super) fn on_look(judge: &mut Judge, story: &Story, again: &Exchange) {
    if again.tool.paging.position.is_none() || again.tool.selects() {
        return;
    }
    let Some(first) = story.previous_look(again) else { return };
    if !story.writes_between(first, again).is_empty() || first.answer.entries() != again.answer.entries() {
        return;
    }

    let mut walk = vec![first];
    for page in story.between(first, again).filter(|page| page.is_look()) {
        if follows(page, walk[walk.len() - 1]) {
            walk.push(page);
        }
    }
    let entries: Vec<_> = walk.iter().flat_map(|page| page.answer.entries()).collect();
    let has_ended = walk[walk.len() - 1].answer.has_more() == Some(false);

    // One large page has the items in the order that the small ones have to follow.
    let is_large_page = |page: &&Exchange| {
        page.is_look() && is_same_query(page, first) && position(page) == position(first) && limit(page) > limit(first)
    };
    let large = story.between(first, again).find(is_large_page);
    let expected = large.map(|page| page.answer.entries());

    let flaw = if let Some(repeated) = repeated(&walk).filter(|entry| is_once_in(entry, expected.as_deref())) {
        format!("give {} twice", wire::clip(&repeated, 60))
    } else if let Some(skipped) = expected.as_ref().and_then(|expected| skipped(&entries, expected, has_ended)) {
        format!("skip {}, which one larger page has", wire::clip(skipped, 60))
    } else if let Some(total) = unmet_total(first, &entries).filter(|_| has_ended && large.is_none()) {
        format!("have {} items, and it says that there are {total}", entries.len())
    } else {
        if walk.len() > 1 && entries.len() > 1 {
            judge.pass(&ADD_UP);
        }
        return;
    };

    let message = format!("With no write between them, the pages of {:?} {flaw}.", first.tool.name);
    let shown = large.into_iter().chain(walk.iter().copied()).flat_map(|page| &page.shown);
    let things: Vec<_> = shown.filter_map(|thing| story.get(*thing)).collect();
    judge.fail(&ADD_UP, blaming(judge, first, message, things.into_iter().chain(walk).chain(large)));
}

fn position(page: &Exchange) -> &Value {
    page.tool.paging.position.as_ref().map_or(&Value::Null, |(name, _)| &page.arguments[name])
}

fn limit(page: &Exchange) -> Option<u64> {
    let paging = &page.tool.paging;
    paging.limit.as_ref().and_then(|name| page.arguments[name].as_u64()).or(paging.default_limit)
}

fn is_same_query(one: &Exchange, other: &Exchange) -> bool {
    let query = |page: &Exchange| {
        let members = wire::members(&page.arguments).filter(|(name, _)| !page.tool.paging.has(name));
        members.map(|(name, value)| (name.clone(), value.clone())).collect::<Vec<_>>()
    };
    one.tool.name == other.tool.name && one.caller == other.caller && query(one) == query(other)
}

fn follows(page: &Exchange, previous: &Exchange) -> bool {
    if !is_same_query(page, previous) || limit(page) != limit(previous) || position(page).is_null() {
        return false;
    }
    if let Some(next) = previous.answer.next_position() {
        return id_as_text(&next) == id_as_text(position(page));
    }

    let (from, to) = (position(previous).as_u64(), position(page).as_u64());
    match page.tool.paging.position {
        Some((_, Position::Offset)) => limit(page).is_some_and(|limit| from.unwrap_or(0).checked_add(limit) == to),
        Some((_, Position::Page)) => from.is_some_and(|from| from.checked_add(1) == to),
        _ => false,
    }
}

/// An item that is on two pages. A server may answer a page beyond the last with the last one again.
fn repeated(walk: &[&Exchange]) -> Option<String> {
    let mut pages: Vec<_> = walk.iter().map(|page| page.answer.entries()).collect();
    if walk.iter().all(|page| page.answer.has_more().is_none()) {
        pages.dedup();
    }

    let is_earlier = |index: usize, entry: &String| pages[..index].iter().flatten().any(|earlier| earlier == entry);
    (1..pages.len()).find_map(|index| pages[index].iter().find(|entry| is_earlier(index, entry)).cloned())
}

/// Two items may well look the same, unless one page shows that they do not, or they have marked text.
fn is_once_in(entry: &String, expected: Option<&[String]>) -> bool {
    match expected {
        Some(expected) => expected.iter().filter(|other| *other == entry).count() == 1,
        None => !entry.starts_with('{') || entry.contains("mcproofq"),
    }
}

/// An item that the walk has passed over.
fn skipped<'a>(entries: &[String], expected: &'a [String], has_ended: bool) -> Option<&'a String> {
    let reached =
        if has_ended { expected.len() } else { expected.iter().rposition(|entry| entries.contains(entry))? };
    let is_same_order = expected
        .iter()
        .filter(|entry| entries.contains(entry))
        .eq(entries.iter().filter(|entry| expected.contains(entry)));

    // A list with no fixed order has to be walked to its end before an item can be missed.
    expected[..reached].iter().find(|entry| !entries.contains(entry) && (is_same_order || has_ended))
}

fn unmet_total(first: &Exchange, entries: &[String]) -> Option<u64> {
    let is_from_start =
        position(first).is_null() && first.answer.has_json_list() && first.answer.has_more() == Some(true);
    first.answer.total().filter(|total| is_from_start && *total > entries.len() as u64)
}
