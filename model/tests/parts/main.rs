//! The parts of the model that stand alone, each through its public interface.

mod frames;
mod framing;
mod ledger;
mod schemas;
mod shapes;
mod things;
mod vocabulary;
