//! Delivers a report: compares it with the baseline, prints it, writes its files, and works out the exit status.

use super::{COULD_NOT_TEST, print, print_error, print_note, print_to_stderr, settings::Source};
use crate::{
    Error,
    files::{self, Destination, Lock},
};
use clap::Args;
use mcproof_model::hosts::Host;
use mcproof_reports::{
    Checkout, Format, ParseError, Report,
    baseline::Baseline,
    terminal::{self, Detail},
    text::inert,
};
use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    str::FromStr,
};

/// The path that stands for stdout.
const STDOUT: &str = "-";
const MAX_BASELINE_BYTES: usize = 16 << 20;

#[derive(Args, Clone, Debug, Default)]
pub struct Reporting {
    /// Also write a report: json, junit, sarif, markdown, github, html, badge or lcov. The path - is stdout. Repeatable
    #[arg(long, value_name = "FORMAT=PATH")]
    report: Vec<ReportOption>,
    /// Known failures, which do not fail the run. An entry that no longer fails does
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Add this run's failures to the baseline, and remove its stale entries
    #[arg(long)]
    pub update_baseline: bool,
    /// Fail the run if this host would refuse or alter anything, such as claude-code or gemini-cli. Repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub host: Vec<Host>,
    /// Let no finding fail the run that is in the server's SDK
    #[arg(long)]
    ignore_sdk: bool,
    /// Show every finding in full, and what was not tested
    #[arg(long, short)]
    verbose: bool,
}

/// One value of `--report`.
#[derive(Clone, Debug)]
pub struct ReportOption {
    pub format: Format,
    pub path: PathBuf,
}

impl FromStr for ReportOption {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let Some((format, path)) = text.split_once('=').filter(|(_, path)| !path.is_empty()) else {
            return Err(Error::Usage("write it like json=report.json".into()));
        };

        let format = format.parse::<Format>().map_err(|error| Error::Usage(error.to_string()))?;
        Ok(Self { format, path: path.into() })
    }
}

impl ReportOption {
    pub fn destination(&self) -> Destination {
        if self.path == Path::new(STDOUT) { Destination::Stdout } else { Destination::of(&self.path) }
    }

    fn write(&self, report: &Report) -> Result<(), Error> {
        let written = self.destination().write(&self.format.render_in(report, &checkout()));
        let name = if self.path == Path::new(STDOUT) { Path::new("to stdout") } else { &self.path };
        written.map_err(|error| Error::file("write", name, error))
    }
}

/// GitHub resolves the paths in a report from the root of its workspace, whatever folder a step runs in.
fn checkout() -> Checkout {
    let real = |path: &Path| path.canonicalize().ok();
    let root = std::env::var_os("GITHUB_WORKSPACE").and_then(|root| real(root.as_ref()));
    match (root, real(".".as_ref())) {
        (Some(root), Some(here)) => Checkout::new(root, here),
        _ => Checkout::default(),
    }
}

/// Reads a report or a baseline, and shows a mistake at its line. `kind` names the file in messages: "a baseline".
pub(super) fn read_and_parse<T>(
    path: &Path,
    max_bytes: usize,
    kind: &str,
    parse: fn(&str) -> Result<T, ParseError>,
) -> Result<T, Error> {
    let source = Source::read_within(path, max_bytes, kind)?;

    parse(&source.text).map_err(|ParseError { message, offset }| {
        let mistake = source.mistake(offset, format!("this is not {kind}: {message}"));
        Error::mistake(path, mistake, Some(&source.text))
    })
}

impl Reporting {
    /// Reads the baseline. Call it first, so that a mistake in the file is found before the run and not after it.
    pub fn read_baseline(&self) -> Result<Option<Baseline>, Error> {
        match &self.baseline {
            None if self.update_baseline => Err(Error::Usage("--update-baseline needs --baseline FILE".into())),
            None => Ok(None),
            Some(path) if self.update_baseline && !Destination::of(path).is_file() => {
                Err(Error::Usage(format!("--update-baseline needs a plain file, and {} is not one", path.display())))
            }
            Some(path) if path.exists() || self.update_baseline => baseline_at(path).map(Some),
            Some(path) => {
                Err(Error::Usage(format!("there is no baseline {}; --update-baseline makes one", path.display())))
            }
        }
    }

    /// The same with the path of each report file changed.
    pub fn with_paths(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        let mut changed = self.clone();
        for option in changed.report.iter_mut().filter(|option| option.destination().is_file()) {
            option.path = change(&option.path);
        }
        changed
    }

    pub fn has_files(&self) -> bool {
        !self.report.is_empty()
    }

    /// Sets the report's gate, compares it with the baseline, and updates that if the user has asked for it.
    pub fn compare(&self, report: &mut Report, baseline: Option<Baseline>) -> Result<(), Error> {
        report.ignores_sdk |= self.ignore_sdk;
        report.hosts.extend(&self.host);
        report.hosts.sort();
        report.hosts.dedup();

        let (Some(baseline), Some(path)) = (baseline, &self.baseline) else { return Ok(()) };

        baseline.apply(&path.to_string_lossy(), report);
        if self.update_baseline { update_baseline(&baseline, path, report) } else { Ok(()) }
    }

    /// Compares the report with the baseline, prints it, writes its files, and returns the exit status.
    pub fn deliver(&self, report: &mut Report, baseline: Option<Baseline>) -> Result<ExitCode, Error> {
        let mut outcomes = vec![self.compare(report, baseline)];

        // Plain files come first, because a write to anything else may block for ever.
        let (files, streams): (Vec<_>, Vec<_>) = self.report.iter().partition(|option| option.destination().is_file());
        outcomes.extend(files.iter().map(|file| file.write(report)));
        let printed = self.print(report);
        outcomes.extend(streams.iter().map(|stream| stream.write(report)));
        join_errors(outcomes)?;

        if report.fails() {
            // For the exit status, the server's failure matters more than a summary that could not be printed.
            if let Err(why) = printed {
                print_error(&why);
            }
            return Ok(ExitCode::FAILURE);
        }

        printed?;
        Ok(if report.is_unfinished() { COULD_NOT_TEST.into() } else { ExitCode::SUCCESS })
    }

    /// Writes the report in each format of `--report`.
    pub fn write(&self, report: &Report) -> Result<(), Error> {
        join_errors(self.report.iter().map(|option| option.write(report)).collect())
    }

    /// Writes the report of a run that has ended in an error. A failed write is ignored, so that the user sees that
    /// error.
    pub fn write_after_error(&self, report: &Report) {
        self.write(report).ok();
    }

    fn print(&self, report: &Report) -> Result<(), Error> {
        let formats: Vec<_> = self.report.iter().map(|option| option.format).collect();
        let detail = if self.verbose { Detail::Verbose } else { Detail::Brief };
        self.say(&terminal::render_beside(report, &formats, detail))
    }

    /// Prints text for a person. It goes to stderr if a report is written to stdout.
    pub fn say(&self, text: &str) -> Result<(), Error> {
        if self.report.iter().any(|option| option.destination() == Destination::Stdout) {
            print_to_stderr(text);
            return Ok(());
        }
        print(text)
    }
}

/// Every output is attempted, and every failure is reported.
fn join_errors(outcomes: Vec<Result<(), Error>>) -> Result<(), Error> {
    let errors: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    if errors.is_empty() { Ok(()) } else { Err(Error::Several(errors)) }
}

/// The baseline is empty if there is no file.
fn baseline_at(path: &Path) -> Result<Baseline, Error> {
    if !path.exists() {
        return Ok(Baseline::default());
    }
    read_and_parse(path, MAX_BASELINE_BYTES, "a baseline", Baseline::parse)
}

/// Rewrites the baseline, and compares the report with the new one. The file is read again, because other runs or
/// people may have changed it since this run began.
fn update_baseline(at_start: &Baseline, path: &Path, report: &mut Report) -> Result<(), Error> {
    let name = path.to_string_lossy();
    let _lock = Lock::on(path)?;

    let current = baseline_at(path)
        .map_err(|why| Error::Input(format!("{name} changed during the run, and was left as it is\n{why}")))?
        .changed_since(at_start);
    current.apply(&name, report);

    let update = current.update(report);
    if update.added + update.removed > 0 || !path.exists() {
        let updated = Baseline::parse(&update.source).map_err(|error| {
            Error::Output(format!("{name} was left as it is, since its update would not be valid: {}", error.message))
        })?;
        files::write(path, &update.source)?;
        updated.changed_since(at_start).apply(&name, report);
    }

    print_note(&format!("{}: {} added, {} removed", inert(&name), update.added, update.removed));
    Ok(())
}
