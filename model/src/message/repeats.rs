//! Finds keys that occur twice in an object. A parsed message has lost them, so this reads its bytes again.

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
    /// Whether parsing has dropped a member because its key came twice. This is far cheaper than finding the key.
    pub fn has_lost_members(&self) -> bool {
        let members_written = limits::punctuation(&self.bytes).filter(|byte| *byte == b':').count();
        members_written > count_members(self.value())
    }
}

/// The first repeated key in any object whose pointer `is_picked` accepts.
pub(crate) fn find(frame: &Frame, is_picked: fn(&str) -> bool) -> Option<Repeat> {
    if !frame.has_lost_members() {
        return None;
    }
    let mut search = Search { is_picked, pointer: String::new(), found: None };
    // A repeat that comes before a syntax error still counts.
    search.deserialize(&mut serde_json::Deserializer::from_slice(&frame.bytes)).ok();
    search.found
}

/// The members of all objects in a value.
fn count_members(value: &Value) -> usize {
    let in_members: usize = wire::members(value).map(|(_, member)| 1 + count_members(member)).sum();
    let in_items: usize = wire::items(value).iter().map(count_members).sum();
    in_members + in_items
}

/// Reads JSON without keeping it, and knows the pointer of the value that it is at.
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

/// Declares visitor methods that ignore their scalar.
macro_rules! ignore_scalars {
    ($($visit:ident($($scalar:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Search {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("JSON")
    }

    ignore_scalars! { visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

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
            if let Some(key) = keys.replace(key)
                && self.found.is_none()
                && (self.is_picked)(&self.pointer)
            {
                self.found = Some(Repeat { object: self.pointer.clone(), key });
            }
        }
        Ok(())
    }
}
