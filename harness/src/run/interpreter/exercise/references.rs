//! Guesses which slots of a tool name a thing, and which tool makes such things.

use super::Lessons;
use crate::{run::Offer, values::Slot};
use mcproof_model::{
    naming::says,
    things::{Purpose, field_of, is_id_name, is_key_name, leaves, marked, nouns},
    wire,
};
use serde_json::Value;
use std::rc::Rc;

/// Something that a call has made.
#[derive(Clone)]
pub struct Thing {
    pub maker: Rc<Offer>,
    /// The arguments of that call, as a step spells them.
    pub arguments: Value,
    pub id: Option<String>,
}

impl Thing {
    /// The value that it was given in a field of this name.
    pub fn field(&self, name: &str) -> Option<&Value> {
        leaves(&self.arguments).into_iter().find(|(pointer, _)| field_of(pointer) == name).map(|(_, value)| value)
    }

    /// The token of a text that it was given, other than a name.
    pub fn token(&self) -> Option<String> {
        let texts = leaves(&self.arguments).into_iter().map(|(_, value)| wire::text(value));
        let longest = texts.filter(|text| !text.contains('/') || text.contains(' ')).max_by_key(|text| text.len())?;
        marked::tokens(longest).next().map(|token| token.to_string())
    }
}

/// How a slot names a thing.
#[derive(Clone, PartialEq)]
pub enum Reference {
    Id,
    /// By what its maker was given in this field.
    Key(String),
}

/// The allowed tools, and what is known of them.
#[derive(Clone, Copy)]
pub struct Shelf<'a> {
    pub tools: &'a [Rc<Offer>],
    pub lessons: &'a Lessons,
}

impl<'a> Shelf<'a> {
    pub fn makers(self) -> impl Iterator<Item = &'a Rc<Offer>> {
        let has_made = move |offer: &Offer| self.lessons.get(&offer.name).is_some_and(|lesson| !lesson.kind.is_empty());
        self.tools.iter().filter(move |offer| offer.tool.purpose == Purpose::Creates || offer.tool.stores() || has_made(offer))
    }

    fn kind_of(self, maker: &'a Offer) -> Vec<&'a String> {
        match self.lessons.get(&maker.name).filter(|lesson| !lesson.kind.is_empty()) {
            Some(lesson) => lesson.kind.iter().collect(),
            // What `add_note_to_book` makes is a note.
            None if says(&maker.name, "to for in on") => maker.tool.nouns.iter().take(1).collect(),
            None => maker.tool.nouns.iter().collect(),
        }
    }

    /// Whether things are picked by what they were given in this slot.
    pub fn is_key(self, slot: &Slot) -> bool {
        let name = slot.name();
        let picks = |offer: &Rc<Offer>| matches!(offer.tool.purpose, Purpose::Reads | Purpose::Deletes) && offer.tool.requires(name);
        let is_named_so = is_id_name(name) || is_key_name(name) && !self.gives_ids_only();

        slot.is_needed && !slot.is_closed && (slot.roles.is_surely_path() || is_named_so || self.tools.iter().any(picks))
    }

    /// Whether no tool picks a thing by its name.
    fn gives_ids_only(self) -> bool {
        let takes_name = |offer: &Rc<Offer>| offer.slots().iter().any(|slot| slot.is_needed && is_key_name(slot.name()));
        !self.tools.iter().filter(|offer| offer.tool.purpose != Purpose::Creates).any(takes_name)
    }

    /// How this slot of this tool would name a thing of that maker.
    pub fn reference(self, user: &Offer, slot: &Slot, maker: &'a Offer) -> Option<Reference> {
        let name = slot.name();
        if slot.is_closed || user.tool.paging.has(name) || says(name, "new") {
            return None;
        }

        let is_id = is_id_name(name);
        let own = nouns(name);
        let is_only_maker = self.makers().count() == 1;
        let kind = self.kind_of(maker);

        // A slot that is only called `id` or `name` is for the kind of thing that its tool is named for.
        let is_of_kind = if own.is_empty() {
            let is_other_maker = user.tool.purpose == Purpose::Creates && user.name != maker.name;
            let is_named_so = user.tool.nouns.iter().any(|noun| kind.contains(&noun));
            let is_named_for_none = !self.makers().any(|other| user.tool.nouns.iter().any(|noun| self.kind_of(other).contains(&noun)));
            if is_other_maker { is_id && is_named_for_none } else { is_named_so || is_only_maker || is_named_for_none && user.tool.reads() }
        } else {
            own.last().is_some_and(|noun| kind.contains(&noun)) || is_id && is_only_maker && user.name != maker.name
        };

        let mut keys = maker.slots().iter().filter(|key| self.is_key(key));
        let is_same_path = |key: &Slot| key.roles.is_surely_path() && slot.roles.is_surely_path() && !says(name, "destination dest target to output");
        if let Some(key) = keys.clone().find(|key| key.name() == name).filter(|key| !is_id || key.is_text && is_of_kind) {
            let is_for_it = is_of_kind || !own.is_empty() || key.roles.is_surely_path();
            return is_for_it.then(|| Reference::Key(name.into()));
        }
        if let Some(key) = keys.clone().find(|key| is_same_path(key)) {
            return Some(Reference::Key(key.name().into()));
        }
        if !is_of_kind || !(is_id || is_key_name(name) || own.len() == 1 && kind.contains(&&own[0]) && slot.is_needed && !says(name, "text content body title")) {
            return None;
        }

        match keys.find(|key| !is_id_name(key.name())) {
            Some(key) if !is_id && !says(name, "slug number no code ref") => Some(Reference::Key(key.name().into())),
            _ if is_id || !says(name, "name names") => Some(Reference::Id),
            _ => None,
        }
    }

    /// The tool that makes what this slot needs. One that creates is likelier than one that has only given out an id.
    pub fn maker_for(self, user: &Offer, slot: &Slot) -> Option<(&'a Rc<Offer>, Reference)> {
        let others = self.makers().filter(|maker| maker.name != user.name);
        let candidates = others.filter_map(|maker| Some((maker, self.reference(user, slot, maker)?)));

        // A tool that makes things of its own does not take another's key for one of them.
        let makes = user.tool.purpose == Purpose::Creates || user.tool.stores();
        let is_own_key = |reference: &Reference| makes && *reference == Reference::Key(slot.name().into()) || makes && slot.roles.is_surely_path();
        candidates.filter(|(_, reference)| !is_own_key(reference)).min_by_key(|(maker, _)| (maker.slots().iter().filter(|slot| slot.is_needed && is_id_name(slot.name())).count(), !maker.tool.stores()))
    }

    /// Whether a call of the tool can be about a thing of that maker.
    pub fn uses(self, user: &Offer, maker: &'a Offer) -> bool {
        user.slots().iter().any(|slot| slot.is_needed && self.reference(user, slot, maker).is_some())
    }
}

/// The value by which the slot names the thing.
pub fn value_for(reference: &Reference, slot: &Slot, thing: &Thing) -> Option<Value> {
    match reference {
        Reference::Key(field) => thing.field(field).cloned(),
        Reference::Id if slot.is_text => thing.id.as_deref().map(|id| mcproof_scenarios::variables::escape(id).into()),
        Reference::Id => thing.id.as_ref()?.parse::<i64>().ok().map(Value::from),
    }
}
