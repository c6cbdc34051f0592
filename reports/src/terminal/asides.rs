//! Sums up in a line each what an author need not read whole: lesser trouble in hosts, the SDK's findings, and advice.

use super::page::{BAD, DIM, Page, paint};
use crate::{
    groups::{Group, Severity},
    text::{count, inert, some_of},
};
use mcproof_model::Level;
use std::collections::BTreeSet;

const MAX_NAMED: usize = 3;

pub fn is_aside(group: &Group) -> bool {
    let is_lesser_in_hosts = group.finding.level == Level::Host && !group.finding.is_loss();
    match group.severity {
        Severity::Fails => group.is_the_sdks(),
        Severity::Known => false,
        Severity::Lesser => group.is_the_sdks() || is_lesser_in_hosts,
        Severity::Advice => true,
    }
}

/// The SDK's findings that fail the run. Each is named.
pub fn write_failures(page: &mut Page, groups: &[Group]) {
    for group in groups.iter().filter(|group| group.severity == Severity::Fails) {
        page.gap();
        let subtitle = paint(DIM, format_args!("({})", group.subtitle()));
        page.line(format_args!("{} {} {subtitle}", paint(BAD, "fail"), inert(&group.finding.rule)));
        page.paragraph(2, DIM, &group.finding.fix().unwrap_or_default());
    }
}

pub fn write_lesser(page: &mut Page, groups: &[Group]) {
    let of = |severity| groups.iter().filter(move |group| group.severity == severity);
    page.gap();

    let (in_sdk, in_hosts): (Vec<_>, Vec<_>) = of(Severity::Lesser).partition(|group| group.is_the_sdks());
    let hosts: BTreeSet<_> = in_hosts.iter().flat_map(|group| group.finding.hosts.keys()).collect();
    let titles = some_of(hosts.iter().map(|host| host.title()), MAX_NAMED);
    write_line(page, "Hosts", &format!("Altered or cut in {titles}"), &in_hosts);

    if let Some(fault) = in_sdk.first().and_then(|group| group.finding.sdk.as_ref()) {
        write_line(page, "SDK", &format!("{} about {}", count(in_sdk.len(), "warning"), fault.sdk), &in_sdk);
    }

    let advice: Vec<_> = of(Severity::Advice).collect();
    write_line(page, "Advice", &count(advice.len(), "piece"), &advice);
}

fn write_line(page: &mut Page, label: &str, lead: &str, groups: &[&Group]) {
    let rules: BTreeSet<_> = groups.iter().map(|group| &group.finding.rule).collect();
    if !rules.is_empty() {
        page.field_with_items(label, lead, &Vec::from_iter(rules));
    }
}
