//! The command line.
//!
//! [`main`] reads the words that the user typed, adds the options from `mcproof.toml` (`settings`), and parses them all
//! (`command`). It then makes sure that no output would overwrite an input (`outputs`), runs the command (`dispatch`),
//! and delivers its report (`reporting`). An error here is a message for the user, and leads to exit status 2.

mod audit;
mod client;
mod command;
mod dispatch;
mod outputs;
mod reporting;
mod saved;
mod settings;
mod sign_in;
mod target;
mod values;

pub(crate) use outputs::Outputs;
pub use target::Target;

use crate::{Error, invocation::with_private_options};
use clap::{CommandFactory, FromArgMatches};
use command::{Cli, Command};
use mcproof_reports::text::inert_lines;
use std::{
    ffi::OsString,
    io::{ErrorKind, Write},
    path::PathBuf,
    process::ExitCode,
};

/// The exit status when the server could not be tested.
const COULD_NOT_TEST: u8 = 2;

pub fn main() -> ExitCode {
    #[cfg(unix)]
    crate::signals::survive_file_size_limit();

    let words: Vec<_> = std::env::args_os().collect();
    let outcome = match parse(&words) {
        Ok((command, outputs)) => dispatch::run(command, &outputs),
        Err(ParseError::Usage(help)) if !help.use_stderr() => help.exit(),
        Err(error) => {
            Outputs::guess(&words).withdraw_reports();
            match error {
                ParseError::Usage(error) => error.exit(),
                ParseError::Settings(why) => Err(why),
            }
        }
    };

    outcome.unwrap_or_else(|why| {
        print_error(&why);
        ExitCode::from(COULD_NOT_TEST)
    })
}

/// Why a command line does not lead to a command.
enum ParseError {
    /// The command line has a mistake, or asks for help or the version.
    Usage(clap::Error),
    /// A file of options, such as `mcproof.toml`, has a mistake.
    Settings(Error),
}

/// Parses a command line together with `mcproof.toml`.
fn parse(words: &[OsString]) -> Result<(Command, Outputs), ParseError> {
    let typed_words = with_private_options(words).map_err(ParseError::Settings)?;
    let merged = settings::merge(&typed_words).map_err(ParseError::Settings)?;
    for note in merged.iter().flat_map(|merged| &merged.notes) {
        print_note(note);
    }

    let words = merged.as_ref().map_or(&typed_words, |merged| &merged.words);
    let matches = Cli::command().try_get_matches_from(words).map_err(ParseError::Usage)?;
    let Cli { mut command } = Cli::from_arg_matches(&matches).map_err(ParseError::Usage)?;

    // `replay` reads the file too, so the command that repeats a finding usually needs only what the user typed.
    if let Some(merged) = &merged
        && let Some(target) = command.target_mut()
    {
        let to_repeat = if merged.is_hidden_from_replay {
            target.without_file()
        } else {
            Target::from_arg_matches(&merged.typed).map_err(ParseError::Usage)?
        };
        target.to_repeat = Some(Box::new(to_repeat));
    }

    let outputs = matches.subcommand().map(|(name, options)| Outputs::of(name, options));
    Ok((command, outputs.unwrap_or_default()))
}

/// Parses a command line that begins with `mcproof check`. Returns its target, its scenario folders and its outputs.
pub(crate) fn parse_check(words: &[OsString]) -> Result<(Target, Vec<PathBuf>, Outputs), Error> {
    match parse(words) {
        Ok((Command::Check { scenarios, target }, outputs)) => Ok((target, scenarios, outputs)),
        Ok(_) => unreachable!("the command is `check`"),
        Err(ParseError::Usage(error)) => Err(Error::Usage(error.to_string())),
        Err(ParseError::Settings(why)) => Err(why),
    }
}

/// Writes to stdout. It is not an error if the reader has gone away, as `head` does.
fn print(text: &str) -> Result<(), Error> {
    let mut stdout = anstream::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::System { action: "write to stdout", cause }),
        _ => Ok(()),
    }
}

/// Writes to stderr. If that fails, there is nowhere left to say so.
fn print_to_stderr(text: &str) {
    anstream::stderr().write_all(text.as_bytes()).ok();
}

fn print_error(error: &Error) {
    print_to_stderr(&format!("error: {}\n", error.inert()));
}

fn print_note(note: &str) {
    print_to_stderr(&format!("note: {}\n", inert_lines(note)));
}
