//! Keys that occur twice in an object. A parsed message has lost them, so this reads its bytes again.

use crate::{Frame, limits, wire};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use std::collections::HashSet;

pub(crate) struct Repeat {
    /// The pointer to the object.
    pub object: String,
    pub key: String,
}

impl Frame {
    /// Whether its bytes have members that its value lacks. That is far cheaper to tell than where they are.
    pub fn has_lost_members(&self) -> bool {
        limits::punctuation(&self.bytes).filter(|byte| *byte == b':').count() > members(self.value())
    }
}

/// The first repeat in an object whose pointer is picked.
pub(crate) fn find(frame: &Frame, is_picked: fn(&str) -> bool) -> Option<Repeat> {
    let mut search = Search { is_picked, pointer: String::new(), found: None };
    if frame.has_lost_members() {
        _ = search.deserialize(&mut serde_json::Deserializer::from_slice(&frame.bytes));
    }
    search.found
}

fn members(value: &Value) -> usize {
    let own = wire::members(value).map(|(_, member)| 1 + members(member));
    own.chain(wire::items(value).iter().map(members)).sum()
}

struct Search {
    is_picked: fn(&str) -> bool,
    pointer: String,
    found: Option<Repeat>,
}

impl Search {
    fn within<T>(&mut self, step: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.pointer.len();
        self.pointer += &wire::pointer_step(step);
        let outcome = read(self);
        self.pointer.truncate(length);
        outcome
    }
}

impl<'de> DeserializeSeed<'de> for &mut Search {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($visit:ident($($scalar:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Search {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("JSON")
    }

    pass_over! { visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<(), S::Error> {
        let mut index = 0;
        while self.within(&index.to_string(), |search| items.next_element_seed(search))?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        let mut keys = HashSet::new();
        while let Some(key) = members.next_key::<String>()? {
            self.within(&key, |search| members.next_value_seed(search))?;
            if let Some(key) = keys.replace(key).filter(|_| self.found.is_none() && (self.is_picked)(&self.pointer)) {
                self.found = Some(Repeat { object: self.pointer.clone(), key });
            }
        }
        Ok(())
    }
}
