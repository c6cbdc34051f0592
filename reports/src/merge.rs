//! `mcproof merge`: joins the shards of each job, and then the jobs, and refuses what does not add up to a whole.

use crate::{FORMAT, Job, Origin, Report, Shards, absorb::unite, text::some_of};

/// A report, and what to call it.
type Named = (String, Report);

impl Report {
    pub fn merge(mut reports: Vec<Named>) -> Result<Self, String> {
        for (_, report) in &mut reports {
            report.jobs = report.described_jobs().into_owned();
        }
        refuse_strangers(&reports)?;
        // What `check` found stays its finding, whoever else found it too.
        reports.sort_by_key(|(_, report)| {
            (report.command != "check", report.share().map(|shards| shards.present.clone()))
        });
        let mut jobs: Vec<Vec<Named>> = Vec::new();
        for named in reports {
            match jobs.iter_mut().find(|job| job[0].1.is_shard_beside(&named.1)) {
                Some(job) => job.push(named),
                None => jobs.push(vec![named]),
            }
        }
        let has_several = jobs.len() > 1;
        let mut wholes = jobs.into_iter().map(|job| join(job, has_several)).collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut merged = wholes.next().ok_or("there is no report to merge")?;
        for mut whole in wholes {
            merged.ended_early |= merged.is_unfinished() || whole.is_unfinished();
            // An interruption is how a fuzzer may end, so it says nothing of the other jobs.
            (merged.interrupted, whole.interrupted) = (false, false);
            if merged.command != whole.command {
                merged.command = "merge".into();
            }
            merged.jobs.append(&mut whole.jobs);
            merged.add(whole);
        }
        merged.runs.sort_by_key(|run| (run.side, run.revision, run.transport.name()));
        unite(&mut merged.notes, Vec::new());
        Ok(Self { format: FORMAT, ..merged })
    }

    /// Its shards, if it holds only some of a job's.
    fn share(&self) -> Option<&Shards> {
        self.jobs.first().and_then(Job::partial_shards)
    }

    fn is_shard_beside(&self, other: &Self) -> bool {
        let gist = |report: &Self| {
            let Job { command, transports, revisions, call, only, skip, .. } = report.jobs[0].clone();
            Some((report.share()?.count, report.version.clone(), command, transports, revisions, call, only, skip))
        };
        gist(self).is_some() && gist(self) == gist(other)
    }

    fn add(&mut self, mut other: Self) {
        self.seconds += other.seconds;
        self.max_context_tokens = self.max_context_tokens.or(other.max_context_tokens);
        unite(&mut self.fail_on, std::mem::take(&mut other.fail_on));
        match (&mut self.baseline, other.baseline.take()) {
            (Some(ours), Some(theirs)) => ours.stale.extend(theirs.stale),
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        self.absorb(other);
    }
}

/// One report given twice would count twice, and two servers would share one certificate.
fn refuse_strangers(reports: &[Named]) -> Result<(), String> {
    for (index, (name, report)) in reports.iter().enumerate() {
        if report.share().is_some() && report.runs.is_empty() {
            return Err(format!("{name} is a shard that tested nothing. {}", report.notes.join(" ")));
        }
        for (earlier, other) in &reports[..index] {
            if report.share().is_none() && report == other {
                return Err(format!("{earlier} and {name} are the same report"));
            }
            for (ours, theirs) in report.runs.iter().flat_map(|ours| other.runs.iter().map(move |run| (ours, run))) {
                if let (Some(one), Some(another)) = (&theirs.server, &ours.server)
                    && ours.revision == theirs.revision
                    && one != another
                {
                    return Err(format!("{earlier} is about `{one}`, but {name} is about `{another}`"));
                }
            }
        }
    }
    Ok(())
}

/// Makes one report of a job's shards.
fn join(job: Vec<Named>, has_company: bool) -> Result<Report, String> {
    let count = job[0].1.share().map_or(0, |shards| shards.count);
    let holders = |number: u16| {
        let holds = move |report: &Report| report.share().is_some_and(|shards| shards.present.contains(&number));
        job.iter().filter(|(_, report)| holds(report)).map(|(name, _)| name.as_str()).collect::<Vec<_>>()
    };
    if let Some(number) = (1..=count).find(|number| holders(*number).len() > 1) {
        return Err(format!("shard {number}/{count} is given more than once: {}", holders(number).join(", ")));
    }
    let missing: Vec<_> = (1..=count).filter(|number| holders(*number).is_empty()).collect();
    if !missing.is_empty() {
        let missing = some_of(missing.iter().map(|number| format!("{number}/{count}")), 8);
        let hint = "; shards go together only if their command, version, transport, revisions, --call, --only and \
                    --skip are the same";
        let names = some_of(job.iter().map(|(name, _)| name), 8);
        return Err(format!("shard {missing} is missing beside {names}{}", if has_company { hint } else { "" }));
    }
    let mut shards = job.into_iter().map(|(_, report)| report);
    let mut whole = shards.next().expect("a job has a report");
    for shard in shards {
        if let (Some(ours), Some(theirs), Some(share)) = (&whole.fuzz, &shard.fuzz, shard.share())
            && ours.seed != theirs.seed
        {
            let number = some_of(share.present.iter().map(u16::to_string), 1);
            whole.notes.push(format!("Shard {number}/{count} had the seed {}.", theirs.seed));
        }
        unite(&mut whole.jobs[0].scenarios_left_out, shard.jobs[0].scenarios_left_out.clone());
        whole.add(shard);
    }
    if count > 0 {
        whole.jobs[0].shards = Some(Shards { count, present: (1..=count).collect() });
    }
    for finding in whole.findings.iter_mut().filter(|finding| has_company && finding.origin.is_none()) {
        let transport = whole.runs.iter().find(|run| finding.is_from(run)).map(|run| run.transport);
        finding.origin = transport.map(|transport| Origin { command: whole.command.clone(), transport });
    }
    Ok(whole)
}
