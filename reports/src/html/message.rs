//! Lays a JSON message out for the certificate. The way to the value at fault is indented, and all else is folded onto
//! one line each.

use crate::{
    highlight::Highlight,
    pointer::{self, Location},
    text::{self, inert},
};
use std::ops::Range;

/// What is shorter than this stays whole. What is beside the point is cut to it.
const FOLDED_WIDTH: usize = 64;
/// A value at fault that is longer has only its name or its first character marked.
const MAX_MARKED: usize = 130;
/// Nothing deeper is unfolded.
const MAX_DEPTH: usize = 16;
/// Of a message with no value at fault, so many levels are unfolded.
const PLAIN_DEPTH: usize = 2;

/// `None` if the text is not JSON. `place` is a JSON pointer.
pub fn lay_out(json: &str, place: Option<&str>) -> Option<Highlight> {
    let Location::Value(whole) = pointer::locate(json, "")? else { return None };
    let (focus, remark) = match place.and_then(|place| pointer::locate(json, place)) {
        Some(Location::Value(range)) => (Some(range), String::new()),
        Some(Location::Missing { parent, path }) => (Some(parent), crate::highlight::missing(&path)),
        None => (None, String::new()),
    };

    let mut layout = Layout { json, focus, is_missing: !remark.is_empty(), text: String::new(), marked: None };
    layout.value(whole, 0, 0);

    let Layout { text, marked, .. } = layout;
    let marked = marked.unwrap_or(text.len()..text.len());
    let [before, within, after] =
        [0..marked.start, marked.clone(), marked.end..text.len()].map(|part| text[part].into());
    Some(Highlight { before, marked: within, after, remark })
}

struct Layout<'a> {
    json: &'a str,
    focus: Option<Range<usize>>,
    /// The focus is the value that lacks a member.
    is_missing: bool,
    /// Every part of it is inert.
    text: String,
    marked: Option<Range<usize>>,
}

impl Layout<'_> {
    /// `label` is where the value's name begins in the text, if it has one.
    fn value(&mut self, range: Range<usize>, depth: usize, label: usize) {
        let source = &self.json[range.clone()];
        let is_focus = self.focus.as_ref() == Some(&range);
        let start = self.text.len();

        if is_focus && !self.is_missing && (source.len() <= MAX_MARKED || !source.starts_with(['{', '['])) {
            self.text += &inert(source);
            self.marked = Some(start..self.text.len());
            return;
        }
        if is_focus {
            self.marked = Some(label..start + 1);
        }

        let is_unfolded = match &self.focus {
            Some(focus) => range.start <= focus.start && focus.end <= range.end,
            None => depth < PLAIN_DEPTH && source.len() > 2 * FOLDED_WIDTH,
        };
        if is_unfolded && depth < MAX_DEPTH && source.len() > 2 && source.starts_with(['{', '[']) {
            self.unfold(range, depth);
        } else if self.focus.is_none() || is_unfolded {
            self.text += &inert(source);
        } else {
            self.text += &text::ends(&inert(source), FOLDED_WIDTH);
        }
    }

    fn unfold(&mut self, range: Range<usize>, depth: usize) {
        let json = self.json;
        let is_object = json[range.start..].starts_with('{');
        self.text.push(if is_object { '{' } else { '[' });

        let mut previous = None;
        for (index, (name, child)) in pointer::children(json, range.start).enumerate() {
            // The items that were left out before the one at fault are shown as one.
            let source = &json[child.clone()];
            if previous.replace(source) == Some(source) && source == "\"…\"" && !is_object {
                continue;
            }

            self.text += if index > 0 { ",\n" } else { "\n" };
            self.text += &"  ".repeat(depth + 1);
            let label = self.text.len();
            if is_object {
                self.text += &format!("{}: ", inert(&serde_json::Value::from(name).to_string()));
            }
            self.value(child, depth + 1, label);
        }

        self.text += &format!("\n{}{}", "  ".repeat(depth), if is_object { '}' } else { ']' });
    }
}
