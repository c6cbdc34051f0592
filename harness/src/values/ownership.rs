//! Keeps a tool that may destroy data away from the user's own, on a server that cannot be reset.
//!
//! Such a tool gets only the ids of things that this run has created, and values that name nothing.

use super::safety::{MARK, NO_SUCH_NUMBER, SCRATCH};
use mcproof_model::{
    naming::{self, words},
    wire,
};
use serde_json::Value;
use std::collections::VecDeque;

const CREATING_VERBS: &[&str] = &["create", "add", "new", "insert", "make", "register"];
/// A tool with one of these words in its name may return a thing that existed before.
const FINDING_WORDS: &[&str] = &["get", "find", "or", "ensure", "upsert", "list", "search"];
/// So may a tool with one of these: `add_tag_to_note` returns the note.
const PREPOSITIONS: &[&str] = &["to", "from", "on", "in"];
/// The name of an id ends in one of these words.
const ID_NAMES: &[&str] = &["id", "ids", "uuid", "uuids", "guid", "handle"];
/// A parameter that ends in one of these may name a thing too, but the caller may also be free to choose its value.
const KEY_NAMES: &[&str] = &["name", "key", "slug", "number", "index", "ref", "title"];
/// How many created things are remembered.
const MAX_CREATED: usize = 64;

/// The nouns in a name, in the singular: `delete_notes_by_id` has only `note`.
fn nouns(name: &str) -> Vec<String> {
    let is_noun = |word: &String| {
        let is_listed = [CREATING_VERBS, ID_NAMES, KEY_NAMES].iter().any(|list| list.contains(&word.as_str()));
        !is_listed && word != "by" && naming::intent(word).is_none()
    };
    words(name).filter(is_noun).map(|word| word.trim_end_matches('s').to_owned()).collect()
}

fn ends_in_one_of(name: &str, list: &[&str]) -> bool {
    words(name).last().is_some_and(|last| list.contains(&last.as_str()))
}

fn has_one_of(text: &str, list: &[&str]) -> bool {
    words(text).any(|word| list.contains(&word.as_str()))
}

/// A tool that may destroy data.
#[derive(Clone, Debug)]
pub struct Destroyer {
    name: String,
    /// Its name or its annotations say that it destroys. A tool without annotations only might.
    is_explicit: bool,
}

impl Destroyer {
    /// Returns `None` if the tool is annotated as harmless, and its name does not contradict that.
    pub fn of(tool: &Value) -> Option<Self> {
        let name = wire::text(&tool["name"]);
        let hints = &tool["annotations"];

        let name_says_so = naming::may_destroy(name);
        let is_marked_harmless = hints["readOnlyHint"] == true || hints["destructiveHint"] == false;
        if is_marked_harmless && !name_says_so {
            return None;
        }

        Some(Self { name: name.into(), is_explicit: name_says_so || hints["destructiveHint"] == true })
    }

    /// What one of the tool's parameters may be given. `owner` is the name of the tool or of the object that the
    /// parameter belongs to.
    pub fn ownership_of(&self, parameter: &str, owner: &str) -> Ownership {
        let is_id = ends_in_one_of(parameter, ID_NAMES);
        let kind = [parameter, owner, &self.name].into_iter().map(nouns).find(|nouns| !nouns.is_empty());

        Ownership {
            kind: kind.unwrap_or_default(),
            names_a_thing: is_id || ends_in_one_of(parameter, KEY_NAMES),
            may_be_made_up: !(is_id && self.is_explicit),
        }
    }
}

/// What one parameter of a [`Destroyer`] may be given.
#[derive(Clone, Debug)]
pub struct Ownership {
    /// The nouns for the kind of thing that the parameter would name. The kind matters, because the id of a new note
    /// may also be the id of an existing user.
    kind: Vec<String>,
    /// The parameter's name says that it picks the thing, so a call without it could affect all things.
    pub names_a_thing: bool,
    may_be_made_up: bool,
}

impl Ownership {
    /// Whether a value that mcproof has made up is sure to name none of the user's data.
    pub fn allows_made_up(&self, value: &Value) -> bool {
        let names_nothing = match value {
            Value::String(text) => text.contains(MARK) || text.contains(SCRATCH),
            other => *other == NO_SUCH_NUMBER,
        };
        self.may_be_made_up && names_nothing
    }
}

/// The things that this run has created, newest first.
#[derive(Debug, Default)]
pub struct Created(VecDeque<CreatedThing>);

#[derive(Debug)]
struct CreatedThing {
    /// The nouns in the name of the tool that created it.
    kind: Vec<String>,
    id: Value,
}

impl Created {
    /// Takes the id from a tool's result, if the tool creates things and the id clearly belongs to the new thing.
    pub fn learn(&mut self, tool: &str, result: &Value, is_known: impl Fn(&Value) -> bool) {
        if !has_one_of(tool, CREATING_VERBS) || has_one_of(tool, FINDING_WORDS) || has_one_of(tool, PREPOSITIONS) {
            return;
        }

        let kind = nouns(tool);
        if let Some(id) = id_in_result(result, &kind)
            && !is_known(&id)
        {
            self.0.truncate(MAX_CREATED - 1);
            self.0.push_front(CreatedThing { kind, id });
        }
    }

    /// The ids that a parameter may be given.
    pub fn ids<'a>(&'a self, ownership: &'a Ownership) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(|thing| thing.kind.last() == ownership.kind.last()).map(|thing| &thing.id)
    }
}

fn id_in_result(result: &Value, kind: &[String]) -> Option<Value> {
    if let Some(structured) = result.get("structuredContent") {
        return id_in_json(structured, kind);
    }

    let text = wire::text(&result["content"][0]["text"]);
    match serde_json::from_str(text) {
        Ok(json) => id_in_json(&json, kind),
        Err(_) => id_in_sentence(text),
    }
}

fn id_in_json(json: &Value, kind: &[String]) -> Option<Value> {
    match json {
        Value::Number(_) => return Some(json.clone()),
        Value::String(text) => return id_in_sentence(text),
        _ => {}
    }

    let is_own_id = |name: &str| ends_in_one_of(name, ID_NAMES) && (nouns(name).is_empty() || nouns(name) == kind);
    if let Some((_, id)) = wire::members(json).find(|(name, _)| is_own_id(name)) {
        return if id.is_string() || id.is_number() { Some(id.clone()) } else { None };
    }

    // SDKs wrap a result in `result`, and authors wrap it in the name of the thing.
    let is_wrapper = |name: &str| ["result", "data"].contains(&name) || nouns(name) == kind;
    let (_, inner) = wire::members(json).find(|(name, _)| is_wrapper(name))?;
    id_in_json(inner, kind)
}

/// The only word with a digit in a sentence such as "Created note 7." A count, as in "You have 7 notes", is not an id.
fn id_in_sentence(text: &str) -> Option<Value> {
    let words: Vec<_> = text.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric())).collect();

    let mut with_digits = words.iter().enumerate().filter(|(_, word)| word.contains(|c: char| c.is_ascii_digit()));
    let (index, id) = with_digits.next()?;
    if with_digits.next().is_some() {
        return None;
    }

    let is_count = id.parse::<u64>().is_ok() && words.get(index + 1).is_some_and(|next| next.ends_with('s'));
    let announces_id = words.len() == 1 || has_one_of(text, &["created", "added", "id"]);
    if is_count || !announces_id {
        return None;
    }
    Some((*id).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn ids_after(creator: &str, result: Value, destroyer: &str, parameter: &str) -> Vec<Value> {
        let mut created = Created::default();
        created.learn(creator, &result, |id| id == "seen-1");
        let ownership = Destroyer::of(&json!({"name": destroyer})).unwrap().ownership_of(parameter, destroyer);
        created.ids(&ownership).cloned().collect()
    }

    fn saying(text: &str) -> Value {
        json!({"content": [{"type": "text", "text": text}]})
    }

    #[test]
    fn the_new_things_id_is_found_in_data_and_in_a_sentence() {
        let wrapped = json!({"structuredContent": {"note": {"folder_id": 1, "id": 7}}});
        assert_eq!(ids_after("create_note", wrapped, "delete_notes", "ids"), [7]);
        assert_eq!(ids_after("noteAdd", saying(r#"{"noteId": "n-7"}"#), "purge", "note_id"), ["n-7"]);
        assert_eq!(ids_after("add_note", saying("Created note #7."), "remove_note", "id"), ["7"]);
    }

    #[test]
    fn no_other_id_counts_as_created() {
        let none = [Value::Null; 0];
        assert_eq!(ids_after("create_note", saying(r#"{"id": 7}"#), "delete_user", "id"), none);
        assert_eq!(ids_after("create_note", saying(r#"{"id": 7}"#), "delete_note", "owner_id"), none);
        assert_eq!(ids_after("create_note", saying(r#"{"folder_id": 7}"#), "delete_note", "id"), none);
        assert_eq!(ids_after("create_note", saying(r#"{"id": "seen-1"}"#), "delete_note", "id"), none);
        assert_eq!(ids_after("create_note", saying("Added. You have 7 notes."), "delete_note", "id"), none);
        assert_eq!(ids_after("get_or_create_note", saying(r#"{"id": 7}"#), "delete_note", "id"), none);
        assert_eq!(ids_after("list_notes", saying(r#"{"id": 7}"#), "delete_note", "id"), none);
    }
}
