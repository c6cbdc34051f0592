//! The model, given short histories that are written out by hand.

mod bounds;
mod bursts;
mod cache;
mod design;
mod hosts;
mod queries;
mod run;
