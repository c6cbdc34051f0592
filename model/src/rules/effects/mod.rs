//! The rules about what requests do to the data that a client can see.

pub mod changes;
pub mod connections;
pub mod mutation;

pub(crate) mod inquiry;
pub(crate) mod sightings;
