//! Masks each part of a report that may hold text from the server.
//!
//! Names are masked as data and not as prose, because a baseline and `diff` compare them.

use super::Secrets;
use mcproof_reports::{Finding, Report, Run};

pub fn mask(report: &mut Report, secrets: &Secrets) {
    for finding in &mut report.findings {
        mask_finding(finding, secrets);
    }
    for run in &mut report.runs {
        mask_run(run, secrets);
    }

    for scenario in &mut report.scenarios {
        if let Some(mismatch) = &mut scenario.mismatch {
            mask_prose([&mut mismatch.expected, &mut mismatch.found], secrets);
        }
        mask_prose(&mut scenario.log, secrets);
        mask_prose(&mut scenario.detail, secrets);
        mask_data([&mut scenario.name], secrets);
    }

    let files = std::mem::take(&mut report.coverage.0).into_iter();
    report.coverage.0 = files.map(|(file, lines)| (secrets.mask_data(&file), lines)).collect();
    mask_prose(&mut report.notes, secrets);
}

/// The command that repeats the finding is left alone. It never had a secret in it, and it has to run as it is.
fn mask_finding(finding: &mut Finding, secrets: &Secrets) {
    for exchange in &mut finding.exchange {
        mask_prose(&mut exchange.head, secrets);
        // The strings inside the JSON were already masked, before they were cut short.
        mask_data([&mut exchange.text], secrets);
        mask_data(&mut exchange.place, secrets);
        mask_data(&mut exchange.state, secrets);
    }

    mask_prose([&mut finding.message], secrets);
    mask_prose(&mut finding.stderr, secrets);
    mask_prose(finding.code.iter_mut().map(|code| &mut code.text), secrets);
    mask_data(finding.code.iter_mut().map(|code| &mut code.file), secrets);
    mask_data([&mut finding.cause], secrets);
    mask_data(&mut finding.subjects, secrets);
}

fn mask_run(run: &mut Run, secrets: &Secrets) {
    run.tools = run.tools.iter().map(|(name, calls)| (secrets.mask_data(name), *calls)).collect();
    run.read = run.read.iter().map(|name| secrets.mask_data(name)).collect();
    if let Some(context) = &mut run.context {
        for costs in [&mut context.tools, &mut context.results] {
            *costs = costs.iter().map(|(name, tokens)| (secrets.mask_data(name), *tokens)).collect();
        }
    }

    mask_prose(run.reasons.values_mut(), secrets);
    mask_data(&mut run.server, secrets);
    mask_data(&mut run.reads_left_out, secrets);
    mask_data(&mut run.tools_left_out, secrets);
    mask_data(&mut run.templates, secrets);
}

fn mask_prose<'a>(texts: impl IntoIterator<Item = &'a mut String>, secrets: &Secrets) {
    for text in texts {
        *text = secrets.mask(text);
    }
}

fn mask_data<'a>(texts: impl IntoIterator<Item = &'a mut String>, secrets: &Secrets) {
    for text in texts {
        *text = secrets.mask_data(text);
    }
}
