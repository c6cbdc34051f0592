//! Finds the id that an answer gives to a new thing, and says how a scenario can save it.

use super::{Answer, Tool, exchange::leaves, is_id_name, marked, nouns};
use crate::{
    naming::{is_among, says},
    wire,
};
use serde_json::Value;

/// Members that name a thing where it has no id.
const OTHER_IDS: &str = "slug number key ref code";
/// In prose, an id may follow one of these.
const ID_WORDS: &str = "id number no uuid as is";
/// An id of this length cannot be mistaken for that of another kind of thing.
const DISTINCTIVE_LENGTH: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct NewId {
    pub text: String,
    /// The kind of thing, as far as the words beside the id say it.
    pub nouns: Vec<String>,
    /// Where in the result it is. The pointer may lead into text that holds JSON.
    pub pointer: String,
    /// For an id inside a sentence: a regular expression whose group is the id.
    pub pattern: Option<String>,
    /// The JSON has it as a number.
    pub is_number: bool,
}

/// An id is the same whether it is written as a number or as text.
pub fn id_as_text(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), Into::into)
}

pub fn is_distinctive(id: &str) -> bool {
    id.len() >= DISTINCTIVE_LENGTH && id.parse::<u64>().is_err()
}

impl NewId {
    /// The cursor for the next page, which a fresh server may also give in another form.
    pub fn of_next_page(tool: &Tool, answer: &Answer) -> Option<Self> {
        let (parameter, _) = tool.paging.position.as_ref()?;
        let next = answer.next_position()?;

        let is_there = |(pointer, leaf): &(String, &Value)| **leaf == next && says(pointer, "next cursor continuation");
        let (pointer, pattern) = match leaves(&answer.json).into_iter().find(is_there) {
            Some((pointer, _)) => (format!("{}{pointer}", answer.root), None),
            None => ("/content/0/text".into(), Some(r"(?s).*cursor[^\w+/-]+([\w+/=-]+)".into())),
        };
        Some(Self { text: id_as_text(&next), nouns: nouns(parameter), pointer, pattern, is_number: next.is_number() })
    }

    pub fn find(tool: &Tool, arguments: &Value, answer: &Answer) -> Option<Self> {
        if !answer.is_served() {
            None
        } else if answer.json.is_null() {
            in_prose(tool, arguments, &answer.text)
        } else {
            in_json(tool, arguments, answer)
        }
    }
}

fn in_json(tool: &Tool, arguments: &Value, answer: &Answer) -> Option<NewId> {
    let name_of = |pointer: &str| pointer.rsplit('/').next().unwrap_or_default().to_owned();

    // A lower rank is a likelier id.
    let rank = |pointer: &str, value: &Value| {
        let name = name_of(pointer);
        let is_scalar = value.is_number() || value.as_str().is_some_and(|text| !text.is_empty());
        if !is_scalar || arguments.get(&name).is_some() || answer.root.is_empty() {
            return None;
        }

        let is_own = nouns(&name).iter().all(|noun| tool.nouns.contains(noun));
        let kind = match (is_id_name(&name), is_own) {
            (true, true) => 0,
            (true, false) => 2,
            _ if is_among(&name, OTHER_IDS) || pointer == "/result" => 1,
            _ => return None,
        };
        Some((pointer.matches('/').count(), kind))
    };

    let ranked = leaves(&answer.json).into_iter().filter_map(|(pointer, id)| Some((rank(&pointer, id)?, pointer, id)));
    let (_, pointer, id) = ranked.min_by_key(|(rank, ..)| *rank)?;
    Some(NewId {
        text: id_as_text(id),
        nouns: if is_id_name(&name_of(&pointer)) { nouns(&name_of(&pointer)) } else { Vec::new() },
        pointer: format!("{}{pointer}", answer.root),
        pattern: None,
        is_number: id.is_number(),
    })
}

/// A word of a sentence, with the signs that stand before it.
struct Word<'a> {
    lead: &'a str,
    text: &'a str,
}

fn words_of(mut text: &str) -> Vec<Word<'_>> {
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    let mut words = Vec::new();

    while let Some(start) = text.find(is_in_word) {
        let (lead, rest) = text.split_at(start);
        let (word, after) = rest.split_at(rest.find(|character| !is_in_word(character)).unwrap_or(rest.len()));
        words.push(Word { lead, text: word });
        text = after;
    }
    words
}

fn in_prose(tool: &Tool, arguments: &Value, text: &str) -> Option<NewId> {
    // Marked text that the answer repeats has digits of its own.
    let mut text = text.to_owned();
    for (_, sent) in leaves(arguments) {
        if let Some(token) =
            sent.as_str().and_then(|sent| marked::tokens(sent).next()).filter(|_| wire::text(sent).contains(' '))
        {
            text = text.replace(wire::text(sent), &token.to_string());
        }
    }

    let words = words_of(text.lines().find(|line| line.contains(|c: char| c.is_ascii_digit()))?);
    let given: Vec<_> = leaves(arguments).into_iter().map(|(pointer, value)| (pointer, id_as_text(value))).collect();
    let before = |index: usize| index.checked_sub(1).map_or("", |index| words[index].text);

    // A lower rank is a likelier id.
    let rank = |index: usize| {
        let Word { lead, text } = words[index];
        let is_date = text.len() == "2024-02-29".len() && text.matches('-').count() == 2;
        if !text.contains(|c: char| c.is_ascii_digit()) || is_date {
            return None;
        }

        let previous = nouns(before(index));
        let is_named = |kind: &[String]| previous.first().is_some_and(|noun| kind.contains(noun));
        if !previous.is_empty() && given.iter().any(|(pointer, value)| value == text && is_named(&nouns(pointer))) {
            return None;
        }

        let is_announced = lead.ends_with('#') || is_among(&before(index).to_lowercase(), ID_WORDS);
        let is_count = words.get(index + 1).is_some_and(|next| next.lead == " " && next.text.ends_with('s'));
        let is_echo = given.iter().any(|(_, value)| value == text);
        if is_named(&tool.nouns) {
            Some(0)
        } else if is_announced || is_distinctive(text) && !is_echo {
            Some(1)
        } else {
            // A sentence often begins with the thing: "Loan 3 is due in May."
            (!is_count && (index == 1 || !is_echo)).then_some(2)
        }
    };

    let (_, index) = (0..words.len()).filter_map(|index| Some((rank(index)?, index))).min()?;
    let Word { lead, text } = words[index];

    // Marked text is another in each run, so a pattern cannot hold on to it.
    let is_after_marked_text = marked::tokens(before(index)).next().is_some();
    let context = if is_after_marked_text { lead.to_owned() } else { format!("{}{lead}", before(index)) };
    let shape = if text.parse::<u64>().is_ok() { r"\d+" } else { r"[\w-]+" };

    Some(NewId {
        text: text.into(),
        nouns: if is_after_marked_text || is_among(before(index), ID_WORDS) {
            Vec::new()
        } else {
            nouns(before(index))
        },
        pointer: "/content/0/text".into(),
        pattern: Some(format!("{}({shape})", regex_syntax::escape(&context))),
        is_number: false,
    })
}
