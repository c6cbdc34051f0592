//! Cuts scenarios that may show a finding again out of the record of what was done.

use super::{MAIN, Record, Runner};
use crate::client::Caught;
use mcproof_model::{Level, Method, rules::logging::IN_FLIGHT, wire};
use mcproof_scenarios::{Key, Step, Verb, variables};
use serde_json::{Value, json};
use std::{collections::BTreeSet, rc::Rc};

/// One step of a reproducer in the making.
#[derive(Clone, Debug)]
pub struct Piece {
    pub step: Step,
    /// The finding's evidence has a message of it.
    pub is_cited: bool,
    connection: Rc<str>,
    group: Option<u32>,
    position: usize,
    /// Values in it that an earlier step's result held, with that step's position and the pointer.
    handles: Vec<(Value, usize, String)>,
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

fn is_setting(record: &Record) -> bool {
    matches!(record.step.verb, Verb::Connect | Verb::Initialize)
}

fn is_look(step: &Step) -> bool {
    matches!(step.verb, Verb::List | Verb::Read | Verb::Prompt | Verb::Complete | Verb::Ping)
}

fn calls(step: &Step) -> bool {
    step.any(&|step| step.verb == Verb::Call && !step.name().contains("${absent}"))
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

    pub(super) fn records_until(&self, end: usize) -> impl Iterator<Item = (usize, &Record)> + Clone {
        (self.first_record..=end).zip(&self.records)
    }

    pub(super) fn lead(&self, caught: &Caught) -> Lead {
        let fallback = [caught.position];
        let positions = if caught.origins.is_empty() { &fallback[..] } else { &caught.origins };
        let origins: Vec<_> = positions.iter().filter_map(|position| self.record_at(*position)).collect();
        let scenarios: BTreeSet<_> = origins.iter().map(|origin| origin.scenario).collect();
        let processes: BTreeSet<_> = origins.iter().map(|origin| origin.process).collect();
        let names: BTreeSet<_> = origins.iter().map(|origin| &origin.connection).collect();
        let first = positions.iter().copied().min().unwrap_or_default();
        // Of the steps that set connections up, only the latest for each of those in use is needed.
        let opened = |name: &Rc<str>| {
            self.records_until(first)
                .filter(|(_, record)| record.step.verb == Verb::Connect && record.connection == *name)
                .last()
                .map_or(first, |(position, _)| position)
        };
        let openings: Vec<_> = names.iter().map(|name| (*name, opened(name))).collect();
        let sets_up = |position: usize, record: &Record| {
            is_setting(record) && openings.iter().any(|(name, since)| **name == record.connection && position >= *since)
        };
        let last = positions.iter().copied().max().unwrap_or_default();
        let is_cancelled = |step: &Step| {
            let name = step.text(Key::As).or((step.verb == Verb::Await).then(|| step.name()));
            origins.iter().any(|origin| origin.step.verb == Verb::Cancel && Some(origin.step.name()) == name)
        };
        let select = |end: usize, keep: &dyn Fn(usize, &Record) -> bool| -> Vec<Piece> {
            let kept = self.records_until(end).filter(|(position, record)| {
                positions.contains(position)
                    || scenarios.contains(&record.scenario) && is_cancelled(&record.step)
                    || keep(*position, record)
            });
            let pieces = kept.map(|(position, record)| Piece {
                is_cited: positions.contains(&position),
                ..self.piece(position, record)
            });
            pieces.flat_map(with_pause).collect()
        };
        // The step after a request before `initialize` is what shows whether the server survived it.
        let minimal = select(caught.position, &|position, record| {
            sets_up(position, record)
                && (position <= last || position == last + 1 && record.step.verb == Verb::Initialize)
        });
        let is_about_origin = |step: &Step| {
            origins.iter().any(|origin| (origin.step.verb, &origin.step.subject) == (step.verb, &step.subject))
        };
        // These steps use what earlier responses gave: a challenge, or an event id.
        let needs_context =
            origins.iter().any(|origin| origin.step.verb == Verb::Metadata || origin.step.is_set(Key::Resume));
        let in_scenario = |record: &Record| {
            scenarios.contains(&record.scenario)
                && (!is_look(&record.step)
                    || needs_context
                    || is_about_origin(&record.step)
                    || record.step.verb == Verb::List && !calls_nothing(&origins))
        };
        let scenario = select(caught.position, &|position, record| sets_up(position, record) || in_scenario(record));
        let whole = select(caught.position, &|position, record| {
            sets_up(position, record) || processes.contains(&record.process) || scenarios.contains(&record.scenario)
        });
        let is_one_group = origins.len() > 1
            && origins.iter().all(|origin| origin.group.is_some() && origin.group == origins[0].group);
        let is_single = positions.iter().all(|position| *position == first)
            && caught.finding.evidence.len() <= 2
            && !caught.origins.is_empty()
            && !needs_context;
        let has_odd_trigger = Method::of(caught.finding.trigger) == Method::Other;
        let is_after_calls = whole.iter().any(|piece| calls(&piece.step)) && (!is_single || !has_odd_trigger);
        let is_uncertain = is_after_calls || caught.finding.level == Level::Robustness;
        let mut candidates = if is_single
            || is_uncertain
            || is_one_group && origins.iter().all(|origin| origin.step.get(Key::Id).is_some())
        {
            vec![minimal, scenario, whole]
        } else {
            vec![scenario, whole]
        };
        candidates.dedup_by_key(|pieces| pieces.len());
        Lead { candidates, is_uncertain }
    }
}

/// A notification may outlive its subscription for a while, and the time that other steps took is lost with them.
fn with_pause(piece: Piece) -> impl Iterator<Item = Piece> {
    let is_needed = piece.is_cited && piece.step.verb == Verb::Unsubscribe;
    let pause = is_needed.then(|| Piece { step: Step::wait(IN_FLIGHT + IN_FLIGHT / 10), ..piece.clone() });
    [piece].into_iter().chain(pause)
}

fn calls_nothing(origins: &[&Record]) -> bool {
    !origins.iter().any(|origin| calls(&origin.step))
}

/// The steps of a scenario that does what the pieces did, whichever of their neighbours have been dropped.
pub fn assemble(pieces: &[Piece]) -> Vec<Step> {
    let mut pieces = pieces.to_vec();
    link_handles(&mut pieces);
    let has_several = pieces.iter().any(|piece| &*piece.connection != MAIN);
    let (mut requests, mut connections) = (BTreeSet::new(), BTreeSet::from([MAIN.to_owned()]));
    let mut steps: Vec<Step> = Vec::new();
    let mut open_group = None;
    for (index, piece) in pieces.iter().enumerate() {
        let mut step = piece.step.clone();
        let is_named_later = |name: &str| pieces[index + 1..].iter().any(|later| later.step.name() == name);
        if step.verb == Verb::Subscribe && step.text(Key::As).is_some_and(|name| !is_named_later(name)) {
            step.remove(Key::As);
        }
        requests.extend(step.text(Key::As).map(str::to_owned));
        let dangles = matches!(step.verb, Verb::Cancel | Verb::Unsubscribe | Verb::Await)
            && !requests.contains(step.name())
            && !step.name().contains('/');
        let is_implied = step.verb == Verb::Connect && steps.is_empty() && step.options.is_empty() && !has_several;
        if dangles || is_implied {
            continue;
        }
        let mut needed = vec![piece.connection.to_string()];
        collect_connections(&step, &mut needed);
        for name in needed.into_iter().filter(|name| connections.insert(name.clone()) && step.verb != Verb::Connect) {
            steps.push(Step::new(Verb::Connect, name));
        }
        if has_several && step.verb != Verb::Connect {
            step = step.with(Key::On, &*piece.connection);
        }
        let is_grouped = piece.group.is_some()
            && [index.wrapping_sub(1), index + 1]
                .iter()
                .any(|other| pieces.get(*other).is_some_and(|other| other.group == piece.group));
        match steps.last_mut().filter(|last| is_grouped && open_group == piece.group && last.verb == Verb::Together) {
            Some(together) => together.steps.push(step),
            None if is_grouped => steps.push(Step::bare(Verb::Together).around(vec![step])),
            None => steps.push(step),
        }
        open_group = piece.group;
    }
    if steps.is_empty() {
        steps.push(Step::bare(Verb::Ping));
    }
    steps
}

fn collect_connections(step: &Step, names: &mut Vec<String>) {
    names.extend([Key::On, Key::Session].into_iter().filter_map(|key| step.text(key)).map(str::to_owned));
    step.steps.iter().for_each(|inner| collect_connections(inner, names));
}

/// A fresh server gives out other handles, so a step that uses one takes it from the step that got it.
fn link_handles(pieces: &mut [Piece]) {
    let mut count = 0;
    for index in 0..pieces.len() {
        for (value, position, pointer) in std::mem::take(&mut pieces[index].handles) {
            let Some(source) = pieces.iter_mut().find(|piece| {
                piece.position == position && piece.step.verb == Verb::Call && piece.step.get(Key::As).is_none()
            }) else {
                continue;
            };
            let mut saves = source.step.get(Key::Save).cloned().unwrap_or(json!({}));
            let known = wire::members(&saves).find(|(_, saved)| **saved == pointer).map(|(name, _)| name.clone());
            let name = known.unwrap_or_else(|| {
                count += 1;
                format!("handle{count}")
            });
            saves[&name] = pointer.into();
            source.step = source.step.clone().with(Key::Save, saves);
            variables::each_text_in(&mut pieces[index].step, &mut |text| {
                if *text == value {
                    *text = format!("${{{name}}}").into();
                }
            });
        }
    }
}
