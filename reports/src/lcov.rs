//! Writes which lines ran as an LCOV tracefile, which `genhtml`, editors and coverage services read.

use crate::{Checkout, Report, text::inert};

/// mcproof does not count how often a line runs, so each count is 0 or 1.
pub fn render(report: &Report, checkout: &Checkout) -> String {
    let mut text = String::new();
    for (file, lines) in &report.coverage.0 {
        text += &format!("TN:mcproof\nSF:{}\n", inert(&checkout.name(file)));
        for (line, has_run) in lines.all() {
            text += &format!("DA:{line},{}\n", u8::from(has_run));
        }
        text += &format!("LF:{}\nLH:{}\nend_of_record\n", lines.count(), lines.ran.len());
    }
    text
}
