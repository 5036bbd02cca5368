//! Tests that need both the compiler and the simulator.

mod known_answers;
mod mutants;
