//! An e-graph superoptimizing backend for PowerVR Rogue GPUs.

#![warn(missing_docs)]

// Each module imports only from those above it.
mod choice;

mod error;

mod numerics;

mod isa;

mod ir;

mod read;

pub mod sim;

mod mir;

mod egraph;

mod backend;

mod compile;

#[cfg(test)]
mod end_to_end;

#[cfg(test)]
mod fuzz;

mod report;

mod cli;

#[cfg(test)]
mod testing;

#[doc(hidden)]
pub use cli::run as run_command_line;
