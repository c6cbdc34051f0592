//! Chooses the sequences of steps that may show a finding again, from the cited steps alone to the whole history.

use super::{
    LATE_CRASH, Lead, Piece,
    handles::{saved_by, used_by},
    own_code,
    scene::{Scene, calls_a_tool},
};
use crate::{
    monitor::Caught,
    run::{
        Inventory,
        history::{History, Record, is_opening},
    },
};
use mcproof_model::{
    Level, Method, Trigger,
    rules::server::{
        cancellation::NEAR_MISS,
        deliveries::{ONLY_ON_SUBSCRIPTION, ONLY_WHEN_SUBSCRIBED},
        roots::RELISTS,
        stdio::ONLY_MCP,
    },
    rules::{
        app::{self, lost_writes::NO_LOST_WRITE},
        effects::mutation::{IDEMPOTENT, READ_ONLY},
    },
    waits::{AFTER_CONNECTING, AFTER_UNSUBSCRIBING, SLOW_REQUEST},
};
use mcproof_scenarios::{Operation, Step, Verb};
use std::{collections::BTreeSet, time::Duration};

/// How many of the latest calls, and of the latest subscriptions, are tried before the whole history is.
const RECENT_STEPS: usize = 40;
/// How many of the latest calls are suspected of a crash.
const FEW_CALLS: usize = 4;
/// The same for the steps that open and end sessions, or drop requests.
const FEW_ENDS: usize = 6;
/// A wait that stands for the length of an exchange is this much longer, and is rounded up to so many milliseconds.
const WAIT_MARGIN: f64 = 1.25;
const WAIT_ROUNDING: u64 = 50;

pub fn lead(caught: &Caught, history: &History, inventory: &Inventory) -> Lead {
    // A notification names no request, so a slow call that is cited with it is likely a bystander.
    let is_late_notification = [&ONLY_WHEN_SUBSCRIBED, &ONLY_ON_SUBSCRIPTION].contains(&caught.finding.rule);
    let is_bystander = |step: &Step| is_late_notification && step.verb() == Verb::Call && step.options.name.is_some();

    let scene = Scene::new(caught, history, is_bystander);
    Cutter { caught, history, inventory, scene, is_late_notification }.lead()
}

/// Cuts the candidates for one finding.
pub struct Cutter<'a> {
    pub caught: &'a Caught,
    pub history: &'a History,
    pub inventory: &'a Inventory,
    pub scene: Scene<'a>,
    /// The finding is about a notification that came after its subscription had ended.
    is_late_notification: bool,
}

impl Cutter<'_> {
    fn lead(&self) -> Lead {
        let (finding, scene) = (&self.caught.finding, &self.scene);

        // What comes out of a buffer at exit went in at start-up, or else at any step since.
        if finding.rule == &ONLY_MCP && finding.trigger == Trigger::EndOfInput {
            return Lead { candidates: vec![Vec::new(), self.whole_history()], is_uncertain: true };
        }
        // The evidence is the whole experiment, and each try at a shorter one would wait for a lost response.
        if finding.facet == NEAR_MISS {
            return Lead { candidates: vec![self.needed_steps()], is_uncertain: false };
        }

        if app::RULES.contains(&finding.rule) || [&READ_ONLY, &IDEMPOTENT].contains(&finding.rule) {
            return Lead { candidates: own_code::candidates(self), is_uncertain: true };
        }

        let is_uncertain = self.is_uncertain();
        let is_about_ids = scene.cited().all(|cited| cited.group.is_some() && cited.step.options.id.is_some());
        let mut candidates = Vec::new();
        if is_uncertain || self.is_one_exchange() || is_about_ids {
            candidates.push(self.needed_steps());
        }
        if is_uncertain || !self.is_one_exchange() {
            candidates.push(self.needed_and(|record| scene.is_relevant_in_scenario(record)));
        }
        if is_uncertain {
            candidates.extend(self.parts_of_the_history());
            candidates.sort_by_key(Vec::len);
            if self.caught.stack().is_some() {
                candidates.splice(1..1, [self.latest_calls()].into_iter().chain(self.latest_ends()));
            }
            candidates.push(self.whole_history());
        }
        candidates.dedup_by_key(|pieces| pieces.iter().map(|piece| piece.position).collect::<Vec<_>>());

        if is_uncertain && let Some(awaiting) = await_in_place_of_poll(&candidates[0]) {
            candidates.insert(0, awaiting);
        }
        Lead { candidates, is_uncertain }
    }

    /// A crash may come a while after its cause: the latest few calls, and time for the server to die.
    fn latest_calls(&self) -> Vec<Piece> {
        let is_suspect = |record: &&Record| calls_a_tool(&record.step) && self.scene.may_have_influenced(record);
        let calls: Vec<_> =
            self.history.until(self.caught.position).filter(is_suspect).map(|record| record.position).collect();

        let mut pieces =
            self.needed_and(|record| calls[calls.len().saturating_sub(FEW_CALLS)..].contains(&record.position));
        pieces.extend(pieces.last().map(|last| last.wait_after(LATE_CRASH)));
        pieces
    }

    /// A timer or a call may outlive its session or its HTTP request: the latest few that were ended, and time to run.
    fn latest_ends(&self) -> Option<Vec<Piece>> {
        let earlier =
            || self.history.until(self.caught.position).filter(|record| self.scene.may_have_influenced(record));
        let is_dropped = |name: &String| {
            earlier().any(|record| matches!(&record.step.operation, Operation::Drop { name: other } if other == name))
        };
        let is_suspect = |record: &&Record| {
            is_opening(&record.step)
                || matches!(record.step.verb(), Verb::Close | Verb::Drop)
                || record.step.options.name.as_ref().is_some_and(is_dropped)
        };

        let suspects: Vec<_> = earlier().filter(is_suspect).map(|record| record.position).collect();
        let first = suspects.get(suspects.len().saturating_sub(FEW_ENDS)..).filter(|latest| latest.len() > 1)?[0];
        let mut pieces = self.closure(|record| record.position >= first && suspects.contains(&record.position));

        let latencies = pieces.iter().filter_map(|piece| self.inventory.latency(piece.step.operation.tool()?));
        let time = latencies.max().map_or(0, |latency| latency.as_secs() + 1);
        pieces.push(pieces.last()?.wait_after(AFTER_CONNECTING.max(Duration::from_secs(time))).alone());
        Some(pieces)
    }

    /// Whether the evidence is no more than one step's request and its response.
    fn is_one_exchange(&self) -> bool {
        self.scene.cited().count() == 1
            && self.caught.finding.evidence.len() <= 2
            && !self.caught.origins.is_empty()
            && !self.scene.needs_earlier_responses()
    }

    /// Whether the finding may depend on the state that earlier steps left the server in.
    fn is_uncertain(&self) -> bool {
        let finding = &self.caught.finding;
        if finding.level == Level::Robustness {
            return true;
        }

        // The answer to a malformed message or an unknown method does not depend on what tools have done.
        let has_odd_trigger = finding.trigger.method().is_none_or(|method| method == Method::Other);
        if has_odd_trigger && self.is_one_exchange() {
            return false;
        }

        let mut earlier = self.history.until(self.caught.position);
        earlier.any(|record| calls_a_tool(&record.step) && self.scene.may_have_influenced(record))
    }

    /// The candidates between the finding's own scenario and the whole history.
    fn parts_of_the_history(&self) -> Vec<Vec<Piece>> {
        let scene = &self.scene;

        // Slow steps make every try slow, so they come in only where one is cited, or as the last resort.
        let is_slow = |step: &Step| {
            step.verb() == Verb::Wait || step.operation.tool().is_some_and(|tool| self.inventory.is_slow(tool))
        };
        let cites_slow_step = scene.cited().any(|cited| is_slow(&cited.step));
        let is_usable =
            |record: &Record| scene.may_have_influenced(record) && (cites_slow_step || !is_slow(&record.step));

        let end = match scene.cited().last() {
            Some(last) if !self.is_late_notification => last.position,
            _ => self.caught.position,
        };
        let mut recent = Vec::new();
        for verbs in [[Verb::Call, Verb::Cancel], [Verb::Subscribe, Verb::Unsubscribe]] {
            let is_wanted = |record: &&Record| verbs.contains(&record.step.verb()) && is_usable(record);
            let positions: Vec<_> = self.history.until(end).filter(is_wanted).map(|record| record.position).collect();
            recent.extend(positions.into_iter().rev().take(RECENT_STEPS));
        }

        let mut parts = vec![self.needed_and(|record| recent.contains(&record.position)), self.needed_and(is_usable)];
        if !self.is_late_notification && scene.cites_a_tool_call() {
            let mut race = self.needed_and(|record| scene.may_have_raced(record));
            wait_for_the_end(&mut race, self.caught);
            parts.push(race);
        }
        parts
    }

    fn needed_steps(&self) -> Vec<Piece> {
        self.needed_and(|_| false)
    }

    pub fn whole_history(&self) -> Vec<Piece> {
        self.needed_and(|record| self.scene.may_have_influenced(record))
    }

    /// The steps that every reproducer of the finding needs, and those that the filter adds.
    pub fn needed_and(&self, is_added: impl Fn(&Record) -> bool) -> Vec<Piece> {
        let mut pieces = self.closure(|record| self.scene.needs(record) || is_added(record));
        if self.is_late_notification {
            pause_after_unsubscribing(&mut pieces);
        }
        if self.caught.finding.rule == &RELISTS {
            pause_before_changing_roots(&mut pieces);
        }
        pieces
    }

    /// The picked steps, and those that have given them their ids and their variables.
    fn closure(&self, is_picked: impl Fn(&Record) -> bool) -> Vec<Piece> {
        let records: Vec<_> = self.history.until(self.caught.position).collect();
        let mut wanted = BTreeSet::new();
        let mut pieces = Vec::new();

        for (index, record) in records.iter().enumerate().rev() {
            if !is_picked(record) && !wanted.contains(&record.position) {
                continue;
            }

            let mut piece = Piece::new(record, self.inventory);
            let saves = |earlier: &Record, name: &str| saved_by(&earlier.step).any(|(saved, _)| saved == name);
            let own_scenario = records[..index].iter().rev().take_while(|earlier| earlier.scenario == record.scenario);
            let savers = used_by(&record.step)
                .into_iter()
                .filter_map(|name| own_scenario.clone().find(|earlier| saves(earlier, &name)));

            let makers =
                piece.handles.iter().filter(|handle| handle.is_id).filter_map(|handle| self.history.get(handle.source));
            piece.needs = makers.chain(savers.copied()).map(|source| source.position).collect();
            piece.is_cited = self.scene.cites(record);
            piece.is_racing = piece.is_cited && record.group.is_some() && self.caught.finding.rule == &NO_LOST_WRITE;

            wanted.extend(piece.needs.iter().copied());
            pieces.push(piece);
        }

        pieces.reverse();
        pieces
    }
}

/// Adds a wait, since a replay has to last as long as the exchange that showed the finding did.
fn wait_for_the_end(pieces: &mut Vec<Piece>, caught: &Caught) {
    let (Some(first), Some(last)) = (caught.exchange.first(), caught.exchange.last()) else { return };
    let millis = ((last.at - first.at) * WAIT_MARGIN).ceil() as u64;
    let time = Duration::from_millis(millis.next_multiple_of(WAIT_ROUNDING));

    if time >= SLOW_REQUEST
        && let Some(last) = pieces.last().cloned()
    {
        pieces.push(last.wait_after(time));
    }
}

/// For pieces that end by starting a task and polling it once: the same with `await` in place of the poll.
///
/// What that poll sees depends on the speed of the machine. Waiting for the task sees it on any.
fn await_in_place_of_poll(pieces: &[Piece]) -> Option<Vec<Piece>> {
    let [earlier @ .., poll] = pieces else { return None };
    let name = earlier.last()?.step.options.name.as_deref()?;
    if poll.step != Step::request(Method::GetTask.name(), None).of(name) {
        return None;
    }

    let mut pieces = earlier.to_vec();
    pieces.push(Piece { step: Step::awaiting(name), ..poll.clone() });
    Some(pieces)
}

/// A notification may outlive its subscription for a while, and the time that other steps took is lost with them.
fn pause_after_unsubscribing(pieces: &mut Vec<Piece>) {
    if let Some(index) = pieces.iter().rposition(|piece| piece.step.verb() == Verb::Unsubscribe) {
        let pause = Piece { step: Step::wait(AFTER_UNSUBSCRIBING), is_cited: true, ..pieces[index].clone() };
        pieces.insert(index + 1, pause);
    }
}

/// A server may ask for roots a while after the session opens, and the time that other steps took is lost with them.
fn pause_before_changing_roots(pieces: &mut Vec<Piece>) {
    let changes_roots = |piece: &Piece| piece.is_cited && piece.step.verb() == Verb::Notify;
    let has_pause = pieces.iter().any(|piece| piece.step.verb() == Verb::Wait);

    if !has_pause && let Some(index) = pieces.iter().rposition(changes_roots) {
        let pause = Piece { step: Step::wait(AFTER_CONNECTING), is_cited: true, ..pieces[index].clone() };
        pieces.insert(index, pause);
    }
}
