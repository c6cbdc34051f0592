//! `mcproof audit`: judges both sides of traces, as a stream and in bounded memory.
//!
//! A trace holds any number of runs, whose lines may be interleaved. Each line goes this way:
//!
//! 1. `reading` parses it and hands it to its `run`.
//! 2. Where the client was not mcproof, `stdio` or `http` works out which connection it belongs to.
//! 3. `connections` shows it to the run's [monitor](crate::monitor), which adds to that connection's `results`.
//! 4. `tally` adds up the results, and makes the report with the `excerpts` that the findings cite.

mod connections;
mod era;
mod excerpts;
mod http;
mod reading;
mod results;
mod run;
mod script;
mod stdio;
mod tally;

pub use script::Script;

use crate::Error;
use mcproof_model::{Mark, Side};
use mcproof_reports::Report;
use std::path::{Path, PathBuf};
use tally::Tally;
use tokio::time::Instant;

/// One of the traces that are audited.
struct Trace<'a> {
    path: &'a Path,
    /// The mark of a line is its number plus this, so that the marks of all traces differ.
    base: u64,
}

impl Trace<'_> {
    fn mark_of(&self, line_number: u64) -> Mark {
        Mark(self.base + line_number)
    }

    /// The file and the line, as `FILE:LINE`.
    fn locate(&self, mark: Mark) -> String {
        format!("{}:{}", self.path.display(), mark.0 - self.base)
    }
}

/// Fills in the report, and the script if there is one.
pub fn audit(paths: &[PathBuf], sides: &[Side], script: Option<&mut Script>, report: &mut Report) -> Result<(), Error> {
    let began = Instant::now();
    let mut tally = Tally::new(sides, script);

    let mut traces = Vec::new();
    let mut base = 0;
    for path in paths {
        let trace = Trace { path, base };
        base = reading::judge_trace(&trace, &mut tally)?.0;
        traces.push(trace);
    }

    tally.conclude(&traces, report);
    report.seconds = began.elapsed().as_secs_f64();
    Ok(())
}
