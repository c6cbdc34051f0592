//! Adds up the results of all connections, and makes the report of them.

use super::{
    Script, Trace,
    excerpts::Excerpts,
    results::{CitedStates, Results},
    script::Draft,
};
use crate::{monitor::failed_calls, secrets::Secrets};
use mcproof_model::{Capabilities, Ledger, Revision, Side, Transport, rules::design::ContextCost};
use mcproof_reports::{self as report, FoundBy, Report, text::count};

const MAX_NOTES: usize = 20;
/// The most names of servers, and of clients, that a run of the report shows.
const MAX_NAMES: usize = 3;
/// The most sets of capabilities that are told apart in a run of the report.
const MAX_OFFERS: usize = 16;

pub struct Tally<'a> {
    /// The sides to judge.
    sides: &'a [Side],
    script: Option<&'a mut Script>,
    totals: Vec<Total>,
    states: CitedStates,
    requests: u64,
    /// HTTP requests in sessions whose beginning is not known.
    stray_requests: u64,
    /// In some run, mcproof was the client.
    has_own_run: bool,
    has_probe: bool,
    /// Some of the traffic could not be judged.
    has_gap: bool,
    notes: Vec<String>,
    notes_left_out: u64,
}

impl<'a> Tally<'a> {
    pub fn new(sides: &'a [Side], script: Option<&'a mut Script>) -> Self {
        Self {
            sides,
            script,
            totals: Vec::new(),
            states: CitedStates::new(),
            requests: 0,
            stray_requests: 0,
            has_own_run: false,
            has_probe: false,
            has_gap: false,
            notes: Vec::new(),
            notes_left_out: 0,
        }
    }

    /// Whether a recorded client has sent `server/discover` on stdio. It may use a process of its own for that.
    pub fn has_probe(&self) -> bool {
        self.has_probe
    }

    pub fn note_probe(&mut self) {
        self.has_probe = true;
    }

    pub fn note_stray_request(&mut self) {
        self.stray_requests += 1;
    }

    /// Notes that some of the traffic could not be judged, and why.
    pub fn note_gap(&mut self, note: String) {
        self.has_gap = true;
        self.note(note);
    }

    pub fn note(&mut self, note: String) {
        if self.notes.len() < MAX_NOTES {
            self.notes.push(note);
        } else {
            self.notes_left_out += 1;
        }
    }

    pub fn wants_script(&self) -> bool {
        self.script.is_some()
    }

    pub fn add_to_script(&mut self, draft: Draft) {
        if let Some(script) = &mut self.script {
            script.add(draft);
        }
    }

    pub fn add(&mut self, mut results: Results) {
        self.requests += results.requests;
        self.has_own_run |= !results.is_observed;
        if results.is_mixed {
            let why = "But several clients without a session overlapped, and could not be told apart.";
            results.ledger.retract(why, |_| true);
        }

        for &side in self.sides {
            let is_judged = match side {
                Side::Server => results.is_accepted,
                Side::Client => results.is_observed && (results.requests > 0 || results.has_notices),
            };
            if is_judged {
                self.add_side(&results, side);
            }
        }
    }

    fn add_side(&mut self, results: &Results, side: Side) {
        let key = Key { revision: results.revision, transport: results.transport, side };
        let index = self.totals.iter().position(|total| total.key == key).unwrap_or(self.totals.len());
        if index == self.totals.len() {
            self.totals.push(Total::new(key));
        }

        let total = &mut self.totals[index];
        let findings_before = total.ledger.findings().len();
        total.add(results);

        let cited = total.ledger.findings()[findings_before..].iter().flat_map(|finding| &finding.evidence);
        self.states.extend(cited.filter_map(|cited| results.states.get_key_value(&cited.mark.0)));
    }

    pub fn conclude(mut self, traces: &[Trace], report: &mut Report) {
        let excerpts = Excerpts::read(traces, self.totals.iter().flat_map(|total| total.ledger.findings()));
        self.totals.sort_by_key(|total| (total.key.revision, total.key.side));
        let has_several_transports = self.totals.windows(2).any(|pair| pair[0].key.transport != pair[1].key.transport);

        for total in &mut self.totals {
            total.ledger.retract("But the value was masked as a secret.", |finding| excerpts.is_masked(finding));

            for finding in total.ledger.findings() {
                let mut finding = excerpts.describe(finding, &self.states);
                if has_several_transports {
                    finding.job = Some(FoundBy { command: report.command.clone(), transport: total.key.transport });
                }
                report.findings.push(finding);
            }
            report.runs.push(total.run());
        }

        report.requests = self.requests;
        report.ended_early = self.has_gap || self.lacks_server() || report.runs.is_empty();
        report.notes = std::mem::take(&mut self.notes);
        self.add_closing_notes(&mut report.notes, &excerpts);
        for total in &self.totals {
            report.note_outages(total.ledger.outages());
        }
    }

    /// Whether the server is to be judged, and has accepted no connection.
    fn lacks_server(&self) -> bool {
        self.sides.contains(&Side::Server) && self.totals.iter().all(|total| total.key.side != Side::Server)
    }

    fn add_closing_notes(&self, notes: &mut Vec<String>, excerpts: &Excerpts) {
        if self.notes_left_out > 0 {
            notes.push(format!("There are {} more such places.", self.notes_left_out));
        }
        if self.stray_requests > 0 {
            let requests = count(self.stray_requests, "HTTP request");
            notes.push(format!(
                "{requests} went unjudged, in sessions that began before the recording or were silent for too long."
            ));
        }
        if self.has_own_run && self.sides.contains(&Side::Client) {
            notes.push("Where mcproof was the client, only the server is judged.".into());
        }

        if self.requests == 0 {
            notes.push("There is no request to judge.".into());
        } else if self.lacks_server() {
            notes.push("The server never answered as an MCP server, so it is not judged.".into());
        }

        if !excerpts.is_whole() {
            let note = "A trace could not be read a second time, so findings lack their messages. Give it as a file.";
            notes.push(note.into());
        }
    }
}

/// What a run of the report is about.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    revision: Revision,
    transport: Transport,
    side: Side,
}

/// The sum of all connections for one run of the report.
struct Total {
    key: Key,
    ledger: Ledger,
    offers: Vec<Option<Capabilities>>,
    server_names: Vec<String>,
    client_names: Vec<String>,
    context: Option<ContextCost>,
}

impl Total {
    fn new(key: Key) -> Self {
        Self {
            key,
            ledger: Ledger::default(),
            offers: Vec::new(),
            server_names: Vec::new(),
            client_names: Vec::new(),
            context: None,
        }
    }

    fn add(&mut self, results: &Results) {
        self.ledger.absorb(&results.ledger, self.key.side);
        if self.context.is_none() && self.key.side == Side::Server {
            self.context.clone_from(&results.context);
        }

        add_if_new(&mut self.offers, &results.offers, MAX_OFFERS);
        if let Some(name) = &results.server_name {
            add_if_new(&mut self.server_names, name, MAX_NAMES);
        }
        if let Some(name) = &results.client_name {
            add_if_new(&mut self.client_names, name, MAX_NAMES);
        }
    }

    fn run(&self) -> report::Run {
        let Key { revision, transport, side } = self.key;

        // A rule applies if it does to any of the servers, which may have offered different things.
        let judge = |rule| {
            let verdicts = self.offers.iter().map(|offers| self.ledger.verdict(rule, revision, transport, *offers));
            verdicts.max().expect("a total is only made in order to add a connection to it")
        };
        let joined = |names: &[String]| if names.is_empty() { None } else { Some(names.join(", ")) };

        report::Run {
            server: joined(&self.server_names),
            client: joined(&self.client_names),
            context: self.context.clone(),
            wordings: self.ledger.wordings.checksums.clone(),
            // The secrets in a trace were masked as it was written.
            failed_calls: failed_calls(&self.ledger, &Secrets::default()),
            ..report::Run::judged(revision, transport, side, judge)
        }
    }
}

fn add_if_new<T: PartialEq + Clone>(known: &mut Vec<T>, item: &T, most: usize) {
    if known.len() < most && !known.contains(item) {
        known.push(item.clone());
    }
}
