//! Explores the small worlds of both eras to their full depth, and prints the table for `docs/model.md`.
//!
//! A counter-example is printed as a scenario.

use mcproof_model::{
    Revision,
    explore::{Explorer, worlds},
};
use std::{process::ExitCode, time::Instant};

fn main() -> ExitCode {
    let start = Instant::now();
    let mut total = 0;

    println!("| Revision | World | Moves | Depth | States | Transitions |");
    println!("|---|---|--:|--:|--:|--:|");
    for world in [Revision::NEWEST_LEGACY, Revision::NEWEST].into_iter().flat_map(worlds) {
        let outcome = Explorer::default().check(&world);
        if let Some(counter_example) = outcome.counter_example {
            println!("\n{counter_example}");
            return ExitCode::FAILURE;
        }

        let bounds = format!("{} | {} | {} | {}", world.revision, world.name, world.width(), world.depth);
        println!("| {bounds} | {} | {} |", outcome.states, outcome.transitions);
        total += outcome.states;
    }

    println!("\n{total} states in {:.1} s, and every property holds.", start.elapsed().as_secs_f64());
    ExitCode::SUCCESS
}
