//! The messages that prove a finding, with the wrong part marked.

use super::page::{DIM, Page, paint};
use crate::{
    Direction, Exchange,
    pointer::{self, Spot},
    text::{self, WIDTH, inert, width},
};
use anstyle::Style;
use std::ops::Range;

/// A stretch of a line, and the remark beside its carets.
type Marking = (Range<usize>, String);

pub fn write(page: &mut Page, exchange: &[&Exchange], style: Style) {
    let is_spread = exchange.iter().any(|event| event.connection != exchange[0].connection);
    for event in exchange {
        let arrow = match event.direction {
            Direction::Sent => "client →",
            Direction::Received => "server ←",
            Direction::Remark => "       ·",
        };
        let connection = if is_spread { format!("#{:<2} ", event.connection) } else { String::new() };
        let mut gutter = format!("    {connection}{arrow} ");
        let margin = " ".repeat(width(&gutter));
        for (line, marking) in lines(event) {
            let (shown, carets) = fit(line, marking, WIDTH - margin.len(), style);
            page.line(format_args!("{}{shown}", paint(DIM, &gutter)));
            if let Some(carets) = carets {
                page.line(format_args!("{margin}{carets}"));
            }
            gutter.clone_from(&margin);
        }
    }
}

/// The lines of the head and then the body, one of which may hold the place.
fn lines(event: &Exchange) -> Vec<(&str, Option<Marking>)> {
    let mut lines: Vec<_> = event.head.iter().map(|line| (line.as_str(), None)).collect();
    let mut body = None;
    match event.place.as_deref() {
        None => {}
        Some(place) if place.is_empty() || place.starts_with('/') => body = in_body(&event.text, place),
        Some("status") => {
            if let Some((line, marking)) = lines.first_mut() {
                *marking = Some((0..line.len(), String::new()));
            }
        }
        Some(name) => {
            let is_named = |line: &str| line.split_once(':').is_some_and(|(own, _)| own.eq_ignore_ascii_case(name));
            match lines.iter_mut().find(|(line, _)| is_named(line)) {
                Some((line, marking)) => {
                    let value = line[name.len() + 1..].trim_start();
                    *marking = Some((line.len() - value.len()..line.len(), String::new()));
                }
                None => lines.push((name, Some((0..name.len(), "this header is missing".into())))),
            }
        }
    }
    if !event.text.is_empty() || lines.is_empty() {
        lines.push((&event.text, body));
    }
    lines
}

fn in_body(body: &str, place: &str) -> Option<Marking> {
    Some(match pointer::locate(body, place)? {
        Spot::Value(range) => (range, String::new()),
        Spot::Missing(parent, name) => {
            let opening = body[parent.clone()].chars().next().map_or(0, char::len_utf8);
            (parent.start..parent.start + opening, format!("`{}` is missing here", text::head(&inert(&name), 50)))
        }
    })
}

/// The line cut to `room` columns around its marking, and the carets to go under it.
fn fit(line: &str, marking: Option<Marking>, room: usize, style: Style) -> (String, Option<String>) {
    let Some((range, remark)) = marking else { return (text::ends(&inert(line), room), None) };
    let [before, value, after] = [&line[..range.start], &line[range.clone()], &line[range.end..]].map(inert);
    // What comes before a value names it, so that side is kept in preference.
    let least_after = width(&after).min(16);
    let value = text::head(&value, room - least_after - width(&before).min(30));
    let beside = if remark.is_empty() { least_after } else { width(&remark) + 1 };
    let before = text::tail(&before, room.saturating_sub(width(&value) + beside));
    let after = text::head(&after, room.saturating_sub(width(&before) + width(&value)));
    let carets = format!("{} {remark}", "^".repeat(width(&value).max(1)));
    let carets = format!("{}{}", " ".repeat(width(&before)), paint(style, carets.trim_end()));
    (format!("{before}{}{after}", paint(style, value)), Some(carets))
}
