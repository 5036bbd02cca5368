//! What each scalar operation computes, on bit patterns.
//!
//! The constant folder, the interpreter, the simulator and the rule checker all call [`Op::eval`].

mod eval;
pub mod float;
mod op;
pub mod pack;

pub use eval::Model;
pub use float::Rounding;
pub use op::{Compare, Logic, Op, Relation, Role, TestType, Wave, Width};
pub use pack::{Conversion, Encoding, Format};
