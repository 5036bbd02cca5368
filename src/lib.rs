//! An e-graph superoptimizing backend for PowerVR Rogue GPUs.

#![warn(missing_docs)]

// Each module imports only from those above it.
mod choice;

mod error;

mod numerics;

mod isa;

mod ir;

mod egraph;

#[cfg(test)]
mod testing;
