//! The list of facts at the top of the certificate, which says how the server was tested.

use crate::{
    Job, Report,
    text::{count, inert},
};
use mcproof_model::Transport;
use std::collections::BTreeSet;

pub struct Fact {
    pub name: &'static str,
    pub value: String,
    pub is_code: bool,
}

pub fn of(report: &Report) -> Vec<Fact> {
    let jobs = report.described_jobs();
    let runs = || report.runs.iter();

    let mut facts = Vec::new();
    let mut add = |name, value: String| {
        if !value.is_empty() {
            facts.push(Fact { name, value: inert(&value), is_code: false });
        }
    };

    add("Revisions", distinct(runs().map(|run| run.revision.date())));
    add("Transports", distinct(runs().map(|run| transport_name(run.transport))));
    add("SDK", runs().find_map(|run| run.sdk.as_ref()).map(|sdk| sdk.to_string().replace('`', "")).unwrap_or_default());
    add("Client", distinct(runs().filter_map(|run| run.client.as_deref())));
    add("Tested", distinct(jobs.iter().filter_map(|job| job.date.get(.."YYYY-MM-DD".len()))));
    add("With", format!("mcproof {}", report.version));
    add("Effort", report.effort());

    let read: BTreeSet<_> = runs().flat_map(|run| &run.read).collect();
    if !read.is_empty() {
        add("Resources and prompts", format!("{} read", read.len()));
    }
    if let Some(tokens) = runs().filter_map(|run| Some(run.context.as_ref()?.tokens)).max() {
        add("Tool list", format!("about {tokens} tokens"));
    }
    if let Some(fuzz) = &report.fuzz {
        let steps = count(fuzz.steps, "step");
        add("Fuzzing", format!("seed {}, {steps} in {}", fuzz.seed, count(fuzz.sequences, "sequence")));
    }

    if !report.coverage.is_empty() {
        add("Own code", format!("{} ran", report.coverage.summary()));
    }

    let levels = report.fail_on.iter().map(|level| level.name());
    add("Gate", distinct(levels.chain(report.hosts.iter().map(|host| host.name()))));
    if let Some(baseline) = &report.baseline {
        add("Baseline", baseline.file.clone());
    }

    facts.extend(jobs.iter().map(|job| Fact { name: "Command", value: inert(&command_line(job)), is_code: true }));
    facts
}

/// The different items, sorted and separated by commas.
fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(items.collect::<BTreeSet<_>>()).join(", ")
}

fn transport_name(transport: Transport) -> &'static str {
    match transport {
        Transport::Stdio => "stdio",
        Transport::Http => "Streamable HTTP",
        Transport::Sse => "HTTP+SSE",
    }
}

fn command_line(job: &Job) -> String {
    let mut words = vec!["mcproof".to_owned(), job.command.clone()];
    words.extend(job.selection());
    words.push(job.options.clone());
    words.join(" ")
}
