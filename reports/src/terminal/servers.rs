//! Writes the table that ends a check of all the servers in a host's file.

use super::{
    page::{BAD, Page, paint},
    summary,
};
use crate::{
    Report, groups,
    text::{self, WIDTH, inert},
};

const MAX_NAME_WIDTH: usize = 30;
const RESULT_WIDTH: usize = "INTERRUPTED".len();

/// Each server has its name, and its report or the reason why it has none.
pub fn render(servers: &[(String, Result<Report, String>)]) -> String {
    let names: Vec<_> = servers.iter().map(|(name, _)| text::head(&inert(name), MAX_NAME_WIDTH)).collect();
    let name_width = names.iter().map(|name| text::width(name)).max().unwrap_or_default();
    let room = WIDTH - name_width - RESULT_WIDTH - 6;

    let mut page = Page::default();
    page.heading("All servers");
    for (name, (_, outcome)) in names.iter().zip(servers) {
        let ((style, result), details) = match outcome {
            Ok(report) => (summary::result(report), groups::totals(report, &groups::grouped(report))),
            Err(why) => ((BAD, "NOT TESTED"), inert(why.lines().next().unwrap_or_default())),
        };

        let padding = " ".repeat(name_width - text::width(name));
        let result = paint(style, format_args!("{result:RESULT_WIDTH$}"));
        page.line(format_args!("  {name}{padding}  {result}  {}", text::head(&details, room)));
    }
    page.finish()
}
