//! The tools for [cards](crate::reference::cards), with the mistakes that authors make in such tools.

use super::tools::structured;
use crate::{
    reference::{
        cards::{Card, Work},
        content::tool_error,
        request::Request,
        switch::Switch,
        timers::Job,
        turn::Turn,
    },
    wire,
};
use serde_json::{Value, json};
use std::time::Duration;

const DEFAULT_PAGE: usize = 20;
const QUOTA: usize = 7;
const STORING_TIME: Duration = Duration::from_millis(5);
const EXPORT_TIME: Duration = Duration::from_secs(1);
const INDEXING_TIME: Duration = Duration::from_millis(400);

/// The result's content, or else the words of a refusal. `None` if the answer has been put off.
type Outcome = Result<Option<Value>, &'static str>;

pub fn call(turn: &mut Turn, request: Request, tool: &str) {
    let outcome = match tool {
        _ if turn.state.cards.is_locked => Err("The database is locked."),
        "card_create" => create(turn, &request),
        "card_get" => get(turn, &request),
        "card_list" => list(turn, &request),
        "card_update" => update(turn, &request),
        "card_append" => append(turn, &request),
        "card_delete" => delete(turn, &request),
        _ => export(turn, &request),
    };

    match outcome {
        Ok(Some(content)) => turn.answer(&request, structured(&request, content)),
        Ok(None) => {}
        Err(refusal) => turn.answer(&request, tool_error(refusal)),
    }
}

pub fn resume(turn: &mut Turn, request: Request, work: Work) {
    let content = match work {
        Work::Begin => return super::serve(turn, request),
        Work::Store(id, card) => store(turn, &id, card),
        Work::FinishExport => json!({"cards": turn.state.cards.by_id.len()}),
    };
    turn.answer(&request, structured(&request, content));
}

fn argument<'a>(request: &'a Request, name: &str) -> &'a Value {
    &request.params["arguments"][name]
}

fn text_of(turn: &Turn, request: &Request, name: &str) -> Option<String> {
    let text = argument(request, name).as_str()?;

    Some(if turn.has(Switch::DropsForeignLetters) {
        text.replace(|letter: char| !letter.is_ascii(), "?")
    } else if turn.has(Switch::TidiesText) {
        text.trim().to_uppercase().replace('&', "&amp;").replace('"', "&quot;").replace('É', "E\u{301}")
    } else {
        text.into()
    })
}

/// The caller's card that the request names.
fn find(turn: &Turn, request: &Request) -> Result<(String, Card), &'static str> {
    let id = wire::text(argument(request, "id"));
    let card = turn.state.cards.by_id.get(id).filter(|card| card.owner == turn.client(request.connection).caller);
    Ok((id.into(), card.ok_or("No such card.")?.clone()))
}

fn store(turn: &mut Turn, id: &str, card: Card) -> Value {
    let content = card.to_json(id);
    turn.state.cards.by_id.insert(id.into(), card);
    content
}

fn create(turn: &mut Turn, request: &Request) -> Outcome {
    let (is_urgent, topic) = (*argument(request, "urgent") == true, text_of(turn, request, "topic"));
    if turn.has(Switch::HasQuota) && turn.state.cards.by_id.len() >= QUOTA {
        return Err("There is no room for another card.");
    }
    if is_urgent && topic.is_none() && turn.has(Switch::ThrowsWithoutTopic) {
        return Err("Cannot read properties of undefined (reading 'trim')");
    }

    let card = Card {
        owner: turn.client(request.connection).caller,
        text: text_of(turn, request, "text").unwrap_or_default(),
        topic,
        comments: Vec::new(),
        views: 0,
        is_deleted: false,
        created_at: turn.now,
    };
    turn.state.cards.created += 1;
    let id = format!("card-{:06}", turn.state.cards.created);

    let lacks_topic = card.topic.is_none();
    let content = store(turn, &id, card);
    if is_urgent && lacks_topic && turn.has(Switch::ChecksAfterStoring) {
        return Err("An urgent card needs a topic.");
    }
    Ok(Some(content))
}

fn get(turn: &mut Turn, request: &Request) -> Outcome {
    let asked = wire::text(argument(request, "id"));
    let cached = turn.state.cards.cache.get(asked).map(|card| (asked.to_owned(), card.clone()));
    let (id, mut card) = find(turn, request).or_else(|refusal| cached.ok_or(refusal))?;

    if turn.has(Switch::CachesDeletedCards) {
        turn.state.cards.cache.insert(id.clone(), card.clone());
    }
    if turn.has(Switch::CountsViews) {
        card.views += 1;
        return Ok(Some(store(turn, &id, card)));
    }
    Ok(Some(card.to_json(&id)))
}

fn list(turn: &mut Turn, request: &Request) -> Outcome {
    let number = |name| wire::integer(argument(request, name)).map(|number| number as usize);
    let (limit, offset) = (number("limit").unwrap_or(DEFAULT_PAGE), number("offset").unwrap_or(0));

    let is_shown = |card: &Card| {
        let is_indexed = !turn.has(Switch::IndexesLate) || card.created_at + INDEXING_TIME <= turn.now;
        let is_own = card.owner == turn.client(request.connection).caller || turn.has(Switch::ListsEveryonesCards);
        is_indexed && is_own && !card.is_deleted
    };
    let mut cards: Vec<_> = turn.state.cards.by_id.iter().filter(|(_, card)| is_shown(card)).collect();
    if turn.has(Switch::OmitsNewestCard) && cards.len() > 1 {
        cards.pop();
    }

    let next = offset + limit + usize::from(turn.has(Switch::SkipsBetweenPages));
    let page: Vec<_> =
        cards.iter().skip(offset).take(limit).map(|(id, card)| json!({"id": id, "text": card.text})).collect();
    Ok(Some(json!({"cards": page, "next_offset": (offset + limit < cards.len()).then_some(next)})))
}

fn update(turn: &mut Turn, request: &Request) -> Outcome {
    let (id, mut card) = find(turn, request)?;
    if turn.has(Switch::WipesTopic) {
        card.topic = None;
    }

    card.text = text_of(turn, request, "text").unwrap_or(card.text);
    card.topic = text_of(turn, request, "topic").or(card.topic);
    Ok(Some(store(turn, &id, card)))
}

fn append(turn: &mut Turn, request: &Request) -> Outcome {
    let (id, mut card) = find(turn, request)?;
    let comment = text_of(turn, request, "comment").unwrap_or_default();
    if turn.has(Switch::CommentReplacesText) {
        card.text.clone_from(&comment);
    }
    card.comments.push(comment);

    if turn.has(Switch::StoresLate) {
        turn.schedule(STORING_TIME, Job::Cards(request.clone(), Work::Store(id, card)));
        return Ok(None);
    }
    Ok(Some(store(turn, &id, card)))
}

fn delete(turn: &mut Turn, request: &Request) -> Outcome {
    let found = find(turn, request);

    // The lock is not given back on the way out with an error.
    let was_created = argument(request, "id").as_str().is_some_and(|id| id.starts_with("card-"));
    turn.state.cards.is_locked |= found.is_err() && was_created && turn.has(Switch::KeepsLock);

    let (id, card) = found?;
    if turn.has(Switch::DeletesSoftly) {
        store(turn, &id, Card { is_deleted: true, ..card });
    } else {
        turn.state.cards.by_id.remove(&id);
    }
    Ok(Some(json!({"deleted": id})))
}

fn export(turn: &mut Turn, request: &Request) -> Outcome {
    if turn.has(Switch::BlocksWhileExporting) {
        turn.state.cards.busy_until = turn.now + EXPORT_TIME;
    }
    turn.schedule(EXPORT_TIME, Job::Cards(request.clone(), Work::FinishExport));
    Ok(None)
}
