//! The four lists and their pages. A listing that reaches its last page becomes the catalog.

use super::{caching, prompts, resources, tools};
use crate::{
    Digest, ListKind, Oddity, Rule, Subject,
    finding::breach,
    judge::{Judge, Response},
    limits,
    rule::prelude::*,
    rules::{design, effects::sightings},
    state::{Accusation, Item, Listing, Paging, PendingRequest},
    wire,
};
use serde_json::Value;
use std::sync::Arc;

const MAX_DEPARTED: usize = 256;
const MAX_ACCUSATIONS: usize = 64;

pub static RULES: &[&Rule] = &[&CURSOR_ADVANCES, &CURSORS_STABLE, &INVALID_CURSOR_CODE, &INVALID_CURSOR_SURVIVED];

/// The rules that each list has one of: advertised, answered, and with unique keys.
fn rules_of(kind: ListKind) -> Option<[&'static Rule; 3]> {
    match kind {
        ListKind::Tools => Some([&tools::DECLARED, &tools::LIST_ANSWERED, &tools::NAME_UNIQUE]),
        ListKind::Resources => Some([&resources::DECLARED, &resources::LIST_ANSWERED, &resources::URI_UNIQUE]),
        ListKind::Prompts => Some([&prompts::DECLARED, &prompts::LIST_ANSWERED, &prompts::NAME_UNIQUE]),
        ListKind::Templates => None,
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

pub(crate) fn on_response(judge: &mut Judge, response: &Response) {
    let (request, Some(kind)) = (response.request, response.request.method.list()) else { return };
    let items = response.complete().map_or(&[][..], |result| wire::items(&result[kind.member()]));
    // Templates come under the capability of resources.
    let declared = rules_of(kind).map_or(&resources::DECLARED, |[declared, ..]| declared);
    if let (false, Some(is_offered)) = (items.is_empty(), judge.offers(kind.capability())) {
        judge.check(declared, is_offered, || {
            breach(format!("The server lists {} without advertising `{}`.", kind.name(), kind.capability().path()))
                .at(format!("/result/{}", kind.member()))
        });
    }
    if response.is(Oddity::InvalidCursor)
        && (kind != ListKind::Templates || response.code() != Some(wire::METHOD_NOT_FOUND))
    {
        let is_graceful =
            response.code() != Some(wire::INTERNAL_ERROR) && response.status.is_none_or(|status| status < 500);
        if judge.check(&INVALID_CURSOR_SURVIVED, is_graceful, || response.instead_of("error -32602")) {
            judge.expect_code(&INVALID_CURSOR_CODE, response, wire::INVALID_PARAMS);
        }
    }
    if request.oddity.is_some() || request.is_batched {
        return;
    }
    if let Some([_, answered, _]) =
        rules_of(kind).filter(|_| request.cursor.is_none() && judge.connection.advertises(kind.capability()))
    {
        judge.expect_result(answered, response);
    }
    let slot = &mut judge.connection.catalog.paging[kind as usize];
    let paging = match request.cursor {
        None => Some(Box::new(Paging {
            listing: Listing {
                writes: request.stamp.writes(),
                notifications: request.stamp.notifications,
                marks: [request.mark, judge.mark],
                ..Listing::default()
            },
            items: Default::default(),
            cursors: Default::default(),
            key_bytes: 0,
            next: None,
            is_public: None,
            began: request.at,
            sent_by_then: judge.process.sent,
            stamp: request.stamp.clone(),
            context: request.context,
        })),
        next => slot.take_if(|paging| {
            paging.next == next && paging.sent_by_then < request.order && paging.context == request.context
        }),
    };
    match (paging, response.complete().filter(|result| result[kind.member()].is_array())) {
        (Some(paging), Some(result)) => on_page(judge, response, kind, paging, result),
        (None, Some(_)) => on_revisit(judge, response, kind, items),
        (_, None) => {}
    }
}

pub static CURSOR_ADVANCES: Rule = Rule {
    id: "pagination/cursor-advances",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#pagination-model"),
    need: Need::Sight("pages a list"),
    summary: "Each page starts after its cursor, so that a list ends and repeats nothing. Clients otherwise loop or \
              show items twice.",
    fix: "Read `cursor`, start after it, and leave `nextCursor` off the last page.",
};

fn on_page(judge: &mut Judge, response: &Response, kind: ListKind, mut paging: Box<Paging>, result: &Value) {
    let items = wire::items(&result[kind.member()]);
    let mut page = std::collections::BTreeMap::new();
    for (index, item) in items.iter().enumerate() {
        let Some(key) = item[kind.key()].as_str() else { continue };
        let place = || format!("/result/{}/{index}", kind.member());
        let entry = match kind {
            ListKind::Tools => tools::on_listed(judge, key, item, &place),
            ListKind::Prompts => prompts::on_listed(item),
            _ => Item::default(),
        };
        // A resource's size or date may change with its content, for which no list notification is owed.
        let definition = if kind == ListKind::Resources { Digest::of(key) } else { Digest::of(item) };
        design::on_item(judge, kind, key, item, definition);
        let is_new = page.insert(key.into(), Item { definition, ..entry }).is_none();
        if let Some([.., unique]) = rules_of(kind).filter(|_| index > 0) {
            judge.check(unique, is_new, || {
                breach(format!("{key:?} is listed twice.")).at(format!("{}/{}", place(), kind.key())).about(key)
            });
        }
        paging.key_bytes += key.len();
        let listing = &mut paging.listing;
        listing.keys = listing.keys.plus(without_scratch(judge, key));
        listing.order = Digest::of((listing.order, key));
        listing.content = listing.content.plus(definition);
    }
    let repeated = page.keys().find(|key| paging.items.contains_key(*key)).cloned();
    let adds_nothing = page.keys().all(|key| paging.items.contains_key(key));
    paging.listing.repeated = paging.listing.repeated.take().or(repeated);
    paging.items.extend(page);
    if let Some(cursor) = response.request.cursor.filter(|_| paging.cursors.len() == 1) {
        paging.listing.second_page.get_or_insert((cursor, page_digest(kind, items)));
    }
    caching::on_page(judge, &mut paging, result);
    (paging.next, paging.sent_by_then) = (result["nextCursor"].as_str().map(Digest::of), judge.process.sent);
    let Some(next) = paging.next else { return on_listed(judge, response, kind, *paging) };
    judge.connection.catalog.paging[kind as usize] = None;
    if !paging.cursors.insert(next) && adds_nothing {
        judge.fail(
            &CURSOR_ADVANCES,
            breach(format!(
                "`{}` came back to a cursor that it had given before, so it never ends.",
                kind.method().name()
            ))
            .at("/result/nextCursor"),
        );
    } else if is_endless(judge, kind, &paging) {
        let (method, pages, items) = (kind.method().name(), paging.cursors.len(), paging.items.len());
        let text = format!("`{method}` had not ended after {pages} pages with {items} items.");
        judge.doubt(&CURSOR_ADVANCES, text.clone());
        super::limits::exceed(judge, method, breach(text).at("/result/nextCursor"));
        judge.server.endless_lists[kind as usize] = true;
    } else {
        judge.connection.catalog.paging[kind as usize] = Some(paging);
    }
}

/// A list that has once been beyond the limits is not followed again.
fn is_endless(judge: &Judge, kind: ListKind, paging: &Paging) -> bool {
    judge.server.endless_lists[kind as usize]
        || paging.cursors.len() >= limits::PAGES
        || paging.items.len() > limits::ITEMS
        || paging.key_bytes > limits::KEY_BYTES
        || judge.now > paging.began + limits::LISTING_TIME && paging.cursors.len() > 10
}

fn without_scratch(judge: &Judge, key: &str) -> Digest {
    match judge.connection.link.scratch.as_deref().filter(|scratch| key.contains(scratch)) {
        Some(scratch) => Digest::of(key.replace(scratch, "")),
        None => Digest::of(key),
    }
}

fn page_digest(kind: ListKind, items: &[Value]) -> Digest {
    items.iter().fold(Digest::default(), |sum, item| sum.plus(Digest::of(&item[kind.key()])))
}

fn on_revisit(judge: &mut Judge, response: &Response, kind: ListKind, items: &[Value]) {
    if let Some(last) = &mut judge.connection.catalog.last[kind as usize]
        && let Some((_, page)) = last.second_page.filter(|(cursor, _)| Some(*cursor) == response.request.cursor)
    {
        last.revisit = Some((page == page_digest(kind, items), [response.request.mark, judge.mark]));
    }
}

fn on_listed(judge: &mut Judge, response: &Response, kind: ListKind, paging: Paging) {
    sightings::on_listed(judge, response, kind, &paging);
    design::on_listed(judge, kind, &paging);
    if !judge.connection.is_usual(response.request) {
        return;
    }
    let Paging { listing, items, stamp, .. } = paging;
    let is_quiet_since = |judge: &Judge, writes, notifications| {
        judge.process.activity.writes() == writes
            && judge.process.activity.writing == 0
            && judge.connection.notifications(&Subject::List(kind)) == notifications
    };
    if let Some(last) = judge.connection.catalog.last[kind as usize].take()
        && last.keys == listing.keys
        && is_quiet_since(judge, last.writes, last.notifications)
    {
        compare(judge, kind, &last, &listing);
    }
    let catalog = &mut judge.connection.catalog;
    if kind == ListKind::Tools {
        let gone = catalog.items[kind as usize].keys().take(MAX_DEPARTED.saturating_sub(catalog.departed.len()));
        catalog.departed.extend(gone.filter(|name| !items.contains_key(*name)).cloned());
        catalog.departed.retain(|name| !items.contains_key(name));
    }
    let due: Vec<_> = catalog
        .accusations
        .extract_if(.., |accusation| accusation.kind == kind && accusation.sent_by_then < stamp.order)
        .collect();
    for accusation in due {
        if items.contains_key(&accusation.provocation.subject) == accusation.was_listed
            && is_quiet_since(judge, accusation.writes, accusation.notifications)
        {
            judge.provocation = accusation.provocation;
            judge.fail(accusation.rule, breach(accusation.message).citing([accusation.answer, response.request.mark]));
        }
    }
    let catalog = &mut judge.connection.catalog;
    catalog.items[kind as usize] = Arc::new(items);
    catalog.listed[kind as usize] = Some(listing.notifications);
    catalog.last[kind as usize] = Some(listing);
}

pub static CURSORS_STABLE: Rule = Rule {
    id: "pagination/cursors-stable",
    side: Side::Server,
    levels: &[(Level::Should, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/utilities/pagination#implementation-guidelines"),
    need: Need::Sight("pages a list"),
    summary: "While a list is unchanged, a cursor leads to the same page each time.",
    fix: "Encode the position in the cursor instead of keeping it on the server.",
};

/// Judges two listings of a list that did not change. One alone may have been torn by a change between its pages.
fn compare(judge: &mut Judge, kind: ListKind, last: &Listing, listing: &Listing) {
    let method = kind.method().name();
    if listing.second_page.is_some() {
        let repeated = listing.repeated.as_ref().filter(|_| listing.repeated == last.repeated);
        judge.check(&CURSOR_ADVANCES, repeated.is_none(), || {
            breach(format!("{:?} stands on two pages of `{method}`.", repeated.map_or("", |key| key)))
                .citing(last.marks)
        });
    }
    if let Some((is_same, marks)) = last.revisit.filter(|_| last.order == listing.order) {
        judge.check(&CURSORS_STABLE, is_same, || {
            breach(format!("A cursor of `{method}` led to another page when it was used again."))
                .citing(marks)
                .citing(last.marks)
        });
    }
    if kind == ListKind::Tools && judge.connection.catalog.items[kind as usize].len() > 1 {
        judge.check(&tools::ORDER_STABLE, last.order == listing.order, || {
            breach("The same tools were listed in another order.").at("/result/tools").citing(last.marks)
        });
    }
}

/// Holds a failure back until the next listing shows that the list has not changed in the meantime.
pub(crate) fn accuse(
    judge: &mut Judge,
    request: &PendingRequest,
    rule: &'static Rule,
    kind: ListKind,
    was_listed: bool,
    message: String,
) {
    let (writes, notifications) =
        (judge.process.activity.writes(), judge.connection.notifications(&Subject::List(kind)));
    // A write beside the request, or a list that changes by itself, could have changed it and changed it back.
    let is_steady = !request.stamp.is_beside_write
        && request.stamp.writes() == writes
        && judge.connection.views.get(&Subject::List(kind)).is_none_or(|view| !view.is_volatile);
    let is_known = judge.connection.knows(kind) && is_steady;
    let accusations = &mut judge.connection.catalog.accusations;
    if is_known && accusations.len() < MAX_ACCUSATIONS {
        let provocation = judge.provocation.clone();
        accusations.push(Accusation {
            rule,
            kind,
            provocation,
            was_listed,
            message,
            answer: judge.mark,
            sent_by_then: judge.process.sent,
            writes,
            notifications,
        });
    }
}
