//! Builds up the text of a terminal report, and defines its colours.

use crate::text::{self, WIDTH};
use anstyle::{AnsiColor, Style};
use std::fmt::Display;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();

/// The columns taken by the label of a field, including its indent.
const LABEL_WIDTH: usize = 10;

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

#[derive(Default)]
pub struct Page(String);

impl Page {
    /// Adds a line as it is. The caller has to make any text from the server inert.
    pub fn line(&mut self, line: impl Display) {
        self.0 += &text::inert_start(line.to_string());
        self.0.push('\n');
    }

    /// Adds a blank line, unless the page is empty or already ends in one.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.line(paint(BOLD, title));
    }

    /// Adds any text, made inert and wrapped.
    pub fn paragraph(&mut self, indent: usize, style: Style, body: &str) {
        for line in text::wrap(&text::inert(body), WIDTH - indent) {
            self.line(format_args!("{:indent$}{}", "", paint(style, line)));
        }
    }

    /// Adds any text, made inert and wrapped beside a label.
    pub fn field(&mut self, label: &str, body: &str) {
        self.labelled(label, text::wrap(&text::inert(body), WIDTH - LABEL_WIDTH));
    }

    /// Adds one line beside a label: the lead, and as many of the items as fit.
    pub fn field_with_items(&mut self, label: &str, lead: &str, items: &[impl AsRef<str>]) {
        let room = WIDTH - LABEL_WIDTH;
        let with = |named| text::inert(&format!("{lead}: {}", text::some_of(items, named)));

        let fitting = (1..=items.len().min(room)).rev().map(with).find(|line| text::width(line) <= room);
        self.labelled(label, [fitting.unwrap_or_else(|| text::head(&text::inert(lead), room))]);
    }

    /// Adds any lines beside a label. They are made inert but not wrapped, so that they can be copied.
    pub fn verbatim(&mut self, label: &str, body: &str) {
        self.labelled(label, text::inert_lines(body).lines());
    }

    /// Only the first line has the label.
    fn labelled(&mut self, mut label: &str, lines: impl IntoIterator<Item: Display>) {
        for line in lines {
            self.line(format_args!("  {}{line}", paint(DIM, format_args!("{label:<0$}", LABEL_WIDTH - 2))));
            label = "";
        }
    }

    pub fn finish(self) -> String {
        self.0
    }
}
