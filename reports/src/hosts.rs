//! How a server fares in each host, and the page that lists their limits.

use crate::{Report, text::some_of};
use mcproof_model::{
    Verdict,
    hosts::{Effect, Host, TABLE},
    rules,
};
use std::collections::BTreeSet;

const MAX_NAMED: usize = 4;

pub(crate) struct Standing {
    pub title: String,
    /// The worst that the host does. `None` if the server is within its known limits.
    pub effect: Option<Effect>,
    /// The rules and the tools that this comes from.
    pub cause: String,
}

/// Empty unless the server's tools have been held to the hosts' limits.
pub(crate) fn standings(report: &Report) -> Vec<Standing> {
    let is_judged = |id: &str| report.runs.iter().any(|run| run.verdicts.get(id) >= Some(&Verdict::Pass));
    if !rules::host::RULES.iter().filter(|rule| rule.need == rules::host::RULES[0].need).all(|rule| is_judged(rule.id))
    {
        return Vec::new();
    }

    let standing = |host: &Host| {
        let effect = report.findings.iter().filter_map(|finding| finding.hosts.get(host)).min();
        let worst = || report.findings.iter().filter(|finding| effect.is_some() && finding.hosts.get(host) == effect);
        let rules: BTreeSet<_> = worst().map(|finding| &finding.rule).collect();
        let tools: BTreeSet<_> = worst().flat_map(|finding| &finding.subjects).collect();

        let mut cause = some_of(rules, MAX_NAMED);
        if !tools.is_empty() {
            cause += &format!(": {}", some_of(tools, MAX_NAMED));
        }
        Standing { title: heading(host.title()), effect: effect.copied(), cause }
    };
    Host::ALL.iter().filter(|host| !host.is_opt_in() || report.hosts.contains(host)).map(standing).collect()
}

pub(crate) fn label(effect: Effect) -> &'static str {
    match effect {
        Effect::ServerLost => "Server lost",
        Effect::ToolLost => "Tool lost",
        Effect::CallFails => "Call fails",
        Effect::Altered => "Altered",
    }
}

fn heading(title: &str) -> String {
    title.strip_prefix("the ").unwrap_or(title).into()
}

/// The whole of `docs/host-limits.md`.
pub fn page() -> String {
    let mut page =
        "# The limits of hosts\n\nThis page is made from `model/src/hosts/table.rs`. [Hosts](hosts.md) says how \
                    mcproof uses it.\n"
            .to_owned();

    for host in Host::ALL {
        page += &format!("\n## {}\n\n`--host {}`\n\n", heading(host.title()), host.name());
        page += "| Not taken | Effect | Date | Source |\n|---|---|---|---|\n";
        for row in TABLE.iter().filter(|row| row.host == *host) {
            let limit = rules::host::describe(row.limit);
            page += &format!("| {limit} | {} | {} | {} |\n", label(row.effect), row.date, row.source);
        }
    }
    page
}
