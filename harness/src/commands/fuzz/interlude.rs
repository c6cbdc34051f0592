//! Keeps the server busy while a sequence waits for a timer.
//!
//! An interlude runs on the sequence's own connection and is judged by the same model, so it cannot change the server
//! behind the model's back. It opens and ends no subscription.

use super::STRAGGLER_PATIENCE;
use crate::{
    client::Client,
    generate::{Generator, View},
    run::{Halt, Interpreter},
};
use mcproof_model::ConnectionId;
use std::time::Duration;

/// An interlude is a series of bursts, which grow from this length for as long as they take less than this time.
const FIRST_BURST_LENGTH: usize = 32;
const BURST_TIME: Duration = Duration::from_millis(20);

/// Takes steps until shortly before `end`, unless the waiting is over sooner.
pub async fn play(
    interpreter: &mut Interpreter,
    generator: &mut Generator,
    id: ConnectionId,
    end: Duration,
    is_waiting: impl Fn(&Client) -> bool,
) -> Result<(), Halt> {
    let goes_on = |client: &Client| client.now() + BURST_TIME < end && !client.is_lost(id) && is_waiting(client);

    // A burst would cancel calls that are meant to run to their end.
    let client = &mut interpreter.client;
    client.until(end.saturating_sub(client.now()), |client| client.in_flight() == 0 || !goes_on(client)).await;
    if !goes_on(client) {
        return Ok(());
    }

    // A write that brings a notification would hide the one that is missing.
    let only_reads = has_open_question(interpreter);
    let mut length = FIRST_BURST_LENGTH;
    let mut outcome = Ok(());

    interpreter.begin_interlude();
    while outcome.is_ok() && goes_on(&interpreter.client) {
        let began = interpreter.client.now();
        outcome = burst(interpreter, generator, id, length, only_reads).await;
        if interpreter.client.now() - began < BURST_TIME / 2 {
            length = length.saturating_mul(2);
        }
    }
    interpreter.end_interlude();
    outcome
}

fn has_open_question(interpreter: &Interpreter) -> bool {
    let model = interpreter.client.model();
    interpreter.connection_ids().into_iter().any(|id| model.open_questions(id).next().is_some())
}

async fn burst(
    interpreter: &mut Interpreter,
    generator: &mut Generator,
    id: ConnectionId,
    length: usize,
    only_reads: bool,
) -> Result<(), Halt> {
    let steps = generator.interlude(&View::of(interpreter, id), length, only_reads);
    let group = interpreter.begin_group();

    for step in steps {
        if interpreter.client.is_lost(id) {
            break;
        }
        interpreter.step(step).await?;
    }

    interpreter.cancel_stragglers(STRAGGLER_PATIENCE).await;
    interpreter.end_group(group).await;
    Ok(())
}
