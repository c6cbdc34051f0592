//! Puts the model's groups of failed calls into the form of a report.

use super::abridge::abridge_frame;
use crate::secrets::Secrets;
use mcproof_model::{Frame, Ledger};
use mcproof_reports::FailedCalls;

pub fn failed_calls(ledger: &Ledger, secrets: &Secrets) -> Vec<FailedCalls> {
    let groups = ledger.failed_calls.groups().map(|(tool, group)| FailedCalls {
        tool: secrets.mask_data(tool),
        count: group.count,
        text: secrets.mask(&group.text),
        arguments: group.arguments.clone().map(|arguments| abridge_frame(&Frame::of(arguments), "", secrets)),
    });
    groups.collect()
}
