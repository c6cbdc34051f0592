//! The four lists and their pages.

use super::{caching, limits, prompts, resources, tool_definitions, tools};
use crate::{
    ListKind, Mark, Oddity,
    finding::breach,
    protocol::{
        Entry, Items, Listing, Moment, Page, PageEnd, PendingRequest, Provocation, Response, StrayPage, Subject,
        keys_of_page,
    },
    rule::prelude::*,
    rules::{Judge, design, effects::sightings, host},
    wire,
};
use std::{collections::BTreeMap, time::Duration};

const MAX_SUSPICIONS: usize = 64;

pub static RULES: &[&Rule] = &[&CURSOR_ADVANCES, &CURSORS_STABLE, &INVALID_CURSOR_CODE, &INVALID_CURSOR_SURVIVED];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    previous: BTreeMap<ListKind, Previous>,
    suspicions: Vec<Suspicion>,
}

/// The latest whole listing of a list, to compare the next one with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Previous {
    listing: Listing,
    length: usize,
    revisit: Option<Revisit>,
}

/// The cursor of a second page has been used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Revisit {
    is_same_page: bool,
    marks: [Mark; 2],
}

/// A response that contradicts a list. It is a failure only if the next listing shows that the list had not changed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Suspicion {
    contradiction: Contradiction,
    provocation: Provocation,
    answered: Moment,
    /// How many writes there had been by then, and how many notifications about the list.
    writes: u32,
    announcements: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Contradiction {
    pub rule: &'static Rule,
    pub kind: ListKind,
    /// Whether the list holds the item that the request named.
    pub is_listed: bool,
    pub message: String,
}

impl Memory {
    /// The lists that have to be fetched again, which is of use at once.
    pub fn due(&self) -> impl Iterator<Item = (Subject, Duration)> {
        self.suspicions.iter().map(|suspicion| (Subject::List(suspicion.contradiction.kind), Duration::ZERO))
    }
}

/// Templates come under the capability of resources, and have no rules of their own here.
fn declared_rule(kind: ListKind) -> &'static Rule {
    match kind {
        ListKind::Tools => &tools::DECLARED,
        ListKind::Resources | ListKind::Templates => &resources::DECLARED,
        ListKind::Prompts => &prompts::DECLARED,
    }
}

fn answered_rule(kind: ListKind) -> Option<&'static Rule> {
    match kind {
        ListKind::Tools => Some(&tools::LIST_ANSWERED),
        ListKind::Resources => Some(&resources::LIST_ANSWERED),
        ListKind::Prompts => Some(&prompts::LIST_ANSWERED),
        ListKind::Templates => None,
    }
}

fn uniqueness_rule(kind: ListKind) -> Option<&'static Rule> {
    match kind {
        ListKind::Tools => Some(&tools::NAME_UNIQUE),
        ListKind::Resources => Some(&resources::URI_UNIQUE),
        ListKind::Prompts => Some(&prompts::NAME_UNIQUE),
        ListKind::Templates => None,
    }
}

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let request = response.request;
    let Some(kind) = request.method.list() else { return };

    let has_items = response.complete().is_some_and(|result| !wire::items(&result[kind.member()]).is_empty());
    if has_items && let Some(is_offered) = judge.offers(kind.capability()) {
        judge.check(declared_rule(kind), is_offered, || {
            breach(format!("The server lists {} without advertising `{}`.", kind.name(), kind.capability().path()))
                .at(format!("/result/{}", kind.member()))
        });
    }

    if response.is(Oddity::InvalidCursor) {
        on_invalid_cursor(judge, response, kind);
    }

    let is_first_page = request.oddity.is_none() && !request.is_batched && request.cursor.is_none();
    if is_first_page
        && judge.connection.advertises(kind.capability())
        && let Some(rule) = answered_rule(kind)
    {
        judge.expect_result(rule, response);
    }
}

pub static INVALID_CURSOR_CODE: Rule = Rule {
    id: "pagination/invalid-cursor-code",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#error-handling"),
    need: Need::Suite,
    summary: "A cursor that the server never issued draws error -32602, so that a client with an old one starts again.",
    fix: "Refuse any cursor that you cannot decode. A server that never pages refuses them all.",
};

pub static INVALID_CURSOR_SURVIVED: Rule = Rule {
    id: "pagination/invalid-cursor-survived",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#implementation-guidelines"),
    need: Need::Suite,
    summary: "A cursor that the server never issued does not make it fail inside.",
    fix: "Catch the failure to decode a cursor, and answer -32602.",
};

fn on_invalid_cursor(judge: &mut Judge, response: &Response, kind: ListKind) {
    // A server with resources need not have templates.
    if kind == ListKind::Templates && response.code() == Some(wire::METHOD_NOT_FOUND) {
        return;
    }

    let is_graceful =
        response.code() != Some(wire::INTERNAL_ERROR) && response.status.is_none_or(|status| status < 500);
    if judge.check(&INVALID_CURSOR_SURVIVED, is_graceful, || response.instead_of("error -32602")) {
        judge.expect_code(&INVALID_CURSOR_CODE, response, wire::INVALID_PARAMS);
    }
}

pub static CURSOR_ADVANCES: Rule = Rule {
    id: "pagination/cursor-advances",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#pagination-model"),
    need: Need::ServerThat("pages a list"),
    summary: "Each page starts after its cursor, so that a list ends and repeats nothing. Clients otherwise loop or \
              show items twice.",
    fix: "Read `cursor`, start after it, and leave `nextCursor` off the last page.",
};

pub(crate) fn on_page(judge: &mut Judge, page: &Page) {
    for entry in &page.entries {
        on_entry(judge, page.kind, entry);
    }
    caching::on_page(judge, page);
    if page.kind == ListKind::Tools {
        host::on_page(judge, page);
    }

    let method = page.kind.method().name();
    match &page.end {
        PageEnd::Cursor => {}
        PageEnd::Loop => {
            let text = format!("`{method}` came back to a cursor that it had given before, so it never ends.");
            judge.fail(&CURSOR_ADVANCES, breach(text).at("/result/nextCursor"));
        }
        PageEnd::Endless { pages, items } => {
            let text = format!("`{method}` had not ended after {pages} pages with {items} items.");
            judge.doubt(&CURSOR_ADVANCES, text.clone());
            limits::exceed(judge, method, breach(text).at("/result/nextCursor"));
        }
        PageEnd::Last(items) => on_last_page(judge, page, items),
    }
}

fn on_entry(judge: &mut Judge, kind: ListKind, entry: &Entry) {
    let key = entry.key;
    let place = || format!("/result/{}/{}", kind.member(), entry.index);

    if kind == ListKind::Tools {
        tool_definitions::on_listed(judge, entry, &place);
        host::on_tool(judge, entry, &place);
    }
    design::on_item(judge, kind, key, entry.json, entry.definition);

    if entry.index > 0
        && let Some(rule) = uniqueness_rule(kind)
    {
        judge.check(rule, !entry.is_repeat, || {
            breach(format!("{key:?} is listed twice.")).at(format!("{}/{}", place(), kind.key())).about(key)
        });
    }
}

pub(crate) fn on_stray_page(judge: &mut Judge, page: &StrayPage) {
    let Some(previous) = judge.memory.connection.listing.previous.get_mut(&page.kind) else { return };
    let Some(second_page) = previous.listing.second_page else { return };

    if second_page.cursor == page.cursor {
        let is_same_page = second_page.keys == keys_of_page(page.kind, page.items);
        previous.revisit = Some(Revisit { is_same_page, marks: [page.request, judge.mark] });
    }
}

fn on_last_page(judge: &mut Judge, page: &Page, items: &Items) {
    let (kind, listing) = (page.kind, &page.listing);
    sightings::on_listed(judge, page);
    design::on_listed(judge, kind, listing.content, items);

    if !judge.connection.is_usual(page.context) {
        return;
    }

    let latest = Previous { listing: listing.clone(), length: items.len(), revisit: None };
    if let Some(previous) = judge.memory.connection.listing.previous.insert(kind, latest)
        && previous.listing.keys == listing.keys
        && is_quiet_since(judge, kind, previous.listing.stamp.writes(), previous.listing.stamp.announcements)
    {
        compare(judge, kind, &previous, listing);
    }

    decide_suspicions(judge, page, items);
}

/// Whether nothing can have changed the list since there had been so many writes and notifications.
fn is_quiet_since(judge: &Judge, kind: ListKind, writes: u32, announcements: u32) -> bool {
    let activity = &judge.process.activity;

    activity.writes() == writes
        && !activity.is_writing()
        && judge.connection.catalog.announcements(&Subject::List(kind)) == announcements
}

pub static CURSORS_STABLE: Rule = Rule {
    id: "pagination/cursors-stable",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#implementation-guidelines"),
    need: Need::ServerThat("pages a list"),
    summary: "While a list is unchanged, a cursor leads to the same page each time.",
    fix: "Encode the position in the cursor instead of keeping it on the server.",
};

/// Judges two listings of a list that did not change. One alone may have been torn by a change between its pages.
fn compare(judge: &mut Judge, kind: ListKind, previous: &Previous, listing: &Listing) {
    let (method, earlier) = (kind.method().name(), &previous.listing);

    match &listing.repeated {
        _ if listing.second_page.is_none() => {}
        Some(key) if listing.repeated == earlier.repeated => {
            let found = breach(format!("{key:?} stands on two pages of `{method}`."));
            judge.fail(&CURSOR_ADVANCES, found.citing(earlier.marks));
        }
        _ => judge.pass(&CURSOR_ADVANCES),
    }

    let is_same_order = earlier.order == listing.order;
    if is_same_order && let Some(revisit) = previous.revisit {
        judge.check(&CURSORS_STABLE, revisit.is_same_page, || {
            breach(format!("A cursor of `{method}` led to another page when it was used again."))
                .citing(revisit.marks)
                .citing(earlier.marks)
        });
    }

    if kind == ListKind::Tools && previous.length > 1 {
        judge.check(&tools::ORDER_STABLE, is_same_order, || {
            breach("The same tools were listed in another order.").at("/result/tools").citing(earlier.marks)
        });
    }
}

/// Holds a failure back until the next listing shows that the list has not changed in the meantime.
pub(super) fn suspect(judge: &mut Judge, request: &PendingRequest, contradiction: Contradiction) {
    let subject = Subject::List(contradiction.kind);

    // A write beside the request, or a list that changes by itself, could have changed it and changed it back.
    let is_steady = !judge.process.activity.is_written_since(&request.stamp)
        && !judge.memory.connection.sightings.is_volatile(&subject);
    let has_room = judge.memory.connection.listing.suspicions.len() < MAX_SUSPICIONS;
    if !is_steady || !has_room || !judge.connection.knows(contradiction.kind) {
        return;
    }

    let suspicion = Suspicion {
        contradiction,
        provocation: judge.provocation.clone(),
        answered: judge.moment(),
        writes: judge.process.activity.writes(),
        announcements: judge.connection.catalog.announcements(&subject),
    };
    judge.memory.connection.listing.suspicions.push(suspicion);
}

/// A listing decides the suspicions that arose before it was asked for.
fn decide_suspicions(judge: &mut Judge, page: &Page, items: &Items) {
    let is_decided = |suspicion: &mut Suspicion| {
        suspicion.contradiction.kind == page.kind && suspicion.answered.order < page.listing.stamp.order
    };
    let decided: Vec<_> = judge.memory.connection.listing.suspicions.extract_if(.., is_decided).collect();

    for Suspicion { contradiction, provocation, answered, writes, announcements } in decided {
        let is_as_before = items.contains_key(&provocation.subject) == contradiction.is_listed;
        if is_as_before && is_quiet_since(judge, page.kind, writes, announcements) {
            judge.provocation = provocation;
            judge.fail(contradiction.rule, breach(contradiction.message).citing([answered.mark, page.request]));
        }
    }
}
