//! Machine code as a selection rule writes it: a tree of the listings' ops and their modifiers.
//!
//! [`Code::assemble`] builds such a tree from the leaves up. Selection gives it the registers of an e-graph, and the
//! checker gives it symbolic ones, so both get their ops from the same code.

mod assemble;
mod chain;
mod code;
mod step;

pub use assemble::{Leaves, Piece};
pub use code::{Code, Connective};
pub use step::{Misfit, Source, Step};
