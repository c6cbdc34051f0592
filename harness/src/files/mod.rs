//! Reads the user's files, and writes outputs in a way that never leaves half a file.

mod input;
mod lock;
mod output;

pub use input::{client_scenarios, is_scenario_name, scenario, scenarios, scenarios_in, text};
pub use lock::Lock;
pub use output::{Destination, create_parent, is_same, write};
