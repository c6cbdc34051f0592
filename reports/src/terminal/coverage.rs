//! Writes which lines of the server's own code never ran.

use super::page::{DIM, PLAIN, Page};
use crate::{
    Coverage,
    text::{count, some_of},
};
use std::{cmp::Reverse, ops::RangeInclusive};

const MAX_FILES: usize = 5;
const MAX_GAPS_PER_FILE: usize = 12;

pub fn write(page: &mut Page, coverage: &Coverage) {
    if coverage.is_empty() {
        return;
    }
    page.heading(&format!("The server's own code: {} ran", coverage.summary()));

    let mut files: Vec<_> = coverage.0.iter().filter(|(_, lines)| !lines.never_ran.is_empty()).collect();
    files.sort_by_key(|(_, lines)| Reverse(lines.never_ran.len()));
    for (file, lines) in files.iter().take(MAX_FILES) {
        let gaps = some_of(lines.gaps().iter().map(describe), MAX_GAPS_PER_FILE);
        page.paragraph(2, PLAIN, &format!("Never ran in {file}: {gaps}"));
    }

    if files.len() > MAX_FILES {
        let others = count(files.len() - MAX_FILES, "more file");
        page.paragraph(2, DIM, &format!("and in {others}, which --report lcov=FILE lists"));
    }
}

fn describe(gap: &RangeInclusive<usize>) -> String {
    if gap.start() == gap.end() { gap.start().to_string() } else { format!("{}-{}", gap.start(), gap.end()) }
}
