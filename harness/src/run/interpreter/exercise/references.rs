//! Guesses which slots of a tool name a thing, and which tool makes such things.

use super::{Lessons, bench::Call};
use crate::{run::Offer, values::Slot};
use mcproof_model::{
    naming::says,
    things::{Answer, NewId, Purpose, are_akin, field_of, is_id_name, is_key_name, leaves, marked, nouns},
    wire,
};
use mcproof_scenarios::variables::escape;
use serde_json::Value;
use std::rc::Rc;

/// A slot with one of these words takes what is to be found in a thing's text.
pub const SEARCHES: &str = "query q search keyword term";
pub const FINDS: &str = "old find";
/// A slot with one of these words names no thing.
const CONTENTS: &str = "text content body message description";

/// Something that a call has made.
#[derive(Clone)]
pub struct Thing {
    pub maker: Rc<Offer>,
    /// The arguments of that call, as a step spells them.
    pub arguments: Value,
    pub id: Option<String>,
}

impl Thing {
    /// What a call has made, if it has succeeded.
    pub fn of(call: Call, answer: &Answer) -> Option<Self> {
        let Call { offer, arguments } = call;
        let id = NewId::find(&offer.tool, &arguments, answer).map(|id| id.text);
        answer.is_served().then_some(Self { maker: offer, arguments, id })
    }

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
        self.tools
            .iter()
            .filter(move |offer| offer.tool.purpose == Purpose::Creates || offer.tool.stores() || has_made(offer))
    }

    /// The nouns for what the tool makes.
    pub fn kind_of<'m>(self, maker: &'m Offer) -> Vec<&'m String>
    where
        'a: 'm,
    {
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
        if !slot.is_needed || slot.is_closed || says(name, CONTENTS) {
            return false;
        }

        let mut users = self.tools.iter().filter(|offer| offer.tool.purpose != Purpose::Creates);
        let picks_by_it = |offer: &Rc<Offer>| {
            let is_picker = matches!(offer.tool.purpose, Purpose::Reads | Purpose::Deletes);
            let takes_a_key = offer.slots().iter().any(|slot| slot.is_needed && is_key_name(slot.name()));
            is_picker && offer.tool.requires(name) || is_key_name(name) && takes_a_key
        };
        slot.roles.is_surely_path() || is_id_name(name) || users.any(picks_by_it)
    }

    /// Whether the slot of this tool seems to be for the kind of thing that the maker makes.
    fn is_of_kind(self, user: &Offer, slot: &Slot, maker: &Offer) -> bool {
        let (is_id, kind) = (is_id_name(slot.name()), self.kind_of(maker));
        let is_only_maker = self.makers().count() == 1;

        if let Some(noun) = nouns(slot.name()).last() {
            return kind.iter().any(|known| are_akin(known, noun)) || is_id && is_only_maker && user.name != maker.name;
        }

        // A slot that is only called `id` or `name` is for the kind of thing that its tool is named for.
        let is_named_for_none = !self.makers().any(|other| user.tool.is_akin_to(self.kind_of(other)));
        if user.tool.purpose == Purpose::Creates && user.name != maker.name {
            return is_id && (is_named_for_none || user.tool.is_akin_to(kind));
        }
        user.tool.is_akin_to(kind) || is_only_maker || is_named_for_none && user.tool.reads()
    }

    /// How this slot of this tool would name a thing of that maker.
    pub fn reference(self, user: &Offer, slot: &Slot, maker: &Offer) -> Option<Reference> {
        let name = slot.name();
        if slot.is_closed || user.tool.paging.has(name) || says(name, "new") {
            return None;
        }

        let (is_id, is_of_kind) = (is_id_name(name), self.is_of_kind(user, slot, maker));
        let keys: Vec<_> = maker.slots().iter().filter(|key| self.is_key(key)).collect();
        let by = |key: &Slot| Some(Reference::Key(key.name().into()));

        // The maker takes such a value too, and is where it comes from unless it is another thing's id.
        if let Some(key) = keys.iter().find(|key| key.name() == name && (!is_id || key.is_text && is_of_kind)) {
            let is_specific = is_key_name(name) && !nouns(name).is_empty() || key.roles.is_surely_path();
            return if is_of_kind || is_specific || user.tool.is_akin_to(self.kind_of(maker)) { by(key) } else { None };
        }

        let is_source = slot.roles.is_surely_path() && !says(name, "destination dest target to output");
        if let Some(path) = keys.iter().find(|key| is_source && key.roles.is_surely_path()) {
            return by(path);
        }

        let is_bare_noun = slot.is_needed && nouns(name).len() == 1 && !says(name, CONTENTS);
        if !is_of_kind || !(is_id || is_key_name(name) || is_bare_noun) {
            return None;
        }
        match keys.iter().find(|key| !is_id_name(key.name())) {
            Some(key) if !is_id && !says(name, "number no code ref") => by(key),
            _ if says(name, "name names") => None,
            _ => Some(Reference::Id),
        }
    }

    /// The tool that makes what this slot needs. The likeliest is one that needs no other thing.
    pub fn maker_for(self, user: &Offer, slot: &Slot) -> Option<(&'a Rc<Offer>, Reference)> {
        // A tool that makes things of its own does not take another's key for one of them.
        let makes = user.tool.purpose == Purpose::Creates || user.tool.stores();
        let is_own_key = |maker: &Offer, reference: &Reference| {
            let is_same_kind = self.kind_of(user).last() == self.kind_of(maker).last();
            makes && (slot.roles.is_surely_path() || is_same_kind && *reference == Reference::Key(slot.name().into()))
        };
        let ids_needed =
            |maker: &Offer| maker.slots().iter().filter(|slot| slot.is_needed && is_id_name(slot.name())).count();

        let others = self.makers().filter(|maker| maker.name != user.name);
        let candidates = others.filter_map(|maker| Some((maker, self.reference(user, slot, maker)?)));
        let likely = candidates.filter(|(maker, reference)| !is_own_key(maker, reference));
        likely.min_by_key(|(maker, _)| (ids_needed(maker), !maker.tool.stores()))
    }

    /// The makers of the things that every call of the tool needs.
    pub fn needs(self, user: &Offer) -> Vec<Rc<Offer>> {
        let needed = user.slots().iter().filter(|slot| slot.is_needed);
        let mut makers: Vec<_> = needed.filter_map(|slot| Some(self.maker_for(user, slot)?.0.clone())).collect();
        makers.dedup_by(|one, other| one.name == other.name);
        makers
    }

    /// Whether a call of the tool can be about a thing of that maker.
    pub fn uses(self, user: &Offer, maker: &Offer) -> bool {
        user.slots().iter().any(|slot| slot.is_needed && self.reference(user, slot, maker).is_some())
    }
}

/// The value by which the slot names the thing.
pub fn value_for(reference: &Reference, slot: &Slot, thing: &Thing) -> Option<Value> {
    match reference {
        Reference::Key(field) => thing.field(field).cloned(),
        Reference::Id if slot.is_text => thing.id.as_deref().map(|id| escape(id).into()),
        Reference::Id => thing.id.as_ref()?.parse::<i64>().ok().map(Value::from),
    }
}
