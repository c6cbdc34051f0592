//! The parts of the search that the properties rest on, each alone.

mod client;
mod ghost;
mod scenario;
mod table;
