//! Writes the messages that prove a finding, with carets under the wrong part.

use super::page::{DIM, Page, paint};
use crate::{
    Direction, Exchange,
    highlight::{self, Highlight},
    text::{self, WIDTH, inert, width},
};
use anstyle::Style;

// When a line is cut to fit, this many columns are kept on each side of its wrong part. More is kept before it, because
// that is where its name is.
const KEPT_BEFORE: usize = 30;
const KEPT_AFTER: usize = 16;

pub fn write(page: &mut Page, exchange: &[Exchange], style: Style) {
    let has_several_connections = exchange.iter().any(|event| event.connection != exchange[0].connection);

    for event in exchange {
        let connection = if has_several_connections { format!("#{:<2} ", event.connection) } else { String::new() };
        let arrow = match event.direction {
            Direction::Sent => "client →",
            Direction::Received => "server ←",
            Direction::Remark => "       ·",
        };
        write_event(page, event, &format!("    {connection}{arrow} "), style);
    }
}

/// The label goes before the event's first line, and the other lines are indented to match.
fn write_event(page: &mut Page, event: &Exchange, label: &str, style: Style) {
    let indent = " ".repeat(width(label));
    let room = WIDTH - indent.len();

    for (index, line) in highlight::lines(event).into_iter().enumerate() {
        let start = paint(DIM, if index == 0 { label } else { &indent });
        let Some(highlight) = line.highlight else {
            page.line(start + &text::ends(&inert(line.text), room));
            continue;
        };

        let Highlight { before, marked, after, remark } = cut_to_fit(highlight, room);
        page.line(format_args!("{start}{before}{}{after}", paint(style, &marked)));

        let carets = format!("{} {remark}", "^".repeat(width(&marked).max(1)));
        page.line(format_args!("{indent}{}{}", " ".repeat(width(&before)), paint(style, carets.trim_end())));
    }
}

/// Cuts a line to `room` columns around its wrong part, and leaves space for the remark beside the carets.
fn cut_to_fit(line: Highlight, room: usize) -> Highlight {
    let kept_before = width(&line.before).min(KEPT_BEFORE);
    let kept_after = width(&line.after).min(KEPT_AFTER);
    let marked = text::head(&line.marked, room - kept_before - kept_after);

    let needed_after = if line.remark.is_empty() { kept_after } else { width(&line.remark) + 1 };
    let before = text::tail(&line.before, room.saturating_sub(width(&marked) + needed_after));
    let after = text::head(&line.after, room.saturating_sub(width(&before) + width(&marked)));

    Highlight { before, marked, after, remark: line.remark }
}
