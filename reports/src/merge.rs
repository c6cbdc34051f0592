//! `mcproof merge`. It first joins the shards of each job, and then the jobs. It refuses reports that do not add up to
//! a whole.

use crate::{FORMAT, FoundBy, Job, Report, Shards, absorb::unite, text::some_of};
use std::fmt;

/// How many shards or files an error lists.
const MAX_LISTED: usize = 8;

/// Why reports cannot be merged. Each report is given by the name that the caller gave it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeError {
    NoReports,
    /// A shard could not test the server. Its notes say why.
    UntestedShard {
        report: String,
        notes: Vec<String>,
    },
    /// A report that is given twice would count twice.
    SameReport {
        first: String,
        second: String,
    },
    /// Two servers must not share one certificate.
    DifferentServers {
        first: String,
        first_server: String,
        second: String,
        second_server: String,
    },
    RepeatedShard {
        number: u16,
        count: u16,
        reports: Vec<String>,
    },
    /// `has_other_jobs` is set if the missing shards may be there after all, but were run with other options.
    MissingShards {
        numbers: Vec<u16>,
        count: u16,
        reports: Vec<String>,
        has_other_jobs: bool,
    },
}

impl fmt::Display for MergeError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoReports => write!(out, "there is no report to merge"),
            Self::UntestedShard { report, notes } => {
                write!(out, "{report} is a shard that tested nothing. {}", notes.join(" "))
            }
            Self::SameReport { first, second } => write!(out, "{first} and {second} are the same report"),
            Self::DifferentServers { first, first_server, second, second_server } => {
                write!(out, "{first} is about `{first_server}`, but {second} is about `{second_server}`")
            }
            Self::RepeatedShard { number, count, reports } => {
                write!(out, "shard {number}/{count} is given more than once: {}", reports.join(", "))
            }
            Self::MissingShards { numbers, count, reports, has_other_jobs } => {
                let missing = some_of(numbers.iter().map(|number| format!("{number}/{count}")), MAX_LISTED);
                write!(out, "shard {missing} is missing beside {}", some_of(reports, MAX_LISTED))?;
                if *has_other_jobs {
                    out.write_str(
                        "; shards go together only if their command, version, transport, revisions, --call, --only \
                         and --skip are the same",
                    )?;
                }
                Ok(())
            }
        }
    }
}

impl std::error::Error for MergeError {}

/// One of the reports to merge.
struct Input {
    name: String,
    report: Report,
}

impl Report {
    /// Takes each report with the name by which an error refers to it.
    pub fn merge(reports: Vec<(String, Self)>) -> Result<Self, MergeError> {
        let mut inputs = Vec::new();
        for (name, mut report) in reports {
            report.jobs = report.described_jobs().into_owned();
            inputs.push(Input { name, report });
        }
        check_inputs(&inputs)?;

        // `check` comes first, so that a finding of its own stays its own even if another job found it too.
        inputs.sort_by_key(|Input { report, .. }| {
            (report.command != "check", shards_of(report).map(|shards| shards.present.clone()))
        });

        let jobs = group_by_job(inputs);
        let has_several_jobs = jobs.len() > 1;
        let mut whole_jobs = Vec::new();
        for shards in jobs {
            check_shards(&shards, has_several_jobs)?;
            let mut whole = join_shards(shards);
            if has_several_jobs {
                note_jobs(&mut whole);
            }
            whole_jobs.push(whole);
        }

        let mut merged = whole_jobs.into_iter().reduce(join_jobs).ok_or(MergeError::NoReports)?;
        merged.format = FORMAT;
        merged.runs.sort_by_key(|run| (run.side, run.revision, run.transport.name()));
        merged.notes.sort();
        merged.notes.dedup();
        Ok(merged)
    }
}

/// The report's shards, if it holds only a part of its job.
fn shards_of(report: &Report) -> Option<&Shards> {
    report.jobs.first().and_then(Job::partial_shards)
}

fn check_inputs(inputs: &[Input]) -> Result<(), MergeError> {
    for (index, input) in inputs.iter().enumerate() {
        if shards_of(&input.report).is_some() && input.report.runs.is_empty() {
            return Err(MergeError::UntestedShard { report: input.name.clone(), notes: input.report.notes.clone() });
        }
        for earlier in &inputs[..index] {
            check_pair(earlier, input)?;
        }
    }
    Ok(())
}

fn check_pair(first: &Input, second: &Input) -> Result<(), MergeError> {
    // A shard that is given twice gets a message of its own later.
    if shards_of(&second.report).is_none() && first.report == second.report {
        return Err(MergeError::SameReport { first: first.name.clone(), second: second.name.clone() });
    }

    for second_run in &second.report.runs {
        for first_run in first.report.runs.iter().filter(|run| run.revision == second_run.revision) {
            if let (Some(first_server), Some(second_server)) = (&first_run.server, &second_run.server)
                && first_server != second_server
            {
                return Err(MergeError::DifferentServers {
                    first: first.name.clone(),
                    first_server: first_server.clone(),
                    second: second.name.clone(),
                    second_server: second_server.clone(),
                });
            }
        }
    }
    Ok(())
}

/// Puts the shards of one job together. A report that is not a shard is a job of its own.
fn group_by_job(inputs: Vec<Input>) -> Vec<Vec<Input>> {
    let mut jobs: Vec<Vec<Input>> = Vec::new();
    for input in inputs {
        match jobs.iter_mut().find(|shards| are_shards_of_one_job(&shards[0].report, &input.report)) {
            Some(shards) => shards.push(input),
            None => jobs.push(vec![input]),
        }
    }
    jobs
}

fn are_shards_of_one_job(one: &Report, other: &Report) -> bool {
    let (Some(shards), Some(other_shards)) = (shards_of(one), shards_of(other)) else { return false };
    let (job, other_job) = (&one.jobs[0], &other.jobs[0]);

    shards.count == other_shards.count
        && one.version == other.version
        && job.command == other_job.command
        && job.transports == other_job.transports
        && job.revisions == other_job.revisions
        && job.call == other_job.call
        && job.only == other_job.only
        && job.skip == other_job.skip
}

/// Makes sure that each shard of a job is there exactly once.
fn check_shards(inputs: &[Input], has_other_jobs: bool) -> Result<(), MergeError> {
    let Some(&Shards { count, .. }) = shards_of(&inputs[0].report) else { return Ok(()) };

    let mut missing = Vec::new();
    for number in 1..=count {
        let has_shard =
            |input: &&Input| shards_of(&input.report).is_some_and(|shards| shards.present.contains(&number));
        let reports: Vec<_> = inputs.iter().filter(has_shard).map(|input| input.name.clone()).collect();
        match reports.len() {
            0 => missing.push(number),
            1 => {}
            _ => return Err(MergeError::RepeatedShard { number, count, reports }),
        }
    }

    if missing.is_empty() {
        return Ok(());
    }
    let reports = inputs.iter().map(|input| input.name.clone()).collect();
    Err(MergeError::MissingShards { numbers: missing, count, reports, has_other_jobs })
}

fn join_shards(inputs: Vec<Input>) -> Report {
    let mut shards = inputs.into_iter().map(|input| input.report);
    let mut whole = shards.next().expect("a job has at least one report");
    let Some(&Shards { count, .. }) = shards_of(&whole) else { return whole };

    for shard in shards {
        if let (Some(ours), Some(theirs), Some(share)) = (&whole.fuzz, &shard.fuzz, shards_of(&shard))
            && ours.seed != theirs.seed
        {
            let number = some_of(share.present.iter().map(u16::to_string), 1);
            whole.notes.push(format!("Shard {number}/{count} had the seed {}.", theirs.seed));
        }

        unite(&mut whole.jobs[0].scenarios_left_out, shard.jobs[0].scenarios_left_out.clone());
        add(&mut whole, shard);
    }

    whole.jobs[0].shards = Some(Shards { count, present: (1..=count).collect() });
    whole
}

/// Records in each finding which job found it, before the report is joined with those of other jobs.
fn note_jobs(report: &mut Report) {
    for finding in report.findings.iter_mut().filter(|finding| finding.job.is_none()) {
        let run = report.runs.iter().find(|run| finding.is_from(run));
        finding.job = run.map(|run| FoundBy { command: report.command.clone(), transport: run.transport });
    }
}

fn join_jobs(mut merged: Report, mut other: Report) -> Report {
    // A fuzzer may end by being interrupted, and that must not make the other jobs look unfinished.
    merged.ended_early |= merged.is_unfinished() || other.is_unfinished();
    merged.interrupted = false;
    other.interrupted = false;

    if merged.command != other.command {
        merged.command = "merge".into();
    }
    merged.jobs.append(&mut other.jobs);

    add(&mut merged, other);
    merged
}

/// Like [`Report::absorb`], but also for the members that are the same throughout one command.
fn add(report: &mut Report, mut other: Report) {
    report.seconds += other.seconds;
    report.max_context_tokens = report.max_context_tokens.or(other.max_context_tokens);
    report.ignores_sdk &= other.ignores_sdk;
    unite(&mut report.hosts, std::mem::take(&mut other.hosts));
    unite(&mut report.fail_on, std::mem::take(&mut other.fail_on));

    if let Some(theirs) = other.baseline.take() {
        match &mut report.baseline {
            Some(ours) => ours.stale.extend(theirs.stale),
            None => report.baseline = Some(theirs),
        }
    }

    report.absorb(other);
}
