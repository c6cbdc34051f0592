//! The options that name a server and say how to treat it.

use crate::{
    config::{Config, Revisions, quote},
    permit::{Allowance, Permit},
    secrets::{Secrets, is_secret_name},
};
use clap::{Args, ValueEnum};
use http::{HeaderMap, HeaderName, HeaderValue};
use mcproof_model::Level;
use mcproof_scenarios::variables;
use serde_json::Value;
use std::{path::PathBuf, time::Duration};

const TIMEOUT: &str = "10s";

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Format {
    Json,
}

#[derive(Args, Clone, Debug)]
pub struct Target {
    /// The server's HTTP endpoint. With a command too, mcproof starts the server, waits for it and stops it
    #[arg(long)]
    url: Option<String>,
    /// One revision, or `all` [default: the newest of each era that the server speaks]
    #[arg(long, value_name = "DATE|all", value_parser = revisions)]
    revision: Option<Revisions>,
    /// Tools that may be called: a name or glob, `read-only`, or `all`. Repeatable [default: none]
    #[arg(long, value_name = "WHAT")]
    call: Vec<String>,
    /// An environment variable for the server. Repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// A header for every request; ${VAR} is read from the environment. Repeatable
    #[arg(long, value_name = "NAME: VALUE", requires = "url")]
    header: Vec<String>,
    /// The same for a second caller, whose data must stay apart from the first's
    #[arg(long, value_name = "NAME: VALUE", requires = "url")]
    other_header: Vec<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, value_name = "FILE", requires = "url")]
    ca_cert: Option<PathBuf>,
    /// Send at most this many HTTP requests a second
    #[arg(long, value_name = "N", requires = "url", value_parser = rate)]
    rate: Option<f64>,
    /// The levels at which a finding fails the run
    #[arg(long, value_name = "LEVEL,...", value_delimiter = ',', default_values_t = Level::GATE)]
    fail_on: Vec<Level>,
    /// How long a request may take
    #[arg(long, default_value = TIMEOUT, value_parser = duration)]
    timeout: Duration,
    /// How long the server may take to start
    #[arg(long, value_name = "TIMEOUT", default_value = "30s", value_parser = duration)]
    startup_timeout: Duration,
    /// Where reproducers are saved
    #[arg(long, value_name = "DIR", default_value = ".mcproof")]
    out: PathBuf,
    /// Also write a report to a file, such as json=report.json. Repeatable
    #[arg(long, value_name = "FORMAT=PATH", value_parser = report)]
    pub(super) report: Vec<(Format, PathBuf)>,
    /// The command that starts the server. {tmp} is a new folder at each start, and {port} a free port
    #[arg(last = true, value_name = "COMMAND", required_unless_present = "url")]
    command: Vec<String>,
}

fn revisions(text: &str) -> Result<Revisions, String> {
    if text == "all" { Ok(Revisions::All) } else { text.parse().map(Revisions::Only) }
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).ok().filter(|time| !time.is_zero() && time.as_secs() < 1 << 25);
    time.ok_or_else(|| "give a length of time with its unit, such as 500ms, 30s or 5m".into())
}

fn rate(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|rate| (0.01..1e9).contains(rate))
        .ok_or_else(|| "give a number of requests a second, from 0.01".into())
}

fn report(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, path) =
        text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or("write it like json=report.json")?;
    let formats = || {
        Format::value_variants().iter().filter_map(Format::to_possible_value).map(|value| value.get_name().to_owned())
    };
    let format = Format::from_str(format, true)
        .map_err(|_| format!("the formats are: {}", formats().collect::<Vec<_>>().join(", ")))?;
    Ok((format, path.into()))
}

pub(super) fn example(text: &str) -> Result<(String, Value), String> {
    let (tool, json) = text.split_once('=').ok_or("write it like get_note='{\"id\": 1}'")?;
    match serde_json::from_str(json) {
        Ok(arguments @ Value::Object(_)) => Ok((tool.into(), arguments)),
        Ok(_) => Err("the arguments have to be a JSON object".into()),
        Err(error) => Err(format!("the arguments are not JSON: {error}")),
    }
}

impl Target {
    pub fn config(&self) -> Result<Config, String> {
        let mut secrets = Secrets::default();
        for (name, value) in std::env::vars_os() {
            secrets.consider(&name.to_string_lossy(), &value.to_string_lossy());
        }
        // The words that repeat a finding. `replay` takes the revision from the reproducer.
        let mut words = Vec::new();
        let mut env = Vec::new();
        for setting in &self.env {
            let (name, value) =
                setting.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write --env like NAME=VALUE")?;
            secrets.consider(name, value);
            words.push(if is_secret_name(name) {
                format!("--env {}=\"${}\"", quote(&[name]), quote(&[name]))
            } else {
                quote(&["--env", setting])
            });
            env.push((name.to_owned(), value.to_owned()));
        }
        let first = headers("--header", &self.header, &mut secrets, &mut words)?;
        let other = headers("--other-header", &self.other_header, &mut secrets, &mut words)?;
        for (before, word) in [""].into_iter().chain(self.command.iter().map(String::as_str)).zip(&self.command) {
            let (flag, value) = word.split_once('=').unwrap_or((before, word));
            if flag.starts_with("--") && is_secret_name(flag) {
                secrets.add(value, None);
            }
            secrets.consider_url(value);
        }
        self.url.iter().for_each(|url| secrets.consider_url(url));
        words.extend(self.call.iter().map(|call| quote(&["--call", call])));
        words.extend(self.ca_cert.iter().map(|path| quote(&["--ca-cert", &path.to_string_lossy()])));
        words.extend(self.rate.map(|rate| format!("--rate {rate}")));
        words.extend(
            (Ok(self.timeout) != duration(TIMEOUT))
                .then(|| quote(&["--timeout", &humantime::format_duration(self.timeout).to_string()])),
        );
        words.extend(self.url.iter().map(|url| quote(&["--url", url])));
        words.extend((!self.command.is_empty()).then(|| format!("-- {}", quote(&self.command))));
        let permit =
            self.call.iter().map(|call| call.parse::<Allowance>().map_err(|why| format!("--call {call}: {why}")));
        Ok(Config {
            command: self.command.clone(),
            url: self.url.clone(),
            env,
            headers: [first, other],
            ca_cert: self.ca_cert.clone(),
            rate: self.rate,
            revisions: self.revision.unwrap_or_default(),
            permit: Permit(permit.collect::<Result<_, _>>()?),
            timeout: self.timeout,
            startup_timeout: self.startup_timeout,
            fail_on: self.fail_on.clone(),
            out: self.out.clone(),
            secrets,
            invocation: words.join(" "),
        })
    }
}

/// Reads headers. No message about one shows its value.
fn headers(
    option: &str,
    lines: &[String],
    secrets: &mut Secrets,
    words: &mut Vec<String>,
) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for line in lines {
        let malformed = || format!("write {option} like 'Authorization: Bearer ${{TOKEN}}'");
        let (name, template) =
            line.split_once(':').map(|(name, value)| (name.trim(), value.trim())).ok_or_else(malformed)?;
        let header: HeaderName = name.parse().map_err(|_| malformed())?;
        let mut text = template.to_owned();
        for variable in variables::names(template) {
            let value = std::env::var(variable).ok().filter(|value| !value.trim().is_empty());
            let value = value.ok_or_else(|| {
                format!("{option} {name} needs the environment variable {variable}, which is not set")
            })?;
            secrets.add(value.trim(), Some(variable));
            text = text.replace(&format!("${{{variable}}}"), value.trim());
        }
        let (scheme, credentials) =
            text.split_once(' ').filter(|_| header == http::header::AUTHORIZATION).unwrap_or(("", &text));
        secrets.add(credentials, None);
        let placeholder =
            format!("{scheme} ${{{}}}", format!("{}_{name}", &option[2..]).to_uppercase().replace('-', "_"));
        words.push(quote(&[
            option,
            &format!("{name}: {}", if text == template { placeholder.trim() } else { template }),
        ]));
        let mut value = HeaderValue::from_str(&text)
            .map_err(|_| format!("the value of {option} {name} holds a character that a header cannot"))?;
        value.set_sensitive(true);
        headers.append(header, value);
    }
    Ok(headers)
}
