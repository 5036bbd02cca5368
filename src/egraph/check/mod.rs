//! Whether rules are exact: [`test`] tries inputs, and [`Solver::prove`] covers them all.
//!
//! A rule is exact if both sides give the same bits wherever its guards hold, in both rounding modes.
//! Only where the left side is a NaN made by float arithmetic may the right side be another NaN.

mod draw;
mod inputs;
mod meaning;
mod property;
mod prover;
mod tester;
#[cfg(test)]
mod tests;

pub use draw::Draw;
pub use prover::{Proof, Solver};
pub use tester::{DEFAULT_SEED, test};
