//! The data of a small application: cards with a text, a topic and comments. Only some faults and variations have it.

use crate::Caller;
use serde_json::{Value, json};
use std::{collections::BTreeMap, time::Duration};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Cards {
    pub by_id: BTreeMap<String, Card>,
    pub created: u32,
    /// What `card_get` has served.
    pub cache: BTreeMap<String, Card>,
    pub is_locked: bool,
    pub busy_until: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Card {
    pub owner: Caller,
    pub text: String,
    pub topic: Option<String>,
    pub comments: Vec<String>,
    pub views: u32,
    pub is_deleted: bool,
    pub created_at: Duration,
}

impl Card {
    pub fn to_json(&self, id: &str) -> Value {
        let Self { text, topic, comments, views, is_deleted, .. } = self;
        json!({"id": id, "text": text, "topic": topic, "comments": comments, "views": views, "deleted": is_deleted})
    }
}

/// What the application has put off for a request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Work {
    Begin,
    /// Stores the card under this id, and answers.
    Store(String, Card),
    FinishExport,
}
