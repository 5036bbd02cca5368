//! The e-graph: rules, their checks, saturation and extraction.

mod rule;

pub use rule::{Fact, Guard, Rule, Term};
