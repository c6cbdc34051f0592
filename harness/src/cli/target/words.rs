//! Turns the options back into the words of a command line, and decides what a report may show of each.

use super::{DEFAULT_STARTUP_TIMEOUT, DEFAULT_TIMEOUT, Target};
use crate::{
    cli::values::duration,
    config::quote,
    invocation::{Invocation, Word},
    permit::Suite,
    secrets::{Censor, Secrets, inherited_variable, is_in_scratch},
};
use mcproof_scenarios::variables;

/// What is shown in place of the value of a variable, a header or an example.
const LEFT_OUT: &str = "...";
/// The schemes of an `Authorization` header that are shown.
const SCHEMES: [&str; 3] = ["Bearer ", "Basic ", "Token "];

/// The words that repeat a finding. `--revision` is not among them, because `replay` takes it from the reproducer.
pub fn invocation(target: &Target, secrets: &Secrets) -> Invocation {
    let mut censor = Censor::new(target.cwd.as_deref());
    let mut words = Vec::new();

    if target.no_config {
        words.push(Word::public("--no-config"));
    }
    if target.no_instrument {
        words.push(Word::public("--no-instrument"));
    }
    for (option, value) in plain_options(target) {
        words.extend([Word::public(option), masked(&value, &value, secrets)]);
    }
    for (option, value) in sensitive_options(target, &mut censor, secrets) {
        words.extend([Word::public(option), value]);
    }

    if !target.command.is_empty() {
        words.extend(command(&target.command, &mut censor, secrets));
    }
    Invocation(words)
}

/// The words from `--` on.
pub fn command(command: &[String], censor: &mut Censor, secrets: &Secrets) -> Vec<Word> {
    let mut words = vec![Word::public("--")];
    for (exact, shown) in command.iter().zip(censor.command(command)) {
        words.push(refer_to_environment(masked(exact, &shown, secrets)));
    }
    words
}

pub fn masked(exact: &str, shown: &str, secrets: &Secrets) -> Word {
    Word::new(exact, secrets.mask_data(shown))
}

/// The options whose values are for mcproof, and not for the server.
fn plain_options(target: &Target) -> Vec<(&'static str, String)> {
    let mut options = Vec::new();
    if target.suite == Suite::Fixture {
        options.push(("--suite", "fixture".to_owned()));
    }

    let paths = [
        ("--config", &target.config),
        ("--mcp-config", &target.mcp_config),
        ("--cwd", &target.cwd),
        ("--ca-cert", &target.ca_cert),
    ];
    for (option, path) in paths {
        if let Some(path) = path {
            options.push((option, path.to_string_lossy().into()));
        }
    }

    if let Some(name) = &target.server {
        options.push(("--server", name.clone()));
    }
    for allowance in &target.call {
        options.push(("--call", allowance.as_str().into()));
    }
    for host in &target.reporting.host {
        options.push(("--host", host.name().into()));
    }
    let identity = &target.sign_in.identity;
    options.extend(identity.client_id.iter().map(|id| ("--client-id", id.clone())));
    options.extend(identity.issuer.iter().map(|issuer| ("--issuer", issuer.clone())));
    options.extend(identity.scope.iter().map(|scope| ("--scope", scope.clone())));
    options.extend(target.sign_in.mock_issuer.map(|port| ("--mock-issuer", port.to_string())));
    if let Some(rate) = target.rate {
        options.push(("--rate", rate.to_string()));
    }

    if duration(DEFAULT_TIMEOUT).ok() != Some(target.timeout) {
        options.push(("--timeout", humantime::format_duration(target.timeout).to_string()));
    }
    if duration(DEFAULT_STARTUP_TIMEOUT).ok() != Some(target.startup_timeout) {
        options.push(("--startup-timeout", humantime::format_duration(target.startup_timeout).to_string()));
    }
    options
}

/// The options whose values may hold a secret.
fn sensitive_options(target: &Target, censor: &mut Censor, secrets: &Secrets) -> Vec<(&'static str, Word)> {
    let mut options = Vec::new();
    options.extend(target.env.iter().map(|setting| ("--env", variable(setting))));
    options.extend(target.header.iter().map(|line| ("--header", header(line))));
    options.extend(target.other_header.iter().map(|line| ("--other-header", header(line))));

    options.extend(target.sign_in.identity.client_secret.iter().map(|value| ("--client-secret", secret("", value))));

    for (option, command) in [("--reset", &target.reset), ("--token-command", &target.sign_in.token_command)] {
        let Some(command) = command else { continue };
        let exact = shlex::try_join(command.0.iter().map(String::as_str)).unwrap_or_default();
        let censored = censor.command(&command.0);
        let shown = if censored == command.0 { exact.clone() } else { quote(&censored) };
        options.push((option, masked(&exact, &shown, secrets)));
    }

    // A reproducer contains its own arguments. It needs an example only to read that example's secrets back.
    for (tool, arguments) in &target.example {
        let exact = format!("{tool}={arguments}");
        if secrets.mask(&exact) != exact {
            options.push(("--example", masked(&exact, &format!("{tool}={LEFT_OUT}"), secrets)));
        }
    }

    if let Some(url) = &target.url {
        options.push(("--url", refer_to_environment(masked(url, &censor.url(url), secrets))));
    }
    options
}

/// If a word cannot be printed, but its secret is in the environment, the shell can take it from there: `"$TOKEN"`, or
/// `--token="$TOKEN"`.
fn refer_to_environment(mut word: Word) -> Word {
    if word.for_shell.is_some() {
        return word;
    }

    if let Some(variable) = inherited_variable(&word.exact) {
        word.for_shell = Some(format!("\"${variable}\""));
    } else if let Some((name, value)) = word.exact.split_once('=')
        && word.shown.starts_with(&format!("{name}="))
        && let Some(variable) = inherited_variable(value)
    {
        word.for_shell = Some(format!("{}=\"${variable}\"", quote(&[name])));
    }
    word
}

/// A value of `--env`.
pub fn variable(setting: &str) -> Word {
    let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
    if is_in_scratch(value) {
        return Word::public(setting);
    }
    refer_to_environment(Word::new(setting, format!("{name}={LEFT_OUT}")))
}

/// A value of `--header`. It is shown only if everything but its scheme comes from the environment.
fn header(line: &str) -> Word {
    let (name, value) = line.split_once(':').map_or((line, ""), |(name, value)| (name.trim(), value.trim()));
    let scheme = SCHEMES.into_iter().find(|scheme| value.starts_with(scheme)).unwrap_or_default();
    secret(&format!("{name}: {scheme}"), &value[scheme.len()..])
}

/// A word that ends in a secret, or in the name of a variable that holds one.
fn secret(start: &str, secret: &str) -> Word {
    let word = format!("{start}{secret}");

    // The default in `${NAME:-default}` could itself be a secret.
    let is_whole_value = |variable: &str| secret == format!("${{{variable}}}") && !variable.contains(":-");
    if variables::names(secret).any(is_whole_value) {
        return Word::public(&word);
    }

    let for_shell = inherited_variable(secret).map(|variable| quote(&[format!("{start}${{{variable}}}")]));
    Word { for_shell, ..Word::new(&word, format!("{start}{LEFT_OUT}")) }
}
