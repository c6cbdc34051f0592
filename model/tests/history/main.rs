//! The model, given short histories that are written out by hand.

mod bounds;
mod cache;
mod clauses;
mod design;
mod false_alarms;
mod queries;
mod run;
