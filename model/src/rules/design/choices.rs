//! Finds a closed list of values in the prose about a parameter. A list that may be one of examples draws no advice.

use super::{Listed, descriptions::variants};
use crate::{
    complaints::mentions,
    naming,
    rule::prelude::*,
    rules::Judge,
    wire::{self, text},
};
use Piece::*;
use foldhash::HashMap;
use serde_json::Value;

/// Characters of a description that are read.
const MAX_PROSE: usize = 1500;
/// Bytes of one value.
const MAX_VALUE: usize = 30;
/// Characters of a parameter's name that a finding keeps.
const MAX_PARAMETER_NAME: usize = 60;

/// Words that announce all the values there are.
const CUES: &str = "one of|valid values|allowed values|possible values|accepted values|supported values|\
    available values|valid options|options are|options:|choices are|choices:|可选值|可选项|可选:|取值范围|取值|枚举值|\
    選択肢|valeurs possibles|valores posibles|valores permitidos|mögliche werte|erlaubte werte|допустимые значения";
/// Words that leave a list open, or let one value hold several.
const OPENINGS: &str = "e.g|eg.|example|such as| like |etc|...|…|includ|usually|typically|common|custom| any | other |\
    separated|combin|如|等|分隔|其他|など|例|ejemplo|exemple|z.b|beispiel|например";
/// Names of parameters that are seldom free text.
const CHOICE_NAMES: &str = "mode type kind format order sort direction unit units status state level priority method \
    action operation scope visibility period interval style severity";
/// Other languages' punctuation and connectives, as those that the lexer knows.
const SPELLINGS: &[(&str, &str)] = &[
    ("或者|或|または| oder | ou | или ", " or "),
    ("、|，|/| and ", ","),
    ("。|；|;|之一|defaults|default|默认", "."),
    ("“|”|‘|’|「|」|`|'", "\""),
    ("表示|代表| means ", "="),
    ("：", ":"),
    ("（|[", "("),
    ("）|]", ")"),
];
/// Stands for any of the [`CUES`] in normalized prose.
const CUE: char = '\u{1}';

/// A token of normalized prose.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece<'a> {
    Word(&'a str),
    Quoted(&'a str),
    Comma,
    Or,
    Cue,
    Colon,
    Open,
    Close,
    Stop,
    Other,
}

pub(super) fn on_tool(judge: &mut Judge, name: &str, tool: &Value) {
    // Python's SDK leaves the `Args:` of a docstring in the tool's description.
    let docstring = text(&tool["description"]).lines().filter_map(docstring_entry).collect();
    on_object(judge, name, &tool["inputSchema"], &docstring);

    for (_, definition) in wire::members(&tool["inputSchema"]["$defs"]) {
        on_object(judge, name, definition, &HashMap::default());
    }
}

/// The name and the prose of a line such as `unit (str): celsius or fahrenheit`.
fn docstring_entry(line: &str) -> Option<(&str, &str)> {
    let (label, prose) = line.trim_start_matches([' ', '\t', '-', '*']).split_once([':', '：'])?;
    let name = label.split([' ', '(']).next()?.trim_matches('`');
    Some((name, prose))
}

pub static CHOICES: Rule = Rule {
    id: "design/choices-as-enum",
    side: Side::Server,
    levels: &[(Level::Advice, Span::ALL)],
    transports: ANY_TRANSPORT,
    clause: Clause::At("server/tools#tool"),
    need: Need::ServerThat("describes a parameter of a tool"),
    summary: "A fixed set of values is an `enum`, not a list in prose. Hosts can then hold the model to it, and SDKs \
              validate it.",
    fix: "List the values in `enum`.",
};

fn on_object(judge: &mut Judge, owner: &str, object: &Value, docstring: &HashMap<&str, &str>) {
    for (name, schema) in wire::members(&object["properties"]) {
        let subject = format!("{owner}.{}", wire::clip(name, MAX_PARAMETER_NAME));
        if let Some(prose) = schema["description"].as_str().or(docstring.get(name.as_str()).copied()) {
            let is_in_prose = is_free(schema) && lists_values(name, prose, &object["properties"]);
            Listed::tool(&subject).check(judge, &CHOICES, !is_in_prose, "A parameter lists its values in prose.");
        }

        for inner in variants(schema).chain([schema]) {
            on_object(judge, &subject, inner, &HashMap::default());
        }
    }
}

/// Whether the schema leaves a string or a number as good as open.
fn is_free(schema: &Value) -> bool {
    let has = |key| schema.get(key).is_some();
    let is_bound = ["enum", "const", "pattern", "$ref"].into_iter().any(has) || (has("minimum") && has("maximum"));
    let has_no_choices = wire::messages(&schema["type"]).iter().any(|kind| kind == "boolean" || kind == "object");
    !is_bound && !has_no_choices && variants(schema).all(is_free)
}

fn lists_values(name: &str, prose: &str, siblings: &Value) -> bool {
    let prose = wire::clip(prose, MAX_PROSE).to_lowercase();
    if mentions(&prose, OPENINGS.split('|')) {
        return false;
    }

    let prose = normalize(prose);
    let has_choice_name = naming::words(name).last().is_some_and(|last| naming::is_among(&last, CHOICE_NAMES));
    has_inline_list(&lex(&prose), has_choice_name, siblings)
        || has_bullets(&prose, has_choice_name)
        || has_numbered_meanings(&prose)
}

/// Respells the prose with the few marks that the lexer knows.
fn normalize(mut prose: String) -> String {
    let cue = CUE.to_string();
    for (spellings, replacement) in SPELLINGS.iter().copied().chain([(CUES, cue.as_str())]) {
        for spelling in spellings.split('|') {
            prose = prose.replace(spelling, replacement);
        }
    }
    prose
}

/// A list within a sentence, such as `one of: asc, desc`.
fn has_inline_list(pieces: &[Piece], has_choice_name: bool, siblings: &Value) -> bool {
    // What follows a condition holds only under it.
    let unconditional = pieces.iter().take_while(|piece| !matches!(piece, Word("if" | "when"))).count();

    (0..unconditional).any(|start| {
        let (before, rest) = pieces.split_at(start);
        ValueList::read(rest).is_some_and(|list| !list.names_only(siblings) && list.is_closed(before, has_choice_name))
    })
}

/// Two or more values that run to the end of a clause.
struct ValueList<'a> {
    values: Vec<Piece<'a>>,
    has_or: bool,
}

impl<'a> ValueList<'a> {
    /// The list that begins at the first piece, if one does.
    fn read(mut rest: &[Piece<'a>]) -> Option<Self> {
        let mut list = Self { values: Vec::new(), has_or: false };

        while let [value @ (Word(word) | Quoted(word)), after @ ..] = rest {
            if word.len() > MAX_VALUE {
                return None;
            }
            list.values.push(*value);
            rest = after;

            // A value may be explained in brackets.
            if rest.first() == Some(&Open) {
                let close = rest.iter().position(|piece| *piece == Close)?;
                rest = &rest[close + 1..];
            }

            let separators = rest.iter().take_while(|piece| matches!(piece, Comma | Or)).count();
            if separators == 0 {
                break;
            }
            list.has_or |= rest[..separators].contains(&Or);
            rest = &rest[separators..];
        }

        let ends_clause = matches!(rest.first(), None | Some(Stop | Close));
        if list.values.len() > 1 && ends_clause { Some(list) } else { None }
    }

    /// Whether all its values are the names of these parameters.
    fn names_only(&self, parameters: &Value) -> bool {
        self.values.iter().all(|value| matches!(value, Word(word) | Quoted(word) if parameters.get(word).is_some()))
    }

    /// Whether the list, after these pieces, reads as all the values there are.
    fn is_closed(&self, before: &[Piece], has_choice_name: bool) -> bool {
        let is_filler = |piece: &Piece| matches!(piece, Colon | Open | Word("are" | "is" | "the" | "following"));
        if matches!(before.iter().rfind(|piece| !is_filler(piece)), Some(Cue)) {
            return true;
        }

        let is_quoted = self.values.iter().all(|value| matches!(value, Quoted(_)));
        match before.last() {
            None | Some(Colon | Open) if has_choice_name => self.has_or || is_quoted || self.values.len() > 2,
            None | Some(Colon | Open | Word("either" | "be")) => self.has_or && is_quoted,
            Some(Comma | Stop) => has_choice_name && is_quoted,
            _ => false,
        }
    }
}

/// A value on each line, with what it means.
fn has_bullets(prose: &str, has_choice_name: bool) -> bool {
    let is_bullet = |line: &&str| {
        let pieces = line.trim_start().strip_prefix(['-', '*', '•']).map(lex).unwrap_or_default();
        matches!(pieces[..], [Word(_) | Quoted(_)] | [Word(_) | Quoted(_), Colon | Open | Word("-"), ..])
    };
    (has_choice_name || prose.contains(CUE)) && prose.lines().filter(is_bullet).count() > 1
}

/// `0 = female, 1 = male`. Numbers that do not count up from 0 or 1 are more likely special values of a range.
fn has_numbered_meanings(prose: &str) -> bool {
    let mut numbers: Vec<_> = prose.rsplit('=').skip(1).filter_map(final_number).collect();
    numbers.sort_unstable();
    matches!(numbers[..], [0 | 1, _, ..]) && numbers.windows(2).all(|pair| pair[1] - pair[0] == 1)
}

fn final_number(text: &str) -> Option<i64> {
    let text = text.trim_end();
    let start = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').len();
    text[start..].parse().ok()
}

fn lex(mut prose: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();

    while let Some(first) = prose.chars().next() {
        let word = &prose[..prose.find(|c| !is_in_word(c)).unwrap_or(prose.len())];
        let length = if let Some(value) = opening_quotation(prose) {
            pieces.push(Quoted(value));
            value.len() + 2
        } else if !word.is_empty() {
            pieces.push(if word == "or" { Or } else { Word(word) });
            word.len()
        } else {
            pieces.extend(punctuation(first));
            first.len_utf8()
        };
        prose = &prose[length..];
    }
    pieces
}

/// The value in quotes with which the prose begins. An apostrophe, as in "user's name", opens none.
fn opening_quotation(prose: &str) -> Option<&str> {
    let (value, _) = prose.strip_prefix('"')?.split_once('"')?;
    let is_value = !value.starts_with("s ") && value.chars().all(|c| is_in_word(c) || c == ' ');
    if is_value { Some(value) } else { None }
}

/// `None` for white space within a line.
fn punctuation(character: char) -> Option<Piece<'static>> {
    match character {
        ' ' | '\t' | '\r' => None,
        '|' => Some(Or),
        ',' => Some(Comma),
        CUE => Some(Cue),
        ':' => Some(Colon),
        '(' => Some(Open),
        ')' => Some(Close),
        '.' | '\n' => Some(Stop),
        _ => Some(Other),
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "_-+".contains(character)
}
