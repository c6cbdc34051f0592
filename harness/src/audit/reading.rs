//! Reads one trace, and hands each of its lines to the run that it belongs to.

use super::{
    Trace,
    run::{Ending, Run},
    tally::Tally,
};
use crate::{
    Error,
    trace::{Damage, Entry, Lines, Record, parse},
};
use foldhash::HashMap;
use mcproof_model::Mark;
use mcproof_reports::text::count;
use std::{sync::mpsc, thread};

/// How many runs may have begun and not ended. Beyond this, the one silent for longest is taken to have been killed.
const MAX_RUNS: usize = 256;
/// Lines are parsed in batches of this size on a thread of their own, while the model judges the batch before.
const BATCH_BYTES: usize = 32 << 10;
const BATCHES_AHEAD: usize = 2;

struct Line {
    number: u64,
    parsed: Result<Record, Damage>,
}

/// Judges all the runs in a trace, and returns the mark of its last line.
pub fn judge_trace(trace: &Trace, tally: &mut Tally) -> Result<Mark, Error> {
    let path = trace.path.display();
    let lines = Lines::open(trace.path).map_err(|error| Error::file("read", trace.path, error))?;
    let mut reading = Reading { trace, tally, runs: HashMap::default(), latest: None };

    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
        scope.spawn(move || parse_lines(lines, &sender));
        batches.into_iter().flatten().try_for_each(|line| reading.take_line(line))
    })?;

    let last = reading.latest.ok_or_else(|| Error::Input(format!("{path} is empty")))?;
    reading.end_open_runs();
    Ok(last)
}

fn parse_lines(mut lines: Lines, batches: &mpsc::SyncSender<Vec<Line>>) {
    let mut batch = Vec::new();
    let mut bytes = 0;

    loop {
        match lines.advance() {
            Ok(Some((number, text))) => {
                batch.push(Line { number, parsed: parse(text) });
                bytes += text.len();
            }
            Ok(None) => break,
            Err(error) => {
                let damage = Damage { run: None, why: error.to_string(), is_newer: false };
                batch.push(Line { number: lines.number(), parsed: Err(damage) });
                break;
            }
        }

        if bytes >= BATCH_BYTES {
            // The next batch will have about as many lines.
            let next = Vec::with_capacity(batch.len() + 16);
            if batches.send(std::mem::replace(&mut batch, next)).is_err() {
                return;
            }
            bytes = 0;
        }
    }
    batches.send(batch).ok();
}

struct Reading<'a, 'script> {
    trace: &'a Trace<'a>,
    tally: &'a mut Tally<'script>,
    /// The runs that have not ended, by their numbers. `None` stands for one that is no longer judged.
    runs: HashMap<u32, Option<Box<Run>>>,
    /// The mark of the latest line.
    latest: Option<Mark>,
}

impl Reading<'_, '_> {
    /// An error means that the file cannot be audited at all.
    fn take_line(&mut self, line: Line) -> Result<(), Error> {
        let mark = self.trace.mark_of(line.number);
        let is_first = self.latest.replace(mark).is_none();

        match line.parsed {
            Ok(record) => self.take_record(mark, record),
            Err(Damage { why, is_newer: true, .. }) => {
                return Err(Error::Input(format!("{}: {why}", self.trace.locate(mark))));
            }
            Err(Damage { why, run: None, .. }) if is_first => {
                let place = self.trace.locate(mark);
                return Err(Error::Input(format!(
                    "{place}: this is not a trace of mcproof's, which is JSON Lines in UTF-8: {why}"
                )));
            }
            Err(Damage { run, why, .. }) => self.give_up(run, mark, &format!("the line cannot be read: {why}")),
        }
        Ok(())
    }

    fn take_record(&mut self, mark: Mark, record: Record) {
        match (record.entry, self.runs.get_mut(&record.run)) {
            (Entry::Begin(about), _) => {
                self.make_room_for(record.run);
                self.runs.insert(record.run, Some(Box::new(Run::new(&about, mark, self.tally))));
            }
            (_, None) => self.give_up(Some(record.run), mark, "the line's run has no beginning"),
            (Entry::End { discarded }, Some(_)) => {
                if let Some(mut run) = self.runs.remove(&record.run).flatten() {
                    run.advance(mark, record.at);
                    run.end(if discarded { Ending::Discarded } else { Ending::Whole }, self.tally);
                }
            }
            (Entry::Event(kind), Some(Some(run))) => {
                run.advance(mark, record.at);
                if let Err(excess) = run.take(record.connection, kind, self.tally) {
                    self.give_up(Some(record.run), mark, &excess.to_string());
                }
            }
            (Entry::Event(_), Some(None)) => {}
        }
    }

    /// Stops judging a run, since what follows a gap would be judged wrongly. If the run is not known, it may be any.
    fn give_up(&mut self, run: Option<u32>, mark: Mark, why: &str) {
        let numbers = match run {
            Some(number) => vec![number],
            None => self.runs.keys().copied().collect(),
        };
        for number in numbers {
            self.make_room_for(number);
            self.runs.insert(number, None);
        }

        self.tally.note_gap(format!("{}: {why}. Its run is judged up to there.", self.trace.locate(mark)));
    }

    /// Ends the run that has this number. If there is none and the table is full, ends the one silent for longest.
    fn make_room_for(&mut self, number: u32) {
        let mut evicted = number;
        if self.runs.len() >= MAX_RUNS && !self.runs.contains_key(&number) {
            let longest_silent = self.runs.iter().min_by_key(|(_, run)| run.as_ref().map(|run| run.latest_mark().0));
            evicted = longest_silent.map_or(number, |(other, _)| *other);
        }

        if let Some(run) = self.runs.remove(&evicted).flatten() {
            run.end(Ending::Cut, self.tally);
        }
    }

    fn end_open_runs(self) {
        let mut open: Vec<_> = self.runs.into_values().flatten().collect();
        open.sort_by_key(|run| run.latest_mark().0);

        if let Some(first) = open.first() {
            let runs = count(open.len(), "run");
            let place = self.trace.locate(first.latest_mark());
            let note = format!("{runs} stopped with no end, as when mcproof is killed. The first stops at {place}.");
            self.tally.note(note);
        }
        for run in open {
            run.end(Ending::Cut, self.tally);
        }
    }
}
