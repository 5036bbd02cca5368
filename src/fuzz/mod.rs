//! Random programs, to check the compiler as a whole.
//!
//! [`generate`] makes a shader from a seed. It is valid, ends, and has no races, so the simulator can judge
//! any binary made from it. [`shrink`] keeps those properties while it makes a failing one small.

mod arithmetic;
mod builder;
mod effects;
mod generate;
mod program;
mod shrink;
mod sync;
#[cfg(test)]
mod tests;
mod trial;

use generate::generate;
use shrink::shrink;
pub use trial::{Failure, Tally, trial};
