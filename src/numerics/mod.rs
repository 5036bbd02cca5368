//! What each scalar operation computes, on bit patterns.
//!
//! The constant folder, the interpreter, the simulator and the rule checker all call [`Op::eval`].

mod eval;
pub mod float;
mod model;
mod op;
pub mod pack;

pub use float::{Rounding, Wave};
pub use model::Model;
pub use op::{Compare, Logic, Op, Relation, Role, TestType, Width};
pub use pack::{Conversion, Encoding, Format};
