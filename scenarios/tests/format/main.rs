//! The scenario format: what it rejects, what it reads alike, and what it writes.

mod mistakes;
mod round_trip;
mod schema;
mod spellings;
mod steps;
mod suite;
