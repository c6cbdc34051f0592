//! Cuts scenarios that may show a finding again out of the record of what was done.

use super::{MAIN, Record, Runner, names_nothing};
use crate::monitor::Caught;
use crate::run::untyped::Step;
use mcproof_model::{
    Level, Method,
    rules::server::{
        cancellation::NEAR_MISS,
        stdio::ONLY_MCP,
        subscriptions::{ONLY_ON_SUBSCRIPTION, ONLY_WHEN_SUBSCRIBED},
    },
    waits::{AFTER_UNSUBSCRIBING, SLOW_REQUEST},
};
use mcproof_scenarios::{Key, Verb, variables};
use serde_json::Value;
use std::{collections::BTreeMap, rc::Rc, time::Duration};

/// How far back a reproducer looks before it takes in the whole history.
const RECENT: usize = 40;

/// One step of a reproducer in the making.
#[derive(Clone, Debug)]
pub struct Piece {
    pub step: Step,
    /// The finding's evidence has a message of it.
    pub is_cited: bool,
    pub connection: Rc<str>,
    pub group: Option<u32>,
    pub position: usize,
    /// Values in it that an earlier step's result held, with that step's position and the pointer.
    pub handles: Vec<(Value, usize, String)>,
}

impl Piece {
    /// On the main connection, with nothing else in flight.
    pub fn alone(self) -> Self {
        Self { connection: MAIN.into(), group: None, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Lead {
    /// The likeliest and shortest first.
    pub candidates: Vec<Vec<Piece>>,
    /// It may hang on what came before, so only a fresh server can say which candidate shows it.
    pub is_uncertain: bool,
}

fn is_look(step: &Step) -> bool {
    matches!(step.verb, Verb::List | Verb::Read | Verb::Prompt | Verb::Complete | Verb::Ping)
}

fn calls(step: &Step) -> bool {
    step.any(&|step| step.verb == Verb::Call && !names_nothing(step))
}

impl Runner {
    pub(super) fn piece(&self, position: usize, record: &Record) -> Piece {
        let (mut step, mut handles) = (record.step.clone(), Vec::new());
        if let Some((_, arguments)) = step.options.iter_mut().find(|(key, _)| *key == Key::Arguments) {
            variables::each_text(arguments, &mut |text| {
                let source = self.inventory.pool.source(text).filter(|(source, _)| *source < position);
                handles.extend(source.map(|(source, pointer)| (text.clone(), *source, pointer.clone())));
            });
        }
        // A reproducer only provokes. The model says whether the finding is there.
        step.options.retain(|(key, _)| !matches!(key, Key::Expect | Key::ExpectError));
        Piece { step, is_cited: false, connection: record.connection.clone(), group: record.group, position, handles }
    }

    pub(super) fn lead(&self, caught: &Caught) -> Lead {
        // A notification names no request, so a slow call that is cited with it is likely a bystander.
        let is_late_notice = [&ONLY_WHEN_SUBSCRIBED, &ONLY_ON_SUBSCRIPTION].contains(&caught.finding.rule);
        let is_bystander = |step: &Step| is_late_notice && step.verb == Verb::Call && step.get(Key::As).is_some();
        let scene = Scene::new(self, caught, is_bystander);
        let select = |keep: &dyn Fn(usize, &Record) -> bool| -> Vec<Piece> {
            let records = self.history.until(caught.position);
            let kept = records.filter(|(position, record)| scene.needs(*position, record) || keep(*position, record));
            let piece = |(position, record)| Piece { is_cited: scene.cites(position), ..self.piece(position, record) };
            let mut pieces: Vec<_> = kept.map(piece).collect();
            if is_late_notice {
                pause_after_unsubscribing(&mut pieces);
            }
            pieces
        };
        let is_history = |record: &Record| {
            scene.shares(record, |record| record.process) || scene.shares(record, |record| record.scenario)
        };
        // What comes out of a buffer at exit went in at start-up, or else at any step since.
        if caught.finding.rule == &ONLY_MCP && caught.finding.trigger == mcproof_model::Trigger::EndOfInput {
            return Lead { candidates: vec![Vec::new(), select(&|_, record| is_history(record))], is_uncertain: true };
        }
        // The evidence is the whole experiment, and each try at a shorter one would wait for a lost response.
        if caught.finding.facet == NEAR_MISS {
            return Lead { candidates: vec![select(&|_, _| false)], is_uncertain: false };
        }
        let is_single = scene.origins.len() == 1
            && caught.finding.evidence.len() <= 2
            && !caught.origins.is_empty()
            && !scene.needs_context();
        let has_odd_trigger = caught.finding.trigger.method().is_none_or(|method| method == Method::Other);
        let is_after_calls =
            self.history.until(caught.position).any(|(_, record)| calls(&record.step) && is_history(record));
        let is_uncertain =
            is_after_calls && !(is_single && has_odd_trigger) || caught.finding.level == Level::Robustness;
        let is_about_ids = scene.records().all(|origin| origin.group.is_some() && origin.step.get(Key::Id).is_some());

        let mut candidates = Vec::new();
        if is_single || is_uncertain || is_about_ids {
            candidates.push(select(&|_, _| false));
        }
        if !is_single || is_uncertain {
            candidates.push(select(&|_, record| scene.is_in_scenario(record)));
        }
        if is_uncertain {
            // Slow steps make every try slow, so they come in only where one is cited, or as the last resort.
            let is_slow =
                |step: &Step| step.verb == Verb::Wait || step.verb == Verb::Call && self.inventory.is_slow(step.name());
            let is_about_slow = scene.records().any(|origin| is_slow(&origin.step));
            let is_usable = |record: &Record| is_history(record) && (is_about_slow || !is_slow(&record.step));
            let cited = scene.origins.keys().last().copied().filter(|_| !is_late_notice);
            let latest = |verbs: [Verb; 2]| {
                let records = self.history.until(cited.unwrap_or(caught.position));
                let kin = records.filter(|(_, record)| verbs.contains(&record.step.verb) && is_usable(record));
                let kin: Vec<_> = kin.map(|(position, _)| position).collect();
                kin[kin.len().saturating_sub(RECENT)..].to_vec()
            };
            let recent = [[Verb::Call, Verb::Cancel], [Verb::Subscribe, Verb::Unsubscribe]].map(latest).concat();
            candidates
                .extend([select(&|position, _| recent.contains(&position)), select(&|_, record| is_usable(record))]);
            if !is_late_notice && scene.records().any(|origin| calls(&origin.step)) {
                let mut pieces = select(&|_, record| scene.is_rival(record));
                pieces.extend(pieces.last().and_then(|last| wait_for_the_end(last, caught)));
                candidates.push(pieces);
            }
            candidates.sort_by_key(Vec::len);
            candidates.push(select(&|_, record| is_history(record)));
        }
        candidates.dedup_by_key(|pieces| pieces.iter().map(|piece| piece.position).collect::<Vec<_>>());
        if let Some(patient) = candidates.first().filter(|_| is_uncertain).and_then(|first| await_for_poll(first)) {
            candidates.insert(0, patient);
        }
        Lead { candidates, is_uncertain }
    }
}

/// The steps whose messages a finding cites, and how other steps stand to them.
struct Scene<'a> {
    origins: BTreeMap<usize, &'a Record>,
    /// Where each of their connections was last opened.
    openings: BTreeMap<&'a str, usize>,
}

impl<'a> Scene<'a> {
    fn new(runner: &'a Runner, caught: &Caught, is_bystander: impl Fn(&Step) -> bool) -> Self {
        let find = |position: &usize| Some((*position, runner.history.get(*position)?));
        let mut origins: BTreeMap<_, _> = caught.origins.iter().filter_map(find).collect();
        origins.retain(|_, origin| !is_bystander(&origin.step));
        if origins.is_empty() {
            origins.extend(find(&caught.position));
        }
        let first = origins.keys().next().copied().unwrap_or_default();
        let mut openings: BTreeMap<_, _> = origins.values().map(|origin| (&*origin.connection, first)).collect();
        for (position, record) in runner.history.until(first).filter(|(_, record)| record.step.verb == Verb::Connect) {
            openings.entry(&record.connection).and_modify(|opened| *opened = position);
        }
        Self { origins, openings }
    }

    fn records(&self) -> impl Iterator<Item = &'a Record> {
        self.origins.values().copied()
    }

    fn cites(&self, position: usize) -> bool {
        self.origins.contains_key(&position)
    }

    fn shares<T: PartialEq>(&self, record: &Record, aspect: impl Fn(&Record) -> T) -> bool {
        self.records().any(|origin| aspect(origin) == aspect(record))
    }

    /// Whether no reproducer can do without the step: it is cited, sets up a connection, or starts or awaits what a cited step is about.
    fn needs(&self, position: usize, record: &Record) -> bool {
        let step = &record.step;
        let sets_up = matches!(step.verb, Verb::Connect | Verb::Initialize)
            && self.openings.get(&*record.connection).is_some_and(|opened| position >= *opened);
        let name = step.text(Key::As).or((step.verb == Verb::Await).then(|| step.name()));
        let ends_it = |origin: &Record| {
            matches!(origin.step.verb, Verb::Cancel | Verb::Unsubscribe)
                && Some(origin.step.name()) == name
                && origin.scenario == record.scenario
        };
        let is_about_it = |origin: &Record| {
            let (step, started) = (&origin.step, origin.step.get(Key::Task).and(origin.step.text(Key::As)));
            let subject = step.text(Key::Of).or(started).or((step.verb == Verb::Await).then(|| step.name()));
            subject.is_some() && subject == name && origin.scenario == record.scenario
        };
        self.cites(position) || sets_up || self.records().any(|origin| ends_it(origin) || is_about_it(origin))
    }

    /// Some steps use what earlier responses gave: a challenge, or an event id.
    fn needs_context(&self) -> bool {
        self.records().any(|origin| origin.step.verb == Verb::Metadata || origin.step.is_set(Key::Resume))
    }

    /// Whether the step may have raced a cited call: a call of the same tool in its scenario, or a cancellation.
    fn is_rival(&self, record: &Record) -> bool {
        let is_alike = |origin: &Record| record.step.verb == Verb::Call && origin.step.subject == record.step.subject;
        (record.step.verb == Verb::Cancel || self.records().any(is_alike))
            && self.shares(record, |record| record.scenario)
    }

    /// Whether the step is in a cited step's scenario, and more than a look at something else.
    fn is_in_scenario(&self, record: &Record) -> bool {
        let step = &record.step;
        let is_relevant = !is_look(step)
            || self.needs_context()
            || self.records().any(|origin| (origin.step.verb, &origin.step.subject) == (step.verb, &step.subject))
            || step.verb == Verb::List && self.records().any(|origin| calls(&origin.step));
        is_relevant && self.shares(record, |record| record.scenario)
    }
}

/// A replay has to last as long as the exchange that showed the finding did.
fn wait_for_the_end(last: &Piece, caught: &Caught) -> Option<Piece> {
    let millis = caught.exchange.last()?.at - caught.exchange.first()?.at;
    let time = Duration::from_millis((millis * 1.25 / 50.0).ceil() as u64 * 50);
    (time >= SLOW_REQUEST).then(|| Piece { step: Step::wait(time), group: None, handles: Vec::new(), ..last.clone() })
}

/// What a poll sees right after its call hangs on the speed of the machine, but waiting for the task sees it on any.
fn await_for_poll(pieces: &[Piece]) -> Option<Vec<Piece>> {
    let [.., call, poll] = pieces else { return None };
    let name = call.step.text(Key::As)?;
    let is_plain = poll.step.options.iter().all(|(key, _)| matches!(key, Key::Of | Key::On | Key::When));
    let polls_it = poll.step.name() == Method::GetTask.name() && poll.step.text(Key::Of) == Some(name);
    let waiting = Piece { step: Step::new(Verb::Await, name), ..poll.clone() };
    (polls_it && is_plain).then(|| [&pieces[..pieces.len() - 1], &[waiting]].concat())
}

/// A notification may outlive its subscription for a while, and the time that other steps took is lost with them.
fn pause_after_unsubscribing(pieces: &mut Vec<Piece>) {
    if let Some(index) = pieces.iter().rposition(|piece| piece.step.verb == Verb::Unsubscribe) {
        let pause = Piece { step: Step::wait(AFTER_UNSUBSCRIBING), is_cited: true, ..pieces[index].clone() };
        pieces.insert(index + 1, pause);
    }
}
