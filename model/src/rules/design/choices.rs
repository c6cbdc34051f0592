//! Finds a closed list of values in the prose about a parameter. Where the list may be one of examples, it says nothing.

use super::{CHOICES, descriptions::variants, pass_or_advise};
use crate::{
    ListKind, naming,
    rules::{Judge, complaints::mentions},
    wire::{self, text},
};
use Piece::*;
use foldhash::HashMap;
use serde_json::Value;

/// Characters of a description that are read.
const MAX_PROSE: usize = 1500;
/// Bytes of one value.
const MAX_VALUE: usize = 30;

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
const CUE: char = '\u{1}';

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
    let entries = text(&tool["description"]).lines().filter_map(|line| {
        let (label, prose) = line.trim_start_matches([' ', '\t', '-', '*']).split_once([':', '：'])?;
        Some((label.split([' ', '(']).next()?.trim_matches('`'), prose))
    });
    on_object(judge, name, &tool["inputSchema"], &entries.collect());
    for (_, definition) in wire::members(&tool["inputSchema"]["$defs"]) {
        on_object(judge, name, definition, &HashMap::default());
    }
}

fn on_object(judge: &mut Judge, owner: &str, object: &Value, entries: &HashMap<&str, &str>) {
    for (name, schema) in wire::members(&object["properties"]) {
        let subject = format!("{owner}.{}", wire::clip(name, 60));
        if let Some(prose) = schema["description"].as_str().or(entries.get(name.as_str()).copied()) {
            let is_listed = is_free(schema) && lists_values(name, prose, &object["properties"]);
            pass_or_advise(
                judge,
                ListKind::Tools,
                &CHOICES,
                &subject,
                is_listed.then_some("A parameter lists its values in prose."),
            );
        }
        for inner in variants(schema).chain([schema]) {
            on_object(judge, &subject, inner, &HashMap::default());
        }
    }
}

/// Whether the schema leaves a string or a number as good as open.
fn is_free(schema: &Value) -> bool {
    let has = |key| schema.get(key).is_some();
    let is_bound = ["enum", "const", "pattern", "$ref"].into_iter().any(has) || has("minimum") && has("maximum");
    let has_no_choices = wire::messages(&schema["type"]).iter().any(|kind| kind == "boolean" || kind == "object");
    !is_bound && !has_no_choices && variants(schema).all(is_free)
}

fn lists_values(name: &str, prose: &str, siblings: &Value) -> bool {
    let prose = wire::clip(prose, MAX_PROSE).to_lowercase();
    if mentions(&prose, OPENINGS.split('|')) {
        return false;
    }
    let respell =
        |prose: String, (olds, new): (&str, &str)| olds.split('|').fold(prose, |so_far, old| so_far.replace(old, new));
    let prose = respell(SPELLINGS.iter().copied().fold(prose, respell), (CUES, CUE.encode_utf8(&mut [0; 4])));
    let is_choice = naming::words(name).last().is_some_and(|last| naming::is_among(&last, CHOICE_NAMES));
    let pieces = lex(&prose);
    // What follows a condition holds only under it.
    let unconditional = pieces.iter().take_while(|piece| !matches!(piece, Word("if" | "when"))).count();
    let is_list = |start| {
        let Some((values, has_or)) = values(&pieces[start..]) else { return false };
        let is_quoted = values.iter().all(|value| matches!(value, Quoted(_)));
        let is_sibling = |value: &Piece| matches!(value, Word(word) | Quoted(word) if siblings.get(word).is_some());
        let is_filler = |piece: &&Piece| matches!(piece, Colon | Open | Word("are" | "is" | "the" | "following"));
        let mut before = pieces[..start].iter().rev();
        !values.iter().all(is_sibling)
            && (before.clone().find(|piece| !is_filler(piece)) == Some(&Cue)
                || match before.next() {
                    None | Some(Colon | Open) if is_choice => has_or || is_quoted || values.len() > 2,
                    None | Some(Colon | Open | Word("either" | "be")) => has_or && is_quoted,
                    Some(Comma | Stop) => is_choice && is_quoted,
                    _ => false,
                })
    };
    (0..unconditional).any(is_list) || has_bullets(&prose, is_choice) || has_numbered_meanings(&prose)
}

fn lex(mut prose: &str) -> Vec<Piece<'_>> {
    let is_in_word = |c: char| c.is_alphanumeric() || "_-+".contains(c);
    let mut pieces = Vec::new();
    while let Some(first) = prose.chars().next() {
        let word = &prose[..prose.find(|c| !is_in_word(c)).unwrap_or(prose.len())];
        let quoted = prose.strip_prefix('"').and_then(|rest| Some(rest.split_once('"')?.0));
        let quoted =
            quoted.filter(|value| !value.starts_with("s ") && value.chars().all(|c| is_in_word(c) || c == ' '));
        let (piece, length) = match (first, quoted) {
            (_, Some(value)) => (Some(Quoted(value)), value.len() + 2),
            _ if word == "or" => (Some(Or), word.len()),
            _ if !word.is_empty() => (Some(Word(word)), word.len()),
            (' ' | '\t' | '\r', _) => (None, 1),
            ('|', _) => (Some(Or), 1),
            (',', _) => (Some(Comma), 1),
            (CUE, _) => (Some(Cue), 1),
            (':', _) => (Some(Colon), 1),
            ('(', _) => (Some(Open), 1),
            (')', _) => (Some(Close), 1),
            ('.' | '\n', _) => (Some(Stop), 1),
            _ => (Some(Other), first.len_utf8()),
        };
        pieces.extend(piece);
        prose = &prose[length..];
    }
    pieces
}

/// The two or more values that run from here to the end of a clause, and whether an "or" is among them.
fn values<'a>(mut rest: &[Piece<'a>]) -> Option<(Vec<Piece<'a>>, bool)> {
    let (mut values, mut has_or) = (Vec::new(), false);
    while let [value @ (Word(word) | Quoted(word)), after @ ..] = rest {
        values.push((word.len() <= MAX_VALUE).then_some(*value)?);
        // A value may be glossed in brackets.
        rest = if after.first() == Some(&Open) { &after[after.iter().position(|p| *p == Close)? + 1..] } else { after };
        let separators = rest.iter().take_while(|piece| matches!(piece, Comma | Or)).count();
        has_or |= rest[..separators].contains(&Or);
        rest = &rest[separators..];
        if separators == 0 {
            break;
        }
    }
    (values.len() > 1 && matches!(rest.first(), None | Some(Stop | Close))).then_some((values, has_or))
}

/// A value on each line, with what it means.
fn has_bullets(prose: &str, is_choice: bool) -> bool {
    let is_bullet = |line: &&str| {
        let pieces = line.trim_start().strip_prefix(['-', '*', '•']).map(lex).unwrap_or_default();
        matches!(pieces[..], [Word(_) | Quoted(_)] | [Word(_) | Quoted(_), Colon | Open | Word("-"), ..])
    };
    (is_choice || prose.contains(CUE)) && prose.lines().filter(is_bullet).count() > 1
}

/// `0 = female, 1 = male`. Numbers that do not count up from 0 or 1 are more likely special values of a range.
fn has_numbered_meanings(prose: &str) -> bool {
    let number = |before: &str| {
        let before = before.trim_end();
        before[before.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').len()..].parse::<i64>().ok()
    };
    let mut numbers: Vec<_> = prose.rsplit('=').skip(1).filter_map(number).collect();
    numbers.sort_unstable();
    matches!(numbers[..], [0 | 1, _, ..]) && numbers.windows(2).all(|pair| pair[1] - pair[0] == 1)
}
