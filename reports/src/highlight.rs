//! Splits one event of an exchange into lines, and finds the part that is wrong.

use crate::{
    Exchange,
    pointer::{self, Location},
    text::{self, inert},
};
use std::ops::Range;

/// How many columns are shown of the name of a missing member.
const MAX_MISSING_NAME_WIDTH: usize = 50;

pub struct Line<'a> {
    pub text: &'a str,
    pub highlight: Option<Highlight>,
}

/// A line, cut around its wrong part. Each piece is inert.
#[derive(Default)]
pub struct Highlight {
    pub before: String,
    pub marked: String,
    pub after: String,
    /// What to say beside the marked part. It may be empty.
    pub remark: String,
}

impl Highlight {
    fn new(line: &str, range: Range<usize>) -> Self {
        Self {
            before: inert(&line[..range.start]),
            marked: inert(&line[range.start..range.end]),
            after: inert(&line[range.end..]),
            remark: String::new(),
        }
    }
}

/// The lines of the HTTP head, followed by the body. At most one of them has a highlight.
pub fn lines(event: &Exchange) -> Vec<Line<'_>> {
    let mut lines: Vec<_> = event.head.iter().map(|text| Line { text, highlight: None }).collect();
    let mut body = Line { text: &event.text, highlight: None };

    match event.place.as_deref() {
        None => {}
        Some(pointer) if pointer.is_empty() || pointer.starts_with('/') => body.highlight = in_json(body.text, pointer),
        Some("status") => {
            if let Some(status) = lines.first_mut() {
                status.highlight = Some(Highlight::new(status.text, 0..status.text.len()));
            }
        }
        Some(header) => highlight_header(&mut lines, header),
    }

    if !body.text.is_empty() || lines.is_empty() {
        lines.push(body);
    }
    lines
}

/// Highlights a header's value. A missing header gets a line of its own.
fn highlight_header<'a>(lines: &mut Vec<Line<'a>>, header: &'a str) {
    for line in lines.iter_mut() {
        if let Some((name, value)) = line.text.split_once(':')
            && name.eq_ignore_ascii_case(header)
        {
            let start = line.text.len() - value.trim_start().len();
            line.highlight = Some(Highlight::new(line.text, start..line.text.len()));
            return;
        }
    }

    let missing = Highlight { marked: inert(header), remark: "this header is missing".into(), ..Highlight::default() };
    lines.push(Line { text: header, highlight: Some(missing) });
}

/// What is said beside a value that lacks this member.
pub fn missing(path: &str) -> String {
    format!("`{}` is missing here", text::head(&inert(path), MAX_MISSING_NAME_WIDTH))
}

/// Highlights a value. For a missing member, it highlights the first character of the value that should contain it.
fn in_json(json: &str, pointer: &str) -> Option<Highlight> {
    match pointer::locate(json, pointer)? {
        Location::Value(range) => Some(Highlight::new(json, range)),
        Location::Missing { parent, path } => {
            let first_character = json[parent.clone()].chars().next().map_or(0, char::len_utf8);
            Some(Highlight {
                remark: missing(&path),
                ..Highlight::new(json, parent.start..parent.start + first_character)
            })
        }
    }
}
