//! Looks after the files that a command is going to write. None of them may be one of the command's inputs, and none
//! may keep the result of an earlier run.

use super::{reporting::ReportOption, settings};
use crate::{
    Error, commands,
    files::{self, Destination},
};
use clap::ArgMatches;
use mcproof_model::Level;
use mcproof_reports::Report;
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

const COMMANDS_WITH_REPORTS: [&str; 7] = ["check", "fuzz", "replay", "shrink", "client", "audit", "merge"];
/// The options, other than `--report`, that name a file to write.
const OUTPUT_OPTIONS: [&str; 3] = ["baseline", "scenario", "trace"];
const NOT_FINISHED: &str = "mcproof could not start, was killed, or is still running. Its own output has the cause.";

#[derive(Debug, Default)]
pub struct Outputs {
    command: String,
    reports: Vec<ReportOption>,
    /// The outputs that are not reports.
    others: Vec<Output>,
    inputs: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
struct Output {
    /// The name of the option that names it.
    option: &'static str,
    path: PathBuf,
    destination: Destination,
}

impl Outputs {
    /// The outputs and inputs of a valid command line.
    pub(super) fn of(command: &str, options: &ArgMatches) -> Self {
        let mut others = Vec::new();
        for option in OUTPUT_OPTIONS {
            for path in values::<PathBuf>(options, option) {
                others.push(Output { option, destination: Destination::of(&path), path });
            }
        }

        Self { command: command.into(), reports: values(options, "report"), others, inputs: inputs(options) }
    }

    /// As much as can be made out of a command line or a `mcproof.toml` that has a mistake in it. The role of most
    /// words is unknown, so each of them counts as an input.
    pub fn guess(words: &[OsString]) -> Self {
        let words: Vec<_> = words.iter().skip(1).map(|word| word.to_string_lossy()).collect();
        let before_command = words.iter().take_while(|word| *word != "--");
        let options: Vec<&str> = before_command.flat_map(|word| split_value_off(word)).collect();
        if options.contains(&"--dry-run") {
            return Self::default();
        }

        let values_of = |name: &'static str| options.windows(2).filter(move |pair| pair[0] == name).map(|pair| pair[1]);
        let mut reports: Vec<ReportOption> = values_of("--report").filter_map(|value| value.parse().ok()).collect();

        let settings_file = Path::new(values_of("--config").next_back().unwrap_or(settings::FILE));
        let mut inputs: Vec<PathBuf> = words.iter().flat_map(|word| split_value_off(word)).map(Into::into).collect();
        inputs.push(settings_file.into());

        // The mistake may be in the command's name.
        let command = COMMANDS_WITH_REPORTS.into_iter().find(|command| options.first() == Some(command));
        if let Some(command) = command
            && settings::is_read_by(command)
            && !options.contains(&"--no-config")
        {
            // A report on the command line overrides one of the same format in the file.
            let mut from_file = settings::recover_paths(settings_file, command);
            from_file.reports.retain(|report| reports.iter().all(|typed| typed.format != report.format));
            reports.extend(from_file.reports);
            inputs.extend(from_file.other_paths);
        }

        reports.retain(|report| !files::is_scenario_name(&report.path));
        Self { command: command.unwrap_or("check").into(), reports, others: Vec::new(), inputs }
    }

    /// Refuses outputs that would overwrite an input, or each other.
    pub fn check(&self) -> Result<(), Error> {
        let reports = self.reports.iter().map(|report| Output {
            option: "report",
            path: report.path.clone(),
            destination: report.destination(),
        });
        let outputs: Vec<_> = reports.chain(self.others.iter().cloned()).collect();

        for (index, output) in outputs.iter().enumerate() {
            let Output { option, path, destination } = output;
            if outputs[..index].iter().any(|earlier| output.collides_with(earlier)) {
                return Err(Error::Usage(format!("two outputs would be written to {}", path.display())));
            }

            // A trace protects itself: it is only ever written over another trace.
            if *option != "trace" && destination.is_file() && self.is_input(path) {
                return Err(Error::Usage(format!(
                    "--{option} would replace {}, which is an input of this command",
                    path.display()
                )));
            }
        }
        Ok(())
    }

    /// Replaces the reports of an earlier run with ones that say that this run has not finished. Call it before
    /// anything else, so that no old pass is left behind however the run ends.
    pub fn withdraw_reports(&self) {
        let blank = commands::blank(&self.command, String::new(), String::new(), &Level::GATE);
        let unfinished = Report { ended_early: true, notes: vec![NOT_FINISHED.into()], ..blank };

        for ReportOption { format, path } in self.reports.iter().filter(|report| report.destination().is_file()) {
            let is_other_output = self.others.iter().any(|other| files::is_same(path, &other.path));
            if path.exists() && !is_other_output && !self.is_input(path) {
                // If this write fails, the run's own report will fail too, and the user is told then.
                files::write(path, &format.render(&unfinished)).ok();
            }
        }
    }

    fn is_input(&self, path: &Path) -> bool {
        self.inputs.iter().any(|input| input.is_file() && files::is_same(path, input))
    }
}

impl Output {
    fn collides_with(&self, other: &Self) -> bool {
        match (&self.destination, &other.destination) {
            (Destination::File(_), Destination::File(_)) => files::is_same(&self.path, &other.path),
            (Destination::Stdout, Destination::Stdout) => true,
            _ => false,
        }
    }
}

/// Every path among the options that is not an output is an input, and so is any file in the server's command.
fn inputs(options: &ArgMatches) -> Vec<PathBuf> {
    let paths = |id: &str| values::<PathBuf>(options, id);
    let mut inputs = vec![PathBuf::from(settings::FILE)];

    let ids = options.ids().map(|id| id.as_str());
    inputs.extend(ids.filter(|id| !OUTPUT_OPTIONS.contains(id)).flat_map(paths));

    let reproducers = paths("out").into_iter().map(|out| out.join("reproducers"));
    for folder in paths("scenarios").into_iter().chain(reproducers) {
        inputs.extend(files::scenarios_in(&folder).unwrap_or_default());
    }

    let cwd = paths("cwd").into_iter().next().unwrap_or_default();
    inputs.extend(values::<String>(options, "command").iter().map(|word| cwd.join(word)));
    inputs
}

/// The values of an option. There are none if the command has no such option, or if its values have another type.
fn values<T: Clone + Send + Sync + 'static>(options: &ArgMatches, id: &str) -> Vec<T> {
    match options.try_get_many::<T>(id) {
        Ok(Some(values)) => values.cloned().collect(),
        Ok(None) | Err(_) => Vec::new(),
    }
}

/// Splits `--name=value` into two words, and leaves any other word whole.
fn split_value_off(word: &str) -> Vec<&str> {
    match word.split_once('=') {
        Some((name, value)) if name.starts_with("--") => vec![name, value],
        _ => vec![word],
    }
}
