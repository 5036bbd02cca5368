//! Tests that need both the compiler and the simulator.

mod corpus;
mod known_answers;
mod mutants;
