//! What becomes of a report: the baseline, the files, the exit status.

use super::{TROUBLE, print, settings::Source};
use crate::files;
use clap::Args;
use mcproof_reports::{Format, Mistake, Report, baseline::Baseline, terminal, text::inert};
use std::{
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

const STDOUT: &str = "-";
const MAX_BASELINE: usize = 16 << 20;

#[derive(Args, Clone, Debug, Default)]
pub struct Reporting {
    /// Also write a report: json, junit, sarif, markdown, github, html or badge. The path - is stdout. Repeatable
    #[arg(long, value_name = "FORMAT=PATH", value_parser = report)]
    report: Vec<(Format, PathBuf)>,
    /// Known failures, which do not fail the run. An entry that no longer fails does
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Add this run's failures to the baseline, and remove its stale entries
    #[arg(long)]
    pub update_baseline: bool,
}

fn report(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, path) =
        text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or("write it like json=report.json")?;
    Ok((format.parse()?, path.into()))
}

pub(super) fn read<T>(
    path: &Path,
    max_bytes: usize,
    kind: &str,
    parse: fn(&str) -> Result<T, Mistake>,
) -> Result<T, String> {
    let source = Source::read_within(path, max_bytes, kind)?;
    parse(&source.text).map_err(|Mistake { message, offset }| {
        source.mistake(offset, format!("this is not {kind}: {message}")).render(&path.to_string_lossy(), &source.text)
    })
}

impl Reporting {
    /// Finds the mistakes in these options before a run is spent on them, and reads the baseline.
    pub fn prepare(&self) -> Result<Option<Baseline>, String> {
        let paths = self.report.iter().map(|(_, path)| path).chain(&self.baseline);
        let paths: Vec<_> = paths.map(|path| (path, std::path::absolute(files::resolve(path)).ok())).collect();
        if let Some((_, (path, _))) =
            paths.iter().enumerate().find(|(index, own)| paths[..*index].iter().any(|other| other.1 == own.1))
        {
            return Err(format!("two outputs would be written to {}", path.display()));
        }
        match &self.baseline {
            None if self.update_baseline => Err("--update-baseline needs --baseline FILE".into()),
            None => Ok(None),
            Some(path) if path.exists() => read(path, MAX_BASELINE, "a baseline", Baseline::parse).map(Some),
            Some(_) if self.update_baseline => Ok(Some(Baseline::default())),
            Some(path) => Err(format!("there is no baseline {}; --update-baseline makes one", path.display())),
        }
    }

    pub fn has_files(&self) -> bool {
        !self.report.is_empty()
    }

    /// Holds the report against the baseline, and updates that if it is to be.
    pub fn compare(&self, report: &mut Report, baseline: Option<Baseline>) -> Result<(), String> {
        let Some((baseline, path)) = baseline.zip(self.baseline.as_ref()) else { return Ok(()) };
        baseline.apply(&path.to_string_lossy(), report);
        if self.update_baseline { update(&baseline, path, report) } else { Ok(()) }
    }

    /// Holds the report against the baseline, shows it, writes it, and gives the exit status.
    pub fn deliver(&self, mut report: Report, baseline: Option<Baseline>) -> Result<ExitCode, String> {
        let updated = self.compare(&mut report, baseline);
        let text = terminal::render(&report);
        // A format on stdout has it to itself.
        if self.report.iter().any(|(_, path)| path == Path::new(STDOUT)) {
            _ = anstream::stderr().write_all(text.as_bytes());
        } else {
            print(&text);
        }
        self.write(&report).and(updated)?;
        Ok(ExitCode::from(match () {
            () if report.fails() => 1,
            () if report.is_unfinished() => TROUBLE,
            () => 0,
        }))
    }

    /// One file that cannot be written does not cost the others.
    pub fn write(&self, report: &Report) -> Result<(), String> {
        let failures = self.report.iter().filter_map(|(format, path)| match format.render(report) {
            text if path == Path::new(STDOUT) => {
                print(&text);
                None
            }
            text => files::write(path, &text).err(),
        });
        failures.reduce(|all, one| format!("{all}\n{one}")).map_or(Ok(()), Err)
    }
}

/// Rewrites the baseline, and holds the report against the new one.
fn update(baseline: &Baseline, path: &Path, report: &mut Report) -> Result<(), String> {
    let (update, name) = (baseline.update(report), path.to_string_lossy());
    if update.added + update.removed > 0 || !path.exists() {
        let next = Baseline::parse(&update.source).map_err(|mistake| {
            format!("{name} was left as it is, since its update would not be valid: {}", mistake.message)
        })?;
        files::write(path, &update.source)?;
        next.apply(&name, report);
    }
    _ = writeln!(anstream::stderr(), "note: {}: {} added, {} removed", inert(&name), update.added, update.removed);
    Ok(())
}
