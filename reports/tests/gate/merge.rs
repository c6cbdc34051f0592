//! Merging shards and jobs.

use crate::*;
use mcproof_reports::{Format, Fuzz};
use pretty_assertions::assert_eq;

fn merge(reports: impl IntoIterator<Item = Report>) -> Result<Report, String> {
    let named = reports.into_iter().zip('a'..).map(|(report, name)| (format!("{name}.json"), report));
    Report::merge(named.collect()).map_err(|error| error.to_string())
}

#[test]
fn shards_add_up_to_one_job() {
    let idle = with(clean(), |report| judge(report, "cache/hints-present", Verdict::NotExercised));
    let merged = merge([shard(3, 3, idle), shard(1, 3, failing(&["b"])), shard(2, 3, failing(&["a"]))]).unwrap();
    let whole = failing(&["a", "b"]);
    assert_eq!((&merged.runs[0].verdicts, &merged.findings), (&whole.runs[0].verdicts, &whole.findings));
    assert_eq!((merged.requests, merged.jobs.len(), merged.jobs[0].is_whole_check()), (27, 1, true));
    assert_eq!(merge([merged.clone()]).unwrap(), merged);
}

#[test]
fn what_does_not_add_up_is_refused() {
    let part = |number| shard(number, 3, clean());
    let refusal = |reports: &[Report]| merge(reports.to_vec()).unwrap_err();
    assert_eq!(refusal(&[part(1), part(3)]), "shard 2/3 is missing beside a.json, b.json");
    assert_eq!(refusal(&[part(1), part(2), part(3), part(2)]), "shard 2/3 is given more than once: b.json, d.json");
    assert_eq!(refusal(&[clean(), clean()]), "a.json and b.json are the same report");
    let others: [fn(&mut Report); 4] = [
        |report| report.jobs[0].call.clear(),
        |report| report.version = "2.0.0".into(),
        |report| report.jobs[0].skip.push("cache".into()),
        |report| *report = shard(3, 4, clean()),
    ];
    for other in others {
        assert_holds(
            &refusal(&[part(1), part(2), with(part(3), other)]),
            "3/3 is missing beside a.json, b.json; shards go",
        );
    }
    let stranger = with(part(3), |report| report.runs[0].server = Some("other 1".into()));
    assert_holds(&refusal(&[part(1), part(2), stranger]), "c.json is about `other 1`");
    let untested = with(part(3), |report| (report.runs, report.notes) = (vec![], vec!["It did not start.".into()]));
    assert_holds(&refusal(&[part(1), part(2), untested]), "It did not start.");
    assert_holds(&refusal(&[shard(9, 2, clean())]), "shard 1/2, 2/2 is missing");
}

#[test]
fn jobs_keep_their_findings_apart() {
    let fuzzed = with(by("fuzz", crashing(&["x"])), |own| (own.fuzz, own.interrupted) = (Some(Fuzz::default()), true));
    let merged = merge([fuzzed.clone(), on_http(failing(&["a"])), clean()]).unwrap();
    let origins = merged.findings.iter().map(|finding| finding.job.as_ref().unwrap());
    let origins: Vec<_> = origins.map(|origin| (origin.command.as_str(), origin.transport)).collect();
    assert_eq!(origins, [("check", Transport::Http), ("fuzz", Transport::Stdio)]);
    assert_eq!(merged.runs.iter().map(|run| run.verdicts[RULE]).collect::<Vec<_>>(), [Verdict::Fail, Verdict::Pass]);
    assert_holds(&Format::Html.render(&merged), "Streamable HTTP,</span> <span class=\"item\">stdio");
    assert!(!merged.is_unfinished());
    assert!(merge([fuzzed, with(clean(), |check| check.interrupted = true)]).unwrap().is_unfinished());
}
