//! The parts of the search that the properties rest on, each alone.

mod cache_record;
mod client;
mod counter_example;
mod table;
