//! One run: steps are carried out against a server, and what the model finds becomes a report with reproducers.
//!
//! Steps only provoke. The model, inside the client, does all the judging. Each module builds on those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `history` | The steps that have been run |
//! | `inventory` | What the server lists that mcproof may use, and what calling it has shown |
//! | `reproduce` | Cuts steps that may show a finding again out of the history |
//! | `interpreter` | Carries out steps |
//! | `dialects` | Finds the revisions that a server speaks, and gives an interpreter for each |
//! | `experiments` | Finds out whether a request caused a change |
//! | `origins` | Finds out whether the author's code has a part in a finding |
//! | `shrink` | Makes a reproducer short, on fresh servers |
//! | `findings`, `conclusion` | Write the reproducers and the run's part of the report |

mod conclusion;
mod dialects;
mod experiments;
mod findings;
mod history;
mod interpreter;
mod inventory;
mod origins;
mod reproduce;
mod shrink;

pub use conclusion::conclude;
pub use dialects::Dialects;
pub use experiments::run_experiments;
pub use findings::{Findings, Unshrunk};
pub use interpreter::{Author, Dialect, Guide, Halt, Interpreter, Settling};
pub use inventory::{Inventory, Offer};
pub use origins::trace_origins;
pub use shrink::Budget;

/// The connection that steps use until a scenario names another.
pub const MAIN: &str = "main";
