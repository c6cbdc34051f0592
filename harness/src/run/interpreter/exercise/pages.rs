//! Walks through the pages of a tool's results, between two requests for the first.

use super::{
    bench::{Bench, Stop},
    kind::Kind,
};
use crate::{run::Offer, values::Filling};
use mcproof_model::{
    things::{Position, id_as_text},
    wire,
};
use mcproof_scenarios::variables::escape;
use serde_json::Value;
use std::rc::Rc;

const SMALL_PAGE: u64 = 2;
const LARGE_PAGES: [u64; 3] = [50, 20, 10];
const MAX_PAGES: u64 = 12;
/// More than the usual sizes of a page that cannot be chosen.
const BEYOND_FIXED_PAGE: usize = 27;

/// Makes enough things for several pages of each of their lists, and walks those.
pub async fn fill_and_walk(kind: &mut Kind<'_, '_>) -> Result<(), Stop> {
    let can_be_reset = kind.bench.interpreter.client.config().can_start_afresh();

    for list in kind.tools.lists.clone().iter().filter(|list| list.tool.paging.position.is_some()) {
        let has_fixed_pages = list.tool.paging.limit.is_none();
        let needed = if has_fixed_pages && can_be_reset { BEYOND_FIXED_PAGE } else { 2 * SMALL_PAGE as usize + 1 };

        while kind.things.len() < needed && kind.make_plain().await?.is_some() {}
        walk(kind.bench, list).await?;
    }
    Ok(())
}

/// Walks each tool that has pages, over whatever data the server has.
pub async fn walk_all(bench: &mut Bench<'_>) -> Result<(), Stop> {
    for offer in bench.tools.clone().iter().filter(|offer| offer.tool.reads()) {
        walk(bench, offer).await?;
    }
    Ok(())
}

async fn walk(bench: &mut Bench<'_>, list: &Rc<Offer>) -> Result<(), Stop> {
    let Some((parameter, kind)) = &list.tool.paging.position else { return Ok(()) };
    let at = wire::pointer_step(parameter);
    let limit = list.tool.paging.limit.as_deref().map(wire::pointer_step);

    let mut page = Filling::from_iter(limit.clone().map(|limit| (limit, SMALL_PAGE.into())));
    if *kind == Position::Page {
        let first = list.arguments().schema()["properties"][parameter]["default"].as_u64().unwrap_or(1);
        page.insert(at.clone(), first.into());
    }
    let first_page = page.clone();
    let Some((first, mut answer)) = bench.call(list, None, &page).await? else { return Ok(()) };

    for _ in 0..MAX_PAGES {
        let size = if limit.is_some() { SMALL_PAGE } else { answer.entries().len() as u64 };
        let here = page.get(&at).and_then(Value::as_u64).unwrap_or(0);
        let next = match (answer.next_position(), kind) {
            _ if answer.has_more() == Some(false) || !answer.is_served() => break,
            (Some(next), _) => as_position(list, &at, &next),
            (None, _) if answer.entries().is_empty() && answer.has_more().is_none() => break,
            (None, Position::Offset) => (here + size).into(),
            (None, Position::Page) => (here + 1).into(),
            (None, Position::Cursor) => break,
        };

        page.insert(at.clone(), next);
        let Some((_, next_answer)) = bench.call(list, None, &page).await? else { break };
        answer = next_answer;
    }

    for size in LARGE_PAGES.into_iter().filter(|_| limit.is_some()) {
        let mut large = first_page.clone();
        large.extend(limit.clone().map(|limit| (limit, size.into())));
        if bench.call(list, None, &large).await?.is_some_and(|(_, answer)| answer.is_served()) {
            break;
        }
    }
    bench.send(&first).await.map(drop)
}

/// The server's own cursor goes back as it came, in the type that the parameter takes.
fn as_position(list: &Offer, at: &str, next: &Value) -> Value {
    let text = id_as_text(next);
    let takes_text = list.slots().iter().any(|slot| slot.pointer == at && slot.is_text);

    match text.parse::<u64>() {
        Ok(number) if !takes_text => number.into(),
        _ => escape(&text).into(),
    }
}
